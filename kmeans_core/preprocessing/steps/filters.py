"""Keeping only the rows that pass the analyst's filters. The others stay, with the reason."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.row_settings import LISTING_TESTS, Filter, day_of
from kmeans_core.preprocessing.rows import Rows
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import RowStep, Stage
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.table import ColumnType, check_columns, match_columns, quoted
from kmeans_core.tables.values import EPOCH, Values, spellings, values_of

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

COMPARISONS = {
    "at-least": (operator.ge, ">="),
    "at-most": (operator.le, "<="),
    "above": (operator.gt, ">"),
    "below": (operator.lt, "<"),
}


@dataclass(frozen=True)
class TypedFilter:
    """A filter on a column of a known type. A blank passes "is-not" alone. Dates go by the day."""

    filter: Filter
    type: ColumnType

    def __post_init__(self) -> None:
        if self.is_text and self.filter.test not in LISTING_TESTS:
            raise InputError(
                f"{quoted([self.filter.column])} holds text, so filter it with “is” or “is-not”."
            )
        if not self.is_text:
            self.numbers()

    @property
    def is_text(self) -> bool:
        return self.type.kind not in ("number", "date")

    def numbers(self) -> list[float]:
        if self.type.kind == "date":
            return [float((day_of(text) - EPOCH.date()).days) for text in self.filter.texts]
        try:
            if np.isfinite(numbers := [float(value) for value in self.filter.values]).all():
                return numbers
        except ValueError:
            pass
        raise InputError(
            f"{quoted([self.filter.column])} holds numbers, so it cannot be filtered by "
            f"{quoted(self.filter.texts)}. Write a number plainly, as 1200.5."
        )

    def passes(self, values: Values) -> NDArray[np.bool_]:
        if self.is_text:
            listed = ~np.isnan(values.recode(spellings(self.filter.texts)))
        else:
            cells = np.floor(values.numbers) if self.type.kind == "date" else values.numbers
            if self.filter.test in COMPARISONS:
                return np.asarray(COMPARISONS[self.filter.test][0](cells, *self.numbers()))
            listed = np.isin(cells, self.numbers())
        return np.asarray(listed == (self.filter.test == "is"))

    def sql(self, sql: "SqlDialect", value: "Sql") -> "Sql":
        from kmeans_core.preprocessing.sql.text import position_of

        if self.is_text:
            listed = sql(
                "_at IS NOT NULL",
                at=position_of(sql, value, self.filter.texts, spellings(self.filter.texts)),
            )
        else:
            value = sql("FLOOR(_x)", x=value) if self.type.kind == "date" else value
            if self.filter.test in COMPARISONS:
                sign = COMPARISONS[self.filter.test][1]
                return sql(f"(_x) {sign} _limit", x=value, limit=self.numbers()[0])
            listed = sql("(_x)", x=value).isin(*(sql("_v", v=own) for own in self.numbers()))
        wanted = int(self.filter.test == "is")
        return sql(f"CASE WHEN _listed THEN 1 ELSE 0 END = {wanted}", listed=listed)


@dataclass(frozen=True)
class Filtering(RowStep):
    kind, stage = "filter", Stage.FILTER
    conditions: tuple[TypedFilter, ...]

    @classmethod
    def own_filters(cls, rows: Rows, settings: Settings) -> Sequence[Filter]:
        if settings.roll_up is None:
            return settings.filters
        return [own for own in settings.filters if own.column in rows.table.types]

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        if not (filters := cls.own_filters(rows, settings)):
            return None
        check_columns([own.column for own in filters], rows.table.types)
        step = cls(tuple(TypedFilter(own, rows.table.types[own.column]) for own in filters))
        return step, step.transform(rows)

    def transform(self, rows: Rows) -> Rows:
        for condition in self.conditions:
            (name,) = match_columns([condition.filter.column], rows.table.types)
            column, warnings = column_as(rows.table, name, condition.type)
            values = values_of(column)
            if condition.is_text and (absent := _absent(condition.filter.texts, values)):
                warnings += (f"No row has {quoted(absent)} in {quoted([name])}, as a filter asks.",)
            failing = np.flatnonzero(~condition.passes(values))
            rows = replace(rows, warnings=rows.warnings + warnings)
            rows = rows.without(failing, f"filtered, as {condition.filter.words}")
        return rows

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        tests = (
            own.sql(sql, relation.value(sql, own.filter.column, own.type))
            for own in self.conditions
        )
        return replace(relation, conditions=(*relation.conditions, *tests))

    def method(self) -> dict[str, str]:
        title = "Filter" if self.stage < Stage.ROLL_UP else "Filter after the roll-up"
        return {title: "; ".join(own.filter.words for own in self.conditions)}


@dataclass(frozen=True)
class FilteringRolled(Filtering):
    """The filters on columns that only the roll-up has, such as the number of orders."""

    kind, stage = "filter_rolled", Stage.FILTER_ROLLED

    @classmethod
    def own_filters(cls, rows: Rows, settings: Settings) -> Sequence[Filter]:
        if rows.owners is None:
            return ()
        return [own for own in settings.filters if own.column not in rows.input_columns]


def _absent(texts: Sequence[str], values: Values) -> list[str]:
    codes = spellings(texts)
    present = Values(np.arange(len(values.levels or ()), dtype=float), values.levels).recode(codes)
    return [text for position, text in enumerate(texts) if position not in present]
