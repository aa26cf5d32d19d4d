"""The report: one HTML file that needs no network. Its first printed page stands alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import jinja2
import numpy as np
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from kmeans_core.clustering import Clustering
from kmeans_core.export.findings import Findings, Grid
from kmeans_core.export.method import main_settings
from kmeans_core.plots.style import CONFIG, color, ink_on, tint
from kmeans_core.profiling.profiles import Line
from kmeans_core.profiling.summary import bar_lengths
from kmeans_core.wording import percent

WIDTH = 880  # in pixels, and fixed, so that the plots need no redrawing for print
FIRST_PAGE_WORDS = 245
FIRST_PAGE_COLUMNS = 3  # of figures
GRID_ROWS = 20
FIGURES_WIDTH, DIGIT_WIDTH, CELL_PADDING = 640, 7, 14  # in a grid, in pixels
# In the app, Streamlit's theme supplies these.
_AXIS = {"gridcolor": "#E8E9ED", "zerolinecolor": "#E8E9ED", "ticklabelstandoff": 6}
_THEME = {"font": {"family": "system-ui, sans-serif", "color": "#3B3F4A"}}
_PLOT_TEMPLATE = {"layout": _THEME | {"xaxis": _AXIS, "yaxis": _AXIS}}


@dataclass(frozen=True)
class FirstPage:
    sentences: Sequence[str]
    columns: Sequence[tuple[str, Line]]
    descriptions: Sequence[str]


def report_html(clustering: Clustering, *, show_labels: bool = False) -> str:
    """Rows' labels and numbers are nowhere in the file, unless `show_labels`."""
    findings = Findings(clustering, show_labels)
    grids = [grid.cut_to(GRID_ROWS) for grid in (findings.profile, findings.members) if grid.rows]
    return template("report.html").render(
        clustering=clustering,
        findings=findings,
        first_page=_first_page(findings),
        grids=[(grid, _side_by_side(grid)) for grid in grids],
        settings=main_settings(clustering),
        bar_lengths=bar_lengths,
        overview_lengths=_overview_lengths,
        plotly=get_plotlyjs(),
        # This escapes <, > and /, so no text can close a script.
        figure=to_json_plotly(_spec(findings.picture.figure)),
        config=to_json_plotly(CONFIG | {"modeBarButtonsToRemove": ["select2d", "lasso2d"]}),
    )


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kmeans_core.export"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(width=WIDTH, color=color, tint=tint, ink_on=ink_on, percent=percent)
    return environment.get_template(name)


def _first_page(findings: Findings) -> FirstPage:
    """The fullest that is short enough. Our words give way to the analyst's, who gets them all."""
    given = [segment.description for segment in findings.segments]
    filled = [segment.summary for segment in findings.segments]
    fuller = [s.description or f"{'. '.join(s.card.traits[:3])}." for s in findings.segments]
    page = FirstPage(findings.sentences, findings.overview[:FIRST_PAGE_COLUMNS], fuller)
    shorter = [
        {"descriptions": filled},
        {"sentences": page.sentences[:2]},
        {"descriptions": given},
        {"sentences": page.sentences[:1]},
        {"columns": page.columns[:2]},
        {"columns": page.columns[:1]},
    ]
    for cut in shorter:
        if _words(findings, page) > FIRST_PAGE_WORDS:
            page = replace(page, **cut)  # type: ignore[arg-type]
    return page


def _words(findings: Findings, page: FirstPage) -> int:
    texts = [findings.title, findings.opening, findings.trust, *page.sentences, *page.descriptions]
    texts += ["Segment", *(f"{s.label} {s.card.name} {s.action}" for s in findings.segments)]
    for title, line in page.columns:
        texts += [title, *map(line.written, line.values)]
    return len(" ".join(texts).split())


def _overview_lengths(line: Line, columns: Sequence[tuple[str, Line]]) -> list[float]:
    """From 0 to 1. Shares of rows and of amounts are there to be compared, so share one scale."""
    alike = [other for _, other in columns if other.level == line.level == "share"] or [line]
    longest = max(np.nan_to_num(other.values).max() for other in alike)
    if not line.has_length or longest <= 0:
        return [0] * len(line.values)
    return list(np.nan_to_num(line.values).clip(min=0) / longest)


def _side_by_side(grid: Grid) -> list[list[int]]:
    """The segments of each table: as many as fit across the page, beside the overall figure."""
    digits = max(len(cell) for row in grid.rows for cell in row.cells)
    room = int(FIGURES_WIDTH / max(90, digits * DIGIT_WIDTH + CELL_PADDING)) - 1
    k = len(grid.rows[0].cells)
    return [labels.tolist() for labels in np.array_split(range(k), math.ceil(k / max(1, room)))]


def _spec(figure: go.Figure) -> dict[str, Any]:
    spec: dict[str, Any] = figure.to_dict()
    spec["layout"] |= {"width": WIDTH, "template": _PLOT_TEMPLATE, "dragmode": "zoom"}
    spec["layout"]["margin"] = {"l": 10, "r": 24, "t": 30, "b": 10}
    return spec
