"""Columns whose headings are consecutive periods: hours, weekdays, weeks, months or years."""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kmeans_core.preprocessing.log_plan import CYCLES, YEARLY
from kmeans_core.tables.table import quoted

FEWEST_PERIODS = 5  # a working week
FEWEST_OF_A_YEAR = 3  # the fewest months or weeks; their headings are unambiguous, so few suffice
MOST_STEP = 3  # A step up to this many times the median, as over a weekend, does not break a run.
CYCLE_LENGTHS: dict[str, int] = {unit: len(cycle.names) for unit, cycle in CYCLES.items()}
MONTHS, WEEKDAYS = CYCLES["month"].names, CYCLES["weekday"].names

_MONTH = "|".join([*MONTHS, "Sept", *(name[:3] for name in MONTHS)])
_WEEKDAY = "|".join([*WEEKDAYS, "Tues", "Thurs?", *(name[:3] for name in WEEKDAYS)])
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# By unit, how a heading writes it, the most specific first. Any words may stand around it.
_SPELLINGS = [
    (unit, re.compile(rf"(?<![a-z\d])(?:{pattern})(?![a-z\d])", re.IGNORECASE))
    for unit, pattern in (
        ("date", rf"{_YEAR}[-/](?P<month>0[1-9]|1[0-2])[-/](?P<day>\d\d)(?: 00:00:00)?"),
        ("date", rf"{_YEAR}[-/_. m](?P<month>0?[1-9]|1[0-2]|{_MONTH})"),
        ("date", rf"(?P<month>{_MONTH})[-/_. ']*(?P<year>(?:19|20)?\d\d)"),
        ("date", rf"{_YEAR}[-_ ]?q(?P<quarter>[1-4])"),
        ("date", rf"q(?P<quarter>[1-4])[-_ ]?{_YEAR}"),
        ("year", rf"(?:x|y|yr|fy)?{_YEAR}(?: \[yr\d+\])?"),
        ("month", rf"(?P<month>{_MONTH})"),
        ("weekday", rf"(?P<weekday>{_WEEKDAY})"),
        ("hour", r"(?P<number>\d\d?)(?::(?P<minute>\d\d)(?::00)?|h)"),
        ("hour", r"(?P<number>\d\d?) ?(?P<half>am|pm)"),
        ("hour", r"(?:hour|hr)[-_ ]?(?P<number>\d\d?)"),
        ("week", r"(?:week|wk)[-_ ]?(?P<number>\d+)"),
        ("count", r"(?:day|month)[-_ ]?(?P<number>\d+)"),
        # These may as well number a survey's questions, so only a whole cycle counts.
        ("bare hour", r"h[-_ ]?(?P<number>\d\d?)|^(?P<bare>\d\d?)$"),
        ("bare week", r"w[-_ ]?(?P<number>\d\d?)"),
    )
]
_WHOLE_CYCLES = {"bare hour": ("hour", 24), "bare week": ("week", 52)}


@dataclass(frozen=True)
class Periods:
    unit: str  # hour, weekday, week, month, date, year, or a count of days or months
    columns: tuple[str, ...]  # in the order of time
    positions: tuple[float, ...]  # in that unit; a date's are in months
    labels: tuple[str, ...]  # the headings without the words that they share

    @property
    def span(self) -> str:
        """For example “Jan” to “Dec”."""
        return f"{quoted(self.columns[:1])} to {quoted(self.columns[-1:])}"

    @property
    def is_cycle(self) -> bool:
        """Whether the first period follows the last, as January does December."""
        again = self.positions[0] + CYCLE_LENGTHS.get(self.unit, np.inf)
        return bool(0 <= again - self.positions[-1] <= np.median(np.diff(self.positions)))


def periods_among(names: Iterable[str]) -> Periods | None:
    """The longest run of periods, if it makes up most of these columns."""
    return _periods(tuple(names))


@lru_cache(16)
def _periods(names: tuple[str, ...]) -> Periods | None:
    runs = defaultdict(list)
    for name in names:
        heading = re.sub(r" \(\d\)$", "", name)  # Drop the "(2)" of a repeated heading.
        for unit, spelling in _SPELLINGS:
            if match := spelling.search(heading):
                words = heading[: match.start()], heading[match.end() :]
                runs[unit, words].append((_position(match), name, match[0]))
                break
    (unit, _), run = max(runs.items(), key=lambda item: len(item[1]), default=(("", ""), []))
    fewest = FEWEST_OF_A_YEAR if unit in YEARLY else FEWEST_PERIODS
    if len(run) < max(fewest, 2 * len(names) / 3):
        return None
    run.sort()
    if unit in YEARLY:
        run = _across_new_year(run, CYCLE_LENGTHS[unit])
    positions, columns, labels = zip(*run, strict=True)
    steps = np.diff(positions)
    if unit in _WHOLE_CYCLES:
        unit, length = _WHOLE_CYCLES[unit]
        if len(run) not in (length, length + 1):
            return None
    # Hours may jump over the night, where a shop is shut.
    if steps.min() <= 0 or (unit != "hour" and steps.max() > MOST_STEP * np.median(steps) + 1e-9):
        return None
    return Periods(unit, columns, positions, labels)


def _across_new_year(run: list[tuple[float, str, str]], year: int) -> list[tuple[float, str, str]]:
    """A run that passes through New Year, such as October to March, begins after its break."""
    steps = np.diff([position for position, _, _ in run])
    if not 0 < run[0][0] + year - run[-1][0] <= steps.min() < steps.max() / MOST_STEP:
        return run
    start = int(steps.argmax()) + 1
    return run[start:] + [(position + year, name, label) for position, name, label in run[:start]]


def _position(match: re.Match[str]) -> float:
    """Where the period that a spelling matched lies in time. A date's position is in months."""
    parts = {name: text.lower() for name, text in match.groupdict().items() if text}

    def number(part: str, names: tuple[str, ...] = ()) -> int:
        text = parts.get(part, "0")
        starts = [name[:3].lower() for name in names]
        return int(text) if text.isdigit() else 1 + starts.index(text[:3])

    if "day" in parts:
        days = calendar.monthrange(number("year"), number("month"))[1]
        return 12 * number("year") + number("month") + (number("day") - 1) / days
    if "half" in parts:
        return number("number") % 12 + (12 if parts["half"] == "pm" else 0)
    if "month" in parts or "quarter" in parts:
        return 12 * number("year") + number("month", MONTHS) + 3 * number("quarter")
    counts = [number(part, WEEKDAYS) for part in ("year", "weekday", "number", "bare")]
    return sum(counts) + number("minute") / 60
