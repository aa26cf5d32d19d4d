"""What sets each cluster apart, in the table's own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.preprocessing.features import Feature
from kmeans_core.tables.traits import is_coded
from kmeans_core.tables.values import Values, as_categories, dates_from, signed_log, values_of
from kmeans_core.tables.weighted import Floats, Integers, group_centers, group_tallies, moments
from kmeans_core.threads import run_parallel
from kmeans_core.wording import amount, percent

LEVELS_SHOWN = 8
Unit = Literal["number", "date", "share"]


@dataclass(frozen=True, eq=False)
class Line:
    """One figure by cluster: a column's mean or median, or the share of one of its levels."""

    column: str
    level: str | None
    unit: Unit
    values: Floats
    overall: float
    scores: Floats  # each cluster's mean, in standard deviations from the overall mean

    @property
    def title(self) -> str:
        return self.column if self.level is None else f"{self.column}: {self.level}"

    def written(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        if self.unit == "date":
            return str(dates_from(np.array([value]))[0].date())
        if self.unit == "share":
            return percent(value)
        # Values close together, such as years, need more digits to tell them apart.
        gap = float(np.nanmax(np.abs(self.values - self.overall)))
        extra = int(np.log10(max(1.0, abs(self.overall) / gap))) if gap else 0
        return amount(value, min(3 + extra, 12))


@dataclass(frozen=True, eq=False)
class Profile:
    column: str
    lines: tuple[Line, ...]
    separation: float  # the share of the column's variation that lies between clusters


def profiles(clustering: Clustering, columns: Sequence[str] | None = None) -> list[Profile]:
    """The columns' profiles (the features' by default), those that separate best first."""
    names = columns or [feature.name for feature in clustering.matrix.pipeline.features]
    known = clustering.memo.get("profiles", dict[str, Profile])
    if new := [name for name in names if name not in known]:
        labels, weights = row_groups(clustering)
        found = run_parallel(lambda name: _profile(clustering, name, labels, weights), new)
        known.update(zip(new, found, strict=True))
    return sorted((known[name] for name in names), key=lambda profile: -profile.separation)


def profile_table(clustering: Clustering, found: Sequence[Profile]) -> pd.DataFrame:
    """The profiles in writing: a row a line, a column a cluster."""
    lines = [line for profile in found for line in profile.lines]
    cells = [[line.title, *map(line.written, [*line.values, line.overall])] for line in lines]
    return pd.DataFrame(cells, columns=["Column", *clustering.titles, "Overall"])


def row_groups(clustering: Clustering) -> tuple[Integers, Floats]:
    """A label and a weight for every input row; rows that are left out weigh nothing."""
    labels, weights = clustering.placement.labels, clustering.matrix.row_weights
    return (labels, weights) if labels.min() >= 0 else (labels.clip(min=0), weights * (labels >= 0))


def profiled_values(clustering: Clustering, name: str) -> Values:
    """A column's values. Codes and flags that are no feature count as categories."""
    column = clustering.table.frame[name]
    coded = clustering.table.types[name].kind == "number" and is_coded(column)
    if coded and name not in clustering.settings.features:
        return as_categories(column)
    return values_of(column)


def _feature(clustering: Clustering, name: str) -> Feature | None:
    return next((f for f in clustering.matrix.pipeline.features if f.name == name), None)


def _profile(clustering: Clustering, name: str, labels: Integers, weights: Floats) -> Profile:
    values, feature, log_unit = profiled_values(clustering, name), _feature(clustering, name), None
    if feature and feature.is_numeric:
        values, log_unit = clustering.matrix.pipeline.read({name: values})[name], feature.log_unit
    if values.levels is not None:
        return category_profile(name, values, labels, weights, clustering.k)

    numbers, k, center = values.numbers, clustering.k, clustering.settings.center_type
    fitted = signed_log(numbers, log_unit) if log_unit else numbers
    mean, deviation = moments(fitted, weights)
    means = group_centers(fitted, weights, labels, k, "mean")
    scores = np.nan_to_num((means - mean) / (deviation or np.inf))
    blank = np.isnan(numbers)
    sizes = np.bincount(labels, weights * ~blank, k) if blank.any() else clustering.sizes
    by_cluster, overall = means, mean if sizes.any() else np.nan
    if log_unit or center == "median":
        by_cluster = group_centers(numbers, weights, labels, k, center)
        overall = group_centers(numbers, weights, np.zeros_like(labels), 1, center)[0]
    unit: Unit = "date" if clustering.table.types[name].kind == "date" else "number"
    # A median, or the mean of a skewed amount, can lie on the other side of the overall figure.
    line = Line(
        name, None, unit, by_cluster, overall, scores * (scores * (by_cluster - overall) > 0)
    )
    return Profile(name, (line,), float(sizes @ scores**2 / (sizes.sum() or 1.0)))


def category_profile(
    name: str, values: Values, labels: Integers, weights: Floats, k: int
) -> Profile:
    """The shares of a column's commonest levels."""
    levels = values.levels or ()
    tallies = group_tallies(values.numbers, weights, labels, k, len(levels))
    sizes = tallies.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares, overall = tallies / sizes[:, None], tallies.sum(axis=0) / sizes.sum()
        variances = overall * (1 - overall)
        scores = np.nan_to_num((shares - overall) / np.sqrt(variances), posinf=0, neginf=0)
        between = np.nan_to_num(sizes @ scores**2 @ variances / sizes.sum() / variances.sum())
    lines = tuple(
        Line(name, levels[level], "share", shares[:, level], overall[level], scores[:, level])
        for level in np.sort(np.argsort(-overall, kind="stable")[:LEVELS_SHOWN])
    )
    return Profile(name, lines, float(between))
