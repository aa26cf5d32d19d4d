"""The runs of several starts over the same seeds, and what they add up to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from kmeans_core.comparing.judgement import SAME_COST, Judgement, judge
from kmeans_core.engine import Init
from kmeans_core.engine.options import Floats, check_option

Rank = Literal["best", "typical", "worst"]
RANKS: tuple[Rank, ...] = get_args(Rank)
BAND = (10, 50, 90)  # percentiles


@dataclass(frozen=True, slots=True, eq=False)
class TrialRun:
    """One textbook run. `costs` has the start's cost, then one an iteration."""

    init: Init
    seed: int
    costs: Floats
    seconds: float  # seeding included
    converged: bool


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each start's runs, one a seed, in the order of the seeds."""

    by_init: dict[Init, tuple[TrialRun, ...]]

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.table.to_string()}"

    @property
    def inits(self) -> tuple[Init, ...]:
        return tuple(self.by_init)

    @property
    def seed_count(self) -> int:
        return len(self.by_init[self.inits[0]])

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row a run: init, seed, start_cost, cost, n_iter, seconds."""
        rows = [
            (run.init, run.seed, run.costs[0], run.costs[-1], len(run.costs) - 1, run.seconds)
            for runs in self.by_init.values()
            for run in runs
        ]
        columns = ["init", "seed", "start_cost", "cost", "n_iter", "seconds"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def best_cost(self) -> float:
        return float(self.runs["cost"].min())

    @property
    def unconverged(self) -> int:
        """How many runs hit the iteration limit or a cycle."""
        return sum(not run.converged for runs in self.by_init.values() for run in runs)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a start. Start cost, iterations and seconds are medians.

        `reached_best` is the share of runs within 0.1% of the lowest cost of any run.
        """
        runs = self.runs.assign(reached=self.runs["cost"] <= self._lowest_alike)
        return runs.groupby("init", sort=False).agg(
            start_cost=("start_cost", "median"),
            best=("cost", "min"),
            mean=("cost", "mean"),
            median=("cost", "median"),
            worst=("cost", "max"),
            n_iter=("n_iter", "median"),
            seconds=("seconds", "median"),
            reached_best=("reached", "mean"),
        )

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

    def iterations(self, init: Init) -> Floats:
        return np.array([len(run.costs) - 1.0 for run in self.by_init[init]])

    def cost_band(self, init: Init) -> Floats:
        """The `BAND` percentiles of the cost (3, iterations + 1). A finished run holds its cost."""
        runs = self.by_init[init]
        costs = np.empty((len(runs), int(self.runs["n_iter"].max()) + 1))
        for row, run in zip(costs, runs, strict=True):
            row[:] = run.costs[-1]
            row[: len(run.costs)] = run.costs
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

    @property
    def _lowest_alike(self) -> float:
        return self.best_cost * (1 + SAME_COST)
