"""From a slider's move to the redrawn chart, against a bare page: python -m benchmarks.slider"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.app import shape_title
from benchmarks.driving import (
    ROOT,
    chromium,
    go_to,
    nudge,
    serve,
    settle,
    streamlit_command,
    upload,
    visit,
)
from benchmarks.measure import duration, print_table, ratio
from benchmarks.tables import write_table
from kmeans_core.engine import warm_up

FLOOR = streamlit_command(ROOT / "benchmarks" / "baseline" / "floor.py")
# Rows, numeric columns, and whether text, blanks and skew are mixed in.
SHAPES = ((10_000, 8, False), (100_000, 50, True), (1_000_000, 9, False))
K, RIGHT, LEFT = "Clusters (k)", "ArrowRight", "ArrowLeft"
SLIDERS = (K, "Seed", "Start (init)", "Metric")

# From the key press until a frame has been painted with a chart of other content.
WATCH_CHART = """() => {
    const content = () => {
        const chart = document.querySelector('.js-plotly-plot');
        if (!chart?._fullData?.length || !chart.querySelector('.legend, .xtick')) return null;
        return `${chart._fullData.map(t => [t.name, t.x?.length, t.x?.[0], t.x?.at(-1)])}`;
    };
    const before = content();
    window.redrawn = new Promise(done => document.addEventListener('keydown', event => {
        const look = () => [before, null].includes(content())
            ? setTimeout(look, 4)
            : requestAnimationFrame(() => done((performance.now() - event.timeStamp) / 1000));
        look();
    }, {once: true, capture: true}));
}"""


@dataclass(eq=False)
class Reader:
    """Moves sliders on one page, and reads for a while after each move."""

    page: Page
    reading: float  # seconds
    received: int = 0  # bytes

    @classmethod
    def at(cls, browser: Browser, url: str, reading: float) -> "Reader":
        reader = cls(visit(browser, "about:blank"), reading)
        reader.page.on("websocket", lambda socket: socket.on("framereceived", reader.count))
        reader.page.goto(url)
        return reader

    def count(self, frame: bytes | str) -> None:
        self.received += len(frame)

    def move(self, slider: str, key: str, reading: float | None = None) -> float:
        settle(self.page, 100)
        time.sleep(self.reading if reading is None else reading)
        self.page.evaluate(WATCH_CHART)
        nudge(self.page, slider, key)
        return self.page.evaluate("window.redrawn")

    def position(self, slider: str) -> int:
        return int(self.page.get_by_role("slider", name=slider).first.input_value())


def floor_time(floor: Reader) -> float:
    keys = [RIGHT] * 3 + [LEFT] * 3
    return statistics.median(floor.move(K, key, reading=0.2) for key in keys)


def rows(browser: Browser, folder: Path, arguments: argparse.Namespace) -> Iterator[list[str]]:
    with serve() as app, serve(FLOOR) as bare:
        floor = Reader.at(browser, bare.url, 0)
        floor.page.locator(".js-plotly-plot .xtick").first.wait_for()
        for shape in (SHAPES[number] for number in arguments.tables):
            ours = Reader.at(browser, app.url, arguments.reading)
            upload(ours.page, write_table(folder, *shape, arguments.seed))
            go_to(ours.page, "Cluster")
            ours.received = 0
            moves = {
                K: [RIGHT] * 3,
                "Seed": [RIGHT] * 2,
                "Start (init)": [LEFT] * 2,
                "Metric": [LEFT if ours.position("Metric") > 1 else RIGHT] * 2,
            }
            times = [
                statistics.mean(ours.move(slider, key) for key in keys)
                for slider, keys in moves.items()
            ]
            settle(ours.page)
            sent = ours.received / sum(map(len, moves.values()))
            ours.page.close()
            least = floor_time(floor)
            cells = [f"{ratio(seconds / least)} ({duration(seconds)})" for seconds in times]
            yield [shape_title(*shape), duration(least), *cells, f"{sent / 1000:.0f} kB"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=int, default=range(len(SHAPES)), help="from 0")
    parser.add_argument("--reading", type=float, default=1.0, help="seconds before each move")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other tables")
    given = parser.parse_args()
    header = ["Table", "Floor", *SLIDERS, "Sent"]
    warm_up()
    with chromium() as started, tempfile.TemporaryDirectory() as scratch:
        title = f"Slider moved to chart redrawn, after {given.reading:g} s of reading (target 1.3x)"
        print_table(title, header, rows(started, Path(scratch), given))
