"""A clustering in words: its headline, its cautions, and a card for each cluster."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.profiling.curves_and_places import curves_of
from kmeans_core.profiling.members import naming_column, nearest_first, row_names
from kmeans_core.profiling.names import correlations_of
from kmeans_core.profiling.phrases import card_sentence
from kmeans_core.profiling.profiles import FAINT, NOTABLE, Line, profiles, strongest
from kmeans_core.profiling.ratings import level_finding
from kmeans_core.profiling.rules import ShortRule, short_rules
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.views import center_points
from kmeans_core.profiling.worth import worth_phrases
from kmeans_core.selection.row_sample import pick_k
from kmeans_core.tables.values import dates_from, values_of
from kmeans_core.wording import INIT_TITLES, STOP_REASONS, capitalized, counted, number, percent

NOTICEABLE = 0.01  # A centre differs from its average beyond this share of the averages' range.
# Past this many coordinates, trying every k takes longer than all the rest of a report.
MOST_COORDINATES = 300


def fitted_centers(segments: Segments) -> pd.DataFrame | None:
    """The fit's centres in original units, or None if they equal the averages in `centers`."""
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
    """The reason for the suggested k, led by the analyst's choice if that differs."""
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
    """How many rows fell into how many clusters, and by which features."""
    columns = segments.columns
    features = counted(len(columns.features), "feature")
    if len(columns.features) <= 2:
        features = " and ".join(columns.question(name) for name in columns.shown_features)
    sizes = [f"{count:,}" for count in segments.counts.tolist()]
    spread = ""
    if 1 < segments.k <= 6:
        between = "; " if segments.counts.max() >= 1000 else ", "  # not a comma beside "1,000"
        spread = f" of {between.join(sizes[:-1])} and {sizes[-1]}"
    elif len(set(sizes)) > 1:
        spread = f" of {segments.counts.min():,} to {segments.counts.max():,}"
    rows = segments.counted(int(segments.counts.sum()))
    return f"{rows} in {counted(segments.k, 'cluster')}{spread}, by {basis(segments) or features}."


def cautions(segments: Segments) -> list[str]:
    """What a reader of the result must be warned of."""
    level = [finding.sentence] if (finding := level_finding(segments)) else []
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
        if settings.start_rows:
            start = f"{counted(len(settings.start_rows), 'picked row')} and {start}"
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


TRAITS, TYPICAL = 4, 3  # on one card: traits, and typical rows
OVERALL_BARS = 3  # A full bar is this many times the overall amount, or the cluster's if larger.

Lengths = tuple[float, float]  # of bars for a cluster's figure and the overall one, from 0 to 1


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    description: str  # the analyst's, as is the action; either may be empty
    action: str
    rows: int
    share: float  # of the weight, if rows are weighted
    size: str  # such as "450 customers (22%)"
    worth: tuple[str, ...]  # such as "50% of total spend"
    traits: tuple[str, ...]  # such as "Much higher weight: 140 against 60 overall"
    bars: tuple[Lengths | None, ...]  # one per trait
    rule: str  # the short rule and its accuracy; empty if there is none
    typical: tuple[str, ...]  # typical rows' names, if any; slides and reports must not show them


def cards(segments: Segments, labels: range | None = None) -> list[Card]:
    """The cards of all clusters, or of those with these `labels`."""
    labels = labels or range(segments.k)
    lines, rules = traits(segments, labels, TRAITS), short_rules(segments, labels)
    return [_card(segments, *parts) for parts in zip(labels, lines, rules, strict=True)]


def _card(segments: Segments, label: int, lines: Sequence[Line], rule: ShortRule) -> Card:
    rows, share = int(segments.counts[label]), float(segments.valuation.shares[label])
    words, by_weight = segments.columns.words, " by weight" if segments.settings.weight else ""
    where = segments.territories.sentences(label) if segments.territories else ()
    typical = nearest_first(segments, label, TYPICAL) if naming_column(segments) else None
    return Card(
        number=label + 1,
        name=segments.names[label],
        description=segments.descriptions[label],
        action=segments.actions[label],
        rows=rows,
        share=share,
        size=f"{segments.counted(rows)} ({percent(share)}{by_weight})",
        worth=worth_phrases(segments, label),
        traits=(*where, *(card_sentence(line, label, words[line.column]) for line in lines)),
        bars=(*(None for _ in where), *(bar_lengths(line, label) for line in lines)),
        rule=rule.text and f"{capitalized(rule.text)}. This {rule.account(segments.row_name)}.",
        typical=() if typical is None else tuple(row_names(segments, typical)),
    )


def bar_lengths(line: Line, label: int) -> Lengths | None:
    """The bars for a cluster's figure and the overall one, or None if lengths would mislead."""
    value = float(line.values[label])
    if not (line.has_length and value >= 0):
        return None
    scale = 1 if line.level else max(value, OVERALL_BARS * line.overall)
    return value / scale, line.overall / scale


def traits(
    segments: Segments, labels: range, most: int, least: float = NOTABLE
) -> list[list[Line]]:
    """For each cluster, the lines that its generated name cites, then others that stand out."""
    features = [p for p in profiles(segments) if p.column not in segments.settings.place]
    lines = {(line.column, line.level): line for profile in features for line in profile.lines}
    chosen = []
    for label, ranked in zip(labels, strongest(features, labels, 5 * most), strict=True):
        cited = [lines[key] for key in segments.default_names[label].traits if key in lines]
        rest = [line for line in ranked if all(line.column != other.column for other in cited)]
        notable = [line for line in rest if abs(line.leanings[label]) > least]
        # With nothing notable, two lines still show how near the average the cluster is.
        more = notable or rest[: max(0, 2 - len(cited))]
        chosen.append(_varied(segments, [*cited, *more])[:most])
    return chosen


def telling_lines(segments: Segments, most: int) -> list[Line]:
    """Lines for a short profile grid. The clusters take turns to add their strongest."""
    features = profiles(segments)
    by_cluster = [_varied(segments, lines) for lines in strongest(features, range(segments.k), 40)]
    by_column: dict[str, Line] = {}
    for turn in zip(*by_cluster, strict=True):
        for label, line in enumerate(turn):
            if abs(line.leanings[label]) > FAINT:
                by_column.setdefault(line.column, line)
    chosen = set(list(by_column)[:most])
    order = curves.periods.columns if (curves := curves_of(segments)) else ()
    order = (*order, *(profile.column for profile in features))
    return [by_column[name] for name in dict.fromkeys(order) if name in chosen]


def _varied(segments: Segments, lines: Sequence[Line]) -> list[Line]:
    """The same lines, with a family's third and later features moved to the end."""
    families = correlations_of(segments).families
    family_of = {name: title for title, members in families.items() for name in members}
    seen, first, later = Counter[str](), list[Line](), list[Line]()
    for line in lines:
        family = family_of.get(line.column, line.column)
        seen[family] += 1
        (first if seen[family] <= 2 else later).append(line)
    return first + later
