"""Python frames of threads."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import pythons
from harness.lab import BUILD, build, need, need_root, wait_for
from harness.pythons import (FETCHED, SCRIPTS, SYSTEM, interpreter, line_at, lines_with, on,
                             plain_names, python_frames, running)

EVALUATOR = "_PyEval_EvalFrameDefault"
GIL, COLLECTOR = "[waiting for the GIL]", "[garbage collection]"

EXACT = [("spin", "spin"), ("Größe.method.<locals>.inner", "inner"),
         ("Größe.method.<locals>.<lambda>", "method"), ("Größe.method", "method"),
         ("produce", "produce"), ("Builder.__init__", "init"), ("build", "build"),
         ("scene_exact", "exact"), ("<module>", "module")]
EXACT_NAMES = [name.split(".")[-1] for name, _ in EXACT]


def scene(lab, python, *arguments, **options):
    return pythons.start(lab, python, "scenes.py", *arguments, **options)


def ask(python, expression):
    return subprocess.check_output([interpreter(python), "-c", f"import sys, sysconfig\n"
                                    f"print({expression})"], text=True).strip()


def settled(lab, target):
    """Waits until a target that has said "ready" is in its last loop."""
    loop = [("spin", line_at("scenes.py", "spin"))]
    lab.record(target, "--no-lines", samples=1,
               keep=lambda sample: [(f.name, f.line) for f in python_frames(sample)[:1]] == loop)
    return target


def was_seen(sample):
    return not sample.has("[unsampled]")


def in_order(sample, *names):
    remaining = iter(name.split(".")[-1] for name in sample.names)
    return all(name in remaining for name in names)


@on(SYSTEM, *FETCHED)
def test_samples_have_exactly_the_expected_frames_and_lines(lab, python):
    is_qualified = ask(python, "sys.version_info >= (3, 11)") == "True"
    expected = [(name if is_qualified else name.split(".")[-1], str(SCRIPTS / "scenes.py"),
                 line_at("scenes.py", mark)) for name, mark in EXACT]
    recorder = lab.recorder(settled(lab, scene(lab, python, "exact")), "--no-lines", "-F", 999)

    def is_exact(sample):
        return sample.complete and expected == [(frame.name, frame.file, frame.line)
                                                for frame in python_frames(sample)]

    # A starved thread's one stack counts many times, so the share needs time to settle.
    profile = recorder.wait_until(lambda so_far: so_far.count(was_seen) >= 300 and
                                  so_far.share("samples", is_exact, was_seen) >= 0.999).stop()
    assert profile.share("samples", is_exact, was_seen) >= 0.99, profile
    assert not profile.count(lambda sample: sample.has(EVALUATOR))


@on(SYSTEM, *FETCHED)
def test_a_layout_agrees_with_its_versions_headers(lab, python):
    include = Path(ask(python, "sysconfig.get_path('include')"))
    minor = ask(python, "str(sys.version_info[1]) + 't' * ('t' in sys.abiflags)")
    subprocess.run([need("cc"), "-w", "-x", "c", f"-I{include}", SCRIPTS / "layout.c.in", "-o",
                    lab.directory / "layout"], check=True)

    def fields(*command):
        lines = subprocess.check_output(command, text=True).splitlines()
        return {name: int(value) for name, value in map(str.split, lines) if value != "0"}

    truth, ours = fields(lab.directory / "layout"), fields(BUILD / "tools/python_layouts", minor)
    taken_from_process = {name for name in truth if f"published.{name}" in ours} - set(ours)
    assert ours == {name: truth[name] for name in set(truth) - taken_from_process}


@on(SYSTEM, "3.8", "3.10", "3.12", "3.14")
def test_a_restless_program_never_gets_a_wrong_frame(lab, python):
    callees = lines_with("restless.py", "calls")
    target = pythons.start(lab, python, "restless.py")
    profile = lab.recorder(target, "--no-lines", "-F", 5000).wait_until(
        lambda p: p.count() > 3000 and
        len({tuple(python_frames(sample)) for sample in p.samples if sample.complete}) > 30).stop()
    for sample in profile.where(was_seen):
        frames = python_frames(sample)
        assert not sample.complete or frames[-1].name == "<module>", sample
        for callee, caller in zip(plain_names(sample), frames[1:]):
            # Before 3.9, Python itself leaves out a generator that only passes a throw on.
            if (python, callee, caller.name) != ("3.8", "numbers", "throws"):
                assert callees.get(caller.line) == callee, (sample, [f.line for f in frames])
    if profile.count(lambda sample: not sample.complete):
        assert "stacks end in [truncated]" in profile.messages


@on(SYSTEM, "3.9", "3.13")
def test_replaced_code_never_lends_its_name(lab, python):
    def made(sample):
        return [frame for frame in python_frames(sample)
                if frame.file.startswith("made") and frame.name != "<module>"]

    profile = lab.record(scene(lab, python, "churn"), samples=500, keep=made, rate=3000)
    for sample in profile.where(made):
        kind = int(made(sample)[0].file[4])
        whole = [(f"inner{kind}", f"made{kind}.py", kind + 2),
                 (f"outer{kind}", f"made{kind}.py", kind + 1)]
        assert [(f.name, f.file, f.line) for f in made(sample)] in (whole, whole[1:]), sample


@on(SYSTEM, "3.9", "3.14")
def test_c_and_python_frames_are_in_call_order(lab, python):
    profile = lab.record(scene(lab, python, "callback"), samples=20, keep=running("spin"))
    for sample in profile.where(running("spin")):
        outside = sample.frames[sample.names.index("spin") + 2:sample.names.index("scene_callback")]
        assert plain_names(sample)[-4:] == ["spin", "compare", "scene_callback", "<module>"]
        assert any("qsort" in frame.name for frame in outside), sample
        assert any("libffi" in frame.mapping.path for frame in outside), sample
        assert sample.complete


def test_frames_all_adds_the_plumbing_and_frames_native_leaves_out_python(lab):
    target = settled(lab, scene(lab, SYSTEM, "exact"))
    everything = lab.record(target, "--frames", "all", samples=20, keep=running("spin"))
    for sample in everything.where(running("spin")):
        assert plain_names(sample) == EXACT_NAMES
        assert in_order(sample, "spin", "<module>", EVALUATOR, "PyEval_EvalCode", "Py_BytesMain")
    native = lab.record(target, "--frames", "native", keep=lambda sample: sample.has(EVALUATOR))
    assert not native.count(python_frames)


@pytest.mark.parametrize("arguments, message", [
    (["--frames", "some"], "Give all or native"),
    (["--frames", "native", "--tasks"], "--tasks needs language frames")])
def test_a_wrong_choice_of_frames_is_refused(lab, arguments, message):
    result = lab.sampler("-p", os.getpid(), *arguments)
    assert result.returncode == 2 and message in result.stderr


def all_asleep(pid, count):
    sleeps = {"x86_64": ("23", "230", "270"), "aarch64": ("72", "115")}[os.uname().machine]
    calls = [path.read_text().split()[0] for path in Path(f"/proc/{pid}/task").glob("*/syscall")]
    return len(calls) == count and all(call in sleeps for call in calls)


@on(SYSTEM, "3.7", "3.12", "3.14t")
def test_sleeping_threads_have_frames_and_full_names_without_a_stop(lab, python):
    target = scene(lab, python, "threads")
    wait_for(lambda: all_asleep(target.pid, 4))
    profile = lab.recorder(target).wait_until(lambda p: len(p.labels("tid", was_seen)) == 4).stop()
    leaves = {s.labels["thread_name"]: plain_names(s)[0] for s in profile.where(was_seen)}
    kernel_name = Path(f"/proc/{target.pid}/comm").read_text().strip()
    assert leaves == {"MainThread": "scene_threads", "a name far longer than fifteen bytes": "doze",
                      "renamed → 線": "doze", kernel_name: "<lambda>"}
    assert "Pauses:    none" in profile.messages


@on(SYSTEM, "3.8")
def test_brief_threads_never_get_each_others_frames(lab, python):
    def at_work(sample):
        return plain_names(sample)[:1] in (["even"], ["odd"])

    profile = lab.record(scene(lab, python, "brief_threads"), samples=200, keep=at_work)
    for sample in profile.where(python_frames):
        is_main = sample.labels["tid"] == sample.labels["pid"]
        assert running("scene_brief_threads")(sample) == is_main, sample
        assert not (is_main and at_work(sample)), sample
        if at_work(sample) and sample.labels["thread_name"] in ("even", "odd"):
            assert sample.labels["thread_name"] == plain_names(sample)[0]


def test_a_thread_never_gets_the_name_of_one_that_had_its_id(lab):
    need_root()
    recorder = lab.recorder(None, "--", interpreter(SYSTEM), SCRIPTS / "scenes.py", "heir",
                            wrapper=[need("unshare"), "--pid", "--kill-child", "--mount-proc"])
    recorder.wait_for_samples(1, lambda sample: sample.labels.get("thread_name") == "former")
    recorder.popen.stdin.write(b"\n")
    recorder.wait_for_samples(
        1, lambda sample: running("heir")(sample) and sample.labels["thread_name"] != "former")


@on(SYSTEM, "3.8", "3.13")
def test_waiting_for_the_gil_is_visible(lab, python):
    def waits(sample):
        return in_order(sample, GIL, "compete")

    profile = lab.record(scene(lab, python, "rivals"), samples=20, keep=waits)
    assert all("cond" in sample.names[sample.names.index(GIL) - 1]
               for sample in profile.where(waits))


@on(SYSTEM, "3.10", "3.14")
def test_garbage_collection_is_shown_only_on_the_thread_that_collects(lab, python):
    def seen_all(profile):
        return (profile.count(lambda sample: sample.names[0] == COLLECTOR) and
                profile.count(lambda sample: in_order(sample, "__del__", COLLECTOR)) > 20 and
                profile.count(running("bystander")) > 100)

    profile = lab.recorder(scene(lab, python, "garbage"), "-F", 999).wait_until(seen_all).stop()
    assert all(in_order(sample, COLLECTOR, "scene_garbage")
               for sample in profile.where(lambda sample: sample.has(COLLECTOR)))


@pytest.mark.parametrize("depth, is_whole", [(3000, True), (20000, False)])
def test_a_deep_stack_is_whole_or_marked(lab, depth, is_whole):
    target = scene(lab, SYSTEM, "deep", depth)
    profile = lab.record(target, samples=3, keep=running("spin"), rate=20)
    for sample in profile.where(running("spin")):
        assert sample.complete == is_whole
        assert (plain_names(sample).count("descend") == depth + 1) == is_whole
    assert is_whole or "too deep" in profile.messages


def test_a_launched_python_that_only_sleeps_has_its_frames(lab):
    recorder = lab.recorder(None, "-F", 5, "--", interpreter(SYSTEM), "-c",
                            "def waits(): input()\nwaits()")
    recorder.wait_for_samples(1, running("waits"))


@on("3.9")
def test_frames_follow_an_exec_into_another_version(lab, python):
    target = scene(lab, SYSTEM, "exec", interpreter(python))
    recorder = lab.recorder(target, "--no-lines").wait_for_samples(1, running("scene_exec"))
    target.ask()
    recorder.wait_for_samples(5, lambda sample: sample.names[:9] == EXACT_NAMES).stop()


@on(SYSTEM, "3.8")
def test_a_child_forked_from_a_thread_has_its_frames(lab, python):
    lab.record(scene(lab, python, "fork"), "--children", samples=5,
               keep=lambda sample: plain_names(sample)[:2] == ["spin", "child"])


def test_a_retitled_python_in_a_pid_namespace_has_frames_on_each_thread(lab):
    need_root()
    wrapper = [need("unshare"), "--pid", "--fork", "--mount-proc"]
    lab.record(scene(lab, SYSTEM, "retitled", wrapper=wrapper), "--children", samples=5,
               keep=lambda s: running("spin")(s) and s.labels["process_name"] == "worker")
    lab.record(scene(lab, SYSTEM, "threads", wrapper=wrapper), "--children", samples=5,
               keep=lambda s: running("doze")(s) and s.labels["thread_name"] == "renamed → 線")


def test_a_subinterpreters_frames_come_above_its_callers(lab):
    expected = ["within", "<module>", "scene_subinterpreter", "<module>"]
    lab.record(scene(lab, SYSTEM, "subinterpreter"), samples=5,
               keep=lambda sample: sample.complete and plain_names(sample) == expected)


@pytest.mark.parametrize("is_static", [False, True])
def test_an_embedding_programs_own_frames_stay_visible(lab, is_static):
    def config(name):
        return ask(SYSTEM, f"sysconfig.get_config_var('{name}')")

    libraries = [f"-lpython{config('LDVERSION')}"]
    if is_static:
        archive = Path(config("LIBPL"), config("LIBRARY"))
        if not archive.exists():
            pytest.skip("this Python has no static library")
        libraries = [archive, "-rdynamic", "-lexpat", "-lz", "-lm", "-fno-lto"]
    program = lab.directory / "host"
    subprocess.run([need("cc"), "-O2", "-fno-pic", "-no-pie", f"-I{config('INCLUDEPY')}", "-x", "c",
                    SCRIPTS / "embedder.c.in", "-x", "none", "-o", program, *libraries], check=True)
    profile = lab.record(lab.launch(program), samples=10, keep=running("inner"))
    for sample in profile.where(running("inner")):
        assert in_order(sample, "inner", "host_calls_back", "outer", "<module>", "main"), sample
        assert not sample.has(EVALUATOR)


@pytest.mark.parametrize("number, text", [("0x036301f0", "3.99.1"), ("0x030e00b2", "3.14.0b2")])
def test_an_unknown_version_keeps_its_native_frames_and_is_named(lab, number, text):
    target = lab.launch(build("python/pretender.c", f"-DVERSION={number}"))
    profile = lab.record(target, samples=10, keep=lambda s: s.has("main") and s.complete)
    assert f"Python {text} has native frames only" in profile.messages


@on(SYSTEM, "3.8", "3.14t")
def test_ps_names_the_version(lab, python):
    version = ask(python, "sys.version.split()[0].rstrip('+') + 't' * ('t' in sys.abiflags)")
    target = scene(lab, python, "threads")
    row, = [line for line in lab.sampler("ps").stdout.splitlines()
            if line.split()[0] == str(target.pid)]
    assert f"python {version}" in row
