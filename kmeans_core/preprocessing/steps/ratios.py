"""Steps that remove a row's overall size from its features: rates, and the shape of a curve."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Feature, Stage
from kmeans_core.preprocessing.steps.scale import MEAN, row_mean_sql, row_means
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import ColumnType, Table, quoted
from kmeans_core.tables.values import Values, values_of
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

SIZE = "\0row size"  # the key of the row's mean magnitude among its fields; no column has it
MOST_NEGATIVE = 0.05  # A curve is in percent if at most this share of cells is negative (refunds).


def rate(amounts: Floats, divisors: Floats) -> Floats:
    """Each amount over its divisor, or a blank where that is zero."""
    with np.errstate(all="ignore"):
        rates = amounts / divisors
    return np.where(np.isfinite(rates), rates, np.nan)


def with_rates(table: Table, divide_by: Iterable[tuple[str, str]]) -> Table:
    """The table with each divided column of its frame replaced by its rate, for inspection."""
    frame = table.frame.copy(deep=False)
    for name, by in divide_by:
        frame[name] = rate(*(values_of(table.frame[column]).numbers for column in (name, by)))
    return replace(table, frame=frame)


@dataclass(frozen=True)
class Rates(ColumnStep):
    """Features per minute or per head. A divisor need not be a feature itself."""

    kind, stage = "rates", Stage.RATE
    divisors: dict[str, str]  # by feature
    types: dict[str, ColumnType]  # of the divisors

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        divisors = {name: by for name, by in draft.settings.divide_by if name in draft.features}
        if not divisors:
            return None
        draft.require_numbers([*divisors, *divisors.values()], "A rate")
        step = cls(divisors, {name: draft.types[name] for name in divisors.values()})
        draft.notes.append(f"Compared as rates: {step.method()['Rates']}.")
        for name in step.types:
            is_zero = (draft.columns[name].numbers == 0) & (draft.weights > 0)
            if zeros := int(np.count_nonzero(is_zero)):
                rows = counted(zeros, "row")
                draft.notes.append(f"{quoted([name])} is 0 in {rows}, whose rates are blank.")
        return step

    def inputs(self) -> Mapping[str, ColumnType]:
        return self.types

    def transform(self, columns: Columns) -> Columns:
        return {
            name: Values(rate(columns[name].numbers, columns[by].numbers))
            for name, by in self.divisors.items()
            if name in columns
        }

    def describe(self, feature: Feature) -> Feature:
        if (by := self.divisors.get(feature.name)) is None:
            return feature
        if self.types[by].unit == feature.type.unit:  # Dollars per dollar have no unit.
            feature = replace(feature, type=replace(feature.type, unit=""))
        return replace(feature, beside=(feature.name, by))

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {
            name: sql("_x / NULLIF(_by, 0)", x=fields[name], by=fields[by])
            for name, by in self.divisors.items()
        }

    def phrases(self) -> dict[str, str]:
        return {name: f"per {quoted([by])}" for name, by in self.divisors.items()}

    def method(self) -> dict[str, str]:
        lines = [
            f"{quoted([n for n in self.divisors if self.divisors[n] == by], 3)} per {quoted([by])}"
            for by in self.types
        ]
        return {"Rates": "; ".join(lines)}


@dataclass(frozen=True)
class CurveShape(ColumnStep):
    """Each period as a percentage of the row's own mean, so that 100 throughout is flat.

    Readings that go below zero, such as temperatures, have no ratios, so the mean is subtracted.
    """

    kind, stage = "curve", Stage.CURVE
    periods: tuple[str, ...]
    is_percent: bool

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not draft.settings.curve:
            return None
        periods = tuple(name for name in draft.settings.curve if name in draft.features)
        if len(periods) < 2:
            raise InputError("A curve needs two or more features whose values differ by row.")
        draft.require_numbers(periods, "A curve")
        columns, is_counted = draft.columns, draft.weights > 0
        negative = sum(np.count_nonzero((columns[n].numbers < 0) & is_counted) for n in periods)
        cells = len(periods) * np.count_nonzero(is_counted)
        step = cls(periods, bool(negative <= MOST_NEGATIVE * cells))
        draft.notes.append(f"Compared by shape: each period is {step.words}.")
        return step

    @property
    def words(self) -> str:
        if self.is_percent:
            return "a percentage of the row's own mean"
        return "its difference from the row's own mean"

    def transform(self, columns: Columns) -> Columns:
        if columns.keys().isdisjoint(self.periods):
            return {}
        cells = [columns[name].numbers for name in self.periods]
        means = row_means(cells)
        shapes = [numbers - means for numbers in cells]
        if self.is_percent:  # With refunds the mean itself could be near 0. A row of zeros is flat.
            sizes = row_means([np.abs(numbers) for numbers in cells])
            sizes[sizes == 0] = 1
            shapes = [100 + 100 * (gaps / sizes) for gaps in shapes]
        return dict(zip(self.periods, map(Values, shapes), strict=True))

    def describe(self, feature: Feature) -> Feature:
        if feature.name not in self.periods:
            return feature
        beside = tuple(dict.fromkeys([*self.periods, *feature.beside]))
        unit = "%" if self.is_percent else feature.type.unit
        return replace(feature, type=replace(feature.type, unit=unit), beside=beside)

    def shared_sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        cells = [fields[name] for name in self.periods]
        size = row_mean_sql(sql, [sql("ABS(_x)", x=cell) for cell in cells])
        size = sql("COALESCE(NULLIF(_size, 0), 1)", size=size)
        return {MEAN: row_mean_sql(sql, cells), SIZE: size}

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        template = "100 + 100 * ((_x - _mean) / _size)" if self.is_percent else "_x - _mean"
        return {
            name: sql(template, x=fields[name], mean=fields[MEAN], size=fields[SIZE])
            for name in self.periods
        }

    def phrases(self) -> dict[str, str]:
        return dict.fromkeys(self.periods, f"as {self.words}")

    def method(self) -> dict[str, str]:
        span = f"{quoted(self.periods[:1])} to {quoted(self.periods[-1:])}"
        return {"Curve": f"{span}, by shape: each is {self.words}, and all share one scale"}
