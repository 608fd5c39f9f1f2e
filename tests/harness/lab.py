"""Builds and starts targets, runs sampler on them, and ends whatever it started."""
import hashlib
import os
import select
import shutil
import signal
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from harness import cross
from harness.pprof import Profile

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SAMPLER_BUILD", ROOT / "build"))
SAMPLER = BUILD / "sampler"
TARGETS = ROOT / "tests/targets"
SHARED = ROOT.parent / "shared"

# How long a condition may take to come true. Only a failing test waits this long.
PATIENCE_S = float(os.environ.get("SAMPLER_PATIENCE", 90))

# Under `&` or nohup these come ignored, and every child would inherit that. A handler it does not.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def wait_for(condition, what="a condition"):
    """Returns the first true value of condition(). `what` may be a function, for the message."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < PATIENCE_S, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(min(0.002 + waited / 20, 0.2))
    return value


def need(program):
    """The path of a program. Without it the test is skipped, or in CI fails."""
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def build(source, *flags, compiler="cc"):
    """Compiles a file of tests/targets, once for each content and flags. Do not alter the file."""
    command = [compiler, "-O2", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}"]
    inputs = [TARGETS / source, *sorted(TARGETS.glob("*.h"))]
    key = hashlib.sha256(repr((source, compiler, flags)).encode() +
                         b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    program = BUILD / "targets" / key / Path(source).stem
    program.parent.mkdir(parents=True, exist_ok=True)
    if cross.PORT and not program.exists():
        cross.request([*command, TARGETS / source, *flags], program)
    if not program.exists():
        need(compiler)
        partial = program.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, "-o", partial, TARGETS / source, *flags], check=True)
        partial.rename(program)
    return program


class Process:
    """A child in a process group of its own, with pipes for its input and output."""

    def __init__(self, command, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0,
                   "start_new_session": True, **options}
        self.popen = subprocess.Popen([os.fspath(word) if isinstance(word, (Path, bytes))
                                       else str(word) for word in command], **options)
        self.pid = self.popen.pid
        self._unread = b""

    def read_line(self):
        while b"\n" not in self._unread:
            assert select.select([self.popen.stdout], [], [], PATIENCE_S)[0], "no line came"
            more = os.read(self.popen.stdout.fileno(), 65536)
            assert more, f"the output of {self.popen.args} ended after {self._unread}"
            self._unread += more
        line, self._unread = self._unread.split(b"\n", 1)
        return line.decode(errors="replace")

    def ask(self, line=""):
        """Sends a line, and returns the line that answers it."""
        self.popen.stdin.write(line.encode() + b"\n")
        return self.read_line()

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self):
        return self.popen.wait(PATIENCE_S)

    @property
    def alive(self):
        return self.popen.poll() is None

    def end(self):
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.popen.kill()
        self.popen.wait()
        for pipe in (self.popen.stdin, self.popen.stdout, self.popen.stderr):
            if pipe:
                pipe.close()


class Recorder(Process):
    """A running recording. Its streamed file shows how far it has come."""

    def __init__(self, arguments, path, wrapper=(), program=SAMPLER, **options):
        self.path = path
        self._log = path.with_name(path.name + ".log")
        with open(self._log, "wb") as log:
            super().__init__([*wrapper, program, "-o", path, *arguments], stderr=log, **options)

    @property
    def messages(self):
        return self._log.read_text(errors="replace")

    def so_far(self):
        """What is in the file now; None before the first flush and in the middle of one."""
        try:
            profile = Profile.load(self.path)
        except (OSError, EOFError, zlib.error, IndexError):
            return None
        return profile if profile.samples else None

    def wait_until(self, condition=lambda profile: True):
        def reached():
            alive = self.alive
            profile = self.so_far()
            if profile and condition(profile):
                return True
            assert alive, f"sampler ended early:\n{self.messages}\n{profile}"
            return False

        wait_for(reached, lambda: f"the recording:\n{self.messages}\n{self.so_far()}")
        return self

    def wait_for_samples(self, count=1, keep=None):
        return self.wait_until(lambda profile: profile.count(keep) >= count)

    def finish(self):
        """Waits for sampler to end by itself, and returns the profile."""
        assert self.wait() == 0, self.messages
        profile = Profile.load(self.path)
        profile.messages, profile.path = self.messages, self.path
        return profile

    def stop(self, number=signal.SIGINT):
        self.signal(number)
        return self.finish()


class Lab:
    def __init__(self, directory):
        self.directory = directory
        self._processes = []

    def spawn(self, *command, **options):
        self._processes.append(Process(command, **{"cwd": self.directory, **options}))
        return self._processes[-1]

    def launch(self, *command, **options):
        """Starts a program and waits for its line "ready"."""
        process = self.spawn(*command, **options)
        while process.read_line() != "ready":
            pass
        return process

    def target(self, source, *arguments, flags=(), compiler="cc", **options):
        return self.launch(build(source, *flags, compiler=compiler), *arguments, **options)

    def recorder(self, target, *arguments, **options):
        """Starts recording a Process or a PID; with None, whatever the arguments name."""
        path = self.directory / f"profile-{len(self._processes)}.pb.gz"
        path.unlink(missing_ok=True)  # After close() the name repeats, and would fool a wait.
        which = [] if target is None else ["-p", getattr(target, "pid", target)]
        self._processes.append(Recorder([*which, *arguments], path,
                                        **{"cwd": self.directory, **options}))
        return self._processes[-1]

    def record(self, target, *arguments, samples=100, keep=None, rate=999, **options):
        """Records until there are enough samples that `keep` accepts, however long that takes."""
        recorder = self.recorder(target, "-F", rate, *arguments, **options)
        return recorder.wait_for_samples(samples, keep).stop()

    def sampler(self, *arguments, wrapper=(), **options):
        """Runs sampler to its end; gives returncode, stdout and stderr."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options = {"cwd": self.directory, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "text": True, "timeout": PATIENCE_S, **options}
        return subprocess.run([*map(str, wrapper), SAMPLER, *map(str, arguments)], **options)

    def close(self):
        while self._processes:
            self._processes.pop().end()
