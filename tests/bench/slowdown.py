"""How much slower a target runs at 99 Hz."""
import shutil
import subprocess
import time
from statistics import median

from bench import Figure
from bench._measure import oversubscribed, redis_load, slowdown_figure, start_redis


def under_perf(lab, target, timed_work):
    ratios = []
    for _ in range(5):
        alone = median(timed_work() for _ in range(5))
        perf = lab.spawn("perf", "record", "-q", "-F", 99, "--call-graph", "dwarf", "-o",
                         "perf.data", "-p", target.pid, stderr=subprocess.DEVNULL)
        time.sleep(0.5)
        ratios.append(median(timed_work() for _ in range(5)) / alone)
        perf.end()
    return 100 * (median(ratios) - 1)


def run(lab):
    worker, redis = lab.target("fixed_work.c"), start_redis(lab)

    def fixed_work():
        return int(worker.ask())

    def requests():
        start = time.perf_counter()
        subprocess.run(redis_load(150000), cwd=lab.directory, check=True, capture_output=True)
        return time.perf_counter() - start

    cases = [("fixed CPU work", worker, fixed_work, 40), ("redis requests", redis, requests, 120)]
    for name, target, work, rounds in cases:
        yield slowdown_figure(name, lab, target, work, rounds, at_most=1)
    if shutil.which("perf"):
        yield Figure("fixed CPU work under perf", under_perf(lab, worker, fixed_work), "%")
    with oversubscribed(lab):
        for name, target, work, rounds in cases:
            yield slowdown_figure(name + ", oversubscribed", lab, target, work, rounds // 4 + 10)
