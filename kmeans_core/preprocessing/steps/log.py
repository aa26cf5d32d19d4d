"""Comparing skewed amounts by their ratios."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage, by_column
from kmeans_core.tables.statistics import Floats, present, quantiles
from kmeans_core.tables.values import Values, signed_log
from kmeans_core.threads import run_parallel
from kmeans_core.wording import number

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect


@dataclass(frozen=True)
class Log(ColumnStep):
    """Each value goes through `signed_log`."""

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
    """A small amount of this column, so that the result does not depend on its units."""
    numbers, weights = present(values.numbers, weights)
    if not numbers.any():
        return 0.0
    return float(quantiles(np.abs(numbers), weights * (numbers != 0), [0.1])[0])
