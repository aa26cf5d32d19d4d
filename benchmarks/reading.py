"""How fast files are read and typed, against pandas, which only parses them.

python -m benchmarks.reading
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import xlsxwriter

from benchmarks.measure import duration, print_table, ratio, seconds
from kmeans_core import read_table

COLUMNS = 9
# Prints the time of a process's first read, which pays for the reader's lazy imports.
FIRST_READ = """
import sys, time, pandas
from kmeans_core import read_table
start = time.perf_counter()
read_table(sys.argv[1])
print(time.perf_counter() - start)
"""


def measurements(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    scales = 10.0 ** (np.arange(COLUMNS) % 4)
    numbers = (random.normal(5, 2, (rows, COLUMNS)) * scales).round(4)
    return pd.DataFrame(numbers, columns=[f"x{place}" for place in range(COLUMNS)])


def mixed(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    frame = measurements(rows).iloc[:, :5]
    return frame.assign(
        x0=frame["x0"].mask(random.random(rows) < 0.05),
        visits=random.poisson(20, rows),
        town=random.choice(["Leeds", "São Paulo", "Paris, Texas", "Oslo"], rows),
        joined=(np.datetime64("2020-01-01") + random.integers(0, 2000, rows)).astype(str),
        spent=[f"${amount:,.2f}" for amount in random.lognormal(6, 1, rows)],
    )


def as_csv(frame: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), sink)
    header, rows = sink.getvalue().to_pybytes().split(b"\n", 1)
    return bytes(header.replace(b'"', b"") + b"\n" + rows)


def write_xlsx(frame: pd.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([list(frame), *frame.to_numpy().tolist()]):
            sheet.write_row(number, 0, row)


def line(title: str, path: Path, peer: Callable[[], object], target: str = "") -> list[str]:
    ours, theirs = seconds(partial(read_table, path), budget=2), seconds(peer, budget=2)
    return [title, duration(ours), duration(theirs), ratio(ours / theirs), target]


def text_lines(folder: Path, rows: int) -> Iterator[list[str]]:
    clean, twin, untidy = (folder / f"{name}.csv" for name in ("clean", "twin", "untidy"))
    clean.write_bytes(as_csv(measurements(rows)))
    twin.write_bytes(clean.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    untidy.write_bytes(as_csv(mixed(rows)))
    size, is_large = f"{rows:,} × {COLUMNS}", rows >= 1_000_000
    read_clean = partial(pd.read_csv, clean)
    yield line(f"Clean CSV, {size}", clean, read_clean, "2x at most" * is_large)
    yield line(f"Semicolons, decimal commas, {size}", twin, read_clean, "4x at most" * is_large)
    yield line(f"Text, dates, money, blanks, {size}", untidy, partial(pd.read_csv, untidy))


def lines(folder: Path, rows: int) -> Iterator[list[str]]:
    yield from text_lines(folder, 200)
    command = [sys.executable, "-c", FIRST_READ, str(folder / "clean.csv")]
    first = min(float(subprocess.check_output(command)) for _ in range(3))
    yield [f"Clean CSV, 200 × {COLUMNS}, first read of a process", duration(first), "", "", ""]
    yield from text_lines(folder, rows)
    book, parquet = folder / "book.xlsx", folder / "table.parquet"
    write_xlsx(measurements(rows // 10), book)
    title = f"xlsx, {rows // 10:,} × {COLUMNS}"
    yield line(title, book, partial(pd.read_excel, book), "0.33x at most")
    measurements(rows).to_parquet(parquet)
    yield line(f"Parquet, {rows:,} × {COLUMNS}", parquet, partial(pd.read_parquet, parquet))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        header = ["File", "read_table", "pandas", "Our time over pandas'", "Target"]
        print_table("Reading and typing", header, lines(Path(folder), rows))


if __name__ == "__main__":
    main()
