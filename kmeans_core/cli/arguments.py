"""The command's flags. One that is not given is None, and the first guess stands."""

import os
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from kmeans_core.cli import commands, forms, rolling, shortcuts, surveys
from kmeans_core.engine import INITS
from kmeans_core.errors import InputError
from kmeans_core.export.formats import FORMATS, Choices
from kmeans_core.metrics import METRICS, Center
from kmeans_core.model.model import DIALECTS
from kmeans_core.preprocessing.settings import SCALES, Missing, Settings
from kmeans_core.profiling.peers import PEERS
from kmeans_core.tables.table import Kind

PROGRAM = "kmeans-workbench"
USAGE = """%(prog)s [FILE] [--port N] [--no-browser]
       %(prog)s cluster FILE [options]
       %(prog)s assign MODEL FILE [options]"""
ABOUT = """Find the groups in a table. Without a command, open the app.

commands:
  cluster    cluster a file's rows without a browser
  assign     place a file's rows in the clusters of a saved model

Add --help to a command for its options."""
CLUSTER_EXAMPLES = """examples:
  %(prog)s customers.csv -k 4 --out segments.csv
  %(prog)s customers.xlsx --features Age "Annual income" --labels Name \\
      --out segments.xlsx --report report.html --model model.json

Put FILE first: a flag that takes a list would take it for one more item."""

IN_AND_OUT = ("file", "out", "quiet")

AddFlag = Callable[..., Any]


def parse(arguments: Sequence[str]) -> Namespace:
    """The options, with `run`: the function that takes them."""
    parsers = {"cluster": _cluster_parser, "assign": _assign_parser}
    if arguments and arguments[0] in parsers:
        return parsers[arguments[0]]().parse_args(arguments[1:])
    parser = _app_parser()
    options, unknown = parser.parse_known_args(arguments)
    if options.file and not os.path.exists(options.file):
        for meant in get_close_matches(str(options.file), parsers, 1, 0.7):
            raise InputError(f"There is no command or file {options.file}. Did you mean {meant}?")
    if unknown:
        parser.error(
            f"unrecognized arguments: {' '.join(unknown)}. "
            f"To cluster without the app, begin with: {PROGRAM} cluster FILE"
        )
    return options


def _output(text: str) -> Path:
    """A Path would drop the final slash, and make a file of what was meant as a folder."""
    if not os.path.basename(text):
        raise ArgumentTypeError(f"“{text}” is not the name of a file")
    return Path(text)


class _AddEdit(Action):
    """--merge and --split share one list, since their order matters."""

    def __call__(self, _: ArgumentParser, options: Namespace, clusters: Any, *__: Any) -> None:
        options.edits = [*(options.edits or ()), (self.option_strings[0][2:], clusters)]


def _app_parser() -> ArgumentParser:
    parser = ArgumentParser(
        PROGRAM, USAGE, ABOUT, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False
    )
    flag = parser.add_argument
    flag("file", metavar="FILE", nargs="?", type=Path, help="the table or saved work to open")
    flag("--port", metavar="N", type=int, help="default: the first free one from 8501")
    flag("--no-browser", action="store_true", help="serve the app without opening a browser")
    flag("--version", action="store_true", help="print the version and exit")
    parser.set_defaults(run=commands.app)
    return parser


def _cluster_parser() -> ArgumentParser:
    parser = _table_parser(
        "cluster",
        "FILE",
        "Cluster a file's rows. What is not given comes from the app's first guess.",
    )
    parser.epilog, parser.formatter_class = CLUSTER_EXAMPLES, RawDescriptionHelpFormatter
    _column_flags(parser.add_argument_group("columns and rows").add_argument)
    rolling.add_flags(parser.add_argument_group("filters and logs").add_argument)
    forms.add_flags(parser.add_argument_group("curves, places and rates").add_argument)
    surveys.add_flags(parser.add_argument_group("surveys").add_argument)
    _fit_flags(parser.add_argument_group("clustering").add_argument)
    _worth_flags(parser.add_argument_group("what each cluster is worth").add_argument)
    _word_flags(parser.add_argument_group("your words").add_argument)
    # The flags so far decide the clusters, which saved work has decided already.
    deciding = vars(parser.parse_args(["-"])).items()
    parser.set_defaults(
        deciding={name: value for name, value in deciding if name not in IN_AND_OUT}
    )
    _peer_flags(parser.add_argument_group("the rows most like one row").add_argument)
    flag = parser.add_argument_group("more files to write").add_argument
    for form in FORMATS:
        flag(f"--{form.name}", dest=form.name, metavar="PATH", type=_output, help=form.about)
    shortcuts.add_flags(flag, _output)
    flag("--report-labels", action="store_true", help="show row labels in the report")
    flag(
        "--sql-dialect", choices=DIALECTS, default=Choices.sql_dialect, help="default: %(default)s"
    )
    flag(
        "--sql-table",
        metavar="NAME",
        default=Choices.sql_table,
        help="the table that the SQL reads (default: %(default)s)",
    )
    parser.set_defaults(run=commands.cluster)
    return parser


def _assign_parser() -> ArgumentParser:
    from kmeans_core.cli import comparing  # Only this command waits for what assigning needs.

    parser = _table_parser(
        "assign", "MODEL FILE", "Place a file's rows in the clusters of a saved model."
    )
    comparing.add_flags(parser.add_argument_group("what has changed").add_argument, _output)
    parser.set_defaults(run=commands.assign)
    return parser


def _table_parser(command: str, inputs: str, about: str) -> ArgumentParser:
    """What the commands share: a table comes in, and its rows go out."""
    parser = ArgumentParser(
        f"{PROGRAM} {command}", f"%(prog)s {inputs} [options]", about, allow_abbrev=False
    )
    flag = parser.add_argument
    if "MODEL" in inputs:
        flag("model", metavar="MODEL", type=Path, help="a model from the app or cluster --model")
    flag("file", metavar="FILE", type=Path, help="the table, or - for standard input")
    flag(
        "-o",
        "--out",
        metavar="PATH",
        type=_output,
        help="where the rows go: a .csv, .tsv, .parquet or .xlsx file (default: standard output)",
    )
    flag("-q", "--quiet", action="store_true", help="print only warnings and errors")
    _reading_flags(
        parser.add_argument_group("reading (each is detected unless given)").add_argument
    )
    return parser


def _reading_flags(flag: AddFlag) -> None:
    flag("--sheet", metavar="NAME", help="the workbook's sheet")
    flag("--header-row", metavar="N", type=int, help="the row of column names, from 1; 0 if none")
    flag("--separator", metavar="CHARACTER", help="a character, or comma, semicolon, tab or space")
    flag("--decimal", metavar="MARK", choices=(".", ","), help="the decimal mark: . or ,")
    flag("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    flag(
        "--type",
        dest="types",
        metavar=("COLUMN", "TYPE"),
        nargs=2,
        action="append",
        help=f"read a column as one of: {', '.join(get_args(Kind))}; may be repeated",
    )


def _column_flags(flag: AddFlag) -> None:
    columns = {"metavar": "COLUMN", "action": "extend"}
    flag("--features", nargs="+", **columns, help="the columns to cluster on; also A..Z or Q2_*")
    flag("--labels", nargs="*", **columns, help="the columns that name rows; never clustered on")
    flag(
        "--outcome-level",
        dest="outcome_levels",
        metavar=("COLUMN", "VALUE"),
        nargs=2,
        action="append",
        help="the value of an outcome whose share is reported; may be repeated",
    )
    flag("--ignore", nargs="+", **columns, help="the columns to show only in the exported rows")
    flag(
        "--column-title",
        dest="titles",
        metavar=("COLUMN", "WORDS"),
        nargs=2,
        action="append",
        help="the words shown for a column, such as its question; may be repeated",
    )
    flag(
        "--value-label",
        dest="value_labels",
        metavar=("COLUMN", "VALUE", "WORDS"),
        nargs=3,
        action="append",
        help="the words shown for a value; COLUMN may be A..Z or Q2_*; may be repeated",
    )
    flag("--weight", metavar="COLUMN", help="how many copies each row counts as")
    flag("--scale", choices=SCALES, help=f"default: {Settings.scale}")
    flag("--log", nargs="+", **columns, help="the features to log-transform")
    flag("--cap", nargs="+", **columns, help="the features whose extreme values are pulled in")
    none = {"action": "store_const", "const": []}
    flag("--no-log", dest="log", **none, help="take no logs, however skewed a feature is")
    flag("--no-cap", dest="cap", **none, help="leave extreme values as they are")
    flag("--no-categories", action="store_true", help="add no flag or category to the measurements")
    flag(
        "--importance",
        metavar=("COLUMN", "N"),
        nargs=2,
        action="append",
        help="count a feature as N columns; may be repeated",
    )
    flag(
        "--order",
        dest="orders",
        metavar=("COLUMN", "ANSWER"),
        nargs="+",
        action="append",
        help="a text feature and its answers, lowest first (none: unordered); may be repeated",
    )
    flag(
        "--missing",
        choices=get_args(Missing),
        help="keep (the default) places a row by the cells that it has; drop leaves it out",
    )
    flag("--set-aside", metavar="ROW", nargs="+", type=int, help="data rows to leave out, from 1")
    flag("--bring-back", metavar="ROW", nargs="+", type=int, help="flagged rows to keep, from 1")


def _word_flags(flag: AddFlag) -> None:
    flag("--title", metavar="TEXT", help="the title of the report, the slides and the workbook")
    flag("--row-name", metavar="NOUN", help="what the rows are, in the plural, such as customers")
    texts = {"metavar": ("N", "TEXT"), "nargs": 2, "action": "append"}
    flag("--name", dest="names", **texts, help="cluster N's name; may be repeated")
    flag("--description", dest="descriptions", **texts, help="a line on who is in cluster N")
    flag("--action", dest="actions", **texts, help="what to do about cluster N")


def _peer_flags(flag: AddFlag) -> None:
    flag(
        "--peers", metavar="ROW", help="list the rows nearest to the one with this label or number"
    )
    flag("--peers-count", metavar="N", type=int, default=PEERS, help="default: %(default)s")
    flag("--peers-csv", metavar="PATH", type=_output, help="write the row and its peers")


def _worth_flags(flag: AddFlag) -> None:
    columns = {"metavar": "COLUMN", "action": "extend", "nargs": "*"}
    flag("--amounts", **columns, help="the columns to total by cluster, such as revenue")
    flag("--add-amounts", action=BooleanOptionalAction, help="add the amounts up into one")
    flag("--outcomes", **columns, help="the columns whose rates or means to compare, such as churn")


def _fit_flags(flag: AddFlag) -> None:
    flag("-k", "--k", metavar="N", type=int, help="how many clusters (default: chosen)")
    flag("--min-size", metavar="X", type=float, help="rows or weight a cluster; below 1, a share")
    flag("--max-size", metavar="X", type=float, help="likewise; both together give even sizes")
    flag("--metric", type=str.lower, choices=METRICS, help="default: chosen")
    flag("--plain", action="store_true", help="plain k-means on the measurements' z-scores")
    flag("--center", "--centre", choices=get_args(Center), help="default: what suits the metric")
    flag("--init", choices=INITS, help=f"how the start is picked (default: {Settings.init})")
    flag("--seed", metavar="N", type=int, help=f"default: {Settings.seed}")
    flag("--start-rows", metavar="ROW", nargs="+", type=int, help="data rows to start on, from 1")
    flag(
        "--start-center",
        metavar="X",
        nargs="+",
        type=float,
        action="append",
        help="instead of --init: one number a feature, in original units; repeat for each centre",
    )
    flag(
        "--numbering", metavar="N", nargs="+", type=int, help="the clusters' numbers, largest first"
    )
    edit = {"dest": "edits", "metavar": "N", "type": int, "action": _AddEdit}
    flag("--merge", nargs=2, **edit, help="join two clusters; may be repeated")
    flag("--split", nargs=1, **edit, help="part a cluster in two; edits follow in order")
    flag("--search", action=BooleanOptionalAction, help="--no-search makes one textbook run")
    flag("--max-iter", metavar="N", type=int, help=f"default: {Settings.max_iter}")
    flag("--tol", metavar="X", type=float, help="stop when the cost falls by less than this share")
