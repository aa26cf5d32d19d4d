"""Giving other types to the columns of a file that brought its own."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from kmeans_core.tables.reading.columns import to_series
from kmeans_core.tables.reading.conforming import as_kind
from kmeans_core.tables.reading.kinds import Conventions, WrittenColumn, guess
from kmeans_core.tables.reading.strings import SAMPLE, Typed
from kmeans_core.tables.table import ColumnType, Kind, Table, quoted


def retyped(table: Table, kinds: Mapping[str, Kind], decimal: str) -> Table:
    """With the kinds that the analyst set, and with amounts for the texts that are such."""
    frame, types = table.frame.copy(deep=False), dict(table.types)
    notes, warnings = list(table.notes), list(table.warnings)
    for name, found in table.types.items():
        is_open = found.kind == "text" and not (found.labels or found.blanks)
        if name in kinds:
            wanted = ColumnType(kinds[name], decimal, unit="", offset=found.offset)
            frame[name], found, more = as_kind(table, name, wanted)
            warnings += more
        elif is_open and name not in table.stored and (typed := _amounts(table.cells[name], name)):
            frame[name], found = to_series(typed), typed.type
            notes += [f"Column {quoted([name])} {note}." for note in typed.notes]
        else:
            continue
        types[name] = found.measured(frame[name])
    return replace(table, frame=frame, types=types, notes=tuple(notes), warnings=tuple(warnings))


def _amounts(texts: pa.ChunkedArray, name: str) -> Typed | None:
    """These formats have no type for 5.9% or 12 kg, so such texts mean what they do in a CSV."""

    def read(cells: pa.ChunkedArray) -> Typed | None:
        written = WrittenColumn(cells.cast(pa.string()).combine_chunks(), name=name)
        typed = guess(written, Conventions())
        is_sure = not (typed.doubt or typed.warnings or len(typed.strays))
        return typed if typed.type.unit and is_sure else None

    return read(texts.drop_null()[:SAMPLE]) and read(texts)
