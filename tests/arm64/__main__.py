import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from arm64 import guest, machine, suites, toolchain


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/test-arm64", allow_abbrev=False,
                                     epilog="The top of the script explains these.")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--pages", type=int, choices=guest.KERNELS)
    parser.add_argument("--package", action="append", default=[], metavar="NAME")
    parser.add_argument("--file", action="append", default=[], type=Path, metavar="PATH")
    parser.add_argument("--run", metavar="COMMAND")
    parser.add_argument("--timeout", type=float, default=1800, metavar="SECONDS")
    options, options.pytest = parser.parse_known_args()
    for path in options.file:
        if not path.exists():
            parser.error(f"--file: there is no {path}")
    return options


def plan_boots(options):
    """The page size and the shell command of each."""
    if options.run:
        return [(options.pages or suites.USUAL_PAGES, options.run)]
    if any(Path(word.split("::")[0]).exists() for word in options.pytest):
        suite = {options.pages or suites.USUAL_PAGES: []}
    elif options.quick:
        suite = {options.pages or suites.QUICK_PAGES: suites.QUICK}
    else:
        suite = {pages: tests for pages, tests in suites.FULL.items()
                 if options.pages in (None, pages)}
    return [(pages, shlex.join([*guest.PYTEST, *tests, *options.pytest]))
            for pages, tests in suite.items()]


def report_counts():
    counts = machine.RESULTS / "counts"
    if counts.exists() and os.environ.get("SAMPLER_COUNTS"):
        with open(os.environ["SAMPLER_COUNTS"], "a") as file:
            file.write(counts.read_text())


def main():
    options = parse_options()
    boots = [(guest.kernel(pages), command) for pages, command in plan_boots(options)]
    layers = [guest.base_layer(), *map(guest.package_layer, options.package)]
    programs = toolchain.build_sampler()
    status = 0
    for kernel, command in [] if options.prepare else boots:
        print(f"test-arm64: booting {kernel.name}", flush=True)
        initramfs = guest.initramfs(kernel, layers, [*programs, *options.file], command)
        status = machine.run(kernel, initramfs, options.timeout) or status
        report_counts()
    return status


try:
    sys.exit(main())
except subprocess.CalledProcessError as error:
    sys.exit(f"test-arm64: {error.cmd[0]} failed with status {error.returncode}")
except KeyboardInterrupt:
    sys.exit(130)
