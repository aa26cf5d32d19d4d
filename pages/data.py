"""Was my file read right? Which columns are features, which are labels?"""

import streamlit as st

from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted
from pages.parts import data_columns, data_features, data_rows, data_sources, roll_up, session, show

NAMED_WIDTH = 60


def named(columns: tuple[str, ...], noun: str) -> str:
    """The columns' names if those are few and short, and otherwise their number."""
    names = quoted(columns, len(columns))
    return names if len(names) <= NAMED_WIDTH else counted(len(columns), noun)


current = session.current()
table, settings = current.table, current.settings

st.title("Data")
data_sources.sources()

st.subheader(show.literal(current.analysis.title), anchor=False)
generated = current.sample is not None and current.sample.is_generated
rows, source = counted(len(table.frame), "row"), current.source
st.markdown(f"{rows} of generated data." if generated else show.literal(source.summary))
with st.container():  # A container, so that the expander below stays open if the notes change.
    show.messages(source.warnings, source.notes)
if current.read_from:
    with st.expander("Not read right? Correct it", key="corrections", type="compact"):
        data_sources.show_corrections(current.read_from)
with st.container():
    roll_up.show_summary_or_offer(preview=True)
    data_rows.show_left_out()

with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
    if settings.features:
        basis = named(settings.features, "feature")
        labels = f", labelled by {named(settings.labels, 'column')}" if settings.labels else ""
        st.markdown(
            show.literal(f"Clustering on {basis}{labels}.")
            + " :gray[Change these below, or in the sidebar.]",
            width="stretch",
        )
        if st.button("See the clusters", type="secondary" if roll_up.is_offered() else "primary"):
            st.switch_page(show.page_path("cluster"))
    else:
        st.info("No column is a feature yet. Pick one or more in the sidebar.")
with st.container():
    data_features.show_guess()

could_roll = roll_up.is_possible()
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
        data_columns.show_sheet()
with preview:
    data_rows.show_rows()
if which.open:
    left, right = which.columns(2, gap="large")
    with left:
        data_rows.show_filters()
    if could_roll:
        with right:
            roll_up.show_settings()
if prepare.open:
    with prepare:
        data_features.show_preparing()
if restore.open:
    with restore:
        data_sources.show_restoring()
