"""Go programs as they are shipped: stripped, and with no help from the target."""
import json
import shutil
from collections import Counter

import pytest

from harness import gos
from harness.gos import CALLEES, CGO, SPIN, SYSTEM, is_expected, own, play, program
from harness.lab import wait_for
from harness.pprof import Profile
from harness.settling import settles
from harness.stacks import under
from harness.system import cpu_ns

EVERY_RELEASE = pytest.mark.parametrize("version", [
    SYSTEM, *(pytest.param(version, marks=pytest.mark.fetched) for version in gos.FETCHED)])


def record_until(lab, target, wanted, *arguments):
    """Records until each of the conditions has been met by several samples."""
    recorder = lab.recorder(target, "-F", 999, *arguments)
    return recorder.wait_until(
        lambda profile: all(profile.count(keep) >= 5 for keep in wanted)).stop()


def has_all(*names):
    return lambda sample: all(map(sample.has, names))


def chains(profile, keep):
    return {(*own(sample), sample.complete) for sample in profile.where(keep)}


def parked(sample):
    return sample.labels.get("state") == "parked"


def in_plain_leaf(sample):
    """Not in a signal handler, nor in the middle of a preemption."""
    return sample.names[0] in SPIN


def line_of(mark):
    lines = (gos.SOURCES / "scenes.go").read_text().splitlines()
    return 1 + next(index for index, line in enumerate(lines) if line.endswith(f"line: {mark}"))


def check_calls(lab, path):
    def keep(sample):
        return sample.names[0] == "main.inlined"

    profile = lab.record(play(lab, path, "calls"), samples=5, keep=keep)
    for sample in profile.where(keep):
        assert sample.names == [*reversed(CALLEES["calls"]), "main.main", "runtime.main"]
        assert [(frame.line, frame.inlined) for frame in sample.frames[:4]] == [
            (line_of(mark), mark == "inlined") for mark in ("inlined", "leaf", "area", "calls")]
        assert sample.frames[0].file.endswith("/scenes.go")


@EVERY_RELEASE
def test_stripped_program_has_names_lines_and_inlined_calls(lab, version):
    check_calls(lab, program(version))


@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_program_that_the_c_linker_made(lab, mode):
    check_calls(lab, program(SYSTEM, CGO, (f"-buildmode={mode}", "-ldflags=-s -w")))


def test_program_without_sections(lab):
    content = bytearray(program().read_bytes())
    content[40:48], content[60:64] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx.
    path = shutil.copy(program(), lab.directory / "bare")
    path.write_bytes(content)
    check_calls(lab, path)


def test_all_frames_shows_wrappers_and_goexit(lab):
    profile = lab.record(play(lab, program(), "calls"), "--frames", "all", samples=5,
                         keep=in_plain_leaf)
    for sample in profile.where(in_plain_leaf):
        assert sample.has("main.(*shape).area") and sample.names[-1] == "runtime.goexit"


@EVERY_RELEASE
@pytest.mark.parametrize("scene, crossing, caller", [
    ("system", "runtime.systemstack", "main.system"),
    ("grow", "runtime.copystack", "main.descend"),
    ("clock", "runtime.nanotime1", "main.clock"),
    ("signal", "runtime.sigtramp", "main.signal"),
])
def test_walk_crosses_stacks(lab, version, scene, crossing, caller):
    good = (lambda sample: sample.complete) if scene == "grow" else is_expected
    recorder = lab.recorder(play(lab, program(version), "parked", scene), "-F", 999)
    recorder.wait_until(settles(good, has_all(crossing, caller), 0.9, samples=10)).stop()


@EVERY_RELEASE
def test_panic_shows_the_line_that_faulted(lab, version):
    profile = lab.record(play(lab, program(version), "fault"), samples=5, keep=in_plain_leaf)
    for sample in profile.where(in_plain_leaf):
        assert is_expected(sample), sample
        assert sample.frames[sample.names.index("main.load")].line == line_of("load")


@EVERY_RELEASE
def test_calls_into_c(lab, version):
    """It is not stripped, so that the C functions have names."""
    target = play(lab, program(version, CGO, ()), "to-c", "sleep-in-c")
    wanted = [lambda sample: sample.names[0] == "in_spin",
              lambda sample: sample.has("in_sleep") and sample.labels.get("state") == "sleeping"]
    profile = record_until(lab, target, wanted)
    assert chains(profile, wanted[0]) == {("main.main", "main.toC", "in_spin", True)}
    assert chains(profile, wanted[1]) == {("main.sleepInC", "in_sleep", True)}


@EVERY_RELEASE
@pytest.mark.parametrize("scene, callers", [
    ("from-c", ["main.main", "main.fromC", "in_outer", "main.callback"]),
    ("c-thread", ["in_thread"]),
])
def test_calls_from_c(lab, version, scene, callers):
    def keep(sample):
        return sample.names[0] == "main.leaf"

    profile = lab.record(play(lab, program(version, CGO, ()), scene), samples=20, keep=keep)
    assert chains(profile, keep) == {(*callers, "in_outer", "main.callback", "main.leaf", True)}


def test_c_that_cannot_be_walked_leaves_a_marked_gap(lab):
    def keep(sample):
        return sample.names[0] == "in_without_cfi" and sample.has("main.noCFI")

    profile = lab.record(play(lab, program(SYSTEM, CGO, ()), "no-cfi"), samples=5, keep=keep)
    assert {(*sample.names[1:3], sample.complete) for sample in profile.where(keep)} == {
        ("[missing C frames]", "runtime.cgocall", True)}


def test_goroutine_parked_in_a_callback_keeps_its_go_callers(lab):
    def keep(sample):
        return parked(sample) and has_all("main.callback", "runtime.chanrecv")(sample)

    target = play(lab, program(SYSTEM, CGO, ()), "park-under-c")
    profile = lab.record(target, "--tasks", samples=1, keep=keep)
    assert all(has_all("[missing C frames]", "main.parkUnderC")(sample) and sample.complete
               for sample in profile.where(keep))


@EVERY_RELEASE
def test_dump_lists_every_parked_goroutine_with_its_reason(lab, version):
    target = play(lab, program(version), "parked")
    expected = {("main.receiver", "chan receive"): 30, ("main.sender", "chan send"): 10,
                ("main.sleeper", "sleep"): 5, ("runtime.main", "select (no cases)"): 1}

    def dump():
        stacks = json.loads(lab.sampler("dump", "--tasks", "--json", "-p", target.pid).stdout)
        return Counter((stack["frames"][-1]["function"], task["name"]) for stack in stacks["stacks"]
                       for task in stack["tasks"] for _ in range(task["count"]))

    wait_for(lambda: dump() == expected, dump)


def test_a_crowd_of_goroutines_is_sampled_with_the_right_weights(lab):
    target = play(lab, program(), "crowd")
    assert target.read_line() == "started"
    profile = record_until(lab, target, [under("main.receiver"), under("main.sleeper")], "--tasks")
    receivers, sleepers = (profile.total("wall", under(f"main.{name}"))
                           for name in ("receiver", "sleeper"))
    assert 2 < receivers / sleepers < 4.5  # 3, in every round.
    assert 10000 < (receivers + sleepers) / profile.duration_ns < 1000000


def test_preemption_signals_still_arrive(lab):
    target = play(lab, program(), "preempt")
    recorder = lab.recorder(target, "-F", 999).wait_for_samples(5, under("main.preempt.func1"))
    assert [target.ask() for _ in range(3)] == ["collected"] * 3
    recorder.stop()


def test_shares_agree_with_the_programs_own_profile(lab):
    target = play(lab, program(SYSTEM, gos.SELF_PROFILING), "self-profile")
    recorder = lab.recorder(target, "-F", 999).wait_for_samples(1)
    assert target.ask() == "started"
    start_ns = cpu_ns(target.pid)
    wait_for(lambda: cpu_ns(target.pid) > start_ns + 1e9, "a second of CPU time")
    assert target.ask() == "stopped"
    ours, theirs = recorder.stop(), Profile.load(lab.directory / "self.pb.gz")
    for name in ("main.hashing", "main.sorting", "main.mapping", "main.leaf"):
        shares = [profile.share("cpu", under(name)) for profile in (ours, theirs)]
        assert shares[0] > 0 and shares[0] == pytest.approx(shares[1], abs=0.3), name


def test_ps_tells_the_release(lab):
    target = play(lab, program(), "parked")
    listed = json.loads(lab.sampler("ps", "--json").stdout)["processes"]
    entry, = [each for each in listed if each["pid"] == target.pid]
    assert entry["runtime"] == "go" and f"go{entry['version']} " in gos.describe(SYSTEM)


def test_unknown_release_is_refused_by_name(lab):
    content = program().read_bytes()
    at = content.index(b"go1.", content.index(b"\xff Go buildinf:"))
    path = shutil.copy(program(), lab.directory / "future")
    path.write_bytes(content[:at] + b"go1.99" + content[at + 6:])
    profile = lab.record(play(lab, path, "calls"), samples=5)
    assert "does not know Go 1.99" in profile.messages and not profile.count(under("main.leaf"))
