"""Does k-means++ beat random starts here, and why?"""

from dataclasses import replace

import streamlit as st

from kmeans_core.plots.race_panel import PALETTE
from kmeans_core.samples import MANY_BLOBS
from kmeans_core.starts import Comparison
from kmeans_core.starts.commentary import how_typical, race_outcome
from kmeans_core.starts.judgement import FEWEST_SEEDS
from kmeans_core.starts.race import Race
from kmeans_core.starts.trial import quick_seeds
from pages.parts import compare_evidence, session
from pages.parts.compare_race import SIDES, current_view, show_race, show_race_notes
from pages.parts.data_sources import open_sample

NO_TRAP = (
    "A start matters when a centre gets trapped behind a gap. Here the iterations bring every "
    "centre to where it is needed."
)
NO_WINNER = "No start is clearly the better one on average."


def show_answer(comparison: Comparison) -> None:
    lines = [current.sample.shows] if current.sample and current.sample.is_generated else []
    matters = comparison.table["ends_worse"].any()
    if not matters:
        lines += [NO_TRAP, comparison.judgement.iterations]
    elif not comparison.judgement.is_decided:
        lines.append(NO_WINNER)
    st.markdown(f"**{comparison.summary}** {' '.join(lines)} [See the evidence](#evidence)")
    if not (matters and comparison.judgement.is_decided) and current.sample != MANY_BLOBS:
        label = "Open a sample where the start decides"
        st.button(label, on_click=open_sample, args=(MANY_BLOBS.title,), type="tertiary")


def show_endings(race: Race, comparison: Comparison) -> None:
    typical = [
        f"{side}: {sentence}"
        for side, lane in zip(SIDES, race.lanes, strict=True)
        if (sentence := how_typical(lane, comparison))
    ]
    outcome = race_outcome(race)
    st.markdown(f"{outcome} :gray[{' '.join(typical)}]" if typical else outcome)


current = session.current()
view = current_view()
view.follow(current.settings)
st.title("Compare starts")
answer = st.container().empty()
with st.container(), session.working("Clustering…") as progress:
    # The race takes its colours from the Cluster page's fit. Above PALETTE clusters the colours
    # repeat, so that fit's slow search is skipped.
    if current.settings.k > PALETTE or current.settings.edits:
        search = current.settings.search and current.settings.k <= PALETTE
        unedited = replace(current.settings, search=search, edits=())
        clustering = current.workspace.fitted(unedited, progress)
    else:
        clustering = current.analysis.clustering(progress)
usual_seeds = quick_seeds(clustering.matrix, clustering.k)
seeds = range(view.seed_count or usual_seeds)
race = show_race(clustering, seeds, is_quick=usual_seeds > FEWEST_SEEDS)
endings = st.container().empty()
show_race_notes(race)

st.header("The evidence", anchor="evidence")
compare_evidence.show_controls(len(seeds))
comparison = compare_evidence.run_seeds(clustering, seeds, answer)
with answer.container(gap=None):
    show_answer(comparison)
with endings:
    show_endings(race, comparison)
compare_evidence.show_evidence(clustering, comparison)
