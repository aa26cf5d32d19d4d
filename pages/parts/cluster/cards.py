"""A card a cluster, with its name to edit."""

from functools import partial

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.plots.style import color
from kmeans_core.profiling.cards import Card, cards
from pages.parts import widgets
from pages.parts.cluster import worth
from pages.parts.show import literal
from pages.parts.state import session

A_PAGE = 12


def show_cards(clustering: Clustering) -> None:
    worth.show_findings(clustering)
    pages = [range(clustering.k)[at : at + A_PAGE] for at in range(0, clustering.k, A_PAGE)]
    labels = pages[0]
    if len(pages) > 1:
        titles = {f"{page[0] + 1} to {page[-1] + 1}": page for page in pages}
        labels = titles[st.selectbox("Clusters", list(titles), width=160)]
    grid = st.grid(2 if clustering.k in (2, 4) else 3, min_column_width=290, border=True)
    for card in cards(clustering, labels):
        with grid.cell():
            _card(clustering, card)
    worth.mark_columns(clustering)


def _card(clustering: Clustering, card: Card) -> None:
    rename = partial(session.current().write, card.number, "name")
    dot = f':color[◆]{{foreground="{color(card.number - 1)}"}}'
    st.text_input(
        f"{dot} **Cluster {card.number}** · {literal(card.size)}",
        max_chars=120,
        **widgets.bound(f"name {card.number}", card.name, rename),
    )
    lead = " · ".join(f"**{literal(phrase)}**" for phrase in card.worth)
    traits = "".join(f"- {literal(trait)}\n" for trait in card.traits)
    rule = f"**In short:** {literal(card.rule)}\n\n" if card.rule else ""
    st.markdown(f"{lead}\n{traits}\n{rule}**Most typical:** {literal('; '.join(card.typical))}")
