"""The Python interpreters to test on, and the Python frames of samples."""
import http.client
import os
import re
import socket
import threading
from pathlib import Path

import pytest

from harness.lab import ROOT, TARGETS, need, wait_for

SCRIPTS = TARGETS / "python"
SYSTEM = "system"
FETCHED = ["3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]


def on(*versions):
    """Runs a test with `python` set to each of these versions."""
    marked = [pytest.param(version, marks=[] if version == SYSTEM else [pytest.mark.fetched])
              for version in versions]
    return pytest.mark.parametrize("python", marked)


def fetched(environment, program):
    path = ROOT / "build/conda" / environment / "bin" / program
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run scripts/fetch-pythons")
    return path


def interpreter(version):
    if version == SYSTEM:
        return Path(need("/usr/bin/python3"))
    return fetched(f"python-{version}", "python3")


def start(lab, version, script, *arguments, wrapper=()):
    return lab.launch(*wrapper, interpreter(version), "-B", SCRIPTS / script, *arguments)


def lines_with(script, word):
    """For each comment `# WORD X` in the script, its line's number and X."""
    text = (SCRIPTS / script).read_text(encoding="utf-8")
    return {number: match[1] for number, line in enumerate(text.splitlines(), 1)
            if (match := re.search(rf"# {word} (\w+)$", line))}


def line_at(script, mark):
    return next(number for number, name in lines_with(script, "at").items() if name == mark)


def python_frames(sample):
    """The leaf first, without markers such as [garbage collection]."""
    return [frame for frame in sample.frames
            if frame.mapping and frame.mapping.path == "[language:python]" and frame.file]


def plain_names(sample):
    return [frame.name.split(".")[-1] for frame in python_frames(sample)]


def running(name):
    return lambda sample: name in plain_names(sample)


def parked(sample):
    return sample.labels.get("state") == "parked"


class Shop:
    """gunicorn with two gevent workers on a port of its own, and clients that keep it busy."""

    def __init__(self, lab, clients=8):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port, number = listener.getsockname()[1], listener.fileno()
            self.master = lab.spawn(need("gunicorn"), "-k", "gevent", "-w", "2", "--chdir", SCRIPTS,
                                    "-b", f"fd://{number}", "--log-level", "error", "shop:app",
                                    pass_fds=[number],
                                    env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"})
        self.get("/")
        self._done = threading.Event()
        self._clients = [threading.Thread(target=self._browse) for _ in range(clients)]

    def get(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)
        try:
            connection.request("GET", path)
            return connection.getresponse().read()
        finally:
            connection.close()

    def backend_share(self):
        """Of the time that requests wait, as a worker that has served some measures it."""
        return wait_for(lambda: float(self.get("/share")))

    def _browse(self):
        while not self._done.is_set():
            self.get("/")

    def __enter__(self):
        for client in self._clients:
            client.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for client in self._clients:
            client.join()
