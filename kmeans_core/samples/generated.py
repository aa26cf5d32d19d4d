"""Made-up tables, each of a shape that k-means finds easy or hard."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike

from kmeans_core.tables.weighted import Floats, Integers


def separated_blobs(rows: int, random: Generator) -> pd.DataFrame:
    angles = np.arange(5) * 2 * np.pi / 5 + random.uniform(0, np.pi)
    return _blobs(10 * _directions(angles), _groups(rows, np.ones(5)), 1.2, random)


def many_small_blobs(rows: int, random: Generator) -> pd.DataFrame:
    grid = 10.0 * np.argwhere(np.ones((5, 4))) + random.uniform(-2, 2, (20, 2))
    return _blobs(grid, _groups(rows, np.ones(20)), 0.5, random)


def unequal_sizes(rows: int, random: Generator) -> pd.DataFrame:
    groups = _groups(rows, [0.88, 0.06, 0.06])
    centers = np.array([[0.0, 0.0], [10.0, 2.2], [10.0, -2.2]])
    return _blobs(centers, groups, np.array([2.5, 0.5, 0.5])[groups, None], random)


def stretched_groups(rows: int, random: Generator) -> pd.DataFrame:
    groups = _groups(rows, np.ones(3))
    along, across = random.normal(0, 6, rows), random.normal(3.0 * groups, 0.4)
    return _frame(np.column_stack([along - across, along + across]) / np.sqrt(2), groups)


def rings(rows: int, random: Generator) -> pd.DataFrame:
    groups = _groups(rows, [1, 2])
    radii = random.normal(np.array([3.0, 9.0])[groups], 0.4)
    return _frame(radii[:, None] * _directions(random.uniform(0, 2 * np.pi, rows)), groups)


def blobs_with_outliers(rows: int, random: Generator) -> pd.DataFrame:
    strays = max(3, rows // 50)
    centers = np.array([[-6.0, -4.0], [6.0, -4.0], [0.0, 6.0]])
    frame = _blobs(centers, _groups(rows - strays, np.ones(3)), 1.2, random)
    far = random.uniform(35, 70, (strays, 1)) * _directions(random.uniform(0, np.pi / 2, strays))
    outliers = _frame(far, np.zeros(strays, np.intp)).assign(group="outlier")
    return pd.concat([frame, outliers], ignore_index=True)


def whole_number_points(rows: int, random: Generator) -> pd.DataFrame:
    return pd.DataFrame(random.integers(0, 50, (rows, 2)), columns=["x", "y"])


def _groups(rows: int, shares: ArrayLike) -> Integers:
    bounds = np.cumsum(shares) / np.sum(shares)
    return np.searchsorted(bounds, (np.arange(rows) + 0.5) / rows)


def _directions(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _blobs(
    centers: Floats, groups: Integers, spread: float | Floats, random: Generator
) -> pd.DataFrame:
    return _frame(centers[groups] + spread * random.normal(size=(len(groups), 2)), groups)


def _frame(points: Floats, groups: Integers) -> pd.DataFrame:
    letters = np.array(list("ABCDEFGHIJKLMNOPQRST"))
    return pd.DataFrame(points.round(3), columns=["x", "y"]).assign(group=letters[groups])
