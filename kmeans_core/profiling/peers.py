"""A row's peers: the rows that are most like it, and how each differs."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from kmeans_core.engine import nearest_two
from kmeans_core.errors import InputError
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.profiling.members import row_names
from kmeans_core.profiling.segments import Segments
from kmeans_core.tables.statistics import Floats, Integers, smallest
from kmeans_core.threads import run_parallel
from kmeans_core.wording import capitalized, counted, number

PEERS = 10
SPREAD_SAMPLE = 4_000  # points from which each coordinate's mean cost is estimated
DIFFERENCES = 3  # the most differing features that are named for one peer
MINOR = 0.1  # A difference is not named if it costs less than this share of the largest.
PEER_COLUMNS = ("peer_rank", "peer_row", "peer_distance", "peer_differs_most")


@dataclass(frozen=True, eq=False)
class Peers:
    row: int
    rows: Integers  # nearest first; among equals, the earlier row
    distances: Floats


def nearest_rows(segments: Segments, row: int, n: int) -> Peers:
    """A row's `n` nearest rows under the fit's metric, on the features that the row has."""
    matrix, filled, metric = segments.matrix, segments.filled, segments.settings.distance
    _check_peers(matrix, row, n)
    point = matrix.row_points[row]
    known = ~np.isnan(matrix.X[point])
    target = filled[point, known][None]
    # A blank is filled from its cluster's centre, which could make the row seem too near. So each
    # blank also adds its coordinate's mean cost as a penalty.
    usual = _usual_costs(segments) * known if len(matrix.points_with_blanks) else None

    def measure(rows: slice) -> Floats:
        X = filled[rows] if known.all() else filled[rows, known]
        plain = nearest_two(X, target, metric=metric.geometry).distances
        if usual is None:
            return plain
        penalties = np.isnan(matrix.X[rows]) @ usual
        if metric.directional:
            return np.asarray(plain + penalties / 2)
        penalized = (plain**metric.power + penalties) ** (1 / metric.power)
        return np.where(penalties > 0, penalized, plain)

    distances = np.concatenate(run_parallel(measure, filled.blocks()))
    distances[point] = 0
    others = np.flatnonzero(matrix.row_points >= 0)
    others = others[others != row]
    by_row = distances[matrix.row_points[others]]
    nearest = smallest(by_row, int(n))
    return Peers(int(row), others[nearest], by_row[nearest])


def _usual_costs(segments: Segments) -> Floats:
    """Each coordinate's mean contribution to the cost between a point and its own centre."""
    matrix, fit, metric = segments.matrix, segments.fit, segments.settings.distance
    X = as_compared(matrix.X[:SPREAD_SAMPLE], metric.name)
    centers = as_compared(fit.centers, metric.name)
    costs = np.abs(X - centers[fit.labels[:SPREAD_SAMPLE]]) ** metric.power
    return np.asarray(np.nansum(costs, axis=0) / (~np.isnan(costs)).sum(axis=0).clip(min=1))


def _check_peers(matrix: Matrix, row: int, n: int) -> None:
    count = len(matrix.row_points)
    if not isinstance(row, Integral) or not 0 <= int(row) < count:
        raise InputError(f"A row is given by its position, from 0 to {count - 1:,}, not {row!r}.")
    if not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"The number of peers must be a whole number from 1 up, not {n!r}.")
    if status := int(matrix.screening.status[row]):
        reason = matrix.screening.reasons[status - 1]
        raise InputError(f"Row {row + 1:,} has no peers, as it is left out: {reason}.")


def peer_table(segments: Segments, peers: Peers) -> pd.DataFrame:
    """The row itself (rank 0) and its peers: `PEER_COLUMNS`, then those of `Clustering.rows`."""
    rows = np.append(peers.row, peers.rows)
    figures = (
        np.arange(len(rows)),
        rows + 1,
        np.append(0, peers.distances),
        ["", *differences(segments, peers)],
    )
    whole = segments.placement.take(rows).rows(segments.table.frame.take(rows), segments.names)
    whole.columns = names_beside_added(list(whole.columns), PEER_COLUMNS)
    lead = pd.DataFrame(dict(zip(PEER_COLUMNS, figures, strict=True)))
    return pd.concat([lead, whole.reset_index(drop=True)], axis=1)


def peer_names(segments: Segments, peers: Peers) -> list[str]:
    """What to call the row, and then each of its peers."""
    return row_names(segments, np.append(peers.row, peers.rows))


def peers_sentence(segments: Segments, peers: Peers) -> str:
    """A sentence on whether the row's peers share its cluster."""
    labels, name = segments.placement.labels, peer_names(segments, peers)[0]
    count, others = len(peers.rows), int((labels[peers.rows] != labels[peers.row]).sum())
    if not count:
        return f"There is no other {segments.row_noun} to compare with {name}."
    if count == 1:
        where = "It is in another cluster" if others else "It is in that cluster too"
    elif others > 1:
        where = f"{others} are in other clusters"
    else:
        where = "1 is in another cluster" if others else "All are in it too"
    home = segments.called(labels[peers.row])
    return f"The {segments.counted(count)} most like {name}, which is in {home}. {where}."


def differences(segments: Segments, peers: Peers) -> list[str]:
    """For each peer, the features that add most to its distance, with both rows' values."""
    matrix, metric, columns = segments.matrix, segments.settings.distance, segments.columns
    rows = np.append(peers.row, peers.rows)
    X = matrix.pipeline.unmixed(as_compared(matrix.X[matrix.row_points[rows]], metric.name))
    costs = np.nan_to_num(np.abs(X[1:] - X[0]) ** metric.power)
    costs = np.add.reduceat(costs, [span.start for span in matrix.pipeline.spans], axis=1)
    names = list(columns.features)
    cells = np.array([columns.read(name, rows).numbers for name in names]).T
    # Neither a blank nor an equal value is a difference.
    costs = np.where(np.abs(cells[1:] - cells[0]) > 0, costs, 0)

    def written(at: int, peer: int) -> str:
        name, pair = names[at], cells[[peer + 1, 0], at]
        digits = next((n for n in range(3, 15) if len({number(x, n) for x in pair}) > 1), 15)
        theirs, ours = (columns.written(name, value, digits) for value in pair)
        return f"{capitalized(columns.words[name])}: {theirs} against {ours}"

    accounts = []
    for peer, cost in enumerate(costs):
        most = np.argsort(-cost, kind="stable")[:DIFFERENCES]
        parts = [written(at, peer) for at in most if cost[at] > MINOR * cost.max()]
        if blanks := int((np.isnan(cells[peer + 1]) & ~np.isnan(cells[0])).sum()):
            parts.append(counted(blanks, "blank feature"))
        accounts.append("; ".join(parts) or "The same on every feature compared")
    return accounts
