"""A row's nearest other rows, under the fit's own preparation and metric."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kmeans_core.engine import Fit, LazyMatrix, nearest_two
from kmeans_core.errors import InputError
from kmeans_core.metrics import Metric
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.profiling.members import row_names
from kmeans_core.profiling.phrases import capitalized
from kmeans_core.tables.statistics import Floats, Integers, smallest
from kmeans_core.tables.values import dates_from
from kmeans_core.threads import run_parallel
from kmeans_core.wording import amount, counted, shortened, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

PEERS = 10
SPREAD_SAMPLE = 4_000
DIFFERENCES = 3
MINOR = 0.1  # of the largest difference's cost
PEER_COLUMNS = ("peer_rank", "peer_row", "peer_distance", "peer_differs_most")


@dataclass(frozen=True, eq=False)
class Peers:
    row: int
    rows: Integers  # nearest first; among equals, the earlier row
    distances: Floats


def nearest_rows(
    matrix: Matrix, filled: LazyMatrix, fit: Fit, metric: Metric, row: int, n: int
) -> Peers:
    """Rows are compared on the features that `row` has. `filled` has centres in the blanks."""
    _check(matrix, row, n)
    point = matrix.row_points[row]
    known = ~np.isnan(matrix.X[point])
    target = filled[point, known][None]
    # A blank is not known to lie at its centre, and must not make a row seem near: it also costs
    # what a cell of that column usually does.
    usual = _usual_costs(matrix, fit, metric) * known if len(matrix.gappy) else None

    def measure(rows: slice) -> Floats:
        X = filled[rows] if known.all() else filled[rows, known]
        plain = nearest_two(X, target, metric=metric.geometry).distances
        if usual is None:
            return plain
        doubts = np.isnan(matrix.X[rows]) @ usual
        if metric.directional:
            return np.asarray(plain + doubts / 2)
        return np.where(doubts > 0, (plain**metric.power + doubts) ** (1 / metric.power), plain)

    distances = np.concatenate(run_parallel(measure, filled.blocks()))
    distances[point] = 0
    others = np.flatnonzero(matrix.row_points >= 0)
    others = others[others != row]
    by_row = distances[matrix.row_points[others]]
    nearest = smallest(by_row, int(n))
    return Peers(int(row), others[nearest], by_row[nearest])


def _usual_costs(matrix: Matrix, fit: Fit, metric: Metric) -> Floats:
    """By coordinate, the mean cost of a cell at its own cluster's centre."""
    X = as_compared(matrix.X[:SPREAD_SAMPLE], metric.name)
    centers = as_compared(fit.centers, metric.name)
    costs = np.abs(X - centers[fit.labels[:SPREAD_SAMPLE]]) ** metric.power
    return np.asarray(np.nansum(costs, axis=0) / (~np.isnan(costs)).sum(axis=0).clip(min=1))


def _check(matrix: Matrix, row: int, n: int) -> None:
    count = len(matrix.row_points)
    if not isinstance(row, Integral) or not 0 <= int(row) < count:
        raise InputError(f"A row is given by its position, from 0 to {count - 1:,}, not {row!r}.")
    if not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"The number of peers must be a whole number from 1 up, not {n!r}.")
    if status := int(matrix.screening.status[row]):
        reason = matrix.screening.reasons[status - 1]
        raise InputError(f"Row {row + 1:,} has no peers, as it is left out: {reason}.")


def peer_table(segments: Segments, peers: Peers) -> pd.DataFrame:
    """The row itself (rank 0) and its peers, each as in `Segments.rows`, after `PEER_COLUMNS`."""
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
    """Whether the row's nearest rows share its cluster."""
    labels, name = segments.placement.labels, peer_names(segments, peers)[0]
    count, others = len(peers.rows), int((labels[peers.rows] != labels[peers.row]).sum())
    if not count:
        return f"There is no other {segments.row_noun} to compare with {name}."
    where = {0: "All are in it too", 1: "1 is in another cluster"}.get(
        others, f"{others} are in other clusters"
    )
    if count == 1:
        where = "It is in another cluster" if others else "It is in that cluster too"
    home = segments.called(labels[peers.row])
    return f"The {segments.counted(count)} most like {name}, which is in {home}. {where}."


def differences(segments: Segments, peers: Peers) -> list[str]:
    """For each peer, the features that add most to its distance: its value, then the row's."""
    matrix, metric, columns = segments.matrix, segments.settings.distance, segments.columns
    rows = np.append(peers.row, peers.rows)
    X = matrix.pipeline.unmixed(as_compared(matrix.X[matrix.row_points[rows]], metric.name))
    costs = np.nan_to_num(np.abs(X[1:] - X[0]) ** metric.power)
    costs = np.add.reduceat(costs, [span.start for span in matrix.pipeline.spans], axis=1)
    names = list(columns.features)
    cells = np.array([columns.read(name, rows).numbers for name in names]).T
    costs *= np.abs(cells[1:] - cells[0]) > 0  # Neither a blank nor an equal value is a difference.

    def written(at: int, peer: int) -> str:
        feature = columns.features[names[at]]
        pair = cells[[peer + 1, 0], at]
        if feature.slots:
            texts = [feature.slots[int(value)] for value in pair]
        elif feature.order:
            texts = [feature.order[int(value) - 1] for value in pair]
        elif feature.type.kind == "date":
            texts = [str(day.date()) for day in dates_from(pair)]
        else:
            digits = next((n for n in range(3, 15) if len({amount(x, n) for x in pair}) > 1), 15)
            texts = [with_unit(amount(x, digits), columns.unit(feature.name)) for x in pair]
        theirs, ours = (shortened(columns.level_words(feature.name, text), 30) for text in texts)
        return f"{capitalized(columns.words[feature.name])}: {theirs} against {ours}"

    accounts = []
    for peer, cost in enumerate(costs):
        most = np.argsort(-cost, kind="stable")[:DIFFERENCES]
        parts = [written(at, peer) for at in most if cost[at] > MINOR * cost.max()]
        if blanks := int((np.isnan(cells[peer + 1]) & ~np.isnan(cells[0])).sum()):
            parts.append(counted(blanks, "blank feature"))
        accounts.append("; ".join(parts) or "The same on every feature compared")
    return accounts
