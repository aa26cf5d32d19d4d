"""Other ways to group a table, offered only where it calls for them: by curve, place or rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection import associations
from kmeans_core.selection.classifier import ColumnKind, named
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.statistics import Floats, Mask
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import is_whole

FEWEST_DRIVEN, FEWEST_ROWS = 3, 30  # the fewest features that grow with a divisor, and rows
# The share of the variance of a column's logs that dividing must remove. At a quarter, the two
# correlate at 0.5 or more, which Cohen calls large, and are roughly in proportion.
REMOVED = 0.25
FEW_COUNTS = 1 / 8  # If at most this share of growing columns is whole, the rest are averages.
LEAST_SPAN = 2  # A divisor's upper half averages this many times its lower, or size hardly varies.


@dataclass(frozen=True)
class Offer:
    """A sentence on how the rows are compared, and a button that compares them another way."""

    sentence: str
    label: str  # of its button
    flags: tuple[str, ...]  # the command's equivalent; empty for an offer that switches back
    changes: Mapping[str, Any] = field(hash=False)  # to the settings


def offers(table: Table, roles: Roles, settings: Settings) -> list[Offer]:
    """What these settings call for. The table is the one clustered, and the roles describe it."""
    curve, place = _curve_offer(roles, settings), _place_offer(roles, settings)
    return [offer for offer in (curve, place, _rate_offer(table, roles, settings)) if offer]


def _curve_offer(roles: Roles, settings: Settings) -> Offer | None:
    if settings.curve:
        sentence = "Curves are compared by shape, whatever their size."
        return Offer(sentence, "Compare by level", (), {"curve": ()})
    measured = named(roles.columns, ColumnKind.MEASUREMENT)
    if (periods := periods_among(settings.features)) and set(periods.columns) <= set(measured):
        sentence = f"{periods.span} are compared by level, so size counts most."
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
    cells = associations.sample_of(table, names, drawn_by=2)
    logs = np.ma.log(np.ma.masked_invalid(cells))  # Zeros and blanks are masked.
    is_positive = ~(cells < 0).any(axis=0) & (logs.count(axis=0) >= 0.9 * len(cells))
    enough = max(FEWEST_DRIVEN, 2 * (len(settings.features) - 1) / 3)
    gains = {}  # by possible divisor, the variance that it removes in all
    for at in np.flatnonzero(is_positive).tolist():
        growth, driven = _growth(cells, at)
        removed = (1 - (logs - logs[:, [at]]).var(axis=0) / logs.var(axis=0)).filled(0)[driven]
        in_step = np.count_nonzero(growth[driven] < 2 * growth[at])
        is_driver = in_step >= enough and np.median(removed) >= REMOVED
        if is_driver and growth[at] >= np.log(LEAST_SPAN) and removed.sum() > 0:
            gains[names[at]] = removed.sum()
    return max(gains, key=gains.__getitem__, default=None)


def _growth(cells: Floats, divisor: int) -> tuple[Floats, Mask]:
    """Each column's growth, and which others are amounts with over half the divisor's growth.

    Growth is the log of the column's mean where the divisor is large over that where it is small.
    """
    known = np.ma.masked_invalid(cells)
    is_large = cells[:, divisor] > np.nanmedian(cells[:, divisor])
    growth = np.ma.log(known[is_large].mean(axis=0) / known[~is_large].mean(axis=0)).filled(0)
    is_other = np.arange(len(growth)) != divisor
    return growth, is_other & ~(cells < 0).any(axis=0) & (growth > growth[divisor] / 2)


def per(table: Table, features: Sequence[str], divisor: str) -> dict[str, Any]:
    """The changes that divide the features that grow with the divisor, or else all numbers.

    Left among the features, the divisor would still group by size. So would the few counts in a
    table of averages, such as games played beside figures a game, and a rate of them means nothing.
    """
    numbers = [name for name in features if name != divisor and table.types[name].kind == "number"]
    cells = associations.sample_of(table, [divisor, *numbers], drawn_by=2)
    _, is_driven = _growth(cells, 0)
    growing = list(compress(numbers, is_driven[1:]))
    counts = [name for name in (divisor, *growing) if is_whole(table.frame[name])]
    is_averaged = divisor not in counts and len(counts) <= FEW_COUNTS * len(growing)
    sizes = {divisor, *counts} if is_averaged else {divisor}
    return {
        "features": tuple(name for name in features if name not in sizes),
        "divide_by": {name: divisor for name in growing or numbers if name not in sizes},
    }


def undivided(table: Table, roles: Roles, settings: Settings) -> dict[str, Any]:
    """The opposite of `per`: no rates, and the guessed features that it would have dropped."""
    left = [per(table, roles.features, divisor)["features"] for divisor in settings.divisors]
    dropped = [name for name in roles.features if not all(name in names for names in left)]
    restored = [name for name in dropped if name not in (*settings.features, *settings.ignore)]
    return {"features": (*settings.features, *restored), "divide_by": ()}
