"""The commands. Modules that only some runs need are imported late, to keep start-up short."""

import os
import runpy
import socket
import sys
import threading
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kmeans_core import limits
from kmeans_core.cli import summaries
from kmeans_core.cli.console import ROWS_ENDINGS, STDIO, Console, check_outputs, shell_quoted
from kmeans_core.cli.settings import by_number, guess_from, overrides_from, row_named, row_settings
from kmeans_core.clustering import Clustering, cluster_table, refitted
from kmeans_core.errors import InputError
from kmeans_core.export.formats import FORMATS, TYPING_TOOL, ExportOptions
from kmeans_core.export.row_files import (
    PLAIN,
    PlacedRows,
    frame_csv,
    guard_note,
    write_rows_csv,
    write_rows_parquet,
)
from kmeans_core.files import APP_FOLDER, OPEN_FILE
from kmeans_core.model.assignment import Assignment, overrides_for
from kmeans_core.model.assignment import assign as assign_rows
from kmeans_core.model.model import Model
from kmeans_core.model.moves import moves_between
from kmeans_core.model.refit import Changes, can_refit, fresh_fit
from kmeans_core.model.two_periods import TwoPeriods, log_span
from kmeans_core.preprocessing.log_plan import written_day
from kmeans_core.profiling.peers import peer_table
from kmeans_core.profiling.typing_tool import account_of
from kmeans_core.progress import Progress
from kmeans_core.selection.first_guess import proposed_roll_up, roles_of
from kmeans_core.selection.logs import plan_words
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.reading.reader import load
from kmeans_core.tables.table import Table
from kmeans_core.workspace import Workspace

HOST = "127.0.0.1"
PORTS = range(8501, 8601)


def app(options: Namespace) -> None:
    if options.version:
        from importlib.metadata import version

        print(version("kmeans-workbench"))
    else:
        open_app(options.file, options.port, not options.no_browser)


def open_app(file: Path | None, port: int | None, browser: bool) -> None:
    """Serve the app from this process until it is interrupted."""
    if file is not None:
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        os.environ[OPEN_FILE] = str(file.resolve())
    port = _free_port(port)
    if browser:
        threading.Thread(target=_browse_when_ready, args=(port,), daemon=True).start()
    script = str(APP_FOLDER / "streamlit_app.py")
    sys.argv = ["streamlit", "run", script, f"--server.port={port}", "--server.headless=true"]
    runpy.run_module("streamlit", run_name="__main__")


def _free_port(wanted: int | None) -> int:
    for port in PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((HOST, port)).close()
        except (OSError, OverflowError):
            continue
        return port
    raise InputError(f"Port {wanted or PORTS[0]} is not free. Choose another with --port.")


def _browse_when_ready(port: int) -> None:
    import webbrowser

    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                webbrowser.open(f"http://{HOST}:{port}")
                return
        time.sleep(0.1)


def cluster(options: Namespace) -> None:
    console = Console(options.quiet)
    _check_cluster_flags(options)
    if _is_saved_work(options.file):
        clustering, overrides = _open_saved_work(options, console)
    else:
        clustering, overrides = _cluster_file(options, console), overrides_from(options)
    clustering = clustering.renamed(by_number(options.names)).described(
        by_number(options.descriptions), actions=by_number(options.actions)
    )
    console.tell(*clustering.notes, warnings=clustering.warnings)
    if not options.quiet:
        console.tell(*summaries.result_lines(clustering))
    if options.peers is not None:
        _give_peers(options, console, clustering)
    if options.rules:
        console.tell("Short rules:", *(f"  {rule.cluster} · {rule}" for rule in clustering.rules()))
    _give_typing_tool(options, console, clustering)

    export_options = ExportOptions(
        options.report_labels, options.sql_dialect, options.sql_table, overrides
    )
    for form in FORMATS:
        if path := getattr(options, form.name):
            with console.writing(path) as (file, progress):
                form.write(file, clustering, export_options, progress)
    if options.sql:
        from kmeans_core.model.query_notes import import_line, query_notes

        model, dialect = clustering.model, options.sql_dialect
        line = import_line(model, dialect, options.sql_table, clustering.source.name)
        console.tell("To try the query, import the file so:", *line.splitlines())
        console.tell(warnings=query_notes(model, dialect))
    # The rows come last: a reader that closes the pipe early ends the command.
    _write_rows(options, console, PlacedRows.of(clustering))


def _check_cluster_flags(options: Namespace) -> None:
    """Refuse bad flags before any work, and before any file is written."""
    to_type, typed = options.typing_rows or (None, None)
    if to_type == STDIO:
        raise InputError("--typing-rows reads a file, not standard input.")
    if options.peers_csv and options.peers is None:
        raise InputError("--peers-csv needs --peers, to say whose peers it holds.")
    outputs = [
        ("--out", options.out or STDIO, ROWS_ENDINGS),
        *((f"--{f.name}", getattr(options, f.name), [Path(f.ending).suffix]) for f in FORMATS),
        ("--peers-csv", options.peers_csv, [".csv"]),
        ("--typing-rows", typed, [".csv"]),
    ]
    check_outputs(outputs, [options.file, to_type])
    if options.sql:
        from kmeans_core.preprocessing.sql.relation import input_table

        input_table(options.sql_table)


def _is_saved_work(path: Path) -> bool:
    # Peeking would consume a pipe. If the file cannot be opened, the table reader reports why.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return saved_work.is_saved_work(file.read(100))
    return False


def _open_saved_work(options: Namespace, console: Console) -> tuple[Clustering, dict[str, Any]]:
    """The clusters of saved work, and the overrides that its table is read with."""
    if any(getattr(options, name) != default for name, default in options.deciding.items()):
        raise InputError(
            "Saved work brings its own settings, so give only flags for what to write. To change "
            f"the settings, open it in the app: kmeans-workbench {options.file}"
        )
    with console.working("Opening the saved work…") as progress:
        saved = saved_work.load(load(options.file))
        analysis = Analysis(saved.upload, saved.upload.read())
        warnings = analysis.resume(saved.choices, saved.model, progress)
        clustering = analysis.clustering(progress)
    warnings += [f"Not applied. {waiting.sentence}" for waiting in analysis.resolution().waiting]
    console.tell(clustering.source.summary, warnings=warnings)
    return clustering, dict(saved.upload.overrides)


def _cluster_file(options: Namespace, console: Console) -> Clustering:
    table = _read_input(options, console, overrides_from(options))
    rows, workspace = row_settings(options, table), Workspace(table)
    if rows.roll_up:
        console.tell(plan_words(rows.roll_up))
    elif log := proposed_roll_up(workspace):
        flag = f"--per {shell_quoted(log.plan.per)}"
        console.tell(warnings=[f"{log.reason} For one row each, add {flag}"])
    with console.working("Choosing the settings…") as progress:
        guess = guess_from(options, workspace, rows, progress)
    if not options.quiet:
        roles = roles_of(workspace, rows)
        console.tell(*summaries.guess_lines(options, guess, workspace.table_under(rows), roles))
    with console.working("Clustering…") as progress:
        return cluster_table(table, guess.settings, progress=progress)


def _give_peers(options: Namespace, console: Console, clustering: Clustering) -> None:
    row = row_named(clustering.table, clustering.settings.labels, options.peers)
    peers = clustering.peers_of(row, options.peers_count)
    console.tell(*summaries.peer_lines(clustering, peers))
    if path := options.peers_csv:
        console.write(path, frame_csv(peer_table(clustering, peers), clustering.table.source))


def _give_typing_tool(options: Namespace, console: Console, clustering: Clustering) -> None:
    """If any typing flag is given, print the tool's accuracy and assign any --typing-rows."""
    n, require, exclude = options.typing_columns, options.typing_required, options.typing_excluded
    flags = getattr(options, TYPING_TOOL.name), options.typing_rows, n, require, exclude
    if all(flag is None for flag in flags):
        return
    with console.working("Picking the columns…") as progress:
        tool = clustering.typing_tool(n, require=require, exclude=exclude, progress=progress)
    console.tell(*summaries.typing_tool_lines(tool))
    if options.typing_rows:
        source, target = options.typing_rows
        table = read_table(source)
        rows = tool.assign(table)
        console.write(target, frame_csv(rows, table.source, table))
        console.tell(account_of(rows), warnings=table.warnings)


def assign(options: Namespace) -> None:
    from kmeans_core.model.model_file import load_model

    console = Console(options.quiet)
    _check_assign_flags(options)
    model = load_model(options.model)
    overrides = overrides_for(model, options.file, overrides_from(options))
    table = _read_input(options, console, overrides)
    with console.working("Assigning…") as progress:
        changes = _find_changes(options, model, table, progress)
    assignment, moves = changes.assignment, changes.moves
    warnings = filter(None, (*assignment.cautions, changes.drift))
    console.tell(*summaries.assignment_lines(changes), warnings=warnings)
    if moves:
        console.tell(*summaries.moves_lines(moves), warnings=moves.warnings)
    shows_verdict = options.report or options.slides or (moves and not options.quiet)
    if options.refit or (shows_verdict and changes.judged and can_refit(assignment)):
        changes = _with_fresh_fit(options, console, changes)
    if changes.calm:
        console.tell(changes.calm)
    if options.report or options.slides:
        from kmeans_core.export.changes import changes_html, changes_slides

        if options.report:
            console.write(options.report, changes_html(changes).encode())
        if options.slides:
            console.write(options.slides, changes_slides(changes))
    rows, placement = moves.for_writing() if moves else (assignment.table, assignment.placement)
    _write_rows(options, console, PlacedRows(rows, placement, model.names))


def _check_assign_flags(options: Namespace) -> None:
    if options.id and not options.since:
        raise InputError("--id matches rows with an earlier table. Name that with --since.")
    if options.since and options.periods is not None:
        raise InputError("--since compares two files, and --periods one with itself. Give one.")
    if options.since == STDIO:
        raise InputError("--since takes a file, not standard input.")
    outputs = [
        ("--out", options.out or STDIO, ROWS_ENDINGS),
        ("--report", options.report, [".html"]),
        ("--slides", options.slides, [".pptx"]),
        ("--refit", options.refit, [".json"]),
    ]
    check_outputs(outputs, [options.file, options.model, options.since])
    if options.file.suffix == ".json" and options.model.suffix != ".json":
        raise InputError(f"The model comes first: assign {options.file} {options.model}")


def _find_changes(options: Namespace, model: Model, table: Table, progress: Progress) -> Changes:
    if options.periods is not None:
        periods = TwoPeriods.of(model, table, options.periods or None, options.as_of, options.days)
        moves = periods.moves(model, table)
        return Changes(moves.after, moves, judged=periods.can_judge(model))

    def assigned(rows: Table, day: str | None) -> Assignment:
        if day is None and options.days is None:
            return assign_rows(model, rows, progress)
        day = day or written_day(log_span(model, rows)[1])
        return assign_rows(model.as_of(day, options.days), rows, progress)

    after = assigned(table, options.as_of)
    if not options.since:
        return Changes(after)
    overrides = overrides_for(model, options.since, overrides_from(options))
    before = assigned(read_table(options.since, **overrides), None)
    return Changes(after, moves_between(before, after, options.id))


def _with_fresh_fit(options: Namespace, console: Console, changes: Changes) -> Changes:
    """Refit, report whether the clusters still hold, and write the new model if it is asked for."""
    try:
        with console.working("Clustering the new rows afresh…") as progress:
            fresh = fresh_fit(changes.assignment, progress)
    except InputError as error:
        if options.refit:
            raise
        console.tell(f"No fresh fit could tell whether the clusters hold: {error}")
        return changes
    if changes.judged:
        console.tell(f"{fresh.title}. {fresh.sentence}")
        changes = replace(changes, fresh=fresh)
    if options.refit:
        console.write(options.refit, refitted(fresh).model.to_json().encode())
    return changes


def _read_input(options: Namespace, console: Console, overrides: dict[str, Any]) -> Table:
    if options.file == STDIO and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("- stands for standard input, but no table is piped in.")
    with console.working("Reading…"):
        piped = options.file == STDIO
        source = sys.stdin.buffer.read(limits.MAX_BYTES + 1) if piped else options.file
        table = read_table(source, **overrides)
    console.tell(table.summary, *table.notes, warnings=table.warnings)
    return table


def _write_rows(options: Namespace, console: Console, rows: PlacedRows) -> None:
    """Write the rows as CSV, unless the ending of --out names another format."""
    out = options.out or STDIO
    ending = out.suffix.lower()
    with console.writing(out) as (file, progress):
        if ending == ".parquet":
            write_rows_parquet(file, rows, progress)
        elif ending == ".xlsx":
            from kmeans_core.export.row_sheets import write_rows_workbook

            write_rows_workbook(file, rows, progress)
        else:
            plain = out == STDIO or ending == ".tsv"
            dialect = replace(PLAIN, separator="\t" if ending == ".tsv" else ",")
            write_rows_csv(file, rows, progress, dialect if plain else None)
            if not options.quiet and (note := guard_note(rows, plain=plain)):
                console.tell(note)
