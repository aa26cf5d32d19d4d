"""Are Choose k, stability and who moved quick where they could be slow?

python -m benchmarks.judging [categories | stability | moves ...]
"""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.measure import duration, print_table
from kmeans_core import Settings, cluster_table
from kmeans_core.export.changes import changes_html
from kmeans_core.export.row_files import rows_csv
from kmeans_core.model.refit import Changes, fresh_fit
from kmeans_core.selection.stability import DRAWS
from kmeans_core.tables.table import Table, as_table
from kmeans_core.workspace import Workspace

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
Clock = Callable[[], float]


def _customers(rows: int, seed: int = 0) -> pd.DataFrame:
    """Six overlapping groups in eight columns. Another seed is the same customers a month on."""
    fixed, month = np.random.default_rng(0), np.random.default_rng(seed + 1)
    usual = fixed.normal(0, 1.5, (6, 8))[fixed.integers(0, 6, rows)] + fixed.normal(size=(rows, 8))
    return pd.DataFrame(usual + month.normal(0, 0.6, usual.shape)).add_prefix("x").round(3)


def _timed(clock: Clock, work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def _choose_k(clock: Clock, table: Table, features: list[str]) -> float:
    return _timed(clock, lambda: tables.sweep(Workspace(table), Settings(features), range(1, 11)))


def categories(clock: Clock) -> Iterator[list[object]]:
    numbers = _customers(5_000)
    levels = np.random.default_rng(0).integers(0, 40, (5_000, 10)).astype(str)
    table = as_table(numbers.join(pd.DataFrame(np.char.add("v", levels)).add_prefix("c")))
    plain, wide = (
        min(_choose_k(clock, table, list(names)) for _ in range(2))
        for names in (numbers, table.types)
    )
    name = "Choose k at 5,000 rows, with ten categories of 40 levels"
    yield [name, duration(wide), f"{wide / plain:.1f}x {duration(plain)} without", "3x"]


def stability(clock: Clock) -> Iterator[list[object]]:
    for rows, k, target in ((5_000, 500, "5 s"), (1_000_000, 5, "")):
        frame = _customers(rows)
        clustering = cluster_table(frame, Settings(list(frame), k=k))
        spent = _timed(clock, lambda fitted=clustering: fitted.review.sentences)
        draws = f"{len(clustering.review.stability.overlaps)} of {DRAWS} draws"
        yield [f"Stability and verdict at k = {k}, {rows:,} rows", duration(spent), draws, target]


def moves(clock: Clock) -> Iterator[list[object]]:
    for rows in (1_000, 1_000_000):
        yield from _moves(clock, rows)


def _moves(clock: Clock, rows: int) -> Iterator[list[object]]:
    ids, features = "C" + pd.Series(range(rows)).astype("str"), list(_customers(1))
    before = as_table(_customers(rows).assign(id=ids))
    after = as_table(_customers(rows, 1).assign(id=ids).sample(frac=0.95, random_state=0))
    model = cluster_table(before, Settings(features, k=6)).model
    sweep, results = _choose_k(clock, before, features), {}
    steps: dict[str, Callable[[], object]] = {
        "Who moved": lambda: results.setdefault("moves", model.moves(before, after, "id")).rows,
        "The movers' file": lambda: rows_csv(
            *results["moves"].for_writing(results["moves"].movers), model.names
        ),
        "The fresh fit": lambda: results.setdefault("fresh", fresh_fit(results["moves"].after)),
        "The report": lambda: changes_html(Changes(results["moves"].after, **results)),
    }
    for name, step in steps.items():
        spent = _timed(clock, step)
        yield [f"{name}, {rows:,} rows", duration(spent), f"{spent / sweep:.2f}x Choose k", "1x"]


def main() -> None:
    parts = {"categories": categories, "stability": stability, "moves": moves}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    options = parser.parse_args()
    for name in set(options.parts) - set(parts):
        parser.error(f"no part is called {name}")
    clock = CLOCKS[options.clock]
    list(_moves(clock, 300))  # loads the kernels and libraries
    rows = (row for name in options.parts or parts for row in parts[name](clock))
    print_table(f"By {options.clock} time", ["Work", "Time", "Against", "At most"], rows)


if __name__ == "__main__":
    main()
