"""How a text file separates and quotes its cells."""

import re
import threading
from dataclasses import dataclass
from itertools import islice

from kmeans_core.errors import InputError
from kmeans_core.reading.header import COMMENT

SEPARATORS = ["\t", ";", "|", ","]
SAMPLE_LINES, SAMPLE_CHARACTERS = 100, 8_000
# The middle of a long text says nothing about the dialect, and can stall CleverCSV's patterns.
LONG_RUN = r'([^\t;|,"\n]{12})[^\t;|,"\n]+([^\t;|,"\n]{12})'

# CleverCSV changes a setting of its own module while it works.
_sniffing = threading.Lock()


@dataclass(frozen=True)
class Dialect:
    separator: str  # "" for a single column
    quote: str = '"'
    escape: str | None = None


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    # Imported here because it takes a tenth of a second, which workbooks need not pay.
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
