"""What each cluster is worth: its share of the amounts, and its outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.columns import NUMBER, ProfiledColumns
from kmeans_core.profiling.phrases import capitalized, in_a_sentence
from kmeans_core.profiling.profiles import Groups, Line, profile_columns
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import quoted
from kmeans_core.tables.titles import shared_ends
from kmeans_core.tables.traits import GLANCE, name_words
from kmeans_core.wording import amount, counted, percent, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments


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


_PLURALS = {"country": "countries", "company": "companies", "city": "cities"} | {
    noun: f"{noun}s"
    for noun in (
        "account", "client", "customer", "donor", "employee", "household", "member", "patient",
        "player", "product", "respondent", "school", "state", "store", "student", "user",
    )
}  # fmt: skip
_SHORT = {"cust": "customer", "resp": "respondent"}
_NAMING = {"id", "no", "number", "name", "key", "code"}


def row_nouns(clustering: Segments) -> tuple[str, str]:
    """The singular and the plural: from the first label, if each row has its own."""
    for name in clustering.settings.labels[:1]:
        words = [_SHORT.get(word, word) for word in name_words(name) if word not in _NAMING]
        if len(words) == 1 and words[0] in _PLURALS:
            column = clustering.table.frame[name]
            glances = column.head(GLANCE), column.iloc[:: 1 + len(column) // GLANCE]
            if all(own.dropna().is_unique for own in glances):
                return words[0], _PLURALS[words[0]]
    return "row", "rows"


LEADING = 2  # amounts, and as many outcomes, get a sentence and a place on the cards
EVEN = 0.05  # Shares of an amount this near those of the rows make no finding.
# Beyond this many standard errors, a cluster's outcome is unlikely to differ by chance.
SURE = 2.5


def worth_phrases(clustering: Segments, label: int) -> tuple[str, ...]:
    """Such as "50% of total spend" and "Response: 27% yes"."""
    worth = clustering.valuation
    phrases = [
        f"{percent(total.shares[label])} of {the_amount(total)}"
        if np.isfinite(total.shares[label])
        else f"{capitalized(total.title)}: {total.written(total.values[label])}"
        for total in worth.totals[:LEADING]
    ]
    phrases += [
        f"{outcome_title(clustering, line)}: {line.written(line.values[label])}"
        for line in outcome_lines(clustering)[:LEADING]
    ]
    return tuple(phrases)


def the_amount(total: Total) -> str:
    """Its title after "of", as in "50% of the total spend"."""
    title = in_a_sentence(total.title)
    return f"the {title}" if title.startswith(("total ", "amount ")) else title


def worth_lines(clustering: Segments, *, brief: bool = False) -> list[tuple[str, Line]]:
    """For a table, with titles: each amount's share, total and average, then the outcomes.

    A `brief` table has an amount's share alone or, where that means nothing, its total.
    """
    worth, flat = clustering.valuation, np.zeros(clustering.k)
    lines = []
    for total in worth.totals:
        title, whole = in_a_sentence(total.title), float(total.values.sum())
        totals = Line(title, None, NUMBER, total.values, whole, flat, flat, unit=total.unit)
        averages = replace(totals, values=worth.averages(total), overall=whole / worth.sizes.sum())
        own = [(capitalized(title), totals), (f"{capitalized(title)} per row", averages)]
        if whole > 0:
            shares = replace(totals, level="share", values=total.shares, overall=1.0)
            own.insert(0, (f"Share of {title}", shares))
        lines += own[:1] if brief else own
    return lines + [(outcome_title(clustering, line), line) for line in worth.outcomes]


def outcome_title(clustering: Segments, line: Line) -> str:
    """Such as "Churn rate" or "Average score"."""
    title = clustering.columns.all_words[line.column]
    if line.form.kind == "yes/no":
        return f"{capitalized(title.rstrip('?'))} rate"
    if line.level is None:
        return f"Average {in_a_sentence(title)}"
    return f"{capitalized(title)} is {line.level}"


def findings(clustering: Segments) -> list[str]:
    """Where the leading amounts gather, and how far the leading outcomes run."""
    if clustering.k == 1:
        return []
    return [
        *(_gathering(clustering, total) for total in clustering.valuation.totals[:LEADING]),
        *(_range(clustering, line) for line in outcome_lines(clustering)[:LEADING]),
    ]


def worth_notes(clustering: Segments) -> list[str]:
    """What each total is made of, and what it leaves out."""
    notes = []
    for total in clustering.valuation.totals:
        title = capitalized(total.title)
        if len(total.columns) > 1:
            notes.append(f"{title} adds up {quoted(total.columns, 12)}.")
        if total.blanks:
            notes.append(f"{title}: {counted(total.blanks, 'blank cell')} counted as 0.")
        if total.outside:
            notes.append(
                f"{title}: another {total.written(total.outside)} is in rows that were left out, "
                "and is not in the shares."
            )
    if clustering.settings.weight and (clustering.settings.amounts or clustering.settings.outcomes):
        notes.append(f"Shares and rates count each row by {quoted([clustering.settings.weight])}.")
    return notes


def outcome_lines(clustering: Segments) -> list[Line]:
    """A line each: of a category's values, the one that varies most between the clusters."""
    worth = clustering.valuation
    known = [line for line in worth.outcomes if np.isfinite(line.overall)]
    rising = sorted(known, key=lambda line: float(worth.sizes @ line.scores**2))
    lines = {line.column: line for line in rising}
    return [lines[name] for name in clustering.settings.outcomes if name in lines]


def _gathering(clustering: Segments, total: Total) -> str:
    worth, title = clustering.valuation, the_amount(total)
    rows = f"the {'weighted ' * bool(clustering.settings.weight)}{row_nouns(clustering)[1]}"
    if not np.isfinite(total.shares).all():
        low, high = int(total.values.argmin()), int(total.values.argmax())
        return (
            f"{capitalized(title)} runs from {total.written(total.values[low])} in "
            f"{_cluster(clustering, low)} to {total.written(total.values[high])} in "
            f"{_cluster(clustering, high)}."
        )
    excess = total.shares - worth.shares
    if np.abs(excess).max() < EVEN:
        return f"Each cluster has about the same share of {title} as it has of {rows}."
    top, bottom = int(excess.argmax()), int(excess.argmin())
    return (
        f"{capitalized(_cluster(clustering, top))} is {percent(worth.shares[top])} of {rows} and "
        f"{percent(total.shares[top])} of {title}. Cluster {bottom + 1} is "
        f"{percent(worth.shares[bottom])} of {rows} and {percent(total.shares[bottom])} of {title}."
    )


def _range(clustering: Segments, line: Line) -> str:
    title, overall = outcome_title(clustering, line), line.written(line.overall)
    if line.form.kind in ("category", "scale"):
        title = f"The share for which {title}"
    low, high = int(np.nanargmin(line.values)), int(np.nanargmax(line.values))
    if line.written(line.values[low]) == line.written(line.values[high]):
        return f"{title} is {overall} in every cluster."
    doubt = ""
    if line.column in clustering.settings.features:
        doubt = " It is one of the features, so the clusters were made to differ in it."
    elif (np.abs(line.scores) * np.sqrt(clustering.counts)).max() <= SURE:
        doubt = " With so few rows, that could be chance."
    return (
        f"{title} runs from {line.written(line.values[low])} in cluster {low + 1} to "
        f"{line.written(line.values[high])} in {_cluster(clustering, high)}; overall it is "
        f"{overall}.{doubt}"
    )


def _cluster(clustering: Segments, label: int) -> str:
    return f"cluster {label + 1} ({clustering.names[label]})"
