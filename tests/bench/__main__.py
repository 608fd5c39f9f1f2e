"""Runs the named rows, or all of them. Exits 1 if a goal is missed."""
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import bench
from harness.lab import Lab


def main(names):
    known = [module.name for module in pkgutil.iter_modules(bench.__path__)
             if not module.name.startswith("_")]
    if set(names) - set(known):
        sys.exit(f"bench: the rows are {', '.join(known)}")
    missed = False
    for name in names or known:
        row = importlib.import_module(f"bench.{name}")
        print(f"{name}: {row.__doc__.splitlines()[0]}", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            lab = Lab(Path(directory))
            try:
                for figure in row.run(lab):
                    print(figure, flush=True)
                    missed |= figure.missed
            finally:
                lab.close()
    return missed


sys.exit(main(sys.argv[1:]))
