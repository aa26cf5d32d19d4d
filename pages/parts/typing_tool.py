"""The typing tool: how many columns it asks for, how often it is right, and trying it on a file."""

from functools import partial

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.plots.typing_curve import accuracy_curve
from kmeans_core.profiling.typing_tool import MOST_COLUMNS, TypingTool, account_of
from pages.parts import downloads, show, widgets
from pages.parts.assign import new_rows
from pages.parts.state import session, work

KEY = "typing columns"
SHOWN_ROWS = 1_000


def chosen_columns(clustering: Clustering) -> int | None:
    """The number that the analyst picked, if any."""
    n: int | None = session.current().analysis.kept.get(KEY)
    return n and min(n, len(clustering.matrix.pipeline.features))


def show_typing_tool(clustering: Clustering) -> None:
    panel = st.expander("Pick its columns, and try it", key="typing tool", on_change="rerun")
    if not panel.open:
        return
    with panel:
        with work.working("Picking the columns…") as progress:
            tool = clustering.typing_tool(chosen_columns(clustering), progress=progress)
        st.markdown(f"**{tool.summary}**")
        if (most := min(len(clustering.matrix.pipeline.features), MOST_COLUMNS)) > 1:
            keep = partial(session.current().analysis.kept.__setitem__, KEY)
            st.slider("Columns", 1, most, **widgets.bound(KEY, len(tool.features), keep))
        show.chart(accuracy_curve(tool), "typing curve")
        _show_by_cluster(tool)
        _show_trial(tool)


def _show_by_cluster(tool: TypingTool) -> None:
    share = partial(st.column_config.ProgressColumn, format="%.0f%%", min_value=0, max_value=100)
    table = tool.by_cluster.copy()
    table[["recall", "precision"]] *= 100
    headings = {
        "cluster": "Cluster",
        "name": "Name",
        "tested": "Rows tested",
        "recall": share("Of its rows, found"),
        "precision": share("Of rows put in it, right"),
    }
    show.table(table, column_config=headings)


def _show_trial(tool: TypingTool) -> None:
    new = new_rows.picker("A table with only these columns", "typed rows")
    if new is None or new.table is None:
        return
    try:
        rows = tool.assign(new.table)
    except InputError as error:
        st.error(show.literal(str(error)))
        return
    more = f" The first {SHOWN_ROWS:,} are shown." * (len(rows) > SHOWN_ROWS)
    st.markdown(show.literal(account_of(rows) + more))
    show.rows(rows.head(SHOWN_ROWS), ["cluster_probability"], hide_index=True)
    build = partial(frame_csv, rows, new.table.source)
    downloads.button(build, "typed-rows.csv", label="Download the typed rows")
