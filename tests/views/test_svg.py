"""The SVG flame graph, as an XML parser reads it. test_page.py opens it in a browser."""
from collections import namedtuple
from xml.etree import ElementTree

import pytest

from harness.made import Made, converted, hostile, shop

Box = namedtuple("Box", "title x y width fill")


class Picture:
    def __init__(self, lab, made):
        self.root = ElementTree.parse(converted(lab, made, ".svg")).getroot()
        self.text = "\n".join(each.text for each in self.root.findall("{*}text"))
        self.boxes = [Box(title.text, *(float(rect.get(key)) for key in ("x", "y", "width")),
                          rect.get("fill")) for title, rect, *_ in self.root.findall("{*}g")]

    def box(self, start):
        return next(box for box in self.boxes if box.title.startswith(start))


def test_boxes_stand_on_their_callers_and_are_as_wide_as_their_share(lab):
    picture = Picture(lab, shop(comments=["3 ticks were missed"]))
    whole, main, render = map(picture.box, ["all (1.0 s, 100.0%)", "main (700 ms, 70.0%)", "rend"])
    assert render.y < main.y < whole.y
    assert main.width / whole.width == pytest.approx(0.7, abs=0.001)
    assert render.x + render.width == pytest.approx(main.x + main.width, abs=0.02)
    assert len(picture.boxes) == 9
    assert "1.0 s of CPU time in 10.0 s\n3 ticks were missed" in picture.text
    assert picture.text.endswith("native\nlanguage\ninlined")


def test_function_is_coloured_as_inlined_only_where_it_is(lab):
    first, second = [box.fill for box in Picture(lab, Made().add("a+f", 10).add("b;f", 10)).boxes
                     if box.title.startswith("f ")]
    assert first != second


def test_default_column_is_drawn(lab):
    picture = Picture(lab, shop(default="wall"))
    assert picture.box("schedule").title == "schedule (2.0 s, 66.7%)" and "kernel" in picture.text


def test_smallest_share_is_escaped_too(lab):
    assert Picture(lab, Made().add("hot", 9997).add("cold", 3)).box("cold (3.0 ms, <0.1%)")


def test_hostile_names_stay_text(lab):
    picture = Picture(lab, hostile())
    assert {each.tag.split("}")[1] for each in picture.root.iter()} == {"svg", "g", "title", "rect",
                                                                        "text"}
    assert picture.box("</script><b>;x (") and picture.box("\\x1b[2J") and picture.box("]]>&amp;")


def test_what_is_left_out_is_said(lab):
    made = Made().add(["main"] + ["recurse"] * 16383, 100_000).add("tiny", 1).add("minus", -5)
    picture = Picture(lab, made)
    assert len(picture.boxes) == 257
    for words in ("deepest stacks are cut off", "are left out", "Negative values"):
        assert words in picture.text


def test_busy_profile_gives_a_bounded_picture(lab):
    made = Made().add("hot", 1000)
    for number in range(300):
        made.add([f"start{number}"] + ["step"] * 50, number + 1)
    assert 1000 < len(Picture(lab, made).boxes) <= 10_001


def test_no_data_says_why(lab):
    assert "No data collected: the profile has no CPU time" in Picture(
        lab, Made().add("sleep", 0, 10)).text
