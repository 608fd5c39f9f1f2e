"""--debuginfod, against Debian's server and against slow ones, all on loopback."""
import http.server
import os
import re
import shutil
import socket
import subprocess
import threading

import pytest

from harness.lab import PATIENCE_S, build, need, need_root, wait_for
from harness.symbols import build_id, keep_debug, strip

PRIVATE_URL = "http://127.0.0.1:8002"


def program():
    return build("named.c", "-g", "-static")  # One module, so one download.


def stripped_target(lab):
    return lab.launch(strip(program(), lab.directory / "server"))


def environment(lab, urls):
    return {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": urls,
            "DEBUGINFOD_CACHE_PATH": str(lab.directory / "cache")}


def is_named(sample):
    return sample.has("innermost")


def is_unnamed(sample):
    return sample.names[0].startswith("server+0x")


@pytest.fixture
def held_server(tmp_path):
    """Answers with the program's debug file, but only once `released` is set."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            server.released.wait(PATIENCE_S)
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body)

    body = keep_debug(program(), tmp_path / "served/debug").read_bytes()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.released = [], threading.Event()
        server.handle_error = lambda *ignored: None  # sampler may hang up.
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.released.set()
        server.shutdown()


def start_debuginfod(lab):
    """It listens on every interface, so it gets a network of its own, with only loopback.
    Returns the command that joins that network, once the server has the debug file."""
    def serves():
        assert server.alive
        shutil.rmtree(lab.directory / "cache", ignore_errors=True)  # It remembers misses.
        found = subprocess.run([*join, "debuginfod-find", "debuginfo", build_id(program())],
                               env=environment(lab, PRIVATE_URL), capture_output=True)
        return found.returncode == 0

    served = keep_debug(program(), lab.directory / "served/server.debug").parent
    server = lab.launch(need("unshare"), "-n", "sh", "-c", '"$0" link set lo up && echo ready && '
                        'exec "$@"', need("ip"), need("debuginfod"), "-d", "index", "-F", served,
                        env=environment(lab, ""))
    join = [need("nsenter"), "-n", "-t", str(server.pid)]
    wait_for(serves, "debuginfod")
    shutil.rmtree(lab.directory / "cache")
    return join


def test_debug_data_is_downloaded_and_the_download_is_announced(lab):
    need_root()
    profile = lab.record(stripped_target(lab), "--debuginfod", samples=5, keep=is_named,
                         wrapper=start_debuginfod(lab), env=environment(lab, PRIVATE_URL))
    assert f"missing debug data from {PRIVATE_URL}" in " ".join(profile.messages.split())
    assert any(re.search("debuginfod supplied.* server", text) for text in profile.comments)


def test_without_the_option_the_environment_causes_no_connection(lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        lab.record(stripped_target(lab), samples=5, keep=is_unnamed, env=environment(lab, url))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not (lab.directory / "cache").exists()


def test_sampling_goes_on_during_a_slow_download_and_later_samples_use_it(lab, held_server):
    recorder = lab.recorder(stripped_target(lab), "--debuginfod",
                            env=environment(lab, held_server.url))
    recorder.wait_for_samples(5, is_unnamed)
    held_server.released.set()
    profile = recorder.wait_for_samples(5, is_named).stop()
    assert any("debuginfod is slow to send" in text for text in profile.comments)


def test_interrupt_ends_a_download_that_hangs_and_passwords_stay_out(lab, held_server):
    url = held_server.url.replace("//", "//user:secret@")
    recorder = lab.recorder(stripped_target(lab), "--debuginfod", env=environment(lab, url))
    wait_for(lambda: held_server.requests, "the request")
    profile = recorder.stop()
    comments = " ".join(profile.comments)
    assert profile.count() and "debuginfod had not finished sending" in comments
    assert held_server.url in comments and "secret" not in comments + profile.messages


def test_option_without_a_server_says_so(lab):
    profile = lab.record(stripped_target(lab), "--debuginfod", samples=1, env=environment(lab, ""))
    assert any("DEBUGINFOD_URLS names no server" in text for text in profile.comments)
