"""Java frames from real JVMs. tests/bench/java.py has the tight figures."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import java
from harness.java import VERSIONS, in_thread, is_java, is_whole, methods
from harness.lab import PATIENCE_S, TARGETS, build, wait_for
from harness.settling import settles
from harness.system import status, switches

pytestmark = pytest.mark.fetched

WORKER = in_thread("worker")
WAITERS = {f"waits: {how}" for how in (
    "sleeps", "on an object", "for a lock", "for a latch", "by reflection", "in an initializer",
    "compiled", "deoptimized", "renamed 线程 🧵", "in Latin-1, déjà vu")} | {"main"}


def record_until(lab, target, condition, *arguments):
    return lab.recorder(target, "-F", 999, *arguments).wait_until(condition).stop()


def has_run(*names):
    return lambda profile: all(profile.count(lambda s: s.has(name)) for name in names)


def not_inlined(method):
    """A leaf that has been inlined is charged to its caller, so a wait for it might never end."""
    return f"-XX:CompileCommand=dontinline,{method}"


def mostly(good, stacks):
    """The long run is over 99%, and the wait ends once many different stacks show 95%."""
    return lambda profile: (len({tuple(s.frames) for s in profile.where(WORKER)}) >= stacks and
                            settles(good, WORKER, 0.95, samples=500)(profile))


def plain(name):
    """jstack garbles characters outside the Basic Multilingual Plane."""
    return re.sub(r"[^ -~]+", "?", name)


def parse_jstack_frame(line):
    name, place = re.fullmatch(r"\tat (.*)\((.*)\)", line).groups()
    name = re.sub(r"(?<=\$\$Lambda)\$\d+|/(0x[0-9a-f]+|\d+)", "", name)
    return plain(name), int(place.rpartition(":")[2]) if ":" in place else 0


def jstack(version, pid):
    """Each thread's methods and lines, by its id."""
    text = subprocess.run([java.tool(version, "jstack"), str(pid)], capture_output=True,
                          check=True, timeout=PATIENCE_S).stdout.decode(errors="replace")
    return {int(found[1], 0): [parse_jstack_frame(line) for line in block.split("\n")
                               if line.startswith("\tat ")]
            for block in text.split("\n\n") if (found := re.search(r" nid=(\w+)", block))}


def waiters(profile):
    """A sample of each thread of Waits.java, if each has been seen in its place."""
    def is_waiting(sample):
        return (sample.labels.get("thread_name") in WAITERS and methods(sample) and
                sample.labels["state"] == "sleeping" and
                (sample.labels["thread_name"] != "main" or sample.labels.get("syscall") == "read"))

    samples = {sample.labels["thread_name"]: sample for sample in profile.where(is_waiting)}
    return samples if set(samples) == WAITERS else None


def launch_waiters(lab, version, *flags):
    target = java.launch(lab, version, "Waits", flags=["-Xbatch", *flags])
    target.ask()
    return target, waiters(record_until(lab, target, waiters))


@pytest.mark.parametrize("version", VERSIONS)
def test_waiting_threads_have_their_full_names_and_the_frames_of_jstack(lab, version):
    target, samples = launch_waiters(lab, version)
    expected = jstack(version, target.pid)
    for name, sample in samples.items():
        frames = [(plain(frame.name), frame.line) for frame in sample.frames if is_java(frame)]
        assert frames == expected[sample.labels["tid"]], name
        assert is_whole(sample), sample
    for name in ("waits: compiled", "waits: deoptimized"):
        assert any(frame.inlined for frame in samples[name].frames if is_java(frame)), name
    assert samples["waits: in an initializer"].has("InstanceKlass::initialize_impl")
    assert samples["waits: renamed 线程 🧵"].has("lab.Waits.𝒜stral")
    files = {frame.name: frame.file for frame in samples["waits: compiled"].frames}
    assert (files["lab.Waits.plain"], files["java.lang.Thread.run"]) == (
        "lab/Waits.java", "java/lang/Thread.java")
    target.popen.stdin.close()  # So that it removes jstack's socket.
    assert target.wait() == 0


@pytest.mark.parametrize("version, flags", [
    (8, "-XX:+UseConcMarkSweepGC -XX:-UseCompressedOops"),
    (11, "-XX:+UseParallelGC -XX:-CompactStrings"),
    (17, "-XX:+UseZGC"),
    (21, "-XX:+UseShenandoahGC"),
    (25, "-XX:+UseZGC -XX:-UseCompressedClassPointers"),
    (25, "-XX:+UseSerialGC -XX:+UseCompactObjectHeaders")])
def test_names_are_read_from_any_kind_of_heap(lab, version, flags):
    _, samples = launch_waiters(lab, version, *flags.split())
    assert all(map(is_whole, samples.values())), samples


def test_waiting_threads_are_not_stopped(lab):
    target, samples = launch_waiters(lab, 17)
    sleepers = [samples[name].labels["tid"] for name in (
        "main", "waits: sleeps", "waits: compiled", "waits: on an object")]
    wait_for(lambda: all(status(target.pid, "State", tid) == "S" for tid in sleepers))
    before = [switches(target.pid, tid) for tid in sleepers]
    record_until(lab, target, waiters)
    assert [switches(target.pid, tid) for tid in sleepers] == before


@pytest.mark.parametrize("version, flags", [
    *((version, []) for version in VERSIONS), (11, ["-Xint"]), (21, ["-XX:TieredStopAtLevel=1"])],
    ids=str)
def test_a_call_heavy_loop_reaches_the_root_through_the_right_callers(lab, version, flags):
    target = java.launch(lab, version, "Calls", flags=flags)
    lab.recorder(target, "-F", 999).wait_until(
        mostly(lambda sample: is_whole(sample) and java.has_right_callers(sample), stacks=10))


@pytest.mark.parametrize("version", VERSIONS)
def test_javac_and_the_compiler_threads_reach_the_root(lab, version):
    def is_in_javac(sample):
        return any(name.startswith("com.sun.tools.javac.") for name in sample.names)

    def is_compiling(sample):
        return (sample.has("CompileBroker::invoke_compiler_on_method") and sample.complete and
                "CompilerThread" in sample.labels["thread_name"])

    lab.recorder(java.launch_javac(lab, version), "-F", 499).wait_until(
        lambda profile: profile.count(is_in_javac) and profile.count(is_compiling) and
        mostly(is_whole, stacks=60)(profile))


def record_natives(lab, version, *compiler_flags, arguments=(), keep=is_whole):
    target = java.launch(lab, version, "Natives", java.natives(*compiler_flags))

    def in_leaf(profile, name):
        return profile.where(lambda s: s.has("native_leaf") and in_thread(name)(s) and keep(s))

    profile = record_until(lab, target, lambda profile: in_leaf(profile, "worker") and
                           in_leaf(profile, "sleeper"), *arguments)
    return in_leaf(profile, "worker") + in_leaf(profile, "sleeper")


def in_order(sample, names):
    rest = iter(sample.names)
    return all(name in rest for name in names)


@pytest.mark.parametrize("version", [8, 21])
def test_jni_is_followed_in_both_directions(lab, version):
    for sample in record_natives(lab, version):
        assert in_order(sample, [
            "native_leaf", "Java_lab_Natives_work", "lab.Natives.work", "lab.Natives.calledBack",
            "jni_CallStaticVoidMethod", "Java_lab_Natives_callBack", "lab.Natives.callBack",
            "lab.Natives.loop", "java.lang.Thread.run"]), sample
        assert not sample.has("[call_stub]") and not sample.has("JavaThread::thread_main_inner")


def test_java_frames_follow_a_gap_where_native_code_cannot_be_unwound(lab):
    record_natives(lab, 17, "-DHIDES_CALLER", keep=lambda sample: sample.complete and in_order(
        sample, ["native_leaf", "[gap]", "lab.Natives.work", "lab.Natives.calledBack",
                 "Java_lab_Natives_callBack", "lab.Natives.loop", "java.lang.Thread.run"]))


def test_a_foreign_function_and_its_upcall_are_followed_from_a_source_file(lab):
    target = lab.launch(java.tool(25), "-Xmx256m", "--enable-native-access=ALL-UNNAMED",
                        not_inlined("Foreign::compare"), TARGETS / "Foreign.java")
    recorder = lab.recorder(target, "-F", 999)
    recorder.wait_for_samples(100, lambda sample: is_whole(sample) and in_order(sample, [
        "Foreign.compare", "[upcall_stub]", "bsearch", "Foreign.main"]))
    recorder.wait_for_samples(1, lambda s: is_whole(s) and in_order(s, [
        "UpcallLinker::on_entry", "[upcall_stub]", "bsearch", "Foreign.main"]))


def test_frames_all_shows_the_plumbing_and_frames_native_no_java(lab):
    for sample in record_natives(lab, 17, arguments=["--frames", "all"]):
        assert in_order(sample, ["lab.Natives.loop", "[call_stub]", "JavaCalls::call_helper",
                                 "JavaThread::thread_main_inner"]), sample
    for sample in record_natives(lab, 17, arguments=["--frames", "native"]):
        assert not methods(sample) and sample.has("Java_lab_Natives_callBack"), sample


@pytest.mark.parametrize("version", [21, 25])
def test_a_virtual_thread_shows_its_carrier_and_marks_frames_left_in_the_heap(lab, version):
    carrier = ["jdk.internal.vm.Continuation.run", "java.util.concurrent.ForkJoinWorkerThread.run"]
    target = java.launch(lab, version, "Virtual", flags=[not_inlined("lab.Virtual::resumed")])
    recorder = lab.recorder(target, "-F", 999)
    recorder.wait_for_samples(100, lambda s: is_whole(s) and in_order(s, [
        "lab.Virtual.steady", "java.lang.VirtualThread.run", *carrier]))
    recorder.wait_for_samples(100, lambda s: s.complete and in_order(s, [
        "lab.Virtual.resumed", "lab.Virtual.descend", "[gap]", *carrier]))


@pytest.mark.parametrize("version, flags", [(8, ["-Xint"]), (17, ["-Xint"]), (25, ["-Xbatch"])],
                         ids=str)
def test_a_class_in_the_place_of_an_unloaded_one_never_gets_its_name(lab, version, flags):
    target = java.launch(lab, version, "Reloads", flags=[*flags, not_inlined("*::step")])
    recorder = lab.recorder(target, "-F", 999)
    for number in range(1, 5):
        recorder.wait_until(has_run(f"lab.Reloads$Plugin{number:04}.step"))
        target.ask()
    for sample in recorder.stop().samples:
        if thread := re.fullmatch(r"worker (\d)", sample.labels.get("thread_name", "")):
            numbers = re.findall(r"Plugin(\d+)", " ".join(sample.names))
            assert all(int(number) >= int(thread[1]) for number in numbers), sample


def test_a_launched_jvm_is_followed_from_its_start(lab):
    recorder = lab.recorder(None, "--", *java.command(21, "Calls"))
    recorder.wait_for_samples(1, lambda s: s.has("lab.Calls.loop") and is_whole(s))
    recorder.popen.stdin.close()
    assert recorder.finish().count(in_thread("worker"))


def record_with_library(lab, library):
    target = lab.target("deep.c", env={**os.environ, "LD_PRELOAD": str(library)})
    profile = lab.record(target, samples=10, keep=lambda s: s.complete and s.has("main"))
    return "\n".join(profile.comments)


def test_a_jvm_that_is_not_hotspot_keeps_its_native_frames(lab):
    library = build("plugin.c", "-shared", "-fPIC", "-Wl,-soname,libjvm.so")
    assert "is not HotSpot, so it has only native frames" in record_with_library(lab, library)


def test_a_jvm_that_has_not_started_keeps_its_native_frames(lab):
    home = Path(java.tool(17)).resolve().parents[1]
    assert "still starting" in record_with_library(lab, home / "lib/server/libjvm.so")
