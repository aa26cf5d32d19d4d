"""One row for each customer, store or player, from a log with many lines for each."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import (
    BY_LEVEL,
    CYCLES,
    Measure,
    RollUp,
    basic_names,
    curve_source,
    curve_words,
    day_number,
    extra_name,
    written_day,
)
from kmeans_core.preprocessing.log_query import Aggregation
from kmeans_core.preprocessing.log_table import NUMBER, LogTable
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Rows, RowStep, Stage
from kmeans_core.tables.table import (
    ColumnType,
    Table,
    check_columns,
    has_column,
    quoted,
    unique_names,
)

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

MOST_SHARES = 12  # share measures per column; more would outweigh a customer's other features
MOST_PIVOTED = 300  # categories that become columns; databases allow about 1,600 in all
EXACT_DIGITS = 15  # A double holds whole numbers of this length exactly.


@dataclass(frozen=True)
class RollUpStep(Aggregation, RowStep):
    """Rolls up a log, in memory through `LogTable` or as part of the exported SQL."""

    kind, stage = "roll_up", Stage.ROLL_UP
    first_plan: RollUp | None = None  # the plan as fitted, if `as_of` has since replaced `plan`

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        if (plan := settings.roll_up) is None:
            return None
        table = rows.table
        filters = [given for given in settings.filters if given.column in table.types]
        codes = [settings.all_missing_codes.get(given.column) for given in filters]
        key = plan, settings.bring_back, filters, codes
        last = _last_roll_ups.get(table)
        if last and last.key == key and last.holds_for(table) and isinstance(last.step, cls):
            return last.step, last.rows
        step, rolled = cls._fitted(rows, plan)
        frames = table.frame.copy(deep=False), rolled.table.frame.copy(deep=False)
        _last_roll_ups[table] = _LastRollUp(key, frames, step, rolled)
        return step, rolled

    @classmethod
    def _fitted(cls, rows: Rows, plan: RollUp) -> tuple[Self, Rows]:
        table = rows.table
        check_columns([*plan.named_columns, *plan.once], table.types)
        _check_types(plan, table.types)
        step = cls(plan, {name: table.types[name] for name in plan.named_columns}, (), (), None)
        log = LogTable(rows, step)
        carried = tuple(log.constant_columns())
        types = step.types | {name: table.types[name] for name in carried}
        step = replace(step, types=types, carried=carried, period=log.period)
        tally = log.tally(step)
        is_panel = plan.curve is not None and log.is_panel()
        step = replace(step, measures=_measures(log, step, tally), is_panel=is_panel)
        rolled = log.rolled(step, tally)
        if plan.curve and rolled.screening.kept.any():
            _check_curve(plan, step.measures, rolled.table)
            # A part of the cycle that the log does not reach gets no column.
            frame = rolled.table.frame
            reached = tuple(m for m in step.measures if m.part is None or frame[m.name].count())
            if reached != step.measures:
                step = replace(step, measures=reached)
                rolled = log.rolled(step, tally)
        return step, rolled

    def as_of(self, day: str, days: int | None = None) -> Self:
        """A copy that counts back from `day` in any log, over a window of `days` if given."""
        plan = replace(self.plan, as_of=day, days=self.plan.days if days is None else days)
        first_plan = self.first_plan or self.plan
        return replace(self, plan=plan, fixed_day=day_number(day), first_plan=first_plan)

    @property
    def trained_days(self) -> int:
        """The number of days that counted in the log that was fitted."""
        return self.period.length(self.first_plan or self.plan) if self.period else 0

    def transform(self, rows: Rows) -> Rows:
        carried = tuple(name for name in self.carried if has_column(name, rows.table.types))
        log, step = LogTable(rows, self), replace(self, carried=carried)
        rolled = log.rolled(step, log.tally(step))
        if log.period and self.period:
            return rolled.warned(*log.period.warnings_against(self.trained_days, self.plan))
        return rolled

    def recall(self, rows: Rows) -> dict[str, Any]:
        """An as-of date for an older model, which counted back from its last unfiltered line."""
        plan, table = self.plan, rows.table
        if not (self.period and plan.date) or plan.as_of or rows.in_period is not None:
            return {}
        as_of = written_day(self.period.as_of)
        dates = table.frame[plan.date].drop(index=list(table.flagged))
        return {} if str(dates.max())[:10] == as_of else {"roll_up": replace(plan, as_of=as_of)}

    def column_types(self, types: Mapping[str, ColumnType]) -> Mapping[str, ColumnType]:
        shown = {name: self.types[name] for name in (self.plan.per, *self.carried)}
        return shown | {measure.name: NUMBER for measure in self.measures}

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        from kmeans_core.preprocessing.sql.relation import rolled_relation

        return rolled_relation(sql, relation, self).with_remark(
            "It first rolls the log up to one row an id. An id with no order gets no cluster."
        )

    def method(self) -> dict[str, str]:
        plan = self.plan
        parts = [f"One row for each {quoted([plan.per])}; lines without one are left out"]
        if plan.order_key:
            parts.append(f"Each different {quoted([plan.order_key])} counts once")
        if plan.is_sales:
            amount = " times ".join(quoted([name]) for name in plan.amount)
            parts.append(f"The amount is {amount}; a negative one is a return, netted and no order")
        if plan.amount and plan.returns:
            parts.append(f"A line that {quoted([plan.returns])} marks as a return is negative")
        if plan.counted_once:
            parts.append(f"{quoted(plan.counted_once)} is counted once an order")
        if plan.total_line:
            column, value = (quoted([text]) for text in plan.total_line)
            parts.append(f"Where an id has a line whose {column} is {value}, it alone counts")
        if self.period:
            parts.append(f"By {quoted([plan.date or ''])}, it covers {self.period.words(plan)}")
        if plan.curve:
            parts.append(curve_words(plan, self.is_panel).removesuffix("."))
        return {"Roll-up": ". ".join(parts)}


@dataclass(frozen=True, eq=False)
class _LastRollUp:
    """A log's latest roll-up, cached because it is needed again after every change of a setting."""

    key: object
    # Shallow copies of the log and its roll-up. They force copy-on-write, which reveals edits.
    frames: tuple[pd.DataFrame, pd.DataFrame]
    step: RollUpStep
    rows: Rows

    def holds_for(self, log: Table) -> bool:
        return all(map(_is_unedited, (log.frame, self.rows.table.frame), self.frames))


_last_roll_ups: WeakKeyDictionary[Table, _LastRollUp] = WeakKeyDictionary()


def _is_unedited(frame: pd.DataFrame, copy: pd.DataFrame) -> bool:
    def is_same(now: pd.Series, then: pd.Series) -> bool:
        if isinstance(now.dtype, np.dtype):
            return np.may_share_memory(now.to_numpy(), then.to_numpy())
        return bool(now.equals(then))

    is_alike = frame.shape == copy.shape and frame.dtypes.equals(copy.dtypes)
    return is_alike and all(is_same(frame[name], copy[name]) for name in frame)


def _check_types(plan: RollUp, types: Mapping[str, ColumnType]) -> None:
    def check(name: str | None, words: str, *kinds: str) -> None:
        if name and types[name].kind not in kinds:
            raise InputError(
                f"The roll-up needs {words} in {quoted([name])}. "
                "Pick another column, or correct its type."
            )

    check(plan.date, "dates", "date")
    for name in (*plan.amount, *plan.summed_columns):
        check(name, "numbers", "number")
    for name in (name for summary, name in plan.summaries if summary in BY_LEVEL):
        check(name, "text", "text")
    check(plan.returns, "numbers or text", "number", "text")


def _measures(log: LogTable, aggregation: Aggregation, tally: pd.DataFrame) -> tuple[Measure, ...]:
    """All of a plan's measures: the basics, its `profile`, its `extras`, and then its curve."""
    plan = log.plan
    scales = {
        column: _scale(tally[f"size_{aggregation.added(column)}"].sum())
        for column in aggregation.summed
    }
    measures = [Measure(name, kind, scale=scales[None]) for kind, name in basic_names(plan)]
    for kind, column in sorted(plan.summaries, key=lambda summary: summary in plan.extras):
        if kind not in BY_LEVEL:
            scale = 1.0 if kind == "distinct" else scales[column]
            measures.append(Measure(extra_name(kind, column), kind, column, scale=scale))
            continue
        levels = log.largest_levels(aggregation, column, scales[None])
        if kind == "pivot" and len(levels) > MOST_PIVOTED:
            raise InputError(
                f"{quoted([column])} has {len(levels):,} different values, and a pivot makes at "
                f"most {MOST_PIVOTED} columns."
            )
        for level in levels[:MOST_SHARES] if kind == "share" else sorted(levels):
            name = extra_name(kind, column, level)
            measures.append(Measure(name, kind, column, level, scales[None]))
    if plan.curve:
        source, of = curve_source(plan)
        for part, name in enumerate(CYCLES[plan.curve].names):
            measures.append(Measure(name, source, of, scale=scales[of], part=part))
    # Keep the measures' names distinct from the log's columns, so that a filter is unambiguous.
    names = unique_names([*log.rows.table.types, *(measure.name for measure in measures)])[0]
    names = names[-len(measures) :]
    return tuple(replace(m, name=name) for m, name in zip(measures, names, strict=True))


def _check_curve(plan: RollUp, measures: tuple[Measure, ...], rolled: Table) -> None:
    parts = rolled.frame[[measure.name for measure in measures if measure.part is not None]]
    if plan.curve and (parts.fillna(0) != 0).any().sum() < 2:
        raise InputError(
            f"By {quoted([plan.date or ''])}, the lines do not cover more than one "
            f"{CYCLES[plan.curve].noun}, so they make no curve. Spread them over another period."
        )


def _scale(size: float) -> float:
    """The largest power of ten that keeps a scaled sum of this size exact, but at least 1e4."""
    if size > 1e290:
        raise InputError("The log's numbers are too large to add up.")
    return 10.0 ** min(290, max(4, EXACT_DIGITS - 1 - math.ceil(math.log10(size or 1))))
