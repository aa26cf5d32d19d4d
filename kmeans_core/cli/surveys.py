"""The flags for a survey, and naming many columns at once."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from kmeans_core.clustering import Clustering
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.table import Table, check_columns
from kmeans_core.tables.titles import columns_matching

LISTS = ("features", "labels", "ignore", "confirmed", "log", "cap", "center_rows")
ROWS_NAMED = 100


def add_flags(flag: Callable[..., object]) -> None:
    flag(
        "--center-rows",
        metavar="COLUMN",
        nargs="*",
        help="take each row's own mean from these features (none named: from all)",
    )
    flag(
        "--missing-code",
        dest="missing_codes",
        metavar=("CODE", "COLUMN"),
        nargs="+",
        action="append",
        help="a value that stands for no answer, and where (none named: everywhere); repeatable",
    )
    flag("--feature-codes", metavar="CODE", nargs="+", help="likewise, in every feature")
    flag(
        "--tick-boxes",
        metavar="COLUMN",
        nargs="+",
        action="append",
        help="the boxes of one question, where an empty cell is a no; repeatable",
    )
    flag("--no-missing-codes", action="store_true", help="count codes such as -1 as answers")
    flag("--no-tick-boxes", dest="tick_boxes", action="store_const", const=[], help="guess none")
    flag("--confirm", dest="confirmed", metavar="COLUMN", nargs="+", help="raise no doubt on these")
    flag("--no-weight", action="store_true", help="ignore a survey weight")


def with_survey_flags(
    given: dict[str, Any], options: Namespace, table: Table, roles: Roles
) -> dict[str, Any]:
    """The settings that flags gave, with every list of columns spelled out."""
    given = given | {
        name: columns_matching(given[name], table.types) for name in LISTS if name in given
    }
    if given.get("center_rows") == []:
        rest = [name for name in roles.features if name not in roles.joined]
        orders, types = dict(roles.orders), table.types
        names = given.get("features", rest)
        given["center_rows"] = [
            n for n in names if n in orders or n not in types or types[n].kind == "number"
        ]
    if "tick_boxes" in given:
        given["tick_boxes"] = [
            columns_matching(boxes, table.types) for boxes in given["tick_boxes"]
        ]
    check_columns([*given.get("ignore", ()), *dict(options.titles or ())], table.types)
    if options.value_labels:
        labels: dict[str, dict[str, str]] = {}
        for pattern, value, words in options.value_labels:
            for name in columns_matching([pattern], table.types):
                labels.setdefault(name, {})[value] = words
        check_columns(labels, table.types)
        given["value_labels"] = labels
    if options.no_weight:
        given.setdefault("weight", None)
    if options.missing_codes or options.no_missing_codes:
        codes = {} if options.no_missing_codes else dict(roles.survey.codes)
        for code, *patterns in options.missing_codes or ():
            for name in columns_matching(patterns or ["*"], table.types):
                codes[name] = (*codes.get(name, ()), code)
        given["missing_codes"] = codes
    return given


def remarks_on_rows(clustering: Clustering) -> list[str]:
    """Totals, levels of rating and straight-liners, each with the flag that deals with it."""
    lines = []
    if rows := sorted(clustering.source.flagged.keys() - set(clustering.settings.bring_back)):
        lines.append(f"To cluster the flagged rows too: --bring-back {_numbers(rows)}")
    if finding := clustering.level_finding:
        is_all = len(finding.items) == len(clustering.settings.features)
        cure = "--center-rows" + ("" if is_all else ", with the ratings' columns")
        lines.append(f"{finding.sentence} To compare what each prefers: {cure}")
    if rows := clustering.ratings.straight.tolist():
        sentence = clustering.ratings.straight_sentence
        lines.append(f"{sentence} To leave them out: --set-aside {_numbers(rows)}")
    return lines


def _numbers(rows: list[int]) -> str:
    listed = " ".join(str(row + 1) for row in rows[:ROWS_NAMED])
    return f"{listed} …" if len(rows) > ROWS_NAMED else listed
