"""Saved snapshots: libdw's own walker is the oracle, and objdump is that of the decoder."""
import re
import subprocess

import pytest

from harness.lab import need
from harness.stacks import X86, build_as, cfi_function, only_x86, run_tool, save_snapshots

COMPLETE = "(complete)"
# Inference can err, and stops come at any instruction of whatever C library is installed.
RARE = 2


def walk(saved, how="walk"):
    """Each snapshot's frames, and whether they are complete."""
    return [(line.split("(")[0].split(), line.endswith(COMPLETE))
            for line in run_tool("replay", how, saved)]


@pytest.mark.parametrize("source, variant, arguments, count", [
    ("busy_library.c", "cc", [], 200),
    ("busy_library.c", "cc -static -fno-omit-frame-pointer", [], 100),
    ("busy_library.c", "cc -m32 -Wl,-z,now", [], 100),
    ("deep.c", "cc", [1000], 3),
    ("shapes.c", "cc", ["library"], 50),
    ("shapes.c", "cc", ["realigned"], 3),
    pytest.param("shapes.c", "cc", ["nested-signals"], 3, marks=only_x86),
])
def test_our_walker_and_libdws_give_the_same_frames(lab, source, variant, arguments, count):
    saved = save_snapshots(lab, lab.launch(build_as(source, variant), *arguments), count)
    theirs = [line.split() for line in run_tool("libdw_walk", saved)]
    ours = walk(saved)
    assert len(ours) == len(theirs) == count
    # libdw goes astray where there is no CFI, as in a static program's PLT, and both walkers do
    # where it is wrong, as in some assembly code of the 32-bit C library.
    root = next(frames[-1] for frames, complete in ours if complete)
    compared = [(mine, other) for mine, other in zip(ours, theirs)
                if other[-1:] == [root] and has_cfi(saved, other[0])]
    assert len(compared) > count / 10
    for mine, other in compared:
        assert mine == (other, True)


def has_cfi(saved, frame):
    name, address = frame.rsplit("+", 1)
    return cfi_function(saved / name, int(address, 16)) is not None


@pytest.mark.parametrize("shape", ["plain", "coroutine", "signal-stack"])
def test_only_the_stack_in_use_is_copied(lab, shape):
    saved = save_snapshots(lab, lab.launch(build_as("shapes.c", "cc"), shape), 1)
    assert walk(saved)[0][1]
    # A signal frame holds the vector registers, which can take 11 KiB.
    assert (saved / "snapshot-0").stat().st_size < (32768 if "signal" in shape else 4096)


@pytest.mark.parametrize("variant", ["cc -O0", "cc -static -fno-omit-frame-pointer"])
def test_walk_without_registers_finds_the_frames_that_they_give(lab, variant):
    saved = save_snapshots(lab, lab.launch(build_as("busy_library.c", variant)), 200)
    blind = walk(saved, "walk-asleep")
    wrong = [(frames, found) for (frames, _), (found, complete) in zip(walk(saved), blind)
             if found != (frames if complete else frames[:len(found)])]
    assert len(wrong) <= RARE or not X86, wrong
    assert any(complete for _, complete in blind)


@only_x86
def test_walk_without_cfi_finds_the_frames_that_it_gives(lab):
    saved = save_snapshots(lab, lab.launch(build_as("busy_library.c", "cc")), 200)
    truth = walk(saved)
    library = saved / "libc.so.6"
    content = bytearray(library.read_bytes().replace(b".eh_frame\0", b".no_frame\0"))
    at = content.index(b"\x50\xe5\x74\x64")  # PT_GNU_EH_FRAME
    content[at:at + 4] = bytes(4)
    library.write_bytes(content)
    blind = walk(saved)
    wrong = [(frames, found) for (frames, _), (found, _) in zip(truth, blind)
             if set(found) - set(frames)]
    assert len(wrong) <= RARE, wrong
    # Only the C library's start-up code, which never returns, is beyond it.
    assert sum(found[:len(frames) - 2] == frames[:-2]
               for (frames, _), (found, _) in zip(truth, blind)) > 100


@only_x86
@pytest.mark.parametrize("variant", ["cc -static", "cc -static -m32"])
def test_decoder_agrees_with_objdump(variant):
    program = build_as("busy_library.c", variant)
    listing = subprocess.run([need("objdump"), "-dw", "-j", ".text", program], text=True,
                             stdout=subprocess.PIPE, check=True).stdout
    # objdump joins fwait to the instruction after it.
    rows = re.findall(r"^ *(\w+):\t((?!9b)(?:\w\w )+) *\t(?:(?:addr32|notrack|repz|bnd) )*(\S+) *"
                      r"(\w*)", listing, re.M)
    decoded = run_tool("instructions", program, input="".join(row[0] + "\n" for row in rows))
    flows = {"call": "call", "jmp": "jump", "ret": "return", "hlt": "trap", "ud2": "trap"}
    assert len(rows) == len(decoded) > 50000
    for (address, code, name, operand), line in zip(rows, decoded):
        flow = flows.get(name, "branch" if name.startswith(("j", "loop")) else "next")
        target = operand if flow in ("call", "jump", "branch") and operand else "0"
        assert line == f"{len(code.split())} {flow} {target}", (address, code, name)
