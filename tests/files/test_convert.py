"""`sampler convert`: round trips, merging, limits, and other programs' files."""
import gzip
import itertools
import json
import random
import zlib
from collections import Counter

import pytest

from harness.lab import SHARED
from harness.made import Made
from harness.pprof import Profile
from harness.profiles import (convert, go_pprof, message, pprof, read, recording, refusal, stacks,
                              written)

FORMATS = ["pprof", "folded", "speedscope", "chrome"]


def random_recording(seed):
    chance = random.Random(seed)
    names = ["main", "ns::f<a, b>", 'quo"te\\', "名前", "a b"]
    return recording([(chance.choices(names, k=chance.randint(1, 8)), 0, 10 * chance.randint(1, 50),
                       {"pid": chance.randint(1, 2), "tid": chance.randint(1, 4)})
                      for _ in range(200)])


@pytest.mark.parametrize("first, second", itertools.product(FORMATS, FORMATS))
def test_every_stacks_total_survives_a_round_trip(lab, first, second):
    data = random_recording(first + second)
    after = stacks(read(lab, written(lab, written(lab, data, first), second)))
    unit = 10**7 if "folded" in (first, second) else 1
    assert {stack: total * unit for stack, total in after.items()} == stacks(Profile(data), "wall")


@pytest.mark.parametrize("name", ["pprof", "speedscope", "chrome"])
def test_threads_title_period_and_comments_survive(lab, name):
    labels = {"pid": 4, "tid": 5, "process_name": "app", "thread_name": "pool"}
    data = pprof([(["a"], [7], labels)], ["delay/nanoseconds"], ("cpu/nanoseconds", 99),
                 ["command: app -x", "3 samples were lost"])
    profile = read(lab, written(lab, data, name))
    assert (profile.samples[0].values, profile.samples[0].labels) == ({"delay": 7}, labels)
    assert profile.comments == ["command: app -x", "3 samples were lost"] and profile.period == 99


@pytest.mark.parametrize("name", FORMATS[1:])
def test_hostile_names_stay_text(lab, name):
    hostile = '</script><b>;x\x1b]0;title\x07\x9b"\\\n\u202e'
    data = written(lab, recording([([hostile], 0, 10, {"tid": 1, "thread_name": hostile})]), name)
    assert not set(data.decode()) & set("\x1b\x07\x9b\u202e")
    profile = read(lab, data)
    if name == "folded":
        assert stacks(profile) == {'</script><b>:x\\x1b]0:title\\x07\\x9b"\\\\x0a\\u202e': 1}
    else:
        assert json.loads(data) and b"<" not in data
        assert stacks(profile) == {hostile: 1e7} and profile.labels("thread_name") == {hostile}


def test_a_message_shows_a_files_escapes_as_text(lab):
    text = refusal(lab, pprof([], ["\x1b[2J/count"]), "--value", "cpu")
    assert "no sample type 'cpu'. With --value, choose one of \\x1b[2J" in text


def test_inputs_merge_whatever_their_order_of_columns(lab, tmp_path):
    (tmp_path / "a").write_bytes(pprof([(["f"], [1, 20], {})], ["n/count", "size/bytes"]))
    (tmp_path / "b").write_bytes(pprof([(["f"], [300, 4], {}), (["g"], [5, 1], {})],
                                       ["size/bytes", "n/count"]))
    done = lab.sampler("convert", "a", "b", "--value", "n", "-o", "a", "-o", "sum.folded")
    assert (done.returncode, done.stderr) == (0, "")
    assert stacks(Profile.load(tmp_path / "a"), "size") == {"f": 320, "g": 5}
    assert (tmp_path / "sum.folded").read_text() == "f 5\ng 1\n"


def merged(lab, *profiles):
    paths = [made.add("main", 1).save(lab.directory / f"{number}.pprof")
             for number, made in enumerate(profiles)]
    assert lab.sampler("convert", *paths, "-o", "all.pb.gz").returncode == 0
    return Profile.load(lab.directory / "all.pb.gz")


def test_a_note_that_many_windows_have_is_said_once_and_counted(lab):
    always = ["no symbols for libz.so.1", "no symbols for libz.so.2", "left out: 7", "left out: 8"]
    windows = [Made(comments=[*always, f"lost: {count:,} samples ({count % 9} {unit})"])
               for count, unit in zip([*range(1, 299), 1200, 5], itertools.cycle(["ms", "s"]))]
    windows += [Made(comments=[*always, "missed ticks: 1 of 99"]) for _ in range(2)]
    assert merged(lab, *windows).comments == [
        *always, "in 300 of 302 merged profiles, with figures such as: lost: 1,200 samples (3 ms)",
        "in 2 of 302 merged profiles: missed ticks: 1 of 99"]


def test_a_merge_opens_on_wall_time_only_if_every_window_was_idle(lab):
    for defaults, expected in [("wall cpu wall", "cpu"), ("wall wall", "wall")]:
        assert merged(lab, *(Made(default=each) for each in defaults.split())
                      ).default_type == expected


@pytest.mark.parametrize("other, reason", [
    (pprof([], ["space/bytes"]), "a, which measures cpu/nanoseconds, with b, which measures space"),
    (pprof([], ["cpu/nanoseconds"], ("wall/nanoseconds", 1)), "whose period is in wall/nano"),
], ids=["types", "period"])
def test_inputs_that_cannot_be_merged_are_refused_and_nothing_is_written(lab, tmp_path, other,
                                                                         reason):
    (tmp_path / "a").write_bytes(pprof([(["f"], [1], {})], ["cpu/nanoseconds"],
                                       ("cpu/nanoseconds", 1)))
    (tmp_path / "b").write_bytes(other)
    done = lab.sampler("convert", "a", "b", "-o", "out.pb.gz")
    assert done.returncode == 1 and reason in done.stderr
    assert not (tmp_path / "out.pb.gz").exists()


@pytest.mark.parametrize("arguments, status, text", [
    (["-o", "x"], 2, "there is no input"),
    (["a"], 2, "there is no output"),
    (["a", "-o", "x", "-f", "png"], 2, "Choose one of pprof, folded"),
    (["absent", "-o", "x"], 1, "cannot read absent: No such file"),
    ([".", "-o", "x"], 1, "Is a directory"),
    (["a", "-o", "x.json"], 0, ".json is written as pprof. For JSON"),
    (["a", "-o", "x.png"], 0, ".png is written as pprof. For a picture"),
])
def test_mistakes_on_the_command_line_are_explained(lab, tmp_path, arguments, status, text):
    (tmp_path / "a").write_text("f 1\n")
    done = lab.sampler("convert", *arguments)
    assert done.returncode == status and text in done.stderr


def test_the_suffix_comes_before_the_format_option(lab, tmp_path):
    assert convert(lab, "f 1\n", "-f", "FOLDED", "-o", "a.PPROF").stdout == b"f 1\n"
    assert Profile.load(tmp_path / "a.PPROF").count() == 1


@pytest.mark.parametrize("data, cause", [
    (b"", "it is empty"),
    (b"# only a comment\n", "it holds no stacks"),
    (b"Dear reader,\nthis is page 1\nof a letter\n", "not a profile in a known format"),
    (b"\x89PNG\r\n\x1a\n\0\0", "not a profile in a known format"),
    (b"PERFILE2\0", "perf script"),
    (b"\x7fELF\2", "use --binary"),
    (b"<!doctype html>", "cannot be read back"),
    (gzip.compress(b"a 1\n")[:10], "cut short before its first sample"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_not_a_profile_is_named(lab, data, cause):
    assert cause in refusal(lab, data)


def endless(head, filler):
    """Gzip of 256 MB that has no end."""
    deflater = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS)
    first = deflater.compress(head) + deflater.flush(zlib.Z_FULL_FLUSH)
    block = deflater.compress(filler * (2**20 // len(filler))) + deflater.flush(zlib.Z_FULL_FLUSH)
    return first + 256 * block


@pytest.mark.parametrize("head, filler, cause", [
    (b"", b"\0", "not a profile"),
    (b"", b"words\n", "not a profile"),
    (b"a 1\n", b"x", "the line at offset 4 is longer than 16 MiB"),
    (b"a;" * 70000 + b"a 1\n", b"\n", "line 1: a stack is deeper than the limit of 65536"),
    (b"a" * 2**21 + b" 1\n", b"\n", "line 1: a name is longer than the limit of 1 MiB"),
    (b'{"a":"', b"x", "a value is longer than the limit of 16 MiB"),
    (b'{"a":', b"[", "nested deeper than 256"),
    (b'{"profiles":[{"samples":[[', b"0,", "deeper than the limit of 65536"),
    (message((6, "")) + b"\x12\xff\xff\xff\x7f", b"\1", "longer than the limit of 16 MiB"),
    (message((6, ""), (2, message((1, b"\1" * 70000)))), b"\1", "deeper than the limit of 65536"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_an_input_past_a_limit_is_refused(lab, head, filler, cause):
    assert cause in refusal(lab, endless(head, filler))


def shared(name):
    if not (SHARED / "data").exists():
        pytest.skip("needs other programs' profiles in ../shared/data")
    return SHARED / "data" / name


def by_leaf(profile, key):
    totals = Counter()
    for sample in profile.samples:
        for name, value in sample.values.items():
            totals[name, key(sample)] += value
    return totals


@pytest.mark.parametrize("name", [
    "pprof/cppbench.cpu", "pprof/cppbench.cpu_no_samples_type", "pprof/go.crc32.cpu",
    "pprof/sample.cpu", "parca/fgprof.pb.gz", "parca/labels.pb.gz", "speedscope/simple.prof"])
def test_other_programs_files_agree_with_go_tool_pprof(lab, name):
    ours, theirs = read(lab, shared(name).read_bytes()), go_pprof(shared(name))
    assert (ours.types, ours.period) == (theirs.types, theirs.period)
    has_names = all(sample.names for sample in theirs.samples)

    def key(sample):
        return has_names and sample.names[0], tuple(sorted(sample.labels.items()))

    assert by_leaf(ours, key) == by_leaf(theirs, key)


@pytest.mark.parametrize("name, total", [
    ("FlameGraph/perf-java-faults-01-collapsed-all.txt", 200),
    ("FlameGraph/perf-js-stacks-01-collapsed-all.txt", 2),
    ("speedscope/simple-crlf.txt", 14),
    ("speedscope/simple-with-invalids.txt", 14),
    ("speedscope/simple.speedscope.json", 14),
    ("speedscope/two-sampled.speedscope.json", 28 * 10**9),
    ("speedscope/multiprocess.json", 8000),
])
def test_other_programs_text_files_keep_their_totals_in_every_format(lab, name, total):
    for between in FORMATS:
        profile = read(lab, written(lab, shared(name).read_bytes(), between))
        assert profile.total(profile.default_type) == total
