"""A card a cluster, from which it is named, described, merged and split."""

from collections import defaultdict
from functools import partial
from typing import Any

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.plots import grids
from kmeans_core.profiling.cards import Card, cards
from kmeans_core.steering.captions import TextKind
from pages.parts import widgets
from pages.parts.show import literal
from pages.parts.state import session

A_PAGE = 12


def show_cards(clustering: Clustering) -> None:
    with st.container():
        _offer_to_merge_namesakes(clustering)
        labels = range(clustering.k)
        if clustering.k > A_PAGE:
            pages = [labels[at : at + A_PAGE] for at in labels[::A_PAGE]]
            titles = {f"{page[0] + 1} to {page[-1] + 1}": page for page in pages}
            labels = titles[st.selectbox("Clusters", list(titles), width=160)]
    grid = st.grid(2 if clustering.k in (2, 4) else 3, min_column_width=290, border=True)
    for card in cards(clustering, labels):
        with grid.cell():
            _card(clustering, card)


def _card(clustering: Clustering, card: Card) -> None:
    current, number = session.current(), card.number

    def box(kind: TextKind, text: str) -> dict[str, Any]:
        return widgets.bound(f"{kind} {number}", text, partial(current.write, number, kind))

    st.text_input(
        literal(f"Cluster {number}: {card.size}"), max_chars=120, **box("name", card.name)
    )
    st.html(grids.card_body(card))
    with st.container(horizontal=True, gap="medium", height="stretch", vertical_alignment="bottom"):
        key = current.key(f"describe {number}")
        words = st.popover("Describe", type="tertiary", key=key, on_change="rerun")
        if others := [other for other in range(1, clustering.k + 1) if other != number]:
            key = current.key(f"merge {number}")
            st.menu_button(
                "Merge with",
                others,
                key=key,
                type="tertiary",
                format_func=lambda other: literal(clustering.titles[other - 1]),
                on_click=lambda: _merge(number, st.session_state[key]),
            )
        st.button(
            "Split in two",
            current.key(f"split {number}"),
            on_click=_split,
            args=(clustering, number),
            type="tertiary",
            disabled=card.rows < 2,
        )
    if words.open:
        about, action = box("description", card.description), box("action", card.action)
        words.text_input("Description", placeholder="Who they are, in a line", width=420, **about)
        words.text_input("Action", placeholder="What to do about them", width=420, **action)


def _offer_to_merge_namesakes(clustering: Clustering) -> None:
    by_name = defaultdict(list)
    for number, name in enumerate(clustering.names, 1):
        by_name[name.casefold()].append(number)
    for a, b, *_ in (numbers for numbers in by_name.values() if len(numbers) > 1):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(literal(f"Clusters {a} and {b} are both called {clustering.called(a - 1)}."))
            name = clustering.names[a - 1]
            st.button(f"Merge {a} and {b}", on_click=_merge, args=(a, b, name), type="primary")


def _merge(a: int, b: int, name: str = "") -> None:
    """The merged cluster takes neither's name, unless the analyst gave it to both."""
    current = session.current()
    current.change(f"merge {a} and {b}", edits=(*current.settings.edits, ("merge", (a, b))))
    if name:
        current.write(min(a, b), "name", name)


def _split(clustering: Clustering, number: int) -> None:
    try:
        session.current().change(f"split {number}", edits=clustering.split(number).settings.edits)
    except InputError as error:
        st.toast(literal(str(error)))
