"""Methods that several rows share."""
import os
import signal
import statistics
import subprocess
from contextlib import contextmanager

from harness.lab import SAMPLER, build, need, wait_for
from harness.system import status


def percentile(values, percent):
    return sorted(values)[min(len(values) * percent // 100, len(values) - 1)]


def bare_stop(tid, seconds):
    return [build("bare_stop.c"), tid, 99, seconds]


def sampler(pid, seconds, *arguments):
    return [SAMPLER, "-q", "-p", pid, "-d", seconds, "-o", "/dev/null", *arguments]


def pauses_us(target, commands, rounds=4):
    """Runs the commands in turn, and gives for each name the gaps that the target reports."""
    gaps = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            target.ask()
            subprocess.run(list(map(str, command)), check=True, capture_output=True)
            gaps[name] += [int(gap) / 1000 for gap in target.ask().split()]
    return gaps


@contextmanager
def paused(recorder):
    """A suspended sampler holds no thread and uses no CPU, so this is the same as none."""
    recorder.signal(signal.SIGTSTP)
    wait_for(lambda: status(recorder.pid, "State") == "T")
    yield
    recorder.signal(signal.SIGCONT)


def slowdown_percent(lab, target, timed_work, pairs):
    """The median over many short, alternating runs with and without sampler, and its error."""
    recorder = lab.recorder(target, start_new_session=False, preexec_fn=os.setpgrp)
    recorder.wait_for_samples(200)
    slowdowns = []
    for _ in range(pairs):
        with paused(recorder):
            alone = timed_work()
        slowdowns.append(100 * (timed_work() / alone - 1))
    recorder.stop()
    spread = (percentile(slowdowns, 75) - percentile(slowdowns, 25)) / 1.35
    return statistics.median(slowdowns), f"standard error {1.25 * spread / pairs ** 0.5:.2f}"


@contextmanager
def oversubscribed(lab):
    hogs = [lab.target("deep.c") for _ in range(2 * os.cpu_count())]
    yield
    for hog in hogs:
        hog.end()


def start_redis(lab):
    server = lab.spawn(need("redis-server"), "--port", 0, "--unixsocket", "redis", "--save", "",
                       stdout=subprocess.DEVNULL)
    wait_for((lab.directory / "redis").exists)
    return server


def redis_load(requests):
    return [need("redis-benchmark"), "-s", "redis", "-t", "set", "-P", "16", "-c", "8", "-r",
            "1000", "--csv", "-n", str(requests)]
