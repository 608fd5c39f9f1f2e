"""Stacks of every shape, from programs built in every way, are complete and exact."""
import subprocess

import pytest

from harness.lab import build, need
from harness.stacks import NO_CFI, X86, assert_stacks, build_as, has_code, own, under

PLAIN = "leaf middle plain"
SIGNAL = "leaf handler interrupted timed"


def record_shape(lab, shape, variant="cc", keep=under("in_leaf"), samples=20):
    target = lab.launch(build_as("shapes.c", variant), shape)
    return lab.record(target, samples=samples, keep=keep)


@pytest.mark.parametrize("depth", [1000, 5000])
def test_deep_stack_without_frame_pointers_runs_from_start_to_leaf(lab, depth):
    target = lab.target("deep.c", depth, flags=["-fomit-frame-pointer"])
    profile = lab.record(target, samples=20, keep=under("leaf"))
    for sample in profile.where(under("leaf")):
        assert sample.names.count("descend") == depth
        assert sample.has("main") and sample.names[-1] == "_start"


def test_stack_beyond_the_frame_limit_is_marked(lab):
    profile = lab.record(lab.target("deep.c", 20000), samples=3, keep=under("leaf"), rate=99)
    assert {(len(s.names), s.complete) for s in profile.where(under("leaf"))} == {(16385, False)}
    assert "too deep" in profile.messages


def test_stack_of_twelve_megabytes_is_complete(lab):
    assert_stacks(record_shape(lab, "12-megabytes", samples=3), "leaf" + " large" * 12)


def test_stack_beyond_the_size_limit_is_marked(lab):
    profile = record_shape(lab, "40-megabytes", samples=1)
    assert {(own(s), s.complete) for s in profile.where(under("in_leaf"))} == \
        {("leaf" + " large" * (32 if X86 else 33), False)}


@pytest.mark.parametrize("variant", [
    "cc -no-pie", "cc -static", "cc -static-pie", "cc -fuse-ld=gold", "cc -fuse-ld=gold -no-pie",
    "cc -fuse-ld=lld", "cc -fuse-ld=lld -no-pie", "cc -Wl,--no-eh-frame-hdr",
    "cc -Wl,-z,max-page-size=65536", "cc -m32", "cc -m32 -static", "musl-gcc -static"])
def test_each_way_of_linking_gives_the_same_stack(lab, variant):
    for linker in ("gold", "lld"):
        if linker in variant:
            need(f"ld.{linker}")
    profile = record_shape(lab, "plain", variant)
    assert_stacks(profile, PLAIN)
    # On aarch64 musl's _start jumps on, and leaves no frame.
    root = "libc_start_main_stage2" if "musl" in variant and not X86 else "_start"
    assert {sample.names[-1] for sample in profile.where(under("in_leaf"))} == {root}


@pytest.mark.parametrize("variant, shape, expected", [
    ("cc", "signal", SIGNAL),
    ("cc", "signal-stack", SIGNAL),
    ("cc", "signal-stack-in-frame", SIGNAL),
    ("cc", "nested-signals", "leaf handler handler nested"),
    ("cc", "realigned", "leaf realigned"),
    ("cc", "coroutine", "leaf middle coroutine"),
    ("cc", "sort", "leaf compare sort"),
    ("cc -m32", "signal", SIGNAL),
    ("cc -m32", "signal-stack", SIGNAL),
    ("cc -m32", "realigned", "leaf realigned"),
    ("cc -m32", "coroutine", "leaf middle coroutine"),
    ("cc -m32", "thread", PLAIN),
    ("musl-gcc", "plain", PLAIN),
    ("musl-gcc", "thread", PLAIN),
    ("musl-gcc", "signal-stack", SIGNAL),
    ("musl-gcc", "sort", "leaf compare sort"),
])
def test_shape_is_walked_to_its_root(lab, variant, shape, expected):
    assert_stacks(record_shape(lab, shape, variant), expected)


def test_code_in_a_later_segment(lab):
    script = lab.directory / "later.ld"
    script.write_text("SECTIONS { .later 0x3000000 : { *(.text.in_middle) } } INSERT AFTER .bss;")
    profile = record_shape(lab, "plain", f"cc -no-pie -ffunction-sections -Wl,-T,{script}")
    assert_stacks(profile, PLAIN)
    middle, leaf = (next(f for s in profile.samples for f in s.frames if f.name == name)
                    for name in ("in_middle", "in_leaf"))
    assert middle.mapping != leaf.mapping


@pytest.mark.parametrize("flags", ["-g", "-g -gz", "-g -gz=zlib-gnu",
                                   "-g -Wl,--compress-debug-sections=zstd"])
def test_debug_frame_serves_where_eh_frame_is_missing(lab, flags):
    # These functions never return and keep no frame pointer, so nothing else could serve.
    variant = f"cc {flags} -fomit-frame-pointer {' '.join(NO_CFI)}"
    assert_stacks(record_shape(lab, "signal", variant), SIGNAL)


def test_frame_pointer_serves_where_there_is_no_cfi(lab):
    variant = f"cc -fno-omit-frame-pointer {' '.join(NO_CFI)}"
    assert_stacks(record_shape(lab, "sort", variant), "leaf compare sort")


def test_file_without_section_headers(lab):
    content = bytearray(build("shapes.c").read_bytes())
    content[40:48], content[60:64] = bytes(8), bytes(4)
    program = lab.directory / "bare"
    program.write_bytes(content)
    program.chmod(0o755)
    profile = lab.record(lab.launch(program, "signal"), samples=20, keep=has_code)
    assert all(sample.complete for sample in profile.where(has_code)), profile


@pytest.mark.parametrize("variant", ["cc", "cc -m32"])
def test_vdso(lab, variant):
    def in_vdso(sample):
        return sample.frames[0].mapping and sample.frames[0].mapping.path == "[vdso]"

    assert_stacks(record_shape(lab, "clock", variant, keep=in_vdso), "clock", keep=in_vdso)


@pytest.mark.parametrize("variant", ["cc", "cc -fuse-ld=lld -Wl,-z,now", "musl-gcc"])
def test_plt_and_library_code(lab, variant):
    if "lld" in variant:
        need("ld.lld")
    profile = record_shape(lab, "library", variant, keep=has_code, samples=300)
    assert_stacks(profile, "library", keep=has_code)


def test_thread_whose_stack_is_newer_than_the_maps(lab):
    target = lab.launch(build("shapes.c"), "late-thread")
    recorder = lab.recorder(target, "-F", 999).wait_for_samples()
    assert target.ask() == "ready"
    assert_stacks(recorder.wait_for_samples(20, under("in_leaf")).stop(), PLAIN)


@pytest.mark.parametrize("variant", ["cc", "musl-gcc"])
def test_threads_that_have_just_been_cloned_have_no_false_callers(lab, variant):
    target = lab.launch(build_as("shapes.c", variant), "brief-threads")

    def is_new(sample):
        return sample.labels.get("tid", target.pid) != target.pid and has_code(sample)

    profile = lab.record(target, samples=10, keep=lambda sample: is_new(sample) and sample.complete)
    assert not any(s.has("main") or s.has("pthread_create") for s in profile.where(is_new)), profile


def test_generated_code_is_crossed_by_its_frame_pointer(lab):
    target = lab.target("garbage.c", "generated", flags=["-fno-omit-frame-pointer"])
    profile = lab.record(target, samples=20, keep=under("in_leaf"))
    assert_stacks(profile, "leaf generator outer")


@pytest.mark.parametrize("flags", [(), NO_CFI])
def test_frame_record_that_points_at_itself_makes_no_loop(lab, flags):
    target = lab.target("garbage.c", "loop", flags=["-O0", *flags])
    for sample in lab.record(target, samples=20, keep=under("in_leaf")).where(under("in_leaf")):
        assert own(sample) == "leaf loop outer"


def test_stack_full_of_garbage_costs_only_frames(lab):
    target = lab.target("garbage.c", "scribble")
    profile = lab.record(target, samples=300, keep=lambda s: has_code(s) and not s.complete)
    assert max(len(sample.names) for sample in profile.samples) < 1000


def test_damaged_unwind_tables_cost_only_frames_and_are_reported(lab):
    program, noise = lab.directory / "damaged", lab.directory / "noise"
    subprocess.run([need("objcopy"), f"--dump-section=.eh_frame={noise}", build("shapes.c"),
                    program], check=True)
    table = noise.read_bytes()
    program.write_bytes(program.read_bytes().replace(table, b"\x7f" * len(table)))
    profile = lab.record(lab.launch(program, "plain"), samples=20, keep=under("in_leaf"))
    assert all(PLAIN.startswith(own(sample)) for sample in profile.samples), profile
    assert f"unwind tables of {program} are damaged" in profile.messages


def test_unwind_table_that_asks_for_gigabytes_is_refused(lab):
    profile = lab.record(lab.target("garbage.c", "greedy"), samples=1, keep=under("in_greedy"))
    assert "garbage are damaged" in profile.messages
