"""Noticing a log or a long table, in which an id repeats, and guessing how to roll it up.

The lines' structure decides: an order's number determines its customer and date, and a line's
amount is the product of two other columns. A whole word of a name breaks a tie.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, permutations
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.preprocessing.log_plan import RETURN_WORDS, RollUp, Summary
from kmeans_core.selection.amounts import has_word
from kmeans_core.selection.associations import determines
from kmeans_core.selection.classifier import MEASURED, ColumnKind, classify, named
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import Kind, Table, check_columns, quoted
from kmeans_core.tables.traits import code_length, is_whole, name_words
from kmeans_core.tables.values import positions, values_of

GLANCE_LINES = 50_000  # The structure is read from this many first lines.
FOLLOWED_IDS = 1_000  # The lines of this many first ids are also gathered from the whole table.
FEWEST_IDS = 10  # A column with fewer values is a category, such as three stores in a sales table.
LINES_PER_ID = 1.2  # the least mean in a log; below it, repeats are more likely duplicate rows
FEWEST_TOTALS = 3  # the fewest ids with a total line; with fewer, sums may match by chance
MATCHING_SHARE = 0.9  # share of total lines that must add up; sampling may cut an id's lines
MOST_MEANS = 30  # the most columns that are averaged, in a log with no amount
MOST_NUMBERS = 12  # the most columns among which to look for quantity × price
KEY_KINDS = ColumnKind.ID, ColumnKind.COUNTER, ColumnKind.NAME, ColumnKind.CATEGORY


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words for the entities that are segmented, the likelier kinds first.
_ENTITIES = (
    _words(
        "customer cust client user member account buyer shopper household donor patient guest "
        "subscriber visitor cardholder card email kunde kunden kundennummer kundennr cliente klant"
    ),
    _words("player athlete employee student driver store shop branch outlet dealer seller vendor"),
)
_KEYS = _words("id uid uuid no nr num number numero code key name ref unique #")
_ORDER = _words("invoice order transaction txn trans receipt bill basket booking ticket purchase")
_QUANTITY = _words("quantity qty units menge anzahl quantité cantidad aantal")
_PRICE = _words("price unitprice preis einzelpreis prix precio prijs")
_AMOUNT = _words(
    "amount amt sales revenue spend spent value paid payment donation turnover "
    "betrag umsatz montant importe bedrag"
)
_LINE_KIND = _words("type kind typ art belegart action event")
_NOT_AMOUNT = _words("tax vat discount shipping freight fee profit margin cost refund items")
_NOT_ORDER_DATE = _words("ship shipping shipped delivery delivered due first last updated")


@dataclass(frozen=True)
class Proposal:
    """A roll-up that the table seems to call for, and a sentence that says why."""

    plan: RollUp
    reason: str


def propose_roll_up(table: Table) -> Proposal | None:
    """A roll-up, if each row looks like one of several lines about a customer or the like."""
    lines = Lines(table)
    if (per := lines.long_table_id() or lines.repeating_id()) is None:
        return None
    plan = lines.roll_up(per)
    if pivots := [name for summary, name in plan.extras if summary == "pivot"]:
        what = f"This is a long table, with a line for each {quoted([per])} and {quoted(pivots)}."
    else:
        what = f"{quoted([per])} repeats, so these rows are the lines of a log."
    return Proposal(plan, f"{what} As they are, the clusters are groups of lines.")


def guess_roll_up(table: Table, per: str, **given: Any) -> RollUp:
    """The roll-up that an expert would start from. Fields of `RollUp` that are `given` are kept."""
    check_columns([per], table.types)
    return Lines(table).roll_up(per, **given)


class Lines:
    """The first lines of a table, and what their structure shows."""

    def __init__(self, table: Table) -> None:
        self.table, self.types, self.frame = table, table.types, table.frame.head(GLANCE_LINES)
        self._followed: dict[str, Integers] = {}  # by key, the positions of the lines to follow
        if len(table.frame) > GLANCE_LINES:
            flagged = {row: why for row, why in table.flagged.items() if row < GLANCE_LINES}
            table = replace(table, frame=self.frame, flagged=flagged)
        self.columns, survey = classify(table)
        self.dates, self.numbers = _typed(table, "date"), _typed(table, "number")
        self.measured = [n for n in named(self.columns, *MEASURED) if n not in survey.orders]

    @np.errstate(over="ignore", invalid="ignore")  # Figures that overflow pass no test.
    def roll_up(self, per: str, **given: Any) -> RollUp:
        if variable := self.variable(per):
            pivoted: dict[str, Any] = {"amount": self.measured, "extras": [("pivot", variable)]}
            return RollUp(per, **pivoted | given)
        date = self.date(per)
        order = self.order_number(per, date)
        guessed: dict[str, Any] = {"date": date, "order": order, "amount": self.amount(per, order)}
        guessed["total_line"] = total_line_of(self.table, per)
        plan = RollUp(per, **guessed | given)
        check_columns(plan.named_columns, self.types)
        further: dict[str, Any] = {"returns": self.returns(plan)}
        if plan.amount:
            further["profile"] = self.profit_and_discount(plan)
        else:
            further["extras"] = [("mean", name) for name in self.varying(per, order)[:MOST_MEANS]]
        if len(plan.amount) == 1 and plan.order and self.is_fixed_by(plan.amount[0], plan.order):
            further["once"] = plan.amount
        return replace(plan, **further | given)

    @cached_property
    def keys(self) -> dict[str, int]:
        """The columns that could identify something, each with its number of values."""
        called = [n for n in self.types for of in (*_ENTITIES, _ORDER) if self.is_called(n, of)]
        names = {*named(self.columns, *KEY_KINDS), *called}
        # In a dated log, so could a fixed-length number that rises in time or that a key fixes.
        for name in self.measured if self.dates else ():
            column = self.frame[name].dropna()
            if not (len(column) and is_whole(column) and code_length(column.to_numpy(float)) >= 4):
                continue
            if any(self.is_fixed_by(name, key) for key in names) or self.rises_in_time(name):
                names.add(name)
        return {name: self.frame[name].nunique() for name in self.types if name in names}

    def is_called(self, name: str, of: Collection[str]) -> bool:
        """Whether it is named as the id of one of these: "Customer", "id_cliente", "userid"."""
        words = [w if w in of else w.removesuffix("id") or w for w in name_words(name)]
        if {*words}.isdisjoint(of) or not {*words} <= {*of, *_KEYS}:
            return False
        kind = self.types[name].kind
        return kind == "text" or (kind == "number" and is_whole(self.frame[name]))

    def is_coded(self, name: str) -> bool:
        """Whether its values look like ids, such as 1042 and "C-17", rather than like words."""
        if self.types[name].kind != "text":
            return True
        return bool(self.frame[name].dropna().head(100).str.fullmatch(r"\S*\d\S*").mean() > 0.9)

    def followed(self, name: str, key: str) -> pd.Series:
        """A column's cells for the first ids of `key`, from all over the table.

        A long log's first lines may cover one day, in which hardly anybody comes back.
        """
        whole = self.table.frame
        if len(whole) <= GLANCE_LINES:
            return self.frame[name]
        if key not in self._followed:
            ids = self.frame[key].dropna().unique()[:FOLLOWED_IDS]
            lines = np.flatnonzero(whole[key].isin(ids))
            self._followed[key] = lines[:: 1 + len(lines) // GLANCE_LINES]
        return whole[name].take(self._followed[key])

    def repeats(self, name: str) -> bool:
        """Whether a key repeats among the first lines, or most of its first ids come back later."""
        if self.frame[name].count() >= LINES_PER_ID * self.keys[name]:
            return True
        return bool(self.followed(name, name).value_counts().median() > 1)

    def is_fixed_by(self, name: str, key: str) -> bool:
        """Whether the key repeats, and the column is the same on all the lines of each id."""
        ids = self.followed(key, key)
        has_repeats = ids.dropna().duplicated().mean() > 0.2
        return bool(has_repeats and determines(ids, self.followed(name, key)))

    def rises_in_time(self, name: str) -> bool:
        """Whether it rises with a date, as the numbers that are handed out to orders do."""
        ranks = self.frame[name].rank()
        return any(ranks.corr(self.frame[date].rank()) > 0.95 for date in self.dates)

    def repeating_id(self) -> str | None:
        """The column that says whose line each row of a log is."""
        called = [name for of in _ENTITIES for name in self.keys if self.is_called(name, of)]
        for name in sorted(called, key=lambda name: "name" in name_words(name)):
            if self.keys[name] == self.frame[name].count() and not self.repeats(name):
                return None  # One row per entity already; a repeating store is only an attribute.
            if self.keys[name] >= FEWEST_IDS and self.repeats(name):
                return name
        # If no name identifies the id, look for a key whose values recur on several dates.
        keys = [n for n in self.keys if self.keys[n] >= FEWEST_IDS and self.repeats(n)]
        has_row_ids = any(count > 0.9 * len(self.frame) for count in self.keys.values())
        returning = [n for n in keys if self.date(n) and (self.is_coded(n) or not has_row_ids)]
        returning = [name for name in returning if not self.rises_in_time(name)]
        # An order has one customer and many products, and a customer has one country.
        orders = [name for name in keys if self.dates and not self.date(name)]
        return max(
            returning,
            key=lambda name: (
                any(self.is_fixed_by(name, order) for order in orders),
                self.is_coded(name),
                self.keys[name],
            ),
            default=None,
        )

    def long_table_id(self) -> str | None:
        """The column that says whose line each row of a long table is."""
        keys = sorted(self.keys, key=lambda name: -self.keys[name])
        return next((name for name in keys[:3] if self.variable(name)), None)

    def variable(self, per: str) -> str | None:
        """In a long table, the column that says what a line's one value measures."""
        if len(self.measured) != 1 or self.frame[per].nunique() < FEWEST_IDS / 2:
            return None
        periods = named(self.columns, ColumnKind.YEAR, ColumnKind.DATE)
        ranks = self.frame[self.measured[0]].rank()
        categories = [name for name in named(self.columns, ColumnKind.CATEGORY) if name != per]
        for name in sorted(categories, key=lambda name: -self.keys[name]):
            cells = self.frame[[per, name]].drop_duplicates()
            is_full = len(cells) > 0.7 * cells.nunique().prod()
            if is_full and not self.frame.duplicated([per, name, *periods]).any():
                # With dates, it may be a log of products. Indicators differ in magnitude.
                explained = ranks.groupby(self.frame[name]).transform("mean").var() / ranks.var()
                if not self.dates or explained > 0.8:
                    return name
        return None

    def date(self, per: str) -> str | None:
        """The column that dates each line. Dates fixed per id, such as of birth, are skipped."""
        dates = sorted(
            self.dates, key=lambda n: (has_word(n, _NOT_ORDER_DATE), not has_word(n, _ORDER))
        )
        return next((name for name in dates if not self.is_fixed_by(name, per)), None)

    def order_number(self, per: str, date: str | None) -> str | None:
        """The column of order numbers.

        Best is one that determines the customer and the day. Next come one that is named so, one
        that differs on each line, and one that rises in time.
        """
        keys = [name for name in self.keys if name != per]
        called = [name for name in keys if self.is_called(name, _ORDER)]
        if date is None:
            return next(iter(called), None)
        frame, days = self.frame, self.frame[date].dt.normalize()
        keys = called + sorted((n for n in keys if self.is_coded(n)), key=self.keys.__getitem__)
        whose = frame.groupby([per, days]).ngroup()
        shared = (name for name in keys if determines(frame[name], whose))
        single = [name for name in keys if self.keys[name] == frame[name].count()]
        # A unique key is an order number only if an id's lines of one day do not come in runs.
        if whose.eq(whose.shift()).mean() > 0.3:
            single = []
        rising = (name for name in keys if self.repeats(name) and self.rises_in_time(name))
        return next(chain(shared, called, single, rising), None)

    def varying(self, per: str, order: str | None) -> list[str]:
        """The measurements that vary among an id's lines."""
        names = [name for name in self.measured if name not in (per, order)]
        return [name for name in names if not self.is_fixed_by(name, per)]

    def amount(self, per: str, order: str | None) -> tuple[str, ...]:
        """What a line is worth: one column, a quantity and a price, or nothing."""
        numbers = [n for n in self.numbers if n not in (per, order)]
        numbers = [name for name in numbers if not has_word(name, _NOT_AMOUNT | _KEYS)]
        quantity = next((n for n in numbers if has_word(n, _QUANTITY)), None) or next(
            (n for n in numbers if self.is_quantity(n) and not has_word(n, _AMOUNT | _PRICE)), None
        )
        money = [name for name in numbers if name != quantity]
        varying = self.varying(per, order)
        money = [n for n in money if n in varying or has_word(n, _AMOUNT | _PRICE)]
        # An order's total repeats on each of its lines. It is the amount only if nothing else is.
        by_line = [name for name in money if not (order and self.is_fixed_by(name, order))]
        if product := self.product(quantity, money[:MOST_NUMBERS]):
            return (product,)
        for names in (by_line, money):
            if totals := [name for name in names if self.is_called_total(name)]:
                return (totals[0],)
            if prices := [name for name in names if has_word(name, _PRICE)]:
                return (quantity, prices[0]) if quantity else (prices[0],)
        # No name helps. In a dated log, the only column that looks like money is amount or price.
        sums = [name for name in by_line or money if self.is_money(name)]
        if not self.dates or len(sums) != 1 or len(money) > 2:
            return ()
        is_price = quantity and self.frame[[quantity, *sums]].corr("spearman").iloc[0, 1] < 0.2
        return (quantity, sums[0]) if quantity and is_price else (sums[0],)

    def product(self, quantity: str | None, names: Sequence[str]) -> str | None:
        """The column that is the quantity times another."""
        if quantity is None:
            return None
        several = self.frame[self.frame[quantity].abs() > 1].head(500)
        for total, price in permutations(names, 2) if len(several) else ():
            if np.isclose(several[total], several[quantity] * several[price], 0.01).mean() > 0.9:
                return total
        return None

    def is_called_total(self, name: str) -> bool:
        """Whether it is named as a sum of money. Whole numbers such as "Total rebounds" are not."""
        rest = {*name_words(name)} - {"total", "line", "net", "grand", "sub", *_ORDER}
        is_total = has_word(name, {"total"}) and not (rest and is_whole(self.frame[name]))
        return is_total or has_word(name, _AMOUNT)

    def is_quantity(self, name: str) -> bool:
        """Whether it holds whole numbers, hardly ever 0 and often 1."""
        column = self.frame[name]
        return is_whole(column) and (column == 0).mean() < 0.02 and (column == 1).mean() > 0.12

    def is_money(self, name: str) -> bool:
        """Whether it is mostly above zero, in cents at the finest, and widely spread."""
        column = self.frame[name].dropna()
        low, high = column.quantile([0.1, 0.9])
        return bool(0 < 2 * low < high and np.allclose(column, column.round(2), 0, 1e-6))

    def profit_and_discount(self, plan: RollUp) -> list[tuple[Summary, str]]:
        names = [name for name in self.numbers if name not in plan.amount]
        sums: list[tuple[Summary, str]] = [("sum", n) for n in names if has_word(n, {"profit"})]
        return sums + [("mean", name) for name in names if has_word(name, {"discount"})]

    def returns(self, plan: RollUp) -> str | None:
        """A quantity or a kind of line that marks returns whose amounts lack a minus sign."""
        if not plan.amount or not {*plan.amount} <= {*self.numbers}:
            return None
        marks = [name for name in self.numbers if has_word(name, _QUANTITY)]
        marks += [name for name in _typed(self.table, "text") if has_word(name, _LINE_KIND)]
        is_positive = self.frame[list(plan.amount)].prod(axis=1).to_numpy() > 0
        for name in marks:
            values = values_of(self.frame[name])
            if values.levels:
                marked = values.recode(positions(RETURN_WORDS)) >= 0
            else:
                marked = values.numbers < 0
            # Returns are mostly positive (unlike corrections) and few (unlike outgoing stock).
            if 0 < marked.sum() < 0.3 * len(marked) and is_positive[marked].mean() > 0.5:
                return name
        return None


def total_line_of(table: Table, per: str) -> tuple[str, str] | None:
    """The column and the text that mark an id's total line, as TOT does among a player's teams."""
    glance = table.frame.head(GLANCE_LINES).dropna(subset=per)
    # Totals that the reader has flagged are left out, and the lines that they total count.
    glance = glance.drop(index=list(table.flagged), errors="ignore")
    numbers = glance[[name for name in _typed(table, "number") if name != per]]
    if numbers.empty:
        return None
    by_id = numbers.groupby(glance[per])
    # A line that totals two or more others is half of the sum of them all.
    is_half = (numbers != 0) & np.isclose(2 * numbers, by_id.transform("sum"))
    is_total = is_half.mul(by_id.transform("size") > 2, axis=0)
    is_total = is_total[is_total.any(axis=1)]
    marks: dict[tuple[str, str], int] = {}
    for name in (name for name in _typed(table, "text") if name != per):
        lines, by_text = glance[name].value_counts(), is_total.groupby(glance[name][is_total.index])
        totals = by_text.sum().max(axis=1).reindex(lines.index)
        matching = lines[(lines >= FEWEST_TOTALS) & (totals >= MATCHING_SHARE * lines)]
        marks |= {(name, str(text)): count for text, count in matching.items()}
    return max(marks, key=marks.__getitem__, default=None)


def _typed(table: Table, kind: Kind) -> list[str]:
    return [name for name, column_type in table.types.items() if column_type.kind == kind]


def plan_words(plan: RollUp) -> str:
    """A sentence that says how the log is rolled up."""
    if pivots := [name for summary, name in plan.extras if summary == "pivot"]:
        return f"One row for each {quoted([plan.per])}, and a column for each {quoted(pivots)}."
    parts = [f"dated by {quoted([plan.date])}"] if plan.date else []
    parts += [f"with orders by {quoted([plan.order])}"] if plan.order else []
    if plan.amount:
        once = " once an order" if plan.amount[0] in plan.once else ""
        parts.append("worth " + " times ".join(quoted([name]) for name in plan.amount) + once)
    if plan.amount and plan.returns:
        parts.append(f"with returns marked by {quoted([plan.returns])}")
    if plan.total_line:
        parts.append(f"or from its {quoted(plan.total_line[1:])} line alone if it has one")
    lines = f" from its lines, {', '.join(parts)}" if parts else ""
    return f"One row for each {quoted([plan.per])}{lines}."
