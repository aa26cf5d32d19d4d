"""Rows as CSV, with their cells as they were written, and as Parquet, with typed values.

Whole columns are formatted, quoted and joined with Arrow. Arrow's `write_csv` would quote every
number that is kept as its original text, and some programs read a quoted number as text.
"""

import codecs
import io
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.clustering import Clustering
from kmeans_core.model.placement import ADDED_COLUMNS, Placement, names_beside_added
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.reading.numbers import narrowest
from kmeans_core.tables.reading.strings import (
    FORMULA,
    as_array,
    as_mask,
    contains_any,
    matches,
    null_unless,
    number_texts,
    stays_below,
    text_bytes,
)
from kmeans_core.tables.table import UNIT_KEY, Source, Table
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

LONGEST_ID = 1e30  # A whole number below this may be an id, and is written without an exponent.
CHUNK_CELLS = 400_000  # One thread turns this many cells into CSV at a time.
CHUNK_ROWS = 2_000  # the fewest rows per chunk, or per-column overhead would dominate a wide table
GROUP_CELLS = 10_000_000  # cells per Parquet row group
# Columns whose values rarely repeat, so that dictionary encoding would only cost time.
UNIQUE = ("cluster_distance", "cluster_margin")
_FORMULA_STARTS = "=+-@\t\r"
_NUMERAL = r"^[-+\d.,\s\x{a0}\x{202f}'’eE]*$"  # a number without a unit


class PlacedRows(NamedTuple):
    """A table, the cluster of each of its rows, and the clusters' names."""

    table: Table
    placement: Placement
    names: Sequence[str]

    @classmethod
    def of(cls, clustering: Clustering) -> "PlacedRows":
        return cls(clustering.table, clustering.placement, clustering.names)


@dataclass(frozen=True)
class CsvDialect:
    separator: str = ","
    decimal: str = "."
    # For programs rather than spreadsheets: no byte order mark, one decimal mark throughout, and an
    # apostrophe only before a formula that could call a function, a link or a program.
    plain: bool = False


PLAIN = CsvDialect(plain=True)


def dialect_of(source: Source) -> CsvDialect:
    """The dialect that opens by double click on the computer that saved the source.

    Excel splits a .csv file at commas or, where the comma is the decimal mark, at semicolons.
    """
    decimal = source.decimal or "."
    if source.separator in (",", ";"):
        return CsvDialect(source.separator, decimal)
    return CsvDialect(";" if decimal == "," else ",", decimal)


def frame_csv(frame: pd.DataFrame, source: Source, table: Table | None = None) -> bytes:
    """A small DataFrame as CSV, without its index, in the dialect of `source`.

    If its first columns are those of a `table`, their cells stay as they were written.
    """
    dialect = dialect_of(source)
    names = [str(name) for name in frame.columns]
    rows = slice(0, len(frame))
    columns = [_input_fields(table, name, rows, dialect) for name in table.types] if table else []
    columns += [_fields(as_array(v), dialect) for _, v in frame.iloc[:, len(columns) :].items()]
    lines = _header(names, dialect) + bytes(_lines(columns, dialect))
    return _byte_order_mark(lines, lines.isascii()) + lines


def rows_csv(table: Table, placement: Placement, names: Sequence[str]) -> bytes:
    write_rows_csv(file := io.BytesIO(), PlacedRows(table, placement, names), silent)
    return file.getvalue()


def write_rows_csv(
    file: BinaryIO, placed: PlacedRows, progress: Progress, dialect: CsvDialect | None = None
) -> None:
    """Write every input row and column, plus the added columns."""
    table, placement, names = placed
    dialect = dialect or dialect_of(table.source)
    header = _header([*names_beside_added(list(table.types)), *ADDED_COLUMNS], dialect)
    if not dialect.plain:
        all_ascii = header.isascii() and "".join(names).isascii() and _is_ascii(table.cells)
        file.write(_byte_order_mark(header, all_ascii))
    file.write(header)

    # The cluster names are quoted and guarded once, and not on every row.
    name_fields = _fields(pa.array(names, pa.string()), dialect).to_pylist()

    def lines(rows: slice) -> pa.Buffer:
        added = placement.take(np.arange(rows.start, rows.stop)).columns(name_fields)
        fields = [_input_fields(table, name, rows, dialect) for name in table.types]
        for title, values in added.items():
            array = as_array(values)
            fields.append(array if title == "cluster_name" else _fields(array, dialect))
        return _lines(fields, dialect)

    _write_chunks(file, lines, len(table.frame), len(table.types) + len(ADDED_COLUMNS), progress)


def guard_note(placed: PlacedRows, *, plain: bool = False) -> str | None:
    """A note on how many cells `guard` changes in a CSV of these rows, or None if none."""
    table, placement, names = placed

    def count_guarded(texts: pa.Array) -> int:
        if texts.type != pa.string() or not contains_any(texts, _FORMULA_STARTS):
            return 0
        return int(as_mask(needs_guard(texts, active_only=plain)).sum())

    sizes = np.bincount(placement.labels + 1, minlength=len(names) + 1)[1:]
    cells = int(sizes[as_mask(needs_guard(pa.array(names, pa.string()), active_only=plain))].sum())
    cells += count_guarded(pa.array(list(table.types), pa.string()))
    for name, column_type in table.types.items():
        written = table.cells[name]
        if column_type.kind == "number":  # Only a cell that gave no number can be a formula.
            unread = table.frame[name].isna().to_numpy()
            if np.count_nonzero(unread) == written.null_count:
                continue
            written = written.filter(unread)
        cells += sum(count_guarded(as_array(chunk)) for chunk in written.chunks)
    if not cells:
        return None
    risk = "could call a function, a link or a program" if plain else "would pass for a formula"
    return f"{counted(cells, 'cell')} that {risk} in a spreadsheet got a leading apostrophe."


def _without_exponents(numbers: pa.Array, texts: pa.Array) -> pa.Array:
    """Write large numbers in full, as they may be ids. Arrow would give 4.0000000001e+10."""
    if numbers.type == pa.float64():
        texts = number_texts(numbers)
    sizes = np.abs(numbers.to_numpy(zero_copy_only=False))
    large = as_mask(pc.match_substring(texts, "+")) & (sizes < LONGEST_ID)
    digits = map(np.format_float_positional, numbers.filter(large).to_numpy())
    whole = pa.array([text.removesuffix(".") for text in digits], pa.string())
    return pc.replace_with_mask(texts, pa.array(large), whole)


def as_text(values: pa.Array, decimal: str = ".") -> pa.Array:
    """Numbers with all their digits, dates in ISO form, and truth values, as text."""
    texts = values.cast(pa.string())
    if pa.types.is_timestamp(values.type):
        idle = r"(?:\.0+)?([-+]\d{4}|Z)$" if values.type.tz else r"(?: 00:00:00)?(?:\.0+)?()$"
        return pc.replace_substring_regex(texts, idle, r"\1", max_replacements=1)
    if pa.types.is_floating(values.type) and contains_any(texts, "+"):
        texts = _without_exponents(values, texts)
    fractional = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    return pc.replace_substring(texts, ".", decimal) if fractional and decimal != "." else texts


def _write_chunks(
    file: BinaryIO, lines: Callable[[slice], pa.Buffer], rows: int, columns: int, progress: Progress
) -> None:
    """Format chunks of rows with `lines` in parallel, and write them to the file in order."""
    step = max(CHUNK_ROWS, CHUNK_CELLS // columns)
    ready: dict[int, pa.Buffer] = {}  # by first row
    lock, next_row = threading.Lock(), 0

    def write_from(start: int) -> None:
        nonlocal next_row
        ready[start] = lines(slice(start, min(rows, start + step)))
        with lock:
            while next_row in ready:
                file.write(ready.pop(next_row))
                next_row += step

    run_parallel(write_from, range(0, rows, step), progress)


def _input_fields(table: Table, name: str, rows: slice, dialect: CsvDialect) -> pa.Array:
    """These rows of an input column as fields: as written, unless the decimal mark must change."""
    written, column_type = as_array(table.cells[name][rows]), table.types[name]
    if column_type.kind != "number" or written.type != pa.string():
        return _fields(written, dialect)
    texts, numbers = written, table.frame[name].to_numpy()[rows]
    # A text file's numbers already suit the spreadsheet that saved it. For other sources, and for
    # plain output, a decimal comma on either side means that the numbers are rewritten.
    is_suited = table.source.format == "text" and not dialect.plain
    if not is_suited and "," in (column_type.decimal, dialect.decimal):
        if (column_type.decimal, dialect.decimal) == (",", ".") and name not in table.stored:
            texts = _with_decimal_points(written)
        numerals = as_text(pa.array(numbers), dialect.decimal)
        texts = pc.if_else(matches(written, _NUMERAL), numerals, texts)
    # A cell that was read as a number is no formula, but a stray word among them may be.
    if (unread := np.isnan(numbers)).any():
        texts = pc.if_else(unread, _guarded(null_unless(written, unread), dialect), texts)
    return _quoted(texts, dialect)


def _fields(values: pa.Array, dialect: CsvDialect) -> pa.Array:
    """Values of any type as fields that are ready to be joined."""
    is_text = values.type == pa.string()
    return _quoted(
        _guarded(values, dialect) if is_text else as_text(values, dialect.decimal), dialect
    )


def _guarded(texts: pa.Array, dialect: CsvDialect) -> pa.Array:
    return (
        guard(texts, active_only=dialect.plain) if contains_any(texts, _FORMULA_STARTS) else texts
    )


def _with_decimal_points(texts: pa.Array) -> pa.Array:
    """Convert decimal commas to points and drop thousands marks: 1.200,5 € becomes 1200.5 €."""
    grouped = matches(texts, r"^\D*[1-9]\d{0,2}(?:\.\d{3})+(?:\D|$)")
    texts = pc.if_else(grouped, pc.replace_substring_regex(texts, r"\.(\d{3})", r"\1"), texts)
    return pc.replace_substring_regex(texts, r",(\d)", r".\1")


def _quoted(texts: pa.Array, dialect: CsvDialect) -> pa.Array:
    """Quote only the fields that need it; Arrow's own writer quotes all text or none."""
    special = f'{dialect.separator}"\r\n'
    if not contains_any(texts, special):
        return texts
    wrapped = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), wrapped, texts)


def _header(names: Sequence[str], dialect: CsvDialect) -> bytes:
    fields = _fields(pa.array(names, pa.string()), dialect).to_pylist()
    return f"{dialect.separator.join(fields)}\n".encode()


def _lines(fields: Sequence[pa.Array], dialect: CsvDialect) -> pa.Buffer:
    join = pc.binary_join_element_wise
    last = join(fields[-1], "\n", "", null_handling="replace")
    return text_bytes(join(*fields[:-1], last, dialect.separator, null_handling="replace"))


def _byte_order_mark(start: bytes, all_ascii: bool) -> bytes:
    """The byte order mark if Excel needs it: for non-ASCII text, or so "ID" is not read as SYLK."""
    return b"" if all_ascii and not start.startswith(b"ID") else codecs.BOM_UTF8


def _is_ascii(cells: pa.Table) -> bool:
    parts = (as_array(chunk) for column in cells.columns for chunk in column.chunks)
    return all(stays_below(part) for part in parts if part.type == pa.string())


def write_rows_parquet(file: BinaryIO, placed: PlacedRows, progress: Progress) -> None:
    """Write what `Clustering.rows` holds, in the input's own types, one row group at a time."""
    import pyarrow.parquet as pq  # Slow to import, and most rows are written as CSV.

    table, placement, names = placed
    count, columns = table.frame.shape
    step = max(10_000, GROUP_CELLS // columns)
    typed = (_exact_column(table, name) for name in table.types)
    exact = {at: cells for at, cells in enumerate(typed) if cells}

    def row_group(start: int, stop: int) -> pa.Table:
        frame = table.frame.iloc[start:stop].reset_index(drop=True)
        labelled = placement.take(np.arange(start, stop)).rows(frame, names)
        rest = labelled.drop(columns=labelled.columns[list(exact)])
        rows = pa.Table.from_pandas(rest, preserve_index=False, nthreads=1)
        for at, cells in exact.items():
            rows = rows.add_column(at, labelled.columns[at], cells[start:stop])
        return rows

    schema = row_group(0, 0).schema
    for at, column_type in enumerate(table.types.values()):
        if column_type.unit:
            schema = schema.set(at, schema.field(at).with_metadata({UNIT_KEY: column_type.unit}))
    repetitive = [name for name in schema.names if name not in UNIQUE]
    with pq.ParquetWriter(file, schema, use_dictionary=repetitive) as writer:
        for start in range(0, count, step):
            progress(start / count)
            writer.write_table(row_group(start, min(count, start + step)))


def _exact_column(table: Table, name: str) -> pa.ChunkedArray | None:
    """The column in a more exact type than the DataFrame has, or None if there is none."""
    if table.original is not None and name in table.original.column_names:
        return table.original[name]
    cells, values = table.cells[name], table.frame[name]
    if cells.type == pa.float32() or getattr(cells.type, "tz", None):
        return cells
    # Blanks make floats of whole numbers, and other programs then print ids with an exponent.
    if values.dtype.kind == "f" and not pa.types.is_floating(cells.type) and values.hasnans:
        return pa.chunked_array([narrowest(values.to_numpy())])
    return None


# These begin like a formula, but a spreadsheet shows them as they are.
_PLAIN_NUMBER = r"^-([0-9]*[.,]?[0-9]+)?$"
# A formula has side effects only through a function call, DDE's "|", or an external reference.
_ACTIVE = r"""(?s)^\s*[=+\-@].*(?:\pL[\pL\d._]*\s*\(|\||![$\pL\d']|'#|\[.*\]\S|://)"""


def needs_guard(texts: pa.Array, *, active_only: bool = False) -> pa.Array:
    """Which texts would be read as formulas; with `active_only`, as ones with side effects."""
    if active_only:
        return pc.match_substring_regex(texts, _ACTIVE)
    formulas = pc.match_substring_regex(texts, f"^{FORMULA}")
    if not pc.any(formulas).as_py():
        return formulas
    return pc.and_not(formulas, pc.match_substring_regex(texts, _PLAIN_NUMBER))


def guard(texts: pa.Array, *, active_only: bool = False) -> pa.Array:
    """Put one apostrophe before each text that `needs_guard`."""
    needed = needs_guard(texts, active_only=active_only)
    if not pc.any(needed).as_py():
        return texts
    return pc.if_else(needed, pc.binary_join_element_wise("'", texts, ""), texts)
