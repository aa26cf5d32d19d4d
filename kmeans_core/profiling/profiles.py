"""Each column's figures by cluster: of the features, and of the columns that say who is in each."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kmeans_core.profiling.columns import CATEGORY, Form, ProfiledColumns
from kmeans_core.tables.statistics import (
    Floats,
    Integers,
    adjusted_rand,
    group_centers,
    group_tallies,
    moments,
    quantiles,
)
from kmeans_core.tables.table import quoted
from kmeans_core.tables.traits import has_more_levels, name_words
from kmeans_core.tables.values import Values, as_categories, dates_from, signed_log
from kmeans_core.threads import run_parallel
from kmeans_core.wording import amount, capitalized, percent, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

LEVELS_SHOWN = 8
TAIL = 0.02  # of the values at each end, pulled in before a column of medians is scored
_NUMBER = re.compile(r"(?:^-)?\d+(?:\.\d+)?")
THREADED_ROWS = 20_000  # On shorter columns, threads cost more than they save.
FAINT, NOTABLE, STRONG, EXTREME = 0.2, 0.4, 1.0, 1.75  # sizes of a score, in standard deviations
DOUBLED = 0.45  # the leaning of half or twice the overall amount, however wide the spread
# A score may come from logs or from the mean answer, while readers see an average or a share. So it
# counts only if that differs too: an average by this ratio or these deviations, a share by this.
LEAST_RATIO, LEAST_DEVIATIONS, LEAST_SHARE = 0.25, 0.1, 0.03


@dataclass(frozen=True, eq=False)
class Groups:
    """The rows to profile (None for all), each with its cluster and what it weighs."""

    labels: Integers
    weights: Floats
    k: int
    rows: Integers | None = None

    def tallies(self, values: Values) -> Floats:
        """The weight of each level in each cluster, shaped (k, levels)."""
        levels = len(values.levels or ())
        return group_tallies(values.numbers, self.weights, self.labels, self.k, levels)


@dataclass(frozen=True, eq=False)
class Line:
    """One figure by cluster: a column's mean or median, or the share that gives an answer."""

    column: str
    level: str | None  # the answer, if the figures are shares
    form: Form
    values: Floats
    overall: float
    scores: Floats  # each cluster's mean, in standard deviations from the overall mean
    # What ranks a cluster's traits: the scores, raised where an amount doubles or halves, and
    # lowered for an answer that few members give.
    leanings: Floats
    against: Floats | None = None  # for a scale, the share at its low end
    unit: str = ""
    is_median: bool = False

    @property
    def has_length(self) -> bool:
        """Whether a bar or a ratio can show it. A date has no zero, and a high rank is poor."""
        return self.form.kind not in ("date", "year", "rank") and self.overall > 0

    def title(self, words: Mapping[str, str]) -> str:
        return words[self.column] if self.level is None else f"{words[self.column]}: {self.level}"

    def written(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        if self.form.kind == "date":
            return str(dates_from(np.array([value]))[0].date())
        if self.form.kind == "year":
            return f"{value:.1f}" if self.digits > 6 else f"{value:.0f}"
        if self.level is not None:
            return percent(value)
        return with_unit(amount(value, self.digits), self.unit)

    @cached_property
    def digits(self) -> int:
        """The significant digits to show: three, or more where the values lie close together."""
        gap = float(np.fmax.reduce(np.abs(self.values - self.overall)))
        return min(12, 3 + (int(np.log10(max(1.0, abs(self.overall) / gap))) if gap > 0 else 0))


@dataclass(frozen=True, eq=False)
class Profile:
    column: str
    lines: tuple[Line, ...]
    separation: float  # the share of the column's variation that lies between clusters


def profile_columns(
    columns: ProfiledColumns, names: Sequence[str], groups: Groups, medians: Collection[str] = ()
) -> list[Profile]:
    """The profiles of these columns, in their order: shares, means, or else `medians`."""

    def profile(name: str) -> Profile:
        values = columns.values(name, groups.rows)
        if columns.form(name) == CATEGORY:
            return level_profile(name, values, groups)
        return _number_profile(columns, name, values.numbers, groups, name in medians)

    if len(groups.labels) < THREADED_ROWS:
        return list(map(profile, names))
    return run_parallel(profile, names)


def level_profile(name: str, values: Values, groups: Groups) -> Profile:
    """The shares of a column's commonest levels, and of the one that marks each cluster."""
    levels, tallies = values.levels or (), groups.tallies(values)
    sizes = tallies.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares, overall = tallies / sizes[:, None], tallies.sum(axis=0) / sizes.sum()
        variances = overall * (1 - overall)
        scores = np.nan_to_num((shares - overall) / np.sqrt(variances), posinf=0, neginf=0)
        separation = np.nan_to_num(sizes @ scores**2 @ variances / sizes.sum() / variances.sum())
    leanings = _damped_if_rare(scores.clip(min=0), shares)  # A level that is lacking is no trait.
    marking = [cluster.argmax() for cluster in leanings if (cluster > FAINT).any()]
    shown = np.union1d(np.argsort(-overall, kind="stable")[:LEVELS_SHOWN], marking).astype(np.intp)
    lines = tuple(
        Line(name, levels[at], CATEGORY, shares[:, at], overall[at], scores[:, at], leanings[:, at])
        for at in _in_band_order(shown.tolist(), levels)
        if overall[at] > 0
    )
    return Profile(name, lines, float(separation))


def _in_band_order(shown: list[int], levels: Sequence[str]) -> list[int]:
    """Bands such as "Under 40", "40-75" and "125+" go by their numbers, and "Unknown" last."""
    numbers = {at: tuple(map(float, _NUMBER.findall(levels[at].replace(",", "")))) for at in shown}
    bands = [band for band in numbers.values() if band]
    if len(bands) <= len(shown) / 2 or len(set(bands)) < len(bands):
        return shown
    return sorted(shown, key=lambda at: numbers[at] or (np.inf,))


def _damped_if_rare(strengths: Floats, shares: Floats) -> Floats:
    """An answer that few members give is a faint trait, however much rarer it is elsewhere."""
    return np.asarray(np.maximum(strengths * np.fmin(1, 2 * shares), strengths.clip(max=NOTABLE)))


@np.errstate(invalid="ignore", divide="ignore")
def _number_profile(
    columns: ProfiledColumns, name: str, cells: Floats, groups: Groups, is_median: bool
) -> Profile:
    """A profile of one line: the mean, the median, or the share at the top of a scale."""
    form, feature, k = columns.form(name), columns.features.get(name), groups.k
    labels, weights = groups.labels, groups.weights
    if not (present := ~np.isnan(cells) & (weights > 0)).all():
        cells, labels, weights = cells[present], labels[present], weights[present]
    sizes = np.bincount(labels, weights, k)

    def means(numbers: np.ndarray) -> tuple[Floats, float]:
        """The mean of each cluster, and of all rows."""
        sums = np.bincount(labels, numbers * weights, k)
        return sums / sizes, float(sums.sum() / sizes.sum())

    is_amount = form.kind == "number" and cells.min(initial=0) >= 0
    is_median = is_median and form.kind not in ("scale", "yes/no")
    level, against, least_gap = "yes" if form.kind == "yes/no" else None, None, 0.0
    if form.kind == "scale":
        values, overall = means(cells > len(form.answers) - form.boxes)
        level, against, least_gap = form.ends[1], means(cells <= form.boxes)[0], LEAST_SHARE
    elif name in columns.settings.place[1:]:  # The mean of the longitudes 179 and -179 is 180.
        (sines, sine), (cosines, cosine) = (means(f(np.radians(cells))) for f in (np.sin, np.cos))
        values = np.degrees(np.arctan2(sines, cosines))
        overall = np.degrees(np.arctan2(sine, cosine))
    elif is_median:
        values = group_centers(cells, weights, labels, k, "median")
        low, overall, high = quantiles(cells, weights, [TAIL, 0.5, 1 - TAIL])
        cells = cells.clip(low, high)  # Scores rest on means, which far values must not sway.
    else:
        values, overall = means(cells)
    if feature and feature.log_unit:
        if form.kind == "number":
            spread = moments(cells, weights)[1]
            least_gap = min(LEAST_RATIO * abs(overall), LEAST_DEVIATIONS * spread)
        cells = signed_log(cells, feature.log_unit)

    mean, deviation = moments(cells, weights)
    scores = np.where((sizes > 0) & (deviation > 0), means(cells - mean)[0] / deviation, 0)
    separation = float(sizes @ scores**2 / (sizes.sum() or 1))
    gaps = np.where(sizes > 0, values - overall, 0)
    scores = np.where(np.sign(scores) * gaps > least_gap, scores, 0)
    strengths = np.abs(scores)
    if is_amount:
        strengths = np.fmax(strengths, DOUBLED * np.abs(np.log2(values / overall)).clip(max=1))
    if form.kind == "yes/no":
        strengths = np.where(gaps > 0, _damped_if_rare(strengths, values), strengths)
    leanings, unit = np.sign(gaps) * strengths, columns.unit(name)
    line = Line(name, level, form, values, overall, scores, leanings, against, unit, is_median)
    return Profile(name, (line,), separation)


def profiles(segments: Segments, columns: Sequence[str] | None = None) -> list[Profile]:
    """The columns' profiles (the features' by default), those that separate best first."""
    names = segments.columns.shown_features if columns is None else columns
    make = partial(profile_columns, segments.columns, names, segments.groups, segments.medians)
    made = segments.words_memo.get(("profiles", *names), make)
    return sorted(made, key=lambda profile: -profile.separation)


def strongest(among: Sequence[Profile], labels: range, most: int) -> list[list[Line]]:
    """For each of these clusters, the lines that mark it out most, one a column."""
    lines = [line for profile in among for line in profile.lines]
    if not lines:
        return [[] for _ in labels]
    strengths = np.abs([line.leanings for line in lines])
    chosen = []
    for label in labels:
        by_column: dict[str, Line] = {}
        for at in np.argsort(-strengths[:, label], kind="stable"):
            if len(by_column) == most:
                break
            by_column.setdefault(lines[at].column, lines[at])
        chosen.append(list(by_column.values()))
    return chosen


def profile_key(segments: Segments, shown: Sequence[Profile]) -> str:
    """A caption that says how to read the figures of these profiles."""
    lines = [line for profile in shown for line in profile.lines]
    averages = [line for line in lines if line.level is None]
    medians = [segments.columns.titles[line.column] for line in averages if line.is_median]
    parts = []
    if medians and len(medians) < len(averages):
        parts.append(f"a mean (for {quoted(medians)}, a median)")
    elif averages:
        parts.append(f"a {'median' if medians else 'mean'}")
    if len(averages) < len(lines):
        parts.append("the share that has the value named, blanks aside")
    remarks = " Rank 1 is the best." if any(line.form.kind == "rank" for line in lines) else ""
    if {line.column for line in lines} & set(segments.settings.curve):
        remarks += f" A period is measured against the {segments.row_noun}'s own mean."
    return f"Each figure is {', or '.join(parts)}.{remarks}"


FALSE_MARK = 0.05  # the chance that a whole table has any mark by chance alone
RARE = 0.005  # A rarer value is listed only if it marks a cluster.
MARKS = {1: "▲", 0: "", -1: "▼"}
MOST_GROUPS = 30  # values in a column that the clusters are matched against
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
    # Bonferroni's correction, on both sides.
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

    Uneven weights count for fewer rows: Kish's effective sample size. A cluster's variance is its
    own or the overall one, whichever is larger, so that one far row earns no mark.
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

    table: pd.DataFrame  # a row a cluster, a column a value: rows, or their weight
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
    # The index counts pairs of rows, so fractional weights are scaled to average 1.
    weights = segments.groups.weights
    unit = weights[weights > 0].mean() if (weights % 1).any() else 1
    return Agreement(table, adjusted_rand(tallies / unit))
