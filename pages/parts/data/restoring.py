"""Opening a saved model, and bringing back the analysis that made it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import streamlit as st

from kmeans_core.clustering import Clustering, restore
from kmeans_core.errors import InputError
from kmeans_core.model.model import Model, load_model
from kmeans_core.model.restore import read_as_then
from kmeans_core.progress import Progress
from kmeans_core.steering.analysis import Analysis
from kmeans_core.steering.readings import Upload
from kmeans_core.tables.table import Table, quoted
from kmeans_core.wording import counted
from pages.parts.show import literal, page_path
from pages.parts.state import session, work
from pages.parts.widgets import uploader

RESTORING = "restore the model"  # as Undo calls it
ASSIGNING = "assigning model"


@dataclass(frozen=True, eq=False)
class Saved:
    """A model file: its model, or why it has none."""

    name: str
    model: Model | None = None
    problem: str | None = None


def show() -> None:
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
    rows = counted(model.training.clustered_rows, "row")
    return f"{counted(len(model.names), 'cluster')} from {rows}, by {features}."


def restore_analysis(model: Model, other: tuple[Table, Upload] | None = None) -> None:
    """Restore on the open table or else on `other`, and go to the clusters; or say why not."""
    current = session.current()
    problem = ""
    tables = [(current.source, current.read_from), *filter(None, [other])]
    with work.working("Restoring…") as progress:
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
