"""Deciding what one column holds, and reading it as that."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.dates import DATE, dates_from_numbers, read_dates
from kmeans_core.tables.reading.numbers import (
    BOUND,
    MONEY_DASH,
    NO_VALUE,
    NUMBER,
    OTHER_MARK,
    WITH_UNIT,
    are_times_of_day,
    compound_in,
    narrowest,
    plain_numbers,
    read_compound,
    read_numbers,
    take_sign_as_unit,
    units_in,
)
from kmeans_core.tables.reading.strings import (
    FAILED,
    LONG_COLUMN,
    MISSING,
    Conventions,
    TypedColumn,
    as_array,
    as_floats,
    as_mask,
    contains_any,
    is_repetitive,
    matches,
    null_unless,
    record_unread,
    sample,
    stays_below,
    trim,
)
from kmeans_core.tables.reading.units import CURRENCY, as_percentages
from kmeans_core.tables.table import ColumnType, Kind, quoted
from kmeans_core.tables.traits import name_words
from kmeans_core.tables.values import FALSE, NO, TRUE, YES

BOOLEAN = f"(?i)^(?:{'|'.join((*TRUE, *FALSE))})$"
# Statistics programs and instruments write these for a missing value.
SENTINELS = (-99, -999, -9999, -99999)
DATE_WORDS = frozenset({"date", "datum", "fecha"})
DAY_COUNTS = (18_264, 54_789)  # 1950 to 2050, as a spreadsheet stores them
# Survey tools write a scale's ends in words, and the steps between them as numbers.
SCALES = ((1, 4), (1, 5), (0, 5), (1, 6), (1, 7), (1, 10), (0, 10))
WORDED_END = (
    r"(?i)(?:extremely|very|strongly|completely|totally|definitely|highly|sehr|äußerst|très"
    r"|tout à fait|muy|muito|molto|zeer|not at all|gar nicht|überhaupt nicht|pas du tout|nada"
    r"|per niente|helemaal niet) \w|(?:never|always|poor|excellent|not at all|extremely)$"
)
LOW_END = (
    r"(?i)\b(?:not|never|nicht|pas|nada|niente|niet|poor|bad|low|little|difficult|schlecht|poco)\b"
    r"|\s(?:dis|un(?!der)|im(?!port)|in[sa]|des(?!ir)|on)"
)


@dataclass(frozen=True)
class WrittenColumn:
    """Cells as written, and the values of those that a workbook stores as numbers."""

    written: pa.Array | pa.ChunkedArray  # Chunks stay separate, so the frame shares their bytes.
    stored: pa.Array | None = None
    name: str = ""


def guess(column: WrittenColumn, conventions: Conventions) -> TypedColumn:
    """Infer a column's type and read it. A sample picks the candidate, and all cells confirm it."""
    if not conventions.decimal_forced and _are_code_lists(sample(column.written)):
        note = "seems to hold lists of codes. If 2,4 is a number, set the decimal mark"
        return _text(trim(column.written), note)
    if (typed := _bare_numbers(column, conventions)) is not None:
        return _numbers_or_codes(column, column.written, typed)
    cells = trim(column.written)
    sampled = sample(cells)
    sampled = sampled.filter(~matches(sampled, NO_VALUE))
    if len(sampled) == 0:
        sampled = sample(cells.filter(~matches(cells, MISSING)))

    def is_common(pattern: str) -> bool:
        return len(sampled) > 0 and bool(matches(sampled, pattern).mean() >= 0.4)

    if ends := _worded_ends(cells, sampled):
        return _scale_with_ends(cells, ends)
    if compound := compound_in(sampled):
        if are_times_of_day(sampled, column.name):
            return _text(cells, "seems to hold times of day. Set its type to number to get seconds")
        typed = read_compound(as_array(cells), compound)
    elif is_common(f"{NUMBER}|{WITH_UNIT}"):
        if matches(sampled, BOUND).all():  # <50 and >=50 are two categories.
            return _text(cells)
        is_long_text = len(cells) > LONG_COLUMN and column.stored is None
        if is_long_text and _shows_codes(sampled, conventions):
            return _text(cells)
        typed = _numbers_or_codes(column, cells, _numbers(column, cells, conventions))
        if typed.type.kind == "text":
            return typed
    elif is_common(DATE):
        typed = read_dates(cells, conventions.day_first)
    elif is_common(BOOLEAN):
        typed = _booleans(cells, TRUE, FALSE)
    else:
        return _text(cells)
    words = cells.take(typed.unreadable) if len(typed.unreadable) else sampled[:0]
    words = words.filter(~matches(words, FAILED))
    if _are_typos(words, typed.values):
        return typed
    if len(words) == 0 or typed.type.kind != "number":
        return _text(cells)
    examples = quoted(words.unique()[:3].to_pylist())
    return _text(cells, f"holds both numbers and text such as {examples}, and was read as text")


def read_as(column: WrittenColumn, kind: Kind, conventions: Conventions) -> TypedColumn:
    """Read a column as the given type, whatever it looks like."""
    cells = trim(as_array(column.written))
    if kind == "text":
        return _text(cells)
    if kind == "boolean":
        return _booleans(pc.replace_substring_regex(cells, r"^([01])[.,]0+$", r"\1"), YES, NO)
    if kind == "number":
        if not conventions.literal and (compound := compound_in(sample(cells))):
            return read_compound(cells, compound)
        typed = _bare_numbers(column, conventions) or _numbers(column, cells, conventions)
        if len(typed.unreadable) == 0:
            return typed
        others = _booleans(cells, TRUE, FALSE).values.cast(typed.values.type)
    else:
        typed = read_dates(cells, conventions.day_first, by_the_clock=conventions.literal)
        if len(typed.unreadable) == 0:
            return typed
        others = dates_from_numbers(as_floats(_numbers(column, cells, conventions).values))
        if others.null_count < len(others):
            typed.notes.append("has numbers, read as years, as 20240131 or as spreadsheet days")
    typed.values, typed.unreadable = pc.coalesce(typed.values, others), typed.unreadable[:0]
    return record_unread(typed, cells)


def _are_code_lists(sampled: pa.Array) -> bool:
    """Whether cells such as 2,4 are lists of ticked options and not decimal fractions."""
    if not contains_any(sampled, ",") or not matches(sampled, r"^[1-9]\d?(?:,[1-9]\d?)*$").all():
        return False
    code_lists = [[int(code) for code in cell.split(",")] for cell in sampled.unique().to_pylist()]
    lists = [codes for codes in code_lists if len(codes) > 1]
    first_codes = {codes[0] for codes in code_lists}
    shares_codes = np.mean([codes[-1] in first_codes for codes in lists]) >= 0.5
    # Ticked options are listed in rising order. Five fractions would all rise once in about 30.
    all_rise = all(codes == sorted(set(codes)) for codes in lists)
    return bool(len(lists) >= 5 and shares_codes and all_rise)


def _worded_ends(cells: pa.Array, sampled: pa.Array) -> dict[str, int]:
    """The number for each end of a scale such as Not at all likely, 1, 2 … 9, Extremely likely."""
    is_step = matches(sampled, r"^\d$")
    if not is_step.any() or len(sampled.unique()) > 15:
        return {}
    levels = cells.drop_null().unique().to_pylist()
    steps = [int(level) for level in levels if re.fullmatch("[0-9]{1,2}", level)]
    words = [level for level in levels if re.search(r"[^\W\d]{3}", level)]
    # Some tools write the number beside the words: 10 - Extremely likely.
    numbered = [re.fullmatch(r"([0-9]{1,2}) ?[-–=:(]\D+|\D*\(([0-9]{1,2})\)", w) for w in words]
    ends = {match[0]: int(match[1] or match[2]) for match in numbered if match}
    inner = range(min(steps), max(steps) + 1)
    if len(steps) < 3 or len(words) > 4 or len(ends) > 2:
        return {}
    if ends:
        return {} if any(end in inner for end in ends.values()) else ends
    extremes = [word for word in words if re.match(WORDED_END, word)]
    scale = next(((low, high) for low, high in SCALES if low < inner[0] and inner[-1] < high), None)
    if scale is None:
        return {}
    ends = {word: scale[0] if re.search(LOW_END, word) else scale[1] for word in extremes}
    return ends if len(set(ends.values())) == len(ends) else {}


def _scale_with_ends(cells: pa.Array, ends: dict[str, int]) -> TypedColumn:
    labels = tuple((str(ends[word]), word) for word in sorted(ends, key=ends.__getitem__))
    typed = read_as(WrittenColumn(with_codes(cells, labels)), "number", Conventions())
    typed.type = replace(typed.type, labels=labels)
    readings = " and ".join(f"{quoted([word])} as {code}" for code, word in labels)
    typed.notes.append(f"is a scale with worded ends, and was read with {readings}")
    return typed


def with_codes(cells: pa.Array, labels: tuple[tuple[str, str], ...]) -> pa.Array:
    """The cells, with each label replaced by its code."""
    codes, words = zip(*labels, strict=True)
    return pc.coalesce(pa.array(codes).take(pc.index_in(trim(cells), pa.array(words))), cells)


def _text(cells: pa.Array, *notes: str) -> TypedColumn:
    if not stays_below(cells):
        # Normalise texts that look the same: é in one or two code points, and no-break spaces.
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\u00a0", " ")
    return TypedColumn(cells, ColumnType("text"), notes=list(notes))


def _booleans(cells: pa.Array, true: tuple[str, ...], false: tuple[str, ...]) -> TypedColumn:
    keys = pc.utf8_lower(cells)
    yes, no = (as_mask(pc.is_in(keys, pa.array(words))) for words in (true, false))
    return record_unread(TypedColumn(pa.array(yes, mask=~(yes | no)), ColumnType("boolean")), cells)


def _bare_numbers(column: WrittenColumn, conventions: Conventions) -> TypedColumn | None:
    """The column's numbers, if all are stored as such or written in plain digits."""
    decimal = conventions.decimal
    if column.stored is not None:
        if column.stored.null_count > column.written.null_count:
            return None
        stored = TypedColumn(column.stored, ColumnType("number", decimal))
        stored.values = narrowest(_as_shown(column, stored, conventions))
        return stored
    typed = plain_numbers(column.written, decimal)
    if typed is None and not conventions.decimal_forced:
        return plain_numbers(column.written, OTHER_MARK[decimal])
    return typed


def _as_shown(column: WrittenColumn, typed: TypedColumn, conventions: Conventions) -> np.ndarray:
    """A workbook's numbers in the unit that most cells show, which is recorded in `typed`."""
    values = as_floats(column.stored)
    if conventions.literal or not len(filled := np.flatnonzero(~np.isnan(values))):
        return values
    places = sample(pa.array(filled)).to_numpy()
    sampled, numbers = as_array(column.written).take(places), values[places]
    if not matches(sampled, r"[^-+\d.e]").any():
        return values
    percent = matches(sampled, "%")
    if 2 * percent.sum() > len(sampled):
        typed.type = replace(typed.type, unit="%")
        shown = as_floats(read_numbers(sampled, sampled, Conventions(decimal_forced=True)).values)
        # A format may also append % as literal text, to a number that is stored as 5.9 already.
        is_text = np.allclose(shown[percent], numbers[percent], atol=0)
        return values if is_text else as_percentages(values)
    if matches(sampled, CURRENCY).any():
        take_sign_as_unit(column.written, values, typed)
    for unit, count in units_in(sampled).most_common(1):
        if 2 * count > len(sampled):
            typed.type = replace(typed.type, unit=unit)
    return values


def _numbers(column: WrittenColumn, cells: pa.Array, conventions: Conventions) -> TypedColumn:
    """Read a column as numbers, by the quickest way that fits. `cells` are its trimmed cells."""
    cells = as_array(cells)
    if column.stored is not None:
        # A stored 1.234 is unambiguous, and says nothing about the decimal mark of the text cells.
        rest = null_unless(cells, as_mask(column.stored.is_null()))
        typed = read_numbers(column.written, rest, conventions)
        stored = _as_shown(column, typed, conventions)
        typed.values = narrowest(np.where(np.isnan(stored), as_floats(typed.values), stored))
        return typed
    if is_repetitive(column.written):  # Each different cell is then read once.
        encoded = as_array(column.written).dictionary_encode()
        typed = _numbers(WrittenColumn(encoded.dictionary), trim(encoded.dictionary), conventions)
        is_unreadable = np.isin(np.arange(len(typed.values)), typed.unreadable)
        typed.unreadable = np.flatnonzero(as_mask(pa.array(is_unreadable).take(encoded.indices)))
        typed.values = typed.values.take(encoded.indices)
        return typed
    # Most untidy columns are bare numbers but for padding and a few markers or words.
    digits = null_unless(cells, matches(cells, r"\d"))
    bare = _bare_numbers(WrittenColumn(digits), conventions)
    if bare is not None:
        record_unread(bare, cells)
        dashes = any(marker in "-–—" for marker in bare.markers)
        if not dashes and not matches(cells.take(bare.unreadable), f"{MONEY_DASH}|[０-９]").any():
            return bare
    return read_numbers(column.written, cells, conventions)


def _numbers_or_codes(column: WrittenColumn, cells: pa.Array, typed: TypedColumn) -> TypedColumn:
    """The column as text if its digits are codes. Otherwise `typed`, with any warnings added."""
    if typed.values.null_count == len(typed.values):
        return typed
    numbers = typed.values.to_numpy(zero_copy_only=False)
    low, high = np.fmin.reduce(numbers).item(), np.fmax.reduce(numbers).item()
    is_fraction = typed.proven and pa.types.is_floating(typed.values.type)
    if not is_fraction and _are_codes(column, cells, typed, low, high):
        return _text(trim(cells))
    if low in SENTINELS and low < high and numbers[numbers > low].min() > low / 10:
        typed.warnings.append(
            f"holds {low:.0f}, far below its other values. If that stands for a missing value, "
            "make sure that it is among the missing codes"
        )
    is_called_date = not DATE_WORDS.isdisjoint(name_words(column.name))
    if is_called_date and DAY_COUNTS[0] < low <= high < DAY_COUNTS[1]:
        typed.warnings.append("may hold a spreadsheet's day counts. If so, set its type to date")
    return typed


def _shows_codes(sampled: pa.Array, conventions: Conventions) -> bool:
    """Whether the sample holds codes, in which case a long column need not be read as numbers."""
    column = WrittenColumn(sampled)
    return (
        _numbers_or_codes(column, sampled, _numbers(column, sampled, conventions)).type.kind
        == "text"
    )


def _are_codes(
    column: WrittenColumn, cells: pa.Array, typed: TypedColumn, low: float, high: float
) -> bool:
    """Whether the digits are codes: 007, a long id, a telephone number, 5001 beside C5002."""
    if max(high, -low) >= 2**53 or low >= 10**15:
        return column.stored is None and bool(matches(cells, r"^-?\d{16,}$").any())
    if matches(cells.filter(pc.starts_with(cells, "0")).unique(), r"^0[\d ]+$").any():
        return True
    if low >= 10**8 and matches(sample(cells), r"^\+\d").all():
        return True
    if len(typed.unreadable) and low >= 1000 and len(str(int(low))) == len(str(int(high))):
        code = rf"^[\pL-]{{0,4}}\d{{{len(str(int(low)))}}}[\pL-]{{0,4}}$"
        return bool(matches(cells.take(typed.unreadable), code).mean() >= 0.5)
    return False


def _are_typos(words: pa.Array, values: pa.Array) -> bool:
    """Whether the cells that do not fit are typos, and no sign that the column is text."""
    fitting: int = len(values) - values.null_count
    if fitting == 0 or len(words) == 0:
        return fitting > 0
    share = len(words) / (len(words) + fitting)
    few_levels = len(sample(values).unique()) <= 10
    # 0, 1, 2, 3+ are the levels of a category.
    if few_levels and len(words) > 2 and share > 0.02 and matches(words, r"\d").all():
        return False
    if share <= 0.1 or (len(words) <= 2 and share <= 1 / 3):
        return True
    # The same few words, such as "refused", may stand in for many values.
    return len(words.unique()) <= 3 and share < (0.3 if few_levels else 0.5)
