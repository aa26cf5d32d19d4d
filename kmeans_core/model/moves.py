"""Who changed cluster between two tables or two periods of a log, and what changed about them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.model.assignment import Assignment
from kmeans_core.model.model import BLOCK_CELLS, BLOCK_ROWS, Model
from kmeans_core.model.placement import Placement, names_beside_added, texts_at
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.preprocessing.steps.roll_up import RollUpStep
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, Integers, cross_table
from kmeans_core.tables.table import Table, as_table, match_columns, quoted
from kmeans_core.tables.traits import looks_like_id
from kmeans_core.wording import counted, percent

GLANCE = 20_000  # rows that tell whether a column could be an id
# Numbers that only count the rows pass for an id if, beyond chance, this share keep their cluster.
COUNTER_AGREEMENT = 0.5
KINDS = ("stayed", "moved", "wobbled", "new", "lost", "left out", "repeated id", "blank id")
STAYED, MOVED, WOBBLED, NEW, LOST, LEFT_OUT, REPEATED, BLANK = range(len(KINDS))
# Of the way from the old centre to the new. A row that goes less far was near the border, and is.
REAL_MOVE = 1 / 3
COLUMNS = (
    "cluster_before",
    "cluster_name_before",
    "move",
    "changed_most",
    "value_before",
    "value_now",
)
WOBBLE = (
    f"A row really moved if it went at least {percent(REAL_MOVE)} of the way from its old "
    "cluster's centre to the new one's. Otherwise it was near the border, and still is."
)


@dataclass(frozen=True, eq=False)
class Pairs:
    """An entry for each later row, in order, then for each earlier row that none matched."""

    ids: pd.Series
    before: Integers  # the earlier row, or -1
    after: Integers
    blank: NDArray[np.bool_]
    repeated: NDArray[np.bool_]  # in either table


def paired(before: Assignment, after: Assignment, id: str) -> Pairs:
    """Rows are matched only where an id stands once in each table."""
    earlier, later = _ids(before.table, id, "earlier"), _ids(after.table, id, "later")
    if are_periods(before, after):  # Both list every id of the log, even one with no order.
        assert before.rows.idle is not None
        assert after.rows.idle is not None
        earlier, later = earlier[~before.rows.idle], later[~after.rows.idle]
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


def are_periods(before: Assignment, after: Assignment) -> bool:
    return before.source is after.source and before.rows.as_of != after.rows.as_of


def dated_roll_up(model: Model) -> RollUpStep:
    for step in model.pipeline.steps:
        if isinstance(step, RollUpStep) and step.plan.date:
            return step
    raise InputError("Periods and as-of days belong to the model of a log with a date column.")


@dataclass(frozen=True, eq=False, repr=False)
class Moves:
    """Arrays have an entry for each of the `pairs`."""

    before: Assignment
    after: Assignment
    pairs: Pairs
    kinds: Integers  # positions in KINDS
    causes: Integers  # the feature that did most to carry the row over; -1 if none did

    @property
    def id(self) -> str:
        return str(self.pairs.ids.name)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The rows of each kind of move."""
        return dict(zip(KINDS, np.bincount(self.kinds, minlength=len(KINDS)).tolist(), strict=True))

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The id, "cluster_before", the "move" and what changed most, then the added columns."""
        return self.frame_at(np.arange(len(self.kinds)))

    @property
    def movers(self) -> Integers:
        """The entries that changed cluster, the real moves first."""
        return np.concatenate([np.flatnonzero(self.kinds == kind) for kind in (MOVED, WOBBLED)])

    @property
    def unmatched(self) -> Integers:
        """The entries that are new, lost, or of a repeated or blank id."""
        return np.flatnonzero((self.pairs.before < 0) | (self.pairs.after < 0))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows from each cluster, or new, to each cluster, or lost."""
        k, titles = len(self.titles), list(self.titles)
        counts = np.zeros((k + 2, k + 2), int)
        sides = [
            np.where(rows < 0, k, np.where(labels < 0, k + 1, labels))[self.kinds < REPEATED]
            for rows, labels in zip((self.pairs.before, self.pairs.after), self.labels, strict=True)
        ]
        np.add.at(counts, (sides[0], sides[1]), 1)
        index = pd.Index([*titles, "New", "No cluster"], name="From")
        table = pd.DataFrame(counts, index, pd.Index([*titles, "Lost", "No cluster"], name="To"))
        is_cluster = np.arange(k + 2) < k
        return table.loc[is_cluster | counts.any(axis=1), is_cluster | counts.any(axis=0)]

    @cached_property
    def routes(self) -> pd.DataFrame:
        """The real moves by their two clusters, commonest first, with their commonest cause."""
        k, real = len(self.titles), self.kinds == MOVED
        names = [feature.name for feature in self.after.model.pipeline.features]
        routes, codes = np.unique(self.labels[0][real] * k + self.labels[1][real], False, True)
        causes = cross_table(codes, self.causes[real] + 1)[: len(routes)]
        counts, commonest = causes.sum(axis=1), causes.argmax(axis=1)
        sizes = self.table.to_numpy()[:k, :k].sum(axis=1)
        columns = {
            "from": texts_at(self.titles, routes // k),
            "to": texts_at(self.titles, routes % k),
            "rows": counts.astype(int),
            "share": counts / sizes[routes // k],
            "changed_most": texts_at(names, commonest - 1),
        }
        return pd.DataFrame(columns).sort_values("rows", ascending=False, kind="stable")

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(f"{at} · {name}" for at, name in enumerate(self.after.model.names, 1))

    @cached_property
    def labels(self) -> tuple[Integers, Integers]:
        """Each entry's cluster before and after, or -1."""
        return labels_at(self.before, self.pairs.before), labels_at(self.after, self.pairs.after)

    @property
    def of_periods(self) -> bool:
        return are_periods(self.before, self.after)

    @property
    def _side(self) -> str:
        return "period" if self.of_periods else "table"

    @property
    def sides(self) -> tuple[str, str]:
        """What to call the earlier rows and the later."""
        if self.of_periods:
            return f"Up to {self.since}", f"Up to {self.after.rows.as_of}"
        return "Before", "Now"

    @property
    def since(self) -> str:
        """The earlier table's name, or the last day of the earlier period."""
        return str(self.before.rows.as_of) if self.of_periods else self.before.source.name

    @property
    def basis(self) -> str:
        """What was compared with what, and by which id."""
        after, id = self.after, quoted([self.id])
        if not self.of_periods:
            return f"Matched with {self.since} by {id}."
        days = dated_roll_up(after.model).plan.days
        window = counted(days, "day") if days else "time"
        return f"Matched by {id}, over the {window} to {self.since} and to {after.rows.as_of}."

    @property
    def headline(self) -> str:
        return f"{self.finding} {self.basis}"

    @property
    def finding(self) -> str:
        moved, wobbled = self.counts["moved"], self.counts["wobbled"]
        both = self.counts["stayed"] + moved + wobbled
        where = f"both {self._side}s"
        rows = f"the {both:,} {self.after.model.row_name} placed in {where}"
        if not both:
            return f"No id in {quoted([self.id])} has a cluster in {where}."
        if both == 1:
            return (
                f"The one placed in {where} {'changed' if moved + wobbled else 'kept its'} cluster."
            )
        if not moved + wobbled:
            return f"None of {rows} changed cluster."
        return (
            f"{percent((moved + wobbled) / both)} of {rows} changed cluster: {moved:,} really "
            f"moved, and {wobbled:,} only wobbled across a border."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        counts, some, notes = self.counts, self.after.model.counted, []
        if len(self.routes):
            top = self.routes.iloc[0]
            why = f", most often through {quoted([top['changed_most']])}"
            notes.append(
                f"The commonest move is from {quoted([top['from']])} to {quoted([top['to']])}: "
                f"{some(top['rows'])}{why if pd.notna(top['changed_most']) else ''}."
            )
        notes.append(f"New: {some(counts['new'])}. Lost: {counts['lost']:,}.")
        if counts["left out"]:
            notes.append(f"In both, with no cluster in one: {some(counts['left out'])}.")
        return tuple(notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.warned(name_ids=True)

    def warned(self, *, name_ids: bool) -> tuple[str, ...]:
        """Of ids that cannot be matched, and of the earlier rows. A report names no id."""
        pairs, before, name, warnings = self.pairs, self.before, quoted([self.id]), []
        if pairs.repeated.any():
            repeats = pairs.ids[pairs.repeated].drop_duplicates().astype("str")
            warnings.append(
                f"{name}: {counted(len(repeats), 'id')} on several rows of one table. "
                f"Their {np.count_nonzero(pairs.repeated):,} rows are not matched."
                + (f" See {quoted(repeats)}." if name_ids else "")
            )
        for which, rows in (("earlier", pairs.before), ("later", pairs.after)):
            if len(blanks := rows[pairs.blank & (rows >= 0)] + 1):
                listed = ", ".join(f"{row:,}" for row in blanks[:5])
                warnings.append(
                    f"{name} is blank in {counted(len(blanks), 'row')} of the {which} table "
                    f"({listed}{'…' if len(blanks) > 5 else ''}), so not matched."
                )
        doubts = before.source.warnings + before.cautions
        if self.of_periods:
            doubts = tuple(doubt for doubt in before.cautions if doubt not in self.after.cautions)
        return (*warnings, *(f"In the earlier {self._side}: {doubt}" for doubt in doubts))

    def frame_at(self, entries: Integers) -> pd.DataFrame:
        """Some of `rows`."""
        return self._placement(entries).rows(self._frame(entries), self.after.model.names)

    def for_writing(self, entries: Integers | None = None) -> tuple[Table, Placement]:
        """Some or all of `rows`, as the writers of rows take them."""
        entries = np.arange(len(self.kinds)) if entries is None else entries
        table, later = (
            as_table(self._frame(entries), self.after.table.name),
            self.after.table.source,
        )
        source = replace(table.source, separator=later.separator, decimal=later.decimal)
        return replace(table, source=source), self._placement(entries)

    def _frame(self, entries: Integers) -> pd.DataFrame:
        model, old, causes = self.after.model, self.labels[0][entries], self.causes[entries]
        names = [feature.name for feature in model.pipeline.features]
        columns = (
            self.pairs.ids.take(entries).array,
            pd.arrays.IntegerArray(old + 1, old < 0),
            texts_at(model.names, old),
            texts_at(KINDS, self.kinds[entries]),
            texts_at(names, causes),
            _written(self.before.table, names, self.pairs.before[entries], causes),
            _written(self.after.table, names, self.pairs.after[entries], causes),
        )
        titles = [*names_beside_added([self.id], COLUMNS), *COLUMNS]
        return pd.DataFrame(dict(zip(titles, columns, strict=True)), copy=False)

    def _placement(self, entries: Integers) -> Placement:
        rows = self.pairs.after[entries]
        placement = self.after.placement.take(rows)
        return placement.without(np.flatnonzero(rows < 0), f"not in the later {self._side}")

    def __repr__(self) -> str:
        return f"Moves({', '.join(f'{n:,} {kind}' for kind, n in self.counts.items() if n)})"


def moves_between(
    before: Assignment, after: Assignment, id: str | None = None, progress: Progress = silent
) -> Moves:
    """Both are under one model. Without an id, the likeliest is taken."""
    if not len(after.table.frame):
        raise InputError("The later table has no rows to compare.")
    if (id := id or likely_id(before, after)) is None:
        raise InputError("Name the id: the column that tells which rows are the same in both.")
    pairs = paired(before, after, str(id))
    old, new = labels_at(before, pairs.before), labels_at(after, pairs.after)
    cases = {
        BLANK: pairs.blank,
        REPEATED: pairs.repeated,
        NEW: pairs.before < 0,
        LOST: pairs.after < 0,
        LEFT_OUT: (old < 0) | (new < 0),
        STAYED: old == new,
    }
    kinds, causes = np.select(list(cases.values()), list(cases), MOVED), np.full(len(old), -1)
    movers = np.flatnonzero(kinds == MOVED)
    step = max(BLOCK_ROWS, BLOCK_CELLS // len(after.model.pipeline.coordinates))
    for start in range(0, len(movers), step):
        progress(start / len(movers))
        some = movers[start : start + step]
        ways, causes[some] = _journeys(before, after, pairs.before[some], pairs.after[some])
        kinds[some[ways < REAL_MOVE]] = WOBBLED
    return Moves(before, after, pairs, kinds, causes)


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _journeys(
    before: Assignment, after: Assignment, then: Integers, now: Integers
) -> tuple[Floats, Integers]:
    """How much of the way between its two centres each row went, and the feature behind most."""
    pipeline, metric = after.model.pipeline, after.model.settings.metric
    points = [
        pipeline.points({name: values.take(rows) for name, values in side.columns.items()})
        for side, rows in ((before, then), (after, now))
    ]
    start, end = (as_compared(X[:], metric) for X in points)
    old, new = (as_compared(after.model.borders.anchors(X), metric) for X in points)
    # A blank lies at its row's centre, and one that stays blank has no part in the way.
    new = np.where(np.isnan(start) & np.isnan(end), old, new)
    start, end = np.where(np.isnan(start), old, start), np.where(np.isnan(end), new, end)
    ways = ((end - start) * (new - old)).sum(axis=1) / ((new - old) ** 2).sum(axis=1)
    start, end, old, new = map(pipeline.unmixed, (start, end, old, new))
    pushes = np.nan_to_num((end - start) * (new - old))
    pushes = np.add.reduceat(pushes, [span.start for span in pipeline.spans], axis=1)
    return ways, np.where(pushes.max(axis=1) > 0, pushes.argmax(axis=1), -1)


def _written(table: Table, features: list[str], rows: Integers, causes: Integers) -> pd.Series:
    """Each row's cell of the feature that `causes` names, as text."""
    names, written = match_columns(features, table.types), np.full(len(rows), None)
    for cause in np.unique(causes[causes >= 0]).tolist():
        cells = table.cells[names[cause]].take(rows[causes == cause])
        written[causes == cause] = cells.cast("string").to_numpy()
    return pd.Series(written, dtype="str")
