import gzip

import pytest

from harness.profiles import convert, pprof, read, recording, refusal, stacks, written

CLEAN = "main;parse;Vec<T, A>::new 12\nmain;café 𝄞 3\nmain 2\nmain;café 𝄞 1\n"
STACKS = {"main;parse;Vec<T, A>::new": 12, "main;café 𝄞": 4, "main": 2}


@pytest.mark.parametrize("data", [
    CLEAN.encode(),
    CLEAN.replace("\n", "\r\n").encode(),
    CLEAN.replace("\n", "\r").encode(),
    CLEAN.rstrip().encode(),
    CLEAN.encode("utf-8-sig"),
    b"\xff\xfe" + CLEAN.encode("utf-16-le"),
    b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    ("# made in 2024\n// by; a tool 7\n#\n" + CLEAN.replace("\n", " \t\n\n  ")).encode(),
    gzip.compress(CLEAN.encode("utf-16")),
    gzip.compress(CLEAN.encode()[:9]) + gzip.compress(CLEAN.encode()[9:]) + bytes(20),
], ids=["clean", "crlf", "cr", "no-end", "bom", "utf16le", "utf16be", "comments", "gzip",
        "members"])
def test_every_spelling_reads_like_the_clean_file(lab, data):
    profile = read(lab, data)
    assert stacks(profile) == STACKS and profile.messages == ""
    assert profile.types == [("samples", "count")]


@pytest.mark.parametrize("root", ["[unknown]", "[]byte.f", "{closure}", "#init", "//anon", "2a"])
def test_an_odd_root_is_not_taken_for_json_or_a_comment(lab, root):
    assert stacks(read(lab, f"{root};a 3\n")) == {f"{root};a": 3}


def test_invalid_utf8_is_repaired(lab):
    assert stacks(read(lab, b"caf\xe9;a 3\n")) == {"caf\ufffd;a": 3}


def test_a_stray_line_is_skipped_and_named(lab):
    profile = read(lab, CLEAN + "Processed all events\nmain 1\n")
    assert profile.count() == 19 and "1 line without a count, from line 5" in profile.messages
    assert "from line 5" in profile.comments[-1]


@pytest.mark.parametrize("line", ["main;work", "main;work -3", "main;work 1e3", "main;work 1,200"])
def test_a_stack_without_a_count_is_an_error_with_its_line(lab, line):
    assert "line 5 does not end in a space and a count" in refusal(lab, f"{CLEAN}{line}\nmain 1\n")


def test_a_cut_line_is_left_out_with_a_warning(lab):
    for data in CLEAN + "main;wo", gzip.compress((CLEAN + "main 123\n").encode(), 0)[:-10]:
        profile = read(lab, data)
        assert stacks(profile) == STACKS and "cut short" in profile.messages


def test_fractions_keep_their_total(lab):
    profile = read(lab, "".join(f"f{n} 0.25\n" for n in range(40)))
    assert profile.count() == 10 and "rounded" in profile.messages


def test_a_differential_file_is_pointed_out(lab):
    assert "two numbers" in read(lab, "a;b 1 2\na;c 3 4\n").messages


def test_lines_are_merged_over_labels_and_sorted(lab):
    data = recording([(["b"], 10, 20, {"tid": 1}), (["a", "c"], 30, 30, {}), (["a"], 0, 50, {}),
                      (["b"], 10, 20, {"tid": 2})])
    assert written(lab, data, "folded", "--value", "cpu") == b"a;c 3\nb 2\n"
    assert written(lab, data, "folded", "--value", "wall") == b"a 5\na;c 3\nb 4\n"
    assert written(lab, data, "folded", "--value", "samples") == b"a 1\na;c 1\nb 2\n"


def test_counts_are_whole_and_their_total_is_right(lab):
    data = recording([([f"f{n}"], 4, 4, {}) for n in range(1000)])
    assert [line[-2:] for line in written(lab, data, "folded").splitlines()] == [b" 1"] * 400


def test_only_time_is_divided_by_the_period(lab):
    data = pprof([(["a"], [4096], {})], ["inuse_space/bytes"], ("space/bytes", 524288))
    assert written(lab, data, "folded") == b"a 4096\n"
    data = pprof([(["a"], [50], {})], ["cpu/milliseconds"], ("cpu/microseconds", 10000))
    assert written(lab, data, "folded") == b"a 5\n"


def test_what_cannot_be_written_is_said(lab):
    done = convert(lab, pprof([(["a"], [-4], {}), (["b"], [0], {})]), "-f", "folded")
    assert done.stdout == b"" and "negative" in done.stderr and "are empty" in done.stderr


def test_names_cannot_break_a_line(lab):
    data = pprof([(["# x", "[u8; 4]\nnext", "worker 3"], [17], {})])
    assert written(lab, data, "folded") == b"\\# x;[u8: 4]\\x0anext;worker_3 17\n"
