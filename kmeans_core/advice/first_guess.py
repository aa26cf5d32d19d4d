"""The settings that a table opens with."""

from dataclasses import replace

import pandas as pd

from kmeans_core.advice.roles import Roles, Sort, guess_roles
from kmeans_core.clustering.workspace import Workspace
from kmeans_core.settings import Settings
from kmeans_core.tables.table import Table, as_table
from kmeans_core.tables.traits import GLANCE


def roles_of(workspace: Workspace) -> Roles:
    return workspace.memo.get("roles", lambda: guess_roles(workspace.table))


def suggest_settings(table: Table | pd.DataFrame) -> Settings:
    """The first guess, for the pages and the command alike."""
    table = as_table(table)
    return settings_for(table, guess_roles(table))


def settings_for(table: Table, roles: Roles) -> Settings:
    """Default settings for these roles, with k lowered if the rows allow no more."""
    settings = Settings(roles.features, roles.labels, orders=roles.orders)
    if not roles.features:
        return settings
    values = table.frame[list(roles.features)]
    if len(values.head(GLANCE).dropna().drop_duplicates()) >= settings.k:
        return settings
    distinct = len(values.dropna(thresh=(len(roles.features) + 1) // 2).drop_duplicates())
    return replace(settings, k=max(1, min(settings.k, distinct)))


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
        importance=tuple(pair for pair in settings.importance if pair[0] in new.types),
        orders=(
            *(pair for pair in settings.orders if pair[0] in same),
            *(pair for pair in roles.orders if pair[0] not in same),
        ),
        weight=settings.weight if settings.weight in same.difference(features) else None,
        start_rows=settings.start_rows if rows_stay else (),
        set_aside=settings.set_aside if rows_stay else (),
    )
