"""The Cluster page's chart, with its axes, finding a row and the rows selected in it."""

import time

import numpy as np
import streamlit as st

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.describing.members import find_rows, row_table
from kmeans_core.describing.views import View, component_view, default_view, feature_view
from kmeans_core.figures.scatter import DRAWN_POINTS, scatter
from kmeans_core.tables.weighted import Integers
from kmeans_core.wording import counted
from pages.parts import session, show

FOUND_ROWS = 100
# The browser lays out all that has arrived before it draws, so a new chart goes ahead alone.
HEAD_START = 0.12  # seconds
AXES = ("Components", "Components in 3-D", "Two features", "Three features in 3-D")


def show_picture(clustering: Clustering) -> None:
    key, labels = session.current().key, clustering.settings.labels
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = _view(clustering)
        text = ""
        if labels:
            text = st.text_input(
                "Find a row by its label", key=key("find"), persist_state="session", width=240
            )
    found, count = None, 0
    if text.strip():
        found, count = find_rows(clustering.table, labels, text, FOUND_ROWS)
    drawn = scatter(clustering, view, found=found)
    with chart:
        event = show.chart(drawn.figure, "clusters", on_select="rerun")
        if st.session_state.get("drawn settings") != clustering.settings:
            st.session_state["drawn settings"] = clustering.settings
            time.sleep(HEAD_START)
        drag = "to turn it" if len(view.axes) == 3 else "a box around points to see their rows"
        show.messages(notes=[f"{drawn.caption} Drag {drag}."])
    if found is not None:
        first = f" The first {len(found)} are ringed and listed." if count > len(found) else ""
        _list(clustering, found, f"Found {counted(count, 'row')}.{first}")
    numbers = [point["customdata"] for point in event.selection.points if "customdata" in point]
    if numbers:
        selected = np.unique(np.array(numbers, np.intp)) - 1
        among = " of those drawn" if len(clustering.table.frame) > DRAWN_POINTS else ""
        _list(clustering, selected, f"Selected {counted(len(selected), 'row')}{among}.")


def _view(clustering: Clustering) -> View:
    matrix, metric = clustering.matrix, clustering.settings.metric
    names = [feature.name for feature in matrix.pipeline.features]
    if len(names) == 1 or len(matrix.pipeline.coordinates) == 2:
        return default_view(matrix, metric)
    key = session.current().key
    choices = AXES if len(names) > 2 else AXES[:3]
    choice = st.selectbox("Axes", choices, key=key("axes"), persist_state="session", width=220)
    dimensions = 3 if "3-D" in choice else 2
    if choice.startswith("Components"):
        return component_view(matrix, metric, dimensions)
    picked = [
        st.selectbox(title, names, rank, key=key(f"{title} {names}"), persist_state="session")
        for rank, title in enumerate(("Across", "Up", "Height")[:dimensions])
    ]
    return feature_view(matrix, metric, picked)


def _list(clustering: Clustering, rows: Integers, caption: str) -> None:
    st.caption(caption)
    if len(rows):
        show.rows(row_table(clustering, rows))
