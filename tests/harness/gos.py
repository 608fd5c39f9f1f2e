"""Builds and starts Go targets, with Debian's Go or one that scripts/fetch-gos has fetched."""
import fcntl
import hashlib
import os
import shutil
import subprocess

from harness.lab import BUILD, ROOT, TARGETS, need

SYSTEM = "system"
FETCHED = os.environ.get("SAMPLER_GOS", "1.18 1.21 1.24 1.26").split()
SOURCES = TARGETS / "go"
PLAIN = ("scenes.go", "gaps.go")
CGO = (*PLAIN, "cgo.go", "native.c")
SELF_PROFILING = (*PLAIN, "selfprofile.go")

# The frames of each scene, from its own function to the leaf, without those of Go's library.
SPIN = ["main.leaf", "main.inlined"]
CALLEES = {
    "calls": ["main.calls", "main.shape.area", *SPIN],
    "system": ["main.system"],
    "clock": ["main.clock"],
    "signal": ["main.signal"],
    "fault": ["main.fault", "main.load", "main.rescue", *SPIN],
}


def command(version):
    if version == SYSTEM:
        return need("go")
    path = ROOT / f"build/conda/go-{version}/bin/go"
    assert path.exists(), "run scripts/fetch-gos"
    return path


def environment(**settings):
    """Go fetches nothing, and writes only under build/."""
    home = BUILD / "go"
    return {"PATH": os.environ["PATH"], "HOME": str(home), "GOCACHE": str(home / "cache"),
            "GOTOOLCHAIN": "local", "GOPROXY": "off", "GOENV": "off", "CC": "cc",
            "GOGC": "400", **settings}


def describe(version):
    return subprocess.check_output([command(version), "version"], text=True, env=environment())


def program(version=SYSTEM, files=PLAIN, flags=("-ldflags=-s -w",), **settings):
    """Builds files of tests/targets/go, once for each content and flags."""
    key = hashlib.sha256(repr((version, files, flags, settings)).encode() + b"".join(
        (SOURCES / name).read_bytes() for name in files)).hexdigest()[:16]
    path = BUILD / "targets" / key / "scenes"
    path.parent.mkdir(parents=True, exist_ok=True)
    # One lock for each release, so that its library is compiled once.
    with open(path.parent.parent / f"go-{version}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            for name in files:
                shutil.copy(SOURCES / name, path.parent)
            (path.parent / "go.mod").write_text("module scenes\ngo 1.18\n")
            subprocess.run([command(version), "build", "-buildvcs=false", *flags, "-o", "partial"],
                           cwd=path.parent, check=True,
                           env=environment(CGO_ENABLED="1" if "cgo.go" in files else "0",
                                           **settings))
            (path.parent / "partial").rename(path)
    return path


def play(lab, path, *scenes, **settings):
    return lab.launch(path, *scenes, env={"GOMAXPROCS": "8", **settings})


def own(sample):
    """The target's own frames, the root first, without the glue that cgo writes."""
    return [name for name in reversed(sample.names) if name.startswith(("main.", "in_"))
            and "_Cfunc_" not in name and ".func" not in name]


def is_expected(sample):
    """Whether a sample under a scene is complete, and has just the callers that it should."""
    names = [name for name in own(sample) if name != "main.main"]
    return sample.complete and bool(names) and any(
        names == chain[:len(names)] for chain in CALLEES.values())
