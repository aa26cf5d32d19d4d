"""Which rows of an earlier and a later table are the same: by an id, or in two periods of a log."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.model.assigning import Assignment
from kmeans_core.model.fitted import FittedModel
from kmeans_core.preprocessing.log_plan import OTHER_LENGTH, day_number, written_day
from kmeans_core.preprocessing.steps.roll_up import RollingUp
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.statistics import Integers, cross_table
from kmeans_core.tables.table import Table, match_columns, quoted
from kmeans_core.tables.traits import looks_like_id
from kmeans_core.tables.values import values_of
from kmeans_core.wording import counted

GLANCE = 20_000  # rows that tell whether a column could be an id
# Numbers that only count the rows pass for an id if, beyond chance, this share keep their cluster.
COUNTER_AGREEMENT = 0.5


@dataclass(frozen=True, eq=False)
class Pairs:
    """An entry for each later row, in order, then for each earlier row that none matched."""

    ids: pd.Series
    before: Integers  # the earlier row, or -1
    after: Integers
    blank: NDArray[np.bool_]
    repeated: NDArray[np.bool_]  # in either table

    def warnings(self, *, name_ids: bool) -> list[str]:
        name, warnings = quoted([str(self.ids.name)]), []
        if self.repeated.any():
            repeats = self.ids[self.repeated].drop_duplicates().astype("str")
            warnings.append(
                f"{name}: {counted(len(repeats), 'id')} on several rows of one table. "
                f"Their {np.count_nonzero(self.repeated):,} rows are not matched."
            )
            if name_ids:
                warnings[0] += f" See {quoted(repeats)}."
        for which, rows in (("earlier", self.before), ("later", self.after)):
            if len(blanks := rows[self.blank & (rows >= 0)] + 1):
                listed = ", ".join(f"{row:,}" for row in blanks[:5])
                warnings.append(
                    f"{name} is blank in {counted(len(blanks), 'row')} of the {which} table "
                    f"({listed}{'…' if len(blanks) > 5 else ''}), so not matched."
                )
        return warnings


def paired(before: Assignment, after: Assignment, id: str) -> Pairs:
    """Rows are matched only where an id stands once in each table."""
    earlier, later = _ids(before.table, id, "earlier"), _ids(after.table, id, "later")
    if are_periods(before, after):  # Both list every id of the log, even one with no order.
        earlier, later = earlier[before.rows.screening.kept], later[after.rows.screening.kept]
    if earlier.dtype != later.dtype:  # One odd id makes text of a month's column.
        earlier, later = earlier.astype("str"), later.astype("str")
    ids = pd.concat([later, earlier], ignore_index=True).rename(later.name)
    codes, distinct = pd.factorize(ids)
    new, old, slots = codes[: len(later)], codes[len(later) :], len(distinct) + 1
    # A blank's code is -1, which indexes the spare last slot.
    now, then = (np.bincount(side % slots, minlength=slots) for side in (new, old))
    repeated, single = (now > 1) | (then > 1), (now == 1) & (then == 1)
    repeated[-1] = single[-1] = False
    row_then = np.full(slots, -1)
    row_then[old] = earlier.index
    rest = np.flatnonzero(~single[old])
    entries = np.concatenate([np.arange(len(new)), len(new) + rest])
    return Pairs(
        ids.take(entries).reset_index(drop=True),
        np.concatenate([np.where(single[new], row_then[new], -1), earlier.index[rest]]),
        np.concatenate([later.index, np.full(len(rest), -1)]),
        codes[entries] < 0,
        repeated[codes[entries]],
    )


def labels_at(assignment: Assignment, rows: Integers) -> Integers:
    """The clusters of these rows, and -1 for a row of -1."""
    return np.asarray(np.append(assignment.placement.labels, -1)[rows])


def shared_columns(before: Table, after: Table) -> list[str]:
    """The later table's columns that the earlier has too."""
    return [name for name in after.types if _heading(before, name)]


def likely_id(before: Assignment, after: Assignment) -> str | None:
    """Of the columns that look like ids, the one whose matched rows most often share a cluster.

    A true id matches rows that are alike, and a row counter matches strangers.
    """
    if plan := after.model.settings.roll_up:
        return plan.per
    features = match_columns(list(after.model.pipeline.types), after.table.types)
    evidence = {}
    for name in shared_columns(before.table, after.table):
        first = after.table.frame[name].head(GLANCE)
        if name in features or not looks_like_id(name, first) or first.nunique() < len(first) / 2:
            continue
        pairs = paired(before, after, name)
        shared = cross_table(labels_at(before, pairs.before), labels_at(after, pairs.after))
        if matches := shared.sum():
            side = min(shared.shape)
            chance = shared.sum(axis=0)[:side] @ shared.sum(axis=1)[:side] / matches
            beyond = np.trace(shared) - chance
            is_counter = first.dtype.kind in "if" and (first.diff()[1:] == 1).all()
            if not is_counter or beyond >= COUNTER_AGREEMENT * (matches - chance):
                evidence[name] = round(beyond), not is_counter
    return max(evidence, key=evidence.__getitem__, default=None)


def _heading(table: Table, name: str) -> str | None:
    try:
        return match_columns([name], table.types)[0]
    except InputError:
        return None


def _ids(table: Table, name: str, which: str) -> pd.Series:
    """Without padding, and 7 where a blank in the column has made it 7.0."""
    if not (heading := _heading(table, name)):
        raise InputError(
            f"The {which} table has no column {quoted([name])} to match rows by. "
            f"Its columns are {quoted(table.types, 8)}."
        )
    ids = table.frame[heading].reset_index(drop=True)
    if pd.api.types.is_string_dtype(ids):
        return ids.str.strip().replace("", None).astype("str")
    return ids.convert_dtypes() if pd.api.types.is_numeric_dtype(ids) else ids


@dataclass(frozen=True)
class Periods:
    """Two windows of one log, each of `days` days, by their last days."""

    earlier: str
    later: str
    days: int

    @classmethod
    def of(
        cls,
        model: FittedModel,
        log: Table,
        earlier: object = None,
        later: object = None,
        days: int | None = None,
    ) -> "Periods":
        """By default the log's last window and the one before it.

        They are as long as the model's period if the log holds two such, and otherwise its halves.
        """
        first, last = log_span(model, log)
        end = last if later is None else day_number(str(later))
        step = dated_roll_up(model)
        if days is None:
            days = step.plan.days or step.trained_days
            if 2 * days > (1 + OTHER_LENGTH) * (end - first + 1):
                days = max(1, (end - first + 1) // 2)
        start = end - days if earlier is None else day_number(str(earlier))
        if not first <= start < end:
            raise InputError(
                f"The log runs from {written_day(first)} to {written_day(last)}. The earlier "
                f"period must end within it and before the later, which ends on {written_day(end)}."
            )
        return cls(written_day(start), written_day(end), days)


def are_periods(before: Assignment, after: Assignment) -> bool:
    return before.source is after.source and before.rows.as_of != after.rows.as_of


def log_span(model: FittedModel, log: Table) -> tuple[int, int]:
    """Its first and its last day, since 1970."""
    step = dated_roll_up(model)
    date = str(step.plan.date)
    dates = column_as(log, match_columns([date], log.types)[0], step.types[date])[0].dropna()
    if dates.empty:
        raise InputError(f"No line has a date in {quoted([date])}.")
    days = np.floor(values_of(dates).numbers)
    return int(days.min()), int(days.max())


def dated_roll_up(model: FittedModel) -> RollingUp:
    for step in model.pipeline.steps:
        if isinstance(step, RollingUp) and step.plan.date:
            return step
    raise InputError("Periods and as-of days belong to the model of a log with a date column.")
