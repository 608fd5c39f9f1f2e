""".NET: exact callers, complete stacks of the compiler, and the pause."""
import subprocess
from statistics import median

from bench import Figure
from bench._measure import bare_stop, pauses_us, sampler
from harness.dotnet import (CALLEES, VERSIONS, compile_command, environment, is_expected,
                            on_thread, play)
from harness.lab import ROOT


def exact_callers(lab, version, is_tiered):
    target = play(lab, version, *CALLEES, TieredCompilation=is_tiered)
    keep = on_thread(target.pid)
    profile = lab.record(target, samples=3000, keep=keep, rate=1999)
    lab.close()
    return Figure(f".NET {version}, {'tiered' if is_tiered else 'optimised'}: exact callers",
                  100 * profile.share("samples", is_expected, keep), "%", at_least=99,
                  detail=f"of {profile.count(keep)}")


def compiler(lab):
    def runs(sample):
        return sample.labels.get("state") in ("running", "runnable")

    profile = lab.recorder(None, "-F", 999, "--", *compile_command(lab.directory / "out.dll"),
                           env=environment()).finish()
    for kind, keep in (("all", None), ("running", runs)):
        yield Figure(f".NET, the C# compiler: complete stacks, {kind} threads",
                     100 * profile.share("samples", lambda sample: sample.complete, keep), "%",
                     at_least=99, detail=f"of {profile.count(keep)}")


def pause(lab, scene, title, at_most=None):
    target = play(lab, max(VERSIONS), scene)
    gaps = pauses_us(target, {"bare": bare_stop(target.pid, 1.5),
                              "sampler": sampler(target.pid, 1.5)}, rounds=3)
    lab.close()
    ours, bare = median(gaps["sampler"]), median(gaps["bare"])
    return Figure(f".NET, {title}: pause / bare stop", ours / bare, "x", at_most=at_most,
                  detail=f"{ours:.1f} us against {bare:.1f} us")


def run(lab):
    subprocess.run([ROOT / "scripts/fetch-dotnets"], check=True)
    for version in VERSIONS:
        for is_tiered in (1, 0):
            yield exact_callers(lab, version, is_tiered)
    yield from compiler(lab)
    yield pause(lab, "Gaps", "60 frames", at_most=1.5)
    yield pause(lab, "DynamicGaps", "under a dynamic method")
