"""One run of the app: the analyst's changes, the notices, the sidebar, and then the page."""

from functools import partial

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.steering.resolution import without_waiting
from pages.parts import ahead, data_sources, frontend, session, sidebar, widgets
from pages.parts.show import literal


def run(page: st.Page) -> None:
    """Draw the page, sidebar and notices. After any error, Undo and an uploader still work."""
    session.arrive()
    top = st.container(gap=None)  # One element, so that the page keeps its place and its state.
    with st.sidebar:
        heading, controls, footer = st.container(gap="xsmall"), st.container(), st.container()
    about_table = heading.container()
    try:
        try:
            with top:
                frontend.send_styles_and_script()
                session.current().bindings.take_changes()
                data_sources.load_pending()
                _notice()
        finally:  # Whatever fails, the analyst can undo it, save, or turn to another table.
            with heading:
                sidebar.show_switcher()
                sidebar.show_undo_and_redo()
            with footer:
                sidebar.show_save_button()
                sidebar.show_forget_button()
        with top:
            _resolve()
            _waiting_choices()
        with about_table:
            sidebar.show_table_name()
        with controls:
            more_settings = sidebar.show_settings(assigning=page.url_path == "assign")
        if page.url_path == "cluster":
            try:
                page.run()
            finally:  # Drawn first, "More settings" would delay the chart by a sixth.
                more_settings()
            ahead.begin(session.current().analysis)
        else:
            more_settings()
            page.run()
    except session.PageRefusedError:
        return
    except Exception as error:
        session.current().pending = None
        problem = literal(str(error)) if isinstance(error, InputError) else "This page failed."
        st.error(f"{problem} Undo your last change in the sidebar, or open another table.")
        widgets.uploader("Open another table", "after a fault", data_sources.take)
        if not isinstance(error, InputError):
            raise  # Streamlit logs it.


def _resolve() -> None:
    """Resolve the settings under a progress bar, so that the rest of the run finds them cached."""
    analysis = session.current().analysis
    with session.working("Choosing the settings…") as progress:
        ahead.give_way(analysis, progress)
        analysis.resolution(progress)


def _notice() -> None:
    current = session.current()
    if current.notice:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.info(literal(current.notice))
            widgets.button("Close", partial(setattr, current, "notice", None), type="tertiary")


def _waiting_choices() -> None:
    """List the choices that cannot apply now, and offer to drop them."""
    analysis = session.current().analysis
    resolution = analysis.resolution()
    if not resolution.waiting:
        return
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        lines = "".join(f"\n- {literal(waiting.sentence)}" for waiting in resolution.waiting)
        st.warning(f"Some of your choices are waiting, and apply again when they can.{lines}")
        others = without_waiting(analysis.choices, resolution)
        drop = partial(analysis.choose, others, "drop the waiting choices")
        widgets.button("Drop them", drop, type="tertiary")
