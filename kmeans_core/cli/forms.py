"""The flags for curves, places and rates, and the offers of them."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from kmeans_core.cli.outputs import shell_quoted
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection.offers import offers, per
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.titles import columns_matching


def add_flags(flag: Callable[..., object]) -> None:
    flag(
        "--by-shape",
        metavar="COLUMN",
        nargs="*",
        help="compare this curve by its shape, not its level (none named: the features)",
    )
    flag("--by-level", action="store_true", help="compare a curve by its level")
    flag("--place", metavar=("LATITUDE", "LONGITUDE"), nargs=2, help="group by location, in km")
    flag("--no-place", dest="place", action="store_const", const=[], help="guess no place")
    flag(
        "--divide-by",
        metavar=("DIVISOR", "FEATURE"),
        nargs="+",
        action="append",
        help="compare per minute or per head (none named: what grows with it); repeatable",
    )


def with_form_flags(
    given: dict[str, Any], options: Namespace, table: Table, roles: Roles
) -> dict[str, Any]:
    """The settings that flags gave, with the curve and the rates spelled out."""
    given = dict(given)
    features = list(given.get("features", roles.features))
    if options.by_level:
        given["curve"] = ()
    elif options.by_shape:
        given["curve"] = columns_matching(options.by_shape, table.types)
    elif options.by_shape is not None:
        periods = periods_among(features)
        given["curve"] = periods.columns if periods else features
    if options.divide_by:
        divisors, rates = [divisor for divisor, *_ in options.divide_by], {}
        Settings(list(dict.fromkeys([*features, *divisors]))).check(table)
        features = [name for name in features if name not in divisors]
        for divisor, *patterns in options.divide_by:
            if patterns:
                rates |= dict.fromkeys(columns_matching(patterns, table.types), divisor)
            else:
                made = per(table, features, divisor)
                features, rates = list(made["features"]), rates | made["divide_by"]
        given = {"features": list(dict.fromkeys([*features, *rates])), **given, "divide_by": rates}
    named = [*given.get("curve", ()), *given.get("place", ()), *given.get("divide_by", ())]
    if idle := [name for name in named if name not in given.get("features", named)]:
        raise InputError(f"Add {quoted(idle)} to --features, as part of a curve, place or rate.")
    return given


def offered(table: Table, roles: Roles, settings: Settings) -> list[str]:
    """Each other way to group that the table calls for, with its flags."""
    return [
        f"{offer.sentence} {offer.label}: {' '.join(map(shell_quoted, offer.flags))}"
        for offer in offers(table, roles, settings)
        if offer.flags
    ]
