"""Each column's figures by cluster: of the features, and of the columns that say who is in each."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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
TAIL = 0.02
BLOCK_CELLS = 1 << 18  # Short columns are worked on together, so that a wide table stays quick.
FAINT, NOTABLE, STRONG, EXTREME = 0.2, 0.4, 1.0, 1.75  # in standard deviations
DOUBLED = 0.45  # what half or twice the overall amount counts as, however wide the spread
# A score rests on logs or on a mean answer, but an average or a share is what readers see.
# So that must differ too: by this ratio or this many deviations, or by this share.
LEAST_RATIO, LEAST_DEVIATIONS, LEAST_SHARE = 0.25, 0.1, 0.03


@dataclass(frozen=True, eq=False)
class Groups:
    """The rows to profile (None for all), each with its cluster and what it weighs."""

    labels: Integers
    weights: Floats
    k: int
    rows: Integers | None = None


@dataclass(frozen=True, eq=False)
class Line:
    """One figure by cluster: a column's mean or median, or the share that gives an answer."""

    column: str
    level: str | None  # the answer, if the figures are shares
    form: Form
    values: Floats
    overall: float
    scores: Floats  # each cluster's mean, in standard deviations from the overall mean
    leanings: Floats  # how far it marks each cluster out; the sign is that of value - overall
    against: Floats | None = None  # for a scale, the share at its low end
    unit: str = ""
    is_median: bool = False

    @property
    def has_length(self) -> bool:
        """Whether a bar or a ratio can show it. A date has no zero, and a high rank is poor."""
        return self.form.kind not in ("date", "year", "rank") and self.overall > 0

    def title(self, titles: Mapping[str, str] | None = None) -> str:
        column = self.column if titles is None else titles[self.column]
        return column if self.level is None else f"{column}: {self.level}"

    def written(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        if self.form.kind == "date":
            return str(dates_from(np.array([value]))[0].date())
        if self.form.kind == "year":
            return f"{value:.{int(self.digits > 6)}f}"
        if self.level is not None:
            return percent(value)
        return with_unit(amount(value, self.digits), self.unit)

    @cached_property
    def digits(self) -> int:
        """Values close together, such as years, need more digits to tell them apart."""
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
    categories = [name for name in names if columns.form(name) == CATEGORY]
    measures = [name for name in names if columns.form(name) != CATEGORY]
    width = max(1, BLOCK_CELLS // len(groups.labels))
    blocks = [measures[at : at + width] for at in range(0, len(measures), width)]

    def category_profile(name: str) -> Profile:
        return level_profile(name, columns.values(name, groups.rows), groups)

    batches = [
        *run_parallel(lambda block: _measure_profiles(columns, block, groups, medians), blocks),
        run_parallel(category_profile, categories),
    ]
    by_name = {profile.column: profile for batch in batches for profile in batch}
    return [by_name[name] for name in names]


def level_profile(name: str, values: Values, groups: Groups) -> Profile:
    """The shares of a column's commonest levels, and of the one that marks each cluster."""
    levels = values.levels or ()
    tallies = group_tallies(values.numbers, groups.weights, groups.labels, groups.k, len(levels))
    sizes = tallies.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares, overall = tallies / sizes[:, None], tallies.sum(axis=0) / sizes.sum()
        variances = overall * (1 - overall)
        scores = np.nan_to_num((shares - overall) / np.sqrt(variances), posinf=0, neginf=0)
        between = np.nan_to_num(sizes @ scores**2 @ variances / sizes.sum() / variances.sum())
    leanings = _if_common(scores.clip(min=0), shares)  # What members are says more than what not.
    marking = [cluster.argmax() for cluster in leanings if (cluster > FAINT).any()]
    shown = np.union1d(np.argsort(-overall, kind="stable")[:LEVELS_SHOWN], marking).astype(np.intp)
    lines = tuple(
        Line(name, levels[at], CATEGORY, shares[:, at], overall[at], scores[:, at], leanings[:, at])
        for at in shown.tolist()
        if overall[at] > 0
    )
    return Profile(name, lines, float(between))


def _if_common(strengths: Floats, shares: Floats) -> Floats:
    """An answer that few members give is a faint trait, however much rarer it is elsewhere."""
    return np.asarray(np.maximum(strengths * np.fmin(1, 2 * shares), strengths.clip(max=NOTABLE)))


def _measure_profiles(
    columns: ProfiledColumns, names: Sequence[str], groups: Groups, medians: Collection[str]
) -> list[Profile]:
    """One line each. Arrays hold a row for each column."""
    forms = [columns.form(name) for name in names]
    cells = np.array([columns.values(name, groups.rows).numbers for name in names])
    tally = _Tally(cells, groups)
    values, overall = tally.means(cells)
    lowest = np.fmin.reduce(cells, axis=1)
    log_units = [columns.log_unit(name) for name in names]
    least, against = np.zeros(len(names)), {}
    is_median = [
        name in medians and form.kind not in ("scale", "yes/no")
        for name, form in zip(names, forms, strict=True)
    ]
    for at, (form, log_unit) in enumerate(zip(forms, log_units, strict=True)):
        if form.kind == "scale":
            ends = np.array([cells[at] > len(form.answers) - form.boxes, cells[at] <= form.boxes])
            shares, whole = _Tally(cells[[at, at]], groups).means(ends)
            values[at], against[at], overall[at], least[at] = *shares, whole[0], LEAST_SHARE
        elif names[at] == columns.longitude:  # The mean of 179 and -179 is 180.
            turns = np.radians(cells[[at, at]])
            sines = np.array([np.sin(turns[0]), np.cos(turns[1])])
            by_cluster, whole = _Tally(turns, groups).means(sines)
            values[at], overall[at] = (np.degrees(np.arctan2(*x)) for x in (by_cluster, whole))
        elif is_median[at]:
            values[at] = group_centers(cells[at], groups.weights, groups.labels, groups.k, "median")
            overall[at] = quantiles(cells[at], groups.weights, [0.5])[0]
            # The scores rest on means, which the far values that medians avoid must not sway.
            cells[at] = cells[at].clip(*quantiles(cells[at], groups.weights, [TAIL, 1 - TAIL]))
        if log_unit:
            deviation = moments(cells[at], groups.weights)[1]
            if form.kind == "number":
                least[at] = min(LEAST_RATIO * abs(overall[at]), LEAST_DEVIATIONS * deviation)
            cells[at] = signed_log(cells[at], log_unit)
    scores = tally.scores(cells)
    separations = (tally.sizes * scores**2).sum(axis=1) / np.fmax(tally.sizes.sum(axis=1), 1e-300)
    gaps = np.nan_to_num(values - overall[:, None])
    scores *= np.sign(scores) * gaps > least[:, None]

    kinds = np.array([form.kind for form in forms])[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        doublings = np.nan_to_num(np.abs(np.log2(values / overall[:, None]))).clip(max=1)
    amounts = (kinds == "number") & (lowest >= 0)[:, None]
    strengths = np.maximum(np.abs(scores), DOUBLED * doublings * amounts)
    strengths = np.where((kinds == "yes/no") & (gaps > 0), _if_common(strengths, values), strengths)
    leanings = np.sign(gaps) * strengths

    def profile(at: int, name: str, form: Form) -> Profile:
        level = form.ends[1] if form.kind == "scale" else "yes" if form.kind == "yes/no" else None
        figures = values[at], float(overall[at]), scores[at], leanings[at], against.get(at)
        line = Line(name, level, form, *figures, columns.unit(name), is_median[at])
        return Profile(name, (line,), float(separations[at]))

    return list(map(profile, range(len(names)), names, forms))


class _Tally:
    """Weighted sums by cluster, for several columns at once, over the cells that are not blank."""

    def __init__(self, cells: Floats, groups: Groups) -> None:
        self._shape = len(cells), groups.k
        self._bins = (groups.labels + groups.k * np.arange(len(cells))[:, None]).ravel()
        self._weights = groups.weights * ~np.isnan(cells)
        self._idle = np.flatnonzero(self._weights == 0)
        self.sizes = self._sums(self._weights)

    def means(self, cells: Floats) -> tuple[Floats, Floats]:
        """By cluster, and overall."""
        weighted = cells * self._weights
        weighted.flat[self._idle] = 0
        sums = self._sums(weighted)
        with np.errstate(invalid="ignore"):
            return sums / self.sizes, sums.sum(axis=1) / self.sizes.sum(axis=1)

    def scores(self, cells: Floats) -> Floats:
        """Each cluster's mean, in standard deviations from the overall mean. Spoils `cells`."""
        cells.flat[self._idle] = np.nan
        low, high = (end.reduce(cells, axis=1, keepdims=True) / 2 for end in (np.fmin, np.fmax))
        with np.errstate(invalid="ignore", divide="ignore"):
            cells -= low + high
            cells /= high - low  # In units of the range, squares can neither overflow nor vanish.
            means, overall = self.means(cells)
            cells -= overall[:, None]
            cells.flat[self._idle] = 0
            variances = np.einsum("ij,ij,ij->i", cells, cells, self._weights)
            deviations = np.sqrt(variances / self.sizes.sum(axis=1))
            scores: Floats = (means - overall[:, None]) / deviations[:, None]
        return np.nan_to_num(scores, posinf=0, neginf=0)

    def _sums(self, cells: Floats) -> Floats:
        sums = np.bincount(self._bins, cells.ravel(), self._shape[0] * self._shape[1])
        return sums.astype(np.float64, copy=False).reshape(self._shape)


def profiles(segments: Segments, columns: Sequence[str] | None = None) -> list[Profile]:
    """The columns' profiles (the features' by default), those that separate best first."""
    names = segments.columns.shown_features if columns is None else columns
    known = segments.worded.get("profiles", dict[str, Profile])
    if new := [name for name in names if name not in known]:
        made = profile_columns(segments.columns, new, segments.groups, segments.medians)
        known.update(zip(new, made, strict=True))
    return sorted((known[name] for name in names), key=lambda profile: -profile.separation)


def strongest(among: Sequence[Profile], labels: range, most: int) -> list[list[Line]]:
    """For each cluster, the lines that mark it out most: one a column."""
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
    """How to read these profiles' cells."""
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
    ranks = " Rank 1 is the best." if any(line.form.kind == "rank" for line in lines) else ""
    if {line.column for line in lines} & set(segments.settings.curve):
        ranks += f" A period is measured against the {segments.row_noun}'s own mean."
    return f"Each figure is {', or '.join(parts)}.{ranks}"


FALSE_MARK = 0.05  # the chance that a whole table has any mark by chance alone
RARE = 0.005  # A rarer value is listed only if it marks a cluster.
MARKS = {1: "▲", 0: "", -1: "▼"}
MOST_GROUPS = 30  # of a column that the clusters are matched against
# A column's name only decides its place in the table.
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
    """By these columns or, by default, by all that describe rows and are not features."""
    names = segments.columns.others if names is None else names
    key = "composition", segments.settings.labels, *names
    comparisons = segments.worded.get(key, lambda: _comparisons(segments, names))
    weights = "the weights and for " if segments.settings.weight else ""
    return Composition(
        comparisons,
        "Each figure is a share or a mean, blanks aside. In brackets is its index: 100 is the "
        f"figure for all {segments.row_name}. ▲ and ▼ mark a figure that differs from the rest by "
        f"more than chance, allowing for {weights}the number of comparisons.",
    )


def _comparisons(segments: Segments, names: Sequence[str]) -> tuple[Comparison, ...]:
    columns, groups = segments.columns, segments.groups

    def place(profile: Profile) -> tuple[bool, bool, float]:
        words = name_words(f"{profile.column} {columns.titles[profile.column]}")
        is_demographic = len(words) <= 8 and not _DEMOGRAPHICS.isdisjoint(words)
        is_label = profile.column in segments.settings.labels
        return not is_demographic, not is_label, -profile.separation

    tested = []
    for profile in sorted(profile_columns(columns, names, groups), key=place):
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
        """Empty where the column is no known grouping that the clusters have found again."""
        if self.adjusted_rand < 0.4:
            return ""
        return "match it closely" if self.adjusted_rand >= 0.8 else "match it in part"


def agreement(segments: Segments, name: str) -> Agreement | None:
    """The cross-table with a column; None unless the column has a few repeated values."""
    column = segments.table.frame[name]
    if has_more_levels(column, min(MOST_GROUPS, len(column) // 2)):
        return None
    values = as_categories(column)
    labels, weights = segments.groups.labels, segments.groups.weights
    levels = values.levels or ()
    tallies = group_tallies(values.numbers, weights, labels, segments.k, len(levels))
    if len(levels) < 2 or not tallies.any():
        return None
    table = pd.DataFrame(tallies, index=pd.Index(segments.titles, name="Cluster"), columns=levels)
    # The index counts pairs of rows, so weights that are no counts are brought to one a row.
    unit = weights[weights > 0].mean() if (weights % 1).any() else 1
    return Agreement(table, adjusted_rand(tallies / unit))
