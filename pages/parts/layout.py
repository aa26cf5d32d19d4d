"""What surrounds every page: the open table, Undo, notices, and a way on from any fault."""

from collections import Counter
from functools import partial

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis
from kmeans_core.steering.resolution import without_waiting
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted
from pages.parts import (
    ahead,
    data_sources,
    downloads,
    frontend,
    session,
    sidebar,
    visitors,
    widgets,
)
from pages.parts.show import literal


def run(page: st.Page) -> None:
    """Take the analyst's changes, and then draw the sidebar and the page."""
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
                _switcher()
                _undo_and_redo()
            with footer:
                _save_button()
                _forget_button()
        with top:
            _resolve()
            _waiting_choices()
        with about_table:
            _about_table()
        with controls:
            more_settings = sidebar.show(assigning=page.url_path == "assign")
        if page.url_path == "cluster":
            try:
                page.run()
            finally:  # Ahead of the chart, the folded settings would delay it by a sixth.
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


def _about_table() -> None:
    """Show the table's name, and all that decides which of its rows count."""
    current = session.current()
    settings, plan = current.settings, current.settings.roll_up
    rows = counted(len(current.table.frame), "row")
    rows += f", one for each {quoted([plan.per])}" if plan else ""
    rows += f", weighted by {quoted([settings.weight])}" if settings.weight else ""
    limits = [f"Filter: {test.words}" for test in settings.filters]
    if plan and plan.days:
        limits.append(f"Window: the last {counted(plan.days, 'day')}")
    if plan and plan.as_of:
        limits.append(f"As of {plan.as_of}")
    title = _titles().get(current.analysis, current.analysis.title)
    lines = [f"**{literal(title)}**", literal(rows), *(f":blue[{literal(x)}]" for x in limits)]
    st.markdown("  \n".join(lines))


def _titles() -> dict[Analysis, str]:
    """The open files' titles. Those of one name are told apart by their order and their size."""
    files = sorted(session.current().store.files, key=lambda analysis: analysis.serial)
    totals, seen, titles = Counter(analysis.title for analysis in files), Counter[str](), {}
    for analysis in files:
        titles[analysis] = analysis.title
        seen[analysis.title] += 1
        if totals[analysis.title] > 1:
            titles[analysis] += (
                f" (no. {seen[analysis.title]}, {counted(analysis.readings.rows, 'row')})"
            )
    return titles


def _switcher() -> None:
    """List the other open files, if there are any. Samples have their own list."""
    current = session.current()
    others = {title: other for other, title in _titles().items() if other is not current.analysis}
    if others:
        st.selectbox(
            "Earlier tables",
            placeholder="Go back to an earlier table",
            label_visibility="collapsed",
            **widgets.picked("earlier", others, None, lambda title: current.open(others[title])),
        )


def _undo_and_redo() -> None:
    """Both buttons keep their line when they have nothing to do, so that no slider jumps."""
    analysis = session.current().analysis
    undo = "Undo", analysis.undo_words, analysis.undo
    redo = "Redo", analysis.redo_words, analysis.redo
    with st.container(gap=None, key="history"):
        for verb, words, action in (undo, redo):
            widgets.button(
                f"{verb}: {literal(words)}" if words else verb,
                action,
                verb,
                type="tertiary",
                icon=f":material/{verb.lower()}:",
                disabled=words is None,
                wrap=False,
            )


def _save_button() -> None:
    analysis = session.current().analysis
    if analysis.readings.file or analysis.is_touched:
        build, name = partial(saved_work.save, analysis), saved_work.file_name(analysis)
        label = "Save work, with the data"
        downloads.button(build, name, "application/zip", label=label, type="tertiary")


def _forget_button() -> None:
    store = session.current().store
    if store.uploads or any(other.readings.file or other.is_touched for other in store.analyses):
        with st.popover("Forget my work", type="tertiary", key=f"forget {store.times_cleared}"):
            st.markdown(f"{visitors.KEEPING} To keep it for longer, save it, and upload that file.")
            st.button("Forget every table now", type="primary", on_click=store.clear)
