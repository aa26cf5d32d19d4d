"""Grouping by curve, by place or by rate: the offers, and the settings behind them."""

from functools import partial

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.memory import Memo
from kmeans_core.profiling.curves_and_places import curves_of
from kmeans_core.selection.offers import offers, per, undivided
from kmeans_core.selection.periods import FEWEST_PERIODS
from pages.parts import session, widgets
from pages.parts.show import literal, titles

MAP = "Map"  # an option in the chart's choice of axes


def place_to_map(clustering: Clustering) -> tuple[str, ...]:
    """The latitude and longitude columns, or () if absent, ignored or already the place setting."""
    settings = clustering.settings
    place = session.current().roles.place
    return () if settings.place or set(place) & set(settings.ignore) else place


def axes_key(clustering: Clustering) -> str:
    """The key of the chart's choice of axes, which starts afresh when its default changes."""
    return session.current().key(f"axes {clustering.settings.place} {not curves_of(clustering)}")


def show_offers(clustering: Clustering) -> None:
    current, settings = session.current(), clustering.settings
    offered = current.workspace.memo.get("offers", lambda: Memo(4)).get(
        (settings.preparing, settings.ignore),
        lambda: offers(clustering.table, current.roles, settings),
    )
    for offer in offered:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(literal(offer.sentence), width="content")
            words = offer.label[0].lower() + offer.label[1:]
            widgets.button(literal(offer.label), widgets.changing(words, **offer.changes))
            if "--place" in offer.flags:
                choice = {axes_key(clustering): MAP}
                st.button("Map the clusters", on_click=st.session_state.update, args=(choice,))


def show_settings() -> None:
    """The controls for rates and curves, on the tab that prepares the features."""
    current = session.current()
    settings, types = current.settings, current.table.types
    numbers = [name for name in types if types[name].kind == "number"]
    features = [name for name in settings.features if name in numbers]
    rates, title = dict(settings.divide_by), titles(types)

    def divide(divisor: str | None) -> None:
        if divisor:
            current.change(**per(current.table, settings.features, divisor))
        else:
            current.change(**undivided(current.table, current.roles, settings))

    def pick(divisor: str, names: list[str]) -> None:
        others = {name: by for name, by in rates.items() if by != divisor}
        current.change(divide_by=others | dict.fromkeys(names, divisor))

    def compare_shapes(is_on: bool) -> None:
        current.change(curve=features if is_on else ())

    st.selectbox(
        "Divide features by",
        format_func=lambda name: "Nothing" if name is None else title(name),
        help="To compare per minute, per head or per visit. Where it is 0, a rate is blank.",
        **widgets.picked("divisor", [None, *numbers], next(iter(rates.values()), None), divide),
    )
    for divisor in settings.divisors:
        divided = [name for name in rates if rates[name] == divisor]
        st.multiselect(
            literal(f"Per “{title(divisor)}”"),
            [name for name in features if name != divisor],
            format_func=title,
            wrap=True,
            **widgets.bound(f"per {divisor}", divided, partial(pick, divisor)),
        )
    if settings.curve or len(features) >= FEWEST_PERIODS:
        st.checkbox(
            "The features form a curve: compare its shape",
            help="Rows are then alike if they rise and fall together, whatever their size.",
            **widgets.bound("curve", bool(settings.curve), compare_shapes),
        )
