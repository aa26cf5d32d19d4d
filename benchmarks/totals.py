"""How often rows are wrongly flagged as totals, and how often true totals are missed.

python -m benchmarks.totals
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks.measure import print_table
from kmeans_core import read_table

Draw = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]
PRICES = np.array([0.85, 1.25, 1.65, 2.55, 2.95, 4.95, 9.99])
KINDS: dict[str, Draw] = {
    "Ratings from 1 to 5": lambda r, shape: r.integers(1, 6, shape),
    "Small counts": lambda r, shape: r.poisson(r.uniform(0.3, 20, shape[1]), shape),
    "Skewed amounts": lambda r, shape: r.lognormal(5, 1.5, shape).round(2),
    "Skewed counts, sorted": lambda r, shape: -np.sort(-r.lognormal(5, 2, shape).round(), axis=0),
    "Measurements": lambda r, shape: r.normal(r.uniform(0, 50, shape[1]), 3, shape).round(1),
    "Round amounts, often zero": lambda r, shape: (
        50 * r.poisson(4, shape) * r.integers(0, 2, shape)
    ),
    "Quantity times prices": lambda r, shape: (
        r.integers(1, 13, (shape[0], 1)) * r.choice(PRICES, shape[1]) * 1.19
    ).round(2),
}


def flagged(values: np.ndarray) -> set[int]:
    """No row has a label that could help."""
    frame = pd.DataFrame(values).add_prefix("x").rename(lambda row: f"r{row}")
    return set(read_table(frame.to_csv(index_label="name").encode()).flagged)


def lines(tables: int) -> Iterator[list[str]]:
    for title, draw in KINDS.items():
        random, alarms, totals, subtotals = np.random.default_rng(0), 0, 0, 0
        for _ in range(tables):
            rows, columns = random.choice([6, 12, 30, 120]), random.choice([2, 3, 6, 20])
            values = draw(random, (rows, columns)).astype(float)
            alarms += bool(flagged(values))
            totals += flagged(np.vstack([values, values.sum(axis=0).round(2)])) == {rows}
            groups = [np.vstack([part, part.sum(axis=0).round(2)]) for part in np.split(values, 3)]
            subtotals += flagged(np.vstack(groups)) == {n * (rows // 3 + 1) - 1 for n in (1, 2, 3)}
        yield [title, str(alarms), "0", f"{totals / tables:.0%}", f"{subtotals / tables:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="of each kind")
    tables = parser.parse_args().tables
    header = ["Values", "False alarms", "Target", "Totals found", "Subtotals found"]
    print_table(f"{tables} random tables of each kind, unlabelled", header, lines(tables))


if __name__ == "__main__":
    main()
