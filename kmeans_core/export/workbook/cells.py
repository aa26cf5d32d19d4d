"""Whole columns as a worksheet's cells: their look, and their XML."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name

from kmeans_core.export.arrays import LONGEST_ID, as_array, spelled
from kmeans_core.tables.reading.numbers import BOUND, BOUND_SIGNS
from kmeans_core.tables.reading.strings import MISSING, holds, matches, only, trim
from kmeans_core.tables.reading.units import is_unit
from kmeans_core.tables.values import SECONDS_A_DAY

MAX_CHARACTERS = 32_767  # in one of Excel's cells
EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number.
DAY_ZERO = np.datetime64("1899-12-30")
FIRST_DAY = 61  # 1 March 1900. Excel miscounts earlier days, or has none.
GLANCE = 500  # rows that set a column's width and signs
HEADING_LINES = 3

# A workbook spells what XML cannot hold as _xHHHH_, so text of that shape is escaped first.
_UNWRITABLE = [*map(chr, [*range(9), *range(11, 32)]), "\ufffe", "\uffff"]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {c: f"_x{ord(c):04X}_" for c in _UNWRITABLE}


@dataclass(frozen=True, eq=False)
class SheetColumn:
    name: str
    values: pd.Series
    number_format: str
    align: str
    width: float
    written: pa.ChunkedArray | None = None  # shown where a value could not be read
    added: bool = False
    wraps: bool = False  # for text with line breaks
    shown_as: float = 1  # what the format multiplies by: 100 for %, and a day's seconds for a time

    @classmethod
    def of(
        cls,
        name: str,
        values: pd.Series,
        written: pa.ChunkedArray | None = None,
        added: bool = False,
        unit: str = "",
    ) -> "SheetColumn":
        present = np.flatnonzero(values.notna())
        glance = present[:: max(1, len(present) // GLANCE)]
        shown_as = 1.0
        if values.dtype.kind in "if" and len(present):
            cells = [] if written is None else written.take(glance).to_pylist()
            texts = [text.strip() for text in cells if isinstance(text, str)]
            if unit == "s" and any(":" in text for text in texts) and values.min() >= 0:
                fraction = ".000" * bool((values % 1 > 0).any())
                number_format, width, shown_as = f"[h]:mm:ss{fraction}", 13.0, SECONDS_A_DAY
            else:
                number_format, width = _number_look(_shown(values, written), texts, added, unit)
                shown_as = 100 if unit == "%" else 1
        else:
            number_format, width = _other_look(values.take(glance))
        align = "left" if pd.api.types.is_string_dtype(values) else "right"
        # The heading wraps between words, and shares its cell with the filter's button.
        longest_word = max(map(text_width, name.split()), default=0)
        heading = max(longest_word, min(text_width(name), 16), text_width(name) / HEADING_LINES)
        width = min(50, max(width + 3, heading * 1.1 + 5))
        wraps = align == "left" and holds(as_array(values.take(glance)), "\n")
        return cls(name, values, number_format, align, width, written, added, wraps, shown_as)


def text_width(text: str) -> int:
    """In the widths of a digit, which is how Excel measures columns."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text[:1000])


def rows_xml(columns: Sequence[SheetColumn], styles: Sequence[int], rows: slice) -> pa.Array:
    """One <row> element a row. Row 1 is the heading's."""
    numbers = pa.array(np.arange(rows.start, rows.stop) + 2).cast(pa.string())
    cells = [
        _joined(f'<c r="{xl_col_to_name(at)}', numbers, f'" s="{style}"', _contents(column, rows))
        for at, (column, style) in enumerate(zip(columns, styles, strict=True))
    ]
    return pc.binary_join_element_wise(
        '<row r="', numbers, '">', *cells, "</row>", "", null_handling="replace"
    )


def _contents(column: SheetColumn, rows: slice) -> pa.Array:
    """Each cell's XML from its type on; null for a blank."""
    series = column.values.iloc[rows]
    values = as_array(series)
    contents = _values(series, values, column.shown_as)
    if column.written is None:
        return contents
    written = as_array(column.written[rows])
    if written.type != pa.string():
        is_code = pa.types.is_floating(written.type) and written.null_count < values.null_count
        return pc.coalesce(contents, _numbers(written)) if is_code else contents
    if values.type != pa.string() and holds(written, BOUND_SIGNS):  # <1 is not 0.5.
        contents = pc.if_else(matches(trim(written), BOUND), _texts(written), contents)
    if values.null_count > written.null_count:
        contents = pc.coalesce(contents, _texts(_strays(written, values)))
    return contents


def _values(series: pd.Series, values: pa.Array, shown_as: float) -> pa.Array:
    if values.type == pa.string():
        return _texts(values)
    if pa.types.is_boolean(values.type):
        return _joined(' t="b"><v>', values.cast(pa.int8()).cast(pa.string()), "</v></c>")
    if pa.types.is_timestamp(values.type):
        days = (series.to_numpy() - DAY_ZERO) / np.timedelta64(1, "D")
        numbers, unfit = pa.array(days, from_pandas=True), days < FIRST_DAY
    else:
        floats = series.to_numpy(float, na_value=np.nan)
        sizes = np.abs(floats)
        unfit = np.isinf(sizes) | ((sizes >= EXACT_BELOW) & (sizes < LONGEST_ID))
        if pa.types.is_floating(values.type) and (sizes < EXACT_BELOW).any():
            unfit = np.isinf(sizes)  # Among smaller numbers, a large one is an amount.
        # Rounded, since 5.9 / 100 is a hair above 0.059.
        stored = np.round(floats / 100, 15) if shown_as == 100 else floats / shown_as
        numbers = values if shown_as == 1 else pa.array(stored, from_pandas=True)
    contents = _numbers(numbers)
    return pc.if_else(unfit, _texts(spelled(values)), contents) if unfit.any() else contents


def _numbers(numbers: pa.Array) -> pa.Array:
    return _joined("><v>", numbers.cast(pa.string()), "</v></c>")


def _strays(written: pa.Array, values: pa.Array) -> pa.Array:
    """The words that gave no value. NA and its like become blanks, which formulas pass over."""
    unread = trim(pc.if_else(values.is_null(), written, None))
    return only(unread, ~matches(unread, MISSING))


def _texts(texts: pa.Array) -> pa.Array:
    """Inline strings, which a spreadsheet never takes for formulas."""
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_CHARACTERS:
        texts = pa.array([text and _fitted(text) for text in texts.to_pylist()], pa.string())
    if holds(texts, "_"):
        texts = pc.replace_substring_regex(texts, "_(x[0-9A-Fa-f]{4})", r"_x005F_\1")
    for character, escape in _ESCAPES.items():
        if holds(texts, character):
            texts = pc.replace_substring(texts, character, escape)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    return _joined(' t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is></c>")


def _fitted(text: str) -> str:
    """Cut to a cell's limit, which counts UTF-16 units, with an ellipsis to show it."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * MAX_CHARACTERS:
        return text
    return units[: 2 * (MAX_CHARACTERS - 1)].decode("utf-16-le", "ignore") + "…"


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _shown(values: pd.Series, written: pa.ChunkedArray | None) -> pd.Series:
    """Without the values of bounds, which are written as text."""
    if written is None or (cells := as_array(written)).type != pa.string():
        return values
    rest = values[~matches(trim(cells), BOUND)] if holds(cells, BOUND_SIGNS) else values
    return rest if rest.count() else values


def _number_look(
    values: pd.Series, texts: Sequence[str], added: bool, unit: str
) -> tuple[str, float]:
    """A number format that shows every decimal and the column's unit, and its width."""
    numbers = values.dropna().to_numpy(float)
    largest = np.abs(numbers).max()
    texts = [text for text in texts if re.search("[1-9]", text)]
    exact = (
        places
        for places in range(7)
        if all((part.round(places) == part).all() for part in (numbers[:GLANCE], numbers))
    )
    if largest and not 1e-3 <= largest < EXACT_BELOW:
        decimals, width = None, 20 if largest > 1 else 11
    else:
        decimals = 3 if added and values.dtype.kind == "f" else next(exact, None)
        width = max(11, len(f"{largest:.0f}") + 1)
    if unit and decimals is not None:  # $12.00 keeps its cents.
        fractions = (re.search(r"[.,](\d\d?)\W*$", text) for text in texts)
        decimals = max([decimals, *(len(found[1]) for found in fractions if found)])
    if decimals is None:
        digits = "0.0#####" if unit == "%" else "General"
    else:
        # Bare whole numbers may be years or codes, which take no thousands marks.
        bare = not decimals and all(re.fullmatch(r"[-+]?\d+(\.0*)?", text) for text in texts)
        digits = "0" if bare else f"#,##0.{'0' * decimals}".rstrip(".")
        width = len(f"{largest:,.{decimals}f}") + 1
    if not is_unit(unit):
        return digits, width
    leads = bool(re.match(rf"[-(]?{re.escape(unit)}", texts[0])) if texts else unit in "$£"
    signed = f'"{unit}"{digits}' if leads else f'{digits}" {unit}"'
    return f"{digits}%" if unit == "%" else signed, width + len(unit) + 1


def _other_look(glance: pd.Series) -> tuple[str, float]:
    if pd.api.types.is_datetime64_any_dtype(glance):
        timed = (glance != glance.dt.normalize()).any()
        return ("yyyy-mm-dd hh:mm:ss", 19) if timed else ("yyyy-mm-dd", 10)
    return "General", max((text_width(str(value)) for value in glance.tolist()), default=0)
