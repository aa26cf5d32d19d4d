"""The analyst's filters. A row that fails one stays in the table, marked with the reason."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import RETURN_WORDS, RollUp, day_number
from kmeans_core.preprocessing.settings import LISTING_TESTS, Filter, Settings
from kmeans_core.preprocessing.step import Rows, RowStep, Stage
from kmeans_core.tables.reading import columns_as
from kmeans_core.tables.table import ColumnType, Table, check_columns, quoted
from kmeans_core.tables.values import Values, level_key, numeric_codes, spellings, values_of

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
    """A filter with its column's type. A blank passes only "is-not". Dates are compared by day."""

    filter: Filter
    type: ColumnType
    codes: tuple[float, ...] = ()  # numbers that stand for a blank, and so pass no comparison
    limits: tuple[float, ...] = ()  # the filter's values, if they were not written plainly

    @classmethod
    def of(cls, given: Filter, table: Table, codes: Sequence[str] = ()) -> Self:
        """The filter for this table. Its numbers may be in the table's notation, as in 2.000,5."""
        column_type = table.types[given.column]
        if column_type.kind != "number":
            return cls(given, column_type)
        decimal = decimal_mark(table, given.column)
        plain = Filter(given.column, given.test, tuple(_plainly(v, decimal) for v in given.values))
        limits = () if plain == given else cls(plain, column_type).numbers()
        blanks = numeric_codes(codes) if given.test in COMPARISONS else ()
        return cls(given, column_type, tuple(blanks), tuple(limits))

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
        """The filter's values as numbers or as days."""
        if self.limits:
            return list(self.limits)
        if self.type.kind == "date":
            return [float(day_number(text)) for text in self.filter.texts]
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
                compare = COMPARISONS[self.filter.test][0]
                return np.asarray(compare(cells, *self.numbers()) & ~np.isin(cells, self.codes))
            listed = np.isin(cells, self.numbers())
        return np.asarray(listed == (self.filter.test == "is"))

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Sql":
        value, texts = relation.value(sql, self.filter.column, self.type), self.filter.texts
        if self.type.kind == "date":
            value = sql("FLOOR(_x)", x=value)
        if self.is_text:
            listed = sql("_at IS NOT NULL", at=sql.position_of(value, texts, spellings(texts)))
        elif self.filter.test in COMPARISONS:
            _, sign = COMPARISONS[self.filter.test]
            value = sql.without_codes(value, self.codes)
            return sql(f"(_x) {sign} _limit", x=value, limit=self.numbers()[0])
        else:
            listed = sql("(_x) IN (_numbers)", x=value, numbers=self.numbers())
        wanted = int(self.filter.test == "is")
        return sql(f"CASE WHEN _listed THEN 1 ELSE 0 END = {wanted}", listed=listed)


@dataclass(frozen=True)
class FilterStep(RowStep):
    """The filters on columns that the file has."""

    kind, stage = "filter", Stage.FILTER
    conditions: tuple[TypedFilter, ...]
    # A log's date column. Only filters on it change the log's period, so that a customer
    # has the same figures whoever else is kept. None in older models, in which all filters did.
    log_date: str | None = None

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        on_input = cls.stage < Stage.ROLL_UP
        filters = [f for f in settings.filters if (f.column in rows.input_columns) == on_input]
        if not filters:
            return None
        check_columns([given.column for given in filters], rows.table.types)
        codes, plan = settings.all_missing_codes, settings.roll_up
        typed = (TypedFilter.of(f, rows.table, codes.get(f.column, ())) for f in filters)
        step = cls(tuple(typed), plan.date if plan and rows.owners is None else None)
        return step, step.transform(rows)

    def transform(self, rows: Rows) -> Rows:
        in_period = rows.screening.kept
        for condition in self.conditions:
            name = condition.filter.column
            columns, warnings = columns_as(rows.table, {name: condition.type})
            values = values_of(columns[name])
            if condition.is_text and (absent := _absent(condition.filter.texts, values)):
                warnings += (f"No row has {quoted(absent)} in {quoted([name])}, as a filter asks.",)
            passes = condition.passes(values)
            if name == self.log_date:
                in_period &= passes
            rows = rows.warned(*warnings)
            rows = rows.without(np.flatnonzero(~passes), f"filtered, as {condition.filter.words}")
        return replace(rows, in_period=in_period) if self.log_date else rows

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        def tests(conditions: Iterable[TypedFilter]) -> tuple["Sql", ...]:
            return (*relation.conditions, *(c.sql(sql, relation) for c in conditions))

        on_date = (c for c in self.conditions if c.filter.column == self.log_date)
        in_period = tests(on_date) if self.log_date else None
        return replace(relation, conditions=tests(self.conditions), in_period=in_period)

    def method(self) -> dict[str, str]:
        title = "Filter" if self.stage < Stage.ROLL_UP else "Filter after the roll-up"
        return {title: "; ".join(condition.filter.words for condition in self.conditions)}


@dataclass(frozen=True)
class LateFilterStep(FilterStep):
    """The filters on columns that the file lacks, such as the number of orders or an age."""

    kind, stage = "filter_rolled", Stage.FILTER_ROLLED


def line_marks(plan: RollUp, types: Mapping[str, ColumnType]) -> dict[str, TypedFilter]:
    """The filters that identify returns and total lines, keyed by their field in the query."""
    marks = {}
    if plan.returns and types[plan.returns].kind == "text":
        marks["returned"] = Filter(plan.returns, "is", RETURN_WORDS)
    elif plan.returns:
        marks["returned"] = Filter(plan.returns, "below", (0,))
    if plan.total_line:
        marks["is_total"] = Filter(plan.total_line[0], "is", plan.total_line[1:])
    return {field: TypedFilter(mark, types[mark.column]) for field, mark in marks.items()}


def decimal_mark(table: Table, column: str) -> str:
    """The column's decimal mark, or the file's, since a column of whole numbers shows none."""
    return "," if "," in (table.types[column].decimal, table.source.decimal) else "."


def _plainly(value: str | float, decimal: str) -> str | float:
    """The number without thousands marks, and with a decimal point."""
    if not isinstance(value, str):
        return value
    mark, value = "." if decimal == "," else ",", "".join(value.split())
    if re.fullmatch(rf"[-+]?[1-9]\d?\d?([{mark}]\d{{3}})+([{decimal}]\d*)?", value):
        value = value.replace(mark, "")
    return value.replace(decimal, ".")


def _absent(texts: Sequence[str], values: Values) -> list[str]:
    """The texts that occur in no row."""
    codes = spellings(texts)
    present = {codes.get(level_key(level)) for level in values.levels or ()}
    return [text for position, text in enumerate(texts) if position not in present]
