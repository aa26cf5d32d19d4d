"""The first guess at each column's role: a feature, a label, or neither."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from kmeans_core.tables.answers import answer_sets, natural_order
from kmeans_core.tables.table import Table
from kmeans_core.tables.values import values_of
from kmeans_core.tables.weighted import Floats

GLANCE = 2_000  # Rows that settle most questions without a pass over the whole column.
FEW_LEVELS = 7
CATEGORY_LEVELS = 20
RATING_BLOCK = 3
LABELS = 3  # of names and ids, and as many of categories

_OUR_EXPORT = re.compile(r"cluster(_name|_distance|_second|_margin|_note)?(_previous)*")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_ID_WORDS = {"id", "uid", "uuid", "zip", "zipcode", "postcode", "fips", "sku", "ean", "isbn"}
_ID_ENDINGS = {"code", "phone", "key"}
_GLUED_ID = re.compile(r"\w{2,}id")  # as in "userid"
_ENDS_IN_ID = re.compile(r"(aid|bid|acid|valid|solid|humid|lipid|rapid|grid|hybrid|oid|[lq]uid)$")
_LINKS = {"of", "on", "by", "per", "via", "a", "each"}  # "Minutes on phone" is an amount.
_UNNAMED_FIRST = {"Column 1", "Unnamed: 0", "X", "...1"}
_SERIAL_ENDINGS = {"no", "nr", "num", "number", "#", "row", "rownames", "serial"}


class Sort(Enum):
    """What a column seems to hold. The value says why it is no feature by default."""

    MEASUREMENT = "a measurement"
    ID = "an id or a row counter"
    NAME = "names or free text"
    CATEGORY = "categories"
    FLAG = "a flag, which would take over the fit"
    CODE = "a code, which would take over the fit"
    YEAR = "a year"
    DATE = "a date"
    SPARSE = "more than half blank"
    CONSTANT = "constant or empty"
    EXPORTED = "the result of an earlier clustering"


@dataclass(frozen=True)
class Roles:
    features: tuple[str, ...]
    labels: tuple[str, ...]
    orders: tuple[tuple[str, tuple[str, ...]], ...]
    left_out: dict[str, str]  # why each other column is no feature


def guess_roles(table: Table) -> Roles:
    """Measurements are features. Only where fewer than two exist do other columns step in."""
    sorts = {name: _sort(table, name) for name in table.frame.columns}

    def of(*wanted: Sort) -> list[str]:
        return [name for name, sort in sorts.items() if sort in wanted]

    orders = {
        name: order
        for found in answer_sets(table, of(Sort.CATEGORY))
        if len(found.columns) >= RATING_BLOCK and (order := natural_order(found.answers))
        for name in found.columns
    }
    ratings = _rating_block(table.frame, of(Sort.CODE, Sort.MEASUREMENT))
    sorts |= dict.fromkeys([*orders, *ratings], Sort.MEASUREMENT)
    features = of(Sort.MEASUREMENT)
    if len(features) < 2:
        features = of(Sort.MEASUREMENT, Sort.CODE, Sort.FLAG)
    features = features or of(Sort.CATEGORY, Sort.YEAR, Sort.DATE, Sort.SPARSE) or of(Sort.ID)
    # The first label stands for its row, so the column that tells most rows apart leads. A name
    # says more than an id, even if a few rows share one.
    glance = table.frame.head(GLANCE)
    names = sorted(
        of(Sort.NAME) + of(Sort.ID),
        key=lambda name: -glance[name].nunique() * (1.1 if sorts[name] is Sort.NAME else 1),
    )
    labels = names[:LABELS] + of(Sort.CATEGORY)[:LABELS]
    return Roles(
        tuple(features),
        tuple(name for name in labels if name not in features),
        tuple(orders.items()),
        {name: sort.value for name, sort in sorts.items() if name not in features},
    )


def is_constant(numbers: Floats) -> bool:
    """True if the values differ by rounding at the most, however small they are."""
    low, high = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    return not high / 2 - low / 2 > np.spacing(max(abs(low), abs(high)))


def looks_like_id(name: str, column: pd.Series) -> bool:
    """True for ids, row counters and names: values that tell rows apart but measure nothing."""
    if pd.api.types.is_string_dtype(column):
        return len(column) >= 8 and bool(column.nunique() > 0.9 * column.count())
    if not pd.api.types.is_numeric_dtype(column) or not _is_whole(column):
        return False
    words = _words(name)
    last = "" if _LINKS.intersection(words[-2:-1]) else words[-1]
    glued = _GLUED_ID.fullmatch(last) and not _ENDS_IN_ID.search(last)
    if {words[0], last} & _ID_WORDS or last in _ID_ENDINGS or glued:
        return True
    if not (column.head(GLANCE).dropna().is_unique and column.dropna().is_unique):
        return False
    count, low, high = int(column.count()), float(column.min()), float(column.max())
    span = high - low + 1
    counts_rows = span == count and (count >= 12 or words in (["index"], ["column"]))
    # The row numbers that pandas and R write keep their gaps when rows were filtered out.
    counts_rows |= name in _UNNAMED_FIRST and count >= 8 and column.is_monotonic_increasing
    # Measurements this crowded would repeat a value, as birthdays do in a crowd.
    too_crowded = count**2 / (2 * span) > 20
    # "No." also heads counts, but those differ in length and spread far wider than the rows.
    serial = len(f"{low:.0f}") == len(f"{high:.0f}") or span <= 20 * count
    return counts_rows or too_crowded or (serial and last in _SERIAL_ENDINGS)


def skewed(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """The amounts with a long upper tail, which a log transform would suit."""
    sample = table.frame.iloc[:: max(1, len(table.frame) // 20_000)]
    return tuple(
        name
        for name in names
        if table.types[name].kind == "number"
        and sample[name].skew() > 1.5
        and sample[name].nunique() > CATEGORY_LEVELS
    )


def _sort(table: Table, name: str) -> Sort:
    column, kind = table.frame[name], table.types[name].kind
    if _OUR_EXPORT.fullmatch(name):
        return Sort.EXPORTED
    if kind == "text":
        if has_more_levels(column, 2 * CATEGORY_LEVELS) or looks_like_id(name, column):
            return Sort.NAME
        levels = len(values_of(column).levels or ())
        if levels > CATEGORY_LEVELS or levels == len(column):
            return Sort.NAME
        return Sort.CATEGORY if levels > 1 else Sort.CONSTANT
    if is_constant(values_of(column).numbers):
        return Sort.CONSTANT
    if kind != "number":
        return Sort.DATE if kind == "date" else Sort.FLAG
    if looks_like_id(name, column):
        return Sort.ID
    if 2 * column.count() < len(column):
        return Sort.SPARSE
    if not _is_whole(column):
        return Sort.MEASUREMENT
    low, high = column.min(), column.max()
    words = _words(name)
    earliest = 1000 if "year" in words and not _LINKS.intersection(words[-2:-1]) else 1900
    if low >= earliest and high <= 2100:
        return Sort.YEAR
    if (low, high) == (0, 1):
        return Sort.FLAG
    return Sort.CODE if is_coded(column) else Sort.MEASUREMENT


def is_coded(column: pd.Series) -> bool:
    """True for whole numbers with a few levels, each of which several rows share."""
    return not has_more_levels(column, min(FEW_LEVELS, column.count() // 3)) and _is_whole(column)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [""]


def _is_whole(column: pd.Series) -> bool:
    if pd.api.types.is_integer_dtype(column):
        return True
    numbers = values_of(column).numbers
    return not any((part % 1 > 0).any() for part in (numbers[:GLANCE], numbers))


def has_more_levels(column: pd.Series, levels: int) -> bool:
    return bool(column.head(GLANCE).nunique() > levels or column.nunique() > levels)


def _rating_block(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """Whole-number columns that share one short scale, such as 1 to 5."""
    tops = {}
    for name in names:
        low, high = frame[name].min(), frame[name].max()
        if low >= -5 and low + 2 <= high <= 10 and _is_whole(frame[name]):
            tops[name] = high
    block: list[str] = []
    for top, count in Counter(tops.values()).items():
        # Unrelated codes often share a top of 2 or 3, so such a scale takes more columns.
        if count >= (RATING_BLOCK if top > 3 else RATING_BLOCK + 2):
            members = [frame.columns.get_loc(name) for name in tops if tops[name] == top]
            # A question amid the others that nobody gave top marks is on the scale too.
            around = frame.columns[max(0, members[0] - 1) : members[-1] + 2]
            inside = frame.columns[members[0] : members[-1] + 1]
            block += [name for name in inside if tops.get(name, np.inf) <= top]
            block += [name for name in around if tops.get(name) == top - 1 > 3]
    return block
