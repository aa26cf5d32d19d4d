"""Does k-means++ beat random here, and how do the runs unfold?"""

import streamlit as st

from pages.parts import work
from pages.parts.compare_evidence import show_evidence
from pages.parts.compare_race import show_race

st.title("Compare starts")
answer = st.container()
with st.container():
    clustering = work.clustering()
show_race(clustering)
if verdict := show_evidence(clustering):
    answer.markdown(f"**{verdict.headline}** [See the evidence](#evidence), or watch two runs:")
