"""Names in recordings of running programs."""
import os
import re
from pathlib import Path

import pytest

from harness.lab import build, need, need_root
from harness.symbols import build_id_path, keep_debug, source_line, strip, symbols, tool

SPIN = ["burn", "innermost", "middle", "local_spin", "outer", "main"]

RUST_SOURCE = """
mod grid {
    pub struct Grid(pub u64);
    impl Grid {
        #[inline(always)]
        fn step(&mut self) { unsafe { std::ptr::write_volatile(&mut self.0, self.0 ^ 1) } }
        #[inline(never)]
        pub fn spin(&mut self) { loop { self.step() } }
    }
}
fn main() { println!("ready"); grid::Grid(0).spin() }
"""


def in_spin(sample):
    return sample.names[:len(SPIN)] == SPIN


def test_profile_has_inlined_frames_files_and_lines(lab):
    profile = lab.record(lab.target("named.c", flags=["-g"]), samples=5, keep=in_spin)
    for sample in profile.where(in_spin):
        assert [frame.inlined for frame in sample.frames[:5]] == [True, True, True, False, False]
        assert sample.frames[2].line == source_line("named.c", "middle calls")
        assert sample.frames[4].line == source_line("named.c", "\tlocal_spin(rounds)")
        assert sample.frames[4].file.endswith("/named.c") and not sample.frames[4].system_name


def test_no_lines_gives_only_functions(lab):
    profile = lab.record(lab.target("named.c", flags=["-g"]), "--no-lines", samples=5,
                         keep=lambda sample: sample.names[:3] == SPIN[3:])
    assert not any(frame.inlined or frame.file or frame.line
                   for sample in profile.samples for frame in sample.frames)


def test_cxx_profile_shows_plain_names_in_pprof(lab):
    target = lab.target("named_cxx.cc", flags=["-g", "-DSMALL"], compiler="g++")
    inlined = "shop::(anonymous namespace)::Scale::weigh"
    profile = lab.record(target, samples=5, keep=lambda sample: sample.has(inlined))
    top = tool("go", "tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0",
               profile.path)
    assert re.search(r" shop::Basket<int>::total$", top, re.M)
    assert f" {inlined} (inline)" in top


@pytest.mark.fetched
def test_rust_profile_has_paths_without_hashes(lab):
    (lab.directory / "app.rs").write_text(RUST_SOURCE)
    tool("rustc", "-O", "-g", "app.rs", cwd=lab.directory)
    profile = lab.record(lab.launch("./app"), samples=5, keep=lambda s: s.has("app::main"))
    names = {name for sample in profile.samples for name in sample.names}
    assert not [name for name in names if re.search("^_[ZR]|::h[0-9a-f]{16}", name)]


def test_stripped_program_is_grouped_by_function_and_the_summary_says_what_to_do(lab):
    program = build("named.c", "-g")
    expected = [f"server+{symbols(program)[name]:#x}" for name in SPIN[3:]]
    target = lab.launch(strip(program, lab.directory / "server"))
    profile = lab.record(target, samples=5, keep=lambda sample: sample.names[:3] == expected)
    for text in (" ".join(profile.messages.split()), " ".join(profile.comments)):
        assert re.search(r"symbols are missing for (\S+, )*server,", text)
        assert "--debug-dir DIR or --debuginfod" in text

    keep_debug(program, lab.directory / "debug/server.debug")
    profile = lab.record(target, "--debug-dir", "debug", samples=5, keep=in_spin)
    assert not [comment for comment in profile.comments if re.search("missing.*server", comment)]


def test_debug_file_is_found_in_a_chroot(lab):
    need_root()
    program, root = build("named.c", "-g", "-static"), lab.directory / "root"
    strip(program, root / "server")
    keep_debug(program, build_id_path(root / "usr/lib/debug", program))
    assert lab.record(lab.launch(need("chroot"), root, "/server"), samples=5, keep=in_spin)


def leaf_is(name):
    return lambda sample: sample.names[0] == name


def test_perf_map_is_read_as_it_grows(lab):
    target = lab.spawn(build("named_jit.c"))
    code, path = target.read_line(), Path(f"/tmp/perf-{target.pid}.map")
    path.unlink(missing_ok=True)
    recorder = lab.recorder(target).wait_for_samples(1, leaf_is("[generated code]"))
    try:
        for name in ("JS:*first tier", "JS:*second tier"):
            with path.open("a") as file:
                print(code, name, file=file)
            recorder.wait_for_samples(1, leaf_is(name))
    finally:
        path.unlink()
    assert "/tmp/perf-PID.map" in " ".join(recorder.stop().comments)


def test_perf_map_of_a_container_is_in_its_own_tmp_under_its_own_pid(lab):
    with open(build("named_jit.c"), "rb") as program:
        shell = lab.spawn(need("unshare"), "-Urpfm", "--mount-proc", "sh", "-c",
                          f"mount -t tmpfs none /tmp && exec /dev/fd/{program.fileno()}",
                          pass_fds=[program.fileno()])
    code = shell.read_line()
    pid = int(Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text())
    assert os.listdir(f"/proc/{pid}/root/tmp") == []
    Path(f"/proc/{pid}/root/tmp/perf-1.map").write_text(f"{code} inside\n")
    assert lab.record(pid, samples=5, keep=leaf_is("inside"))
