"""Two runs side by side: their picks, their steps, and the frames that show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering
from kmeans_core.engine import Fit, Iteration, Stop, nearest_two
from kmeans_core.memory import Memo
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.views import View, default_view, drawn_rows
from kmeans_core.progress import Progress, silent
from kmeans_core.starts.comparison import Comparison, Pick
from kmeans_core.starts.judgement import CLEARLY_WORSE, SAME_COST, start_title
from kmeans_core.starts.trial import Start, trial_of
from kmeans_core.tables.statistics import Floats, Integers, matched
from kmeans_core.threads import run_side_by_side
from kmeans_core.wording import INIT_TITLES, counted, number, percent, shortened

DRAWN_ROWS = 1_200  # a panel; more would make the animation stutter
SHOWN_ITERATIONS = 24
ALL_PICKS, FIRST_PICKS = 8, 6  # Past the first number, only so many picks get frames of their own.

# For the dog sample: farthest-first from Bullmastiff; Bullmastiff, Chihuahua and Boston Terrier.
WORKED_EXAMPLE = (Start("farthest", rows=(3,)), Start("random", rows=(3, 4, 1)))


@dataclass(frozen=True, eq=False)
class Lane:
    """One run, with its centres in the order picked."""

    start: Start
    title: str  # may hold the analyst's labels
    history: tuple[Iteration, ...]
    stop: Stop
    picks: tuple[Pick, ...]  # the first few
    size_ranks: Integers  # of each centre's cluster, the largest first: its label in the fit
    colors: Integers  # each centre's label in the picture
    counts: Memo = field(default_factory=lambda: Memo(1_000))  # of `Race.reassigned`

    @property
    def n_iter(self) -> int:
        return len(self.history) - 1

    @property
    def cost(self) -> float:
        return self.history[-1].cost

    @property
    def cost_rises(self) -> bool:
        """Whether a move ever raises the cost by more than rounding could."""
        rises = np.diff([step.cost for step in self.history])
        return bool(np.any(rises > 1e-6 * self.history[0].cost))

    def applied_to(self, settings: Settings) -> Settings:
        """The settings whose clusters are those of the last frame, in its colours."""
        numbering = self.colors[np.argsort(self.size_ranks)] + 1
        return replace(self.start.applied_to(settings), numbering=tuple(numbering.tolist()))


@dataclass(frozen=True)
class Frame:
    """A moment: the centres as of one iteration, and rows' clusters as of that or the last."""

    action: Literal["odds", "pick", "assign", "move"]
    picked: int  # how many centres there are so far
    moved: int = 0
    assigned: int | None = None  # None before any row has a cluster

    def within(self, lane: Lane) -> "Frame":
        """What this lane shows: a finished run holds still."""
        if self.assigned is None or self.moved <= lane.n_iter:
            return self
        return Frame("assign", self.picked, lane.n_iter, lane.n_iter)


@dataclass(frozen=True, eq=False)
class Race:
    clustering: Clustering  # the Cluster page's, which lends its colours
    lanes: tuple[Lane, ...]
    view: View
    rows: Integers  # the input rows that are drawn
    X: Floats  # their prepared coordinates

    @cached_property
    def iterations(self) -> list[int]:
        """The iterations that get frames: each run's last, and early ones more than late ones."""
        ends = [lane.n_iter for lane in self.lanes]
        shown = [0]
        for left in range(SHOWN_ITERATIONS, 0, -1):
            if shown[-1] < max(ends):  # Equal ratios for the rest of the way, but at least 1.
                ratio = (max(ends) / (shown[-1] or 1)) ** (1 / left)
                shown.append(max(shown[-1] + 1, int(shown[-1] * ratio + 1e-6)))
        return sorted({*shown, *ends})

    @cached_property
    def frames(self) -> list[Frame]:
        """The odds and the pick for each centre, then assigning rows and moving centres in turn."""
        k, frames = self.clustering.k, []
        for picked in range(shown_picks(k)):
            frames += [Frame("odds", picked), Frame("pick", picked + 1)]
        if shown_picks(k) < k:
            frames.append(Frame("pick", k))
        frames.append(Frame("assign", k, 0, 0))
        for before, after in pairwise(self.iterations):
            frames += [Frame("move", k, after, before), Frame("assign", k, after, after)]
        return frames

    @property
    def points(self) -> Integers:
        """Those of the drawn rows."""
        return np.asarray(self.clustering.matrix.row_points[self.rows])

    def labels(self, lane: Lane, iteration: int) -> Integers:
        """Each drawn row's centre, in the order picked."""
        return _nearest(self.clustering, lane, iteration, self.points)

    def placed(self, X: Floats, step: Iteration) -> Integers:
        """The centre of that step to which each of any points belongs."""
        metric = self.clustering.settings.distance.geometry
        nearest = nearest_two(X, step.centers, metric=metric, offsets=step.offsets)
        return nearest.labels.astype(np.intp)

    def row_odds(self, pick: Pick) -> Floats:
        """Each drawn row's chance. Equal rows are one point, and share its odds by weight."""
        matrix = self.clustering.matrix
        shares = matrix.row_weights[self.rows] / matrix.weights[self.points].clip(min=1e-300)
        return np.asarray(pick.odds[self.points] * shares)

    def reassigned(self, lane: Lane, since: int, until: int) -> int:
        """How many of the table's rows are in another cluster, whatever their weight."""
        matrix, weighted = self.clustering.matrix, self.clustering.settings.weight is not None
        if until == since + 1 and not weighted and not len(matrix.gappy):
            return lane.history[until].reassigned

        def count() -> int:
            before, after = (_nearest(self.clustering, lane, at) for at in (since, until))
            return int((before != after)[matrix.row_points[matrix.row_points >= 0]].sum())

        return lane.counts.get((since, until), count)

    @property
    def account(self) -> str:
        """How the two runs ended."""
        left, right = self.lanes
        if np.array_equal(left.history[0].centers, right.history[0].centers):
            return "Both sides start from the same centres, so they are one run. Try another seed."
        steps = counted(left.n_iter, "iteration")
        paces = f"They take {steps} on the left and {right.n_iter:,} on the right."
        if left.n_iter == right.n_iter:
            paces = f"Each takes {steps}."
        low, high = sorted((left.cost, right.cost))
        if high <= low * (1 + SAME_COST):
            nearly = "" if number(low, 6) == number(high, 6) else "about "
            return f"Both runs end at a cost of {nearly}{number(low, 6)}. {paces}"
        side = "left" if left.cost < right.cost else "right"
        gap = percent(1 - low / high)
        return f"The {side} run ends at a cost {gap} lower. {paces}"

    @property
    def notes(self) -> list[str]:
        """What is projected, sampled, skipped, left out or filled."""
        matrix, notes = self.clustering.matrix, []
        if self.view.explained is not None:
            share = percent(self.view.explained)
            notes.append(f"The axes blend all features, and show {share} of their variation.")
        if len(self.view.axes) == 1:
            notes.append("Height means nothing: it only keeps the marks apart.")
        if len(self.rows) < (kept := np.count_nonzero(matrix.row_points >= 0)):
            notes.append(f"{len(self.rows):,} of {kept:,} rows are drawn; the runs use all.")
        if (shown := len(self.iterations) - 1) < (last := self.iterations[-1]):
            notes.append(f"{shown} of {last:,} iterations get frames; the curves show all.")
        if any(lane.history[-1].offsets is not None for lane in self.lanes):
            notes.append("A run first settles freely. Then the size limits come in, at a cost.")
        elif any(lane.cost_rises for lane in self.lanes):
            notes.append("The cost can rise, as this centre type does not match the metric.")
        if weight := self.clustering.settings.weight:
            notes.append(f"In the odds, costs and centres, each row counts as its “{weight}”.")
        return [*notes, *matrix.notes]


def shown_picks(k: int) -> int:
    return k if k <= ALL_PICKS else FIRST_PICKS


def how_typical(lane: Lane, comparison: Comparison) -> str:
    """Where a run's ending stands among those of its start."""
    init = lane.start.init
    if lane.start.rows or init not in comparison.inits:
        return ""
    costs = comparison.final_costs(init)
    among = f"of {len(costs):,} {INIT_TITLES[init]} starts end"
    if lane.cost > comparison.best_cost * (1 + CLEARLY_WORSE):
        as_bad = np.count_nonzero(costs * (1 + SAME_COST) >= lane.cost)
        return f"{as_bad:,} {among} this badly or worse."
    as_good = np.count_nonzero(comparison.excesses(init) <= CLEARLY_WORSE)
    return f"{as_good:,} {among} about this well."


def run_race(clustering: Clustering, starts: Sequence[Start], progress: Progress = silent) -> Race:
    """Textbook runs from two starts, on all of the clustering's rows and under its settings."""
    matrix = clustering.matrix
    lanes = run_side_by_side([partial(_lane, clustering, start) for start in starts], progress)
    rows = drawn_rows(matrix, clustering.fit.labels.astype(np.intp), DRAWN_ROWS)
    picked = matrix.point_rows[[pick.point for lane in lanes for pick in lane.picks]]
    chosen = np.array([*picked, *(row for lane in lanes for row in lane.start.rows)], np.intp)
    rows = np.append(rows, np.setdiff1d(chosen, rows))
    points = matrix.row_points[rows]
    # The better run takes the Cluster page's colours, and hands them on to the other.
    known = clustering.fit.labels[points].astype(np.intp)
    for place in sorted(range(len(lanes)), key=lambda place: lanes[place].cost):
        labels = _nearest(clustering, lanes[place], -1, points)
        lanes[place] = replace(lanes[place], colors=matched(known, labels, clustering.k))
        known = lanes[place].colors[labels]
    view = default_view(clustering)
    return Race(clustering, tuple(lanes), view, rows, roughly_filled(matrix)[points])


def _lane(clustering: Clustering, start: Start, progress: Progress) -> Lane:
    matrix, settings = clustering.matrix, start.applied_to(clustering.settings)
    start = replace(start, rows=settings.start_rows)

    def run() -> Lane:
        trial = trial_of(matrix, settings)
        fit = trial.run(start, progress)
        ranks = _size_ranks(fit)
        history = tuple(step.in_order(ranks) for step in fit.history)
        picks = islice(trial.pool.picks(fit.plain.start, start.init), shown_picks(settings.k))
        return Lane(start, _title(clustering, start), history, fit.stop, tuple(picks), ranks, ranks)

    return matrix.memo.get("lanes", lambda: Memo(4)).get(settings, run)


def _size_ranks(fit: Fit) -> Integers:
    """A fit has its centres by size. This is the place there of each one, in the order picked."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    picked, first = fit.plain.start, fit.history[0].centers
    unit = np.abs(picked).max() or 1.0
    return np.asarray(linear_sum_assignment(cdist(picked / unit, first / unit, "sqeuclidean"))[1])


def _title(clustering: Clustering, start: Start) -> str:
    if not start.rows:
        return f"{start_title(start.init)}, seed {start.seed}"
    first = row_labels(clustering.table, clustering.settings.labels[:1], np.array(start.rows[:1]))
    rows = shortened(first[0], 20) + (f" and {len(start.rows) - 1} more" if start.rows[1:] else "")
    whole = len(start.rows) == clustering.k
    return f"From {rows}" if whole else f"{start_title(start.init)} from {rows}"


def _nearest(
    clustering: Clustering, lane: Lane, iteration: int, points: Integers | None = None
) -> Integers:
    """Placed with the centres by size, as the fit has them, so that ties break as they do there."""
    by_size = np.argsort(lane.size_ranks)
    step, X = lane.history[iteration].in_order(by_size), clustering.matrix.X
    metric = clustering.settings.distance.geometry
    nearest = nearest_two(
        X if points is None else X[points], step.centers, metric=metric, offsets=step.offsets
    )
    return np.asarray(by_size[nearest.labels])


def iteration_table(race: Race, lane: Lane) -> pd.DataFrame:
    """One row for each centre at each iteration. Iteration 0 is the start.

    Centres are numbered in the order picked. Under cosine a centre is a direction, given here
    at the size of an average row.
    """
    k, pipeline = race.clustering.k, race.clustering.matrix.pipeline
    centers = np.concatenate([step.centers for step in lane.history])
    if race.clustering.settings.distance.directional:
        size = race.view.center_length or np.linalg.norm(race.X, axis=1).mean()
        centers = as_compared(centers, race.clustering.settings.metric) * size
    reassigned = [0, *(race.reassigned(lane, at, at + 1) for at in range(lane.n_iter))]
    lead = {
        "iteration": np.repeat(np.arange(len(lane.history)), k),
        "cost": np.repeat([step.cost for step in lane.history], k),
        "rows_reassigned": np.repeat(reassigned, k),
        "centre": np.tile(np.arange(1, k + 1), len(lane.history)),
    }
    names = names_beside_added(list(pipeline.types), list(lead))
    decoded = zip(names, pipeline.features, pipeline.decode(centers).values(), strict=True)
    return pd.DataFrame(lead | {name: feature.written(values) for name, feature, values in decoded})
