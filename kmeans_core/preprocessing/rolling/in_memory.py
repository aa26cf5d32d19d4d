"""A log's lines as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kmeans_core.preprocessing.row_settings import RETURN_WORDS, RollUp
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.values import Values, spellings, values_of

Flags = NDArray[np.bool_]


def codes_of(
    column: pd.Series, in_order: bool = False, blanks: tuple[str, ...] = ()
) -> tuple[Integers, int]:
    """A code for each different value, -1 for a blank, and how many there are.

    Padding makes no new value, but letter case does, as it does in many systems' ids.
    """
    if not pd.api.types.is_string_dtype(column):
        codes, found = pd.factorize(column, sort=in_order)
        return codes.astype(np.int32), len(found)
    encoded = pc.dictionary_encode(pa.chunked_array(pa.array(column))).combine_chunks()
    bare = pc.utf8_trim_whitespace(encoded.dictionary).to_pandas()
    merged, found = pd.factorize(bare.mask(bare.isin(("", *blanks))), sort=in_order)
    return np.append(merged, -1).astype(np.int32)[encoded.indices.fill_null(-1)], len(found)


def amounts_of(plan: RollUp, columns: Mapping[str, pd.Series]) -> Floats:
    """Each line's amount; zeros for a log that has none."""
    if not plan.amount:
        return np.zeros(len(columns[plan.per]))
    first, *price = (values_of(columns[name]).numbers for name in plan.amount)
    with np.errstate(over="ignore"):
        amounts = first * price[0] if price else first
    if plan.returns:
        return np.where(marks_return(columns[plan.returns]), -abs(amounts), amounts)
    return amounts


def marks_return(column: pd.Series) -> Flags:
    values = values_of(column)
    if values.levels is None:
        return values.numbers < 0
    return ~np.isnan(values.recode(spellings(RETURN_WORDS)))


@dataclass(eq=False)
class ArrayLines:
    """A line that does not count belongs to one more id, past the real ones, which is dropped."""

    plan: RollUp
    columns: Mapping[str, pd.Series]
    owners: Integers
    ids: int
    line_amounts: Floats
    days_back: Floats | None
    _levels: dict[str, Values] = field(default_factory=dict)

    def values(self, column: str) -> Floats:
        return values_of(self.columns[column]).numbers

    def amounts(self, column: str | None = None, level: str | None = None) -> Floats:
        if column is None or level is None:
            return self.line_amounts
        if column not in self._levels:
            self._levels[column] = values_of(self.columns[column])
        return self.line_amounts + self._levels[column].recode(spellings([level]))

    def order_days(self) -> Floats:
        return self._order_days

    def count(self, values: Floats) -> Floats:
        return self._summed(~np.isnan(values))

    def total(self, values: Floats, scale: float) -> Floats:
        units = values * scale
        units[np.isnan(units)] = 0
        return self._summed(np.rint(units, out=units)) / scale

    def least(self, values: Floats) -> Floats:
        return self._reduced(np.fmin, values)

    def greatest(self, values: Floats) -> Floats:
        return self._reduced(np.fmax, values)

    def distinct(self, column: str, among: Flags | bool = True) -> Floats:
        codes, count = codes_of(self.columns[column])
        counted = (codes >= 0) & among
        owners, codes = self.owners[counted], codes[counted]
        # An order's lines stand together, so most repeats go before the sort.
        fresh = np.ones(len(codes), np.bool_)
        fresh[1:] = (owners[1:] != owners[:-1]) | (codes[1:] != codes[:-1])
        pairs = np.sort(owners[fresh].astype(np.int64) * count + codes[fresh])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return np.bincount(pairs // max(count, 1), minlength=self.ids)[: self.ids].astype(float)

    def orders(self) -> Floats:
        return self._orders

    def ratio(self, part: Floats, whole: Floats) -> Floats:
        return np.asarray(part / np.where(whole > 0, whole, np.nan))

    def within_unit(self, values: Floats) -> Floats:
        return values.clip(0, 1)

    @cached_property
    def _bought(self) -> Flags:
        return ~(self.line_amounts < 0)

    @cached_property
    def _order_days(self) -> Floats:
        return np.where(self._bought, np.nan if self.days_back is None else self.days_back, np.nan)

    @cached_property
    def _orders(self) -> Floats:
        key = self.plan.order or self.plan.date
        return self.distinct(key, self._bought) if key else self._summed(self._bought)

    def _summed(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.owners, values, self.ids)[: self.ids].astype(float)

    def _reduced(self, reduction: np.ufunc, values: Floats) -> Floats:
        found = np.full(self.ids + 1, np.nan)
        reduction.at(found, self.owners, values)
        return found[:-1]
