"""The installed completions, in the real shells."""
import os
import shutil

import pytest

from harness.lab import Lab, need
from harness.packaging import commands_in_help, formats_accepted, options_in_help, run
from harness.shells import SHELLS

pytestmark = pytest.mark.xdist_group("completions")

# No other process's name starts so.
STEM = f"Q{os.getpid()}q"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "slow.pb.gz").touch()
    (folder / "symbols").mkdir()
    return folder


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, prefix, folder, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("home"))
    try:
        shell = SHELLS[request.param](lab, request.param, prefix, folder)
        yield shell
        shell.close()
    finally:
        lab.close()


def start_named(lab, name):
    """A process that sleeps until the test ends."""
    return lab.launch(shutil.copy(need("dash"), lab.directory / name), "-c", "echo ready; read x")


def test_commands_are_those_of_help(shell):
    assert shell.offers("sampler ") == set(commands_in_help())


def test_options_are_those_of_help(shell):
    for command in commands_in_help():
        expected = {word for row in options_in_help(command) for word in row[:2] if word}
        assert shell.offers(f"sampler {command} -") == expected


def test_options_without_a_command_are_those_of_record(shell):
    assert shell.offers("sampler -q --") == {row[1] for row in options_in_help("record")}


@pytest.mark.parametrize("line", ["sampler -f ", "sampler convert a --format ", "sampler -qf ",
                                  "sudo sampler -p 1 -f "])
def test_formats_are_those_accepted(shell, line):
    assert shell.offers(line) == set(formats_accepted())


def test_value_after_an_equals_sign(shell):
    assert shell.offers("sampler --value=w") == {"--value=wall"}


@pytest.mark.parametrize("line", ["sampler -p ", "sampler record -q --pid ", "sudo sampler -p "])
def test_pids(shell, lab, line):
    pid = str(start_named(lab, "sleeper").pid)
    offered = shell.offers(line)
    assert pid in offered
    assert all(word.isdigit() for word in offered)


def test_pids_after_a_comma(shell, lab):
    pid = str(start_named(lab, "sleeper").pid)
    assert f"1,{pid}" in shell.offers(f"sampler -p 1,{pid[:-1]}")


@pytest.mark.parametrize("before", ["", "init,"])
def test_process_names(shell, lab, before):
    names = [f"{STEM} one", f"{STEM}.two"]
    for name in names:
        start_named(lab, name)
    assert shell.offers(f"sampler -n {before}{STEM}") == {before + name for name in names}


def test_a_long_name_is_offered_in_a_form_that_finds_the_process(shell, lab):
    target = start_named(lab, f"{STEM}-is-too-long-for-the-kernel")
    (name,) = shell.offers(f"sampler -n {STEM}")
    assert lab.record(None, "-n", name, samples=1).labels("pid") == {target.pid}


def test_a_process_name_stays_text(shell, lab, folder):
    start_named(lab, f"{STEM}$(>x)")
    start_named(lab, f"{STEM}\x1b[2J")
    assert shell.offers(f"sampler -n {STEM}") == {f"{STEM}$(>x)"}
    assert not (folder / "x").exists()


@pytest.mark.parametrize("line", ["sampler -o s", "sampler convert s", "sampler convert a -- s"])
def test_files(shell, line):
    assert shell.offers(line) == {"slow.pb.gz", "symbols"}


def test_directories(shell):
    assert shell.offers("sampler --debug-dir s") == {"symbols"}


@pytest.mark.parametrize("line", ["sampler -d s", "sampler -p 1 s"])
def test_no_files_where_none_belongs(shell, line):
    assert shell.offers(line) == set()


def test_the_launched_command_completes_as_itself(shell):
    assert "sampler" in shell.offers("sampler -d 5 -- sample")
    assert shell.offers("sampler -d 5 -- cat sl") == {"slow.pb.gz"}


def test_bash_completion_passes_shellcheck(prefix):
    assert run(need("shellcheck"), prefix / "share/bash-completion/completions/sampler") == ""
