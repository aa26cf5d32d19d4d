"""Draw the pictures of how-k-means-works.md from the generated samples. Needs Chromium.

python -m docs.images.draw_k_means
"""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import plotly.graph_objects as go
from PIL import Image
from plotly.subplots import make_subplots

from benchmarks.driving import chromium
from kmeans_core import cluster_table
from kmeans_core.engine import INITS
from kmeans_core.plots.race_panel import Panel, panels
from kmeans_core.plots.style import Spec
from kmeans_core.samples import SAMPLES, Sample
from kmeans_core.starts.race import Frame, Start, run_race
from kmeans_core.starts.trial import DEFAULT_INITS, trial_of
from kmeans_core.wording import INIT_TITLES

FOLDER = Path(__file__).parent
WIDTH = 900


def sample(title: str, **changes: object) -> Sample:
    found = next(sample for sample in SAMPLES if sample.title.startswith(title))
    return replace(found, settings=replace(found.settings, **changes))


def panel(sample: Sample, init: str, rank: str) -> Panel:
    """A start's best or typical run of 30, or its "slowest" to reach the best cost."""
    clustering = cluster_table(sample.table(), sample.settings)
    comparison = trial_of(clustering.matrix, sample.settings).compare([init], range(30))
    if rank == "slowest":
        runs = comparison.runs.round(6).sort_values(["cost", "n_iter"], ascending=[True, False])
        start = Start(init, int(runs["seed"].iloc[0]))
    else:
        start = Start(init, comparison.seed_of(init, rank))
    return panels(run_race(clustering, (start, start)))[0]


def finish(side: Panel) -> list[Spec]:
    return side.traces(side.race.frames[-1])


def strip(pictures: dict[str, Sequence[Spec]]) -> go.Figure:
    figure = make_subplots(cols=len(pictures), subplot_titles=[*pictures], horizontal_spacing=0.01)
    for column, traces in enumerate(pictures.values(), 1):
        figure.add_traces(list(traces), rows=1, cols=column)
        figure.update_yaxes(scaleanchor=f"x{column}", col=column)
    box = {"visible": True, "showticklabels": False, "ticks": "", "mirror": True}
    figure.update_xaxes(**box, linecolor="#CCC").update_yaxes(**box, linecolor="#CCC")
    return figure.update_annotations(font_size=14).update_layout(
        template="simple_white",
        width=WIDTH,
        height=min(350, WIDTH // len(pictures) + 60),
        margin={"l": 2, "r": 2, "t": 28, "b": 2},
    )


def steps() -> go.Figure:
    side = panel(replace(sample("Separated"), rows=60), "random", "slowest")
    moments = {"1. Pick centres": Frame(0, None), "2. Assign rows": Frame(0, 0)}
    moments |= {"3. Move centres": Frame(1, 0), "4. Repeat until settled": side.race.frames[-1]}
    return strip({title: side.traces(frame) for title, frame in moments.items()})


def starts() -> go.Figure:
    blobs = replace(sample("Separated"), rows=150)
    sides = {INIT_TITLES[init]: panel(blobs, init, "typical") for init in INITS}
    return strip({title: side.traces(Frame(0, None)) for title, side in sides.items()})


def stuck() -> go.Figure:
    sides = {init: panel(sample("Many small"), init, "typical") for init in DEFAULT_INITS}
    return strip(
        {f"{init}: cost {side.lane.cost:,.0f}": finish(side) for init, side in sides.items()}
    )


def failures() -> go.Figure:
    cases = {
        "Unequal sizes": sample("Unequal"),
        "Stretched groups": sample("Stretched"),
        "Rings": sample("Rings"),
        "Outliers": sample("Blobs with outliers", metric="euclidean"),
    }
    shown = {"Rows", "Rims", "Centres"}
    return strip(
        {
            title: [t for t in finish(panel(case, "k-means++", "best")) if t["name"] in shown]
            for title, case in cases.items()
        }
    )


def main() -> None:
    with chromium() as browser:
        page = browser.new_page(device_scale_factor=1.5)
        for draw in (steps, starts, stuck, failures):
            page.set_content(draw().to_html(config={"staticPlot": True}))
            shot = page.locator(".main-svg").first.screenshot()
            picture = Image.open(io.BytesIO(shot)).convert("RGB")
            small = picture.quantize(128, Image.Quantize.FASTOCTREE)
            small.save(FOLDER / f"k-means-{draw.__name__}.png", optimize=True)


if __name__ == "__main__":
    main()
