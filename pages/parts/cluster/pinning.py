"""What a change did to the segments, and a pinned solution beside the current one."""

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.plots import grids
from kmeans_core.selection.stability import first_draws
from kmeans_core.steering.choices import differences
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted, shortened
from pages.parts import show
from pages.parts.state import session, work


def show_changes() -> None:
    """How many rows the last change moved, and which of the analyst's names have no segment now."""
    analysis = session.current().analysis
    waiting = [shortened(caption.heading, 40) for caption in analysis.solution().waiting]
    sentences = [analysis.step.effect or ""]
    if waiting:
        verb = "are waiting for their clusters" if waiting[1:] else "is waiting for its cluster"
        sentences.append(f"{quoted(waiting)} {verb} to come back.")
    if any(sentences):
        st.caption(show.literal(" ".join(sentences)))


def pin_button() -> None:
    analysis = session.current().analysis
    if analysis.choices.pinned is None:
        about = "Keep these clusters in view while you change anything, then keep either."
        icon = ":material/keep:"
        st.button("Pin to compare", help=about, on_click=analysis.pin, type="tertiary", icon=icon)


def show_pinned() -> None:
    analysis = session.current().analysis
    if (choices := analysis.pinned_choices) is None:
        return
    with st.container(border=True, gap="xsmall"):
        heading = st.container(horizontal=True, vertical_alignment="center")
        summary = heading.container()
        heading.button("Keep the pinned", on_click=analysis.keep_pinned)
        heading.button("Keep the current", on_click=analysis.keep_current)
        with work.working("Clustering the pinned solution…") as progress:
            current = analysis.clustering(progress)
            pinned = analysis.solution_of(choices, progress).clustering
        changes = differences(pinned.settings, current.settings)
        if not changes and choices.reading == analysis.choices.reading:
            summary.markdown("**Pinned.** Change anything, and the two stand side by side here.")
            return
        since = show.literal("; ".join(changes) or "how the file is read")
        summary.markdown(f"**Pinned and current.** Changed since: {since}.")
        sides = st.grid(2, min_column_width=400, gap=("small", "medium"))
        for title, clustering in (("Pinned", pinned), ("Current", current)):
            with sides.cell():
                _side(title, clustering)
        _from_and_to(pinned, current)


def _side(title: str, clustering: Clustering) -> None:
    """Each segment's size, worth and repeatability."""
    repeats = None
    if clustering.k > 1:
        review = clustering.review
        with work.working("Clustering redrawn samples…") as progress:
            repeats = review.stability_after(first_draws(review.grouping), progress).means
    st.markdown(f"**{title}** :gray[· {counted(clustering.k, 'cluster')}]")
    st.html(grids.overview(clustering, repeats))


def _from_and_to(pinned: Clustering, current: Clustering) -> None:
    try:
        overlap = pinned.compare(current)
    except InputError as error:
        st.caption(show.literal(str(error)))
        return
    both = current.counted(int(overlap.table.to_numpy().sum()))
    st.markdown(
        f"**From and to** :gray[· from the pinned (down) to the current (across). "
        f"{overlap.moved:,} of the {show.literal(both)} in both changed cluster.]"
    )
    st.html(grids.from_and_to(pinned, current, overlap.table.to_numpy()))
