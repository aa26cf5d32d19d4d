"""What the race says at each frame."""

import numpy as np

from kmeans_core.engine.seeding import greedy_tries
from kmeans_core.profiling.members import row_labels
from kmeans_core.starts.race import Frame, Lane, Race, shown_picks
from kmeans_core.wording import counted, number, percent, shortened

ENDINGS = {"max_iter": "Cut off after", "cycle": "Cycling after", "settled": "Settled after"}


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
    frame = frame.within(lane)
    cost = f"cost {number(lane.history[frame.moved].cost, 5)}"
    if frame.action == "odds":
        return _odds(race, lane, frame.picked)
    if frame.action == "pick" and frame.picked > shown_picks(race.clustering.k):
        return _coverage(race, lane)
    if frame.action == "pick":
        return _pick(race, lane, frame.picked - 1)
    if frame.action == "move":
        return "Centres move to their rows"
    if frame.moved == lane.n_iter:
        ending = ENDINGS.get(lane.stop, "Stopped after")
        return f"{ending} {counted(lane.n_iter, 'iteration')} · {cost}"
    if frame.moved == 0:
        return f"Rows assigned · {cost}"
    before = race.iterations[race.iterations.index(frame.moved) - 1]
    return f"{counted(race.reassigned(lane, before, frame.moved), 'row')} reassigned · {cost}"


def _odds(race: Race, lane: Lane, pick: int) -> str:
    """Why k-means++ wins: it puts the odds on the groups that still lack a centre."""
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
    is_bare = ~np.isin(race.clustering.fit.labels, _homes(race, lane)[:pick])
    odds = lane.picks[pick].odds
    share = percent(odds[is_bare].sum(dtype=float) / (odds.sum(dtype=float) or 1.0))
    return f"{rule}: {share} on groups with no centre yet"


def _pick(race: Race, lane: Lane, pick: int) -> str:
    matrix, homes = race.clustering.matrix, _homes(race, lane)
    if pick < len(lane.start.rows):
        event = f"{_called(race, lane.start.rows[pick])} is picked"
    elif lane.start.init == "uniform":
        event = "A point is drawn"
    else:
        drawn = lane.picks[pick]
        event = f"{_called(race, matrix.point_rows[drawn.point])} had {_chance(drawn.chance)}"
    if homes[pick] in homes[:pick]:
        return f"{event}, and lands in the group of pick {homes.index(homes[pick]) + 1}"
    return event


def _coverage(race: Race, lane: Lane) -> str:
    k = race.clustering.k
    bare = k - len(set(_homes(race, lane)))
    return f"No centre in {bare} of the {k} groups" if bare else "Every group has a centre"


def _homes(race: Race, lane: Lane) -> list[int]:
    """For each start centre, the cluster of the Cluster page in which it lies."""
    labels = race.placed(lane.history[0].centers, race.clustering.fit.history[-1])
    return list(labels.tolist())


def _called(race: Race, row: int) -> str:
    table, labels = race.clustering.table, race.clustering.settings.labels[:1]
    name = shortened(row_labels(table, labels, np.array([row]))[0], 30)
    return name if labels else name.capitalize()


def _chance(chance: float) -> str:
    if 0 < chance < 0.01:
        return f"a chance of 1 in {number(float(f'{1 / chance:.2g}'))}"
    figure = percent(min(1.0, chance))
    return f"{'an' if figure.startswith(('8', '11%', '18%')) else 'a'} {figure} chance"
