"""A table's columns as a spreadsheet holds them: real numbers and dates, with their formats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.export.row_files import LONGEST_ID, spelled
from kmeans_core.tables.reading.numbers import BOUND, BOUND_SIGNS
from kmeans_core.tables.reading.strings import (
    MISSING,
    as_array,
    as_mask,
    contains_any,
    matches,
    trim,
)
from kmeans_core.tables.reading.units import MIXED, is_unit
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import SECONDS_A_DAY
from kmeans_core.wording import text_width

MAX_CHARACTERS = 32_767  # in one of Excel's cells
EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number.
DAY_ZERO = np.datetime64("1899-12-30")
FIRST_DAY = 61  # 1 March 1900. Excel miscounts earlier days, or has none.
GLANCE = 500  # rows that set a column's width and signs
OTHER_ZONE = r"(?i):\d\d.*(?:[-+][0:]*[1-9][\d:]*|[^m]t)$"  # a time that is not in UTC


@dataclass(frozen=True, eq=False)
class SheetColumn:
    cells: pd.Series  # of objects, if text stands among numbers
    width: float  # in digits
    number_format: str | None = None  # None for text


def input_column(values: pd.Series, cells: pa.ChunkedArray, kind: ColumnType) -> SheetColumn:
    """As values, unless a spreadsheet's number or date would lose what the cells say."""
    written, unit = as_array(cells), kind.unit or ""
    if MIXED in unit or (kind.offset == 0 and matches(spelled(written), OTHER_ZONE).any()):
        return sheet_column(pd.Series(spelled(written), dtype="str"))
    if pa.types.is_floating(written.type) and values.dtype.kind in "if":
        # These keep a survey's missing codes. By way of text, a float32 gains no digits.
        exact = written.cast(pa.string()) if written.type == pa.float32() else written
        return sheet_column(exact.cast(pa.float64()).to_pandas(), unit)
    if written.type != pa.string() or kind.kind == "text":
        return sheet_column(values, unit)
    is_bound = np.zeros(len(values), bool)
    if contains_any(written, BOUND_SIGNS):  # <1 is not 0.5.
        is_bound = matches(trim(written), BOUND)
        values = values.mask(is_bound)
    glance = written.take(_glance(values)).to_pylist()
    column = sheet_column(values, unit, [text.strip() for text in glance if text])
    # Words that gave no value are kept. NA and its like become blanks, which formulas pass over.
    unread = np.flatnonzero(values.isna().to_numpy() & as_mask(written.is_valid()))
    words = trim(written.take(unread))
    is_stray = ~matches(words, MISSING)
    return _with_texts(column, unread[is_stray], words.filter(is_stray))


def sheet_column(values: pd.Series, unit: str = "", written: Sequence[str] = ()) -> SheetColumn:
    """`written` are some of the cells as the file has them, which show how to format numbers."""
    if values.dtype.kind == "M":
        days = (values.to_numpy() - DAY_ZERO) / np.timedelta64(1, "D")
        look = (19, "yyyy-mm-dd hh:mm:ss") if (days % 1 > 0).any() else (10, "yyyy-mm-dd")
        column, unfit = SheetColumn(pd.Series(days), *look), days < FIRST_DAY
    elif values.dtype.kind in "iuf":
        numbers = values.to_numpy(float, na_value=np.nan)
        column, sizes = _number_column(numbers, unit, written), np.abs(numbers)
        unfit = np.isinf(sizes)
        # Among smaller fractions a long number is an amount. Otherwise it is an id.
        if values.dtype.kind != "f" or not (sizes < EXACT_BELOW).any():
            unfit |= (sizes >= EXACT_BELOW) & (sizes < LONGEST_ID)
    elif values.dtype.kind == "b":
        return SheetColumn(values, 6, "General")
    else:
        texts = _fitted(as_array(values).cast(pa.string()))
        widths = map(text_width, texts.take(_glance(values)).to_pylist())
        return SheetColumn(pd.Series(texts, dtype="str"), max(widths, default=0))
    return _with_texts(column, np.flatnonzero(unfit), spelled(as_array(values[unfit])))


def cut_to_fit(text: str) -> str:
    """To a cell's limit, which counts UTF-16 units, with an ellipsis to show it."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * MAX_CHARACTERS:
        return text
    return units[: 2 * (MAX_CHARACTERS - 1)].decode("utf-16-le", "ignore") + "…"


def _fitted(texts: pa.Array) -> pa.Array:
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= MAX_CHARACTERS:
        return texts
    return pa.array([text and cut_to_fit(text) for text in texts.to_pylist()], pa.string())


def _with_texts(column: SheetColumn, rows: np.ndarray, texts: pa.Array) -> SheetColumn:
    if not len(rows):
        return column
    cells = column.cells.astype(object)
    cells.iloc[rows] = _fitted(texts).to_pylist()
    return SheetColumn(cells, column.width, column.number_format)


def _glance(values: pd.Series) -> np.ndarray:
    present = np.flatnonzero(values.notna())
    return present[:: max(1, len(present) // GLANCE)]


def _number_column(numbers: np.ndarray, unit: str, written: Sequence[str]) -> SheetColumn:
    """In a format that shows every decimal, and the column's unit."""
    present = numbers[np.isfinite(numbers)]
    if unit == "s" and any(":" in text for text in written) and (present >= 0).all():
        fraction = ".000" if (present % 1).any() else ""
        return SheetColumn(pd.Series(numbers / SECONDS_A_DAY), 13, f"[h]:mm:ss{fraction}")
    written = [text for text in written if re.search("[1-9]", text)]
    largest, decimals = np.abs(present).max(initial=0), _decimals(present)
    if decimals is None:
        digits, width = "0.0#####" if unit == "%" else "General", 20 if largest > 1e11 else 11
    else:
        if unit:  # $12.00 keeps its cents.
            cents = (re.search(r"[.,](\d\d?)\W*$", text) for text in written)
            decimals = max([decimals, *(len(match[1]) for match in cents if match)])
        # Bare whole numbers may be years or codes, which take no thousands marks.
        bare = not decimals and all(re.fullmatch(r"[-+]?\d+(\.0*)?", text) for text in written)
        digits = "0" if bare else f"#,##0.{'0' * decimals}".rstrip(".")
        width = len(f"{largest:,.{decimals}f}") + 1
    if unit == "%":  # Rounded, since 5.9 / 100 is a hair above 0.059.
        return SheetColumn(pd.Series(np.round(numbers / 100, 15)), width + 1, f"{digits}%")
    if is_unit(unit):
        leads = re.match(rf"[-(]?{re.escape(unit)}", written[0]) if written else unit in "$£"
        digits = f'"{unit}"{digits}' if leads else f'{digits}" {unit}"'
    return SheetColumn(pd.Series(numbers), width + len(unit) + 1, digits)


def _decimals(numbers: np.ndarray) -> int | None:
    """The fewest that show every number exactly, if up to six do."""
    largest = np.abs(numbers).max(initial=0)
    if largest and not 1e-3 <= largest < EXACT_BELOW:
        return None
    for places in range(7):
        if all((part.round(places) == part).all() for part in (numbers[:GLANCE], numbers)):
            return places
    return None
