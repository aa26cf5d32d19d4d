"""Turning a text file's bytes into UTF-8."""

import codecs
import re

import chardet

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.remarks import Remarks
from kmeans_core.tables.reading.unpack import READABLE, check_bytes
from kmeans_core.tables.table import quoted

STEP = 1 << 12
PIECE = 1 << 19
FOREIGN_WORD = re.compile(rb"[\x80-\xff](?:[A-Za-z\x80-\xff]|(?<=[A-Za-z].))")
SURE_WORDS, SURE_BYTES = 4, 1 << 16
MARKUP = (
    rb"(?i)\s*(?:<(?:!doctype|\?xml|html|table[ >]|meta |svg )|\[\s*\{\s*\"|\{\s*\"[^\"]*\"\s*:)"
)


def to_utf8(data: bytes, encoding: str | None, remarks: Remarks) -> tuple[bytes, str]:
    """The text without a byte-order mark, and the name of the encoding that it came in."""
    is_ascii, is_guess = data.isascii(), encoding is None
    evidence = _telling_lines(data, is_ascii) if is_guess else b""
    if encoding is None:
        encoding = chardet.detect(
            evidence,
            max_bytes=2 * PIECE,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=not is_ascii,
            compat_names=False,
            empty_input_encoding="utf-8" if is_ascii else "cp1252",
        )["encoding"]
    if encoding is None:
        raise InputError(f"The file is not text, or any other kind of table. {READABLE}")
    encoding = codecs.lookup("utf-8" if encoding == "ascii" else encoding).name
    if not (is_ascii and encoding == "utf-8"):
        data = _transcode(data, encoding).removeprefix(codecs.BOM_UTF8)
    if re.match(MARKUP, data[:STEP]):
        raise InputError(f"The file is a web page, XML or JSON, not a table. {READABLE}")
    if is_guess and not encoding.startswith(("utf", "cp1252")):
        words = set(re.findall(r"\w*[^\0-\x7f]\w*", evidence[:SURE_BYTES].decode(encoding, "ignore")))
        if 0 < len(words) < SURE_WORDS:
            remarks.warnings.append(
                f"The encoding was guessed as {encoding.upper()} from few words. "
                f"If {quoted(sorted(words), most=3)} looks wrong, set the encoding."
            )
    return data, encoding


def _telling_lines(data: bytes, is_ascii: bool) -> bytes:
    """What chardet is shown. Its models are of words, and a table's digits would drown them."""
    # Two bytes to a letter, or no text at all: there are no lines to pick from.
    if data.startswith((codecs.BOM_LE, codecs.BOM_BE)) or 20 * data.count(0, 0, STEP) > len(data[:STEP]):
        return data[: 2 * PIECE + 1]
    steps = range(0, 0 if is_ascii else len(data), STEP)
    start = next((at for at in steps if not data[at : at + STEP].isascii()), None)
    if start is None:
        return b""
    lines = data[start : start + 2 * PIECE].splitlines()
    whole = lines if start + 2 * PIECE >= len(data) or len(lines) == 1 else lines[:-1]
    return b"\n".join(line for line in whole if not line.isascii() and FOREIGN_WORD.search(line))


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
