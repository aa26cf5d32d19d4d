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
Summary = Literal["sum", "mean", "distinct", "share"]
TESTS: tuple[Test, ...] = get_args(Test)
SUMMARIES: tuple[Summary, ...] = get_args(Summary)
LISTING_TESTS = ("is", "is-not")  # The others compare with one value.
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
        return [own if isinstance(own, str) else f"{own:.15g}" for own in self.values]

    @property
    def words(self) -> str:
        test = {"is": "be", "is-not": "not be"}.get(self.test, f"be {self.test.replace('-', ' ')}")
        values = quoted(self.texts) if self.test in LISTING_TESTS else self.texts[0]
        return f"{quoted([self.column])} must {test}{' one of' * (len(self.values) > 1)} {values}"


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

    def __post_init__(self) -> None:
        amount: Any = self.amount or ()
        frozen = {
            "per": str(self.per),
            "date": None if self.date is None else str(self.date),
            "order": None if self.order is None else str(self.order),
            "returns": None if self.returns is None else str(self.returns),
            "amount": (amount,) if isinstance(amount, str) else tuple(map(str, amount)),
            "extras": tuple(dict.fromkeys((kind, str(name)) for kind, name in self.extras)),
            "as_of": None if self.as_of is None else day_of(self.as_of).isoformat(),
        }
        for name, value in frozen.items():
            object.__setattr__(self, name, value)
        if len(self.amount) > 2:
            raise InputError("The amount is one column, or two: a quantity and a price.")
        for kind, _ in self.extras:
            if kind not in SUMMARIES:
                raise InputError(f"Unknown summary “{kind}”. Use {', '.join(SUMMARIES)}.")
            if kind == "share" and not self.amount:
                raise InputError("A category's share of the amount needs an amount.")
        if self.days is not None:
            if not isinstance(self.days, Integral) or not 0 < self.days < 10**6:
                raise InputError(f"The window must be a whole number of days, not {self.days}.")
            object.__setattr__(self, "days", int(self.days))
        if self.date is None and (self.as_of or self.days):
            raise InputError("An as-of date or a time window needs a date column.")

    @property
    def named_columns(self) -> tuple[str, ...]:
        extras = (name for _, name in self.extras)
        named = (self.per, self.date, self.order, *self.amount, self.returns, *extras)
        return tuple(dict.fromkeys(name for name in named if name is not None))


def as_filters(filters: Iterable[Any]) -> tuple[Filter, ...]:
    """From filters, or from (column, test, values) or a dict for each."""

    def made(given: Any) -> Filter:
        return Filter(**given) if isinstance(given, Mapping) else Filter(*given)

    return tuple(own if isinstance(own, Filter) else made(own) for own in filters)


def as_roll_up(given: Any) -> RollUp | None:
    return given if given is None or isinstance(given, RollUp) else RollUp(**given)


def day_of(value: object) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise InputError(f"“{value}” is not a date written as 2024-12-31.") from None


def _filter_value(value: object) -> str | float:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    if not math.isfinite(value):
        raise InputError(f"A filter cannot compare with {value}.")
    # A long id would lose its last digits as a float.
    return str(value) if isinstance(value, Integral) and abs(int(value)) > 2**53 else float(value)
