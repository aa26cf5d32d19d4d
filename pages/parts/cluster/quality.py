"""Whether the split repeats, whether gaps separate it, and how well each row sits."""

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.plots.sweep import silhouette_plot
from kmeans_core.selection.review import trust_line
from kmeans_core.selection.scores import sample_note
from kmeans_core.selection.stability import DOUBTFUL, DRAWS, STABLE, Stability, first_draws
from kmeans_core.selection.verdict import Verdict
from kmeans_core.wording import percent
from pages.parts import show
from pages.parts.state import work

ICONS = {"yes": "check_circle", "partly": "error", "no": "cancel"}
BADGE_COLORS = {
    "yes": "green",
    "partly": "orange",
    "no": "red",
    "clear": "green",
    "weak": "orange",
    "none": "gray",
}
STABILITY_HELP = (
    "Would other rows from the same source give the same clusters? The rows are redrawn at random "
    "and clustered again. Overlap is the share of rows that a cluster and its best match have in "
    "common. A split that repeats is safe to plan on, with or without gaps."
)
VERDICT_HELP = (
    "k-means returns k clusters even from noise. Between natural groups the rows thin out, so each "
    "cluster and its neighbour are tested for a valley between them (Hartigan's dip test, on a "
    "sample of a large table). The gaps between whole numbers or categories do not count."
)
SILHOUETTE_HELP = (
    "A row's silhouette compares its mean distance to its own cluster with that to the nearest "
    "other. Near 1 it sits well, near 0 it is on a border, and below 0 it is nearer the other."
)


def show_verdict(clustering: Clustering) -> None:
    if clustering.k > 1:
        review = clustering.review
        with work.working("Clustering redrawn samples…") as progress:
            stability = review.stability_after(first_draws(review.grouping), progress)
        verdict_line(stability, review.verdict)


def verdict_line(stability: Stability, verdict: Verdict) -> None:
    icon = f":{BADGE_COLORS[stability.level]}[:material/{ICONS[stability.level]}:]"
    details = f"{stability.sentence}\n\n{verdict.sentence}"
    st.markdown(f"{icon} {trust_line(stability, verdict)}", help=details)


def badge(finding: Stability | Verdict) -> str:
    return f":{BADGE_COLORS[finding.level]}-badge[{finding.title}]"


def show_quality(clustering: Clustering) -> None:
    if clustering.k == 1:
        st.caption("Silhouettes and stability compare clusters, so they need k of 2 or more.")
        return
    review, slot = clustering.review, st.empty()
    first = first_draws(review.grouping)
    with slot.container():
        show_stability(clustering, review.stability)
    st.markdown(f"**{review.verdict.title}**: {review.verdict.sentence}", help=VERDICT_HELP)
    show_silhouettes(clustering)
    # Where a refit is slow, the first reading is from a few draws. More are added as they come.
    for draws in range(first + 1, DRAWS + 1):
        with work.working("Clustering more redrawn samples…") as progress:
            stability = review.stability_after(draws, progress)
        with slot.container():
            show_stability(clustering, stability)


def show_silhouettes(clustering: Clustering) -> None:
    with work.working("Measuring silhouettes…") as progress:
        widths = clustering.review.silhouettes(progress)
    if widths is None:
        return
    misplaced = f"{percent(widths.misplaced)} of rows are" if widths.misplaced else "no row is"
    st.markdown(
        f"**Silhouette**: the mean is **{widths.mean:.2f}**, and {misplaced} nearer the rows of "
        "another cluster.",
        help=SILHOUETTE_HELP,
    )
    show.chart(silhouette_plot(widths, clustering.titles), "silhouette")
    st.caption(
        "Each wedge is a cluster's rows, best placed first, by "
        f"{clustering.settings.distance.title} distance. A blunt, long wedge is a "
        f"well-separated cluster. {sample_note(len(widths.values)) if widths.sampled else ''}"
    )


def show_stability(clustering: Clustering, stability: Stability) -> None:
    st.markdown(f"**Stability**: {stability.sentence}", help=STABILITY_HELP)
    headings = {
        "cluster": "Cluster",
        "reading": "Reading",
        "jaccard": st.column_config.ProgressColumn(
            "Overlap", min_value=0, max_value=1, format="%.2f", color="gray"
        ),
        "dissolved": st.column_config.NumberColumn(
            "Dissolved",
            format="percent",
            help="The share of resamples in which no cluster overlapped it by more than half",
        ),
    }
    table = stability.table.assign(
        cluster=clustering.titles, dissolved=stability.table.dissolved.round(2)
    )
    show.table(table[list(headings)], column_config=headings, hide_index=True)
    sampled = (
        f" Drawn from a sample of {stability.sampled_points or 0:,} rows with every cluster in it."
    )
    st.caption(
        "Overlap is the mean Jaccard index with the best match in each resample: stable from "
        f"{STABLE}, unstable below {DOUBTFUL}. Slices of one long cloud can be stable too, so "
        f"this does not show gaps between them.{sampled if stability.sampled_points else ''}"
    )
