"""The text of a race: each frame's status, the outcome, and notes on what the picture omits."""

import numpy as np

from kmeans_core.engine.seeding import greedy_tries
from kmeans_core.model.borders import borders_of
from kmeans_core.profiling.members import row_labels
from kmeans_core.starts.comparison import Comparison
from kmeans_core.starts.judgement import CLEARLY_WORSE, SAME_COST
from kmeans_core.starts.race import Frame, Lane, Race, shown_picks
from kmeans_core.wording import INIT_TITLES, counted, number, percent, shortened

ENDINGS = {"max_iter": "Cut off after", "cycle": "Cycling after", "settled": "Settled after"}


def race_outcome(race: Race) -> str:
    """How the two runs ended."""
    left, right = race.lanes
    if np.array_equal(left.history[0].centers, right.history[0].centers):
        return "Both sides start from the same centres, so they are one run. Try another seed."
    steps = counted(left.n_iter, "iteration")
    lengths = f"They take {steps} on the left and {right.n_iter:,} on the right."
    if left.n_iter == right.n_iter:
        lengths = f"Each takes {steps}."
    low, high = sorted((left.cost, right.cost))
    if high <= low * (1 + SAME_COST):
        nearly = "" if number(low, 6) == number(high, 6) else "about "
        return f"Both runs end at a cost of {nearly}{number(low, 6)}. {lengths}"
    side = "left" if left.cost < right.cost else "right"
    return f"The {side} run ends at a cost {percent(1 - low / high)} lower. {lengths}"


def how_typical(lane: Lane, comparison: Comparison) -> str:
    """A sentence on how a run's final cost compares with other runs of the same start."""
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


def race_notes(race: Race) -> list[str]:
    """Notes on what is projected, sampled, skipped, left out or filled."""
    matrix, notes = race.clustering.matrix, []
    if race.view.explained is not None:
        share = percent(race.view.explained)
        notes.append(f"The axes blend all features, and show {share} of their variation.")
    if len(race.view.axes) == 1:
        notes.append("Height means nothing: it only keeps the marks apart.")
    if len(race.rows) < (clustered := np.count_nonzero(matrix.row_points >= 0)):
        notes.append(f"{len(race.rows):,} of {clustered:,} rows are drawn; the runs use all.")
    if (shown := len(race.iterations) - 1) < (last := race.iterations[-1]):
        notes.append(f"{shown} of {last:,} iterations get frames; the curves show all.")
    if any(lane.history[-1].offsets is not None for lane in race.lanes):
        notes.append("A run first settles freely. Then the size limits come in, at a cost.")
    elif any(map(_cost_rises, race.lanes)):
        notes.append("The cost can rise, as this centre type does not match the metric.")
    if weight := race.clustering.settings.weight:
        notes.append(f"In the odds, costs and centres, each row counts as its “{weight}”.")
    return [*notes, *matrix.notes]


def _cost_rises(lane: Lane) -> bool:
    """Whether a move ever raises the cost by more than rounding could."""
    costs = [step.cost for step in lane.history]
    return bool(np.any(np.diff(costs) > 1e-6 * costs[0]))


def frame_title(race: Race, frame: Frame) -> str:
    k = race.clustering.k
    if frame == race.frames[-1]:
        return "Finish"
    if frame.action == "odds":
        return f"Pick {frame.picked + 1} of {k}: a row's size shows its odds"
    if frame.action == "pick" and frame.picked > shown_picks(k):
        return f"Picks {shown_picks(k) + 1} to {k}"
    if frame.assigned is None:
        return f"Pick {frame.picked} of {k}"
    if frame.action == "assign":
        return f"Iteration {frame.moved}: assign rows" if frame.moved else "Start: assign rows"
    if frame.moved - frame.assigned > 1:
        return f"Iterations {frame.assigned + 1} to {frame.moved}: move centres"
    return f"Iteration {frame.moved}: move centres"


def lane_status(race: Race, lane: Lane, frame: Frame) -> str:
    """What has just happened on one side."""
    frame, k = frame.within(lane), race.clustering.k
    cost = f"cost {number(lane.history[frame.moved].cost, 5)}"
    if frame.action == "odds":
        return _odds_status(race, lane, frame.picked)
    if frame.action == "pick" and frame.picked > shown_picks(k):
        missed = k - len(set(_start_groups(race, lane)))
        return f"No centre in {missed} of the {k} groups" if missed else "Every group has a centre"
    if frame.action == "pick":
        return _pick_status(race, lane, frame.picked - 1)
    if frame.action == "move":
        return "Centres move to their rows"
    if frame.moved == lane.n_iter:
        ending = ENDINGS.get(lane.stop, "Stopped after")
        return f"{ending} {counted(lane.n_iter, 'iteration')} · {cost}"
    if frame.moved == 0:
        return f"Rows assigned · {cost}"
    before = race.iterations[race.iterations.index(frame.moved) - 1]
    return f"{counted(race.reassigned(lane, before, frame.moved), 'row')} reassigned · {cost}"


def _odds_status(race: Race, lane: Lane, pick: int) -> str:
    """How this pick is drawn, and how much of its odds lie on groups that still lack a centre."""
    init, settings = lane.start.init, race.clustering.settings
    if pick < len(lane.start.rows):
        return "This centre is picked by hand"
    if init == "uniform":
        return "Anywhere in the box around the rows"
    if pick == 0:
        return "Odds by weight" if settings.weight else "Every row has the same odds"
    if init == "farthest":
        return "All the odds are on the farthest row"
    rule = "Odds by squared distance" if settings.distance.power == 2 else "Odds by distance"
    if init == "random":
        rule = "Odds by weight" if settings.weight else "Even odds"
    elif init == "greedy-k-means++":
        rule += f", best of {greedy_tries(settings.k)} draws"
    is_missed = ~np.isin(race.clustering.fit.labels, _start_groups(race, lane)[:pick])
    odds = lane.picks[pick].odds
    share = percent(odds[is_missed].sum(dtype=float) / (odds.sum(dtype=float) or 1.0))
    return f"{rule}: {share} on groups with no centre yet"


def _pick_status(race: Race, lane: Lane, pick: int) -> str:
    """Which row this pick took, at what chance, and whether its group had a centre already."""
    matrix, groups = race.clustering.matrix, _start_groups(race, lane)
    if pick < len(lane.start.rows):
        event = f"{_row_name(race, lane.start.rows[pick])} is picked"
    elif lane.start.init == "uniform":
        event = "A point is drawn"
    else:
        drawn = lane.picks[pick]
        event = f"{_row_name(race, matrix.point_rows[drawn.point])} had {_chance(drawn.chance)}"
    if groups[pick] in groups[:pick]:
        return f"{event}, and lands in the group of pick {groups.index(groups[pick]) + 1}"
    return event


def _start_groups(race: Race, lane: Lane) -> list[int]:
    """For each start centre, the cluster of the Cluster page in which it lies."""
    borders = borders_of(race.clustering.fit, race.clustering.settings)
    return list(borders.before_edits(lane.history[0].centers).labels.tolist())


def _row_name(race: Race, row: int) -> str:
    table, labels = race.clustering.table, race.clustering.settings.labels[:1]
    name = shortened(row_labels(table, labels, np.array([row]))[0], 30)
    return name if labels else name.capitalize()


def _chance(chance: float) -> str:
    if 0 < chance < 0.01:
        return f"a chance of 1 in {number(float(f'{1 / chance:.2g}'))}"
    figure = percent(min(1.0, chance))
    return f"{'an' if figure.startswith(('8', '11%', '18%')) else 'a'} {figure} chance"
