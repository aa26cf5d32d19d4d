"""From the flags and the first guess to the settings, and an account of them."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import fields
from typing import Any

from kmeans_core.cli.forms import with_form_flags
from kmeans_core.cli.surveys import with_survey_flags
from kmeans_core.cli.terminal import Voice
from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import ROW_POSITIONS, Settings
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.choices import PLAIN, Guess
from kmeans_core.selection.first_guess import first_guess, roles_of, starting_point
from kmeans_core.selection.roles import Roles
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis
from kmeans_core.steering.column_sheet import by_doubt, doubts
from kmeans_core.tables.reading.reader import load
from kmeans_core.tables.table import Table, quoted
from kmeans_core.workspace import Workspace

OVERRIDES = ("sheet", "header_row", "separator", "decimal", "encoding", "types")
NAMES_SHOWN = 30


def overrides_from(options: Namespace) -> dict[str, Any]:
    """The arguments for `read_table`."""
    given = {name: value for name in OVERRIDES if (value := getattr(options, name)) is not None}
    return given | ({"types": dict(options.types)} if options.types else {})


def saved_clustering(options: Namespace, voice: Voice) -> tuple[Clustering, dict[str, Any]] | None:
    """If FILE is saved work: its clusters, and the overrides that its table is read with."""
    start = b""
    # A look would use up a pipe. If a file cannot be opened, reading it as a table says why.
    with suppress(OSError):
        if options.file.is_file():
            with options.file.open("rb") as file:
                start = file.read(100)
    if not saved_work.is_saved_work(start):
        return None
    if any(getattr(options, name) != default for name, default in options.deciding.items()):
        raise InputError(
            "Saved work brings its own settings, so give only flags for what to write. To change "
            f"the settings, open it in the app: kmeans-workbench {options.file}"
        )
    with voice.working("Opening the saved work…") as progress:
        saved = saved_work.load(load(options.file))
        analysis = Analysis(saved.upload, saved.upload.read())
        warnings = analysis.resume(saved.choices, saved.model, progress)
        clustering = analysis.clustering(progress)
    warnings += [f"Not applied. {waiting.sentence}" for waiting in analysis.resolution().waiting]
    voice.tell(clustering.source.summary, warnings=warnings)
    return clustering, dict(saved.upload.overrides)


def guess_from(
    options: Namespace, workspace: Workspace, rows: Settings, progress: Progress = silent
) -> Guess:
    """The guess gives way wherever it clashes with a flag. `rows` has the filters and roll-up."""
    table, roles = workspace.table_under(rows), roles_of(workspace, rows)
    given = (dict(PLAIN) if options.plain else {}) | _given(options)
    given = with_survey_flags(given, options, table, roles)
    given = with_form_flags(given, options, table, roles)
    given |= {"filters": rows.filters, "roll_up": rows.roll_up, "ages": rows.ages}
    orders = dict(roles.orders) | {name: answers for name, *answers in options.orders or ()}
    given["orders"] = {name: answers for name, answers in orders.items() if answers}
    without = ["--no-categories"] * (options.no_categories or options.plain)
    settings = starting_point(roles, given)
    joined = () if without or "features" in given else roles.joined
    if not settings.features:
        raise InputError("No column looks like a measurement. Name the columns with --features.")
    for name in (*settings.features, *settings.labels):
        if name not in table.types and name.split(",")[0] in table.types:
            raise InputError(f"Put spaces between columns, not commas: {quoted([name])}.")
    settings.check(table)
    tuned = [*settings.log, *settings.cap, *settings.center_rows, *dict(settings.importance)]
    tuned += [name for name, *_ in options.orders or ()]
    if idle := [name for name in tuned if name not in (*settings.features, *joined)]:
        raise InputError(
            f"Add {quoted(idle)} to --features. --log, --cap, --center-rows, --importance and "
            "--order apply to features."
        )
    return first_guess(workspace.table, roles, given, progress, without=without)


def account(options: Namespace, guess: Guess, table: Table, roles: Roles) -> list[str]:
    """Which columns were picked, why the others were not, and what else was chosen."""
    settings = guess.settings
    chosen = [f"{choice.sentence} To change it: {choice.flag}" for choice in guess.choices]
    lines = [f"Features: {quoted(settings.features, NAMES_SHOWN)}."]
    if settings.labels:
        lines.append(f"Labels: {quoted(settings.labels, NAMES_SHOWN)}.")
    if options.features is not None:
        return lines + chosen
    reasons: dict[str, list[str]] = {}
    for name in table.types:
        if name in roles.left_out and name not in (settings.weight, *(options.labels or ())):
            reasons.setdefault(roles.left_out[name], []).append(name)
    lines += [
        f"Not clustered on ({why}): {quoted(names, NAMES_SHOWN)}." for why, names in reasons.items()
    ]
    for doubt, names in by_doubt(doubts(roles, settings)).items():
        lines.append(f"In doubt: {quoted(names, NAMES_SHOWN)}. {doubt} If all is well: --confirm")
    return lines + chosen


def _given(options: Namespace) -> dict[str, Any]:
    """The settings that flags gave, in the form that `Settings` takes."""
    values = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    values["curve"] = None  # That flag is the roll-up's.
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() & set(ROW_POSITIONS):
        if min(given[name]) < 1:
            raise InputError(f"Rows are counted from 1, so there is no row {min(given[name])}.")
        given[name] = [row - 1 for row in given[name]]
    if options.importance:
        given["importance"] = {name: _importance(name, text) for name, text in options.importance}
    if options.start_center:
        if options.init or options.start_rows:
            raise InputError("--start-center gives the whole start: drop --init and --start-rows.")
        given = {"k": len(options.start_center), **given, "init": options.start_center}
    return given


def _importance(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"The importance of “{name}” must be a number, not “{text}”.") from None
