"""The rows most like one that was found."""

from functools import partial

import pandas as pd
import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.peers import PEERS, differences, peer_names, peer_table, peers_sentence
from kmeans_core.tables.statistics import Integers
from pages.parts import downloads, show
from pages.parts.state import session

MOST_PEERS = 100


def show_peers(clustering: Clustering, found: Integers) -> None:
    """For one of these rows, the first unless another is picked."""
    rows = found[clustering.placement.labels[found] >= 0]
    if not len(rows):
        return
    names = row_labels(clustering.table, clustering.settings.labels[:1], rows)
    titles = dict(zip(rows.tolist(), names, strict=True))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        row = st.selectbox("Peers of", titles, format_func=titles.__getitem__, width=280)
        key = session.current().key("peer count")
        count = st.number_input(
            "How many", 1, MOST_PEERS, PEERS, key=key, persist_state="session", width=140
        )
        peers = clustering.peers_of(row, count)
        downloads.button(
            lambda: frame_csv(peer_table(clustering, peers), clustering.table.source),
            f"peers-of-row-{row + 1}.csv",
            label="Download the peers",
            help="The row and its peers, with all their columns.",
        )
    st.markdown(show.literal(peers_sentence(clustering, peers)))
    if len(peers.rows):
        listed = {
            "Peer": peer_names(clustering, peers)[1:],
            "Cluster": clustering.placement.labels[peers.rows] + 1,
            "Distance": peers.distances,
            "Differs most in (the peer's value first)": differences(clustering, peers),
        }
        narrow = partial(st.column_config.NumberColumn, width=70)
        looks = {"Cluster": narrow(), "Distance": narrow(format="%.3f", help="After scaling")}
        frame = pd.DataFrame(listed, pd.Index(peers.rows + 1, name="Row"))
        show.table(frame, column_config=looks)
