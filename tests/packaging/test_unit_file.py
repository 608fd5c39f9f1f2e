"""The systemd unit is valid, hardened and off by default, and its command works as confined."""
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from harness.lab import ROOT, SAMPLER, build, need, need_root, wait_for
from harness.pprof import Profile
from harness.system import as_nobody, public_copies, states

TEXT = (ROOT / "packaging/systemd/sampler@.service.in").read_text().replace(
    "@BINDIR@", str(SAMPLER.parent))


def setting(key):
    return re.search(rf"^{key}=(.*)", TEXT, re.M)[1]


@pytest.mark.fetched
def test_systemd_accepts_it_and_rates_it_safe(tmp_path):
    unit = tmp_path / "sampler@app.service"
    unit.write_text(TEXT)
    done = subprocess.run([need("systemd-analyze"), "verify", "--man=no", unit], text=True,
                          capture_output=True)
    assert done.returncode == 0 and "sampler@" not in done.stderr
    subprocess.run([need("systemd-analyze"), "security", "--offline=yes", "--threshold=40", unit],
                   check=True, capture_output=True)
    assert "DefaultInstance" not in TEXT


@pytest.mark.fetched
def test_a_dash_in_the_name_stays_a_dash(tmp_path):
    unit = tmp_path / "sampler@redis-server.service"
    unit.write_text(TEXT)
    as_loaded = subprocess.run([need("systemd-analyze"), "verify", "--man=no", unit], text=True,
                               capture_output=True,
                               env={**os.environ, "SYSTEMD_LOG_LEVEL": "debug"}).stdout
    assert "sampler --name redis-server " in as_loaded


def test_its_command_profiles_another_user_with_only_its_capabilities(lab):
    need_root()
    kept = "".join(",+" + name[4:].lower() for name in setting("CapabilityBoundingSet").split())
    options = setting("Environment").strip('"').split("=", 1)[1]
    with public_copies() as public:
        program = shutil.copy(build("scenes.c"), public / f"unit-{public.name}")
        target = lab.launch(*as_nobody(), program, "idle")
        wait_for(lambda: states(target.pid) == {"S"})
        command = setting("ExecStart").replace("%i", program.name)
        service = lab.spawn(need("setpriv"), "--no-new-privs", "--bounding-set=-all" + kept,
                            *shlex.split(command.replace("$SAMPLER_OPTIONS", options)))
        path = wait_for(lambda: next(lab.directory.glob("profile-*.pb.gz"), None))
        service.signal(signal.SIGTERM)
        assert service.wait() == 0
    assert all(sample.has("await_line") and sample.complete
               for sample in Profile.load(path).samples)
