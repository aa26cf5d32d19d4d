"""What are the groups, what are they worth, what sets each apart, and who is in them?"""

import streamlit as st

from kmeans_core.plots import grids
from kmeans_core.profiling.summary import headline
from pages.parts import show
from pages.parts.cluster import answer, cards, details, picture, pinning, quality
from pages.parts.data import rolling, sheet
from pages.parts.state import work

# A browser keeps an element only while it keeps its place, so what comes and goes has a container.
with st.container(gap="xsmall"):
    st.html(grids.STYLE)
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Cluster")
    rolling.state(preview=False)
with st.container(gap="xxsmall"):
    summary, verdict = st.container(), st.container(gap="xxsmall")
    answer.offer_to_bring_back()  # before the fit, which may fail for want of rows
with summary:
    clustering = work.clustering()
    out = len(clustering.table.frame) - int(clustering.counts.sum())
    others = f" :gray[{out:,} more left out.]" if out else ""
    st.markdown(f"**{show.literal(headline(clustering))}**{others}")

shows_run = answer.is_about_the_run()
halves = st.grid(2, min_column_width=400, gap=("small", "medium"))
left, right = halves.cell(), halves.cell()
controls, below = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
with left:  # The browser draws the chart before the rest is worked out.
    show_start = shows_run or answer.is_method_open()
    picked = picture.show_picture(clustering, controls, show_start=show_start)
with right:
    answer.show_overview(clustering)
    if shows_run:
        answer.show_run(clustering)
with controls:
    answer.offer_worth_and_rows(clustering)
with verdict:
    quality.show_verdict(clustering)
    sheet.doubts_line()
    pinning.show_changes()
with heading:
    pinning.pin_button()
with below:
    picture.show_picked(clustering, picked)
    pinning.show_pinned()
    answer.show_notices(clustering)
with st.container(), st.spinner("Describing the clusters…"):
    answer.show_telling_lines(clustering)
    cards.show_cards(clustering)
with st.container(gap="xsmall"):
    answer.show_method(clustering, with_run=not shows_run)
details.show_tabs(clustering)
