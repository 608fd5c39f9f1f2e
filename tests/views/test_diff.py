"""sampler diff as text and JSON. The page is in test_page.py."""
import json
import re

import pytest

from harness.made import MS, Made, hostile


def before(**options):
    return (Made(**{"seconds": 20, **options})
            .add("main;same", 400).add("main;grew", 200).add("main;gone", 600))


def after(**options):
    return Made(**options).add("main;same", 200).add("main;grew", 500).add("main;new", 50)


@pytest.fixture
def diff(lab):
    def run(first, second, *arguments, status=0):
        first.save(lab.directory / "a.pprof")
        second.save(lab.directory / "b.pprof")
        done = lab.sampler("diff", "a.pprof", "b.pprof", *arguments)
        assert done.returncode == status, done.stderr
        if status:
            return done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def own(found):
    return {row["name"]: (row["own"]["before"], row["own"]["after"]) for row in found["functions"]}


def test_unequal_durations_are_normalised(diff):
    assert diff(before(comments=["2 stacks were cut"]), after()) == """\
Before: a.pprof, 1.2 s of CPU time in 20.0 s
        Note: 2 stacks were cut
After:  b.pprof, 750 ms of CPU time in 10.0 s
Values before are multiplied by 0.5 to give equal durations.
In all: 600 ms -> 750 ms (+25.0%). Changes below are shares of the whole.

     Own    before     after     Total    before     after  Function
  +66.7%    100 ms    500 ms    +66.7%    100 ms    500 ms  grew
  -50.0%    300 ms       0 s    -50.0%    300 ms       0 s  gone
   +8.3%       0 s   50.0 ms     +8.3%       0 s   50.0 ms  new
       =       0 s       0 s    +25.0%    600 ms    750 ms  main
"""


def test_json_has_every_function_and_the_scale(diff):
    found = diff(before(), after(), "--json")
    assert (found["scaled_by"], found["scale"]) == ("duration", 0.5)
    assert (found["before"]["total"], found["total"]["before"]) == (1200 * MS, 600 * MS)
    assert own(found)["same"] == (200 * MS, 200 * MS)


def test_without_durations_shares_are_compared(diff):
    found = diff(before(seconds=0), after(), "--json")
    assert found["scaled_by"] == "total" and own(found)["gone"] == (375 * MS, 0)
    assert "a.pprof does not say how long it lasted" in diff(before(seconds=0), after(), "--scale",
                                                             "duration", status=1)


def test_scale_none_compares_values_as_they_are(diff):
    assert own(diff(before(), after(), "--json", "--scale", "none"))["gone"] == (600 * MS, 0)


def test_counts_of_samples_allow_for_the_rate(diff):
    found = diff(before(period=5 * MS), after(), "--json", "--value", "samples")
    assert found["scale"] == 0.25


def test_columns_are_matched_by_name(diff):
    other = Made([("alloc", "bytes"), ("wall", "nanoseconds")], "alloc", 20).add("main", 7, 900)
    found = diff(other, after(), "--json")
    assert found["value"]["name"] == "wall" and own(found)["main"] == (450, 0)
    counted = Made([("wall", "count"), ("cpu", "nanoseconds")], "wall").add("main", 7, 900)
    assert "do not share" in diff(counted, after(), "--value", "wall", status=1)


def test_a_busy_loop_that_is_gone_is_compared_by_cpu_time(diff):
    busy, idle = Made().add("main;spin", 900), Made(default="wall").add("main;wait", 0, 900)
    for pair in ((busy, idle), (idle, busy)):
        assert diff(*pair, "--json")["value"]["name"] == "cpu"
    assert diff(idle, idle, "--json")["value"]["name"] == "wall"


def test_a_value_that_only_one_side_has_gets_a_note(lab):
    before().save(lab.directory / "a.pprof")
    (lab.directory / "b.folded").write_text("main;same 3\n")
    assert "only a.pprof has 'cpu', so 'samples' is compared" in lab.sampler(
        "diff", "a.pprof", "b.folded").stderr
    assert lab.sampler("diff", "a.pprof", "a.pprof").stderr == ""


def test_one_failing_output_does_not_lose_the_others(diff, lab):
    assert "No space left" in diff(before(), after(), "-o", "/dev/full", "-o", "d.txt", status=1)
    assert "grew" in (lab.directory / "d.txt").read_text()


def test_profiles_with_nothing_in_common_are_refused(diff):
    heap = Made([("space", "bytes")], "space").add("main", 5)
    assert "a.pprof has space/bytes; b.pprof has samples/count" in diff(heap, after(), status=1)


def test_no_change_and_no_data_are_said(diff):
    idle = Made().add("main", 0, 100)
    assert diff(after(), after()).endswith("No function changed.\n")
    assert "No data collected: neither profile has any CPU time" in diff(idle, idle)


def test_largest_values_do_not_wrap_around(diff):
    def huge(seconds, value):
        return Made([("x", "count")], "x", seconds).add("main", value)

    assert own(diff(huge(1, 2**61), huge(1000, -2**61), "--json")) == {
        "main": (2**63 - 1, -2**61)}


def test_hostile_names_stay_text(diff):
    text = diff(hostile().add("main", 50, 1), hostile())
    assert "\\x1b[2J" in text and not re.search("[\0-\t\v-\x1f\u202e]", text)


def test_output_files_take_the_format_of_their_suffix(lab, diff):
    assert diff(before(), after(), "-o", "d.txt", "-o", "d.html", "-o", "d.json") == ""
    assert (lab.directory / "d.txt").read_text() == diff(before(), after())
    assert json.loads((lab.directory / "d.json").read_text()) == diff(before(), after(), "--json")
    assert (lab.directory / "d.html").read_text() == diff(before(), after(), "-f", "html")
    assert "html, text or JSON" in diff(before(), after(), "-o", "d.svg", status=2)


def test_failure_leaves_an_earlier_file(lab):
    (lab.directory / "d.html").write_text("earlier")
    assert lab.sampler("diff", "absent", "absent", "-o", "d.html").returncode == 1
    assert (lab.directory / "d.html").read_text() == "earlier"


def test_two_files_are_needed(lab):
    done = lab.sampler("diff", "one")
    assert done.returncode == 2 and "two profiles" in done.stderr
