"""Generated tables for the benchmarks that take a file, and the sweep that several time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from kmeans_core import Clustering, Settings
from kmeans_core.profiling.table_sweep import TableSweep, sweep_table
from kmeans_core.progress import Progress
from kmeans_core.selection.row_sample import pick_k
from kmeans_core.workspace import Workspace


def write_table(folder: Path, rows: int, columns: int, mixed: bool, seed: int = 0) -> Path:
    """Six overlapping groups of unequal size. `mixed` adds names, a category, blanks and skew."""
    random = np.random.default_rng([seed, rows, columns])
    groups = random.choice(6, rows, p=random.dirichlet(np.full(6, 4.0)))
    X = random.normal(0, 4 / columns**0.5, (6, columns))[groups] + random.normal(
        size=(rows, columns)
    )
    frame = pd.DataFrame((X * 10 + 50).round(2)).add_prefix("measure ")
    if mixed:
        frame["measure 0"] = np.exp(X[:, 0] / 2 + 5).round(2)
        frame["measure 1"] = frame["measure 1"].mask(random.random(rows) < 0.03)
        frame.insert(0, "name", "customer " + pd.Series(range(rows)).astype("str"))
        frame["region"] = random.choice(["north", "south", "east", "west"], rows)
    path = folder / f"{rows}x{columns}{'-mixed' * mixed}.csv"
    pyarrow.csv.write_csv(pa.table(frame), path)
    return path


def sweep(workspace: Workspace, settings: Settings, ks: Iterable[int] = range(1, 11)) -> TableSweep:
    """The work of the Choose k page."""

    def open_at(k: int, like: object, progress: Progress) -> Clustering:
        return workspace.fitted(replace(settings, k=k), progress)

    return sweep_table(open_at, ks, partial(pick_k, workspace.table, settings))
