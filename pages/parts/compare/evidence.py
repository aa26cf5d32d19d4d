"""The evidence: many seeds for each start, and a way from any run back to the race."""

import time
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS, Init
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.plots.evidence import clicked_run, cost_curves, run_spread
from kmeans_core.progress import Progress
from kmeans_core.starts import Comparison
from kmeans_core.starts.comparison import FEWEST_SEEDS, search_account, start_title
from kmeans_core.starts.trial import Trial, search_cost, trial_of
from kmeans_core.wording import counted, number
from pages.parts import downloads, show, widgets
from pages.parts.compare.headline import Headline
from pages.parts.compare.state import CompareChoices, choices
from pages.parts.state import session, work

SEED_COUNTS = (FEWEST_SEEDS, 20, 30, 50, 100, 200, 300, 500, 1000)
READING_SECONDS = 1.5  # between readings of a comparison that is still running


def show_evidence(clustering: Clustering, headline: Headline) -> None:
    chosen, settings = choices(), clustering.settings
    st.header("The evidence", anchor="evidence")
    _show_controls(chosen)
    if not chosen.inits:
        st.info("Pick the starts to compare.")
        return
    inits = [init for init in INITS if init in chosen.inits]
    trial = trial_of(clustering.matrix, settings)
    status, reading = st.container(), st.empty()
    with status, work.working(f"Running {counted(chosen.seed_count, 'seed')}…") as progress:
        report = _with_readings(headline.waiting(progress), trial, inits, headline, reading)
        comparison = trial.compare(inits, chosen.seeds, report)
    headline.say(comparison.judgement.headline)
    with reading.container():
        _show_reading(comparison)
    with st.container(), work.working("Running the default search…") as progress:
        first = replace(settings, seed=chosen.first_seed)
        reference = search_cost(session.current().workspace, first, progress)

    st.markdown(search_account(reference, comparison.best_cost))
    notes = [
        f"One plain run for each seed from {chosen.seeds[0]} to {chosen.seeds[-1]}, all on the "
        "same rows and under the same stopping rule, with no search. "
        f"Cost is the {settings.distance.cost_meaning}; lower is tighter."
    ]
    if cut := comparison.unconverged:
        notes.append(f"{counted(cut, 'run')} hit the iteration limit or a cycle before settling.")
    show.messages(notes=notes)

    st.subheader("How each run ends", anchor=False)
    st.caption(
        "A dot is a run, a bar the median and a triangle the mean. Click a dot to replay it in the "
        "race."
    )
    key = session.current().key("runs")
    spread = run_spread(comparison, reference)
    show.chart(spread, key, on_select=partial(_replay, key), selection_mode="points")
    st.subheader("Cost by iteration", anchor=False)
    st.caption("A line is the median run, and its band holds the middle 80% of runs.")
    show.chart(cost_curves(comparison, reference), "cost curves")
    build = partial(frame_csv, comparison.runs, clustering.table.source)
    downloads.button(build, "runs.csv", label="Download all runs")


def _with_readings(
    progress: Progress, trial: Trial, inits: list[Init], headline: Headline, slot: DeltaGenerator
) -> Progress:
    """`progress`, which also shows what the seeds that are in so far add up to."""
    seeds, due = choices().seeds, time.monotonic() + work.QUIET_SECONDS

    def report(share: float) -> None:
        nonlocal due
        progress(share)
        if time.monotonic() > due and (early := trial.so_far(inits, seeds)):
            lead = f"So far, with {early.seed_count} of {len(seeds):,} seeds in."
            headline.say(early.judgement.headline, lead)
            with slot.container():
                _show_reading(early, lead)
            due = time.monotonic() + READING_SECONDS

    return report


def _show_reading(comparison: Comparison, lead: str = "") -> None:
    answer, colon, figures = comparison.judgement.cost.partition(":")
    st.markdown(f"{lead} **{answer}{colon}**{figures} {comparison.judgement.pace}".strip())
    _show_table(comparison)


def _show_controls(chosen: CompareChoices) -> None:
    left, right = st.columns([3, 2], gap="large")
    left.pills(
        "Starts to compare",
        INITS,
        selection_mode="multi",
        wrap=True,
        format_func=start_title,
        **widgets.bound("compared starts", chosen.inits, partial(setattr, chosen, "inits")),
    )
    right.select_slider(
        "Number of seeds",
        SEED_COUNTS,
        help="One seed is an anecdote. More seeds narrow the confidence interval.",
        **widgets.bound("seed count", chosen.seed_count, partial(setattr, chosen, "seed_count")),
    )


def _show_table(comparison: Comparison) -> None:
    table = comparison.table.rename(index=start_title)
    for column in ("start_cost", "best", "mean", "median", "worst"):
        table[column] = [number(cost, 5) for cost in table[column]]
    table["seconds"] = [f"{number(seconds * 1000, 2)} ms" for seconds in table["seconds"]]
    table["reached_best"] *= 100
    figure = partial(st.column_config.Column, alignment="right")
    headings = {
        "init": st.column_config.Column("Start", width=125),
        "mean": figure("Mean cost", help="The mean final cost, on which the verdict rests"),
        "reached_best": st.column_config.ProgressColumn(
            "Reach the best",
            width=110,
            help="The share of runs that end within 0.1% of the lowest cost of any run here",
            format="%.1f%%" if comparison.seed_count > 100 else "%.0f%%",
            min_value=0,
            max_value=100,
        ),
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
        side = choices().replay(init, seed).lower()
        st.toast(f"Seed {seed} is on the {side}. [Watch the race](#compare-starts)")
