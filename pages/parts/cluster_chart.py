"""The Cluster page's chart, and the rows that are found or selected in it, with their peers."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmeans_core.clustering import Clustering
from kmeans_core.export.row_files import frame_csv
from kmeans_core.memory import Memo
from kmeans_core.plots.scatter import DRAWN_POINTS, scatter
from kmeans_core.profiling.curves_and_places import curves_of
from kmeans_core.profiling.members import row_names, row_table, why_here
from kmeans_core.profiling.peers import PEERS, differences, peer_names, peer_table, peers_sentence
from kmeans_core.profiling.row_search import matching_rows
from kmeans_core.profiling.views import View, component_view, feature_view, map_view
from kmeans_core.tables.statistics import Integers
from kmeans_core.wording import counted
from pages.parts import downloads, frontend, offers, session, show, widgets

FOUND_ROWS = 100
EXPLAINED_ROWS = 3
MOST_PEERS = 100
AXES = ("Components", "Components in 3-D", "Two features", "Three features in 3-D")


@dataclass(frozen=True)
class Picked:
    """The rows that match the search box, and those that are selected in the chart."""

    found: Integers | None  # None if the search box is empty
    selected: Integers


def show_picture(clustering: Clustering, controls: DeltaGenerator, *, show_start: bool) -> Picked:
    """Show the chart. The search box and the choice of axes go in `controls`."""
    with controls:
        text = st.text_input(
            "Find a row",
            key=session.current().key("find"),
            placeholder="Find by any cell, or “row 12”",
            icon=":material/search:",
            label_visibility="collapsed",
            persist_state="session",
            width=250,
        )
        view = _view(clustering)
    found = _found(clustering, text) if text.strip() else None
    ringed = None if found is None else found[:FOUND_ROWS]
    drawn = scatter(clustering, view, ringed=ringed, show_start=show_start, show_legend=False)
    fit = clustering.fit
    content = fit.centers.tobytes(), fit.plain.start.tobytes()
    with st.container(gap=None), frontend.drawn_first(content) as ticket:
        drawn.figure.layout.meta = ticket
        # Streamlit's theme would have the browser draw every point twice.
        event = show.chart(drawn.figure, "clusters", on_select="rerun", theme=None)
        drag = {"turntable": "to turn it", "select": "a box to see its rows"}.get(
            drawn.figure.layout.dragmode, "to zoom"
        )
        show.messages(notes=[f"{drawn.caption} Drag {drag}."])
    numbers = [point["customdata"] for point in event.selection.points if "customdata" in point]
    return Picked(found, np.unique(np.array(numbers, np.intp)) - 1)


def _view(clustering: Clustering) -> View | None:
    """Offer the axes that suit these features, and return those picked. None is the usual view."""
    names = list(clustering.columns.features)
    place, choices = offers.place_to_map(clustering), [*AXES[: 4 if len(names) > 2 else 3]]
    if len(names) == 1 or len(clustering.matrix.pipeline.coordinates) == 2:
        choices = ["Features"]
    elif clustering.settings.place:
        choices = [offers.MAP, *choices] if len(names) > 2 else [offers.MAP]
    elif curves_of(clustering):
        choices.insert(0, "Curves")
    if place:
        choices.append(offers.MAP)
    if len(choices) == 1:
        return None
    key, axes = session.current().key, offers.axes_key(clustering)
    look: dict[str, Any] = {"persist_state": "session", "width": 200}
    choice = st.selectbox("Axes", choices, key=axes, label_visibility="collapsed", **look)
    if choice == choices[0]:
        return None
    if choice == offers.MAP:
        return map_view(clustering, place)
    dimensions = 3 if "3-D" in choice else 2
    if choice.startswith("Components"):
        return component_view(clustering, dimensions)
    title = clustering.columns.titles.__getitem__
    picked = [
        st.selectbox(axis, names, rank, title, key(f"{axis} {names}"), **look)
        for rank, axis in enumerate(("Across", "Up", "Height")[:dimensions])
    ]
    return feature_view(clustering, picked)


def _found(clustering: Clustering, text: str) -> Integers:
    settings, last = clustering.settings, clustering.matrix.memo.get("found", lambda: Memo(1))
    key = text, settings.labels, settings.value_labels
    return last.get(key, lambda: matching_rows(clustering.table, text, settings))


def show_picked(clustering: Clustering, picked: Picked) -> None:
    if picked.found is not None:
        _show_found(clustering, picked.found)
    if len(picked.selected):
        among = " of those drawn" if len(clustering.table.frame) > DRAWN_POINTS else ""
        st.caption(show.literal(f"Selected {clustering.counted(len(picked.selected))}{among}."))
        show_rows(clustering, picked.selected, "selected", offer_all=True)


def _show_found(clustering: Clustering, found: Integers) -> None:
    listed = found[:FOUND_ROWS]
    explained = found if len(found) <= EXPLAINED_ROWS else found[:1]
    first = f" The first {len(listed)} are ringed and listed." if len(found) > len(listed) else ""
    st.caption(show.literal(f"Found {clustering.counted(len(found))}.{first}"))
    if not len(found):
        return
    for name, row in zip(row_names(clustering, explained), explained.tolist(), strict=True):
        st.markdown(f"**{show.literal(name)}** {show.literal(why_here(clustering, row))}")
    show_rows(clustering, listed, "found", offer_all=len(found) == len(listed))
    if len(placed := listed[clustering.placement.labels[listed] >= 0]):
        _show_peers(clustering, placed)


def _show_peers(clustering: Clustering, rows: Integers) -> None:
    """List the peers of one of these rows: the first, unless another is picked."""
    titles = dict(zip(rows.tolist(), row_names(clustering, rows), strict=True))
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


def show_rows(
    clustering: Clustering, rows: Integers, name: str, *, offer_all: bool = False, **options: Any
) -> None:
    """List rows, and offer to set the ticked ones aside. With `offer_all`, no ticks means all."""
    # Ticks are positions in the list, so each different list needs its own key.
    key = session.current().key(f"{name} {hash(rows.tobytes())}")
    event = show.rows(row_table(clustering, rows), key=key, on_select="rerun", **options)
    chosen = rows[event.selection.rows] if event.selection.rows or not offer_all else rows
    set_aside_button(chosen[clustering.matrix.row_points[chosen] >= 0].tolist(), name)


def set_aside_button(rows: list[int], name: str) -> None:
    if rows:
        label = f"Set {counted(len(rows), 'row')} aside and refit"
        aside = (*session.current().settings.set_aside, *rows)
        widgets.button(label, widgets.changing(set_aside=aside), f"set aside {name}")
