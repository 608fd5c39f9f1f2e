"""Methods that several rows share."""
import os
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from bench import Figure
from harness.lab import SAMPLER, build, need, wait_for
from harness.system import status, tids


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


def suspend(profiler):
    """A suspended profiler holds no thread and uses no CPU, so this is the same as none."""
    profiler.signal(signal.SIGTSTP)
    wait_for(lambda: status(profiler.pid, "State") == "T")


def busiest_thread(pid):
    return max(tids(pid), key=lambda tid: int(
        Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[0]))


def slowdowns(lab, target, timed_work, rounds):
    """For sampler and for a bare stop of the working thread: by how many percent the work slows, as
    the median over many short runs, each against a run without either; and the standard error."""
    timed_work()
    own_group = {"start_new_session": False, "preexec_fn": os.setpgrp}
    profilers = {"sampler": lab.recorder(target, **own_group).wait_for_samples(200)}
    suspend(profilers["sampler"])
    profilers["bare stop"] = lab.spawn(*bare_stop(busiest_thread(target.pid), 3600), **own_group)
    suspend(profilers["bare stop"])
    percents = {name: [] for name in profilers}

    def rested():
        time.sleep(0.02)  # What a profiler does on resuming is no part of sampling.
        return timed_work()

    def under(profiler):
        profiler.signal(signal.SIGCONT)
        seconds = rested()
        suspend(profiler)
        return seconds

    order = list(profilers)
    for _ in range(rounds):
        first, alone, second = under(profilers[order[0]]), rested(), under(profilers[order[1]])
        percents[order[0]].append(100 * (first / alone - 1))
        percents[order[1]].append(100 * (second / alone - 1))
        order.reverse()
    for profiler in profilers.values():
        profiler.end()
    return {name: (statistics.median(values),
                   0.93 * (percentile(values, 75) - percentile(values, 25)) / rounds ** 0.5)
            for name, values in percents.items()}


def slowdown_figure(name, lab, target, timed_work, rounds, at_most=None):
    found = slowdowns(lab, target, timed_work, rounds)
    return Figure(name, found["sampler"][0], "%", at_most=at_most,
                  detail="standard error {:.2f}; bare stop {:.2f}%, error {:.2f}".format(
                      found["sampler"][1], *found["bare stop"]))


@contextmanager
def oversubscribed(lab):
    hogs = [lab.target("deep.c") for _ in range(2 * os.cpu_count())]
    yield
    for hog in hogs:
        hog.end()


def start_redis(lab, *prefix):
    server = lab.spawn(*prefix, need("redis-server"), "--port", 0, "--unixsocket", "redis",
                       "--save", "", stdout=subprocess.DEVNULL)
    wait_for((lab.directory / "redis").exists)
    return server


def redis_load(requests):
    return [need("redis-benchmark"), "-s", "redis", "-t", "set", "-P", "16", "-c", "8", "-r",
            "1000", "--csv", "-n", str(requests)]
