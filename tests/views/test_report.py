"""sampler report, and the text writer."""
import json
import re
import subprocess

import pytest

from harness.lab import SHARED, need
from harness.made import HOSTILE, MS, Made, converted, hostile, shop


@pytest.fixture
def report(lab):
    def run(*arguments, made=None):
        done = lab.sampler("report", (made or shop()).save(lab.directory / "in.pprof"), *arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def in_ms(rows):
    return [(row["name"], row["own"] // MS, row["total"] // MS) for row in rows]


def test_functions_are_listed_by_own_value_and_recursion_counts_once(report):
    assert report(made=shop(comments=["3 ticks were missed"])).endswith("""\
1.0 s of CPU time in 10.0 s
Note: 3 ticks were missed

   Own%     Own  Total%   Total  Function
  40.0%  400 ms   40.0%  400 ms  peek
  30.0%  300 ms   30.0%  300 ms  handle  views.py
  20.0%  200 ms   60.0%  600 ms  lex
  10.0%  100 ms   50.0%  500 ms  parse
   0.0%     0 s   70.0%  700 ms  main    shop
   0.0%     0 s   20.0%  200 ms  render
""")


def test_rows_and_sort_choose_what_is_listed(report):
    lines = report("--sort", "total", "--rows", "2").splitlines()
    assert [line.split()[6] for line in lines[-3:-1]] == ["main", "lex"]
    assert lines[-1] == "  ... and 4 more; --rows all lists them"


def test_value_chooses_the_column_and_the_profile_the_default(report):
    assert in_ms(report("--json", "--value", "wall")["functions"])[0] == ("schedule", 2000, 2000)
    assert report("--json", made=shop(default="wall"))["value"] == {"name": "wall",
                                                                    "unit": "nanoseconds"}


def test_lines_split_a_function(report):
    rows = report("--json", "--lines")["functions"]
    assert [(row["line"], row["own"] // MS, row["total"] // MS) for row in rows
            if row["name"] == "parse"] == [(20, 100, 100), (10, 0, 400)]
    assert re.search(r"20\.0%  200 ms  lex +lex\.c:8\n", report("--lines"))


def test_equal_names_in_different_scripts_stay_apart(report):
    made = (Made().add("run@a.py:1 in [language:python]", 20)
            .add("run@b.py:1 in [language:python]", 10))
    assert in_ms(report("--json", made=made)["functions"]) == [("run", 20, 20), ("run", 10, 10)]


def test_tree_indents_at_forks_and_leaves_out_the_small(report):
    assert report("--tree").endswith("""\
 Total%      Total    Own%  Calls, from the root down
  70.0%     700 ms          |- main
  50.0%     500 ms   10.0%  |  |- parse
  40.0%     400 ms          |  |  parse
  40.0%     400 ms          |  |  lex
  40.0%     400 ms   40.0%  |  |  peek
  20.0%     200 ms          |  `- render
  20.0%     200 ms   20.0%  |     lex
  30.0%     300 ms   30.0%  `- handle
""")
    tree = report("--tree", "--min-share", "45", "--json")["tree"]
    assert [(node["depth"], node["name"]) for node in tree] == [(0, "main"), (1, "parse")]


def test_deepest_stack_gives_a_tree(report):
    made = Made().add(["main"] + ["recurse"] * 16383, 10)
    assert report("--tree", "--json", made=made)["tree"][-1]["depth"] == 16383


def test_callers_split_a_functions_value(report):
    found = report("--json", "--callers", "^(lex|handle)$")
    assert in_ms(found["functions"]) == [("handle", 300, 300), ("lex", 200, 600)]
    assert in_ms(found["callers"]) == [("parse", 0, 400), ("[root]", 300, 300),
                                       ("render", 200, 200)]
    assert re.search(r"When called from\n.* 40\.0%  400 ms  parse\n", report("--callers", "lex"))


@pytest.mark.parametrize("filters, left_ms", [
    (["--focus", "lex"], 600), (["--focus", "pe+k"], 400), (["--ignore", "parse"], 500),
    (["--focus", "lex", "--ignore", "parse"], 200), (["--thread", "scr*"], 300)])
def test_filters_choose_whole_stacks(report, filters, left_ms):
    found = report("--json", *filters)
    assert (found["selected"], found["total"]) == (left_ms * MS, 1000 * MS)
    assert sum(row["own"] for row in found["functions"]) == left_ms * MS
    assert f": {left_ms} ms, {left_ms / 10}%. Shares below are of that." in report(*filters)


def test_groups_come_largest_first(report):
    threads = report("--json", "--by", "thread", "--value", "wall")["groups"]
    assert [(each["tid"], each["thread_name"], each["total"] // MS) for each in threads] == [
        (11, "idle", 2000), (10, "main", 700), (20, "script", 300)]
    assert re.findall(r"^Process.*", report("--by", "process"), re.M) == [
        "Process shop (10): 700 ms of CPU time, 70.0%",
        "Process python (20): 300 ms of CPU time, 30.0%"]


def test_profile_without_labels_is_one_group(report):
    assert "Thread [unknown]: 10.0 ms" in report("--by", "thread", made=Made().add("main", 10))


def test_several_files_merge(lab, report):
    assert report("--json", shop().save(lab.directory / "more.pprof"))["total"] == 2000 * MS


def test_other_units_and_negative_values_are_shown_as_they_are(report):
    made = Made([("space", "bytes")], "space").add("grow", 3_000_000).add("shrink", -2_000_000)
    assert re.findall(r"\S+ MB  (?=[gs])\w+", report(made=made)) == ["3.0 MB  grow",
                                                                     "-2.0 MB  shrink"]


def test_nothing_to_show_says_why(report):
    idle = Made().add("main;sleep", 0, 500)
    assert ("No data collected: the profile has no CPU time, but 500 ms of wall time. "
            "See that with --value wall.") in report(made=idle)
    assert "No data collected: no stack is left by --focus 'zzz'." in report("--focus", "zzz")
    assert "No data collected: no function here matches" in report("--callers", "zzz")
    assert report("--json", "--tree", "--focus", "zzz")["tree"] == []


@pytest.mark.parametrize("view", [[], ["--lines"], ["--tree", "--lines"], ["--by", "thread"],
                                  ["--by", "process"], ["--callers", "."], ["--json"]])
def test_hostile_names_stay_text(lab, view):
    done = lab.sampler("report", hostile().save(lab.directory / "in.pprof"), *view)
    assert re.search(r"\\(x1b|u001b)\[2J", done.stdout)
    assert not re.search("[\0-\t\v-\x1f\u202e]", done.stdout + done.stderr)
    assert "line\nbreak" not in done.stdout


def test_json_keeps_hostile_names_exactly(report):
    assert [row["name"] for row in report("--json", made=hostile())["functions"]][:-1] == HOSTILE


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name a profile"),
    (["in.pprof", "--focus", "f("], 2, "--focus: 'f(' is not a regular expression"),
    (["in.pprof", "--tree", "--callers", "f"], 2, "--tree and --callers"),
    (["in.pprof", "--tree", "--rows", "5"], 2, "--min-share"),
    (["in.pprof", "--min-share", "5"], 2, "--tree"),
    (["in.pprof", "--by", "core"], 2, "neither 'thread' nor 'process'"),
    (["in.pprof", "--rows", "-1"], 2, "--rows: '-1'"),
    (["in.pprof", "--tree", "--min-share", "nan"], 2, "not a percentage"),
    (["in.pprof", "--value", "heap"], 1, "choose one of samples, cpu, wall"),
    (["absent.pprof"], 1, "absent.pprof")])
def test_bad_requests_are_refused(lab, arguments, status, message):
    shop().save(lab.directory / "in.pprof")
    done = lab.sampler("report", *arguments)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


def test_full_disk_is_a_failure(lab):
    with open("/dev/full", "w") as full:
        done = lab.sampler("report", shop().save(lab.directory / "in.pprof"), stdout=full)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_text_file_is_the_whole_report(lab):
    made = Made()
    for number in range(100):
        made.add(f"main;function{number}_{'x' * 300}", 10)
    text = converted(lab, made, ".txt").read_text()
    assert text == lab.sampler("report", "made.pprof", "--rows", "all").stdout
    assert text.count("x" * 300) == 100


@pytest.mark.parametrize("name", ["pprof/sample.cpu", "parca/fgprof.pb.gz", "parca/labels.pb.gz"])
def test_own_and_total_agree_with_go_tool_pprof(lab, name):
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    ours = json.loads(lab.sampler("report", "--json", path).stdout)
    top = subprocess.run([need("go"), "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none",
                          f"-unit={ours['value']['unit']}", path],
                         capture_output=True, text=True, check=True).stdout
    theirs = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +([^[<\n]+?)(?: \(\S*inline\))?$",
                        top, re.M)
    rows = {(row["own"], row["total"], row["name"]) for row in ours["functions"]}
    assert theirs and {(int(own), int(total), name) for own, total, name in theirs} <= rows


def test_report_and_diff_merge_rare_stacks_past_their_limit_and_say_so(lab):
    rare = 45000
    tail = ";".join("abcdefgh" * 15)
    lines = [f"main;f{number // 200};g{number % 200};{tail} 1\n" for number in range(rare)]
    (lab.directory / "many.folded").write_text("main;hot 1000000\n" + "".join(lines))
    (lab.directory / "few.folded").write_text("main;hot 1000000\n")
    report = lab.sampler("report", "many.folded", "--json").stdout
    rows = {row["name"]: row for row in json.loads(report)["functions"]}
    assert rows["hot"]["own"] == 1000000 and rows["main"]["total"] == 1000000 + rare
    assert rows["[rare stacks]"]["own"] + rows["h"]["own"] == rare
    assert "to stay within 256" in report
    assert "to stay within 256" in lab.sampler("diff", "few.folded", "many.folded").stdout
