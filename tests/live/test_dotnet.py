"""Managed frames of running .NET programs."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.dotnet import (CALLEES, OUTER, SPIN, VERSIONS, compile_command, copy_scenes,
                            environment, home, is_expected, managed, on_thread, play, scenes)
from harness.lab import wait_for
from harness.settling import settles
from harness.stacks import has_code, only_x86, run_tool, under

pytestmark = [pytest.mark.fetched, only_x86]
each_version = pytest.mark.parametrize("version", VERSIONS)

MAIN = "Demo.Scenes.Main"
UNNAMED = "[unnamed method]"


def record_until(lab, target, condition, *arguments):
    return lab.recorder(target, "-F", 1999, *arguments).wait_until(condition).stop()


def survives_exits(look):
    try:
        return look()
    except (FileNotFoundError, ProcessLookupError):
        return False


def has_chain(*names):
    return lambda sample: sample.complete and managed(sample) == list(names)


def in_spin(sample):
    """Not when the runtime has hidden a return address, as it does to change tiers too."""
    return sample.complete and sample.has(SPIN[0])


@each_version
@pytest.mark.parametrize("is_tiered", [1, 0])
def test_every_kind_of_code_has_exactly_its_callers(lab, version, is_tiered):
    """Without tiers, the program is optimised at once and the library stays precompiled."""
    target = play(lab, version, *CALLEES, TieredCompilation=is_tiered)
    on_main = on_thread(target.pid)

    def in_scene(scene):
        return lambda sample: (sample.names[0] == SPIN[1] and is_expected(sample) and
                               sample.has(f"Demo.Scenes.{scene}"))

    def counts(sample):
        """While it starts, the program is in code that is no scene."""
        return on_main(sample) and sample.names[0] == SPIN[1] and not sample.has(UNNAMED)

    is_exact = settles(is_expected, counts, 0.95, samples=500)
    profile = record_until(lab, target, lambda profile: is_exact(profile) and all(
        profile.count(in_scene(scene)) for scene in CALLEES))
    assert {frame.file for sample in profile.where(in_scene("Library")) for frame in sample.frames
            if frame.name.endswith((".ForEach", ".Leaf"))} == {"System.Private.CoreLib.dll",
                                                               "Scenes.dll"}
    for sample in profile.where(in_scene("Native")):
        assert any("qsort" in frame.name and "libc" in frame.mapping.path
                   for frame in sample.frames), sample


@each_version
def test_prologs_epilogs_and_a_replaced_frame_lose_and_add_no_caller(lab, version):
    target = play(lab, version, "Endless")

    def runs_own_code(sample):
        return sample.names[0] in OUTER

    record_until(lab, target, settles(lambda sample: is_expected(sample, {"Endless": OUTER}),
                                      runs_own_code, 0.98, samples=1000))


@each_version
def test_sleeping_threads_have_whole_stacks_and_are_not_woken(lab, version):
    target = play(lab, version, "Sleepers")
    waits = {
        "Sleepers": ["Demo.Waits.Sleep", "System.Threading.Thread.Sleep"],
        "Event": ["System.Threading.ManualResetEventSlim.Wait"],
        "Read": ["System.IO.ConsoleStream.ReadByte"],
        "Emitted": ["Demo.Waiter", "Demo.Waits.Sleep", "System.Threading.Thread.Sleep"],
        "Alloca": [],
    }

    def waits_in(name):
        def keep(sample):
            names = managed(sample)
            own = f"Demo.Waits.{name}"
            return (sample.complete and sample.labels.get("state") == "sleeping" and own in names
                    and (name != "Alloca" or sample.labels.get("syscall") == "pause")
                    and set(waits[name]) <= set(names[names.index(own):]))
        return keep

    def has_all(profile):
        return all(profile.count(waits_in(name)) for name in waits)

    def switches():
        tid, = first.labels("tid", waits_in("Alloca"))
        return re.findall(r"ctxt_switches.*", Path(f"/proc/{tid}/status").read_text())

    def is_at_rest():
        states = [path.read_text() for path in Path(f"/proc/{target.pid}/task").glob("*/stat")]
        return all(") S " in text for text in states) and "(Emitted)" in "".join(states)

    wait_for(lambda: survives_exits(is_at_rest))
    first = record_until(lab, target, has_all)
    before = switches()
    record_until(lab, target, has_all)
    assert switches() == before


@each_version
@pytest.mark.parametrize("scene, prefix", [("Methods", ""), ("Assemblies", "Demo.Churn.")])
def test_freed_code_never_lends_its_name(lab, version, scene, prefix):
    """Two methods come and go at random, and each one's callee shows which it really is."""
    def pair(sample):
        names = [name for name in managed(sample) if not name.startswith("IL_STUB")]
        return next(((caller, callee) for caller, callee in zip(names, names[1:])
                     if "Calls" in caller and callee.startswith("Demo.Scenes.")), None)

    right = {(f"{prefix}Calls{name}", f"Demo.Scenes.{name}") for name in ("Even", "Odd")}
    profile = record_until(lab, play(lab, version, scene), lambda profile: all(
        profile.count(lambda sample: pair(sample) == each) >= 20 for each in right))
    assert {pair(sample) for sample in profile.where(in_spin)} - {None} == right


@each_version
def test_a_thread_that_is_caught_for_a_collection_keeps_its_callers(lab, version):
    library, = home(version).glob("shared/*/*/libcoreclr.so")
    trampoline = library.read_bytes().index(bytes.fromhex("50 55 53 4157 4156 4155 4154"))

    def is_caught(sample):
        return sample.complete and any(
            frame.mapping and frame.mapping.path.endswith(library.name) and
            0 <= frame.address - frame.mapping.start + frame.mapping.offset - trampoline < 64
            for frame in sample.frames) and sample.has("Demo.Scenes.Endless")

    target = play(lab, version, "Collector", "Endless", TieredCompilation=0)
    profile = lab.record(target, samples=10, keep=is_caught, rate=1999)
    assert all(is_expected(sample, {"Endless": OUTER}) for sample in profile.where(is_caught))


def test_the_write_barrier_is_a_stub_of_the_method_that_stores(lab):
    """It is in none of the runtime's ranges. Without tiers, there are no other busy stubs."""
    def in_stub(sample):
        return sample.complete and sample.names[0] == "[stub]" and sample.has("Demo.Churn.Stores")

    profile = lab.record(play(lab, 8, "Stores", TieredCompilation=0), samples=20, keep=in_stub)
    assert {tuple(managed(sample)[:2]) for sample in profile.where(in_stub)} == {
        (MAIN, "Demo.Churn.Stores")}


def test_every_name_in_the_core_library_agrees_with_reflection():
    library, = home(10).glob("shared/*/*/System.Private.CoreLib.dll")
    expected = subprocess.run([home(10) / "dotnet", scenes(), "Names"], env=environment(),
                              stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()[1:]
    names = run_tool("method_names", library)
    assert len(names) == len(expected) > 10000
    assert not [pair for pair in zip(names, expected) if pair[0] != pair[1].replace("\\", "")][:9]


@each_version
def test_a_catch_block_runs_above_the_method_that_threw(lab, version):
    def in_catch(sample):
        return sample.complete and sample.names[0] == SPIN[1]

    profile = lab.record(play(lab, version, "Throws"), samples=50, keep=in_catch)
    assert {tuple(name for name in managed(sample) if name.startswith("Demo."))
            for sample in profile.where(in_catch)} == {
        (MAIN, "Demo.Churn.Throws", "Demo.Churn.Fail", "Demo.Churn.Throws", *SPIN)}


def test_a_method_of_a_built_assembly_is_named_by_its_token(lab):
    profile = lab.record(play(lab, 9, "Built"), samples=20, keep=in_spin)
    assert {tuple(managed(sample)[:4]) for sample in profile.where(in_spin)} == {
        (MAIN, "Demo.Churn.Built", "Proxies!0x06000001", SPIN[0])}


def test_dump_names_a_dynamic_method_that_is_running(lab):
    target = play(lab, 8, "DynamicGaps")
    target.ask()
    wait_for(lambda: re.search(r"Waits\.Descend.*\n.*Descends.*\n.*Waits\.DynamicGaps",
                               lab.sampler("dump", "-p", target.pid).stdout), "the name")


def test_frames_chooses_what_is_shown_of_the_runtime(lab):
    def in_runtime(frame):
        return frame.mapping and frame.mapping.path.endswith("/libcoreclr.so")

    def whole_stacks(*arguments):
        def keep(sample):
            return on_thread(target.pid)(sample) and has_code(sample) and sample.complete
        return lab.record(target, *arguments, samples=5, keep=keep).where(keep)

    target = play(lab, 10, "Gaps")
    target.ask()
    for sample in whole_stacks():
        assert not any(map(in_runtime, sample.frames[sample.names.index(MAIN):])), sample
    for sample in whole_stacks("--frames", "all"):
        assert in_runtime(sample.frames[sample.names.index(MAIN) + 1]), sample
    for sample in whole_stacks("--frames", "native"):
        assert not sample.has(MAIN) and any(map(in_runtime, sample.frames)), sample


@each_version
def test_an_application_goes_by_the_name_of_its_assembly(lab, version):
    name = f"App{os.getpid()}v{version}"
    assembly = copy_scenes(lab.directory / f"{name}.dll")
    target = lab.launch(home(version) / "dotnet", "exec", "--roll-forward", "Major", assembly,
                        "Endless", env=environment())
    listed, = (each for each in json.loads(lab.sampler("ps", "--json").stdout)["processes"]
               if each["pid"] == target.pid)
    installed, = home(version).glob("shared/Microsoft.NETCore.App/*")
    assert (listed["name"], listed["runtime"], listed["version"]) == (name, "dotnet",
                                                                      installed.name)
    profile = lab.record(None, "-n", name, samples=5, keep=under(SPIN[1]))
    assert profile.labels("pid") == {target.pid}


def test_a_program_that_stays_in_managed_code_fills_the_timelines(lab):
    target = play(lab, 10, "Endless")
    keep = has_chain(MAIN, "Demo.Scenes.Endless", *OUTER)
    profile = lab.record(target, "-o", "out.speedscope.json", "-o", "out.trace.json",
                         samples=100, keep=keep)
    for name in ("out.speedscope.json", "out.trace.json"):
        assert lab.sampler("convert", name, "-o", "back.folded").returncode == 0
        assert ";".join([MAIN, "Demo.Scenes.Endless", *OUTER]) in (
            lab.directory / "back.folded").read_text()
    events = json.loads((lab.directory / "out.trace.json").read_text())["traceEvents"]
    covered_ns = 1000 * sum(event["ts"] * {"B": -1, "E": 1}[event["ph"]] for event in events
                            if event.get("name") == MAIN)
    assert covered_ns >= 0.99 * profile.total("wall", keep)


def test_the_compiler_has_whole_stacks_from_its_start(lab):
    def is_compiling(sample):
        return any(name.startswith("Microsoft.CodeAnalysis.CSharp.") for name in sample.names)

    recorder = lab.recorder(None, "-F", 299, "--", *compile_command(lab.directory / "out.dll"),
                            env=environment())
    profile = recorder.finish()
    assert (lab.directory / "out.dll").exists() and profile.count(is_compiling)
    assert profile.share("cpu", lambda sample: sample.complete, is_compiling) > 0.7


def copy_as_version(lab, text):
    """A copy of .NET 9 that claims to be another version."""
    copy = Path(shutil.copytree(home(9), lab.directory / "runtime"))
    library, = copy.glob("shared/*/*/libcoreclr.so")
    library.write_bytes(library.read_bytes().replace(b"@(#)Version 9.0", b"@(#)Version " + text))
    return copy


def test_an_unknown_version_falls_back_to_its_perf_map(lab):
    copy = copy_as_version(lab, b"7.0")
    target = lab.launch(copy / "dotnet", scenes(), "Endless", env={
        **environment(EnableDiagnostics=1, PerfMapEnabled=3), "TMPDIR": str(lab.directory)})
    try:
        profile = lab.record(target, samples=5, keep=lambda sample: sample.complete and any(
            "Demo.Scenes::Endless" in name for name in sample.names))
    finally:
        for kind in ("perf", "perfinfo"):
            Path(f"/tmp/{kind}-{target.pid}.map").unlink(missing_ok=True)
        shutil.rmtree(copy)
    assert "sampler does not know .NET 7.0" in profile.messages
    assert not profile.count(managed)
