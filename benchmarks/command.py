"""The exports and the whole command: python -m benchmarks.command [SECTION ...]"""

import argparse
import compileall
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import kmeans_core
from benchmarks.measure import duration, print_table, ratio, seconds
from benchmarks.tables import write_table
from kmeans_core import Clustering, cluster_table, read_table, suggest_settings
from kmeans_core.export.formats import (
    PARQUET,
    REPORT,
    ROWS,
    SLIDES,
    WORKBOOK,
    ExportOptions,
    Format,
)
from kmeans_core.progress import silent

COMMAND = (sys.executable, "-m", "kmeans_core")
SCRIPT = (sys.executable, Path(__file__).parent / "baseline" / "script.py")
K = 6  # as many groups as the tables hold
Rows = Iterator[Sequence[object]]


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    mixed: bool = False  # with names, a category, blanks and skew

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.columns}{', mixed' if self.mixed else ''}"

    @property
    def features(self) -> list[str]:
        return [f"measure {column}" for column in range(self.columns)]


MILLION = Shape(1_000_000, 9)
SMALLER = (Shape(200, 4, True), Shape(10_000, 8), Shape(100_000, 8), Shape(100_000, 30, True))
MIXED_MILLION = Shape(1_000_000, 5, True)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int


def run(*command: object, repeats: int = 3, budget: float = 6.0) -> Run:
    """The quickest of a few runs of a whole process."""
    runs: list[Run] = []
    while len(runs) < repeats and sum(done.seconds for done in runs) < budget:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        unit = 1 if sys.platform == "darwin" else 1024
        runs.append(Run(time.perf_counter() - start, usage.ru_maxrss * unit))
    return min(runs, key=lambda done: done.seconds)


def warm_up() -> None:
    """As after an install and a first run: the source is bytecode, and the kernels are compiled."""
    compileall.compile_dir(Path(kmeans_core.__file__).parent, quiet=1)
    run(sys.executable, "-c", "import kmeans_core.engine as engine; engine.warm_up()", repeats=1)


@dataclass(frozen=True)
class Bench:
    folder: Path
    seed: int

    @cache  # noqa: B019
    def file(self, shape: Shape) -> Path:
        # Made in another process, since a child's peak memory starts from its parent's.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            arguments = (self.folder, shape.rows, shape.columns, shape.mixed, self.seed)
            return pool.apply(write_table, arguments)

    def cluster(self, shape: Shape, *flags: object, repeats: int = 3) -> Run:
        out = self.folder / "ours.csv"
        command = (*COMMAND, "cluster", self.file(shape), "-k", K, "--out", out, *flags)
        return run(*command, repeats=repeats)

    def cost(self, name: str, shape: Shape) -> float:
        """The sum of squares of a written file's clusters, over the standardised cells present."""
        frame = pd.read_csv(self.folder / name, engine="pyarrow")
        X = frame[shape.features]
        X = (X - X.mean()) / X.std(ddof=0)
        return float(np.nansum((X - X.groupby(frame["cluster"]).transform("mean")) ** 2))

    def against_script(self, shapes: Sequence[Shape]) -> Rows:
        for shape in shapes:
            ours = self.cluster(shape).seconds
            out = self.folder / "theirs.csv"
            theirs = run(*SCRIPT, self.file(shape), K, out, *shape.features).seconds
            costs = self.cost("ours.csv", shape), self.cost("theirs.csv", shape)
            times = duration(ours), duration(theirs), ratio(theirs / ours)
            yield shape, *times, *(f"{c:,.1f}" for c in costs), f"{costs[0] / costs[1] - 1:+.3%}"

    def scale(self) -> Rows:
        first = None
        for shape in (MILLION, replace(MILLION, rows=10 * MILLION.rows)):
            done = self.cluster(shape)
            first = first or done
            memory = done.peak_bytes / (8 * shape.rows * shape.columns)
            times = duration(done.seconds), ratio(done.seconds / first.seconds)
            yield shape, *times, f"{done.peak_bytes / 1e6:,.0f} MB", ratio(memory)

    def assign(self) -> Rows:
        model, out = self.folder / "model.json", self.folder / "assigned.csv"
        for shape in (SMALLER[0], SMALLER[2], MILLION, MIXED_MILLION):
            fitting = self.cluster(shape, "--model", model, repeats=1).seconds
            placing = run(*COMMAND, "assign", model, self.file(shape), "--out", out).seconds
            yield shape, duration(placing), duration(fitting), ratio(fitting / placing)

    def export(self, form: Format, peer: str | None, shapes: Sequence[Shape]) -> Rows:
        """The peer is the method of that name, on `Clustering.rows`."""
        out = self.folder / f"export{form.ending}"
        for shape in shapes:
            table = read_table(self.file(shape))
            clustering = cluster_table(table, replace(suggest_settings(table), k=K))
            ours = seconds(partial(_write, out, form, clustering), budget=3)
            if peer is None:
                yield form.title, shape, duration(ours), "", ""
                continue
            theirs = seconds(partial(getattr(clustering.rows, peer), out, index=False), budget=3)
            against = f"{duration(theirs)} (`{peer}`)"
            yield form.title, shape, duration(ours), against, ratio(theirs / ours)

    def other_exports(self) -> Rows:
        yield from self.export(PARQUET, "to_parquet", [MILLION])
        yield from self.export(WORKBOOK, "to_excel", SMALLER[1:3])
        yield from self.export(WORKBOOK, None, [MILLION])
        yield from self.export(REPORT, None, [SMALLER[1], MILLION])
        yield from self.export(SLIDES, None, [SMALLER[1], MILLION])


def _write(path: Path, form: Format, clustering: Clustering) -> None:
    with path.open("wb") as file:
        form.write(file, clustering, ExportOptions(), silent)


SCRIPT_HEADER = ("Table", "Command", "Script", "Faster by", "Our cost", "Its cost", "Difference")
EXPORT_HEADER = ("Export", "Table", "Ours", "pandas", "Faster by")
SECTIONS: dict[str, tuple[str, Sequence[str], Callable[[Bench], Rows]]] = {
    # First, while this process is small: see `Bench.file`.
    "scale": (
        "The command on ten million rows",
        ("Table", "Time", "Against a million", "Peak memory", "Against the numeric table"),
        Bench.scale,
    ),
    "million": (
        "The command against a pandas and scikit-learn script with ten starts",
        SCRIPT_HEADER,
        lambda bench: bench.against_script([MILLION]),
    ),
    "others": (
        "The same on other tables",
        SCRIPT_HEADER,
        lambda bench: bench.against_script([*SMALLER, MIXED_MILLION]),
    ),
    "assign": ("Assigning", ("Table", "assign", "cluster", "Faster by"), Bench.assign),
    "csv": (
        "Rows as CSV",
        EXPORT_HEADER,
        lambda bench: bench.export(ROWS, "to_csv", [SMALLER[1], MILLION, MIXED_MILLION]),
    ),
    "exports": ("Other exports", EXPORT_HEADER, Bench.other_exports),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--seed", type=int, default=0, help="of the generated tables")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.seed)
        warm_up()
        for name, (title, header, rows) in SECTIONS.items():
            if name in (options.sections or SECTIONS):
                print_table(title, header, rows(bench))


if __name__ == "__main__":
    main()
