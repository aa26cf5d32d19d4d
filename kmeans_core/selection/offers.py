"""Other ways to group a table, offered only where it calls for them: by curve, place or rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection import associations
from kmeans_core.selection.choices import Choice
from kmeans_core.selection.classifier import ColumnKind, named
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import is_whole

FEWEST_DRIVEN, FEWEST_ROWS = 3, 30
# The variance of a column's logs that a division must remove. At a quarter, the two go together
# at 0.5 or more, which is Cohen's large correlation, and roughly in proportion.
REMOVED = 0.25
FEW_COUNTS = 1 / 8  # of the columns that grow with a divisor
LEAST_SPAN = 2  # A divisor's upper half averages this many times its lower, or size hardly varies.


@dataclass(frozen=True)
class Offer:
    sentence: str
    label: str  # of its button
    flags: tuple[str, ...]  # that do the same in the command; none for a way back
    changes: Mapping[str, Any] = field(hash=False)  # to the settings


def curve_choice(settings: Settings) -> Choice | None:
    periods = periods_among(settings.features)
    if not periods or not periods.by_shape or settings.center_rows:
        return None
    return Choice(
        "Curves, compared by shape",
        f"{_span(periods.columns)} are consecutive periods. Rows are alike if they rise and fall "
        "together, whatever their size.",
        "--by-level",
        {"curve": periods.columns},
    )


def place_choice(roles: Roles, settings: Settings) -> Choice | None:
    if not roles.place or not set(roles.place) <= set(settings.features):
        return None
    latitude, longitude = (quoted([name]) for name in roles.place)
    reason = f"{latitude} and {longitude} are a place, so distance is measured in kilometres."
    return Choice("Grouped by location", reason, "--no-place", {"place": roles.place})


def offers(table: Table, roles: Roles, settings: Settings) -> list[Offer]:
    """`table` holds the rows that are clustered, and `roles` are its own."""
    possible = _curve_offer(roles, settings), _place_offer(roles, settings)
    return [offer for offer in (*possible, _rate_offer(table, roles, settings)) if offer]


def _curve_offer(roles: Roles, settings: Settings) -> Offer | None:
    if settings.curve:
        sentence = "Curves are compared by shape, whatever their size."
        return Offer(sentence, "Compare by level", (), {"curve": ()})
    measured = named(roles.columns, ColumnKind.MEASUREMENT)
    if (periods := periods_among(settings.features)) and set(periods.columns) <= set(measured):
        sentence = f"{_span(periods.columns)} are compared by level, so size counts most."
        return Offer(sentence, "Compare by shape", ("--by-shape",), {"curve": periods.columns})
    plan = settings.roll_up
    # A log with a line for every id and date tells the ids apart by little but their size.
    if plan and plan.date and not plan.curve and len(roles.features) == 1:
        return Offer(
            f"Only {quoted(roles.features)} is compared, but the log also says when it is high.",
            "Group by curve over the year",
            ("--curve", "month"),
            {"roll_up": replace(plan, curve="month")},
        )
    return None


def _place_offer(roles: Roles, settings: Settings) -> Offer | None:
    if not roles.place or not set(roles.place).isdisjoint(settings.ignore):
        return None
    if not settings.place:
        latitude, longitude = (quoted([name]) for name in roles.place)
        sentence = f"{latitude} and {longitude} say where each row is."
        setting = "place" if set(settings.features) == set(roles.place) else "features"
        flags = "--place", *roles.place
        return Offer(sentence, "Group by location", flags, {setting: roles.place})
    if set(roles.features) == set(roles.place):
        return None
    features = {"features": roles.features}
    return Offer("Distance is in kilometres.", "Group by the other columns", (), features)


def _rate_offer(table: Table, roles: Roles, settings: Settings) -> Offer | None:
    if settings.divisors:
        sentence = f"Features are compared per {quoted(settings.divisors)}."
        return Offer(sentence, "Stop dividing", (), undivided(table, roles, settings))
    if settings.curve or periods_among(settings.features):
        return None
    if not (divisor := _driver(table, roles, settings)):
        return None
    changes = per(table, settings.features, divisor)
    sentence = (
        f"{len(changes['divide_by'])} of the {len(settings.features)} features grow with "
        f"{quoted([divisor])}, so the clusters differ mostly in size."
    )
    return Offer(sentence, f"Compare per {quoted([divisor])}", ("--divide-by", divisor), changes)


def _driver(table: Table, roles: Roles, settings: Settings) -> str | None:
    """The feature to which most others are roughly in proportion."""
    measured = set(named(roles.columns, ColumnKind.MEASUREMENT))
    names = [name for name in settings.features if name in measured][: associations.MOST_COLUMNS]
    if len(names) <= FEWEST_DRIVEN or len(table.frame) < FEWEST_ROWS:
        return None
    cells = np.transpose(associations.sample_of(table, names, drawn_by=2))
    logs = np.ma.log(np.ma.masked_invalid(cells))  # Zeros and blanks are masked.
    best, most = None, 0.0
    for at in np.flatnonzero(~(cells < 0).any(axis=0) & (logs.count(axis=0) >= 0.9 * len(cells))):
        growth, driven = _growth(cells, int(at))
        removed = (1 - (logs - logs[:, [at]]).var(axis=0) / logs.var(axis=0)).filled(0)[driven]
        in_step = np.count_nonzero(growth[driven] < 2 * growth[at])
        is_most = in_step >= max(FEWEST_DRIVEN, 2 * (len(settings.features) - 1) / 3)
        is_close = is_most and np.median(removed) >= REMOVED
        if is_close and growth[at] >= np.log(LEAST_SPAN) and removed.sum() > most:
            best, most = names[at], removed.sum()
    return best


def _growth(cells: Floats, divisor: int) -> tuple[Floats, np.ndarray]:
    """The log of each column's mean where the divisor is large, over that where it is small.

    Also which other columns are amounts that grow at least half as fast as the divisor.
    """
    known = np.ma.masked_invalid(cells)
    is_large = cells[:, divisor] > np.nanmedian(cells[:, divisor])
    growth = np.ma.log(known[is_large].mean(axis=0) / known[~is_large].mean(axis=0)).filled(0)
    is_other = np.arange(len(growth)) != divisor
    return growth, is_other & ~(cells < 0).any(axis=0) & (growth > growth[divisor] / 2)


def per(table: Table, features: Sequence[str], divisor: str) -> dict[str, Any]:
    """The settings that divide the features that grow with it, or else all numbers.

    Left among the features, the divisor would still group by size. So would the few counts in a
    table of averages, such as games played beside figures a game, and a rate of them means nothing.
    """
    numbers = [name for name in features if name != divisor and table.types[name].kind == "number"]
    cells = np.transpose(associations.sample_of(table, [divisor, *numbers], drawn_by=2))
    growing = list(compress(numbers, _growth(cells, 0)[1][1:]))
    counts = [name for name in (divisor, *growing) if is_whole(table.frame[name])]
    is_averaged = divisor not in counts and len(counts) <= FEW_COUNTS * len(growing)
    sizes = {divisor, *counts} if is_averaged else {divisor}
    return {
        "features": tuple(name for name in features if name not in sizes),
        "divide_by": {name: divisor for name in growing or numbers if name not in sizes},
    }


def undivided(table: Table, roles: Roles, settings: Settings) -> dict[str, Any]:
    """The opposite of `per`: no rates, and the guessed features that it would have dropped."""
    kept = [per(table, roles.features, divisor)["features"] for divisor in settings.divisors]
    dropped = [name for name in roles.features if not all(name in names for names in kept)]
    restored = [name for name in dropped if name not in (*settings.features, *settings.ignore)]
    return {"features": (*settings.features, *restored), "divide_by": ()}


def _span(columns: tuple[str, ...]) -> str:
    return f"{quoted(columns[:1])} to {quoted(columns[-1:])}"
