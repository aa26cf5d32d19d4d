"""The columns that a roll-up makes, each defined once for arrays and for SQL."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

from kmeans_core.preprocessing.row_settings import RollUp, Summary

Value = TypeVar("Value")
# What every log may give, as far as it has a date and an amount; then the analyst's own.
SINCE_LAST, SINCE_FIRST, ORDERS, TOTAL, AVERAGE = "last", "first", "orders", "total", "average"


@dataclass(frozen=True)
class Measure:
    name: str
    kind: str  # one of the five above, or a `Summary`
    column: str | None = None
    level: str | None = None  # of a share
    # Sums are taken in whole units of 1 / scale, which add up exactly in any order. The result
    # is then the same for shuffled lines, and in a database that adds them on many machines.
    scale: float = 1.0


class Lines(Protocol[Value]):
    """A log's lines that count. The first methods give a value a line, the others one an id."""

    def values(self, column: str) -> Value: ...
    def amounts(self, column: str | None = None, level: str | None = None) -> Value:
        """Of every line, or of those with this level in this column."""

    def order_days(self) -> Value:
        """Days back from the as-of date; blank for a return."""

    def count(self, values: Value) -> Value: ...
    def total(self, values: Value, scale: float) -> Value: ...
    def least(self, values: Value) -> Value: ...
    def greatest(self, values: Value) -> Value: ...
    def distinct(self, column: str) -> Value: ...
    def orders(self) -> Value: ...
    def ratio(self, part: Value, whole: Value) -> Value:
        """Blank unless the whole is above 0."""

    def within_unit(self, values: Value) -> Value: ...


def measured(measure: Measure, lines: Lines[Value]) -> Value:
    kind, column = measure.kind, measure.column or ""
    if kind == SINCE_LAST:
        return lines.least(lines.order_days())
    if kind == SINCE_FIRST:
        return lines.greatest(lines.order_days())
    if kind == ORDERS:
        return lines.orders()
    if kind == "distinct":
        return lines.distinct(column)
    if kind in ("sum", "mean"):
        total = lines.total(values := lines.values(column), measure.scale)
        return total if kind == "sum" else lines.ratio(total, lines.count(values))
    total = lines.total(lines.amounts(), measure.scale)
    if kind == "share":  # Netted returns can take a category below nothing.
        part = lines.total(lines.amounts(column, measure.level), measure.scale)
        return lines.within_unit(lines.ratio(part, total))
    return total if kind == TOTAL else lines.ratio(total, lines.orders())


def basic_names(plan: RollUp) -> Iterator[tuple[str, str]]:
    """The kind and name of each measure that needs no asking. A name reads rightly after "High"."""
    one, many = ("order", "Orders") if plan.order or plan.amount else ("entry", "Entries")
    if plan.date:
        yield SINCE_LAST, f"Days since last {one}"
        yield SINCE_FIRST, f"Days since first {one}"
    yield ORDERS, many
    if plan.amount:
        own = plan.amount[0]
        is_own = len(plan.amount) == 1 and own.lower() not in ("amount", "price", "value", "total")
        yield TOTAL, f"Total {own}" if is_own and "total" not in own.lower() else "Total spend"
        yield AVERAGE, "Average order"


def extra_name(kind: Summary, column: str, level: str | None = None) -> str:
    words = {"sum": "Total", "mean": "Average", "distinct": "Distinct", "share": "Share of"}
    return f"{words[kind]} {column if level is None else level}"
