"""How a text file separates and quotes its cells."""

import re
import threading
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from kmeans_core.tables.reading.header import COMMENT

SEPARATORS = "\t;|,"
SAMPLE_LINES, SAMPLE_CHARACTERS = 150, 8_000
QUOTED = r'"[^"]*"'
NUMERAL = r"[-+−(]?[$€£]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?[%€)]?"
# A number with a decimal comma or with thousands commas.
COMMA_NUMERAL = r"\D{0,3}(?:[\d.]*,\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:,\d{2,3})+(?:\.\d+)?)[%€)-]?"

# CleverCSV changes a setting of its own module while it works.
_sniffing = threading.Lock()


@dataclass(frozen=True)
class Dialect:
    separator: str | None  # None for a single column; " " for any run of spaces and tabs
    quote: str = '"'
    escape: str | None = None


def find_dialect(head: str, separator: str | None) -> Dialect:
    """The dialect of a file that begins with `head`."""
    # Imported here because it takes a seventh of a second, which workbooks need not pay.
    import clevercsv

    if separator is None and (declared := re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', head, re.I)):
        separator = declared[1] if declared[1].isascii() and declared[1] != '"' else None
    lines = sample_lines(head)
    candidates = [separator] if separator else _candidates(lines)
    if candidates in ([], [" "]):
        return Dialect(" " if candidates else None)
    text = "\n".join(lines)
    with _sniffing:
        try:
            found = clevercsv.Detector().detect(text, delimiters=candidates)
        except clevercsv.Error:
            found = None
    separator = found.delimiter if found and found.delimiter in candidates else candidates[0]
    if found is None:
        return Dialect(separator)
    # Apostrophes are far more often part of the text than quotes around it.
    edge = re.escape(separator)
    wrapped = re.findall(rf"(?m)(?:^|{edge})'[^'\n]*'(?={edge}|$)", text)
    single = found.quotechar == "'" and 2 * len(wrapped) >= len(lines)
    return Dialect(separator, "'" if single else '"', "\\" if found.escapechar == "\\" else None)


def sample_lines(head: str) -> list[str]:
    """The first lines that are neither blank nor comments."""
    filled = [line for line in re.split(r"\r\n?|\n", head[: 1 << 18]) if line.strip()]
    rows = (line for line in filled if not re.match(COMMENT, line))
    lines = list(islice(rows, SAMPLE_LINES)) or filled[:SAMPLE_LINES]
    size = 0
    for count, line in enumerate(lines):
        if (size > SAMPLE_CHARACTERS and count >= 12) or size > 4 * SAMPLE_CHARACTERS:
            lines = lines[:count]
            break
        size += len(line)
    return [line[: 2 * SAMPLE_CHARACTERS] for line in lines]


def _candidates(lines: list[str]) -> list[str]:
    """The characters that could separate these cells, the most widespread first.

    A general sniffer does not know that a comma between digits, or a space, is mostly not one.
    """
    bare = re.sub(r'(?<![^\s,;|])"[^"]*"', "x", "\n".join(lines)).split("\n")
    shares = {mark: sum(mark in line for line in bare) / len(bare) for mark in SEPARATORS}
    if shares[","] and _commas_are_in_numbers(bare, shares):
        shares[","] = 0
    widest = max(shares.values())
    if _are_spaced(bare) and (widest < 0.5 or (widest == shares["\t"] and _mix_gaps(bare))):
        return [" "]
    # In a single column, a separator turns up in a few cells but not in the header.
    marks = [m for m in SEPARATORS if shares[m] and (m in bare[0] or _is_regular(bare, m))]
    marks = [mark for mark in marks if shares[mark] >= 0.5 * widest]
    # Nor does it separate if another is on more lines, the header's too, and as often on each.
    even = [m for m in marks if len({line.count(m) for line in bare} - {0}) == 1]
    marks = [mark for mark in marks if all(shares[mark] >= shares[other] for other in even)]
    return sorted(marks, key=lambda mark: -shares[mark])


def _is_regular(lines: list[str], mark: str) -> bool:
    """Whether the lines hold a run of `mark`-separated rows, below any titles."""
    counts = [line.count(mark) for line in lines]
    start = next(place for place, count in enumerate(counts) if count)
    rest = counts[start:]
    several = sum(count > 1 for count in rest) > 1
    return several or (sum(map(bool, rest)) >= 0.6 * len(rest) and (len(rest) > 1 or rest[0] > 1))


def _commas_are_in_numbers(lines: list[str], shares: dict[str, float]) -> bool:
    tokens = [token for line in lines for token in re.split(r"[\s;|]+", line) if "," in token]
    numeric = sum(bool(re.fullmatch(COMMA_NUMERAL, token)) for token in tokens) / len(tokens)
    if max(shares[mark] for mark in "\t;|") >= 0.6:
        return numeric >= 0.6
    if numeric < 1 or any(re.search(r"[^\W\d],", token) for token in tokens):
        return False
    # One column under its name, or several with spaces between them.
    named = "," not in lines[0] and not any(re.match(r"\D{1,3},", token) for token in tokens)
    return named or all(len(re.findall(r"\d,\d+\s+-?\d+,\d", line)) for line in lines)


def _are_spaced(lines: list[str]) -> bool:
    """Whether the lines are numbers with spaces between them, not phrases in one column."""
    rows = [line.split() for line in lines]
    numbers = [sum(bool(re.fullmatch(NUMERAL, token)) for token in row[:50]) for row in rows]
    numeric = [row for row, count in zip(rows, numbers, strict=True) if count and len(row) > 1]
    if 2 * len(numeric) < len(rows) or not numeric:
        return False
    width, count = Counter(map(len, numeric)).most_common(1)[0]
    aligned = sum(bool(re.search(r"\S  +\S", line)) for line in lines) >= len(numeric)
    grouped = all(re.fullmatch(r"\W*\d{1,3}(?: \d{3})*(?:[.,]\d+)?\W*", line) for line in lines[1:])
    uneven = len({len(row) for row in rows}) > 1 or any(" 0" in line for line in lines)
    if grouped and uneven and not any(re.search(r"^\W*0| \d\d?\b", line) for line in lines[1:]):
        return False
    if len(rows[0]) == 1 and width <= 3 and max(numbers) == 1:
        return False
    return aligned or count >= 0.8 * len(numeric) or 2 * sum(n > 1 for n in numbers) > len(rows)


def _mix_gaps(lines: list[str]) -> bool:
    """Whether spaces as well as tabs stand between the numbers."""
    return 2 * sum(bool(re.search(r"\d  +-?\d|\.\d+ -?\d+\.\d", line)) for line in lines) > len(
        lines
    )
