"""However a recording ends, its file is whole and the target runs on."""
import os
import pty
import select
import shutil
import signal

import pytest

from harness.lab import PATIENCE_S, SAMPLER, build, wait_for
from harness.pprof import Profile
from harness.system import tracers


def spins(sample):
    return sample.has("spin")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file_even_if_it_comes_twice(lab, number):
    target = lab.target("scenes.c", "busy")
    recorder = lab.recorder(target).wait_for_samples(5, spins)
    recorder.signal(number)
    profile = recorder.stop(number)
    assert profile.count(spins) >= 5 and "Wrote:" in profile.messages
    assert target.alive and not tracers(target.pid)


def test_nohup_is_respected(lab):
    recorder = lab.recorder(lab.target("scenes.c", "idle"), wrapper=["nohup"]).wait_for_samples()
    recorder.signal(signal.SIGHUP)
    before = wait_for(recorder.so_far).count()
    assert recorder.wait_for_samples(before + 20).stop().count() >= before + 20


@pytest.mark.parametrize("words, status", [([], 7), (["crash"], -signal.SIGABRT)])
def test_the_targets_end_finishes_the_file_and_keeps_its_status(lab, words, status):
    program = shutil.copy(build("scenes.c"), lab.directory)
    target = lab.launch(program, "busy", *words)
    recorder = lab.recorder(target, "-d", "1h", "-F", 5000).wait_for_samples(5, spins)
    os.unlink(program)
    target.popen.stdin.write(b"\n")
    profile = recorder.finish()
    assert target.wait() == status
    assert profile.count(spins) >= 5 and "until it exited" in profile.messages


def test_after_sigkill_the_file_has_what_was_flushed(lab):
    recorder = lab.recorder(lab.target("scenes.c", "busy")).wait_for_samples(20, spins)
    recorder.signal(signal.SIGKILL)
    recorder.wait()
    assert Profile.load(recorder.path).count(spins) >= 20


class Terminal:
    def __init__(self, lab, target):
        self.fd, inner = pty.openpty()
        self.shown = b""
        self.path = lab.directory / "out.pb.gz"
        self.sampler = lab.spawn("setsid", "--ctty", SAMPLER, "-p", target.pid, "-o", self.path,
                                 stdin=inner, stdout=inner, stderr=inner, start_new_session=False)
        os.close(inner)

    def await_text(self, text):
        while text not in self.shown:
            assert select.select([self.fd], [], [], PATIENCE_S)[0], self.shown
            self.shown += os.read(self.fd, 4096)


@pytest.mark.parametrize("key", [b"\n", b"\x03"], ids=["enter", "ctrl-c"])
def test_a_terminal_shows_progress_and_a_key_ends_it(lab, key):
    terminal = Terminal(lab, lab.target("scenes.c", "busy"))
    terminal.await_text(b"B. Enter or Ctrl-C stops.")
    wait_for(terminal.path.exists)
    os.write(terminal.fd, key)
    terminal.await_text(b"View it:")
    assert terminal.sampler.wait() == 0
    os.close(terminal.fd)
    assert b"Recording: " in terminal.shown and b" samples, " in terminal.shown
    assert Profile.load(terminal.path).count()
