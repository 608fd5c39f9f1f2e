"""What a fresh clone builds: the installed program and the static one."""
import re
import shutil

import pytest

from harness.lab import ROOT, need, need_root
from harness.packaging import (JOBS, check_main_job, commit_all, files_under, make, run,
                               unpack_source)

pytestmark = [pytest.mark.fetched, pytest.mark.xdist_group("clone"), pytest.mark.timeout(900)]

QUICKLY = [JOBS, "CFLAGS=-O0"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of a repository made from the work tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("clone")
    origin = unpack_source(folder)
    commit_all(origin)
    run("git", "clone", "-q", origin.as_uri(), folder / "a clone")
    make(*QUICKLY, folder=folder / "a clone")
    return folder / "a clone"


@pytest.fixture(scope="module")
def static(clone):
    make("static", *QUICKLY, folder=clone)
    return clone / "build/sampler-static"


def test_make_then_install_runs_the_main_job(clone, lab):
    built = {name: (clone / name).stat().st_mtime_ns for name in files_under(clone)}
    make("install", f"PREFIX={lab.directory}/local", folder=clone)
    # Else `sudo make install` would leave root's files in the user's folder.
    assert built == {name: (clone / name).stat().st_mtime_ns for name in files_under(clone)}
    assert run("git", "status", "--porcelain", "--ignored", cwd=clone) == "!! build/\n"
    check_main_job(lab, lab.directory / "local/bin/sampler")


def test_static_binary_runs_in_an_empty_chroot(static, lab):
    need_root()
    shutil.copy(static, lab.directory)
    (lab.directory / "proc").mkdir()
    # So that the profile has the same path inside as outside.
    same_folder = lab.directory / lab.directory.relative_to("/")
    same_folder.parent.mkdir(parents=True)
    same_folder.symlink_to("/")
    check_main_job(lab, "/sampler-static",
                   wrapper=[need("unshare"), f"--root={lab.directory}", "--mount-proc"])


def test_static_binary_says_that_it_leaves_debuginfod_out(static, lab):
    profile = lab.record(lab.target("deep.c"), "--debuginfod", samples=1, program=static,
                         env={"DEBUGINFOD_URLS": lab.directory.as_uri()})
    assert "the static build of sampler leaves it out" in profile.messages


def test_licence_of_each_linked_library_is_stated(static):
    linked = set(re.findall(r"^/\S*/(lib[\w-]+?)(?:-[\d.]+|_s|_eh)?\.a\(",
                            static.with_suffix(".map").read_text(), re.MULTILINE))
    stated = (ROOT / "docs/install.md").read_text().partition("### Licences")[2]
    assert {"libc", "libdw"} <= linked <= set(re.findall(r"`(lib[\w-]+)`", stated))


def test_static_link_refuses_a_name_look_up(static, clone, tmp_path):
    (tmp_path / "user.c").write_text('#include <pwd.h>\nvoid *f(void) { return getpwnam("a"); }\n')
    try:
        with pytest.raises(AssertionError, match="Using 'getpwnam' in statically linked"):
            make("static", *QUICKLY, "--assume-new=build/plain/libsampler.a",
                 f"LDLIBS={tmp_path}/user.c", folder=clone)
    finally:
        make("static", *QUICKLY, folder=clone)
