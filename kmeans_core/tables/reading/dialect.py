"""How a text file separates and quotes its cells."""

import re
import threading
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.header import COMMENT

SEPARATORS = ["\t", ";", "|", ","]
SAMPLE_LINES, SAMPLE_CHARACTERS = 100, 8_000
# The middle of a long text says nothing about the dialect, and can stall CleverCSV's patterns.
LONG_RUN = r'([^\t;|,"\n]{12})[^\t;|,"\n]+([^\t;|,"\n]{12})'

QUOTED_CELL = r'"(?<![^\t;|,]")(?:[^"]++|"")*+"(?![^\t;|,])'

# CleverCSV changes a setting of its own module while it works.
_sniffing = threading.Lock()


@dataclass(frozen=True)
class Dialect:
    separator: str  # "" for a single column
    quote: str = '"'
    escape: str | None = None


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    unquoted = [re.sub(QUOTED_CELL, "", line) for line in lines]
    separator = separator or _steady_separator(unquoted)
    has_odd_quoting = re.search(r"""\\|"|(?<![^\t;|,\n])'""", "\n".join(unquoted))
    if separator and not has_odd_quoting and '\\"' not in "".join(lines):
        return Dialect(separator)
    # Imported here because it takes a tenth of a second, which most files need not pay.
    import clevercsv

    sample = re.sub(LONG_RUN, r"\1\2", "\n".join(lines).replace("\0", ""))
    with _sniffing:
        found = clevercsv.Detector().detect(
            sample, [separator] if separator else SEPARATORS, method="consistency"
        )
    if found is None and separator is None:
        raise InputError("The cells could be separated in more than one way. Set the separator.")
    if found is None:
        return Dialect(separator or "")
    escape = "\\" if found.escapechar == "\\" else None
    return Dialect(
        separator or found.delimiter or "", "'" if found.quotechar == "'" else '"', escape
    )


def _steady_separator(lines: list[str]) -> str | None:
    """The mark that every line has equally often. Of several, the one least likely in a cell."""
    for mark in SEPARATORS:
        counts = Counter(line.count(mark) for line in lines)
        usual, lines_with_usual = counts.most_common(1)[0]
        # Nobody types a tab into a cell, so a title or a note without one is no objection.
        if usual and lines_with_usual >= len(lines) * (0.75 if mark == "\t" else 1):
            return mark
    return None


def sample_lines(head: str) -> list[str]:
    """The first lines that are neither blank nor comments."""
    filled = list(filter(str.strip, head[: 1 << 18].replace("\r", "\n").split("\n")))
    rows = (line for line in filled if not re.match(COMMENT, line))
    lines = list(islice(rows, SAMPLE_LINES)) or filled[:SAMPLE_LINES]
    size = 0
    for count, line in enumerate(lines):
        if (size > SAMPLE_CHARACTERS and count >= 12) or size > 4 * SAMPLE_CHARACTERS:
            lines = lines[:count]
            break
        size += len(line)
    return [line[: 2 * SAMPLE_CHARACTERS] for line in lines]
