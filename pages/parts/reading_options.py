"""Correcting how a file was read."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import streamlit as st

from kmeans_core.tables.table import SEPARATOR_NAMES, Kind, Source
from pages.parts import session
from pages.parts.session import Upload

DECIMALS = {".": "point (1.5)", ",": "comma (1,5)"}
ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "gb18030", "big5", "shift_jis")
HEADER_ROWS = {0: "No header"} | {row: f"Row {row}" for row in range(1, 501)}


def show(upload: Upload) -> None:
    """Corrections to the file that is open, or that was refused last."""
    current = session.current()
    source = current.table.source
    sheets = source.sheets if current.problem is None or upload.overrides else None
    with st.container(horizontal=True):
        corrections(
            "open", upload, None if current.problem else source, sheets, partial(_reread, upload)
        )
    if current.problem is None:
        _column_type(upload)
    if upload.overrides:
        st.button("Undo my corrections", on_click=_reread, args=(upload, {}), type="tertiary")


def corrections(
    scope: str,
    upload: Upload,
    source: Source | None,
    sheets: tuple[str, ...] | None,
    reread: Callable[[dict[str, Any]], None],
) -> None:
    """A selectbox for each override that applies. `source` is None if the file was refused."""

    def choice(label: str, name: str, titles: Mapping[Any, str], **options: Any) -> None:
        def change(value: object) -> None:
            # Column types belong to one reading of the names, and a header row to one sheet.
            stale = {"decimal": (), "sheet": ("types", "header_row")}.get(name, ("types",))
            merged = upload.overrides | {name: value}
            reread({key: v for key, v in merged.items() if v is not None and key not in stale})

        value = upload.overrides.get(name)
        shown = {None: "Automatic", **titles}
        shown.setdefault(value, str(value))
        st.selectbox(
            label,
            format_func=lambda option: shown.get(option, option),
            **session.picked(f"{scope} {name}", shown, value, change),
            **options,
        )

    is_text = source is None or source.format == "text"
    if sheets:
        choice("Sheet", "sheet", {name: name for name in sheets})
    if source is None or source.header_row is not None:
        choice("Header row", "header_row", HEADER_ROWS, help="The row that holds the column names.")
    if is_text:
        choice("Separator", "separator", SEPARATOR_NAMES)
    choice("Decimal mark", "decimal", DECIMALS)
    if is_text:
        choice("Encoding", "encoding", {name: name for name in ENCODINGS}, accept_new_options=True)


def _column_type(upload: Upload) -> None:
    types = session.current().table.types
    with st.container(horizontal=True):
        name = st.selectbox(
            "Change the type of", list(types), index=None, placeholder="A column", key="retyped"
        )
        if name is not None:

            def retype(kind: Kind) -> None:
                changed = upload.overrides.get("types", {}) | {name: kind}
                _reread(upload, upload.overrides | {"types": changed})

            st.selectbox("To", **session.picked("kind", get_args(Kind), types[name].kind, retype))


def _reread(upload: Upload, overrides: dict[str, Any]) -> None:
    session.current().pending = replace(upload, overrides=overrides)
