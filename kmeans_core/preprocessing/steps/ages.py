"""A birth year as an age, or a joining date as a tenure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import day_number, day_of
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Rows, RowStep, Stage
from kmeans_core.tables.reading import columns_as
from kmeans_core.tables.table import ColumnType, as_table, check_columns, quoted
from kmeans_core.tables.values import values_of

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class Age:
    """A new column: the years from the year or date in `column` up to a fixed day."""

    name: str
    column: str
    type: ColumnType
    day: str

    @property
    def end_and_year(self) -> tuple[float, float]:
        """The fixed day and the length of a year, in the column's own units."""
        if self.type.kind == "date":
            return day_number(self.day), DAYS_PER_YEAR
        return day_of(self.day).year, 1


@dataclass(frozen=True)
class Ages(RowStep):
    """Adds the age columns. Each replaces any column of its name, as exported rows may have."""

    kind, stage = "ages", Stage.AGES
    ages: tuple[Age, ...]
    types: dict[str, ColumnType]  # of the new columns

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        if not settings.ages:
            return None
        types = rows.table.types
        check_columns([column for _, column, _ in settings.ages], types)
        ages = tuple(Age(name, column, types[column], day) for name, column, day in settings.ages)
        for age in ages:
            if age.type.kind not in ("number", "date") or age.name == age.column:
                raise InputError(f"{quoted([age.name])} needs another column, of years or dates.")
        aged = cls(ages, {}).transform(rows)
        return cls(ages, {age.name: aged.table.types[age.name] for age in ages}), aged

    def transform(self, rows: Rows) -> Rows:
        table, years = rows.table, {}
        columns, warnings = columns_as(table, {age.column: age.type for age in self.ages})
        for age in self.ages:
            end, year = age.end_and_year
            years[age.name] = (end - values_of(columns[age.column]).numbers) / year
        added = as_table(pd.DataFrame(years))
        cells = table.cells.drop_columns([name for name in years if name in table.types])
        for name in years:
            cells = cells.append_column(name, added.cells[name])
        types = {**table.types, **added.types}
        frame = table.frame.assign(**years)
        aged = replace(table, frame=frame, cells=cells.select(list(types)), types=types)
        return replace(rows, table=aged).warned(*warnings)

    def column_types(self, types: Mapping[str, ColumnType]) -> Mapping[str, ColumnType]:
        return {**types, **self.types}

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        years = {}
        for age in self.ages:
            end, year = age.end_and_year
            start = relation.value(sql, age.column, age.type)
            years[age.name] = sql("(_end - _x) / _year", end=end, x=start, year=year)
        return relation.with_columns(sql, years)

    def method(self) -> dict[str, str]:
        lines = (
            f"{quoted([a.name])}: years from {quoted([a.column])} to {a.day}" for a in self.ages
        )
        return {"Ages": "; ".join(lines)}
