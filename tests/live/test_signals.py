"""Signals, job control and exec work as if nobody were looking, whatever happens to sampler."""
import os
import random
import signal
import time

from harness.lab import SAMPLER, build, need, need_root, wait_for
from harness.pprof import Profile
from harness.system import cpu_ns, states, status, tracers, with_fault


def spins(sample):
    return sample.has("spin")


def assert_runs_freely(pid):
    before = cpu_ns(pid)
    wait_for(lambda: not tracers(pid) and cpu_ns(pid) > before + 5_000_000)
    assert not states(pid) & {"t", "T"}


def test_queued_signals_arrive_once_in_order_with_their_siginfo(lab):
    target = lab.target("signals.c")
    recorder = lab.recorder(target, "-F", 10000).wait_for_samples()
    assert lab.spawn(build("signals.c"), target.pid, 10000).wait() == 0
    recorder.stop()
    wait_for(lambda: int(target.ask().split()[0]) >= 10000)
    assert target.ask() == "10000 0"


def test_a_signal_that_a_stop_intercepts_is_handed_back(lab):
    target = lab.target("signals.c")
    lab.recorder(target, env=with_fault("signal"))
    assert [target.read_line() for _ in range(3)] == ["77"] * 3


def test_a_signal_is_delivered_even_if_sampler_is_killed_while_it_holds_it(lab):
    target = lab.target("signals.c")
    assert lab.recorder(target, env=with_fault("signal-kill")).wait() == -signal.SIGKILL
    assert target.read_line() == "77"
    assert target.ask() == "0 0"


def test_a_stopped_process_is_sampled_and_stays_stopped(lab):
    target = lab.target("deep.c", 3)
    before = cpu_ns(target.pid)
    wait_for(lambda: cpu_ns(target.pid) > before + 5_000_000)
    target.signal(signal.SIGSTOP)
    wait_for(lambda: states(target.pid) == {"T"})
    profile = lab.record(target)
    assert profile.labels("state") == {"stopped"}
    assert all(sample.has("leaf") and sample.complete for sample in profile.samples)
    assert states(target.pid) == {"T"}
    target.signal(signal.SIGCONT)
    assert_runs_freely(target.pid)


def test_the_parent_sees_every_stop_and_continue(lab):
    target = lab.target("scenes.c", "busy")
    recorder = lab.recorder(target, "-F", 10000).wait_for_samples()
    for _ in range(50):
        os.kill(target.pid, signal.SIGSTOP)
        assert os.waitid(os.P_PID, target.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        wait_for(lambda: states(target.pid) == {"T"})
        os.kill(target.pid, signal.SIGCONT)
        assert os.waitid(os.P_PID, target.pid, os.WCONTINUED).si_status == signal.SIGCONT
    recorder.stop()
    assert_runs_freely(target.pid)


def test_however_sampler_ends_no_thread_stays_stopped(lab):
    target = lab.target("scenes.c", "busy")
    chance = random.Random(1)
    for number in [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM] * 10:
        recorder = lab.recorder(target, "-F", 10000, "--no-lines")
        time.sleep(chance.uniform(0.002, 0.02))  # Any moment will do.
        recorder.signal(number)
        recorder.wait()
        assert not tracers(target.pid) and not states(target.pid) & {"t", "T"}
    assert_runs_freely(target.pid)


def suspendable(lab, target, *arguments):
    """The kernel drops SIGTSTP in an orphaned process group, so this one stays in our session."""
    return lab.recorder(target, *arguments, start_new_session=False, preexec_fn=os.setpgrp)


def test_suspending_sampler_holds_no_thread(lab):
    target = lab.target("scenes.c", "busy")
    recorder = suspendable(lab, target, "-F", 10000).wait_for_samples(1, spins)
    for _ in range(10):
        recorder.signal(signal.SIGTSTP)
        wait_for(lambda: status(recorder.pid, "State") == "T")
        assert not tracers(target.pid)
        assert_runs_freely(target.pid)
        recorder.signal(signal.SIGCONT)
    assert recorder.stop().count(spins)


def test_time_while_sampler_was_suspended_is_counted_as_lost(lab):
    target = lab.target("deep.c")
    recorder = suspendable(lab, target).wait_for_samples()
    recorder.signal(signal.SIGTSTP)
    wait_for(lambda: status(recorder.pid, "State") == "T")
    before = cpu_ns(target.pid)
    wait_for(lambda: cpu_ns(target.pid) > before + 700_000_000)
    recorder.signal(signal.SIGCONT)
    profile = recorder.stop()
    assert profile.total("wall", lambda s: s.has("[unsampled]")) > 600_000_000
    assert profile.total("cpu", lambda s: s.has("[unsampled]")) > 600_000_000
    assert profile.total("wall") == profile.duration_ns
    assert "sampler was suspended" in profile.messages


def test_a_thread_that_will_not_stop_delays_neither_the_others_nor_the_end(lab):
    target = lab.target("scenes.c", "stubborn")
    recorder = lab.recorder(target, "-F", 999, env=with_fault("blocks-first"))
    recorder.wait_for_samples(5, lambda s: s.labels.get("state") == "disk")
    before = wait_for(recorder.so_far).count(spins)
    recorder.wait_for_samples(before + 50, spins).stop()
    assert status(target.pid, "State") == "D" and not tracers(target.pid)
    assert target.ask() == "free"


def test_a_debugger_that_attaches_costs_samples_which_are_counted(lab):
    target = lab.target("deep.c")
    recorder = lab.recorder(target, "-F", 999).wait_for_samples()
    debugger = lab.target("scenes.c", "debugger", target.pid)
    recorder.wait_for_samples(20, lambda s: s.has("[unsampled]"))
    debugger.end()
    before = wait_for(recorder.so_far).count(lambda s: s.has("leaf"))
    profile = recorder.wait_for_samples(before + 20, lambda s: s.has("leaf")).stop()
    assert "another tracer, such as a debugger" in profile.messages
    assert any(comment.startswith("lost: ") for comment in profile.comments)


def test_exec_from_any_thread_neither_hangs_nor_ends_the_recording(lab):
    target = lab.target("scenes.c", "execs", 40)
    recorder = lab.recorder(target, "-F", 10000).wait_for_samples()
    target.popen.stdin.write(b"\n")
    assert target.wait() == 7
    assert recorder.finish().labels("pid") == {target.pid}


def test_a_reused_pid_is_not_taken_for_the_old_one(lab):
    need_root()
    # In a PID namespace of its own, where the next PID can be chosen.
    shell = lab.spawn(need("unshare"), "--pid", "--fork", "--kill-child", "--mount-proc", "sh")
    old = shell.ask("sleep 1000 & echo $!")
    sampler = shell.ask(f"{SAMPLER} -q -p {old} -o out.pb.gz & echo $!")
    wait_for((lab.directory / "out.pb.gz").exists)
    new = shell.ask(f"kill -STOP {sampler}; kill -KILL {old}; wait {old}; "
                    f"echo {int(old) - 1} >/proc/sys/kernel/ns_last_pid; "
                    f"{build('deep.c')} >/dev/null & echo $!")
    assert new == old
    assert shell.ask(f"kill -CONT {sampler}; wait {sampler}; echo $?") == "0"
    assert "deep" not in Profile.load(lab.directory / "out.pb.gz").labels("process_name")
