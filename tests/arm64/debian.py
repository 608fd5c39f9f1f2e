"""Unpacks Debian's packages into folders, with an apt state apart from this machine's."""
import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from arm64 import WORK

STATE = WORK / "apt"
UNUSED = ["doc", "man", "info", "locale", "lintian"]


def _apt(program, *arguments, **options):
    host = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    settings = ["APT::Architecture=arm64", f"APT::Architectures=arm64,{host}",
                f"Dir::State={STATE}", f"Dir::State::status={STATE}/status",
                f"Dir::Cache={STATE}", "Dir::Cache::pkgcache=packages.bin",
                "APT::Sandbox::User=root", "Acquire::Retries=3", "Acquire::Languages=none"]
    return subprocess.check_output([program, *(f"-o{each}" for each in settings), *arguments],
                                   text=True, env={**os.environ, "LC_ALL": "C"}, **options)


@functools.cache
def _update():
    (STATE / "lists/partial").mkdir(parents=True, exist_ok=True)
    (STATE / "archives/partial").mkdir(parents=True, exist_ok=True)
    (STATE / "status").touch()
    _apt("apt-get", "-qq", "update")


def closure(names):
    """The packages, and all that they depend on."""
    _update()
    plan = _apt("apt-get", "install", "--simulate", "--no-install-recommends", *names)
    return set(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))


def behind(pattern):
    """The package that a metapackage stands for. The first whose name matches is taken."""
    _update()
    name = _apt("apt-cache", "search", "--names-only", f"^{pattern}$").split(" ")[0]
    if not name:
        raise SystemExit(f"test-arm64: apt's sources have no arm64 package like {pattern}")
    return re.search(r"Depends: (\S+)", _apt("apt-cache", "depends", name))[1]


def _make_links_relative(tree):
    """The linker would follow an absolute link out of the tree."""
    for link in tree.glob("usr/lib/aarch64-linux-gnu/*.so"):
        if link.is_symlink() and link.readlink().is_absolute():
            target = tree / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))


def unpack(names, tree, members=()):
    """Fills a new folder, whose /bin, /lib and /sbin lead into /usr."""
    _update()
    print(f"test-arm64: fetching {len(names)} packages into {tree}", flush=True)
    for name in ("bin", "lib", "sbin"):
        (tree / "usr" / name).mkdir(parents=True)
        (tree / name).symlink_to(f"usr/{name}")
    with tempfile.TemporaryDirectory(dir=STATE) as downloads:
        if names:
            _apt("apt-get", "-qq", "download", *names, cwd=downloads)
        for package in sorted(Path(downloads).iterdir()):
            contents = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
            subprocess.run(["tar", "-xC", tree, "--keep-directory-symlink", "--no-same-owner",
                            *(f"--exclude=./usr/share/{name}" for name in UNUSED),
                            "--wildcards", *members], input=contents, check=True)
    _make_links_relative(tree)


def cached(name, recipe, make):
    """A folder that make(folder) fills, once for each recipe."""
    folder = WORK / name
    stamp = folder / "recipe"
    key = hashlib.sha256(repr((folder, recipe)).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != key:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(key)
    return folder
