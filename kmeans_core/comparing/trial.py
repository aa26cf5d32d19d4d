"""Running starts on equal terms."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core.clustering.fitting import roughly_filled
from kmeans_core.clustering.workspace import Workspace
from kmeans_core.comparing.comparison import Comparison, Run
from kmeans_core.engine import (
    INITS,
    Center,
    Fit,
    Init,
    Metric,
    checks,
    initial_centers,
    kmeans,
    lloyd,
    warm_up,
)
from kmeans_core.engine.options import Floats, check_option
from kmeans_core.errors import InputError
from kmeans_core.memo import Memo
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.progress import Progress, part, silent
from kmeans_core.settings import RunOptions, Settings
from kmeans_core.threads import run_side_by_side

DEFAULT_INITS: tuple[Init, Init] = ("random", "k-means++")
DEFAULT_SEEDS = 30

_compile_once = cache(warm_up)


@dataclass(frozen=True, eq=False)
class Trial:
    """All that the runs share: the data, k, metric and stopping rule. No run is made twice."""

    X: Floats
    k: int
    options: RunOptions
    weights: Floats | None
    memo: Memo = field(default_factory=lambda: Memo(12))
    _runs: dict[tuple[Init, int], Run] = field(default_factory=dict)

    def fit(
        self, init: Init, seed: int, first: Floats | None = None, progress: Progress = silent
    ) -> Fit:
        """One textbook run, with its centres in the order that they were picked."""
        centers = initial_centers(
            self.X,
            self.k,
            init=init,
            metric=self.options["metric"],
            seed=seed,
            weights=self.weights,
            first=first,
            progress=part(progress, 0, 0.2),
        )
        return lloyd(
            self.X, centers, weights=self.weights, progress=part(progress, 0.2, 1), **self.options
        )

    def compare(
        self, inits: Iterable[Init], seeds: Iterable[int], progress: Progress = silent
    ) -> Comparison:
        inits, seeds = tuple(inits), tuple(seeds)
        # Starts take turns, so that a busy moment on the computer slows them all alike.
        wanted = [(init, seed) for seed in seeds for init in inits]
        if missing := [key for key in wanted if key not in self._runs]:
            _compile_once()
            run_side_by_side([partial(self._run, key) for key in missing], progress)
        return Comparison({init: tuple(self._runs[init, seed] for seed in seeds) for init in inits})

    def _run(self, key: tuple[Init, int], progress: Progress) -> None:
        began = time.perf_counter()
        fit = self.fit(*key, progress=progress)
        seconds = time.perf_counter() - began
        costs = np.array([step.cost for step in fit.history])
        self._runs[key] = Run(*key, costs, seconds, fit.converged)
        progress(1.0)


def compare_inits(
    X: ArrayLike,
    k: int,
    *,
    inits: Iterable[Init] = DEFAULT_INITS,
    seeds: Iterable[int] | int = range(DEFAULT_SEEDS),
    metric: Metric = "euclidean",
    center: Center | None = None,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: ArrayLike | None = None,
    search: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Run each start once a seed, on the same rows X (n, d) and under the same stopping rule.

    Each run is that of `kmeans(X, k, init=init, seed=seed, search=False)`. `seeds` may be a
    count. Runs share the computer's cores, one core a run, and compilation is not timed.
    """
    if search:
        raise InputError("A search would hide what the start did. Compare with search=False.")
    starts: list[Init] = []
    for init in [inits] if isinstance(inits, str) else inits:
        check_option("init", init, INITS)
        starts.append(INITS[INITS.index(init)])
    if not isinstance(seeds, Iterable):
        checks.check_whole("seeds", seeds, 1)
    numbers = list(seeds if isinstance(seeds, Iterable) else range(seeds))
    for seed in numbers:
        checks.check_whole("Each seed", seed, 0)
    if not (starts and numbers):
        raise InputError("A comparison needs at least one start in inits and one seed in seeds.")
    rows = checks.as_matrix(X)
    counts = None if weights is None else checks.as_weights(weights, len(rows))
    options = RunOptions(metric=metric, center=center, max_iter=max_iter, tol=tol)
    trial = Trial(rows, k, options, counts)
    return trial.compare(dict.fromkeys(starts), dict.fromkeys(map(int, numbers)), progress)


def trial_of(matrix: Matrix, settings: Settings) -> Trial:
    """The trial of a prepared table. Blanks are filled once, so every run sees the same rows."""
    k, options = settings.k, settings.run_options
    trials = matrix.memo.get("trials", lambda: Memo(16))
    return trials.get(
        (k, *options.values()), lambda: Trial(roughly_filled(matrix), k, options, matrix.weights)
    )


def search_cost(workspace: Workspace, settings: Settings, progress: Progress = silent) -> float:
    """What the default search reaches on the very rows that the runs see."""
    matrix = workspace.matrix(settings)
    if not len(matrix.gappy):
        default = replace(settings, init="k-means++", start_rows=(), search=True)
        return workspace.fitted(default, progress).fit.cost
    # The Cluster page refills blanks as it fits, so its cost is on other rows than these.
    trial = trial_of(matrix, settings)
    search = partial(kmeans, trial.X, trial.k, weights=trial.weights, **trial.options)
    seed = settings.seed
    return trial.memo.get(("search", seed), lambda: search(seed=seed, progress=progress).cost)
