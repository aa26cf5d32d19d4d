"""Reading amounts that are written in parts: 1:22:47 as seconds, and 5'11" as inches."""

import re
import string
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.numbers import narrowest
from kmeans_core.tables.reading.strings import (
    Typed,
    account_for_rest,
    fields_by_form,
    holds,
    matches,
    sample,
)
from kmeans_core.tables.table import ColumnType

FRACTION = r"(?:[.,]\d+)?"
AMOUNT = rf"\d+{FRACTION}"
FEET, INCHES = "(?:['′’]|ft\\.?|feet)", "(?:[\"″”]|''|in\\.?|inch(?:es)?)"
# The size of each part, in its column's unit.
PART_SIZES = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "feet": 12, "inches": 1}
LASTS = re.compile(
    r"(?i)durat|dauer|dur[ée]e|elapsed|length|total|spent|sleep|talk|pace|chip|hours|\bav[eg]"
)
# Most of what happens by the clock happens after six, and most timed things take less.
MORNING = 6


@dataclass(frozen=True)
class Compound:
    unit: str
    signs: str  # a column that has none of these is not looked at further
    telling: str  # cells that can be nothing else; one must be there for the rest to count
    forms: tuple[str, ...]
    note: str


DURATION = Compound(
    "s",
    ":hmsHMS",
    rf"(?i)^-?(?:\d+ days?,? )?\d+(?::[0-5]\d){{1,2}}{FRACTION}$"
    rf"|^p?(?:\d+ ?[dhm][a-z]*[ ,]*){{1,3}}{AMOUNT} ?[hms][a-z]*$|^p(?:\d+d)?t\d[\d.hms]+$",
    (
        rf"(?i)^(?P<minus>-)?(?:(?P<days>\d+) days?,? )?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
        rf":(?P<seconds>[0-5]\d{FRACTION})$",
        rf"^(?P<minus>-)?(?P<minutes>\d+):(?P<seconds>[0-5]\d{FRACTION})$",
        rf"(?i)^p?(?:(?P<days>{AMOUNT}) ?d(?:ays?)?)?[ ,t]*"
        rf"(?:(?P<hours>{AMOUNT}) ?h(?:ours?|rs?)?)?[ ,]*"
        rf"(?:(?P<minutes>{AMOUNT}) ?m(?:ins?|inutes?)?)?[ ,]*"
        rf"(?:(?P<seconds>{AMOUNT}) ?s(?:ecs?|econds?)?)?$",
        r"^(?P<seconds>0)$",
    ),
    "holds durations, which were read as seconds",
)
LENGTH = Compound(
    "in",
    "'\"′’″”f",
    rf"^{AMOUNT} ?(?:[\"″”]|'')$|^\d ?{FEET}[ -]*(?:0?\d|1[01]){FRACTION} ?{INCHES}?$"
    rf"|^{AMOUNT}['′’]$",
    (
        rf"^(?P<feet>\d+) ?{FEET}[ -]*(?P<inches>(?:0?\d|1[01]){FRACTION}) ?{INCHES}?$",
        rf"^(?P<inches>{AMOUNT}) ?{INCHES}?$",
        rf"^(?P<feet>{AMOUNT}) ?{FEET}$",
    ),
    "has marks for feet or inches, and was read as inches",
)
COMPOUNDS = (DURATION, LENGTH)


def compound_in(some: pa.Array) -> Compound | None:
    """The kind of compound amount that a sample of filled cells is mostly made of."""
    for compound in COMPOUNDS if holds(some, string.digits) else ():
        if holds(some, compound.signs) and (telling := matches(some, compound.telling)).any():
            fits = np.logical_or.reduce([matches(some, form) for form in compound.forms])
            bare = matches(some, rf"^{AMOUNT}$")
            if fits.mean() >= 0.4 and telling.sum() >= bare.sum():
                return compound
    return None


def read_compound(cells: pa.Array, compound: Compound) -> Typed:
    encoded = cells.dictionary_encode()
    totals = np.full(len(encoded.dictionary), np.nan)
    for places, fields in fields_by_form(encoded.dictionary, compound.forms):
        parts = [_amounts(fields[p]) * size for p, size in PART_SIZES.items() if p in fields]
        total = np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
        negative = fields["minus"].is_valid().to_numpy(False) if "minus" in fields else False
        totals[places] = np.where(negative, -total, total)
    typed = Typed(narrowest(totals).take(encoded.indices), ColumnType("number", unit=compound.unit))
    typed.notes.append(compound.note)
    if compound is DURATION and matches(sample(cells), r"^\d+:\d\d$").all():
        typed.notes.append("has one colon, taken to stand between minutes and seconds")
    return account_for_rest(typed, cells)


def are_times_of_day(some: pa.Array, name: str) -> bool:
    """09:30 may be a time or a duration. Nothing but the heading and the hours can tell."""
    clock = some.filter(matches(some, r"^\d+:\d\d"))
    if not len(clock) or LASTS.search(name) or matches(clock, r"^\d+:\d\d[.,]").any():
        return False
    hours = np.array([int(text.partition(":")[0][:9]) for text in clock.to_pylist()])
    return bool(hours.max() < 24 and np.median(hours) >= MORNING)


def _amounts(texts: pa.Array) -> np.ndarray:
    return np.asarray(pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy(False))
