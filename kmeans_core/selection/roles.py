"""The first guess at each column's role: a feature, a label, or neither."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
import pandas as pd

from kmeans_core.selection import whole_numbers
from kmeans_core.selection.amounts import likely_outcomes
from kmeans_core.selection.answers import answer_sets, natural_order
from kmeans_core.selection.associations import NEARLY_ALL, partners
from kmeans_core.selection.surveys import Survey, survey_of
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
from kmeans_core.tables.values import blanked, values_of

CATEGORY_LEVELS = 20
MOST_LEVELS = 50  # Text with this many is a category too, if several rows share each.
RATING_BLOCK = 3
# One or two categories that go along with the measurements, such as a species, are what the
# clusters are checked against. This many that go along with each other describe the rows too.
QUESTIONS = 3
LABELS = 3  # of names and ids, and as many of categories

_OUR_EXPORT = re.compile(r"cluster(_name|_distance|_second|_margin|_note)?(_previous)*")
_RESPONDENT = re.compile(r"(?i)respon(se|dent)[ _]?id")


class Sort(Enum):
    """What a column seems to hold. The value says why it is no feature by default."""

    MEASUREMENT = "a measurement"
    ID = "an id or a row counter"
    COUNTER = "a counter that starts again and again"
    RANK = "a rank, which restates what was ranked"
    NAME = "names or free text"
    CATEGORY = "categories"
    FLAG = "a flag, which would take over the fit"
    CODE = "a code, which would take over the fit"
    YEAR = "a year"
    DATE = "a date"
    CALENDAR = "a day, month or hour on the calendar"
    SPARSE = "more than half blank"
    CONSTANT = "constant or empty"
    RARE = "the same in nearly every row, so it would only cut off a sliver"
    OUTCOME = "an outcome, to compare between the clusters"
    EXPORTED = "the result of an earlier clustering"
    PAPERWORK = "the survey tool's own"
    WEIGHT = "a survey weight"
    TICK_BOX = "a tick box"
    APART = "outside the batteries of questions"


@dataclass(frozen=True)
class Roles:
    features: tuple[str, ...]
    labels: tuple[str, ...]
    orders: tuple[tuple[str, tuple[str, ...]], ...]
    left_out: dict[str, str]  # why each other column is no feature
    joined: tuple[str, ...] = ()  # the flags and categories that are features beside measurements
    survey: Survey = field(default_factory=Survey)
    slips: tuple[str, ...] = ()  # the columns that seem to hold one typing error


def guess_roles(table: Table) -> Roles:
    """Measurements and counts are features, with the flags and categories that go along with them.

    Where fewer than two measurements exist, every flag, code and category steps in.
    """
    if table.flagged:
        table = replace(table, frame=table.frame.drop(table.frame.index[list(table.flagged)]))
    table, slips = whole_numbers.without_slips(table)
    survey = survey_of(table)
    table = blanked(table, survey.codes)
    sorts = {name: _sort(table, name) for name in table.frame.columns}
    sorts |= {n: Sort.PAPERWORK for n in survey.paperwork if not _RESPONDENT.fullmatch(n)}
    sorts |= {name: Sort.TICK_BOX for question in survey.ticks for name in question}
    sorts |= {survey.weight: Sort.WEIGHT} if survey.weight else {}
    # Clusters that were made from an outcome would seem to predict it.
    sorts |= {n: Sort.OUTCOME for n in likely_outcomes(table) if sorts[n] is not Sort.MEASUREMENT}

    def of(*wanted: Sort) -> list[str]:
        return [name for name, sort in sorts.items() if sort in wanted]

    orders = {
        name: order
        for found in answer_sets(table, of(Sort.CATEGORY))
        if len(found.columns) >= RATING_BLOCK and (order := natural_order(found.answers))
        for name in found.columns
    }
    orders |= {n: own for n, own in table.orders.items() if sorts[n] is Sort.CATEGORY}
    ratings = _rating_block(table.frame, of(Sort.CODE, Sort.RANK, Sort.MEASUREMENT))
    sorts |= dict.fromkeys([*orders, *ratings], Sort.MEASUREMENT)
    rare = [name for name in of(Sort.MEASUREMENT) if _is_nearly_constant(table.frame[name])]
    if len(of(Sort.MEASUREMENT)) - len(rare) >= 2:
        sorts |= dict.fromkeys(rare, Sort.RARE)
    measurements, discrete = of(Sort.MEASUREMENT), of(Sort.FLAG, Sort.CODE, Sort.CATEGORY)
    joined: list[str] = []
    if wanted := set(survey.features(measurements)).difference(of(Sort.RARE)):
        sorts |= {name: Sort.APART for name in measurements if name not in wanted}
    elif len(measurements) >= 2:
        joined = _informative(table, discrete, of(Sort.FLAG), measurements)
        wanted = {*measurements, *joined}
    elif measurements and len(discrete) < 2:
        wanted = set(of(Sort.MEASUREMENT, Sort.FLAG, Sort.CODE))
    else:
        wanted = {*measurements, *discrete}
    wanted.update(survey.boxes)
    features = [name for name in sorts if name in wanted]
    if len(features) < 2 and len(of(Sort.RANK)) >= 2:
        features = of(Sort.MEASUREMENT, Sort.RANK)
    last_resorts = of(Sort.YEAR, Sort.DATE, Sort.CALENDAR, Sort.SPARSE, Sort.RANK)
    features = features or last_resorts or of(Sort.OUTCOME) or of(Sort.ID, Sort.COUNTER)
    # The first label stands for its row, so the column that tells most rows apart leads. A name
    # says more than an id, even if a few rows share one.
    glance = table.frame.head(GLANCE)
    names = sorted(
        of(Sort.NAME) + of(Sort.ID),
        key=lambda name: -glance[name].nunique() * (1.1 if sorts[name] is Sort.NAME else 1),
    )
    labels = names[:LABELS] + [name for name in of(Sort.CATEGORY) if name not in features][:LABELS]
    return Roles(
        tuple(features),
        tuple(name for name in labels if name not in features),
        tuple(orders.items()),
        {name: sort.value for name, sort in sorts.items() if name not in features},
        tuple(name for name in joined if name not in survey.boxes),
        survey,
        slips,
    )


def _informative(
    table: Table, discrete: list[str], flags: list[str], measurements: list[str]
) -> list[str]:
    """The flags, codes and categories that deserve a place beside the measurements."""
    if not flags and len(discrete) < min(QUESTIONS, len(measurements)):
        return []
    found = partners(table, discrete, measurements)
    together = sum(not set(others).isdisjoint(discrete) for others in found.values())
    if together >= QUESTIONS or len(found) >= len(measurements):
        return list(found)
    return [name for name in found if name in flags]


def _sort(table: Table, name: str) -> Sort:
    column, kind = table.frame[name], table.types[name].kind
    if _OUR_EXPORT.fullmatch(name):
        return Sort.EXPORTED
    if kind == "text":
        if has_more_levels(column, 2 * MOST_LEVELS) or looks_like_id(name, column):
            return Sort.NAME
        levels = len(values_of(column).levels or ())
        most = np.clip(len(column) // 3, CATEGORY_LEVELS, MOST_LEVELS)
        if levels > most or levels == len(column):
            return Sort.NAME
        return Sort.CATEGORY if levels > 1 else Sort.CONSTANT
    if is_constant(values_of(column).numbers):
        return Sort.CONSTANT
    if kind != "number":
        return Sort.DATE if kind == "date" else Sort.FLAG
    if is_whole(column) and whole_numbers.is_date(name, column):
        return Sort.DATE
    if looks_like_id(name, column):
        return Sort.ID
    if 2 * column.count() < len(column):
        return Sort.SPARSE
    return _whole_sort(name, column) if is_whole(column) else Sort.MEASUREMENT


def _whole_sort(name: str, column: pd.Series) -> Sort:
    low, high = column.min(), column.max()
    words = name_words(name)
    earliest = 1000 if "year" in words and not LINKS.intersection(words[-2:-1]) else 1900
    if low >= earliest and high <= 2100:
        return Sort.YEAR
    if (low, high) == (0, 1):
        return Sort.FLAG
    if whole_numbers.is_calendar_part(name, column):
        return Sort.CALENDAR
    if whole_numbers.is_rank(name, column):
        return Sort.RANK
    if whole_numbers.is_counter(column):
        return Sort.COUNTER
    coded = is_coded(column) and not whole_numbers.is_count(name, column)
    return Sort.CODE if coded else Sort.MEASUREMENT


def _is_nearly_constant(column: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(column):
        return False
    numbers = values_of(column).numbers
    # A value this common is the median of rows spread over the table, in any order of the rows.
    spread = numbers[:: len(numbers) // GLANCE + 1]
    usual = np.sort(spread)[np.count_nonzero(~np.isnan(spread)) // 2]
    return bool(np.count_nonzero(numbers == usual) > NEARLY_ALL * column.count())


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
