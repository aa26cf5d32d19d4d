"""What are the groups, who is in them, what sets each apart?"""

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.profiling.members import outlier_clusters
from kmeans_core.profiling.summary import headline, run_account
from kmeans_core.wording import counted
from pages.parts import downloads, show, surveys
from pages.parts.cluster import details, listing, quality
from pages.parts.cluster.cards import show_cards
from pages.parts.cluster.picture import show_picture
from pages.parts.data import guessing, left_out, rolling
from pages.parts.state import ahead, session, work

TABS = {
    "Centres and members": details.members,
    "Profiles": details.feature_profiles,
    "Distributions": details.distributions,
    "Other columns": details.other_columns,
    "Unusual rows": details.unusual_rows,
    "Quality": quality.show_quality,
}


def show_run(clustering: Clustering) -> None:
    search = clustering.settings.search
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(run_account(clustering))
        label = "Show the plain run" if search else "Search for better clusters"
        st.button(label, on_click=current.change, kwargs={"search": not search}, type="tertiary")


def show_outliers(clustering: Clustering) -> None:
    if outliers := outlier_clusters(clustering):
        numbers = " and ".join(str(label + 1) for label in outliers.labels)
        which = f"Clusters {numbers} hold" if outliers.labels[1:] else f"Cluster {numbers} holds"
        count = counted(len(outliers.rows), "row")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"{which} only {count}, far from the rest: outliers rather than a group.")
            listing.set_aside_button(outliers.rows.tolist(), "outliers")


current = session.current()
st.title("Cluster")
with st.container():
    rolling.state(preview=False)
with st.container(horizontal=True, vertical_alignment="center"):
    answer = st.container(gap=None)
    if aside := current.settings.set_aside:  # Before the fit, which may fail for want of rows.
        label = f"Bring back the {counted(len(aside), 'row')} set aside"
        st.button(label, on_click=current.change, kwargs={"set_aside": ()}, type="tertiary")
with answer:
    clustering = work.clustering()
    out = len(clustering.table.frame) - int(clustering.counts.sum())
    others = f" :gray[{out:,} more left out.]" if out else ""
    st.markdown(f"**{show.literal(headline(clustering))}**{others}")

verdict = st.container()
show_picture(clustering)  # The browser draws it before the rest is worked out.
with verdict:
    quality.show_verdict(clustering)
with st.container():  # what may call for a decision
    show.messages(clustering.warnings)
    show_outliers(clustering)
    surveys.response_style(clustering)
with st.container(), st.spinner("Describing the clusters…"):
    show_cards(clustering)
with st.container(horizontal=True):
    downloads.rows_button(clustering.table, clustering.placement, clustering.names)
    downloads.centers_button(clustering)

with st.container(gap="xsmall"):  # how the answer came about
    show.messages(notes=clustering.notes)
    left_out.show_left_out(clustering.matrix.rows)
    show_run(clustering)
with st.container():
    guessing.show()

tabs = st.tabs(list(TABS), key="cluster tab", on_change="rerun")
for tab, body in zip(tabs, TABS.values(), strict=True):
    if tab.open:
        with tab, st.spinner("Working…"):
            body(clustering)

ahead.begin(current.workspace, clustering.settings, st.session_state.get("drawn settings"))
st.session_state["drawn settings"] = clustering.settings
