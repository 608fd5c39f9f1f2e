"""200 processes that share their libraries, and finding one name among 2,000 processes."""
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bench import Figure
from harness.kin import start_kin, unique_name
from harness.system import cpu_ns, status

PROCESSES = 200
BYSTANDERS = 2000
SECONDS = 10

# Each has the interpreter, libc, OpenSSL and SQLite, and wakes ten times a second.
WORKER = """import hashlib, os, sqlite3, time
os.write(1, b"ready\\n")
while True:
    hashlib.sha256(b"x" * 20000).digest()
    time.sleep(0.1)
"""


def cpu_seconds(pid):
    return cpu_ns(pid) / 1e9


def descriptors_by_library(pid):
    links = Counter()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            links[fd.readlink().name] += 1
    return Counter({name: count for name, count in links.items() if ".so" in name})


def many_processes(lab):
    script = lab.directory / (unique_name() + ".py")
    script.write_text(WORKER)
    workers = [lab.launch(sys.executable, script) for _ in range(PROCESSES)]
    recorder = lab.recorder(None, "-n", script.name)
    time.sleep(SECONDS)
    peak_kb = int(status(recorder.pid, "VmHWM"))
    used_s, libraries = cpu_seconds(recorder.pid), descriptors_by_library(recorder.pid)
    time.sleep(1)  # A library is open a second time for as long as its symbols are being read.
    ((library, copies),) = (libraries & descriptors_by_library(recorder.pid)).most_common(1)
    profile = recorder.stop()
    assert profile.labels("pid") == {worker.pid for worker in workers}
    yield Figure(f"peak memory, {PROCESSES} processes", peak_kb / 1000, "MB", at_most=150)
    yield Figure("times that a library is open", copies, at_most=1, detail=library)
    yield Figure("rate reached", profile.count() / PROCESSES / (profile.duration_ns / 1e9), "Hz",
                 at_least=95)
    yield Figure("sampler's CPU", 100 * used_s / SECONDS, "%")


def crowded_machine(lab):
    crowd, name = start_kin(lab), unique_name()
    for _ in range(BYSTANDERS):
        crowd.ask("fork")
    target = start_kin(lab, name)
    time.sleep(SECONDS)  # Young processes are read more often.
    for label, arguments in (("-p", ["-p", target.pid]), ("-n", ["-n", name]),
                             ("--children", ["-p", target.pid, "--children"])):
        recorder = lab.recorder(None, *arguments).wait_until()
        time.sleep(1)
        before_s = cpu_seconds(recorder.pid)
        time.sleep(SECONDS / 2)
        yield Figure(f"sampler's CPU with {label}, among {BYSTANDERS} processes",
                     100 * (cpu_seconds(recorder.pid) - before_s) / (SECONDS / 2), "%")
        recorder.stop()


def run(lab):
    yield from many_processes(lab)
    lab.close()
    yield from crowded_machine(lab)
