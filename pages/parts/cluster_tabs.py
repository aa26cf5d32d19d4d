"""The Cluster page's tabs. Each computes only while it is open."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.model.placement import names_beside_added
from kmeans_core.plots import grids
from kmeans_core.plots.bars import distribution
from kmeans_core.plots.sweep import silhouette_plot
from kmeans_core.profiling.composition import agreement, composition
from kmeans_core.profiling.members import (
    BORDERLINE,
    FAR_OUT,
    borderline_rows,
    far_out_rows,
    nearest_first,
)
from kmeans_core.profiling.profiles import profile_key, profiles
from kmeans_core.profiling.summary import fitted_centers
from kmeans_core.selection.review import trust_line
from kmeans_core.selection.scores import sample_note
from kmeans_core.selection.stability import DOUBTFUL, DRAWS, STABLE, Stability, first_draws
from kmeans_core.selection.verdict import Verdict
from kmeans_core.tables.table import quoted
from kmeans_core.wording import percent
from pages.parts import cluster_chart, downloads, session, show

LISTED_ROWS = 300
PAGE_LINES = 40  # the lines on one page of a grid

Item = TypeVar("Item")


def show_tabs(clustering: Clustering) -> None:
    """Show the tabs. A sample is there to teach the method, so its centres come first."""
    who = {"Who is in each cluster": who_is_in_each} if clustering.columns.others else {}
    centres = {"Centres and members": members}
    bodies = (centres if session.current().sample else {}) | who
    bodies |= {"Profiles": feature_profiles, **centres, "Distributions": distributions}
    bodies |= {"Unusual rows": unusual_rows, "Quality": show_quality}
    tabs = st.tabs(list(bodies), key="cluster tab", on_change="rerun")
    for tab, body in zip(tabs, bodies.values(), strict=True):
        if tab.open:
            with tab, st.spinner("Working…"):
                body(clustering)


def members(clustering: Clustering) -> None:
    _centers(clustering)
    downloads.centers_button(clustering)
    titles = ["All clusters", *clustering.titles]
    chosen = st.selectbox(
        "Members, most typical first", range(len(titles)), format_func=titles.__getitem__, width=380
    )
    labels = [chosen - 1] if chosen else range(clustering.k)
    each = LISTED_ROWS if len(clustering.table.frame) <= LISTED_ROWS else LISTED_ROWS // len(labels)
    rows = np.concatenate([nearest_first(clustering, label, max(1, each)) for label in labels])
    cluster_chart.show_rows(clustering, rows, "members")
    if len(rows) < (total := int(clustering.counts[list(labels)].sum())):
        st.caption(f"The {len(rows):,} most typical of {total:,} rows. The download has them all.")


def _centers(clustering: Clustering) -> None:
    def table(title: str, frame: pd.DataFrame) -> None:
        st.markdown(title)
        rounded = frame.select_dtypes("float").columns
        show.rows(frame, rounded, dict(clustering.settings.titles), hide_index=True)

    averages = f"each cluster's {clustering.settings.center_type}, in original units"
    if (fitted := fitted_centers(clustering)) is None:
        table(f"**Centres**: {averages}", clustering.center_table)
        return
    table(f"**Averages**: {averages}", clustering.center_table)
    fitted.columns = names_beside_added(list(fitted.columns), ["cluster"])
    table("**Centres**: the points that rows are measured from", fitted.reset_index())


def feature_profiles(clustering: Clustering) -> None:
    ranked = profiles(clustering)
    lines = _page(
        [(line, profile.separation) for profile in ranked for line in profile.lines], "profiles"
    )
    shown, separations = zip(*lines, strict=True)
    st.html(grids.profile_grid(clustering, shown, separations))
    key = (
        f"{profile_key(clustering, ranked)} Orange is above the overall figure, and blue below. "
        "Separation is the share of a feature's variation that lies between the clusters."
    )
    show.messages(notes=[key])


def distributions(clustering: Clustering) -> None:
    ranked, titles = [profile.column for profile in profiles(clustering)], clustering.columns.titles
    options = list(dict.fromkeys([*ranked, *clustering.columns.shown(titles)]))
    key = session.current().key("spread")
    name = st.selectbox("Column", options, 0, titles.__getitem__, key, width=380)
    figure = distribution(clustering, name)
    show.chart(figure, "distribution")
    if figure.data[0].type == "box":
        st.caption("A box holds the middle half of a cluster, and its whiskers the middle 90%.")


def who_is_in_each(clustering: Clustering) -> None:
    columns, features = clustering.columns, clustering.settings.features
    options = [name for name in columns.shown(columns.titles) if name not in features]
    table = st.container()
    names = st.multiselect(
        "Columns to compare the clusters by",
        options,
        format_func=columns.titles.__getitem__,
        key=session.current().key(f"others {options}"),
        placeholder="All that were not clustered on, but for ids and names",
    )
    made_of = composition(clustering, names or None)
    with table:
        if made_of.comparisons:
            st.html(grids.composition_grid(clustering, _page(made_of.comparisons, "composition")))
            show.messages(notes=[made_of.key])
    labels = [name for name in clustering.settings.labels if name in columns.others]
    for name in names or labels:
        match = agreement(clustering, name)
        if match and match.meaning:
            st.markdown(
                f"Against {show.literal(quoted([columns.titles[name]]))}, the clusters "
                f"{match.meaning}: the adjusted Rand index is **{match.adjusted_rand:.2f}**, where "
                "1 means the same groups and 0 no more than chance."
            )
        if match and (match.meaning or len(names) == 1):
            show.table(match.table)


def unusual_rows(clustering: Clustering) -> None:
    lists = (
        ("Borderline", borderline_rows, f"within {BORDERLINE:.0%} of being as near another centre"),
        (
            "Far out",
            far_out_rows,
            f"over {FAR_OUT} times the cluster's mean distance from its centre",
        ),
    )
    for title, find, meaning in lists:
        rows, count = find(clustering, LISTED_ROWS)
        cut = f" The first {len(rows)} are listed." if count > len(rows) else ""
        st.markdown(f"**{title}**: {show.literal(clustering.counted(count))} {meaning}.{cut}")
        if count:
            cluster_chart.show_rows(clustering, rows, title, height=min(280, 38 + 35 * len(rows)))


def _page(lines: Sequence[Item], name: str) -> Sequence[Item]:
    """The lines of a grid that are in view, with buttons to turn the page if there are more."""
    if len(lines) <= PAGE_LINES:
        return lines
    page = st.pagination(math.ceil(len(lines) / PAGE_LINES), key=f"{name} {len(lines)}")
    return lines[(page - 1) * PAGE_LINES : page * PAGE_LINES]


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


def first_stability(clustering: Clustering) -> Stability:
    """A first estimate of the stability, from as many resamples as can be clustered quickly."""
    review = clustering.review
    with session.working("Clustering redrawn samples…") as progress:
        return review.stability_after(first_draws(review.grouping), progress)


def show_verdict(clustering: Clustering) -> None:
    if clustering.k > 1:
        verdict_line(first_stability(clustering), clustering.review.verdict)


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
    # If refitting is slow, the first estimate uses few resamples. Update it as each new one ends.
    for draws in range(first + 1, DRAWS + 1):
        with session.working("Clustering more redrawn samples…") as progress:
            stability = review.stability_after(draws, progress)
        with slot.container():
            show_stability(clustering, stability)


def show_silhouettes(clustering: Clustering) -> None:
    with session.working("Measuring silhouettes…") as progress:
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
