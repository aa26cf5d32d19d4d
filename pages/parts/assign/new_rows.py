"""The file whose rows are to be assigned. It is kept apart from the table that is clustered."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.model.assigning import Assignment, assign, overrides_for
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.model import Model
from kmeans_core.progress import Progress
from kmeans_core.steering.analysis import Upload
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.reading.workbook import outline
from kmeans_core.tables.table import Source, Table
from pages.parts import show
from pages.parts.data.reading_options import corrections
from pages.parts.state import session
from pages.parts.widgets import uploader

KEY = "new rows"


@dataclass(eq=False)
class NewRows:
    upload: Upload
    source: Source | None = None  # what is known of the file, even if it was refused
    table: Table | None = None
    problem: str | None = None
    _assignment: Assignment | None = None
    kept: dict[str, Any] = field(default_factory=dict)  # what the page remembers about these rows
    _followed: str | None = None  # the sheet that a model last asked for
    _is_models_sheet: bool = False

    def follow(self, model: FittedModel) -> None:
        """Turn to the model's sheet, unless the analyst chose one. The page then runs again."""
        if (sheet := model.training.reading.sheet) == self._followed:
            return
        given = dict(self.upload.overrides)
        if self._is_models_sheet:
            del given["sheet"]
        overrides = overrides_for(model, self.upload.data, given)
        self._followed, self._is_models_sheet = sheet, overrides != given
        is_open = self.table and self.table.source.sheet == overrides.get("sheet")
        if overrides != self.upload.overrides:
            self.upload = replace(self.upload, overrides=overrides)
            if not is_open:
                self.table = self.problem = self._assignment = None
                self.kept.clear()
                st.rerun()

    def assignment(self, table: Table, model: Model, progress: Progress) -> Assignment:
        """Worked out again only when the model differs in more than its names."""
        kept = self._assignment
        if kept is None or replace(kept.model, names=model.names) != model:
            kept = assign(model, table, progress)
        elif kept.model.names != model.names:
            kept = replace(kept, model=model)
        self._assignment = kept
        return kept


def picker(label: str = "New rows", key: str = KEY) -> NewRows | None:
    """An uploader whose file, read once, is kept until it is removed."""
    kept = session.current().store.uploads

    def take(upload: Upload) -> None:
        kept[key] = NewRows(upload)

    uploader(f"{label}: CSV or other text, Excel, OpenDocument, Parquet, SPSS or Stata", key, take)
    new: NewRows | None = kept.get(key)
    if new is None:
        return None
    upload = new.upload
    if new.table is None and new.problem is None:
        with st.spinner("Reading the file…"):
            try:
                new.table = read_table(upload.data, name=upload.name, **upload.overrides)
                new.source = new.table.source
            except InputError as error:
                new.problem, new.source = str(error), outline(upload.data)
    if new.table is None:
        st.error(show.literal(f"{upload.name} was not read. {new.problem}"))
    else:
        st.caption(show.literal(f"{upload.name}: {new.table.summary}"))

    def reread(overrides: dict[str, Any]) -> None:
        take(replace(upload, overrides=overrides))

    with st.container(horizontal=True, gap="medium"):
        if new.source:
            with st.popover("Not read right? Correct it", type="tertiary", key=f"correct {key}"):
                corrections(key, upload, new.source, reread)
        st.button(
            "Remove the file", f"remove {key}", on_click=kept.pop, args=(key, None), type="tertiary"
        )
    return new
