"""The cluster command's short rules and typing tool."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from kmeans_core.cli.outputs import STANDARD, check_ending, opened
from kmeans_core.cli.terminal import Voice
from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.export.formats import TYPING_TOOL
from kmeans_core.profiling.typing_tool import account_of
from kmeans_core.tables.reading import read_table
from kmeans_core.wording import percent


def add_flags(flag: Callable[..., object], output: Callable[[str], Path]) -> None:
    columns = {"metavar": "COLUMN", "action": "extend", "nargs": "+"}
    flag("--rules", action="store_true", help="print a short rule for each cluster")
    flag("--typing-columns", metavar="N", type=int, help="how many the typing tool asks for")
    flag("--typing-require", dest="typing_required", **columns, help="features that it must ask")
    flag("--typing-exclude", dest="typing_excluded", **columns, help="features that it must not")
    flag(
        "--typing-rows",
        metavar=("FILE", "PATH"),
        nargs=2,
        type=output,
        help="place the rows of FILE by the typing tool's columns alone, and write them as CSV",
    )


def typed_files(options: Namespace) -> tuple[list[Path], list[Path]]:
    """The input and the output of --typing-rows, if it is given."""
    if not options.typing_rows:
        return [], []
    source, target = options.typing_rows
    check_ending("--typing-rows", target, [".csv"])
    if source == STANDARD:
        raise InputError("--typing-rows reads a file, not standard input.")
    return [source], [target]


def tell_shortcuts(options: Namespace, voice: Voice, clustering: Clustering) -> None:
    """Say the rules and the typing tool's accuracy if they are asked for, and type any rows."""
    if options.rules:
        voice.tell("Short rules:", *(f"  {rule.cluster} · {rule}" for rule in clustering.rules()))
    asked = getattr(options, TYPING_TOOL.name), options.typing_rows, options.typing_columns
    if all(flag is None for flag in (*asked, options.typing_required, options.typing_excluded)):
        return
    with voice.working("Picking the columns…") as progress:
        tool = clustering.typing_tool(
            options.typing_columns,
            require=options.typing_required,
            exclude=options.typing_excluded,
            progress=progress,
        )
    voice.tell(tool.summary)
    for n, added, accuracy in tool.curve.itertuples():
        unused = " (not used)" if n > len(tool.features) else ""
        voice.tell(f"  Column {n}, {added}: {percent(accuracy)}{unused}")
    for number, name, _, recall, _ in tool.by_cluster.itertuples():
        voice.tell(f"  {number} · {name}: {percent(recall)} of its rows are found")
    if options.typing_rows:
        source, target = options.typing_rows
        table = read_table(source)
        rows = tool.assign(table)
        with opened(target) as file:
            file.write(frame_csv(rows, table.source, table))
        voice.tell(f"Wrote {target}. {account_of(rows)}", warnings=table.warnings)
