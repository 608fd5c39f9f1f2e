import os
import platform

import pytest

pytest.register_assert_rewrite("harness")

from harness.lab import Lab  # noqa: E402

# On other machines, scripts/test-arm64 runs these in its guest.
collect_ignore = [] if platform.machine() == "aarch64" else ["live/test_aarch64.py"]


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Appends this run's counts to the file that scripts/test sums up."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    path = os.environ.get("SAMPLER_COUNTS")
    if path and reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (len(reporter.stats.get(kind, []))
                                           for kind in ("passed", "failed", "error", "skipped"))
        with open(path, "a") as file:
            print(passed, failed + errors, skipped, file=file)
