"""`sampler dump` of redis against `eu-stack -p`."""
import statistics
import subprocess
import time

from bench import Figure
from bench._measure import start_redis
from harness.lab import SAMPLER, need

ROUNDS = 30


def run(lab):
    redis = start_redis(lab)
    dump, peer = [SAMPLER, "dump", "-p", str(redis.pid)], [need("eu-stack"), "-p", str(redis.pid)]
    commands = {"dump": dump, "dump --no-lines": [*dump, "--no-lines"],
                "eu-stack": peer, "eu-stack -s -i": [*peer, "-s", "-i"]}
    times = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            times[name].append(1000 * (time.perf_counter() - start))
    ms = {name: statistics.median(each) for name, each in times.items()}
    # Plain eu-stack gives no files, lines or inlined frames; the last two pairs do equal work.
    for ours, theirs in (("dump", "eu-stack"), ("dump --no-lines", "eu-stack"),
                         ("dump", "eu-stack -s -i")):
        yield Figure(f"time of {ours} over {theirs}", ms[ours] / ms[theirs], "x", at_most=1,
                     detail=f"{ms[ours]:.1f} ms and {ms[theirs]:.1f} ms")
