"""The settings that a table opens with, each choice with its reason."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.memory import Memo
from kmeans_core.metrics import EUCLIDEAN, MAHALANOBIS
from kmeans_core.preprocessing.log_plan import RollUp
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.steps.ratios import with_rates
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.amounts import with_worth
from kmeans_core.selection.choices import (
    NAMES_SHOWN,
    Choice,
    Guess,
    cap_choice,
    log_choice,
    survey_choices,
)
from kmeans_core.selection.logs import Proposal, guess_roll_up, propose_roll_up, rolled_roles
from kmeans_core.selection.offers import curve_choice, place_choice
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles, guess_roles
from kmeans_core.selection.row_sample import RowSample
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.tables.values import blanked
from kmeans_core.wording import counted
from kmeans_core.workspace import Workspace

CHOSEN = ("log", "cap", "k", "metric")  # from the features' values
# Cutting at a flag removes all of its variance, and cutting a bell curve in two about 64%.
FLAG_IMPORTANCE = 0.5
HALVED = "A flag or category that goes along with other columns counts as half a feature."


def roles_of(workspace: Workspace, settings: Settings | None = None) -> Roles:
    """Of the file's columns or, if the settings roll it up, of those that they make."""
    table = workspace.table_under(settings) if settings else workspace.table
    if settings and (plan := settings.roll_up):
        return workspace.memo.get(
            ("roles", table), lambda: rolled_roles(workspace.table, plan, table)
        )
    log_id = log.plan.per if (log := proposed_roll_up(workspace)) else None
    return workspace.memo.get(("roles", table), lambda: guess_roles(table, log_id))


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
    without: Collection[str] = (),
    memo: Memo | None = None,
) -> Guess:
    """The `given` settings stand, and each choice is made in the light of those before it.

    `roles` are those of the rows that are clustered. `without` lists flags that are off.
    `memo` keeps the slow part for later guesses on this table.
    """
    given = given or {}
    guess = Guess(starting_point(roles, given))
    if "features" not in given and "--no-categories" not in without:
        guess = guess.plus(_categories_choice(roles, guess.settings))
    for name, choice in survey_choices(roles.survey, guess.settings):
        guess = guess.plus(None if name in given else choice)
    if "curve" not in given:
        guess = guess.plus(curve_choice(guess.settings))
    if "place" not in given:
        guess = guess.plus(place_choice(roles, guess.settings))
    if not guess.settings.features or not len(table.frame):
        return guess
    # Labels, titles and the like have no part in what follows, which takes the time.
    settings, left_open = guess.settings, tuple(name for name in CHOSEN if name not in given)
    key = settings.preparing, settings.center, settings.k, settings.start_rows, left_open
    choose = partial(_from_values, table, roles, settings, left_open, progress)
    choices, answers = (memo or Memo()).get(key, choose)
    for choice in choices:
        guess = guess.plus(choice)
    worth = with_worth(answers, guess.settings)
    marked = {
        role: given.get(role, [name for name in getattr(worth, role) if name not in worth.ignore])
        for role in ("amounts", "outcomes")
    }
    add_amounts = given.get("add_amounts", worth.add_amounts and "amounts" not in given)
    return replace(guess, settings=replace(worth, **marked, add_amounts=add_amounts))


def _from_values(
    table: Table, roles: Roles, settings: Settings, left_open: Collection[str], progress: Progress
) -> tuple[tuple[Choice, ...], Table]:
    """The choices that are left open, and the rows that are clustered with their codes blanked."""
    guess, sample = Guess(settings), RowSample.of(table, settings)
    codes = settings.all_missing_codes.items()
    answers = replace(
        sample, table=blanked(sample.table, codes), whole=blanked(sample.whole, codes)
    )
    if not sample.kept.any():  # The fit will say why.
        return (), answers.whole
    unbent = {*settings.curve, *settings.place}
    amounts = tuple(name for name in roles.unbounded(settings.features) if name not in unbent)
    rates = replace(
        answers,
        table=with_rates(answers.table, settings.divide_by),
        whole=with_rates(answers.whole, settings.divide_by),
    )
    # Whoever asks for raw units or for proportions does not want them bent.
    if settings.scale != "none" and not settings.distance.directional:
        # A rate is a ratio already, and a log would set its zeros far apart.
        undivided = tuple(name for name in amounts if name not in dict(settings.divide_by))
        for name, choose, among in (("log", log_choice, undivided), ("cap", cap_choice, amounts)):
            if name in left_open:
                guess = guess.plus(choose(rates, replace(guess.settings, features=among)))
    with suppress(InputError):  # The fit will say what is wrong, of the whole table.
        if "k" in left_open:
            guess = guess.plus(_k_choice(sample, guess.settings, part(progress, 0.1, 0.8)))
        progress(0.8)
        if "metric" in left_open and _leaves_the_metric_open(guess.settings):
            guess = guess.plus(_metric_choice(sample, guess.settings))
    return guess.choices, answers.whole


def starting_point(roles: Roles, given: Mapping[str, Any]) -> Settings:
    """The roles give way wherever they clash with what is given."""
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


def _categories_choice(roles: Roles, settings: Settings) -> Choice | None:
    taken = (*settings.labels, *settings.ignore, settings.weight)
    if not (names := [name for name in roles.joined if name not in taken]):
        return None
    halved = tuple((n, FLAG_IMPORTANCE) for n in names if n not in dict(settings.importance))
    return Choice(
        f"Also clustering on {quoted(names, NAMES_SHOWN)}",
        HALVED,
        "--no-categories",
        {"features": tuple(names), "importance": halved},
    )


def halving_choice(roles: Roles, features: Collection[str]) -> Choice | None:
    """So that a flag or category weighs as before when the analyst adds or drops a feature."""
    if not (names := [name for name in roles.joined if name in features]):
        return None
    return Choice(
        f"Half importance for {quoted(names, NAMES_SHOWN)}",
        HALVED,
        "--importance",
        {"importance": tuple((name, FLAG_IMPORTANCE) for name in names)},
    )


def _k_choice(sample: RowSample, settings: Settings, progress: Progress) -> Choice:
    suggestion = sample.suggestion(settings, progress=progress)
    k = max(suggestion.k, len(settings.start_rows))
    reason = suggestion.reason if k == suggestion.k else "That many start rows are given."
    return Choice(counted(k, "cluster"), reason, "-k N", {"k": k})


def _leaves_the_metric_open(settings: Settings) -> bool:
    """A learned shape would undo a chosen scale or centring, and has no use for medians."""
    if settings.place or settings.curve or periods_among(settings.features):
        return False
    is_scale_chosen = settings.scale != Settings.scale or bool(settings.center_rows)
    return not is_scale_chosen and settings.center_type == MAHALANOBIS.center


def _metric_choice(sample: RowSample, settings: Settings) -> Choice | None:
    if not sample.shape_helps(settings):
        return None
    return Choice(
        f"{MAHALANOBIS.title} distance",
        "Within a cluster some features go together or vary more than others, and allowing for "
        "that parts the clusters more cleanly.",
        f"--metric {EUCLIDEAN.name}",
        {"metric": MAHALANOBIS.name},
    )
