"""The evidence on Compare starts: many seeds per start, with any run replayable in the race."""

import time
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS
from kmeans_core.export.row_files import frame_csv
from kmeans_core.plots.evidence import clicked_run, cost_curves, run_spread
from kmeans_core.plots.style import CONFIG
from kmeans_core.starts import Comparison
from kmeans_core.starts.judgement import search_sentence, start_title
from kmeans_core.starts.trial import SEED_COUNTS, search_cost, trial_of
from kmeans_core.wording import counted, number
from pages.parts import downloads, session, show, widgets
from pages.parts.compare_race import current_view

UPDATE_SECONDS = 1.5  # the time between summaries of a comparison that is still running
NO_TOOLBAR = CONFIG | {"displayModeBar": False}  # On a phone it would cover the legend.


def show_controls(seed_count: int) -> None:
    view = current_view()
    others = [init for init in INITS if init not in view.pair]
    left, right = st.columns([3, 2], gap="large")
    left.pills(
        "Also compare",
        others,
        selection_mode="multi",
        wrap=True,
        format_func=start_title,
        **widgets.bound(
            f"starts beside {view.pair}",
            [init for init in view.others if init in others],
            partial(setattr, view, "others"),
        ),
    )
    right.select_slider(
        "Number of seeds",
        SEED_COUNTS,
        help="One seed is an anecdote. More seeds narrow the confidence interval.",
        **widgets.bound("seed count", seed_count, partial(setattr, view, "seed_count")),
    )


def run_seeds(clustering: Clustering, seeds: range, answer: DeltaGenerator) -> Comparison:
    """Run every seed. If that is slow, `answer` shows a summary of the seeds finished so far."""
    trial, inits = trial_of(clustering.matrix, clustering.settings), current_view().inits
    due = time.monotonic() + session.QUIET_SECONDS
    with st.container(), session.working(f"Running {counted(len(seeds), 'seed')}…") as progress:

        def report(share: float) -> None:
            nonlocal due
            progress(share)
            if time.monotonic() > due and (early := trial.so_far(inits, seeds)):
                lead = f"So far, with {early.seed_count} of {len(seeds):,} seeds in:"
                answer.markdown(f"{lead} **{early.summary}**")
                due = time.monotonic() + UPDATE_SECONDS

        return trial.compare(inits, seeds, report)


def show_evidence(clustering: Clustering, comparison: Comparison) -> None:
    verdict, colon, figures = comparison.judgement.cost.partition(":")
    st.markdown(f"**{verdict}{colon}**{figures} {comparison.judgement.iterations}")
    _show_table(comparison)
    with st.container(), session.working("Running the default search…") as progress:
        reference = search_cost(session.current().workspace, clustering.settings, progress)
    st.markdown(search_sentence(reference, comparison.best_cost))
    notes = [
        f"One plain run for each seed from 0 to {comparison.seed_count - 1}, all on the "
        "same rows and under the same stopping rule, with no search. "
        f"Cost is the {clustering.settings.distance.cost_meaning}; lower is tighter."
    ]
    if cut := comparison.unconverged:
        notes.append(f"{counted(cut, 'run')} hit the iteration limit or a cycle before settling.")
    show.messages(notes=notes)

    st.subheader("How each run ends", anchor=False)
    st.caption(
        "A dot is a run, a bar the median and a triangle the mean. Click a dot to replay it in the "
        "race."
    )
    # A chart ignores a click on the dot that it has selected, so each race gets a fresh chart.
    key = session.current().key(f"runs beside {current_view().sides}")
    spread = run_spread(comparison, reference)
    st.plotly_chart(
        spread,
        key=key,
        config=NO_TOOLBAR,
        height=spread.layout.height,
        on_select=partial(_replay, key),
        selection_mode="points",
    )
    st.subheader("Cost by iteration", anchor=False)
    st.caption("A line is the median run, and its band holds the middle 80% of runs.")
    curves = cost_curves(comparison, reference)
    st.plotly_chart(curves, key="cost curves", config=NO_TOOLBAR, height=curves.layout.height)
    build = partial(frame_csv, comparison.runs, clustering.table.source)
    downloads.button(build, "runs.csv", label="Download all runs")


def _show_table(comparison: Comparison) -> None:
    table = comparison.table.rename(index=start_title)
    for column in ("start_cost", "best", "mean", "median", "worst"):
        table[column] = [number(cost, 5) for cost in table[column]]
    table["seconds"] = [f"{number(seconds * 1000, 2)} ms" for seconds in table["seconds"]]
    table["ends_worse"] *= 100
    figure = partial(st.column_config.Column, alignment="right")
    headings = {
        "init": st.column_config.Column("Start", width=125),
        "ends_worse": st.column_config.ProgressColumn(
            "End clearly worse",
            width=140,
            help="The share of runs that end over 2% above the lowest cost of any run here",
            format="%.1f%%" if comparison.seed_count > 100 else "%.0f%%",
            min_value=0,
            max_value=100,
        ),
        "mean": figure("Mean cost", help="The mean final cost, on which the verdict rests"),
        "best": figure("Best cost", help="The lowest final cost"),
        "median": figure("Median cost", help="The median final cost"),
        "worst": figure("Worst cost", help="The highest final cost"),
        "start_cost": figure("Start cost", help="The median cost before any centre moves"),
        "n_iter": figure("Iterations", help="The median number of times that the centres moved"),
        "seconds": figure("Time", help="The median time of a run, picking its start included"),
    }
    show.table(table[list(headings)[1:]], column_config=headings)


def _replay(key: str) -> None:
    for point in st.session_state[key].selection.points[-1:]:
        init, seed = clicked_run(point["customdata"])
        side = current_view().replay(init, seed).lower()
        st.toast(f"Seed {seed} is on the {side}. [Watch the race](#compare-starts)")
