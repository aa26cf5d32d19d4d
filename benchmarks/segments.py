"""Worth, names, peers and the report, against Choose k on the same table.

python -m benchmarks.segments [--rows N ...] [--cpu]

Each is timed on a fresh fit, so that nothing was worked out before.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.measure import duration, print_table, ratio
from benchmarks.tables import write_table
from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.clustering import Clustering
from kmeans_core.export.report import report_html
from kmeans_core.profiling.peers import peer_table
from kmeans_core.profiling.summary import cards
from kmeans_core.tables.table import Table, as_table
from kmeans_core.workspace import Workspace

Clock = Callable[[], float]
JOBS: dict[str, Callable[[Clustering], object]] = {
    "Names": lambda clustering: clustering.names,
    "Worth": lambda clustering: clustering.worth,
    "Peers, with differences": lambda clustering: peer_table(clustering, clustering.peers_of(7)),
    "Cards": cards,
    "Report": report_html,
}
# Release 0.1.0 took 2.1 times as long as this decomposition to write the wide report.
WIDE_TARGET = 2.1 / 5


def timed(clock: Clock, work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def job_time(clock: Clock, job: str, table: Table, settings: Settings, repeats: int) -> float:
    fits = (cluster_table(table, settings) for _ in range(repeats))
    return min(timed(clock, partial(JOBS[job], clustering)) for clustering in fits)


def choose_k_time(clock: Clock, table: Table, settings: Settings) -> float:
    workspace = Workspace(table)
    workspace.fitted(settings)
    return timed(clock, lambda: tables.sweep(workspace, settings, range(1, 11)))


def against_choose_k(clock: Clock, sizes: list[int]) -> Iterator[list[object]]:
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            table = read_table(write_table(Path(folder), rows, 9, mixed=True))
        features = [name for name in table.types if name.startswith("measure")]
        settings = Settings(
            features, ["name"], k=5, log=features[:1], amounts=features[:1], outcomes=["region"]
        )
        repeats = 3 if rows <= 100_000 else 1
        limit = min(choose_k_time(clock, table, settings) for _ in range(repeats))
        for job in JOBS:
            taken = job_time(clock, job, table, settings, repeats)
            yield [f"{rows:,}", job, duration(taken), duration(limit), ratio(taken / limit), "1x"]


def wide_report(clock: Clock) -> list[object]:
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2000)) + random.normal(0, 0.3, (4, 2000))[np.arange(300) % 4]
    table = as_table(pd.DataFrame(X).add_prefix("gene "))
    taken = job_time(clock, "Report", table, Settings(list(table.types), k=4), 3)
    yardstick = min(timed(clock, lambda: np.linalg.eigh(X.T @ X)) for _ in range(2))
    return [duration(taken), duration(yardstick), ratio(taken / yardstick), ratio(WIDE_TARGET)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1_000, 1_000_000])
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    print_table(
        "Describing five clusters of nine features, with blanks",
        ["Rows", "Work", "Time", "Choose k", "Ratio", "At most"],
        against_choose_k(clock, options.rows),
    )
    print_table(
        "The report at 300 rows by 2,000 features",
        ["Report", "Full eigendecomposition", "Ratio", "At most"],
        [wide_report(time.process_time)],  # The decomposition may use any number of threads.
    )


if __name__ == "__main__":
    main()
