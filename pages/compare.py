"""Does k-means++ beat random here, and how do the runs unfold?"""

import streamlit as st

from pages.parts import work
from pages.parts.compare_evidence import show_evidence
from pages.parts.compare_headline import Headline
from pages.parts.compare_race import show_race

st.title("Compare starts")
headline = Headline()
with st.container():
    clustering = work.clustering()
show_race(clustering)
show_evidence(clustering, headline)
