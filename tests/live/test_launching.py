"""`-- COMMAND`."""
import os
import pwd
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness.kin import has_pids, program_named, spawn_as_nobody, stat_fields
from harness.lab import SAMPLER, need, need_root, wait_for
from harness.pprof import Profile
from harness.system import NOBODY
from harness.tmux import Terminal


def launch_kin(lab, *arguments):
    recorder = lab.recorder(None, *arguments, "--", program_named(lab, "kin"))
    assert recorder.read_line() == "ready"
    return recorder


def test_make_j2_is_followed_into_its_compilers(lab):
    need("make")
    # Each compiler waits for its source, so that it cannot be gone before it is sampled.
    (lab.directory / "Makefile").write_text(
        "all: a.o b.o c.o\na.o b.o c.o: %.o:\n\t@mkfifo $*.c && cat $*.c | cc -x c -c -o $@ -\n")
    environment = {key: value for key, value in os.environ.items() if "MAKE" not in key}
    recorder = lab.recorder(None, "--", "make", "-rj2", env={**environment, "CCACHE_DISABLE": "1"})

    def compilers(profile):
        return profile.labels("pid", lambda sample: sample.labels["process_name"] == "cc1")

    for count, names in ((2, "ab"), (3, "c")):
        recorder.wait_until(lambda profile: len(compilers(profile)) >= count)
        for name in names:
            (lab.directory / f"{name}.c").write_text("int f(int x) { return x; }\n")
    profile = recorder.finish()
    assert len(compilers(profile)) == 3
    assert "make" in profile.labels("process_name")
    assert all((lab.directory / f"{name}.o").exists() for name in "abc")


def test_nothing_of_sampler_is_in_the_profile(lab):
    recorder = launch_kin(lab, "-F", 5000)
    pid = int(recorder.ask())
    recorder.wait_until().popen.stdin.close()
    profile = recorder.finish()
    assert profile.labels("pid") == {pid}
    assert profile.labels("process_name") == {"kin"}
    assert str(SAMPLER) not in {mapping.path for mapping in profile.mappings}


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_input_output_and_status_pass_through(lab, script, status):
    result = lab.sampler("--", "sh", "-c", f"cat; echo problem >&2; {script}", input="text\n")
    assert (result.returncode, result.stdout) == (status, "text\n"), result.stderr
    assert result.stderr.startswith("problem\n")


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run(lab, program, status):
    result = lab.sampler("--", program, env={"PATH": "/usr/bin"})
    assert result.returncode == status
    assert f"cannot run {program}: " in result.stderr
    assert not os.listdir(lab.directory)


def test_an_output_that_cannot_be_written_keeps_the_command_from_running(lab):
    assert lab.sampler("-o", "absent/out.pb.gz", "--", "touch", "ran").returncode == 125
    assert not os.listdir(lab.directory)


@pytest.mark.parametrize("arguments, reason", [
    (["--"], "no command follows"),
    (["-o", "-", "--", "true"], "standard output is the command's"),
    (["-n", "x", "--", "true"], "not both"),
    (["dump", "--", "true"], "name it with -p or -n"),
    (["-n", ","], "no name was given"),
])
def test_wrong_usage(lab, arguments, reason):
    result = lab.sampler(*arguments)
    assert result.returncode == 2
    assert reason in result.stderr


@pytest.mark.parametrize("probe", [["grep", "-E", "^Sig(Blk|Ign)|^Umask", "/proc/self/status"],
                                   ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"], ["env"]])
def test_the_command_inherits_what_sampler_did(lab, probe):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    with open("/dev/null") as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()], "env": {"A": "b"}}
        plain = subprocess.run(probe, stdout=subprocess.PIPE, text=True, check=True, **options)
        result = lab.sampler("--", *probe, **options)
    assert (result.returncode, result.stdout) == (0, plain.stdout), result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_command_once(lab, send):
    recorder = launch_kin(lab)
    recorder.ask("signals")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN):
        send(recorder.pid, number)
        assert int(recorder.read_line()) == number
        # This one takes the same way, and is delivered last: a second copy would come before it.
        recorder.signal(signal.SIGRTMAX)
        assert int(recorder.read_line()) == signal.SIGRTMAX
    recorder.wait_until().popen.stdin.close()
    assert recorder.finish().count()


def test_a_signal_that_kills_the_command_gives_its_status_and_a_profile(lab):
    recorder = launch_kin(lab).wait_until()
    recorder.signal(signal.SIGTERM)
    assert recorder.wait() == 128 + signal.SIGTERM
    assert Profile.load(recorder.path).count()


def test_at_the_duration_the_file_is_finished_and_the_command_runs_on(lab):
    recorder = launch_kin(lab, "-d", 1)
    wait_for(lambda: "Wrote:" in recorder.messages, lambda: recorder.messages)
    finished = recorder.path.read_bytes()
    assert recorder.ask("idle 1") == "1"
    recorder.popen.stdin.write(b"exit 7\n")
    assert recorder.wait() == 7
    assert recorder.path.read_bytes() == finished


def test_the_command_survives_sampler(lab):
    recorder = launch_kin(lab).wait_until()
    recorder.signal(signal.SIGKILL)
    recorder.wait()
    assert recorder.ask("idle 1") == "1"


def launch_with_daemon(lab, *arguments):
    recorder = launch_kin(lab, *arguments)
    command, daemon = int(recorder.ask()), int(recorder.ask("daemon"))
    recorder.wait_until(has_pids(daemon)).popen.stdin.write(b"exit 0\n")
    wait_for(lambda: not Path(f"/proc/{command}").exists())
    return recorder, daemon


def test_a_daemon_is_recorded_until_the_command_ends(lab):
    recorder, _ = launch_with_daemon(lab)
    assert "the command left 1 process running" in recorder.finish().messages


def test_with_children_a_daemon_is_recorded_to_its_own_end(lab):
    recorder, daemon = launch_with_daemon(lab, "--children")
    before = wait_for(recorder.so_far).count()
    recorder.wait_for_samples(before + 30).popen.stdin.close()
    assert f"(PID {daemon}), exited" in recorder.finish().messages


def test_under_sudo_the_command_runs_as_the_user_and_the_file_is_theirs(lab):
    need_root()
    user = pwd.getpwuid(NOBODY)
    recorder = lab.recorder(
        None, "--", "sh", "-c", 'echo $(id -u) $(id -ru) $(id -G) $USER $HOME "$SUDO_UID"; cat',
        env={"PATH": "/usr/bin:/bin", "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    assert recorder.read_line().split() == [str(NOBODY)] * 3 + [user.pw_name, user.pw_dir]
    recorder.wait_until().popen.stdin.close()
    assert recorder.finish().path.stat().st_uid == NOBODY


def test_it_needs_no_root(lab):
    run = spawn_as_nobody(lab, "-d", 1, "-o", "/dev/null", "--", "cat")
    while not re.match(r"Recorded cat \(PID", run.read_line()):
        pass
    run.popen.stdin.close()
    assert run.wait() == 0


def test_the_terminal_is_the_commands(lab):
    terminal = Terminal(lab, columns=200)
    terminal.start(SAMPLER, "-o", "out.pb.gz", "--", program_named(lab, "kin"))
    terminal.wait_for_text("\nready")
    terminal.type("signals")
    pid = next(filter(str.isdigit, terminal.wait_until(lambda rows: any(map(str.isdigit, rows)))))
    terminal.press("C-c")
    terminal.wait_for_text("02\n")
    terminal.press("C-z")
    terminal.wait_for_text("Stopped")
    wait_for(lambda: stat_fields(pid)[0] == "T")
    terminal.type("fg")
    wait_for(lambda: stat_fields(pid)[0] != "T")
    terminal.type("idle 2")
    lines = terminal.wait_for_text("\n2\n")
    assert lines.count("02") + lines.count("^C02") == 1
    assert not any("Recording" in line for line in lines)
    wait_for((lab.directory / "out.pb.gz").exists)
    terminal.type("exit 5")
    terminal.wait_for_text("Wrote:")
    terminal.type("echo status $?")
    terminal.wait_for_text("status 5")
