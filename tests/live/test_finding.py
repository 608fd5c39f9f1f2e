"""Several PIDs, -n, --children and --thread."""
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.kin import (has_pids, program_named, spawn_as_nobody, start_kin, stat_fields,
                         unique_name, wait_until_asleep)
from harness.lab import SAMPLER, build, need, need_root, wait_for
from harness.system import cpu_ns, status


def children_of(pid):
    def parent(other):
        try:
            fields = stat_fields(other)
        except OSError:
            return None
        return fields[0] != "Z" and int(fields[1])

    return {int(other) for other in os.listdir("/proc") if other.isdigit() and parent(other) == pid}


def test_two_of_one_name_are_joined_by_a_third_that_starts_late(lab):
    name = unique_name()
    early = [start_kin(lab, name), start_kin(lab, name)]
    start_kin(lab, name + "x")
    recorder = lab.recorder(None, "-n", name).wait_until(has_pids(*early))
    late = start_kin(lab, name)
    profile = recorder.wait_until(has_pids(late)).stop()
    assert profile.labels("pid") == {process.pid for process in [*early, late]}
    assert "Recorded 3 processes" in profile.messages
    for pid in profile.labels("pid"):
        assert f"{name} (PID {pid})" in profile.messages


def test_one_that_ends_early_keeps_its_samples_and_the_last_ends_the_recording(lab):
    first, second = start_kin(lab), start_kin(lab)
    recorder = lab.recorder(f"{first.pid},{second.pid}").wait_until(has_pids(first, second))
    first.end()

    def lead(profile):
        return (profile.count(lambda sample: sample.labels["pid"] == second.pid) -
                profile.count(lambda sample: sample.labels["pid"] == first.pid))

    recorder.wait_until(lambda profile: lead(profile) > 10)
    second.end()
    profile = recorder.finish()
    assert profile.labels("pid") == {first.pid, second.pid}
    assert f"(PID {first.pid}), exited" in profile.messages


def test_one_that_ends_after_the_last_tick_is_said_to_have_exited(lab):
    first, second = start_kin(lab), start_kin(lab)
    recorder = lab.recorder(f"{first.pid},{second.pid}", "-F", 1)
    recorder.wait_until(has_pids(first, second))
    first.end()
    messages = recorder.stop().messages
    assert f"(PID {first.pid}), exited" in messages and f"(PID {second.pid})\n" in messages


def test_names_and_pids_mix_and_a_name_without_a_match_is_noted(lab):
    name, absent = unique_name(), unique_name()
    named, both, numbered = start_kin(lab, name), start_kin(lab, name), start_kin(lab)
    recorder = lab.recorder(numbered, "-n", f"{absent},{name}", "-p", both.pid)
    profile = recorder.wait_until(has_pids(named, both, numbered)).stop()
    assert "Recorded 3 processes" in profile.messages
    assert f"no process is named '{absent}'" in profile.comments
    assert f"named '{name}'" not in profile.messages


def test_a_missing_pid_in_a_list_is_fatal_before_anything_starts(lab):
    result = lab.sampler("-p", f"{start_kin(lab).pid},2147483646", "-o", "out.pb.gz")
    assert result.returncode == 1
    assert "there is no process 2147483646" in result.stderr
    assert not (lab.directory / "out.pb.gz").exists()


def test_without_a_match_it_waits_then_fails_and_offers_near_names(lab):
    name = unique_name()
    start_kin(lab, name)
    result = lab.sampler("-n", name[:-1], "-d", "0.1")
    assert result.returncode == 1
    assert f"waiting for a process named {name[:-1]}" in result.stderr
    assert f"Near names: '{name}'" in result.stderr
    assert not list(lab.directory.glob("*.pb.gz"))


def waiting_recorder(lab, name, *arguments):
    recorder = lab.recorder(None, "-n", name, *arguments)
    wait_for(lambda: "waiting for" in recorder.messages, "the recorder to wait")
    return recorder


def test_with_a_duration_it_outlasts_a_restart(lab):
    name = unique_name()
    recorder = waiting_recorder(lab, name, "-d", "1h")
    first = start_kin(lab, name)
    recorder.wait_until(has_pids(first))
    first.end()
    ended_ns = wait_for(recorder.so_far).duration_ns
    recorder.wait_until(lambda profile: profile.duration_ns > ended_ns + 2e8)
    second = start_kin(lab, name)
    assert recorder.wait_until(has_pids(second)).stop().labels("pid") == {first.pid, second.pid}


def test_a_process_joins_when_it_takes_the_name_by_exec_or_by_renaming(lab):
    name = unique_name()
    shell = lab.launch("sh", "-c", f"echo ready; read line; exec {program_named(lab, name)}")
    renamed = start_kin(lab)
    recorder = waiting_recorder(lab, name)
    shell.ask()
    renamed.ask(f"name {name}")
    profile = recorder.wait_until(has_pids(shell, renamed)).stop()
    assert profile.labels("pid") == {shell.pid, renamed.pid}


def dumped_pids(lab, *arguments, **options):
    result = lab.sampler("dump", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return set(map(int, re.findall(r"\(PID (\d+)\)", result.stdout)))


def test_a_long_name_is_matched_whole(lab):
    stem = unique_name("a-name-past-the-limit-")
    wanted = start_kin(lab, stem + "-one")
    start_kin(lab, stem + "-two")
    assert dumped_pids(lab, "-n", stem + "-one") == {wanted.pid}
    assert lab.sampler("dump", "-n", stem).returncode == 1


def test_a_process_keeps_its_names_when_its_main_thread_has_exited(lab):
    program = lab.directory / unique_name("a-name-past-the-limit-")
    shutil.copy(build("host.c"), program)
    target = lab.launch(program, "orphan", "wait")
    wait_for(lambda: stat_fields(target.pid)[0] == "Z")
    assert dumped_pids(lab, "-n", program.name) == {target.pid}


def test_the_executable_names_a_process_even_when_deleted(lab):
    name = unique_name()
    (lab.directory / "alias").symlink_to(program_named(lab, name))
    target = lab.launch(lab.directory / "alias")
    (lab.directory / name).unlink()
    assert dumped_pids(lab, "-n", name) == {target.pid}


def test_a_script_names_its_interpreter_but_not_a_program_that_reads_it(lab):
    script = lab.directory / (unique_name("a-long-script-") + ".py")
    script.write_text(f"#!{sys.executable}\nprint('ready', flush=True)\ninput()\n")
    script.chmod(0o755)
    runners = [lab.launch(script), lab.launch(sys.executable, "-W", "ignore", script.name),
               lab.launch(sys.executable, "-c", "print('ready', flush=True); input()", script)]
    lab.launch(program_named(lab, "reader"), script)
    assert dumped_pids(lab, "-n", script.name) == {runners[0].pid, runners[1].pid}


def test_sampler_and_its_sudo_never_match(lab):
    name = unique_name()
    shutil.copy(need("bash"), lab.directory / "sudo")
    # Both the stand-in for sudo and sampler have the name as their first word.
    result = lab.spawn(name, "-c", f'(exec -a {name} "$0" dump -n {name} 2>&1); echo $?', SAMPLER,
                       executable=lab.directory / "sudo")
    assert f"no process is named '{name}'" in result.read_line()
    assert result.read_line() == "1"


def test_a_zombie_is_no_match(lab):
    name = unique_name()
    living, dead = start_kin(lab, name), start_kin(lab, name)
    os.kill(dead.pid, signal.SIGKILL)
    wait_for(lambda: stat_fields(dead.pid)[0] == "Z")
    result = lab.sampler("dump", "-n", name)
    assert result.stdout.startswith(f"{name} (PID {living.pid}): 1 thread\n")
    assert "left out" not in result.stderr


def test_a_match_that_may_not_be_traced_is_fatal_when_it_is_the_only_one(lab):
    name = unique_name()
    target = start_kin(lab, name)
    run = spawn_as_nobody(lab, "-n", name, "-o", "/dev/null")
    assert f"process {target.pid} belongs to another user" in run.read_line()
    assert run.wait() == 1


def test_a_match_that_may_not_be_traced_is_noted_among_others(lab):
    name = unique_name()
    free = start_kin(lab, name)
    traced = lab.launch(sys.executable, "-c", "import ctypes; libc = ctypes.CDLL(None); "
                        f"libc.prctl(15, b'{name}'); libc.ptrace(0, 0, 0, 0); "
                        "print('ready', flush=True); input()")
    profile = lab.record(None, "-n", name, samples=1)
    assert profile.labels("pid") == {free.pid}
    assert f"left out: process {traced.pid} is already traced" in profile.messages


def test_children_present_and_future_join_and_strangers_do_not(lab):
    parent, stranger = start_kin(lab), start_kin(lab)
    present = int(parent.ask("fork"))
    recorder = lab.recorder(parent, "--children").wait_until(has_pids(parent, present))
    stranger.ask("fork")
    future = int(parent.ask("fork"))
    profile = recorder.wait_until(has_pids(future)).stop()
    assert profile.labels("pid") == {parent.pid, present, future}


def test_orphans_join_and_keep_the_recording_going(lab):
    shell = lab.launch("sh", "-c", "(sleep 999 & echo $! >first); echo ready; read line; "
                       "(sleep 999 & echo $!); read line")
    first = int((lab.directory / "first").read_text())
    recorder = lab.recorder(shell, "--children").wait_until(has_pids(shell, first))
    second = int(shell.ask())
    shell.popen.stdin.close()
    shell.wait()
    before = wait_for(recorder.wait_until(has_pids(second)).so_far)
    recorder.wait_until(lambda profile: profile.count() > before.count() + 20)
    os.kill(first, signal.SIGKILL)
    os.kill(second, signal.SIGKILL)
    assert f"(PID {second}), exited" in recorder.finish().messages


def test_a_daemon_that_cuts_its_ties_at_once_joins(lab):
    need_root()
    parent = start_kin(lab)
    recorder = lab.recorder(parent, "--children").wait_until()
    connector = Path("/proc/net/connector")
    if not (connector.exists() and "cn_proc" in connector.read_text() and
            os.readlink("/proc/self/ns/pid") == "pid:[4026531836]" and
            os.readlink("/proc/self/ns/user") == "user:[4026531837]"):
        pytest.skip("the kernel does not tell of forks here")
    recorder.signal(signal.SIGSTOP)  # So that it cannot catch the child in between.
    wait_for(lambda: stat_fields(recorder.pid)[0] == "T")
    daemon = int(parent.ask("daemon"))
    parent.ask()
    recorder.signal(signal.SIGCONT)
    assert daemon in recorder.wait_until(has_pids(daemon)).stop().labels("pid")


def test_cpu_time_of_children_too_brief_to_find_is_said(lab):
    parent = start_kin(lab)
    recorder = lab.recorder(parent, "--children", "-F", 10).wait_until()
    parent.ask("brief 300")
    profile = recorder.stop()
    amount, unit = re.search(r"not in the profile: at least ([\d.]+) (m?s)",
                             "\n".join(profile.comments)).groups()
    counted_ms = float(amount) * (1 if unit == "ms" else 1000) + profile.total("cpu") / 1e6
    kernel_ms = sum(map(int, stat_fields(parent.pid)[11:15])) * 1000 / os.sysconf("SC_CLK_TCK")
    assert kernel_ms >= 280
    assert 0.9 * kernel_ms - 50 <= counted_ms <= 1.1 * kernel_ms + 50


def test_an_idle_target_with_busy_children_gets_the_hint(lab):
    parent = start_kin(lab)
    child = int(parent.ask("busy"))
    wait_until_asleep(parent.pid)
    recorder = lab.recorder(parent).wait_until()
    busy_ns = cpu_ns(child) + 2e8
    wait_for(lambda: cpu_ns(child) > busy_ns)
    profile = recorder.stop()
    assert profile.labels("pid") == {parent.pid}
    assert re.search(r"child processes used .* Add --children", profile.messages)


def test_a_childless_target_gets_no_hint(lab):
    assert "--children" not in lab.record(start_kin(lab), samples=1).messages


def test_nginx_replacing_its_workers(lab):
    (lab.directory / "nginx.conf").write_text(
        "daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {}\n")
    name = unique_name()
    shutil.copy(need("nginx"), lab.directory / name)
    master = lab.spawn(lab.directory / name, "-p", lab.directory, "-c", "nginx.conf",
                       stderr=subprocess.DEVNULL)

    def two_workers(apart_from=frozenset()):
        return wait_for(lambda: len(pids := children_of(master.pid) - apart_from) == 2 and pids)

    def waiting(pids):
        return lambda profile: pids <= profile.labels(
            "pid", lambda sample: sample.labels.get("syscall", "").startswith("epoll"))

    old = two_workers()
    recorders = [lab.recorder(None, "-n", name), lab.recorder(master, "--children")]
    for recorder in recorders:
        recorder.wait_until(waiting(old))
    master.signal(signal.SIGHUP)
    new = two_workers(old)
    for recorder in recorders:
        assert recorder.wait_until(waiting(new)).stop().labels("pid") == {master.pid} | old | new


def test_a_thread_glob_leaves_other_threads_alone(lab):
    target = start_kin(lab)
    target.ask("idle 12")
    hot = int(target.ask("hot"))
    spun_ns = cpu_ns(target.pid) + 3e7  # By then it is past its answer.
    wait_for(lambda: cpu_ns(target.pid) > spun_ns)
    wait_until_asleep(target.pid, but=[hot])
    wanted = {"idle-1", "idle-10", "idle-11"}
    stops = status(target.pid, "voluntary_ctxt_switches", hot)  # A spinner has no other cause.
    profile = lab.record(target, "--thread", "idle-1*", samples=60)
    assert profile.labels("thread_name") == wanted
    assert profile.total("cpu") == 0
    assert "Pauses:    none" in profile.messages
    assert status(target.pid, "voluntary_ctxt_switches", hot) == stops


def test_a_thread_glob_that_matches_nothing_is_an_error(lab):
    target = start_kin(lab, "present")
    result = lab.sampler("-p", target.pid, "--thread", "absent", "-d", "0.05")
    assert result.returncode == 1
    for start in ("waiting for a thread named absent", "no thread's name matched 'absent'"):
        assert re.search(f"{start}. .* kernel's names, of up to 15 bytes: 'present'", result.stderr)


def test_a_thread_is_found_by_a_name_that_the_kernel_has_cut(lab):
    target = start_kin(lab)
    target.ask("idle 2")
    target.ask("name order-processor-main")
    result = lab.sampler("dump", "-p", target.pid, "--thread", "order-processor-main")
    assert result.stdout.splitlines()[0].endswith(": 1 thread"), result.stderr
    assert "every thread whose name begins with 'order-processor'" in result.stderr
