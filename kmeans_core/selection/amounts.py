"""The first guess at the amounts to total and the outcomes to compare, from columns' names.

A wrong guess would head the report, so a column in doubt is left for the analyst to mark.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.table import Table
from kmeans_core.tables.traits import GLANCE, has_more_levels, looks_like_id, name_words
from kmeans_core.tables.values import as_categories

MOST_AMOUNTS, MOST_OUTCOMES = 2, 2
PARTS = 3  # columns named alike, from which on they are taken for parts of one whole

# Those that say most about worth come first.
_AMOUNTS = (
    "spend", "spent", "spending", "revenue", "revenues", "sales", "turnover", "monetary", "ltv",
    "clv", "profit", "profits", "charges", "amount", "amt", "mnt", "donations", "deposits", "gdp",
    "population", "umsatz", "ventas",
)  # fmt: skip
_WHOLES = {"total", "tot", "global", "overall", "all", "lifetime"}
_NO_SUM = {
    "per", "avg", "average", "mean", "median", "min", "max", "last", "first", "rate", "ratio",
    "score", "index", "rank", "share", "pct", "percent", "percentage", "growth", "change",
    "capita", "density", "days", "hours", "minutes", "time", "year", "band", "tier", "class",
    "category", "level", "urban", "rural", "staff", "rep", "channel", "region", "log",
}  # fmt: skip
_OUTCOMES = (
    "churn", "churned", "attrition", "exited", "response", "responded", "converted", "conversion",
    "renewed", "retained", "default", "defaulted", "purchased", "bought", "subscribed", "cancelled",
    "canceled", "fraud", "award", "survived", "readmitted", "clicked", "outcome", "target",
)  # fmt: skip
_RATINGS = {"nps", "csat"}


def with_worth(table: Table, settings: Settings) -> Settings:
    """These settings with amounts and outcomes guessed for the table that they cluster."""
    amounts, are_parts = _amounts(table, settings)
    outcomes = tuple(name for name in likely_outcomes(table) if name not in settings.ignore)
    return replace(settings, amounts=amounts, add_amounts=are_parts, outcomes=outcomes)


def is_named_amount(name: str) -> bool:
    return not {*name_words(name)}.isdisjoint(_AMOUNTS)


def _amounts(table: Table, settings: Settings) -> tuple[tuple[str, ...], bool]:
    by_word: dict[str, list[str]] = defaultdict(list)
    for name, column_type in table.types.items():
        words = name_words(name)
        word = next((word for word in _AMOUNTS if word in words), None)
        # A word in another script may well mean "per head".
        plain = len(words) <= 5 and "".join(words).isascii() and not _NO_SUM.intersection(words)
        if (
            word
            and plain
            and column_type.kind == "number"
            and name not in (settings.weight, *settings.ignore)
        ):
            column = table.frame[name]
            is_rate = "%" in name + str(table.cells[name][:GLANCE].drop_null()[:1].to_pylist())
            many = has_more_levels(column, min(12, len(column) // 2))
            if many and not is_rate and not looks_like_id(name, column):
                by_word[word].append(name)
    candidates = [by_word[word] for word in _AMOUNTS if word in by_word]
    if candidates and _are_parts(table, candidates[0]):
        return tuple(candidates[0]), True
    return tuple(min(names, key=_narrowness) for names in candidates[:MOST_AMOUNTS]), False


def _narrowness(name: str) -> tuple[bool, int]:
    words = name_words(name)
    return not _WHOLES.intersection(words), len(words)


def _are_parts(table: Table, names: Sequence[str]) -> bool:
    """Such as spend by product. "Loan amount" and "Paid amount" count the same money twice."""
    worded = [name_words(name) for name in names]
    if len(names) < PARTS or any(_WHOLES.intersection(words) or not words[1:] for words in worded):
        return False
    firsts, lasts = ({words[at] for words in worded} for at in (0, -1))
    if len(firsts) > 1 and (len(lasts) > 1 or lasts & {"amount", "amt"}):
        return False
    # One column that is the sum of the others would be counted twice.
    sums = table.frame[list(names)].head(GLANCE).sum()
    return not abs(2 * sums.max() - sums.sum()) <= 0.001 * abs(sums.sum())


def likely_outcomes(table: Table) -> tuple[str, ...]:
    ranks = {}
    for name, column_type in table.types.items():
        words = name_words(name)
        if _RATINGS.intersection(words) and column_type.kind == "number" and len(words) <= 2:
            ranks[name] = len(_OUTCOMES)
        # A survey tool ends each question's name in "Response".
        elif len(words) <= 4 and " - " not in name and (known := set(words) & {*_OUTCOMES}):
            column = table.frame[name]
            if not has_more_levels(column, 6) and len(as_categories(column).levels or ()) == 2:
                ranks[name] = min(map(_OUTCOMES.index, known))
    return tuple(sorted(ranks, key=ranks.__getitem__)[:MOST_OUTCOMES])
