"""The names that an analyst has given, and the clusters of any later fit that they pass to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmeans_core.clustering import Clustering
from kmeans_core.tables.statistics import cross_table, jaccard_table

HEIR = 0.6  # Over half, so that a cluster has one heir at most.
SAME = 0.9  # Clusters this alike are one to the analyst, whose newer name then replaces the older.


@dataclass(frozen=True, eq=False)
class Naming:
    labels: NDArray[np.int16]  # of each row of the file, -1 if it is in no cluster
    names: Mapping[int, str]  # by label. An empty one asks for the generated name.


@dataclass(frozen=True)
class GivenNames:
    namings: tuple[Naming, ...] = ()  # oldest first

    def plus(self, clustering: Clustering, names: Mapping[int, str]) -> "GivenNames":
        """With these names too, by label of this clustering."""
        labels, namings = _file_labels(clustering), self.namings
        if namings and np.array_equal(namings[-1].labels, labels):
            names, namings = {**namings[-1].names, **names}, namings[:-1]
        return GivenNames((*namings, Naming(labels, names)))

    def passed_to(self, clustering: Clustering) -> dict[int, str]:
        """By label, the name of the most alike cluster that was ever named."""
        if not self.namings:
            return {}
        labels, claims = _file_labels(clustering), []
        for age, naming in enumerate(self.namings):
            if len(naming.labels) == len(labels):  # or else it is for another reading of the file
                overlaps = jaccard_table(cross_table(naming.labels.astype(int), labels.astype(int)))
                claims += [
                    (min(overlaps[old, new], SAME), age, new, naming.names[old])
                    for old, new in np.argwhere(overlaps > HEIR).tolist()
                    if old in naming.names
                ]
        names: dict[int, str] = {}
        ages: dict[str, int] = {}  # A name that has moved on is not used in its old place too.
        for _, age, label, name in sorted(claims, reverse=True):
            if label not in names and (not name or ages.setdefault(name, age) == age):
                names[label] = name
        return names


def _file_labels(clustering: Clustering) -> NDArray[np.int16]:
    matrix = clustering.matrix
    points, owners = matrix.row_points, matrix.rows.owners
    labels = np.append(clustering.nearest.labels, -1).astype(np.int16)[points]
    return labels if owners is None else np.append(labels, np.int16(-1))[owners]
