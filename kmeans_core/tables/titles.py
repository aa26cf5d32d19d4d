"""Display titles for columns: long names shortened but distinct, coded names spelled out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate, pairwise, takewhile

from kmeans_core.wording import shortened

WIDTH = 48
ITEM_WIDTH = 36  # The most characters for an item: the part of a name after a shared stem.
_LONE_ANSWER = " - Response"  # how SurveyMonkey ends the name of a question without items
MIN_STEM = 12  # The shortest stem. A shorter prefix, such as "Total ", is part of the meaning.
# A word with its trailing separator, or a single character of an East Asian script (no spaces).
_TOKENS = re.compile(r"[^\s_\u2e80-\ud7ff]+[\s_]*(?:[-–—/|] )?|.")
_TO_LAST_PAUSE = re.compile(r".*(?: [-–—/|]|[.?:]) ")
_UNIT = re.compile(r"(?<=\S)(\s*\([^()]{1,12}\)|[_ ](mm|cm|km|mg|g|kg|lbs|ml|usd|eur|gbp))$")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_COUNT_SIGN = re.compile(r"(?i)^(num|nbr|cnt|n) (?!of )(?=[^\W\d]{3})")
_AMOUNT_SIGN = re.compile(r"(?i)^(mnt|amt) (?=[^\W\d]{3})(?!\w+ed\b)")
_SPELLED = {
    "amt": "amount", "avg": "average", "cnt": "count", "dt": "date", "freq": "frequency",
    "mnt": "amount", "num": "number", "pct": "percent", "pop": "population", "prods": "products",
    "qty": "quantity", "tot": "total", "trans": "transactions", "txn": "transactions",
}  # fmt: skip


def short_titles(names: Iterable[str], width: int = WIDTH) -> dict[str, str]:
    """A distinct title of about `width` characters for each name. Shared prefixes are cut first."""
    parts = stems_and_items(names, width)
    return _distinct(
        {name: _joined(stem, item, width) for name, (stem, item) in parts.items()}, width
    )


def stems_and_items(names: Iterable[str], width: int = WIDTH) -> dict[str, tuple[str, str]]:
    """Split each name into a stem (a prefix shared with others, such as a question) and an item.

    The stem is empty unless at least one of the names that share it is longer than `width`.
    """
    lines = {name: " ".join(name.split()).removesuffix(_LONE_ANSWER) for name in names}
    if all(len(line) <= width for line in lines.values()):
        return {name: ("", line) for name, line in lines.items()}
    beginnings = {line: list(accumulate(_TOKENS.findall(line))) for line in lines.values()}
    shared = Counter(start for starts in beginnings.values() for start in starts)
    starts_of_long = {
        start for line, starts in beginnings.items() if len(line) > width for start in starts
    }
    parts = {}
    for name, line in lines.items():
        forks = [
            start
            for start, longer in pairwise(beginnings[line])
            if shared[start] > shared[longer] and len(start) >= MIN_STEM and start in starts_of_long
        ]
        stem = ""
        if forks:
            stem = next((fork for fork in forks if len(line) - len(fork) <= ITEM_WIDTH), forks[-1])
            # End the stem at punctuation: "Films: " and "Episode IV", not "Films: Episode ", "IV".
            pause = _TO_LAST_PAUSE.match(stem)
            stem = stem[: pause.end()] if pause and len(stem) - pause.end() < MIN_STEM else stem
        parts[name] = stem, line[len(stem) :]
    return parts


def as_words(names: Iterable[str], width: int = WIDTH, *, units: bool = True) -> dict[str, str]:
    """Each name as it would stand in a sentence, no two alike: "NumWebVisits" as "web visits"."""
    parts = stems_and_items(names, min(width, ITEM_WIDTH))
    items = Counter(item for _, item in parts.values())
    titles = {}
    for name, (stem, item) in parts.items():
        words = item if stem else _spelled(item)
        if stem and item.endswith("?") and width > ITEM_WIDTH:  # The item completes a question.
            stem, words = "", stem + item
            if len(words) > width:
                words = "…" + words[-width:].partition(" ")[2]
        if stem and items[item] == 1 and sum(map(str.isalpha, _UNIT.sub("", item))) >= 2:
            stem = ""  # The item is clear without its stem. Google Forms puts it in brackets.
            words = re.sub(r"^\[(.*)\]$", r"\1", words)
        titles[name] = _joined(stem, words if units else _UNIT.sub("", words), width)
    return _distinct(titles, width)


def columns_matching(patterns: Iterable[str], columns: Iterable[str]) -> list[str]:
    """Expand patterns to column names: FIRST..LAST is a range of columns, and * is a wildcard."""
    columns, names = list(columns), []
    for pattern in patterns:
        first, _, last = pattern.partition("..")
        if pattern in columns:
            names.append(pattern)
        elif first in columns and last in columns:
            start, end = sorted(map(columns.index, (first, last)))
            names += columns[start : end + 1]
        else:
            wild = pattern.replace("[", "[[]").replace("?", "[?]")
            names += [name for name in columns if fnmatchcase(name, wild)] or [pattern]
    return names


def shared_ends(names: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The numbers of leading and trailing words that all names share, leaving each one word."""

    def alike(columns: Iterable[tuple[str, ...]]) -> int:
        return len(list(takewhile(lambda words: len(set(words)) == 1, columns)))

    spare = min(map(len, names)) - 1
    start = min(spare, alike(zip(*names, strict=False)))
    return start, min(spare - start, alike(zip(*map(reversed, names), strict=False)))


def _spelled(name: str) -> str:
    """Spell out an identifier such as "avg_order_amt". A name with spaces stays as it is."""
    if " " in name or not re.search(r"[^\W\d_]{3}", name):
        return name
    words = _HUMP.sub(" ", re.sub(r"_+|(?<=[a-z])\.(?=[A-Za-z])", " ", name)).strip()
    if " " not in words:
        return name
    if _COUNT_SIGN.match(words):
        words = re.sub(r"(?i)(?<=s) (day|week|month|year)$", r" per \1", _COUNT_SIGN.sub("", words))
    words = _AMOUNT_SIGN.sub("amount of ", words)
    plain = (
        _SPELLED.get(word.lower(), word.lower() if word.istitle() and word.isalpha() else word)
        for word in words.split()
    )
    return " ".join(plain)


def _joined(stem: str, item: str, width: int) -> str:
    """Join a stem and its item within `width` characters, shortening the stem first."""
    if len(stem) + len(item) <= width or not stem:
        return shortened(stem + item, width)
    item = shortened(item, max(width - MIN_STEM, width // 2))
    start = stem[: width - len(item) - 1]
    return f"{(start.rpartition(' ')[0] or start[:-1]).rstrip(' ,.:-')}… {item}"


def _distinct(titles: dict[str, str], width: int) -> dict[str, str]:
    """Replace duplicate titles by their names cut in the middle, or else by the whole names."""
    for room in (width, 10**6):
        uses = Counter(titles.values())
        titles = {
            name: title if uses[title] == 1 else shortened(name, room, room // 2)
            for name, title in titles.items()
        }
    return titles
