"""From the start to the first sample, and from the last sample to the exit, on redis."""
import subprocess
import time
from statistics import median

from bench import Figure
from bench._measure import redis_load, start_redis
from harness.lab import SAMPLER
from harness.pprof import Profile


def run(lab):
    redis = start_redis(lab)
    lab.spawn(*redis_load(10**9), stdout=subprocess.DEVNULL)
    starts, ends, path = [], [], lab.directory / "out.pb.gz"
    for _ in range(7):
        start_ns = time.time_ns()
        subprocess.run([SAMPLER, "-q", "-p", str(redis.pid), "-d", "1", "-o", path], check=True)
        end_ns = time.time_ns()
        profile = Profile.load(path)
        starts.append((profile.start_ns - start_ns) / 1e6)
        ends.append((end_ns - profile.start_ns - profile.duration_ns) / 1e6)
    yield Figure("start to first sample", median(starts), "ms", at_most=100)
    yield Figure("last sample to exit", median(ends), "ms", at_most=100)
