"""What a column's name and values show: constant, whole, coded, or an id."""

import re

import numpy as np
import pandas as pd

from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import values_of

GLANCE = 2_000  # Rows that settle most questions without a pass over the whole column.
FEW_LEVELS = 7
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_ID_WORDS = {"id", "uid", "uuid", "zip", "zipcode", "postcode", "fips", "sku", "ean", "isbn"}
_ID_ENDINGS = {"code", "phone", "key"}
_GLUED_ID = re.compile(r"\w{2,}id")  # as in "userid"
_ENDS_IN_ID = re.compile(r"(aid|bid|acid|valid|solid|humid|lipid|rapid|grid|hybrid|oid|[lq]uid)$")
LINKS = {"of", "on", "by", "per", "via", "a", "each"}  # "Minutes on phone" is an amount.
_UNNAMED_FIRST = {"Column 1", "Unnamed: 0", "X", "...1"}
_SERIAL_ENDINGS = {"no", "nr", "num", "number", "#", "row", "rownames", "serial"}


def is_constant(numbers: Floats) -> bool:
    """True if the values differ by rounding at the most, however small they are."""
    low, high = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    return not high / 2 - low / 2 > np.spacing(max(abs(low), abs(high)))


def looks_like_id(name: str, column: pd.Series) -> bool:
    """True for ids, row counters and names: values that tell rows apart but measure nothing."""
    if pd.api.types.is_string_dtype(column):
        return len(column) >= 8 and bool(column.nunique() > 0.9 * column.count())
    if not pd.api.types.is_numeric_dtype(column) or not is_whole(column):
        return False
    words = name_words(name)
    last = "" if LINKS.intersection(words[-2:-1]) else words[-1]
    glued = _GLUED_ID.fullmatch(last) and not _ENDS_IN_ID.search(last)
    if {words[0], last} & _ID_WORDS or last in _ID_ENDINGS or glued:
        return True
    is_unique = column.head(GLANCE).dropna().is_unique and column.dropna().is_unique
    if not is_unique and last not in _SERIAL_ENDINGS:
        return False
    count, low, high = int(column.count()), float(column.min()), float(column.max())
    is_even_length = len(f"{low:.0f}") == len(f"{high:.0f}")
    if not is_unique:  # An order's number stands on each of its lines.
        return is_even_length and low >= 1000
    span = high - low + 1
    counts_rows = span == count and (count >= 12 or words in (["index"], ["column"]))
    # The row numbers that pandas and R write keep their gaps when rows were filtered out.
    counts_rows |= name in _UNNAMED_FIRST and count >= 8 and column.is_monotonic_increasing
    # Measurements this crowded would repeat a value, as birthdays do in a crowd.
    too_crowded = count**2 / (2 * span) > 20
    # Nothing is measured to ten digits of which only the last few differ.
    too_crowded |= count > 2 and low >= 1e9 and span < low / 1e5
    # "No." also heads counts, but those differ in length and spread far wider than the rows.
    serial = is_even_length or span <= 20 * count
    return counts_rows or too_crowded or (serial and last in _SERIAL_ENDINGS)


def is_coded(column: pd.Series) -> bool:
    """True for whole numbers with a few levels, each of which several rows share."""
    return not has_more_levels(column, min(FEW_LEVELS, column.count() // 3)) and is_whole(column)


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [""]


def is_whole(column: pd.Series) -> bool:
    if pd.api.types.is_integer_dtype(column):
        return True
    numbers = values_of(column).numbers
    return not any((part % 1 > 0).any() for part in (numbers[:GLANCE], numbers))


def has_more_levels(column: pd.Series, levels: int) -> bool:
    return bool(column.head(GLANCE).nunique() > levels or column.nunique() > levels)
