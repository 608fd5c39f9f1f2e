"""Snapshots of tests/targets/bare_aarch64.c, taken on arm64. To renew those in tests/data:

scripts/test-arm64 --pages 16 --run 'cd tests && python3 -m arm64.snapshots /results/aarch64'
cp build/arm64/results/aarch64/* tests/data/aarch64
"""
import shutil
import sys
import tempfile
from pathlib import Path

from harness.lab import Lab, build, wait_for
from harness.stacks import save_snapshots
from harness.system import cpu_ns, states

# Each has the program's argument, and the frames below those of `outer`.
SCENES = {
    "leaf": ("l", "leaf"),
    "signed-link-register": ("p", "prologue"),
    "second-key": ("k", "leaf other_key"),
    "sleeper": ("s", "sleeper"),
    "sleeper-under-alloca": ("g", "sleeper growing"),
    "sleeper-under-pointer": ("i", "sleeper pointed"),
    "signal": ("h", "leaf handler trampoline faulting signalled"),
    "signal-stack": ("a", "leaf handler trampoline faulting signalled"),
}
PROGRAM = "bare_aarch64"


def frames(scene):
    return f"{SCENES[scene][1]} outer main"


def launch(lab, scene):
    program = build(f"{PROGRAM}.c", "-nostdlib", "-static", "-mbranch-protection=pac-ret",
                    "-fno-stack-protector", "-fasynchronous-unwind-tables", "-Wl,-z,norelro")
    target = lab.launch(program, SCENES[scene][0], env={})
    before = cpu_ns(target.pid)
    wait_for(lambda: states(target.pid) == {"S"} if "sleeper" in scene else
             cpu_ns(target.pid) > before + 50_000_000)
    return target


def save(lab, folder):
    """One snapshot for each scene, in their order. The kernel's vDSO is left out."""
    folder.mkdir()
    for number, scene in enumerate(SCENES):
        target = launch(lab, scene)
        saved = save_snapshots(lab, target, 1)
        target.end()
        shutil.copy(saved / "snapshot-0", folder / f"snapshot-{number}")
    for name in ("image", PROGRAM):
        shutil.copy(saved / name, folder)
    maps = (saved / "maps").read_text().splitlines(keepends=True)
    (folder / "maps").write_text("".join(line for line in maps if PROGRAM in line))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save(Lab(Path(scratch)), Path(sys.argv[1]))
