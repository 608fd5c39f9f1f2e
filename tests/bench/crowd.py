"""sampler's own CPU use with 1 busy and 2000 sleeping threads, at 99 Hz."""
import resource
import time

from bench import Figure
from harness.system import cpu_ns

SECONDS = 8


def run(lab):
    for limit in (None, 1024):
        target = lab.target("scenes.c", "crowd", 2000)
        recorder = lab.recorder(target, preexec_fn=limit and (
            lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))))
        recorder.wait_for_samples()
        time.sleep(2)
        woken_ns = time.time_ns()
        target.popen.stdin.write(b"\n")
        time.sleep(2)
        before = cpu_ns(recorder.pid)
        time.sleep(SECONDS)
        percent = (cpu_ns(recorder.pid) - before) / SECONDS / 1e7
        profile = recorder.stop()
        target.end()
        spun_ns = profile.start_ns + profile.duration_ns - woken_ns
        late_ms = (spun_ns - profile.total("wall", lambda s: s.has("spin"))) / 1e6
        yield Figure(f"under a limit of {limit} descriptors" if limit else "CPU use", percent, "%",
                     at_most=None if limit else 5,
                     detail=f"the waking thread was noticed after {late_ms:.0f} ms")
