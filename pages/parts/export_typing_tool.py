"""The Export page's panel for the typing tool: picking its columns, and trying it."""

from functools import partial

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.export.row_files import frame_csv
from kmeans_core.plots.bars import accuracy_curve
from kmeans_core.profiling.typing_tool import MOST_COLUMNS, TypingTool, account_of
from pages.parts import assign_files, downloads, session, show, widgets

SHOWN_ROWS = 1_000  # the most rows shown when the typing tool is tried on a table


def show_typing_tool(clustering: Clustering) -> None:
    panel = st.expander("Pick its columns, and try it", key="typing tool", on_change="rerun")
    if not panel.open:
        return
    with panel:
        answer = st.container()
        least, most = _pick_questions(clustering)
        with answer:
            with session.working("Picking the columns…") as progress:
                tool = clustering.typing_tool(progress=progress)
            st.markdown(f"**{tool.summary}**")
        if least < most:
            store = widgets.setter("typing_columns")
            bound = widgets.bound("typing columns", len(tool.features), store)
            st.slider("Columns", least, most, **bound)
        show.chart(accuracy_curve(tool), "typing curve")
        _show_by_cluster(tool)
        _show_trial(tool)


def _pick_questions(clustering: Clustering) -> tuple[int, int]:
    """Ask which columns must and must not be used. Return the range of possible column counts."""
    features, settings = list(clustering.matrix.pipeline.types), clustering.settings
    required = [name for name in settings.typing_required if name in features]
    excluded = [name for name in settings.typing_excluded if name in features]
    boxes = [
        ("Always ask", "typing_required", required, excluded, MOST_COLUMNS),
        ("Never ask", "typing_excluded", excluded, required, len(features) - 1),
    ]
    for column, (label, field, picked, taken, room) in zip(st.columns(2), boxes, strict=True):
        if len(features) > 1:
            column.multiselect(
                label,
                [name for name in features if name not in taken],
                format_func=clustering.columns.question,
                max_selections=max(room, len(picked)),
                **widgets.bound(field, picked, widgets.setter(field)),
            )
    return max(1, len(required)), min(len(features) - len(excluded), MOST_COLUMNS)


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
    new = assign_files.picker("A table with only these columns", "typed rows")
    if new is None or new.table is None:
        return
    try:
        rows = tool.assign(new.table)
    except InputError as error:
        st.error(show.literal(str(error)))
        return
    more = f" The first {SHOWN_ROWS:,} are shown." if len(rows) > SHOWN_ROWS else ""
    st.markdown(show.literal(account_of(rows) + more))
    show.rows(rows.head(SHOWN_ROWS), ["cluster_probability"], hide_index=True)
    build = partial(frame_csv, rows, new.table.source, new.table)
    downloads.button(build, "typed-rows.csv", label="Download the typed rows")
