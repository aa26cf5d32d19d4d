"""What are the groups, what are they worth, what sets each apart, and who is in them?"""

import streamlit as st

from kmeans_core.plots import grids
from kmeans_core.profiling.summary import headline
from pages.parts import (
    cluster_answer,
    cluster_chart,
    cluster_tabs,
    data_columns,
    offers,
    roll_up,
    session,
    show,
)

# A browser redraws an element whose position changes, so optional elements go in containers.
with st.container(gap="xsmall"):
    st.html(grids.STYLE)
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Cluster")
    roll_up.show_summary_or_offer(preview=False)
with st.container(gap="xxsmall"):
    summary, verdict = st.container(), st.container(gap="xxsmall")
    cluster_answer.offer_to_bring_back()  # before the fit, which may fail with too few rows
with summary:
    clustering = session.clustering()
    out = len(clustering.table.frame) - int(clustering.counts.sum())
    others = f" :gray[{out:,} more left out.]" if out else ""
    st.markdown(f"**{show.literal(headline(clustering))}**{others}")

shows_run = cluster_answer.is_about_the_run()
halves = st.grid(2, min_column_width=400, gap=("small", "medium"))
left, right = halves.cell(), halves.cell()
controls, below = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
with left:  # The browser draws the chart before the rest is worked out.
    show_start = shows_run or cluster_answer.is_method_open()
    picked = cluster_chart.show_picture(clustering, controls, show_start=show_start)
with right:
    cluster_answer.show_overview(clustering)
    if shows_run:
        cluster_answer.show_run(clustering)
with controls:
    cluster_answer.offer_worth_and_rows(clustering)
with verdict:
    cluster_tabs.show_verdict(clustering)
    offers.show_offers(clustering)
    data_columns.doubts_line()
    cluster_answer.show_changes()
with heading:
    cluster_answer.pin_button()
with below:
    cluster_chart.show_picked(clustering, picked)
    cluster_answer.show_pinned()
    cluster_answer.show_notices(clustering)
with st.container(), st.spinner("Describing the clusters…"):
    cluster_answer.show_telling_lines(clustering)
    cluster_answer.show_cards(clustering)
with st.container(gap="xsmall"):
    cluster_answer.show_method(clustering, with_run=not shows_run)
cluster_tabs.show_tabs(clustering)
