"""What the tests of unwinding have in common."""
import bisect
import functools
import platform
import re
import subprocess

import pytest

from harness.lab import BUILD, build, need

X86 = platform.machine() == "x86_64"
only_x86 = pytest.mark.skipif(not X86, reason="needs an x86-64 machine")
NO_CFI = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


def build_as(source, variant):
    """Builds a target from words such as "clang -O0". Skips if 32-bit code cannot be built."""
    compiler, *flags = variant.split()
    if "-m32" in flags and (not X86 or subprocess.run(
            ["cc", "-m32", "-xc", "-", "-o", "/dev/null"], stderr=subprocess.DEVNULL,
            input=b"#include <errno.h>\nint main() {}").returncode):
        pytest.skip("cannot build 32-bit x86 programs")
    return build(source, *flags, compiler=compiler)


def own(sample, prefix="in_"):
    """The frames that a target made for the test, whose names have the prefix; the leaf first."""
    return " ".join(name[len(prefix):] for name in sample.names if name.startswith(prefix))


def has_code(sample):
    """False of a sample that was lost, or that only stands for CPU time."""
    return sample.frames[0].mapping is not None


def under(name):
    return lambda sample: sample.has(name)


def assert_stacks(profile, expected, keep=under("in_leaf")):
    """Each sample that `keep` accepts is complete, and has just these frames of the target's."""
    assert {(own(sample), sample.complete) for sample in profile.where(keep)} == \
        {(expected, True)}, profile


def run_tool(name, *arguments, **options):
    """The lines that a program from tests/tools prints."""
    return subprocess.run([BUILD / "tools" / name, *map(str, arguments)], stdout=subprocess.PIPE,
                          text=True, check=True, **options).stdout.splitlines()


def save_snapshots(lab, target, count):
    """A directory of snapshots of the target's main thread; see tests/tools/saved.h."""
    saved = lab.directory / f"snapshots-{target.pid}"
    run_tool("replay", "save", saved, target.pid, count)
    return saved


@functools.lru_cache(maxsize=None)
def _cfi_entries(path):
    text = subprocess.run([need("readelf"), "-wf", "-wN", path], stdout=subprocess.PIPE,
                          text=True).stdout
    return sorted((int(start, 16), int(limit, 16))
                  for start, limit in re.findall(r"pc=(\w+)\.\.(\w+)", text))


def cfi_function(path, address):
    """The start of the CFI entry that covers an address, according to readelf; or None."""
    entries = _cfi_entries(path)
    after = bisect.bisect(entries, (address + 1,))
    return entries[after - 1][0] if after and address < entries[after - 1][1] else None
