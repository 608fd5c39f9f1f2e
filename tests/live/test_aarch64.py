"""What only an arm64 kernel can show. scripts/test-arm64 runs these on any machine."""
import platform
import struct

import pytest

from arm64 import snapshots
from harness.lab import wait_for
from harness.stacks import assert_stacks, build_as, own, under
from harness.system import states, tids

pytestmark = pytest.mark.skipif(platform.machine() != "aarch64",
                                reason="runs under scripts/test-arm64")

SIGNED = "cc -mbranch-protection=standard"


@pytest.mark.parametrize("scene", snapshots.SCENES)
def test_frame_of_each_kind(lab, scene):
    expected = snapshots.frames(scene)
    arrived = under("in_" + expected.split()[0])
    profile = lab.record(snapshots.launch(lab, scene), samples=1, keep=arrived, rate=99)
    assert_stacks(profile, expected, keep=arrived)


@pytest.mark.parametrize("variant, shape, expected", [
    (SIGNED, "signal", "leaf handler interrupted timed"),
    (SIGNED, "nested-signals", "leaf handler handler nested"),
    ("cc -mbranch-protection=pac-ret+leaf+b-key", "sort", "leaf compare sort"),
    (f"{SIGNED} -fno-asynchronous-unwind-tables -fno-unwind-tables", "sort", "leaf compare sort"),
], ids=["signal", "nested-signals", "second-key", "no-cfi"])
def test_signed_return_addresses(lab, variant, shape, expected):
    target = lab.launch(build_as("shapes.c", variant), shape)
    assert_stacks(lab.record(target, samples=1, keep=under("in_leaf"), rate=99), expected)


def in_call(sample):
    return sample.labels.get("state") == "sleeping" and "syscall" in sample.labels


@pytest.mark.parametrize("variant", [SIGNED, "cc -static -O0"], ids=["signed", "static"])
def test_sleepers_in_the_c_library_have_their_callers(lab, variant):
    target = lab.launch(build_as("waiters.c", variant))
    wait_for(lambda: states(target.pid) == {"S"})
    threads = set(tids(target.pid)) - {target.pid}
    recorder = lab.recorder(target)
    profile = recorder.wait_until(lambda so_far: so_far.labels("tid", in_call) >= threads).stop()
    for sample in profile.where(lambda s: in_call(s) and s.labels["tid"] in threads):
        assert sample.complete and sample.has("run_" + own(sample)), profile
        assert own(sample).startswith(sample.labels["thread_name"])


@pytest.fixture
def arm32(lab):
    """A 32-bit program that says that it is ready, and spins."""
    code = struct.pack("<6I", 0xe3a00001, 0xe28f100c, 0xe3a02006,  # r0 = 1, r1 = text, r2 = 6
                       0xe3a07004, 0xef000000, 0xeafffffe) + b"ready\n"  # write, loop
    base, size = 0x10000, 84 + len(code)
    header = struct.pack("<16s2H5I6H", b"\x7fELF\1\1\1", 2, 40, 1, base + 84, 52, 0, 0x5000000,
                         52, 32, 1, 0, 0, 0)
    program = lab.directory / "arm32"
    program.write_bytes(header + struct.pack("<8I", 1, 0, base, base, size, size, 5, base) + code)
    program.chmod(0o755)
    try:
        lab.launch(program).end()
    except OSError:
        pytest.skip("this machine runs no 32-bit programs")
    return program


def test_32_bit_program_is_refused(lab, arm32):
    result = lab.sampler("-p", lab.launch(arm32).pid)
    assert result.returncode == 1 and "is a 32-bit Arm program" in result.stderr


def test_exec_of_a_32_bit_program_costs_samples_which_are_counted(lab, arm32):
    shell = lab.launch("sh", "-c", f"echo ready; read line; exec {arm32}")
    recorder = lab.recorder(shell).wait_for_samples()
    assert shell.ask() == "ready"
    recorder.wait_for_samples(5, lambda s: s.has("[unsampled]") and s.labels.get("state") ==
                              "running" and s.labels["thread_name"] == "arm32")
    assert "32-bit Arm program" in recorder.stop().messages and shell.alive
