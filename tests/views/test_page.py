"""The HTML page in headless Chromium. One browser serves them all."""
import pytest

from harness.browser import Page, chromium
from harness.made import HOSTILE, Made, converted, hostile, shop

pytestmark = pytest.mark.fetched


@pytest.fixture(scope="module")
def driver():
    with chromium() as running:
        yield running


@pytest.fixture
def show(lab, driver):
    """Opens a made profile, or a path. No page may log an error."""
    pages = []

    def open_page(what, *arguments, **options):
        path = converted(lab, what, ".html") if isinstance(what, Made) else what
        pages.append(Page(driver, path, *arguments, **options))
        return pages[-1]

    yield open_page
    assert not pages or pages[-1].complaints() == []


def diff_page(lab, before, after):
    done = lab.sampler("diff", before.save(lab.directory / "a.pprof"),
                       after.save(lab.directory / "b.pprof"), "-o", "diff.html")
    assert done.returncode == 0, done.stderr
    return lab.directory / "diff.html"


def test_header_has_the_duration_and_the_losses(show):
    page = show(shop(comments=["3 ticks were missed"]))
    assert page.texts("#facts span") == ["10.0 s recorded", "1.0 s CPU time", "2 processes",
                                         "3 threads"]
    assert page.texts("#notes li") == ["Note: 3 ticks were missed"]
    assert page.texts("#hottest .name") == ["peek", "handle", "lex", "parse"]


def test_long_names_lose_their_qualifiers_first(show):
    names = {"storage::engine::Table<std::string>::scan": "…Table::scan",
             "org.example.shop.CheckoutControllerFactory.make": "…make",
             "libextremely_long_library_name.so.1": None,
             "a_function_with_a_long_name.cold": None}
    made = Made()
    for rank, name in enumerate(names):
        made.add([name], 100 - rank)
    assert show(made).texts("#hottest .name") == [short or name for name, short in names.items()]


def test_recording_shows_its_command(lab, show):
    target = lab.launch("sh", "-c", "echo ready; read line")
    lab.record(target, "-o", "live.html", samples=1)
    page = show(lab.directory / "live.html")
    assert page.text("h1") == "sh -c echo ready; read line"


def test_nothing_can_be_loaded_or_injected(lab, show):
    page = show(shop())
    assert page.run("return performance.getEntriesByType('resource').length") == 0
    (lab.directory / "other.js").write_text("window.ran = true")
    refused = page.driver.execute_async_script("""
        addEventListener('securitypolicyviolation', e => arguments[0](e.effectiveDirective));
        document.body.append(Object.assign(document.createElement('script'), {src: 'other.js'}))""")
    assert refused == "script-src-elem" and not page.run("return window.ran")
    page.complaints()


def test_hover_gives_values_file_and_lines(show):
    page = show(shop())
    assert page.hover(2, 0.1) == ["parse", "Total 50.0%, 500 ms", "Own 10.0%, 100 ms",
                                  "parse.c:10 (80.0%)", "parse.c:20 (20.0%)", "native"]
    assert page.hover(1, 0.9)[-2:] == ["/app/views.py:12", "language, python"]
    assert page.hover(2, 0.9) == []


def test_each_kind_has_its_colour_in_the_legend(show):
    page = show(shop(default="wall"))
    assert page.texts("#legend > span") == ["native", "language", "inlined", "kernel"]
    legend = page.run("return [...document.querySelectorAll('#legend .swatch')].map("
                      "e => getComputedStyle(e).backgroundColor.match(/\\d+/g).map(Number))")
    for kind, spot in enumerate([(1, 0.5), (1, 0.95), (5, 0.75), (3, 0.3)]):
        distances = [sum((a - b) ** 2 for a, b in zip(each, page.colour(*spot))) for each in legend]
        assert distances.index(min(distances)) == kind


def test_click_zooms_and_the_zoom_outlasts_a_switch_of_value(show):
    page = show(shop())
    page.click_box(2, 0.6)
    assert [page.hover(2, share)[0] for share in (0.02, 0.98)] == ["render", "render"]
    page.click("Wall time")
    assert page.hover(3, 0.02)[:2] == ["lex", "Total 6.7%, 200 ms"]
    page.click("Reset zoom")
    assert page.hover(2, 0.02)[0] == "wait"


def test_search_marks_boxes_and_counts_each_stack_once(show):
    page = show(shop())
    page.press("/", "pars|le?x")
    assert page.text("#matched") == "70.0% matched"
    assert page.colour(2, 0.1)[3] == 255 > page.colour(1, 0.1)[3]
    page.press("ENTER")
    assert page.text("#status").startswith("parse · Total 50.0%")
    page.press("/", "(")
    assert page.text("#matched") == "No match"
    page.press("ESCAPE")
    assert page.text("#matched") == ""


def test_a_search_does_not_move_the_graph(show):
    top = "return document.getElementById('graph').getBoundingClientRect().top"
    for width in (1200, 1280, 1360):
        page = show(shop(), size=(width, 720))
        before = page.run(top)
        page.press("/", "lex")
        assert page.text("#matched") and page.run(top) == before


def test_inverted_view_starts_from_the_leaves(show):
    page = show(shop())
    page.click("Inverted")
    assert [page.hover(row, 0.1)[0] for row in range(1, 6)] == ["peek", "lex", "parse", "parse",
                                                                "main"]
    assert page.hover(2, 0.8)[:2] == ["render", "Own 20.0%, 200 ms"]


def test_table_sorts_filters_and_leads_to_the_graph(show):
    page = show(shop(), "#view=functions")
    assert page.table()[3] == ["10.0%", "100 ms", "50.0%", "500 ms", "parse", "parse.c"]
    page.click("Total")
    assert [row[4] for row in page.table()][:3] == ["main", "lex", "parse"]
    page.click("Total")
    assert page.table()[0][4] == "render"
    page.click("Function")
    page.press("/", "n")
    assert [row[4] for row in page.table()] == ["handle", "main", "render"]
    page.click("render")
    assert page.text("#matched") == "20.0% matched" and page.hover(1, 0.1)[0] == "main"


def test_process_and_thread_can_be_chosen_and_the_address_keeps_them(show):
    page = show(shop(default="wall"))
    page.choose("process", "shop (10)")
    assert page.text("#thread").split("\n") == ["All threads", "idle (11): 2.0 s",
                                                "main (10): 700 ms"]
    page.choose("thread", "main (10)")
    page.driver.refresh()
    assert page.hover(0, 0.5) == ["all", "Total 100.0%, 700 ms"]


def test_empty_selection_says_why_and_offers_wall_time(show):
    page = show(shop())
    page.choose("thread", "idle")
    assert page.texts("#empty h2, #why") == [
        "No data collected", "Thread idle (11) used no CPU time: it was waiting throughout."]
    page.click("Show wall time")
    assert page.hover(3, 0.5)[0] == "schedule"


def test_profile_without_samples_says_so(show):
    assert show(Made(), "#thread=9&column=x&view=y").text("#why") == "The profile has no samples."


def test_keys_move_zoom_and_switch(show):
    page = show(shop())
    page.press("DOWN", "DOWN", "DOWN", "RIGHT")
    assert page.text("#status").startswith("render · Total 20.0%, 200 ms")
    page.press("ENTER", "BACKSPACE", "DOWN")
    assert page.text("#status").startswith("parse") and page.hover(1, 0.98)[0] == "main"
    page.press("ESCAPE")
    assert page.hover(1, 0.98)[0] == "handle"
    page.press("2", "v")
    assert page.texts("[aria-pressed=true]") == ["Inverted", "Wall time"]
    page.press("?")
    assert "Zoom into a box" in page.text("#help")


def test_dark_mode_follows_the_system_and_can_be_switched(show):
    page = show(shop(), scheme="dark")
    background = "return +getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert page.run(background) < 50
    page.press("d")
    assert page.run(background) > 200


def test_narrow_window_needs_no_sideways_scrolling(show):
    page = show(hostile(), size=(360, 640))
    assert page.run("return document.documentElement.scrollWidth") <= 360
    assert page.hover(1, 0.98)[0] == "main"


def test_other_producers_columns_are_the_switch(show):
    made = (Made([("objects", "count"), ("space", "bytes")], "space")
            .add("main;grow", 1200, 2_500_000).add("main;shrink", 1, -5))
    page = show(made)
    assert page.texts("#columns button") == ["Objects", "Space"] and not page.texts("select")
    assert page.hover(2, 0.5)[1] == "Total 100.0%, 2.5 MB" and "negative" in page.text("#notes")


def test_frames_too_narrow_to_draw_can_be_reached(show):
    made = Made().add("main;hot", 5000)
    for number in range(5000):
        made.add(f"main;cold{number}", 1)
    page = show(made)
    assert page.hover(2, 0.75)[0] == "5,000 narrow frames"
    page.click_box(2, 0.75)
    assert page.hover(3, 0.1)[0].startswith("cold")


@pytest.mark.parametrize("view, last", [("flame", "leaf"), ("inverted", "main")])
def test_deepest_stack_can_be_followed_to_its_end(show, view, last):
    page = show(Made().add(["main", *["recurse"] * 16382, "leaf"], 10), f"#view={view}")
    page.press("/", last, "ENTER")
    assert page.text("#status").startswith(last)
    assert page.run("return document.getElementById('graph').scrollTop") > 16000 * 22


@pytest.mark.parametrize("is_diff", [False, True])
def test_hostile_names_stay_text(lab, show, is_diff):
    page = show(diff_page(lab, hostile(), hostile()) if is_diff else hostile())
    assert page.hover(2, 0.1)[0] == HOSTILE[0]
    assert HOSTILE[0] in page.text("#thread") and HOSTILE[0] in page.text("#notes")
    page.click("Functions")
    assert {HOSTILE[0], "\\x1b[2J\\x1b]0;title\\x07", HOSTILE[2], HOSTILE[3]} < set(
        page.texts("#rows button"))
    assert page.run("return document.scripts.length") == 2 and not page.texts("#rows b, #notes b")


def test_diff_is_red_for_more_and_blue_for_less(lab, show):
    before = Made(seconds=20).add("main;same", 400).add("main;grew", 200).add("main;gone", 600)
    page = show(diff_page(lab, before, Made().add("main;same", 200).add("main;grew", 500)))
    spots = [(2, share) for share in (0.2, 0.6, 0.9)]
    grew, same, gone = (red - blue for red, _, blue, _ in (page.colour(*spot) for spot in spots))
    assert grew > 60 and abs(same) < 10 and gone < -60
    assert [page.hover(*spot)[:2] for spot in spots] == [
        ["grew", "Total +66.7%, 100 ms → 500 ms"], ["same", "Total =, 200 ms → 200 ms"],
        ["gone", "Total −50.0%, 300 ms → 0 s"]]
    assert "multiplied by 0.5" in page.text("#facts")
    page.click("Functions")
    assert [row[6] for row in page.table()][:2] == ["grew", "gone"]


def test_diff_says_a_note_of_both_sides_once(lab, show):
    page = show(diff_page(lab, shop(comments=["old", "same"]), shop(comments=["same", "new"])))
    assert page.texts("#notes li") == ["Before: old", "Both: same", "After: new"]


def test_svg_opens_and_its_labels_fit_their_boxes(lab, show):
    made = hostile().add(["main", "a_long_name_" * 40], 5, 1)
    page = show(converted(lab, made, ".svg"))
    spare = page.run("return [...document.querySelectorAll('g text')].map(text => "
                     "text.previousSibling.getBBox().width - text.getBBox().width)")
    assert len(spare) == 8 and min(spare) > 0
