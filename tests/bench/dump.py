"""`sampler dump` of redis against `eu-stack -p`."""
import os
import statistics
import subprocess
import time

from bench import Figure
from bench._measure import start_redis
from harness.lab import SAMPLER, need

ROUNDS = 30
DEBUG_FILES = "/usr/lib/debug"
# Plain eu-stack gives no files, lines or inlined frames; the last two pairs do equal work.
PAIRS = [("dump", "eu-stack"), ("dump --no-lines", "eu-stack"), ("dump", "eu-stack -s -i")]


def compare(redis, pairs, suffix="", prefix=()):
    dump, peer = [SAMPLER, "dump", "-p", str(redis.pid)], [need("eu-stack"), "-p", str(redis.pid)]
    commands = {"dump": dump, "dump --no-lines": [*dump, "--no-lines"],
                "eu-stack": peer, "eu-stack -s -i": [*peer, "-s", "-i"]}
    times = {name: [] for pair in pairs for name in pair}
    for _ in range(ROUNDS):
        for name, each in times.items():
            start = time.perf_counter()
            subprocess.run([*prefix, *commands[name]], capture_output=True, check=True)
            each.append(1000 * (time.perf_counter() - start))
    ms = {name: statistics.median(each) for name, each in times.items()}
    for ours, theirs in pairs:
        yield Figure(f"time of {ours} over {theirs}{suffix}", ms[ours] / ms[theirs], "x", at_most=1,
                     detail=f"{ms[ours]:.1f} ms and {ms[theirs]:.1f} ms")


def run(lab):
    redis = start_redis(lab)
    yield from compare(redis, PAIRS)
    if os.path.isdir(DEBUG_FILES) and os.geteuid() == 0:
        redis.end()
        (lab.directory / "redis").unlink(missing_ok=True)
        redis = start_redis(lab, "unshare", "--mount", "sh", "-c",
                            f'mount -t tmpfs none {DEBUG_FILES} && exec "$@"', "sh")
        yield from compare(redis, PAIRS[:1], ", no debug packages",
                           ["nsenter", "--mount", "--target", str(redis.pid)])
