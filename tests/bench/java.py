"""Java: how many stacks are whole on each JDK, the pause, and what 500 threads cost."""
import subprocess
from statistics import median

from bench import Figure
from bench._measure import bare_stop, pauses_us, sampler, slowdown_figure
from harness import java
from harness.lab import ROOT

WORKER = java.in_thread("worker")


def percent(profile, good, among):
    return 100 * profile.share("samples", good, among)


def coverage(lab, title, target, samples, known_callers=False):
    profile = lab.record(target, samples=samples, keep=WORKER)
    target.end()
    threads = profile.labels("tid", java.methods)
    gaps = percent(profile, lambda sample: sample.has("[gap]"), WORKER)
    detail = f"{gaps:.2f}% have a gap"
    if known_callers:
        wrong = profile.count(lambda s: WORKER(s) and java.is_whole(s) and s.has("lab.Calls.loop")
                              and not java.has_right_callers(s))
        detail += f"; {wrong} of {profile.count(WORKER)} have a wrong caller"
    # The other Java threads wait, and would only flatter the figure unless they are worse.
    worst = min(percent(profile, lambda sample: sample.complete, among)
                for among in (WORKER, lambda sample: sample.labels.get("tid") in threads))
    return Figure(f"{title}: samples that reach the root", worst, "%", at_least=99, detail=detail)


def pause(lab):
    target = lab.spawn(*java.command(21, "Gaps", java.natives(), 60))
    commands = {"bare stop": bare_stop(target.read_line(), 1), "sampler": sampler(target.pid, 1)}
    gaps = {name: median(values) for name, values in pauses_us(target, commands).items()}
    target.end()
    return Figure("median pause / bare stop", gaps["sampler"] / gaps["bare stop"], "x", at_most=1.5,
                  detail=f"{gaps['sampler']:.1f} us and {gaps['bare stop']:.1f} us")


def crowd(lab):
    target = java.launch(lab, 21, "Crowd", 500)
    for _ in range(20):
        target.ask()
    return slowdown_figure("a JVM with 500 threads slows by, at 99 Hz", lab, target,
                           lambda: int(target.ask()), rounds=120, at_most=1)


def run(lab):
    subprocess.run([ROOT / "scripts/fetch-jdks"], check=True)
    for version in java.VERSIONS:
        yield coverage(lab, f"JDK {version}, call-heavy loop", java.launch(lab, version, "Calls"),
                       samples=1500, known_callers=True)
        yield coverage(lab, f"JDK {version}, javac", java.launch_javac(lab, version), samples=3000)
    yield pause(lab)
    yield crowd(lab)
