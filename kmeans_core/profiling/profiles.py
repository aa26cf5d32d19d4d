"""Each column's figures by cluster. Names, cards, charts and exports all read these."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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
from kmeans_core.tables.values import Values, dates_from, signed_log
from kmeans_core.threads import run_parallel
from kmeans_core.wording import amount, percent, with_unit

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
