"""A reader of pprof files that shares no code with sampler."""
import gzip
from collections import defaultdict, namedtuple

Mapping = namedtuple("Mapping", "path build_id start limit offset")
Frame = namedtuple("Frame", "name system_name file line address mapping inlined")


def _varint(data, at):
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            return value, at


def _fields(data):
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = _varint(data, at)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        else:
            assert tag & 7 == 0
        fields[tag >> 3].append(value)
    return fields


def _last(fields, number):
    return fields[number][-1] if fields[number] else 0


def _numbers(values):
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            number, at = _varint(value, at)
            yield number


def _signed(number):
    return number - (1 << 64) if number >> 63 else number


def table_ids(gzipped):
    """The ids of the mappings, of the locations and of the functions, each in written order."""
    top = _fields(gzip.decompress(gzipped))
    return [[_last(_fields(entry), 1) for entry in top[table]] for table in (3, 4, 5)]


class Sample:
    def __init__(self, frames, values, labels):
        self.frames = frames  # The leaf first, with an entry for each inlined function.
        self.names = [frame.name for frame in frames]
        self.values = values
        self.labels = labels

    @property
    def complete(self):
        return self.names[-1] != "[truncated]"

    def has(self, name):
        return name in self.names

    def __repr__(self):
        return f"{' < '.join(self.names[:40])} {self.values} {self.labels}"


class Profile:
    def __init__(self, data):
        top = _fields(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
        self._strings = [text.decode() for text in top[6]]
        self.types = [self._value_type(each) for each in top[1]]
        self.period_type = self._value_type(_last(top, 11) or b"")
        self.start_ns, self.duration_ns, self.period = (_last(top, n) for n in (9, 10, 12))
        self.default_type = self._text(top, 14)
        self.comments = [self._strings[index] for index in _numbers(top[13])]
        mappings = {_last(m, 1): Mapping(self._text(m, 5), self._text(m, 6), _last(m, 2),
                                         _last(m, 3), _last(m, 4)) for m in map(_fields, top[3])}
        self.mappings = list(mappings.values())
        functions = {_last(f, 1): [self._text(f, n) for n in (2, 3, 4)]
                     for f in map(_fields, top[5])}
        locations = {}
        for location in map(_fields, top[4]):
            lines = [_fields(line) for line in location[4]]
            locations[_last(location, 1)] = [
                Frame(*functions[_last(line, 1)], _last(line, 2), _last(location, 3),
                      mappings.get(_last(location, 2)), line is not lines[-1]) for line in lines]
        self.samples = [
            Sample([frame for id_ in _numbers(sample[1]) for frame in locations[id_]],
                   {name: _signed(value)
                    for (name, _), value in zip(self.types, _numbers(sample[2]))},
                   {self._text(label, 1): self._text(label, 2) or _signed(_last(label, 3))
                    for label in map(_fields, sample[3])})
            for sample in map(_fields, top[2])]

    @classmethod
    def load(cls, path):
        with open(path, "rb") as file:
            return cls(file.read())

    def _text(self, fields, number):
        return self._strings[_last(fields, number)]

    def _value_type(self, data):
        fields = _fields(data)
        return self._text(fields, 1), self._text(fields, 2)

    def where(self, keep=None):
        return [sample for sample in self.samples if not keep or keep(sample)]

    def total(self, value, keep=None):
        return sum(sample.values[value] for sample in self.where(keep))

    def count(self, keep=None):
        return self.total("samples", keep)

    def share(self, value, keep, among=None):
        """The part of `value` in the samples that `keep` accepts, of those that `among` does."""
        return sum(s.values[value] for s in self.where(among) if keep(s)) / self.total(value, among)

    def labels(self, key, keep=None):
        return {sample.labels[key] for sample in self.where(keep) if key in sample.labels}

    def __repr__(self):
        hottest = sorted(self.samples, key=lambda s: -next(iter(s.values.values())))[:12]
        return "\n".join(map(str, hottest + self.comments))
