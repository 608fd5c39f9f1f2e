"""`make install`, `make uninstall` and `make dist`."""
import os

import pytest

from harness.packaging import (VERSION, commit_all, files_under, make, make_without_compiling, run,
                               unpack_source)

ARCHIVE = f"sampler-{VERSION}.tar.gz"


def test_install_honours_destdir_and_uninstall_undoes_it(tmp_path):
    where = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tools"]
    make_without_compiling("install", *where)
    top = tmp_path / "a stage/opt/tools"
    installed = files_under(top)
    assert len(installed) == len(files_under(tmp_path))
    assert installed >= {
        "bin/sampler", "share/man/man1/sampler.1", "share/bash-completion/completions/sampler",
        "share/zsh/site-functions/_sampler", "share/fish/vendor_completions.d/sampler.fish",
        "share/doc/sampler/LICENSE", "share/doc/sampler/docs/install.md"}
    for name in installed:
        assert (top / name).stat().st_mode & 0o7777 == (0o755 if name == "bin/sampler" else 0o644)

    (top / "bin/other").touch()
    make_without_compiling("uninstall", *where)
    assert files_under(top) == {"bin/other"}
    assert not (top / "share/doc/sampler").exists()


@pytest.fixture
def source(tmp_path):
    return unpack_source(tmp_path)


def test_archive_of_the_unpacked_archive_is_the_same(source):
    os.chmod(source / "LICENSE", 0o600)
    os.utime(source / "GNUmakefile")
    for _ in range(2):
        make("dist", folder=source)
        assert (source / "build" / ARCHIVE).read_bytes() == (source.parent / ARCHIVE).read_bytes()


def test_archive_holds_uncommitted_work_and_no_stray_files(source):
    committed = files_under(source)
    commit_all(source)
    (source / "cli/new file.c").touch()
    (source / "docs/install.md").unlink()
    (source / "perf.data").touch()
    (source / "packaging/VERSION").write_text("7.8.9\n")
    make("dist", folder=source)
    listed = run("tar", "-tf", source / "build/sampler-7.8.9.tar.gz").splitlines()
    assert set(listed) == {f"sampler-7.8.9/{name}"
                           for name in committed - {"docs/install.md"} | {"cli/new file.c"}}
