"""The flags that decide which rows are clustered: filters, and the roll-up of a log."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from kmeans_core.cli.outputs import shell_quoted
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import CURVES, SUMMARIES
from kmeans_core.preprocessing.settings import TESTS
from kmeans_core.selection.logs import guess_roll_up, plan_words, propose_roll_up
from kmeans_core.tables.table import Table

# Each flag's field of `RollUp`.
PLAN_FLAGS = {
    "date": "date",
    "order_number": "order",
    "line_amount": "amount",
    "returns": "returns",
    "measure": "extras",
    "profile_measure": "profile",
    "once_an_order": "once",
    "total_line": "total_line",
    "curve": "curve",
    "as_of": "as_of",
    "days": "days",
}


def add_flags(flag: Callable[..., Any]) -> None:
    flag(
        "--filter",
        dest="filtering",
        metavar=("COLUMN TEST", "VALUE"),
        nargs="+",
        action="append",
        help=f"cluster only the rows that pass; TEST is {', '.join(TESTS)}; may be repeated",
    )
    flag(
        "--age",
        dest="ages",
        metavar=("NAME", "COLUMN", "DATE"),
        nargs=3,
        action="append",
        help="add a column NAME: the years from COLUMN's year or date up to DATE; may be repeated",
    )
    flag("--per", metavar="COLUMN", help="roll a log up to one row for each value of this column")
    flag("--date", metavar="COLUMN", help="each line's date")
    flag("--order-number", metavar="COLUMN", help="what makes lines one order")
    flag("--line-amount", metavar="COLUMN", nargs="*", help="one column, or quantity and price")
    flag("--returns", metavar="COLUMN", help="what marks a return, where amounts have no sign")
    flag(
        "--measure",
        metavar=("KIND", "COLUMN"),
        nargs=2,
        action="append",
        help=f"one more feature; KIND is {', '.join(SUMMARIES)}; may be repeated",
    )
    flag(
        "--profile-measure",
        metavar=("KIND", "COLUMN"),
        nargs=2,
        action="append",
        help="the same, but only to describe the clusters",
    )
    flag(
        "--once-an-order",
        metavar="COLUMN",
        nargs="*",
        help="columns that repeat an order's figure on each of its lines",
    )
    flag(
        "--total-line",
        metavar=("COLUMN", "VALUE"),
        nargs="*",
        help="what marks a line that totals an id's other lines, and so counts alone",
    )
    flag("--curve", choices=CURVES, help="group by how the amount is spread over these periods")
    flag("--as-of", metavar="DATE", help="count days back from this one (default: the log's last)")
    flag("--days", metavar="N", type=int, help="count only the lines of the last N days")


def row_settings(options: Namespace, table: Table) -> dict[str, Any]:
    """The fields of `Settings` that these flags give."""
    if any(len(words) < 3 for words in options.filtering or ()):
        raise InputError(
            "--filter takes a column, a test and values: --filter minutes at-least 500"
        )
    filters = [(column, test, values) for column, test, *values in options.filtering or ()]
    flags = {name: value for name in PLAN_FLAGS if (value := getattr(options, name)) is not None}
    if options.per is None:
        for name in flags:
            raise InputError(f"--{name.replace('_', '-')} belongs to a roll-up. Add --per COLUMN.")
        return {"filters": filters, "ages": options.ages or ()}
    given = {PLAN_FLAGS[name]: None if value == "" else value for name, value in flags.items()}
    plan = guess_roll_up(table, options.per, **given)
    return {"filters": filters, "ages": options.ages or (), "roll_up": plan}


def remarks(table: Table, settings: dict[str, Any]) -> tuple[list[str], list[str]]:
    """A note on how the log is rolled up, or a warning that the table looks like one."""
    if plan := settings.get("roll_up"):
        return [plan_words(plan)], []
    if proposal := propose_roll_up(table):
        flag = f"--per {shell_quoted(proposal.plan.per)}"
        return [], [f"{proposal.reason} For one row each, add {flag}"]
    return [], []
