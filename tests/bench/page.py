"""How long the HTML page takes to open, from navigation to its first painted graph."""
import random
import statistics

from bench import Figure
from harness.browser import Page, chromium
from harness.made import Made, converted

NODES = 100_000


def bushy():
    """A few hot paths and a long tail, as in a large program, with a function for most nodes."""
    chance, made, stacks = random.Random(1), Made(), [["main"]]
    while len(stacks) < NODES:
        caller = stacks[len(stacks) * chance.randrange(60, 100) // 100]
        name = f"app::module{len(stacks) % 97}::function{len(stacks)}"
        stacks.append([*caller, f"{name}@src/file{len(stacks) % 997}.cc:{chance.randrange(900)}"])
        made.add(stacks[-1], int(10 * chance.paretovariate(1.2)), tid=1 + len(stacks) % 16)
    return made


def even():
    """The most to draw: every node is just wide enough for it."""
    made = Made()
    for number in range(NODES // 50):
        made.add([f"f{number}_{depth}" for depth in range(50)], 10)
    return made


def seconds_to_open(driver, path, address):
    page = Page(driver, path, address, size=(1920, 1080))
    painted_ms = page.run("return performance.now()")
    assert page.hover(1, 0.1) and not page.complaints()
    return painted_ms / 1000


def run(lab):
    with chromium() as driver:
        for shape in (bushy, even):
            path = converted(lab, shape(), ".html")
            assert "[rare stacks]" not in path.read_text(), "the page must have every node"
            for view in ("flame", "inverted"):
                seconds = [seconds_to_open(driver, path, f"#view={view}") for _ in range(3)]
                yield Figure(f"{NODES:,} nodes, {shape.__name__}, {view} view",
                             statistics.median(seconds), "s", at_most=2,
                             detail=f"{path.stat().st_size / 1e6:.1f} MB")
