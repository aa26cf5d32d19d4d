"""The settings that a table opens with, each choice with its reason."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN, MAHALANOBIS
from kmeans_core.preprocessing.row_settings import RollUp
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.amounts import with_worth
from kmeans_core.selection.choices import Choice, Guess
from kmeans_core.selection.logs import guess_roll_up, rolled_roles
from kmeans_core.selection.roles import Roles, Sort, guess_roles
from kmeans_core.selection.row_sample import RowSample
from kmeans_core.selection.surveys import survey_choices
from kmeans_core.selection.transforms import NAMES_SHOWN, cap_choice, log_choice
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.tables.values import blanked
from kmeans_core.wording import counted
from kmeans_core.workspace import Workspace

CHOSEN = ("log", "cap", "k", "metric")  # from the features' values
# Cutting at a flag removes all of its variance, and cutting a bell curve in two about 64%.
FLAG_IMPORTANCE = 0.5


def roles_of(workspace: Workspace, settings: Settings | None = None) -> Roles:
    """Of the file's columns or, if the settings roll it up, of those that they make."""
    if settings is None or (plan := settings.roll_up) is None:
        return workspace.memo.get("roles", lambda: guess_roles(workspace.table))
    rolled = workspace.table_under(settings)
    return workspace.memo.get(
        ("roles", rolled), lambda: rolled_roles(workspace.table, plan, rolled)
    )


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
) -> Guess:
    """The `given` settings stand, and each choice is made in the light of those before it.

    `roles` are those of the rows that are clustered. `without` lists flags that are off.
    """
    given = given or {}
    guess = Guess(starting_point(roles, given), given=frozenset(given))
    if "features" not in given and "--no-categories" not in without:
        guess = guess.plus(_categories_choice(roles, guess.settings))
    for name, choice in survey_choices(roles.survey, guess.settings):
        guess = guess.plus(None if name in given else choice)
    if not guess.settings.features or not len(table.frame):
        return guess
    sample = RowSample.of(table, guess.settings)
    if not sample.kept.any():  # The fit will say why.
        return guess
    codes = guess.settings.missing_codes
    answers = replace(
        sample, table=blanked(sample.table, codes), whole=blanked(sample.whole, codes)
    )
    rated = {name for battery in roles.survey.batteries for name in battery.columns}
    rated.difference_update(roles.slips)
    amounts = tuple(name for name in guess.settings.features if name not in rated)
    # Whoever asks for raw units or for proportions does not want them bent.
    if guess.settings.scale != "none" and not guess.settings.distance.directional:
        for name, choose in (("log", log_choice), ("cap", cap_choice)):
            if name not in given:
                guess = guess.plus(choose(answers, replace(guess.settings, features=amounts)))
    with suppress(InputError):  # The fit will say what is wrong, of the whole table.
        if "k" not in given:
            guess = guess.plus(_k_choice(sample, guess.settings, part(progress, 0.1, 0.8)))
        progress(0.8)
        if "metric" not in given and _leaves_the_metric_open(guess.settings):
            guess = guess.plus(_metric_choice(sample, guess.settings))
    worth = with_worth(answers.whole, guess.settings)
    own = {name: given[name] for name in ("amounts", "add_amounts", "outcomes") if name in given}
    if "amounts" in given:
        own.setdefault("add_amounts", False)
    return replace(guess, settings=replace(worth, **own))


def starting_point(roles: Roles, given: Mapping[str, Any]) -> Settings:
    """The roles give way wherever they clash with what is given."""
    own = Settings(**{"features": (), **given})
    taken = {*own.features, *own.labels, own.weight}
    guessed = {
        "features": [name for name in roles.features if name not in {*taken, *roles.joined}],
        "labels": [name for name in roles.labels if name not in taken],
        "orders": roles.orders,
    }
    return Settings(**{**guessed, **given})


def _categories_choice(roles: Roles, settings: Settings) -> Choice | None:
    if not (names := [n for n in roles.joined if n not in (*settings.labels, settings.weight)]):
        return None
    halved = tuple((n, FLAG_IMPORTANCE) for n in names if n not in dict(settings.importance))
    return Choice(
        f"Also clustering on {quoted(names, NAMES_SHOWN)}",
        "A flag or category that goes along with other columns counts as half a feature.",
        "--no-categories",
        {"features": tuple(names), "importance": halved},
    )


def _k_choice(sample: RowSample, settings: Settings, progress: Progress) -> Choice:
    found = sample.suggestion(settings, progress=progress)
    k = max(found.ranking[0], len(settings.start_rows))
    reason = found.reason if k == found.ranking[0] else "That many start rows are given."
    return Choice(counted(k, "cluster"), reason, "-k N", {"k": k})


def _leaves_the_metric_open(settings: Settings) -> bool:
    """A learned shape would undo a chosen scale or centring, and has no use for medians."""
    is_own_scale = settings.scale != Settings.scale or bool(settings.center_rows)
    return not is_own_scale and settings.center_type == MAHALANOBIS.center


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


def carried_over(settings: Settings, old: Table, new: Table, roles: Roles) -> Settings:
    """The settings after their file was read again in another way, with `roles` guessed anew.

    A column that kept its name and type keeps its part. Any other takes the first guess.
    """
    kinds = {name: found.kind for name, found in old.types.items()}
    same = {name for name, found in new.types.items() if kinds.get(name) == found.kind}

    def merged(own: tuple[str, ...], guessed: tuple[str, ...]) -> tuple[str, ...]:
        return (*(n for n in own if n in same), *(n for n in guessed if n not in same))

    # A code that was a feature, and is now text, is meant as a category.
    recast = [n for n in settings.features if roles.left_out.get(n) == Sort.CATEGORY.value]
    features = merged(settings.features, (*roles.features, *recast)) or roles.features
    rows_stay = len(new.frame) == len(old.frame)
    return replace(
        settings,
        features=features,
        labels=tuple(n for n in merged(settings.labels, roles.labels) if n not in features),
        init=settings.init if isinstance(settings.init, str) else Settings.init,
        log=merged(settings.log, ()),
        cap=merged(settings.cap, ()),
        center_rows=merged(settings.center_rows, ()),
        missing_codes=(
            *(pair for pair in settings.missing_codes if pair[0] in same),
            *(pair for pair in roles.survey.codes if pair[0] not in same),
        ),
        tick_boxes=(
            *(own for own in settings.tick_boxes if same.issuperset(own)),
            *(own for own in roles.survey.ticks if not same.issuperset(own)),
        ),
        amounts=merged(settings.amounts, ()),
        outcomes=tuple(name for name in settings.outcomes if name in new.types),
        importance=tuple(pair for pair in settings.importance if pair[0] in new.types),
        orders=(
            *(pair for pair in settings.orders if pair[0] in same),
            *(pair for pair in roles.orders if pair[0] not in same),
        ),
        weight=settings.weight if settings.weight in same.difference(features) else None,
        filters=tuple(own for own in settings.filters if own.column in same or settings.roll_up),
        start_rows=settings.start_rows if rows_stay else (),
        set_aside=settings.set_aside if rows_stay else (),
        bring_back=settings.bring_back if rows_stay else (),
    )
