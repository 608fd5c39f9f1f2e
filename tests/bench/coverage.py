"""Complete and misnamed stacks on real programs under load, beside perf --call-graph dwarf.

A name is checked without sampler's code: binutils must put the frame's address inside a function
that has the name, or for `module+0xSTART`, inside the CFI entry that starts there.
"""
import functools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from bench import Figure
from harness.lab import TARGETS, need, wait_for
from harness.pprof import Profile
from harness.stacks import cfi_function

SECONDS = 4
RATE = 499
ROOTS = re.compile(r"_start|_dl_start_user|_*clone3?|__GI___clone3?")

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{ access_log off; gzip on; gzip_types *; keepalive_requests 1000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .; server {{ listen unix:{0}/nginx.sock; root {0}; }} }}
"""


def output(*command):
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.DEVNULL, errors="replace").stdout


def repeat(lab, command):
    return lab.spawn("sh", "-c", f"while {command}; do :; done", stdout=subprocess.DEVNULL)


def start_redis(lab):
    server = lab.spawn(need("redis-server"), "--port", 0, "--unixsocket", "redis.sock",
                       "--save", "", stdout=subprocess.DEVNULL)
    wait_for((lab.directory / "redis.sock").exists)
    return server, repeat(lab, "redis-benchmark -s redis.sock -q -n 20000 -P 8")


def start_nginx(lab):
    (lab.directory / "nginx.conf").write_text(NGINX.format(lab.directory))
    shutil.copy(__file__, lab.directory / "page")
    server = lab.spawn(need("nginx"), "-p", lab.directory, "-e", "stderr", "-c", "nginx.conf")
    wait_for((lab.directory / "nginx.sock").exists)
    return server, repeat(lab, f"{need('curl')} -s --compressed --unix-socket nginx.sock "
                               "'http://localhost/page?[1-5000]'")


def start_postgres(lab):
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
    home = lab.directory / "postgres"
    home.mkdir()
    lab.directory.chmod(0o755)
    home.chmod(0o777)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert lab.spawn(*user, tools / "initdb", "-NU", "bench", home / "data", **quiet).wait() == 0
    server = lab.spawn(*user, tools / "postgres", "-F", "-D", home / "data", "-k", home, "-h", "",
                       **quiet)
    client = [tools / "pgbench", "-h", home, "-U", "bench", "postgres"]
    wait_for(lambda: lab.spawn(*client, "-i", **quiet).wait() == 0)
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children")
    idle = len(children.read_text().split())
    load = lab.spawn(*client, "-c", 2, "-T", 600, **quiet)
    wait_for(lambda: len(children.read_text().split()) > idle)
    return server, load


def start_rust(lab):
    subprocess.run([need("rustc"), "-O", "-o", lab.directory / "words", TARGETS / "words.rs"],
                   check=True)
    return (lab.launch("./words"),)


@functools.lru_cache(maxsize=None)
def describe(path):
    """A file's segments, and each symbol's ranges."""
    segments = [[int(field, 16) for field in fields] for fields in re.findall(
        r"LOAD +(\w+) (\w+) \w+ (\w+)", output("readelf", "-lW", path))]
    build_id = re.search(r"Build ID: (\w\w)(\w+)", output("readelf", "-n", path))
    debug = ["/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups())] if build_id else []
    symbols = {}
    for start, size, name in re.findall(r"^ *\d+: (\w+) +(\w+) \w+ +\w+ +\w+ +\d+ ([^@\s]+)",
                                        output("readelf", "-sW", path, *debug), re.M):
        for alias in (name, name.split(".")[0]):
            symbols.setdefault(alias, []).append((int(start, 16), int(size, 0)))
    return segments, symbols


def is_misnamed(frame):
    """None for the vDSO and PLT entries, of which binutils cannot tell."""
    if frame.inlined or not frame.mapping or "@plt" in frame.name or \
            not os.path.isfile(frame.mapping.path):
        return None
    segments, symbols = describe(frame.mapping.path)
    offset = frame.address - frame.mapping.start + frame.mapping.offset
    address = next(offset - at + start for at, start, size in segments if 0 <= offset - at < size)
    unnamed = re.search(r"\+0x(\w+)$", frame.name)
    if unnamed:
        return int(unnamed[1], 16) != (cfi_function(frame.mapping.path, address) or address)
    return not any(0 <= address - start < (size or 256)
                   for start, size in symbols.get(frame.system_name or frame.name, []))


def perf_share(lab, arguments):
    """The percentage of perf's samples that end in a root."""
    data = lab.directory / "perf.data"
    output("perf", "record", "-Nqo", data, "-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf",
           *arguments)
    stacks = output("perf", "script", "-i", data, "--no-inline", "-F", "tid,ip,sym,dso")
    roots = [re.match(r"\s*(\w+) (\S+).* \((.*)\)$", block.strip().splitlines()[-1])
             for block in stacks.split("\n\n") if block.strip()]

    def is_root(address, name, path):
        entry = re.search(r"Entry point address: +(\w+)", header(path))
        return ROOTS.fullmatch(name) or entry and any(
            0 <= int(address, 16) - at + start - int(entry[1], 16) < 80
            for at, start, _ in describe(path)[0])

    return 100 * sum(bool(root and is_root(*root.groups())) for root in roots) / max(len(roots), 1)


@functools.lru_cache(maxsize=None)
def header(path):
    return output("readelf", "-h", path) if os.path.isfile(path) else ""


def measure(lab, name, ours, perfs):
    path = lab.directory / f"{name}.pb.gz"
    done = lab.sampler("-q", "-F", RATE, "-o", path, "--children", *ours)
    assert done.returncode == 0, done.stderr
    profile = Profile.load(path)
    peer = f"; perf {perf_share(lab, perfs):.2f}%" if shutil.which("perf") else ""

    def runs(sample):
        return sample.labels.get("state") in ("running", "runnable")

    for kind, keep in (("all", None), ("running", runs)):
        yield Figure(f"Complete stacks, {name}, {kind} threads",
                     100 * profile.share("samples", lambda sample: sample.complete, keep), "%",
                     at_least=99.9, detail=f"of {profile.count(keep)}{peer if keep else ''}")
    verdicts = {frame: is_misnamed(frame)
                for frame in {frame for sample in profile.samples for frame in sample.frames}}
    wrong = [frame.name for frame in verdicts if verdicts[frame]]
    checked = sum(verdict is not None for verdict in verdicts.values())
    yield Figure(f"Misnamed frames, {name}", len(wrong), at_most=0,
                 detail=f"of {checked} {' '.join(wrong[:8])}")


def run(lab):
    for name, start in (("redis-server", start_redis), ("nginx", start_nginx),
                        ("postgres", start_postgres), ("Rust", start_rust)):
        server, *load = start(lab)
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        yield from measure(lab, name, ["-d", SECONDS, "-p", server.pid],
                           ["-p", ",".join([str(server.pid), *children]), "--", "sleep", SECONDS])
        for process in load:
            process.end()
        server.signal(signal.SIGINT)  # Killed, postgres would leave its shared memory behind.
        server.wait()
        lab.close()
    source = lab.directory / "heavy.cc"
    source.write_text('#include <regex>\nbool f(char *s) { return regex_match(s, std::regex(s)); }')
    command = ["--", need("g++"), "-O2", "-c", source, "-o", lab.directory / "heavy.o"]
    yield from measure(lab, "g++", command, command)
