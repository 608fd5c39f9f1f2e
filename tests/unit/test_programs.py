"""Runs each case of each cmocka program, built plainly and under ASan and UBSan."""
import re
import subprocess

import pytest

from harness.lab import BUILD, ROOT

CASES = [f"{source.stem}:{name}" for source in sorted(ROOT.glob("tests/unit/test_*.c"))
         for name in re.findall(r"^TEST\((\w+)\)", source.read_text(), re.M)]


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path):
    program, name = case.split(":")
    for flavour in ("plain", "sanitized"):
        scratch = tmp_path / flavour
        scratch.mkdir()
        done = subprocess.run([BUILD / flavour / "tests/unit" / program, name], cwd=ROOT,
                              env={"TMPDIR": str(scratch), "PATH": "/usr/bin:/bin"},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              errors="replace")
        assert done.returncode == 0 and f"OK ] {name}\n" in done.stdout, flavour + done.stdout
