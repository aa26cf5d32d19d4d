"""A row's peers for reading: how near each is, and where it differs most."""

import numpy as np
import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.describing.members import row_labels
from kmeans_core.meaning.peers import Peers
from kmeans_core.meaning.phrases import capitalized
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.tables.values import dates_from
from kmeans_core.wording import amount, counted, shortened, with_unit

DIFFERENCES = 3
MINOR = 0.1  # of the largest difference's cost
PEER_COLUMNS = ("peer_rank", "peer_row", "peer_distance", "peer_differs_most")


def peer_table(clustering: Clustering, peers: Peers) -> pd.DataFrame:
    """The row itself (rank 0) and its peers, each as in `Clustering.rows`, after `PEER_COLUMNS`."""
    rows = np.append(peers.row, peers.rows)
    figures = (
        np.arange(len(rows)),
        rows + 1,
        np.append(0, peers.distances),
        ["", *differences(clustering, peers)],
    )
    whole = clustering.placement.take(rows).rows(
        clustering.table.frame.take(rows), clustering.names
    )
    whole.columns = names_beside_added(list(whole.columns), PEER_COLUMNS)
    lead = pd.DataFrame(dict(zip(PEER_COLUMNS, figures, strict=True)))
    return pd.concat([lead, whole.reset_index(drop=True)], axis=1)


def peer_names(clustering: Clustering, peers: Peers) -> list[str]:
    """What to call the row, and then each of its peers."""
    rows = np.append(peers.row, peers.rows)
    return row_labels(clustering.table, clustering.settings.labels[:1], rows)


def peers_sentence(clustering: Clustering, peers: Peers) -> str:
    """Whether the row's nearest rows share its cluster."""
    labels, name = clustering.placement.labels, peer_names(clustering, peers)[0]
    count, others = len(peers.rows), int((labels[peers.rows] != labels[peers.row]).sum())
    if not count:
        return f"There is no other row to compare with {name}."
    where = {0: "All are in it too", 1: "1 is in another cluster"}.get(
        others, f"{others} are in other clusters"
    )
    if count == 1:
        where = "It is in another cluster" if others else "It is in that cluster too"
    own = f"cluster {labels[peers.row] + 1} ({clustering.names[labels[peers.row]]})"
    return f"The {counted(count, 'row')} most like {name}, which is in {own}. {where}."


def differences(clustering: Clustering, peers: Peers) -> list[str]:
    """For each peer, the features that add most to its distance: its value, then the row's."""
    matrix, metric, columns = clustering.matrix, clustering.settings.distance, clustering.columns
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
        if words := feature.slots or ("", *feature.order) * bool(feature.order):
            texts = [shortened(words[int(value)], 30) for value in pair]
        elif feature.type.kind == "date":
            texts = [str(day.date()) for day in dates_from(pair)]
        else:
            digits = next((n for n in range(3, 15) if len({amount(x, n) for x in pair}) > 1), 15)
            texts = [with_unit(amount(x, digits), columns.unit(feature.name)) for x in pair]
        return f"{capitalized(columns.words[feature.name])}: {texts[0]} against {texts[1]}"

    found = []
    for peer, own in enumerate(costs):
        most = np.argsort(-own, kind="stable")[:DIFFERENCES]
        parts = [written(at, peer) for at in most if own[at] > MINOR * own.max()]
        if blanks := int((np.isnan(cells[peer + 1]) & ~np.isnan(cells[0])).sum()):
            parts.append(counted(blanks, "blank feature"))
        found.append("; ".join(parts) or "The same on every feature compared")
    return found
