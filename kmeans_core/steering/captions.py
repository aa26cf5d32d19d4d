"""Following segments from one clustering to the next: their numbers, and the analyst's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering
from kmeans_core.limits import MAX_ROWS
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.statistics import Floats, Integers, matched
from kmeans_core.tables.table import Table

RowKey = int | str  # a row's number in its file, or the id that it was rolled up by
TextKind = Literal["name", "description", "action"]

SAMPLED_MEMBERS = 300  # They tell a share of their cluster to about 3%.
HEIR = 0.6  # Jaccard overlap. Over half, so that a cluster has one heir at most.
# A cluster is a merger if it holds this share of each of two, and neither is a sliver of it.
SWALLOWED, SLIVER = 0.8, 0.05


def row_keys(table: Table, settings: Settings) -> pd.Index:
    """Unlike positions, these name the same rows under another header row or time window."""
    if settings.roll_up:
        return pd.Index(table.frame.iloc[:, 0].astype(str))
    if table.file_rows is None:
        return pd.RangeIndex(1, len(table.frame) + 1)
    return pd.Index(table.file_rows)


@dataclass(frozen=True)
class Members:
    """A cluster, known by a sample of its rows."""

    size: int
    rows: tuple[RowKey, ...]

    def __post_init__(self) -> None:
        if not len(self.rows) <= self.size <= MAX_ROWS:
            raise ValueError("a cluster's size is impossible")


@dataclass(frozen=True, eq=False)
class Membership:
    """Which row is in which cluster, without the table or the fit."""

    keys: pd.Index
    labels: Integers  # -1 for a row that is in none
    k: int

    @classmethod
    def of(cls, clustering: Clustering) -> "Membership":
        matrix = clustering.matrix
        keys = matrix.memo.get("row keys", lambda: row_keys(matrix.table, clustering.settings))
        labels = np.append(clustering.fit.labels, -1).astype(np.int16)[matrix.row_points]
        return cls(keys, labels, clustering.k)

    def labels_of(self, keys: pd.Index | Sequence[RowKey]) -> Integers:
        if isinstance(keys, pd.Index) and keys.equals(self.keys):
            return self.labels
        positions = self.keys.get_indexer(keys)
        return np.where(positions < 0, -1, self.labels[positions])

    def sampled(self) -> tuple[Members, ...]:
        random, clusters = np.random.default_rng(0), []
        for label in range(self.k):
            rows = np.flatnonzero(self.labels == label)
            picks = random.choice(rows, min(len(rows), SAMPLED_MEMBERS), replace=False)
            clusters.append(Members(len(rows), tuple(self.keys[np.sort(picks)].tolist())))
        return tuple(clusters)

    def numbering_like(self, earlier: "Membership") -> tuple[int, ...]:
        """The `Settings.numbering` under which most rows keep their cluster's number."""
        labels = matched(earlier.labels_of(self.keys), self.labels, max(self.k, earlier.k))
        labels = labels[: self.k]
        labels[labels >= self.k] = np.setdiff1d(np.arange(self.k), labels)
        return () if (labels == np.arange(self.k)).all() else tuple((labels + 1).tolist())

    def overlaps(self, earlier: Sequence[Members]) -> Floats:
        """Jaccard's index of each earlier cluster (down) with each of these, or 0 with a merger.

        Rows that only one side clusters do not count, so a segment outlasts a filter.
        """
        shared = np.zeros((len(earlier), self.k))
        for row, members in zip(shared, earlier, strict=True):
            labels = self.labels_of(members.rows)
            rows_a_pick = members.size / max(1, len(labels))
            row[:] = np.bincount(labels[labels >= 0], minlength=self.k) * rows_a_pick
        before = shared.sum(axis=1, keepdims=True)
        # The samples can miss a small cluster's rows, so its size is also taken from the count.
        counts = np.bincount(self.labels + 1, minlength=self.k + 1)[1:]
        after = np.maximum(shared.sum(axis=0), counts * shared.sum() / counts.sum())
        is_merger = ((shared > SWALLOWED * before) & (shared > SLIVER * after)).sum(axis=0) > 1
        return np.where(is_merger, 0, shared / np.maximum(before + after - shared, 1))


@dataclass(frozen=True)
class Caption:
    """The analyst's words on one segment."""

    # Each cluster that they were written on: a position in `Captions.clusterings`, and a label.
    written_on: tuple[tuple[int, int], ...] = ()
    name: str = ""
    description: str = ""
    action: str = ""

    @property
    def heading(self) -> str:
        return self.name or self.description or self.action


@dataclass(frozen=True)
class Captions:
    """A caption is one thing wherever it shows, so correcting it leaves no old copy behind."""

    clusterings: tuple[tuple[Members, ...], ...] = ()
    captions: tuple[Caption, ...] = ()  # the one last written comes last

    def __post_init__(self) -> None:
        sizes = dict(enumerate(map(len, self.clusterings)))
        for caption in self.captions:
            if not all(0 <= label < sizes.get(at, 0) for at, label in caption.written_on):
                raise ValueError("a name belongs to no cluster")

    def heirs(self, clustering: Clustering) -> dict[int, Caption]:
        """By label, the caption of each cluster that has one."""
        if not self.captions:
            return {}
        membership = Membership.of(clustering)
        overlaps = [membership.overlaps(clusters) for clusters in self.clusterings]
        claims = [
            (overlaps[at][label].max(), age, int(overlaps[at][label].argmax()))
            for age, caption in enumerate(self.captions)
            for at, label in caption.written_on
        ]
        ages: dict[int, int] = {}  # by label
        for overlap, age, heir in sorted(claims, reverse=True):
            if overlap > HEIR and heir not in ages and age not in ages.values():
                ages[heir] = age
        return {heir: self.captions[age] for heir, age in ages.items()}

    def written(self, clustering: Clustering, texts: dict[int, dict[TextKind, str]]) -> "Captions":
        """With these texts, by label. An empty name brings the generated one back."""
        clusters, heirs = Membership.of(clustering).sampled(), self.heirs(clustering)
        clusterings = tuple(dict.fromkeys((*self.clusterings, clusters)))
        at, captions = clusterings.index(clusters), list(self.captions)
        for label, text in texts.items():
            old = heirs.get(label, Caption())
            written_on = tuple(dict.fromkeys((*old.written_on, (at, label))))
            new = replace(old, written_on=written_on, **text)
            captions = [*(caption for caption in captions if caption is not old), new]
        return Captions(clusterings, tuple(caption for caption in captions if caption.heading))


def captioned(clustering: Clustering, heirs: dict[int, Caption]) -> Clustering:
    return replace(
        clustering,
        given_names={at: words.name for at, words in heirs.items() if words.name},
        given_descriptions={at: words.description for at, words in heirs.items()},
        given_actions={at: words.action for at, words in heirs.items()},
    )
