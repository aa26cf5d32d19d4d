"""Does k-means++ beat random here, and how do the runs unfold?"""

from dataclasses import replace

import streamlit as st

from kmeans_core.plots.race_panel import PALETTE
from pages.parts.compare.evidence import show_evidence
from pages.parts.compare.headline import Headline
from pages.parts.compare.race import show_race
from pages.parts.state import session, work

st.title("Compare starts")
headline, current = Headline(), session.current()
# The Cluster page's fit only lends its colours. Once they repeat, its search is not worth a wait.
search = current.settings.search and current.settings.k <= PALETTE
unedited = replace(current.settings, search=search, edits=())
with st.container(), work.working("Clustering…") as progress:
    clustering = current.workspace.fitted(unedited, progress)
show_race(clustering)
show_evidence(clustering, headline)
