"""A damaged ELF file costs names, with a note: never a crash, a hang or much memory."""
import os
import random
import re
import shutil
import struct
import subprocess

import pytest

from harness.lab import BUILD, PATIENCE_S, build
from harness.symbols import parse_frames, symbolize, symbols, tool

SIZE_FIELD, OFFSET_FIELD, LINK_FIELD = 32, 24, 40


class Image:
    """A 64-bit ELF file to tamper with."""

    def __init__(self, program):
        self.bytes = bytearray(program.read_bytes())
        rows = re.findall(r"\[ *(\d+)\] (\.\S+) +\S+ +\w+ (\w+) (\w+)",
                          tool("readelf", "-SW", program))
        first_header = struct.unpack_from("<Q", self.bytes, 0x28)[0]
        self.headers = {name: first_header + 64 * int(index) for index, name, _, _ in rows}
        self.contents = {name: (int(at, 16), int(size, 16)) for _, name, at, size in rows}

    def put(self, offset, value):
        struct.pack_into("<Q", self.bytes, offset, value)

    def save(self, path):
        path.write_bytes(self.bytes)
        return path


def program(*flags):
    return build("named.c", "-g", "-rdynamic", *flags)


def leaf_and_notes(path, original):
    frames, notes = symbolize(path, [symbols(original)["mark_exported"]])
    return frames[0][-1], notes


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".shstrtab", ".debug_info",
                                     ".debug_abbrev", ".debug_line"])
@pytest.mark.parametrize("field", [SIZE_FIELD, OFFSET_FIELD], ids=["size", "offset"])
def test_section_outside_the_file_leaves_exported_names_and_a_note(tmp_path, section, field):
    image = Image(program())
    image.put(image.headers[section] + field, 1 << 60)
    leaf, notes = leaf_and_notes(image.save(tmp_path / "damaged"), program())
    assert leaf.name == "outer" and "damaged" in notes


def test_file_cut_before_its_section_headers_keeps_exported_names(tmp_path):
    image = Image(program())
    del image.bytes[image.contents[".debug_info"][0]:]
    leaf, notes = leaf_and_notes(image.save(tmp_path / "cut"), program())
    assert leaf.name == "outer" and "is damaged" in notes


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".debug_info"])
def test_huge_section_in_a_sparse_file_is_not_read(tmp_path, section):
    image = Image(program())
    image.put(image.headers[section] + SIZE_FIELD, 60 << 30)
    os.truncate(image.save(tmp_path / "sparse"), 64 << 30)
    leaf, notes = leaf_and_notes(tmp_path / "sparse", program())
    assert leaf.name == "outer" and re.search("limits|memory left", notes)


def test_section_that_claims_to_unpack_to_terabytes_is_not_unpacked(tmp_path):
    image = Image(program("-gz"))
    image.put(image.contents[".debug_info"][0] + 8, 1 << 42)
    leaf, notes = leaf_and_notes(image.save(tmp_path / "bomb"), program("-gz"))
    assert leaf == ("outer", "", "", 0) and "of memory left for it" in notes


@pytest.mark.parametrize("method", ["zlib", "zstd"])
@pytest.mark.parametrize("field, change, reason", [
    (0, 7, "is unknown"), (8, 1, "compressed data is damaged"), (8, -1, "data is damaged")])
def test_wrong_compression_header_costs_lines_and_is_noted(tmp_path, method, field, change, reason):
    tool("objcopy", f"--compress-debug-sections={method}", program(), tmp_path / "packed")
    image = Image(tmp_path / "packed")
    offset = image.contents[".debug_info"][0] + field
    image.put(offset, struct.unpack_from("<Q", image.bytes, offset)[0] + change)
    leaf, notes = leaf_and_notes(image.save(tmp_path / "wrong"), program())
    assert leaf == ("outer", "", "", 0) and reason in notes


def test_large_compressed_section_gives_lines_and_its_damage_is_noted(tmp_path):
    """Past 256 KiB compressed, a section is inflated on another thread."""
    padded, strings = tmp_path / "padded", tmp_path / "strings"
    image = Image(program())
    offset, size = image.contents[".debug_str"]
    strings.write_bytes(image.bytes[offset:offset + size] + random.Random(1).randbytes(300000) +
                        bytes(300000))
    tool("objcopy", "--update-section", f".debug_str={strings}", program(), padded)
    tool("objcopy", "--compress-debug-sections=zlib", padded)
    assert leaf_and_notes(padded, program()) == leaf_and_notes(program(), program())
    image = Image(padded)
    offset, size = image.contents[".debug_str"]
    assert 256 << 10 < size < 600000
    image.bytes[offset + size // 2] ^= 0xff
    leaf, notes = leaf_and_notes(image.save(tmp_path / "damaged"), program())
    assert leaf == ("outer", "", "", 0) and "cannot be read: .debug_str" in notes


def test_garbage_for_debug_data_costs_lines_and_is_noted(tmp_path):
    image = Image(program())
    offset, size = image.contents[".debug_line"]
    image.bytes[offset:offset + size] = b"\xfe" * size
    leaf, notes = leaf_and_notes(image.save(tmp_path / "garbage"), program())
    assert leaf == ("outer", "", "", 0) and "the debug data of" in notes


def test_file_that_is_truncated_while_in_use_keeps_its_names(lab):
    copy = shutil.copy(program(), lab.directory / "copy")
    table = symbols(copy)
    symbolizer = lab.spawn(BUILD / "tools/symbolize", copy)
    assert symbolizer.ask(f"{table['_start']:x}").startswith("_start\t")
    os.truncate(copy, 0)
    frames = parse_frames(symbolizer.ask(f"{table['mark_inlined']:x}"))
    assert [frame.name for frame in frames] == ["innermost", "middle", "local_spin"]


def test_random_damage_never_crashes(tmp_path):
    image, chance = Image(program()), random.Random(1)
    addresses = "".join(f"{address:x}\n" for address in symbols(program()).values()).encode()
    areas = [*image.contents.values(), *((at, 64) for at in image.headers.values()), (0, 800)]
    for attempt in range(150):
        damaged = bytearray(image.bytes)
        for offset, size in chance.choices(areas, k=12):
            damaged[offset + chance.randrange(max(size, 1))] = chance.choice([0, 1, 127, 128, 255])
        (tmp_path / "damaged").write_bytes(damaged)
        done = subprocess.run([BUILD / "tools/symbolize", tmp_path / "damaged"], input=addresses,
                              capture_output=True, timeout=PATIENCE_S)
        assert done.returncode == 0 or b"reading the symbols of" in done.stderr, attempt
