"""Who moved since an earlier table, whether the clusters still hold, and refitting them."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmeans_core.errors import InputError
from kmeans_core.export.changes import changes_html
from kmeans_core.export.csv_file import rows_csv
from kmeans_core.model.assigning import Assignment, assign
from kmeans_core.model.moves import REAL_MOVE, Moves, likely_id, moves_between, shared_columns
from kmeans_core.model.refit import FreshFit, can_refit, fresh_fit
from kmeans_core.plots.moves import moves_plot
from kmeans_core.progress import Progress
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted, percent
from pages.parts import downloads, show, widgets
from pages.parts.assign import new_rows
from pages.parts.data import restoring
from pages.parts.state import session, work

T = TypeVar("T")
EARLIER, ID = "earlier rows", "id to match by"
PREVIEW = 500
WOBBLE_HELP = (
    f"A row really moved if it went at least {percent(REAL_MOVE)} of the way from its old "
    "cluster's centre to the new one's. Otherwise it was near the border, and still is."
)


def show_changes(
    new: new_rows.NewRows, table: Table, assignment: Assignment, findings: DeltaGenerator
) -> None:
    """The findings and the buttons go in `findings`, and who moved where the page has got to."""
    if moves := _moves(new, assignment):
        findings.markdown(f"**{show.literal(moves.headline)}**", help=WOBBLE_HELP)
    with findings:
        fresh = _fresh(new, table, assignment) if can_refit(assignment) else None
        if not assignment.drift and (not fresh or fresh.holds):
            st.markdown(assignment.verdict)
    with findings, st.container(horizontal=True):
        if moves and len(moves.movers):
            downloads.button(
                partial(_csv, moves, moves.movers),
                "movers.csv",
                label="Download the movers",
                help="Each row that changed cluster, with the feature that changed most.",
            )
        if moves or fresh:
            report = partial(changes_html, assignment, moves, fresh)
            label = "Download the report"
            downloads.button(lambda: report().encode(), "changes.html", "text/html", label=label)
        about = "Open these rows, clustered afresh. Clusters keep their numbers, colours and names."
        if fresh and st.button("Refit on the new rows", help=about):
            restoring.open_clustering(fresh.clustering, new.upload, "refit")
            st.switch_page(show.page_path("cluster"))


def _moves(new: new_rows.NewRows, after: Assignment) -> Moves | None:
    """Against the open table, unless another is given. Without an id, only the offer shows."""
    current, model = session.current(), after.model
    answer = st.container()
    with st.expander("Compare with earlier rows, by an id", key="compare with earlier rows"):
        given = new_rows.picker("Earlier rows, in place of the open table", EARLIER)
        if given:
            given.follow(model)
        if (table := given.table if given else current.source) is None or table is new.table:
            return None
        before = _kept(new, "earlier", (table, after), "Assigning…", partial(assign, model, table))
        if isinstance(before, str):
            st.caption(show.literal(f"{table.name} cannot be compared. {before}"))
            return None
        columns, plan = shared_columns(before.table, after.table), model.settings.roll_up
        guess = _kept(
            new,
            "id",
            (before,),
            "Looking for an id…",
            lambda _: likely_id(before.table, after.table, model.pipeline.types),
        )
        id = new.kept.get(ID, plan.per if plan else guess)
        id = id if id in columns else None
        pick = widgets.picked(ID, columns, id, partial(new.kept.__setitem__, ID))
        st.selectbox("The column that tells which rows are the same", width=360, **pick)
    if id is None:
        return None
    with answer:
        compare = partial(moves_between, before, after, id)
        moves = _kept(new, "moves", (before, id), "Matching the rows…", compare)
        if isinstance(moves, str):
            st.error(show.literal(moves))
            return None
        _show_moves(moves, table.name)
    return moves


def _show_moves(moves: Moves, earlier: str) -> None:
    st.subheader("Who moved", anchor=False)
    source = f"Matched with {earlier} by “{moves.id}”."
    show.messages(moves.warnings, (source, *moves.notes))
    flow, crossed, movers, comings = st.tabs(["Flow", "From and to", "Movers", "New and lost"])
    with flow:
        if plot := moves_plot(moves):
            show.chart(plot, "moves")
        else:
            st.caption("There are too many clusters, or too few rows, to draw.")
    with crossed:
        show.table(moves.table)
    for tab, entries in ((movers, moves.movers), (comings, moves.unmatched)):
        with tab:
            frame = moves.frame_at(entries[:PREVIEW])
            shown = ["cluster_before", "cluster", "move"]
            shown += ["changed_most", "value_before", "value_now"] * (tab is movers)
            headings = {name: name.replace("_", " ").capitalize() for name in shown}
            show.table(frame[[frame.columns[0], *shown]], hide_index=True, column_config=headings)
            if len(entries) > PREVIEW:
                st.caption(f"The first {PREVIEW} of {counted(len(entries), 'row')}.")
    with comings:
        label = "Download the new and lost rows"
        downloads.button(partial(_csv, moves, moves.unmatched), "new-and-lost.csv", label=label)


def _csv(moves: Moves, entries: Integers) -> bytes:
    return rows_csv(*moves.for_writing(entries), moves.after.model.names)


def _fresh(new: new_rows.NewRows, table: Table, assignment: Assignment) -> FreshFit | None:
    text = "Clustering the new rows afresh…"
    fresh = _kept(new, "fresh fit", (assignment,), text, partial(fresh_fit, assignment, table))
    if isinstance(fresh, str):
        st.caption(show.literal(f"No fresh fit could tell whether the clusters hold. {fresh}"))
        return None
    st.markdown(f":{'green' if fresh.holds else 'orange'}-badge[{fresh.title}] {fresh.sentence}")
    return fresh


def _kept(
    new: new_rows.NewRows,
    name: str,
    inputs: tuple[object, ...],
    text: str,
    compute: Callable[[Progress], T],
) -> T | str:
    """The result, or why there is none. It is worked out again only for other inputs."""
    if name not in new.kept or new.kept[name][0] != inputs:
        with work.working(text) as progress:
            try:
                new.kept[name] = inputs, compute(progress)
            except InputError as error:
                new.kept[name] = inputs, str(error)
    found: T | str = new.kept[name][1]
    return found
