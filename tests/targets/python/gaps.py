"""`gaps.py DEPTH` is gaps.c under DEPTH Python frames, each of a function of its own."""
import resource
import select
import sys
from time import monotonic_ns

SHORTEST_GAP_NS = 3000


def times_slept():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def watch_clock():
    print("ready", flush=True)
    gaps = []
    while True:
        slept, before = times_slept(), monotonic_ns()
        until = before + 50000000
        while before < until:
            after = monotonic_ns()
            if after - before > SHORTEST_GAP_NS:
                slept, earlier = times_slept(), slept
                if slept > earlier:
                    gaps.append(after - before)
                after = monotonic_ns()
            before = after
        if select.select([0], [], [], 0)[0]:
            sys.stdin.buffer.raw.read(1)
            print(*gaps, flush=True)
            gaps.clear()


level0 = watch_clock
for level in range(1, int(sys.argv[1]) - 1):
    exec(f"def level{level}(): level{level - 1}()")
globals()[f"level{level}"]()
