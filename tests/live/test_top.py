"""`sampler top`, on a terminal and without one."""
import os
import re
import signal

import pytest

from harness.kin import ESCAPED_NAME, ESCAPING_NAME, program_named, start_kin, wait_until_asleep
from harness.lab import SAMPLER, wait_for
from harness.pprof import Profile
from harness.tmux import Terminal


def start_top(lab, target, *arguments):
    terminal = Terminal(lab)
    terminal.type("stty -g >before")
    terminal.start("sh", "-c", 'ulimit -c 0; echo $$ >pid; exec "$@"', "sh",
                   SAMPLER, "top", "--no-lines", "-p", target.pid, *arguments)
    terminal.wait_until(lambda lines: rows_of(lines) and samples_of(lines))
    return terminal


def rows_of(lines):
    """The names in a table of functions."""
    return [match[1] for line in lines
            if (match := re.match(r"(?: +<?[\d.]+% +[\d.]+ \w+){2}  (\S+)", line))]


def samples_of(lines):
    match = re.search(r"([\d,]+) samples", "\n".join(lines[:2]))
    return int(match[1].replace(",", "")) if match else 0


def assert_restored(lab, terminal, status):
    terminal.wait_for_prompt()
    assert (terminal.query("alternate_on"), terminal.query("cursor_flag")) == ("0", "1")
    terminal.type("echo status $?; stty -g | cmp - before; echo modes $?")
    lines = terminal.wait_until(lambda lines: any(re.match(r"modes \d", line) for line in lines))
    assert f"status {status}" in lines and "modes 0" in lines


def test_values_callers_and_threads(lab):
    target = start_kin(lab)
    target.ask("idle 3")
    hot = target.ask("hot")
    wait_until_asleep(target.pid, but=[int(hot)])
    terminal = start_top(lab, target)
    terminal.press("c")
    terminal.wait_until(lambda lines: rows_of(lines)[:1] == ["hot_leaf"] and
                        "Functions by own CPU time" in lines and "pause" not in rows_of(lines))
    terminal.press("Enter")
    terminal.wait_until(lambda lines: "Callers of hot_leaf by CPU time" in lines and
                        rows_of(lines) == ["hot_caller"])
    terminal.press("BSpace", "w")
    terminal.wait_until(lambda lines: "Functions by own wall time" in lines and
                        rows_of(lines)[:1] == ["pause"] and "idle_worker" in rows_of(lines))
    terminal.press("o")
    terminal.wait_until(lambda lines: "Functions by total wall time" in lines and
                        len(rows_of(lines)) > 4 and "pause" not in rows_of(lines)[:2])
    terminal.press("t", "c")
    terminal.wait_for_text("Threads by CPU time", "idle-2")
    terminal.wait_until(lambda lines: lines[4].split()[-2:] == [hot, "hot"])
    terminal.press("Enter", "w")
    terminal.wait_until(lambda lines: f'wall time, in thread {hot} "hot"' in lines[2] and
                        "hot_leaf" in rows_of(lines) and "pause" not in rows_of(lines))
    terminal.press("q")
    assert_restored(lab, terminal, 0)


def test_pause_holds_what_is_shown_and_saved_and_reset_forgets_it(lab):
    target = start_kin(lab)
    target.ask("name earlier")
    terminal = start_top(lab, target)
    terminal.press("p")
    frozen = samples_of(terminal.wait_for_text("[paused]", "samples, CPU"))
    target.ask("name later")
    terminal.press("s")
    terminal.wait_for_text("Saved sampler-later-")
    (path,) = lab.directory.glob("sampler-*.pb.gz")
    assert Profile.load(path).count() == frozen
    terminal.press("p", "t")
    renamed_at = samples_of(terminal.wait_until(lambda lines: lines[4].endswith(" later")))
    terminal.wait_until(lambda lines: samples_of(lines) > renamed_at)
    path.unlink()
    terminal.press("r", "t")
    terminal.wait_until(lambda lines: rows_of(lines) and samples_of(lines))
    terminal.press("s")
    saved = wait_for(lambda: list(lab.directory.glob("sampler-*.pb.gz")))
    terminal.press("q")
    terminal.wait_for_prompt()
    assert "earlier" not in Profile.load(saved[0]).labels("thread_name")


def test_it_follows_a_resize_and_scrolls(lab):
    target = start_kin(lab)
    target.ask("idle 40")
    terminal = start_top(lab, target)
    terminal.press("t", "w")
    terminal.wait_for_text("Threads by wall time")
    terminal.resize(3, 2)
    terminal.press("End")
    terminal.resize(90, 12)
    terminal.wait_until(lambda lines: len(lines) == 12 and "s save" in lines[11] and
                        sum("idle-" in line for line in lines) >= 5)
    terminal.resize(120, 50)
    terminal.wait_until(lambda lines: "s save" in lines[49] and
                        sum("idle-" in line for line in lines) == 40)


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, 0),
                                            (signal.SIGSEGV, 139)])
def test_a_signal_leaves_the_terminal_as_it_was(lab, number, status):
    terminal = start_top(lab, start_kin(lab))
    assert terminal.query("alternate_on") == "1"
    os.kill(int((lab.directory / "pid").read_text()), number)
    assert_restored(lab, terminal, status)


def test_it_gives_the_terminal_back_while_suspended(lab):
    terminal = start_top(lab, start_kin(lab))
    terminal.press("C-z")
    assert_restored(lab, terminal, 128 + signal.SIGTSTP)
    terminal.type("fg")
    terminal.wait_for_text("s save")
    terminal.press("t")
    terminal.wait_for_text("Threads by")


def test_an_ended_target_stays_on_screen_with_its_name_as_text(lab):
    target = start_kin(lab, ESCAPING_NAME)
    terminal = start_top(lab, target, "-o", "seen.pb.gz")
    target.end()
    terminal.press("t")
    terminal.wait_until(lambda lines: "[ended]" in lines[1] and lines[4].endswith(ESCAPED_NAME))
    terminal.press("q")
    assert_restored(lab, terminal, 0)
    assert Profile.load(lab.directory / "seen.pb.gz").labels("pid") == {target.pid}


def test_without_a_terminal_it_prints_tables_until_nobody_reads(lab):
    target = start_kin(lab)
    target.ask("hot")
    top = lab.spawn(SAMPLER, "top", "-q", "--no-lines", "--value", "cpu", "-p", target.pid)
    lines = []
    while "hot_caller" not in rows_of(lines):
        lines.append(top.read_line())
    assert lines[2] == "Functions by own CPU time" and "\033" not in "".join(lines)
    top.popen.stdout.close()
    assert top.wait() in (0, -signal.SIGPIPE)


def test_with_a_command_it_prints_tables_and_gives_its_status(lab):
    top = lab.spawn(SAMPLER, "top", "-q", "-d", 1, "--", program_named(lab, "kin"))
    while not top.read_line().startswith("Functions by"):
        pass
    top.popen.stdin.write(b"exit 9\n")
    assert top.wait() == 9
