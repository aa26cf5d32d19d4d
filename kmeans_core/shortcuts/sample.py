"""The rows that a shortcut learns from, with their cells as the analyst knows them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.step import Columns
from kmeans_core.tables.values import values_of
from kmeans_core.tables.weighted import Floats, Integers

MOST_ROWS, FEWEST_ROWS = 8_000, 1_000
CELLS = 1_000_000  # A wide table gets fewer rows.
THIN_ROWS = (20, 100)  # what a small cluster is topped up to, with many clusters and with few


@dataclass(frozen=True, eq=False)
class LearningRows:
    """The first `fair` are a fair sample of the clustered rows. The rest top up small clusters."""

    rows: Integers
    labels: Integers
    weights: Floats  # Each cluster's add up to its weight in the whole table.
    fair: int


def learning_rows(matrix: Matrix, labels: Integers, k: int) -> LearningRows:
    """`labels` has one entry a point. Points are in no order, so every nth row is a fair sample."""
    copies = np.bincount(matrix.row_points + 1)[1:]
    every = np.repeat(np.arange(len(copies)), copies)
    limit = np.clip(CELLS // len(matrix.pipeline.coordinates), FEWEST_ROWS, MOST_ROWS)
    taken = np.zeros(len(every), np.bool_)
    taken[np.linspace(0, len(every) - 1, min(limit, len(every))).round().astype(np.intp)] = True
    fair = every[taken]
    lacking = np.clip(limit // k, *THIN_ROWS) - np.bincount(labels[fair], minlength=k)
    spare = every[~taken & (lacking > 0)[labels[every]]]
    spare = spare[np.argsort(labels[spare], kind="stable")]
    ranks = np.arange(len(spare)) - np.searchsorted(labels[spare], labels[spare])
    points = np.concatenate([fair, spare[ranks < lacking[labels[spare]]]])

    own, weights = labels[points].astype(np.intp), matrix.weights[points] / copies[points]
    held = np.bincount(own, weights, k)
    weights *= (np.bincount(labels, matrix.weights, k) / np.where(held > 0, held, 1))[own]
    return LearningRows(matrix.point_rows[points], own, weights, len(fair))


def read_columns(matrix: Matrix, names: Iterable[str], rows: Integers | None = None) -> Columns:
    """These features as numbers, days, ranks or slots, for some of the table's rows or for all."""
    wanted = dict.fromkeys(names)
    beside = [n for own in matrix.pipeline.features if own.name in wanted for n in own.beside]
    read = matrix.pipeline.read(cells_of(matrix, dict.fromkeys([*wanted, *beside]), rows))
    return {name: read[name] for name in wanted}


def cells_of(matrix: Matrix, names: Iterable[str], rows: Integers | None = None) -> Columns:
    frame = matrix.table.frame[list(names)]
    return {n: values_of(own) for n, own in (frame if rows is None else frame.take(rows)).items()}
