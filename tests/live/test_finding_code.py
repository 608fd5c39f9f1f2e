"""The code that is walked and named is the code that ran, wherever its file is or went."""
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.lab import SAMPLER, build, need, need_root, wait_for
from harness.stacks import assert_stacks, has_code, own, under

FIRST = under("in_first")
# Without these, root cannot open /proc/PID/map_files, just as an ordinary user cannot.
NO_MAP_FILES = "--bounding-set=-sys_admin,-checkpoint_restore"


def plugin(name="first", *flags):
    return build("plugin.c", "-shared", "-fPIC", f"-DNAME=in_{name}", *flags)


def copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


def without_map_files():
    return [need("setpriv"), NO_MAP_FILES] if os.geteuid() == 0 else []


def record_first(lab, target, **options):
    profile = lab.record(target, samples=20, keep=FIRST, **options)
    assert_stacks(profile, "first run", keep=FIRST)
    assert not profile.count(under("in_other"))
    return profile


def unshare(*options):
    if subprocess.run([need("unshare"), *options, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("cannot make namespaces")
    return ["unshare", *options]


@pytest.mark.parametrize("closed", [False, True], ids=["map_files", "no-map_files"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_files_that_are_gone(lab, change, build_id, closed):
    flag = f"-Wl,--build-id={build_id}"
    program = copy(build("host.c"), lab.directory / "a host")
    library = copy(plugin("first", flag), lab.directory / "lib with\nspaces (deleted).so")
    target = lab.launch(program, "run", library)
    program.unlink()
    library.unlink()
    if change == "replaced":
        copy(build("deep.c"), program)
        copy(plugin("other", flag), library)
    profile = record_first(lab, target, wrapper=without_map_files() if closed else ())
    assert {str(program), str(library)} <= {mapping.path for mapping in profile.mappings}
    assert ("taken from memory" in profile.messages) == (closed or os.geteuid() != 0)


@pytest.mark.parametrize("closed", [False, True], ids=["map_files", "no-map_files"])
def test_memfd(lab, closed):
    files = [os.memfd_create(name) for name in ("host", "plugin")]
    for file, source in zip(files, (build("host.c"), plugin())):
        os.write(file, source.read_bytes())
    program, library = (f"/proc/self/fd/{file}" for file in files)
    target = lab.launch(program, "run", library, pass_fds=files)
    for file in files:
        os.close(file)
    record_first(lab, target, wrapper=without_map_files() if closed else ())


@pytest.mark.parametrize("closed", [False, True], ids=["map_files", "no-map_files"])
def test_container_with_other_files_at_the_same_paths(lab, closed):
    inside = lab.directory / "app"
    copy(build("deep.c"), inside / "host")
    copy(plugin("other"), inside / "plugin")
    script = f"mount -t tmpfs none app && cp {build('host.c')} {plugin()} app && " \
        "exec app/host run app/plugin"
    outer = lab.launch(*unshare("-Urmpf", "--kill-child"), "sh", "-c", script)
    inner = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    profile = record_first(lab, inner, wrapper=without_map_files() if closed else ())
    assert "taken from memory" not in profile.messages


@pytest.mark.parametrize("closed", [False, True], ids=["map_files", "no-map_files"])
def test_chroot(lab, closed):
    need_root()
    jail = lab.directory / "jail"
    copy(plugin(), jail / "lib/plugin.so")
    target = lab.launch(build("host.c"), "chroot", jail, "run", "/lib/plugin.so")
    profile = record_first(lab, target, wrapper=without_map_files() if closed else ())
    assert "/lib/plugin.so" in {mapping.path for mapping in profile.mappings}
    assert "taken from memory" not in profile.messages


def test_ordinary_user_on_their_own_process(lab):
    need_root()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        user = [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
        sampler, host, library = (copy(file, home / file.name)
                                  for file in (SAMPLER, build("host.c"), plugin()))
        # As the target's parent, sampler may attach even under Yama.
        script = f"{host} run {library} >up & until [ -s up ]; do sleep 0.01; done; " \
            f"rm {library}; exec {sampler} -p $! -F 999 -o {home}/out.pb.gz"
        recorder = lab.recorder(None, wrapper=[*user, "sh", "-c", script], cwd=home)
        recorder.path = home / "out.pb.gz"
        profile = recorder.wait_for_samples(20, FIRST).stop()
    assert_stacks(profile, "first run", keep=FIRST)
    assert "taken from memory" in profile.messages


def test_library_mapped_twice(lab):
    record_first(lab, lab.target("host.c", "twice", plugin()))


def test_library_with_a_base_address_of_its_own(lab):
    record_first(lab, lab.target("host.c", "run", plugin("first", "-Wl,-Ttext-segment=0x30000000")))


def test_library_loaded_during_the_recording(lab):
    target = lab.target("host.c", "wait", "run", plugin())
    recorder = lab.recorder(target, "-F", 999).wait_for_samples()
    assert target.ask() == "ready"
    assert_stacks(recorder.wait_for_samples(20, FIRST).stop(), "first run", keep=FIRST)


@pytest.mark.parametrize("rounds, build_id", [(10**7, "sha1"), (10**5, "sha1"), (10**5, "none")])
def test_libraries_that_take_turns_at_one_address_are_never_confused(lab, rounds, build_id):
    libraries = [plugin(name, f"-Wl,--build-id={build_id}") for name in ("first", "other")]
    recorder = lab.recorder(lab.target("host.c", "swap", *libraries, rounds), "-F", 999)
    profile = recorder.wait_until(
        lambda p: p.count(FIRST) >= 50 and p.count(under("in_other")) >= 50).stop()
    assert_stacks(profile, "first calls_first", keep=FIRST)
    assert_stacks(profile, "other calls_other", keep=under("in_other"))
    starts = [{f.mapping.start for s in profile.samples for f in s.frames if f.name == name}
              for name in ("in_first", "in_other")]
    assert starts[0] & starts[1]


@pytest.mark.parametrize("how", [[], ["orphan"]], ids=["main-thread", "other-thread"])
def test_exec_of_another_program_at_the_same_addresses(lab, how):
    # With GNU ld, these two even have the same build id.
    before, after = (build("host.c", "-no-pie", f"-DNAME=in_{name}") for name in ("aaaa", "bbbb"))
    fixed = [need("setarch"), "-R"]  # The stacks too, unless a container forbids it.
    if subprocess.run([*fixed, "true"]).returncode:
        fixed = []
    target = lab.launch(*fixed, before, *how, "exec", after, "exec")
    recorder = lab.recorder(target, "-F", 999).wait_for_samples(20, under("in_aaaa"))
    assert target.ask() == "ready"
    profile = recorder.wait_for_samples(20, under("in_bbbb")).stop()
    for name, program in (("aaaa", before), ("bbbb", after)):
        assert_stacks(profile, name, keep=under(f"in_{name}"))
        assert {f.mapping.path for s in profile.samples for f in s.frames
                if f.name == f"in_{name}"} == {str(program.resolve())}


def test_main_thread_that_has_exited(lab):
    target = lab.target("host.c", "orphan", "run", plugin())
    wait_for(lambda: "State:\tZ" in Path(f"/proc/{target.pid}/status").read_text())
    assert_stacks(lab.record(target, samples=20, keep=FIRST), "first run", keep=FIRST)


def test_file_truncated_during_the_recording_does_no_harm(lab):
    library = copy(plugin(), lab.directory / "plugin.so")
    target = lab.target("host.c", "load", library, "wait", "run", library)
    recorder = lab.recorder(target, "-F", 999).wait_for_samples()
    os.truncate(library, 0)
    target.popen.stdin.write(b"\n")
    assert target.wait() < 0
    assert not any(own(sample).startswith("first") for sample in recorder.finish().samples)


def test_two_hundred_processes_share_their_files(lab):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    targets = [lab.spawn(build("host.c"), "load", plugin(), "wait") for _ in range(200)]
    for target in targets:
        assert target.read_line() == "ready"
    recorder = lab.recorder(None, "-p", ",".join(str(target.pid) for target in targets),
                            preexec_fn=limit_files)
    recorder.wait_until(lambda profile: len(profile.labels("pid", under("main"))) == 200)
    files = []
    for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
        try:
            files.append(os.readlink(link))
        except FileNotFoundError:
            pass
    assert 1 <= sum("libc.so" in file for file in files) <= 2
    assert files.count("/") <= 3
    assert all(sample.complete for sample in recorder.stop().where(under("main")))


def test_more_libraries_than_descriptors_is_said(lab):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

    source = plugin("other", "-Wl,--build-id=none")
    loads = [word for number in range(120)
             for word in ("load", copy(source, lab.directory / f"{number}.so"))]
    target = lab.target("host.c", *loads, "wait")
    profile = lab.record(target, samples=1, keep=has_code, preexec_fn=limit_files)
    assert "limit of 200 open files" in profile.messages
