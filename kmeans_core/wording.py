"""Formatting numbers, settings and phrases for display."""

import math
import unicodedata
from collections.abc import Iterable

INIT_TITLES = {
    "uniform": "uniform",
    "random": "random",
    "farthest": "farthest-first",
    "k-means++": "k-means++",
    "greedy-k-means++": "greedy k-means++",
}
SCALE_TITLES = {"standard": "Standard", "minmax": "Min-max", "robust": "Robust", "none": "None"}
STOP_REASONS = {
    "settled": "no row changed cluster",
    "tol": "the cost fell too little to go on",
    "max_iter": "it reached the iteration limit before settling",
    "cycle": "it began to repeat itself, which a centre type that is unsuited to the metric allows",
}
_SINGULARS = (
    ("people", "person"), ("children", "child"), ("species", "species"), ("movies", "movie"),
    ("ies", "y"), ("sses", "ss"), ("ches", "ch"), ("shes", "sh"), ("xes", "x"), ("s", ""),
)  # fmt: skip


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with thousands marks and no trailing zeros."""
    if not math.isfinite(value):
        return "–"
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def amount(value: float, digits: int = 3) -> str:
    """As `number`, but with a word for the very large: "14.6 trillion"."""
    rounded = float(f"{abs(value):.{max(3, digits)}g}")  # Or 999,999,999 would be "1,000 million".
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if size <= rounded < 1e15:
            return f"{number(value / size, digits)} {word}"
    return number(value, digits)


def with_unit(figure: str, unit: str) -> str:
    """For example "58%", "-$1,200" or "3 kg"."""
    if not unit or unit == "%":
        return figure + unit
    if unit[-1].isalnum() or unit.startswith("°"):
        return f"{figure} {unit}"
    figure += "0" * (figure[-2:-1] == ".")  # Money has two decimals, or none.
    return f"-{unit}{figure[1:]}" if figure.startswith("-") else unit + figure


def percent(share: float) -> str:
    """A share as a percentage, never rounded to 0% or 100% from strictly between them."""
    if not math.isfinite(share):
        return "–"
    if share < 0:
        return "0%" if share > -0.001 else f"-{percent(-share)}"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    share += 0.0  # Turns -0.0 into 0.0.
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share <= 0.999 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    """For example "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, width: int, keep_end: int = 0) -> str:
    """The text on one line, cut to `width` characters, of which `keep_end` come from its end."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    return f"{text[: width - keep_end - 1]}…{text[len(text) - keep_end :]}"


def text_width(text: str) -> int:
    """The display width of the text, in which wide East Asian characters count as two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def clipped(text: str, width: int) -> str:
    """The text cut to a display width of `width`, ending in an ellipsis if it was cut."""
    if text_width(text) <= width:
        return text
    text = text[:width]
    while text and text_width(text) >= width:
        text = text[:-1]
    return f"{text.rstrip()}…"


def singular(plural: str) -> str:
    """The singular of an English plural noun, such as the name for the rows."""
    for ending, replacement in _SINGULARS:
        if plural.endswith(ending):
            return plural.removesuffix(ending) + replacement
    return plural


def capitalized(text: str) -> str:
    """Capitalise the first letter, unless the first word already has a capital, as "pH" does."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """For example "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last
