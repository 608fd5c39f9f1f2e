"""`sampler ps` and `sampler dump`."""
import json
import os
import pwd
import re
import signal
import subprocess
import sys

import pytest

from harness.kin import (ESCAPED_NAME, ESCAPING_NAME, all_switches, program_named, spawn_as_nobody,
                         start_kin, stat_fields, unique_name, wait_until_asleep)
from harness.lab import TARGETS, need, wait_for
from harness.system import cpu_ns, tids, tracers


def output_of(lab, *arguments):
    result = lab.sampler(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def listed(lab):
    entries = json.loads(output_of(lab, "ps", "--json"))["processes"]
    return {entry["pid"]: entry for entry in entries}


def test_ps_describes_processes_and_wakes_none(lab):
    name = unique_name("a-name-past-the-limit-")
    idle, busy = start_kin(lab, name), start_kin(lab)
    idle.ask("idle 3")
    busy.ask("hot")
    wait_until_asleep(idle.pid)
    before = all_switches(idle.pid)
    # On a crowded machine a spinner can go without a CPU for the whole of one listing.
    entries = wait_for(lambda: (entries := listed(lab))[busy.pid]["cpu_percent"] and entries)
    user = pwd.getpwuid(os.geteuid()).pw_name
    assert entries[idle.pid] == {
        "pid": idle.pid, "parent": os.getpid(), "uid": os.geteuid(), "user": user,
        "cpu_percent": 0, "threads": 4, "runtime": "native", "version": "", "in_container": False,
        "container_id": "", "name": name, "names": [name, name[:15], str(lab.directory / name)]}
    assert list(entries).index(busy.pid) < list(entries).index(idle.pid)
    rows = [line.split() for line in output_of(lab, "ps").splitlines()]
    assert rows[0] == "PID USER CPU% THREADS RUNTIME CONTAINER NAME".split()
    assert [str(idle.pid), user, "0.0", "4", "native", "-", name] in rows
    assert all_switches(idle.pid) == before


def test_ps_tells_the_runtime_and_the_script(lab):
    script = lab.directory / (unique_name() + ".py")
    script.write_text("print('ready', flush=True)\ninput()\n")
    target = lab.launch(sys.executable, script)
    entry = listed(lab)[target.pid]
    assert (entry["name"], entry["runtime"]) == (script.name, "python")
    assert entry["version"].startswith("%d.%d" % sys.version_info[:2])


def test_ps_tells_a_container(lab):
    unshare = [need("unshare"), "-Urpf"]
    if subprocess.run([*unshare, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("namespaces cannot be made here")
    name = unique_name()
    lab.launch(*unshare, program_named(lab, name))
    assert [entry["in_container"] for entry in listed(lab).values()
            if entry["name"] == name] == [True]


def test_ps_leaves_out_what_it_may_not_trace_and_says_so(lab):
    name = unique_name()
    start_kin(lab, name)
    run = spawn_as_nobody(lab, "ps")
    text = run.popen.stdout.read().decode()
    assert name not in text
    assert re.search(r"left out \d+ that may not be traced. Use sudo", text)


def test_names_with_escapes_stay_text(lab):
    suffix = unique_name()
    target = start_kin(lab, ESCAPING_NAME + suffix)
    for arguments in (["ps"], ["dump", "-p", target.pid]):
        text = output_of(lab, *arguments)
        assert ESCAPED_NAME in text and "\033" not in text
    assert listed(lab)[target.pid]["name"] == ESCAPING_NAME + suffix


def test_dump_groups_500_idle_workers_and_wakes_none(lab):
    target = start_kin(lab)
    target.ask("idle 500")
    wait_until_asleep(target.pid)
    before = all_switches(target.pid)
    heading, main, workers = output_of(lab, "dump", "-p", target.pid).split("\n\n")
    assert heading.endswith(f"(PID {target.pid}): 501 threads")
    assert re.match(rf'Thread {target.pid} "\w+": sleeping in read\n', main)
    assert re.match(r'500 threads: sleeping in (pause|ppoll)\n  \d+ "idle-\d+", .* and 492 more\n',
                    workers)
    line = (TARGETS / "kin.c").read_text().splitlines().index("\t\tpause();") + 1
    assert re.search(rf"\n    idle_worker +\S*kin\.c:{line}\n", workers)
    assert all_switches(target.pid) == before


def dumped(lab, *arguments):
    return json.loads(output_of(lab, "dump", "--json", *arguments))["stacks"]


def test_dump_as_json_has_every_thread_once(lab):
    target = start_kin(lab)
    target.ask("idle 20")
    hot = int(target.ask("hot"))
    wait_until_asleep(target.pid, but=[hot])

    def with_hot_leaf_first():
        stacks = dumped(lab, "-p", target.pid)
        return stacks[0]["frames"][0]["function"] in ("burn", "burn_forever") and stacks

    stacks = wait_for(with_hot_leaf_first)
    assert [stack["count"] for stack in stacks] == [1, 1, 20]
    assert (sorted(thread["tid"] for stack in stacks for thread in stack["threads"]) ==
            tids(target.pid))
    assert stacks[0]["state"] in ("running", "runnable")
    assert [(thread["pid"], thread["tid"], thread["name"])
            for thread in stacks[0]["threads"]] == [(target.pid, hot, "hot")]
    assert stacks[0]["frames"][0]["kind"] == "inlined"
    assert [frame["function"] for frame in stacks[0]["frames"]
            if frame["kind"] == "native"][:2] == ["hot_leaf", "hot_caller"]
    assert not tracers(target.pid)


def test_dump_groups_workers_that_are_processes(lab):
    parent = start_kin(lab)
    children = [int(parent.ask("fork")) for _ in range(3)]
    for pid in (parent.pid, *children):
        wait_until_asleep(pid)
    assert [[thread["pid"] for thread in stack["threads"]]
            for stack in dumped(lab, "-p", parent.pid, "--children")] == [[parent.pid],
                                                                          sorted(children)]


def test_dump_leaves_a_stopped_process_stopped(lab):
    target = start_kin(lab)
    target.signal(signal.SIGSTOP)
    wait_for(lambda: stat_fields(target.pid)[0] == "T")
    (stack,) = dumped(lab, "-p", target.pid)
    assert stack["state"] == "stopped"
    assert "main" in [frame["function"] for frame in stack["frames"]]
    wait_for(lambda: stat_fields(target.pid)[0] == "T")


def test_dump_gives_up_on_a_thread_that_another_tracer_keeps(lab):
    target = start_kin(lab)
    hot = int(target.ask("hot"))
    spun_ns = cpu_ns(target.pid) + 3e7  # By then it is past its answer.
    wait_for(lambda: cpu_ns(target.pid) > spun_ns)
    lab.target("scenes.c", "debugger", hot)
    dump = json.loads(output_of(lab, "dump", "--json", "-p", target.pid))
    leaves = {thread["tid"]: stack["frames"][0]["function"]
              for stack in dump["stacks"] for thread in stack["threads"]}
    assert leaves[hot] == "[unsampled]" != leaves[target.pid]
    assert "another tracer" in " ".join(dump["notes"])


def test_dump_does_not_wait_for_a_name(lab):
    result = lab.sampler("dump", "-n", unique_name())
    assert (result.returncode, result.stdout) == (1, "")
    assert "no process is named" in result.stderr


def test_dump_says_when_it_cannot_write(lab):
    with open("/dev/full", "w") as full:
        result = lab.sampler("dump", "-p", start_kin(lab).pid, stdout=full)
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr
