"""From a log's table to the table with one row an id."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.rolling.in_memory import ArrayLines, amounts_of, codes_of
from kmeans_core.preprocessing.rolling.measures import ORDERS, Measure, measured
from kmeans_core.preprocessing.rolling.period import Period
from kmeans_core.preprocessing.row_settings import NO_IDS, RollUp
from kmeans_core.preprocessing.rows import Rows, Screening
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import ColumnType, Table, match_columns, quoted
from kmeans_core.tables.values import values_of
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted, number

NUMBER = ColumnType("number")
NO_ORDER = "no order that counts"
# A few customers move house. Their country is then blank, and the others keep theirs.
CONSTANT_SHARE = 0.95
GLANCED_IDS = 300


@dataclass(frozen=True, eq=False)
class LogTable:
    """A log whose lines have each been given an id and, if they do not count, a reason."""

    rows: Rows
    owners: Integers  # each line's id, in the order of the ids; -1 for none
    lines: ArrayLines
    period: Period | None
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, rows: Rows, plan: RollUp, types: Mapping[str, ColumnType], trained: Period | None
    ) -> Self:
        columns = {}
        for name, own in zip(
            plan.named_columns, match_columns(plan.named_columns, rows.table.types), strict=True
        ):
            columns[name], warnings = column_as(rows.table, own, types[name])
            rows = replace(rows, warnings=rows.warnings + warnings)
        named = columns[plan.per]
        if flagged := [row for row in rows.table.flagged if rows.screening.status[row]]:
            named = named.mask(np.isin(np.arange(len(named)), flagged))  # "Total" is nobody.
        owners, ids = codes_of(named, in_order=True, blanks=NO_IDS)
        if not ids:
            raise InputError(f"{quoted([plan.per])} is empty, so there is nothing to roll up by.")
        amounts, period, days_back = amounts_of(plan, columns), None, None
        outside: list[tuple[Integers, str]] = []
        if plan.date:
            days = np.floor(values_of(columns[plan.date]).numbers)
            ends = [
                reduce.reduce(days, initial=np.nan, where=rows.screening.kept)
                for reduce in (np.fmin, np.fmax)
            ]
            if np.isnan(ends[0]):
                raise InputError(f"No line that counts has a date in {quoted([plan.date])}.")
            period = Period.of(int(ends[0]), int(ends[1]), plan, trained)
            days_back = np.subtract(period.as_of, days, out=days)
            outside.append((np.flatnonzero(days_back < 0), "after the as-of date"))
            if plan.days:
                earlier = np.flatnonzero(~(days_back < plan.days))
                outside.append((earlier, f"not in the last {counted(plan.days, 'day')}"))
        for positions, reason in [
            (np.flatnonzero(owners < 0), f"no {quoted([plan.per])}"),
            *outside,
        ]:
            rows = rows.without(positions, reason)
        counted_owners = np.where(rows.screening.kept, owners, ids).astype(np.intp)
        lines = ArrayLines(plan, columns, counted_owners, ids, amounts, days_back)
        return cls(rows, owners, lines, period, tuple(_notes(rows.screening, lines, period)))

    def constant_columns(self) -> list[str]:
        """The columns that nearly every id has one value in, such as a customer's country."""
        plan, frame = self.lines.plan, self.rows.table.frame
        step = max(1, self.lines.ids // GLANCED_IDS)
        is_glanced = np.append(np.arange(self.lines.ids) % step == 0, False)[self.owners]
        glance = np.flatnonzero(is_glanced)[: 100 * GLANCED_IDS]
        is_glanced[glance[-1] + 1 :] = False

        def is_constant(name: str) -> bool:
            column = frame[name][is_glanced]  # `take` would first copy all of a column of text.
            kinds = column.groupby(self.owners[glance]).agg(["nunique", "count"])
            telling = kinds["nunique"][kinds["count"] > 1]
            return bool(column.count()) and (telling == 1).sum() >= CONSTANT_SHARE * len(telling)

        used = (plan.per, plan.date, plan.order, *plan.amount, plan.returns)
        return [name for name in frame.columns if name not in used and is_constant(name)]

    def rolled(self, measures: Sequence[Measure], carried: Sequence[str]) -> Rows:
        """One row an id: the id, the carried columns that this log has, and the measures."""
        source, plan = self.rows.table, self.lines.plan
        names = match_columns([plan.per], source.types) + [n for n in carried if n in source.types]
        tasks: list[Callable[[], Any]] = [self.lines.orders]  # the slowest, which several need
        tasks += [partial(self._line_of_each, name, name == names[0]) for name in names]
        picks = run_parallel(lambda task: task(), tasks)[1:]
        values = run_parallel(lambda measure: measured(measure, self.lines), measures)
        frame, cells, types = {}, {}, {}
        for title, name, picked in zip([plan.per, *names[1:]], names, picks, strict=True):
            frame[title] = source.frame[name].take(picked).mask(picked < 0).reset_index(drop=True)
            cells[title] = source.cells[name].take(pa.array(picked, mask=picked < 0))
            types[title] = source.types[name]
        if types[plan.per].kind == "number" and not (frame[plan.per] % 1).any():
            frame[plan.per] = frame[plan.per].astype("int64")  # Lines with no id made it a float.
        for measure, own in zip(measures, values, strict=True):
            whole = measure.kind in (ORDERS, "distinct")
            frame[measure.name] = pd.Series(own.astype(np.int64) if whole else own)
            cells[measure.name] = pa.array(frame[measure.name], from_pandas=True)
            types[measure.name] = NUMBER
        table = Table(pd.DataFrame(frame), pa.table(cells), source.name, types, source.source)
        screening = Screening.of_all(self.lines.ids)
        rows = Rows(
            table, screening, self.owners, tuple(source.types), self.notes, self.rows.warnings
        )
        return self._without_idle(rows)

    def _line_of_each(self, name: str, is_id: bool) -> Integers:
        """For each id a line that shows its one value in the column, or else -1."""
        ids, codes = (
            self.lines.ids,
            self.owners if is_id else codes_of(self.rows.table.frame[name])[0],
        )
        owners = np.where(codes < 0, -1, self.owners)
        picked = np.full(ids + 1, -1, np.intp)
        picked[owners] = np.arange(len(owners))
        if not is_id:
            picked[owners[codes != codes[picked][owners]]] = -1
        return picked[:ids]

    def _without_idle(self, rows: Rows) -> Rows:
        """An id with no order is left out; if no line of it counts, for the first line's reason."""
        idle, screening = self.lines.orders() == 0, self.rows.screening
        if not idle.any():
            return rows
        lines = np.flatnonzero(np.append(idle, False)[self.owners])
        reasons = pd.Series(screening.status[lines]).groupby(self.owners[lines]).min()
        for status, reason in enumerate((NO_ORDER, *screening.reasons)):
            rows = rows.without(reasons.index[reasons == status].to_numpy(), reason)
        return rows


def _notes(screening: Screening, lines: ArrayLines, period: Period | None) -> list[str]:
    plan, kept = lines.plan, screening.kept
    span = f", over {period.words(plan)}" if period else ""
    notes = [
        f"{counted(int(kept.sum()), 'line')} rolled up into {counted(lines.ids, 'row')}, one for "
        f"each {quoted([plan.per])}{span}."
    ]

    def worth(which: Integers) -> str:
        total = number(float(np.nansum(lines.line_amounts[which])), 6)
        return counted(len(which), "line") + (f", worth {total}," if plan.amount else "")

    for status, reason in enumerate(screening.reasons, 1):
        notes.append(f"{worth(np.flatnonzero(screening.status == status))} left out: {reason}.")
    if len(returns := np.flatnonzero(kept & (lines.line_amounts < 0))):
        notes.append(f"{worth(returns)} netted as returns, which count as no order.")
    return notes
