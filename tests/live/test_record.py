"""The main job: a true, self-contained profile of a running process."""
import os
import re
import shutil
import subprocess

import pytest

from harness.lab import build, need, wait_for
from harness.pprof import Profile
from harness.system import states, tids

NO_FRAME_POINTER = ["-fomit-frame-pointer"]


def in_leaf(sample):
    return sample.names[0] == "leaf"


@pytest.mark.parametrize("depth", [1, 1000, 5000])
def test_stacks_run_from_start_to_the_leaf_without_frame_pointers(lab, depth):
    profile = lab.record(lab.target("deep.c", depth, flags=NO_FRAME_POINTER), keep=in_leaf)
    for sample in profile.where(in_leaf):
        assert sample.names[:depth + 2] == ["leaf"] + ["descend"] * depth + ["main"]
        assert sample.names[-1] == "_start"


def test_a_stack_past_the_limit_is_marked_and_counted(lab):
    profile = lab.record(lab.target("deep.c", 20000), samples=5, keep=in_leaf, rate=99)
    assert all(not sample.complete and len(sample.names) > 4096
               for sample in profile.where(in_leaf))
    for text in (profile.messages, "\n".join(profile.comments)):
        counts = re.findall(r"cut: (\d+) stacks end in \[truncated\]", text.replace(",", ""))
        assert sum(map(int, counts)) == profile.count(lambda s: not s.complete)


def test_the_profile_has_the_promised_types_labels_and_mappings(lab):
    target = lab.target("scenes.c", "busy")
    recorder = lab.recorder(target, "-F", 250)
    profile = recorder.wait_until(lambda p: p.labels("syscall") >= {"read"} and
                                  p.count(lambda s: s.labels["state"] == "running")).stop()
    assert profile.types == [("samples", "count"), ("cpu", "nanoseconds"), ("wall", "nanoseconds")]
    assert (profile.period_type, profile.period) == (("cpu", "nanoseconds"), 4_000_000)
    assert profile.labels("pid") == {target.pid}
    assert profile.labels("tid") == set(tids(target.pid))
    assert profile.labels("process_name") == {"scenes"}
    assert "spinner" in profile.labels("thread_name")
    assert {"running", "sleeping"} <= profile.labels("state")
    assert profile.mappings[0].path == str(build("scenes.c"))
    assert re.fullmatch("[0-9a-f]{40}", profile.mappings[0].build_id)


def test_each_threads_wall_time_is_the_duration(lab):
    target = lab.target("scenes.c", "busy")
    profile = lab.recorder(target, "-d", "0.4").finish()
    assert profile.duration_ns >= 400_000_000
    for tid in tids(target.pid):
        assert profile.total("wall", lambda s: s.labels.get("tid") == tid) == profile.duration_ns
    assert len({profile.count(lambda s: s.labels.get("tid") == tid)
                for tid in tids(target.pid)}) == 1


def test_a_thread_born_during_the_recording_is_sampled(lab):
    target = lab.target("scenes.c", "late")
    recorder = lab.recorder(target).wait_for_samples()
    target.popen.stdin.write(b"\n")
    profile = recorder.wait_for_samples(5, lambda s: s.has("spin")).stop()
    assert 0 < profile.total("wall", lambda s: s.has("spin")) < profile.duration_ns


def test_empty_and_odd_names_change_nothing(lab):
    names = [b"", b"a) R (b", b"two\nlines", b'semi;"quote', b"\033[31mred", "ééééééééé".encode()]
    target = lab.target("scenes.c", "named", *names)
    wait_for(lambda: states(target.pid) == {"S"})
    profile = lab.record(target, keep=lambda s: s.has("rest"))
    assert profile.labels("tid") == set(tids(target.pid))
    assert {s.labels.get("thread_name", "") for s in profile.where(lambda s: s.has("rest"))} == {
        name[:15].decode(errors="replace") for name in names}
    assert "\033" not in profile.messages


def test_an_idle_target_gives_a_full_profile_that_opens_on_wall_time(lab):
    target = lab.target("scenes.c", "idle")
    wait_for(lambda: states(target.pid) == {"S"})
    profile = lab.record(target)
    assert profile.default_type == "wall"
    assert profile.total("cpu") == 0
    assert all(s.has("await_line") and s.names[-1] == "_start" for s in profile.samples)
    assert "idle" in profile.messages and "Hottest functions by wall time" in profile.messages
    assert "Pauses:    none" in profile.messages


@pytest.mark.parametrize("value", ["cpu", "wall"])
def test_value_chooses_the_view(lab, value):
    profile = lab.record(lab.target("scenes.c", "idle"), "--value", value, samples=1)
    assert profile.default_type == value


def test_the_summary_answers_at_once(lab):
    recorder = lab.recorder(lab.target("deep.c"))
    profile = recorder.wait_until(lambda p: p.total("cpu", in_leaf) > 10**8).stop()
    assert profile.default_type == "cpu"
    for pattern in (r"Recorded deep \(PID \d+\) for", r"Function\n.* leaf\b", r"CPU used: +\d",
                    r"Stacks: +\d+\.\d% complete", r"Pauses: +\d.*median", "Losses: ",
                    "Wrote: +" + re.escape(str(profile.path)), "View it: +go tool pprof"):
        assert re.search(pattern, profile.messages), pattern
    assert "\r" not in profile.messages


def test_quiet_says_nothing(lab):
    assert lab.record(lab.target("deep.c"), "-q", samples=1).messages == ""


def test_the_default_file_is_named_after_the_target(lab):
    program = shutil.copy(build("scenes.c"), lab.directory / "my prog;$x")
    target = lab.launch(program, "idle")
    assert lab.sampler("-p", target.pid, "-d", "0.05").returncode == 0
    [path] = lab.directory.glob("sampler-*")
    assert re.fullmatch(rf"sampler-my_prog__x-{target.pid}-\d{{8}}-\d{{6}}\.pb\.gz", path.name)
    assert Profile.load(path).count()


def test_a_thread_id_stands_for_its_process(lab):
    target = lab.target("scenes.c", "busy")
    tid = next(tid for tid in tids(target.pid) if tid != target.pid)
    profile = lab.record(tid, samples=10)
    assert profile.labels("pid") == {target.pid}
    assert f"{tid} is a thread of process {target.pid}" in profile.messages


def test_the_process_lives_on_after_its_main_thread(lab):
    target = lab.target("scenes.c", "orphan")
    target.popen.stdin.write(b"\n")
    wait_for(lambda: "Z" in states(target.pid))
    profile = lab.record(target, keep=lambda s: s.has("spin") and s.complete)
    assert target.pid not in profile.labels("tid")


def test_threads_that_come_and_go_do_not_end_the_run(lab):
    recorder = lab.recorder(lab.target("scenes.c", "churn"), "-F", 999)
    recorder.wait_until(lambda p: len(p.labels("tid", lambda s: s.has("blink"))) > 30)
    assert "until it exited" not in recorder.stop().messages


def test_go_tool_pprof_names_the_functions_with_the_binary_deleted(lab):
    program = shutil.copy(build("deep.c"), lab.directory)
    recorder = lab.recorder(lab.launch(program, 3))
    profile = recorder.wait_until(lambda p: p.total("cpu", in_leaf) > 10**8).stop()
    os.unlink(program)
    top = subprocess.run([need("go"), "tool", "pprof", "-top", profile.path], check=True,
                         capture_output=True, text=True,
                         env={"HOME": str(lab.directory), **os.environ}).stdout
    assert "Type: cpu" in top
    assert re.search(r"cum%\n.* leaf\n", top) and " descend\n" in top


def test_redis_serves_every_request_while_it_is_profiled(lab):
    socket = lab.directory / "s"
    server = lab.spawn(need("redis-server"), "--port", 0, "--unixsocket", socket.name, "--save", "")
    wait_for(socket.exists)
    recorder = lab.recorder(server, "-F", 999).wait_for_samples()
    rounds = 0
    while not rounds or not (so_far := recorder.so_far()) or so_far.count(
            lambda s: s.has("processCommand")) < 10:
        load = subprocess.run([need("redis-benchmark"), "-s", socket.name, "-t", "incr", "-n",
                               "20000", "-P", "10", "-c", "4", "-q"], cwd=lab.directory,
                              capture_output=True, text=True, check=True)
        assert "rror" not in load.stdout + load.stderr
        rounds += 1
    profile = recorder.stop()
    counter = subprocess.check_output([need("redis-cli"), "-s", socket.name, "get",
                                       "counter:__rand_int__"], cwd=lab.directory)
    assert int(counter) == rounds * 20000
    assert all(s.has("aeMain") and s.complete
               for s in profile.where(lambda s: s.has("processCommand")))
