"""A 300 MB gperftools profile of 2000 distinct 120-deep stacks, converted to pprof."""
import random
import subprocess
import time

from bench import Figure
from harness.lab import SAMPLER, need
from harness.pprof import Profile
from harness.profiles import gperftools, gperftools_records, peak_megabytes, slots

# A peer is stopped once it has taken this many times as long as sampler, and counts as that.
PATIENCE = 40


def write_profile(path):
    """The addresses are in sampler's own code, so that all three have names to look up."""
    headers = subprocess.check_output([need("readelf"), "-lW", SAMPLER], text=True)
    code = next(line.split() for line in headers.splitlines() if "LOAD" in line and " E " in line)
    offset, size, base = int(code[1], 16), int(code[4], 16), 0x555500000000
    chance = random.Random(1)
    sites = [base + offset + chance.randrange(1, size) for _ in range(5000)]
    block = gperftools_records([(1, chance.sample(sites, 120)) for _ in range(2000)])
    repeats = 300_000_000 // len(block) + 1
    with open(path, "wb") as file:
        file.write(gperftools([])[:40])
        for _ in range(repeats):
            file.write(block)
        start, end = offset & -4096, offset + size + 4095 & -4096
        file.write(slots([0, 1, 0]))
        file.write(f"{base + start:x}-{base + end:x} r-xp {start:08x} 08:01 1 {SAMPLER}\n".encode())
    return 2000 * repeats


def peer_seconds(lab, limit, *command):
    start = time.monotonic()
    peer = lab.spawn(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        assert peer.popen.wait(limit) == 0, command
    except subprocess.TimeoutExpired:
        peer.end()
        return limit, f"stopped after {limit:.1f} s"
    seconds = time.monotonic() - start
    return seconds, f"{seconds:.1f} s"


def run(lab):
    samples = write_profile(lab.directory / "big.prof")
    times = []
    for _ in range(3):
        start = time.monotonic()
        peak = peak_megabytes(lab, SAMPLER, "convert", "big.prof", "-o", "out.pb.gz")
        times.append(time.monotonic() - start)
    ours = sorted(times)[1]
    profile = Profile.load(lab.directory / "out.pb.gz")
    assert profile.count() == samples and len(profile.samples) == 2000
    go = peer_seconds(lab, PATIENCE * ours, need("go"), "tool", "pprof", "-proto",
                      "-output=go.pb.gz", SAMPLER, "big.prof")
    perl = peer_seconds(lab, PATIENCE * ours, need("google-pprof"), "--text", SAMPLER, "big.prof")
    yield Figure("time", ours, "s")
    yield Figure("peak memory", peak, "MB", at_most=64)
    yield Figure("speed against the quicker peer", min(go, perl)[0] / ours, "x", at_least=5,
                 detail=f"go tool pprof: {go[1]}; google-pprof: {perl[1]}")
