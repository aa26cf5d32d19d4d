"""Who changed cluster between two tables, and what changed about them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.errors import InputError
from kmeans_core.model.assigning import Assignment
from kmeans_core.model.fitted import BLOCK_CELLS, BLOCK_ROWS
from kmeans_core.model.pairing import Pairs, are_periods, labels_at, likely_id, paired
from kmeans_core.model.placement import Placement, names_beside_added, texts_at
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, Integers, cross_table
from kmeans_core.tables.table import Table, as_table, match_columns, quoted
from kmeans_core.wording import counted, percent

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
    def sides(self) -> tuple[str, str]:
        """What to call the earlier rows and the later."""
        if are_periods(self.before, self.after):
            return f"Up to {self.before.rows.as_of}", f"Up to {self.after.rows.as_of}"
        return "Before", "Now"

    @property
    def since(self) -> str:
        """The earlier table's name, or the last day of the earlier period."""
        is_period = are_periods(self.before, self.after)
        return str(self.before.rows.as_of) if is_period else self.before.source.name

    @property
    def basis(self) -> str:
        """What was compared with what, and by which id."""
        before, after, id = self.before, self.after, quoted([self.id])
        if not are_periods(before, after):
            return f"Matched with {self.since} by {id}."
        days = getattr(after.model.settings.roll_up, "days", None)
        window = counted(days, "day") if days else "time"
        return f"Matched by {id}, over the {window} to {self.since} and to {after.rows.as_of}."

    @property
    def headline(self) -> str:
        return f"{self.finding} {self.basis}"

    @property
    def finding(self) -> str:
        moved, wobbled = self.counts["moved"], self.counts["wobbled"]
        both = self.counts["stayed"] + moved + wobbled
        where = "both periods" if are_periods(self.before, self.after) else "both tables"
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
        return (*self.pairs.warnings(name_ids=True), *self._earlier_warnings())

    @property
    def unnamed_warnings(self) -> tuple[str, ...]:
        """For a report, which holds no id."""
        return (*self.pairs.warnings(name_ids=False), *self._earlier_warnings())

    def _earlier_warnings(self) -> list[str]:
        before, after = self.before, self.after
        if are_periods(before, after):
            news = [caution for caution in before.cautions if caution not in after.cautions]
            return [f"In the earlier period: {caution}" for caution in news]
        doubts = before.source.warnings + before.cautions
        return [f"In the earlier table: {doubt}" for doubt in doubts]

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
        where = "period" if are_periods(self.before, self.after) else "table"
        return placement.without(np.flatnonzero(rows < 0), f"not in the later {where}")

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
    centers = as_compared(np.array(after.model.edited_centers or after.model.centers), metric)
    old, new = centers[before.placement.labels[then]], centers[after.placement.labels[now]]
    start, end = (
        as_compared(pipeline.encode({n: v.take(rows) for n, v in side.columns.items()}), metric)
        for side, rows in ((before, then), (after, now))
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
        at = np.flatnonzero(causes == cause)
        cells = table.cells[names[cause]].take(rows[at]).combine_chunks()
        parts.append(pc.cast(cells, pa.large_string()))
        places[at], written = written + np.arange(len(at)), written + len(at)
    return pd.array(pa.concat_arrays(parts).take(pa.array(places, mask=places < 0)), "str")
