"""Files whose rows are to be assigned. They are kept apart from the table that is clustered."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, cast

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.model.assignment import overrides_for
from kmeans_core.model.model import Model
from kmeans_core.progress import Progress
from kmeans_core.steering.analysis import Upload
from kmeans_core.tables.reading.reader import outline
from kmeans_core.tables.table import Source, Table
from pages.parts import session, show
from pages.parts.data_sources import corrections
from pages.parts.widgets import uploader

T = TypeVar("T")
ANY_DAY: dict[str, Any] = {
    "min_value": datetime.date(1700, 1, 1),
    "max_value": datetime.date(2200, 1, 1),
    "format": "YYYY-MM-DD",
}


@dataclass(eq=False)
class Results:
    """The last result of each piece of work on the page."""

    _last: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def get(
        self, name: str, inputs: object, text: str, compute: Callable[[Progress], T]
    ) -> T | str:
        """The cached result, or the message of its `InputError`. New `inputs` recompute it."""
        if name not in self._last or self._last[name][0] != inputs:
            with session.working(text) as progress:
                try:
                    self._last[name] = inputs, compute(progress)
                except InputError as error:
                    self._last[name] = inputs, str(error)
        return cast("T | str", self._last[name][1])


@dataclass(eq=False)
class NewRows:
    """An uploaded file, its table, and what the analyst has set for it on the page."""

    upload: Upload
    chosen_sheet: str | None = None  # the sheet that the analyst chose, which overrides a model's
    source: Source | None = None  # what is known of the file, even if it was refused
    table: Table | None = None
    problem: str | None = None
    id: str | None = None  # the column that the analyst picked to match rows by
    as_of: datetime.date | None = None  # the day that the analyst set, for a log
    results: Results = field(default_factory=Results)
    _models_sheet: str | None = None  # the model's sheet when `follow` last ran

    def is_same_as(self, table: Table, upload: Upload | None) -> bool:
        """Whether these rows come from the same file and sheet as `table`, read from `upload`."""
        is_same_file = upload is not None and upload.digest == self.upload.digest
        return is_same_file and self.source is not None and self.source.sheet == table.source.sheet

    def follow(self, model: Model) -> None:
        """Switch to the model's sheet and rerun the page, unless the analyst chose a sheet."""
        if self.chosen_sheet or model.training.reading.sheet == self._models_sheet:
            return
        self._models_sheet = model.training.reading.sheet
        sheet = overrides_for(model, self.upload.data, {}).get("sheet")
        if sheet != self.upload.sheet:
            self.upload = replace(self.upload, sheet=sheet)
            if not (self.table and self.table.source.sheet == sheet):
                self.table = self.problem = None
                st.rerun()


def picker(label: str = "New rows", key: str = "new rows") -> NewRows | None:
    """An uploader whose file, read once, is kept until it is removed."""
    uploads = session.current().store.uploads

    def take(upload: Upload) -> None:
        uploads[key] = NewRows(upload, upload.sheet)

    uploader(f"{label}: CSV or other text, Excel, OpenDocument, Parquet, SPSS or Stata", key, take)
    new: NewRows | None = uploads.get(key)
    if new is None:
        return None
    upload = new.upload
    if new.table is None and new.problem is None:
        with st.spinner("Reading the file…"):
            try:
                new.table = upload.read()
                new.source = new.table.source
            except InputError as error:
                new.problem, new.source = str(error), outline(upload.data)
    if new.table is None:
        st.error(show.literal(f"{upload.name} was not read. {new.problem}"))
    else:
        st.caption(show.literal(f"{upload.name}: {new.table.summary}"))
    with st.container(horizontal=True, gap="medium"):
        if new.source:
            with st.popover("Not read right? Correct it", type="tertiary", key=f"correct {key}"):
                corrections(key, upload, new.source, take)
        remove = partial(uploads.pop, key, None)
        st.button("Remove the file", f"remove {key}", on_click=remove, type="tertiary")
    return new
