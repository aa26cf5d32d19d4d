"""The limits on a cluster's size, among the sidebar's further settings."""

from contextlib import suppress

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.model.size_limits import even_limits
from pages.parts import widgets
from pages.parts.state import session

LIMITS = {"min_size": "Smallest cluster", "max_size": "Largest cluster"}


def show_size_limits() -> None:
    current = session.current()
    unit = "weight" if current.settings.weight else "rows"
    about = f"In {unit}, or below 1 as a share: 0.1 is 10%. Every row keeps a cluster."
    for name, label in LIMITS.items():
        options = widgets.setting(name)
        st.number_input(
            label, 0.0, step=1.0, format="%.10g", placeholder="No limit", help=about, **options
        )
        widgets.complain(name)
    if current.settings.limits_sizes:
        st.button("Drop the limits", on_click=current.change, kwargs=dict.fromkeys(LIMITS))
    st.button("Even out the sizes", on_click=_make_even)


def _make_even() -> None:
    current = session.current()
    with suppress(InputError):  # The page says why the table cannot be prepared.
        low, high = even_limits(current.workspace.matrix(current.settings), current.settings.k)
        current.change(min_size=low, max_size=high)
