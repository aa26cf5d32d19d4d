"""The Cluster page's tabs. Each computes only while it is open."""

import numpy as np
import pandas as pd
import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.model.placement import names_beside_added
from kmeans_core.plots.profiles import HEAT_LINES, distribution, heat_map, separation_bars
from kmeans_core.profiling.composition import agreement
from kmeans_core.profiling.members import (
    BORDERLINE,
    FAR_OUT,
    borderline_rows,
    far_out_rows,
    nearest_first,
)
from kmeans_core.profiling.profiles import Profile, profile_key, profile_table, profiles
from kmeans_core.profiling.summary import fitted_centers
from kmeans_core.selection.first_guess import roles_of
from kmeans_core.selection.roles import Sort
from kmeans_core.wording import counted
from pages.parts import show
from pages.parts.cluster import listing
from pages.parts.state import session

LISTED_ROWS = 300


def members(clustering: Clustering) -> None:
    _centers(clustering)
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
    found = profiles(clustering)
    _profiles(clustering, found, "features")
    st.markdown("**Which features separate the clusters most**")
    show.chart(separation_bars(clustering, found), "separation")


def distributions(clustering: Clustering) -> None:
    ranked = [profile.column for profile in profiles(clustering)]
    options = list(dict.fromkeys([*ranked, *clustering.table.types]))
    key = session.current().key("spread")
    name = st.selectbox("Column", options, 0, show.titles(options), key, width=380)
    figure = distribution(clustering, name)
    show.chart(figure, "distribution")
    if figure.data[0].type == "box":
        st.caption("A box holds the middle half of a cluster, and its whiskers the middle 90%.")


def other_columns(clustering: Clustering) -> None:
    current, settings = session.current(), clustering.settings
    others = [name for name in clustering.table.types if name not in settings.features]
    dull = {sort.value for sort in (Sort.ID, Sort.NAME, Sort.CONSTANT)}
    useful = [
        name
        for name in others
        if roles_of(current.workspace, current.settings).left_out.get(name) not in dull
    ]
    if not others:
        st.caption("Every column is a feature, so there is no other to compare.")
        return
    key, title = current.key(f"others {others}"), show.titles(others)
    names = st.multiselect("Columns that were not clustered on", others, useful[:20], title, key)
    if not names:
        return
    found = profiles(clustering, names)
    _profiles(clustering, found, "others")
    ranked = sorted((profile.column for profile in found), key=lambda n: n not in settings.labels)
    name = st.selectbox("Cross-table with", ranked, 0, title, width=380)
    if (match := agreement(clustering, name)) is None:
        st.caption("A cross-table needs a column with a few repeated values.")
        return
    if match.meaning:
        st.markdown(
            f"The clusters {match.meaning}: the adjusted Rand index is "
            f"**{match.adjusted_rand:.2f}**, where 1 means the same groups and 0 is chance."
        )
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
        st.markdown(f"**{title}**: {counted(count, 'row')} {meaning}.{cut}")
        if count:
            listing.show_rows(clustering, rows, title, height=min(280, 38 + 35 * len(rows)))


def _profiles(clustering: Clustering, found: list[Profile], key: str) -> None:
    show.chart(heat_map(clustering, found), f"heat {key}")
    lines = sum(len(profile.lines) for profile in found)
    st.caption(
        f"{profile_key(clustering, found)} Orange is above the overall figure, blue below."
        + (f" The table has all {lines} lines." if lines > HEAT_LINES else "")
    )
    with st.expander("As a table"):
        show.table(profile_table(clustering, found), hide_index=True)
