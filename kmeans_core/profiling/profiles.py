"""A column's profile: its figures for each cluster, and how far they set the clusters apart."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.profiling.columns import CATEGORY, Form, ProfiledColumns
from kmeans_core.tables.statistics import (
    Floats,
    Integers,
    group_centers,
    group_tallies,
    moments,
    quantiles,
)
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, dates_from, level_key, signed_log
from kmeans_core.threads import run_parallel
from kmeans_core.wording import amount, percent, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

LEVELS_SHOWN = 8
TAIL = 0.02  # the share winsorised at each end before scoring a column that is shown by its median
_NUMBER = re.compile(r"(?:^-)?\d+(?:\.\d+)?")
THREADED_ROWS = 20_000  # On shorter columns, threads cost more than they save.
FAINT, NOTABLE, STRONG, EXTREME = 0.2, 0.4, 1.0, 1.75  # sizes of a score, in standard deviations
DOUBLED = 0.45  # the least leaning at half or twice the overall amount, however wide the spread
# A score may come from logs or from the mean answer, while readers see an average or a share. So it
# counts only if the figure shown differs from the overall one too: an average by `LEAST_RATIO` of
# it or by `LEAST_DEVIATIONS` standard deviations, and a share by `LEAST_SHARE`.
LEAST_RATIO, LEAST_DEVIATIONS, LEAST_SHARE = 0.25, 0.1, 0.03


@dataclass(frozen=True, eq=False)
class Groups:
    """The rows to profile (None for all), each with its cluster and its weight."""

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
    """One figure per cluster: a column's mean or median, or the share that gives an answer."""

    column: str
    level: str | None  # the answer, if the figures are shares
    form: Form
    values: Floats
    overall: float
    scores: Floats  # each cluster's mean, in standard deviations from the overall mean
    # Signed strengths that rank a cluster's traits: the scores, raised where an amount doubles or
    # halves, and lowered for an answer that few members give.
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
    """The profiles of these columns, in order. Those in `medians` get medians instead of means."""

    def profile(name: str) -> Profile:
        values = columns.values(name, groups.rows)
        if columns.form(name) == CATEGORY:
            return level_profile(name, values, groups, columns.picked_level(name))
        return _number_profile(columns, name, values.numbers, groups, name in medians)

    if len(groups.labels) < THREADED_ROWS:
        return list(map(profile, names))
    return run_parallel(profile, names)


def level_profile(name: str, values: Values, groups: Groups, picked: str | None = None) -> Profile:
    """The shares of the commonest levels, each cluster's most distinctive, and the `picked` one."""
    levels, tallies = values.levels or (), groups.tallies(values)
    sizes = tallies.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares, overall = tallies / sizes[:, None], tallies.sum(axis=0) / sizes.sum()
        variances = overall * (1 - overall)
        scores = np.nan_to_num((shares - overall) / np.sqrt(variances), posinf=0, neginf=0)
        separation = np.nan_to_num(sizes @ scores**2 @ variances / sizes.sum() / variances.sum())
    leanings = _damped_if_rare(scores.clip(min=0), shares)  # Only a raised share is a trait.
    marking = [cluster.argmax() for cluster in leanings if (cluster > FAINT).any()]
    if picked is not None:
        marking += [at for at, level in enumerate(levels) if level_key(level) == level_key(picked)]
    shown = np.union1d(np.argsort(-overall, kind="stable")[:LEVELS_SHOWN], marking).astype(np.intp)
    lines = tuple(
        Line(name, levels[at], CATEGORY, shares[:, at], overall[at], scores[:, at], leanings[:, at])
        for at in _in_band_order(shown.tolist(), levels)
        if overall[at] > 0
    )
    return Profile(name, lines, float(separation))


def _in_band_order(shown: list[int], levels: Sequence[str]) -> list[int]:
    """Sort bands such as "Under 40", "40-75" and "125+" by their numbers, with "Unknown" last."""
    numbers = {at: tuple(map(float, _NUMBER.findall(levels[at].replace(",", "")))) for at in shown}
    bands = [band for band in numbers.values() if band]
    if len(bands) <= len(shown) / 2 or len(set(bands)) < len(bands):
        return shown
    return sorted(shown, key=lambda at: numbers[at] or (np.inf,))


def _damped_if_rare(strengths: Floats, shares: Floats) -> Floats:
    """Reduce the strength of an answer that under half of the members give, down to `NOTABLE`."""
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
        cells = cells.clip(low, high)  # Scores use means, which outliers must not distort.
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
    """For each of these clusters, its `most` strongest lines, at most one per column."""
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
