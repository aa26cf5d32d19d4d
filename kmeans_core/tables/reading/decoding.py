"""Turning a text file's bytes into UTF-8, and showing how a guessed encoding reads."""

import codecs
import re
import unicodedata
from itertools import islice

import chardet

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.remarks import Remarks
from kmeans_core.tables.reading.unpack import READABLE, check_bytes
from kmeans_core.tables.table import quoted

UNICODE = ("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# The code pages in which spreadsheets save CSV.
CODE_PAGES = {
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp850": "MS-DOS",
    "mac-roman": "Macintosh",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}
CONTROL = rb"[^\t-\r -~]"  # as in UTF-16, or in what is no text
PIECE = 1 << 16
WORDS_SHOWN, READINGS_SHOWN = 4, 5


def to_utf8(data: bytes, given: str | None, remarks: Remarks) -> tuple[bytes, str]:
    """The text without a byte-order mark, and the name of the encoding that it came in."""
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    # Digits and plain words tell nothing, and would drown the few that tell code pages apart.
    head = data[:PIECE]
    telling = b" ".join(_accented(data)) or (head if re.search(CONTROL, head) else b"")
    found = chardet.detect(telling, include_encodings=[*UNICODE, *CODE_PAGES], compat_names=False)
    encoding = given or found["encoding"]
    if encoding is None:
        raise InputError(f"The file is not text, or any other kind of table. {READABLE}")
    encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
    if given is None and encoding not in UNICODE:
        remarks.warnings.append(
            f"The file is not Unicode, so its encoding was guessed as {encoding.upper()}. "
            f"If {quoted(accented_words(data, encoding))} looks wrong, set the encoding."
        )
    return _transcode(data, encoding).removeprefix(codecs.BOM_UTF8), encoding


def _accented(data: bytes) -> list[bytes]:
    """The first words that are not ASCII. UTF-16 has zeros within its words, and so gives none."""
    if data.isascii() or b"\0" in data[:1000]:
        return []
    at = next(at for at in range(0, len(data), PIECE) if not data[at : at + PIECE].isascii())
    lines = data[data.rfind(b"\n", 0, at) + 1 : data.find(b"\n", at + PIECE) + 1 or None]
    # No code page uses a byte below @ inside a letter.
    words = (word[0] for word in re.finditer(rb"[^\t-\r -?]+", lines))
    return list(islice((word for word in words if not word.isascii()), 500))


def accented_words(data: bytes, encoding: str) -> list[str]:
    """A few words that are not ASCII, as a code page reads them."""
    words = sorted(dict.fromkeys(_accented(data)), key=lambda word: len(word) < 3)[:WORDS_SHOWN]
    return [word.decode(encoding, "replace") for word in words]


def other_readings(data: bytes, encoding: str) -> dict[str, list[str]]:
    """By code page, the likeliest other ways to read the same words: those that differ."""
    readings = {tuple(accented_words(data, encoding)): encoding}
    for name in CODE_PAGES:
        words = tuple(accented_words(data, name))
        if "\ufffd" not in "".join(words):
            readings.setdefault(words, name)
    others = sorted(list(readings)[1:], key=lambda words: sum(map(_oddity, words)))
    own = next(iter(readings))
    return {readings[ws]: [w for w in ws if w not in own] for ws in others[:READINGS_SHOWN]}


def _oddity(word: str) -> int:
    """Real words keep to one script and one case, and a Latin one has plain letters too."""
    scripts = {unicodedata.name(sign, "?").split()[0] for sign in word}
    is_all_accents = scripts == {"LATIN"} and not re.search("[a-zA-Z]", word)
    return len(scripts) + is_all_accents + (word[1:] not in (word[1:].lower(), word[1:].upper()))


def _transcode(data: bytes, encoding: str) -> bytes:
    """In pieces, since as one string the text could take four times its size."""
    if encoding == "utf-8" and data.isascii():
        return data
    decoder, pieces = codecs.getincrementaldecoder(encoding)(), []
    try:
        for at in range(0, len(data), PIECE):
            text = decoder.decode(data[at : at + PIECE], final=at + PIECE >= len(data))
            pieces.append(b"" if encoding == "utf-8" else text.encode())
    except UnicodeError as error:
        line = 1 + data.count(b"\n", 0, at + getattr(error, "start", 0))
        raise InputError(
            f"Line {line} is not {encoding.upper()} text. "
            "Choose another encoding, or save the file as CSV UTF-8."
        ) from error
    check_bytes(sum(map(len, pieces)), " once unpacked")
    return data if encoding == "utf-8" else b"".join(pieces)
