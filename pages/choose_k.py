"""How many groups, and are they real?"""

import streamlit as st

from kmeans_core.figures.sweep import GAUGES, score_plot
from kmeans_core.validation.sweep import Sweep, largest_k, sweep_table
from kmeans_core.wording import COST_MEANINGS, METRIC_TITLES, number
from pages.parts import quality, session, show, work

FIRST_TOP = 10
SLIDER_TOP = 50
ROWS_A_CLUSTER = 2  # The first range stops before clusters must be single rows.
PLOT_WIDTH = 270  # Three fit across a small laptop.


def pick_range(most: int) -> range:
    """The slider reaches past the usual range once the sidebar's k does."""
    top = min(most, max(SLIDER_TOP, 2 * current.settings.k))
    first = min(top, FIRST_TOP, max(3, most // ROWS_A_CLUSTER))
    low, high = st.slider(
        "Values of k to try",
        1,
        top,
        (1, first),
        key=current.key(f"sweep range {top}"),
        persist_state="session",
        width=420,
        help="A wider range fits only the new values. k cannot exceed the distinct rows.",
    )
    return range(low, high + 1)


def adopt(k: int) -> None:
    current.change(k=k)
    st.session_state["adopted k"] = True


def show_answer(sweep: Sweep) -> None:
    st.subheader(f"Suggested: k = {sweep.suggested}", anchor=False)
    runner_up = f" The runner-up is k = {sweep.runner_up}." if sweep.runner_up else ""
    st.markdown(sweep.reason + runner_up)
    quality.verdict_line(sweep.suggestion.best.verdict)
    if sweep.edge:
        st.info(f"{sweep.edge} Widen the range to see.")


def show_buttons(sweep: Sweep) -> None:
    for k in filter(None, (sweep.suggested, sweep.runner_up)):
        best = k == sweep.suggested
        st.button(
            f"Use k = {k}", type="primary" if best else "secondary", on_click=adopt, args=(k,)
        )
    with st.popover("Another k"), st.container(horizontal=True, width=320):
        for score in sweep.scores:
            st.button(str(score.k), on_click=adopt, args=(score.k,))


def show_plots(sweep: Sweep) -> None:
    with st.container(horizontal=True, gap="small"):
        for column, gauge in GAUGES.items():
            with st.container(width=PLOT_WIDTH, gap=None):
                st.markdown(f"**{gauge.title}** :gray[· {gauge.hint}]", help=gauge.meaning)
                show.chart(score_plot(sweep, column), f"sweep {column}")
    metric = current.settings.metric
    st.caption(
        "Groups at each k: ● clear, ◆ weak, ○ none. The band marks the suggestion. "
        f"The cost is the {COST_MEANINGS[metric]}, and the silhouette uses "
        f"{METRIC_TITLES[metric]} distance. Variance explained, Calinski-Harabasz and "
        "Davies-Bouldin are Euclidean by nature, whatever the metric."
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
        column_config={"verdict": "Groups", **headings},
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
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    buttons = st.container(horizontal=True, width="content")
    ks = pick_range(most)
with answer:
    with work.working(f"Trying k = {ks[0]} to {ks[-1]}…") as progress:
        sweep = sweep_table(current.workspace, current.settings, ks, progress)
    show_answer(sweep)
with buttons:
    show_buttons(sweep)
show_plots(sweep)
show_table(sweep)
matrix = current.workspace.matrix(current.settings)
show.messages(matrix.warnings, (*sweep.notes, *matrix.notes))
