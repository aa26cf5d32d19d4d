"""Running the core from a page: with progress, giving way to a new setting, refusing plainly."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.progress import Progress
from pages.parts import show
from pages.parts.server import startup
from pages.parts.state import session

QUIET_SECONDS = 0.5  # Work shorter than this shows no bar.
REDRAW_SECONDS = 0.15
COMPILING = (
    "Getting the clustering engine ready. On the very first start it is compiled for this "
    "computer, which takes under half a minute. The Data page works meanwhile."
)


@contextmanager
def working(text: str, *, may_need_no_engine: bool = False) -> Iterator[Progress]:
    """Yield a `Progress` for the core. A refusal is shown in place, and ends the page."""
    slot = st.empty()

    def wait_for_engine() -> None:
        while startup.is_warming(wait=QUIET_SECONDS):
            slot.info(COMPILING)

    if not may_need_no_engine:
        wait_for_engine()
    due = time.monotonic() + QUIET_SECONDS

    def progress(share: float) -> None:
        nonlocal due
        wait_for_engine()
        session.current()  # Streamlit stops an outdated run when it touches the session's state.
        if time.monotonic() > due:
            slot.progress(min(1.0, max(0.0, share)), text)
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
