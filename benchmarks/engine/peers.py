"""The other libraries, each called in its fastest ordinary way."""

import logging
import time
from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
from bkmeans import BKMeans
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from benchmarks.measure import seconds
from kmeans_core.engine import Floats

try:
    from sklearnex.cluster import KMeans as IntelKMeans
except ImportError:  # It is built for x86 only.
    IntelKMeans = None
logging.getLogger("sklearnex").setLevel(logging.ERROR)


def timed(work: Callable[[], object], budget: float = 0.5) -> float:
    """The best time of several calls, once the last library's threads have stopped spinning."""
    time.sleep(0.15)
    return seconds(work, repeats=200, budget=budget)


def lloyd_peers(X: Floats, start: Floats, iterations: int) -> dict[str, Callable[[], Floats]]:
    """Each gives its centres. faiss gets float32 ready made, and is not asked for labels."""
    (n, d), k = X.shape, len(start)
    singles = X.astype(np.float32)

    def fit(estimator: type, **options: object) -> Floats:
        model = estimator(k, init=start, n_init=1, max_iter=iterations, tol=0, **options)
        return model.fit(X).cluster_centers_

    def train() -> Floats:
        every_row = {"min_points_per_centroid": 1, "max_points_per_centroid": n}
        model = faiss.Kmeans(d, k, niter=iterations, **every_row)
        model.train(singles, init_centroids=start.astype(np.float32))
        return model.centroids

    peers = {
        "scikit-learn": partial(fit, KMeans),
        "scikit-learn, Elkan": partial(fit, KMeans, algorithm="elkan"),
        "faiss": train,
    }
    return peers | ({"intelex": partial(fit, IntelKMeans)} if IntelKMeans else {})


def k_medians(X: Floats, centers: Floats, iterations: int) -> Floats:
    for _ in range(iterations):
        labels = cdist(X, centers, "cityblock").argmin(axis=1)
        centers = np.array([np.median(X[labels == j], axis=0) for j in range(len(centers))])
    return centers


def one_start(X: Floats, k: int, seed: int) -> KMeans:
    return KMeans(k, random_state=seed).fit(X)


def ten_starts(X: Floats, k: int, seed: int) -> KMeans:
    return KMeans(k, n_init=10, random_state=seed).fit(X)


def breathing(X: Floats, k: int, seed: int) -> BKMeans:
    return BKMeans(n_clusters=k, random_state=seed).fit(X)
