"""Correcting how a file was read."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import streamlit as st

from kmeans_core.steering.readings import Upload
from kmeans_core.tables.reading.text import CODE_PAGES
from kmeans_core.tables.table import SEPARATOR_NAMES, Kind, Source
from pages.parts import widgets
from pages.parts.show import titles
from pages.parts.state import session
from pages.parts.state.session import Refusal

DECIMALS = {".": "point (1.5)", ",": "comma (1,5)"}
ENCODINGS = {"utf-8": "UTF-8", "utf-16": "UTF-16"} | {
    name: f"{title} ({name})" for name, title in CODE_PAGES.items()
}
HEADER_ROWS = {0: "No header"} | {row: f"Row {row}" for row in range(1, 501)}


def show(upload: Upload) -> None:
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
        st.button("Undo my corrections", on_click=_reread, args=(upload, sheet), type="tertiary")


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
