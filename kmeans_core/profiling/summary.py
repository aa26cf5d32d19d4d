"""A clustering in a few sentences, for the page, the exports and the command."""

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.profiling.curves import curves_of
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.views import center_points
from kmeans_core.selection.row_sample import pick_k
from kmeans_core.tables.values import dates_from, values_of
from kmeans_core.wording import INIT_TITLES, STOP_REASONS, counted, number, percent

NOTICEABLE = 0.01  # of the range of the clusters' averages
# Past this many coordinates, trying every k takes longer than all the rest of a report.
MOST_COORDINATES = 300


def fitted_centers(segments: Segments) -> pd.DataFrame | None:
    """Like `Segments.centers`, for numbers and dates. None if they are those very averages."""
    pipeline, averages = segments.matrix.pipeline, segments.centers
    decoded, columns, differ = pipeline.decode(center_points(segments)), {}, False
    for feature in pipeline.features:
        if feature.type.kind in ("number", "date") and not (feature.slots or feature.order):
            fitted, average = decoded[feature.name], values_of(averages[feature.name]).numbers
            spread = np.fmax.reduce(average) - np.fmin.reduce(average)
            differ |= bool((abs(fitted - average) > NOTICEABLE * spread + 1e-9 * abs(fitted)).any())
            columns[feature.name] = dates_from(fitted) if feature.type.kind == "date" else fitted
    return pd.DataFrame(columns, index=averages.index) if differ else None


def why_this_k(segments: Segments) -> str:
    """The reason for the suggested k, and whether this is that one."""
    untried = "No other number was tried for this file; the app's Choose k page compares them."
    if segments.matrix.X.shape[1] > MOST_COORDINATES:
        return untried
    try:
        suggestion = segments.matrix.memo.get(
            ("suggested k", segments.settings.metric),
            lambda: pick_k(segments.source, segments.settings),
        )
    except InputError:
        return untried
    if suggestion.k == segments.k:
        return suggestion.reason
    return f"The analyst chose {counted(segments.k, 'cluster')}. {suggestion.reason}"


def basis(segments: Segments) -> str:
    """What the rows were compared by, if that is their place or their curve. Otherwise empty."""
    if segments.settings.place and len(segments.columns.features) == 2:
        return "location"
    if curves := curves_of(segments):
        span = f"{curves.periods.labels[0]} to {curves.periods.labels[-1]}"
        return f"the {'shape' if curves.is_shape else 'level'} of their curves, {span}"
    return ""


def headline(segments: Segments) -> str:
    """How many rows fell into how many clusters, on what."""
    columns = segments.columns
    features = counted(len(columns.features), "feature")
    if len(columns.features) <= 2:
        features = " and ".join(columns.question(name) for name in columns.shown_features)
    sizes = [f"{count:,}" for count in segments.counts.tolist()]
    spread = ""
    if 1 < segments.k <= 6:
        between = "; " if segments.counts.max() >= 1000 else ", "  # apart from thousands marks
        spread = f" of {between.join(sizes[:-1])} and {sizes[-1]}"
    elif len(set(sizes)) > 1:
        spread = f" of {segments.counts.min():,} to {segments.counts.max():,}"
    rows = segments.counted(int(segments.counts.sum()))
    return f"{rows} in {counted(segments.k, 'cluster')}{spread}, by {basis(segments) or features}."


def cautions(segments: Segments) -> list[str]:
    """What a reader of the result must be warned of."""
    level = [segments.level_finding.sentence] if segments.level_finding else []
    return [*segments.warnings, *level, *lone_feature_notes(segments)]


def lone_feature_notes(segments: Segments) -> list[str]:
    """A sentence if one feature makes the split by itself, and otherwise none."""
    if (name := segments.review.lone_feature) is None:
        return []
    title = segments.columns.titles[name]
    return [f"“{title}” alone makes this split; the other features add little."]


def run_account(segments: Segments) -> str:
    """The cost, why the run stopped, and what the search gained over the plain run."""
    fit, settings = segments.fit, segments.settings
    cost = f"Cost {number(fit.cost, 6)} ({settings.distance.cost_meaning})."
    if settings.set_aside and settings.scale != "none":
        cost += " The rows that remain are scaled afresh, so it cannot be compared with all rows'."
    stop = STOP_REASONS[fit.stop]
    start = "the given centres"
    if isinstance(settings.init, str) and len(settings.start_rows) < settings.k:
        start = f"the {INIT_TITLES[settings.init]} start with seed {settings.seed}"
    plain = f"The plain run from {start} took {counted(fit.plain.n_iter, 'iteration')}"
    if not settings.search:
        return f"{cost} {plain}, and stopped because {stop}."
    if fit.offsets is not None:
        return f"{cost} It is the lowest that the search found within the size limits."
    gain = 1 - fit.cost / fit.plain.cost if fit.plain.cost else 0.0
    outcome = f"cut that by {percent(gain)}" if gain > 1e-9 else "found nothing better"
    return (
        f"{cost} {plain} and cost {number(fit.plain.cost, 6)}; the search {outcome}. "
        f"The last run stopped because {stop}."
    )
