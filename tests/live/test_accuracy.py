"""CPU time goes to the code that used it. The tight figures are in `make bench`."""
import ctypes
import os
import re
import resource
import signal

import pytest

from harness.lab import need_root, wait_for
from harness.system import cpu_ns, states, tids, with_fault


def works(sample):
    return sample.has("first") or sample.has("second")


def record_work(lab, workload, fault, samples):
    """Returns the profile, and the CPU time that the process's clock counted during it."""
    target = lab.target("shares.c", workload)
    wait_for(lambda: states(target.pid) == {"S"})
    recorder = lab.recorder(target, "-F", 999, env=with_fault(fault)).wait_for_samples()
    before = cpu_ns(target.pid)
    target.popen.stdin.write(b"\n")
    recorder.wait_for_samples(samples, lambda s: works(s) and s.labels["state"] == "running")
    target.ask()
    wait_for(lambda: states(target.pid) == {"S"})
    return recorder.stop(), cpu_ns(target.pid) - before


@pytest.mark.parametrize("workload", ["bursts", "brief", "pool"])
@pytest.mark.parametrize("fault", [None, "no-schedstat"])
def test_cpu_time_adds_up_to_the_process_clock_and_none_goes_to_sleep(lab, workload, fault):
    profile, used_ns = record_work(lab, workload, fault, 300)
    assert profile.total("cpu") == pytest.approx(used_ns, rel=0.02)
    assert profile.total("cpu", works) > 0
    assert profile.total("cpu", lambda s: s.labels.get("state") == "sleeping") == 0


def test_threads_that_queue_for_a_cpu_are_runnable(lab):
    one_cpu = {min(os.sched_getaffinity(0))}
    targets = [lab.target("deep.c", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
               for _ in range(3)]
    recorder = lab.recorder(None, "-p", " ".join(str(each.pid) for each in targets), "-F", 499)
    profile = recorder.wait_until(lambda p: all(
        p.count(lambda s: s.labels.get("state") == state) > 50
        for state in ("running", "runnable"))).stop()
    assert profile.total("cpu", lambda s: s.labels.get("state") == "runnable") == 0
    assert profile.total("cpu") <= profile.duration_ns * 1.05 + 50_000_000


def test_kernel_frames_top_a_blocked_threads_stack(lab):
    need_root()
    target = lab.target("scenes.c", "idle")
    wait_for(lambda: states(target.pid) == {"S"})
    [sample] = lab.record(target, "--kernel", samples=1).samples
    kernel = [frame.name for frame in sample.frames if frame.mapping.path == "[kernel]"]
    assert kernel == sample.names[:len(kernel)] and any("read" in name for name in kernel)
    assert sample.labels["syscall"] == "read" and sample.names[-1] == "_start"


def test_a_crowd_is_watched_under_a_low_limit_of_descriptors(lab):
    target = lab.target("scenes.c", "crowd", 1200)
    wait_for(lambda: states(target.pid) == {"S"})
    recorder = lab.recorder(target, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE,
                                                                          (1024, 1024)))
    recorder.wait_for_samples()
    target.popen.stdin.write(b"\n")
    profile = recorder.wait_for_samples(5, lambda s: s.has("spin")).stop()
    assert len(profile.labels("tid")) == 1202
    assert all(sample.complete for sample in profile.samples)


@pytest.mark.parametrize("busy", [False, True])
def test_one_of_a_dormant_crowd_that_runs_for_microseconds_is_noticed(lab, busy):
    target = lab.target("scenes.c", "crowd", 200)
    wait_for(lambda: states(target.pid) == {"S"})
    if busy:
        target.popen.stdin.write(b"\n")
    recorder = lab.recorder(target)
    for tid in tids(target.pid)[100:102]:
        # After some ticks without news, the crowd is no longer looked at.
        before = wait_for(recorder.so_far).count()
        recorder.wait_for_samples(before + 202 * 40)
        assert ctypes.CDLL(None).tgkill(target.pid, tid, signal.SIGUSR1) == 0
        recorder.wait_until(lambda p: tid in p.labels("tid", lambda s: s.has("doze")))


def stops(profile):
    return int(re.search(r"Pauses: +([\d,]+)", profile.messages)[1].replace(",", ""))


def says(text):
    return lambda profile: any(text in comment for comment in profile.comments)


def test_long_pauses_lower_the_rate_and_the_weights_stay_right(lab):
    recorder = lab.recorder(lab.target("deep.c"), env=with_fault("slow-stop"))
    profile = recorder.wait_until(says("the rate was lowered")).wait_for_samples(60).stop()
    assert "the rate was lowered to keep pauses under 2%" in profile.messages
    assert stops(profile) * 3_000_000 <= 0.02 * profile.duration_ns + 20_000_000
    assert profile.total("wall") == profile.duration_ns


def test_an_explicit_rate_is_obeyed_and_falling_behind_is_said(lab):
    recorder = lab.recorder(lab.target("deep.c"), "-F", 5000, env=with_fault("slow-stop"))
    recorder.wait_until(says("sampler could not keep up"))
    profile = recorder.wait_until(lambda p: p.total("cpu") > 20_000_000).stop()
    assert "keep pauses under" not in profile.messages
    assert re.search(r"missed ticks: \d+ of \d+", profile.messages)
    assert profile.total("wall") == profile.duration_ns
