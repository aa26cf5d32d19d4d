"""Reading a column again, as a saved model read it or as the analyst has typed it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.errors import InputError
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.reading import units
from kmeans_core.tables.reading.columns import blank_out, to_series, unreadable_warnings
from kmeans_core.tables.reading.kinds import WrittenColumn, guess, read_as, with_codes
from kmeans_core.tables.reading.numbers import BOUND_SIGNS
from kmeans_core.tables.reading.strings import (
    SAMPLE,
    Conventions,
    TypedColumn,
    contains_any,
    number_texts,
)
from kmeans_core.tables.table import ColumnType, Kind, Table, check_columns, match_columns, quoted
from kmeans_core.wording import number

# Bare numbers up to 1 are read as fractions of a model's percentages only if there are this many,
# and the largest, times 100, is within this factor of the model's. Otherwise they are refused.
FRACTION_ROWS, FRACTION_FACTOR = 5, 3


def columns_as(
    table: Table, types: Mapping[str, ColumnType], progress: Progress = silent
) -> tuple[dict[str, pd.Series], tuple[str, ...]]:
    """`column_as` for each of a model's columns, whatever the letter case of its name here."""
    columns: dict[str, pd.Series] = {}
    warnings: list[str] = []
    for name, heading in zip(types, match_columns(list(types), table.types), strict=True):
        progress(len(columns) / len(types))
        columns[name], more = column_as(table, heading, types[name])
        warnings += more
    return columns, tuple(warnings)


def column_as(table: Table, name: str, wanted: ColumnType) -> tuple[pd.Series, tuple[str, ...]]:
    """A column in the type and unit that a model stored, and warnings beyond the table's own.

    The stored decimal mark and day order only settle what the file leaves ambiguous.
    """
    check_columns([name], table.types)
    values, actual, warnings = _as_kind(table, name, wanted)
    if wanted.kind == "number" and wanted.unit is not None:
        values, phrase = _in_unit(values, actual.unit or "", wanted, name)
        if phrase:
            warnings.append(f"Column {quoted([name])} {phrase}.")
    elif wanted.offset is not None and actual.offset is not None:
        values = values + np.timedelta64(wanted.offset - actual.offset, "m")
    if (wanted.labels or wanted.blanks) and not actual.labels:
        values = _decoded(values, wanted)
    return values, tuple(warnings)


def _as_kind(
    table: Table, name: str, wanted: ColumnType
) -> tuple[pd.Series, ColumnType, list[str]]:
    """The column as the wanted kind, still in the unit of its file, with its type and warnings."""
    actual, kind = table.types[name], wanted.kind
    literally = _needs_literal_reading(table, name, wanted)
    unsettled = name in table.unsure and (
        (kind == "number" and actual.decimal != wanted.decimal)
        or (kind == "date" and actual.day_first != wanted.day_first)
    )
    # The few rows of a new table may not show what number a scale's worded end stands for.
    has_words = kind == "number" and wanted.labels and table.cells[name].type == pa.string()
    has_other_labels = has_words and wanted.labels != actual.labels and name not in table.stored
    if actual.kind == kind and not (unsettled or literally or has_other_labels):
        return table.frame[name], actual, []
    typed = _read_again(table, name, wanted, literally)
    if kind == "text" and wanted.unit is None and actual.unit:
        blank_out(typed, _markers(table))
    phrases = []
    if actual.kind != kind:
        phrases = typed.warnings + (typed.notes if kind == "date" else [])
    elif unsettled:
        cell = quoted([typed.ambiguous])
        phrases = [f"was read as in the model's own data, which settles {cell}"]
    if literally and actual.unit == "%" and name in table.stored:
        phrases.append(
            "was read as the workbook stores it, with 5.9% as 0.059, since the model is too old to "
            "hold units. If it was made from percentages in a text file, make it again"
        )
    warnings = [f"Column {quoted([name])} {phrase}." for phrase in phrases]
    if len(typed.unreadable) and (actual.kind != kind or literally):
        warnings += unreadable_warnings(name, typed, _written(table, name), table.file_rows)
    return to_series(typed).rename(name), typed.type, warnings


def _needs_literal_reading(table: Table, name: str, wanted: ColumnType) -> bool:
    """Whether the reader applied a unit, bound or time zone that the model has no record of."""
    actual, cells = table.types[name], table.cells[name]
    if wanted.kind == "date":
        return wanted.offset is None and actual.offset is not None
    if wanted.unit is not None:
        return False
    if name in table.stored and not actual.labels:
        return True
    is_written = wanted.kind == "number" and cells.type in (pa.string(), pa.large_string())
    return is_written and (bool(actual.unit) or contains_any(_written(table, name), BOUND_SIGNS))


def _markers(table: Table) -> set[str]:
    """The cells that gave no value in the columns that model format 1 read as numbers or dates."""
    return {
        str(cell).strip()
        for name, type_ in table.types.items()
        if type_.kind != "text" and type_.unit not in ("s", "in")
        for cell in table.cells[name].filter(table.frame[name].isna().to_numpy()).unique()
    }


def _read_again(table: Table, name: str, wanted: ColumnType, literally: bool) -> TypedColumn:
    cells, written = table.cells[name], _written(table, name)
    stored = table.stored.get(name)
    if stored is not None and literally:
        written = pc.coalesce(number_texts(stored), written)
    elif stored is not None and table.types[name].labels and wanted.kind != "text":
        written = number_texts(stored)
    elif pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        stored = cells.combine_chunks().cast(pa.float64(), safe=False)
    if wanted.kind == "number" and wanted.labels:
        written = with_codes(written, wanted.labels)
    is_unsettled = name in table.unsure or table.source.decimal is None
    decimal = wanted.decimal if is_unsettled else table.types[name].decimal
    conventions = Conventions(decimal, wanted.day_first, literal=literally)
    return read_as(WrittenColumn(written, stored), wanted.kind, conventions)


def _written(table: Table, name: str) -> pa.Array:
    cells = table.cells[name].combine_chunks()
    if pa.types.is_timestamp(cells.type):
        return pa.array(cells.to_pandas().astype("str")).cast(pa.string())
    return number_texts(cells)


def _in_unit(values: pd.Series, unit: str, wanted: ColumnType, name: str) -> tuple[pd.Series, str]:
    """The values in the model's unit, and any warning. Bare numbers are assumed to be in it."""
    target = wanted.unit or ""
    if {unit, target} == {"%", ""}:
        return _as_share(values, wanted, name)
    if unit and not target:
        return values, f"is in {quoted([unit])}, and the model's numbers named no unit"
    if not unit or unit == target:
        return values, ""
    ratio = units.ratio(unit, target)
    if ratio is None:
        raise InputError(
            f"Column {quoted([name])} is in {quoted([unit])}, but the model was made in "
            f"{quoted([target])}. Convert the column, then assign it again."
        )
    if ratio == 1:
        return values, ""
    phrase = f"was converted from {quoted([unit])} to the model's {quoted([target])}"
    return values * ratio + units.shift(unit, target), phrase


def _as_share(values: pd.Series, wanted: ColumnType, name: str) -> tuple[pd.Series, str]:
    """As `_in_unit`, where one side wrote 5.9% and the other a bare 5.9 or 0.059."""
    largest, model_largest = float(values.abs().max()), wanted.largest
    if not largest > 0 or not model_largest:
        return values, ""
    if wanted.unit != "%":
        if model_largest > 1 or largest < 10 * model_largest:
            return values, ""
        return values / 100, "was converted from percentages to the model's fractions"
    if largest > 1 or 10 * largest > model_largest:
        return values, ""
    is_near = model_largest / FRACTION_FACTOR <= 100 * largest <= model_largest * FRACTION_FACTOR
    if values.count() < FRACTION_ROWS or not is_near:
        raise InputError(
            f"Column {quoted([name])} held percentages when the model was made, and here "
            f"{number(largest)} could mean {number(largest)}% or {number(100 * largest)}%. "
            "Write the values with a percent sign."
        )
    converted = pd.Series(units.as_percentages(values.to_numpy(float)), values.index, name=name)
    return converted, "holds fractions, which were converted to the model's percentages"


def _decoded(values: pd.Series, wanted: ColumnType) -> pd.Series:
    """Apply the model's value labels to bare codes, and blank the codes that mean no answer."""
    if wanted.kind == "text":
        return values.mask(values.isin(wanted.blanks)).replace(dict(wanted.labels))
    return values.mask(values.isin(pd.to_numeric(list(wanted.blanks), errors="coerce")))


def retyped(table: Table, kinds: Mapping[str, Kind], decimal: str) -> Table:
    """A Parquet, SPSS or Stata table with the given kinds, and texts such as 5 kg as numbers."""
    frame, types = table.frame.copy(deep=False), dict(table.types)
    notes, warnings = list(table.notes), list(table.warnings)
    for name, actual in table.types.items():
        is_text = actual.kind == "text" and not (actual.labels or actual.blanks)
        if name in kinds:
            wanted = ColumnType(kinds[name], decimal, unit="", offset=actual.offset)
            frame[name], actual, more = _as_kind(table, name, wanted)
            warnings += more
        elif is_text and name not in table.stored and (typed := _amounts(table.cells[name], name)):
            frame[name], actual = to_series(typed), typed.type
            notes += [f"Column {quoted([name])} {note}." for note in typed.notes]
        else:
            continue
        types[name] = actual.measured(frame[name])
    return replace(table, frame=frame, types=types, notes=tuple(notes), warnings=tuple(warnings))


def _amounts(texts: pa.ChunkedArray, name: str) -> TypedColumn | None:
    """The texts as numbers with a unit, which these formats store as text; None if not certain."""

    def read(cells: pa.ChunkedArray) -> TypedColumn | None:
        written = WrittenColumn(cells.cast(pa.string()), name=name)
        typed = guess(written, Conventions())
        is_sure = not (typed.ambiguous or typed.warnings or len(typed.unreadable))
        return typed if typed.type.unit and is_sure else None

    return read(texts.drop_null()[:SAMPLE]) and read(texts)
