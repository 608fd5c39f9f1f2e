import gzip

import pytest

from harness.profiles import message, pprof, read, refusal, stacks

HEAP = pprof([(["main", "grow"], [2, 4096], {"bytes": 2048, "span": "x"}),
              (["main"], [1, -16], {}),
              (["main", "grow"], [1, 2048], {"bytes": 2048, "span": "x"})],
             ["objects/count", "space/bytes"], ("space/bytes", 512), ["command: app", "a note"])
MINIMAL = message((6, ""), (6, "n"), (1, message((1, 1), (2, 1))))


@pytest.mark.parametrize("data", [HEAP, gzip.compress(HEAP), gzip.compress(gzip.compress(HEAP)),
                                  HEAP + message((99, "from the future"), (98, 5))],
                         ids=["bare", "gzip", "twice", "unknown-fields"])
def test_a_profile_keeps_its_own_types_labels_and_comments(lab, data):
    profile = read(lab, data)
    assert profile.types == [("objects", "count"), ("space", "bytes")]
    assert (profile.period_type, profile.period) == (("space", "bytes"), 512)
    assert profile.default_type == "space" and profile.comments == ["command: app", "a note"]
    assert [(sample.names, sample.values, sample.labels) for sample in profile.samples] == [
        (["grow", "main"], {"objects": 3, "space": 6144}, {"bytes": 2048, "span": "x"}),
        (["main"], {"objects": 1, "space": -16}, {})]
    assert profile.samples[0].frames[0].system_name == ""


def test_a_mangled_name_is_demangled(lab):
    frame = read(lab, pprof([(["_ZN2ns5Class6methodEv"], [1], {})])).samples[0].frames[0]
    assert (frame.name, frame.system_name) == ("ns::Class::method", "_ZN2ns5Class6methodEv")


def test_a_sample_without_frames_still_counts(lab):
    assert stacks(read(lab, pprof([([], [5], {})]))) == {"[unknown]": 5}


def test_a_file_cut_before_its_strings_gives_its_values(lab):
    profile = read(lab, HEAP[:HEAP.index(b"objects") + 3])
    assert profile.total("value2") == 6128
    assert "cut short" in profile.messages and "names were lost" in profile.messages


@pytest.mark.parametrize("rest, cause", [
    (b"\x0b" + bytes(30), "at offset 11: this is not a field"),
    (message((2, 5)), "at offset 11: this is not a field"),
    (message((2, b"\x0a\x05\x01")), "at offset 11: a Sample is damaged"),
    (message((2, message((1, 9), (2, 1)))), "at offset 11: location 9 is used but never defined"),
    (message((2, message((2, 1), (2, 1)))), "at offset 11: a sample has 2 values for 1"),
    (message((5, message((1, 4))), (5, message((1, 4)))), "at offset 15: a Function has the rep"),
    (message((4, b"")), "at offset 11: a Location has the reserved id 0"),
    (message((13, 44)), "string 44 is used but never defined"),
    (message((9, 1), (9, 1)), "a second profile starts here"),
    (message(*[(1, b"")] * 16), "over the limit of 16 sample types"),
    (message(*[(2, message((2, 1 << 62)))] * 3), "add up to over 2^62"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_is_refused_with_its_offset(lab, rest, cause):
    assert cause in refusal(lab, MINIMAL + rest)


def test_a_wrong_checksum_is_refused(lab):
    data = bytearray(gzip.compress(HEAP))
    data[-6] ^= 1
    assert "gzip data is damaged at or before offset" in refusal(lab, bytes(data))
