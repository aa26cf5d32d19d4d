"""One row for each customer, store or player, from a log with many lines for each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self
from weakref import WeakKeyDictionary

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.rolling.log_table import NUMBER, LogTable
from kmeans_core.preprocessing.rolling.measures import Measure, basic_names, extra_name
from kmeans_core.preprocessing.rolling.period import Period
from kmeans_core.preprocessing.row_settings import RollUp
from kmeans_core.preprocessing.rows import Rows
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import RowStep, Stage
from kmeans_core.tables.statistics import Floats, level_shares
from kmeans_core.tables.table import ColumnType, Table, check_columns, quoted, unique_names
from kmeans_core.tables.values import values_of

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

MOST_SHARES = 12  # of one column; more would outweigh everything else about a customer
EXACT_DIGITS = 15  # A double holds whole numbers of this length exactly.

# Every change of a setting asks again, so each log keeps its last roll-up while it lives.
_last: WeakKeyDictionary[Table, tuple[object, "RollingUp", Rows]] = WeakKeyDictionary()


@dataclass(frozen=True)
class RollingUp(RowStep):
    kind, stage = "roll_up", Stage.ROLL_UP
    plan: RollUp
    types: dict[str, ColumnType]  # of the log's columns that it reads or carries along
    carried: tuple[str, ...]
    measures: tuple[Measure, ...]
    period: Period | None

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        if (plan := settings.roll_up) is None:
            return None
        table = rows.table
        key = plan, settings.bring_back, [f for f in settings.filters if f.column in table.types]
        if (known := _last.get(table)) and known[0] == key and isinstance(known[1], cls):
            return known[1], known[2]
        check_columns(plan.named_columns, table.types)
        for fault in _wrong_types(plan, table.types):
            raise InputError(f"{fault}. Pick another column, or correct its type.")
        log = LogTable.of(rows, plan, table.types, None)
        carried = log.constant_columns()
        types = {name: table.types[name] for name in (*plan.named_columns, *carried)}
        step = cls(plan, types, tuple(carried), _measures(log), log.period)
        rolled = log.rolled(step.measures, carried)
        _last[table] = key, step, rolled
        return step, rolled

    def transform(self, rows: Rows) -> Rows:
        log = LogTable.of(rows, self.plan, self.types, self.period)
        rolled = log.rolled(self.measures, self.carried)
        if not (log.period and self.period):
            return rolled
        warnings = log.period.warnings_against(self.period, self.plan)
        return replace(rolled, warnings=rolled.warnings + warnings)

    def column_types(self, types: Mapping[str, ColumnType]) -> Mapping[str, ColumnType]:
        kept = {name: self.types[name] for name in (self.plan.per, *self.carried)}
        return kept | {measure.name: NUMBER for measure in self.measures}

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        from kmeans_core.preprocessing.rolling.in_sql import SqlLines, rolled_relation

        lines = SqlLines(sql, relation, self.plan, self.types)
        return rolled_relation(lines, self.measures, self.carried, self.period).remarking(
            "It first rolls the log up to one row an id. An id with no order gets no cluster."
        )

    def method(self) -> dict[str, str]:
        plan = self.plan
        parts = [f"One row for each {quoted([plan.per])}; lines without one are left out"]
        if key := plan.order or plan.date:
            parts.append(f"Each different {quoted([key])} counts once")
        if plan.amount:
            amount = " times ".join(quoted([name]) for name in plan.amount)
            parts.append(f"The amount is {amount}; a negative one is a return, netted and no order")
        if plan.amount and plan.returns:
            parts.append(f"A line that {quoted([plan.returns])} marks as a return is negative")
        if self.period:
            parts.append(f"By {quoted([plan.date or ''])}, it covers {self.period.words(plan)}")
        return {"Roll-up": ". ".join(parts)}


def _wrong_types(plan: RollUp, types: Mapping[str, ColumnType]) -> Iterator[str]:
    needs = {"sum": "number", "mean": "number", "share": "text"}
    wanted = [(plan.date, "date"), *((name, "number") for name in plan.amount)]
    for name, kind in [*wanted, *((name, needs.get(summary)) for summary, name in plan.extras)]:
        if name and kind and types[name].kind != kind:
            yield f"The roll-up needs {kind}{'s' * (kind != 'text')} in {quoted([name])}"
    if plan.returns and types[plan.returns].kind not in ("number", "text"):
        yield f"The roll-up needs numbers or text in {quoted([plan.returns])}"


def _measures(log: LogTable) -> tuple[Measure, ...]:
    lines, kept = log.lines, log.rows.screening.kept
    scale = _scale(lines.amounts())
    found = [Measure(name, kind, scale=scale) for kind, name in basic_names(lines.plan)]
    for kind, column in lines.plan.extras:
        if kind != "share":
            own = 1.0 if kind == "distinct" else _scale(lines.values(column))
            found.append(Measure(extra_name(kind, column), kind, column, scale=own))
            continue
        values = values_of(lines.columns[column])
        if not (levels := values.levels):
            raise InputError(f"{quoted([column])} is empty, so it has no shares.")
        shares = level_shares(values.numbers, lines.amounts() * kept, len(levels)).round(9)
        for level in (levels[at] for at in np.argsort(-shares, kind="stable")[:MOST_SHARES]):
            found.append(Measure(extra_name(kind, column, level), kind, column, level, scale))
    # No measure takes the name of one of the log's columns, so a filter can mean only one of them.
    names = unique_names([*log.rows.table.types, *(measure.name for measure in found)])[0]
    return tuple(
        replace(own, name=name) for own, name in zip(found, names[-len(found) :], strict=True)
    )


def _scale(numbers: Floats) -> float:
    """The finest power of ten in which all of these add up exactly; at least four decimals."""
    with np.errstate(over="ignore"):
        size = float(np.nansum(np.abs(numbers)))
    if size > 1e290:
        raise InputError("The log's numbers are too large to add up.")
    return 10.0 ** min(290, max(4, EXACT_DIGITS - 1 - math.ceil(math.log10(size or 1))))
