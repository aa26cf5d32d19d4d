"""Bringing a table in: a file, pasted cells or a sample."""

from dataclasses import replace

import streamlit as st

from kmeans_core.advice.first_guess import carried_over, roles_of, settings_for
from kmeans_core.clustering.workspace import Workspace
from kmeans_core.errors import InputError
from kmeans_core.export.snippet import PASTED_NAME
from kmeans_core.reading import read_table
from kmeans_core.samples.catalog import SAMPLES, Sample
from pages.parts import session, show
from pages.parts.session import Upload

SAMPLE_SIZES = (30, 100, 300, 600, 1_000, 3_000, 10_000, 100_000, 1_000_000)


def load_pending() -> None:
    """Read the file that is waiting, if any. If it is refused, the table before it stays."""
    current, slot = session.current(), st.empty()
    if (upload := current.pending) is None:
        return
    problem = None
    with slot, st.spinner("Reading the file…"):
        try:
            workspace = Workspace(read_table(upload.data, name=upload.name, **upload.overrides))
        except InputError as error:
            problem = str(error)
        else:
            settings = settings_for(workspace.table, roles_of(workspace))
    if session.current().pending is not upload:  # A newer run has taken over.
        return
    if problem is None:
        if current.read_from and current.read_from.data is upload.data:
            old = current.workspace
            settings = carried_over(
                current.settings, old.table, workspace.table, roles_of(workspace)
            )
            workspace.inherit_names(old)
        current.open(workspace, settings, read_from=upload)
    current.upload, current.pending, current.problem = upload, None, problem


def sources() -> None:
    """The three ways in, and the reason if the last file was refused."""
    current = session.current()
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.file_uploader(
            "Upload a table: CSV or other text, Excel, OpenDocument or Parquet",
            key="upload",
            on_change=_take_upload,
        )
        with st.popover("Or paste cells", type="tertiary"), st.form("paste", border=False):
            st.text_area("Cells copied from a spreadsheet", key="pasted", height=200, width=480)
            st.form_submit_button("Read the cells", on_click=_take_pasted)
    with right:
        _sample_picker()
    if current.problem and current.upload:
        kept = f"Still showing {current.table.name}."
        st.error(show.literal(f"{current.upload.name} was not read. {current.problem} {kept}"))


def _take_upload() -> None:
    # The uploader forgets its file on a page switch, so None never means "removed".
    if file := st.session_state["upload"]:
        session.current().pending = Upload(file.getvalue(), file.name)


def _take_pasted() -> None:
    # The byte order mark leaves no doubt about the encoding.
    cells = st.session_state["pasted"].encode("utf-8-sig", errors="replace")
    session.current().pending = Upload(cells, PASTED_NAME)


def _sample_picker() -> None:
    sample = session.current().sample
    by_title = {sample.title: sample for sample in SAMPLES}
    shown = sample and sample.title
    st.selectbox(
        "Or pick a sample",
        **session.picked("sample", by_title, shown, lambda title: _open(by_title.get(title))),
    )
    if sample is None:
        return
    st.caption(sample.shows)
    if sample.is_generated:
        size, seed = st.columns(2)
        size.select_slider(
            "Rows",
            SAMPLE_SIZES,
            format_func="{:,}".format,
            **session.bound("rows", sample.rows, lambda rows: _open(replace(sample, rows=rows))),
        )
        seed.number_input(
            "Seed of the data",
            min_value=0,
            step=1,
            **session.bound("data seed", sample.seed, lambda new: _open(replace(sample, seed=new))),
        )


def _open(sample: Sample | None) -> None:
    if sample is not None:
        session.current().open(Workspace(sample.table()), sample.settings, sample=sample)
