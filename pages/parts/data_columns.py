"""The Columns tab, where each column's role, type and wording are decided."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st

from kmeans_core.selection.roles import Roles
from kmeans_core.steering import column_sheet
from kmeans_core.steering.column_sheet import ROLES, column_overview, overview_step
from kmeans_core.tables.table import Kind, quoted
from kmeans_core.wording import counted
from pages.parts import roll_up, session, show, widgets
from pages.parts.show import literal

UNEDITED: dict[str, Any] = {"edited_rows": {}, "added_rows": [], "deleted_rows": []}
QUESTIONS_SHOWN, AGES_OFFERED = 4, 2
ASKING = ":material/help:"
ROW_HEIGHT, ROWS_IN_VIEW = 66, 9  # The grid wraps text only in rows over 64 pixels high.
FEW_COLUMNS = 6  # With this many columns or fewer, "Set many roles" is not offered.
CODEBOOK_EXAMPLE = "Q3 = How often do you shop online?\nQ23 = 2 = Renter\nQ4_* = 1 = Never"
ROLES_HELP = (
    "A **feature** is clustered on. A **label** names rows. An **outcome** is compared between "
    "clusters, and an **amount** is totalled. The **weight** says how many rows a row stands for. "
    "**Profile only** describes the clusters. **Ignore** keeps it out of all but the exported rows."
)


def doubts_line() -> None:
    """Link from the Cluster page to the columns that are in doubt, if there are any."""
    if doubts := column_sheet.doubts(session.current().roles, session.current().settings):
        label = f"{counted(len(doubts), 'column')} in doubt: {quoted(doubts, 2)}."
        st.page_link(
            show.page_path("data"), label=f"{literal(label)} **Check on Data**", icon=ASKING
        )


def show_sheet() -> None:
    current, roles = session.current(), session.current().roles
    with st.container():  # Optional elements go in a container, so the grid keeps its position.
        _questions(roles)
        _offer_ages(roles)
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(current.table.types) > FEW_COLUMNS:
            _set_many(roles)
        _paste_codebook()
        st.caption("Double-click a role, a type or a wording to change it.", width="stretch")
    _editor(column_sheet.sheet(current.table, roles, current.settings))
    if (step := overview_step(current.table)) > 1:
        st.caption(f"Histograms and commonest values are from one row in {step:,}.")


def _questions(roles: Roles) -> None:
    """Ask about the columns whose values left a doubt, with a button for each answer."""
    current = session.current()
    settings, possible = current.settings, roles.survey.possible_codes
    questions = column_sheet.by_doubt(column_sheet.doubts(roles, settings))
    for doubt, names in list(questions.items())[:QUESTIONS_SHOWN]:
        is_used = names[0] in settings.features
        confirm = {"confirmed": (*settings.confirmed, *names)}
        answers: dict[str, column_sheet.Changes]
        if names[0] in possible:
            codes = dict(settings.missing_codes)
            codes |= {name: (*codes.get(name, ()), *possible[name]) for name in names}
            answers = {"It means no answer": {"missing_codes": codes}, "It is an answer": confirm}
        elif names[0] in roles.survey.inferred:
            doubt += " Another order can be set under “Prepare the features”."
            answers = {"They do": confirm}
        else:
            other_role = dict.fromkeys(names, "Profile only" if is_used else "Feature")
            other = column_sheet.with_roles(settings, current.table, other_role)
            answers = {"Leave out" if is_used else "Cluster on it": other, "Keep as it is": confirm}
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f":orange[{ASKING}] {literal(quoted(names, 3))}. {literal(doubt)}", width="stretch"
            )
            for label, changes in answers.items():
                widgets.button(label, widgets.changing(**changes), current.key(f"{label} {doubt}"))


def _offer_ages(roles: Roles) -> None:
    current = session.current()
    table, settings = current.table, current.settings
    if roll_up.is_offered():  # A log's dates are event dates, which give no age.
        return
    offers = current.workspace.memo.get(
        ("ages", table, settings.features, settings.ignore),
        lambda: column_sheet.offered_ages(table, roles, settings),
    )
    with st.container(horizontal=True):
        for name, column, day in offers[:AGES_OFFERED]:
            ages, features = (*settings.ages, (name, column, day)), (*settings.features, name)
            widgets.button(
                literal(f"Cluster on {quoted([column])} as {quoted([name])}"),
                widgets.changing(f"adding {quoted([name])}", ages=ages, features=features),
                help=f"Adds a column of the years up to {day}.",
                icon=":material/add:",
                type="tertiary",
            )


def _editor(lines: pd.DataFrame) -> None:
    current = session.current()
    table, codes = current.table, tuple(current.settings.all_missing_codes.items())
    figures = current.workspace.memo.get(
        ("overview", table, codes), lambda: column_overview(table, codes)
    )
    # The grid keeps its key while its edits match the settings. After Undo, it gets a new one.
    known = current.bindings.by_name.get("sheet")
    edits = known.value if known and not _edited_cells(lines, known.value) else UNEDITED
    with st.container():  # `bind` shows here why an edit was refused.
        key = current.bindings.bind("sheet", edits, partial(_take_edits, lines))

    text, choice = st.column_config.TextColumn, st.column_config.SelectboxColumn
    has_doubts = bool(lines["Doubt"].any())
    can_retype = current.read_from is not None and current.settings.roll_up is None
    shown = lines.join(figures).reset_index()
    st.data_editor(
        shown.assign(Column=shown["Column"].map(show.titles(table.types))),
        key=key,
        hide_index=True,
        placeholder="",
        row_height=ROW_HEIGHT,
        height="content" if len(lines) <= ROWS_IN_VIEW else (ROWS_IN_VIEW + 1) * ROW_HEIGHT,
        column_order=[
            *(["Doubt"] if has_doubts else []),
            *("Column", "Role", "Why", "Histogram", "Type", "Shown as", "Value labels"),
            *("Values", "Blank", "No answer"),
        ],
        disabled=["Doubt", "Column", "Why", *figures, *([] if can_retype else ["Type"])],
        column_config={
            "Doubt": text("?", width=30, pinned=True, help="The values leave it in doubt."),
            "Column": text(pinned=True, width=170),
            "Role": choice(options=list(ROLES), required=True, help=ROLES_HELP),
            "Why": text(width=340),
            "Type": choice(options=get_args(Kind), required=True),
            "Shown as": text(width=150, help="Its words in cards and exports."),
            "Histogram": st.column_config.BarChartColumn(y_min=0, width="small", color="blue"),
            "Values": text(width=130, help="Without totals and missing codes."),
            "Value labels": text(width="medium", help="Such as 1 = Owner; 2 = Renter"),
            "No answer": text(help="The codes that count as blank, such as -1; 99"),
        },
    )


def _edited_cells(lines: pd.DataFrame, edits: Any) -> dict[str, dict[str, Any]]:
    """The grid's edits that differ from `lines`, as {heading: {column: text}}."""
    cells: dict[str, dict[str, Any]] = defaultdict(dict)
    for position, edited in edits["edited_rows"].items():
        for name in lines.index[int(position) : int(position) + 1]:
            for heading, text in edited.items():
                if (text or "") != lines.at[name, heading]:
                    cells[heading][name] = text or ""
    return cells


def _take_edits(lines: pd.DataFrame, edits: Mapping[str, Any]) -> None:
    current, cells = session.current(), _edited_cells(lines, edits)
    if changes := column_sheet.with_cells(current.settings, current.table, cells):
        names = dict.fromkeys(name for edited in cells.values() for name in edited)
        current.change(f"{', '.join(cells).lower()} of {quoted(names, 2)}", **changes)
    if "Type" in cells:
        current.retype({n: kind for n, kind in cells["Type"].items() if n in current.source.types})


def _set_many(roles: Roles) -> None:
    current = session.current()
    box = widgets.popover("Set many roles", "set many")
    if not box.open:
        return
    columns = list(current.table.types)
    now = column_sheet.column_roles(current.settings, columns)
    groups: dict[str, Sequence[str]] = {
        f"All that are {role}": [name for name in columns if now[name] == role]
        for role in ROLES
        if role in now.values()
    }
    groups |= {battery.title: battery.columns for battery in roles.survey.batteries}
    options = [*groups.items(), *((name, [name]) for name in columns)]
    title = show.titles(columns)
    with box:
        role = st.selectbox("Give this role", list(ROLES), None, key=current.key("their role"))
        picks = st.multiselect(
            "To these columns",
            range(len(options)),
            format_func=lambda at: title(options[at][0]),
            placeholder="Columns, batteries or roles",
            key=current.key(f"many {hash(tuple(now.values()))}"),
            width=360,
        )
        names = dict.fromkeys(name for at in picks for name in options[at][1])
        label = f"Set {counted(len(names), 'column')}"
        if st.button(label, type="primary", disabled=not (names and role)) and role:
            wanted = dict.fromkeys(names, role)
            with widgets.applying():
                changes = column_sheet.with_roles(current.settings, current.table, wanted)
                current.change(f"role of {counted(len(names), 'column')}", **changes)


def _paste_codebook() -> None:
    current = session.current()
    box = widgets.popover("Paste wording", "paste wording")
    if not box.open:
        return
    with box, st.form("codebook", border=False, width=460):
        text = st.text_area(
            "A line for each column and its wording, or for a column, a value and its label",
            placeholder=CODEBOOK_EXAMPLE,
            height=160,
            help="Paste two or three columns from a spreadsheet, or part them with “ = ”.",
        )
        if st.form_submit_button("Use this wording", type="primary"):
            with widgets.applying():
                changes = column_sheet.with_codebook(current.settings, current.table, text)
                current.change("pasted wording", **changes)
