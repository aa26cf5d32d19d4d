"""Running the core from a page: with progress, giving way to a new setting, refusing plainly."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.engine.warming import is_compiling
from kmeans_core.errors import InputError
from kmeans_core.progress import Progress
from pages.parts import show
from pages.parts.state import session

QUIET_SECONDS = 0.5  # Work shorter than this shows no bar.
REDRAW_SECONDS = 0.15
COMPILING = "The engine is still being compiled for this computer, once, in under half a minute."


@contextmanager
def working(text: str) -> Iterator[Progress]:
    """Yield a `Progress` for the core. A refusal is shown in place, and ends the page."""
    slot = st.empty()
    due = time.monotonic() + QUIET_SECONDS

    def progress(share: float) -> None:
        nonlocal due
        session.current()  # Streamlit stops an outdated run when it touches the session's state.
        if time.monotonic() > due:
            label = f"{text} {COMPILING}" if is_compiling() else text
            slot.progress(min(1.0, max(0.0, share)), label)
            due = time.monotonic() + REDRAW_SECONDS

    try:
        yield progress
    except InputError as error:
        slot.error(show.literal(str(error)))
        st.stop()
    slot.empty()


def clustering() -> Clustering:
    """The clustering of the current table and settings."""
    current = session.current()
    with working("Clustering…") as progress:
        return current.analysis.clustering(progress)
