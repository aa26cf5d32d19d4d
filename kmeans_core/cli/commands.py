"""What each command does. Each imports what only it needs, since the whole process is timed."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from kmeans_core import limits
from kmeans_core.cli import forms, peers, rolling, shortcuts, surveys
from kmeans_core.cli.choosing import account, guess_from, overrides_from, saved_clustering
from kmeans_core.cli.outputs import ROWS_ENDINGS, STANDARD, check_ending, check_outputs, opened
from kmeans_core.cli.terminal import Voice
from kmeans_core.clustering import Clustering, cluster_table
from kmeans_core.errors import InputError
from kmeans_core.export.csv_file import PLAIN, guard_note, write_rows_csv
from kmeans_core.export.formats import FORMATS, Choices
from kmeans_core.model.placement import Placement
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.summary import headline, run_account
from kmeans_core.profiling.worth import findings, worth_notes, worth_phrases
from kmeans_core.progress import Progress
from kmeans_core.selection.first_guess import roles_of
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table
from kmeans_core.workspace import Workspace

RowsWriter = Callable[[BinaryIO, Table, Placement, Sequence[str], Progress], None]


def app(options: Namespace) -> None:
    if options.version:
        from importlib.metadata import version

        print(version("kmeans-workbench"))
        return
    from kmeans_core.cli.launch import open_app

    open_app(options.file, options.port, not options.no_browser)


def cluster(options: Namespace) -> None:
    voice, out = Voice(options.quiet), options.out or STANDARD
    files = [(form, path) for form in FORMATS if (path := getattr(options, form.name))]
    paths = [out, *(path for _, path in files), *peers.outputs(options)]
    sources, targets = shortcuts.typed_files(options)
    check_outputs([*paths, *targets], [options.file, *sources])
    for form, path in files:
        check_ending(f"--{form.name}", path, [Path(form.ending).suffix])
    if options.sql:
        from kmeans_core.preprocessing.sql.relation import input_table

        input_table(options.sql_table)  # Refuses a bad name before a file is written.
    write_rows = _rows_writer(out)
    if saved := saved_clustering(options, voice):
        clustering, overrides = saved
    else:
        clustering, overrides = _clustering(options, voice), overrides_from(options)
    clustering = clustering.renamed(_by_number(options.names)).described(
        _by_number(options.descriptions), actions=_by_number(options.actions)
    )
    voice.tell(*clustering.notes, warnings=clustering.warnings)
    if not options.quiet:
        voice.tell(*_result(clustering))
    if options.peers is not None:
        peers.give(clustering, options, voice)
    shortcuts.tell_shortcuts(options, voice, clustering)

    choices = Choices(options.report_labels, options.sql_dialect, options.sql_table, overrides)
    for form, path in files:
        with _writing(path, voice) as (file, progress):
            form.write(file, clustering, choices, progress)
    if options.sql:
        from kmeans_core.model.query import import_line, query_notes

        model, dialect = clustering.model, options.sql_dialect.lower()
        line = import_line(model, dialect, options.sql_table, clustering.source.name)
        voice.tell("To try the query, import the file so:", *line.splitlines())
        voice.tell(warnings=query_notes(model, dialect))
    # The rows come last: a reader that closes the pipe early ends the command.
    with _writing(out, voice) as (file, progress):
        write_rows(file, clustering.table, clustering.placement, clustering.names, progress)
    _tell_guards(voice, options, clustering.table, clustering.placement, clustering.names)


def _clustering(options: Namespace, voice: Voice) -> Clustering:
    table = _read(options, voice, overrides_from(options))
    rows = rolling.row_settings(options, table)
    notes, warnings = rolling.remarks(table, rows)
    voice.tell(*notes, warnings=warnings)
    workspace, selecting = Workspace(table), Settings((), **rows)
    roles, clustered = roles_of(workspace, selecting), workspace.table_under(selecting)
    with voice.working("Choosing the settings…") as progress:
        guess = guess_from(options, workspace, selecting, progress)
    settings = guess.settings
    voice.tell(*account(options, guess, clustered, roles))
    if not options.quiet:
        voice.tell(*forms.offered(clustered, roles, settings))
    with voice.working("Clustering…") as progress:
        return cluster_table(table, settings, progress=progress)


def _by_number(pairs: list[list[str]] | None) -> dict[int, str]:
    for number, text in pairs or ():
        if not number.isdecimal():
            raise InputError(f"Put the cluster's number before “{text}”, not “{number}”.")
    return {int(number): text for number, text in pairs or ()}


def assign(options: Namespace) -> None:
    from kmeans_core import load_model
    from kmeans_core.cli import comparing
    from kmeans_core.model.assignment import overrides_for

    voice, out = Voice(options.quiet), options.out or STANDARD
    comparing.check_flags(options)
    more = list(filter(None, (options.report, options.slides, options.refit)))
    check_outputs([out, *more], list(filter(None, (options.file, options.model, options.since))))
    write_rows = _rows_writer(out)
    if options.file.suffix == ".json" != options.model.suffix:
        raise InputError(f"The model comes first: assign {options.file} {options.model}")
    model = load_model(options.model)
    table = _read(options, voice, overrides_for(model, options.file, overrides_from(options)))
    changes = comparing.assigned(options, voice, model, table)
    assignment, moves = changes.assignment, changes.moves
    rows, placement = moves.for_writing() if moves else (assignment.table, assignment.placement)
    with _writing(out, voice) as (file, progress):
        write_rows(file, rows, placement, model.names, progress)
    _tell_guards(voice, options, rows, placement, model.names)


def _tell_guards(
    voice: Voice, options: Namespace, table: Table, placement: Placement, names: Sequence[str]
) -> None:
    out = options.out or STANDARD
    if not options.quiet and out.suffix.lower() not in (".parquet", ".xlsx"):
        plain = out == STANDARD or out.suffix.lower() == ".tsv"
        voice.tell(*filter(None, [guard_note(table, placement, names, plain=plain)]))


def _read(options: Namespace, voice: Voice, overrides: dict[str, Any]) -> Table:
    if options.file == STANDARD and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("- stands for standard input, but no table is piped in.")
    with voice.working("Reading…"):
        piped = options.file == STANDARD
        source = sys.stdin.buffer.read(limits.MAX_BYTES + 1) if piped else options.file
        table = read_table(source, **overrides)
    voice.tell(table.summary, *table.notes, warnings=table.warnings)
    return table


def _result(clustering: Clustering) -> list[str]:
    lines = [headline(clustering)]
    for label, title in enumerate(clustering.titles):
        figures = clustering.counted(clustering.counts[label]), *worth_phrases(clustering, label)
        lines.append(f"  {title}: {'; '.join(figures)}")
        if territories := clustering.territories:
            lines.append(f"    {'. '.join(territories.sentences(label))}.")
        if description := clustering.descriptions[label]:
            lines.append(f"    {description}")
        if action := clustering.actions[label]:
            lines.append(f"    What to do: {action}")
    return [
        *lines,
        *findings(clustering),
        *worth_notes(clustering),
        *surveys.remarks_on_rows(clustering),
        run_account(clustering),
        *dict.fromkeys([clustering.review.line, *clustering.review.sentences]),
    ]


def _rows_writer(path: Path) -> RowsWriter:
    """By the path's ending; CSV unless that names a format."""
    check_ending("--out", path, ROWS_ENDINGS)
    ending = path.suffix.lower()
    if ending == ".parquet":
        from kmeans_core.export.parquet_file import write_rows_parquet

        return write_rows_parquet
    if ending == ".xlsx":
        from kmeans_core.export.sheets import write_rows_workbook

        return write_rows_workbook
    if path == STANDARD or ending == ".tsv":
        dialect = replace(PLAIN, separator="\t") if ending else PLAIN
        return partial(write_rows_csv, dialect=dialect)
    return write_rows_csv


@contextmanager
def _writing(path: Path, voice: Voice) -> Iterator[tuple[BinaryIO, Progress]]:
    with opened(path) as file, voice.working("Writing…") as progress:
        yield file, progress
    if path != STANDARD:
        voice.tell(f"Wrote {path}.")
