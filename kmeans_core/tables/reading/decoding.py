"""Turning a text file's bytes into UTF-8."""

import codecs
import re

import chardet

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.unpack import READABLE, check_bytes

STEP = 1 << 12
PIECE = 1 << 20
MARKUP = (
    rb"(?i)\s*(?:<(?:!doctype|\?xml|html|table[ >]|meta |svg )|\[\s*\{\s*\"|\{\s*\"[^\"]*\"\s*:)"
)


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text without a byte-order mark, and the name of the encoding that it came in."""
    is_ascii = data.isascii()
    if encoding is None:
        # An encoding shows itself only from the first byte that is not ASCII.
        steps = range(0, 0 if is_ascii else len(data), STEP)
        start = next((at for at in steps if not data[at : at + STEP].isascii()), 0)
        encoding = chardet.detect(
            data[start : start + PIECE + 1],
            max_bytes=PIECE,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=not is_ascii,
            compat_names=False,
        )["encoding"]
    if encoding is None:
        raise InputError(f"The file is not text, or any other kind of table. {READABLE}")
    encoding = codecs.lookup("utf-8" if encoding == "ascii" else encoding).name
    if not (is_ascii and encoding == "utf-8"):
        data = _transcode(data, encoding).removeprefix(codecs.BOM_UTF8)
    if re.match(MARKUP, data[:STEP]):
        raise InputError(f"The file is a web page, XML or JSON, not a table. {READABLE}")
    return data, encoding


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
