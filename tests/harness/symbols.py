"""Prepares ELF files as distributions do, and names addresses with build/tools/symbolize."""
import re
import subprocess
from collections import namedtuple

from harness.lab import BUILD, PATIENCE_S, TARGETS, need

Line = namedtuple("Line", "name mangled file line")
Answer = namedtuple("Answer", "frames notes")


def tool(program, *arguments, **options):
    return subprocess.run([need(program), *map(str, arguments)], check=True, text=True,
                          stdout=subprocess.PIPE, **options).stdout


def symbols(program):
    """Addresses by name; MARK(x) gives the name "mark_x"."""
    rows = re.findall(r"^(\w+) \w (\S+)$", tool("nm", program), re.M)
    return {re.sub(r"^(mark_\w+)_\d+$", r"\1", name): int(address, 16) for address, name in rows}


def build_id(program):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]


def source_line(source, text):
    lines = (TARGETS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def parse_frames(row):
    fields = row.split("\t")
    return [Line(*fields[at:at + 3], int(fields[at + 3])) for at in range(0, len(fields), 4)]


def symbolize(program, addresses, *options):
    """For each address its frames, the innermost first; and the notes."""
    done = subprocess.run([BUILD / "tools/symbolize", *options, program], capture_output=True,
                          input="".join(f"{address:x}\n" for address in addresses), text=True,
                          timeout=PATIENCE_S)
    assert done.returncode == 0, done.stderr
    return Answer([parse_frames(row) for row in done.stdout.splitlines()], done.stderr)


def names(program, address, *options):
    return [frame.name for frame in symbolize(program, [address], *options).frames[0]]


def placed(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def strip(program, path, debuglink=None):
    link = [f"--add-gnu-debuglink={debuglink}"] if debuglink else []
    tool("objcopy", "--strip-all", *link, program, placed(path))
    return path


def keep_debug(program, path):
    tool("objcopy", "--only-keep-debug", program, placed(path))
    return path


def build_id_path(directory, program):
    identity = build_id(program)
    return directory / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
