"""Limits on a cluster's size, and the fit that meets them (Bradley, Bennett and Demiriz, 2000).

Assigning the rows is then a transport problem. From one iteration to the next its offsets change
little, so only the rows near a border take part, each with the few clusters that it is near. What
counts as near is set by each offset's *reach*, which is how far it is expected to move.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.iteration import LARGE_TABLE, Assignment, Fit, Lloyd, LloydRule, fill_blanks
from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.distances import TIE
from kmeans_core.engine.kernels.transport import Options, Transport, solve_transport
from kmeans_core.engine.nearest import near_options
from kmeans_core.engine.points import Points
from kmeans_core.engine.reduction import fair_points
from kmeans_core.engine.search import search_samples
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_LIMITED_CELLS
from kmeans_core.metrics import Metric
from kmeans_core.progress import Progress, part, silent
from kmeans_core.wording import counted, number

ROUNDING = 1e-12  # the rounding error allowed in a sum of weights, relative to the total
SAMPLE_POINTS, POINTS_PER_CLUSTER = 3_000, 50  # minimum size of the search's first sample
SAMPLE_GROWTH = 8  # Each sample is this many times the size of the one before.
# The search makes SEARCH_WORK / (points × k) tries, clipped to the range TRIES.
TRIES, SEARCH_WORK = (3, 24), 600_000
ATTEMPTS, ATTEMPT_WORK = (40, 600), 10_000_000  # likewise, for attempts to avoid split rows
SAFE_SIZE = 1e140  # Centres must be within this factor of 1, as offsets are in squared units.
NUDGES = (1e-6, 0.3)  # how far the first and last attempts move centres, relative to their spread
CLEARANCE = 1e-9  # the margin for rounding between a row and a border, relative to a typical cost
# The first and the least reach, as shares of a typical cost. Too short a reach costs another pass
# over the rows, and too long a one more options; the result is the same.
FIRST_REACH, LEAST_REACH = 0.02, 1e-4
GROWTH = 3  # A reach that proves too short is multiplied by this.
OVERREACH = 3  # reaches that an offset may move on a large table, so that most steps take one pass
MAX_PASSES = 600  # By then a growing reach has crossed most of the range of a float.


@dataclass(frozen=True)
class SizeLimits:
    """The least and the most that a cluster may hold, in rows or, if `weighted`, in weight."""

    low: float
    high: float
    total: float
    whole: bool  # whether every size is a whole number
    weighted: bool

    @classmethod
    def of(
        cls, min_size: float | None, max_size: float | None, weights: Floats, weighted: bool
    ) -> Self:
        """The limits for points of these weights. A size below 1 is a share of the total."""
        total, whole = float(weights.sum()), not (weights % 1).any()
        given = min_size or 0.0, max_size or math.inf
        low, high = (size * total if size < 1 else size for size in given)
        high = min(high, total)
        if whole:
            low, high = math.ceil(low - ROUNDING * total), math.floor(high + ROUNDING * total)
        return cls(low, high, total, whole, weighted)

    def breaches(self, sizes: Floats) -> Floats:
        """By how much each cluster is too small, and by how much too large (2, k)."""
        beyond = np.array([self.low - sizes, sizes - self.high])
        return np.where(beyond > self.slack, beyond, 0.0)

    def are_met(self, sizes: Floats) -> bool:
        return bool(sizes.all() and not self.breaches(sizes).any())

    @property
    def shares(self) -> tuple[float, float]:
        return self.low / self.total, self.high / self.total

    @property
    def slack(self) -> float:
        """By how much a size may miss a limit through rounding alone."""
        return 0.0 if self.whole else ROUNDING * self.total

    def written(self, size: float) -> str:
        return f"a weight of {number(size, 6)}" if self.weighted else counted(round(size), "row")

    def __str__(self) -> str:
        if not self.low:
            return f"at most {self.written(self.high)}"
        if self.high >= self.total:
            return f"at least {self.written(self.low)}"
        span = " to ".join(dict.fromkeys(number(end, 6) for end in (self.low, self.high)))
        return f"a weight of {span}" if self.weighted else f"{span} rows"

    def check(self, weights: Floats, k: int) -> None:
        """Refuse limits that no k clusters of points with these weights could meet."""
        low, high, total, slack = self.low, self.high, self.total, self.slack
        written, clusters, even = self.written, counted(k, "cluster"), total / k
        least, most = (math.floor(even), math.ceil(even)) if self.whole else (even, even)
        if k * low > total + slack:
            raise InputError(
                f"{clusters} of at least {written(low)} would take {k} × {number(low, 6)} = "
                f"{number(k * low, 6)}, but the table has {written(total)}. "
                f"Lower the minimum to {number(least, 6)} or less, or lower k."
            )
        if k * high < total - slack:
            raise InputError(
                f"{clusters} of at most {written(high)} would hold {k} × {number(high, 6)} = "
                f"{number(k * high, 6)}, but the table has {written(total)}. "
                f"Raise the maximum to {number(most, 6)} or more, or raise k."
            )
        if weights.max() > high + slack:
            raise InputError(
                f"{self._unsplittable(weights)} That is past the maximum of {number(high, 6)}. "
                "Raise it."
            )
        heavy = weights[weights > low]
        if (left := total - heavy.sum()) < (k - len(heavy)) * low - slack:
            others = k - len(heavy)
            raise InputError(
                f"{self._unsplittable(weights)} That leaves {number(left, 6)} for "
                f"{counted(others, 'other cluster')}, which would take {others} × {number(low, 6)} "
                f"= {number(others * low, 6)}. Lower the minimum, or k."
            )
        if len(weights) * k > MAX_LIMITED_CELLS:
            raise InputError(
                f"With size limits, {len(weights):,} distinct rows can have at most "
                f"{MAX_LIMITED_CELLS // len(weights)} clusters. Lower k, or drop the limits."
            )

    def not_found(self, weights: Floats, closest: Floats) -> InputError:
        """The error for limits that pass `check`, when no fit was found that meets them."""
        why = self._unsplittable(weights) if weights.max() > 1 or self.weighted else ""
        return InputError(
            f"No borders were found that give every cluster {self}: the closest gave from "
            f"{number(closest.min(), 6)} to {number(closest.max(), 6)}. "
            f"{why or 'Rows that lie on one border stay together.'} Widen the limits."
        )

    def _unsplittable(self, weights: Floats) -> str:
        """A sentence on the heaviest point, which no border can divide."""
        what = "A row is never split, and equal" if self.weighted else "Equal"
        return (
            f"{what} rows share a cluster: the largest such set has {self.written(weights.max())}."
        )


def even_limits(weights: Floats, k: int) -> tuple[float, float]:
    """The tightest limits that leave room for the heaviest point, which cannot be split."""
    total, heaviest = float(weights.sum()), float(weights.max())
    if k == 1:
        return 0, math.ceil(total)
    if (weights % 1).any():  # Return shares, since a limit below 1 is read as a share.
        low, high = 1 / k - heaviest / total, 1 / k + heaviest / total
        return max(0, math.floor(1e4 * low) / 1e4), min(0.9999, math.ceil(1e4 * high) / 1e4)
    return max(0, math.floor(total / k - heaviest + 1)), math.ceil(total / k + heaviest - 1)


class Allocation(NamedTuple):
    """The cheapest way to meet the limits if rows could be split. A split row has one label."""

    labels: Labels
    costs: Floats  # each row's cost at its label
    cost: float
    offsets: Floats
    options: Options  # those of the border rows, which took part in the transport problem


class LimitedLloyd(Lloyd):
    """The general loop, with an assignment step that enforces size limits.

    `low` and `high` are the limits on a cluster's share of the weight.
    """

    def __init__(
        self, points: Points, weights: Floats, metric: Metric, low: float, high: float
    ) -> None:
        super().__init__(points, weights, metric)
        self._limits = np.array([[low], [high]]) * self.weights.sum()
        self._reach: Floats | None = None
        self._typical_cost = 1.0

    def limits(self, k: int) -> Floats:
        """(2, k): each cluster's least and most weight."""
        return np.repeat(self._limits, k, axis=1)

    def assign(self, centers: Floats, offsets: Floats | None = None) -> Assignment:
        overreach = OVERREACH if len(self.weights) > LARGE_TABLE else 1
        allocation = self.allocate(centers, offsets, self.limits(len(centers)), overreach)
        distances = allocation.costs ** (1 / self.metric.cost_power)
        return Assignment(allocation.labels, distances, allocation.cost, allocation.offsets)

    def allocate(
        self, centers: Floats, guess: Floats | None, limits: Floats, overreach: float = 1
    ) -> Allocation:
        """The cheapest way to share the rows among these centres within `limits` (2, k).

        The `guess` of the offsets affects only the speed. With an `overreach` above 1 the limits
        are still met, but a few rows may not be placed optimally.
        """
        offsets = start = np.zeros(len(centers)) if guess is None else guess
        reach = self._first_reach(centers, offsets) if self._reach is None else self._reach
        for _ in range(MAX_PASSES):
            allocation, transport = self._allocate_within(centers, offsets, reach, limits)
            shifts = allocation.offsets - offsets
            shifts -= np.median(shifts)  # Only their differences move rows.
            # If no offset has moved past its reach, no row could do better outside its options.
            too_short = transport.unmet | (np.abs(shifts) > overreach * reach)
            has_every_option = len(allocation.options.rows) == len(self.weights) * len(centers)
            if has_every_option or not (too_short | transport.stuck).any():
                break
            offsets = allocation.offsets - (shifts - shifts.clip(-GROWTH * reach, GROWTH * reach))
            reach = reach * np.select([too_short, transport.stuck], [GROWTH, GROWTH**0.4], 1)
        moves = allocation.offsets - start
        moves = np.abs(moves - np.median(moves))
        least = max(5 * np.median(moves), LEAST_REACH * self._typical_cost)
        self._reach = np.maximum(np.maximum(2 * moves, least), reach / 2)
        return allocation

    def separating_offsets(self, allocation: Allocation, random: Generator) -> Floats:
        """Offsets under which the rows have these labels, and none lies on a border.

        The Bellman-Ford algorithm finds them. Tied rows cannot be separated, and share a cluster.
        """
        (rows, clusters, costs, _), offsets = allocation.options, allocation.offsets
        slack = np.full((len(offsets), len(offsets)), np.inf)
        np.minimum.at(slack, (allocation.labels[rows], clusters), costs - allocation.costs[rows])
        np.fill_diagonal(slack, np.inf)
        least = CLEARANCE * (np.median(costs) if len(costs) else 0.0)
        if self.metric.directional:  # Under cosine the tie tolerance is absolute, not relative.
            least = max(least, 20 * TIE)
        clearance = least + CLEARANCE * (np.abs(offsets)[:, None] + np.abs(offsets))
        for _ in offsets:
            relaxed = np.minimum(offsets, (offsets + slack - clearance).min(axis=1))
            if (relaxed == offsets).all():
                break
            offsets = relaxed
        return np.asarray(offsets + 0.5 * least * random.random(len(offsets)))

    def _first_reach(self, centers: Floats, offsets: Floats) -> Floats:
        """Each offset's initial reach, which is longer for a cluster with a higher mean cost."""
        nearest = self.nearest(centers, offsets)
        costs, k = nearest.distances**self.metric.cost_power, len(centers)
        self._typical_cost = float(np.median(costs) or costs.mean() or 1.0)
        sums, counts = (np.bincount(nearest.labels, each, k) for each in (costs, None))
        return FIRST_REACH * (sums + self._typical_cost) / (counts + 1)

    def _allocate_within(
        self, centers: Floats, offsets: Floats, reach: Floats, limits: Floats
    ) -> tuple[Allocation, Transport]:
        """The cheapest allocation that uses only the options within reach."""
        labels, costs, listed = near_options(self.points, centers, self.metric, offsets, reach)
        rows, clusters, option_costs = listed
        amounts = np.where(clusters == labels[rows], self.weights[rows], 0.0)
        options = Options(rows, clusters, option_costs, amounts)
        transport = solve_transport(options, self.sizes(labels, len(centers)), offsets, limits)
        offsets = transport.offsets

        # A row goes where most of its weight is, and a row without weight where it is cheapest.
        scores = np.where(self.weights[rows] > 0, amounts, -option_costs - offsets[clusters])
        best = np.full(len(labels), -np.inf)
        np.maximum.at(best, rows, scores)
        chosen = np.flatnonzero(scores == best[rows])
        labels[rows[chosen]], costs[rows[chosen]] = clusters[chosen], option_costs[chosen]
        cost = float((self.weights * costs).sum() + (amounts * (option_costs - costs[rows])).sum())
        return Allocation(labels, costs, cost, offsets, options), transport


@dataclass(frozen=True, eq=False)
class LimitedFitter:
    """Turns a free fit, one without limits, into one that meets them.

    The points must be in random order.
    """

    free_lloyd: Lloyd
    limits: SizeLimits
    rule: LloydRule
    random: Generator

    def fit(self, free: Fit, search: bool, progress: Progress = silent) -> Fit:
        """A fit within the limits: `free` if it meets them, else a search or a continued run."""
        k = len(free.centers)
        if self.limits.are_met(self.free_lloyd.sizes(free.labels, k)):
            return free
        if not 1 / SAFE_SIZE < np.abs(free.centers).max() < SAFE_SIZE:
            raise InputError(
                "With size limits, numbers this large or small need scaling: turn it on."
            )
        samples = self._samples(k)
        if search:
            fits = self._search(samples, free, part(progress, 0, 0.9))
        else:
            fits = [self._continued(samples, free, part(progress, 0, 0.9))]
        fit = self._with_whole_rows(samples[-1], fits, part(progress, 0.9, 1))
        plain = free.plain if search else replace(free.plain, cost=fit.cost, n_iter=fit.n_iter)
        return replace(fit, plain=plain, free_cost=free.cost)

    def _samples(self, k: int) -> list[LimitedLloyd]:
        """Ever larger samples, and last all the points. Each gives the next a close start."""
        whole, shares = self.free_lloyd, self.limits.shares
        size, samples = max(SAMPLE_POINTS, POINTS_PER_CLUSTER * k), []
        while 2 * size < len(whole.weights):
            points, weights = fair_points(whole.weights, size)
            samples.append(LimitedLloyd(whole.points.take(points), weights, whole.metric, *shares))
            size *= SAMPLE_GROWTH
        return [*samples, LimitedLloyd(whole.points, whole.weights, whole.metric, *shares)]

    def _continued(self, samples: list[LimitedLloyd], free: Fit, progress: Progress) -> Fit:
        """The free run's history, continued under the limits until it stops."""
        whole, offsets = samples[-1], None
        for sample in samples:
            assigned = sample.assign(free.centers, offsets)
            offsets = assigned.offsets
        ended = whole.run(free.centers, self.rule.after(free.n_iter), progress, offsets)
        moved = math.ceil(min(whole.weights[assigned.labels != free.labels].sum(), 1e300))
        first, *later = ended.history
        return replace(ended, history=(*free.history, replace(first, reassigned=moved), *later))

    def _search(self, samples: list[LimitedLloyd], free: Fit, progress: Progress) -> list[Fit]:
        """The best few fits: from the free one, from new starts, and from small changes.

        Limits favour centres in dense regions, so new centres are rows drawn by weight.
        """
        k, whole = len(free.centers), self.free_lloyd
        tries = int(np.clip(SEARCH_WORK // (len(samples[0].weights) * k), *TRIES))
        odds = whole.weights / whole.weights.sum()
        rows = self.random.choice(len(odds), tries * k, p=odds)
        centers = free.centers[free.labels[rows]]
        drawn = np.split(fill_blanks(whole.points[rows], centers, whole.metric), tries)

        def propose(attempt: int, best: Fit, _: Progress) -> Floats:
            if not attempt % 3:
                return drawn[attempt]
            # A cluster that is held at its minimum is the likeliest to serve better elsewhere.
            centers, odds = best.centers.copy(), np.where(np.asarray(best.offsets) < 0, k + 1, 1)
            centers[self.random.choice(k, p=odds / odds.sum())] = drawn[attempt][0]
            return centers

        return search_samples(samples, free.centers, propose, tries, self.rule, progress)

    def _with_whole_rows(self, lloyd: LimitedLloyd, fits: list[Fit], progress: Progress) -> Fit:
        """The first of these fits to meet the limits when each row goes wholly to one cluster.

        A split row, a set of equal rows or a tie can carry a cluster past its limit. The next
        attempt then tightens that cluster's limit. Where there is no room for that, it moves the
        centres slightly, so that the borders pass through other rows.
        """
        limits = self.limits
        k, closest = len(fits[0].centers), np.array([0, np.inf])
        count = int(np.clip(ATTEMPT_WORK // (len(lloyd.weights) * k), *ATTEMPTS))
        centers, margins = [fit.centers for fit in fits], np.zeros((len(fits), 2, k))
        for attempt, nudge in enumerate(np.geomspace(*NUDGES, count)):
            progress(attempt / count)
            # The runners-up cost more, so only the second half of the attempts uses them.
            rank = attempt % len(fits) if 2 * attempt > count else 0
            fit, margin = fits[rank], margins[rank]
            low, high = aims = lloyd.limits(k) + margin * [[1], [-1]]
            if margin.any() and ((low > high).any() or not low.sum() <= limits.total <= high.sum()):
                margin[:], aims = 0, lloyd.limits(k)
                steps = self.random.normal(size=fit.centers.shape)
                centers[rank] = fit.centers + nudge * fit.centers.std(axis=0) * steps

            allocation = lloyd.allocate(centers[rank], fit.offsets, aims)
            offsets = lloyd.separating_offsets(allocation, self.random)
            last = replace(fit.history[-1], centers=centers[rank], offsets=offsets)
            fit = lloyd.placed(replace(fit, history=(*fit.history[:-1], last)))
            sizes = lloyd.sizes(fit.labels, k)
            breaches = limits.breaches(sizes)
            margin += np.where(breaches > 0, margin + breaches, 0)
            if limits.are_met(sizes):
                fit = lloyd.numbered(fit)  # Renumbering can move tied rows.
                if limits.are_met(lloyd.sizes(fit.labels, k)):
                    fit.history[-1].cost = float(lloyd.costs(fit.distances).sum())
                    return fit
            elif breaches.max() < limits.breaches(closest).max():
                closest = sizes
        raise limits.not_found(lloyd.weights, closest)
