"""Makes small profiles in other programs' formats, and runs `sampler convert`."""
import json
import struct
import subprocess
from collections import Counter

from harness.lab import BUILD, PATIENCE_S, need
from harness.pprof import Profile

FEED = BUILD / "tools/feed"


def feed(lab, *arguments, wrapper=(), **options):
    """Runs tests/tools/feed.c, which writes a made-up recording."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*map(str, wrapper), FEED, *map(str, arguments)], cwd=lab.directory,
                          timeout=PATIENCE_S, **options)


def convert(lab, data, *arguments):
    """Pipes bytes, text or JSON through `sampler convert`; stdout is bytes and stderr text."""
    if isinstance(data, (dict, list)):
        data = json.dumps(data)
    done = lab.sampler("convert", "-", "-o", "-", *arguments, text=False,
                       input=data.encode() if isinstance(data, str) else data)
    done.stderr = done.stderr.decode()
    return done


def written(lab, data, format_name, *arguments):
    done = convert(lab, data, "-f", format_name, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read(lab, data, *arguments):
    """What sampler makes of an input, as a Profile with `messages`."""
    done = convert(lab, data, *arguments)
    assert done.returncode == 0, done.stderr
    profile = Profile(done.stdout)
    profile.messages = done.stderr
    return profile


def refusal(lab, data, *arguments):
    done = convert(lab, data, *arguments)
    assert done.returncode == 1, done.stderr
    return done.stderr


def stacks(profile, value=None):
    """The value of each stack, written root first as in folded stacks."""
    totals = Counter()
    for sample in profile.samples:
        totals[";".join(reversed(sample.names))] += sample.values[value or profile.default_type]
    return {stack: total for stack, total in totals.items() if total}


def go_pprof(path, *arguments):
    """The file as `go tool pprof` read it."""
    done = subprocess.run([need("go"), "tool", "pprof", "-symbolize=none", "-proto", *arguments,
                           "-output=/dev/stdout", path], capture_output=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stderr
    return Profile(done.stdout)


def peak_megabytes(lab, *command):
    """Runs a command. GNU time is small, whereas a child of Python starts with Python's peak."""
    report = lab.directory / "peak"
    subprocess.run([need("time"), "-f", "%M", "-o", report, *map(str, command)], check=True,
                   cwd=lab.directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return int(report.read_text()) * 1024 / 1e6


def slots(numbers, shape="<Q"):
    return struct.pack(f"{shape[0]}{len(numbers)}{shape[1]}", *numbers)


def gperftools_records(records, shape="<Q"):
    return b"".join(slots([count, len(stack), *stack], shape) for count, stack in records)


def gperftools(records, maps="", shape="<Q"):
    """`records` are pairs of a count and addresses. The period is 10 ms."""
    return (slots([0, 3, 0, 10000, 0], shape) + gperftools_records(records, shape) +
            slots([0, 1, 0], shape) + maps.encode())


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def message(*fields):
    """Protobuf from pairs of a field's number and an int, text or bytes."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def pprof(samples, types=("samples/count",), period=("/", 0), comments=()):
    """
    `samples` are (names from the root, values, labels). As in Go's files the samples come first and
    the strings last; unlike in sampler's, nothing is packed and the ids are sparse.
    """
    strings, ids = {"": 0}, {}

    def text(string):
        return strings.setdefault(string, len(strings))

    def value_type(name):
        return message(*zip((1, 2), map(text, name.split("/"))))

    def label(key, value):
        return message((1, text(key)), (3, value) if isinstance(value, int) else (2, text(value)))

    fields = [(1, value_type(name)) for name in types]
    for names, values, labels in samples:
        fields.append((2, message(
            *((1, ids.setdefault(name, 7 + 1000 * len(ids))) for name in reversed(names)),
            *((2, value) for value in values),
            *((3, label(*each)) for each in labels.items()))))
    for name, id_ in ids.items():
        fields += [(4, message((1, id_), (4, message((1, id_))))),
                   (5, message((1, id_), (2, text(name)), (3, text(name))))]
    fields += [(11, value_type(period[0])), (12, period[1]), *((13, text(c)) for c in comments)]
    return message(*fields, *((6, string) for string in strings))


def recording(samples):
    """Like a file of sampler's, at 100 Hz. `samples` are (names, CPU ms, wall ms, labels)."""
    return pprof([(names, [1, int(cpu * 1e6), int(wall * 1e6)], labels)
                  for names, cpu, wall, labels in samples],
                 ["samples/count", "cpu/nanoseconds", "wall/nanoseconds"],
                 ("cpu/nanoseconds", 10_000_000))
