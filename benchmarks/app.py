"""The app in Chromium, against the baseline app: python -m benchmarks.app [SECTION ...]"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.driving import (
    ROOT,
    chromium,
    open_page,
    serve,
    settle,
    streamlit_command,
    upload,
    visit,
)
from benchmarks.measure import duration, print_table, ratio
from benchmarks.tables import write_table
from kmeans_core.engine import warm_up

BASELINE = streamlit_command(ROOT / "benchmarks" / "baseline" / "app.py")
REPEATS = 3
# Rows, numeric columns, and whether text, blanks and skew are mixed in.
SHAPES = (
    (200, 4, True),
    (10_000, 8, False),
    (10_000, 50, True),
    (100_000, 8, False),
    (100_000, 50, True),
    (1_000_000, 9, False),
    (1_000_000, 5, True),
)


def shape_title(rows: int, columns: int, mixed: bool) -> str:
    return f"{rows:,} × {columns}, mixed" if mixed else f"{rows:,} × {columns}"


def tables(folder: Path, seed: int) -> Iterator[tuple[str, Path]]:
    for rows, columns, mixed in SHAPES:
        yield shape_title(rows, columns, mixed), write_table(folder, rows, columns, mixed, seed)


def rest_time(page: Page, action: Callable[[], object]) -> float:
    """From the action until the whole page is at rest."""
    quiet_ms, start = 300, time.perf_counter()
    action()
    settle(page, quiet_ms)
    return time.perf_counter() - start - quiet_ms / 1000


def features(browser: Browser, folder: Path, seed: int) -> None:
    def download(page: Page, position: int) -> float:
        start = time.perf_counter()
        with page.expect_download() as started:
            page.get_by_test_id("stDownloadButton").nth(position).get_by_role("button").click()
        started.value.path()
        return time.perf_counter() - start

    def journey(file: Path) -> Iterator[tuple[str, float]]:
        page = visit(browser, app.url)
        settle(page)
        picker = page.locator("input[type=file]")

        def send(shown: str) -> None:
            picker.first.set_input_files(file)
            page.get_by_text(shown).first.wait_for()

        yield (
            "Upload",
            rest_time(page, partial(send, f"Read {int(file.name.split('x')[0]):,} rows")),
        )
        yield "Cluster", rest_time(page, partial(open_page, page, "Cluster"))
        for tab in page.get_by_role("tab").all()[1:]:
            yield f"Tab: {tab.inner_text()}", rest_time(page, tab.click)
        page.get_by_role("tab").first.click()
        name = page.get_by_role("textbox", name="Cluster 1")
        name.fill("Renamed")
        yield "Rename", rest_time(page, partial(name.press, "Enter"))
        for title in ("Choose k", "Compare starts", "Export"):
            yield title, rest_time(page, partial(open_page, page, title))
        for position, button in enumerate(page.get_by_test_id("stDownloadButton").all()):
            if button.is_visible() and button.get_by_role("button").is_enabled():
                yield f"Export: {button.inner_text().splitlines()[-1]}", download(page, position)
        rest_time(page, partial(open_page, page, "Assign new rows"))
        yield "Assign", rest_time(page, partial(send, "Download the rows"))
        page.close()

    with serve() as app:
        journeys = {title: dict(journey(file)) for title, file in tables(folder, seed)}
    steps = dict.fromkeys(step for times in journeys.values() for step in times)
    rows = ([s, *(duration(t[s]) if s in t else "–" for t in journeys.values())] for s in steps)
    print_table("Each feature, until the page is at rest", ["Step", *journeys], rows)


def first_visit(browser: Browser, folder: Path, seed: int) -> None:
    """On a new server each time, as soon as the upload has been read."""
    file, times = write_table(folder, 10_000, 8, False, seed), []
    for _ in range(REPEATS):
        with serve() as app:
            page = visit(browser, app.url)
            upload(page, file)
            times.append(rest_time(page, partial(open_page, page, "Cluster")))
            page.close()
    row = ["10,000 × 8", duration(statistics.median(times)), duration(max(times)), "1.45 s"]
    print_table(
        "Cluster's first visit, until at rest", ["Table", "Median", "Most", "Target"], [row]
    )


def starts(browser: Browser, folder: Path, seed: int) -> None:
    def to_plot(command: list[str] | None, path: str, **env: str) -> float:
        began = time.perf_counter()
        with serve(command, env) as server:
            page = visit(browser, server.url + path)
            page.locator(".js-plotly-plot .xtick").first.wait_for(state="attached")
            seconds = time.perf_counter() - began
            page.close()
        return seconds

    def round_of_three() -> tuple[float, float, float]:
        empty = tempfile.mkdtemp(dir=folder)
        first = to_plot(None, "/cluster", NUMBA_CACHE_DIR=empty)
        return to_plot(BASELINE, ""), first, to_plot(None, "/cluster")

    rounds = [round_of_three() for _ in range(REPEATS)]
    bare, first, later = map(statistics.median, zip(*rounds, strict=True))
    rows = [
        [
            "With an empty compile cache",
            duration(first),
            duration(bare),
            ratio(first / bare),
            "1.7x",
        ],
        ["Later", duration(later), duration(bare), ratio(later / bare), ""],
    ]
    header = ["Start", "Ours", "Baseline", "Ratio", "At most"]
    print_table("From starting the server to the first plot", header, rows)


SECTIONS = {section.__name__: section for section in (features, first_visit, starts)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other tables")
    arguments = parser.parse_args()
    warm_up()  # Otherwise every server would be a first start.
    with chromium() as started, tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sections:
            SECTIONS[name](started, Path(scratch), arguments.seed)
