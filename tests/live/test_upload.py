"""Profiles reach strict stand-ins for the servers, or else the disk."""
import base64
import os
import signal
import socket
import ssl
import subprocess
import tempfile

import pytest

from harness import servers
from harness.lab import SAMPLER, need, need_root, wait_for
from harness.pprof import Profile
from harness.system import states

KINDS = [servers.pyroscope, servers.parca, servers.datadog]
PATIENT = ["--upload-timeout", "60"]


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def serve():
    started = []

    def start(check, **options):
        started.append(servers.StandIn(check, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


def total(profiles, column):
    return sum(sample.values.get(column, 0) + sample.values.get(column + "-time", 0)
               for profile in profiles for sample in profile.samples)


def arrived(server):
    return [upload.profile for upload in server.uploads]


def saved(lab):
    return [Profile.load(path) for path in lab.directory.glob("sampler-undelivered/*")]


def recorded(lab):
    return [Profile.load(path) for path in lab.directory.glob("profile-*.pb.gz")]


def send(lab, address, *arguments, stacks="main;work 3\n", **options):
    (lab.directory / "in.folded").write_text(stacks)
    return lab.sampler("convert", "in.folded", "--upload", address, *arguments, **options)


def test_each_server_gets_all_the_cpu_and_wall_time(lab, serve):
    stand_ins = [serve(check) for check in KINDS]
    uploads = [word for server in stand_ins for word in ("--upload", server.address)]
    recorder = lab.recorder(lab.target("scenes.c", "busy"), "--every", "0.2", *uploads, *PATIENT)
    wait_for(lambda: all(total(arrived(server), "cpu") > 2 * 10**8 for server in stand_ins),
             lambda: recorder.messages)
    recorder.signal(signal.SIGINT)
    assert recorder.wait() == 0, recorder.messages
    for server in stand_ins:
        for column in ("cpu", "wall"):
            assert total(arrived(server), column) == total(recorded(lab), column)
        labels = server.uploads[0].labels
        assert labels.get("service_name", labels.get("service")) == "scenes"
        assert labels["host"] == socket.gethostname()
        assert f"profiles to {server.address}" in recorder.messages
    assert {(upload.labels["__name__"], *upload.profile.types) for upload in stand_ins[0].uploads
            } == {("process_cpu", ("cpu", "nanoseconds")), ("wall", ("wall", "nanoseconds"))}


def test_without_an_output_no_file_is_written(lab, serve):
    server = serve(servers.parca)
    done = lab.sampler("-p", lab.target("scenes.c", "idle").pid, "-d", "0.1", "--upload",
                       server.address, *PATIENT)
    assert done.returncode == 0 and total(arrived(server), "wall") >= 10**8
    assert not list(lab.directory.iterdir())


def test_the_datadog_agent_is_reached_through_its_socket(lab, serve):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        server = serve(servers.datadog, unix_path=short + "/apm.socket")
        assert send(lab, server.address, *PATIENT).returncode == 0
    assert arrived(server)[0].samples[0].names == ["work", "main"]


def test_a_large_profile_is_split_and_deep_stacks_keep_their_leaves(lab, serve):
    server = serve(servers.pyroscope)
    stacks = "".join(f"main;a{i % 200};b{i // 200} 1\n" for i in range(17000))
    stacks += "".join(f"main;{'long' * 200}{i} 1\n" for i in range(3000))
    done = send(lab, server.address, *PATIENT, stacks=stacks + "deep;" * 1500 + "leaf 1\n")
    assert done.returncode == 0, done.stderr
    assert len({profile.start_ns for profile in arrived(server)}) == len(server.uploads) > 2
    assert total(arrived(server), "samples") == 20001
    [deep] = [s for profile in arrived(server) for s in profile.where(lambda s: s.has("leaf"))]
    assert deep.names == ["leaf"] + ["deep"] * 998 + ["[truncated]"]


@pytest.mark.parametrize("check, expected", zip(KINDS, [
    'a_b=c_ &x=%41"\\é__X: y', 'a,b=c} &x=%41"\\é\r\nX: y', 'a_b=c} &x=%41"\\é__X: y']))
def test_labels_stay_text(lab, serve, check, expected):
    server = serve(check)
    done = send(lab, server.address, "--label", 'odd=a,b=c} &x=%41"\\é\r\nX: y', "--label",
                "service_name=my {app}", *PATIENT)
    assert done.returncode == 0, done.stderr
    [upload] = server.uploads
    assert upload.labels["odd"] == expected and "X" not in upload.headers


@pytest.mark.parametrize("text", [
    "TOKEN=s3cret\nTENANT=blue\n",
    "\ufeff# mine\r\n\r\ntoken = \"s3cret\" \r\nexport SAMPLER_TENANT='blue'",
    "PARCA_TOKEN=other\nTOKEN=common\nPYROSCOPE_TOKEN=s3cret\nTENANT=blue\n",
    "# mine\rTOKEN=s3cret\rTENANT=blue\r",
])
def test_secrets_come_from_a_file(lab, serve, text):
    server = serve(servers.pyroscope)
    (lab.directory / "auth").write_bytes(text.encode())
    assert send(lab, server.address, "--upload-auth", "auth", *PATIENT).returncode == 0
    headers = server.uploads[0].headers
    assert (headers["Authorization"], headers["X-Scope-OrgID"]) == ("Bearer s3cret", "blue")


def test_secrets_from_a_pipe_reach_every_server(lab, serve):
    first, second = serve(servers.parca), serve(servers.pyroscope)
    done = send(lab, first.address, "--upload", second.address, "--upload-auth", "/dev/stdin",
                *PATIENT, input="TOKEN='s3 #cret'\n")
    assert done.returncode == 0, done.stderr
    for server in (first, second):
        assert server.uploads[0].headers["Authorization"] == "Bearer s3 #cret"


@pytest.mark.parametrize("text, message", [
    ("", "holds no secret"),
    ("# mine\nTOKEN=\n", "holds no secret"),
    ("TOKEN=s3cret # new\n", "line 1: put a comment on a line of its own"),
    ("TOKEN=s3cret\r\n\r\nTOKEN=s3cret2\r\n", "line 3: TOKEN is given twice"),
])
def test_a_doubtful_file_of_secrets_is_refused(lab, serve, text, message):
    server = serve(servers.parca)
    done = send(lab, server.address, "--upload-auth", "/dev/stdin", input=text)
    assert done.returncode == 1 and message in done.stderr and "s3cret" not in done.stderr
    assert not server.request_times


SECRETS = {"SAMPLER_USER": "someone", "SAMPLER_PASSWORD": "s3cret:word"}
BASIC = "Basic " + base64.b64encode(b"someone:s3cret:word").decode()


def test_secrets_in_the_environment_reach_the_server_but_not_a_command(lab, serve):
    server = serve(servers.parca)
    command = lab.spawn(SAMPLER, "--upload", server.address, "--every", "0.1", *PATIENT,
                        "--", "sh", "-c", "echo [$SAMPLER_PASSWORD]; read line",
                        env={**os.environ, **SECRETS})
    assert command.read_line() == "[]"
    assert wait_for(lambda: server.uploads)[0].headers["Authorization"] == BASIC


def test_a_refusal_shows_the_reason_but_no_secret_and_is_not_retried(lab, serve):
    server = serve(servers.parca)
    server.lasting_fault = (401, f"no \033[2Jentry for s3cret:word with {BASIC}")
    done = send(lab, server.address, *PATIENT, env={**os.environ, **SECRETS})
    assert done.returncode == 1 and "HTTP 401: no \\x1b[2Jentry for *****" in done.stderr
    assert "s3cret" not in done.stderr and BASIC not in done.stderr
    assert len(server.request_times) == 1 and total(saved(lab), "samples") == 3


def test_a_redirect_is_not_followed(lab, serve):
    server, elsewhere = serve(servers.parca), serve(servers.parca)
    server.lasting_fault = (307, "", {"Location": elsewhere.url + "/api/profiles/writeraw"})
    done = send(lab, server.address, *PATIENT, env={**os.environ, **SECRETS})
    assert done.returncode == 1 and "Redirects are not followed" in done.stderr
    assert not elsewhere.request_times


def test_tls_is_verified_against_a_named_authority(lab, serve):
    subprocess.run([need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key", "-out", "ca",
                    "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
                   cwd=lab.directory, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab.directory / "ca", lab.directory / "key")
    server = serve(servers.parca, tls=context)
    done = send(lab, server.address, *PATIENT)
    assert done.returncode == 1 and "--upload-ca" in done.stderr and not server.request_times
    assert send(lab, server.address, "--upload-ca", "ca", *PATIENT).returncode == 0
    assert len(server.uploads) == 1


def test_retry_after_is_honoured(lab, serve):
    server = serve(servers.parca)
    server.faults = [(429, "slow down", {"Retry-After": "1"})]
    assert send(lab, server.address, *PATIENT).returncode == 0
    first, second = server.request_times
    assert second - first >= 1 and len(server.uploads) == 1


def test_through_an_outage_the_wall_time_arrives_or_is_saved(lab, serve):
    server = serve(servers.pyroscope)
    server.faults = [(503,), None, (429,), None, "reset", None, (400, "bad"), "hang", None]
    recorder = lab.recorder(lab.target("scenes.c", "busy"), "--every", "0.2", "--upload",
                            server.address, "--upload-timeout", "1")
    wait_for(lambda: not server.faults, lambda: recorder.messages)
    server.lasting_fault = "hang"
    requests = len(server.request_times)
    wait_for(lambda: len(server.request_times) > requests + 1)
    recorder.signal(signal.SIGTERM)
    assert recorder.wait() == 1
    assert "Saved in sampler-undelivered" in recorder.messages
    # A request that timed out on a slow machine may have arrived as well; its start tells.
    distinct = {(p.start_ns, *p.types): p for p in arrived(server) + saved(lab)}.values()
    assert arrived(server) and saved(lab)
    for column in ("wall", "cpu"):
        assert total(distinct, column) == total(recorded(lab), column)


def test_a_hanging_server_holds_up_neither_windows_nor_a_second_interrupt(lab, serve):
    server = serve(servers.datadog)
    server.lasting_fault = "hang"
    target = lab.target("scenes.c", "idle")
    wait_for(lambda: states(target.pid) == {"S"})
    recorder = lab.recorder(target, "--every", "0.1", "--upload", server.address,
                            "--upload-timeout", "1h")
    wait_for(lambda: server.request_times and len(list(lab.directory.glob("profile-*Z-*"))) > 5)
    wait_for(lambda: recorder.signal(signal.SIGINT) or not recorder.alive)
    assert recorder.wait() == 1
    assert total(saved(lab), "wall") == total(recorded(lab), "wall")


def test_a_saved_profile_is_sent_later_with_its_labels(lab, serve):
    server = serve(servers.pyroscope)
    server.faults = [(400, "not now"), (400, "not yet")]
    assert send(lab, server.address, "--label", "env=prod", "--label", "host=far", "--label",
                "service=shop", *PATIENT).returncode == 1
    for status in (1, 0):
        [path] = lab.directory.glob("sampler-undelivered/*")
        assert lab.sampler("convert", path, "--upload", server.address,
                           *PATIENT).returncode == status
    assert server.uploads[0].labels.items() >= {
        "env": "prod", "host": "far", "service_name": "shop"}.items()


def test_under_sudo_the_folder_of_undelivered_profiles_is_the_users(lab, serve):
    need_root()
    server = serve(servers.parca)
    server.lasting_fault = (400,)
    send(lab, server.address, "--undelivered", "kept/", *PATIENT,
         env={**os.environ, "SUDO_UID": "54321", "SUDO_GID": "54322"})
    [file] = (lab.directory / "kept").iterdir()
    assert {(path.stat().st_uid, path.stat().st_gid) for path in (file, file.parent)} == {
        (54321, 54322)}


def test_the_folder_of_undelivered_profiles_is_bounded(lab, serve):
    server = serve(servers.parca)
    server.lasting_fault = (400,)
    folder = lab.directory / "kept"
    folder.mkdir()
    for name in ("undelivered-01", "undelivered-011", "other"):
        with open(folder / name, "wb") as file:
            file.truncate(200_000_000)
    done = send(lab, server.address, "--undelivered", folder, *PATIENT)
    assert done.returncode == 1 and "Lost for want of room: 1." in done.stderr
    assert sorted(os.listdir(folder))[:2] == ["other", "undelivered-011"]


@pytest.mark.parametrize("arguments, status, message", [
    (["http://127.0.0.1:1"], 2, "give pyroscope+URL"),
    (["parca+ftp://127.0.0.1:1"], 2, "must be http://"),
    (["parca+http://me:s3cret@127.0.0.1:1"], 2, "--upload-auth"),
    (["parca+http://127.0.0.1:1", "--upload-ca", "none"], 1, "certificate authority"),
    (["parca+http://127.0.0.1:1", "--upload-auth", "none"], 1, "cannot read the secrets"),
    (["parca+http://127.0.0.1:1", "--upload-auth", "in.folded"], 1, "line 1: expected TOKEN="),
    (["parca+http://127.0.0.1:1", "--undelivered", "no/where"], 1, "--undelivered"),
])
def test_refusals(lab, arguments, status, message):
    done = send(lab, *arguments, stacks="s3cret 1\n")
    assert done.returncode == status and message in done.stderr and "s3cret" not in done.stderr
