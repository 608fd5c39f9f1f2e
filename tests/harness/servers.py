"""Strict stand-ins for Pyroscope, Parca and the Datadog agent, on loopback.

Each check is one that the real server makes: Pyroscope's ingest handler, label set parser and
default limits; Parca's WriteRaw normalizer; and the form that Datadog's own profilers send.
"""
import base64
import datetime
import email
import gzip
import http.server
import json
import re
import socket
import socketserver
import struct
import threading
import time
from collections import namedtuple
from urllib.parse import parse_qs, urlsplit

from harness.pprof import Profile, table_ids

Upload = namedtuple("Upload", "profile labels headers")


def pyroscope(url, headers, body):
    assert url.path.endswith("/ingest"), "404 page not found"
    query = {key: value for key, [value] in parse_qs(url.query, strict_parsing=True).items()}
    assert query["format"] == "pprof" and "multipart" not in headers["Content-Type"]
    name, pairs = re.fullmatch(r"([\w./-]+)\{([^}]*)\}", query["name"], re.A).groups()
    labels = dict(pair.split("=", 1) for pair in pairs.split(","))
    assert len(labels) <= 30 and all(re.fullmatch(r"[\w.]{1,1024}", key, re.A) for key in labels)
    assert all(len(value.encode()) <= 2048 for value in labels.values())
    assert len(gzip.decompress(body)) <= 2_000_000, "over the burst limit"
    profile = Profile(body)
    assert len(profile.samples) <= 16000
    assert all(sum(not frame.inlined for frame in s.frames) <= 1000 for s in profile.samples)
    assert -600 < time.time() - profile.start_ns / 1e9 < 3600, "outside the ingestion window"
    assert int(query["from"]) <= profile.start_ns // 10**9 <= int(query["until"])
    types = [name for name, _ in profile.types]
    assert not any("-" in each for each in types)
    metric = "wall" if "wall" in types else "process_cpu" if "cpu" in types else types[-1]
    return profile, {"service_name": name, **labels, "__name__": metric}


def parca(url, headers, body):
    assert url.path.endswith("/api/profiles/writeraw"), "not found"
    assert headers["Content-Type"] == "application/json" and len(body) <= 64 << 20
    request = json.loads(body)
    assert set(request) <= {"series", "normalized"}
    [series] = request["series"]
    pairs = [(label["name"], label["value"]) for label in series["labels"]["labels"]]
    labels = dict(pairs)
    assert len(labels) == len(pairs), "duplicate label name"
    assert labels["__name__"] and all(re.fullmatch(r"[a-zA-Z_]\w*", key, re.A) for key in labels)
    [sample] = series["samples"]
    raw = base64.b64decode(sample["rawProfile"], validate=True)
    assert all(ids == list(range(1, len(ids) + 1)) for ids in table_ids(raw)), "ids out of order"
    profile = Profile(raw)
    assert profile.start_ns and not any(set(s.labels) & set(labels) for s in profile.samples)
    return profile, labels


def datadog(url, headers, body):
    assert url.path == "/profiling/v1/input", "404 page not found"
    form = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() +
                                    body)
    assert form.get_content_type() == "multipart/form-data" and not form.defects
    parts = {(part.get_param("name", header="Content-Disposition"), part.get_filename()):
             part.get_payload(decode=True) for part in form.get_payload()}
    event = json.loads(parts.pop(("event", "event.json")))
    assert (event["version"], event["family"]) == ("4", "native")
    [name] = event["attachments"]
    assert list(parts) == [(name, name)]
    profile = Profile(parts[name, name])
    start, end = (datetime.datetime.strptime(event[key][:26] + event[key][29:],
                                             "%Y-%m-%dT%H:%M:%S.%f%z") for key in ("start", "end"))
    assert abs(start.timestamp() - profile.start_ns / 1e9) < 1e-3
    assert abs((end - start).total_seconds() - profile.duration_ns / 1e9) < 1e-3
    return profile, dict(tag.split(":", 1) for tag in event["tags_profiler"].split(","))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, text="", headers=()):
        self.send_response(status)
        for header in (*dict(headers).items(), ("Content-Length", len(text.encode()))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_POST(self):
        stand_in = self.server.stand_in
        body = self.rfile.read(int(self.headers["Content-Length"]))
        stand_in.request_times.append(time.monotonic())
        fault = stand_in.faults.pop(0) if stand_in.faults else stand_in.lasting_fault
        if fault == "hang":
            stand_in.closing.wait()
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault:
            return self.answer(*fault)
        else:
            return self.take(stand_in, body)
        self.close_connection = True

    def take(self, stand_in, body):
        try:
            profile, labels = stand_in.check(urlsplit(self.path), self.headers, body)
        except Exception as error:
            return self.answer(422, repr(error))
        if stand_in.keeps:
            stand_in.uploads.append(Upload(profile, labels, self.headers))
        self.answer(200, "{}")


class StandIn:
    """`faults` are used up first: "hang", "reset", or the arguments of Handler.answer()."""

    def __init__(self, check, unix_path=None, tls=None):
        self.check, self.keeps = check, True
        self.uploads, self.request_times, self.faults, self.lasting_fault = [], [], [], None
        self.closing = threading.Event()
        if unix_path:
            self._server = socketserver.ThreadingUnixStreamServer(str(unix_path), Handler)
            self.url = f"unix://{unix_path}"
        else:
            self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
            self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_address[1]}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.daemon_threads = True
        self._server.handle_error = lambda *_: None
        self._server.stand_in = self
        self.address = f"{check.__name__}+{self.url}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
