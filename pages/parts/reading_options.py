"""Correcting how a file was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from kmeans_core.tables.table import SEPARATOR_NAMES, Kind
from pages.parts import session
from pages.parts.session import Upload

DECIMALS = {".": "point (1.5)", ",": "comma (1,5)"}
ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "gb18030", "big5", "shift_jis")


def show(upload: Upload) -> None:
    current = session.current()
    source = current.table.source
    is_text = current.problem or source.format == "text"
    with st.container(horizontal=True):
        if source.sheets and (current.problem is None or upload.overrides):
            _choice(upload, "Sheet", "sheet", {name: name for name in source.sheets})
        if current.problem or source.header_row is not None:
            st.number_input(
                "Header row",
                min_value=0,
                value=None,
                step=1,
                placeholder="Automatic",
                help="The row that holds the column names, counted from 1. 0 means there is none.",
                **_override(upload, "header_row"),
            )
        if is_text:
            _choice(upload, "Separator", "separator", SEPARATOR_NAMES)
        _choice(upload, "Decimal mark", "decimal", DECIMALS)
        if is_text:
            _choice(upload, "Encoding", "encoding", {name: name for name in ENCODINGS}, free=True)
    if current.problem is None:
        _column_type(upload)
    if upload.overrides:
        st.button("Undo my corrections", on_click=_reread, args=(upload, {}), type="tertiary")


def _choice(
    upload: Upload, label: str, name: str, titles: Mapping[str, str], free: bool = False
) -> None:
    st.selectbox(
        label,
        list(titles),
        index=None,
        format_func=lambda option: titles.get(option, option),
        placeholder="Automatic",
        accept_new_options=free,
        **_override(upload, name),
    )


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

            st.selectbox("To", get_args(Kind), **session.bound("kind", types[name].kind, retype))


def _override(upload: Upload, name: str) -> dict[str, Any]:
    def change(value: object) -> None:
        # Column types belong to one reading of the names, and a header row to one sheet.
        stale = {"decimal": (), "sheet": ("types", "header_row")}.get(name, ("types",))
        merged = upload.overrides | {name: value}
        _reread(upload, {key: v for key, v in merged.items() if v is not None and key not in stale})

    return session.bound(name, upload.overrides.get(name), change)


def _reread(upload: Upload, overrides: dict[str, Any]) -> None:
    session.current().pending = replace(upload, overrides=overrides)
