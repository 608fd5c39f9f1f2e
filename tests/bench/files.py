"""The pprof writer, fed 120-deep stacks directly and flushed for each second of samples."""
import resource

from bench import Figure
from harness.profiles import FEED, peak_megabytes


def children_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(lab):
    path = lab.directory / "a.pb.gz"
    for name, seconds in ("five minutes", 300), ("five hours", 5 * 3600):
        peak_megabytes(lab, FEED, f"samples={99 * seconds}", "stacks=2000", "depth=120", "flush=99",
                       path)
        yield Figure(f"file of 2000 stacks at 99 Hz, {name}", path.stat().st_size / 1e6, "MB",
                     at_most=2)
    seconds, before = 120, children_cpu_seconds()
    peak = peak_megabytes(lab, FEED, f"samples={4000 * seconds}", "depth=120", "flush=4000", path)
    yield Figure("ever-new stacks at 4000 a second: peak memory", peak, "MB", at_most=35)
    yield Figure("ever-new stacks at 4000 a second: CPU",
                 100 * (children_cpu_seconds() - before) / seconds, "% core", at_most=25)
