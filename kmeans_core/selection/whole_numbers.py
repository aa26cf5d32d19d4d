"""Whole numbers that measure nothing (dates, ranks, counters), and small ones that do (counts)."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kmeans_core.tables.table import Table
from kmeans_core.tables.traits import GLANCE, LINKS, is_whole, name_words

SLIP, SLIP_ROWS = 50, 10  # One value this many times any other, among this many, is mistyped.
SHORTEST_COUNTER = 8  # A shorter one has so few values that it is taken for a code.

_CALENDAR = {
    **dict.fromkeys(["day", "day of month", "day of the month", "dayofmonth", "dom"], 31),
    **dict.fromkeys(["weekday", "day of week", "day of the week", "dayofweek", "dow"], 7),
    "day of year": 366,
    "week": 53,
    "week of year": 53,
    "month": 12,
    "quarter": 4,
    "hour": 24,
    "hour of day": 24,
}
_SPANS = LINKS | {"to", "since", "until", "last", "this", "past", "previous", "first", "next", "in"}
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthdate"}
_RANK_WORDS = {"rank", "rk", "ranking"}
_COUNT_WORDS = {"count", "number", "num", "n", "nb", "children", "people", "size", "qty"}
_CODE_WORDS = {"type", "code", "class", "category", "status", "group", "region", "segment", "zone"}
_PLURAL = re.compile(r"\w{2,}[^isu]s")
_COMPACT_DATE = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-4])([0-5]\d){0,2})?)?"
)


def without_slips(table: Table) -> tuple[Table, tuple[str, ...]]:
    """With typing errors blank, lest one hide a year or a rating; and the columns that had one."""
    frame, names = table.frame.copy(deep=False), []
    for name, column in table.frame.items():
        if table.types[name].kind == "number" and len(column) >= SLIP_ROWS and is_whole(column):
            large = column > column.max() / SLIP
            is_code = f"{column.max():.0f}".startswith("99")  # for no answer
            if large.sum() == 1 and not is_code and (column > 0).sum() >= SLIP_ROWS // 2:
                frame[name] = column.mask(large)
                names.append(name)
    return replace(table, frame=frame), tuple(names)


def is_date(name: str, column: pd.Series) -> bool:
    """True for 202401, 20240130 or 2024013023, and for a day count under a date's name."""
    words, low, high = name_words(name), column.min(), column.max()
    # "Spend to date" and "days since date" are amounts.
    if low >= 1000 and _DATE_WORDS.intersection(words) and not _SPANS.intersection(words[:-1]):
        return True
    if not all(_COMPACT_DATE.fullmatch(f"{value:.0f}") for value in (low, high)):
        return False
    sample = np.sort(column.dropna().unique())
    sample = sample[:: len(sample) // GLANCE + 1]
    return all(_COMPACT_DATE.fullmatch(f"{value:.0f}") for value in sample)


def is_calendar_part(name: str, column: pd.Series) -> bool:
    """True for a day of the month, a month or an hour, but not for "visits last month"."""
    words = name_words(name)
    if words[-1] in ("number", "num", "no", "nr"):
        words = words[:-1]
    for start in range(len(words)):
        if top := _CALENDAR.get(" ".join(words[start:])):
            counts_within = bool(_SPANS.intersection(words[:start][-1:]))
            return not counts_within and bool(column.min() >= 0 and column.max() <= top)
    return False


def is_rank(name: str, column: pd.Series) -> bool:
    return bool(_RANK_WORDS.intersection(name_words(name)) and column.min() >= 0)


def is_counter(column: pd.Series) -> bool:
    """True for 1, 2, 3… that starts again and again, in whatever order the rows now are.

    Each run holds every value up to its length. So no value is commoner than the one before it,
    and most are exactly as common, which chance never brings about.
    """
    low, high = column.min(), column.max()
    if low not in (0, 1) or not SHORTEST_COUNTER <= high - low + 1 <= column.count() - 2:
        return False
    tallies = np.bincount(column.dropna().to_numpy(np.int64) - int(low))
    falls = -np.diff(tallies)
    repeated = tallies[SHORTEST_COUNTER // 2] > 1
    return bool(repeated and falls.min() >= 0 and np.mean(falls == 0) >= 0.5)


def is_count(name: str, column: pd.Series) -> bool:
    """Whether a few small whole numbers count something. Counts start at 0, and codes at 1."""
    words = name_words(name)
    if column.min() < 0 or _CODE_WORDS.intersection(words) or column.nunique() < 3:
        return False
    named = _COUNT_WORDS.intersection(words) or _PLURAL.fullmatch(words[-1])
    return bool(named or column.min() == 0)
