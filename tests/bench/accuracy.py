"""A function's share of CPU time against the threads' own clocks, over 3000 running samples."""
from contextlib import nullcontext

from bench import Figure
from bench._measure import oversubscribed
from harness.system import cpu_ns


def measure(lab, workload, rate=99):
    target = lab.target("shares.c", workload)
    recorder = lab.recorder(target, "-F", rate).wait_for_samples()
    before = cpu_ns(target.pid)
    target.popen.stdin.write(b"\n")
    for count in range(500, 3001, 500):  # In steps, since one wait would run out of patience.
        recorder.wait_for_samples(count, lambda s: s.labels.get("state") == "running")
    true_ns = dict(zip(("first", "second"), map(int, target.ask().split())))
    profile = recorder.stop()
    used_ns = cpu_ns(target.pid) - before
    target.end()
    worst = max(abs(profile.share("cpu", lambda s: s.has(name)) - ns / used_ns)
                for name, ns in true_ns.items())
    return 100 * worst, 100 * abs(profile.total("cpu") / used_ns - 1)


def run(lab):
    totals = []
    loads = [(nullcontext(), "", 3), (oversubscribed(lab), ", oversubscribed", 5)]
    for load, suffix, goal in loads:
        with load:
            for workload in ("bursts", "brief", "periodic", "pool"):
                points, total = measure(lab, workload)
                totals.append(total)
                yield Figure(workload + suffix, points, "points", at_most=goal)
    with oversubscribed(lab):
        yield Figure("bursts, oversubscribed, 990 Hz", measure(lab, "bursts", 990)[0], "points")
    yield Figure("largest error of the total", max(totals), "%", at_most=2)
