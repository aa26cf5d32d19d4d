"""What the guess chose and why, what the analyst chose in its place, and choices that wait."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from kmeans_core.selection.choices import PLAIN, is_plain
from kmeans_core.steering.choices import TUNING, title_of, value_words
from kmeans_core.steering.resolution import without_waiting
from pages.parts.show import literal
from pages.parts.state import session

GUESSED = ("features", "weight", "missing_codes", "tick_boxes", "log", "cap", "k", "metric")


def show() -> None:
    """Nothing for a sample or a restored model, which leave nothing to the guess."""
    current = session.current()
    resolution, settings = current.analysis.resolution(), current.settings
    if resolution.given >= set(TUNING) or not settings.features:
        return
    with st.container(border=True, gap=None):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**Chosen for this table**", width="stretch")
            if not is_plain(settings):
                plain = partial(
                    current.change, "plain k-means", features=settings.features, **PLAIN
                )
                st.button("Use plain k-means on z-scores", type="tertiary", on_click=plain)
        for choice in resolution.guessed:
            text = f"{literal(choice.title)}. :gray[{literal(choice.reason)}]"
            turn_off = partial(current.change, **choice.undo(settings))
            _line(text, choice.flag, "Turn off", None if "k" in choice.made else turn_off)
        for name in GUESSED:
            if name in resolution.given:
                words = value_words(name, getattr(settings, name))
                text = f"Your choice of {title_of(name)}{': ' if words else ''}{literal(words)}."
                _line(text, name, "Choose for me", partial(current.analysis.leave_to_guess, name))


def _line(text: str, key: str, label: str, action: Callable[[], None] | None) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(text, width="stretch")
        if action:
            st.button(
                label, session.current().key(f"choice {key}"), type="tertiary", on_click=action
            )


def show_waiting() -> None:
    analysis = session.current().analysis
    resolution = analysis.resolution()
    if not resolution.waiting:
        return
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        lines = "".join(f"\n- {literal(waiting.sentence)}" for waiting in resolution.waiting)
        st.warning(f"Some of your choices are waiting, and apply again when they can.{lines}")
        dropped = without_waiting(analysis.choices, resolution), "drop the waiting choices"
        st.button("Drop them", type="tertiary", on_click=analysis.choose, args=dropped)
