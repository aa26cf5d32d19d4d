"""The runs of several starts over the same seeds: their picks, and their summary statistics."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.engine import Init, LazyMatrix
from kmeans_core.engine.inputs import array_metric, check_option, scale_rows
from kmeans_core.engine.points import Picks
from kmeans_core.engine.seeding import pick_odds
from kmeans_core.errors import InputError
from kmeans_core.metrics import MetricName
from kmeans_core.starts.judgement import (
    CLEARLY_WORSE,
    SAME_COST,
    Judgement,
    failure_sentence,
    judge,
)
from kmeans_core.tables.statistics import Floats, Integers

Rank = Literal["best", "typical", "worst"]
RANKS: tuple[Rank, ...] = get_args(Rank)
BAND = (10, 50, 90)  # percentiles


@dataclass(frozen=True, eq=False)
class Pick:
    """One draw of a start centre."""

    point: int  # the position in X of the centre
    chance: float  # the probability of drawing this point, or one equal to it
    odds: NDArray[np.float32]  # each point's chance, just before the draw


@dataclass(frozen=True, eq=False)
class Candidates:
    """What start centres are drawn from: the points `X[eligible]`, by their `weights`."""

    X: Floats | LazyMatrix
    eligible: Picks
    weights: Floats | None
    metric: MetricName
    point_rows: Integers | None = None  # each point's row in the table; None for an array

    def picks(self, start: Floats, init: Init) -> Iterator[Pick]:
        """The draw behind each centre of `start`. A uniform start picks no rows, and has none."""
        if init == "uniform":
            return
        X, points = self.X[self.eligible], np.arange(len(self.X))[self.eligible]
        rows = scale_rows(X, self.weights, array_metric(self.metric), 1)
        for center, chances in zip(start, pick_odds(rows, start, init), strict=True):
            equal = np.flatnonzero(X[:, 0] == center[0])
            equal = equal[(X[equal] == center).all(axis=1)]
            odds = np.zeros(len(self.X), np.float32)
            odds[points] = chances
            # A row that the analyst chose need not be among those that the engine was given.
            point = points[equal[chances[equal].argmax()]] if len(equal) else -1
            yield Pick(int(point), float(chances[equal].sum()), odds)

    def row_of(self, pick: Pick) -> int:
        return pick.point if self.point_rows is None else int(self.point_rows[pick.point])


@dataclass(frozen=True, slots=True, eq=False)
class RunRecord:
    """The figures of one textbook run. `costs` has the start's cost, then one per iteration."""

    init: Init
    seed: int
    start: Floats  # the centres, in the order picked
    costs: Floats
    seconds: float  # seeding included
    converged: bool


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each start's runs, one per seed, in the order of the seeds."""

    by_init: dict[Init, tuple[RunRecord, ...]]
    candidates: Candidates

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.verdict}\n\n{self.table.to_string()}"

    @property
    def inits(self) -> tuple[Init, ...]:
        return tuple(self.by_init)

    @property
    def seed_count(self) -> int:
        return len(self.by_init[self.inits[0]])

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per run: init, seed, start_cost, cost, n_iter, seconds."""
        rows = [
            (run.init, run.seed, run.costs[0], run.costs[-1], len(run.costs) - 1, run.seconds)
            for runs in self.by_init.values()
            for run in runs
        ]
        columns = ["init", "seed", "start_cost", "cost", "n_iter", "seconds"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def best_cost(self) -> float:
        return float(self.runs["cost"].min())

    @property
    def unconverged(self) -> int:
        """How many runs hit the iteration limit or a cycle."""
        return sum(not run.converged for runs in self.by_init.values() for run in runs)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per start. Start cost, iterations and seconds are medians.

        `reached_best` is the share of runs within 0.1% of the lowest cost of any run, `ends_worse`
        the share over 2% above it, and `worse_by` the median excess of those.
        """
        excess = (self.runs["cost"] - self.best_cost) / (self.best_cost or 1.0)
        worse = excess > CLEARLY_WORSE
        runs = self.runs.assign(reached=excess <= SAME_COST, worse=worse, by=excess.where(worse))
        return runs.groupby("init", sort=False).agg(
            start_cost=("start_cost", "median"),
            best=("cost", "min"),
            mean=("cost", "mean"),
            median=("cost", "median"),
            worst=("cost", "max"),
            n_iter=("n_iter", "median"),
            seconds=("seconds", "median"),
            reached_best=("reached", "mean"),
            ends_worse=("worse", "mean"),
            worse_by=("by", "median"),
        )

    @property
    def summary(self) -> str:
        """How often each start ends clearly worse than the best run, and by how much."""
        return failure_sentence({init: self.excesses(init) for init in self.inits})

    @property
    def verdict(self) -> str:
        """Which start ends at the lower cost, if any clearly does, with a confidence interval."""
        return self.judgement.cost

    @cached_property
    def judgement(self) -> Judgement:
        return judge(
            {init: self.final_costs(init) for init in self.inits},
            {init: self.iterations(init) for init in self.inits},
        )

    def final_costs(self, init: Init) -> Floats:
        return np.array([run.costs[-1] for run in self.by_init[init]])

    def excesses(self, init: Init) -> Floats:
        """How far each run's final cost is above the best cost, as a share of the best cost."""
        return np.asarray((self.final_costs(init) - self.best_cost) / (self.best_cost or 1.0))

    def picks(self, init: Init, seed: int) -> pd.DataFrame:
        """One run's start, by pick: the position of the `row`, and the `chance` that it had."""
        picks = [(self.candidates.row_of(pick), pick.chance) for pick in self._picks(init, seed)]
        index = pd.RangeIndex(1, len(picks) + 1, name="pick")
        return pd.DataFrame(picks, index, ["row", "chance"])

    def odds(self, init: Init, seed: int) -> pd.DataFrame:
        """Each row's chance (down) at each pick of one run (across)."""
        odds = {number: pick.odds for number, pick in enumerate(self._picks(init, seed), 1)}
        return pd.DataFrame(odds, self.candidates.point_rows).sort_index()

    def iterations(self, init: Init) -> Floats:
        return np.array([len(run.costs) - 1.0 for run in self.by_init[init]])

    def cost_band(self, init: Init) -> Floats:
        """The `BAND` percentiles of the cost (3, iterations + 1). A finished run holds its cost."""
        steps = np.arange(self.runs["n_iter"].max() + 1)
        costs = [run.costs.take(steps, mode="clip") for run in self.by_init[init]]
        return np.asarray(np.percentile(costs, BAND, axis=0))

    def seed_of(self, init: Init, rank: Rank) -> int:
        """The seed of a start's best, typical or worst run, by final cost and then iterations.

        Of the runs that end at the median cost, the typical one is nearest the median iterations.
        """
        check_option("init", init, self.inits)
        check_option("rank", rank, RANKS)
        costs, iterations = self.final_costs(init), self.iterations(init)
        if rank == "typical":
            median = np.quantile(costs, 0.5, method="lower")
            gaps = np.abs(costs - median)
            keys = gaps, np.abs(iterations - np.median(iterations)), gaps > SAME_COST * median
            return self.by_init[init][int(np.lexsort(keys)[0])].seed
        # Equal clusters can differ in the last digits of their cost.
        order = np.lexsort((iterations, np.round(costs / (costs.max() or 1.0), 10)))
        return self.by_init[init][int(order[0 if rank == "best" else -1])].seed

    def telling_seed(self, init: Init, rival: Init) -> int:
        """The seed of a run that shows how a start differs from its rival, if it does.

        For a start that costs more on average and ends badly no less often, that is the median of
        its runs that end clearly worse than the rival usually does. Otherwise it is a typical run.
        """
        costs, rival_costs = self.final_costs(init), self.final_costs(rival)
        usual = np.quantile(rival_costs, 0.5, method="lower")
        worse = np.flatnonzero(costs > usual * (1 + CLEARLY_WORSE))
        failures = self.table["ends_worse"]
        if not len(worse) or costs.mean() <= rival_costs.mean() or failures[init] < failures[rival]:
            return self.seed_of(init, "typical")
        median = int(worse[np.argsort(costs[worse])[(len(worse) - 1) // 2]])
        return self.by_init[init][median].seed

    def _picks(self, init: Init, seed: int) -> Iterator[Pick]:
        check_option("init", init, self.inits)
        for run in self.by_init[init]:
            if run.seed == seed:
                return self.candidates.picks(run.start, init)
        raise InputError(f"Seed {seed!r} is not among those that were run.")
