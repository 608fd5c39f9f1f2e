"""Twenty minutes of one-second windows, on targets that keep starting, ending and compiling."""
import os
import signal
import time
from statistics import median

from bench import Figure
from harness import servers
from harness.lab import ROOT, SAMPLER
from harness.system import status

MINUTES = float(os.environ.get("SOAK_MINUTES", 20))

# Each round makes and runs a new program, and runs Python on functions that it has just compiled.
WORK = """
for round in $(seq 1000000); do
    echo "void f$round() { for (int i = 0; i < 2e7; i++); } int main() { f$round(); }" |
        cc -g -x c -o program - && ./program
    "$1" -c "
for i in range(50): exec(f'def g{i}_$round(): sum(x for x in range(20000))\\ng{i}_$round()')"
    sleep 0.3
done
"""


def run(lab):
    server = servers.StandIn(servers.pyroscope)
    server.keeps = False
    shell = lab.spawn("sh", "-c", WORK, "work", ROOT / "scripts/python")
    recorder = lab.spawn(SAMPLER, "-q", "-p", shell.pid, "--children", "--every", 1, "--keep", 10,
                         "-o", "soak.pb.gz", "--upload", server.address,
                         env={**os.environ, "no_proxy": "*"})
    memory_mb, descriptors = [], []
    for _ in range(int(MINUTES * 60)):
        time.sleep(1)
        memory_mb.append(int(status(recorder.pid, "VmRSS")) / 1000)
        descriptors.append(len(os.listdir(f"/proc/{recorder.pid}/fd")))
    recorder.signal(signal.SIGINT)
    assert recorder.wait() == 0 and len(list(lab.directory.glob("soak-*"))) == 10
    server.close()
    for name, values in (("memory (MB)", memory_mb), ("descriptors", descriptors)):
        size = len(values) // 4
        quarters = [median(values[i * size:(i + 1) * size]) for i in range(4)]
        yield Figure(f"{name}: last quarter / second", quarters[3] / quarters[1], "x", at_most=1.1,
                     detail="medians by quarter " + ", ".join(f"{each:.0f}" for each in quarters) +
                     f"; peak {max(values):.0f}")
    yield Figure("uploads", len(server.request_times))
