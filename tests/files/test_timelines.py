"""speedscope's and Chrome's formats, written and read."""
import json
import random
import subprocess
from collections import Counter

import pytest

from harness.lab import BUILD, ROOT, need
from harness.profiles import (FEED, convert, feed, peak_megabytes, pprof, read, recording, refusal,
                              stacks, written)

BUSY_AND_IDLE = recording([
    (["main", "spin"], 500, 500, {"pid": 7, "tid": 7, "thread_name": "busy", "state": "running"}),
    (["start", "wait"], 0, 500, {"pid": 7, "tid": 8, "thread_name": "idle", "state": "sleeping",
                                 "syscall": "futex"}),
    (["[unsampled]"], 20, 0, {"pid": 7}),
    (["serve"], 0, 300, {"pid": 7, "task": "request", "state": "parked"}),
])


def event(phase, name, time, duration=None, tid=1):
    return {"ph": phase, "name": name, "ts": time, "dur": duration, "pid": 1, "tid": tid}


def speedscope(*profiles, names="abc"):
    return {"profiles": list(profiles), "shared": {"frames": [{"name": name} for name in names]}}


def sampled(samples, weights, unit="none"):
    return {"type": "sampled", "samples": samples, "weights": weights, "unit": unit, "name": "t"}


def evented(*events):
    return {"type": "evented", "unit": "milliseconds", "startValue": 0,
            "events": [dict(zip(("type", "frame", "at"), each)) for each in events]}


def spans(data):
    """Each profile of a speedscope file as pairs of a stack and its weight."""
    file = json.loads(data)
    names = [frame["name"] for frame in file["shared"]["frames"]]
    return {profile["name"]: [(";".join(names[index] for index in stack), weight)
                              for stack, weight in zip(profile["samples"], profile["weights"])]
            for profile in file["profiles"]}


def test_a_busy_thread_an_idle_one_and_a_parked_task_all_appear(lab):
    assert spans(written(lab, BUSY_AND_IDLE, "speedscope")) == {
        "busy 7": [("main;spin", 5e8)],
        "idle 8": [("start;wait;[sleeping: futex]", 5e8)],
        "request": [("serve;[parked]", 3e8)],
    }
    events = json.loads(written(lab, BUSY_AND_IDLE, "chrome"))["traceEvents"]
    assert [each["args"]["name"] for each in events if each["ph"] == "M"] == [
        "busy", "idle", "request"]
    idle = [each for each in events if each["tid"] == 8 and each["ph"] != "M"]
    assert [(each["ph"], each["name"], each["ts"]) for each in idle] == [
        ("B", "start", 0), ("B", "wait", 0), ("B", "[sleeping: futex]", 0),
        ("E", "[sleeping: futex]", 5e5), ("E", "wait", 5e5), ("E", "start", 5e5)]


def test_a_chosen_value_is_what_a_timeline_of_a_file_shows(lab):
    for name in "speedscope", "chrome":
        profile = read(lab, written(lab, BUSY_AND_IDLE, name, "--value", "cpu"))
        assert stacks(profile, "cpu") == {"main;spin": 5e8, "[unsampled]": 2e7}


def test_time_order_and_gaps_are_kept_and_equal_neighbours_merge(lab):
    trace = [event("X", "a", 10, 5), event("X", "a", 15, 5), event("X", "b", 20, 1),
             event("X", "a", 30, 2), event("X", "c", 12, 1, tid=2)]
    expected = {"thread 1": [("a", 10000), ("b", 1000), ("", 9000), ("a", 2000)],
                "thread 2": [("", 2000), ("c", 1000)]}
    assert spans(written(lab, trace, "speedscope")) == expected
    for between in "chrome", "speedscope":
        assert spans(written(lab, written(lab, trace, between), "speedscope")) == expected


def test_merged_timelines_follow_one_another(lab, tmp_path):
    (tmp_path / "later").write_text(json.dumps([event("X", "b", 0, 2)]))
    data = written(lab, [event("X", "a", 100, 5)], "speedscope", "later")
    assert spans(data) == {"thread 1": [("a", 5000), ("b", 2000)]}


def test_a_long_recording_is_spooled_and_comes_back_in_order(lab, tmp_path):
    arguments = ["stacks=7", "threads=3", "depth=120", "a.speedscope.json"]
    feed(lab, "samples=21", *arguments, check=True)
    short = spans((tmp_path / "a.speedscope.json").read_text())
    feed(lab, "samples=10500", *arguments, check=True)
    assert spans((tmp_path / "a.speedscope.json").read_text()) == {
        name: 500 * period for name, period in short.items()}


@pytest.mark.parametrize("suffix", [".speedscope.json", ".trace.json"])
def test_memory_does_not_follow_the_length_of_a_timeline(lab, tmp_path, suffix):
    depth, samples = (4, 1200000) if "speedscope" in suffix else (1, 600000)
    assert peak_megabytes(lab, FEED, f"samples={samples}", "stacks=2", f"depth={depth}",
                          f"a{suffix}") < 24
    assert (tmp_path / f"a{suffix}").stat().st_size > 24e6
    assert peak_megabytes(lab, BUILD / "sampler", "convert", f"a{suffix}", "-o", "a.folded") < 24
    assert [line.split()[-1] for line in open(tmp_path / "a.folded")] == [str(samples // 2)] * 2
    (tmp_path / f"a{suffix}").unlink()


def test_threads_past_the_limit_share_a_track(lab, tmp_path):
    feed(lab, "samples=20003", "threads=20003", "stacks=1", "a.speedscope.json", check=True)
    tracks = spans((tmp_path / "a.speedscope.json").read_text())
    assert len(tracks) == 20001
    assert [track[0][1] for name, track in tracks.items() if "[other threads]" in name] == [3e7]


def test_a_profile_without_values_gives_valid_files_and_says_so(lab):
    for name in "speedscope", "chrome":
        done = convert(lab, pprof([]), "-f", name)
        assert json.loads(done.stdout) and "the timeline is empty" in done.stderr
        assert read(lab, done.stdout).samples == []


def test_slices_may_come_in_any_order(lab):
    events = [event("X", "a", 0, 10), event("X", "b", 0, 4), event("X", "c", 1, 1.5),
              event("B", "d", 5), event("X", "e", 6, 1), event("E", None, 8),
              event("X", "f", 2, 3, tid="gpu"), event("i", "instant", 3), event("C", "count", 3)]
    for seed in range(4):
        random.Random(seed).shuffle(events)
        profile = read(lab, {"other": [{"shared": 1}], "traceEvents": events})
        assert stacks(profile, "wall") == {"a": 3000, "a;b": 2500, "a;b;c": 1500, "a;d": 2000,
                                           "a;d;e": 1000, "f": 3000}
        assert profile.labels("tid") == {1, "gpu"} and profile.messages == ""


def test_times_since_the_epoch_keep_their_nanoseconds(lab):
    trace = ('[{"ph":"B","name":"a","ts":1700000000000000.001},'
             '{"ph":"E","ts":1700000000000000.004}]')
    assert stacks(read(lab, trace)) == {"a": 3}


@pytest.mark.parametrize("events, total, warning", [
    ([event("E", "x", 0), event("B", "a", 1), event("X", "b", 2, 3)], 4, "without a partner: 2"),
    ([event("X", "a", 0, 5), event("X", "b", 3, 5)], 8, "outlast"),
    ([event("X", "a", 0, 5), event("X", "b", 3)], 5, "without a duration: 1"),
])
def test_slices_that_do_not_fit_are_warned_of(lab, events, total, warning):
    profile = read(lab, events)
    assert profile.total("wall") == 1000 * total and warning in profile.messages


def test_speedscope_profiles_keep_their_units(lab):
    profile = read(lab, speedscope(
        sampled([[0, 1], [], [0]], [0.5, 9, 1e-3], "seconds"), sampled([[2]], [64], "bytes"),
        evented(("O", 0, 1), ("O", 2, 2), ("C", 2, 2.5), ("C", 0, 4)), sampled([[1]], [3])))
    assert profile.types == [("time", "nanoseconds"), ("space", "bytes"), ("samples", "count")]
    assert stacks(profile, "time") == {"a;b": 5e8, "a": 3.5e6, "a;c": 5e5}
    assert stacks(profile, "space") == {"c": 64} and stacks(profile, "samples") == {"b": 3}


@pytest.mark.parametrize("data, cause", [
    (speedscope(sampled([[0], [1]], [1])), "2 samples but 1 weights"),
    (speedscope(sampled([[7]], [1])), "profile 1: frame 7 is used, but there are only 3"),
    (speedscope(sampled([[0.5]], [1])), "0.5 is not a frame's index"),
    (speedscope(sampled([[0]], [-1])), "a weight is negative"),
    (speedscope(sampled([[0]], [1e18], "seconds")), "out of range"),
    (speedscope(evented(("O", 0, 5), ("C", 0, 4))), "event 2 goes back in time"),
    (speedscope(evented(("O", 0, 1), ("C", 1, 4))), "event 2: it closes a frame"),
    (speedscope(), "no profiles"),
    ([event("X", "a", "soon", 1)], "ts should be a number"),
    ([event("X", "a", None, 1)], "has no ts"),
    ([event("X", "a", 1e300, 1)], "ts is out of range"),
    ([event("C", "a", 1)], "no B, E or X events"),
    ({"nodes": []}, "it is JSON, but"),
    ('[\n{"ph":"X"\n"ts":1}]', "line 3, offset"),
])
def test_damage_is_refused_with_its_cause(lab, data, cause):
    assert cause in refusal(lab, data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_from_windows_reads_like_the_clean_file(lab, encoding):
    for data in [event("X", "é", 0, 0.003)], speedscope(sampled([[0]], [3]), names="é"):
        text = "// a comment\n\n" + json.dumps(data, indent=1, ensure_ascii=False)
        assert stacks(read(lab, text.replace("\n", "\r\n").encode(encoding))) == {"é": 3}


def in_speedscope(path):
    package = BUILD / "fetched/speedscope"
    if not package.exists():
        pytest.skip("needs scripts/fetch-speedscope")
    found = json.loads(subprocess.check_output(
        [need("node"), ROOT / "tests/harness/speedscope_import.js", package, path]))
    assert all("on the top of the stack. Ending" in text for text in found["warnings"])
    return found["profiles"]


@pytest.mark.fetched
@pytest.mark.parametrize("name, unit", [("speedscope", 1), ("chrome", 1000), ("folded", 10**7),
                                        ("pprof", 1)])
def test_speedscopes_importer_finds_the_right_totals(lab, tmp_path, name, unit):
    """Few names and much recursion, so that slices with one name begin and end together."""
    chance = random.Random(1)
    samples = [(chance.choices(["a", "b", "</script><b>x"], k=chance.randint(1, 6)), 0,
                10 * chance.randint(1, 9), {"pid": 1, "tid": chance.randint(1, 3)})
               for _ in range(300)]
    (tmp_path / "file").write_bytes(written(lab, recording(samples), name))
    expected, found = Counter(), Counter()
    for names, _, wall_ms, _ in samples:
        expected[names[-1]] += wall_ms * 10**6
    profiles = in_speedscope(tmp_path / "file")
    for profile in profiles:
        for function, weight in profile["own"]:
            found[function] += weight * unit
    assert found == expected
    assert sum(profile["total"] for profile in profiles) * unit == sum(expected.values())
    assert len(profiles) == (3 if name in ("speedscope", "chrome") else 1)


@pytest.mark.fetched
@pytest.mark.parametrize("name, unit", [("speedscope", 1), ("chrome", 1000)])
def test_speedscopes_importer_shows_the_busy_and_the_idle_thread(lab, tmp_path, name, unit):
    (tmp_path / "file").write_bytes(written(lab, BUSY_AND_IDLE, name))
    totals = [profile["total"] * unit for profile in in_speedscope(tmp_path / "file")]
    assert sorted(totals) == [3e8, 5e8, 5e8]
