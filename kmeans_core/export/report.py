"""The report: one HTML file that needs no network. Its first printed page stands alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import jinja2
import numpy as np
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from kmeans_core.clustering import Clustering
from kmeans_core.export.findings import Findings, Grid
from kmeans_core.export.method import main_settings
from kmeans_core.plots.grids import overview_bars
from kmeans_core.plots.style import CONFIG, color, ink_on, tint
from kmeans_core.profiling.profiles import Line
from kmeans_core.profiling.summary import bar_lengths
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import percent

WIDTH = 880  # in pixels, and fixed, so that the plots need no redrawing for print
FIRST_PAGE_WORDS = 245  # the most words that are sure to fit on one printed page
FIRST_PAGE_COLUMNS = 3  # the most columns of figures on the first page
GRID_ROWS = 20
FIGURES_WIDTH, DIGIT_WIDTH, CELL_PADDING = 640, 7, 14  # the layout of a grid, in pixels
# The axis and font styles that, in the app, come from Streamlit's theme.
_AXIS = {"gridcolor": "#E8E9ED", "zerolinecolor": "#E8E9ED", "ticklabelstandoff": 6}
_FONT = {"family": "system-ui, sans-serif", "color": "#3B3F4A"}
_PLOT_LAYOUT = {
    "template": {"layout": {"font": _FONT, "xaxis": _AXIS, "yaxis": _AXIS}},
    "width": WIDTH,
    "margin": {"l": 10, "r": 24, "t": 30, "b": 10},
    "dragmode": "zoom",
}


@dataclass(frozen=True)
class FirstPage:
    sentences: Sequence[str]
    descriptions: Sequence[str]  # one per segment
    columns: Sequence[tuple[str, Line]]  # the title and values of each column of figures

    @cached_property
    def bars(self) -> list[Floats]:
        return overview_bars([line for _, line in self.columns])


def report_html(clustering: Clustering, *, show_labels: bool = False) -> str:
    """The report. Rows' labels and numbers are nowhere in it, unless `show_labels`."""
    findings = Findings(clustering, show_labels)
    grids = [grid.cut_to(GRID_ROWS) for grid in (findings.profile, findings.members) if grid.rows]
    figure = findings.picture.figure.to_dict()
    figure["layout"] |= _PLOT_LAYOUT
    return template("report.html").render(
        clustering=clustering,
        findings=findings,
        first_page=_first_page(findings),
        grids=[(grid, _side_by_side(grid)) for grid in grids],
        settings=main_settings(clustering),
        bar_lengths=bar_lengths,
        plotly=get_plotlyjs(),
        # This escapes <, > and /, so no text can close a script.
        figure=to_json_plotly(figure),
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
    """The fullest first page within the word limit. The analyst's own text is never cut."""
    sentences, columns = findings.sentences, findings.overview[:FIRST_PAGE_COLUMNS]
    cards = [segment.card for segment in findings.segments]
    three_traits = [card.description or f"{'. '.join(card.traits[:3])}." for card in cards]
    one_trait = [segment.summary for segment in findings.segments]
    no_traits = findings.clustering.descriptions
    pages = [
        FirstPage(sentences, three_traits, columns),
        FirstPage(sentences, one_trait, columns),
        FirstPage(sentences[:2], one_trait, columns),
        FirstPage(sentences[:2], no_traits, columns),
        FirstPage(sentences[:1], no_traits, columns),
        FirstPage(sentences[:1], no_traits, columns[:2]),
        FirstPage(sentences[:1], no_traits, columns[:1]),
    ]
    return next((p for p in pages if _word_count(findings, p) <= FIRST_PAGE_WORDS), pages[-1])


def _word_count(findings: Findings, page: FirstPage) -> int:
    texts = [findings.title, findings.opening, findings.trust, *page.sentences, *page.descriptions]
    texts += ["Segment", *(f"{s.label} {s.card.name} {s.card.action}" for s in findings.segments)]
    for title, line in page.columns:
        texts += [title, *map(line.written, line.values)]
    return len(" ".join(texts).split())


def _side_by_side(grid: Grid) -> list[list[int]]:
    """The segments' labels in groups that fit across the page, beside the overall figure."""
    digits = max(len(cell) for row in grid.rows for cell in row.cells)
    room = int(FIGURES_WIDTH / max(90, digits * DIGIT_WIDTH + CELL_PADDING)) - 1
    k = len(grid.rows[0].cells)
    return [labels.tolist() for labels in np.array_split(range(k), math.ceil(k / max(1, room)))]
