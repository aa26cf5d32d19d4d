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
from kmeans_core.plots.distribution import distribution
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
from kmeans_core.tables.table import quoted
from pages.parts import downloads, show
from pages.parts.cluster import listing, quality
from pages.parts.state import session

LISTED_ROWS = 300
PAGE_LINES = 40  # of a grid

Item = TypeVar("Item")


def show_tabs(clustering: Clustering) -> None:
    """On a sample the centres are the lesson, so they come first."""
    who = {"Who is in each cluster": who_is_in_each} if clustering.columns.others else {}
    centres = {"Centres and members": members}
    bodies = (centres if session.current().sample else {}) | who
    bodies |= {"Profiles": feature_profiles, **centres, "Distributions": distributions}
    bodies |= {"Unusual rows": unusual_rows, "Quality": quality.show_quality}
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
    listing.show_rows(clustering, rows, "members")
    if len(rows) < (total := int(clustering.counts[list(labels)].sum())):
        st.caption(f"The {len(rows):,} most typical of {total:,} rows. The download has them all.")


def _centers(clustering: Clustering) -> None:
    def table(title: str, frame: pd.DataFrame) -> None:
        st.markdown(title)
        show.rows(frame, rounded=frame.select_dtypes("float").columns, hide_index=True)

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
            listing.show_rows(clustering, rows, title, height=min(280, 38 + 35 * len(rows)))


def _page(lines: Sequence[Item], name: str) -> Sequence[Item]:
    """Those of a grid's lines that are in view."""
    if len(lines) <= PAGE_LINES:
        return lines
    page = st.pagination(math.ceil(len(lines) / PAGE_LINES), key=f"{name} {len(lines)}")
    return lines[(page - 1) * PAGE_LINES : page * PAGE_LINES]
