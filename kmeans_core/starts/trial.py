"""Running several starts over the same seeds, on the same rows and under the same rules."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS, Fit, Init, kmeans, warm_up
from kmeans_core.engine.inputs import as_matrix, as_weights, check_option, check_whole
from kmeans_core.errors import InputError
from kmeans_core.memory import Memo
from kmeans_core.metrics import Center, MetricName
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.matrix_fit import engine_points, fit_matrix
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, silent
from kmeans_core.starts.comparison import Candidates, Comparison, RunRecord
from kmeans_core.starts.judgement import FEWEST_SEEDS
from kmeans_core.threads import run_side_by_side
from kmeans_core.workspace import Workspace

DEFAULT_INITS: tuple[Init, Init] = ("random", "k-means++")
DEFAULT_SEEDS = 30
SEED_COUNTS = (FEWEST_SEEDS, 30, 100, 200, 500, 1000)
MOST_QUICK_SEEDS = 200  # enough to see a start that fails once in fifty runs
QUICK_WORK = 1.5e8  # the seeds × points × k × coordinates that two starts run in about a second

_compile_once = cache(warm_up)


@dataclass(frozen=True)
class Start:
    """Where a run begins: on `rows` (positions in the table) first, then where `init` picks."""

    init: Init
    seed: int = 0
    rows: tuple[int, ...] = ()

    def applied_to(self, settings: Settings) -> Settings:
        """The settings whose fit is this run."""
        plain = replace(settings, search=False, numbering=(), edits=())
        return replace(plain, init=self.init, seed=self.seed, start_rows=self.rows[: settings.k])


@dataclass(frozen=True, eq=False)
class Trial:
    """Runs that differ only in their start. `compare` reuses the runs that are already made."""

    fit: Callable[[Start, Progress], Fit]
    candidates: Candidates
    runs: dict[Start, RunRecord] = field(default_factory=dict)

    def compare(
        self, inits: Sequence[Init], seeds: Sequence[int], progress: Progress = silent
    ) -> Comparison:
        # Starts take turns, so that a busy moment on the computer slows them all alike.
        wanted = [Start(init, seed) for seed in seeds for init in inits]
        if missing := [start for start in wanted if start not in self.runs]:
            _compile_once()
            run_side_by_side([partial(self._record, start) for start in missing], progress)
        return self._comparison(inits, seeds)

    def so_far(self, inits: Sequence[Init], seeds: Iterable[int]) -> Comparison | None:
        """A partial result during `compare`: the first seeds that every start has finished."""
        done = list(takewhile(lambda s: all(Start(i, s) in self.runs for i in inits), seeds))
        return self._comparison(inits, done) if done else None

    def _comparison(self, inits: Sequence[Init], seeds: Sequence[int]) -> Comparison:
        runs = {init: tuple(self.runs[Start(init, seed)] for seed in seeds) for init in inits}
        return Comparison(runs, self.candidates)

    def _record(self, start: Start, progress: Progress) -> None:
        self.run(start, progress)  # Its fit, which has an entry for every row, is not kept.

    def run(self, start: Start, progress: Progress) -> Fit:
        """One run, whose figures are kept for `compare`."""
        began = time.perf_counter()
        fit = self.fit(start, progress)
        seconds = time.perf_counter() - began
        costs = np.array([step.cost for step in fit.history])
        run = RunRecord(start.init, start.seed, fit.plain.start, costs, seconds, fit.converged)
        self.runs.setdefault(start, run)
        progress(1.0)
        return fit


def compare_inits(
    X: ArrayLike | Clustering,
    k: int | None = None,
    *,
    inits: Iterable[Init] = DEFAULT_INITS,
    seeds: Iterable[int] | int = range(DEFAULT_SEEDS),
    metric: MetricName = "euclidean",
    center: Center | None = None,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: ArrayLike | None = None,
    search: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Run each start once per seed, on the same rows X (n, d) and under the same stopping rule.

    Each run is that of `kmeans(X, k, init=init, seed=seed, search=False)`. `seeds` may be a
    count. Runs share the computer's cores, one core per run, and compilation is not timed. Given
    a `Clustering` for X, the runs are on its prepared rows and under its settings.
    """
    if search:
        raise InputError("A search would hide what the start did. Compare with search=False.")
    names = [inits] if isinstance(inits, str) else inits
    numbers = seeds if isinstance(seeds, Iterable) else range(check_whole("seeds", seeds, 1))
    inits = list(dict.fromkeys(check_option("init", name, INITS) for name in names))
    seeds = list(dict.fromkeys(check_whole("Each seed", seed) for seed in numbers))
    if not (inits and seeds):
        raise InputError("A comparison needs at least one start in inits and one seed in seeds.")
    if isinstance(X, Clustering):
        settings = X.settings if k is None else replace(X.settings, k=k)
        return trial_of(X.matrix, settings).compare(inits, seeds, progress)
    if k is None:
        raise InputError("Give k, the number of clusters.")
    rows = as_matrix(X)
    counts = None if weights is None else as_weights(weights, len(rows))
    run = partial(kmeans, metric=metric, center=center, max_iter=max_iter, tol=tol, weights=counts)

    def fit(start: Start, report: Progress) -> Fit:
        return run(rows, k, init=start.init, seed=start.seed, search=False, progress=report)

    return Trial(fit, Candidates(rows, slice(None), counts, metric)).compare(inits, seeds, progress)


def trial_of(matrix: Matrix, settings: Settings) -> Trial:
    """The trial of a prepared table. Its runs are the Cluster page's own fits, without a search."""
    # Settings that differ only in their start share one store of runs.
    shared = replace(Start("random").applied_to(settings), labels=(), center=settings.center_type)
    runs: dict[Start, RunRecord] = matrix.memo.get("trials", lambda: Memo(16)).get(shared, dict)
    eligible, weights = engine_points(matrix, settings.k)
    metric = settings.distance.geometry
    candidates = Candidates(roughly_filled(matrix), eligible, weights, metric, matrix.point_rows)

    def fit(start: Start, report: Progress) -> Fit:
        return fit_matrix(matrix, start.applied_to(shared), report)

    return Trial(fit, candidates, runs)


def quick_seeds(matrix: Matrix, k: int) -> int:
    """How many seeds run in about a second. It is estimated from work, so it never varies."""
    points, width = matrix.X.shape
    work = points * k * (width + 8)  # A point costs about 8 coordinates besides its own.
    most = min(MOST_QUICK_SEEDS, QUICK_WORK / work)
    return max((count for count in SEED_COUNTS if count <= most), default=FEWEST_SEEDS)


def search_cost(workspace: Workspace, settings: Settings, progress: Progress = silent) -> float:
    """The cost that the default search reaches."""
    default = replace(settings, init="k-means++", start_rows=(), search=True, edits=())
    return workspace.fitted(default, progress).fit.cost
