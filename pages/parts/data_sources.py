"""Bringing a table in, correcting how it was read, and restoring a saved model on it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import streamlit as st

from kmeans_core.clustering import Clustering, restore
from kmeans_core.errors import InputError
from kmeans_core.export.method import PASTED_NAME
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
from pages.parts.widgets import uploader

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
    with session.working("Opening the saved work…") as progress:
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
            show_refused(refused)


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


DECIMALS = {".": "point (1.5)", ",": "comma (1,5)"}
ENCODINGS = {"utf-8": "UTF-8", "utf-16": "UTF-16"} | {
    name: f"{title} ({name})" for name, title in CODE_PAGES.items()
}
HEADER_ROWS = {0: "No header"} | {row: f"Row {row}" for row in range(1, 501)}


def show_corrections(upload: Upload) -> None:
    """Corrections to the file that is open."""
    current = session.current()
    refused = current.refused
    if refused and refused.upload.data is upload.data:  # A second correction may mend the first.
        upload = refused.upload
    with st.container(horizontal=True):
        corrections("open", upload, current.source.source, partial(_reread, upload))
    _column_type()
    if upload.reading:
        sheet = {"sheet": upload.overrides["sheet"]} if "sheet" in upload.overrides else {}
        widgets.button("Undo my corrections", partial(_reread, upload, sheet), type="tertiary")


def show_refused(refused: Refusal) -> None:
    """Other ways to read a file that is not the open one, if there are any."""
    upload, opened = refused.upload, session.current().read_from
    if refused.outline and not (opened and opened.data is upload.data):
        with st.container(horizontal=True):
            corrections("refused", upload, refused.outline, partial(_reread, upload))


def corrections(
    scope: str, upload: Upload, source: Source, reread: Callable[[dict[str, Any]], None]
) -> None:
    """A selectbox for each override that applies."""

    def choice(label: str, name: str, titles: Mapping[Any, str], **options: Any) -> None:
        def change(value: object) -> None:
            # The other corrections belong to one sheet.
            base = replace(upload, overrides={}) if name == "sheet" else upload
            reread(dict(base.corrected(**{name: value}).overrides))

        value = upload.overrides.get(name)
        shown = {None: "Automatic", **titles}
        if name == "sheet" and source.sheet:
            value, shown = value or source.sheet, dict(titles)
        shown.setdefault(value, str(value))
        st.selectbox(
            label,
            format_func=lambda option: shown.get(option, option),
            **widgets.picked(f"{scope} {name}", shown, value, change),
            **options,
        )

    is_text = source.format == "text"
    if source.sheets:
        choice("Sheet", "sheet", {name: name for name in source.sheets})
    if source.header_row is not None:
        choice("Header row", "header_row", HEADER_ROWS, help="The row that holds the column names.")
    if is_text:
        choice("Separator", "separator", SEPARATOR_NAMES)
    choice("Decimal mark", "decimal", DECIMALS)
    if source.format in ("text", "sav", "dta"):
        choice("Encoding", "encoding", ENCODINGS, accept_new_options=True)


def _column_type() -> None:
    types = session.current().source.types
    with st.container(horizontal=True):
        name = st.selectbox(
            "Change the type of",
            list(types),
            None,
            titles(types),
            "retyped",
            placeholder="A column",
        )
        if name is not None:

            def retype(kind: Kind) -> None:
                session.current().retype({name: kind})

            st.selectbox("To", **widgets.picked("kind", get_args(Kind), types[name].kind, retype))


def _reread(upload: Upload, overrides: dict[str, Any]) -> None:
    current, sheet = session.current(), overrides.get("sheet")
    earlier = current.store.find(upload, sheet)
    if earlier and earlier.readings.file and sheet != upload.overrides.get("sheet"):
        current.open(earlier)
    else:
        current.pending = replace(upload, overrides=overrides)


RESTORING = "restore the model"  # as Undo calls it
ASSIGNING = "assigning model"


@dataclass(frozen=True, eq=False)
class Saved:
    """A model file: its model, or why it has none."""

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


def model_picker(label: str, key: str) -> Saved | None:
    """An uploader whose model is kept until `forget(key)`."""
    uploads = session.current().store.uploads

    def take(upload: Upload) -> None:
        try:
            uploads[key] = Saved(upload.name, load_model(upload.data))
        except InputError as error:
            uploads[key] = Saved(upload.name, problem=str(error))

    uploader(label, key, take, help="The Export page saves a model.")
    saved: Saved | None = uploads.get(key)
    if saved and saved.problem:
        st.error(literal(f"{saved.name} was not opened. {saved.problem}"))
    return saved


def forget(key: str) -> None:
    session.current().store.uploads.pop(key, None)


def describe(model: Model) -> str:
    features = quoted((feature.name for feature in model.pipeline.features), 6)
    rows = model.counted(sum(model.training.counts))
    return f"{counted(len(model.names), 'cluster')} from {rows}, by {features}."


def restore_analysis(model: Model, other: tuple[Table, Upload] | None = None) -> None:
    """Restore on the open table or else on `other`, and go to the clusters; or say why not."""
    current = session.current()
    problem = ""
    tables = [(current.source, current.read_from), *filter(None, [other])]
    with session.working("Restoring…") as progress:
        for table, upload in tables:
            try:
                _open(model, table, upload, progress)
            except InputError as error:
                problem = problem or str(error)
            else:
                st.switch_page(page_path("cluster"))
    st.error(literal(problem))


def _open(model: Model, table: Table, upload: Upload | None, progress: Progress) -> None:
    with suppress(InputError):  # The table may still fit as it is read now.
        if upload and (reread := read_as_then(model, upload.data, table)):
            clustering = restore(model, reread[0], progress)
            return open_clustering(clustering, replace(upload, overrides=reread[1]), RESTORING)
    return open_clustering(restore(model, table, progress), upload, RESTORING)


def open_clustering(clustering: Clustering, upload: Upload | None, words: str) -> None:
    """Go on from a clustering of this file or, without one, of the open sample."""
    current, source = session.current(), clustering.source
    if upload:
        earlier = current.store.find(upload, source.source.sheet)
        analysis, reading = earlier or Analysis(upload, source), upload.reading
        analysis.readings.origin = upload
    else:
        analysis, reading = current.analysis, dict(current.analysis.choices.reading)
    analysis.adopt(clustering, reading, words)
    current.open(analysis)
