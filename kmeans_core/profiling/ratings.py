"""Response styles in a survey: straight-lining, and rating everything high or low."""

from dataclasses import dataclass
from statistics import mode

import numpy as np

from kmeans_core.profiling.columns import SAMPLE
from kmeans_core.profiling.segments import Segments
from kmeans_core.selection.surveys import rating_tops
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import percent

FEWEST_ITEMS = 5
SHORTEST_SCALE = 3  # the least top value of a scale; yes/no columns of 1 and -1 are not ratings
STRAIGHT_ITEMS = 8  # fewest equal answers that count as straight-lining; fewer are often sincere
# Clusters reflect people's mean rating if they explain this much of its variance, and one of them
# leans the same way on this share of the items.
LEVEL_SHARE, LEANING_SHARE = 0.33, 0.85


@dataclass(frozen=True, eq=False)
class Ratings:
    items: tuple[str, ...]  # the features that share the commonest short scale
    answers: Floats  # (points, items), for the first `SAMPLE` points
    straight: Integers  # the clustered rows that gave one answer throughout
    straight_sentence: str


@dataclass(frozen=True)
class LevelFinding:
    items: tuple[str, ...]
    sentence: str


def ratings_of(segments: Segments) -> Ratings:
    return segments.matrix.memo.get(("ratings", segments.row_name), lambda: _ratings(segments))


def _ratings(segments: Segments) -> Ratings:
    columns, first = segments.columns, segments.matrix.point_rows[:SAMPLE]
    read = {
        name: columns.read(name, first).numbers
        for name, feature in columns.features.items()
        if feature.is_numeric and columns.form(name).kind != "rank"
    }
    tops = rating_tops({name: np.unique(cells[~np.isnan(cells)]) for name, cells in read.items()})
    top = mode(tops.values() or [0])
    items = tuple(name for name in tops if tops[name] == top)
    if len(items) < FEWEST_ITEMS or top < SHORTEST_SCALE:
        return Ratings((), np.empty((0, 0)), np.empty(0, np.intp), "")
    # Most rows are ruled out by the first few items, so later items are read for few rows.
    rows = np.flatnonzero(segments.matrix.screening.kept)
    answer, answered = np.full(len(rows), np.nan), np.zeros(len(rows))
    for name in items:
        cells = columns.read(name, rows).numbers
        answer, answered = np.where(answered > 0, answer, cells), answered + ~np.isnan(cells)
        same = (cells == answer) | np.isnan(cells)
        rows, answer, answered = rows[same], answer[same], answered[same]
    straight = rows[answered >= STRAIGHT_ITEMS]
    who = segments.counted(len(straight))
    sentence = f"{who} gave one and the same answer throughout the {len(items)} ratings."
    return Ratings(items, np.column_stack([read[name] for name in items]), straight, sentence)


def level_finding(segments: Segments) -> LevelFinding | None:
    """None unless the clusters largely reflect how high people rate everything."""
    ratings, k = ratings_of(segments), segments.k
    items, present = ratings.items, ~np.isnan(ratings.answers)
    if not items or k < 2 or not set(segments.settings.center_rows).isdisjoint(items):
        return None
    answers, first = np.nan_to_num(ratings.answers), slice(len(present))
    weights = np.where(present.any(axis=1), segments.matrix.weights[first], 0)
    members = np.eye(k)[segments.nearest.labels[first]].T * weights  # (k, points)
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = members @ answers / (members @ present) - weights @ answers / (weights @ present)
        levels = answers.sum(axis=1) / present.sum(axis=1).clip(min=1)
        levels -= weights @ levels / weights.sum()
        explained = np.nansum((members @ levels) ** 2 / members.sum(axis=1)) / (weights @ levels**2)
    leanings = np.concatenate([(gaps > 0).sum(axis=1), (gaps < 0).sum(axis=1)])
    is_below, label = divmod(int(leanings.argmax()), k)
    if not (explained >= LEVEL_SHARE and leanings.max() >= LEANING_SHARE * len(items)):
        return None
    return LevelFinding(
        items,
        f"These clusters largely reflect how high people rate everything: {segments.called(label)} "
        f"is {'below' if is_below else 'above'} average on {leanings.max()} of {len(items)} "
        f"ratings, and the clusters explain {percent(explained)} of the variance in people's mean "
        "rating.",
    )
