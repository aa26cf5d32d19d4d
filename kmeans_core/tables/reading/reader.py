"""From a file to a Table: unpack, split into cells, find the table, type its columns."""

import codecs
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading import columns
from kmeans_core.tables.reading.conversion import retyped
from kmeans_core.tables.reading.grid import LINES_TO_A_ROW, READABLE, Grid, Remarks, check_bytes
from kmeans_core.tables.reading.layout import FOOTNOTE, find_table
from kmeans_core.tables.reading.totals import find_totals, without_labels
from kmeans_core.tables.table import Kind, Source, Table, check_columns, check_size, quoted

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
TYPED_FORMATS = ("parquet", "sav", "dta")
# Above this many rows, Arrow's unused memory is released after reading, as the fit will need it.
RELEASE_ROWS = 2_000_000
READ_BYTES = 1 << 22
# An archive that unpacks to more bytes than this is measured before it is held in memory.
TRUSTED_BYTES = 1 << 27
ARCHIVE_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, ValueError, RuntimeError)

NOT_TABLES = {
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0|\0...ftyp": "a picture",
    rb"\{\\rtf": "a rich text document",
    rb"SQLite format 3\0": "an SQLite database",
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\(\xb5/\xfd": "an archive other than gzip or zip",
}
# Before release 13, a Stata file opens with its version, its byte order, a 1 and a 0.
SIGNATURES = {
    rb"\$FL[23]@": "sav",
    rb"<stata_dta>|[h-s][\x01\x02]\x01\0": "dta",
    rb"\xd0\xcf\x11\xe0": "xls",
}
WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


@dataclass
class Overrides:
    """What the caller of `read_table` set, checked and put in a standard spelling."""

    sheet: str | None
    header_row: int | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    types: Mapping[str, Kind]

    def __post_init__(self) -> None:
        row = self.header_row
        if self.sheet is not None and not isinstance(self.sheet, str):
            raise InputError(f"The sheet must be given by its name, not as {self.sheet!r}.")
        if row is not None and (not isinstance(row, int | np.integer) or row is True or row < 0):
            raise InputError(f"The header row must be a row number, or 0 for none, not {row!r}.")
        self.header_row = None if row is None else int(row)
        if self.separator is not None:
            mark = SEPARATOR_WORDS.get(str(self.separator).lower(), str(self.separator))
            if len(mark) != 1 or not mark.isascii() or mark in '"\\\r\n\0':
                raise InputError(f"The separator must be one character, such as ;, not {mark!r}.")
            self.separator = mark
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be a point or a comma, not {self.decimal!r}.")
        if (name := self.encoding) is not None:
            try:
                "a".encode(name)
            except (LookupError, TypeError, ValueError):
                raise InputError(f"{name!r} is not an encoding. Try utf-8 or cp1252.") from None
            self.encoding = codecs.lookup(name).name
        if not isinstance(self.types, Mapping):
            raise InputError("The types must map column names to number, text, date or boolean.")
        if others := [kind for kind in self.types.values() if kind not in get_args(Kind)]:
            raise InputError(f"A type is number, text, date or boolean, not {others[0]!r}.")
        self.types = {str(column): kind for column, kind in self.types.items()}


def read_table(
    path_or_bytes: str | os.PathLike[str] | bytes,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    types: Mapping[str, Kind] | None = None,
) -> Table:
    """Read delimited text, a workbook, Parquet, SPSS or Stata, from a local path or from bytes.

    Whatever is not given is worked out from the content. `header_row` counts from 1, and 0 means
    that there is no header. `types` maps a column's name to number, text, date or boolean.
    """
    overrides = Overrides(sheet, header_row, separator, decimal, encoding, types or {})
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        data, name = bytes(path_or_bytes), name or "table"
    elif isinstance(path_or_bytes, str | os.PathLike):
        data, name = load(path_or_bytes), name or Path(path_or_bytes).name
    else:
        raise InputError(f"Expected a path or a file's bytes, not {type(path_or_bytes).__name__}.")
    remarks = Remarks()
    data, file_format = unpack(data)
    if sheet is not None and file_format in ("text", *TYPED_FORMATS):
        raise InputError(f"There is no sheet {quoted([sheet])}: the file is not a workbook.")
    if file_format in TYPED_FORMATS:
        table = _typed_file(data, file_format, name, overrides)
    else:
        grid, source = _grid(data, file_format, overrides, remarks)
        del data  # Free the file's bytes before the typed columns are built.
        table = _table(grid, source, name, overrides, remarks)
    if len(table.frame) > RELEASE_ROWS:
        pa.default_memory_pool().release_unused()
    return table


def outline(file: bytes | Path) -> Source | None:
    """A file's format and sheet names, for the reading options. None if no option could help."""
    with suppress(InputError):
        data, file_format = unpack(load(file) if isinstance(file, Path) else file)
        if file_format in ("text", "sav", "dta"):
            return Source(file_format, header_row=0 if file_format == "text" else None)
        if file_format != "parquet":
            from kmeans_core.tables.reading.workbook import opened_workbook

            with opened_workbook(data, file_format) as book:
                return Source(file_format, sheets=tuple(book.sheet_names), header_row=0)
    return None


# Each format's libraries are imported only when a file needs them.
def _grid(
    data: bytes, file_format: str, overrides: Overrides, remarks: Remarks
) -> tuple[Grid, Source]:
    if file_format == "text":
        from kmeans_core.tables.reading.text import read_text, to_utf8

        data, encoding = to_utf8(data, overrides.encoding, remarks)
        grid, separator = read_text(data, overrides.separator, overrides.decimal, remarks)
        return grid, Source(file_format, encoding, separator)
    from kmeans_core.tables.reading.workbook import read_workbook

    grid, sheet, sheets = read_workbook(data, file_format, overrides.sheet, remarks)
    return grid, Source(file_format, sheet=sheet, sheets=sheets)


def _typed_file(data: bytes, file_format: str, name: str, overrides: Overrides) -> Table:
    if file_format == "parquet":
        from kmeans_core.tables.reading.parquet import read_parquet

        table = read_parquet(data, name)
    else:
        from kmeans_core.tables.reading.labelled import read_labelled

        table = read_labelled(data, name, file_format, overrides.encoding)
    check_columns(overrides.types, table.types)
    return retyped(table, overrides.types, overrides.decimal or ".")


def _table(grid: Grid, source: Source, name: str, overrides: Overrides, remarks: Remarks) -> Table:
    body = find_table(grid, overrides.header_row, remarks)
    check_columns(overrides.types, body.cells.column_names)
    options = overrides.types, overrides.decimal, source.separator
    typed, decimal = columns.type_columns(body, *options)
    flagged = dict.fromkeys(body.footnotes, FOOTNOTE) | find_totals(body, typed, remarks)
    if flagged and (unlabelled := without_labels(body, sorted(flagged))) is not body:
        typed, decimal = columns.type_columns(unlabelled, *options)
    columns.remark_on(body, typed, remarks)

    types = {heading: column.type for heading, column in typed.items()}
    if source.format == "text" and [type_.kind for type_ in types.values()] == ["text"]:
        remarks.notes.append("Each line was read as one cell. If it holds more, set the separator.")
    if source.format == "text" or decimal == "," or overrides.decimal:
        source = replace(source, decimal=decimal)
    unsure = frozenset(heading for heading, column in typed.items() if column.unsure)
    cells, stored = columns.sheet_cells(body, typed)
    series = {heading: columns.to_series(typed.pop(heading)) for heading in types}
    return Table(
        pd.DataFrame(series, copy=False),
        cells,
        name,
        {heading: type_.measured(series[heading]) for heading, type_ in types.items()},
        replace(source, header_row=body.header_row),
        tuple(remarks.notes),
        tuple(remarks.warnings),
        file_rows=body.rows,
        unsure=unsure,
        flagged=dict(sorted(flagged.items())),
        stored=stored,
        variable_labels=body.questions,
        headings=body.headings,
    )


def load(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_bytes(size)
            # A pipe has no size, so the read itself is bounded too.
            data = file.read(size or limits.MAX_BYTES + 1)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot open “{os.fspath(path)}”: {reason}.") from error
    return data


def unpack(data: bytes) -> tuple[bytes, str]:
    """The bytes inside any gzip or zip wrapping, and their format."""
    check_bytes(len(data))
    try:
        if data.startswith(b"\x1f\x8b"):
            data = _inflate(lambda: gzip.GzipFile(fileobj=io.BytesIO(data)))
        if data.startswith(b"PK\x03\x04") and _workbook_format(data) is None:
            data = _only_member(data)
        if data.startswith(b"PK\x03\x04") and (workbook := _workbook_format(data)):
            return data, workbook
    except InputError:
        raise
    except ARCHIVE_ERRORS as error:
        raise InputError(
            "The workbook or archive is damaged or cut short. Save or download it again."
        ) from error
    if not data:
        raise InputError("The file is empty.")
    for signature, what in NOT_TABLES.items():
        if re.match(signature, data, re.DOTALL):
            raise InputError(f"The file is {what}, not a table. {READABLE}")
    for signature, file_format in SIGNATURES.items():
        if re.match(signature, data):
            return data, file_format
    is_parquet = data.startswith(b"PAR1") and b"\0" in data[:99] + data[-8:]
    return data, "parquet" if is_parquet else "text"


def _inflate(opener: Callable[[], IO[bytes] | gzip.GzipFile]) -> bytes:
    """The unpacked bytes. A large archive is first measured without keeping them."""
    with opener() as stream:
        if len(start := stream.read(TRUSTED_BYTES)) < TRUSTED_BYTES:
            return start
        size, lines = len(start), start.count(b"\n")
        del start
        while piece := stream.read(READ_BYTES):
            size, lines = size + len(piece), lines + piece.count(b"\n")
            check_size(lines // LINES_TO_A_ROW, 0)
            check_bytes(size, " once unpacked")
    with opener() as stream:
        return stream.read(size)


def _workbook_format(data: bytes) -> str | None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), " once unpacked")
        names = {name.lower().replace("\\", "/") for name in archive.namelist()}
    return next((WORKBOOK_PARTS[part] for part in WORKBOOK_PARTS if part in names), None)


def _only_member(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith(("__MACOSX/", "."))
        ]
        if any(member.filename.startswith(("word/", "ppt/", "Index/")) for member in files):
            raise InputError(f"The file is a Word, PowerPoint or Numbers document. {READABLE}")
        if len(files) != 1:
            raise InputError(f"The archive holds {len(files)} files. Unpack it and open the table.")
        if files[0].flag_bits & 1:
            raise InputError("The archive is protected by a password. Unpack it first.")
        return _inflate(lambda: archive.open(files[0]))
