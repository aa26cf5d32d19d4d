"""The first guess at each column's role: a feature, a label, or neither."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from kmeans_core.advice.answers import answer_sets, natural_order
from kmeans_core.tables.table import Table
from kmeans_core.tables.traits import (
    GLANCE,
    LINKS,
    has_more_levels,
    is_coded,
    is_constant,
    is_whole,
    looks_like_id,
    name_words,
)
from kmeans_core.tables.values import values_of

CATEGORY_LEVELS = 20
RATING_BLOCK = 3
LABELS = 3  # of names and ids, and as many of categories

_OUR_EXPORT = re.compile(r"cluster(_name|_distance|_second|_margin|_note)?(_previous)*")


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
    if not is_whole(column):
        return Sort.MEASUREMENT
    low, high = column.min(), column.max()
    words = name_words(name)
    earliest = 1000 if "year" in words and not LINKS.intersection(words[-2:-1]) else 1900
    if low >= earliest and high <= 2100:
        return Sort.YEAR
    if (low, high) == (0, 1):
        return Sort.FLAG
    return Sort.CODE if is_coded(column) else Sort.MEASUREMENT


def _rating_block(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """Whole-number columns that share one short scale, such as 1 to 5."""
    tops = {}
    for name in names:
        low, high = frame[name].min(), frame[name].max()
        if low >= -5 and low + 2 <= high <= 10 and is_whole(frame[name]):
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
