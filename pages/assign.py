"""Where do next month's rows belong?"""

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmeans_core.model.assigning import Assignment
from kmeans_core.model.model import Model
from kmeans_core.plots.moves import shares_then_and_now
from kmeans_core.tables.statistics import Integers
from kmeans_core.wording import counted
from pages.parts import downloads, show
from pages.parts.assign import moving, new_rows
from pages.parts.data import restoring
from pages.parts.state import session, work

SAVED = restoring.ASSIGNING
PREVIEW_CELLS = 20_000


def chosen_model(new: new_rows.NewRows | None) -> Model | None:
    """The saved model if one is given, and never the current clusters in place of a refused one."""
    saved = restoring.model_picker("A saved model, in place of the current clusters", SAVED)
    if saved is None:
        model, name = work.clustering().model, session.current().table.name
        st.caption(
            show.literal(f"Using the current clusters of {name}: {restoring.describe(model)}")
        )
        return model
    if saved.model:
        st.caption(show.literal(f"Using {saved.name}: {restoring.describe(saved.model)}"))
    with st.container(horizontal=True):
        st.button("Use the current clusters", on_click=restoring.forget, args=(SAVED,))
        wanted = saved.model and st.button(
            "Restore its analysis",
            help="With the table that the model was made from, bring back its settings, clusters "
            "and names on every page.",
        )
    if saved.model and wanted:
        other = (new.table, new.upload) if new and new.table else None
        restoring.restore_analysis(saved.model, other)
    return saved.model


def show_answer(assignment: Assignment) -> DeltaGenerator:
    """Returns the place for the findings that take longer."""
    table = assignment.table
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{assignment.headline}**", width="stretch")
        downloads.rows_button(table, assignment.placement, assignment.model.names, type="primary")
    if assignment.drift:
        signs = "".join(f"\n- {show.literal(sign)}" for sign in assignment.drift)
        st.warning(f"{assignment.verdict}\n{signs}")
    findings = st.container()
    show.chart(shares_then_and_now(assignment), "shares then and now")
    show.messages((*table.warnings, *assignment.cautions), (*table.notes, *assignment.notes))
    return findings


def show_rows(assignment: Assignment, rows: Integers, total: int, order: str) -> None:
    rows = rows[: max(20, min(1000, PREVIEW_CELLS // len(assignment.table.types)))]
    frame = assignment.rows_at(rows)
    lead = ["cluster", "cluster_name"]
    show.rows(frame[[*lead, *frame.columns.drop(lead)]])
    if len(rows) < total:
        st.caption(f"The {order} {len(rows):,} of {counted(total, 'row')}. The download has all.")


def show_details(assignment: Assignment) -> None:
    total, far = len(assignment.table.frame), assignment.far_rows
    rows, far_rows, shares = st.tabs(["Rows", f"Far rows ({len(far):,})", "Shares"])
    with rows:
        show_rows(assignment, np.arange(min(total, 1000)), total, "first")
    with far_rows:
        if len(far):
            st.caption(
                "These rows are farther from their centre than any training row of that cluster. "
                "They take the nearest cluster all the same, but may belong to none."
            )
            show_rows(assignment, far, len(far), "farthest")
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
    new = new_rows.picker()
with right:
    model = chosen_model(new)

if model and new:
    new.follow(model)
if model and new and new.table:
    with work.working("Assigning…") as progress:
        assignment = new.assignment(new.table, model, progress)
    moving.show_changes(new, new.table, assignment, show_answer(assignment))
    show_details(assignment)
elif model and not new:
    st.info(
        "Upload a table to put each of its rows in the nearest cluster. The clusters stay as they "
        "are. The table needs the same features, in any order; its other columns are kept."
    )
