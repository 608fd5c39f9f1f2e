"""A sleeping thread shows only its pc and sp, and its stack must still be complete and exact."""
import pytest

from harness.lab import wait_for
from harness.stacks import X86, assert_stacks, build_as, has_code, own

EXPECTED = {
    "fixed": "fixed case thread",
    "fixed-pointer": "fixed case thread",
    "growing": "growing case thread",
    "tail-call": "growing case thread",
    "prober": "prober case thread",
    "recursive": "recursive recursive recursive recursive case thread",
    "ambiguous": "growing case thread",
    "sleepers": "",
}


def is_dozing(sample):
    return sample.labels.get("syscall") == "ppoll"


@pytest.mark.parametrize("variant", [
    "cc -O0", "cc -fno-omit-frame-pointer", "cc -fomit-frame-pointer",
    "cc -fno-omit-frame-pointer -fstack-clash-protection -fstack-protector-strong -static"])
def test_sleepers_under_frames_that_need_the_frame_pointer(lab, variant):
    recorder = lab.recorder(lab.launch(build_as("sleepers.c", variant)))
    recorder.wait_until(lambda profile: profile.labels("thread_name", is_dozing) == set(EXPECTED))
    for sample in recorder.stop().where(is_dozing):
        name = sample.labels["thread_name"]
        # Stale frames can fit as well as the real ones. On aarch64 only a direct call tells
        # which function called a leaf.
        if not sample.complete and (name == "ambiguous" or not X86):
            assert EXPECTED[name].startswith(own(sample)), sample
        else:
            assert (own(sample), sample.complete) == (EXPECTED[name], True), sample


def test_parent_that_waits_in_vfork(lab):
    target = lab.target("spawner.c")
    wait_for(lambda: "State:\tD" in open(f"/proc/{target.pid}/status").read())
    assert_stacks(lab.record(target, samples=1, keep=has_code), "spawn parent", keep=has_code)
