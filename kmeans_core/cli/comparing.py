"""What `assign` adds on request: who moved, whether the clusters hold, a report and a refit."""

from argparse import Namespace

from kmeans_core.cli.choosing import overrides_from
from kmeans_core.cli.outputs import STANDARD, check_ending, opened
from kmeans_core.cli.terminal import Voice
from kmeans_core.errors import InputError
from kmeans_core.model.assigning import Assignment, assign, overrides_for
from kmeans_core.model.moves import Moves, moves_between
from kmeans_core.model.refit import can_refit, fresh_fit
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table


def is_asked(options: Namespace) -> bool:
    return bool(options.since or options.report or options.refit)


def check_flags(options: Namespace) -> None:
    if options.id and not options.since:
        raise InputError("--id matches rows with an earlier table. Name that with --since.")
    if options.since == STANDARD:
        raise InputError("--since takes a file, not standard input.")
    for flag, ending in (("report", ".html"), ("refit", ".json")):
        if path := getattr(options, flag):
            check_ending(f"--{flag}", path, [ending])


def compare(options: Namespace, voice: Voice, assignment: Assignment, table: Table) -> Moves | None:
    """Tell of, and write, all that the flags ask for but the rows. `assignment` is of `table`."""
    moves = _moves(options, voice, assignment) if options.since else None
    fresh, wanted = None, options.report or (moves and not options.quiet)
    if options.refit or (wanted and can_refit(assignment)):
        try:
            with voice.working("Clustering the new rows afresh…") as progress:
                fresh = fresh_fit(assignment, table, progress)
            voice.tell(f"{fresh.title}. {fresh.sentence}")
        except InputError as error:
            if options.refit:
                raise
            voice.tell(f"No fresh fit could tell whether the clusters hold: {error}")
    files = []
    if options.refit and fresh:
        files.append((options.refit, fresh.clustering.model.to_json()))
    if options.report:
        from kmeans_core.export.changes import changes_html

        files.append((options.report, changes_html(assignment, moves, fresh)))
    for path, text in files:
        with opened(path) as file:
            file.write(text.encode())
        voice.tell(f"Wrote {path}.")
    return moves


def _moves(options: Namespace, voice: Voice, assignment: Assignment) -> Moves:
    if not (options.id or assignment.model.settings.roll_up):
        raise InputError("--since needs --id: the column that tells which rows are the same.")
    with voice.working("Comparing with the earlier rows…") as progress:
        overrides = overrides_for(assignment.model, options.since, overrides_from(options))
        earlier = read_table(options.since, **overrides)
        moves = moves_between(assign(assignment.model, earlier), assignment, options.id, progress)
    warnings = (*(f"In the earlier table: {own}" for own in earlier.warnings), *moves.warnings)
    voice.tell(moves.headline, *_crossed(moves), *moves.notes, warnings=warnings)
    return moves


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
