"""Peak memory on ever-new 120-deep stacks at 4000 Hz."""
import time

from bench import Figure
from harness.system import status


def run(lab):
    recorder = lab.recorder(lab.target("ever_new.c"), "-F", 4000)
    start = time.monotonic()
    for seconds in (25, 250):
        time.sleep(start + seconds - time.monotonic())
        yield Figure(f"after {seconds} s", int(status(recorder.pid, "VmHWM")) / 1000, "MB",
                     at_most=96, detail=f"file {recorder.path.stat().st_size / 1e6:.0f} MB")
    peak_kb = 0
    recorder.popen.terminate()
    while recorder.alive:
        try:
            peak_kb = int(status(recorder.pid, "VmHWM"))
        except (StopIteration, OSError):
            break
        time.sleep(0.01)
    yield Figure("until the file is finished", peak_kb / 1000, "MB", at_most=96)
