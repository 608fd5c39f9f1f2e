"""--every closes a complete profile for each window."""
import os
import re
import shutil
import signal
from datetime import datetime, timezone

import pytest

from harness.lab import build, wait_for
from harness.pprof import Profile
from harness.system import states


def windows(lab):
    return sorted(lab.directory.glob("*-*Z-*.pb.gz"), key=lambda path: path.name.split("-")[-1])


def test_windows_have_no_gap_and_no_double_count_and_merge_back(lab):
    target = lab.target("scenes.c", "busy")
    done = lab.sampler("-p", target.pid, "-d", "1", "--every", "0.2", "-o", "w.pb.gz",
                       "-o", "w.speedscope.json")
    assert done.returncode == 0, done.stderr
    paths = windows(lab)
    profiles = [Profile.load(path) for path in paths]
    assert len(paths) == len(list(lab.directory.glob("w-*Z-*.speedscope.json"))) >= 2
    for number, (path, profile) in enumerate(zip(paths, profiles), 1):
        start = datetime.fromtimestamp(profile.start_ns // 10**9, timezone.utc)
        assert path.name == f"w-{start:%Y%m%dT%H%M%S}Z-{number:06}.pb.gz"
    for earlier, later in zip(profiles, profiles[1:]):
        assert earlier.start_ns + earlier.duration_ns == later.start_ns
    duration_ns = sum(profile.duration_ns for profile in profiles)
    assert duration_ns >= 10**9
    assert lab.sampler("convert", *paths, "-o", "all.pb.gz").returncode == 0
    merged = Profile.load(lab.directory / "all.pb.gz")
    assert (merged.duration_ns, merged.total("wall")) == (duration_ns, 2 * duration_ns)
    assert merged.total("cpu") == sum(profile.total("cpu") for profile in profiles)


def test_each_window_says_once_that_symbols_are_missing(lab):
    target = lab.target("scenes.c", "idle", flags=["-s"])
    wait_for(lambda: states(target.pid) == {"S"})
    recorder = lab.recorder(target, "--every", "0.1")
    wait_for(lambda: len(windows(lab)) >= 3)
    recorder.signal(signal.SIGINT)
    assert recorder.wait() == 0
    comments = ["".join(Profile.load(path).comments) for path in windows(lab)]
    for text in [recorder.messages, *comments]:
        assert text.count("symbols are missing for scenes") == 1


def window_numbers(lab):
    return [int(path.name.split("-")[-1].split(".")[0]) for path in windows(lab)]


def test_keep_deletes_only_this_runs_oldest_files(lab):
    older = lab.directory / "profile-1-20200101T000000Z-000000.pb.gz"
    older.write_text("of an earlier run")
    recorder = lab.recorder(lab.target("scenes.c", "idle"), "--every", "0.1", "--keep", 2)
    wait_for(lambda: max(window_numbers(lab)) >= 5)
    recorder.signal(signal.SIGINT)
    assert recorder.wait() == 0
    last = max(window_numbers(lab))
    assert window_numbers(lab) == [0, last - 1, last]
    assert f"the last of {last}, of which 2 are kept" in recorder.messages


def test_a_run_by_name_outlasts_a_restart(lab):
    program = shutil.copy(build("scenes.c"), lab.directory / f"again-{os.getpid()}")
    first = lab.launch(program, "idle")
    recorder = lab.recorder(None, "-n", program.name, "--every", "0.1")
    wait_for(lambda: windows(lab))
    first.end()
    # For a while, nothing has the name.
    assert lab.sampler("-n", program.name, "-d", "0.3", "-o", "none.pb.gz").returncode == 1
    second = lab.launch(program, "idle")

    def has_seen_it():
        assert recorder.alive, recorder.messages
        finished = windows(lab)[:-1]
        return finished and second.pid in Profile.load(finished[-1]).labels("pid")

    wait_for(has_seen_it)


def test_sigusr1_ends_the_window_early(lab):
    recorder = lab.recorder(lab.target("scenes.c", "idle"), "--every", "1h")
    for count in (1, 2):
        wait_for(lambda: len(windows(lab)) == count)
        recorder.signal(signal.SIGUSR1)
    wait_for(lambda: len(windows(lab)) == 3)
    first, second = map(Profile.load, windows(lab)[:2])
    assert first.start_ns + first.duration_ns == second.start_ns
    assert first.total("wall") == first.duration_ns


def test_sigusr1_without_windows_does_no_harm(lab):
    recorder = lab.recorder(lab.target("scenes.c", "idle")).wait_for_samples()
    recorder.signal(signal.SIGUSR1)
    assert recorder.stop().count()


def test_the_default_name_gets_the_window_too(lab):
    target = lab.target("scenes.c", "idle")
    assert lab.sampler("-p", target.pid, "-d", "0.05", "--every", "1m").returncode == 0
    [path] = lab.directory.iterdir()
    assert re.fullmatch(r"sampler-scenes-\d+-\d{8}-\d{6}-\d{8}T\d{6}Z-000001\.pb\.gz", path.name)


def test_labels_are_on_every_sample(lab):
    target = lab.target("scenes.c", "idle")
    wait_for(lambda: states(target.pid) == {"S"})
    profile = lab.record(target, "--label", "env=a=b é", "--label", "zone=1", samples=1)
    assert {(s.labels["env"], s.labels["zone"], s.labels["pid"]) for s in profile.samples} == {
        ("a=b é", "1", target.pid)}


@pytest.mark.parametrize("arguments, status, message", [
    (["--keep", 3], 2, "needs --every"),
    (["--every", "1", "--keep", "0"], 2, "is not a count"),
    (["--every", "1ms"], 2, "at least 100ms"),
    (["--every", "1", "-o", "-"], 1, "is not a file's name"),
    (["--every", "1", "-o", "/dev/null"], 1, "is not a file's name"),
    (["--every", "1", "-o", "missing/w.pb.gz"], 1, "missing"),
    (["--label", "a b=c"], 2, "is not KEY=VALUE"),
    (["--label", "__name__=c"], 2, "is not KEY=VALUE"),
    (["--label", "pid=1"], 2, "sets 'pid' itself"),
    (["--label", "a=1", "--label", "a=2"], 2, "given twice"),
])
def test_refusals(lab, arguments, status, message):
    done = lab.sampler("-p", lab.target("scenes.c", "idle").pid, *arguments)
    assert done.returncode == status and message in done.stderr
    assert not list(lab.directory.iterdir())
