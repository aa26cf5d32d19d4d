"""Clustering only some of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.matrix import select_rows
from kmeans_core.preprocessing.settings import LISTING_TESTS, TESTS, Filter, Test
from kmeans_core.preprocessing.steps.filters import decimal_mark
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted
from pages.parts.show import literal
from pages.parts.state import session

OFFERED_VALUES = 1_000


def show() -> None:
    current = session.current()
    filters = current.settings.filters
    for position, test in enumerate(filters):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.markdown(literal(test.words), width="stretch")
            others = {"filters": filters[:position] + filters[position + 1 :]}
            key = current.key(f"filter {position}")
            st.button("Remove", key=key, type="tertiary", on_click=current.change, kwargs=others)
    # A log's own columns pick its lines, and those that the roll-up makes pick its rows.
    tables = {name: table for table in (current.table, current.source) for name in table.types}
    key = current.key(f"new filter {filters}")
    name = st.selectbox("Keep only rows where", tables, None, placeholder="A column", key=key)
    if name is not None:
        _new_filter(tables[name], name, f"{key} {name}")


def _new_filter(table: Table, name: str, key: str) -> None:
    current, kind = session.current(), table.types[name].kind
    tests: Sequence[Test] = TESTS if kind in ("number", "date") else LISTING_TESTS
    test = st.selectbox("Test", tests, format_func=lambda t: t.replace("-", " "), key=f"{key} ?")
    if test in LISTING_TESTS:
        offered = current.workspace.memo.get(
            ("values", table, name), lambda: _commonest(table, name)
        )
        values = st.multiselect("Values", offered, accept_new_options=True, key=f"{key} in")
    else:
        example = "2025-12-31" if kind == "date" else "500"
        typed = st.text_input("Value", placeholder=example, key=f"{key} at")
        values = [typed.strip()] if typed.strip() else []
    if not st.button("Add the filter"):
        return
    try:
        filters = (*current.settings.filters, Filter(name, test, tuple(values)))
        settings = replace(current.settings, filters=filters, set_aside=())
        rows = select_rows(current.source, settings)[1]
        if not rows.screening.kept.any():
            raise InputError(f"None of the {counted(len(rows.table.frame), 'row')} would be left.")
    except InputError as error:
        st.error(literal(str(error)))
        return
    current.change(filters=filters)
    st.rerun()


def _commonest(table: Table, name: str) -> list[str]:
    values = table.frame[name].value_counts().index[:OFFERED_VALUES].sort_values()
    if table.types[name].kind == "date":
        values = values.strftime("%Y-%m-%d").unique()
    mark = decimal_mark(table, name)
    return [f"{v:.15g}".replace(".", mark) if isinstance(v, float) else str(v) for v in values]
