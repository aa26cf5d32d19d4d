"""Which rows are clustered: the preview, the filters, and listing and restoring left-out rows."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.matrix import select_rows
from kmeans_core.preprocessing.settings import LISTING_TESTS, TESTS, Filter, Test
from kmeans_core.preprocessing.step import Rows
from kmeans_core.preprocessing.steps.filters import decimal_mark
from kmeans_core.preprocessing.steps.leave_out import SET_ASIDE
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.row_search import matching_rows
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted
from pages.parts import session, show, widgets
from pages.parts.show import literal

BUTTONS, LISTED = 8, 500  # the most rows that get a button each, and the most in a list


def show_left_out(rows: Rows | None = None) -> None:
    """List the rows that are left out. Only a fit's `rows` tell which have too many blanks."""
    current = session.current()
    settings, source = current.settings, current.source
    expanded = rows is None and 0 < len(source.flagged) <= BUTTONS
    rows = rows or _rows_before_fitting()
    if rows is None:
        return
    out = np.flatnonzero(rows.screening.status)
    # After a roll-up the flagged lines are not among the rows that are clustered.
    lines = [] if rows.owners is None else sorted(source.flagged.keys() - set(settings.bring_back))
    if not (count := len(out) + len(lines)) and not settings.bring_back:
        return
    label = f"{counted(count, 'row')} left out of the clusters" if count else "Rows brought back"
    # Rows flagged while reading need the analyst's decision, so the Data page starts with them
    # open.
    key = current.key(f"left out {expanded}")  # A new count in the label must not close it.
    box = st.expander(label, st.session_state.get(key, expanded), key=key, on_change="rerun")
    if not box.open:
        return
    with box:
        for row in lines[:BUTTONS]:
            _line(source, row, source.flagged[row], bring_back=(*settings.bring_back, row))
        for at, reason in enumerate(rows.screening.reasons, 1):
            _group(rows, np.flatnonzero(rows.screening.status == at), reason)
        if len(lines) > BUTTONS:
            st.caption(f"And {len(lines) - BUTTONS:,} more such lines.")
        if back := settings.bring_back:
            label = f"Leave out the {counted(len(back), 'row')} brought back"
            widgets.button(label, widgets.changing(bring_back=()))


def _rows_before_fitting() -> Rows | None:
    current = session.current()
    with suppress(InputError):  # The fit says what is wrong.
        if current.workspace.has_matrix(current.settings):
            return current.workspace.matrix(current.settings).rows
        return select_rows(current.source, current.settings)[1]
    return None


def _way_back(rows: Iterable[int], reason: str) -> dict[str, list[int]]:
    """The settings that bring these rows back. Empty if a filter or their blanks keep them out."""
    current = session.current()
    settings = current.settings
    if reason == SET_ASIDE:
        return {"set_aside": sorted(set(settings.set_aside).difference(rows))}
    if not settings.roll_up and reason in current.source.flagged.values():
        return {"bring_back": [*settings.bring_back, *rows]}
    return {}


def _group(rows: Rows, members: Integers, reason: str) -> None:
    """Show the rows that are left out for one reason: a line each, or a table if they are many."""
    current, all_back = session.current(), _way_back(members.tolist(), reason)
    if all_back and len(members) <= BUTTONS:
        for row in members.tolist():
            _line(rows.table, row, reason, **_way_back([row], reason))
        return
    st.markdown(show.literal(f"{counted(len(members), 'row')}: {reason}."))
    listed = members[:LISTED]
    key = current.key(f"left out {hash(listed.tobytes())}")  # Ticks are positions in this list.
    event = show.table(
        _cells(rows.table, listed), key=key, on_select="rerun" if all_back else "ignore"
    )
    if len(listed) < len(members):
        st.caption(f"The first {LISTED}. The exported rows hold them all, with this reason.")
    if all_back:
        ticked = listed[event.selection.rows].tolist()
        label = f"Bring back {counted(len(ticked), 'row') if ticked else f'all {len(members):,}'}"
        changes = _way_back(ticked, reason) if ticked else all_back
        widgets.button(label, widgets.changing(**changes), f"{key} back")


def _line(table: Table, row: int, reason: str, **changes: object) -> None:
    current = session.current()
    named = [name for name in current.settings.labels[:2] if name in table.types]
    (title,) = row_labels(table, named, np.array([row]))
    text = f"{show.literal(title)} :gray[· {show.literal(reason)}]"
    widgets.offer(text, "Bring back", widgets.changing(**changes), f"{reason} {row}")


def _cells(table: Table, rows: Integers) -> pd.DataFrame:
    cells = table.frame.take(rows).set_axis(rows + 1)
    return cells.drop(columns=list(session.current().settings.ignore), errors="ignore")


def show_rows() -> None:
    """Show the first rows, or those that a search finds. Any can be ticked and left out."""
    current = session.current()
    table, settings = current.table, current.settings
    text = st.text_input(
        "Find rows", placeholder="Any cell, or a row number", key=current.key("rows")
    )
    matches = matching_rows(table, text, settings) if text.strip() else np.arange(len(table.frame))
    rows, aside = matches[: show.preview_length(len(table.types))], settings.set_aside
    key = current.key(f"rows {hash((rows.tobytes(), aside))}")
    event = show.table(_cells(table, rows), key=key, on_select="rerun")
    if ticked := rows[event.selection.rows].tolist():
        label = f"Leave {counted(len(ticked), 'row')} out of the clusters"
        widgets.button(label, widgets.changing(set_aside=(*aside, *ticked)))
    if len(rows) < len(matches):
        st.caption(f"The first {len(rows):,} of {counted(len(matches), 'row')}.")
    st.caption("Tick a row to leave it out.")


OFFERED_VALUES = 1_000


def show_filters() -> None:
    current = session.current()
    filters = current.settings.filters
    for position, test in enumerate(filters):
        remove = widgets.changing(filters=filters[:position] + filters[position + 1 :])
        widgets.offer(literal(test.words), "Remove", remove, str(position))
    # A filter on a log's column selects its lines; one on a roll-up's column selects rolled-up
    # rows.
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
    with widgets.applying():
        filters = (*current.settings.filters, Filter(name, test, tuple(values)))
        settings = replace(current.settings, filters=filters, set_aside=())
        rows = select_rows(current.source, settings)[1]
        if not rows.screening.kept.any():
            raise InputError(f"None of the {counted(len(rows.table.frame), 'row')} would be left.")
        current.change(filters=filters)


def _commonest(table: Table, name: str) -> list[str]:
    """The column's commonest values, in order, and written as a filter takes them."""
    values = table.frame[name].value_counts().index[:OFFERED_VALUES].sort_values()
    if table.types[name].kind == "date":
        values = values.strftime("%Y-%m-%d").unique()
    mark = decimal_mark(table, name)
    return [f"{v:.15g}".replace(".", mark) if isinstance(v, float) else str(v) for v in values]
