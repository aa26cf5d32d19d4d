"""Turning a text file's bytes into UTF-8."""

import codecs
import re

import chardet
import pyarrow as pa

from kmeans_core.errors import InputError
from kmeans_core.reading.remarks import Remarks
from kmeans_core.reading.unpack import READABLE, check_bytes
from kmeans_core.tables.table import quoted

STEP = 1 << 16
PIECE = 1 << 19
NOT_PLAIN = re.compile(rb"[\0\x80-\xff]")
SURE_WORDS = 4
MARKUP = (
    rb"(?i)\s*(?:<(?:!doctype|\?xml|html|table[ >]|meta |svg )|\[\s*\{\s*\"|\{\s*\"[^\"]*\"\s*:)"
)


def to_utf8(data: bytes, given: str | None, remarks: Remarks) -> tuple[bytes, str]:
    """The text without a byte-order mark, and the name of the encoding that it came in."""
    sample = _sample(data)
    found = chardet.detect(
        sample,
        max_bytes=PIECE,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        compat_names=False,
        prefer_superset=not sample.isascii(),
    )
    encoding = given or found["encoding"]
    if encoding is None:
        raise InputError(f"The file is not text, or any other kind of table. {READABLE}")
    encoding = codecs.lookup("utf-8" if encoding == "ascii" else encoding).name
    if not (encoding.startswith("utf-8") and _is_utf8(data)):
        data = _transcode(data, encoding)
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.match(MARKUP, data[:STEP]):
        raise InputError(f"The file is a web page, XML or JSON, not a table. {READABLE}")
    if given is None and not encoding.startswith(("utf", "cp1252")):
        words = re.findall(r"[^\0-@]+", sample[:STEP].decode(encoding, "ignore"))
        if 0 < len(telling := {word for word in words if not word.isascii()}) < SURE_WORDS:
            remarks.warnings.append(
                f"The encoding was guessed as {encoding.upper()} from few words. "
                f"If {quoted(sorted(telling))} looks wrong, set the encoding."
            )
    return data, encoding


def _sample(data: bytes) -> bytes:
    """The lines that are not plain ASCII, with one for context. Digits would drown their words."""
    steps = range(0, 0 if data.isascii() else len(data), STEP)
    start = next((at for at in steps if not data[at : at + STEP].isascii()), 0)
    end = data.find(b"\n", start + PIECE) + 1 or start + 2 * PIECE
    lines = data[start:end].splitlines(keepends=True)
    return b"".join(lines[:1] + list(filter(NOT_PLAIN.search, lines[1:])))


def _is_utf8(data: bytes) -> bool:
    """Without the copy that decoding would make."""
    buffers = [None, pa.array([0, len(data)], pa.int64()).buffers()[1], pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _transcode(data: bytes, encoding: str) -> bytes:
    pieces: list[bytes] = []
    try:
        source = (data[at : at + PIECE] for at in range(0, len(data), PIECE))
        for text in codecs.iterdecode(source, encoding):
            pieces.append(text.encode())
    except UnicodeError as error:
        line = 1 + sum(piece.count(b"\n") for piece in pieces)
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        raise InputError(
            f"Line {line} is not {encoding.upper()} text. "
            "Choose another encoding, or save the file as CSV UTF-8."
        ) from error
    check_bytes(sum(map(len, pieces)), " once unpacked")
    return b"".join(pieces)
