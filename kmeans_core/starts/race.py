"""Two runs side by side: their picks, their steps, and the frames that show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering
from kmeans_core.engine import Fit, Iteration, Points, Stop, nearest_two
from kmeans_core.memory import Memo
from kmeans_core.metrics import MetricName
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.views import View, default_view, drawn_rows
from kmeans_core.progress import Progress, silent
from kmeans_core.starts.comparison import Pick
from kmeans_core.starts.judgement import start_title
from kmeans_core.starts.trial import Start, trial_of
from kmeans_core.tables.statistics import Floats, Integers, matched
from kmeans_core.threads import run_side_by_side
from kmeans_core.wording import shortened

DRAWN_ROWS = 1_200  # in each panel; more would make the animation stutter
SHOWN_ITERATIONS = 24
ALL_PICKS = 8  # Up to this k, every pick gets frames.
FIRST_PICKS = 6  # At a larger k, only this many do.

# For the dog sample: farthest-first from Bullmastiff; Bullmastiff, Chihuahua and Boston Terrier.
WORKED_EXAMPLE = (Start("farthest", rows=(3,)), Start("random", rows=(3, 4, 1)))


@dataclass(frozen=True, eq=False)
class Lane:
    """One side's run, with its centres in the order picked."""

    start: Start
    title: str  # may hold the analyst's labels
    metric: MetricName
    history: tuple[Iteration, ...]
    stop: Stop
    picks: tuple[Pick, ...]  # the picks that get frames
    by_size: Integers  # the centres in the order of the run's fit, largest cluster first
    colors: Integers  # each centre's label in the picture
    counts: Memo = field(default_factory=lambda: Memo(1_000))  # results of `Race.reassigned`

    @property
    def n_iter(self) -> int:
        return len(self.history) - 1

    @property
    def cost(self) -> float:
        return self.history[-1].cost

    def labels(self, X: Points | Floats, iteration: int) -> Integers:
        """Each point's centre at that iteration. Ties break as they do in the run's fit."""
        step = self.history[iteration].in_order(self.by_size)
        nearest = nearest_two(X, step.centers, metric=self.metric, offsets=step.offsets)
        return self.by_size.take(nearest.labels)

    def applied_to(self, settings: Settings) -> Settings:
        """The settings whose clusters are those of the last frame, in its colours."""
        numbering = self.colors[self.by_size] + 1
        return replace(self.start.applied_to(settings), numbering=tuple(numbering.tolist()))


@dataclass(frozen=True)
class Frame:
    """One moment of the race."""

    action: Literal["odds", "pick", "assign", "move"]
    picked: int  # how many centres there are so far
    moved: int = 0  # the iteration whose centres are shown
    assigned: int | None = None  # the iteration whose clusters are shown, once rows have any

    def within(self, lane: Lane) -> "Frame":
        """What this lane shows: a finished run holds still."""
        if self.assigned is None or self.moved <= lane.n_iter:
            return self
        return Frame("assign", self.picked, lane.n_iter, lane.n_iter)


@dataclass(frozen=True, eq=False)
class Race:
    clustering: Clustering  # the Cluster page's result, whose colours the race reuses
    lanes: tuple[Lane, ...]
    view: View
    rows: Integers  # the input rows that are drawn
    points: Integers  # each drawn row's point in the matrix
    X: Floats  # their prepared coordinates, with blanks filled

    @cached_property
    def iterations(self) -> list[int]:
        """The iterations that get frames: each run's last, and early ones more than late ones."""
        ends = [lane.n_iter for lane in self.lanes]
        shown = [0]
        for left in range(SHOWN_ITERATIONS, 0, -1):
            if shown[-1] < max(ends):  # Space the rest geometrically, at least 1 apart.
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

    def labels(self, lane: Lane, iteration: int) -> Integers:
        """Each drawn row's centre, in the order picked."""
        return lane.labels(self.clustering.matrix.X[self.points], iteration)

    def row_odds(self, pick: Pick) -> Floats:
        """Each drawn row's chance. Equal rows are one point, and share its odds by weight."""
        matrix = self.clustering.matrix
        shares = matrix.row_weights[self.rows] / matrix.weights[self.points].clip(min=1e-300)
        return np.asarray(pick.odds[self.points] * shares)

    def reassigned(self, lane: Lane, since: int, until: int) -> int:
        """How many table rows differ in cluster between two iterations, ignoring weights."""
        matrix, weighted = self.clustering.matrix, self.clustering.settings.weight is not None
        if until == since + 1 and not weighted and not len(matrix.points_with_blanks):
            return lane.history[until].reassigned

        def count() -> int:
            before, after = lane.labels(matrix.X, since), lane.labels(matrix.X, until)
            return int((before != after)[matrix.row_points[matrix.row_points >= 0]].sum())

        return lane.counts.get((since, until), count)


def shown_picks(k: int) -> int:
    """How many of the k picks get frames of their own."""
    return k if k <= ALL_PICKS else FIRST_PICKS


def run_race(clustering: Clustering, starts: Sequence[Start], progress: Progress = silent) -> Race:
    """Textbook runs from two starts, on all of the clustering's rows and under its settings."""
    matrix = clustering.matrix
    lanes = run_side_by_side([partial(_lane, clustering, start) for start in starts], progress)
    rows = drawn_rows(matrix, clustering.fit.labels.astype(np.intp), DRAWN_ROWS)
    picked = matrix.point_rows[[pick.point for lane in lanes for pick in lane.picks]]
    chosen = np.array([*picked, *(row for lane in lanes for row in lane.start.rows)], np.intp)
    rows = np.append(rows, np.setdiff1d(chosen, rows))
    points = matrix.row_points[rows]
    # The better run takes the Cluster page's colours, and the other is matched to it.
    known = clustering.fit.labels[points].astype(np.intp)
    for place in sorted(range(len(lanes)), key=lambda place: lanes[place].cost):
        labels = lanes[place].labels(matrix.X[points], -1)
        lanes[place] = replace(lanes[place], colors=matched(known, labels, clustering.k))
        known = lanes[place].colors[labels]
    view = default_view(clustering)
    return Race(clustering, tuple(lanes), view, rows, points, roughly_filled(matrix)[points])


def _lane(clustering: Clustering, start: Start, progress: Progress) -> Lane:
    matrix, settings = clustering.matrix, start.applied_to(clustering.settings)
    start = replace(start, rows=settings.start_rows)

    def run() -> Lane:
        trial = trial_of(matrix, settings)
        fit = trial.run(start, progress)
        ranks = _size_ranks(fit)
        history = tuple(step.in_order(ranks) for step in fit.history)
        picks = islice(trial.candidates.picks(fit.plain.start, start.init), shown_picks(settings.k))
        title, metric = _title(clustering, start), settings.distance.geometry
        return Lane(start, title, metric, history, fit.stop, tuple(picks), ranks.argsort(), ranks)

    return matrix.memo.get("lanes", lambda: Memo(4)).get(settings, run)


def _size_ranks(fit: Fit) -> Integers:
    """For each centre in the order picked, its label in the fit, where labels go by size."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    picked, first = fit.plain.start, fit.history[0].centers
    unit = np.abs(picked).max() or 1.0
    return np.asarray(linear_sum_assignment(cdist(picked / unit, first / unit, "sqeuclidean"))[1])


def _title(clustering: Clustering, start: Start) -> str:
    if not start.rows:
        return f"{start_title(start.init)}, seed {start.seed}"
    first = row_labels(clustering.table, clustering.settings.labels[:1], np.array(start.rows[:1]))
    rows = shortened(first[0], 20)
    if len(start.rows) > 1:
        rows += f" and {len(start.rows) - 1} more"
    whole = len(start.rows) == clustering.k
    return f"From {rows}" if whole else f"{start_title(start.init)} from {rows}"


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
