"""Each feature's scale, so that no column counts for more than it was asked to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.settings import Scaling, Settings
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage, by_column
from kmeans_core.tables.statistics import (
    Floats,
    level_shares,
    mean_gap,
    moments,
    present,
    quantiles,
)
from kmeans_core.threads import run_parallel
from kmeans_core.wording import number

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

GAP_SAMPLE = 20_000


@dataclass(frozen=True)
class Units:
    """A number's coordinate is (value - offset) / divisor."""

    offset: float
    divisor: float

    def of(self, numbers: Floats) -> Floats:
        return (numbers - self.offset) / self.divisor


@dataclass(frozen=True)
class Scale(ColumnStep):
    """Scales the numbers, then gives each category the reach of an average number."""

    kind, stage = "scale", Stage.SCALE
    units: dict[str, Units]  # of the numbers
    heights: dict[str, float]  # of the categories

    @classmethod
    def fit(cls, draft: Draft) -> Self:
        settings, columns, weights = draft.settings, draft.columns, draft.weights
        power = settings.distance.power
        names = [name for name, feature in draft.features.items() if feature.is_numeric]
        found = run_parallel(lambda name: _units(columns[name].numbers, weights, settings), names)
        units = dict(zip(names, found, strict=True))

        def reach_of(name: str) -> float:
            numbers = columns[name].numbers
            scaled = units[name].of(numbers) if name in units else numbers
            return reach(draft.features[name], scaled, weights, power)

        heights = {}
        if categories := [name for name in draft.features if name not in units]:
            measured = list(filter(None, run_parallel(reach_of, names)))
            target = float(np.mean(np.power(measured, power)) ** (1 / power)) if measured else 1.0
            reaches = zip(categories, run_parallel(reach_of, categories), strict=True)
            heights = {name: target / own if own else 1.0 for name, own in reaches}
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
        return by_column(columns, self.units, lambda v, own: v.numbers * own.divisor + own.offset)

    def describe(self, feature: Feature) -> Feature:
        height = self.heights.get(feature.name)
        return replace(feature, height=height) if height else feature

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {
            name: sql("(_x - _offset) / _by", x=fields[name], offset=own.offset, by=own.divisor)
            for name, own in self.units.items()
        }

    def phrases(self) -> dict[str, str]:
        found = {}
        for name, own in self.units.items():
            shift = f"{'minus' if own.offset > 0 else 'plus'} {number(abs(own.offset), 4)}"
            parts = [shift] * (own.offset != 0)
            parts += [f"divided by {number(own.divisor, 4)}"] * (own.divisor != 1)
            if parts:
                found[name] = "; ".join(parts)
        return found


def reach(feature: Feature, numbers: Floats, weights: Floats, power: int) -> float:
    """The distance that this feature alone puts between two rows drawn at random."""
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
    # A direction is a set of proportions, which centring would destroy.
    return Units(0.0 if settings.distance.directional else offset, divisor or 1.0)


def _location_and_spread(numbers: Floats, weights: Floats, scale: Scaling) -> tuple[float, float]:
    if scale == "standard":
        return moments(numbers, weights)
    if scale == "minmax":
        return float(numbers.min()), float(numbers.max() - numbers.min())
    lower, median, upper = quantiles(numbers, weights, [0.25, 0.5, 0.75]).tolist()
    # Where most rows share one value, take the range that a bell curve this wide would have.
    return median, (upper - lower) or 1.349 * moments(numbers, weights)[1]
