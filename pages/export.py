"""What do I hand to a colleague?"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.export.findings import Findings
from kmeans_core.export.formats import (
    GROUPS,
    REPORT,
    ROWS,
    SLIDES,
    SNIPPET,
    SQL,
    TYPING_TOOL,
    WORKBOOK,
    ExportOptions,
    Format,
)
from kmeans_core.export.row_files import PlacedRows, guard_note
from kmeans_core.export.row_sheets import row_limit_note
from kmeans_core.model.model import DIALECTS
from kmeans_core.model.query_notes import import_line, query_notes
from kmeans_core.profiling.summary import headline
from kmeans_core.profiling.typing_tool import typing_refusal
from pages.parts import downloads, session, show, widgets
from pages.parts.export_typing_tool import show_typing_tool

DIALECT_TITLES = {
    "duckdb": "DuckDB",
    "sqlite": "SQLite",
    "postgres": "PostgreSQL",
    "spark": "Spark SQL",
}
PREVIEWS = {SQL: "sql", SNIPPET: "python"}
PREVIEW_CHARACTERS = 20_000


def ask_for_options(form: Format, options: ExportOptions) -> ExportOptions:
    """Show the format's own options, and return them with the answers."""
    if form is REPORT:
        labels = st.checkbox(
            "Show row labels",
            help="Adds each point's label or row number to the plot, each segment's most typical "
            "members, and figures that stand for fewer than five rows. Leave it off if readers "
            "must not learn who is in which segment.",
            key=current.key("report labels"),
            persist_state="session",
        )
        return replace(options, report_labels=labels)
    if form is ROWS:
        purpose = st.radio(
            "To be opened by",
            ("a spreadsheet", "a program"),
            horizontal=True,
            help="A spreadsheet gets the separator and decimal mark of your file, and an "
            "apostrophe before text such as +44 or @name, which it would take for a formula. "
            "A program gets commas, decimal points, and such text as it is.",
            key="csv purpose",
            persist_state="session",
        )
        plain = purpose == "a program"
        rows = PlacedRows.of(clustering)
        key = ("guard note", plain, clustering.names)
        if note := clustering.memo.get(key, lambda: guard_note(rows, plain=plain)):
            st.caption(note)
        return replace(options, csv_for_programs=plain)
    if form is SQL:
        with st.container(horizontal=True):
            dialect = st.selectbox(
                "Database",
                DIALECTS,
                format_func=lambda name: DIALECT_TITLES.get(name, name),
                key="sql dialect",
                persist_state="session",
            )
            table = st.text_input(
                "Table", options.sql_table, key=current.key("sql table"), persist_state="session"
            )
        table = table.strip() or options.sql_table
        st.caption("To try the query on this file, saved as CSV in UTF-8, import it so:")
        line = import_line(clustering.model, dialect, table, current.source.name)
        st.code(line, "python" if dialect == "spark" else "sql", wrap_lines=True)
        for note in query_notes(clustering.model, dialect):
            st.warning(show.literal(note))
        return replace(options, sql_dialect=dialect, sql_table=table)
    if form is WORKBOOK and (note := row_limit_note(len(current.table.frame))):
        st.warning(note)
    return options


def refusal(form: Format, options: ExportOptions) -> str | None:
    """Why the file cannot be built, or None. A failed download could not show the reason."""
    if form is SQL and options.sql_table != ExportOptions.sql_table:
        try:
            form.data(clustering, options)
        except InputError as error:
            return str(error)
    return None


def ask_for_words() -> None:
    with st.container(horizontal=True):
        st.text_input("Title", placeholder=Findings(clustering).title, **_bound_text("title"))
        st.text_input(
            "What the rows are",
            placeholder=clustering.row_name,
            help="In the plural, such as customers or stores.",
            width=240,
            **_bound_text("row_name"),
        )
    described = sum(map(any, zip(clustering.descriptions, clustering.actions, strict=True)))
    st.caption(
        "Name the segments, describe them and say what to do about them on the Cluster page. "
        f"{described} of {clustering.k} have a description or an action so far."
    )


def _bound_text(field_name: str) -> dict[str, Any]:
    """Bind a text box to this setting. Emptying the box restores the default text."""
    store = widgets.setter(field_name)
    value = getattr(current.settings, field_name) or ""
    return widgets.bound(field_name, value, lambda text: store(text.strip() or None))


def show_format(form: Format) -> None:
    about, action = st.columns([2, 1])
    with about:
        st.markdown(f"**{form.title}**  \n{form.about}")
        options = ask_for_options(
            form,
            ExportOptions(overrides=current.read_from.overrides if current.read_from else None),
        )
        if refused := refusal(form, options):
            st.error(show.literal(refused))
    with action:
        downloads.button(
            partial(form.data, clustering, options),
            form.file_name(clustering.table.name),
            form.mime,
            label=form.title,
            type="primary" if form is SLIDES else "secondary",
            disabled=bool(refused),
            width="stretch",
        )
    if form is TYPING_TOOL:
        show_typing_tool(clustering)
    if form in PREVIEWS and not refused:
        preview = st.expander(f"Show the {form.title}", key=f"show {form.name}", on_change="rerun")
        if preview.open:
            text = form.data(clustering, options).decode()
            cut = "\n… (the download has the rest)" if len(text) > PREVIEW_CHARACTERS else ""
            preview.code(text[:PREVIEW_CHARACTERS] + cut, PREVIEWS[form])


current = session.current()
st.title("Export")
clustering = session.clustering()
st.markdown(show.literal(headline(clustering)))
ask_for_words()
for purpose, forms in GROUPS.items():
    st.subheader(purpose)
    for form in forms:
        if form is TYPING_TOOL and typing_refusal(clustering):
            continue
        with st.container(border=True):
            show_format(form)
