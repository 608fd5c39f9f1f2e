"""The pause under 30 Python frames, and parked greenlets against the truth."""
import subprocess
from statistics import median

from bench import Figure
from bench._measure import bare_stop, pauses_us, percentile, sampler
from harness import pythons
from harness.lab import ROOT
from harness.pythons import SYSTEM, Shop, parked, plain_names, running


def pauses(lab, python):
    target = pythons.start(lab, python, "gaps.py", 30)
    # py-spy's exit status is 1 when it has no child to wait for.
    py_spy = ["sh", "-c", '"$@" || true', "-", pythons.fetched("py-spy", "py-spy"), "record", "-p",
              target.pid, "-d", 1, "-r", 99, "-f", "raw", "-o", "/dev/null"]
    gaps = pauses_us(target, {"bare stop": bare_stop(target.pid, 1.5), "py-spy": py_spy,
                              "sampler": sampler(target.pid, 1.5)}, rounds=3)
    target.end()
    for name, values in gaps.items():
        yield Figure(f"Python {python}, {name}: median pause", median(values), "us",
                     detail=f"99th percentile {percentile(values, 99):.0f} us, of {len(values)}")
    for peer, goal in ("bare stop", 2), ("py-spy", 0.1):
        yield Figure(f"Python {python}, sampler / {peer}",
                     median(gaps["sampler"]) / median(gaps[peer]), "x", at_most=goal)


def shares(lab):
    def in_request(sample):
        return running("hot_view")(sample) and parked(sample)

    with Shop(lab) as shop:
        profile = lab.recorder(shop.master, "--children", "--tasks", "-d", 8).finish()
        truth = 100 * shop.backend_share()
    found = 100 * profile.share("wall", running("slow_backend"), in_request)
    yield Figure("gunicorn: the hot view's own CPU time", 100 * profile.share(
        "cpu", lambda sample: plain_names(sample)[:1] == ["hot_view"]), "%")
    yield Figure("gunicorn: error in the slow backend's wall time", abs(found - truth), "points",
                 at_most=10, detail=f"{found:.1f}% against {truth:.1f}%")


def run(lab):
    subprocess.run([ROOT / "scripts/fetch-pythons"], check=True)
    for python in SYSTEM, "3.9":
        yield from pauses(lab, python)
    yield from shares(lab)
