"""What the clusters are worth, and marking the columns that measure it."""

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.profiling.worth import findings, worth_notes
from pages.parts import show, widgets
from pages.parts.state import session


def show_findings(clustering: Clustering) -> None:
    if sentences := findings(clustering):
        st.markdown("  \n".join(map(show.literal, sentences)))


def mark_columns(clustering: Clustering) -> None:
    """Closed until it is wanted, since it sends every column's name to the browser."""
    key = session.current().key("worth")
    panel = st.expander(
        "Amounts to total and outcomes to compare", key=key, on_change="rerun", type="compact"
    )
    if not panel.open:
        return
    types, titles = clustering.table.types, clustering.columns.titles
    with panel:
        left, right = st.columns(2)
        with left:
            st.multiselect(
                "Amounts to total",
                [name for name, own in types.items() if own.kind == "number"],
                format_func=titles.__getitem__,
                placeholder="Such as revenue",
                **widgets.setting("amounts"),
            )
            if len(clustering.settings.amounts) > 1:
                st.checkbox(
                    "Add them up into one",
                    help="For parts of one whole, such as spend by product.",
                    **widgets.setting("add_amounts"),
                )
        right.multiselect(
            "Outcomes to compare",
            list(types),
            format_func=titles.__getitem__,
            placeholder="Such as churn",
            **widgets.setting("outcomes"),
        )
        calm = "These lead the cards, the report and the workbook. They never change the clusters."
        show.messages(notes=[calm, *worth_notes(clustering)])
