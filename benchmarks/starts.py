"""Comparing starts: agreement with Arthur and Vassilvitskii, and speed against scikit-learn.

python -m benchmarks.starts [FOLDER]

FOLDER holds cloud.csv.gz, the UCI Cloud data (1,024 rows, columns x1 to x10).
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, kmeans_plusplus

from benchmarks.measure import duration, print_table, ratio, seconds
from kmeans_core import compare_inits
from kmeans_core.engine import Floats

# Mean cost a row, from "k-means++: the advantages of careful seeding" (2006 preprint).
PUBLISHED = {
    10: {"random": 7553.5, "k-means++": 6151.2},
    25: {"random": 3626.1, "k-means++": 2064.9},
    50: {"random": 2004.2, "k-means++": 1133.7},
}
ALLOWED = {"random": 0.15, "k-means++": 0.05}
SEEDS = 30
# Rows, columns, k, and how far apart the true groups lie, in standard deviations.
CASES = (
    (300, 2, 4, 5.0),
    (10_000, 8, 8, 5.0),
    (10_000, 8, 8, 1.0),
    (10_000, 8, 3, 0.0),
    (10_000, 8, 30, 3.0),
    (50_000, 16, 10, 3.0),
)


def cloud_rows(folder: Path) -> Iterator[list[object]]:
    X = pd.read_csv(folder / "cloud.csv.gz").filter(regex=r"^x\d+$").to_numpy()
    for k, published in PUBLISHED.items():
        means = compare_inits(X, k, seeds=range(100)).runs.groupby("init")["cost"].mean() / len(X)
        for init, theirs in published.items():
            gap = means[init] / theirs - 1
            agrees = f"{'yes' if abs(gap) <= ALLOWED[init] else 'NO'} ({ALLOWED[init]:.0%})"
            yield [k, init, f"{means[init]:,.1f}", f"{theirs:,.1f}", f"{gap:+.1%}", agrees]


def scikit_learn_costs(X: Floats, k: int) -> list[float]:
    """The same loop: the same two textbook starts, each run until no row moves."""
    costs = []
    for seed in range(SEEDS):
        # Its init="k-means++" is the greedy variant; one trial a pick is the plain one.
        plus_plus = kmeans_plusplus(X, k, random_state=seed, n_local_trials=1)[0]
        for init in ("random", plus_plus):
            costs.append(KMeans(k, init=init, n_init=1, tol=0, random_state=seed).fit(X).inertia_)
    return costs


def speed_rows() -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    for rows, columns, k, apart in CASES:
        centers = random.normal(0, apart, (k, columns))
        X = centers[random.integers(0, k, rows)] + random.normal(size=(rows, columns))
        ours = partial(compare_inits, X, k, seeds=range(SEEDS))
        theirs = partial(scikit_learn_costs, X, k)
        costs = ours().runs["cost"].mean() / np.mean(theirs())  # This also warms both up.
        own, peer = seconds(ours), seconds(theirs)
        shape = f"{rows:,} × {columns}"
        yield [shape, k, apart, duration(own), duration(peer), ratio(peer / own), f"{costs:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    if folder := parser.parse_args().folder:
        header = ["k", "Start", "Ours", "Published", "Gap", "Agrees (within)"]
        print_table("Cloud: mean cost a row over 100 seeds", header, cloud_rows(folder))
    header = ["Data", "k", "Spread", "Ours", "scikit-learn", "Speed-up", "Mean cost, ours/theirs"]
    print_table(f"Random and k-means++, {SEEDS} seeds each", header, speed_rows())


if __name__ == "__main__":
    main()
