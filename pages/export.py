"""What do I hand to a colleague?"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from kmeans_core.clustering import Clustering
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
from kmeans_core.export.row_files import frame_csv, guard_note
from kmeans_core.export.sheets import row_limit_note
from kmeans_core.model.model import DIALECTS
from kmeans_core.model.query import import_line, query_notes
from kmeans_core.plots.bars import accuracy_curve
from kmeans_core.profiling.summary import headline
from kmeans_core.profiling.typing_tool import MOST_COLUMNS, TypingTool, account_of, typing_refusal
from pages.parts import assign_files, downloads, session, show, widgets
from pages.parts.downloads import format_button

DIALECT_TITLES = {
    "duckdb": "DuckDB",
    "sqlite": "SQLite",
    "postgres": "PostgreSQL",
    "spark": "Spark SQL",
}
PREVIEWS = {SQL: "sql", SNIPPET: "python"}
PREVIEW_CHARACTERS = 20_000
SHOWN_ROWS = 1_000  # of those that the typing tool is tried on


def ask(form: Format, options: ExportOptions) -> ExportOptions:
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
        rows = (clustering.table, clustering.placement, clustering.names)
        key = ("guard note", plain, clustering.names)
        if note := clustering.memo.get(key, lambda: guard_note(*rows, plain=plain)):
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
    """Why the file cannot be built. A download that fails could not say so."""
    if form is SQL and options.sql_table != ExportOptions.sql_table:
        try:
            form.data(clustering, options)
        except InputError as error:
            return str(error)
    return None


def ask_for_words() -> None:
    with st.container(horizontal=True):
        st.text_input("Title", placeholder=Findings(clustering).title, **_words("title"))
        st.text_input(
            "What the rows are",
            placeholder=clustering.row_name,
            help="In the plural, such as customers or stores.",
            width=240,
            **_words("row_name"),
        )
    described = sum(map(any, zip(clustering.descriptions, clustering.actions, strict=True)))
    st.caption(
        "Name the segments, describe them and say what to do about them on the Cluster page. "
        f"{described} of {clustering.k} have a description or an action so far."
    )


def _words(field_name: str) -> dict[str, Any]:
    """An emptied box leaves the words to the guess again."""
    keep = widgets.setter(field_name)
    value = getattr(current.settings, field_name) or ""
    return widgets.bound(field_name, value, lambda text: keep(text.strip() or None))


def show_format(form: Format) -> None:
    about, action = st.columns([2, 1])
    with about:
        st.markdown(f"**{form.title}**  \n{form.about}")
        options = ask(
            form,
            ExportOptions(overrides=current.read_from.overrides if current.read_from else None),
        )
        if refused := refusal(form, options):
            st.error(show.literal(refused))
    with action:
        format_button(
            form,
            clustering,
            options,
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


def show_typing_tool(clustering: Clustering) -> None:
    panel = st.expander("Pick its columns, and try it", key="typing tool", on_change="rerun")
    if not panel.open:
        return
    with panel:
        answer = st.container()
        least, most = _pick_questions(clustering)
        with answer:
            with session.working("Picking the columns…") as progress:
                tool = clustering.typing_tool(progress=progress)
            st.markdown(f"**{tool.summary}**")
        if least < most:
            keep = widgets.setter("typing_columns")
            bound = widgets.bound("typing columns", len(tool.features), keep)
            st.slider("Columns", least, most, **bound)
        show.chart(accuracy_curve(tool), "typing curve")
        _show_by_cluster(tool)
        _show_trial(tool)


def _pick_questions(clustering: Clustering) -> tuple[int, int]:
    """Returns the fewest and the most columns that the picks leave room for."""
    features, settings = list(clustering.matrix.pipeline.types), clustering.settings
    required = [name for name in settings.typing_required if name in features]
    excluded = [name for name in settings.typing_excluded if name in features]
    boxes = [
        ("Always ask", "typing_required", required, excluded, MOST_COLUMNS),
        ("Never ask", "typing_excluded", excluded, required, len(features) - 1),
    ]
    for column, (label, field, picked, taken, room) in zip(st.columns(2), boxes, strict=True):
        if len(features) > 1:
            column.multiselect(
                label,
                [name for name in features if name not in taken],
                format_func=clustering.columns.question,
                max_selections=max(room, len(picked)),
                **widgets.bound(field, picked, widgets.setter(field)),
            )
    return max(1, len(required)), min(len(features) - len(excluded), MOST_COLUMNS)


def _show_by_cluster(tool: TypingTool) -> None:
    share = partial(st.column_config.ProgressColumn, format="%.0f%%", min_value=0, max_value=100)
    table = tool.by_cluster.copy()
    table[["recall", "precision"]] *= 100
    headings = {
        "cluster": "Cluster",
        "name": "Name",
        "tested": "Rows tested",
        "recall": share("Of its rows, found"),
        "precision": share("Of rows put in it, right"),
    }
    show.table(table, column_config=headings)


def _show_trial(tool: TypingTool) -> None:
    new = assign_files.picker("A table with only these columns", "typed rows")
    if new is None or new.table is None:
        return
    try:
        rows = tool.assign(new.table)
    except InputError as error:
        st.error(show.literal(str(error)))
        return
    more = f" The first {SHOWN_ROWS:,} are shown." if len(rows) > SHOWN_ROWS else ""
    st.markdown(show.literal(account_of(rows) + more))
    show.rows(rows.head(SHOWN_ROWS), ["cluster_probability"], hide_index=True)
    build = partial(frame_csv, rows, new.table.source, new.table)
    downloads.button(build, "typed-rows.csv", label="Download the typed rows")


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
