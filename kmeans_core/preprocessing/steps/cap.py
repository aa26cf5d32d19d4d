"""Pulling extreme values in, so that a few rows or one typing error cannot decide the fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage, by_column
from kmeans_core.tables.sampling import fair_points
from kmeans_core.tables.statistics import usual_range
from kmeans_core.wording import number

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

SAMPLE_POINTS = 20_000


@dataclass(frozen=True)
class Limits:
    low: float
    high: float


@dataclass(frozen=True)
class Cap(ColumnStep):
    """A value outside its column's `usual_range` counts as that range's end. It runs after logs."""

    kind, stage = "cap", Stage.CAP
    limits: dict[str, Limits]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        wanted = set(draft.settings.cap)
        names = [name for name, own in draft.features.items() if name in wanted and own.is_numeric]
        if not names:
            return None
        points, weights = fair_points(draft.weights, SAMPLE_POINTS)
        columns = draft.head(int(points[-1]) + 1)
        found = {name: usual_range(columns[name].numbers[points], weights) for name in names}
        limits = {name: Limits(*ends) for name, ends in found.items() if ends}
        return cls(limits) if limits else None

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self.limits, lambda v, own: v.numbers.clip(own.low, own.high))

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        # LEAST and GREATEST would turn a blank into a limit.
        template = "CASE WHEN _x < _low THEN _low WHEN _x > _high THEN _high ELSE _x END"
        return {
            name: sql(template, x=fields[name], low=own.low, high=own.high)
            for name, own in self.limits.items()
        }

    def phrases(self) -> dict[str, str]:
        return {
            name: f"kept between {number(own.low, 4)} and {number(own.high, 4)}"
            for name, own in self.limits.items()
        }
