"""Following clusters from one fit to the next, so that they keep their numbers and captions.

A caption is the name, description and action that the analyst wrote on a cluster.
"""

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
Texts = dict[int, dict[TextKind, str]]  # by a cluster's label

SAMPLED_MEMBERS = 300  # rows sampled per cluster, enough to estimate an overlap to about 3%
# Two clusters are the same above this Jaccard index. As it exceeds 0.5, at most one can match.
SAME_CLUSTER = 0.6
# A cluster is a merger if two earlier clusters each have over MOSTLY of their rows in it, and each
# make up over SOME_PART of it.
MOSTLY, SOME_PART = 0.8, 0.05


def row_keys(table: Table, settings: Settings) -> pd.Index:
    """A key for each row. Unlike a position, it survives a change of header row or time window."""
    if settings.roll_up:
        return pd.Index(table.frame.iloc[:, 0].astype(str))
    if table.file_rows is None:
        return pd.RangeIndex(1, len(table.frame) + 1)
    return pd.Index(table.file_rows)


@dataclass(frozen=True)
class Members:
    """A cluster's size, and a sample of its rows to recognise it by."""

    size: int
    rows: tuple[RowKey, ...]

    def __post_init__(self) -> None:
        if not len(self.rows) <= self.size <= MAX_ROWS:
            raise ValueError("a cluster's size is impossible")


@dataclass(frozen=True, eq=False)
class Membership:
    """Which row is in which cluster, without the table or the fit."""

    keys: pd.Index
    labels: Integers  # -1 for a row with no cluster
    k: int

    @classmethod
    def of(cls, clustering: Clustering) -> "Membership":
        matrix = clustering.matrix
        keys = matrix.memo.get("row keys", lambda: row_keys(matrix.table, clustering.settings))
        labels = np.append(clustering.fit.labels, -1).astype(np.int16)[matrix.row_points]
        return cls(keys, labels, clustering.k)

    def labels_of(self, keys: pd.Index | Sequence[RowKey]) -> Integers:
        """The labels of the rows with these keys, and -1 for a row that is not here."""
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
        """The `Settings.numbering` that pairs these clusters with `earlier`'s by Jaccard index."""
        labels = matched(earlier.labels_of(self.keys), self.labels, max(self.k, earlier.k))
        labels = labels[: self.k]
        labels[labels >= self.k] = np.setdiff1d(np.arange(self.k), labels)
        return () if (labels == np.arange(self.k)).all() else tuple((labels + 1).tolist())

    def overlaps(self, earlier: Sequence[Members]) -> Floats:
        """The Jaccard indices, shaped (earlier clusters, k). A merger's column is 0.

        Only rows that are in both clusterings count, so that a cluster still matches after a
        filter.
        """
        shared = np.zeros((len(earlier), self.k))
        for row, members in zip(shared, earlier, strict=True):
            labels = self.labels_of(members.rows)
            rows_per_sampled = members.size / max(1, len(labels))
            row[:] = np.bincount(labels[labels >= 0], minlength=self.k) * rows_per_sampled
        before = shared.sum(axis=1, keepdims=True)
        # The samples can miss a small cluster's rows, so its size is also taken from the count.
        counts = np.bincount(self.labels + 1, minlength=self.k + 1)[1:]
        after = np.maximum(shared.sum(axis=0), counts * shared.sum() / counts.sum())
        is_merger = ((shared > MOSTLY * before) & (shared > SOME_PART * after)).sum(axis=0) > 1
        return np.where(is_merger, 0, shared / np.maximum(before + after - shared, 1))


@dataclass(frozen=True)
class Caption:
    """What the analyst wrote on one cluster."""

    # The clusters that it was written on, as (position in `Captions.clusterings`, label).
    written_on: tuple[tuple[int, int], ...] = ()
    name: str = ""
    description: str = ""
    action: str = ""

    @property
    def heading(self) -> str:
        return self.name or self.description or self.action


@dataclass(frozen=True)
class Captions:
    """The analyst's captions, and samples of the clusters that they were written on.

    A caption is stored once, however many fits show it, so a correction leaves no old copy.
    """

    clusterings: tuple[tuple[Members, ...], ...] = ()
    captions: tuple[Caption, ...] = ()  # the one last written comes last

    def __post_init__(self) -> None:
        sizes = dict(enumerate(map(len, self.clusterings)))
        for caption in self.captions:
            if not all(0 <= label < sizes.get(at, 0) for at, label in caption.written_on):
                raise ValueError("a name belongs to no cluster")

    def matches(self, clustering: Clustering) -> dict[int, Caption]:
        """By label, the caption of each cluster that has one. Each caption is used once at most."""
        if not self.captions:
            return {}
        membership = Membership.of(clustering)
        overlaps = [membership.overlaps(clusters) for clusters in self.clusterings]
        # The largest overlap wins and, between equal ones, the caption that was written last.
        candidates = [
            (overlaps[at][label].max(), position, int(overlaps[at][label].argmax()))
            for position, caption in enumerate(self.captions)
            for at, label in caption.written_on
        ]
        positions: dict[int, int] = {}  # by label
        for overlap, position, label in sorted(candidates, reverse=True):
            is_free = label not in positions and position not in positions.values()
            if is_free and overlap > SAME_CLUSTER:
                positions[label] = position
        return {label: self.captions[position] for label, position in positions.items()}

    def with_texts(self, clustering: Clustering, texts: Texts) -> "Captions":
        """A copy with these texts on these clusters. An empty name brings the default one back."""
        clusters, matches = Membership.of(clustering).sampled(), self.matches(clustering)
        clusterings = tuple(dict.fromkeys((*self.clusterings, clusters)))
        at, captions = clusterings.index(clusters), list(self.captions)
        for label, text in texts.items():
            old = matches.get(label, Caption())
            written_on = tuple(dict.fromkeys((*old.written_on, (at, label))))
            new = replace(old, written_on=written_on, **text)
            captions = [*(caption for caption in captions if caption is not old), new]
        return Captions(clusterings, tuple(caption for caption in captions if caption.heading))


def captioned(clustering: Clustering, captions: dict[int, Caption]) -> Clustering:
    """The clustering with these captions, which are given by label."""
    return replace(
        clustering,
        given_names={label: caption.name for label, caption in captions.items() if caption.name},
        given_descriptions={label: caption.description for label, caption in captions.items()},
        given_actions={label: caption.action for label, caption in captions.items()},
    )
