"""The report: one HTML file that needs no network. The finding leads, and the method ends it."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from kmeans_core.clustering import Clustering
from kmeans_core.export.method import feature_treatments, method
from kmeans_core.export.report.content import cluster_pages, comparison, opening, overview
from kmeans_core.export.shades import ink_on, tint
from kmeans_core.plots.profiles import WRITTEN_CLUSTERS, distribution, heat_map
from kmeans_core.plots.scatter import scatter
from kmeans_core.plots.style import CONFIG, color
from kmeans_core.profiling.phrases import capitalized
from kmeans_core.profiling.profiles import Profile, profile_key, profiles
from kmeans_core.profiling.summary import cautions, why_this_k
from kmeans_core.profiling.worth import findings, worth_notes
from kmeans_core.selection.stability import DOUBTFUL, STABLE
from kmeans_core.wording import percent

WIDTH = 880  # in pixels, and fixed, so that the plots need no redrawing for print
TALLEST = 1_050  # so that a plot and its heading fit on a sheet of A4 or Letter
PAGEFUL = 8  # lines on a cluster, from which on each begins a new page
LISTED_FEATURES = 30
DISTRIBUTIONS = 4  # of the features that separate the clusters most
TABLE_CLUSTERS = 8  # side by side, at the most
FIGURES_WIDTH, DIGIT_WIDTH, CELL_PADDING = 620, 7.5, 16  # in a table, in pixels
# With more clusters or longer features, the clusters' names stand above the table.
NAMED_CLUSTERS, SHORT_TITLE = 4, 30
# In the app, Streamlit's theme supplies these.
_AXIS = {"gridcolor": "#E8E9ED", "zerolinecolor": "#E8E9ED", "ticklabelstandoff": 6}
_THEME = {"font": {"family": "system-ui, sans-serif", "color": "#3B3F4A"}}
_TEMPLATE = {"layout": _THEME | {"xaxis": _AXIS, "yaxis": _AXIS}}


def report_html(clustering: Clustering, *, show_labels: bool = False) -> str:
    """Rows' labels and numbers are nowhere in the file, unless `show_labels`."""
    every = profiles(clustering)
    found, titles = every[:LISTED_FEATURES], _titles(clustering)
    drawn = scatter(clustering, show_labels=show_labels, show_start=False)
    few = clustering.k <= WRITTEN_CLUSTERS
    spread = [profile.column for profile in found[: DISTRIBUTIONS * few]]
    figures = {
        "scatter": drawn.figure,
        **({} if few else {"heat": heat_map(clustering, found)}),
        **{f"spread-{at}": distribution(clustering, name) for at, name in enumerate(spread)},
    }
    for at in range(len(spread)):  # The heading names the feature.
        figures[f"spread-{at}"].layout.xaxis.title = None
    short = all(len(line.title(titles)) <= SHORT_TITLE for own in found for line in own.lines)
    pages = cluster_pages(clustering, show_labels=show_labels)
    unlisted = {profile.column for profile in every[LISTED_FEATURES:]}
    treatments = feature_treatments(clustering).items()
    return _template().render(
        clustering=clustering,
        show_labels=show_labels,
        opening=opening(clustering),
        findings=findings(clustering),
        overview=overview(clustering),
        cautions=cautions(clustering),
        notes=[*worth_notes(clustering), *clustering.notes],
        pages=pages,
        own_pages=max(len(page.features) + len(page.others) for page in pages) >= PAGEFUL and few,
        key=profile_key(clustering, found),
        profiles=found,
        titles=titles,
        unlisted=len(unlisted),
        tables=_side_by_side(found, clustering.k),
        names_fit=short and clustering.k <= NAMED_CLUSTERS,
        why_k=why_this_k(clustering),
        caption=drawn.caption,
        spread=spread,
        figures={name: _spec(figure) for name, figure in figures.items()},
        comparison=comparison(clustering),
        method=method(clustering, name_rows=show_labels),
        treatments={name: how for name, how in treatments if name not in unlisted},
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    folder = files(__name__)
    shared = {
        "style": folder.joinpath("report.css").read_text("utf-8"),
        "width": WIDTH,
        "color": color,
        "tint": tint,
        "ink_on": ink_on,
        "percent": percent,
        "stable": STABLE,
        "doubtful": DOUBTFUL,
        "to_json": to_json_plotly,  # It escapes <, > and /, so no text can close a script.
        "config": CONFIG | {"modeBarButtonsToRemove": ["select2d", "lasso2d"]},
        "plotly": get_plotlyjs(),
    }
    return environment.from_string(folder.joinpath("report.html").read_text("utf-8"), shared)


def _titles(clustering: Clustering) -> dict[str, str]:
    return {name: capitalized(words) for name, words in clustering.columns.words.items()}


def _side_by_side(found: Sequence[Profile], k: int) -> list[list[int]]:
    """The clusters of each table: as many as fit across the page, beside the overall figure."""
    lines = [line for profile in found for line in profile.lines]
    digits = max(len(line.written(value)) for line in lines for value in line.values)
    room = int(FIGURES_WIDTH / (digits * DIGIT_WIDTH + CELL_PADDING)) - 1
    tables = math.ceil(k / max(1, min(room, TABLE_CLUSTERS)))
    return [labels.tolist() for labels in np.array_split(np.arange(k), tables)]


def _spec(figure: go.Figure) -> dict[str, Any]:
    spec: dict[str, Any] = figure.to_dict()
    size = {"width": WIDTH, "height": min(spec["layout"]["height"], TALLEST)}
    margin = {"l": 10, "r": 24, "t": 30, "b": 10}
    spec["layout"] |= size | {"template": _TEMPLATE, "dragmode": "zoom", "margin": margin}
    return spec
