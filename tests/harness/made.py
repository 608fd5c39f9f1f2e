"""Makes pprof files with exactly known contents, for the tests of views."""
import re

from harness.profiles import message, varint

MS = 1_000_000
RECORDED = [("samples", "count"), ("cpu", "nanoseconds"), ("wall", "nanoseconds")]
HOSTILE = ["</script><b>;x", "\x1b[2J\x1b]0;title\x07", "<!--<script>", "]]>&amp;\"'\\",
           "line\nbreak\u202e\uffff"]


def _field(number, value):
    return message((number, value))


class Made:
    """
    A stack is the root first: a list of frames, or text with ";" between them. A frame is
    "name", "name@file:line", either with " in MAPPING", and "outer+inlined" for several at once.
    """

    def __init__(self, types=RECORDED, default="cpu", seconds=10, period=10 * MS, comments=()):
        self._numbers = {kind: {} for kind in (3, 4, 5, 6)}
        self._parts = []
        self._string("")
        self._is_recorded = types == RECORDED
        self._parts += [_field(1, self._value_type(*each)) for each in types]
        self._parts += [_field(13, self._string(comment)) for comment in comments]
        self._parts.append(message((10, int(seconds * 1000 * MS)), (12, period),
                                   (11, self._value_type("cpu", "nanoseconds")),
                                   (14, self._string(default))))

    def _string(self, text):
        if text not in self._numbers[6]:
            self._numbers[6][text] = len(self._numbers[6])
            self._parts.append(_field(6, text.encode()))
        return self._numbers[6][text]

    def _value_type(self, name, unit):
        return message((1, self._string(name)), (2, self._string(unit)))

    def _numbered(self, kind, key, pairs):
        """The id of a mapping, location or function; pairs() gives a new one's other fields."""
        if key not in self._numbers[kind]:
            number = self._numbers[kind][key] = len(self._numbers[kind]) + 1
            self._parts.append(_field(kind, message((1, number), *pairs())))
        return self._numbers[kind][key]

    def _line(self, text):
        name, file, line = re.fullmatch(r"(.*?)(?:@(.*):(\d+))?", text, re.S).groups("")
        function = self._numbered(5, (name, file), lambda: [(2, self._string(name)),
                                                            (4, self._string(file))])
        return message((1, function), (2, int(line or 0)))

    def _location(self, frame):
        def pairs():
            names, _, path = frame.partition(" in ")
            mapping = path and self._numbered(3, path, lambda: [(5, self._string(path)), (7, 1)])
            return [(2, mapping or 0), *((4, self._line(each)) for each in names.split("+")[::-1])]

        return self._numbered(4, frame, pairs)

    def add(self, stack, *values, **labels):
        """In a recording's columns the values are CPU and wall time in ms; wall is optional."""
        if self._is_recorded:
            values = [values[-1] // 10, values[0] * MS, values[-1] * MS]
        frames = stack.split(";") if isinstance(stack, str) else stack
        self._parts.append(_field(2, message(
            (1, b"".join(varint(self._location(frame)) for frame in reversed(frames))),
            (2, b"".join(map(varint, values))),
            *((3, message((1, self._string(key)),
                          (3, value) if isinstance(value, int) else (2, self._string(value))))
              for key, value in labels.items()))))
        return self

    def save(self, path):
        path.write_bytes(b"".join(self._parts))
        return path


def shop(**options):
    """1 s of CPU time and 3 s of wall time, in three threads of two processes."""
    main = {"pid": 10, "process_name": "shop", "tid": 10, "thread_name": "main"}
    idle = {**main, "tid": 11, "thread_name": "idle"}
    script = {"pid": 20, "process_name": "python", "tid": 20, "thread_name": "script"}
    start = "main@shop.c:5 in /bin/shop"
    return (Made(**options)
            .add(f"{start};parse@parse.c:10;parse@parse.c:10;lex@lex.c:7+peek@lex.h:3", 400, **main)
            .add(f"{start};parse@parse.c:20", 100, **main)
            .add(f"{start};render@render.c:30;lex@lex.c:8", 200, **main)
            .add(f"{start};wait;schedule in [kernel]", 0, 2000, **idle)
            .add("handle@/app/views.py:12 in [language:python]", 300, **script))


def hostile():
    """Every name that a profile can hold is one that would do harm if it were not kept as text."""
    made = Made([(name, name) for name in HOSTILE[:2]], HOSTILE[0], comments=HOSTILE)
    for number, name in enumerate(HOSTILE, 1):
        made.add(["main", f"{name}@{name}:1 in {name}"], 10 - number, 1, pid=number, tid=number,
                 process_name=name, thread_name=name)
    return made


def converted(lab, made, suffix):
    """The path of the profile in the format of this suffix."""
    source = made.save(lab.directory / "made.pprof")
    done = lab.sampler("convert", source, "-o", source.with_suffix(suffix))
    assert done.returncode == 0, done.stderr
    return source.with_suffix(suffix)
