"""Whether the rows thin out between neighbouring clusters."""

import math
from dataclasses import dataclass

import numpy as np

from kmeans_core.metrics import Metric
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.tables.statistics import Floats, Integers

FEWEST_ROWS = 3  # the fewest rows in a cluster that can be tested
CORRIDOR = 0.8  # the share of each cluster's rows that the corridor between two centres takes in
IMBALANCE = 3  # the most rows of the larger cluster that are used, per row of the smaller
WINDOW = 0.25  # the width of the window that counts rows, as a share of the centres' distance
PEAK = 0.03  # the least share of the rows in a window, for a peak to be more than noise
BRINK = 0.1  # the quantile of a cluster's distances to a border that measures its margin
_STOPS = np.linspace(-0.5, 1.5, 81)  # positions of the window, with the centres at 0 and 1
STEPS = 400  # the most steps of the empirical distribution; more add under 5% to a real dip
BESIDE_GAP = 12  # values on each side of a gap whose spacing is compared with it
_DENSITIES = np.geomspace(0.1, 10, 20)  # as multiples of the mean density
_FINER = np.geomspace(0.8, 1.25, 11)


def dip(line: Floats) -> float:
    """Hartigan's dip, which is half of Müller and Sawitzki's (1991) excess mass.

    Above a given density, how much more mass do the best two intervals hold than the best one?
    The density at which that is greatest is found on a grid, so the dip is never overstated.
    """
    ranks = np.linspace(0, len(line) - 1, min(len(line), STEPS)).astype(np.intp)
    places = (line[ranks] - line[0]) / (line[-1] - line[0])

    def gains(densities: Floats) -> Floats:
        excess = ranks / len(line) - densities[:, None] * places
        left = np.maximum.accumulate(excess - np.minimum.accumulate(excess, axis=1), axis=1)
        right = np.maximum.accumulate(excess[:, ::-1], axis=1)[:, ::-1] - excess
        return np.asarray((left[:, :-1] + right[:, 1:]).max(axis=1) - left[:, -1])

    best = _DENSITIES[gains(_DENSITIES).argmax()]
    return (float(gains(best * _FINER).max()) + 1 / len(line)) / 2


def dip_p(line: Floats) -> float:
    """The chance of so large a dip in uniform values, the worst case with one peak.

    The constants are fitted to the simulated tail, from 8 to 20,000 values and p from 0.1 to 1e-4.
    """
    if line[0] == line[-1]:
        return 1.0
    scaled = dip(line) * (math.sqrt(len(line)) + 0.9)
    return min(1.0, 7 * math.exp(-16 * scaled**2))


def gap_p(line: Floats) -> float:
    """The chance of the widest gap, with the values as crowded as they are on both sides of it.

    With one peak, the density on one side is no higher than in the gap. The dip weighs mass, and so
    misses a small tight group however far away it lies.
    """
    steps = np.diff(line)[2:-2]
    if not len(steps) or not steps.max():
        return 1.0
    after = int(steps.argmax()) + 3
    sides = line[:after][-BESIDE_GAP:], line[after:][:BESIDE_GAP]
    chances = [(np.ptp(side) / (np.ptp(side) + steps.max())) ** (len(side) - 1) for side in sides]
    return min(1.0, len(line) * float(max(chances)))


@dataclass(frozen=True)
class Border:
    """The evidence for a valley between two neighbouring clusters."""

    labels: tuple[int, int]
    p: float  # the p-value against a single peak, along the line through the two centres
    depth: float  # of the valley: 0 for none, 1 if it is empty
    # The depth among all of the two clusters' rows, and not just those near the line. The halves
    # of a ring have nothing between their centres, and touch all the same.
    whole_depth: float
    drop: float  # of the count of rows from peak to valley, in standard errors


def borders(X: Floats, labels: Integers, tested: Integers, metric: Metric) -> list[Border]:
    """The narrowest borders that link the `tested` clusters into one tree."""
    X = as_compared(X, metric.name)
    middle = np.median if metric.center == "median" else np.mean
    centers = np.array([middle(X[labels == label], axis=0) for label in tested])
    centers = as_compared(centers, metric.name)
    squares = _squared_distances(centers, X)
    # Rows are placed afresh, because filling in coarse values has moved them.
    places = squares.argmin(axis=0)
    tree = []
    for a, b in _spanning_tree(_margins(centers, squares, places)):
        labelled = int(tested[a]), int(tested[b])
        sides = np.flatnonzero(places == a), np.flatnonzero(places == b)
        apart = float(((centers[a] - centers[b]) ** 2).sum())
        if apart == 0 or min(map(len, sides)) < FEWEST_ROWS:
            tree.append(Border(labelled, 1.0, 0.0, 0.0, 0.0))
            continue
        to_centers = squares[[a, b]] / apart
        lead = to_centers[0] - to_centers[1]
        # A row pulls its centre towards itself, which with many columns opens a gap in any noise.
        # So each is placed as if its centre had been found without it.
        for rows, to_center, sign in zip(sides, to_centers, (1, -1), strict=True):
            lead[rows] += sign * _pull(to_center[rows] * apart, metric) / apart
        along, across = (
            _on_arc(to_centers, lead, apart) if metric.directional else _on_line(to_centers, lead)
        )
        line = _corridor(along, across, sides)
        p = min(dip_p(line), gap_p(line)) if len(line) >= 2 * FEWEST_ROWS else 1.0
        depth, drop = _valley(line)
        whole_depth = _valley(_balanced(along[np.concatenate(sides)]))[0]
        tree.append(Border(labelled, p, depth, whole_depth, drop))
    return tree


def _squared_distances(centers: Floats, X: Floats) -> Floats:
    """The squared distance from each centre to each row, shaped (centres, rows)."""
    origin = np.median(centers, axis=0)
    X, centers = X - origin, centers - origin
    squares = np.einsum("kd,dn->kn", -2 * centers, X.T.copy())
    squares += np.einsum("ij,ij->i", centers, centers)[:, None]
    squares += np.einsum("ij,ij->i", X, X)
    return np.asarray(squares)


def _pull(squares: Floats, metric: Metric) -> Floats:
    """How much each member's squared distance to the centre grows, once it is left out."""
    if not metric.directional:
        return squares * ((len(squares) / (len(squares) - 1)) ** 2 - 1)
    cosines = 1 - squares / 2
    length = cosines.sum()  # of the sum of the members
    others = np.sqrt(np.maximum(length**2 - 2 * length * cosines + 1, 1e-9))
    return np.asarray(2 * (cosines - (length * cosines - 1) / others))


def _margins(centers: Floats, squares: Floats, places: Integers) -> Floats:
    """For each pair of clusters, the width of the nearly empty strip along the plane between them.

    Nearness of centres would not do: an arc of a ring touches the next arc, but its centre may be
    nearer to another ring's.
    """
    leads = np.zeros((len(centers), len(centers)))
    for place in np.unique(places):
        to_centers = squares[:, places == place]
        rank = int(BRINK * to_centers.shape[1])
        leads[place] = np.partition(to_centers - to_centers[place], rank, axis=1)[:, rank]
    apart = np.sqrt(_squared_distances(centers, centers).clip(0))
    return np.asarray((leads + leads.T) / np.where(apart > 0, 2 * apart, 1))


def _spanning_tree(lengths: Floats) -> list[tuple[int, int]]:
    """Prim's algorithm. Importing SciPy's would add a tenth to the time of a whole command."""
    links = []
    outside = np.arange(1, len(lengths))
    nearest = np.zeros_like(outside)  # for each centre outside the tree, its nearest inside
    while len(outside):
        at = lengths[outside, nearest].argmin()
        inner, joined = int(nearest[at]), int(outside[at])
        links.append((min(inner, joined), max(inner, joined)))
        outside, nearest = np.delete(outside, at), np.delete(nearest, at)
        nearest[lengths[outside, joined] < lengths[outside, nearest]] = joined
    return sorted(links)


def _on_line(to_centers: Floats, lead: Floats) -> tuple[Floats, Floats]:
    """Each row's position from one centre (0) to the other (1), and squared distance from the line.

    `to_centers` (2, rows) holds squared distances, and `lead` their difference without the row's
    pull. All are in units of the centres' squared distance.
    """
    return (lead + 1) / 2, to_centers[0] - ((to_centers[0] - to_centers[1] + 1) / 2) ** 2


def _on_arc(to_centers: Floats, lead: Floats, apart: float) -> tuple[Floats, Floats]:
    """As `_on_line`, for unit rows and the great circle. On a chord, an even arc has two peaks."""
    half_chord = min(1.0, math.sqrt(apart) / 2)
    sideways = (to_centers[0] - to_centers[1]) * half_chord
    forward = (1 - to_centers.sum(axis=0) * half_chord**2) / math.sqrt(1 - half_chord**2 or 1)
    along = 0.5 + np.arctan2(lead * half_chord, forward) / (2 * math.asin(half_chord))
    return along, (1 - sideways**2 - forward**2) / apart


def _corridor(along: Floats, across: Floats, sides: tuple[Integers, Integers]) -> Floats:
    """The sorted positions of the rows near the line, as far as the two clusters reach.

    Rows of every cluster count. Two cells of k-means alone narrow where they meet, like an
    hourglass, and so show a valley in perfectly even noise.
    """
    width = max(_reach(across[rows]) for rows in sides) + 1e-9
    start, end = along[sides[0]].min(), along[sides[1]].max()
    return _balanced(along[(across <= width) & (along >= start) & (along <= end)])


def _balanced(places: Floats) -> Floats:
    """The sorted positions, without the far side of a cluster that is much the larger.

    A small group would barely dent the whole, and thinning the large one could make a valley.
    """
    line = np.sort(places)
    middle = int(np.searchsorted(line, 0.5))
    most = IMBALANCE * min(middle, len(line) - middle) + 20
    return line[max(0, middle - most) : middle + most]


def _reach(across: Floats) -> float:
    """The squared distance from the line within which most of a cluster's rows lie."""
    rank = min(int(CORRIDOR * len(across)) + 1, len(across) - 1)
    return float(np.partition(across, rank)[rank])


def _valley(line: Floats) -> tuple[float, float]:
    """The depth and the drop between the centres, from the lower of the two peaks."""
    counts = np.searchsorted(line, _STOPS + WINDOW / 2) - np.searchsorted(line, _STOPS - WINDOW / 2)
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    between = (_STOPS > 0.1) & (_STOPS < 0.9) & (peaks > PEAK * len(line))
    falls, peaks, counts = (peaks - counts)[between], peaks[between], counts[between]
    drops = falls / np.sqrt(peaks + counts)
    return float((falls / peaks).max(initial=0)), float(drops.max(initial=0))
