"""Bringing a table in, correcting how it was read, and restoring a saved model on it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, get_args

import streamlit as st

from kmeans_core.clustering import Clustering, restore
from kmeans_core.errors import InputError
from kmeans_core.export.script import PASTED_NAME
from kmeans_core.model.model import Model
from kmeans_core.model.model_file import load_model
from kmeans_core.model.refit import read_as_then
from kmeans_core.progress import Progress
from kmeans_core.samples import SAMPLES
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis, Upload
from kmeans_core.tables.reading.reader import load, outline
from kmeans_core.tables.reading.text import CODE_PAGES
from kmeans_core.tables.table import SEPARATOR_NAMES, Kind, Source, Table, quoted
from kmeans_core.wording import counted
from pages.parts import session, show, widgets
from pages.parts.session import Refusal
from pages.parts.show import literal, page_path, titles

SAMPLES_BY_TITLE = {sample.title: sample for sample in SAMPLES}
SAMPLE_SIZES = (30, 100, 300, 600, 1_000, 3_000, 10_000, 100_000, 1_000_000)
UPLOAD = (
    "Upload a table: CSV or other text, Excel, OpenDocument, Parquet, SPSS, Stata or saved work"
)


def load_pending() -> None:
    """Read the pending file, if any. If it is refused, the current table stays open."""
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
        if current.pending is pending:  # Otherwise a newer run has taken over, here and below.
            current.refused = Refusal(upload, str(error), outline(upload.data))
    else:
        if current.pending is pending:
            _open_file(upload, table, saved)
    if current.pending is pending:
        current.pending = None


def _read(upload: Upload) -> tuple[Upload, Table]:
    """The upload as it was read, and its table.

    Another header row or encoding renames the columns. The types that the analyst set are then
    matched to the columns by position.
    """
    try:
        return upload, upload.read()
    except InputError:
        if not (types := upload.reading.get("types")):
            raise
    old = list(session.current().source.types)
    new = list(upload.corrected(types=None).read().types)
    renamed = dict(zip(old if len(old) == len(new) else new, new, strict=True))
    moved = {renamed[name]: kind for name, kind in types.items() if name in renamed}
    upload = upload.corrected(types=moved or None)
    return upload, upload.read()


def _open_file(upload: Upload, table: Table, saved: saved_work.SavedWork | None) -> None:
    current = session.current()
    is_open_file = upload.data is current.analysis.readings.file
    analysis = _analysis_of(upload, table)
    analysis.readings.workspace(upload.reading, table)
    # A file that is only uploaded again keeps the corrections that it had.
    if upload.reading or (is_open_file and analysis is current.analysis):
        analysis.choose(replace(analysis.choices, reading=upload.reading), "how the file is read")
    current.open(analysis)
    if saved:
        with session.working("Opening the saved work…") as progress:
            warnings = analysis.resume(saved.choices, saved.model, progress)
        current.notice = " ".join(filter(None, [current.notice, *warnings]))


def _analysis_of(upload: Upload, table: Table) -> Analysis:
    """The existing analysis of this file and sheet, or else a new one."""
    analysis = session.current().store.find(upload, table.source.sheet) or Analysis(upload, table)
    analysis.readings.origin = upload  # The file may have been closed to make room.
    return analysis


def sources() -> None:
    """Offer an upload, pasting and the samples, and say why if the last file was refused."""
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
            upload, opened = refused.upload, current.read_from
            # The open file has its own boxes, in `show_corrections`.
            if refused.outline and not (opened and opened.data is upload.data):
                with st.container(horizontal=True):
                    corrections("refused", upload, refused.outline, partial(_reread, upload))


def take(upload: Upload) -> None:
    """Have the next run read this file."""
    session.current().pending = upload


def _take_pasted(key: str) -> None:
    # The byte order mark leaves no doubt about the encoding.
    take(Upload(st.session_state[key].encode("utf-8-sig", errors="replace"), PASTED_NAME))
    st.session_state["paste box"] = False


def _sample_picker() -> None:
    sample = session.current().sample
    picked = widgets.picked("sample", SAMPLES_BY_TITLE, sample and sample.title, open_sample)
    st.selectbox("Or pick a sample", **picked)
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
    if title is not None:
        sample = SAMPLES_BY_TITLE[title]
        earlier = [old for old in current.store.analyses if old.readings.origin is sample]
        current.open(earlier[0] if earlier else Analysis(sample, sample.table()))


def _generate(name: str, value: int) -> None:
    analysis = session.current().analysis
    choices = replace(analysis.choices, reading={**analysis.choices.reading, name: value})
    analysis.choose(choices, f"{name} of the data = {value:,}")


DECIMALS = {".": "point (1.5)", ",": "comma (1,5)"}
ENCODINGS = {"utf-8": "UTF-8", "utf-16": "UTF-16"} | {
    name: f"{title} ({name})" for name, title in CODE_PAGES.items()
}
HEADER_ROWS = {0: "No header"} | {row: f"Row {row}" for row in range(1, 501)}


def show_corrections(upload: Upload) -> None:
    """Show the boxes that correct how the open file is read."""
    current = session.current()
    refused = current.refused
    # Keep a refused correction, for the next to fix.
    if refused and refused.upload.data is upload.data:
        upload = refused.upload
    with st.container(horizontal=True):
        corrections("open", upload, current.source.source, partial(_reread, upload))
    _column_type()
    if upload.reading:
        undo = partial(take, replace(upload, reading={}))
        widgets.button("Undo my corrections", undo, type="tertiary")


def corrections(
    scope: str, upload: Upload, source: Source, reread: Callable[[Upload], None]
) -> None:
    """Show a selectbox for each reading option that applies. Changes are passed to `reread`."""

    def choice(label: str, name: str, titles: Mapping[Any, str], **options: Any) -> None:
        def change(value: object) -> None:
            reread(upload.corrected(**{name: value}))

        value = upload.reading.get(name)
        shown = {None: "Automatic", **titles}
        shown.setdefault(value, str(value))
        st.selectbox(
            label,
            format_func=lambda option: shown.get(option, option),
            **widgets.picked(f"{scope} {name}", shown, value, change),
            **options,
        )

    def turn_to(sheet: str | None) -> None:
        reread(replace(upload, sheet=sheet, reading={}))  # The corrections belong to one sheet.

    if source.sheets:
        sheet = upload.sheet or source.sheet
        automatic = [] if source.sheet else [None]  # A refused workbook has no current sheet.
        sheets = dict.fromkeys([*automatic, *source.sheets, sheet])
        picked = widgets.picked(f"{scope} sheet", sheets, sheet, turn_to)
        st.selectbox("Sheet", format_func=lambda name: name or "Automatic", **picked)
    if source.header_row is not None:
        choice("Header row", "header_row", HEADER_ROWS, help="The row that holds the column names.")
    if source.format == "text":
        choice("Separator", "separator", SEPARATOR_NAMES)
    choice("Decimal mark", "decimal", DECIMALS)
    if source.format in ("text", "sav", "dta"):
        choice("Encoding", "encoding", ENCODINGS, accept_new_options=True)


def _column_type() -> None:
    current = session.current()
    types = current.source.types
    with st.container(horizontal=True):
        name = st.selectbox(
            "Change the type of", types, None, titles(types), "retyped", placeholder="A column"
        )
        if name is not None:
            kinds, kind = get_args(Kind), types[name].kind
            picked = widgets.picked("kind", kinds, kind, lambda new: current.retype({name: new}))
            st.selectbox("To", **picked)


def _reread(upload: Upload, corrected: Upload) -> None:
    """Read the file in the corrected way, or go back to the earlier work on another sheet."""
    current = session.current()
    earlier = current.store.find(upload, corrected.sheet)
    if earlier and earlier.readings.file and corrected.sheet != upload.sheet:
        current.open(earlier)
    else:
        take(corrected)


ASSIGNING = "assigning model"  # the name of the Assign page's uploader of models


@dataclass(frozen=True, eq=False)
class ModelFile:
    """An uploaded file's model, or why it has none."""

    name: str
    model: Model | None = None
    problem: str | None = None


def show_restoring() -> None:
    """Take a model, and offer to restore its analysis on the open table."""
    st.markdown(
        "A saved model brings back the settings, clusters and names as they were. "
        "Open the table that it was made from, then add the model here."
    )
    saved = model_picker("Saved model (JSON)", "restored model")
    if saved and saved.model:
        st.caption(literal(f"{saved.name}: {describe(saved.model)}"))
        if st.button("Restore the analysis", type="primary"):
            restore_analysis(saved.model)


def model_picker(label: str, key: str) -> ModelFile | None:
    """An uploader whose model stays among the store's `uploads`, under `key`."""
    uploads = session.current().store.uploads

    def take(upload: Upload) -> None:
        try:
            uploads[key] = ModelFile(upload.name, load_model(upload.data))
        except InputError as error:
            uploads[key] = ModelFile(upload.name, problem=str(error))

    widgets.uploader(label, key, take, help="The Export page saves a model.")
    saved: ModelFile | None = uploads.get(key)
    if saved and saved.problem:
        st.error(literal(f"{saved.name} was not opened. {saved.problem}"))
    return saved


def describe(model: Model) -> str:
    features = quoted((feature.name for feature in model.pipeline.features), 6)
    rows = model.counted(sum(model.training.counts))
    return f"{counted(len(model.names), 'cluster')} from {rows}, by {features}."


def restore_analysis(model: Model, other: tuple[Table, Upload] | None = None) -> None:
    """Restore on the open table or else on `other`, and go to the clusters; or say why not."""
    current = session.current()
    problems = []
    tables = [(current.source, current.read_from), *filter(None, [other])]
    with session.working("Restoring…") as progress:
        for table, upload in tables:
            try:
                open_clustering(*_restored(model, table, upload, progress), "restore the model")
            except InputError as error:
                problems.append(str(error))
    st.error(literal(problems[0]))


def _restored(
    model: Model, table: Table, upload: Upload | None, progress: Progress
) -> tuple[Clustering, Upload | None]:
    """The restored clustering, and the upload with the reading options that the model needed."""
    with suppress(InputError):  # The table may still fit as it is read now.
        if upload and (reread := read_as_then(model, upload.data, table)):
            as_then, reading = reread
            sheet = reading.pop("sheet", None)
            return restore(model, as_then, progress), replace(upload, reading=reading, sheet=sheet)
    return restore(model, table, progress), upload


def open_clustering(clustering: Clustering, upload: Upload | None, words: str) -> NoReturn:
    """Adopt a clustering of `upload`, or of the open sample if None, and go to the Cluster page."""
    current = session.current()
    analysis = _analysis_of(upload, clustering.source) if upload else current.analysis
    analysis.adopt(clustering, upload.reading if upload else analysis.choices.reading, words)
    current.open(analysis)
    st.switch_page(page_path("cluster"))
