"""The roll-up, written once: a query that DuckDB runs here and SQLGlot translates for export.

It holds only generated names and numbers, so no user's text can enter it. It reads:

    kmeans_dates    `moment`, in days since 1970, of each line that defines the log's period
    kmeans_period   the one row of `period_query`, if the log has dates
    kmeans_lines    `id`; `left_out`, above 0 if an earlier step left the line out; `returned` and
                    `is_total`, 1 or 0, if the plan marks such lines; and the fields of its columns

A column's `value` is a number, a moment, or a key that is equal for equal texts. Its `level` is
the text's position in `Aggregation.levels`, from 1. Its `shown` is the cell or its line number.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Literal

from kmeans_core.preprocessing.log_plan import (
    AVERAGE,
    BY_LEVEL,
    CYCLES,
    ORDERS,
    SINCE_FIRST,
    SINCE_LAST,
    Measure,
    Period,
    RollUp,
    day_number,
)
from kmeans_core.tables.table import ColumnType

FIRST_LEAP_DAY = 789  # 29 February 1972. One comes every 1,461 days, from 1901 to 2099.
LEAST_COVERED = 0.5  # A curve's sum or count is blank for a part with less coverage: too noisy.


class Reason(IntEnum):
    """Why the roll-up leaves a line out. The codes are above those of earlier steps' reasons."""

    NO_DATE = 1 << 16
    AFTER_AS_OF = NO_DATE + 1
    BEFORE_WINDOW = NO_DATE + 2
    TOTALLED = NO_DATE + 3


@dataclass(frozen=True)
class Aggregation:
    """Builds the queries from a plan and from what was learned from the training log."""

    plan: RollUp
    types: dict[str, ColumnType]  # of the log's columns that it reads or carries along
    carried: tuple[str, ...]  # the columns that have one value for each id
    measures: tuple[Measure, ...]
    period: Period | None  # of the training log
    is_panel: bool = False  # for a curve: whether each line holds a whole week's or month's figure
    fixed_day: int | None = None  # If set, every log is counted back from this day.

    def field(self, kind: Literal["value", "level", "shown", "added"], column: str) -> str:
        return f"{kind}{list(self.types).index(column)}"

    def added(self, column: str | None) -> str:
        """The field that holds a line's contribution to a column's sum; None means the amount."""
        return self.field("added", column) if column else "added"

    @property
    def orders_field(self) -> str:
        return f"measure{[measure.kind for measure in self.measures].index(ORDERS)}"

    @property
    def value_columns(self) -> list[str]:
        """The columns whose `value` the plan needs."""
        plan = self.plan
        names = [plan.date, plan.order, *plan.amount, *self.carried]
        names += [name for kind, name in plan.summaries if kind not in BY_LEVEL]
        return [name for name in dict.fromkeys(names) if name]

    @property
    def levels(self) -> dict[str, list[str]]:
        """By column, the texts that have a measure of their own."""
        levels: dict[str, dict[str, None]] = {}
        for measure in self.measures:
            if measure.column and measure.level:
                levels.setdefault(measure.column, {})[measure.level] = None
        return {column: list(texts) for column, texts in levels.items()}

    def query(self, select: str) -> str:
        """`select` preceded by the WITH clause that defines its source, `kmeans_counted`."""
        source = "kmeans_lines CROSS JOIN kmeans_period" if self.plan.date else "kmeans_lines"
        tables = []
        for name, fields in self._layers().items():
            tables.append(f"{name} AS (SELECT *, {', '.join(fields)} FROM {source})")
            source = name
        return f"WITH {', '.join(tables)} {select}"

    def rolled_query(self) -> str:
        """One row per id: its `shown` fields, `measure0` and so on, and why it may be left out."""
        id_cell = self.field("shown", self.plan.per)
        fields = ["id", f"MIN({id_cell}) AS {id_cell}"]
        for column in self.carried:
            value, shown = self.field("value", column), self.field("shown", column)
            cell = f"MIN(CASE WHEN {value} IS NOT NULL THEN {shown} END)"
            fields.append(f"CASE WHEN MIN({value}) = MAX({value}) THEN {cell} END AS {shown}")
        fields += [f"{self._measured(m)} AS measure{n}" for n, m in enumerate(self.measures)]
        # If no line of an id counts, take the highest reason: that line passed the most tests.
        fields.append("CASE WHEN MIN(reason) > 0 THEN MAX(reason) ELSE 0 END AS id_reason")
        source = "kmeans_counted"
        if self.plan.curve:
            source += f" CROSS JOIN ({self._coverage()}) AS kmeans_coverage"
        select = f"SELECT {', '.join(fields)} FROM {source} WHERE id IS NOT NULL GROUP BY id"
        return self.query(select)

    def period_query(self) -> str:
        """The query for a log's first day, last day and as-of day."""
        first, last = "FLOOR(MIN(moment))", "FLOOR(MAX(moment))"
        if self.fixed_day is not None:
            as_of = str(self.fixed_day)
        elif trained := self.period:
            # A new log's as-of day is its last day, plus any lead that the training log's had.
            is_same = f"{first} = {trained.first} AND {last} = {trained.last}"
            lead = max(0, trained.as_of - trained.last)
            as_of = f"CASE WHEN {is_same} THEN {trained.as_of} ELSE {last} + {lead} END"
        else:
            as_of = str(day_number(self.plan.as_of)) if self.plan.as_of else last
        fields = f"{first} AS first_day, {last} AS last_day, {as_of} AS as_of"
        return f"SELECT {fields} FROM kmeans_dates"

    def _layers(self) -> dict[str, list[str]]:
        """Fields to add to each line. Each layer may use those before it."""
        plan, reason = self.plan, "left_out"
        valued = [f"{self._amount()} AS amount"]
        if plan.date:
            moment = self.field("value", plan.date)
            valued.append(f"as_of - FLOOR({moment}) AS days_back")
            tests = f"WHEN left_out > 0 THEN left_out WHEN days_back < 0 THEN {Reason.AFTER_AS_OF}"
            if plan.days:
                tests += f" WHEN days_back >= {plan.days} THEN {Reason.BEFORE_WINDOW}"
                tests += f" WHEN days_back IS NULL THEN {Reason.NO_DATE}"
            reason = f"CASE {tests} ELSE 0 END"
            if plan.curve:
                valued.append(f"{self._in_cycle(self._clock(moment))} AS place")
        if plan.total_line:
            has_total = f"MAX(CASE WHEN {reason} = 0 THEN is_total END) OVER (PARTITION BY id)"
            is_totalled = f"{reason} = 0 AND is_total < {has_total}"
            reason = f"CASE WHEN {is_totalled} THEN {Reason.TOTALLED} ELSE {reason} END"
        return {
            "kmeans_valued": valued,
            "kmeans_judged": [f"{reason} AS reason"],
            "kmeans_counted": [field for name in self.summed for field in self._to_add(name)],
        }

    def _amount(self) -> str:
        if not self.plan.amount:
            return "CAST(NULL AS DOUBLE)"
        amount = " * ".join(map(self._number, self.plan.amount))
        if self.plan.returns:
            return f"CASE WHEN returned = 1 THEN -ABS({amount}) ELSE {amount} END"
        return amount

    def _number(self, column: str | None) -> str:
        """A column's value on a line or, for None, the amount."""
        return f"CAST({self.field('value', column)} AS DOUBLE)" if column else "amount"

    @property
    def summed(self) -> list[str | None]:
        """The columns that are summed. The first item is None, which stands for the amount."""
        columns = (name for kind, name in self.plan.summaries if kind in ("sum", "mean"))
        return [None, *dict.fromkeys(columns)]

    def _to_add(self, column: str | None) -> list[str]:
        """The fields with a line's contribution to a sum and, for the amount, to a share.

        A value repeated on each line of an order is summed once, and split evenly for shares.
        """
        plan = self.plan
        added = shared = number = self._number(column)
        sources = (column,) if column else plan.amount
        if plan.order_key and len(sources) == 1 and sources[0] in plan.once:
            order = self.field("value", plan.order_key)
            lines = f"PARTITION BY id, reason, {order}, {number}"
            by_date = self.field("value", plan.date or plan.order_key)
            is_first = f"ROW_NUMBER() OVER ({lines} ORDER BY {by_date}) = 1"
            added = f"CASE WHEN {order} IS NULL OR {is_first} THEN {number} END"
            count = f"CASE WHEN {order} IS NULL THEN 1 ELSE COUNT(*) OVER ({lines}) END"
            shared = f"{number} / {count}"
        if column:
            return [f"{added} AS {self.added(column)}"]
        return [f"{added} AS added", f"{shared} AS shared"]

    def _measured(self, measure: Measure) -> str:
        if measure.part is None or self.plan.curve is None:
            return self._over_lines(measure, "reason = 0")
        start, end = CYCLES[self.plan.curve].bounds[measure.part : measure.part + 2]
        figure = self._over_lines(measure, f"reason = 0 AND place >= {start} AND place < {end}")
        if measure.kind == "mean":
            return figure
        covered = f"MIN(covered{measure.part})"
        return f"CASE WHEN {covered} >= {LEAST_COVERED} THEN {figure} / {covered} END"

    def _over_lines(self, measure: Measure, counts: str) -> str:
        """The measure over those of an id's lines for which `counts` is true."""
        kind, column, key = measure.kind, measure.column, self.plan.order_key
        is_order = f"{counts} AND COALESCE(amount, 0) >= 0" if self.plan.is_sales else counts

        def total(number: str, condition: str = counts) -> str:
            units = f"CASE WHEN {condition} THEN ROUND({number} * {measure.scale:e}) END"
            return f"(COALESCE(SUM({units}), 0) / {measure.scale:e})"

        def distinct(name: str, condition: str) -> str:
            return f"COUNT(DISTINCT CASE WHEN {condition} THEN {self.field('value', name)} END)"

        def ratio(part: str, whole: str) -> str:
            return f"CASE WHEN {whole} > 0 THEN {part} / {whole} END"

        def mean(number: str, condition: str = counts) -> str:
            count = f"COUNT(CASE WHEN {condition} THEN {number} END)"
            return ratio(total(number, condition), count)

        if kind in (SINCE_LAST, SINCE_FIRST):
            extreme = "MIN" if kind == SINCE_LAST else "MAX"
            return f"{extreme}(CASE WHEN {is_order} THEN days_back END)"
        if column is None:
            orders = distinct(key, is_order) if key else f"COUNT(CASE WHEN {is_order} THEN 1 END)"
            if kind == ORDERS:
                return orders
            return ratio(total("added"), orders) if kind == AVERAGE else total("added")
        if kind == "distinct":
            return distinct(column, counts)
        if measure.level:
            position = self.levels[column].index(measure.level) + 1
            has_level = f"{counts} AND {self.field('level', column)} = {position}"
            if kind == "pivot":
                return mean("added", has_level)
            # Returns can make a category's total negative or larger than the whole, so clip it.
            part, whole = total("shared", has_level), total("shared")
            return ratio(f"LEAST(GREATEST({part}, 0), {whole})", whole)
        added = self.added(column)
        return total(added) if kind == "sum" else mean(added)

    def _coverage(self) -> str:
        """How many times the log covers each part of a curve: 1.3 Decembers, or 52 Mondays."""
        assert self.plan.curve
        bounds = CYCLES[self.plan.curve].bounds
        window = "moment < as_of + 1"
        if self.plan.days:
            window += f" AND moment >= as_of + 1 - {self.plan.days}"
        if self.is_panel:  # A month has four weekly figures or five, whatever its length.
            place = self._in_cycle(self._clock("moment"))
            days = f"SELECT DISTINCT FLOOR(moment), {place} AS place FROM kmeans_dates"
            source = f"{days} CROSS JOIN kmeans_period WHERE {window}"
            times = [
                f"COUNT(CASE WHEN place >= {start} AND place < {end} THEN 1 END)"
                for start, end in pairwise(bounds)
            ]
        else:
            opens, closes = self._clock("MIN(moment)"), self._clock("MAX(moment)")
            span = f"SELECT {opens} AS opens, {closes} + 1 AS closes FROM kmeans_dates"
            source = f"{span} CROSS JOIN kmeans_period WHERE {window}"
            times = [
                f"({self._passed('closes', start, end)} - {self._passed('opens', start, end)})"
                f" / {7 if self.plan.curve == 'week' else end - start}"
                for start, end in pairwise(bounds)
            ]
        fields = (f"{count} AS covered{part}" for part, count in enumerate(times))
        return f"SELECT {', '.join(fields)} FROM ({source}) AS kmeans_span"

    def _clock(self, moment: str) -> str:
        """Whole hours since a midnight, days since a Monday, or days since a New Year."""
        if self.plan.curve == "hour":
            return f"FLOOR(ROUND({moment} * 86400) / 3600)"
        if self.plan.curve == "weekday":
            return f"(FLOOR({moment}) + 3)"
        # A leap day counts as 28 February, so that all years are alike.
        return f"(FLOOR({moment}) - FLOOR((FLOOR({moment}) - {FIRST_LEAP_DAY}) / 1461) - 1)"

    @property
    def _cycle_length(self) -> int:
        return CYCLES[self.plan.curve].bounds[-1] if self.plan.curve else 1

    def _in_cycle(self, clock: str) -> str:
        return f"({clock} - {self._cycle_length} * FLOOR({clock} / {self._cycle_length}))"

    def _passed(self, clock: str, start: int, end: int) -> str:
        """The hours or days before `clock` that fall in the cycle's part from `start` to `end`."""
        in_this_cycle = f"LEAST(GREATEST({self._in_cycle(clock)} - {start}, 0), {end - start})"
        return f"(FLOOR({clock} / {self._cycle_length}) * {end - start} + {in_this_cycle})"
