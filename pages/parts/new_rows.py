"""The file whose rows are to be assigned. It is kept apart from the table that is clustered."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.model.assigning import Assignment, assign
from kmeans_core.model.model import Model
from kmeans_core.progress import Progress
from kmeans_core.reading import read_table
from kmeans_core.tables.table import Table
from pages.parts import show
from pages.parts.reading_options import corrections
from pages.parts.session import Upload

KEY = "new rows"


@dataclass(eq=False)
class NewRows:
    upload: Upload
    sheets: tuple[str, ...] = ()  # from the last reading that worked
    table: Table | None = None
    problem: str | None = None
    _assignment: Assignment | None = None

    def assignment(self, table: Table, model: Model, progress: Progress) -> Assignment:
        """Worked out again only when the model differs in more than its names."""
        kept = self._assignment
        if kept is None or replace(kept.model, names=model.names) != model:
            kept = assign(model, table, progress)
        elif kept.model.names != model.names:
            kept = replace(kept, model=model)
        self._assignment = kept
        return kept


def picker() -> NewRows | None:
    """An uploader whose file, read once, outlives a page switch."""

    def take() -> None:
        if file := st.session_state["new rows file"]:
            st.session_state[KEY] = NewRows(Upload(file.getvalue(), file.name))

    st.file_uploader(
        "New rows: CSV or other text, Excel, OpenDocument or Parquet",
        key="new rows file",
        on_change=take,
    )
    new: NewRows | None = st.session_state.get(KEY)
    if new is None:
        return None
    upload = new.upload
    if new.table is None and new.problem is None:
        with st.spinner("Reading the file…"):
            try:
                new.table = read_table(upload.data, name=upload.name, **upload.overrides)
                new.sheets = new.table.source.sheets or ()
            except InputError as error:
                new.problem = str(error)
    if new.table is None:
        st.error(show.literal(f"{upload.name} was not read. {new.problem}"))
    else:
        st.caption(show.literal(f"{upload.name}: {new.table.summary}"))

    def reread(overrides: dict[str, Any]) -> None:
        st.session_state[KEY] = NewRows(replace(upload, overrides=overrides), new.sheets)

    with st.popover("Not read right? Correct it", type="tertiary"):
        corrections("new", upload, new.table.source if new.table else None, new.sheets, reread)
    return new
