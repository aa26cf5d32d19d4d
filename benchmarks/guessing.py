"""What the first guess costs: python -m benchmarks.guessing [--rows N]"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.command import COMMAND, SCRIPT, K, Shape, run
from benchmarks.measure import duration, print_table, ratio, seconds
from benchmarks.tables import write_table
from kmeans_core import Settings, cluster_table, read_table, suggest_settings

SWEEP = (sys.executable, Path(__file__).parent / "baseline" / "sweep_script.py")
SHAPES = (Shape(200, 4, True), Shape(10_000, 8), Shape(100_000, 50, True), Shape(1_000_000, 9))
Rows = Iterator[Sequence[object]]


def against_scripts(folder: Path, shape: Shape) -> Rows:
    file, out = write_table(folder, shape.rows, shape.columns, shape.mixed), folder / "out.csv"
    for title, flags, script, target in (
        (f"k = {K}", ("-k", K), (*SCRIPT, file, K), "5x"),
        ("k chosen", (), (*SWEEP, file), "15x"),
    ):
        ours = run(*COMMAND, "cluster", file, "--out", out, *flags).seconds
        theirs = run(*script, out, *shape.features, repeats=1).seconds
        yield shape, title, duration(ours), duration(theirs), ratio(theirs / ours), target


def against_no_guess(folder: Path) -> Rows:
    """The page's own time, which the guess does not change, is in `benchmarks.app`."""
    for shape in SHAPES:
        table = read_table(write_table(folder, shape.rows, shape.columns, shape.mixed))
        guessing = seconds(partial(suggest_settings, table))
        settings = suggest_settings(table)
        fitting = seconds(partial(cluster_table, table, settings))
        plain = seconds(partial(cluster_table, table, Settings(settings.features)))
        chosen = f"k = {settings.k}, {settings.metric}"
        yield shape, chosen, *map(duration, (guessing, fitting, plain, guessing + fitting - plain))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="for the command; 0 skips it")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        if rows:
            header = ("Table", "Given", "Ours", "pandas and scikit-learn", "Faster by", "Target")
            print_table("File to file", header, against_scripts(Path(folder), Shape(rows, 9)))
        header = ("Table", "Chosen", "Guess", "Its fit", "Plain fit, k = 3", "Added")
        print_table("Before the first chart", header, against_no_guess(Path(folder)))


if __name__ == "__main__":
    main()
