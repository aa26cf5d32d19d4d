"""How the features are prepared: logs, importance, ordered answers, weights and blanks."""

import streamlit as st

from kmeans_core.advice.answers import AnswerSet, answer_sets, natural_order
from kmeans_core.advice.roles import skewed
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted
from pages.parts import session
from pages.parts.session import setting
from pages.parts.show import literal

BLANKS = {"keep": "Place the row by the cells it has", "drop": "Leave the row out"}
IMPORTANCES = (0.1, 0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0)


def suggest_logs() -> None:
    """Offer a log transform for the skewed features that lack one."""
    current = session.current()
    features, log = current.settings.features, current.settings.log
    found = current.workspace.memo.get(
        ("skewed", features), lambda: skewed(current.table, features)
    )
    if wanted := tuple(name for name in found if name not in log):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                literal(
                    f"Skewed: {quoted(wanted, 3)}. A few large values will decide the clusters, "
                    "unless you compare by ratios instead."
                )
            )
            st.button("Use a log transform", on_click=current.change, kwargs={"log": log + wanted})


def show() -> None:
    current = session.current()
    settings, types = current.settings, current.table.types
    numbers = [name for name in types if types[name].kind == "number"]
    left, right = st.columns(2, gap="medium")
    with left:
        st.multiselect(
            "Log transform",
            [name for name in numbers if name in settings.features + settings.log],
            help="For skewed amounts: 10 to 100 then counts about as much as 100 to 1,000. "
            "Zeros and negatives are fine.",
            wrap=True,
            **setting("log"),
        )
        st.selectbox(
            "Row weight",
            format_func=lambda name: "Every row counts once" if name is None else name,
            help="A row counts as this many copies of itself, in the fit, sizes and profiles.",
            **setting("weight", [None, *numbers]),
        )
        st.radio(
            "When a feature is blank",
            format_func=BLANKS.__getitem__,
            help="A row with more than half of its features blank is always left out.",
            **setting("missing", BLANKS),
        )
    with right:
        _importance()
        for found in answer_sets(current.table, settings.features):
            _order(found)


def _importance() -> None:
    current = session.current()
    importance = dict(current.settings.importance)
    name = st.selectbox("Importance of", current.settings.features, key=current.key("important"))
    if name is None:
        return
    own = importance.get(name, 1.0)
    st.select_slider(
        "Counts as this many features",
        sorted({*IMPORTANCES, own}),
        format_func="{:g}".format,
        **session.bound(
            f"importance {name}",
            own,
            lambda new: current.change(importance=importance | {name: new}),
        ),
    )
    if changed := [f"{name} × {value:g}" for name, value in importance.items() if value != 1]:
        st.caption(literal(", ".join(changed)))


def _order(found: AnswerSet) -> None:
    current = session.current()
    orders = dict(current.settings.orders)
    key = current.key(f"order {found.columns}")
    st.session_state.setdefault(key, list(orders.get(found.columns[0], ())))

    def apply(order: list[str] | None = None) -> None:
        if order is not None:
            st.session_state[key] = order
        chosen = st.session_state[key]
        others = {name: own for name, own in orders.items() if name not in found.columns}
        current.change(orders=others | dict.fromkeys(found.columns if chosen[1:] else (), chosen))

    where = (
        quoted(found.columns, 1)
        if len(found.columns) < 2
        else counted(len(found.columns), "column")
    )
    st.multiselect(
        literal(f"Order of the answers in {where}"),
        list(dict.fromkeys([*st.session_state[key], *found.answers])),
        key=key,
        on_change=apply,
        placeholder="No order: plain categories",
        help="Pick the answers from lowest to highest. One that you leave out counts as blank. "
        + literal(f"Applies to {quoted(found.columns)}."),
        wrap=True,
    )
    if not st.session_state[key] and (natural := list(natural_order(found.answers))):
        label = literal(f"Use {natural[0]} … {natural[-1]}")
        st.button(label, key=f"{key} natural", on_click=apply, args=(natural,))
