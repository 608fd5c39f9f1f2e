"""Walking a warm stack, beside libdw's dwfl_getthread_frames on the same copies."""
from bench import Figure
from harness.stacks import run_tool, save_snapshots


def run(lab):
    for name, source, arguments in (("60 frames", "deep.c", [60]),
                                    ("C library at work", "busy_library.c", [])):
        target = lab.target(source, *arguments)
        saved = save_snapshots(lab, target, 100)
        target.end()
        theirs, ours = map(float, run_tool("libdw_walk", saved, 200)[0].split())
        yield Figure(f"Speed of a warm walk over libdw's, {name}", theirs / ours, "x", at_least=10,
                     detail=f"{ours:.0f} ns a frame against {theirs:.0f}")
