"""Made-up aarch64 snapshots, which any machine can walk."""
import re
import struct
import subprocess

import pytest

from harness.lab import TARGETS, need
from harness.stacks import run_tool

BASE = 0x5500000000
TOP = 0x7f0000000  # The sp in `outer`.
SIGNATURE = 0x2a << 48
FP, LR, SP = 29, 30, 31


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """A saved layout with 64 KiB pages, and the address of each label."""
    saved = tmp_path_factory.mktemp("aarch64")
    need("ld.lld")
    subprocess.run([need("clang"), "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib",
                    "-static-pie", "-o", saved / "frames", TARGETS / "frames_aarch64.S"],
                   check=True)
    symbols = subprocess.check_output([need("readelf"), "-sW", saved / "frames"], text=True)
    labels = {name: BASE + int(value, 16)
              for value, name in re.findall(r": (\w+) .* at_(\w+)$", symbols, re.M)}
    page = labels["leaf"] & ~0xffff
    (saved / "maps").write_text(f"{page:x}-{page + 0x10000:x} r-xp 0 00:00 0 frames\n")
    (saved / "image").write_text(f"{labels['start'] - 4:x} 0\n")
    return saved, labels


def walk(program, how, sp, registers, words):
    """Walks from `leaf`, with `words` at their offsets from TOP. Names stand for their labels."""
    saved, labels = program
    values = {SP: TOP + sp, **{number: labels.get(it, it) for number, it in registers.items()}}
    words = {8: labels["start"] | SIGNATURE, **words}
    stack = [labels.get(words.get(offset), words.get(offset, 0)) for offset in range(sp, 64, 8)]
    fields = [183, 0, 0, 0x7f << 48, labels["leaf"], sum(1 << number for number in values),
              *(values.get(number, 0) for number in range(32)), TOP + sp, 8 * len(stack), *stack]
    (saved / "snapshot-0").write_bytes(struct.pack(f"<{len(fields)}Q", *fields))
    line, = run_tool("replay", how, saved)
    assert line.endswith("(complete)"), line
    names = {address - BASE: name for name, address in labels.items()}
    return " ".join(names[int(address, 16) + 3 & ~3] for address in re.findall(r"\+(\w+)", line))


@pytest.mark.parametrize("how", ["walk", "walk-asleep"])
def test_leaf_with_its_return_address_in_a_register(program, how):
    assert walk(program, how, 0, {FP: TOP, LR: "outer_leaf"}, {}) == "leaf outer_leaf start"


@pytest.mark.parametrize("how", ["walk", "walk-asleep"])
def test_leaf_under_a_frame_that_has_grown(program, how):
    words = {-16: TOP, -8: "outer_growing", -72: "outer_bare"}
    assert walk(program, how, -96, {FP: TOP - 16, LR: "growing"}, words) == \
        "leaf growing outer_growing start"


def test_frame_record_leads_to_a_frame_that_counts_from_sp(program):
    words = {-64: TOP, -56: "outer_recorded"}
    assert walk(program, "walk", -64, {FP: TOP - 64, LR: "recorded"}, words) == \
        "leaf recorded outer_recorded start"


def test_epilogue_leads_on_without_cfi_or_a_record(program):
    assert walk(program, "walk", -32, {FP: TOP, LR: "bare"}, {-16: "outer_bare"}) == \
        "leaf bare outer_bare start"


def test_signal_frame_restores_the_link_register(program):
    registers = -4800 + 312
    words = {registers + 8 * LR: "outer_leaf", registers + 8 * SP: TOP, registers + 8 * 32: "leaf"}
    assert walk(program, "walk", -4800, {LR: "sigreturn"}, words) == \
        "leaf sigreturn leaf outer_leaf start"
