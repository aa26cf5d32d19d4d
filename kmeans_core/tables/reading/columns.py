"""Typing all the columns of a table, so that the clear ones settle the ambiguous ones."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.grid import ROWS_NAMED, Body, Remarks
from kmeans_core.tables.reading.kinds import Conventions, guess, read_as
from kmeans_core.tables.reading.strings import (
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
WRITTEN_BLANK = re.compile(r"(?i)#?n/?a|<na>|nan|null|\\n|\?")
CODE = r"^[A-Z]{2,5}$"
WHOLE = r"^\s*-?[1-9]\d*\s*$"


@dataclass(frozen=True)
class TypedBody:
    columns: dict[str, TypedColumn]
    decimal: str
    # Columns whose decimal mark or day order nothing in the file settles.
    unsure: frozenset[str]


def type_columns(
    body: Body, kinds: Mapping[str, Kind], decimal: str | None, separator: str | None
) -> TypedBody:
    def read(name: str, conventions: Conventions) -> TypedColumn:
        column, given = body.column(name), kinds.get(name)
        return read_as(column, given, conventions) if given else guess(column, conventions)

    names = body.cells.column_names
    opening = Conventions(decimal or ".", decimal_forced=decimal is not None)
    if body.cells.num_rows < THREADED_ROWS:
        columns = {name: read(name, opening) for name in names}
    else:
        results = run_parallel(lambda name: read(name, opening), names)
        columns = dict(zip(names, results, strict=True))

    proven = [typed.type for typed in columns.values() if typed.proven]
    marks = Counter(type_.decimal for type_ in proven if type_.kind == "number")
    orders = Counter(type_.day_first for type_ in proven if type_.kind == "date")
    decimal = decimal or max(marks, key=marks.__getitem__, default=None)
    decimal = decimal or _likelier_decimal(body, columns, separator)
    day_first = max(orders, key=orders.__getitem__, default=decimal == "," or separator == ";")
    settled = replace(opening, decimal=decimal, day_first=day_first)
    is_decimal_open = len(marks) != 1 and not opening.decimal_forced

    unsure = set()
    for name, typed in columns.items():
        is_date = typed.type.kind == "date"
        if typed.doubt and (day_first if is_date else decimal != opening.decimal):
            typed = columns[name] = read(name, settled)
        if is_date:
            if typed.doubt and len(orders) != 1:
                unsure.add(name)
                typed.warnings.append(_doubt(typed))
            continue
        if not typed.proven:
            typed.type = replace(typed.type, decimal=decimal)
        elif typed.type.decimal == "," != decimal:
            typed.warnings.append("was read with a decimal comma, unlike the rest of the file")
        # Between commas, the point in 1.234 is a decimal point.
        is_fraction = (separator, decimal) == (",", ".") and "." in (typed.doubt or "")
        if is_decimal_open and typed.type.kind == "text":
            unsure.add(name)
        elif is_decimal_open and typed.doubt and not is_fraction:
            unsure.add(name)
            if not _is_customary(typed, body, name, separator):
                typed.warnings.append(_doubt(typed))
    markers = {marker for typed in columns.values() for marker in typed.markers}
    if blanks := [marker for marker in markers if WRITTEN_BLANK.fullmatch(marker)]:
        for name, typed in columns.items():
            if typed.type.kind == "text" and name not in kinds:
                blank_out(typed, blanks)
    return TypedBody(columns, decimal, frozenset(unsure))


def _likelier_decimal(body: Body, columns: Mapping[str, TypedColumn], separator: str | None) -> str:
    """For a file in which no cell proves the mark, and some could be read both ways."""
    doubts = {name: t.doubt for name, t in columns.items() if t.doubt and t.type.kind == "number"}
    if separator == ";" and any("," in doubt for doubt in doubts.values()):
        return ","
    # A program that writes the fraction 1.200 does not write a bare 950 beside it.
    has_thousands = any(_has_cells_like(body, name, r"\.\d\d0", WHOLE) for name in doubts)
    return "," if separator != "," and has_thousands else "."


def blank_out(text: TypedColumn, blanks: list[str]) -> None:
    """A program that wrote NA for its missing numbers wrote it for its missing text too."""
    is_blank = as_mask(pc.is_in(text.values, pa.array(blanks, pa.string())))
    if is_blank.any():
        rest = null_unless(text.values, ~is_blank)
        codes = matches(sample(rest), CODE)
        if not len(codes) or codes.mean() < 0.5:  # Beside US and EU, NA is a place.
            text.markers, text.values = text.values.filter(is_blank).unique().to_pylist(), rest


def _has_cells_like(body: Body, name: str, *patterns: str) -> bool:
    cells = body.cells[name]
    return all(matches(cells, pattern).any() for pattern in patterns)


def _is_customary(typed: TypedColumn, body: Body, name: str, separator: str | None) -> bool:
    """Whether nobody would mean the other reading: $1,200, or 1.234 among other fractions."""
    doubt = typed.doubt or ""
    if typed.type.decimal == "," or separator == ";":
        return False
    if "," in doubt:
        return "$" in doubt or "£" in doubt
    return not _has_cells_like(body, name, WHOLE)


def _doubt(typed: TypedColumn) -> str:
    opening = f"can be read two ways: {quoted([typed.doubt or ''])} was read"
    if typed.type.kind == "date":
        order = "day" if typed.type.day_first else "month"
        return f"{opening} with the {order} first. If that is wrong, save dates like 2024-01-31"
    role = "decimal mark" if typed.type.decimal in (typed.doubt or "") else "thousands mark"
    return f"{opening} as having a {role}. If that is wrong, set the decimal mark"


def remark_on(body: Body, columns: Mapping[str, TypedColumn], remarks: Remarks) -> None:
    """Say what typing decided, once for all the columns that share a remark."""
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
        remarks.warnings += stray_warnings(name, typed, body.cells[name], body.rows)


def stray_warnings(
    name: str, typed: TypedColumn, cells: pa.Array, file_rows: np.ndarray | None
) -> list[str]:
    """Rows go by their number in the table. The line says where to mend the file."""
    count = len(typed.strays)
    if count == 0:
        return []
    places = []
    for row in typed.strays[:ROWS_NAMED].tolist():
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
        # The values are this column's own, so the frame may write to them without a copy.
        values = np.frombuffer(buffer, values.dtype, len(values), 8 * typed.values.offset)
    return pd.Series(np.require(values, requirements="W"), copy=False)


def sheet_cells(
    body: Body, columns: Mapping[str, TypedColumn]
) -> tuple[pa.Table, dict[str, pa.Array]]:
    """A sheet's cells, and the numbers that it stores behind those that a format changes.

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
