"""Noticing a log, in which an id repeats, and guessing how to roll it up."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from kmeans_core.preprocessing.rolling.in_memory import amounts_of, marks_return
from kmeans_core.preprocessing.rolling.measures import ORDERS, SINCE_LAST, TOTAL, basic_names
from kmeans_core.preprocessing.row_settings import RollUp, Summary
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection.choices import Guess
from kmeans_core.selection.classifier import ColumnKind
from kmeans_core.selection.roles import Roles, guess_roles
from kmeans_core.tables.table import Table, check_columns, quoted
from kmeans_core.tables.traits import is_whole, name_words
from kmeans_core.workspace import Workspace

GLANCE_LINES = 50_000  # enough for ids to repeat even in a shuffled log of millions
FEWEST_IDS = 10  # Fewer are categories, such as three stores in a table of sales.
LINES_AN_ID = 1.2  # on average; below it, repeats are more likely duplicates than a log
MOST_MEANS = 30


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Whom a segmentation is about, the likelier kinds first. English, then other common languages.
_ENTITIES = (
    _words(
        "customer cust client user member account buyer shopper household donor patient guest "
        "subscriber visitor cardholder card email kunde kunden kundennummer kundennr cliente klant"
    ),
    _words("player athlete employee student driver store shop branch outlet dealer seller vendor"),
)
_KEYS = _words("id uid uuid no nr num number code key name ref unique #")
_ORDER = _words(
    "invoice order transaction txn trans receipt bill basket booking ticket purchase sale "
    "rechnung rechnungsnummer bestellung bestellnummer facture commande factura pedido"
)
_QUANTITY = _words("quantity qty units menge anzahl quantité cantidad aantal")
_PRICE = _words("price unitprice preis einzelpreis prix precio prijs")
_AMOUNT = _words(
    "amount amt total sales revenue spend spent value paid payment donation turnover "
    "betrag umsatz montant importe bedrag"
)
_MONEY = _words("line net gross grand sub due charge charges fare cents usd eur gbp inr jpy")
_LINE_KIND = _words("type kind typ art belegart action event")
_NOT_AMOUNT = _words("tax vat discount shipping freight fee profit margin cost refund items")
_NOT_ORDER_DATE = _words(
    "ship shipping shipped delivery delivered due birth dob signup joined first last updated"
)


@dataclass(frozen=True)
class Proposal:
    plan: RollUp
    reason: str


def propose_roll_up(table: Table) -> Proposal | None:
    """If the table's rows look like lines about somebody, rather than the somebodies."""
    if (per := _repeating_id(table)) is None:
        return None
    return Proposal(
        guess_roll_up(table, per),
        f"{quoted([per])} repeats, so these rows are the lines of a log. As they are, the "
        "clusters are groups of lines.",
    )


def guess_roll_up(table: Table, per: str, **given: Any) -> RollUp:
    """The roll-up that an expert would start from. Fields of `RollUp` that are `given` stand."""
    check_columns([per], table.types)
    glance = table.frame.head(GLANCE_LINES)
    names = [name for name in table.types if name != per]
    dates = [name for name in names if table.types[name].kind == "date"]
    numbers = [name for name in names if table.types[name].kind == "number"]
    order = next((n for n in names if n not in dates and _is_key(table, n, _ORDER)), None)
    dates.sort(key=lambda name: (_has(name, _NOT_ORDER_DATE), not _has(name, _ORDER)))
    date = next((name for name in dates if _varies_within(glance, name, per)), None)
    amount = _amount(glance, [name for name in numbers if name != order], order)
    guessed: dict[str, Any] = {"date": date, "order": order, "amount": amount}
    if not given.get("amount", amount) and "extras" not in given:
        guessed["extras"] = _means(table, glance, per, order)
    plan = RollUp(per, **guessed | given)
    return plan if "returns" in given else replace(plan, returns=_returns(table, glance, plan))


def plan_words(plan: RollUp) -> str:
    parts = [f"dated by {quoted([plan.date])}"] if plan.date else []
    parts += [f"with orders by {quoted([plan.order])}"] if plan.order else []
    if plan.amount:
        parts.append("worth " + " times ".join(quoted([name]) for name in plan.amount))
    if plan.amount and plan.returns:
        parts.append(f"with returns marked by {quoted([plan.returns])}")
    lines = f" from its lines, {', '.join(parts)}" if parts else ""
    return f"One row for each {quoted([plan.per])}{lines}."


def rolled_roles(log: Table, plan: RollUp, rolled: Table) -> Roles:
    """The features are recency, frequency and value, and whatever measures were added."""
    made = [name for name in rolled.types if name not in log.types]  # the basics, then the extras
    kinds = [kind for kind, _ in basic_names(plan)]
    wanted = (SINCE_LAST, ORDERS, TOTAL) if plan.amount or plan.order or not plan.extras else ()
    basics = [name for kind, name in zip(kinds, made, strict=False) if kind in wanted]
    features, own = (*basics, *made[len(kinds) :]), guess_roles(rolled)
    left_out = dict.fromkeys(own.features, "it describes the id, not what the id did")
    left_out |= own.left_out | dict.fromkeys(made, "it adds little to the other measures")
    left_out[plan.per] = ColumnKind.ID.value
    described = (name for name in (*own.labels, *own.joined) if name in log.types)
    return Roles(
        own.columns,
        features,
        tuple(dict.fromkeys((plan.per, *described))),
        {name: why for name, why in left_out.items() if name not in features},
    )


def rerolled(
    workspace: Workspace, settings: Settings, guess: Guess | None, plan: RollUp
) -> dict[str, Any]:
    """The settings that stand under another roll-up: what the analyst set, as far as it fits."""
    log, old = workspace.table, settings.roll_up
    filters = [own for own in settings.filters if own.column in log.types]
    given: dict[str, Any] = {"roll_up": plan, "filters": filters, "bring_back": settings.bring_back}
    if old is None or old.per != plan.per:
        return given
    before, after = workspace.table_under(settings), workspace.table_under(Settings((), **given))
    given["filters"] = [f for f in settings.filters if f.column in {**log.types, **after.types}]
    for name in (field.name for field in fields(settings) if field.name not in given):
        own = getattr(settings, name)
        if guess is None or name in guess.given or own != getattr(guess.settings, name):
            named = Settings(**{"features": (), name: own}).named_columns
            given |= {name: own} if after.types.keys() >= set(named) else {}
    if "features" in given:
        offered = rolled_roles(log, plan, after).features
        given["features"] = (*settings.features, *(n for n in offered if n not in before.types))
    return given


def _repeating_id(table: Table) -> str | None:
    glance = table.frame.head(GLANCE_LINES)
    has_dates = any(own.kind == "date" for own in table.types.values())
    named = [name for words in _ENTITIES for name in table.types if _is_key(table, name, words)]
    # With dates, a bare "id" that repeats is somebody's too.
    bare = [n for n in table.types if has_dates and name_words(n) in (["id"], ["uid"])]
    for name in sorted(named, key=lambda name: "name" in name_words(name)) + bare:
        ids, lines = glance[name].nunique(), glance[name].count()
        if ids == lines:  # Each row is somebody already; a store that repeats only describes them.
            return None
        if ids >= FEWEST_IDS and lines >= LINES_AN_ID * ids:
            return name
    return None


def _is_key(table: Table, name: str, of: Collection[str]) -> bool:
    """Whether the column is named as the id of one of these: "Customer", "id_cliente", "userid"."""
    words = [word if word in of else word.removesuffix("id") or word for word in name_words(name)]
    if not any(word in of for word in words) or not all(w in of or w in _KEYS for w in words):
        return False
    kind = table.types[name].kind
    return kind == "text" or (kind == "number" and is_whole(table.frame[name].head(GLANCE_LINES)))


def _has(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(name_words(name))


def _varies_within(glance: pd.DataFrame, name: str, key: str) -> bool:
    """False if most keys have several lines, and none has two values."""
    kinds = glance[name].groupby(glance[key]).agg(["nunique", "count"])
    return bool((kinds["nunique"] > 1).any() or (kinds["count"] > 1).mean() < 0.2)


def _amount(glance: pd.DataFrame, numbers: Iterable[str], order: str | None) -> tuple[str, ...]:
    usable = [name for name in numbers if not _has(name, _NOT_AMOUNT | _KEYS)]
    quantity = next((name for name in usable if _has(name, _QUANTITY)), None)
    others = [name for name in usable if not _has(name, _QUANTITY)]
    totals = [name for name in others if _has(name, _AMOUNT) and not _is_tally(glance[name], name)]
    price = next((name for name in others if _has(name, _PRICE) and name not in totals), None)
    # An order's total, repeated on each of its lines, would be counted once a line.
    by_line = [name for name in totals if not order or _varies_within(glance, name, order)]
    if by_line:
        return (by_line[0],)
    return tuple(filter(None, (quantity, price))) if price else ()


def _is_tally(column: pd.Series, name: str) -> bool:
    """Whether it is whole numbers, and the total of something other than money: of rebounds."""
    rest = set(name_words(name)) - {"total"}
    money = _AMOUNT | _PRICE | _ORDER | _MONEY
    return bool(rest) and rest.isdisjoint(money) and is_whole(column)


def _returns(table: Table, glance: pd.DataFrame, plan: RollUp) -> str | None:
    """A quantity or a kind of line that marks returns whose amounts lack a minus sign."""
    numbers = [name for name, own in table.types.items() if own.kind == "number"]
    if not plan.amount or not set(plan.amount) <= set(numbers):
        return None
    texts = [name for name, own in table.types.items() if own.kind == "text"]
    marks = [n for n in numbers if _has(n, _QUANTITY)] + [n for n in texts if _has(n, _LINE_KIND)]
    is_positive = amounts_of(plan, {name: glance[name] for name in plan.amount}) > 0
    for name in marks:
        marked = marks_return(glance[name])
        # Most are positive, unlike a few corrections; and few, unlike stock that leaves or trips.
        if 0 < marked.mean() < 0.3 and is_positive[marked].mean() > 0.5:
            return name
    return None


def _means(
    table: Table, glance: pd.DataFrame, per: str, order: str | None
) -> tuple[tuple[Summary, str], ...]:
    """With no amount, such as in a log of games, an id is known by its average line."""
    measured = [
        name
        for name in guess_roles(table).features
        if table.types[name].kind == "number" and name not in (per, order)
    ]
    varying = [name for name in measured[:MOST_MEANS] if _varies_within(glance, name, per)]
    return tuple(("mean", name) for name in varying)
