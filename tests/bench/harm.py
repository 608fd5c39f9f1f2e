"""How often the three effects that ptrace cannot rule out happen."""
import random
import time

from bench import Figure


def counts_over(lab, target, seconds):
    recorder = lab.recorder(target)
    time.sleep(seconds)
    recorder.stop()
    counts = list(map(int, target.ask().split()))
    target.end()
    return counts


def run(lab):
    reads, short = counts_over(lab, lab.target("transfers.c", "urandom"), 10)
    yield Figure("short reads of /dev/urandom, in 10 s at 99 Hz", short, detail=f"of {reads}")
    signals, failed = counts_over(lab, lab.target("exposed.c", "ignored"), 10)
    yield Figure("ignored signals that gave EINTR, at 99 Hz", 100 * failed / signals, "%",
                 detail=f"{failed} of {signals}")
    target, chance, kills = lab.target("exposed.c", "queued"), random.Random(1), 300
    for _ in range(kills):
        recorder = lab.recorder(target, "-F", 10000, "--no-lines")
        time.sleep(chance.uniform(0.01, 0.03))
        recorder.end()
    yield Figure("lost signals and EINTRs from SIGKILL of sampler", int(target.ask().split()[1]),
                 detail=f"in {kills} kills at 10000 Hz")
