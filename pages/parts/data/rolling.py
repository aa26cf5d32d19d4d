"""Rolling a log up to one row an id: the proposal, and the choices behind it."""

from dataclasses import replace
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.row_settings import SUMMARIES, RollUp, Summary
from kmeans_core.selection.logs import (
    Proposal,
    guess_roll_up,
    plan_words,
    propose_roll_up,
)
from kmeans_core.tables.table import quoted
from kmeans_core.tables.traits import GLANCE
from kmeans_core.wording import counted
from pages.parts import show, widgets
from pages.parts.show import literal
from pages.parts.state import session

PREVIEW_ROWS = 5
EXTRAS: dict[Summary, tuple[str, tuple[str, ...]]] = {
    "sum": ("Sum of", ("number",)),
    "mean": ("Mean of", ("number",)),
    "distinct": ("Number of different values in", ("number", "text", "date")),
    "share": ("Share of the amount, by", ("text",)),
}


def state(*, preview: bool) -> None:
    """The roll-up in use, or the offer of one. Nothing for a table that is no log."""
    current = session.current()
    if plan := current.settings.roll_up:
        if preview:
            with st.container(horizontal=True, vertical_alignment="center"):
                rows = counted(len(current.table.frame), "row")
                st.markdown(literal(f"{plan_words(plan)} That makes {rows}."))
                st.button(
                    "Cluster the lines instead", type="tertiary", on_click=_want, args=(None,)
                )
    elif proposal := _proposal():
        with st.container(border=True):
            st.markdown(f"**{literal(proposal.reason)}**")
            label = literal(f"Cluster each {quoted([proposal.plan.per])} instead")
            st.button(label, type="primary", on_click=_want, args=(proposal.plan,))
            if preview:
                _preview(proposal.plan)


def is_offered() -> bool:
    return session.current().settings.roll_up is None and _proposal() is not None


def is_possible() -> bool:
    """Whether some column repeats enough to be rolled up by."""
    current = session.current()
    frame = current.source.frame
    return bool(current.settings.roll_up) or current.workspace.memo.get(
        "repeats", lambda: len(frame) > GLANCE or bool((2 * frame.nunique() <= len(frame)).any())
    )


def choices() -> None:
    current = session.current()
    plan, types = current.settings.roll_up, current.source.types

    def columns(*kinds: str) -> list[str]:
        return [name for name, own in types.items() if own.kind in kinds]

    def per(name: str | None) -> None:
        _want(None if name is None else guess_roll_up(current.source, name))

    st.selectbox(
        "One row for each",
        format_func=lambda name: "Row, as in the file" if name is None else name,
        help="For a log with many lines about each customer, store or player.",
        **widgets.picked("per", [None, *columns("text", "number")], plan and plan.per, per),
    )
    if plan is None:
        return

    def field(name: str, value: object, options: list[Any] | None = None) -> dict[str, Any]:
        def change(new: Any) -> None:
            gone: dict[str, Any] = (
                {"as_of": None, "days": None} if name == "date" and new is None else {}
            )
            _want(replace(plan, **{name: new}, **gone))

        if options is None:
            return widgets.bound(f"roll-up {name}", value, change)
        return widgets.picked(f"roll-up {name}", [None, *options], value, change)

    left, right = st.columns(2)
    left.selectbox("Date", **field("date", plan.date, columns("date")))
    right.selectbox("Order number", **field("order", plan.order, columns("text", "number")))
    st.multiselect(
        "Amount, or quantity and price",
        columns("number"),
        max_selections=2,
        select_all=False,
        **field("amount", list(plan.amount)),
    )
    if plan.amount:
        st.selectbox(
            "Returns marked by",
            placeholder="A negative amount",
            help="For amounts with no sign: a negative quantity, or a word such as Refund.",
            **field("returns", plan.returns, columns("text", "number")),
        )
    if plan.date:
        left, right = st.columns(2)
        left.text_input("As of", placeholder="The log's last day, or 2025-12-31", **_as_of(plan))
        right.number_input("Only the last … days", 1, placeholder="All", **field("days", plan.days))
    for kind in SUMMARIES if plan.amount else SUMMARIES[:-1]:
        _extras(plan, kind, [name for name in columns(*EXTRAS[kind][1]) if name != plan.per])
    for name in ("amount", "as_of", "days"):
        widgets.complain(f"roll-up {name}")


def _as_of(plan: RollUp) -> dict[str, Any]:
    def change(text: str) -> None:
        _want(replace(plan, as_of=text.strip() or None))

    return widgets.bound("roll-up as_of", plan.as_of or "", change)


def _extras(plan: RollUp, kind: Summary, columns: list[str]) -> None:
    def change(names: list[str]) -> None:
        others = [pair for pair in plan.extras if pair[0] != kind]
        _want(replace(plan, extras=(*others, *((kind, name) for name in names))))

    own = [name for other, name in plan.extras if other == kind]
    st.multiselect(
        EXTRAS[kind][0], columns, wrap=True, **widgets.bound(f"roll-up {kind}", own, change)
    )


def _want(plan: RollUp | None) -> None:
    session.current().change(roll_up=plan)


def _proposal() -> Proposal | None:
    workspace = session.current().workspace
    return workspace.memo.get("roll-up", lambda: propose_roll_up(workspace.table))


def _preview(plan: RollUp) -> None:
    current = session.current()
    try:
        with st.spinner("Rolling up the log…"):
            table = current.workspace.table_under(replace(current.settings, roll_up=plan))
    except InputError as error:
        st.caption(literal(str(error)))
        return
    st.caption(literal(f"{plan_words(plan)} The first of {counted(len(table.frame), 'row')}:"))
    show.table(table.frame.head(PREVIEW_ROWS), hide_index=True)
