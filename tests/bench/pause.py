"""The pause that a thread 60 frames deep sees in its own clock."""
import shutil
from statistics import median

from bench import Figure
from bench._measure import bare_stop, oversubscribed, pauses_us, percentile, sampler


def figures(gaps, prefix=""):
    for name, values in gaps.items():
        yield Figure(f"{prefix}{name}: median", median(values), "us",
                     detail=f"99th percentile {percentile(values, 99):.0f} us, of {len(values)}")


def run(lab):
    target = lab.target("gaps.c", 60)
    commands = {"bare stop": bare_stop(target.pid, 1.5), "sampler": sampler(target.pid, 1.5)}
    peers = {}
    if shutil.which("eu-stack"):
        peers["eu-stack"] = ["sh", "-c", f"seq 20 | xargs -I _ eu-stack -q -p {target.pid}"]
    gaps = pauses_us(target, {**commands, **peers})
    yield from figures(gaps)
    yield Figure("sampler / bare stop", median(gaps["sampler"]) / median(gaps["bare stop"]), "x",
                 at_most=1.25)
    with oversubscribed(lab):
        yield from figures(pauses_us(target, commands, rounds=2), "oversubscribed, ")
