"""Snapshots that were taken on an arm64 kernel, and that any machine can walk."""
import re
import shutil
import subprocess

import pytest

from arm64.snapshots import PROGRAM, SCENES, frames
from harness.lab import ROOT, need
from harness.stacks import run_tool

SAVED = ROOT / "tests/data/aarch64"
MASK = slice(24, 32)  # In a snapshot; see tests/tools/saved.h.


def walk(how, saved=SAVED):
    """For each scene: its functions, and whether the walk was complete."""
    symbols = subprocess.check_output([need("readelf"), "-sW", SAVED / PROGRAM], text=True)
    names = {address: name
             for start, size, name in re.findall(r": (\w+) +(\d+) FUNC .* in_(\w+)", symbols)
             for address in range(int(start, 16), int(start, 16) + int(size))}
    walks = {}
    for scene, line in zip(SCENES, run_tool("replay", how, saved)):
        found = (names.get(int(address, 16)) for address in re.findall(r"\+(\w+)", line))
        walks[scene] = " ".join(filter(None, found)), line.endswith("(complete)")
    return walks


@pytest.mark.parametrize("scene", SCENES)
def test_saved_stack_is_exact(scene):
    assert walk("walk")[scene] == (frames(scene), True)


@pytest.mark.parametrize("scene", [scene for scene in SCENES if "signal" not in scene])
def test_link_register_is_recovered_from_only_pc_and_sp(scene):
    assert walk("walk-asleep")[scene] == (frames(scene), True)


def test_stack_is_cut_where_two_callers_fit():
    # No call leads to a handler, and the frames of `handler` and `other_key` are alike.
    assert walk("walk-asleep")["signal"] == ("leaf", False)


def test_without_the_mask_signed_addresses_cut_the_stacks(tmp_path):
    saved = shutil.copytree(SAVED, tmp_path / "saved")
    for path in saved.glob("snapshot-*"):
        content = bytearray(path.read_bytes())
        content[MASK] = bytes(8)
        path.write_bytes(content)
    for scene, (found, complete) in walk("walk", saved).items():
        assert frames(scene).startswith(found) and not complete
