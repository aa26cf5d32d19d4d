"""What each column is, why, and whether that is in doubt.

Values decide. Where they allow two readings, a whole word of the name breaks the tie.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from itertools import chain, compress, pairwise
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from kmeans_core.selection import associations
from kmeans_core.selection.amounts import AMOUNT_WORDS, has_word, likely_outcomes
from kmeans_core.selection.surveys import LONGEST_SCALE, Survey, survey_of
from kmeans_core.tables import traits
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import FEW_LEVELS, GLANCE, has_more_levels, name_words
from kmeans_core.tables.values import blanked, values_of, without_flagged

CATEGORY_LEVELS = 20  # Text with up to this many different values is a category.
MOST_LEVELS = 50  # Text with up to this many values is a category too, if they average 3 rows.
# A value this many times any other is taken for a typo, in a column of at least this many rows.
TYPO_FACTOR, TYPO_ROWS = 50, 10
ID_DIGITS = 6  # the fewest digits of a fixed-length id; unrounded amounts this long vary in length
SHORTEST_COUNTER = 8  # the fewest values in a counter; a column with fewer is taken for a code
STRONG = 0.5  # Cohen's large correlation, which an id or a code does not have with a measurement

_OUR_EXPORT = re.compile(
    r"cluster(_name|_distance|_second|_margin|_note|_probability)?(_previous)*"
)
_RESPONDENT = re.compile(r"(?i)respon(se|dent)[ _]?id")
_COMPACT_DATE = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-4])([0-5]\d){0,2})?)?"
)
# The least and the greatest value of months, days, hours and weeks.
_CYCLES = {(1, 12), (1, 31), (0, 23), (1, 52), (1, 53)}
_CALENDAR = {"day": 31, "weekday": 7, "week": 53, "month": 12, "quarter": 4, "hour": 24}
# Before a date's or a period's word, these make it an amount: "spend to date", "visits last month".
_SPANS = {"to", "since", "until", "last", "this", "past", "next", "in", "a", "per", "each", "/"}
_COUNT_WORDS = {"count", "number", "num", "n", "nb", "children", "people", "size", "qty"}
_CODE_WORDS = {"type", "class", "category", "status", "group", "region", "segment", "zone", "year"}
_PLURAL = re.compile(r"\w{2,}[^isu]s")
_WEIGHT_WORDS = {"weight", "wght", "wgt", "wt", "gewicht", "poids", "pond", "peso", "pondération"}
_LATITUDE = {"lat", "latitude", "latitud", "latitudine", "breite", "breitengrad", "纬度"}
_LONGITUDE = {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad", "经度"}


class ColumnKind(Enum):
    """What a column holds, in words for the screen."""

    MEASUREMENT = "a measurement"
    RATING = "a rating"
    ID = "an id or a row counter"
    COUNTER = "a counter that starts again and again"
    RANK = "a rank, which restates what was ranked"
    NAME = "names or free text"
    CATEGORY = "categories"
    FLAG = "a flag"
    CODE = "a code"
    YEAR = "a year"
    DATE = "a date"
    CALENDAR = "a day, month or hour on the calendar"
    LATITUDE = "a latitude"
    LONGITUDE = "a longitude"
    SPARSE = "more than half blank"
    CONSTANT = "constant or empty"
    OUTCOME = "an outcome, to compare between the clusters"
    EXPORTED = "the result of an earlier clustering"
    PAPERWORK = "the survey tool's own"
    WEIGHT = "a survey weight"
    TICK_BOX = "a tick box"


MEASURED = ColumnKind.MEASUREMENT, ColumnKind.RATING


@dataclass(frozen=True)
class Column:
    """What one column is taken to be."""

    kind: ColumnKind
    evidence: str = ""  # a sentence on why it is taken to be that kind
    doubt: str = ""  # a sentence on what else it may be; empty if it is clear
    has_typo: bool = False  # whether one value seems mistyped


_CLASSIFIED: WeakKeyDictionary[Table, tuple[Mapping[str, Column], Survey]] = WeakKeyDictionary()


def classify(table: Table) -> tuple[Mapping[str, Column], Survey]:
    """What each column is, and the table's survey structure. The result is cached per table."""
    if table not in _CLASSIFIED:
        _CLASSIFIED[table] = _classified(without_flagged(table))
    return _CLASSIFIED[table]


@np.errstate(over="ignore", invalid="ignore")  # Figures that overflow pass no test.
def _classified(table: Table) -> tuple[Mapping[str, Column], Survey]:
    table, mistyped = _without_typos(table)
    survey = survey_of(table)
    table = blanked(table, survey.codes)
    columns = {name: _by_itself(table, name) for name in table.types}
    columns |= _keys(table, columns) | _measured_after_all(table, columns)
    columns |= _place(table, named(columns, ColumnKind.MEASUREMENT))
    columns |= _in_survey(table, survey, columns)
    for name in likely_outcomes(table):
        if columns[name].kind not in MEASURED:
            columns[name] = Column(ColumnKind.OUTCOME, "It has two values, and its name says so.")
    for name, codes in survey.possible_codes.items():
        doubt = f"Is {quoted(codes)} an answer, or does it stand for none?"
        columns[name] = replace(columns[name], doubt=doubt)
    for name in mistyped:
        doubt = f"One value is over {TYPO_FACTOR} times any other. Is it a typing error?"
        columns[name] = replace(columns[name], doubt=doubt, has_typo=True)
    # A weight that is in no doubt comes first.
    weight = min(named(columns, ColumnKind.WEIGHT), key=lambda n: columns[n].doubt, default=None)
    return columns, replace(survey, weight=weight)


def named(columns: Mapping[str, Column], *kinds: ColumnKind) -> list[str]:
    """The columns of these kinds, in the table's order."""
    return [name for name, column in columns.items() if column.kind in kinds]


def _without_typos(table: Table) -> tuple[Table, list[str]]:
    """The table with typos blanked, as one could hide a year or a rating, and their columns."""
    frame, names = table.frame.copy(deep=False), []
    for name, column in table.frame.items():
        is_number = table.types[name].kind == "number"
        if is_number and len(column) >= TYPO_ROWS and traits.is_whole(column):
            large = column > column.max() / TYPO_FACTOR
            is_code = f"{column.max():.0f}".startswith("99")  # for no answer
            if large.sum() == 1 and not is_code and (column > 0).sum() >= TYPO_ROWS // 2:
                frame[name] = column.mask(large)
                names.append(name)
    return replace(table, frame=frame), names


def _by_itself(table: Table, name: str) -> Column:
    """What a column is by its own values and name, whatever the others hold."""
    column, kind = table.frame[name], table.types[name].kind
    if _OUR_EXPORT.fullmatch(name):
        return Column(ColumnKind.EXPORTED)
    if kind == "text":
        return Column(_text_kind(name, column))
    numbers = values_of(column).numbers
    if traits.is_constant(numbers):
        return Column(ColumnKind.CONSTANT)
    if kind != "number":
        return Column(ColumnKind.DATE if kind == "date" else ColumnKind.FLAG)
    numbers = numbers[~np.isnan(numbers)] if column.hasnans else numbers
    is_bare = traits.is_whole(column) and not table.types[name].unit
    judged = _whole_numbers(name, numbers) if is_bare else Column(ColumnKind.MEASUREMENT)
    if judged.kind is not ColumnKind.ID and 2 * len(numbers) < len(column):
        return Column(ColumnKind.SPARSE)
    declared = table.measurement_levels.get(name)
    if declared == "nominal" and judged.kind is ColumnKind.MEASUREMENT and is_bare:
        kind_declared = ColumnKind.ID if has_more_levels(column, MOST_LEVELS) else ColumnKind.CODE
        return Column(kind_declared, "The file declares it nominal.")
    if declared in ("ordinal", "scale") and judged.kind is ColumnKind.CODE:
        return Column(ColumnKind.MEASUREMENT, f"The file declares it {declared}.")
    return judged


def _text_kind(name: str, column: pd.Series) -> ColumnKind:
    if has_more_levels(column, 2 * MOST_LEVELS) or traits.looks_like_id(name, column):
        return ColumnKind.NAME
    levels = len(values_of(column).levels or ())
    if levels > np.clip(len(column) // 3, CATEGORY_LEVELS, MOST_LEVELS) or levels == len(column):
        return ColumnKind.NAME
    return ColumnKind.CATEGORY if levels > 1 else ColumnKind.CONSTANT


def _whole_numbers(name: str, numbers: Floats) -> Column:
    """What a column of whole numbers with no unit is. The first rule that fits decides."""
    words, low, high = name_words(name), numbers.min(), numbers.max()
    is_span = not _SPANS.isdisjoint(words[:-1])
    if (low, high) == (0, 1):
        return Column(ColumnKind.FLAG)
    examples = chain((low, high), numbers[:: len(numbers) // GLANCE + 1])
    if all(_COMPACT_DATE.fullmatch(f"{value:.0f}") for value in examples):
        return Column(ColumnKind.DATE, f"{high:.0f} and the others read as year, month and so on.")
    if low >= 1000 and {"date", "datetime", "timestamp", "dob"} & {*words} and not is_span:
        return Column(ColumnKind.DATE, "It could count days or seconds, and its name says so.")
    if evidence := traits.id_evidence(name, numbers):
        return Column(ColumnKind.ID, evidence)
    is_year = traits.is_year(numbers) or ("year" in words and 1000 <= low <= high <= 2100)
    if is_year and not is_span:
        return Column(ColumnKind.YEAR, f"Its whole numbers run from {low:.0f} to {high:.0f}.")
    if low >= 0 and {"rank", "rk", "ranking"} & {*words}:
        return Column(ColumnKind.RANK, "Its values could be places, and its name says so.")
    periods = [_CALENDAR[word] for word in words[-3:] if word in _CALENDAR]  # as in "day of month"
    is_period = words[-1] in (*_CALENDAR, "year", "number", "no") and not is_span
    if is_period and periods and low >= 0 and high <= (366 if "year" in words else periods[0]):
        return Column(ColumnKind.CALENDAR, "Its values fit the calendar, and its name says so.")
    if pattern := _by_tallies(words, numbers, low, high):
        return pattern
    digits = traits.code_length(numbers)
    if (
        digits >= ID_DIGITS
        and len(numbers) >= traits.FEWEST_IDS
        and not has_word(name, AMOUNT_WORDS)
    ):
        evidence = f"Every value has {digits} digits, and they are not rounded."
        return Column(ColumnKind.ID, evidence, "It may be an amount.")
    if traits.chance_repeats(numbers) > 3:  # A measurement avoids all repeats under 5% of the time.
        return Column(ColumnKind.MEASUREMENT, doubt="No value repeats: it may be an id or a rank.")
    if not has_more_levels(pd.Series(numbers), min(FEW_LEVELS, len(numbers) // 3)):
        return _count_or_code(words, numbers)
    return Column(ColumnKind.MEASUREMENT)


def _by_tallies(words: list[str], numbers: Floats, low: float, high: float) -> Column | None:
    """A rank, a counter or a part of the calendar, known by how often each value occurs."""
    if low not in (0, 1) or not SHORTEST_COUNTER <= high - low + 1 <= len(numbers):
        return None
    tallies = np.bincount((numbers - low).astype(np.intp))
    # Competition ranking, in which ties skip places: 1, 1, 3.
    if np.array_equal(np.flatnonzero(tallies), (np.cumsum(tallies) - tallies)[tallies > 0]):
        kind = ColumnKind.RANK if tallies.max() > 1 else ColumnKind.ID
        return Column(kind, "Each value is the row's place among the others.")
    # Each run of a counter holds every value up to its length. So no value is commoner than the
    # one before it, and most are exactly as common, which chance never brings about.
    falls = -np.diff(tallies)
    is_tallied = tallies[SHORTEST_COUNTER // 2] > 1 and falls.min() >= 0 and np.median(falls) == 0
    rises = np.diff(numbers) == 1
    if is_tallied or (rises.mean() > 0.5 and (rises | (numbers[1:] == low)).all()):
        return Column(ColumnKind.COUNTER, f"It counts up from {low:.0f} many times.")
    is_even = tallies.min() > tallies.mean() / 3 and np.ptp(tallies) < tallies.mean()
    if (low, high) in _CYCLES and is_even and _SPANS.isdisjoint(words):
        evidence = f"It runs evenly from {low:.0f} to {high:.0f}."
        return Column(ColumnKind.CALENDAR, evidence, "It may be a count.")
    return None


def _count_or_code(words: list[str], numbers: Floats) -> Column:
    """Tells a count from a code, where many rows share few values. Counts tend to start at 0."""
    values, tallies = np.unique(numbers, return_counts=True)
    code = Column(ColumnKind.CODE, f"It has only {len(values)} different values.")
    if len(values) < 3 or values[0] < 0 or _CODE_WORDS.intersection(words):
        return code
    is_run = len(values) > 4 and np.diff(values).max() <= 2
    peak = tallies.argmax()
    has_one_peak = (np.diff(tallies[: peak + 1]) > 0).all() and (np.diff(tallies[peak:]) < 0).all()
    if values[0] == 0 or (is_run and values[-1] > LONGEST_SCALE):
        return Column(ColumnKind.MEASUREMENT, "Its few values run as those of a count do.")
    if _COUNT_WORDS.intersection(words) or _PLURAL.fullmatch(words[-1]):
        return Column(ColumnKind.MEASUREMENT, "It could be a code, but is named as a count.")
    if is_run and has_one_peak:
        evidence = "Its few values rise to one peak, as those of a count do."
        return Column(ColumnKind.MEASUREMENT, evidence, "It may be a code, or a mark to predict.")
    return replace(code, doubt="It may be a count or a rating.")


def _measured_after_all(table: Table, columns: dict[str, Column]) -> dict[str, Column]:
    """Doubtful ids and codes that correlate with a measurement, reclassified as measurements."""
    changes = {}
    measurements = named(columns, ColumnKind.MEASUREMENT)[: associations.MOST_COLUMNS]
    unsure = [
        name
        for name in named(columns, ColumnKind.ID, ColumnKind.CODE)
        if columns[name].doubt and has_more_levels(table.frame[name], 4)
    ]
    if unsure and measurements:
        cells = associations.sample_of(table, [*measurements, *unsure], drawn_by=2)
        links = associations.rank_correlations(cells)[len(measurements) :, : len(measurements)]
        for name, strengths in zip(unsure, links, strict=True):
            if strengths.max() >= max(STRONG, 4 / np.sqrt(len(cells))):
                evidence = f"It goes along with {quoted([measurements[strengths.argmax()]])}."
                doubt = f"It may be {columns[name].kind.value}."
                changes[name] = Column(ColumnKind.MEASUREMENT, evidence, doubt)
    return changes


def _keys(table: Table, columns: dict[str, Column]) -> dict[str, Column]:
    """Number columns that determine a text or a date, as a store's number determines its town."""
    changes, glance = {}, table.frame.head(GLANCE)
    texts = named(columns, ColumnKind.NAME, ColumnKind.CATEGORY, ColumnKind.DATE)
    levels = {name: glance[name].nunique() for name in texts[:20]}
    if not levels:
        return {}
    for name in named(columns, ColumnKind.MEASUREMENT):
        key = glance[name].dropna()
        if not traits.is_whole(key) or (values := key.nunique()) + 20 > len(key):
            continue
        # Codes keep to one length or lie close together. A country's population does neither.
        is_long = traits.code_length(key.to_numpy(np.float64)) >= 4 and 2 * values <= len(key)
        is_dense = key.max() - key.min() < 20 * values
        for text, count in levels.items():
            # An age determines its band too, but there are few bands.
            is_apt = is_long or (is_dense and 2 * count >= max(values, 20))
            if is_apt and associations.determines(glance[name], glance[text]):
                evidence = f"Each value goes with one value of {quoted([text])}."
                changes[name] = Column(ColumnKind.ID, evidence, "It may be an amount.")
    return changes


def _place(table: Table, measurements: list[str]) -> dict[str, Column]:
    """A latitude and a longitude, by their names or else by how they are written."""

    def first_called(words: Collection[str], degrees: int) -> list[str]:
        columns = ((name, table.frame[name]) for name in measurements if has_word(name, words))
        return [n for n, c in columns if c.abs().max() <= degrees and not traits.is_whole(c)][:1]

    pair, doubt = first_called(_LATITUDE, 90) + first_called(_LONGITUDE, 360), ""
    if len({*pair}) < 2:
        pair, doubt = _unnamed_place(table, measurements), "It may be a measurement."
    if not pair:
        return {}
    evidence = f"{quoted(pair[:1])} and {quoted(pair[1:])} are a place, in degrees."
    kinds = ColumnKind.LATITUDE, ColumnKind.LONGITUDE
    return {name: Column(kind, evidence, doubt) for name, kind in zip(pair, kinds, strict=True)}


def _unnamed_place(table: Table, measurements: list[str]) -> list[str]:
    """The only two columns with 4 to 8 decimals, latitude first, if adjacent and in range."""
    # Degrees have 4 to 8 decimals: more than a measurement, and fewer than a quotient.
    fractions = table.frame[measurements].head(100).to_numpy(np.float64, na_value=np.nan) % 1
    over_3, over_8 = ((abs(fractions - fractions.round(n)) > 1e-11).sum(axis=0) for n in (3, 8))
    pair = tuple(compress(measurements, over_3 - over_8 > len(fractions) / 2))
    if len(measurements) < 4 or pair not in list(pairwise(table.types)):
        return []
    sizes = table.frame[list(pair)].abs()
    latitude, longitude = pair if sizes[pair[0]].max() <= 90 else pair[::-1]
    # Nearly every place is far from the equator or from Greenwich, and a rate is near zero.
    is_far = sizes[latitude].min() > 15 or sizes[longitude].max() > 90
    is_place = is_far and sizes[latitude].max() <= 90 and sizes[longitude].max() <= 180
    return [latitude, longitude] if is_place else []


def _in_survey(table: Table, survey: Survey, columns: dict[str, Column]) -> dict[str, Column]:
    """Ratings, tick boxes, the survey tool's own columns, and weights."""
    changes = {}
    for name, top in survey.tops.items():
        if columns[name].kind not in (ColumnKind.SPARSE, ColumnKind.EXPORTED):
            changes[name] = Column(ColumnKind.RATING, f"It shares a scale up to {top} with others.")
    for name, order in survey.orders.items():
        evidence = f"Its answers run from {quoted(order[:1])} to {quoted(order[-1:])}."
        doubt = f"By how they go together, the answers run {quoted(order, len(order))}. Do they?"
        doubt = doubt if name in survey.inferred else ""
        changes[name] = Column(ColumnKind.RATING, evidence, doubt)
    for name in survey.items("tick boxes"):
        changes[name] = Column(ColumnKind.TICK_BOX)
    for name in survey.paperwork:
        if not _RESPONDENT.fullmatch(name):
            changes[name] = Column(ColumnKind.PAPERWORK)
    candidates = [name for name in named(columns, ColumnKind.MEASUREMENT) if name not in changes]
    return changes | {n: weight for n in candidates if (weight := _weight(table, n, survey))}


def _weight(table: Table, name: str, survey: Survey) -> Column | None:
    """A survey weight averages 1, or adds up to a population. A body weight does neither."""
    label = f"{name} {table.variable_labels.get(name, '')}"
    is_named = has_word(label, _WEIGHT_WORDS)
    if not (is_named or survey.is_survey) or table.types[name].unit:
        return None
    column = table.frame[name]
    mean, is_whole = column.mean(), traits.is_whole(column)
    if column.min() < 0 or column.count() < 0.9 * len(column) or (column % 10 == 0).mean() > 0.5:
        return None
    if is_named and has_word(label, ("survey", "sampling", "design")):
        return Column(ColumnKind.WEIGHT, "Its values could be weights, and its name says so.")
    averages_one = Column(ColumnKind.WEIGHT, "It is never negative, and averages about 1.")
    if not survey.is_survey:
        return averages_one if len(column) >= 100 and abs(mean - 1) < 0.001 else None
    if is_named and 0.5 < mean < 2:
        return averages_one
    if is_named and mean > 700 and column.std() > 0.3 * mean:
        return Column(ColumnKind.WEIGHT, "It adds up to a population, and its name says so.")
    if abs(mean - 1) < 0.02 and not is_whole:
        return replace(averages_one, doubt="It may be a measurement.")
    return None
