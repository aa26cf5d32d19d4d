"""Who changed cluster between two tables or two periods of a log, and what changed about them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.model.assignment import Assignment
from kmeans_core.model.model import BLOCK_CELLS, BLOCK_ROWS, Model
from kmeans_core.model.placement import Placement, names_beside_added, texts_at
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.preprocessing.step import take_rows
from kmeans_core.preprocessing.steps.roll_up import RollUpStep
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, Integers, cross_table
from kmeans_core.tables.table import Table, as_table, match_columns, quoted
from kmeans_core.tables.traits import looks_like_id
from kmeans_core.wording import counted, percent

ID_SAMPLE = 20_000  # the number of rows checked to see whether a column could be an id
# A row counter counts as an id only if the clusters of its matched rows reach this Cohen's kappa.
COUNTER_AGREEMENT = 0.5
KINDS = ("stayed", "moved", "wobbled", "new", "lost", "left out", "repeated id", "blank id")
STAYED, MOVED, WOBBLED, NEW, LOST, LEFT_OUT, REPEATED, BLANK = range(len(KINDS))
# A row that changed cluster "moved" if it went at least this share of the way from the old centre
# to the new one. Otherwise it "wobbled".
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


@dataclass(frozen=True, eq=False, repr=False)
class Moves:
    """Two tables' rows under one model, matched by an id.

    There is an *entry* for each later row, in order, and then for each unmatched earlier row.
    Each array has one value per entry.
    """

    before: Assignment
    after: Assignment
    ids: pd.Series
    earlier: Integers  # the row of `before`, or -1
    later: Integers  # the row of `after`, or -1
    labels: tuple[Integers, Integers]  # the cluster before and after, or -1
    kinds: Integers  # positions in KINDS
    causes: Integers  # index of the feature that contributed most to the move, or -1

    @property
    def id(self) -> str:
        return str(self.ids.name)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of entries of each kind."""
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
        return np.flatnonzero((self.earlier < 0) | (self.later < 0))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A cross-table of row counts, from each cluster or "New" to each cluster or "Lost"."""
        k, titles = len(self.titles), list(self.titles)
        # Index k is for a row that is absent from a table, and k + 1 for one that is left out.
        old, new = (
            np.where(rows < 0, k, np.where(labels < 0, k + 1, labels))[self.kinds < REPEATED]
            for rows, labels in zip((self.earlier, self.later), self.labels, strict=True)
        )
        counts = np.zeros((k + 2, k + 2), int)
        np.add.at(counts, (old, new), 1)
        index = pd.Index([*titles, "New", "No cluster"], name="From")
        table = pd.DataFrame(counts, index, pd.Index([*titles, "Lost", "No cluster"], name="To"))
        is_cluster = np.arange(k + 2) < k
        return table.loc[is_cluster | counts.any(axis=1), is_cluster | counts.any(axis=0)]

    @cached_property
    def routes(self) -> pd.DataFrame:
        """The real moves per pair of clusters, commonest pair first, with its commonest cause."""
        (old, new), k, real = self.labels, len(self.titles), self.kinds == MOVED
        names = list(self.after.model.pipeline.types)
        routes, route_of = np.unique(old[real] * k + new[real], return_inverse=True)
        causes = cross_table(route_of, self.causes[real] + 1)[: len(routes)]
        counts, sizes = causes.sum(axis=1), self.table.to_numpy()[:k, :k].sum(axis=1)
        columns = {
            "from": texts_at(self.titles, routes // k),
            "to": texts_at(self.titles, routes % k),
            "rows": counts.astype(int),
            "share": counts / sizes[routes // k],
            "changed_most": texts_at(names, causes.argmax(axis=1) - 1),
        }
        return pd.DataFrame(columns).sort_values("rows", ascending=False, kind="stable")

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(f"{at} · {name}" for at, name in enumerate(self.after.model.names, 1))

    @property
    def of_periods(self) -> bool:
        """Whether the two sides are periods of one log."""
        return _are_periods(self.before, self.after)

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
            verb = "changed" if moved + wobbled else "kept its"
            return f"The one placed in {where} {verb} cluster."
        if not moved + wobbled:
            return f"None of {rows} changed cluster."
        return (
            f"{percent((moved + wobbled) / both)} of {rows} changed cluster: {moved:,} really "
            f"moved, and {wobbled:,} only wobbled across a border."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        counts, written, notes = self.counts, self.after.model.counted, []
        if len(self.routes):
            top = self.routes.iloc[0]
            why = f", most often through {quoted([top['changed_most']])}"
            notes.append(
                f"The commonest move is from {quoted([top['from']])} to {quoted([top['to']])}: "
                f"{written(top['rows'])}{why if pd.notna(top['changed_most']) else ''}."
            )
        notes.append(f"New: {written(counts['new'])}. Lost: {counts['lost']:,}.")
        if counts["left out"]:
            notes.append(f"In both, with no cluster in one: {written(counts['left out'])}.")
        return tuple(notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.warned(name_ids=True)

    def warned(self, *, name_ids: bool) -> tuple[str, ...]:
        """Warnings about ids that cannot be matched, and about the earlier rows."""
        name, repeated, warnings = quoted([self.id]), self.kinds == REPEATED, []
        if repeated.any():
            ids = self.ids[repeated].drop_duplicates().astype("str")
            warnings.append(
                f"{name}: {counted(len(ids), 'id')} on several rows of one table. "
                f"Their {self.counts['repeated id']:,} rows are not matched."
                + (f" See {quoted(ids)}." if name_ids else "")
            )
        for which, rows in (("earlier", self.earlier), ("later", self.later)):
            if len(blanks := rows[(self.kinds == BLANK) & (rows >= 0)] + 1):
                listed = ", ".join(f"{row:,}" for row in blanks[:5])
                warnings.append(
                    f"{name} is blank in {counted(len(blanks), 'row')} of the {which} table "
                    f"({listed}{'…' if len(blanks) > 5 else ''}), so not matched."
                )
        cautions = self.before.source.warnings + self.before.cautions
        if self.of_periods:
            cautions = tuple(c for c in self.before.cautions if c not in self.after.cautions)
        return (*warnings, *(f"In the earlier {self._side}: {caution}" for caution in cautions))

    def frame_at(self, entries: Integers) -> pd.DataFrame:
        """The part of `rows` for these entries."""
        return self._placement(entries).rows(self._frame(entries), self.after.model.names)

    def for_writing(self, entries: Integers | None = None) -> tuple[Table, Placement]:
        """Some or all of `rows`, as the table and placement that the row exporters take."""
        entries = np.arange(len(self.kinds)) if entries is None else entries
        later = self.after.table.source
        table = as_table(self._frame(entries), self.after.table.name)
        source = replace(table.source, separator=later.separator, decimal=later.decimal)
        return replace(table, source=source), self._placement(entries)

    def _frame(self, entries: Integers) -> pd.DataFrame:
        model, old, causes = self.after.model, self.labels[0][entries], self.causes[entries]
        names = list(model.pipeline.types)
        columns = (
            self.ids.take(entries).array,
            pd.arrays.IntegerArray(old + 1, old < 0),
            texts_at(model.names, old),
            texts_at(KINDS, self.kinds[entries]),
            texts_at(names, causes),
            _written(self.before.table, names, self.earlier[entries], causes),
            _written(self.after.table, names, self.later[entries], causes),
        )
        titles = [*names_beside_added([self.id], COLUMNS), *COLUMNS]
        return pd.DataFrame(dict(zip(titles, columns, strict=True)), copy=False)

    def _placement(self, entries: Integers) -> Placement:
        rows = self.later[entries]
        placement = self.after.placement.take(rows)
        return placement.without(np.flatnonzero(rows < 0), f"not in the later {self._side}")

    def __repr__(self) -> str:
        return f"Moves({', '.join(f'{n:,} {kind}' for kind, n in self.counts.items() if n)})"


def moves_between(
    before: Assignment, after: Assignment, id: str | None = None, progress: Progress = silent
) -> Moves:
    """The moves between two assignments of one model, by this id or else by the likeliest."""
    if not len(after.table.frame):
        raise InputError("The later table has no rows to compare.")
    if (id := id or likely_id(before, after)) is None:
        raise InputError("Name the id: the column that tells which rows are the same in both.")
    moves = _matched(before, after, str(id))
    movers = np.flatnonzero(moves.kinds == MOVED)
    block = max(BLOCK_ROWS, BLOCK_CELLS // len(after.model.pipeline.coordinates))
    for start in range(0, len(movers), block):
        progress(start / len(movers))
        entries = movers[start : start + block]
        travelled, moves.causes[entries] = _travel(moves, entries)
        moves.kinds[entries[travelled < REAL_MOVE]] = WOBBLED
    return moves


def _matched(before: Assignment, after: Assignment, id: str) -> Moves:
    """The moves without wobbles or causes. Rows match if their id occurs once in each table."""
    old_ids, new_ids = _ids(before.table, id, "earlier"), _ids(after.table, id, "later")
    if _are_periods(before, after):  # Both list every id of the log, even one with no order.
        assert before.rows.idle is not None
        assert after.rows.idle is not None
        old_ids, new_ids = old_ids[~before.rows.idle], new_ids[~after.rows.idle]
    if old_ids.dtype != new_ids.dtype:  # One non-numeric id makes a table's whole column text.
        old_ids, new_ids = old_ids.astype("str"), new_ids.astype("str")
    ids = pd.concat([new_ids, old_ids], ignore_index=True).rename(new_ids.name)
    codes, distinct = pd.factorize(ids)
    codes, slots = codes + 1, len(distinct) + 1  # Code 0 is for a blank id.
    new, old = np.split(codes, [len(new_ids)])
    new_uses, old_uses = np.bincount(new, minlength=slots), np.bincount(old, minlength=slots)
    is_repeated, is_matched = (new_uses > 1) | (old_uses > 1), (new_uses == 1) & (old_uses == 1)
    is_matched[0] = False
    old_row = np.full(slots, -1)
    old_row[old] = old_ids.index
    rest = np.flatnonzero(~is_matched[old])
    earlier = np.append(np.where(is_matched, old_row, -1)[new], old_ids.index[rest])
    later = np.append(new_ids.index, np.full(len(rest), -1))
    entries = np.append(np.arange(len(new)), len(new) + rest)
    # A row of -1 picks the -1 that is appended.
    then = np.append(before.placement.labels, -1)[earlier]
    now = np.append(after.placement.labels, -1)[later]
    cases = {
        BLANK: codes[entries] == 0,
        REPEATED: is_repeated[codes[entries]],
        NEW: earlier < 0,
        LOST: later < 0,
        LEFT_OUT: (then < 0) | (now < 0),
        STAYED: then == now,
    }
    kinds, causes = np.select(list(cases.values()), list(cases), MOVED), np.full(len(entries), -1)
    ids = ids.take(entries).reset_index(drop=True)
    return Moves(before, after, ids, earlier, later, (then, now), kinds, causes)


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _travel(moves: Moves, entries: Integers) -> tuple[Floats, Integers]:
    """The share of the way between its two centres that each row went, and the main cause."""
    model, then, now = moves.after.model, moves.earlier[entries], moves.later[entries]
    pipeline, metric = model.pipeline, model.settings.metric
    points = [
        pipeline.points(take_rows(side.columns, rows))
        for side, rows in ((moves.before, then), (moves.after, now))
    ]
    start, end = (as_compared(X[:], metric) for X in points)
    old, new = (as_compared(model.borders.anchors(X), metric) for X in points)
    # Fill a blank from its row's centre. A coordinate that is blank on both sides is ignored.
    new = np.where(np.isnan(start) & np.isnan(end), old, new)
    start, end = np.where(np.isnan(start), old, start), np.where(np.isnan(end), new, end)
    shares = ((end - start) * (new - old)).sum(axis=1) / ((new - old) ** 2).sum(axis=1)
    start, end, old, new = map(pipeline.unmixed, (start, end, old, new))
    pushes = np.nan_to_num((end - start) * (new - old))
    pushes = np.add.reduceat(pushes, [span.start for span in pipeline.spans], axis=1)
    return shares, np.where(pushes.max(axis=1) > 0, pushes.argmax(axis=1), -1)


def _written(table: Table, features: list[str], rows: Integers, causes: Integers) -> pd.Series:
    """Each row's cell of the feature that `causes` names, as text."""
    names, written = match_columns(features, table.types), np.full(len(rows), None)
    for cause in np.unique(causes[causes >= 0]).tolist():
        cells = table.cells[names[cause]].take(rows[causes == cause])
        written[causes == cause] = cells.cast("string").to_numpy()
    return pd.Series(written, dtype="str")


def likely_id(before: Assignment, after: Assignment) -> str | None:
    """Of the columns that look like ids, the one whose matched rows most often share a cluster.

    A true id pairs rows that are alike, while a row counter pairs unrelated rows.
    """
    if plan := after.model.settings.roll_up:
        return plan.per
    features = match_columns(list(after.model.pipeline.types), after.table.types)
    evidence = {}
    for name in shared_columns(before.table, after.table):
        first = after.table.frame[name].head(ID_SAMPLE)
        if name in features or not looks_like_id(name, first) or first.nunique() < len(first) / 2:
            continue
        shared = cross_table(*_matched(before, after, name).labels)
        if matches := shared.sum():
            side = min(shared.shape)
            chance = shared.sum(axis=0)[:side] @ shared.sum(axis=1)[:side] / matches
            beyond = np.trace(shared) - chance
            is_counter = first.dtype.kind in "if" and (first.diff()[1:] == 1).all()
            if not is_counter or beyond >= COUNTER_AGREEMENT * (matches - chance):
                evidence[name] = round(beyond), not is_counter
    return max(evidence, key=evidence.__getitem__, default=None)


def shared_columns(before: Table, after: Table) -> list[str]:
    """The later table's columns that the earlier has too."""
    return [name for name in after.types if _heading(before, name)]


def _heading(table: Table, name: str) -> str | None:
    try:
        return match_columns([name], table.types)[0]
    except InputError:
        return None


def _ids(table: Table, name: str, which: str) -> pd.Series:
    """A table's ids, stripped of whitespace, and as integers if a blank had made them floats."""
    if not (heading := _heading(table, name)):
        raise InputError(
            f"The {which} table has no column {quoted([name])} to match rows by. "
            f"Its columns are {quoted(table.types, 8)}."
        )
    ids = table.frame[heading].reset_index(drop=True)
    if pd.api.types.is_string_dtype(ids):
        return ids.str.strip().replace("", None).astype("str")
    return ids.convert_dtypes() if pd.api.types.is_numeric_dtype(ids) else ids


def _are_periods(before: Assignment, after: Assignment) -> bool:
    return before.source is after.source and before.rows.as_of != after.rows.as_of


def dated_roll_up(model: Model) -> RollUpStep:
    for step in model.pipeline.steps:
        if isinstance(step, RollUpStep) and step.plan.date:
            return step
    raise InputError("Periods and as-of days belong to the model of a log with a date column.")
