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
COMPILERS = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++", "musl-gcc": "musl-gcc"}
CFLAGS = "-O1 -mbranch-protection=standard"


def libraries():
    """What sampler and the tests' targets link with."""
    rows = map(str.split, (ROOT / "scripts/packages.txt").read_text().splitlines())
    return ["libstdc++6", "musl",
            *(row[1] for row in rows if row[:1] == ["build"] and row[1].endswith("-dev"))]


@functools.cache
def sysroot():
    def make(tree):
        # What else musl-dev depends on is a native compiler.
        debian.unpack(debian.closure(libraries()) | {"musl-dev"}, tree)

    return debian.cached("sysroot", libraries(), make)


def _unpack_compilers(tree):
    def output(*command):
        return subprocess.check_output(command, text=True).strip()

    # The same release as this machine's gcc needs the same libraries, which are thus installed.
    release, host = output("gcc", "-dumpversion"), output("dpkg", "--print-architecture")
    debian.unpack([*(f"{name}-{release}-{TRIPLET}:{host}" for name in ("cpp", "gcc", "g++")),
                   *(f"{name}-{release}-dev-arm64-cross" for name in ("libgcc", "libstdc++")),
                   "libgcc-s1-arm64-cross", "libstdc++6-arm64-cross"], tree)
    musl = (sysroot() / "usr/lib/aarch64-linux-musl/musl-gcc.specs").read_text()
    (tree / "musl.specs").write_text(musl.replace("/usr/", f"{sysroot()}/usr/"))
    for name, driver, *flags in (["gcc", "gcc"], ["g++", "g++"],
                                 ["musl-gcc", "gcc", f"-specs={tree}/musl.specs"]):
        command = [f"{tree}/usr/bin/{TRIPLET}-{driver}-{release}", f"--sysroot={sysroot()}",
                   f"-B/usr/{TRIPLET}/bin", *flags]
        (tree / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (tree / name).chmod(0o755)


def compiler(name):
    """What stands in for the guest's compiler of this name; None if nothing does."""
    if name not in COMPILERS:
        return None
    return debian.cached("compilers", COMPILERS, _unpack_compilers) / COMPILERS[name]


def build_sampler():
    """Returns the programs."""
    tools = sorted(ROOT.glob("tests/tools/*.c"))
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
