"""Does the sweep find the true k, does the verdict see through noise, and how fast are they?

python -m benchmarks.choosing [labelled | noise | coarse | guess | silhouette | sweep ...]

--data FOLDER holds NAME.csv.gz files with columns x1..xd and `truth`.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.measure import duration, print_table, ratio, seconds
from kmeans_core import choose_k, cluster_table, silhouette, suggest_settings

Maker = Callable[[Generator, tuple[int, int]], np.ndarray]
LABELLED = ("s1", "s2", "s3", "s4", "a1", "unbalance", "dim32", "r15")
LEVELS = ("none", "weak", "clear")


def _one_hot(random: Generator, shape: tuple[int, int]) -> np.ndarray:
    rows, features = shape
    blocks = [
        np.eye(levels)[random.choice(levels, rows, p=random.dirichlet(np.full(levels, 3)))]
        for levels in random.integers(2, 6, (features + 1) // 2)
    ]
    return np.column_stack([*blocks, random.normal(size=(rows, features // 2))])


def _answers(random: Generator, shape: tuple[int, int]) -> np.ndarray:
    shares = random.dirichlet(np.full(5, 2), shape[1])
    return np.column_stack([1 + random.choice(5, shape[0], p=p) for p in shares])


def _prices(random: Generator, shape: tuple[int, int]) -> np.ndarray:
    lists = [
        random.lognormal(3, 0.7, values).round() for values in random.integers(8, 50, shape[1])
    ]
    return np.column_stack(
        [random.choice(each, shape[0], p=random.dirichlet(np.ones(len(each)))) for each in lists]
    )


CLOUDS: Mapping[str, Maker] = {
    "uniform": lambda r, shape: r.random(shape),
    "Gaussian": lambda r, shape: r.normal(size=shape),
    "correlated": lambda r, shape: r.normal(size=shape) @ r.normal(size=(shape[1], shape[1])),
    "skewed": lambda r, shape: r.lognormal(0, r.uniform(0.4, 1.2), shape),
}
COARSE: Mapping[str, Maker] = {
    "even 1-to-5 answers": lambda r, shape: r.integers(1, 6, shape),
    "uneven 1-to-5 answers": _answers,
    "yes or no": lambda r, shape: r.random(shape) < r.uniform(0.1, 0.9, shape[1]),
    "one-hot and Gaussian": _one_hot,
    "rounded Gaussian": lambda r, shape: (r.normal(size=shape) * r.uniform(0.5, 3)).round(),
    "logged counts": lambda r, shape: np.log1p(r.poisson(r.lognormal(0.5, 1, shape))),
    "zero-inflated": lambda r, shape: r.gamma(r.uniform(1, 20), 1, shape) * (r.random(shape) < 0.6),
    "price lists": _prices,
    "rows copied 8 times": lambda r, shape: r.random((shape[0] // 8, shape[1])).repeat(8, axis=0),
}


def labelled(folder: Path) -> Iterator[list[object]]:
    for name in LABELLED:
        frame = pd.read_csv(folder / f"{name}.csv.gz")
        sweep = choose_k(frame.drop(columns="truth"), range(2, 26))
        yield [name, frame["truth"].nunique(), sweep.suggested, sweep.runner_up, sweep.verdict]


def noise(makers: Mapping[str, Maker], tables: int, top: int, seed: int) -> Iterator[list[object]]:
    """Standardised tables of 150 to 3,000 rows and 2 to 12 columns, none with any groups."""
    random = np.random.default_rng(seed)
    for name, make in makers.items():
        verdicts: Counter[str] = Counter()
        for _ in range(tables):
            X = make(random, (int(150 * 20 ** random.random()), int(random.integers(2, 13))))
            X = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-9)
            verdicts[choose_k(X, range(2, top + 1)).verdict] += 1
        yield [name, tables, *(f"{verdicts[level] / tables:.1%}" for level in LEVELS)]


def through_first_guess(tables: int, seed: int) -> Iterator[list[object]]:
    """With logs, caps, the metric and k all chosen on the noise. Every other table is 60 × 12."""
    random = np.random.default_rng(seed)
    for name, make in CLOUDS.items():
        verdicts: Counter[str] = Counter()
        for number in range(tables):
            shape = int(60 * 50 ** random.random()), int(random.integers(2, 13))
            frame = pd.DataFrame(make(random, shape if number % 2 else (60, 12))).add_prefix("x")
            clustering = cluster_table(frame, suggest_settings(frame))
            verdicts.update([clustering.verdict, clustering.settings.metric])
        shares = (f"{verdicts[key] / tables:.1%}" for key in (*LEVELS, "mahalanobis"))
        yield [name, tables, *shares]


def _blobs(rows: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    groups = random.integers(0, 6, rows)
    return random.normal(0, spread, (6, 8))[groups] + random.normal(size=(rows, 8)), groups


def silhouette_speed() -> Iterator[list[object]]:
    from sklearn.metrics import silhouette_samples

    X, labels = _blobs(20_000, 2)
    for metric in ("euclidean", "manhattan", "cosine"):
        results = {}

        def run(function: Callable[..., np.ndarray], metric=metric, results=results) -> None:
            results[function] = function(X, labels, metric=metric)

        ours, theirs = seconds(lambda: run(silhouette)), seconds(lambda: run(silhouette_samples))
        error = np.abs(results[silhouette] - results[silhouette_samples]).max()
        yield [metric, duration(ours), duration(theirs), ratio(theirs / ours), f"{error:.0e}"]


def sweep_speed() -> Iterator[list[object]]:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    def compare(X: np.ndarray, ks: range) -> list[object]:
        ours, theirs = [], []

        def peer() -> None:
            for k in ks:
                fit = KMeans(k, n_init=10, random_state=0).fit(X)
                silhouette_score(X, fit.labels_, sample_size=10_000, random_state=0)
                theirs.append(fit.inertia_)

        choose_k(X[:500], ks)
        spent, other = seconds(lambda: ours.append(choose_k(X, ks))), seconds(peer, repeats=1)
        excess = (ours[0].table["cost"] / theirs).max() - 1
        return [duration(spent), duration(other), ratio(other / spent), f"{excess:+.3%}"]

    for name, spread in (("six separate groups", 3.0), ("six overlapping groups", 1.0)):
        yield [name, *compare(_blobs(100_000, spread)[0], range(2, 11))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("labelled", "noise", "coarse", "guess", "silhouette", "sweep")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--tables", type=int, default=50, help="of each kind of noise")
    parser.add_argument("--top", type=int, default=25, help="the largest k tried on noise")
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    options = parser.parse_args()
    wanted = options.parts or parts
    for name in set(wanted) - set(parts):
        parser.error(f"no part is called {name}")
    if "labelled" in wanted and options.data:
        header = ["Set", "True k", "Suggested", "Runner-up", "Verdict"]
        print_table("Labelled sets, k = 2..25", header, labelled(options.data))
    elif "labelled" in wanted:
        print("The labelled sets are skipped: they need --data FOLDER.")
    for part, title, makers in (("noise", "Single clouds", CLOUDS), ("coarse", "Coarse", COARSE)):
        if part in wanted:
            rows = noise(makers, options.tables, options.top, options.seed)
            print_table(f"{title}, k = 2..{options.top}", ["Noise", "Tables", *LEVELS], rows)
    if "guess" in wanted:
        title = "Noise through the whole first guess. Targets: none 85% or more, clear under 1%"
        header = ["Noise", "Tables", *LEVELS, "Learned a metric"]
        print_table(title, header, through_first_guess(options.tables, options.seed))
    times = ["Ours", "scikit-learn", "Faster by"]
    if "silhouette" in wanted:
        header = ["Metric", *times, "Largest difference"]
        print_table("Exact silhouette, 20,000 × 8", header, silhouette_speed())
    if "sweep" in wanted:
        title = "Sweep of k = 2..10 on 100,000 × 8, against ten starts and a 10,000-row silhouette"
        print_table(title, ["Data", *times, "Worst cost against theirs"], sweep_speed())


if __name__ == "__main__":
    main()
