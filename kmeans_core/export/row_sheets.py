"""A table's rows as a worksheet: real numbers and dates, formatted as the file wrote them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.errors import InputError
from kmeans_core.export.row_files import LONGEST_ID, PlacedRows, as_text
from kmeans_core.export.sheets import (
    MAX_CHARACTERS,
    Column,
    Sheet,
    cut_to_fit,
    number_format,
    text_format,
    write_sheets,
)
from kmeans_core.model.placement import names_beside_added
from kmeans_core.progress import Progress, silent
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
from kmeans_core.tables.values import SECONDS_PER_DAY
from kmeans_core.wording import text_width

MAX_ROWS = 1_048_575  # Excel's limit, less the heading
EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number.
DAY_ZERO = np.datetime64("1899-12-30")
FIRST_DAY = 61  # 1 March 1900. Excel miscounts earlier days, or has none.
SAMPLE_ROWS = 500  # About this many rows are sampled for a column's width and number format.
OTHER_ZONE = r"(?i):\d\d.*(?:[-+][0:]*[1-9][\d:]*|[^m]t)$"  # a time that is not in UTC


def write_rows_workbook(file: BinaryIO, placed: PlacedRows, progress: Progress = silent) -> None:
    """Write a workbook whose only sheet holds the rows."""
    if note := row_limit_note(len(placed.table.frame)):
        raise InputError(note)
    write_sheets(file, [rows_sheet(placed)], progress)


def row_limit_note(rows: int) -> str | None:
    """A message if a sheet cannot hold this many rows, and otherwise None."""
    if rows <= MAX_ROWS:
        return None
    return (
        f"The {rows:,} rows do not fit: an Excel sheet holds {MAX_ROWS:,} under its heading. "
        "Export the rows as CSV, which has them all."
    )


def rows_sheet(placed: PlacedRows, *, left_out: bool = False) -> Sheet:
    """A sheet of all rows with the added columns, or of the `left_out` rows with the reasons."""
    table, placement, names = placed
    name, frame, cells = "Left out" if left_out else "Rows", table.frame, table.cells
    if left_out:
        rows = np.flatnonzero(placement.labels < 0)
        frame, cells, placement = frame.take(rows), cells.take(rows), placement.take(rows)
    if not 0 < len(frame) <= MAX_ROWS:
        note = row_limit_note(len(frame)) or "No row was left out: each has a cluster."
        return Sheet(name, [Column(name, [note], 100, text_format())])
    inputs = [
        _input_column(frame[column].rename(heading), as_array(cells[column]), table.types[column])
        for column, heading in zip(frame, names_beside_added(list(frame)), strict=True)
    ]
    added = {heading: _column(values) for heading, values in placement.columns(names).items()}
    for heading in ("cluster_distance", "cluster_margin"):
        added[heading] = replace(added[heading], format=number_format("#,##0.000"))
    if left_out:
        columns = [_column(pd.Series(rows + 1, name="Data row")), added["cluster_note"], *inputs]
    else:
        columns = [*inputs, *added.values()]
    return Sheet(name, [replace(column, width=_width_with_heading(column)) for column in columns])


def _width_with_heading(column: Column) -> float:
    """The column's width, with room for a filter button and a heading of up to three lines."""
    whole = text_width(column.heading)
    longest_word = max(map(text_width, column.heading.split()), default=0)
    return min(50, max(column.width + 3, 5 + 1.1 * max(longest_word, min(whole, 16), whole / 3)))


def _input_column(values: pd.Series, written: pa.Array, column_type: ColumnType) -> Column:
    """An input column as typed values, or as its `written` text where they would lose detail."""
    unit = column_type.unit or ""
    if MIXED in unit or (column_type.offset == 0 and matches(as_text(written), OTHER_ZONE).any()):
        return _column(pd.Series(as_text(written), dtype="str", name=values.name))
    if pa.types.is_floating(written.type) and values.dtype.kind in "if":
        # Use the written cells, which still have a survey's missing codes. A float32 is converted
        # through text, so that it gains no spurious digits.
        exact = written.cast(pa.string()) if written.type == pa.float32() else written
        return _column(exact.cast(pa.float64()).to_pandas().rename(values.name), unit)
    if written.type != pa.string() or column_type.kind == "text":
        return _column(values, unit)
    if contains_any(written, BOUND_SIGNS):  # A bound such as <1 stays text, not 0.5.
        values = values.mask(matches(trim(written), BOUND))
    examples = [text.strip() for text in written.take(_sample_rows(values)).to_pylist() if text]
    # Unparsed words stay as text. Markers such as NA become blanks, which formulas skip.
    unread = np.flatnonzero(values.isna().to_numpy() & as_mask(written.is_valid()))
    words = trim(written.take(unread))
    is_stray = ~matches(words, MISSING)
    return _with_texts(_column(values, unit, examples), unread[is_stray], words.filter(is_stray))


def _column(values: pd.Series, unit: str = "", examples: Sequence[str] = ()) -> Column:
    """A column headed by the Series' name. Values that Excel cannot hold exactly become text.

    `examples` are some of the cells as the file has them, which show how to format numbers.
    """
    if values.dtype.kind == "b":
        return Column(values.name, values, 6, number_format("General"))
    if values.dtype.kind == "M":
        numbers = (values.to_numpy() - DAY_ZERO) / np.timedelta64(1, "D")
        code = "yyyy-mm-dd hh:mm:ss" if (numbers % 1 > 0).any() else "yyyy-mm-dd"
        width, misstated = len(code), numbers < FIRST_DAY
    elif values.dtype.kind in "iuf":
        numbers = values.to_numpy(float, na_value=np.nan)
        sizes = np.abs(numbers)
        misstated = np.isinf(sizes)
        # A long number in a float column that also has shorter ones is an amount, not an id.
        if values.dtype.kind != "f" or not (sizes < EXACT_BELOW).any():
            misstated |= (sizes >= EXACT_BELOW) & (sizes < LONGEST_ID)
        numbers, width, code = _formatted(numbers, unit, examples)
    else:
        texts = _all_cut_to_fit(as_array(values).cast(pa.string()))
        width = max(map(text_width, texts.take(_sample_rows(values)).to_pylist()), default=0)
        return Column(values.name, pd.Series(texts, dtype="str"), width)
    column = Column(values.name, pd.Series(numbers), width, number_format(code))
    return _with_texts(column, np.flatnonzero(misstated), as_text(as_array(values[misstated])))


def _with_texts(column: Column, rows: np.ndarray, texts: pa.Array) -> Column:
    if not len(rows):
        return column
    cells = pd.Series(column.cells, dtype=object, copy=True)
    cells.iloc[rows] = _all_cut_to_fit(texts).to_pylist()
    return replace(column, cells=cells)


def _all_cut_to_fit(texts: pa.Array) -> pa.Array:
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= MAX_CHARACTERS:
        return texts
    return pa.array([text and cut_to_fit(text) for text in texts.to_pylist()], pa.string())


def _sample_rows(values: pd.Series) -> np.ndarray:
    present = np.flatnonzero(values.notna())
    return present[:: max(1, len(present) // SAMPLE_ROWS)]


def _formatted(
    numbers: np.ndarray, unit: str, examples: Sequence[str]
) -> tuple[np.ndarray, int, str]:
    """The numbers to store, their width, and a format code with every decimal and the unit."""
    present = numbers[np.isfinite(numbers)]
    if unit == "s" and any(":" in text for text in examples) and (present >= 0).all():
        return (
            numbers / SECONDS_PER_DAY,
            13,
            "[h]:mm:ss.000" if (present % 1).any() else "[h]:mm:ss",
        )
    examples = [text for text in examples if re.search("[1-9]", text)]
    largest = np.abs(present).max(initial=0)
    decimals = _fewest_decimals(present) if largest == 0 or 1e-3 <= largest < EXACT_BELOW else None
    if decimals is None:
        code, width = "0.0#####" if unit == "%" else "General", 20 if largest > 1e11 else 11
    else:
        if unit:  # $12.00 keeps its cents.
            cents = (re.search(r"[.,](\d\d?)\W*$", text) for text in examples)
            decimals = max([decimals, *(len(match[1]) for match in cents if match)])
        # Plain whole numbers may be years or codes, so they get no thousands separators.
        is_bare = not decimals and all(re.fullmatch(r"[-+]?\d+(\.0*)?", text) for text in examples)
        code = "0" if is_bare else f"#,##0.{'0' * decimals}".rstrip(".")
        width = len(f"{largest:,.{decimals}f}") + 1
    if unit == "%":  # Rounded, since 5.9 / 100 is slightly above 0.059 in floating point.
        return np.round(numbers / 100, 15), width + 1, f"{code}%"
    if is_unit(unit):
        leads = re.match(rf"[-(]?{re.escape(unit)}", examples[0]) if examples else unit in "$£"
        code = f'"{unit}"{code}' if leads else f'{code}" {unit}"'
    return numbers, width + len(unit) + 1, code


def _fewest_decimals(numbers: np.ndarray) -> int | None:
    """The fewest decimals that show every number exactly, or None if six do not."""
    for places in range(7):
        # Try the first few numbers first: they quickly rule out most values of `places`.
        if all((part.round(places) == part).all() for part in (numbers[:SAMPLE_ROWS], numbers)):
            return places
    return None
