"""A call that a thread is blocked in does not notice the profiler."""
import signal

import pytest

from harness.lab import wait_for
from harness.stacks import X86
from harness.system import states, switches, tids, tracers, with_fault

CALLS = ["epoll", "sigtimedwait", "semtimedop", "io_getevents", "io_uring", "recv"]


def blocked(lab, call, mode):
    target = lab.target("blocked.c", call, mode)
    if target.read_line() == "unavailable":
        pytest.skip(f"this kernel does not offer {call}")
    return target


@pytest.mark.parametrize("call", CALLS)
def test_a_sleeping_call_is_neither_failed_nor_woken(lab, call):
    target = blocked(lab, call, "long")
    assert target.ask() == "waiting"
    wait_for(lambda: states(target.pid) == {"S"})
    before = switches(target.pid, target.pid)
    profile = lab.record(target)
    assert switches(target.pid, target.pid) == before
    for sample in profile.samples:
        # On aarch64 these two have like frames, are called through a pointer, and call one leaf.
        if X86 or sample.complete or not call.startswith("io_"):
            assert sample.has("wait_" + call) and sample.complete, sample
        else:
            assert sample.names == ["syscall", "[truncated]"]


def outcome_of_race(lab, call, fault):
    target = blocked(lab, call, "traced")
    assert target.ask() == "waiting"
    recorder = lab.recorder(target, "-F", 2000, env=with_fault(fault))
    outcome = target.read_line()
    recorder.wait_for_samples().stop()
    assert not tracers(target.pid)
    return outcome


@pytest.mark.parametrize("call", CALLS)
def test_a_call_entered_between_the_look_and_the_stop_is_restarted(lab, call):
    # A delay between seizing and interrupting is noticed, and then there is no race to lose.
    no_race = {"timeout undisturbed"}
    seen = wait_for(lambda: {outcome_of_race(lab, call, "late-interrupt")} - no_race)
    assert seen == {"timeout woken"}


@pytest.mark.parametrize("call", ["epoll", "recv"])
def test_a_thread_that_fell_asleep_while_sampler_lost_the_cpu_is_let_go_unstopped(lab, call):
    assert outcome_of_race(lab, call, "late-seize") == "timeout undisturbed"


@pytest.mark.parametrize("call", CALLS)
def test_short_waits_never_fail_under_fast_sampling(lab, call):
    target = blocked(lab, call, "often")
    assert target.ask() == "waiting"
    recorder = lab.recorder(target, "-F", 10000)
    recorder.wait_for_samples(300, lambda s: s.labels.get("state") in ("running", "runnable"))
    target.signal(signal.SIGUSR1)
    assert target.read_line() == "0 failures"


@pytest.mark.parametrize("fault", [None, "no-schedstat"])
def test_a_hundred_idle_threads_stay_asleep(lab, fault):
    target = lab.target("scenes.c", "crowd", 100)
    wait_for(lambda: states(target.pid) == {"S"})
    before = [switches(target.pid, tid) for tid in tids(target.pid)]
    profile = lab.record(target, samples=100 * 102, env=with_fault(fault))
    assert [switches(target.pid, tid) for tid in tids(target.pid)] == before
    assert len(profile.labels("tid")) == 102
    assert all(sample.complete for sample in profile.samples)


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "recv"])
def test_a_long_transfer_with_a_slow_peer_is_never_cut_short(lab, call):
    target = lab.target("transfers.c", call)
    wait_for(lambda: len(tids(target.pid)) == 2 and states(target.pid) == {"S"})
    lab.recorder(target, "-F", 10000).wait_for_samples(1, lambda s: s.has("transfer"))
    assert target.ask() == "whole"


def test_after_a_cut_the_thread_is_stopped_far_less_often(lab):
    target = lab.target("transfers.c", "urandom")
    profile = lab.record(target, samples=500, keep=lambda s: s.has("read_random"))
    short_reads = int(target.ask().split()[1])
    assert 1 <= short_reads <= 2 + profile.count() / 60
    assert "may have cut a read or write short" in profile.messages
    assert profile.total("wall") == profile.duration_ns
