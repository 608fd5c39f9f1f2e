import pytest

from harness.lab import need, need_root
from harness.packaging import VERSION, check_main_job, make, run

pytestmark = [pytest.mark.fetched, pytest.mark.xdist_group("deb"), pytest.mark.timeout(900)]

# Sends what is written to the system's folders to $1 instead, in one mount namespace.
OVERLAY = """set -e
mount -t tmpfs changes "$1"
for name in usr etc var; do
    mkdir "$1/$name" "$1/$name.work"
    mount -t overlay changes -o "lowerdir=/$name,upperdir=$1/$name,workdir=$1/$name.work" "/$name"
done
echo ready
read -r _
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need("dh")
    folder = tmp_path_factory.mktemp("deb")
    make("deb", f"BUILD={folder}")
    return folder


@pytest.fixture(scope="module")
def release():
    return f"{VERSION}-1_{run(need('dpkg'), '--print-architecture').strip()}"


@pytest.fixture(scope="module")
def deb(results, release):
    return results / f"sampler_{release}.deb"


def test_lintian_is_clean(results, release):
    assert run(need("lintian"), "--allow-root", "--fail-on", "error,warning",
               results / f"sampler_{release}.changes") == ""


def test_source_package_holds_the_source_archive(results):
    original = results / f"sampler_{VERSION}.orig.tar.gz"
    assert original.read_bytes() == (results / f"sampler-{VERSION}.tar.gz").read_bytes()
    assert original.name in (results / f"sampler_{VERSION}-1.dsc").read_text()


def test_dependencies_are_computed(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert "libc6 (>= " in depends and "libdw1" in depends


def test_program_is_hardened_and_has_its_debug_package(results, release, deb, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    elf = run("readelf", "--wide", "--dynamic", "--dyn-syms", "--notes",
              tmp_path / "usr/bin/sampler")
    for mark in ("NOW PIE", "__stack_chk_fail", "printf_chk"):
        assert mark in elf
    debug = results / f"sampler-dbgsym_{release}.deb"
    assert f"Build ID: {run('dpkg-deb', '--field', debug, 'Build-Ids').strip()}" in elf


def test_package_grants_no_privileges(deb, tmp_path):
    modes = {line.split()[0] for line in run("dpkg-deb", "--contents", deb).splitlines()}
    assert modes == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}
    run("dpkg-deb", "--control", deb, tmp_path)
    assert not any("setcap" in script.read_text() for script in tmp_path.iterdir())


def test_installs_profiles_and_leaves_nothing(deb, lab):
    need_root()
    changes = lab.directory / "changes"
    changes.mkdir()
    machine = lab.launch(need("unshare"), "--mount", "sh", "-c", OVERLAY, "sh", changes)
    inside = [need("nsenter"), "--target", machine.pid, "--mount"]

    # The triggers are other packages', such as the one that indexes every manual page.
    run(*inside, "dpkg", "--no-triggers", "--install", deb)
    assert run(*inside, "dpkg", "--verify", "sampler") == ""
    assert "/usr/share/zsh/vendor-completions/_sampler" in run(*inside, "dpkg", "-L", "sampler")
    check_main_job(lab, "/usr/bin/sampler", wrapper=inside)

    run(*inside, "dpkg", "--no-triggers", "--purge", "sampler")
    assert run(*inside, "find", changes / "usr", changes / "etc", "-type", "f,l") == ""
    assert run(*inside, "find", changes, "-mindepth", 1, "-name", "*sampler*",
               "!", "-type", "c") == ""
