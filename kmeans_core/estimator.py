"""Our k-means as a scikit-learn estimator. No other module needs scikit-learn."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from kmeans_core.engine import INITS, Fit, Floats, Labels, Nearest, Points, nearest_two
from kmeans_core.engine.api import kmeans, lloyd
from kmeans_core.engine.inputs import count_distinct, project, scale_rows
from kmeans_core.engine.iteration import Lloyd, LloydRule
from kmeans_core.engine.mixture import shape_map
from kmeans_core.engine.size_limits import LimitedFitter, SizeLimits
from kmeans_core.errors import InputError
from kmeans_core.metrics import METRICS, Metric, MetricName
from kmeans_core.preprocessing.steps.shape import POINTS_PER_CLUSTER, SAMPLE_POINTS

STARTS_PER_SEARCH = 10  # One search does at least as well as this many starts; see the benchmarks.


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A drop-in for `sklearn.cluster.KMeans`, with other metrics and limits on the sizes.

    Parameters
    ----------
    n_init : "auto" or int
        "auto" runs one search for a low cost, and a number above 1 runs ceil(n_init / 10) searches.
        With 1, or with centres given as `init`, there is a single textbook run.
    init : str, array or callable
        As in scikit-learn, and also "farthest" or "uniform".
    metric : "euclidean", "manhattan", "cosine" or "mahalanobis"
        Mahalanobis is learned with the clusters. `inertia_` and `score` are costs in the metric.
    min_size, max_size : float or None
        Limits on each cluster's total weight; a value below 1 is a share.
    verbose, copy_x, algorithm
        Have no effect. X is never changed, and sparse X is converted to dense.
    n_clusters, max_iter, tol, random_state
        As in scikit-learn.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    offsets_ : array or None
        If the size limits bind, what `predict` adds to a row's cost at each centre.
    whitening_ : array or None
        Under "mahalanobis", distances are Euclidean between rows of `X @ whitening_`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "init": [StrOptions(set(INITS)), callable, "array-like"],
        "n_init": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"})],
        "metric": [StrOptions(set(METRICS))],
        "min_size": [Interval(Real, 0, None, closed="left"), None],
        "max_size": [Interval(Real, 0, None, closed="neither"), None],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | RandomState | None = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: MetricName = "euclidean",
        min_size: float | None = None,
        max_size: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.min_size = min_size
        self.max_size = max_size

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        self._validate_params()
        given, k = self._checked(X, reset=True), self.n_clusters
        if len(given) < k:
            raise InputError(f"n_samples={len(given)} should be >= n_clusters={k}.")
        weights = _check_sample_weight(sample_weight, given, dtype=np.float64)
        random = check_random_state(self.random_state)
        self.whitening_ = None
        if METRICS[self.metric].learned:
            sample = random.permutation(np.flatnonzero(weights))
            sample = sample[: max(SAMPLE_POINTS, POINTS_PER_CLUSTER * k)]
            self.whitening_ = shape_map(given[sample].astype(float), weights[sample], k)
        rows = self._whitened(given)

        fit = self._free_fit(given, rows, weights, random)
        if self.min_size or self.max_size:
            fit = self._limited_fit(rows, weights, fit, random)
        # With too few distinct rows, the spare clusters repeat centres and stay empty.
        centers = np.resize(fit.centers, (k, rows.shape[1]))
        if self.whitening_ is not None:
            centers = centers @ np.linalg.inv(self.whitening_)
        # Size limits put borders so near rows that rounding the centres could reassign them.
        self.cluster_centers_ = centers.astype(given.dtype) if fit.offsets is None else centers
        self.offsets_ = fit.offsets
        self.labels_, self.inertia_ = fit.labels, fit.cost
        self.n_iter_ = min(max(fit.plain.n_iter, fit.n_iter) + 1, self.max_iter)
        return self

    def predict(self, X: ArrayLike) -> Labels:
        return self._nearest(self._checked(X)).labels

    def transform(self, X: ArrayLike) -> NDArray[np.floating]:
        """Each row's distance to each centre."""
        given = self._checked(X)
        centers = self._whitened(self.cluster_centers_)
        distances = pairwise_distances(self._whitened(given), centers, self._geometry.name)
        return np.asarray(distances, given.dtype)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The cost of X, negated so that higher is better."""
        given = self._checked(X)
        costs = self._nearest(given).distances ** self._geometry.cost_power
        return -float(_check_sample_weight(sample_weight, given, dtype=np.float64) @ costs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _geometry(self) -> Metric:
        return METRICS[METRICS[self.metric].geometry]

    def _checked(self, X: ArrayLike, reset: bool = False) -> NDArray[Any]:
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        return np.asarray(X.toarray() if sparse.issparse(X) else X)  # type: ignore[union-attr]

    def _whitened(self, X: ArrayLike) -> Floats:
        """Map rows or centres into the space in which distances are measured."""
        X = np.ascontiguousarray(X, np.float64)
        return X if self.whitening_ is None else project(X, self.whitening_)

    def _nearest(self, given: NDArray[Any]) -> Nearest:
        rows, centers = self._whitened(given), self._whitened(self.cluster_centers_)
        return nearest_two(rows, centers, metric=self._geometry.name, offsets=self.offsets_)

    def _free_fit(self, given: Floats, rows: Floats, weights: Floats, random: RandomState) -> Fit:
        """The fit without size limits. `rows` are the `given` ones, whitened."""
        k, init = self.n_clusters, self.init
        # scikit-learn's tol bounds centre shifts and ours the relative fall in cost. Scaled like
        # this, ours is at least as strict.
        options: dict[str, Any] = {"tol": self.tol / (k * rows.shape[1]), "weights": weights}
        options |= {"metric": self._geometry.name, "max_iter": self.max_iter}
        if not isinstance(init, str):
            start = np.asarray(init(given, k, random_state=random) if callable(init) else init)
            if start.shape != (k, rows.shape[1]):
                raise InputError(f"init has the shape {start.shape}, not {(k, rows.shape[1])}.")
            if not callable(init) or self.n_init == 1:
                return lloyd(rows, self._whitened(start), **options)
            options["init"] = self._whitened(start)
        else:  # scikit-learn's k-means++ is the greedy one.
            options["init"] = "greedy-k-means++" if init == "k-means++" else init
        searches = 1 if isinstance(self.n_init, str) else math.ceil(self.n_init / STARTS_PER_SEARCH)
        seeds = random.randint(2**31 - 1, size=searches)

        def cheapest(k: int) -> Fit:
            fits = (
                kmeans(rows, k, seed=seed, search=self.n_init != 1, **options) for seed in seeds
            )
            return min(fits, key=lambda fit: fit.cost)

        try:
            return cheapest(k)
        except InputError:
            distinct = count_distinct(scale_rows(rows, weights, self._geometry, 1), k)
            if distinct == k or self.min_size or self.max_size:
                raise
        message = f"Number of distinct clusters ({distinct}) found smaller than n_clusters ({k})."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        options["init"] = "farthest"
        return cheapest(distinct)

    def _limited_fit(self, rows: Floats, weights: Floats, free: Fit, random: RandomState) -> Fit:
        """Bring the `free` fit within the size limits. The fitter needs the rows shuffled."""
        limits = SizeLimits.of(self.min_size, self.max_size, weights, bool((weights != 1).any()))
        limits.check(weights, self.n_clusters)
        generator, metric = np.random.default_rng(random.randint(2**31 - 1)), self._geometry
        order = generator.permutation(len(rows))
        shuffled = Lloyd(Points.of(rows[order]), weights[order], metric)
        rule = LloydRule(metric.center == "median", self.max_iter).eased(len(rows))
        limited = LimitedFitter(shuffled, limits, rule, generator)
        fit = limited.fit(shuffled.placed(free), search=self.n_init != 1)
        return replace(fit, labels=fit.labels[order.argsort()])
