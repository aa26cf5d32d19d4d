"""Going back to an earlier table, and forgetting them all."""

import streamlit as st

from kmeans_core.tables.table import unique_names
from pages.parts import widgets
from pages.parts.state import session, visitors


def switcher() -> None:
    """Out of sight until there is another file to go back to. Samples have their own list."""
    current = session.current()
    files = sorted(current.desk.files, key=lambda analysis: analysis.serial)
    titles, _ = unique_names(analysis.title for analysis in files)
    others = {
        title: analysis
        for title, analysis in zip(titles, files, strict=True)
        if analysis is not current.analysis
    }
    if others:
        st.selectbox(
            "Earlier tables",
            placeholder="Go back to an earlier table",
            label_visibility="collapsed",
            **widgets.picked("earlier", others, None, lambda title: current.open(others[title])),
        )


def forget_button() -> None:
    desk = session.current().desk
    if desk.files or desk.kept:
        with st.popover("Forget my work", type="tertiary", key=f"forget {desk.era}"):
            st.markdown(f"{visitors.KEEPING} To keep it for longer, export the model.")
            st.button("Forget every table now", type="primary", on_click=desk.clear)
