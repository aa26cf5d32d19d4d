"""Detecting whether a text's cells are separated by a character, by spaces or by alignment."""

import re
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import filterfalse, islice, pairwise

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import Remarks
from kmeans_core.tables.reading.header import COMMENT, UNDERLINE
from kmeans_core.tables.table import quoted

SEPARATORS = ["\t", ";", "|", ","]
SAMPLE_LINES, SAMPLE_CHARACTERS = 100, 8_000
# A long run of text. Its middle says nothing about the dialect, and can stall CleverCSV's patterns.
LONG_RUN = r'([^\t;|,"\n]{12})[^\t;|,"\n]+([^\t;|,"\n]{12})'

QUOTED_CELL = r'"(?<![^\t;|,]")(?:[^"]++|"")*+"(?![^\t;|,])'

# CleverCSV changes module-level state while it works, so only one thread may use it at a time.
_sniffing = threading.Lock()

DECLARED = r'(?i)"?sep=([\t -!#-~])"?[,;\t]*[\r\n]'
CELL_BREAK = r"[\t|]|[,;][^\s\d”’]|\D[,;]\d|\S   +\S"
PHRASE = r"\s*[^\s\d,;]+(?: [^\s\d,;]+)+\s*"
SENTENCE_END = r"\w\w[.!?][\"”’)]?(?:\s+[A-ZÀ-Þ]\w* |\s*$)|[。！？]"

UNIT_SEPARATOR = "\x1f"  # An ASCII control character, which no table of text holds.
NUMERAL = r"[-+−(]?[$€£]?(?:\d[\d.,]*(?<!,)|[.,]\d+)(?:[eE][-+]?\d+)?[%€)]?"
# A number alone on a line, which may have spaces between its thousands or next to its sign.
AMOUNT = r"\s*[-+−(]?[$€£]?(?:\d+|[1-9]\d{0,2}(?:[\s.,]\d{3})+)(?:[.,]\d+)?\s?[%€)]?\s*"
QUOTED = r'"(?:\\"(?!\s|$)|""|[^"])*+"'
TOKEN = rf"{QUOTED}(?!\S)|\S+"
# Database shells underline each column.
UNDERLINES = r" *[-=]{2,}(?: +[-=]{2,})+ *"
WIDE_GAP = r"[ \t]{2,}|\t"
MAX_ALIGNED = 1 << 26  # the most characters that are searched for gutters between aligned columns


@dataclass(frozen=True)
class Dialect:
    separator: str  # "" for a single column
    quote: str = '"'
    escape: str | None = None


def find_dialect(
    head: str, separator: str | None, decimal: str | None, remarks: Remarks
) -> Dialect:
    """Detect the dialect from the start of the text, respecting whatever the user set."""
    if separator is None and (declared := re.match(DECLARED, head)):
        separator = declared[1]
    lines = sample_lines(head)
    if not lines or (separator is None and _is_one_column(lines, decimal)):
        return Dialect("")
    if separator is None and _is_prose(lines):
        raise InputError(
            f"This is running text ({quoted(lines[:1])}), not a table. "
            "If it is a table after all, set the separator."
        )
    if separator == " " or (separator is None and _is_spaced(lines)):
        return Dialect(" ")
    if separator is None and decimal is None and _is_one_column(lines, ","):
        remarks.warnings.append(
            f"Lines such as {quoted(lines[:1])} were read as two whole numbers. "
            "If each is one number, set the decimal mark to a comma."
        )
    return _delimited(lines, separator)


def _is_prose(lines: list[str]) -> bool:
    """Whether the lines are sentences, whose commas are punctuation and not separators."""
    if sum(bool(re.search(CELL_BREAK, line)) for line in lines) >= min(3, len(lines) / 4):
        return False
    marks = [line.count(",") + line.count(";") for line in lines]
    sentences = sum(bool(re.search(SENTENCE_END, line)) for line in lines)
    if len(set(marks)) == 1 and marks[0] and sentences < len(lines) > 1:
        return False
    # Phrases without digits are prose, unless they are a list of names or of repeated answers.
    is_list = len(set(lines)) < len(lines) or any(map(str.istitle, lines[1:]))
    if not is_list and all(re.fullmatch(PHRASE, line) for line in lines):
        return True
    without_figures = sum(3 * len(re.findall(r"\d+", line)) <= len(line.split()) for line in lines)
    words = sum(len(line.split()) for line in lines)
    is_long = words >= max(6 * len(lines), 3 * (len(lines) + sum(marks)))
    return 4 * without_figures >= 3 * len(lines) and (is_long or 3 * sentences >= len(lines))


def _delimited(lines: list[str], separator: str | None) -> Dialect:
    """The dialect of lines with a separator. CleverCSV decides wherever counting cannot."""
    unquoted = [re.sub(QUOTED_CELL, "", line) for line in lines]
    separator = separator or _steady_separator(unquoted)
    has_odd_quoting = re.search(r"""\\|"|(?<![^\t;|,\n])'""", "\n".join(unquoted))
    if separator and not has_odd_quoting and '\\"' not in "".join(lines):
        return Dialect(separator)
    # Imported here because it takes a tenth of a second, which most files need not pay.
    import clevercsv

    sample = re.sub(LONG_RUN, r"\1\2", "\n".join(lines).replace("\0", ""))
    with _sniffing:
        detected = clevercsv.Detector().detect(
            sample, [separator] if separator else SEPARATORS, method="consistency"
        )
    if detected is None:
        if separator:
            return Dialect(separator)
        raise InputError("The cells could be separated in more than one way. Set the separator.")
    escape = "\\" if detected.escapechar == "\\" else None
    return Dialect(
        separator or detected.delimiter or "", "'" if detected.quotechar == "'" else '"', escape
    )


def _steady_separator(lines: list[str]) -> str | None:
    """The first of SEPARATORS that occurs equally often in every line (for tabs, in 75%)."""
    for mark in SEPARATORS:
        counts = Counter(line.count(mark) for line in lines)
        usual, lines_with_usual = counts.most_common(1)[0]
        # Tabs do not occur inside cells, so a few lines without them, such as titles, are allowed.
        if usual and lines_with_usual >= len(lines) * (0.75 if mark == "\t" else 1):
            return mark
    return None


def sample_lines(head: str) -> list[str]:
    """The first lines that are neither blank nor comments."""
    filled = list(filter(str.strip, head.replace("\r", "\n").split("\n")))
    lines = list(islice(filterfalse(COMMENT.match, filled), SAMPLE_LINES)) or filled[:SAMPLE_LINES]
    size = 0
    for count, line in enumerate(lines):
        if (size > SAMPLE_CHARACTERS and count >= 12) or size > 4 * SAMPLE_CHARACTERS:
            lines = lines[:count]
            break
        size += len(line)
    return [line[: 2 * SAMPLE_CHARACTERS] for line in lines]


def _is_one_column(lines: list[str], decimal: str | None) -> bool:
    """Whether the lines are single numbers, whose commas and spaces separate nothing."""
    rows = lines[1:]
    amounts = [line for line in rows if re.fullmatch(AMOUNT, line)]
    others = [line for line in rows if line not in amounts]
    if not amounts or "\t" in "".join(lines) or re.search("[,;|]", "".join(others)):
        return False
    if 2 * len(others) > len(rows) or any(len(line.split()) > 1 for line in others):
        return False
    # "3,5" on every line is two columns, unless some line has no comma or is like "3,05".
    is_proven = any("," not in amount or re.fullmatch(r"-?\d+,0\d+", amount) for amount in amounts)
    is_decimal = decimal == "," and all(re.fullmatch(r"[^,.]*,\d+\s*", line) for line in amounts)
    if "," in lines[0] and not (re.fullmatch(AMOUNT, lines[0]) and (is_proven or is_decimal)):
        return False
    gaps = {line.strip().count(" ") for line in lines}
    return len(gaps) > 1 or gaps == {0} or bool(re.search(r" 0|\d,\d", "\n".join(amounts)))


def _is_spaced(lines: list[str]) -> bool:
    """Whether the lines are numbers with spaces between them, not phrases or delimited cells."""
    if any(re.fullmatch(UNDERLINES, line) for line in lines[1:3]):
        return True
    lines = [re.sub(rf"(?<![^\s,;|]){QUOTED}", "x", line) for line in lines]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) >= len(lines)

    rows = [line.split() for line in lines]
    words = [[token for token in row[:50] if not re.fullmatch(NUMERAL, token)] for row in rows]
    if mostly("[;|]") or (mostly(",") and any("," in word for row in words for word in row)):
        return False
    if mostly("\t") and not mostly(r"\d  +-?\d|\.\d+ -?\d+\.\d"):
        return False
    numbers = [len(row[:50]) - len(row_words) for row, row_words in zip(rows, words, strict=True)]
    widths = [len(row) for row, count in zip(rows, numbers, strict=True) if count and len(row) > 1]
    if 2 * len(widths) < len(rows):
        return False
    width, count = Counter(widths).most_common(1)[0]
    if len(rows[0]) == 1 and width <= 3 and max(numbers) == 1:
        return False
    have_several_numbers = 2 * sum(count > 1 for count in numbers) > len(rows)
    return have_several_numbers or count >= 0.8 * len(widths) or mostly(r"\S  +\S")


def separate_spaced(data: bytes, head: str) -> bytes:
    """The same lines with UNIT_SEPARATOR between their cells."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=1_000)[:1_000]
    comments = next((n for n, x in enumerate(lines) if x.strip() and not COMMENT.match(x)), 0)
    blocks = re.split(r"\n\s*\n", "\n".join(lines[comments:]))
    # Titles and footnotes would hide the columns, so only the longest block of lines is measured.
    block = max(blocks, key=lambda block: (block.count("\n"), len(block))).split("\n")
    rows = [line for line in block if line.strip() and not re.fullmatch(UNDERLINE, line)]
    start = next((n for n, line in enumerate(rows) if _has_numbers(line)), 0)
    rows = rows[max(start - 1, 0) :] or [""]
    counts = [len(re.findall(TOKEN, line)) for line in rows]
    width = Counter(counts[::-1]).most_common(1)[0][0]

    *above, data = re.split(rb"\r\n?|\n", data, maxsplit=comments) if comments else [data]
    # numpy.savetxt writes the header as a comment.
    if above and _has_numbers(rows[0]) and len(above[-1].split()) == width + 1:
        above[-1] = UNIT_SEPARATOR.encode().join(above[-1].split()[1:])

    def split_by(cells_of: Callable[[str], list[str]]) -> bytes:
        separated = (
            UNIT_SEPARATOR.join(cells_of(line.decode())).encode() for line in data.splitlines()
        )
        return b"\n".join([*above, *separated])

    rules = [line for line in lines[:9] if re.fullmatch(UNDERLINES, line)]
    if rules and (cuts := _gutters(rules[:1])):
        return split_by(lambda line: _at_gutters(line, cuts) or _at_wide_gaps(line))
    if set(counts[1:]) - {width} or counts[0] > width:
        wide_count, *other_counts = {len(_at_wide_gaps(line)) for line in rows}
        if not other_counts and wide_count >= max(2, min(counts)):
            return split_by(_at_wide_gaps)
        if len(cuts := _gutters(rows)) + 1 >= max(2, width - 2):
            return split_by(lambda line: _at_gutters(line, cuts) or line.split())
    if b'"' in data:
        return split_by(_tokens)
    return b"\n".join(
        [*above, *(UNIT_SEPARATOR.encode().join(line.split()) for line in data.splitlines())]
    )


def _has_numbers(line: str) -> bool:
    """Whether at least a third of a line's tokens are numbers, as in data and unlike a title."""
    tokens = line.split()
    return 3 * sum(bool(re.fullmatch(NUMERAL, token)) for token in tokens) >= max(len(tokens), 1)


def _tokens(line: str) -> list[str]:
    """Words and quoted phrases. R writes a quote inside quotes with a backslash."""
    return [re.sub(r'\\"(?!$)', '""', token) for token in re.findall(TOKEN, line, re.ASCII)]


def _at_wide_gaps(line: str) -> list[str]:
    return re.split(WIDE_GAP, line.strip())


def _gutters(rows: list[str]) -> list[int]:
    """Positions that are blank in every row, each with a column of cells to its right."""
    width = max(map(len, rows))
    if not width or width * len(rows) > MAX_ALIGNED or any("\t" in row for row in rows):
        return []
    characters = np.array([row.ljust(width) for row in rows]).view(np.uint32).reshape(-1, width)
    filled = characters != ord(" ")
    edges = np.flatnonzero(np.diff(filled.any(axis=0), prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    # The second word of a few long labels is not a column.
    return [
        int(start) - 1
        for start, end, last in zip(starts[1:], ends[1:], ends, strict=False)
        if filled[0, start:end].any()
        or filled[:, start:end].any(axis=1).mean() > 0.8
        or start - last > 2
        if filled[1:, start:end].any() or start - last > 1 or len(rows) == 1
    ]


def _at_gutters(line: str, cuts: list[int]) -> list[str]:
    """The line's cells between the gutters, or none if it runs across one."""
    if any(line[cut : cut + 1].strip() for cut in cuts):
        return []
    return [line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)])]
