"""Who moved since an earlier table or period, whether the clusters still hold, and refitting."""

import datetime
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from kmeans_core.clustering import refitted
from kmeans_core.errors import InputError
from kmeans_core.export.changes import changes_html, changes_slides
from kmeans_core.export.formats import SLIDES
from kmeans_core.export.row_files import rows_csv
from kmeans_core.model.assignment import Assignment, assign
from kmeans_core.model.model import Model
from kmeans_core.model.moves import WOBBLE, Moves, likely_id, moves_between, shared_columns
from kmeans_core.model.refit import Changes, FreshFit, can_refit, fresh_fit
from kmeans_core.model.two_periods import TwoPeriods
from kmeans_core.plots.flow import moves_plot
from kmeans_core.steering.analysis import Upload
from kmeans_core.tables.statistics import Integers
from kmeans_core.wording import counted
from pages.parts import assign_files, data_sources, downloads, session, show, widgets
from pages.parts.assign_files import ANY_DAY, NewRows, Results

EARLIER = "earlier rows"
PREVIEW = 500


def moves_since(new: NewRows, model: Model, after: Assignment) -> Moves | None:
    """Who moved since the open table, or since an earlier file. None if they share no id."""
    current, results = session.current(), new.results
    problem = st.container()
    with st.expander("Compare with earlier rows, by an id", key="compare with earlier rows"):
        given = assign_files.picker("Earlier rows, in place of the open table", EARLIER)
        if given:
            given.follow(model)
        table, upload = (
            (given.table, given.upload) if given else (current.source, current.read_from)
        )
        if table is None:
            return None
        if new.is_same_as(table, upload):
            same = f"{table.name} holds the new rows. To see who moved, give an earlier file below."
            problem.caption(show.literal(same))
            return None
        before = results.get("earlier", (table, model), "Assigning…", partial(assign, model, table))
        if isinstance(before, str):
            place = problem if given else st
            place.warning(show.literal(f"{table.name} cannot be compared. {before}"))
            return None
        columns = shared_columns(before.table, after.table)
        guess = results.get("id", (before, after), "Matching…", lambda _: likely_id(before, after))
        id_column = new.id if new.id in columns else guess
        pick = widgets.picked("id to match by", columns, id_column, partial(setattr, new, "id"))
        st.selectbox("The column that tells which rows are the same", width=360, **pick)
    if id_column is None:
        if given:
            problem.info("No column is plainly an id. Pick one under Compare with earlier rows.")
        return None
    compare = partial(moves_between, before, after, id_column)
    moves = results.get("moves", (before, after, id_column), "Matching…", compare)
    if isinstance(moves, str):
        problem.error(show.literal(moves))
        return None
    return moves


def show_headline(moves: Moves) -> None:
    st.markdown(f"**{show.literal(moves.finding)}** {show.literal(moves.basis)}", help=WOBBLE)


def show_moves(moves: Moves) -> None:
    flow, crossed, movers, comings = st.tabs(["Flow", "From and to", "Movers", "New and lost"])
    with flow:
        if plot := moves_plot(moves):
            show.chart(plot, "moves")
        else:
            st.caption("There are too many clusters, or too few rows, to draw.")
    with crossed:
        show.table(moves.table)
    with movers:
        _show_entries(moves, moves.movers, "changed_most", "value_before", "value_now")
    with comings:
        _show_entries(moves, moves.unmatched)
        label = "Download the new and lost rows"
        downloads.button(partial(_csv, moves, moves.unmatched), "new-and-lost.csv", label=label)
    show.messages(moves.warnings, moves.notes)


def show_findings(
    assignment: Assignment, moves: Moves | None, results: Results, upload: Upload | None
) -> None:
    """Say whether the clusters hold, and offer the reports. `upload` is the assigned rows' file."""
    fresh = _judge_by_fresh_fit(assignment, results) if can_refit(assignment) else None
    changes = Changes(assignment, moves, fresh)
    if changes.calm:
        st.markdown(changes.calm)
    show_buttons(changes, upload)


def show_buttons(changes: Changes, upload: Upload | None) -> None:
    moves, fresh = changes.moves, changes.fresh
    with st.container(horizontal=True):
        if moves and len(moves.movers):
            downloads.button(
                partial(_csv, moves, moves.movers),
                "movers.csv",
                label="Download the movers",
                help="Each row that changed cluster, with the feature that changed most.",
            )
        if moves or fresh:
            report = partial(changes_html, changes)
            label = "Download the report"
            downloads.button(lambda: report().encode(), "changes.html", "text/html", label=label)
            slides = partial(changes_slides, changes)
            downloads.button(slides, "changes.pptx", SLIDES.mime, label="Download the slides")
        about = "Open these rows, clustered afresh. A cluster that is found again keeps its name."
        if fresh and st.button("Refit on the new rows", help=about):
            data_sources.open_clustering(refitted(fresh), upload, "refit")


def show_drift(assignment: Assignment) -> None:
    if assignment.drift:
        signs = "".join(f"\n- {show.literal(sign)}" for sign in assignment.drift)
        st.warning(f"{assignment.verdict}\n{signs}")


def _show_entries(moves: Moves, entries: Integers, *more: str) -> None:
    frame, shown = moves.frame_at(entries[:PREVIEW]), ["cluster_before", "cluster", "move", *more]
    headings = {name: name.replace("_", " ").capitalize() for name in shown}
    show.table(frame[[frame.columns[0], *shown]], hide_index=True, column_config=headings)
    if len(entries) > PREVIEW:
        st.caption(f"The first {PREVIEW} of {counted(len(entries), 'row')}.")


def _csv(moves: Moves, entries: Integers) -> bytes:
    return rows_csv(*moves.for_writing(entries), moves.after.model.names)


def _judge_by_fresh_fit(assignment: Assignment, results: Results) -> FreshFit | None:
    text = "Clustering the new rows afresh…"
    fresh = results.get("fresh fit", assignment, text, partial(fresh_fit, assignment))
    if isinstance(fresh, str):
        st.caption(show.literal(f"No fresh fit could tell whether the clusters hold. {fresh}"))
        return None
    st.markdown(f":{'green' if fresh.holds else 'orange'}-badge[{fresh.title}] {fresh.sentence}")
    return fresh


@dataclass(eq=False)
class ChosenPeriods:
    """The periods that the analyst set. Whatever is None follows from the log and the model."""

    earlier: datetime.date | None = None
    later: datetime.date | None = None
    days: int | None = None
    results: Results = field(default_factory=Results)


def show_periods(model: Model) -> bool:
    """Compare two periods of the open table. False, with nothing shown, if it has none."""
    current = session.current()
    log, chosen = current.source, current.page_state(ChosenPeriods)
    try:
        periods = TwoPeriods.of(model, log)
    except InputError:
        return False
    st.subheader(show.literal(f"Who moved between two periods of {log.name}"), anchor=False)
    boxes = st.container(horizontal=True, vertical_alignment="bottom")
    moves: Moves | str
    try:
        periods = TwoPeriods.of(model, log, chosen.earlier, chosen.later, chosen.days)
    except InputError as error:
        moves = str(error)
    else:
        inputs = model, log, periods
        moves = chosen.results.get(
            "moves", inputs, "Comparing…", lambda _: periods.moves(model, log)
        )
    with boxes:
        _show_boxes(chosen, periods)
    if isinstance(moves, str):
        st.error(show.literal(moves))
        return True

    show_headline(moves)
    show.messages(moves.after.cautions)
    show_moves(moves)
    if not periods.are_as_long_as(model) and data_sources.ASSIGNING not in current.store.uploads:
        with boxes:
            widgets.button(
                f"Cluster on the last {counted(periods.days, 'day')}",
                widgets.changing(roll_up=moves.after.model.settings.roll_up),
                help="Totals and counts compare fairly only over periods as long as the clusters'.",
            )
    if periods.can_judge(model):
        show_drift(moves.after)
        show_findings(moves.after, moves, chosen.results, current.read_from)
    else:
        show_buttons(Changes(moves.after, moves, judged=False), current.read_from)
    return True


def _show_boxes(chosen: ChosenPeriods, periods: TwoPeriods) -> None:
    for side in ("earlier", "later"):
        day = getattr(chosen, side) or datetime.date.fromisoformat(getattr(periods, side))
        bound = widgets.bound(f"{side} period", day, partial(setattr, chosen, side))
        st.date_input(f"The {side} period ends on", width=200, **ANY_DAY, **bound)
    bound = widgets.bound(
        "period days", chosen.days or periods.days, partial(setattr, chosen, "days")
    )
    st.number_input("Days in each", 1, 99_999, width=160, **bound)
