"""Getting a file's bytes within the size limit, and telling its format from them."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.table import check_size

PIECE = 1 << 22
# An archive that unpacks to more than this is measured before it is kept.
TRUSTED_BYTES = 1 << 27
# A line break inside quotes starts no row, so only a far larger count of lines is proof.
LINES_TO_A_ROW = 3
ARCHIVE_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, ValueError, RuntimeError)

READABLE = "Save the table as CSV, xlsx, xls, ods or Parquet."
NOT_TABLES = {
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0|\0...ftyp": "a picture",
    rb"\{\\rtf": "a rich text document",
    rb"SQLite format 3\0": "an SQLite database",
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\(\xb5/\xfd": "an archive other than gzip or zip",
}
# Before release 13, a Stata file opens with its version, its byte order, a 1 and a 0.
LABELLED = {rb"\$FL[23]@": "sav", rb"<stata_dta>|[h-s][\x01\x02]\x01\0": "dta"}
WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


def check_bytes(size: int, how: str = "") -> None:
    if size > limits.MAX_BYTES:
        raise InputError(
            f"The file is larger than the limit of 1 GB{how}. "
            "Cluster a sample, then assign every row with the exported SQL."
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
    for signature, kind in LABELLED.items():
        if re.match(signature, data):
            return data, kind
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return data, "xls"
    is_parquet = data.startswith(b"PAR1") and b"\0" in data[:99] + data[-8:]
    return data, "parquet" if is_parquet else "text"


def _inflate(opener: Callable[[], IO[bytes] | gzip.GzipFile]) -> bytes:
    with opener() as stream:
        if len(start := stream.read(TRUSTED_BYTES)) < TRUSTED_BYTES:
            return start
        size, lines = len(start), start.count(b"\n")
        del start
        while piece := stream.read(PIECE):
            size, lines = size + len(piece), lines + piece.count(b"\n")
            check_size(lines // LINES_TO_A_ROW, 0)
            check_bytes(size, " once unpacked")
    with opener() as stream:
        return stream.read(size)


def _workbook_format(data: bytes) -> str | None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), " once unpacked")
        names = {name.lower().replace("\\", "/") for name in archive.namelist()}
    return next((kind for part, kind in WORKBOOK_PARTS.items() if part in names), None)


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
