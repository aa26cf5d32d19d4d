"""Whether the clusters are real, how well each row sits, and how stable each cluster is."""

import streamlit as st

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.figures.silhouette import silhouette_plot
from kmeans_core.validation.scores import sample_note, silhouettes_of
from kmeans_core.validation.stability import (
    DOUBTFUL,
    RESAMPLES,
    STABLE,
    has_stability,
    stability_of,
)
from kmeans_core.validation.verdict import Verdict, verdict_of
from kmeans_core.wording import METRIC_TITLES, VERDICT_TITLES, percent
from pages.parts import show, work

BADGE_COLORS = {"clear": "green", "weak": "orange", "none": "gray"}
VERDICT_HELP = (
    "k-means returns k clusters even from noise. Between real groups the rows thin out, so each "
    "cluster and its neighbour are tested for a valley between them (Hartigan's dip test, on a "
    "sample of a large table). The gaps between whole numbers or categories do not count."
)
SILHOUETTE_HELP = (
    "A row's silhouette compares its mean distance to its own cluster with that to the nearest "
    "other. Near 1 it sits well, near 0 it is on a border, and below 0 it is nearer the other."
)


def show_verdict(clustering: Clustering) -> None:
    if clustering.k > 1:
        verdict_line(verdict_of(clustering))


def verdict_line(verdict: Verdict) -> None:
    badge = f":{BADGE_COLORS[verdict.level]}-badge[{VERDICT_TITLES[verdict.level]}]"
    st.markdown(f"{badge} {verdict.sentence}", help=VERDICT_HELP)


def show_quality(clustering: Clustering) -> None:
    with work.working("Measuring silhouettes…") as progress:
        found = silhouettes_of(clustering, progress)
    if found is None:
        st.caption("Silhouettes and stability compare clusters, so they need k of 2 or more.")
        return
    misplaced = f"{percent(found.misplaced)} of rows are" if found.misplaced else "no row is"
    st.markdown(
        f"**Silhouette**: the mean is **{found.mean:.2f}**, and {misplaced} nearer the rows of "
        "another cluster.",
        help=SILHOUETTE_HELP,
    )
    show.chart(silhouette_plot(found, clustering.titles), "silhouette")
    st.caption(
        "Each wedge is a cluster's rows, best placed first, by "
        f"{METRIC_TITLES[clustering.settings.metric]} distance. A blunt, long wedge is a "
        f"well-separated cluster. {sample_note(len(found.values)) if found.sampled else ''}"
    )
    show_stability(clustering)


def show_stability(clustering: Clustering) -> None:
    st.markdown("**Stability**: would the same clusters come back from slightly different rows?")
    if not has_stability(clustering):
        slot = st.empty()
        if not slot.button("Check stability", help=f"Clusters {RESAMPLES} resamples of the rows."):
            return
        slot.empty()
    with work.working("Clustering resamples of the rows…") as progress:
        found = stability_of(clustering, progress)
    st.markdown(found.sentence)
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
    table = found.table.assign(cluster=clustering.titles, dissolved=found.table.dissolved.round(2))
    show.table(table[list(headings)], column_config=headings, hide_index=True)
    sampled = (
        f" Drawn from a sample of {found.sampled_points or 0:,} rows with every cluster in it."
    )
    st.caption(
        "Overlap is the mean Jaccard index with the best match in each resample: stable from "
        f"{STABLE}, unstable below {DOUBTFUL}. Slices of one long cloud can be stable too, so "
        f"this does not show that they are real.{sampled if found.sampled_points else ''}"
    )
