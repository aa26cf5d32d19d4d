"""Typing all the columns of a table, so that the clear ones settle the ambiguous ones."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.grid import ROWS_NAMED, Remarks
from kmeans_core.tables.reading.kinds import WrittenColumn, guess, read_as
from kmeans_core.tables.reading.layout import Body
from kmeans_core.tables.reading.strings import (
    Conventions,
    TypedColumn,
    as_mask,
    matches,
    null_unless,
    number_texts,
    sample,
)
from kmeans_core.tables.table import Kind, quoted
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

KIND_NAMES = {"number": "a number", "date": "a date", "boolean": "true or false", "text": "text"}
# Below this many rows, threads cost more than they save.
THREADED_ROWS = 20_000
# The markers that programs write for a missing value in a column of any type.
WRITTEN_BLANK = re.compile(r"(?i)#?n/?a|<na>|nan|null|\\n|\?")
CODE = r"^[A-Z]{2,5}$"
WHOLE = r"^\s*-?[1-9]\d*\s*$"


def type_columns(
    body: Body, kinds: Mapping[str, Kind], decimal: str | None, separator: str | None
) -> tuple[dict[str, TypedColumn], str]:
    """The typed columns and the file's decimal mark. `kinds` and `decimal` are user overrides."""

    def read(name: str, conventions: Conventions) -> TypedColumn:
        column = WrittenColumn(body.cells[name], body.stored.get(name), name)
        if name in kinds:
            return read_as(column, kinds[name], conventions)
        return guess(column, conventions)

    names = body.cells.column_names
    assumed = Conventions(decimal or ".", decimal_forced=decimal is not None)
    run = map if body.cells.num_rows < THREADED_ROWS else run_parallel
    columns = dict(zip(names, run(lambda name: read(name, assumed), names), strict=True))

    # Columns whose cells prove a decimal mark or a day order vote on the file's convention.
    proven = [typed.type for typed in columns.values() if typed.proven]
    marks = Counter(type_.decimal for type_ in proven if type_.kind == "number")
    orders = Counter(type_.day_first for type_ in proven if type_.kind == "date")
    decimal = decimal or max(marks, key=marks.__getitem__, default=None)
    decimal = decimal or _likelier_decimal(body, columns, separator)
    day_first = max(orders, key=orders.__getitem__, default=decimal == "," or separator == ";")
    settled = replace(assumed, decimal=decimal, day_first=day_first)

    for name, typed in columns.items():
        is_date = typed.type.kind == "date"
        if typed.ambiguous and (day_first if is_date else decimal != assumed.decimal):
            typed = columns[name] = read(name, settled)
        if is_date:
            if typed.ambiguous and len(orders) != 1:
                _doubt_day_order(typed)
            continue
        if not typed.proven:
            typed.type = replace(typed.type, decimal=decimal)
        elif typed.type.decimal == "," != decimal:
            typed.warnings.append("was read with a decimal comma, unlike the rest of the file")
        if len(marks) != 1 and not assumed.decimal_forced:
            _doubt_decimal(typed, body.cells[name], separator)
    markers = {marker for typed in columns.values() for marker in typed.markers}
    for name, typed in columns.items():
        if typed.type.kind == "text" and name not in kinds:
            blank_out(typed, markers)
    return columns, decimal


def _likelier_decimal(body: Body, columns: Mapping[str, TypedColumn], separator: str | None) -> str:
    """The decimal mark of a file in which no cell proves it."""
    names = [n for n, typed in columns.items() if typed.ambiguous and typed.type.kind == "number"]
    if separator == ";" and any("," in columns[name].ambiguous for name in names):
        return ","
    # A program that writes the fraction 1.200 does not write a bare 950 beside it.
    has_thousands = any(
        matches(body.cells[name], r"\.\d\d0").any() and matches(body.cells[name], WHOLE).any()
        for name in names
    )
    return "," if separator != "," and has_thousands else "."


def _doubt_day_order(typed: TypedColumn) -> None:
    typed.unsure = True
    order = "day" if typed.type.day_first else "month"
    typed.warnings.append(
        f"can be read two ways: {quoted([typed.ambiguous])} was read with the {order} first. "
        "If that is wrong, save dates like 2024-01-31"
    )


def _doubt_decimal(typed: TypedColumn, cells: pa.ChunkedArray, separator: str | None) -> None:
    """Mark a column whose values depend on a guessed decimal mark, and warn if that is a risk."""
    cell, decimal = typed.ambiguous, typed.type.decimal
    # In a comma-separated file, the point in 1.234 is a decimal point.
    is_fraction = (separator, decimal) == (",", ".") and "." in cell
    typed.unsure = typed.type.kind == "text" or (bool(cell) and not is_fraction)
    if not cell or is_fraction:
        return
    if decimal == "." and separator != ";":
        # Nobody would mean the other reading of $1,200, or of 1.234 among other fractions.
        is_customary = re.search("[$£]", cell) if "," in cell else not matches(cells, WHOLE).any()
        if is_customary:
            return
    role = "decimal mark" if decimal in cell else "thousands mark"
    typed.warnings.append(
        f"can be read two ways: {quoted([cell])} was read as having a {role}. "
        "If that is wrong, set the decimal mark"
    )


def blank_out(text: TypedColumn, markers: Iterable[str]) -> None:
    """Read NA and its like as missing in a text column, if other columns have them as `markers`."""
    blanks = list(filter(WRITTEN_BLANK.fullmatch, markers))
    if blanks and (is_blank := as_mask(pc.is_in(text.values, pa.array(blanks)))).any():
        rest = null_unless(text.values, ~is_blank)
        codes = matches(sample(rest), CODE)
        if not len(codes) or codes.mean() < 0.5:  # Beside US and EU, NA is a place.
            text.markers, text.values = text.values.filter(is_blank).unique().to_pylist(), rest


def remark_on(body: Body, columns: Mapping[str, TypedColumn], remarks: Remarks) -> None:
    """Add the notes and warnings from typing to `remarks`, once for all columns that share one."""
    shared: dict[tuple[str, bool], list[str]] = {}
    for name, typed in columns.items():
        for sure, phrases in ((True, typed.notes), (False, typed.warnings)):
            for phrase in phrases:
                shared.setdefault((phrase, sure), []).append(name)
    for (phrase, sure), (name, *others) in shared.items():
        also = f" The same goes for {quoted(others)}." if others else ""
        remarks.add(f"Column {quoted([name])} {phrase}.{also}", sure=sure)
    if marked := [name for name, typed in columns.items() if typed.markers]:
        markers = dict.fromkeys(marker for name in marked for marker in columns[name].markers)
        remarks.notes.append(f"{quoted(markers)} in {quoted(marked)} was read as missing.")
    for name, typed in columns.items():
        remarks.warnings += unreadable_warnings(name, typed, body.cells[name], body.rows)


def unreadable_warnings(
    name: str, typed: TypedColumn, cells: pa.Array, file_rows: np.ndarray | None
) -> list[str]:
    """A warning that lists the column's unreadable cells by row and line, if it has any."""
    count = len(typed.unreadable)
    if count == 0:
        return []
    places = []
    for row in typed.unreadable[:ROWS_NAMED].tolist():
        line = "" if file_rows is None else f" (line {file_rows[row]} of the file)"
        places.append(f"{quoted([cells[row].as_py()])} in row {row + 1}{line}")
    more = f" and {count - ROWS_NAMED:,} more" if count > ROWS_NAMED else ""
    return [
        f"Column {quoted([name])} has {counted(count, 'cell')} that cannot be read as "
        f"{KIND_NAMES[typed.type.kind]} and so {'counts' if count == 1 else 'count'} as missing: "
        f"{', '.join(places)}{more}."
    ]


def to_series(typed: TypedColumn) -> pd.Series:
    if typed.type.kind == "text":
        return pd.Series(typed.values, dtype="str")
    if typed.type.kind == "boolean":
        return typed.values.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    values = typed.values.to_numpy(zero_copy_only=False)
    if (buffer := typed.values.buffers()[1]) and buffer.is_mutable and not values.flags.writeable:
        # Nothing else uses this buffer, so the frame may write to it without a copy.
        values = np.frombuffer(buffer, values.dtype, len(values), 8 * typed.values.offset)
    return pd.Series(np.require(values, requirements="W"), copy=False)


def sheet_cells(
    body: Body, columns: Mapping[str, TypedColumn]
) -> tuple[pa.Table, dict[str, pa.Array]]:
    """The table's cells, and the numbers that a workbook stores behind its formatted ones.

    A column of nothing but unformatted numbers has those as its cells.
    """
    cells, behind = {}, {}
    for name, typed in columns.items():
        cells[name], stored = body.cells[name], body.stored.get(name)
        if stored is None or stored.null_count == len(stored):
            continue
        is_bare = typed.type.kind == "number" and not typed.type.unit
        if is_bare and stored.null_count == cells[name].null_count:
            cells[name] = typed.values
        elif as_mask(pc.not_equal(number_texts(stored), cells[name])).any():
            behind[name] = stored
    return pa.table(cells), behind
