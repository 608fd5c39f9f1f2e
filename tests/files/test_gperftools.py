"""Legacy CPU profiles, and names for profiles that have only addresses."""
import os
import shutil
import subprocess

import pytest

from harness.lab import SAMPLER, build
from harness.profiles import (gperftools, gperftools_records, message, peak_megabytes, read,
                              refusal, slots, stacks, written)

MAPS = ("build=/absent\n"
        "00001000-00002000 r-xp 00003000 08:01 12   /absent/lib c.so.6\n"
        "00002000-00003000 rw-p 00004000 08:01 12   /absent/lib c.so.6\n"
        "00005000-00006000 r-xp 00000000 08:01 13   $build/app\n"
        "00007000-00008000: /absent/libshort.so (@100) ab12\n")
RECORDS = [(2, [0x1010, 0x5021]), (3, [0x7004, 0x7004, 0x2001]), (4, [0x1010, 0x5021])]


@pytest.mark.parametrize("shape", ["<I", ">I", "<Q", ">Q"])
def test_either_word_size_and_byte_order_is_read(lab, shape):
    profile = read(lab, gperftools(RECORDS, MAPS, shape))
    assert stacks(profile, "samples") == {"app+0x20;lib c.so.6+0x3010": 6,
                                          "0x2000;libshort.so+0x104": 3}
    assert (profile.total("cpu"), profile.period, profile.default_type) == (9e7, 1e7, "cpu")
    assert profile.mappings[0].path == "/absent/app"
    assert ("no name for 1 address in /absent/app: the binary is missing (No such file or "
            "directory). Name the profiled file with --binary") in profile.messages


def test_a_cut_file_gives_its_whole_records(lab):
    profile = read(lab, gperftools(RECORDS)[:-30])
    assert profile.count() == 5 and "cut short" in profile.messages


@pytest.mark.parametrize("record, cause", [([0, 2, 1, 1], "has no count"), ([1, 0], "no frames"),
                                           ([1, 1 << 40], "deeper than the limit")])
def test_damage_is_refused_with_its_offset(lab, record, cause):
    message = refusal(lab, slots([0, 3, 0, 10000, 0, 1, 1, 5, *record, 0, 1, 0]))
    assert "at offset 64" in message and cause in message


def test_memory_follows_the_distinct_stacks(lab, tmp_path):
    block = gperftools_records([(1, range(n, n + 120)) for n in range(1, 201)])
    (tmp_path / "big").write_bytes(gperftools([])[:40] + 200 * block + slots([0, 1, 0]))
    assert peak_megabytes(lab, SAMPLER, "convert", "big", "-o", "a.folded") < 24
    assert [line.split()[-1] for line in open(tmp_path / "a.folded")] == ["200"] * 200
    (tmp_path / "big").unlink()


class Profiled:
    """A copy of tests/targets/addresses.c, with the stack and the maps that it printed."""

    def __init__(self, directory, *flags):
        self.path = directory / "program"
        shutil.copy(build("addresses.c", "-g", *flags), self.path)
        first, self.maps = subprocess.check_output([self.path], text=True).split("\n", 1)
        self.stack = [int(word, 16) for word in first.split()]
        self.data = gperftools([(1, self.stack)], self.maps)


def names(profile):
    return profile.samples[0].names


NAMES = ["leaf", "inlined", "caller"]


@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"]], ids=["pie", "fixed"])
def test_addresses_are_named_from_the_mapped_file(lab, tmp_path, flags):
    profile = read(lab, Profiled(tmp_path, *flags).data)
    assert names(profile) == NAMES and profile.messages == ""
    assert all(frame.file.endswith("addresses.c") and frame.line
               for frame in profile.samples[0].frames)


def test_binary_names_a_program_that_has_moved(lab, tmp_path):
    program = Profiled(tmp_path)
    program.path.rename(tmp_path / "elsewhere")
    unnamed = read(lab, program.data)
    assert names(unnamed)[0].startswith("program+0x") and "binary is missing" in unnamed.messages
    for data in program.data, written(lab, program.data, "pprof"):
        assert names(read(lab, data, "--binary", "elsewhere")) == NAMES


def test_binary_names_a_fixed_program_even_without_maps(lab, tmp_path):
    data = gperftools([(1, Profiled(tmp_path, "-no-pie").stack)])
    assert "Name the profiled program with --binary" in read(lab, data).messages
    assert names(read(lab, data, "--binary", "program")) == NAMES


def test_another_file_at_the_mapped_path_gives_no_names(lab, tmp_path):
    program = Profiled(tmp_path)
    shutil.copy(SAMPLER, program.path)
    profile = read(lab, program.data)
    assert names(profile)[0].startswith("program+0x") and "another build" in profile.messages


def test_a_mapped_fifo_is_not_opened(lab, tmp_path):
    program = Profiled(tmp_path)
    program.path.unlink()
    os.mkfifo(program.path)
    assert "not a regular file" in read(lab, program.data).messages


@pytest.mark.parametrize("build_id, named", [("0123abcd", True), ("0123ffff", False)])
def test_a_pprof_file_is_named_only_from_its_own_build(lab, tmp_path, build_id, named):
    program = Profiled(tmp_path, "-Wl,--build-id=0x0123abcd")
    line = next(line for line in program.maps.splitlines() if "r-xp" in line and "/program" in line)
    start, limit, offset = (int(line.replace("-", " ", 1).split()[n], 16) for n in (0, 1, 3))
    data = message((6, ""), (6, "/gone/app"), (6, build_id), (6, "n"), (1, message((1, 3))),
                   (3, message((1, 1), (2, start), (3, limit), (4, offset), (5, 1), (6, 2))),
                   (4, message((1, 1), (2, 1), (3, program.stack[0]))),
                   (2, message((1, 1), (2, 1))))
    profile = read(lab, data, "--binary", "program")
    assert (names(profile) == ["leaf"]) == named
    assert ("its build id is 0123abcd, not 0123ffff" in profile.messages) != named


def test_a_binary_that_is_wrong_or_idle_is_pointed_out(lab, tmp_path):
    (tmp_path / "text").write_text("text")
    assert "--binary text: not an ELF file" in refusal(lab, "a 1\n", "--binary", "text")
    assert "--binary absent: No such file" in refusal(lab, "a 1\n", "--binary", "absent")
    assert "was not used" in read(lab, "a 1\n", "--binary", SAMPLER).messages
