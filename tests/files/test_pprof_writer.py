"""The streamed pprof file: valid at every flush, small, and written in bounded memory."""
import zlib

import pytest

from harness.pprof import Profile, _fields
from harness.profiles import FEED, feed, go_pprof, peak_megabytes, stacks


def only_member(path):
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    data = inflater.decompress(path.read_bytes())
    assert inflater.eof and not inflater.unused_data
    return data


def test_the_file_has_the_header_the_footer_and_each_stack_once(lab, tmp_path):
    feed(lab, "samples=1000", "stacks=40", "flush=7", "a.pb.gz", check=True)
    for profile in Profile(only_member(tmp_path / "a.pb.gz")), go_pprof(tmp_path / "a.pb.gz"):
        assert profile.types == [("samples", "count"), ("cpu", "nanoseconds"),
                                 ("wall", "nanoseconds")]
        assert (profile.period_type, profile.period) == (("cpu", "nanoseconds"), 10**7)
        assert (profile.start_ns, profile.duration_ns) == (17 * 10**17, 10**10)
        assert profile.default_type == "cpu"
        assert profile.comments == ["command: program --serve", "1000 samples so far"]
        assert profile.mappings[0][:2] == ("/opt/program", "ab12")
        assert [sample.values["samples"] for sample in profile.samples] == [25] * 40
        assert (profile.total("cpu"), profile.total("wall")) == (75 * 10**8, 10**10)
        assert profile.labels("state") == {"running", "sleeping"} and profile.labels("tid") == {100}


def test_ids_count_from_one_in_written_order(lab, tmp_path):
    feed(lab, "stacks=40", "flush=7", "kill=99", "a.pb.gz")
    top = _fields(only_member(tmp_path / "a.pb.gz"))
    for table in top[3], top[4], top[5]:
        assert [_fields(entry)[1][0] for entry in table] == list(range(1, len(table) + 1)) != []
    assert _fields(top[3][0])[7] == [1]  # has_functions


@pytest.mark.parametrize("flush, kill", [(1, 1), (1, 2), (7, 50), (99, 3000), (99, 5000)])
def test_after_sigkill_the_file_has_the_last_flush(lab, tmp_path, flush, kill):
    """The larger ones have been compacted on the way."""
    done = feed(lab, "samples=9999", "stacks=500", "depth=100", f"flush={flush}", f"kill={kill}",
                "a.pb.gz")
    assert done.returncode == -9 and [path.name for path in tmp_path.iterdir()] == ["a.pb.gz"]
    flushed = kill // flush * flush
    only_member(tmp_path / "a.pb.gz")
    profile = go_pprof(tmp_path / "a.pb.gz")
    assert profile.count() == flushed and profile.duration_ns == flushed * 10**7
    assert profile.default_type == "cpu"
    assert profile.comments == ["command: program --serve", f"{flushed} samples so far",
                                "a note that comes and goes"][:2 + flushed % 2]


def test_a_pipe_gets_the_same_profile_with_each_stack_once(lab, tmp_path):
    done = feed(lab, "samples=1000", "stacks=40", "flush=7", "-", "a.pb.gz", check=True)
    piped, filed = Profile(done.stdout), Profile.load(tmp_path / "a.pb.gz")
    assert len(piped.samples) == 40 and stacks(piped, "wall") == stacks(filed, "wall")
    assert piped.comments == filed.comments


def test_five_hours_take_no_more_room_than_five_minutes(lab, tmp_path):
    """At 99 Hz. The bench row `files` flushes every second; here that would take too long."""
    sizes = []
    for seconds, flush in (300, 99), (5 * 3600, 99 * 600):
        feed(lab, f"samples={99 * seconds}", "stacks=2000", "depth=120", f"flush={flush}",
             "a.pb.gz", check=True)
        profile = Profile(only_member(tmp_path / "a.pb.gz"))
        assert profile.count() == 99 * seconds and len(profile.samples) == 2000
        sizes.append((tmp_path / "a.pb.gz").stat().st_size)
    assert max(sizes) < 2e6 and sizes[1] < 1.05 * sizes[0]


def test_the_file_stays_small_while_it_is_recorded(lab, tmp_path):
    feed(lab, "samples=99999", "stacks=2000", "depth=120", "flush=99", "kill=30000", "a.pb.gz")
    assert (tmp_path / "a.pb.gz").stat().st_size < 2e6


def test_threads_with_the_same_stacks_share_their_room(lab, tmp_path):
    feed(lab, "samples=62000", "stacks=2000", "threads=31", "depth=120", "flush=31000", "a.pb.gz",
         check=True)
    assert (tmp_path / "a.pb.gz").stat().st_size < 2e6


def test_ever_new_stacks_and_names_take_bounded_memory_and_none_is_lost(lab, tmp_path):
    """Each stack comes twice, so the table fills, is sealed and has a sealed part compacted."""
    peak = peak_megabytes(lab, FEED, "samples=800000", "repeats=2", "new_names=1", "depth=1",
                          "flush=4000", "a.pb.gz")
    assert peak < 56
    only_member(tmp_path / "a.pb.gz")
    done = lab.sampler("convert", "a.pb.gz", "--value", "samples", "-f", "folded", "-o", "-")
    assert sorted(done.stdout.splitlines()) == sorted(f"generated_{n} 2" for n in range(400000))
