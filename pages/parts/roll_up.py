"""Rolling a log up to one row per id: the proposal, and the controls for its settings."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import (
    BY_LEVEL,
    CURVES,
    CYCLES,
    SUMMARIES,
    RollUp,
    Summary,
    default_features,
)
from kmeans_core.selection.first_guess import proposed_roll_up
from kmeans_core.selection.logs import guess_roll_up, plan_words, total_line_of
from kmeans_core.tables.table import quoted
from kmeans_core.tables.traits import GLANCE
from kmeans_core.wording import counted
from pages.parts import session, show, widgets
from pages.parts.show import literal

PREVIEW_ROWS = 5
# The label of each picker, and the kinds of column that it offers.
SUMMARY_LABELS: dict[Summary, tuple[str, tuple[str, ...]]] = {
    "sum": ("Sum of", ("number",)),
    "mean": ("Mean of", ("number",)),
    "distinct": ("Number of different values in", ("number", "text", "date")),
    "share": ("Share of the amount, by", ("text",)),
    "pivot": ("A column of mean amounts for each", ("text",)),
}


def show_summary_or_offer(*, preview: bool) -> None:
    """Describe the roll-up in use, or offer one. Show nothing if the table is not a log."""
    current = session.current()
    if plan := current.settings.roll_up:
        if preview:
            rows = counted(len(current.table.frame), "row")
            text = literal(f"{plan_words(plan)} That makes {rows}.")
            widgets.offer(text, "Cluster the lines instead", widgets.changing(roll_up=None))
    elif proposal := proposed_roll_up(current.workspace):
        with st.container(border=True):
            st.markdown(f"**{literal(proposal.reason)}**")
            label = literal(f"Cluster each {quoted([proposal.plan.per])} instead")
            widgets.button(label, widgets.changing(roll_up=proposal.plan), type="primary")
            if preview:
                _preview(proposal.plan)


def is_offered() -> bool:
    current = session.current()
    return current.settings.roll_up is None and proposed_roll_up(current.workspace) is not None


def is_possible() -> bool:
    """Whether to offer roll-up settings: the table is large, or some column's values repeat."""
    current = session.current()
    frame = current.source.frame
    return bool(current.settings.roll_up) or current.workspace.memo.get(
        "repeats", lambda: len(frame) > GLANCE or bool((2 * frame.nunique() <= len(frame)).any())
    )


def show_settings() -> None:
    current = session.current()
    plan = current.settings.roll_up

    def pick(name: str | None) -> None:
        current.change(roll_up=None if name is None else guess_roll_up(current.source, name))

    st.selectbox(
        "One row for each",
        format_func=lambda name: "Row, as in the file" if name is None else name,
        help="For a log with many lines about each customer, store or player.",
        **widgets.picked("per", [None, *_columns("text", "number")], plan and plan.per, pick),
    )
    if plan is None:
        return
    left, right = st.columns(2)
    left.selectbox("Date", **_one_of(plan, "date", _columns("date")))
    right.selectbox("Order number", **_one_of(plan, "order", _columns("text", "number")))
    st.multiselect(
        "Amount, or quantity and price",
        _columns("number"),
        max_selections=2,
        select_all=False,
        **_bound(plan, "amount", list(plan.amount)),
    )
    if plan.date:
        _period(plan)
    _summaries(plan, "extras", SUMMARIES)
    with st.expander("Returns, totals, and measures that only describe", type="compact"):
        _special_lines(plan)
        _summaries(plan, "profile", ("sum", "mean"), ", only to describe")


def _period(plan: RollUp) -> None:
    left, right = st.columns(2)
    as_of = _bound(plan, "as_of", plan.as_of or "")
    left.text_input("As of", placeholder="The log's last day, or 2025-12-31", **as_of)
    days = widgets.clearable("roll-up days", plan.days, partial(_change, plan, "days"))
    right.number_input("Only the last … days", 1, placeholder="All", **days)
    st.selectbox(
        "Curve over",
        format_func=lambda curve: CYCLES[curve].noun.capitalize() if curve else "No curve",
        help="Group by when: a column for each hour, weekday, week or month.",
        **_one_of(plan, "curve", CURVES),
    )


def _special_lines(plan: RollUp) -> None:
    if plan.amount:
        st.selectbox(
            "Returns marked by",
            format_func=lambda name: name or "A negative amount",
            help="For amounts with no sign: a negative quantity, or a word such as Refund.",
            **_one_of(plan, "returns", _columns("text", "number")),
        )
    if plan.order_key and plan.summed_columns:
        st.multiselect(
            "Count once an order",
            plan.summed_columns,
            help="Columns that repeat an order's figure, such as its total, on each of its lines.",
            select_all=False,
            **_bound(plan, "once", list(plan.counted_once)),
        )
    current = session.current()
    total_line = plan.total_line or current.workspace.memo.get(
        ("total line", plan.per), lambda: total_line_of(current.source, plan.per)
    )
    if total_line:
        column, value = (quoted([text]) for text in total_line)

        def change(counts_alone: bool) -> None:
            _change(plan, "total_line", total_line if counts_alone else None)

        st.checkbox(
            literal(f"Where {column} is {value}, count that line alone"),
            help="It totals the other lines of its id.",
            **widgets.bound("roll-up total", bool(plan.total_line), change),
        )


def _summaries(plan: RollUp, field: str, kinds: Sequence[Summary], purpose: str = "") -> None:
    """A picker of columns for each kind of summary in this field of the plan."""
    summaries: tuple[tuple[Summary, str], ...] = getattr(plan, field)

    def change(kind: Summary, names: list[str]) -> None:
        others = [summary for summary in summaries if summary[0] != kind]
        _change(plan, field, [*others, *((kind, name) for name in names)])

    for kind in kinds:
        if plan.amount or kind not in BY_LEVEL:
            label, types = SUMMARY_LABELS[kind]
            picked = [name for other, name in summaries if other == kind]
            st.multiselect(
                label + purpose,
                [name for name in _columns(*types) if name != plan.per or name in picked],
                wrap=True,
                **widgets.bound(f"roll-up {field} {kind}", picked, partial(change, kind)),
            )


def _columns(*kinds: str) -> list[str]:
    return [name for name, column in session.current().source.types.items() if column.kind in kinds]


def _bound(plan: RollUp, field: str, shown: object) -> dict[str, Any]:
    """The arguments that tie a widget to a field of the plan."""
    return widgets.bound(f"roll-up {field}", shown, partial(_change, plan, field))


def _one_of(plan: RollUp, field: str, options: Sequence[str]) -> dict[str, Any]:
    """As `_bound`, for a selectbox that also offers None."""
    value, change = getattr(plan, field), partial(_change, plan, field)
    return widgets.picked(f"roll-up {field}", [None, *options], value, change)


def _change(plan: RollUp, field: str, value: object) -> None:
    """Set one field of the plan. Raises `InputError` if that roll-up cannot be made."""
    current = session.current()
    settings, log = current.settings, current.source
    fields: dict[str, Any] = asdict(plan) | {field: None if value == "" else value}
    if field in ("amount", "order"):
        del fields["once"]  # Whether the amount repeats within an order is judged anew.
    if not fields["date"]:
        fields |= {"as_of": None, "days": None, "curve": None}
    if not (fields["date"] or fields["order"]):
        fields["once"] = ()
    if not fields["amount"]:
        fields["extras"] = [extra for extra in fields["extras"] if extra[0] not in BY_LEVEL]
    new_plan = guess_roll_up(log, **fields)
    of_lines = tuple(test for test in settings.filters if test.column in log.types)
    table = current.workspace.table_under(replace(settings, roll_up=new_plan, filters=of_lines))
    changes: dict[str, Any] = {"roll_up": new_plan}
    if "features" in current.analysis.resolution().given:  # Otherwise the guess picks them.
        offered = default_features(new_plan, log, table)
        if field == "curve":
            changes["features"] = offered
        elif field == "extras" and (added := [n for n in offered if n not in current.table.types]):
            changes["features"] = (*settings.features, *added)
    current.change(**changes)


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
