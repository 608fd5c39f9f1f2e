"""The cross compiler and the libraries that it links with.

Debian's cross compiler cannot be installed beside gcc-multilib, so it is unpacked here too.
"""
import functools
import os
import re
import shlex
import subprocess

from arm64 import ROOT, WORK, debian

TRIPLET = "aarch64-linux-gnu"
CFLAGS = "-O1 -mbranch-protection=standard"


def libraries():
    rows = map(str.split, (ROOT / "scripts/packages.txt").read_text().splitlines())
    return [row[1] for row in rows if row[:1] == ["build"] and row[1].endswith("-dev")]


@functools.cache
def sysroot():
    names = [*libraries(), "libstdc++6"]
    return debian.cached("sysroot", names, lambda tree: debian.unpack(debian.closure(names), tree))


def _unpack_compilers(tree):
    def output(*command):
        return subprocess.check_output(command, text=True).strip()

    # The same release as this machine's gcc needs the same libraries, which are thus installed.
    release, host = output("gcc", "-dumpversion"), output("dpkg", "--print-architecture")
    debian.unpack([*(f"{name}-{release}-{TRIPLET}:{host}" for name in ("cpp", "gcc", "g++")),
                   *(f"{name}-{release}-dev-arm64-cross" for name in ("libgcc", "libstdc++")),
                   "libgcc-s1-arm64-cross", "libstdc++6-arm64-cross"], tree)
    for name in ("gcc", "g++"):
        command = [f"{tree}/usr/bin/{TRIPLET}-{name}-{release}", f"--sysroot={sysroot()}",
                   f"-B/usr/{TRIPLET}/bin"]
        (tree / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (tree / name).chmod(0o755)


def compiler(name):
    """What stands in for the guest's compiler of this name; None if nothing does."""
    program = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}.get(name)
    return program and debian.cached("compilers", TRIPLET, _unpack_compilers) / program


def build_sampler(with_tools):
    """Returns the programs."""
    tools = sorted(ROOT.glob("tests/tools/*.c")) if with_tools else []
    programs = [WORK / "sampler", *(WORK / "tools" / source.stem for source in tools)]
    folders = [f"{sysroot()}/usr/{each}/pkgconfig" for each in (f"lib/{TRIPLET}", "share")]
    environment = {name: value for name, value in os.environ.items()
                   if not re.fullmatch("MAKE.*|.*FLAGS|PKG_CONFIG.*", name)}
    subprocess.run(["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "WERROR=1",
                    f"BUILD={WORK.relative_to(ROOT)}", f"CC={compiler('cc').relative_to(ROOT)}",
                    f"AR={TRIPLET}-ar", f"CFLAGS={CFLAGS}",
                    *(program.relative_to(ROOT) for program in programs)],
                   cwd=ROOT, check=True,
                   env={**environment, "PKG_CONFIG_LIBDIR": ":".join(folders),
                        "PKG_CONFIG_SYSROOT_DIR": str(sysroot())})
    return programs
