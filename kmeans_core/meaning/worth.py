"""What each cluster is worth: its share of the amounts, and its outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.meaning.columns import ProfiledColumns
from kmeans_core.meaning.profiling import Groups, Line, profile_columns
from kmeans_core.settings import Settings
from kmeans_core.tables.titles import shared_ends
from kmeans_core.tables.traits import name_words
from kmeans_core.tables.weighted import Floats
from kmeans_core.wording import amount, with_unit


@dataclass(frozen=True, eq=False)
class Total:
    """One column, or the sum of several, added up by cluster. A row counts as its weight."""

    title: str
    columns: tuple[str, ...]
    values: Floats
    outside: float  # in the rows that have no cluster
    blanks: int  # cells of clustered rows, which count as nothing
    unit: str

    @property
    def shares(self) -> Floats:
        """Of the total in all clusters. A share of a loss, or of nothing, means nothing."""
        whole = self.values.sum()
        return self.values / whole if whole > 0 else np.full(len(self.values), np.nan)

    def written(self, value: float) -> str:
        return with_unit(amount(value), self.unit) if np.isfinite(value) else "–"


@dataclass(frozen=True, eq=False)
class Worth:
    sizes: Floats  # each cluster's rows, or their weight
    totals: tuple[Total, ...]
    outcomes: tuple[Line, ...]  # a rate or a mean; for a category, a line a level

    @property
    def shares(self) -> Floats:
        return np.asarray(self.sizes / self.sizes.sum())

    def averages(self, total: Total) -> Floats:
        with np.errstate(invalid="ignore"):
            return total.values / self.sizes

    def figures(self) -> pd.DataFrame:
        """A row a cluster."""
        columns = [("cluster_share", self.shares)]
        for total in self.totals:
            name = " + ".join(total.columns)
            columns += [
                (f"{name}: total", total.values),
                (f"{name}: share", total.shares),
                (f"{name}: per row", self.averages(total)),
            ]
        columns += [(f"{o.column}: {o.level or 'mean'}", o.values) for o in self.outcomes]
        return pd.DataFrame(dict(columns))


def worth_of(
    columns: ProfiledColumns, settings: Settings, groups: Groups, row_weights: Floats, sizes: Floats
) -> Worth:
    """`groups` gives no weight to the rows that are left out; `row_weights` does."""
    totals = []
    for name in settings.amounts:
        numbers = columns.read(name).numbers
        blank = np.isnan(numbers)
        numbers = np.where(blank, 0, numbers)
        values = np.bincount(groups.labels, numbers * groups.weights, groups.k).astype(np.float64)
        outside = float(np.einsum("i,i", numbers, row_weights - groups.weights))
        blanks = int(np.count_nonzero(groups.weights[blank]))
        title = columns.all_words[name]
        totals.append(Total(title, (name,), values, outside, blanks, columns.unit(name)))
    if settings.add_amounts and len(totals) > 1:
        totals = [_sum(totals)]
    outcomes = profile_columns(columns, settings.outcomes, groups, "mean")
    return Worth(sizes, tuple(totals), tuple(line for own in outcomes for line in own.lines))


def _sum(parts: Sequence[Total]) -> Total:
    names = tuple(part.columns[0] for part in parts)
    words = [name_words(name) for name in names]
    start, end = shared_ends(words)
    common = words[0][:start] or words[0][len(words[0]) - end :]
    shared = " ".join("amount" if word in ("mnt", "amt") else word for word in common)
    title = f"total {shared.removeprefix('total').strip() or 'amount'}"
    units = {part.unit for part in parts}
    return Total(
        title,
        names,
        np.sum([part.values for part in parts], axis=0),
        sum(part.outside for part in parts),
        sum(part.blanks for part in parts),
        units.pop() if len(units) == 1 else "",
    )
