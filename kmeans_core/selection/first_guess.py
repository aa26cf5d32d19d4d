"""The settings that a table opens with, each choice with its reason."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.memory import Memo
from kmeans_core.preprocessing.log_plan import RollUp
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.steps.ratios import with_rates
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.amounts import with_worth
from kmeans_core.selection.choices import Choice, Guess, categories_choice, reading_choices
from kmeans_core.selection.logs import Proposal, guess_roll_up, propose_roll_up
from kmeans_core.selection.roles import Roles, guess_roles, rolled_roles
from kmeans_core.selection.row_sample import (
    RowSample,
    cap_choice,
    k_choice,
    log_choice,
    metric_choice,
)
from kmeans_core.tables.table import Table, as_table
from kmeans_core.tables.values import blanked
from kmeans_core.workspace import Workspace

FROM_VALUES = ("log", "cap", "k", "metric")  # the settings that the features' values decide


def roles_of(workspace: Workspace, settings: Settings) -> Roles:
    """The roles of the columns that the settings cluster: the file's, or those of its roll-up."""
    table = workspace.table_under(settings)

    def guessed() -> Roles:
        if settings.roll_up:
            return rolled_roles(workspace.table, settings.roll_up, table)
        log = proposed_roll_up(workspace)
        return guess_roles(table, log.plan.per if log else None)

    return workspace.memo.get(("roles", table), guessed)


def proposed_roll_up(workspace: Workspace) -> Proposal | None:
    return workspace.memo.get("roll-up", lambda: propose_roll_up(workspace.table))


def suggest_settings(
    table: Table | pd.DataFrame,
    *,
    k: int | None = None,
    features: Iterable[str] | None = None,
    per: str | RollUp | None = None,
    filters: Iterable[object] | None = None,
) -> Settings:
    """The first guess, for the pages and the command alike. It chooses whatever is not given.

    `per` rolls a log up, to one row for each value of that column.
    """
    table = as_table(table)
    plan = per if per is None or isinstance(per, RollUp) else guess_roll_up(table, str(per))
    asked = {"k": k, "features": features, "roll_up": plan, "filters": filters}
    given: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    roles = roles_of(Workspace(table), Settings(**{**given, "features": ()}))
    return first_guess(table, roles, given).settings


def first_guess(
    table: Table,
    roles: Roles,
    given: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    *,
    categories: bool = True,
    memo: Memo | None = None,
) -> Guess:
    """Guess the settings that are not `given`. Each choice builds on those before it.

    `roles` describe the clustered columns. If `categories` is False, none is added to the features.
    `memo` keeps the slow part for later guesses on this table.
    """
    given = given or {}
    guess = Guess(starting_point(roles, given))
    if "features" not in given and categories:
        guess = guess.plus(categories_choice(roles, guess.settings))
    for choice in reading_choices(roles, guess.settings):
        if given.keys().isdisjoint(choice.made):
            guess = guess.plus(choice)
    settings = guess.settings
    if not settings.features or not len(table.frame):
        return guess

    # This is the slow part. Its cache key leaves out labels, titles and the like.
    left_open = tuple(name for name in FROM_VALUES if name not in given)
    key = settings.preparing, settings.center, settings.k, settings.start_rows, left_open
    choose = partial(_from_values, table, roles, settings, left_open, progress)
    choices, without_codes = (memo or Memo()).get(key, choose)
    for choice in choices:
        guess = guess.plus(choice)
    return replace(guess, settings=with_worth(without_codes, guess.settings, given))


def _from_values(
    table: Table, roles: Roles, settings: Settings, left_open: Collection[str], progress: Progress
) -> tuple[tuple[Choice, ...], Table]:
    """The choices for the settings `left_open`, and the clustered table without missing codes."""
    guess, sample = Guess(settings), RowSample.of(table, settings)
    without_codes = blanked(sample.table, settings.all_missing_codes.items())
    if not len(sample.rows):  # The fit will say why.
        return (), without_codes
    # Whoever asks for raw units or for proportions wants no log and no cap.
    if settings.scale != "none" and not settings.distance.directional:
        rates = replace(sample, table=with_rates(without_codes, settings.divide_by))
        exempt = {*settings.curve, *settings.place}
        names = [name for name in roles.unbounded(settings.features) if name not in exempt]
        if "log" in left_open:  # A rate is a ratio already, and a log sets its zeros far apart.
            undivided = [name for name in names if name not in dict(settings.divide_by)]
            guess = guess.plus(log_choice(rates, undivided))
        if "cap" in left_open:
            guess = guess.plus(cap_choice(rates, names, guess.settings.log))
    with suppress(InputError):  # The fit will report the error, for the whole table.
        if "k" in left_open:
            guess = guess.plus(k_choice(sample, guess.settings, part(progress, 0.1, 0.8)))
        progress(0.8)
        if "metric" in left_open:
            guess = guess.plus(metric_choice(sample, guess.settings))
    return guess.choices, without_codes


def starting_point(roles: Roles, given: Mapping[str, Any]) -> Settings:
    """The `given` settings, with the roles' features, labels and orders where they do not clash."""
    asked = Settings(**{"features": (), **given})
    taken = {*asked.features, *asked.labels, *asked.ignore, asked.weight}
    guessed = {
        "features": [name for name in roles.features if name not in {*taken, *roles.joined}],
        "labels": [name for name in roles.labels if name not in taken],
        "orders": roles.orders,
    }
    if asked.place or asked.curve:
        guessed["features"] = [*asked.place, *asked.curve]
    return Settings(**{**guessed, **given}).within_features()
