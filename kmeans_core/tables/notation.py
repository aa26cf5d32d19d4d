"""How a column was written in its file, in terms that a query can follow."""

from dataclasses import dataclass
from typing import Literal

# A whole amount, the parts of a date (hour_pm is on the 12-hour clock), and those of a duration
# or a height. `packed` is 20240131.
Part = Literal[
    "number",
    "year",
    "short_year",
    "month",
    "name",
    "weekday",
    "day",
    "packed",
    "hour",
    "hour_am",
    "hour_pm",
    "minute",
    "second",
    "days",
    "hours",
    "minutes",
    "seconds",
    "feet",
    "inches",
]


@dataclass(frozen=True)
class CellLayout:
    """Cells such as ($1,200) or 31-01-2024: parts, with fixed texts before, between and after."""

    texts: tuple[str, ...]
    parts: tuple[Part, ...]
    factor: float = 1.0  # −1 for brackets, 1000 for a K
    shift: float = 0.0  # in seconds, for a time zone

    def __post_init__(self) -> None:
        if not self.parts or len(self.texts) != len(self.parts) + 1:
            raise ValueError("a layout needs a text on each side of each part")


@dataclass(frozen=True)
class Notation:
    """At its defaults: plain numbers, ISO dates or text, under the column's own name."""

    heading: str | None = None
    padding: str = ""  # beyond spaces
    groups: str = ""  # the marks between thousands
    layouts: tuple[CellLayout, ...] = ()
    months: tuple[tuple[str, int], ...] = ()  # the names that were used
    blanks: tuple[str, ...] = ()
    oddities: tuple[tuple[str, float], ...] = ()  # cells that fit no layout, and their values
    fractions: bool = False  # A workbook stored 5.9% as 0.059.
    # A database that guesses the column's type may get other values: 1.200 or 01/02/03.
    misleading: bool = False
    unread: int = 0  # the cells that none of the above accounts for

    def misleads(self, dialect: str) -> bool:
        """Any import may take 1.200 for a fraction, but few guess at times, or at dates."""
        is_date = any("day" in layout.parts for layout in self.layouts)
        guessers = ("duckdb",) if is_date else ("duckdb", "spark")
        return self.misleading and ("." in self.groups or dialect in guessers)
