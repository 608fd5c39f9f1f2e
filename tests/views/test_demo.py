"""scripts/demo, the README's first command."""
import os
import subprocess

from harness.lab import BUILD, PATIENCE_S, ROOT
from harness.pprof import Profile


def test_demo_records_its_program_and_ends_it(lab):
    # A test installs nothing, and must not rebuild the program that other tests are running.
    for name in ("dpkg-query", "rpm", "make"):
        (lab.directory / name).write_text("#!/bin/sh\necho installed\n")
        (lab.directory / name).chmod(0o755)
    settings = {"BUILD": str(BUILD), "DEMO_RESULTS": str(lab.directory),
                "PATH": f"{lab.directory}:{os.environ['PATH']}"}
    demo = lab.spawn(ROOT / "scripts/demo", "0.5", env={**os.environ, **settings},
                     stderr=subprocess.STDOUT)
    shown = demo.popen.communicate(timeout=PATIENCE_S)[0].decode()
    assert demo.popen.returncode == 0, shown

    profile = Profile.load(lab.directory / "profile.pb.gz")
    assert "Hottest functions" in shown and f"xdg-open {lab.directory}/profile.html" in shown
    assert profile.labels("process_name") == {"search-server"}
    assert "search-server --workers 2" in (lab.directory / "profile.html").read_text()
    assert not any(os.path.exists(f"/proc/{pid}") for pid in profile.labels("pid"))
