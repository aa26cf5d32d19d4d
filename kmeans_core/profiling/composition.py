"""Who is in each cluster, by the columns that were not clustered on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kmeans_core.tables.statistics import (
    Floats,
    Integers,
    adjusted_rand,
    group_centers,
    moments,
)
from kmeans_core.tables.traits import has_more_levels, name_words
from kmeans_core.tables.values import as_categories
from kmeans_core.wording import capitalized

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.profiles import Groups, Line, Profile, profile_columns

FALSE_MARK = 0.05  # the family-wise error rate: the chance of any false ▲ or ▼ in the table
RARE = 0.005  # A level with a smaller overall share is listed only if it gets a ▲ or ▼.
MARKS = {1: "▲", 0: "", -1: "▼"}
MOST_GROUPS = 30  # most distinct values in a column that the clusters are matched against
# Columns with one of these words in their name come first.
_DEMOGRAPHICS = {
    "age", "birth", "born", "children", "country", "educ", "education", "employment", "ethnicity",
    "gender", "household", "income", "marital", "married", "occupation", "ppage", "race", "region",
    "sex",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Comparison:
    """One share or mean: each cluster's against the whole."""

    line: Line  # the figures, and how they are written
    title: str  # such as "Gender: Female" or "Age"
    indexes: Floats  # 100 is the overall figure; NaN where a ratio means nothing, as for dates
    marks: Integers  # 1 above the other clusters by more than chance, -1 below, otherwise 0

    def cell(self, label: int) -> str:
        """Such as "68% (134) ▲"."""
        figure, index = self.line.written(self.line.values[label]), self.indexes[label]
        if np.isfinite(index):
            figure += f" ({index:.0f})"
        return f"{figure} {MARKS[int(self.marks[label])]}".rstrip()


@dataclass(frozen=True, eq=False)
class Composition:
    comparisons: tuple[Comparison, ...]  # demographics, then labels, then what differs most
    key: str  # how to read it


def composition(segments: Segments, names: Sequence[str] | None = None) -> Composition:
    """Who is in each cluster, by these columns or else by all that were not clustered on."""
    names = segments.columns.others if names is None else names
    key = "composition", segments.settings.labels, *names
    comparisons = segments.words_memo.get(key, lambda: _comparisons(segments, names))
    weights = "the weights and for " if segments.settings.weight else ""
    return Composition(
        comparisons,
        "Each figure is a share or a mean, blanks aside. In brackets is its index: 100 is the "
        f"figure for all {segments.row_name}. ▲ and ▼ mark a figure that differs from the rest by "
        f"more than chance, allowing for {weights}the number of comparisons.",
    )


def _comparisons(segments: Segments, names: Sequence[str]) -> tuple[Comparison, ...]:
    columns, groups = segments.columns, segments.groups

    def sort_key(profile: Profile) -> tuple[bool, bool, float]:
        words = name_words(f"{profile.column} {columns.titles[profile.column]}")
        is_demographic = len(words) <= 8 and not _DEMOGRAPHICS.isdisjoint(words)
        is_label = profile.column in segments.settings.labels
        return not is_demographic, not is_label, -profile.separation

    tested = []
    for profile in sorted(profile_columns(columns, names, groups), key=sort_key):
        numbers = columns.values(profile.column).numbers
        if np.fmin.reduce(numbers) < np.fmax.reduce(numbers):
            has_ratios = np.fmin.reduce(numbers) >= 0
            scores = _z_scores(profile, numbers, groups)
            tested += [(line, z, has_ratios) for line, z in zip(profile.lines, scores, strict=True)]
    # Bonferroni's correction, for a two-sided test.
    limit = -NormalDist().inv_cdf(FALSE_MARK / 2 / max(1, len(tested) * groups.k))
    return tuple(
        Comparison(
            line,
            capitalized(line.title(columns.words)),
            line.values * (100 / line.overall if has_ratios and line.has_length else np.nan),
            np.where(np.abs(z) > limit, np.sign(z), 0).astype(np.intp),
        )
        for line, z, has_ratios in tested
        if line.form.kind != "category" or line.overall >= RARE or (np.abs(z) > limit).any()
    )


def _z_scores(profile: Profile, numbers: Floats, groups: Groups) -> list[Floats]:
    """For each line, how many standard errors each cluster lies from all the others together.

    Weights enter through Kish's effective sample size. A cluster's variance is its own or the
    overall one, whichever is larger, so that a single outlier cannot make a difference significant.
    """
    weights = np.where(np.isnan(numbers), 0, groups.weights)
    sizes = np.bincount(groups.labels, weights, groups.k)
    squares = np.bincount(groups.labels, weights**2, groups.k)
    rest = sizes.sum() - sizes
    scores = []
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        rows, other_rows = sizes**2 / squares, rest**2 / (squares.sum() - squares)
        for line in profile.lines:
            if line.level is None:
                gaps = (numbers - line.values[groups.labels]) ** 2
                within = group_centers(gaps, weights, groups.labels, groups.k, "mean")
                overall = np.square(moments(numbers, weights)[1])
            else:
                within, overall = line.values * (1 - line.values), line.overall * (1 - line.overall)
            errors = np.sqrt(np.fmax(within, overall) / rows + overall / other_rows)
            scores.append((line.values - line.overall) * sizes.sum() / rest / errors)
    return scores


@dataclass(frozen=True, eq=False)
class Agreement:
    """How the clusters line up with a column of known groups."""

    table: pd.DataFrame  # row counts or weights, shaped (clusters, the column's values)
    adjusted_rand: float

    @property
    def meaning(self) -> str:
        """How well the clusters match the column, in words. It is empty for a poor match."""
        if self.adjusted_rand < 0.4:
            return ""
        return "match it closely" if self.adjusted_rand >= 0.8 else "match it in part"


def agreement(segments: Segments, name: str) -> Agreement | None:
    """The cross-table with a column; None unless the column has a few repeated values."""
    column = segments.table.frame[name]
    if has_more_levels(column, min(MOST_GROUPS, len(column) // 2)):
        return None
    values = as_categories(column)
    levels, tallies = values.levels or (), segments.groups.tallies(values)
    if len(levels) < 2 or not tallies.any():
        return None
    table = pd.DataFrame(tallies, index=pd.Index(segments.titles, name="Cluster"), columns=levels)
    # The Rand index counts pairs of rows, so fractional weights are scaled to average 1.
    weights = segments.groups.weights
    unit = weights[weights > 0].mean() if (weights % 1).any() else 1
    return Agreement(table, adjusted_rand(tallies / unit))
