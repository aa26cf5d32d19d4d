"""Bringing a table in: a file, saved work, pasted cells or a sample."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.export.snippet import PASTED_NAME
from kmeans_core.samples import SAMPLES
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis
from kmeans_core.steering.readings import Upload
from kmeans_core.tables.reading.reader import load
from kmeans_core.tables.reading.workbook import outline
from kmeans_core.tables.table import Table
from pages.parts import show, widgets
from pages.parts.data import reading_options
from pages.parts.state import session, work
from pages.parts.state.session import Refusal

SAMPLE_SIZES = (30, 100, 300, 600, 1_000, 3_000, 10_000, 100_000, 1_000_000)
UPLOAD = (
    "Upload a table: CSV or other text, Excel, OpenDocument, Parquet, SPSS, Stata or saved work"
)


def load_pending() -> None:
    """Read the file that is waiting, if any. If it is refused, the table before it stays."""
    current = session.current()
    if (pending := current.pending) is None:
        return
    upload = Upload(b"", pending.name) if isinstance(pending, Path) else pending
    try:
        with st.spinner("Reading the file…"):
            if isinstance(pending, Path):
                upload = Upload(load(pending), pending.name)
            saved = saved_work.load(upload.data) if saved_work.is_saved_work(upload.data) else None
            upload, table = (saved.upload, saved.upload.read()) if saved else _read(upload)
    except InputError as error:
        if current.pending is pending:
            current.refused = Refusal(upload, str(error), outline(upload.data))
    else:
        if current.pending is pending:  # A newer run may have taken over.
            current.open(_analysis_of(upload, table))
            if saved:
                _resume(saved)
    if current.pending is pending:
        current.pending = None


def _resume(saved: saved_work.SavedWork) -> None:
    current = session.current()
    with work.working("Opening the saved work…") as progress:
        warnings = current.analysis.resume(saved.choices, saved.model, progress)
    current.notice = " ".join(filter(None, [current.notice, *warnings]))


def _read(upload: Upload) -> tuple[Upload, Table]:
    """The table, and the corrections that made it. A column's type follows it to a new name."""
    try:
        return upload, upload.read()
    except InputError:
        if not (types := upload.overrides.get("types")):
            raise
    old = list(session.current().source.types)
    new = list(upload.corrected(types=None).read().types)
    renamed = dict(zip(old if len(old) == len(new) else new, new, strict=True))
    moved = {renamed[name]: kind for name, kind in types.items() if name in renamed}
    upload = upload.corrected(types=moved or None)
    return upload, upload.read()


def _analysis_of(upload: Upload, table: Table) -> Analysis:
    """The earlier work on this file and sheet, or else new work."""
    current = session.current()
    analysis = current.store.find(upload, table.source.sheet)
    if analysis is None:
        return Analysis(upload, table)
    is_correction = analysis is current.analysis and analysis.readings.file is upload.data
    analysis.readings.origin = upload  # It may have been closed.
    analysis.readings.workspace(upload.reading, table)
    if is_correction or upload.reading:
        choices = replace(analysis.choices, reading=upload.reading)
        analysis.choose(choices, "how the file is read")
    return analysis


def sources() -> None:
    """The three ways in, and the reason if the last file was refused."""
    current = session.current()
    left, right = st.columns([3, 2], gap="medium")
    with left:
        widgets.uploader(UPLOAD, "table", take)
        # A new key is what empties the box in the browser.
        key = f"pasted {current.times_cleared}"
        paste = st.popover("Or paste cells", type="tertiary", key="paste box", on_change="rerun")
        with paste, st.form("paste", border=False):
            st.text_area("Cells copied from a spreadsheet", key=key, height=200, width=480)
            st.form_submit_button("Read the cells", on_click=_take_pasted, args=(key,))
    with right:
        _sample_picker()
    with st.container():
        if refused := current.refused:
            still = f"Still showing {current.analysis.title}."
            st.error(show.literal(f"{refused.upload.name} was not read. {refused.problem} {still}"))
            reading_options.show_refused(refused)


def take(upload: Upload) -> None:
    session.current().pending = upload


def _take_pasted(key: str) -> None:
    # The byte order mark leaves no doubt about the encoding.
    take(Upload(st.session_state[key].encode("utf-8-sig", errors="replace"), PASTED_NAME))
    st.session_state["paste box"] = False


def _sample_picker() -> None:
    sample = session.current().sample
    titles = [sample.title for sample in SAMPLES]
    st.selectbox(
        "Or pick a sample", **widgets.picked("sample", titles, sample and sample.title, open_sample)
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
            **widgets.bound("rows", sample.rows, partial(_generate, "rows")),
        )
        seed.number_input(
            "Seed of the data",
            min_value=0,
            step=1,
            **widgets.bound("data seed", sample.seed, partial(_generate, "seed")),
        )


def open_sample(title: str | None) -> None:
    """Open a sample, as it was left if it has been open before."""
    current = session.current()
    for sample in SAMPLES:
        if sample.title == title:
            earlier = [
                analysis
                for analysis in current.store.analyses
                if analysis.readings.origin is sample
            ]
            current.open(earlier[0] if earlier else Analysis(sample, sample.table()))


def _generate(name: str, value: int) -> None:
    analysis = session.current().analysis
    choices = replace(analysis.choices, reading={**analysis.choices.reading, name: value})
    analysis.choose(choices, f"{name} of the data = {value:,}")
