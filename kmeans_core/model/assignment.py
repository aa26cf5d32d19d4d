"""Placing a new table's rows, and saying how they compare with the training rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kmeans_core.model.model import Model, Moments, unseen_rows
from kmeans_core.model.placement import Placement
from kmeans_core.preprocessing.step import Columns, Feature, Rows, Screening, Stage
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.reading.reader import outline
from kmeans_core.tables.statistics import Floats, Integers, Mask
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.tables.values import dates_from
from kmeans_core.wording import counted, number, percent

LISTED_BLANKS, NAMED_FEATURES = 5, 3  # columns named in the note on blanks, and in signs of drift
# Drift is a change that is both beyond chance and large enough to matter.
MIN_ROWS = 20  # Fewer say too little about where they came from.
MIN_EFFECT = 0.2  # Cohen's "small": d for averages, h for shares.
MIN_SHIFT = 0.05  # A share must also move this much: near 0 or 1, h makes much of a few rows.
MIN_ERRORS = 4.0  # The change needed, in standard errors; high, since many figures are compared.
FAR_FACTOR, FAR_SHARE = 3, 0.01  # Far rows must be this many times the expected, and this share.


class Unseen(NamedTuple):
    """A feature's values that the model does not know, and whether each row has one."""

    feature: Feature
    levels: tuple[str, ...]
    rows: Mask

    @property
    def caution(self) -> str:
        how = "by the other features, if enough are left"
        if self.feature.pooled:
            how = "with the rare values"
        return (
            f"{quoted([self.feature.name])}: {counted(int(self.rows.sum()), 'row')} with a value "
            f"that is new to the model ({quoted(self.levels)}), placed {how}."
        )


@dataclass(frozen=True, eq=False)
class Assignment:
    """New rows under a model. Shares count rows, not weights."""

    model: Model
    source: Table  # as it was given
    rows: Rows  # after the model's filters and roll-up
    columns: Columns  # its features, typed as in the fit
    unreadable: tuple[str, ...]  # warnings about cells that those types do not fit
    placement: Placement
    moments: Moments  # of the placed rows

    @property
    def table(self) -> Table:
        return self.rows.table

    @cached_property
    def counts(self) -> Integers:
        """The new rows in each cluster."""
        return np.bincount(self.placement.labels + 1, minlength=self.model.k + 1)[1:]

    @cached_property
    def far_counts(self) -> Integers:
        return np.bincount(self.placement.labels[self.placement.far], minlength=self.model.k)

    @cached_property
    def unseen(self) -> list[Unseen]:
        return [
            Unseen(feature, levels, unseen_rows(self.columns[feature.name], levels))
            for feature in self.model.pipeline.features
            if (levels := feature.unseen(self.columns[feature.name]))
        ]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.rows.notes, *self._blank_cells(), *self.placement.screening.notes()]
        if far := int(self.far_counts.sum()):
            notes.append(
                f"{counted(far, 'row')} farther from the centre than any training row of "
                f"the cluster, and marked in cluster_note. Chance alone would give about "
                f"{number(_expected_far(self.model, self.counts)[0], 2)}."
            )
        if weight := self.model.settings.weight:
            notes.append(f"Shares count rows, without the weights in {quoted([weight])}.")
        return tuple(notes)

    @property
    def cautions(self) -> tuple[str, ...]:
        """Warnings about unreadable cells, values never seen, and a log's length."""
        return (*self.unreadable, *self.rows.warnings, *(new.caution for new in self.unseen))

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def drift(self) -> tuple[str, ...]:
        """A sentence for each sign that the data has drifted."""
        if len(self.table.frame) < MIN_ROWS:
            return ()
        signs = [*_new_categories(self), *_left_out(self.model, self.placement.screening)]
        if self.counts.sum() >= MIN_ROWS:
            signs += [*_share_change(self), *_far_excess(self), *_feature_changes(self)]
        return tuple(signs)

    @property
    def headline(self) -> str:
        placed, rows = int(self.counts.sum()), self.model.counted(len(self.table.frame))
        some = "" if placed == len(self.table.frame) else f"{placed:,} of "
        used, k = np.count_nonzero(self.counts), self.model.k
        which = "" if used in (0, k) else f"{used} of the "
        return f"{some}{rows} placed in {which}{counted(k, 'cluster')}."

    @property
    def verdict(self) -> str:
        if self.drift:
            return "The data has drifted since the model was made."
        if self.counts.sum() >= MIN_ROWS:
            return "No sign of drift in the features or the clusters' sizes, beyond chance."
        return f"It takes at least {MIN_ROWS} placed rows to tell whether the data has drifted."

    @property
    def shares_then(self) -> Floats:
        counts = np.array(self.model.training.counts)
        return np.asarray(counts / counts.sum())

    @property
    def shares_now(self) -> Floats:
        return np.asarray(self.counts / max(1, self.counts.sum()))

    @property
    def shares(self) -> pd.DataFrame:
        """By cluster, its rows and share then and now, and how many of the new rows are far."""
        columns = {
            "cluster": range(1, len(self.counts) + 1),
            "cluster_name": self.model.names,
            "rows_then": self.model.training.counts,
            "rows_now": self.counts,
            "share_then": self.shares_then,
            "share_now": self.shares_now,
            "far_rows": self.far_counts,
        }
        return pd.DataFrame(columns)

    @cached_property
    def far_rows(self) -> Integers:
        """The positions of the far rows, the farthest first."""
        rows = np.flatnonzero(self.placement.far)
        return rows[np.argsort(-self.placement.distances[rows], kind="stable")]

    def rows_at(self, rows: Integers) -> pd.DataFrame:
        """Some rows with the added columns, indexed by their number from 1."""
        frame = self.table.frame.take(rows).set_axis(rows + 1)
        return self.placement.take(rows).rows(frame, self.model.names)

    def _blank_cells(self) -> list[str]:
        """A note that counts the blanks by column, in the rows that pass the model's filters."""
        pipeline, kept = self.model.pipeline, self.rows.screening.kept
        read = pipeline.read(self.columns, Stage.CODES)
        blanks = pd.Series({n: (np.isnan(read[n].numbers) & kept).sum() for n in pipeline.types})
        blanks = blanks[blanks > 0].sort_values(ascending=False, kind="stable")
        listed = [f"{n:,} in {quoted([name])}" for name, n in blanks[:LISTED_BLANKS].items()]
        if len(rest := blanks[LISTED_BLANKS:]):
            listed.append(f"{rest.sum():,} in {counted(len(rest), 'other column')}")
        return [f"Blank cells: {', '.join(listed)}."] if listed else []


def assign(model: Model, table: Table | pd.DataFrame, progress: Progress = silent) -> Assignment:
    """Place the rows as `Model.assign` does, and collect statistics for the notes and drift."""
    pipeline, source = model.pipeline, as_table(table)
    rows = pipeline.select(source)
    columns, unreadable = pipeline.columns_of(rows.table, part(progress, 0, 0.3))
    moments = Moments.about(pipeline.unmixed(np.array(model.centers)))
    placement = model.place(
        columns,
        rows.screening,
        part(progress, 0.3, 1),
        lambda X: moments.add(pipeline.unmixed(X), np.ones(len(X))),
    )
    return Assignment(model, source, rows, columns, unreadable, placement, moments)


def overrides_for(model: Model, file: bytes | Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options for reading a file: those given, plus the model's sheet if the file has it."""
    sheet = model.training.reading.sheet
    # A pipe could be read only once.
    if sheet is None or given.get("sheet") or (isinstance(file, Path) and not file.is_file()):
        return dict(given)
    source = outline(file)
    names = [name.strip().casefold() for name in (source and source.sheets) or ()]
    return {**given, "sheet": sheet} if sheet.strip().casefold() in names else dict(given)


def _expected_far(model: Model, counts: Integers) -> tuple[float, float]:
    """How many of these rows chance alone would flag as far, and the standard deviation of that.

    A new row is farther than all n training rows of its cluster with probability 1 / (n + 1). The
    count of such rows is beta-binomial, since all are compared with the same radius.
    """
    n, m = np.array(model.training.counts, float), counts.astype(float)
    variance = m * n * (m + n + 1) / ((n + 1) ** 2 * (n + 2))
    return float((m / (n + 1)).sum()), float(np.sqrt(variance.sum()))


def _new_categories(new: Assignment) -> Iterator[str]:
    """A sentence per feature with many unseen values. All rows count, even those left out."""
    training, pipeline = new.model.training, new.model.pipeline
    spans = dict(zip(pipeline.types, pipeline.spans, strict=True))
    for feature, levels, rows in new.unseen:
        share, usual = float(rows.mean()), 0.0
        if feature.pooled:  # Where rare values were pooled, as with towns, some are always new.
            usual = training.means[spans[feature.name].stop - 1] / feature.height
        if feature.slots and _rise(usual, share, sum(training.counts), len(rows)):
            yield (
                f"{quoted([feature.name])} has a new value in {percent(share)} of rows: "
                f"{quoted(levels, 3)}."
            )


def _left_out(model: Model, screening: Screening) -> Iterator[str]:
    trained = model.training.clustered_rows
    then, now = 1 - sum(model.training.counts) / trained, 1 - float(screening.kept.mean())
    if _rise(then, now, trained, len(screening.status)):
        reason = screening.reasons[int(np.bincount(screening.status)[1:].argmax())]
        yield (
            f"{percent(now)} of the rows get no cluster, against {percent(then)} in training. "
            f"The commonest reason: {reason}."
        )


def _share_change(new: Assignment) -> Iterator[str]:
    then, now = new.shares_then, new.shares_now
    effects = _cohens_h(then, now, sum(new.model.training.counts), new.counts.sum())
    if effects[label := int(effects.argmax())]:
        yield (
            f"The cluster {quoted([new.model.names[label]])} held {percent(then[label])} of the "
            f"rows, and now holds {percent(now[label])}."
        )


def _far_excess(new: Assignment) -> Iterator[str]:
    # Centres lie closer to their training rows, so even without drift more rows are far than
    # expected: hence FAR_FACTOR. In a small cluster the excess is unbounded, so skip those.
    large = np.array(new.model.training.counts) >= MIN_ROWS
    far, rows = new.far_counts[large].sum(), new.counts.sum()
    expected, spread = _expected_far(new.model, np.where(large, new.counts, 0))
    if far >= FAR_SHARE * rows and far > FAR_FACTOR * expected + MIN_ERRORS * spread + 2:
        yield (
            f"{percent(new.far_counts.sum() / rows)} of the rows are far from their centre, where "
            f"chance would give {percent(_expected_far(new.model, new.counts)[0] / rows)}."
        )


def _feature_changes(new: Assignment) -> Iterator[str]:
    """A sentence on each of the features that changed most, and one that names the others."""
    training, pipeline, moments = new.model.training, new.model.pipeline, new.moments
    trained, placed = sum(training.counts), int(new.counts.sum())
    means = np.array([training.means, moments.means])
    spreads = np.array([training.spreads, moments.spreads])
    averages, kept = pipeline.original(means), new.placement.screening.kept
    # A new category is blank in the coordinates, but has its own sentence and is no blank here.
    unseen = {f.name: (rows & kept).sum() for f, _, rows in new.unseen if f.slots and not f.pooled}
    changes = []
    for feature, span in zip(pipeline.features, pipeline.spans, strict=True):
        name, first = feature.name, span.start
        n, m = training.present[first], float(moments.present[first])
        then, now = 1 - n / trained, max(0, 1 - (m + unseen.get(name, 0)) / placed)
        blanks = f"was blank in {percent(then)} of rows, now {percent(now)}"
        signs = [(_rise(then, now, trained, placed), blanks)]
        if n and m >= MIN_ROWS and feature.slots:
            signs.append(_level_change(feature, means[:, span], n, m))
        elif n and m >= MIN_ROWS:
            effect = _cohens_d(means[:, first], spreads[:, first], n, m)
            signs.append((effect, _averages(feature, averages[name]) if effect else ""))
        effect, words = max(signs)
        if effect:
            changes.append((effect, name, words))
    changes.sort(key=lambda change: -change[0])
    yield from (f"{quoted([name])} {words}." for _, name, words in changes[:NAMED_FEATURES])
    if others := [name for _, name, _ in changes[NAMED_FEATURES:]]:
        yield f"Also changed: {quoted(others)}."


def _level_change(feature: Feature, means: Floats, n: float, m: float) -> tuple[float, str]:
    # Rounded, since a share of 0 comes back from the running sums with a rounding error.
    then, now = np.clip(means / feature.height, 0, 1).round(12)
    effects = _cohens_h(then, now, n, m)
    slot = int(effects.argmax())
    shares = f"{percent(then[slot])} of rows, now {percent(now[slot])}"
    return float(effects[slot]), f"was {quoted([feature.slots[slot]])} in {shares}"


def _averages(feature: Feature, values: Floats) -> str:
    if feature.type.kind == "date":
        before, after = dates_from(values.clip(-719_000, 2_932_000)).strftime("%Y-%m-%d")
    else:
        apart = (d for d in range(3, 17) if number(values[0], d) != number(values[1], d))
        digits = next(apart, 17)
        before, after = (number(value, digits) for value in values)
    scale = f" on its scale of 1 to {len(feature.order)}" if feature.order else ""
    verb = "was typically" if feature.log_unit else "averaged"
    return f"{verb} {before}{scale}, now {after}"


def _cohens_d(means: Floats, spreads: Floats, n: float, m: float) -> float:
    """Cohen's d between means of n and of m rows, or 0 where it is small or could be chance."""
    gap = abs(means[1] - means[0])
    error = spreads.max() * np.sqrt(1 / n + 1 / m)  # A few rows understate a skewed spread.
    matters = spreads[0] and gap >= max(MIN_EFFECT * spreads[0], MIN_ERRORS * error)
    return float(gap / spreads[0]) if matters else 0.0


def _rise(then: float, now: float, n: float, m: float) -> float:
    """Cohen's h if the share has risen, and otherwise 0."""
    return float(_cohens_h(then, now, n, m)) if now > then else 0.0


def _cohens_h(then: ArrayLike, now: ArrayLike, n: float, m: float) -> Floats:
    """Cohen's h between shares of n and of m rows, or 0 where it is small or could be chance."""
    h = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
    matters = (h >= MIN_EFFECT) & (np.abs(np.subtract(now, then)) >= MIN_SHIFT)
    return np.where(matters & (h >= MIN_ERRORS * np.sqrt(1 / n + 1 / m)), h, 0.0)
