"""How a log is rolled up: the analyst's plan, the columns that it makes, and their period."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Literal, get_args

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.records import (
    Names,
    OptionalName,
    as_texts,
    convert_fields,
    distinct,
    optional,
)
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.values import EPOCH
from kmeans_core.wording import counted

Summary = Literal["sum", "mean", "distinct", "share", "pivot"]
Curve = Literal["hour", "weekday", "week", "month"]
SUMMARIES: tuple[Summary, ...] = get_args(Summary)
CURVES: tuple[Curve, ...] = get_args(Curve)
YEARLY = ("week", "month")  # the curves whose cycle is a year
BY_LEVEL = ("share", "pivot")  # summaries of the amount, which make a column for each category
# Words that mark a line as a return. "Refunded" does not: it marks an order that nets to zero.
RETURN_WORDS = ("refund", "return", "credit note", "chargeback", "retoure", "gutschrift")
# What programs write in a text column where a line has no id.
NO_IDS = ("NULL", "null", "\\N", "N/A", "#N/A", "NaN", "nan", "None", "(not set)")
# The basic kinds of measure. Some need the log to have a date or an amount: see `basic_names`.
SINCE_LAST, SINCE_FIRST, ORDERS, TOTAL, AVERAGE = "last", "first", "orders", "total", "average"
# Periods whose lengths differ by more than this draw a warning. February and March differ by 11%.
OTHER_LENGTH = 0.15


def day_of(value: object) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise InputError(f"“{value}” is not a date written as 2024-12-31.") from None


def _checked_window(days: object) -> int:
    if not (isinstance(days, Integral) and 0 < int(days) < 10**6):
        raise InputError(f"The window must be a whole number of days, not {days}.")
    return int(days)


Day = Annotated[str | None, optional(lambda day: day_of(day).isoformat())]
Summaries = Annotated[
    tuple[tuple[Summary, str], ...], lambda pairs: distinct((kind, str(n)) for kind, n in pairs)
]


@dataclass(frozen=True)
class RollUp:
    """The plan for aggregating a log into one row per value of the id column `per`."""

    per: Annotated[str, str]
    date: OptionalName = None
    order: OptionalName = None  # the column of order numbers
    amount: Annotated[tuple[str, ...], as_texts] = ()  # one column, or a quantity and a price
    extras: Summaries = ()  # further summaries, each of a column
    as_of: Day = None  # the date from which days are counted back; None for the log's last day
    days: Annotated[int | None, optional(_checked_window)] = None  # the window, up to `as_of`
    # For amounts with no sign: a return has a negative number here, or one of RETURN_WORDS.
    returns: OptionalName = None
    # Make a column per hour, weekday, week or month, of the measure that `curve_source` picks.
    curve: Curve | None = None
    profile: Summaries = ()  # as `extras`, but only to describe clusters
    once: Names = ()  # columns that repeat an order's figure on each of its lines
    # A column and the value that marks an id's total line, which replaces the id's other lines.
    total_line: Annotated[tuple[str, str] | None, lambda pair: as_texts(pair or ()) or None] = None
    carry: Names = ()  # columns to copy to the result even if they vary within many ids

    def __post_init__(self) -> None:
        convert_fields(self)
        if len(self.amount) > 2:
            raise InputError("The amount is one column, or two: a quantity and a price.")
        for kind, name in self.summaries:
            if kind not in SUMMARIES:
                raise InputError(f"Unknown summary “{kind}”. Use {', '.join(SUMMARIES)}.")
            if kind in BY_LEVEL and (kind, name) in self.profile:
                raise InputError(f"A {kind} makes many columns, so it belongs among the extras.")
            if kind in BY_LEVEL and not self.amount:
                raise InputError(f"A {kind} by category needs an amount.")
        if self.curve not in (None, *CURVES):
            raise InputError(f"Unknown curve “{self.curve}”. Use {', '.join(CURVES)}.")
        if self.date is None and (self.as_of or self.days or self.curve):
            raise InputError("An as-of date, a time window or a curve needs a date column.")
        if self.once and not self.order_key:
            raise InputError(f"To count {quoted(self.once)} once an order, pick the order number.")
        if self.total_line and len(self.total_line) != 2:
            raise InputError("A total line is given by a column and its value on that line.")

    @property
    def order_key(self) -> str | None:
        """The column that groups an id's lines into orders."""
        return self.order or self.date

    @property
    def is_sales(self) -> bool:
        """Whether amounts add up, and a negative one is a return. A pivot's may be in any unit."""
        return bool(self.amount) and all(kind != "pivot" for kind, _ in self.extras)

    @property
    def summaries(self) -> tuple[tuple[Summary, str], ...]:
        return distinct((*self.extras, *self.profile))

    @property
    def summed_columns(self) -> tuple[str, ...]:
        """The columns that are summed unchanged, and so could be counted once per order."""
        names = [name for kind, name in self.summaries if kind in ("sum", "mean")]
        return distinct([*self.amount, *names] if len(self.amount) == 1 else names)

    @property
    def counted_once(self) -> tuple[str, ...]:
        return tuple(name for name in self.once if name in self.summed_columns)

    @property
    def named_columns(self) -> tuple[str, ...]:
        named = [self.per, self.date, self.order, *self.amount, self.returns]
        named += [name for _, name in self.summaries]
        if self.total_line:
            named.append(self.total_line[0])
        return distinct(name for name in named if name is not None)


@dataclass(frozen=True)
class Measure:
    """A column that the roll-up works out for each id."""

    name: str
    kind: str  # from SINCE_LAST to AVERAGE, or a `Summary`
    column: str | None = None
    level: str | None = None  # the category, for a share or a pivot
    # Sums are taken in whole units of 1 / scale, which add up exactly in any order. The result
    # is then the same for shuffled lines, and in a database that adds them on many machines.
    scale: float = 1.0
    part: int | None = None  # in a curve, the one hour, weekday, week or month that counts, from 0


@dataclass(frozen=True)
class Cycle:
    """A day, a week or a year, divided into the parts that are a curve's columns."""

    noun: str  # what one part is called
    names: tuple[str, ...]
    bounds: tuple[int, ...]  # where each part begins, and the last ends, in hours or days


_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
CYCLES: dict[Curve, Cycle] = {
    "hour": Cycle("hour of the day", tuple(f"{h:02}:00" for h in range(24)), tuple(range(25))),
    "weekday": Cycle("day of the week", tuple(_WEEKDAYS.split()), tuple(range(8))),
    # Weeks count from 1 January, so that none spans two years. The last week has the extra day.
    "week": Cycle(
        "week of the year", tuple(f"Week {w}" for w in range(1, 53)), (*range(0, 364, 7), 365)
    ),
    "month": Cycle(
        "month of the year",
        tuple(_MONTHS.split()),
        (0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365),
    ),
}


def basic_names(plan: RollUp) -> Iterator[tuple[str, str]]:
    """The kind and name of each measure that is always made. A name reads well after "High"."""
    one, many = ("order", "Orders") if plan.order or plan.is_sales else ("entry", "Entries")
    if plan.date:
        yield SINCE_LAST, f"Days since last {one}"
        yield SINCE_FIRST, f"Days since first {one}"
    yield ORDERS, many
    if plan.is_sales:
        column = plan.amount[0]
        is_vague = column.lower() in ("amount", "price", "value") or "total" in column.lower()
        yield TOTAL, "Total spend" if is_vague or len(plan.amount) > 1 else f"Total {column}"
        yield AVERAGE, "Average order"


def extra_name(kind: Summary, column: str, level: str | None = None) -> str:
    if kind == "pivot":
        return level or column
    words = {"sum": "Total", "mean": "Average", "distinct": "Distinct", "share": "Share of"}
    return f"{words[kind]} {column if level is None else level}"


def curve_source(plan: RollUp) -> tuple[str, str | None]:
    """The kind and column of the measure that is computed for each part of a curve."""
    if plan.amount:
        return TOTAL, None
    return next((extra for extra in plan.extras if extra[0] in ("sum", "mean")), (ORDERS, None))


def curve_words(plan: RollUp, is_panel: bool = False) -> str:
    assert plan.curve
    (kind, column), noun = curve_source(plan), CYCLES[plan.curve].noun
    if kind == "mean":
        return f"The curve is the mean {quoted([column or ''])} in each {noun}, or blank if none."
    figure = quoted([column]) if column else "amount" if plan.amount else "count"
    averaged = "its dates in the log" if is_panel else "the times that the log covers it"
    return (
        f"The curve is the {figure} in each {noun}, averaged over {averaged}. "
        "Where an id has no line, it counts as zero."
    )


def default_features(plan: RollUp, log: Table, rolled: Table) -> tuple[str, ...]:
    """A curve's columns, or else recency, frequency, value and the `extras`, less any constant."""
    # The new columns are, in order: the basics, those of `profile`, the extras, and the curve.
    made = [name for name in rolled.types if name not in log.types]
    kinds = [kind for kind, _ in basic_names(plan)]
    features = made[len(kinds) + len(plan.summaries) - len(plan.extras) :]
    is_pivoted = plan.amount and not plan.is_sales
    if plan.curve:
        # A name that clashes with one of the log's columns has a number in brackets after it.
        features = [name for name in made if name.split(" (")[0] in CYCLES[plan.curve].names]
    elif not is_pivoted and (plan.order_key or plan.amount or not plan.extras):
        wanted = (SINCE_LAST, ORDERS, TOTAL)
        features[:0] = [name for kind, name in zip(kinds, made, strict=False) if kind in wanted]
    return tuple([name for name in features if rolled.frame[name].nunique() > 1] or features)


@dataclass(frozen=True)
class Period:
    """A log's first day, last day and as-of day, each in days since 1970."""

    first: int
    last: int
    as_of: int

    def counted_days(self, plan: RollUp) -> tuple[int, int]:
        """The first and the last day on which lines count."""
        start = self.first if plan.days is None else max(self.first, self.as_of - plan.days + 1)
        return start, min(self.last, self.as_of)

    def length(self, plan: RollUp) -> int:
        start, end = self.counted_days(plan)
        return max(0, end - start + 1)

    def words(self, plan: RollUp) -> str:
        start, end, as_of = map(written_day, (*self.counted_days(plan), self.as_of))
        return f"{counted(self.length(plan), 'day')}, {start} to {end}, as of {as_of}"

    def warnings_against(self, then: int, plan: RollUp) -> tuple[str, ...]:
        """A warning if this period is much longer or shorter than the model's, of `then` days."""
        now = self.length(plan)
        if abs(now - then) <= OTHER_LENGTH * then:
            return ()
        cure = "Add earlier lines" if now < then else "Remove the earliest lines"
        what = "This log"
        if now == plan.days:
            what, cure = "This window", f"Make the model on a window of {counted(now, 'day')}"
        return (
            f"{what} covers {counted(now, 'day')}, and the model's covered {then:,}. Totals and "
            f"counts shift for that reason alone, and the clusters with them. {cure}, so that "
            "the periods match.",
        )


def written_day(day: int) -> str:
    return str(np.datetime64(day, "D"))


def day_number(written: str) -> int:
    return int((day_of(written) - EPOCH.date()).days)
