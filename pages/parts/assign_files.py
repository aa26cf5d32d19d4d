"""The file whose rows are to be assigned. It is kept apart from the table that is clustered."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
KEY = "new rows"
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
        """The result, or why there is none. It is worked out again only for other inputs."""
        if name not in self._last or self._last[name][0] != inputs:
            with session.working(text) as progress:
                try:
                    self._last[name] = inputs, compute(progress)
                except InputError as error:
                    self._last[name] = inputs, str(error)
        return cast("T | str", self._last[name][1])


@dataclass(eq=False)
class NewRows:
    upload: Upload
    source: Source | None = None  # what is known of the file, even if it was refused
    table: Table | None = None
    problem: str | None = None
    id: str | None = None  # the column that the analyst picked to match rows by
    as_of: datetime.date | None = None  # the day that the analyst set, for a log
    results: Results = field(default_factory=Results)
    _followed: str | None = None  # the sheet that a model last asked for
    _is_models_sheet: bool = False

    def is_same_as(self, table: Table, upload: Upload | None) -> bool:
        """Whether these rows are that table's, which was read from that file."""
        is_same_file = upload is not None and upload.digest == self.upload.digest
        return is_same_file and self.source is not None and self.source.sheet == table.source.sheet

    def follow(self, model: Model) -> None:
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
                self.table = self.problem = None
                st.rerun()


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
                new.table = upload.read()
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
