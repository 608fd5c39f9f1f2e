"""What /proc says about a target, another user to run as, and faults to give sampler."""
import os
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness.lab import SAMPLER, build, need, need_root

NOBODY = 65534


def tids(pid):
    return sorted(int(name) for name in os.listdir(f"/proc/{pid}/task"))


def status(pid, key, tid=None):
    text = Path(f"/proc/{pid}/task/{tid or pid}/status").read_text(errors="replace")
    return next(line.split(":", 1)[1].split() for line in text.split("\n")
                if line.startswith(key + ":"))[0]


def states(pid):
    return {status(pid, "State", tid) for tid in tids(pid)}


def tracers(pid):
    return {int(status(pid, "TracerPid", tid)) for tid in tids(pid)} - {0}


def switches(pid, tid):
    return sum(int(status(pid, kind + "voluntary_ctxt_switches", tid)) for kind in ("", "non"))


def cpu_ns(pid):
    """The process's CPU clock; its id is built as clock_getcpuclockid() builds it."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def as_nobody():
    """A wrapper that runs a command as an unprivileged user."""
    need_root()
    return [need("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


@contextmanager
def public_copies(*programs):
    """A folder that any user may work in, with copies of sampler and of these files."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o777)
        for program in (SAMPLER, *programs):
            shutil.copy(program, name)
        yield Path(name)


def faults_library():
    return build("faults.c", "-shared", "-fPIC")


def with_fault(fault):
    """An environment for sampler; tests/targets/faults.c lists the faults."""
    if not fault:
        return dict(os.environ)
    return {**os.environ, "LD_PRELOAD": str(faults_library()), "FAULT": fault}
