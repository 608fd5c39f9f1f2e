import platform

import pytest

from harness.lab import ROOT, need, need_root
from harness.packaging import VERSION, check_main_job, files_under, make, run

pytestmark = [pytest.mark.fetched, pytest.mark.xdist_group("rpm"), pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need("rpmbuild")
    folder = tmp_path_factory.mktemp("rpm")
    make("rpm", f"BUILD={folder}", "RPM_FLAGS=--define 'optflags -O0 -g1' --undefine dist",
         env={"HOME": str(folder)})
    return folder


@pytest.fixture(scope="module")
def rpm(results):
    return results / f"sampler-{VERSION}-1.{platform.machine()}.rpm"


@pytest.fixture(scope="module")
def source_rpm(results):
    return results / f"sampler-{VERSION}-1.src.rpm"


def query(package, *arguments):
    return run("rpm", "--dbpath", package.parent / "database", "--query", "--package", package,
               *arguments).splitlines()


def test_rpmlint_finds_no_errors(results, rpm, source_rpm):
    report = run(need("rpmlint"), "--rpmlintrc", ROOT / "packaging/rpm/sampler.rpmlintrc", rpm,
                 source_rpm, env={"HOME": str(results)})
    assert "2 packages" in report and " 0 errors" in report


def test_source_package_holds_the_archive_and_names_fedoras_packages(source_rpm):
    assert set(query(source_rpm, "--list")) == {f"sampler-{VERSION}.tar.gz", "sampler.spec"}
    assert {"gcc", "elfutils-devel", "protobuf-c-compiler"} <= set(query(source_rpm, "--requires"))


def test_dependencies_are_computed(rpm):
    assert "libdw.so.1()(64bit)" in query(rpm, "--requires")


def test_package_grants_no_privileges(rpm):
    rows = query(rpm, "--queryformat", r"[%{FILEMODES:perms}\n]")
    assert set(rows) <= {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}
    assert query(rpm, "--queryformat", "[%{FILECAPS}]") == []
    assert not any("setcap" in line for line in query(rpm, "--scripts"))


def test_installs_profiles_and_leaves_nothing(rpm, lab):
    need_root()
    root = lab.directory / "root"
    in_root = ["rpm", "--root", root, "--dbpath", "/database"]
    # The scratch root has no libraries; the program runs with the machine's.
    run(*in_root, "--install", "--nodeps", rpm)
    assert run(*in_root, "--verify", "--nodeps", "sampler") == ""
    assert "share/licenses/sampler" in " ".join(files_under(root))
    check_main_job(lab, root / "usr/bin/sampler")

    run(*in_root, "--erase", "sampler")
    assert files_under(root / "usr") == set()
    assert not list(root.rglob("*sampler*"))
