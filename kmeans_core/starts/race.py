"""Two runs side by side: their steps, and the frames that show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from kmeans_core.clustering import Clustering
from kmeans_core.engine import Fit, Iteration, Stop
from kmeans_core.memory import Memo
from kmeans_core.model.filling import roughly_filled
from kmeans_core.model.placement import names_beside_added, nearest_centers
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.views import View, default_view, drawn_rows
from kmeans_core.progress import Progress, silent
from kmeans_core.starts.comparison import SAME_COST, start_title
from kmeans_core.starts.trial import Start, trial_of
from kmeans_core.tables.statistics import Floats, Integers, matched
from kmeans_core.threads import run_side_by_side
from kmeans_core.wording import counted, number, percent, shortened

DRAWN_ROWS = 1_200  # a panel; more would make the animation stutter
SHOWN_ITERATIONS = 24

# For the dog sample: farthest-first from Bullmastiff; Bullmastiff, Chihuahua and Boston Terrier.
WORKED_EXAMPLE = (Start("farthest", rows=(3,)), Start("random", rows=(3, 4, 1)))


@dataclass(frozen=True, eq=False)
class Lane:
    """One run. Its centres are in the order picked; `colors` has each one's cluster label."""

    start: Start
    title: str  # may hold the analyst's labels
    history: tuple[Iteration, ...]
    stop: Stop
    colors: Integers
    reassigned: dict[int, int] = field(default_factory=dict)  # what `Race.reassigned` has counted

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


@dataclass(frozen=True)
class Frame:
    """A moment: the centres as of one iteration, and the rows' clusters as of that or an earlier.

    `assigned` is None before any row has a cluster.
    """

    moved: int
    assigned: int | None

    @property
    def action(self) -> Literal["start", "assign", "move"]:
        if self.assigned is None:
            return "start"
        return "assign" if self.assigned == self.moved else "move"

    def within(self, lane: Lane) -> "Frame":
        """What this lane shows: a finished run holds still."""
        if self.assigned is None:
            return self
        return Frame(min(self.moved, lane.n_iter), min(self.assigned, lane.n_iter))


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

    @property
    def frames(self) -> list[Frame]:
        """The start, then assigning rows and moving centres in turn."""
        frames = [Frame(0, None), Frame(0, 0)]
        for before, iteration in zip(self.iterations, self.iterations[1:], strict=False):
            frames += [Frame(iteration, before), Frame(iteration, iteration)]
        return frames

    def labels(self, lane: Lane, iteration: int) -> Integers:
        """Each drawn row's centre, in the order picked."""
        points = self.clustering.matrix.row_points[self.rows]
        return _nearest(self.clustering, points, lane.history[iteration])

    def reassigned(self, lane: Lane, iteration: int) -> int:
        """How many of the table's rows changed cluster at an iteration, whatever their weight."""
        if self.clustering.settings.weight is None or not iteration:
            return lane.history[iteration].reassigned
        if iteration not in lane.reassigned:
            steps = lane.history[iteration - 1 : iteration + 1]
            before, after = (_nearest(self.clustering, slice(None), step) for step in steps)
            points = self.clustering.matrix.row_points
            lane.reassigned[iteration] = int((before != after)[points[points >= 0]].sum())
        return lane.reassigned[iteration]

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
            notes.append(f"In the costs and centres, each row counts as its “{weight}”.")
        return [*notes, *matrix.notes]


def run_race(clustering: Clustering, starts: Sequence[Start], progress: Progress = silent) -> Race:
    """Textbook runs from two starts, on all of the clustering's rows and under its settings."""
    matrix = clustering.matrix
    rows = drawn_rows(matrix, clustering.fit.labels.astype(np.intp), DRAWN_ROWS)
    points = matrix.row_points[rows]
    lanes = run_side_by_side([partial(_lane, clustering, start) for start in starts], progress)
    # The better run takes the Cluster page's colours, and hands them on to the other.
    known = clustering.fit.labels[points].astype(np.intp)
    for place in sorted(range(len(lanes)), key=lambda place: lanes[place].cost):
        labels = _nearest(clustering, points, lanes[place].history[-1])
        lanes[place] = replace(lanes[place], colors=matched(known, labels, clustering.k))
        known = lanes[place].colors[labels]
    view = default_view(matrix, clustering.settings.metric)
    return Race(clustering, tuple(lanes), view, rows, roughly_filled(matrix)[points])


def _lane(clustering: Clustering, start: Start, progress: Progress) -> Lane:
    matrix, settings = clustering.matrix, start.applied_to(clustering.settings)
    start = replace(start, rows=settings.start_rows)

    def run() -> Lane:
        fit = trial_of(matrix, settings).run(start, progress)
        return Lane(start, _title(clustering, start), _as_picked(fit), fit.stop, np.arange(0))

    return matrix.memo.get("lanes", lambda: Memo(12)).get(settings, run)


def _as_picked(fit: Fit) -> tuple[Iteration, ...]:
    """The fit's steps with the centres in the order picked, where a fit has them by size."""
    picked, first = fit.plain.start, fit.history[0].centers
    unit = np.abs(picked).max() or 1.0
    gaps = cdist(picked / unit, first / unit, "sqeuclidean")
    order = linear_sum_assignment(gaps)[1]
    return tuple(step.in_order(order) for step in fit.history)


def _title(clustering: Clustering, start: Start) -> str:
    if not start.rows:
        return f"{start_title(start.init)}, seed {start.seed}"
    first = row_labels(clustering.table, clustering.settings.labels[:1], np.array(start.rows[:1]))
    rows = shortened(first[0], 20) + (f" and {len(start.rows) - 1} more" if start.rows[1:] else "")
    whole = len(start.rows) == clustering.k
    return f"From {rows}" if whole else f"{start_title(start.init)} from {rows}"


def _nearest(clustering: Clustering, points: Integers | slice, step: Iteration) -> Integers:
    X, metric = clustering.matrix.X[points], clustering.settings.distance.geometry
    return nearest_centers(X, step.centers, metric, step.offsets).labels.astype(np.intp)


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
    lead = {
        "iteration": np.repeat(np.arange(len(lane.history)), k),
        "cost": np.repeat([step.cost for step in lane.history], k),
        "rows_reassigned": np.repeat([race.reassigned(lane, i) for i in range(lane.n_iter + 1)], k),
        "centre": np.tile(np.arange(1, k + 1), len(lane.history)),
    }
    names = names_beside_added(list(pipeline.types), list(lead))
    decoded = zip(names, pipeline.features, pipeline.decode(centers).values(), strict=True)
    return pd.DataFrame(lead | {name: feature.written(own) for name, feature, own in decoded})
