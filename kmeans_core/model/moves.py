"""Who changed cluster between two tables, and what changed about them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.model.assigning import Assignment
from kmeans_core.model.fitted import BLOCK_CELLS, BLOCK_ROWS
from kmeans_core.model.placement import Placement, names_beside_added, texts_at
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, Integers, cross_table
from kmeans_core.tables.table import Table, as_table, match_columns, quoted
from kmeans_core.tables.traits import looks_like_id
from kmeans_core.wording import counted, percent

GLANCE = 20_000  # rows that tell whether a column could be an id


@dataclass(frozen=True, eq=False)
class Pairs:
    """An entry for each later row, in order, then for each earlier row that none matched."""

    ids: pd.Series
    before: Integers  # the earlier row, or -1
    after: Integers
    blank: NDArray[np.bool_]
    repeated: NDArray[np.bool_]  # in either table

    @property
    def warnings(self) -> tuple[str, ...]:
        name, found = quoted([str(self.ids.name)]), []
        if self.repeated.any():
            repeats = self.ids[self.repeated].drop_duplicates()
            listed = quoted(repeats.head(5).astype("str")) + " and others" * (len(repeats) > 5)
            found.append(
                f"{name}: {counted(len(repeats), 'id')} on several rows of one table ({listed}). "
                f"Their {np.count_nonzero(self.repeated):,} rows are not matched."
            )
        for which, rows in (("earlier", self.before), ("later", self.after)):
            if len(blanks := rows[self.blank & (rows >= 0)] + 1):
                listed = ", ".join(f"{row:,}" for row in blanks[:5]) + "…" * (len(blanks) > 5)
                found.append(
                    f"{name} is blank in {counted(len(blanks), 'row')} of the {which} table "
                    f"({listed}), so not matched."
                )
        return tuple(found)


def paired(before: Table, after: Table, id: str) -> Pairs:
    """Rows are matched only where an id stands once in each table."""
    earlier, later = _ids(before, id, "earlier"), _ids(after, id, "later")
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
    row_then[old] = np.arange(len(old))
    rest = np.flatnonzero(~single[old])
    entries = np.concatenate([np.arange(len(new)), len(new) + rest])
    return Pairs(
        ids.take(entries).reset_index(drop=True),
        np.concatenate([np.where(single[new], row_then[new], -1), rest]),
        np.concatenate([np.arange(len(new)), np.full(len(rest), -1)]),
        codes[entries] < 0,
        repeated[codes[entries]],
    )


def shared_columns(before: Table, after: Table) -> list[str]:
    """The later table's columns that the earlier has too."""
    return [name for name in after.types if _own_name(before, name)]


def likely_id(before: Table, after: Table, features: Collection[str]) -> str | None:
    """The first column that looks like an id and has values in common, if there is one."""
    for name in shared_columns(before, after):
        first = after.frame[name].head(GLANCE)
        if name in features or not looks_like_id(name, first) or first.nunique() < len(first) / 2:
            continue
        earlier = _ids(before, name, "earlier")
        if earlier.astype("str").isin(_plain(first).astype("str").dropna()).any():
            return name
    return None


def _own_name(table: Table, name: str) -> str | None:
    try:
        return match_columns([name], table.types)[0]
    except InputError:
        return None


def _ids(table: Table, name: str, which: str) -> pd.Series:
    if not (own := _own_name(table, name)):
        raise InputError(
            f"The {which} table has no column {quoted([name])} to match rows by. "
            f"Its columns are {quoted(table.types, 8)}."
        )
    return _plain(table.frame[own])


def _plain(ids: pd.Series) -> pd.Series:
    """Without padding, and 7 where a blank in the column has made it 7.0."""
    if pd.api.types.is_string_dtype(ids):
        return ids.str.strip().replace("", None).astype("str")
    return ids.convert_dtypes() if pd.api.types.is_numeric_dtype(ids) else ids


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
        found = cross_table(sides[0], sides[1])
        counts[: found.shape[0], : found.shape[1]] = found
        index = pd.Index([*titles, "New", "No cluster"], name="From")
        table = pd.DataFrame(counts, index, pd.Index([*titles, "Lost", "No cluster"], name="To"))
        own = np.arange(k + 2) < k
        return table.loc[own | counts.any(axis=1), own | counts.any(axis=0)]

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
        return _labels(self.before, self.pairs.before), _labels(self.after, self.pairs.after)

    @property
    def headline(self) -> str:
        moved, wobbled = self.counts["moved"], self.counts["wobbled"]
        both = self.counts["stayed"] + moved + wobbled
        rows = f"the {counted(both, 'row')} placed in both tables"
        if not both:
            return f"No id in {quoted([self.id])} has a cluster in both tables."
        if not moved + wobbled:
            return f"None of {rows} changed cluster."
        return (
            f"{percent((moved + wobbled) / both)} of {rows} changed cluster: {moved:,} really "
            f"moved, and {wobbled:,} only wobbled across a border."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        counts, notes = self.counts, []
        if len(self.routes):
            top = self.routes.iloc[0]
            why = f", most often through {quoted([top['changed_most']])}"
            notes.append(
                f"The commonest move is from {quoted([top['from']])} to {quoted([top['to']])}: "
                f"{counted(top['rows'], 'row')}{why if pd.notna(top['changed_most']) else ''}."
            )
        notes.append(f"New: {counted(counts['new'], 'row')}. Lost: {counts['lost']:,}.")
        if counts["left out"]:
            notes.append(f"In both, with no cluster in one: {counted(counts['left out'], 'row')}.")
        return tuple(notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        earlier = (f"In the earlier table: {caution}" for caution in self.before.cautions)
        return (*self.pairs.warnings, *earlier)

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
        return placement.without(np.flatnonzero(rows < 0), "not in the later table")

    def __repr__(self) -> str:
        return f"Moves({', '.join(f'{n:,} {kind}' for kind, n in self.counts.items() if n)})"


def moves_between(
    before: Assignment, after: Assignment, id: str | None = None, progress: Progress = silent
) -> Moves:
    """Both are under one model. If that rolls up a log, its id is the default."""
    plan = after.model.settings.roll_up
    if (id := id or (plan.per if plan else None)) is None:
        raise InputError("Name the column that tells which rows are the same in both tables.")
    if not len(after.table.frame):
        raise InputError("The later table has no rows to compare.")
    pairs = paired(before.table, after.table, str(id))
    old, new = _labels(before, pairs.before), _labels(after, pairs.after)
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


def _labels(assignment: Assignment, rows: Integers) -> Integers:
    return np.asarray(np.append(assignment.placement.labels, -1)[rows])


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _journeys(
    before: Assignment, after: Assignment, then: Integers, now: Integers
) -> tuple[Floats, Integers]:
    """How much of the way between its two centres each row went, and the feature behind most."""
    pipeline, metric = after.model.pipeline, after.model.settings.metric
    centers = as_compared(np.array(after.model.edited_centers or after.model.centers), metric)
    old, new = centers[before.placement.labels[then]], centers[after.placement.labels[now]]
    start, end = (
        as_compared(pipeline.encode({n: v.take(rows) for n, v in own.columns.items()}), metric)
        for own, rows in ((before, then), (after, now))
    )
    ways = np.nansum((end - start) * (new - old), axis=1) / ((new - old) ** 2).sum(axis=1)
    start, end, old, new = map(pipeline.unmixed, (start, end, old, new))
    pushes = np.nan_to_num((end - start) * (new - old))
    pushes = np.add.reduceat(pushes, [span.start for span in pipeline.spans], axis=1)
    return ways, np.where(pushes.max(axis=1) > 0, pushes.argmax(axis=1), -1)


def _written(
    table: Table, features: list[str], rows: Integers, causes: Integers
) -> pd.api.extensions.ExtensionArray:
    """Each row's cell of the feature that `causes` names, as text."""
    names, parts = match_columns(features, table.types), [pa.array([], pa.large_string())]
    places, written = np.full(len(rows), -1), 0
    for cause in np.unique(causes[causes >= 0]).tolist():
        own = np.flatnonzero(causes == cause)
        cells = table.cells[names[cause]].take(rows[own]).combine_chunks()
        parts.append(pc.cast(cells, pa.large_string()))
        places[own], written = written + np.arange(len(own)), written + len(own)
    return pd.array(pa.concat_arrays(parts).take(pa.array(places, mask=places < 0)), "str")
