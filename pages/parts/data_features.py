"""How the features are prepared: what the guess chose and why, and the boxes to change it."""

import re
from collections.abc import Sequence
from functools import partial

import streamlit as st

from kmeans_core.selection.answers import answer_sets, natural_order
from kmeans_core.selection.choices import PLAIN, is_plain
from kmeans_core.steering.choices import TUNING, title_of, value_words
from kmeans_core.steering.column_sheet import check_role
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import values_of
from kmeans_core.wording import counted
from pages.parts import offers, session, widgets
from pages.parts.show import literal, titles
from pages.parts.widgets import setting

CHOSEN = "**Chosen for this table**"
GUESSED = ("features", "weight", "missing_codes", "tick_boxes", "log", "cap", "k", "metric")


def show_guess() -> None:
    """List what the guess chose, and why. A sample or a restored model has no guessed settings."""
    current = session.current()
    resolution, settings = current.analysis.resolution(), current.settings
    if resolution.given >= set(TUNING) or not settings.features:
        return
    with st.container(border=True, gap="xxsmall"):
        if is_plain(settings):
            st.markdown(CHOSEN)
        else:
            plain = widgets.changing("plain k-means", features=settings.features, **PLAIN)
            widgets.offer(CHOSEN, "Use plain k-means on z-scores", plain)
        for choice in resolution.guessed:
            text = f"{literal(choice.title)}. :gray[{literal(choice.reason)}]"
            if "k" in choice.made:
                st.markdown(text)
            else:
                turn_off = widgets.changing(**choice.undo(settings))
                widgets.offer(text, "Turn off", turn_off, choice.flag)
        for name in GUESSED:
            if name in resolution.given:
                words = value_words(name, getattr(settings, name))
                text = f"Your choice of {title_of(name)}{': ' if words else ''}{literal(words)}."
                leave = partial(current.analysis.leave_to_guess, name)
                widgets.offer(text, "Choose for me", leave, name)


BLANKS = {"keep": "Place the row by the cells it has", "drop": "Leave the row out"}
CODES = ("-1", "-9", "-99", "-999", "0", "8", "9", "98", "99", "999")
IMPORTANCES = (0.1, 0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0)


def show_preparing() -> None:
    current = session.current()
    settings, types = current.settings, current.table.types
    numbers = [name for name in types if types[name].kind == "number"]
    title = titles(types)
    left, right = st.columns(2, gap="medium")
    with left:
        st.multiselect(
            "Log transform",
            [name for name in numbers if name in settings.features + settings.log],
            format_func=title,
            help="For skewed amounts: 10 to 100 then counts about as much as 100 to 1,000. "
            "Zeros and negatives are fine.",
            wrap=True,
            **setting("log"),
        )
        st.multiselect(
            "Pull in extreme values",
            [n for n in types if n in settings.cap or (n in numbers and n in settings.features)],
            format_func=title,
            help="A value over three standard deviations out counts as lying at three. A tight "
            "group of far rows is left where it is.",
            wrap=True,
            **setting("cap"),
        )
        st.selectbox(
            "Row weight",
            format_func=lambda name: "Every row counts once" if name is None else title(name),
            help="A row counts as this many copies of itself, in the fit, sizes and profiles.",
            **widgets.picked("weight", [None, *numbers], settings.weight, _weigh_by),
        )
        if weight := settings.weight:
            st.caption(literal(f"{quoted([weight])} is not a feature while it is the row weight."))
        st.radio(
            "When a feature is blank",
            format_func=BLANKS.__getitem__,
            help="A row with more than half of its features blank is always left out.",
            **setting("missing", BLANKS),
        )
    with right:
        _importance()
        offers.show_settings()
        _missing_codes()
        _centering()
        _orders()


def _weigh_by(name: str | None) -> None:
    current = session.current()
    if name is not None:
        check_role(current.table, name, "Weight")
    current.change(weight=name)


def _importance() -> None:
    current = session.current()
    importance = dict(current.settings.importance)
    features = current.settings.features
    name = st.selectbox("Importance of", features, 0, titles(features), current.key("important"))
    if name is None:
        return
    value = importance.get(name, 1.0)
    st.select_slider(
        "Counts as this many features",
        sorted({*IMPORTANCES, value}),
        format_func="{:g}".format,
        **widgets.bound(
            f"importance {name}",
            value,
            lambda new: current.change(importance=importance | {name: new}),
        ),
    )
    if changed := [f"{name} × {value:g}" for name, value in importance.items() if value != 1]:
        st.caption(literal(", ".join(changed)))


def _missing_codes() -> None:
    current = session.current()
    settings, types = current.settings, current.table.types
    title, codes = titles(types), dict(settings.missing_codes)
    every = "Every feature"
    name = st.selectbox(
        "Missing codes in",
        [None, *types],
        format_func=lambda name: every if name is None else title(name),
        key=current.key("coded"),
    )
    shown = list(settings.feature_codes if name is None else codes.get(name, ()))

    def declare(chosen: Sequence[str]) -> None:
        if name is None:
            current.change(feature_codes=chosen)
        else:
            current.change(missing_codes=codes | {name: chosen})

    st.multiselect(
        "Values that stand for no answer",
        list(dict.fromkeys([*shown, *CODES])),
        placeholder="Pick or type, such as 99 or Refused",
        accept_new_options=True,
        select_all=False,
        **widgets.bound(f"codes {name}", shown, declare),
    )
    if codes:
        st.caption(literal(f"Codes are set for {quoted(codes, 3)}."))


def _centering() -> None:
    current = session.current()
    settings, types = current.settings, current.table.types
    numeric = [
        n for n in settings.features if types[n].kind == "number" or n in dict(settings.orders)
    ]
    if settings.center_rows or current.roles.survey.batteries:
        st.multiselect(
            "Centre each row on its own mean of",
            list(dict.fromkeys([*numeric, *settings.center_rows])),
            format_func=titles(types),
            help="For ratings: someone who rates everything high then counts by what they rate "
            "highest.",
            **widgets.setting("center_rows"),
        )


def _orders() -> None:
    """Offer to order the answers of each group of features that share them, or of one feature."""
    current = session.current()
    table, orders = current.table, dict(current.settings.orders)
    texts = [name for name in current.settings.features if table.types[name].kind == "text"]
    for shared in answer_sets(table, texts):
        # One box per distinct order, so that no column is shown with another column's order.
        groups: dict[tuple[str, ...], list[str]] = {}
        for name in shared.columns:
            groups.setdefault(orders.get(name, ()), []).append(name)
        offered = next(filter(None, groups), None) or natural_order(shared.answers)
        for order, columns in groups.items():
            _order_box(columns, order, shared.answers, offered)
    if not texts:
        return
    label, key = "Order one feature on its own", current.key("ordered alone")
    if alone := st.selectbox(label, texts, None, titles(texts), key, placeholder="A text feature"):
        levels = values_of(table.frame[alone]).levels or ()
        offered = natural_order(levels) or tuple(sorted(levels, key=_in_reading_order))
        _order_box([alone], orders.get(alone, ()), levels, offered, "lone order")


def _in_reading_order(answer: str) -> list[str]:
    """Sorts "9 to 12" before "10 to 15"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", answer)]


def _order_box(
    columns: list[str],
    order: Sequence[str],
    answers: Sequence[str],
    offered: Sequence[str],
    box: str = "order",
) -> None:
    """A box in which these columns' answers are put in order, and a button for `offered`."""
    current, name = session.current(), f"{box} {columns}"
    begun = current.key(f"{name} begun")  # holds a lone first pick, which is not yet an order

    def apply(chosen: Sequence[str]) -> None:
        is_order = len(chosen) > 1
        st.session_state[begun] = [] if is_order else chosen
        others = {other: old for other, old in current.settings.orders if other not in columns}
        current.change(orders=others | dict.fromkeys(columns, chosen) if is_order else others)

    shown = list(order or st.session_state.get(begun, ()))
    where = quoted(columns) if len(columns) < 2 else counted(len(columns), "column")
    st.multiselect(
        literal(f"Order of the answers in {where}"),
        list(dict.fromkeys([*answers, *shown])),
        placeholder="No order: plain categories",
        help="Pick the answers from lowest to highest. One that you leave out counts as blank. "
        + literal(f"Applies to {quoted(columns)}."),
        wrap=True,
        **widgets.bound(name, shown, apply),
    )
    if offered and not shown:
        label = literal(f"Use {offered[0]} … {offered[-1]}")
        widgets.button(label, partial(apply, offered), f"{name} offered")
