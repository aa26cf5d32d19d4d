"""Where do next month's rows belong?"""

from functools import partial

import numpy as np
import streamlit as st

from kmeans_core.model.assignment import Assignment, assign
from kmeans_core.model.model import Model
from kmeans_core.plots.bars import shares_then_and_now
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted
from pages.parts import assign_files, assign_moves, data_sources, downloads, session, show, widgets
from pages.parts.data_sources import ASSIGNING


def chosen_model(new: assign_files.NewRows | None) -> Model | None:
    """The uploaded model, or else the current one. None if the uploaded file was refused."""
    current = session.current()
    saved = data_sources.model_picker("A saved model, in place of the current clusters", ASSIGNING)
    if saved is None:
        model, name = session.clustering().model, current.table.name
        st.caption(
            show.literal(f"Using the current clusters of {name}: {data_sources.describe(model)}")
        )
        return model
    if saved.model:
        st.caption(show.literal(f"Using {saved.name}: {data_sources.describe(saved.model)}"))
    with st.container(horizontal=True):
        st.button(
            "Use the current clusters", on_click=partial(current.store.uploads.pop, ASSIGNING, None)
        )
        wanted = saved.model and st.button(
            "Restore its analysis",
            help="With the table that the model was made from, bring back its settings, clusters "
            "and names on every page.",
        )
    if saved.model and wanted:
        other = (new.table, new.upload) if new and new.table else None
        data_sources.restore_analysis(saved.model, other)
    return saved.model


def assigned(new: assign_files.NewRows, table: Table, model: Model) -> Assignment:
    """Assign the new rows. For a dated log, first ask which day to count back from."""
    plan = model.settings.roll_up
    if plan and plan.date:
        day = widgets.clearable("assign as of", new.as_of, partial(setattr, new, "as_of"))
        about = "If this is empty, from the end of the new log."
        st.date_input("Count days back from", help=about, width=200, **assign_files.ANY_DAY, **day)
        model = model.as_of(new.as_of) if new.as_of else model
    place = partial(assign, model, table)
    assignment = new.results.get("assignment", (model, table), "Assigning…", place)
    if isinstance(assignment, str):
        st.error(show.literal(assignment))
        st.stop()
    return assignment


def show_answer(new: assign_files.NewRows, model: Model, assignment: Assignment) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{assignment.headline}**", width="stretch")
        downloads.rows_button(assignment.table, assignment.placement, model.names, type="primary")
    assign_moves.show_drift(assignment)
    findings = st.container()  # It is filled last, since a fresh fit takes long.
    show.chart(shares_then_and_now(assignment), "shares then and now")
    source = assignment.source
    show.messages((*source.warnings, *assignment.cautions), (*source.notes, *assignment.notes))
    who_moved = st.container()
    if moves := assign_moves.moves_since(new, model, assignment):
        with who_moved:
            st.subheader("Who moved", anchor=False)
            assign_moves.show_moves(moves)
    with findings:
        if moves:
            assign_moves.show_headline(moves)
        assign_moves.show_findings(assignment, moves, new.results, new.upload)


def show_rows(assignment: Assignment, rows: Integers, order: str) -> None:
    """Preview these rows. `order` says in the caption which are shown: "first" or "farthest"."""
    total, rows = len(rows), rows[: show.preview_length(len(assignment.table.types))]
    frame = assignment.rows_at(rows)
    lead = ["cluster", "cluster_name"]
    show.rows(frame[[*lead, *frame.columns.drop(lead)]])
    if len(rows) < total:
        st.caption(f"The {order} {len(rows):,} of {counted(total, 'row')}. The download has all.")


def show_details(assignment: Assignment) -> None:
    far = assignment.far_rows
    rows, far_rows, shares = st.tabs(["Rows", f"Far rows ({len(far):,})", "Shares"])
    with rows:
        show_rows(assignment, np.arange(len(assignment.table.frame)), "first")
    with far_rows:
        if len(far):
            st.caption(
                "These rows are farther from their centre than any training row of that cluster. "
                "They take the nearest cluster all the same, but may belong to none."
            )
            show_rows(assignment, far, "farthest")
        else:
            st.caption("No row is farther from its centre than the training rows were.")
    with shares:
        number = st.column_config.NumberColumn
        headings = {
            "cluster": "Cluster",
            "cluster_name": "Name",
            "rows_then": number("Rows then", format="localized"),
            "rows_now": number("Rows now", format="localized"),
            "share_then": number("Share then", format="percent", step=0.001),
            "share_now": number("Share now", format="percent", step=0.001),
            "far_rows": number("Far rows now", format="localized"),
        }
        show.table(assignment.shares, hide_index=True, column_config=headings)


st.title("Assign new rows")
left, right = st.columns(2, gap="medium")
with left:
    new = assign_files.picker()
with right:
    model = chosen_model(new)

if model and new:
    new.follow(model)
if model and new and new.table:
    assignment = assigned(new, new.table, model)
    show_answer(new, model, assignment)
    show_details(assignment)
elif model and not new and not assign_moves.show_periods(model):
    st.info(
        "Upload a table to put each of its rows in the nearest cluster. The clusters stay as they "
        "are. The table needs the same features, in any order; its other columns are kept."
    )
