"""Steps that rescale values: log transform, capping, row centring and feature scaling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.engine.reduction import fair_points
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Scaling, Settings
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Feature, Stage, by_column
from kmeans_core.tables.statistics import (
    Floats,
    level_shares,
    mean_gap,
    moments,
    present,
    quantiles,
    usual_range,
)
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, signed_log
from kmeans_core.threads import run_parallel
from kmeans_core.wording import number

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

CAP_SAMPLE = 20_000  # the number of points from which the caps are learned
MEAN = "\0row mean"  # the key of the row mean among a row's fields; no column has this name
GAP_SAMPLE = 20_000  # the number of points used to estimate the mean distance between rows


@dataclass(frozen=True)
class Log(ColumnStep):
    """Compares skewed amounts by their ratios: each value goes through `signed_log`."""

    kind, stage = "log", Stage.LOG
    units: dict[str, float]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not (names := draft.numeric(draft.settings.log)):
            return None
        columns = draft.columns
        sizes = run_parallel(lambda name: log_unit(columns[name], draft.weights), names)
        units = {name: unit for name, unit in zip(names, sizes, strict=True) if unit}
        return cls(units) if units else None

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self.units, lambda values, unit: signed_log(values.numbers, unit))

    def inverse(self, columns: Columns) -> Columns:
        def amounts(values: Values, unit: float) -> Floats:
            return np.asarray(np.sign(values.numbers) * np.expm1(np.abs(values.numbers)) * unit)

        return by_column(columns, self.units, amounts)

    def describe(self, feature: Feature) -> Feature:
        unit = self.units.get(feature.name)
        return replace(feature, log_unit=unit) if unit else feature

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {
            name: sql("SIGN(_x) * LN(1 + ABS(_x) / _unit)", x=fields[name], unit=unit)
            for name, unit in self.units.items()
        }

    def phrases(self) -> dict[str, str]:
        return {n: f"signed log of 1 + value / {number(u, 4)}" for n, u in self.units.items()}


def log_unit(values: Values, weights: Floats) -> float:
    """The 10th percentile of the nonzero magnitudes. Dividing by it makes the log unit-free."""
    numbers, weights = present(values.numbers, weights)
    if not numbers.any():
        return 0.0
    return float(quantiles(np.abs(numbers), weights * (numbers != 0), [0.1])[0])


@dataclass(frozen=True)
class Limits:
    low: float
    high: float


@dataclass(frozen=True)
class Cap(ColumnStep):
    """Clips each value to its column's `usual_range`. It runs after the log transform."""

    kind, stage = "cap", Stage.CAP
    limits: dict[str, Limits]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not (names := draft.numeric(draft.settings.cap)):
            return None
        points, weights = fair_points(draft.weights, CAP_SAMPLE)
        columns = draft.head(int(points[-1]) + 1)
        ranges = {name: usual_range(columns[name].numbers[points], weights) for name in names}
        limits = {name: Limits(*ends) for name, ends in ranges.items() if ends}
        return cls(limits) if limits else None

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self.limits, lambda v, ends: v.numbers.clip(ends.low, ends.high))

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        # LEAST and GREATEST would turn a blank into a limit.
        template = "CASE WHEN _x < _low THEN _low WHEN _x > _high THEN _high ELSE _x END"
        return {
            name: sql(template, x=fields[name], low=ends.low, high=ends.high)
            for name, ends in self.limits.items()
        }

    def phrases(self) -> dict[str, str]:
        return {
            name: f"kept between {number(ends.low, 4)} and {number(ends.high, 4)}"
            for name, ends in self.limits.items()
        }


@dataclass(frozen=True)
class CenterRows(ColumnStep):
    """Subtracts from each feature in `names` the row's mean over those that are not blank.

    A row's own mean is lost, so `inverse` adds back `level`, the average of the rows' means.
    """

    kind, stage = "center_rows", Stage.ACROSS
    names: tuple[str, ...]
    level: float

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        wanted = set(draft.settings.center_rows)
        names = tuple(name for name in draft.features if name in wanted)
        if others := [name for name in names if not draft.features[name].is_numeric]:
            raise InputError(
                f"Rows cannot be centred on {quoted(others)}: it takes numbers or ordered answers."
            )
        if len(names) < 2:
            return None
        draft.notes.append(f"Each row is centred on its own mean over {len(names):,} features.")
        means = row_means([draft.columns[name].numbers for name in names])
        return cls(names, moments(means, draft.weights)[0])

    def transform(self, columns: Columns) -> Columns:
        means = row_means([columns[name].numbers for name in self.names])
        return {name: Values(columns[name].numbers - means) for name in self.names}

    def inverse(self, columns: Columns) -> Columns:
        return {name: Values(columns[name].numbers + self.level) for name in self.names}

    def shared_sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {MEAN: row_mean_sql(sql, [fields[name] for name in self.names])}

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {n: sql("_x - _mean", x=fields[n], mean=fields[MEAN]) for n in self.names}

    def phrases(self) -> dict[str, str]:
        return dict.fromkeys(self.names, f"minus the row's mean over {len(self.names):,} features")


def row_mean_sql(sql: "SqlDialect", cells: Sequence["Sql"]) -> "Sql":
    """`row_means` in SQL."""
    total = sql.total([sql("COALESCE(_x, 0)", x=x) for x in cells])
    count = sql.total([sql("CASE WHEN _x IS NULL THEN 0 ELSE 1 END", x=x) for x in cells])
    return sql("(_total) / NULLIF(_count, 0)", total=sql.as_double(total), count=count)


def row_means(columns: Sequence[Floats]) -> Floats:
    """Each row's mean over the cells that it has."""
    sums, counts = np.zeros((2, len(columns[0])))
    for numbers in columns:
        present = ~np.isnan(numbers)
        np.add(sums, numbers, out=sums, where=present)
        counts += present
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


@dataclass(frozen=True)
class Units:
    """A number's coordinate is (value - offset) / divisor."""

    offset: float
    divisor: float

    def of(self, numbers: Floats) -> Floats:
        return (numbers - self.offset) / self.divisor


@dataclass(frozen=True)
class Scale(ColumnStep):
    """Scales numeric features, then gives each category the average numeric feature's `reach`."""

    kind, stage = "scale", Stage.SCALE
    units: dict[str, Units]  # of the numbers
    heights: dict[str, float]  # of the categories

    @classmethod
    def fit(cls, draft: Draft) -> Self:
        settings, columns, weights = draft.settings, draft.columns, draft.weights
        power = settings.distance.power
        names = draft.numeric(draft.features.keys() - set(settings.place))  # `Globe` scales those.
        learned = run_parallel(lambda name: _units(columns[name].numbers, weights, settings), names)
        units = dict(zip(names, learned, strict=True))
        # Periods share one divisor, or noise in a curve's quiet hours would count like its peak.
        if periods := [name for name in settings.curve if name in units]:
            shared = float(np.sqrt(np.mean([units[name].divisor ** 2 for name in periods])))
            units |= {name: replace(units[name], divisor=shared) for name in periods}

        def reach_of(name: str) -> float:
            numbers = columns[name].numbers
            scaled = units[name].of(numbers) if name in units else numbers
            return reach(draft.features[name], scaled, weights, power)

        heights = {}
        if categories := [name for name, f in draft.features.items() if not f.is_numeric]:
            measured = list(filter(None, run_parallel(reach_of, names)))
            target = float(np.mean(np.power(measured, power)) ** (1 / power)) if measured else 1.0
            reaches = zip(categories, run_parallel(reach_of, categories), strict=True)
            heights = {name: target / gap if gap else 1.0 for name, gap in reaches}
        for name, importance in settings.importance:
            factor = importance ** (1 / power)
            if name in units:
                units[name] = replace(units[name], divisor=units[name].divisor / factor)
            elif name in heights:
                heights[name] *= factor
        return cls(units, heights)

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self.units, lambda values, units: units.of(values.numbers))

    def inverse(self, columns: Columns) -> Columns:
        return by_column(columns, self.units, lambda v, u: v.numbers * u.divisor + u.offset)

    def describe(self, feature: Feature) -> Feature:
        height = self.heights.get(feature.name)
        return replace(feature, height=height) if height else feature

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {
            name: sql("(_x - _offset) / _by", x=fields[name], offset=units.offset, by=units.divisor)
            for name, units in self.units.items()
        }

    def phrases(self) -> dict[str, str]:
        phrases = {}
        for name, units in self.units.items():
            parts = []
            if units.offset:
                sign = "minus" if units.offset > 0 else "plus"
                parts.append(f"{sign} {number(abs(units.offset), 4)}")
            if units.divisor != 1:
                parts.append(f"divided by {number(units.divisor, 4)}")
            if parts:
                phrases[name] = "; ".join(parts)
        return phrases


def reach(feature: Feature, numbers: Floats, weights: Floats, power: int) -> float:
    """The typical distance, in this feature alone, between two rows drawn at random."""
    if feature.slots:
        shares = level_shares(numbers, weights, len(feature.slots))
        differ = max(0.0, float(shares.sum() - shares @ shares))
        return float(feature.height * (2 * differ) ** (1 / power))
    if power == 2:
        return float(np.sqrt(2) * moments(numbers, weights)[1])
    return mean_gap(numbers[:GAP_SAMPLE], weights[:GAP_SAMPLE])


def _units(numbers: Floats, weights: Floats, settings: Settings) -> Units:
    numbers, weights = present(numbers, weights)
    if settings.scale == "none" or not len(numbers):
        return Units(0.0, 1.0)
    offset, divisor = _location_and_spread(numbers, weights, settings.scale)
    # Cosine distance compares proportions between features, which centring would destroy.
    return Units(0.0 if settings.distance.directional else offset, divisor or 1.0)


def _location_and_spread(numbers: Floats, weights: Floats, scale: Scaling) -> tuple[float, float]:
    if scale == "standard":
        return moments(numbers, weights)
    if scale == "minmax":
        return float(numbers.min()), float(numbers.max() - numbers.min())
    lower, median, upper = quantiles(numbers, weights, [0.25, 0.5, 0.75]).tolist()
    # If the interquartile range is 0, use that of a normal distribution with the same deviation.
    return median, (upper - lower) or 1.349 * moments(numbers, weights)[1]
