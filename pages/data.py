"""Was my file read right? Which columns are features, which are labels?"""

import streamlit as st

from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted
from pages.parts import show
from pages.parts.data import (
    filtering,
    guessing,
    left_out,
    loading,
    preparing,
    reading_options,
    restoring,
    rolling,
    sheet,
)
from pages.parts.state import session

PREVIEW_CELLS = 20_000
NAMED_WIDTH = 60


def named(columns: tuple[str, ...], noun: str) -> str:
    """Their names if those are few and short. The sidebar lists them all."""
    names = quoted(columns, len(columns))
    return names if len(names) <= NAMED_WIDTH else counted(len(columns), noun)


current = session.current()
table, settings = current.table, current.settings

st.title("Data")
loading.sources()

st.subheader(show.literal(current.analysis.title), anchor=False)
generated = current.sample is not None and current.sample.is_generated
rows, source = counted(len(table.frame), "row"), current.source
st.markdown(f"{rows} of generated data." if generated else show.literal(source.summary))
with st.container():  # What follows keeps its place, and so stays open, as the notes change.
    show.messages(source.warnings, source.notes)
if current.read_from:
    with st.expander("Not read right? Correct it", key="corrections", type="compact"):
        reading_options.show(current.read_from)
with st.container():
    rolling.state(preview=True)
    left_out.show_left_out()

with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
    if settings.features:
        basis = named(settings.features, "feature")
        labels = f", labelled by {named(settings.labels, 'column')}" if settings.labels else ""
        st.markdown(
            show.literal(f"Clustering on {basis}{labels}.")
            + " :gray[Change these below, or in the sidebar.]",
            width="stretch",
        )
        if st.button("See the clusters", type="secondary" if rolling.is_offered() else "primary"):
            st.switch_page(show.page_path("cluster"))
    else:
        st.info("No column is a feature yet. Pick one or more in the sidebar.")
with st.container():
    guessing.show()

could_roll = rolling.is_possible()
columns, preview, which, prepare, restore = st.tabs(
    [
        "Columns",
        "Rows",
        "Filter or roll up" if could_roll else "Filter",
        "Prepare the features",
        "Restore a model",
    ],
    key="data tab",
    on_change="rerun",
)
if columns.open:
    with columns:
        sheet.show_sheet()
with preview:
    left_out.show_rows(table, max(20, min(1000, PREVIEW_CELLS // len(table.types))))
if which.open:
    left, right = which.columns(2, gap="large")
    with left:
        filtering.show()
    if could_roll:
        with right:
            rolling.choices()
if prepare.open:
    with prepare:
        preparing.show()
if restore.open:
    with restore:
        restoring.show()
