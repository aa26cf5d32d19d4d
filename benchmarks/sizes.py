"""Size limits: cost and speed against k-means-constrained, and the time at a million rows.

python -m benchmarks.sizes [PYTHON] [--all]

PYTHON is the interpreter of an environment that has k-means-constrained, which pins its own NumPy.
The peer takes most of a minute on each table, so only the first is compared without --all.
"""

import argparse
import subprocess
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


def against_peer(python: Path | None, every: bool, settings: Settings) -> Iterator[list[object]]:
    for place, kind in enumerate(("overlapping groups", "separate groups", "skewed amounts")):
        frame = table(kind, 20_000)
        found, own = timed(frame, settings)
        figures = ["–"] * 3
        if python and (every or not place):
            seconds, cost = peer(python, frame)
            figures = [duration(seconds), ratio(seconds / own), f"{found.fit.cost / cost:.4f}"]
        yield [kind, found.counts.min(), duration(own), *figures]


def by_size(settings: Settings) -> Iterator[list[object]]:
    for rows in (1_000, 1_000_000):
        frame = table("skewed amounts", rows)
        free = timed(frame, replace(settings, min_size=None))[1]
        even = replace(settings, min_size=rows // K, max_size=-(-rows // K))
        yield [
            f"{rows:,}",
            *map(duration, (free, timed(frame, settings)[1], timed(frame, even)[1])),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", type=Path)
    parser.add_argument("--all", action="store_true")
    options, first = parser.parse_args(), table("separate groups", 200)
    settings = Settings(tuple(first), k=K, scale="none", min_size=LEAST)
    cluster_table(first, settings)  # loads the kernels
    header = ["Table", "Smallest", "Ours", "Peer", "Faster by (target 20x)", "Cost (target ≤ 1)"]
    rows = against_peer(options.python, options.all, settings)
    print_table("20,000 × 8, k = 6, at least 10% each; CPU time", header, rows)
    print_table("CPU time", ["Rows", "No limit", "At least 10%", "Equal"], by_size(settings))


if __name__ == "__main__":
    main()
