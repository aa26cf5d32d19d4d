"""From a log of order lines to clusters of customers: python -m benchmarks.logs [LINES ...]"""

import multiprocessing
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.command import COMMAND, run, warm_up
from benchmarks.measure import duration, print_table, ratio

SCRIPT = (sys.executable, Path(__file__).parent / "baseline" / "log_script.py")
MEASURES = ["Days since last order", "Orders", "Total spend"]
PRODUCTS = 4_000


def write_log(path: Path, lines: int) -> None:
    """Laid out like UCI's Online Retail: 20 lines an order, cancellations, and blank customers."""
    random, orders = np.random.default_rng(0), lines // 20
    order, product = np.sort(random.integers(0, orders, lines)), random.integers(0, PRODUCTS, lines)
    customer = (10_000 + orders // 5 * random.random(orders) ** 2).astype(int)[order]
    seconds = 1_700_000_000 + 60 * np.sort(random.integers(0, 365 * 1440, orders))
    invoices = pa.array(f"{'C' * (n % 50 == 0)}{500_000 + n}" for n in range(orders))
    columns = {
        "InvoiceNo": invoices.take(order),
        "StockCode": pa.array(f"{20_000 + n}A" for n in range(PRODUCTS)).take(product),
        "Description": pa.array(f"LARGE GARDEN LANTERN {n}" for n in range(PRODUCTS)).take(product),
        "Quantity": np.where(order % 50 == 0, -1, 1) * random.integers(1, 25, lines),
        "InvoiceDate": pa.array(seconds[order].astype("datetime64[s]")),
        "UnitPrice": (random.integers(20, 1500, PRODUCTS) / 100)[product],
        "CustomerID": pa.array(customer, mask=order % 13 == 0),
        "Country": pa.array(["United Kingdom", "France", "Spain"]).take(customer % 3),
    }
    pa.csv.write_csv(pa.table(columns), path, pa.csv.WriteOptions(quoting_style="none"))


def compared(folder: Path, sizes: Sequence[int]) -> Iterator[Sequence[object]]:
    log, ours, theirs = (folder / name for name in ("log.csv", "ours.csv", "theirs.csv"))
    for lines in sizes:
        # Made in another process, since a child's peak memory starts from its parent's.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_log, (log, lines))
        command = run(*COMMAND, "cluster", log, "--per", "CustomerID", "-k", 4, "-o", ours)
        script = run(*SCRIPT, log, theirs)
        rolled, expected = (pd.read_csv(p).dropna(subset="cluster") for p in (ours, theirs))
        np.testing.assert_allclose(rolled[MEASURES], expected[MEASURES], atol=1e-6)
        yield (
            f"{lines:,}",
            *map(duration, (command.seconds, script.seconds)),
            ratio(script.seconds / command.seconds),
            *(f"{done.peak_bytes / 1e6:,.0f} MB" for done in (command, script)),
        )


if __name__ == "__main__":
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "A log to clusters (target at 10,000,000 lines: 3x, in no more memory)",
            ["Lines", "Command", "Script", "Faster by", "Command's peak", "Script's peak"],
            compared(
                Path(folder), list(map(int, sys.argv[1:])) or [100_000, 1_000_000, 10_000_000]
            ),
        )
