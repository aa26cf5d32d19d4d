"""Bringing a table in: a file, pasted cells or a sample."""

from dataclasses import replace

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.export.snippet import PASTED_NAME
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.samples import SAMPLES, Sample
from kmeans_core.tables.reading.workbook import outline
from kmeans_core.workspace import Workspace
from pages.parts import show, widgets
from pages.parts.data import guessing, reading_options
from pages.parts.state import rereading, session
from pages.parts.state.analysis import Analysis, Upload
from pages.parts.state.session import Refusal
from pages.parts.uploading import uploader

SAMPLE_SIZES = (30, 100, 300, 600, 1_000, 3_000, 10_000, 100_000, 1_000_000)


def load_pending() -> None:
    """Read the file that is waiting, if any. If it is refused, the table before it stays."""
    current = session.current()
    if (wanted := current.pending) is None:
        return
    try:
        with st.spinner("Reading the file…"):
            table, upload = rereading.read(wanted, current.analysis)
    except InputError as error:
        refusal = Refusal(wanted, str(error), outline(wanted.data))
        if _take_turn(wanted):
            current.refused = refusal
        return
    workspace = Workspace(table)
    analysis = rereading.earlier_analysis(current.desk, wanted, table.source.sheet)
    earlier = analysis and analysis.kept.get(guessing.KEPT)
    # A guess that the analyst has not touched was made on a reading that was wrong.
    untouched = analysis and earlier and earlier.settings == analysis.settings
    anew = not analysis or (untouched and not analysis.settings.roll_up)
    guess = guessing.guessed(workspace) if anew else None
    settings = rereading.settings_after(analysis, workspace) if analysis else Settings(())
    settings = guess.settings if guess else settings
    if _take_turn(wanted):
        if analysis:
            analysis.replace_table(workspace, settings, upload)
        current.open(analysis or Analysis(workspace, settings, upload=upload))
        current.analysis.kept[guessing.KEPT] = guess


def _take_turn(upload: Upload) -> bool:
    """Whether this run is the one to finish with the file: a newer one may have taken over."""
    current = session.current()
    if current.pending is not upload:
        return False
    current.pending = None
    return True


def sources() -> None:
    """The three ways in, and the reason if the last file was refused."""
    current = session.current()
    left, right = st.columns([3, 2], gap="medium")
    with left:
        uploader(
            "Upload a table: CSV or other text, Excel, OpenDocument, Parquet, SPSS or Stata",
            "table",
            _take,
        )
        paste = st.popover("Or paste cells", type="tertiary", key="paste box", on_change="rerun")
        with paste, st.form("paste", border=False):
            st.text_area("Cells copied from a spreadsheet", key="pasted", height=200, width=480)
            st.form_submit_button("Read the cells", on_click=_take_pasted)
    with right:
        _sample_picker()
    with st.container():
        if refused := current.refused:
            kept = f"Still showing {current.analysis.title}."
            st.error(show.literal(f"{refused.upload.name} was not read. {refused.problem} {kept}"))
            reading_options.show_refused(refused)


def _take(upload: Upload) -> None:
    session.current().pending = upload


def _take_pasted() -> None:
    # The byte order mark leaves no doubt about the encoding.
    _take(Upload(st.session_state["pasted"].encode("utf-8-sig", errors="replace"), PASTED_NAME))
    st.session_state["paste box"] = False


def _sample_picker() -> None:
    sample = session.current().sample
    by_title = {sample.title: sample for sample in SAMPLES}
    shown = sample and sample.title
    st.selectbox(
        "Or pick a sample",
        **widgets.picked("sample", by_title, shown, lambda title: _pick(by_title.get(title))),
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
            **widgets.bound("rows", sample.rows, lambda rows: _remake(replace(sample, rows=rows))),
        )
        seed.number_input(
            "Seed of the data",
            min_value=0,
            step=1,
            **widgets.bound(
                "data seed", sample.seed, lambda new: _remake(replace(sample, seed=new))
            ),
        )


def _pick(sample: Sample | None) -> None:
    """Open a sample, as it was left if it has been open before."""
    if sample is None:
        return
    current = session.current()
    for analysis in current.desk.analyses:
        if analysis.sample and analysis.sample.title == sample.title:
            current.open(analysis)
            return
    current.open(Analysis(Workspace(sample.table()), sample.settings, sample))


def _remake(sample: Sample) -> None:
    current = session.current()
    analysis = current.analysis
    settings = replace(analysis.settings, set_aside=(), start_rows=())
    analysis.replace_table(Workspace(sample.table()), settings, None)
    analysis.sample = sample
    current.open(analysis)
