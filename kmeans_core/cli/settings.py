"""Turning flags into reading options, settings, and references to clusters and rows."""

import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from kmeans_core.cli.console import shell_quoted
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import ROW_POSITIONS, Settings
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.choices import PLAIN, Guess
from kmeans_core.selection.first_guess import first_guess, roles_of, starting_point
from kmeans_core.selection.logs import guess_roll_up
from kmeans_core.selection.offers import per
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.table import Table, check_columns, quoted
from kmeans_core.tables.titles import columns_matching
from kmeans_core.workspace import Workspace

OVERRIDES = ("sheet", "header_row", "separator", "decimal", "encoding", "types")
COLUMN_LISTS = ("features", "labels", "ignore", "confirmed", "log", "cap", "center_rows")
ROW_NUMBER = re.compile(r"(row )?(\d{1,12})")
# The field of `RollUp` that each roll-up flag sets.
PLAN_FLAGS = {
    "date": "date",
    "order_number": "order",
    "line_amount": "amount",
    "returns": "returns",
    "measure": "extras",
    "profile_measure": "profile",
    "once_an_order": "once",
    "total_line": "total_line",
    "curve": "curve",
    "as_of": "as_of",
    "days": "days",
}


def overrides_from(options: Namespace) -> dict[str, Any]:
    """The arguments for `read_table`."""
    given = {name: value for name in OVERRIDES if (value := getattr(options, name)) is not None}
    return given | ({"types": dict(options.types)} if options.types else {})


def row_settings(options: Namespace, table: Table) -> Settings:
    """The settings that decide which rows are clustered: filters, ages and the roll-up."""
    if any(len(words) < 3 for words in options.filters or ()):
        raise InputError(
            "--filter takes a column, a test and values: --filter minutes at-least 500"
        )
    filters = [(column, test, values) for column, test, *values in options.filters or ()]
    given: dict[str, Any] = {"filters": filters, "ages": options.ages or ()}
    flags = {name: value for name in PLAN_FLAGS if (value := getattr(options, name)) is not None}
    if options.per is not None:
        plan = {PLAN_FLAGS[name]: None if value == "" else value for name, value in flags.items()}
        given["roll_up"] = guess_roll_up(table, options.per, **plan)
    elif flags:
        flag = next(iter(flags)).replace("_", "-")
        raise InputError(f"--{flag} belongs to a roll-up. Add --per COLUMN.")
    return Settings((), **given)


def guess_from(
    options: Namespace, workspace: Workspace, rows: Settings, progress: Progress = silent
) -> Guess:
    """The first guess, with the flags taking precedence. `rows` comes from `row_settings`."""
    table, roles = workspace.table_under(rows), roles_of(workspace, rows)
    given = (dict(PLAIN) if options.plain else {}) | _named_settings(options, table)
    given |= _survey_settings(options, given, table, roles)
    given |= _curve_and_rates(options, given, table, roles)
    given |= {"filters": rows.filters, "roll_up": rows.roll_up, "ages": rows.ages}
    categories = not (options.no_categories or options.plain)
    settings = starting_point(roles, given)
    if not settings.features:
        raise InputError("No column looks like a measurement. Name the columns with --features.")
    for name in (*settings.features, *settings.labels):
        if name not in table.types and name.split(",")[0] in table.types:
            raise InputError(f"Put spaces between columns, not commas: {quoted([name])}.")
    settings.check(table)
    features = [*settings.features]
    tuned = [*settings.log, *settings.cap, *settings.center_rows, *dict(settings.importance)]
    tuned += [name for name, *_ in options.orders or ()]
    if "features" in given:
        tuned += [*given.get("curve", ()), *given.get("place", ()), *given.get("divide_by", ())]
    elif categories:
        features += roles.joined  # The guess will add these flags and categories.
    if not_features := [name for name in tuned if name not in features]:
        raise InputError(
            f"Add {quoted(not_features)} to --features. Only a feature takes a log, a cap, an "
            "order or an importance, is centred, or is part of a curve, a place or a rate."
        )
    return first_guess(workspace.table, roles, given, progress, categories=categories)


def _named_settings(options: Namespace, table: Table) -> dict[str, Any]:
    """The flags that are named after a setting, in the form that `Settings` takes."""
    names = [field.name for field in fields(Settings) if field.name not in PLAN_FLAGS]
    given = {name: value for name in names if (value := getattr(options, name, None)) is not None}
    for name in given.keys() & COLUMN_LISTS:
        given[name] = columns_matching(given[name], table.types)
    for name in given.keys() & ROW_POSITIONS:
        if min(given[name]) < 1:
            raise InputError(f"Rows are counted from 1, so there is no row {min(given[name])}.")
        given[name] = [row - 1 for row in given[name]]
    if options.importance:
        given["importance"] = {name: _importance(name, text) for name, text in options.importance}
    if options.start_center:
        if options.init or options.start_rows:
            raise InputError("--start-center gives the whole start: drop --init and --start-rows.")
        given = {"k": len(options.start_center), **given, "init": options.start_center}
    labels: dict[str, dict[str, str]] = {}
    for pattern, value, words in options.value_labels or ():
        for name in columns_matching([pattern], table.types):
            labels.setdefault(name, {})[value] = words
    check_columns([*given.get("ignore", ()), *dict(options.titles or ()), *labels], table.types)
    return given | ({"value_labels": labels} if labels else {})


def _importance(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"The importance of “{name}” must be a number, not “{text}”.") from None


def _survey_settings(
    options: Namespace, given: dict[str, Any], table: Table, roles: Roles
) -> dict[str, Any]:
    """The settings that the survey flags give. Orders and codes add to the guessed ones."""
    orders = dict(roles.orders) | {name: answers for name, *answers in options.orders or ()}
    chosen: dict[str, Any] = {"orders": {name: order for name, order in orders.items() if order}}
    if options.center_rows == []:  # The bare flag centres every feature that has numbers.
        features = given.get("features", [n for n in roles.features if n not in roles.joined])
        texts = {n for n, t in table.types.items() if t.kind != "number"} - set(dict(roles.orders))
        chosen["center_rows"] = [name for name in features if name not in texts]
    if options.tick_boxes:
        chosen["tick_boxes"] = [columns_matching(box, table.types) for box in options.tick_boxes]
    if options.no_weight:
        chosen["weight"] = options.weight
    if options.missing_codes or options.no_missing_codes:
        codes = {} if options.no_missing_codes else dict(roles.survey.codes)
        for code, *patterns in options.missing_codes or ():
            for name in columns_matching(patterns or ["*"], table.types):
                codes[name] = (*codes.get(name, ()), code)
        chosen["missing_codes"] = codes
    return chosen


def _curve_and_rates(
    options: Namespace, given: dict[str, Any], table: Table, roles: Roles
) -> dict[str, Any]:
    """The settings that --by-level, --by-shape and --divide-by give."""
    chosen: dict[str, Any] = {}
    features = list(given.get("features", roles.features))
    if options.by_level:
        chosen["curve"] = ()
    elif options.by_shape:
        chosen["curve"] = columns_matching(options.by_shape, table.types)
    elif options.by_shape is not None:
        periods = periods_among(features)
        chosen["curve"] = periods.columns if periods else features
    if options.divide_by:
        divisors, rates = [divisor for divisor, *_ in options.divide_by], dict[str, str]()
        Settings((*features, *divisors)).check(table)
        features = [name for name in features if name not in divisors]
        for divisor, *patterns in options.divide_by:
            if patterns:
                rates |= dict.fromkeys(columns_matching(patterns, table.types), divisor)
            else:
                rated = per(table, features, divisor)
                features, rates = list(rated["features"]), rates | rated["divide_by"]
        chosen["features"] = given.get("features", list(dict.fromkeys([*features, *rates])))
        chosen["divide_by"] = rates
    return chosen


def by_number(pairs: list[list[str]] | None) -> dict[int, str]:
    """The texts of a flag such as --name N TEXT, by cluster number."""
    for cluster, text in pairs or ():
        if not cluster.isdecimal():
            raise InputError(f"Put the cluster's number before “{text}”, not “{cluster}”.")
    return {int(cluster): text for cluster, text in pairs or ()}


def row_named(table: Table, labels: Sequence[str], text: str) -> int:
    """The position of the row labelled `text`. If none is, `text` is a row number from 1."""
    wanted = text.strip().lower()
    for name in labels:
        cells = table.frame[name].astype("str").str.strip().str.lower()
        rows = np.flatnonzero(cells.isin([wanted, f"{wanted}.0"]))
        if len(rows) > 1:
            raise InputError(
                f"{len(rows):,} rows have {quoted([text])} as their {quoted([name])}. "
                f"Name one by its number, as in --peers {shell_quoted(f'row {rows[0] + 1}')}."
            )
        if len(rows):
            return int(rows[0])
    if (match := ROW_NUMBER.fullmatch(wanted)) and 1 <= int(match[2]) <= len(table.frame):
        return int(match[2]) - 1
    label = f"a value of {quoted(labels)}, or " if labels else ""
    raise InputError(
        f"No row is called {quoted([text])}. "
        f"Give --peers {label}a row number from 1 to {len(table.frame):,}."
    )
