"""How many clusters, do they repeat, and do gaps separate them?"""

import streamlit as st

from kmeans_core.plots.sweep import GAUGES, score_plot, splitting_plot
from kmeans_core.selection.best_k import USUAL_KS
from kmeans_core.selection.sweep import Sweep
from kmeans_core.selection.table_sweep import TableSweep, largest_k, sweep_table
from kmeans_core.wording import number
from pages.parts import show, widgets
from pages.parts.choose_k import show_best_few
from pages.parts.cluster import quality
from pages.parts.state import session, work

SLIDER_TOP = 50
RANGE = "values of k"


def pick_range(most: int) -> range:
    """The range lasts as long as the table. The slider reaches further with the sidebar's k."""
    kept = current.analysis.kept
    low, high = kept.get(RANGE, (1, USUAL_KS[-1]))
    shown = min(low, most), min(high, most)
    top = min(most, max(SLIDER_TOP, 2 * current.settings.k, high))

    def keep(picked: tuple[int, int]) -> None:
        kept[RANGE] = picked

    st.slider(
        "Values of k to try",
        1,
        top,
        width=420,
        help="A wider range fits only the new values. k cannot exceed the distinct rows.",
        **widgets.bound(f"sweep range to {top}", shown, keep),
    )
    return range(shown[0], shown[1] + 1)


def adopt(k: int) -> None:
    current.change(k=k)
    st.session_state["adopted k"] = True


def show_answer(found: TableSweep) -> None:
    sweep = found.sweep
    st.subheader(f"Suggested: k = {sweep.suggested}", anchor=False)
    st.markdown(show.literal(sweep.reason))
    if stability := found.best_few[sweep.suggested]:
        quality.verdict_line(stability, sweep.best.verdict)
    if sweep.edge:
        st.info(f"{sweep.edge} Widen the range to see.")
    show_best_few(found, adopt)


def show_plots(found: TableSweep) -> None:
    if splitting := splitting_plot(found):
        st.markdown("**What splits from what** :gray[· a band is rows that stay together]")
        show.chart(splitting, "splitting")
    metric = current.settings.distance
    # A learned metric measures in the clusters' own spread, so its cost is about the same at any k.
    plotted = ("variance_explained" if metric.learned else "cost", "silhouette")
    for column, place in zip(plotted, st.columns(2), strict=True):
        gauge = GAUGES[column]
        place.markdown(f"**{gauge.title}** :gray[· {gauge.hint}]", help=gauge.meaning)
        with place:
            show.chart(score_plot(found.sweep, column), f"sweep {column}")
    learned = " Each k learns its own shape, so costs do not compare." * metric.learned
    st.caption(
        "Gaps at each k: ● clear, ◆ weak, ○ none. The band marks the suggestion. The cost is the "
        f"{metric.cost_meaning}, and the silhouette uses {metric.title} distance.{learned}"
    )


def show_table(sweep: Sweep) -> None:
    table = sweep.table[["k", "verdict", *GAUGES]]
    headings = {
        column: st.column_config.NumberColumn(gauge.title, help=gauge.meaning)
        for column, gauge in GAUGES.items()
    }
    formats = dict.fromkeys(GAUGES, number) | {
        "silhouette": "{:.3f}",
        "variance_explained": "{:.1%}",
        "davies_bouldin": "{:.3f}",
    }
    show.table(
        table.style.format(formats, na_rep=""),
        column_config={"verdict": "Gaps", **headings},
        hide_index=True,
    )


current = session.current()
if st.session_state.pop("adopted k", False):
    st.switch_page(show.page_path("cluster"))
st.title("Choose k")
answer = st.container()
with answer, work.working("Preparing the features…") as progress:
    current.workspace.matrix(current.settings, progress)
    most = largest_k(current.workspace, current.settings)
if most < 2:
    st.info("All the rows that count are equal, so they make one cluster.")
    st.stop()
controls = st.container(horizontal=True, vertical_alignment="center", gap="medium")
with controls:
    ks = pick_range(most)
with answer:
    with work.working(f"Trying k = {ks[0]} to {ks[-1]}…") as progress:
        found = sweep_table(current.workspace, current.settings, ks, progress)
    show_answer(found)
with controls, st.popover("Use another k"), st.container(horizontal=True, width=320):
    for k in found.splits:
        st.button(str(k), on_click=adopt, args=(k,))
show_plots(found)
show_table(found.sweep)
matrix = current.workspace.matrix(current.settings)
show.messages(matrix.warnings, (*found.sweep.notes, *matrix.notes))
if current.settings.limits_sizes:
    st.caption("These fits leave the size limits out, as limits suit one k alone.")
