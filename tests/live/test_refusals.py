"""Each refusal names its cause and its remedy, and leaves no file."""
import os
import subprocess
from pathlib import Path

import pytest

from harness.lab import PATIENCE_S, build, need, need_root, wait_for
from harness.pprof import Profile
from harness.system import as_nobody, faults_library, public_copies, states, with_fault


def refusal(lab, *arguments, status=1, **options):
    done = lab.sampler(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert not list(lab.directory.glob("*sampler-*"))
    return done.stderr


@pytest.mark.parametrize("arguments, message", [
    (["-p", "abc"], "'abc' is not a PID"),
    (["-p", "-4"], "'-4' is not a PID"),
    (["-p", "99999999999999999999"], "is not a PID"),
    (["-p", ""], "nothing matched"),
    (["-p"], "--pid needs a value"),
    (["-d", "1"], "-p PID"),
    (["4321"], "-p PID"),
    (["-d", "soon"], "Write it like 30, 0.5, 90s"),
    (["-d", "nan"], "is not a time"),
    (["-d", "0"], "out of range"),
    (["-F", "0"], "from 1 to 10000"),
    (["-F", "10001"], "from 1 to 10000"),
    (["-f", "gif"], "pprof"),
    (["--value", "heap"], "cpu or wall"),
    (["--quiet=1"], "takes no value"),
    (["--colour"], "no option --colour"),
    (["--debug-dir", "/nonexistent"], "No such file"),
])
def test_wrong_usage(lab, arguments, message):
    assert message in refusal(lab, *arguments, status=2)


def test_help_and_version_go_to_standard_output(lab):
    assert "Examples:\n  sudo sampler -p" in lab.sampler("--help").stdout
    version = (Path(__file__).parents[2] / "packaging/VERSION").read_text()
    assert lab.sampler("--version").stdout == "sampler " + version


def test_a_missing_pid_is_fatal_even_in_a_list(lab):
    target = lab.target("scenes.c", "idle")
    assert "there is no process 2147483000" in refusal(lab, "-p", f"{target.pid},2147483000")


def test_a_kernel_thread(lab):
    if not os.path.exists("/proc/2/comm") or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("no kernel thread is visible in this PID namespace")
    assert "is a kernel thread" in refusal(lab, "-p", 2)


def test_a_zombie(lab):
    target = lab.spawn("true")
    wait_for(lambda: states(target.pid) == {"Z"})
    message = refusal(lab, "-p", target.pid)
    assert "is a zombie" in message and f"its parent, process {os.getpid()}" in message


def test_a_traced_process_names_its_tracer(lab):
    target = lab.target("scenes.c", "idle")
    debugger = lab.target("scenes.c", "debugger", target.pid)
    assert f"already traced by process {debugger.pid} (scenes)" in refusal(lab, "-p", target.pid)


def test_a_path_that_cannot_be_written_is_refused_before_sampling(lab):
    message = refusal(lab, "-p", lab.target("scenes.c", "idle").pid, "-o", "missing/out.pb.gz")
    assert "missing" in message


def test_root_without_the_capability_is_not_told_to_use_sudo(lab):
    need_root()
    target = lab.target("scenes.c", "undumpable")
    message = refusal(lab, "-p", target.pid, wrapper=[
        need("setpriv"), "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"])
    assert "--cap-add SYS_PTRACE" in message and "sudo" not in message


@pytest.fixture
def public():
    with public_copies(build("scenes.c"), faults_library()) as directory:
        yield directory


def run_as_nobody(public, *arguments, fault=None):
    environment = with_fault(fault)
    if fault:
        environment["LD_PRELOAD"] = str(public / faults_library().name)
    return subprocess.run([*as_nobody(), "./sampler", *map(str, arguments)], cwd=public, text=True,
                          env=environment, capture_output=True, timeout=PATIENCE_S)


def test_another_users_process_gets_the_sudo_command(lab, public):
    target = lab.target("scenes.c", "idle")
    done = run_as_nobody(public, "-p", target.pid, "-o", "my file.pb.gz")
    assert done.returncode == 1 and "belongs to another user" in done.stderr
    assert f"Run: sudo ./sampler -p {target.pid} -o 'my file.pb.gz'" in done.stderr


@pytest.mark.parametrize("level, message", [(0, "undumpable"), (1, "ptrace_scope is 1"),
                                            (3, "Yama forbids all tracing")])
def test_ones_own_process_that_is_closed(lab, public, level, message):
    target = lab.launch(*as_nobody(), public / "scenes", "undumpable")
    done = run_as_nobody(public, "-p", target.pid, fault=f"yama-{level}")
    assert done.returncode == 1 and message in done.stderr


def test_ones_own_process_needs_no_root_but_kernel_frames_do(lab, public):
    target = lab.launch(*as_nobody(), public / "scenes", "idle")
    wait_for(lambda: states(target.pid) == {"S"})
    assert run_as_nobody(public, "-p", target.pid, "-d", "0.05", "-o", "p.pb.gz").returncode == 0
    assert all(sample.has("await_line") for sample in Profile.load(public / "p.pb.gz").samples)
    done = run_as_nobody(public, "-p", target.pid, "--kernel")
    assert done.returncode == 1 and "leave --kernel out" in done.stderr.lower()


def test_no_sample_at_all_is_a_failure_that_keeps_the_earlier_file(lab):
    earlier = lab.directory / "out.pb.gz"
    earlier.write_text("earlier")
    target = lab.target("deep.c")
    wait_for(lambda: states(target.pid) == {"R"})
    message = refusal(lab, "-p", target.pid, "-d", "0.3", "-o", earlier, env=with_fault("refuse"))
    assert "no sample could be taken" in message and "denied" in message
    assert earlier.read_text() == "earlier"
