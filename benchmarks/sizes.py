"""Size limits: cost and speed against k-means-constrained, and time and memory on large tables.

python -m benchmarks.sizes [SECTION ...] [--peer PYTHON] [--all]

PYTHON is the interpreter of an environment that has k-means-constrained, which pins its own NumPy.
The peer takes most of a minute on each table, so only the first is compared without --all.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import duration, print_table, ratio
from kmeans_core import Clustering, Settings, cluster_table

K, COLUMNS, LEAST = 6, 8, 0.1
KINDS = ("overlapping groups", "separate groups", "skewed amounts")
SETTINGS = Settings(tuple(f"x{i}" for i in range(COLUMNS)), k=K, scale="none", min_size=LEAST)
PEER = """
import sys, time, numpy as np
from k_means_constrained import KMeansConstrained
X, k, least = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
began = time.process_time()
labels = KMeansConstrained(k, size_min=least, random_state=0).fit(X).labels_
cost = sum(((X[labels == j] - X[labels == j].mean(axis=0)) ** 2).sum() for j in range(k))
print(time.process_time() - began, cost)
"""


def table(kind: str, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, COLUMNS))
    if kind == "skewed amounts":
        X = np.exp(0.8 * X + 0.5 * random.normal(size=(rows, 1)))
    else:
        groups = random.choice(K, rows, p=[0.45, 0.25, 0.15, 0.08, 0.05, 0.02])
        X += random.normal(0, 1 if kind == "overlapping groups" else 4, (K, COLUMNS))[groups]
    return pd.DataFrame(X).add_prefix("x")


def timed(frame: pd.DataFrame, settings: Settings) -> tuple[Clustering, float]:
    began = time.process_time()
    return cluster_table(frame, settings), time.process_time() - began


def peer(python: Path, frame: pd.DataFrame) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "X.npy", frame.to_numpy())
        command = [python, "-c", PEER, path, str(K), str(round(LEAST * len(frame)))]
        return list(map(float, subprocess.check_output(command).split()))


def against_peer(python: Path | None, every: bool) -> Iterator[list[object]]:
    for place, kind in enumerate(KINDS):
        frame = table(kind, 20_000)
        clustering, ours = timed(frame, SETTINGS)
        figures = ["–"] * 3
        if python and (every or not place):
            seconds, cost = peer(python, frame)
            figures = [
                duration(seconds),
                ratio(seconds / ours),
                f"{clustering.fit.cost / cost:.4f}",
            ]
        yield [kind, clustering.counts.min(), duration(ours), *figures]


def by_size() -> Iterator[list[object]]:
    for rows in (1_000, 1_000_000):
        frame = table("skewed amounts", rows)
        even = replace(SETTINGS, min_size=rows // K, max_size=-(-rows // K))
        fits = replace(SETTINGS, min_size=None), SETTINGS, even
        yield [f"{rows:,}", *(duration(timed(frame, settings)[1]) for settings in fits)]


def against_free_fit(kind: str, rows: int, k: int, low: int, high: int | None) -> list[object]:
    load_kernels()
    frame, times = table(kind, rows), []
    for least, most in ((None, None), (low, high)):
        began = time.perf_counter()
        clustering, cpu = timed(frame, replace(SETTINGS, k=k, min_size=least, max_size=most))
        times.append((time.perf_counter() - began, cpu))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    sizes = f"{clustering.counts.min():,} to {clustering.counts.max():,}"
    ratios = map(ratio, np.divide(times[1], times[0]))
    return [kind, sizes, duration(times[1][0]), *ratios, f"{gigabytes:.2f} GB"]


def many_clusters(title: str, kinds: tuple[str, ...], *case: int | None) -> None:
    """Each table gets a new process, whose peak memory is then its own."""
    header = ["Table", "Sizes", "Time", "Over the free fit", "In CPU time", "Peak memory"]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print_table(title, header, (pool.apply(against_free_fit, (kind, *case)) for kind in kinds))


def load_kernels() -> None:
    cluster_table(table("separate groups", 200), SETTINGS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="any of even, minimum, peer, rows")
    parser.add_argument("--peer", type=Path, metavar="PYTHON")
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    sections = options.sections or ["even", "minimum", "peer", "rows"]
    load_kernels()
    if "even" in sections:
        title = "Within 10% of even: 500,000 × 8, k = 100 (targets: 8x, 1 GB)"
        many_clusters(title, KINDS, 500_000, 100, 4_500, 5_500)
    if "minimum" in sections:  # The other tables keep this limit unasked.
        title = "At least 50 each: 199,000 × 8, k = 500 (target: 1.5 GB)"
        many_clusters(title, ("skewed amounts",), 199_000, 500, 50, None)
    if "peer" in sections:
        header = [
            "Table",
            "Smallest",
            "Ours",
            "Peer",
            "Faster by (target 20x)",
            "Cost (target ≤ 1)",
        ]
        rows = against_peer(options.peer, options.all)
        print_table("20,000 × 8, k = 6, at least 10% each; CPU time", header, rows)
    if "rows" in sections:
        print_table("CPU time", ["Rows", "No limit", "At least 10%", "Equal"], by_size())


if __name__ == "__main__":
    main()
