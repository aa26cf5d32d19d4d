"""The same work as a peer: Lloyd's iterations and seeding."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.cluster import kmeans_plusplus

from benchmarks.engine.data import made_up, shape, start_rows
from benchmarks.engine.peers import k_medians, lloyd_peers, timed
from benchmarks.measure import duration, geometric_mean, print_table, ratio
from kmeans_core.engine import METRICS, initial_centers, kmeans, lloyd
from kmeans_core.engine.kernels.lanes import LANES

Rows = Iterator[tuple[object, ...]]
Case = tuple[str, int, int, int]

ITERATIONS = 20
HEADER = ["Data", "Shape", "Iterations", "Same centres", "Ours", "Against scikit-learn"]
HEADER += ["Fastest peer", "Against it"]
NARROW = [
    ("overlapping", 200, 4, 3),
    ("skewed", 2_000, 8, 10),
    ("separated", 10_000, 2, 20),
    ("structureless", 10_000, 16, 8),
    ("overlapping", 20_000, 64, 10),
    ("structureless", 30_000, 64, 100),
    ("separated", 100_000, 2, 100),
    ("overlapping", 100_000, 8, 8),
    ("skewed", 100_000, 16, 30),
    ("separated", 100_000, 32, 50),
    ("structureless", 100_000, 32, 3),
    ("structureless", 1_000_000, 2, 5),
    ("overlapping", 1_000_000, 9, 10),
]
WIDE = [
    ("overlapping", 20_000, 128, 20),
    ("separated", 20_000, 256, 10),
    ("structureless", 20_000, 256, 100),
]
SMALL = [
    (kind, 300, 3, k)
    for kind in ("separated", "overlapping", "skewed", "structureless")
    for k in (3, 8)
]
USUAL = [
    ("overlapping", 200, 4, 3),
    ("skewed", 10_000, 8, 8),
    ("structureless", 20_000, 32, 50),
    ("separated", 100_000, 4, 20),
    ("overlapping", 300_000, 9, 5),
]


def _against_peers(cases: list[Case]) -> Rows:
    ratios, usual = [], []
    for kind, n, d, k in cases:
        X = made_up(kind, n, d, k)
        start = start_rows(X, k)
        fit = lloyd(X, start, max_iter=ITERATIONS)
        peers = lloyd_peers(X, start, fit.n_iter)
        same = np.allclose(fit.centers, peers["scikit-learn"](), rtol=0, atol=1e-9)
        ours = timed(partial(lloyd, X, start, max_iter=fit.n_iter))
        times = {name: timed(peer) for name, peer in peers.items()}
        fastest = min(times, key=times.__getitem__)
        ratios.append(times[fastest] / ours)
        usual.append(times["scikit-learn"] / ours)
        versus = ratio(usual[-1]), fastest, ratio(ratios[-1])
        yield kind, shape(n, d, k), fit.n_iter, "yes" if same else "no", duration(ours), *versus
    yield (
        "geometric mean",
        *[""] * 4,
        ratio(geometric_mean(usual)),
        "",
        ratio(geometric_mean(ratios)),
    )


def iterations() -> None:
    title = f"Lloyd from the same start, up to 64 columns, {LANES} lanes"
    targets = "targets: 3x scikit-learn with AVX2 alone, 4x the fastest peer"
    print_table(f"{title} ({targets})", HEADER, _against_peers(NARROW))
    print_table("Lloyd from the same start, wider", HEADER, _against_peers(WIDE))


def small() -> None:
    title = "Lloyd where the fixed cost of a call rules (target: 3x the fastest peer)"
    print_table(title, HEADER, _against_peers(SMALL))


def metrics() -> None:
    def rows() -> Rows:
        for kind, n, d, k in USUAL:
            X = made_up(kind, n, d, k)
            start, each, steps = start_rows(X, k), {}, {}
            for metric in METRICS:
                run = partial(lloyd, X, start, metric=metric, max_iter=ITERATIONS)
                steps[metric] = run().n_iter
                each[metric] = timed(run) / steps[metric]
            loop = timed(partial(k_medians, X, start, steps["manhattan"])) / steps["manhattan"]
            slower = each["cosine"] / each["euclidean"]
            yield kind, shape(n, d, k), ratio(loop / each["manhattan"]), ratio(slower)

    header = ["Data", "Shape", "Manhattan: speed against SciPy and NumPy"]
    print_table("Other metrics", [*header, "Cosine: time an iteration over Euclidean"], rows())


def seeding() -> None:
    def rows() -> Rows:
        for kind, n, d, k in [*USUAL, WIDE[1]]:
            X, ratios = made_up(kind, n, d, k), []
            for init, trials in (("k-means++", 1), ("greedy-k-means++", None)):
                theirs = timed(partial(kmeans_plusplus, X, k, n_local_trials=trials), 0.2)
                ratios.append(ratio(theirs / timed(partial(initial_centers, X, k, init=init), 0.2)))
            yield kind, shape(n, d, k), *ratios

    print_table("Seeding against scikit-learn", ["Data", "Shape", "k-means++", "Greedy"], rows())


def scaling() -> None:
    large = made_up("overlapping", 10_000_000, 9, 8)
    start = start_rows(large, 8)

    def growth() -> Rows:
        before = None
        for n in (100_000, 1_000_000, 10_000_000):
            run = partial(lloyd, large[:n], start, max_iter=ITERATIONS)
            now = timed(run, 1.5) / run().n_iter, timed(partial(kmeans, large[:n], 8), 1.5)
            grown = [ratio(a / b) for a, b in zip(now, before, strict=True)] if before else ["", ""]
            yield shape(n, 9, 8), duration(now[0]), grown[0], duration(now[1]), grown[1]
            before = now

    def memory() -> Rows:
        X = large[:500_000]
        for metric in METRICS:
            peaks = []
            for k in (8, 100):
                tracemalloc.start()
                kmeans(X, k, metric=metric, max_iter=ITERATIONS)
                peaks.append(ratio(tracemalloc.get_traced_memory()[1] / X.nbytes))
                tracemalloc.stop()
            yield metric, *peaks

    header = ["Shape", "An iteration", "Growth", "Default fit", "Growth"]
    print_table("Ten times the rows", header, growth())
    title = "Peak memory of a default fit beside a matrix of 500,000 × 9, in such matrices"
    print_table(title, ["Metric", "k = 8", "k = 100"], memory())
