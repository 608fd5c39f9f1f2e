"""Parked asyncio tasks and greenlets."""
import json

import pytest

from harness import pythons
from harness.pythons import (FETCHED, SYSTEM, Shop, line_at, on, parked, plain_names, python_frames,
                             running)

AWAITS = [("query", "query"), ("__await__", "awaitable"), ("rows", "rows"), ("handle", "handle")]


def start(lab, python, name, count):
    return pythons.start(lab, python, "tasks.py", name, count)


def own_frames(sample):
    return [(frame.name.split(".")[-1], frame.line) for frame in python_frames(sample)
            if frame.file.endswith("targets/python/tasks.py")]


def parked_in(name):
    return lambda sample: parked(sample) and name in plain_names(sample)


@on(SYSTEM, *FETCHED)
def test_a_parked_task_has_its_await_chain(lab, python):
    recorder = lab.recorder(start(lab, python, "asyncio", 8), "--tasks")
    profile = recorder.wait_until(lambda p: len(p.labels("task")) == 9).stop()
    assert len(profile.labels("task", parked_in("handle"))) == 2
    assert len(profile.labels("task", parked_in("idle"))) == 6
    for sample in profile.where(parked_in("handle")):
        assert own_frames(sample) == [(name, line_at("tasks.py", mark)) for name, mark in AWAITS]
        assert plain_names(sample)[0] == "sleep" and sample.complete
        assert "tid" not in sample.labels and sample.values["cpu"] == 0 < sample.values["wall"]
    assert python == "3.7" or {"first request", "Task-3"} <= profile.labels("task")


@on(SYSTEM, "3.8", "3.12", "3.14")
def test_a_parked_greenlet_has_its_frames(lab, python):
    recorder = lab.recorder(start(lab, python, "gevent", 5), "--tasks")
    profile = recorder.wait_until(lambda p: len(p.labels("task", parked_in("backend"))) == 5 and
                                  p.count(parked_in("gevent_main"))).stop()
    request = line_at("tasks.py", "request")
    for sample in profile.where(parked_in("backend")):
        assert own_frames(sample) == [("backend", line_at("tasks.py", "backend")),
                                      ("<lambda>", request), ("request", request)]
        assert sample.labels["task"].startswith("Greenlet at 0x")


def test_a_few_tasks_stand_for_many_with_the_right_weights(lab):
    count = 20000
    target = start(lab, SYSTEM, "asyncio", count)

    def has_converged(profile):
        return (len(profile.where(parked)) > 1000 and
                abs(profile.share("wall", parked_in("handle"), parked) - 0.25) < 0.05 and
                0.8 < profile.total("wall", parked) / count / profile.duration_ns < 1.2)

    profile = lab.recorder(target, "--tasks").wait_until(has_converged).stop()
    assert profile.count(parked) == pytest.approx(profile.total("wall", parked) / profile.period,
                                                  abs=2)


@on(SYSTEM, "3.14")
def test_tasks_that_move_never_get_a_wrong_frame(lab, python):
    chains = [["sleep", "left", "go_left"], ["sleep", "right", "go_right"], ["restless_main"]]
    profile = lab.record(start(lab, python, "restless", 40), "--tasks", samples=500, keep=parked,
                         rate=99)
    for sample in profile.where(lambda sample: parked(sample) and sample.complete):
        names = [name for name in plain_names(sample) if name != "__sleep0"]
        assert names in chains, sample
    if profile.count(lambda sample: parked(sample) and not sample.complete):
        assert "samples of parked tasks end in [truncated]" in profile.messages


@on(SYSTEM, "3.8", "3.14")
def test_greenlets_that_switch_never_get_each_others_frames(lab, python):
    chains = [["ping_inner", "<lambda>", "ping"], ["<lambda>", "ping"], ["ping"], ["pong"], [],
              ["switching_main", "<module>"]]
    recorder = lab.recorder(start(lab, python, "switching", 6), "--tasks", "-F", 3000)
    profile = recorder.wait_until(lambda p: p.count(lambda s: not parked(s)) > 2000 and
                                  p.count(parked_in("ping_inner")) and all(
                                      p.count(lambda s: not parked(s) and running(name)(s))
                                      for name in ("ping_inner", "pong"))).stop()
    for sample in profile.samples:
        assert [name for name, _ in own_frames(sample)] in chains, sample


@pytest.mark.parametrize("name, waits_in", [("asyncio", "query"), ("gevent", "backend")])
def test_dump_lists_every_parked_task(lab, name, waits_in):
    target = start(lab, SYSTEM, name, 400)
    result = lab.sampler("dump", "--tasks", "--json", "-p", target.pid)
    assert result.returncode == 0, result.stderr
    stack, = [stack for stack in json.loads(result.stdout)["stacks"]
              if any(frame["function"] == waits_in for frame in stack["frames"])]
    assert (stack["state"], stack["count"]) == ("parked", 100 if name == "asyncio" else 400)


@pytest.mark.parametrize("name, loop", [("asyncio", "run_forever"), ("gevent", "run")])
def test_tasks_are_suggested_only_where_they_would_help(lab, name, loop):
    target = start(lab, SYSTEM, name, 1)
    without = lab.record(target, samples=1, keep=running(loop))
    assert "add --tasks" in without.messages and not without.count(parked)
    assert "add --tasks" not in lab.record(target, "--tasks", samples=1, keep=parked).messages


def test_tasks_are_not_suggested_for_a_plain_program(lab):
    target = pythons.start(lab, SYSTEM, "scenes.py", "exact")
    assert "--tasks" not in lab.record(target, samples=1, keep=running("spin")).messages


def test_gunicorn_with_gevent_shows_the_hot_view_and_the_slow_backend(lab):
    def in_request(sample):
        return parked_in("hot_view")(sample)

    def in_view(sample):
        return plain_names(sample)[:1] == ["hot_view"]

    def has_converged(profile):
        return (profile.count(in_request) > 1000 and profile.total("cpu", in_view) and
                profile.share("cpu", in_view) > 0.25 and
                abs(profile.share("wall", running("slow_backend"), in_request) -
                    shop.backend_share()) < 0.1)

    with Shop(lab) as shop:
        recorder = lab.recorder(shop.master, "--children", "--tasks")
        profile = recorder.wait_until(has_converged).stop()
    assert shop.master.pid not in profile.labels("pid", in_request)
    assert not profile.total("cpu", parked)
