"""A 10 s recording of a C++ program that is busy all over its 100 MB of debug data."""
import os
import re
import signal
import subprocess
import time

from bench import Figure
from harness.lab import SAMPLER, build, need
from harness.pprof import Profile
from harness.symbols import tool

SECONDS = 10
INFO_BYTES = 85e6  # Of .debug_info; lines and location lists add a third.
PERF_LIMIT_S = 20


def debug_bytes(path):
    return sum(map(int, re.findall(r"^\.debug_\w+ +(\d+)", tool("size", "-A", path), re.M)))


def large_program(*link_flags):
    unit = build("large_debug.cc", "-g", "-c", compiler="g++")
    each = int(re.search(r"^\.debug_info +(\d+)", tool("size", "-A", unit), re.M)[1])
    copies = [str(unit)] * int(INFO_BYTES / each + 1)
    return build("large_debug.cc", "-g", "-DMAIN", *copies, *link_flags, compiler="g++")


def measure(lab, *command, limit_s=300):
    """Seconds and peak megabytes. A command that passes the limit is ended."""
    start = time.monotonic()
    process = lab.spawn("timeout", "-s", "KILL", limit_s, *command, stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL, env={**os.environ, "DEBUGINFOD_URLS": ""})
    _, status, usage = os.wait4(process.pid, 0)
    assert status in (0, signal.SIGKILL), f"{command} failed"
    return time.monotonic() - start, usage.ru_maxrss / 1000


def peak_megabytes(lab, target, *options):
    return measure(lab, SAMPLER, "-p", target.pid, "-d", 2, "-F", 499, "-o", "peak.pb.gz",
                   *options)[1]


def run(lab):
    program = large_program()
    target = lab.launch(program)
    yield Figure("debug data", debug_bytes(program) / 1e6, "MB", at_least=100)

    seconds, peak = measure(lab, SAMPLER, "-p", target.pid, "-d", SECONDS, "-o", "large.pb.gz")
    profile = Profile.load(lab.directory / "large.pb.gz")
    missed = re.search(r"missed ticks: (\d+) of (\d+)", "\n".join(profile.comments))
    inlined = profile.share("samples", lambda s: any(frame.inlined and "Order<" in frame.name
                                                     for frame in s.frames))
    yield Figure("missed ticks", 100 * int(missed[1]) / int(missed[2]) if missed else 0, "%",
                 at_most=2, detail=f"{profile.count()} samples")
    yield Figure("samples with named inlined templates", 100 * inlined, "%", at_least=50)
    yield Figure("sampler: start to finished profile", seconds, "s")
    yield Figure("sampler: peak memory", peak, "MB")
    yield Figure("sampler: peak memory with --no-lines",
                 peak_megabytes(lab, target, "--no-lines"), "MB",
                 detail="at most; a child's peak starts at this script's size")

    recording, _ = measure(lab, need("perf"), "record", "--call-graph", "dwarf", "-F", 99,
                           "--no-buildid-cache", "-p", target.pid, "--", "sleep", SECONDS)
    target.end()
    reporting, _ = measure(lab, "perf", "report", "--stdio", limit_s=PERF_LIMIT_S)
    cut = f"report stopped after {PERF_LIMIT_S} s" if reporting >= PERF_LIMIT_S else ""
    yield Figure("perf record --call-graph dwarf, then perf report", recording + reporting, "s",
                 detail=cut)
    yield Figure("sampler's time over perf's", seconds / (recording + reporting), "x", at_most=1)

    compressed = peak_megabytes(lab, lab.launch(large_program("-gz")))
    yield Figure("sampler: peak memory, compressed over plain debug data", compressed / peak, "x",
                 at_most=1.5)
