"""The default fit: what it finds, and how long it takes."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.engine.data import KINDS, made_up, public, shape
from benchmarks.engine.peers import breathing, one_start, ten_starts, timed
from benchmarks.measure import duration, geometric_mean, print_table, ratio
from kmeans_core.engine import METRICS, Floats, kmeans
from kmeans_core.estimator import KMeans

Rows = Iterator[tuple[object, ...]]

SEEDS = 20
PEER_SECONDS = 3  # a peer gets no new seed on a set after this long
LABELLED = "s1 s2 s3 s4 a1 a2 a3 unbalance birch1 birch2 dim32 d31 r15"
PUBLISHED = {"iris": (3, 5, 7, 10), "ruspini": (4, 7, 10)}
PUBLISHED |= dict.fromkeys(("u1060", "pcb3038"), (10, 20, 50))
PEERS = {"scikit-learn": one_start, "Ten starts": ten_starts, "bkmeans": breathing}


class Fits(NamedTuple):
    centers: list[Floats]
    cost: float  # the mean
    seconds: float  # the median


def _fits(X: Floats, k: int, peer: Callable[..., object] | None = None, seeds: int = SEEDS) -> Fits:
    centers, costs, times = [], [], []
    time.sleep(0.15)
    while len(times) < seeds and (not peer or sum(times) < PEER_SECONDS):
        began = time.perf_counter()
        fit = peer(X, k, len(times)) if peer else kmeans(X, k, seed=len(times))
        times.append(time.perf_counter() - began)
        centers.append(fit.cluster_centers_ if peer else fit.centers)
        costs.append(fit.inertia_ if peer else fit.cost)
    return Fits(centers, float(np.mean(costs)), float(np.median(times)))


def centroid_index(centers: Floats, truth: Floats) -> int:
    """How many true clusters have no centre, or centres no true cluster (Fränti et al., 2014)."""
    distances = cdist(centers, truth)
    return max(len(truth) - len(set(distances.argmin(axis=axis))) for axis in (0, 1))


def labelled(folder: Path) -> None:
    def rows() -> Rows:
        ratios, totals = [], np.zeros((1 + len(PEERS), 2), int)
        for name in LABELLED.split():
            X, truth = public(folder, name)
            fits = [_fits(X, len(truth), peer) for peer in (None, *PEERS.values())]
            right = [[not centroid_index(c, truth) for c in fit.centers] for fit in fits]
            counts = [(sum(runs), len(runs)) for runs in right]
            totals += counts
            ratios.append(min(fit.seconds for fit in fits[2:]) / fits[0].seconds)
            found = (f"{hits} of {runs}" for hits, runs in counts)
            yield name, *found, duration(fits[0].seconds), ratio(ratios[-1])
        found = (f"{hits} of {runs}" for hits, runs in totals)
        yield "all", *found, "", ratio(geometric_mean(ratios))

    header = ["Set", "Ours", *PEERS, "Our time", "Against the faster of ten starts and bkmeans"]
    print_table("Runs that find every true cluster", header, rows())


def gaps(folder: Path) -> None:
    best = json.loads((folder / "best_known.json").read_text())

    def rows() -> Rows:
        found = []
        for name, ks in PUBLISHED.items():
            X = public(folder, name)[0]
            for k in ks:
                fits = [_fits(X, k, peer) for peer in (None, *PEERS.values())]
                found.append([fit.cost / best[name][str(k)] - 1 for fit in fits])
                yield name, k, *(f"{gap:z.2%}" for gap in found[-1]), duration(fits[0].seconds)
        yield "mean", "", *(f"{gap:z.2%}" for gap in np.mean(found, axis=0)), ""

    header = ["Set", "k", "Ours", *PEERS, "Our time"]
    print_table("Mean cost above the lowest published", header, rows())


def estimator(folder: Path) -> None:
    """Default arguments on both sides. Costs are compared seed by seed."""

    def ours(X: Floats, k: int, seed: int) -> KMeans:
        return KMeans(k, random_state=seed).fit(X)

    def rows(cases: list[tuple[str, int]]) -> Rows:
        excesses, speeds = [], []
        for name, k in cases:
            X = public(folder, name)[0]
            seeds = range(SEEDS if len(X) < 10_000 else 3)
            costs = [ours(X, k, seed).inertia_ / one_start(X, k, seed).inertia_ for seed in seeds]
            our_time, their_time = (_fits(X, k, fit, seeds=7).seconds for fit in (ours, ten_starts))
            excesses.append(max(costs) - 1)
            speeds.append(their_time / our_time)
            yield name, k, f"{excesses[-1]:+z.3%}", duration(our_time), ratio(speeds[-1])
        yield "worst", "", f"{max(excesses):+z.3%}", "", ratio(min(speeds))
        yield "geometric mean", "", "", "", ratio(geometric_mean(speeds))

    header = ["Set", "k", "Cost over theirs at the worst seed (target 0.1%)", "Our time"]
    header += ["Against ten starts (target 5x)"]
    with_classes = [(name, len(public(folder, name)[1])) for name in LABELLED.split()]
    small = [(name, k) for name, ks in (PUBLISHED | {"cloud": (10, 25, 50)}).items() for k in ks]
    print_table("The estimator against scikit-learn's: labelled sets", header, rows(with_classes))
    print_table("The same on sets of 75 to 3,038 rows", header, rows(small))


def default() -> None:
    def large() -> Rows:
        for n, d in ((100_000, 8), (1_000_000, 9)):
            for kind, k in zip(KINDS, (4, 10, 6, 8), strict=True):
                X = made_up(kind, n, d, 6)
                ours, theirs = _fits(X, k, seeds=3), _fits(X, k, ten_starts, seeds=3)
                speed, excess = theirs.seconds / ours.seconds, ours.cost / theirs.cost - 1
                yield kind, shape(n, d, k), duration(ours.seconds), ratio(speed), f"{excess:+z.3%}"

    def small() -> Rows:
        for n in (200, 10_000, 100_000):
            X, weights = made_up("overlapping", n, 8, 6), np.ones(n)
            fits = (partial(kmeans, X, 8, metric=metric, weights=weights) for metric in METRICS)
            yield shape(n, 8, 8), *(duration(timed(fit, 0.3)) for fit in fits)

    header = ["Data", "Shape", "Ours", "Speed", "Cost"]
    print_table("The default fit against ten starts of scikit-learn", header, large())
    print_table("The default fit in each metric, overlapping groups", ["Shape", *METRICS], small())
