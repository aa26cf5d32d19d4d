"""Whether the rows thin out between neighbouring clusters."""

from dataclasses import dataclass

import numpy as np

from kmeans_core.engine import Metric, nearest_two
from kmeans_core.tables.matrix import as_compared
from kmeans_core.tables.weighted import Floats, Integers

FEWEST_ROWS = 3  # in a cluster that can be tested
IMBALANCE = 3  # rows of the larger cluster that are looked at, for each of the smaller
WINDOW = 0.25  # in which rows are counted, as a share of the way between the centres
_STOPS = np.linspace(-0.5, 1.5, 81)  # of that window, with the centres at 0 and 1


@dataclass(frozen=True)
class Border:
    labels: tuple[int, int]
    p: float  # of Hartigan's dip test, along the line through the two centres
    depth: float  # of the valley: 0 for none, 1 if it is empty


def borders(X: Floats, labels: Integers, tested: Integers, metric: Metric) -> list[Border]:
    """The borders that link the `tested` clusters, each to its nearest and all into one tree."""
    X = as_compared(X, metric)
    middle = np.median if metric == "manhattan" else np.mean
    centers = np.array([middle(X[labels == label], axis=0) for label in tested])
    # Rows are placed afresh: filling in coarse values has moved them, and the rows of untested
    # clusters would otherwise leave holes.
    places = nearest_two(X, centers, metric="euclidean").labels
    members = [X[places == place] for place in range(len(tested))]
    return [
        Border((int(tested[a]), int(tested[b])), *_test(members[a], members[b], centers[[a, b]]))
        for a, b in _spanning_tree(centers)
    ]


def _spanning_tree(centers: Floats) -> list[tuple[int, int]]:
    """Prim's algorithm. Importing SciPy's would take longer than a hundred verdicts."""
    links, newest = [], 0
    outside = np.ones(len(centers), bool)
    reach, source = np.full(len(centers), np.inf), np.zeros(len(centers), int)
    for _ in range(len(centers) - 1):
        outside[newest] = False
        distances = ((centers - centers[newest]) ** 2).sum(axis=1)
        source[distances < reach] = newest
        reach = np.minimum(reach, distances)
        newest = int(np.where(outside, reach, np.inf).argmin())
        links.append((min(newest, int(source[newest])), max(newest, int(source[newest]))))
    return links


def _test(first: Floats, second: Floats, centers: Floats) -> tuple[float, float]:
    from diptest import diptest

    if min(len(first), len(second)) < FEWEST_ROWS or np.array_equal(*centers):
        return 1.0, 0.0
    # A small group beside a huge one barely dents the whole. Dropping the far side of the huge
    # one cannot make a valley, as thinning it would.
    most = IMBALANCE * min(len(first), len(second)) + 20
    near = np.sort(_along(first, centers[0], centers[1]))[-most:]
    far = 1 - np.sort(_along(second, centers[1], centers[0]))[-most:]
    line = np.sort(np.concatenate([near, far]))
    return float(diptest(line, sort_x=False)[1]), _depth(line)


def _along(rows: Floats, own: Floats, other: Floats) -> Floats:
    """Each row's place on the line from its own centre (0) to the other (1).

    A row pulls its centre towards itself, which with many columns opens a gap in any noise. So
    the line is drawn without that row.
    """
    offsets, line = rows - own, other - own
    inflation = (len(rows) / (len(rows) - 1)) ** 2 - 1
    pull = inflation / 2 * np.einsum("ij,ij->i", offsets, offsets)
    return np.asarray((np.einsum("ij,j->i", offsets, line) + pull) / (line @ line))


def _depth(line: Floats) -> float:
    """How far the count of rows falls between the centres, below the lower of the two peaks."""
    counts = np.searchsorted(line, _STOPS + WINDOW / 2) - np.searchsorted(line, _STOPS - WINDOW / 2)
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    between = (_STOPS > 0.1) & (_STOPS < 0.9)
    return float(((peaks - counts) / np.maximum(peaks, 1))[between].max())
