"""A list of rows, any of which can be set aside."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.profiling.members import row_table
from kmeans_core.tables.statistics import Integers
from kmeans_core.wording import counted
from pages.parts import show
from pages.parts.state import session


def show_rows(
    clustering: Clustering, rows: Integers, name: str, *, offer_all: bool = False, **options: Any
) -> None:
    """Ticked rows can be set aside and, with `offer_all`, the whole list if none is ticked."""
    # Ticks are positions in the list, so they must not pass to another list.
    key = session.current().key(f"{name} {hash(rows.tobytes())}")
    event = show.rows(row_table(clustering, rows), key=key, on_select="rerun", **options)
    chosen = rows[event.selection.rows] if event.selection.rows or not offer_all else rows
    set_aside_button(chosen[clustering.matrix.row_points[chosen] >= 0].tolist(), name)


def set_aside_button(rows: list[int], name: str) -> None:
    if rows:
        label = f"Set {counted(len(rows), 'row')} aside and refit"
        st.button(label, f"set aside {name}", on_click=_set_aside, args=(rows,))


def _set_aside(rows: Iterable[int]) -> None:
    current = session.current()
    current.change(set_aside=(*current.settings.set_aside, *rows))
