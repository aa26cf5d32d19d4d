"""The settings that decide which rows are clustered: filters, and the roll-up of a log."""

import datetime
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from kmeans_core.errors import InputError
from kmeans_core.tables.table import quoted

Test = Literal["is", "is-not", "at-least", "at-most", "above", "below"]
Summary = Literal["sum", "mean", "distinct", "share", "pivot"]
Curve = Literal["hour", "weekday", "week", "month"]
TESTS: tuple[Test, ...] = get_args(Test)
SUMMARIES: tuple[Summary, ...] = get_args(Summary)
CURVES: tuple[Curve, ...] = get_args(Curve)
BY_LEVEL = ("share", "pivot")  # summaries of the amount, which make a column for each category
LISTING_TESTS: tuple[Test, ...] = ("is", "is-not")  # The others compare with one value.
# Kinds of line. "Refunded" is none: as an order's status, it means that the order nets to nothing.
RETURN_WORDS = ("refund", "return", "credit note", "chargeback", "retoure", "gutschrift")
# What programs write in a text column where a line has no id.
NO_IDS = ("NULL", "null", "\\N", "N/A", "#N/A", "NaN", "nan", "None", "(not set)")


@dataclass(frozen=True)
class Filter:
    """A row counts if its cell passes. The values are only ever compared, never run."""

    column: str
    test: Test
    values: tuple[str | float, ...]  # A date is written as 2024-12-31.

    def __post_init__(self) -> None:
        given: Any = self.values
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        values = tuple(dict.fromkeys(map(_filter_value, given if listed else [given])))
        object.__setattr__(self, "column", str(self.column))
        object.__setattr__(self, "values", values)
        if self.test not in TESTS:
            raise InputError(f"Unknown test “{self.test}” in a filter. Use {', '.join(TESTS)}.")
        if not values or (len(values) > 1 and self.test not in LISTING_TESTS):
            count = "one or more values" if self.test in LISTING_TESTS else "one value"
            raise InputError(f"The filter “{self.column}” {self.test} takes {count}.")

    @property
    def texts(self) -> list[str]:
        return [value if isinstance(value, str) else f"{value:.15g}" for value in self.values]

    @property
    def words(self) -> str:
        test = {"is": "be", "is-not": "not be"}.get(self.test, f"be {self.test.replace('-', ' ')}")
        values = quoted(self.texts) if self.test in LISTING_TESTS else self.texts[0]
        if len(self.values) > 1:
            values = f"one of {values}"
        return f"{quoted([self.column])} must {test} {values}"


@dataclass(frozen=True)
class RollUp:
    """One row for each value of `per`, from a log with many."""

    per: str
    date: str | None = None
    order: str | None = None  # the column of order numbers
    amount: tuple[str, ...] = ()  # one column, or a quantity and a price
    extras: tuple[tuple[Summary, str], ...] = ()  # further summaries, each of a column
    as_of: str | None = None  # the day from which days are counted; None: the log's last
    days: int | None = None  # Only lines of this many days, up to `as_of`, count.
    # For amounts with no sign: a return has a negative number here, or one of RETURN_WORDS.
    returns: str | None = None
    curve: Curve | None = None  # Spread the amount, or else the first sum or mean, over these.
    profile: tuple[tuple[Summary, str], ...] = ()  # as `extras`, but only to describe clusters
    once: tuple[str, ...] = ()  # columns that repeat an order's figure on each of its lines
    # A column, and its value on a line that totals an id's other lines and so counts alone.
    total_line: tuple[str, str] | None = None
    carry: tuple[str, ...] = ()  # columns that come along even if many ids have several values

    def __post_init__(self) -> None:
        frozen = {
            "per": str(self.per),
            "date": None if self.date is None else str(self.date),
            "order": None if self.order is None else str(self.order),
            "returns": None if self.returns is None else str(self.returns),
            "amount": _column_names(self.amount),
            "once": _column_names(self.once),
            "carry": _column_names(self.carry),
            "extras": _summaries(self.extras),
            "profile": _summaries(self.profile),
            "total_line": tuple(map(str, self.total_line)) if self.total_line else None,
            "as_of": None if self.as_of is None else day_of(self.as_of).isoformat(),
        }
        for name, value in frozen.items():
            object.__setattr__(self, name, value)
        if self.days is not None:
            if not isinstance(self.days, Integral) or not 0 < self.days < 10**6:
                raise InputError(f"The window must be a whole number of days, not {self.days}.")
            object.__setattr__(self, "days", int(self.days))
        self._check()

    def _check(self) -> None:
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
        """The column that makes lines one order."""
        return self.order or self.date

    @property
    def is_sales(self) -> bool:
        """Whether amounts add up, and a negative one is a return. A pivot's may be in any unit."""
        return bool(self.amount) and all(kind != "pivot" for kind, _ in self.extras)

    @property
    def summaries(self) -> tuple[tuple[Summary, str], ...]:
        return tuple(dict.fromkeys((*self.extras, *self.profile)))

    @property
    def summed_columns(self) -> tuple[str, ...]:
        """Those that are added up as they stand, and so could be counted once an order."""
        names = [name for kind, name in self.summaries if kind in ("sum", "mean")]
        return tuple(dict.fromkeys([*self.amount, *names] if len(self.amount) == 1 else names))

    @property
    def counted_once(self) -> tuple[str, ...]:
        return tuple(name for name in self.once if name in self.summed_columns)

    @property
    def named_columns(self) -> tuple[str, ...]:
        named = [self.per, self.date, self.order, *self.amount, self.returns]
        named += [name for _, name in self.summaries]
        if self.total_line:
            named.append(self.total_line[0])
        return tuple(dict.fromkeys(name for name in named if name is not None))


def as_filters(filters: Iterable[Any]) -> tuple[Filter, ...]:
    """From filters, or from (column, test, values) or a dict for each."""

    def made(given: Any) -> Filter:
        return Filter(**given) if isinstance(given, Mapping) else Filter(*given)

    return tuple(given if isinstance(given, Filter) else made(given) for given in filters)


def as_roll_up(given: Any) -> RollUp | None:
    return given if given is None or isinstance(given, RollUp) else RollUp(**given)


def day_of(value: object) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise InputError(f"“{value}” is not a date written as 2024-12-31.") from None


def _column_names(names: str | Iterable[object] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names or ()))


def _summaries(pairs: Iterable[tuple[Summary, object]]) -> tuple[tuple[Summary, str], ...]:
    return tuple(dict.fromkeys((kind, str(name)) for kind, name in pairs))


def _filter_value(value: object) -> str | float:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    if not math.isfinite(value):
        raise InputError(f"A filter cannot compare with {value}.")
    # A long id would lose its last digits as a float.
    return str(value) if isinstance(value, Integral) and abs(int(value)) > 2**53 else float(value)
