"""What `assign` tells: the clusters' sizes and, on request, who moved and whether they hold."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from kmeans_core.cli.choosing import overrides_from
from kmeans_core.cli.outputs import STANDARD, check_ending, opened
from kmeans_core.cli.terminal import Voice
from kmeans_core.clustering import refitted
from kmeans_core.errors import InputError
from kmeans_core.model.assignment import Assignment, assign, overrides_for
from kmeans_core.model.model import Model
from kmeans_core.model.moves import Moves, Periods, log_span, moves_between
from kmeans_core.model.refit import Changes, FreshFit, can_refit, fresh_fit
from kmeans_core.preprocessing.log_plan import written_day
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted, percent


def add_flags(flag: Callable[..., object], output: Callable[[str], Path]) -> None:
    flag(
        "--since",
        metavar="EARLIER_FILE",
        type=Path,
        help="say who moved since this table, and write each id's move in place of the rows",
    )
    flag("--id", metavar="COLUMN", help="tells which rows are the same (default: the likeliest)")
    flag(
        "--periods",
        metavar="DATE",
        nargs="?",
        const="",
        help="like --since, for two periods of one log; the earlier ends on DATE, or else just "
        "before the later begins",
    )
    flag(
        "--as-of", metavar="DATE", help="count a log's days back from this one (default: its last)"
    )
    flag("--days", metavar="N", type=int, help="count only a log's last N days")
    flag("--report", metavar="PATH", type=output, help="write a short HTML report")
    flag("--slides", metavar="PATH", type=output, help="write the same as a few slides")
    flag(
        "--refit",
        metavar="PATH",
        type=output,
        help="write a model fitted to FILE, whose clusters keep their numbers and names",
    )


def check_flags(options: Namespace) -> None:
    if options.id and not options.since:
        raise InputError("--id matches rows with an earlier table. Name that with --since.")
    if options.since and options.periods is not None:
        raise InputError("--since compares two files, and --periods one with itself. Give one.")
    if options.since == STANDARD:
        raise InputError("--since takes a file, not standard input.")
    for flag, ending in (("report", ".html"), ("slides", ".pptx"), ("refit", ".json")):
        if path := getattr(options, flag):
            check_ending(f"--{flag}", path, [ending])


def assigned(options: Namespace, voice: Voice, model: Model, table: Table) -> Changes:
    """Assign the table. Tell of, and write, all that the flags ask for but the rows."""
    periods = None
    if options.periods is not None:
        periods = Periods.of(model, table, options.periods or None, options.as_of, options.days)
    with voice.working("Assigning…") as progress:
        if periods:
            assignment = assign(model.as_of(periods.later, periods.days), table, progress)
        else:
            assignment = assign(_dated(model, table, options.as_of, options.days), table, progress)
    voice.tell(assignment.headline)
    for row in assignment.shares.itertuples():
        now, then = percent(row.share_now), percent(row.share_then)
        size = f"{counted(row.rows_now, 'row')} ({now}, against {then} in training)"
        voice.tell(f"  {row.cluster} · {row.cluster_name}: {size}")
    voice.tell(*assignment.notes, warnings=assignment.warnings)

    moves = None
    if options.since or periods:
        with voice.working("Comparing with the earlier rows…") as progress:
            before = _earlier(options, model, table, periods)
            moves = moves_between(before, assignment, options.id, progress)
        voice.tell(moves.headline, *_crossed(moves), *moves.notes, warnings=moves.warnings)
    is_judged = options.report or options.slides or (moves and not options.quiet)
    is_refitted = options.refit or (is_judged and can_refit(assignment))
    changes = Changes(
        assignment, moves, _fresh(options, voice, assignment) if is_refitted else None
    )
    voice.tell(*filter(None, [changes.calm]))
    _write_files(options, voice, changes)
    return changes


def _dated(model: Model, log: Table, day: str | None, days: int | None) -> Model:
    if day is None and days is None:
        return model
    return model.as_of(day or written_day(log_span(model, log)[1]), days)


def _earlier(options: Namespace, model: Model, table: Table, periods: Periods | None) -> Assignment:
    if periods:
        return assign(model.as_of(periods.earlier, periods.days), table)
    overrides = overrides_for(model, options.since, overrides_from(options))
    earlier = read_table(options.since, **overrides)
    return assign(_dated(model, earlier, None, options.days), earlier)


def _fresh(options: Namespace, voice: Voice, assignment: Assignment) -> FreshFit | None:
    try:
        with voice.working("Clustering the new rows afresh…") as progress:
            fresh = fresh_fit(assignment, progress)
    except InputError as error:
        if options.refit:
            raise
        voice.tell(f"No fresh fit could tell whether the clusters hold: {error}")
        return None
    voice.tell(f"{fresh.title}. {fresh.sentence}")
    return fresh


def _write_files(options: Namespace, voice: Voice, changes: Changes) -> None:
    files = []
    if options.refit and changes.fresh:
        files.append((options.refit, refitted(changes.fresh).model.to_json().encode()))
    if options.report or options.slides:
        from kmeans_core.export.changes import changes_html, changes_slides

        if options.report:
            files.append((options.report, changes_html(changes).encode()))
        if options.slides:
            files.append((options.slides, changes_slides(changes)))
    for path, data in files:
        with opened(path) as file:
            file.write(data)
        voice.tell(f"Wrote {path}.")


def _crossed(moves: Moves) -> list[str]:
    """The from-and-to table, with clusters by number, where it fits a terminal."""
    table = moves.table.rename(index=_number, columns=_number)
    if len(table.columns) > 12:
        return []
    cells = [["from \\ to", *table.columns]]
    cells += [[name, *(f"{count:,}" for count in row)] for name, *row in table.itertuples()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.rjust, row, widths)) for row in cells]


def _number(title: str) -> str:
    return title.split(" · ")[0]
