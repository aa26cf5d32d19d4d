"""Writes orders.csv, a made-up shop's log of order lines."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

DAYS = 365
# Each kind of customer: its share, orders, the days within which they fall, and units a line.
KINDS = {
    "regular": (0.2, 12, (0, DAYS), 6.0),
    "occasional": (0.35, 3, (200, DAYS), 1.5),
    "lapsed": (0.45, 1, (0, 150), 0.8),
}
PRICES = {"Tea": 4.5, "Coffee": 8.0, "Cups": 12.0, "Gifts": 19.5}
LINES_PER_CUSTOMER = 10
RETURNED, ANONYMOUS = 0.03, 0.04  # shares of the orders


def order_lines(rows: int, random: Generator) -> pd.DataFrame:
    """About `rows` lines, with returns and with sales to nobody in particular."""
    shares, orders, spans, units = map(np.array, zip(*KINDS.values(), strict=True))
    kinds = random.choice(len(KINDS), max(12, rows // LINES_PER_CUSTOMER), p=shares)
    buyers = np.repeat(np.arange(len(kinds)), 1 + random.poisson(orders[kinds] - 0.7))
    days = random.integers(*spans[kinds[buyers]].T)
    buyers, days = buyers[np.argsort(days, kind="stable")], np.sort(days)
    signs = np.where(random.random(len(days)) < RETURNED, -1, 1)
    named = random.random(len(days)) > ANONYMOUS
    order = np.repeat(np.arange(len(days)), 1 + random.poisson(1.4, len(days)))
    buyer, product = buyers[order], random.integers(len(PRICES), size=len(order))
    return pd.DataFrame(
        {
            "Order number": 10_001 + order,
            "Date": np.datetime64("2025-01-01") + days[order],
            "Customer": ("C" + pd.Series(1001 + buyer).astype("str")).where(named[order]),
            "Region": np.array(["North", "South", "West"])[buyer % 3],
            "Product": np.array(list(PRICES))[product],
            "Quantity": signs[order] * (1 + random.poisson(units[kinds[buyer]])),
            "Price": np.array(list(PRICES.values()))[product],
        }
    )


if __name__ == "__main__":
    lines = order_lines(2500, np.random.default_rng(0))
    lines.to_csv(Path(__file__).with_name("orders.csv"), index=False, lineterminator="\n")
