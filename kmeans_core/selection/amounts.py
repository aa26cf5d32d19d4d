"""The first guess at the amounts to total and the outcomes to compare, from columns' names.

A wrong guess would head the report, so a column in doubt is left for the analyst to mark.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.table import Table
from kmeans_core.tables.traits import GLANCE, has_more_levels, looks_like_id, name_words
from kmeans_core.tables.values import as_categories

MOST_AMOUNTS, MOST_OUTCOMES = 2, 2
FEWEST_PARTS = 3  # At least this many similarly named amounts are taken for parts of one whole.

# Words in the name of an amount. The best measures of a cluster's worth come first.
AMOUNT_WORDS = (
    "spend", "spent", "spending", "revenue", "revenues", "sales", "turnover", "monetary", "ltv",
    "clv", "profit", "profits", "charges", "amount", "amt", "mnt", "donations", "deposits", "gdp",
    "population", "umsatz", "ventas",
)  # fmt: skip
_WHOLES = {"total", "tot", "global", "overall", "all", "lifetime"}
# With one of these in its name, a column's total means nothing.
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


def with_worth(table: Table, settings: Settings, given: Container[str]) -> Settings:
    """These settings with amounts and outcomes guessed, except for those named in `given`."""
    outcomes = [name for name in likely_outcomes(table) if name not in settings.ignore]
    guessed: dict[str, Any] = {"outcomes": outcomes}
    if "amounts" not in given:
        guessed["amounts"], guessed["add_amounts"] = _amounts(table, settings)
    return replace(settings, **{name: guessed[name] for name in guessed if name not in given})


def has_word(name: str, words: Iterable[str]) -> bool:
    """Whether a column's name holds one of these as a whole word."""
    return not {*name_words(name)}.isdisjoint(words)


def _amounts(table: Table, settings: Settings) -> tuple[tuple[str, ...], bool]:
    """The columns to total, and whether they are parts of one whole."""
    names = [name for name in table.types if name not in (settings.weight, *settings.ignore)]
    by_word: dict[str, list[str]] = defaultdict(list)
    for name in names:
        words = name_words(name)
        word = next((word for word in AMOUNT_WORDS if word in words), None)
        if word and _can_total(table, name):
            by_word[word].append(name)
    alike = [by_word[word] for word in AMOUNT_WORDS if word in by_word]
    if alike and _are_parts(table, alike[0]):
        return tuple(alike[0]), True
    return tuple(min(names, key=_narrowness) for names in alike[:MOST_AMOUNTS]), False


def _can_total(table: Table, name: str) -> bool:
    """Whether a column that is named as an amount is no rate, band or id."""
    words, column = name_words(name), table.frame[name]
    # A word in another script may well mean "per head".
    is_plain = len(words) <= 5 and "".join(words).isascii() and _NO_SUM.isdisjoint(words)
    if not is_plain or table.types[name].kind != "number":
        return False
    is_rate = "%" in name + str(table.cells[name][:GLANCE].drop_null()[:1].to_pylist())
    has_many_values = has_more_levels(column, min(12, len(column) // 2))
    return has_many_values and not is_rate and not looks_like_id(name, column)


def _narrowness(name: str) -> tuple[bool, int]:
    """Sorts "Total sales" before "Sales", and that before "Online sales"."""
    return not has_word(name, _WHOLES), len(name_words(name))


def _are_parts(table: Table, names: Sequence[str]) -> bool:
    """Whether amounts add up, as spend by product does. "Loan amount" and "Paid amount" do not."""
    worded = [name_words(name) for name in names]
    if len(names) < FEWEST_PARTS or any(
        _WHOLES.intersection(words) or not words[1:] for words in worded
    ):
        return False
    firsts, lasts = ({words[at] for words in worded} for at in (0, -1))
    if len(firsts) > 1 and (len(lasts) > 1 or lasts & {"amount", "amt"}):
        return False
    # One column that is the sum of the others would be counted twice.
    sums = table.frame[list(names)].head(GLANCE).sum()
    return not abs(2 * sums.max() - sums.sum()) <= 0.001 * abs(sums.sum())


def likely_outcomes(table: Table) -> tuple[str, ...]:
    """Two-valued columns named as an outcome, the likeliest first; then scores such as NPS."""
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
