"""How many clusters, do they repeat, and do gaps separate them?"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.limits import MAX_K
from kmeans_core.plots.sweep import splitting_plot
from kmeans_core.profiling.table_sweep import TableSweep, sweep_table
from kmeans_core.progress import Progress
from kmeans_core.selection.best_k import USUAL_KS, Suggestion
from kmeans_core.selection.row_sample import pick_k
from pages.parts import cluster_tabs, session, show, widgets
from pages.parts.choose_k import SweepView, show_best_few, show_measures, show_score

SLIDER_TOP = 50  # the slider's usual end; a large k or range extends it


def usual_suggestion() -> Suggestion:
    """The scores of the values of k that the first guess tries."""
    settings = replace(current.settings, k=1, start_rows=(), numbering=(), edits=())
    key = "suggested k", settings.preparing
    return current.workspace.memo.get(key, lambda: pick_k(current.source, settings))


def suggest(ks: tuple[int, ...]) -> Suggestion:
    usual = usual_suggestion()
    if [k for k in ks if k > 1] == [candidate.k for candidate in usual.candidates]:
        return usual
    return pick_k(current.source, current.settings, ks)


def changes_for(k: int) -> dict[str, Any]:
    """The changes to the settings that select this k. They discard any merges and splits."""
    return {"k": k, "edits": ()} if current.settings.edits else {"k": k}


def open_at(k: int, like: Clustering | None, progress: Progress) -> Clustering:
    """The clustering that selecting this k would give, with its size limits and names."""
    return current.clustering_with(progress, like, **changes_for(k))


def pick_range(usual_top: int, most: int) -> range:
    """Ask for the range of k, which is kept per table. The slider grows with the sidebar's k."""
    low, high = view.ks or (1, usual_top)
    shown = min(low, most), min(high, most)
    top = min(most, max(SLIDER_TOP, 2 * current.settings.k, high))
    st.slider(
        "Values of k to try",
        1,
        top,
        width=420,
        help="A wider range fits only the new values. k cannot exceed the distinct rows.",
        **widgets.bound(f"sweep range to {top}", shown, partial(setattr, view, "ks")),
    )
    return range(shown[0], shown[1] + 1)


def adopt(k: int) -> None:
    current.change(**changes_for(k))
    st.session_state["adopted k"] = True


def show_answer(swept: TableSweep) -> None:
    sweep = swept.sweep
    st.subheader(f"Suggested: k = {sweep.suggested}", anchor=False)
    st.markdown(sweep.reason)
    if stability := swept.best_few[sweep.suggested]:
        cluster_tabs.verdict_line(stability, sweep.best.verdict)
    if sweep.edge:
        st.info(f"{sweep.edge} Widen the range to see.")
    show_best_few(swept, adopt)
    show_score(swept, current.settings.limits_sizes)


current = session.current()
view = current.page_state(SweepView)
if st.session_state.pop("adopted k", False):
    st.switch_page(show.page_path("cluster"))
st.title("Choose k")
answer = st.container()
with answer, session.working("Scoring each k…") as progress:
    matrix = current.workspace.matrix(current.settings, progress)
    most = min(MAX_K, int(np.count_nonzero(matrix.weights)))
    usual_top = max([USUAL_KS[-1], *(candidate.k for candidate in usual_suggestion().candidates)])
if most < 2:
    st.info("All the rows that count are equal, so they make one cluster.")
    st.stop()
controls = st.container(horizontal=True, vertical_alignment="center", gap="medium")
with controls:
    ks = pick_range(usual_top, most)
with answer:
    with session.working(f"Trying k = {ks[0]} to {ks[-1]}…") as progress:
        results = view.results_under(current.analysis.choices)
        swept = sweep_table(open_at, ks, suggest, progress, first=current.settings.k, memo=results)
    show_answer(swept)
with controls, st.popover("Use another k"), st.container(horizontal=True, width=320):
    for k in swept.splits:
        st.button(str(k), on_click=adopt, args=(k,))
if splitting := splitting_plot(swept):
    st.markdown("**What splits from what** :gray[· a band is rows that stay together]")
    with st.container(key="flow"):
        show.chart(splitting, "splitting")
show_measures(swept.sweep, current.settings.distance)
show.messages(matrix.warnings, (*swept.sweep.notes, *matrix.notes))
