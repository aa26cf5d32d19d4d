"""The Cluster page's chart, with its axes, finding a row and the rows selected in it."""

import numpy as np
import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.memory import Memo
from kmeans_core.plots.scatter import DRAWN_POINTS, scatter
from kmeans_core.profiling.members import matching_rows, row_labels, why_here
from kmeans_core.profiling.views import View, component_view, default_view, feature_view
from kmeans_core.tables.statistics import Integers
from kmeans_core.wording import counted
from pages.parts import show
from pages.parts.cluster import listing, peers
from pages.parts.server import drawing
from pages.parts.state import session

FOUND_ROWS = 100
EXPLAINED_ROWS = 3
AXES = ("Components", "Components in 3-D", "Two features", "Three features in 3-D")


def show_picture(clustering: Clustering) -> None:
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = _view(clustering)
        text = st.text_input(
            "Find a row",
            key=session.current().key("find"),
            placeholder="Any cell, or “row 12”",
            persist_state="session",
            width=240,
        )
    found = _found(clustering, text) if text.strip() else None
    drawn = scatter(clustering, view, found=None if found is None else found[:FOUND_ROWS])
    fit = clustering.fit
    with chart, drawing.first((fit.centers.tobytes(), fit.plain.start.tobytes())) as ticket:
        drawn.figure.layout.meta = ticket
        event = show.chart(drawn.figure, "clusters", on_select="rerun")
        drag = "to turn it" if len(view.axes) == 3 else "a box around points to see their rows"
        show.messages(notes=[f"{drawn.caption} Drag {drag}."])
    with st.container():
        if found is not None:
            _show_found(clustering, found)
        points = event.selection.points
        if numbers := [point["customdata"] for point in points if "customdata" in point]:
            selected = np.unique(np.array(numbers, np.intp)) - 1
            among = " of those drawn" if len(clustering.table.frame) > DRAWN_POINTS else ""
            st.caption(f"Selected {counted(len(selected), 'row')}{among}.")
            listing.show_rows(clustering, selected, "selected", offer_all=True)


def _found(clustering: Clustering, text: str) -> Integers:
    labels = clustering.settings.labels
    kept = clustering.matrix.memo.get("found", lambda: Memo(1))
    return kept.get((text, labels), lambda: matching_rows(clustering.table, text, labels))


def _show_found(clustering: Clustering, found: Integers) -> None:
    listed, explained = found[:FOUND_ROWS], found[: 1 if len(found) > EXPLAINED_ROWS else None]
    first = f" The first {len(listed)} are ringed and listed." if len(found) > len(listed) else ""
    st.caption(f"Found {counted(len(found), 'row')}.{first}")
    if not len(found):
        return
    names = row_labels(clustering.table, clustering.settings.labels[:1], explained)
    for name, row in zip(names, explained.tolist(), strict=True):
        st.markdown(f"**{show.literal(name)}** {show.literal(why_here(clustering, row))}")
    listing.show_rows(clustering, listed, "found", offer_all=len(found) == len(listed))
    peers.show_peers(clustering, listed)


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
        st.selectbox(
            title, names, rank, show.titles(names), key(f"{title} {names}"), persist_state="session"
        )
        for rank, title in enumerate(("Across", "Up", "Height")[:dimensions])
    ]
    return feature_view(matrix, metric, picked)
