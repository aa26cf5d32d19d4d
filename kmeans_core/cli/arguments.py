"""The command's flags. Most are None when omitted, which leaves the choice to the first guess."""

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

from kmeans_core.cli import commands
from kmeans_core.engine import INITS
from kmeans_core.errors import InputError
from kmeans_core.export.formats import FORMATS, ExportOptions
from kmeans_core.metrics import METRICS, Center
from kmeans_core.model.model import DIALECTS
from kmeans_core.preprocessing.log_plan import CURVES, SUMMARIES
from kmeans_core.preprocessing.settings import SCALES, TESTS, Missing, Settings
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
EMPTIES: dict[str, Any] = {"action": "store_const", "const": []}  # for a flag that empties a list


def parse(arguments: Sequence[str]) -> Namespace:
    """Parse the arguments. The result's `run` is the command function to call with it."""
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


def _output_path(text: str) -> Path:
    """Refuse a trailing slash: Path would drop it, and turn a folder's name into a file's."""
    if not os.path.basename(text):
        raise ArgumentTypeError(f"“{text}” is not the name of a file")
    return Path(text)


class _AddEdit(Action):
    """--merge and --split share one list, since their order matters."""

    def __call__(self, _: ArgumentParser, options: Namespace, clusters: Any, *__: Any) -> None:
        options.edits = [*(options.edits or ()), (self.option_strings[0][2:], clusters)]


VALUE_TYPES: dict[str, Callable[[str], object]] = {
    "N": int,
    "ROW": int,
    "X": float,
    "PATH": _output_path,
}


def _flag_adder(parser: ArgumentParser, title: str | None = None) -> Callable[..., None]:
    """Return a function that adds a flag under `title`, given a usage such as "--weight COLUMN".

    "COLUMN..." takes one or more values, and "[COLUMN...]" any number. A flag with neither a value
    nor `choices` is a switch. With `repeat`, each use adds an entry. Other options go to argparse.
    """
    group = parser.add_argument_group(title) if title else parser

    def flag(usage: str, about: str, dest: str = "", repeat: bool = False, **options: Any) -> None:
        names = [word for word in usage.split() if word.startswith("-")]
        values = [word.strip("[.]") for word in usage.split()[len(names) :]]
        derived: dict[str, Any] = {"dest": dest} if dest else {}
        if values:
            derived["metavar"] = tuple(values) if values[1:] else values[0]
            derived["type"] = VALUE_TYPES.get(values[0]) if len(set(values)) == 1 else None
        elif "choices" not in options:
            derived["action"] = "store_true"
        if usage.endswith(("...", "...]")):
            derived |= {"nargs": "+" if usage.endswith("...") else "*", "action": "extend"}
        elif values[1:]:
            derived["nargs"] = len(values)
        if repeat:
            derived["action"], about = "append", f"{about}; may be repeated"
        group.add_argument(*names, help=about, **derived | options)

    return flag


def _app_parser() -> ArgumentParser:
    parser = ArgumentParser(
        PROGRAM, USAGE, ABOUT, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False
    )
    about = "the table or saved work to open"
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help=about)
    flag = _flag_adder(parser)
    flag("--port N", "default: the first free one from 8501")
    flag("--no-browser", "serve the app without opening a browser")
    flag("--version", "print the version and exit")
    parser.set_defaults(run=commands.app)
    return parser


def _cluster_parser() -> ArgumentParser:
    about = "Cluster a file's rows. What is not given comes from the app's first guess."
    parser = _table_parser("cluster", "FILE", about)
    parser.epilog, parser.formatter_class = CLUSTER_EXAMPLES, RawDescriptionHelpFormatter
    _column_flags(parser)
    _log_flags(parser)
    _special_column_flags(parser)
    _fit_flags(parser)
    _describing_flags(parser)
    # The flags so far decide the clusters, so with saved work they must keep their defaults.
    defaults = vars(parser.parse_args(["-"]))
    deciding = {name: value for name, value in defaults.items() if name not in IN_AND_OUT}
    _output_flags(parser)
    parser.set_defaults(run=commands.cluster, deciding=deciding)
    return parser


def _assign_parser() -> ArgumentParser:
    about = "Place a file's rows in the clusters of a saved model."
    parser = _table_parser("assign", "MODEL FILE", about)
    flag = _flag_adder(parser, "what has changed")
    about = "say who moved since this table, and write each id's move in place of the rows"
    flag("--since EARLIER_FILE", about, type=Path)
    flag("--id COLUMN", "tells which rows are the same (default: the likeliest)")
    about = (
        "like --since, for two periods of one log; the earlier ends on DATE, or else just before "
        "the later begins"
    )
    flag("--periods DATE", about, nargs="?", const="")
    flag("--as-of DATE", "count a log's days back from this one (default: its last)")
    flag("--days N", "count only a log's last N days")
    flag("--report PATH", "write a short HTML report")
    flag("--slides PATH", "write the same as a few slides")
    flag("--refit PATH", "write a model fitted to FILE, whose clusters keep numbers and names")
    parser.set_defaults(run=commands.assign)
    return parser


def _table_parser(command: str, inputs: str, about: str) -> ArgumentParser:
    """A parser with the flags that both commands share, for reading a table and writing rows."""
    parser = ArgumentParser(
        f"{PROGRAM} {command}", f"%(prog)s {inputs} [options]", about, allow_abbrev=False
    )
    file = "the table or saved work, or - for standard input"
    if command == "assign":
        model = "a model from the app or cluster --model"
        parser.add_argument("model", metavar="MODEL", type=Path, help=model)
        file = "the table, or - for standard input"
    parser.add_argument("file", metavar="FILE", type=Path, help=file)
    flag = _flag_adder(parser)
    flag("-o --out PATH", "a .csv, .tsv, .parquet or .xlsx file for the rows (default: printed)")
    flag("-q --quiet", "print only warnings and errors")

    flag = _flag_adder(parser, "reading (each is detected unless given)")
    flag("--sheet NAME", "the workbook's sheet")
    flag("--header-row N", "the row of column names, from 1; 0 if none")
    flag("--separator CHARACTER", "a character, or comma, semicolon, tab or space")
    flag("--decimal MARK", "the decimal mark: . or ,", choices=(".", ","))
    flag("--encoding NAME", "such as utf-8 or cp1252")
    kinds = ", ".join(get_args(Kind))
    flag("--type COLUMN TYPE", f"read a column as one of: {kinds}", "types", repeat=True)
    return parser


def _column_flags(parser: ArgumentParser) -> None:
    flag = _flag_adder(parser, "columns and rows")
    flag("--features COLUMN...", "the columns to cluster on; also A..Z or Q2_*")
    flag("--labels [COLUMN...]", "the columns that name rows; never clustered on")
    flag("--ignore COLUMN...", "the columns to show only in the exported rows")
    flag("--confirm COLUMN...", "raise no doubt on these", "confirmed")
    flag("--weight COLUMN", "how many copies each row counts as")
    flag("--scale", f"default: {Settings.scale}", choices=SCALES)
    flag("--log COLUMN...", "the features to log-transform")
    flag("--cap COLUMN...", "the features whose extreme values are pulled in")
    flag("--no-log", "take no logs, however skewed a feature is", "log", **EMPTIES)
    flag("--no-cap", "leave extreme values as they are", "cap", **EMPTIES)
    flag("--no-categories", "add no flag or category to the measurements")
    flag("--importance COLUMN N", "count a feature as N columns", repeat=True)
    about = "a text feature and its answers, lowest first (none: unordered)"
    flag("--order COLUMN ANSWER...", about, "orders", repeat=True)
    about = "add a column NAME: the years from COLUMN's year or date up to DATE"
    flag("--age NAME COLUMN DATE", about, "ages", repeat=True)
    about = "keep (the default) places a row by the cells that it has; drop leaves it out"
    flag("--missing", about, choices=get_args(Missing))
    flag("--set-aside ROW...", "data rows to leave out, from 1")
    flag("--bring-back ROW...", "flagged rows to keep, from 1")


def _log_flags(parser: ArgumentParser) -> None:
    flag = _flag_adder(parser, "filters and logs")
    about = f"cluster only the rows that pass; TEST is {', '.join(TESTS)}"
    flag("--filter VALUE...", about, "filters", repeat=True, metavar=("COLUMN TEST", "VALUE"))
    flag("--per COLUMN", "roll a log up to one row for each value of this column")
    flag("--date COLUMN", "each line's date")
    flag("--order-number COLUMN", "what makes lines one order")
    flag("--line-amount [COLUMN...]", "one column, or quantity and price")
    flag("--returns COLUMN", "what marks a return, where amounts have no sign")
    flag("--measure KIND COLUMN", f"one more feature; KIND is {', '.join(SUMMARIES)}", repeat=True)
    flag("--profile-measure KIND COLUMN", "the same, but only to describe clusters", repeat=True)
    flag("--once-an-order [COLUMN...]", "columns that repeat an order's figure on each line")
    about = "what marks a line that totals an id's other lines, and so counts alone"
    flag("--total-line COLUMN VALUE", about, nargs="*")
    flag("--curve", "group by how the amount is spread over these periods", choices=CURVES)
    flag("--as-of DATE", "count days back from this one (default: the log's last)")
    flag("--days N", "count only the lines of the last N days")


def _special_column_flags(parser: ArgumentParser) -> None:
    flag = _flag_adder(parser, "surveys")
    flag("--center-rows [COLUMN...]", "take each row's own mean from these features (none: all)")
    about = "a value that stands for no answer, and where (none named: everywhere)"
    flag("--missing-code CODE COLUMN...", about, "missing_codes", repeat=True)
    flag("--feature-codes CODE...", "likewise, in every feature")
    flag("--tick-boxes COLUMN...", "one question's boxes, where an empty cell is a no", repeat=True)
    flag("--no-missing-codes", "count codes such as -1 as answers")
    flag("--no-tick-boxes", "guess none", "tick_boxes", **EMPTIES)
    flag("--no-weight", "ignore a survey weight")

    flag = _flag_adder(parser, "curves, places and rates")
    flag("--by-shape [COLUMN...]", "compare this curve by shape, not level (none: the features)")
    flag("--by-level", "compare a curve by its level")
    flag("--place LATITUDE LONGITUDE", "group by location, in km")
    flag("--no-place", "guess no place", "place", **EMPTIES)
    about = "compare per minute or per head (none named: what grows with it)"
    flag("--divide-by DIVISOR FEATURE...", about, repeat=True)


def _fit_flags(parser: ArgumentParser) -> None:
    flag = _flag_adder(parser, "clustering")
    flag("-k --k N", "how many clusters (default: chosen)")
    flag("--min-size X", "rows or weight a cluster; below 1, a share")
    flag("--max-size X", "likewise; both together give even sizes")
    flag("--metric", "default: chosen", type=str.lower, choices=METRICS)
    flag("--plain", "plain k-means on the measurements' z-scores")
    flag("--center --centre", "default: what suits the metric", choices=get_args(Center))
    flag("--init", f"how the start is picked (default: {Settings.init})", choices=INITS)
    flag("--seed N", f"default: {Settings.seed}")
    flag("--start-rows ROW...", "data rows to start on, from 1")
    flag("--start-center X...", "instead of --init: a centre, in the features' units", repeat=True)
    flag("--numbering N...", "the clusters' numbers, largest first")
    flag("--merge N N", "join two clusters; may be repeated", "edits", action=_AddEdit)
    flag("--split N", "part one in two; edits follow in order", "edits", action=_AddEdit, nargs=1)
    flag("--search", "--no-search makes one textbook run", action=BooleanOptionalAction)
    flag("--max-iter N", f"default: {Settings.max_iter}")
    flag("--tol X", "stop when the cost falls by less than this share")


def _describing_flags(parser: ArgumentParser) -> None:
    flag = _flag_adder(parser, "what each cluster is worth")
    flag("--amounts [COLUMN...]", "the columns to total by cluster, such as revenue")
    flag("--add-amounts", "add the amounts up into one", action=BooleanOptionalAction)
    flag("--outcomes [COLUMN...]", "the columns whose rates or means to compare, such as churn")
    about = "the value of an outcome whose share is reported"
    flag("--outcome-level COLUMN VALUE", about, "outcome_levels", repeat=True)

    flag = _flag_adder(parser, "your words")
    flag("--title TEXT", "the title of the report, the slides and the workbook")
    flag("--row-name NOUN", "what the rows are, in the plural, such as customers")
    flag("--name N TEXT", "cluster N's name", "names", repeat=True)
    flag("--description N TEXT", "a line on who is in cluster N", "descriptions", repeat=True)
    flag("--action N TEXT", "what to do about cluster N", "actions", repeat=True)
    flag("--column-title COLUMN WORDS", "the words shown for a column", "titles", repeat=True)
    about = "the words shown for a value; COLUMN may be A..Z or Q2_*"
    flag("--value-label COLUMN VALUE WORDS", about, "value_labels", repeat=True)


def _output_flags(parser: ArgumentParser) -> None:
    flag = _flag_adder(parser, "the rows most like one row")
    flag("--peers ROW", "list the rows nearest to the one with this label or number", type=str)
    flag("--peers-count N", f"default: {PEERS}", default=PEERS)
    flag("--peers-csv PATH", "write the row and its peers")

    flag = _flag_adder(parser, "more files to write")
    for form in FORMATS:
        flag(f"--{form.name} PATH", form.about, form.name)
    flag("--rules", "print a short rule for each cluster")
    flag("--typing-columns N", "how many the typing tool asks for")
    flag("--typing-require COLUMN...", "features that it must ask", "typing_required")
    flag("--typing-exclude COLUMN...", "features that it must not", "typing_excluded")
    about = "place the rows of FILE by the typing tool's columns alone, and write them as CSV"
    flag("--typing-rows FILE PATH", about, type=_output_path)
    flag("--report-labels", "show row labels in the report")
    flag(
        "--sql-dialect", "default: %(default)s", choices=DIALECTS, default=ExportOptions.sql_dialect
    )
    about = "the table that the SQL reads (default: %(default)s)"
    flag("--sql-table NAME", about, default=ExportOptions.sql_table)
