"""Go: exact callers, agreement with runtime/pprof, the compiler, the pause, and many goroutines."""
import subprocess
import time
from collections import Counter
from statistics import median

from bench import Figure
from bench._measure import bare_stop, pauses_us, sampler
from harness import gos
from harness.gos import CALLEES, SYSTEM, is_expected, own, play, program
from harness.lab import ROOT
from harness.pprof import Profile
from harness.system import cpu_ns


def exact_callers(lab, version):
    def keep(sample):
        return sample.labels.get("state") != "sleeping" and (own(sample) or not sample.complete)

    profile = lab.record(play(lab, program(version), *CALLEES), samples=4000, keep=keep)
    lab.close()
    return Figure(f"Go {version}: exact callers", 100 * profile.share("samples", is_expected, keep),
                  "%", at_least=99, detail=f"of {profile.count(keep)}")


def own_shares(profile):
    """A SIGPROF that waited for a preemption's handler lands on the first line of asyncPreempt."""
    shares, total = Counter(), profile.total("cpu")
    for sample in profile.samples:
        leaf = sample.names[sample.names[0] == "runtime.asyncPreempt"]
        shares[leaf] += 100 * sample.values["cpu"] / total
    return shares


def agreement(lab):
    target = play(lab, program(SYSTEM, gos.SELF_PROFILING), "self-profile")
    recorder = lab.recorder(target, "-F", 499).wait_for_samples(1)
    target.ask()
    time.sleep(12)
    target.ask()
    ours, theirs = map(own_shares, (recorder.stop(), Profile.load(lab.directory / "self.pb.gz")))
    lab.close()
    difference, name = max((abs(ours[name] - share), name)
                           for name, share in theirs.most_common(10))
    return Figure("Go: ten hottest against runtime/pprof, worst", difference, "points", at_most=3,
                  detail=f"{name}: {ours[name]:.1f}% against {theirs[name]:.1f}%")


def compiler(lab):
    def ask(*words):
        return subprocess.check_output([gos.command(SYSTEM), *words], text=True,
                                       env=gos.environment()).split()

    sources = ask("list", "-f", '{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}', "go/types")
    imports = lab.directory / "importcfg"
    imports.write_text("".join(f"packagefile {line}\n" for line in ask(
        "list", "-export", "-deps", "-f", "{{if .Export}}{{.ImportPath}}={{.Export}}{{end}}",
        "go/types")))
    profile = lab.recorder(None, "-F", 999, "--", ask("env", "GOTOOLDIR")[0] + "/compile", "-std",
                           "-p", "go/types", "-importcfg", imports, "-o", "types.o",
                           *sources).finish()
    for kind, value in (("samples", "samples"), ("CPU time", "cpu")):
        yield Figure(f"Go, the compiler: complete stacks, of {kind}",
                     100 * profile.share(value, lambda sample: sample.complete), "%", at_least=99,
                     detail=f"{profile.count()} samples")


def pause(lab, scene, title, at_most=None):
    target = play(lab, program(), scene, GODEBUG="asyncpreemptoff=1")
    gaps = pauses_us(target, {"bare": bare_stop(target.pid, 0.7),
                              "sampler": sampler(target.pid, 0.7)}, rounds=3)
    lab.close()
    ours, bare = median(gaps["sampler"]), median(gaps["bare"])
    return Figure(f"Go, {title}: pause / bare stop", ours / bare, "x", at_most=at_most,
                  detail=f"{ours:.1f} us against {bare:.1f} us")


def crowd(lab):
    target = play(lab, program(), "crowd")
    target.read_line()
    recorder = lab.recorder(target, "--tasks").wait_for_samples(1)
    before_ns, start_ns = cpu_ns(recorder.pid), time.monotonic_ns()
    time.sleep(2)
    used = (cpu_ns(recorder.pid) - before_ns) / (time.monotonic_ns() - start_ns)
    profile = recorder.stop()
    lab.close()
    yield Figure("Go, 100,000 goroutines: sampler's CPU", 100 * used, "%", at_most=10)
    counted = profile.total("wall", lambda sample: sample.labels.get("state") == "parked")
    yield Figure("Go, 100,000 goroutines: counted", counted / profile.duration_ns, at_least=90000,
                 at_most=110000)


def run(lab):
    subprocess.run([ROOT / "scripts/fetch-gos", *gos.FETCHED], check=True)
    for version in (SYSTEM, *gos.FETCHED):
        yield exact_callers(lab, version)
    yield agreement(lab)
    yield from compiler(lab)
    yield pause(lab, "gaps", "60 frames", at_most=1.5)
    yield pause(lab, "gaps-clock", "in the vDSO, on the system stack")
    yield from crowd(lab)
