"""Compare starts at k = 500 on 50,000 rows, in a browser: the wait for a reading.

python -m benchmarks.many_starts
"""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import driving
from benchmarks.measure import duration, print_table, ratio

ROWS, COLUMNS, K, TARGET = 50_000, 8, 500, 5.0
READINGS = {"A first reading": r"So far, with \d+ of", "A first verdict": r"So far, with \d\d of"}


def main() -> None:
    random = np.random.default_rng(0)
    X = random.normal(0, 3, (8, COLUMNS))[random.integers(0, 8, ROWS)]
    with (
        tempfile.TemporaryDirectory() as folder,
        driving.serve() as server,
        driving.chromium() as browser,
    ):
        path = Path(folder) / "groups.csv"
        pd.DataFrame(X + random.normal(size=X.shape)).add_prefix("x").to_csv(path, index=False)
        page = driving.visit(browser, server.url)
        driving.settle(page)
        driving.upload(page, path)
        driving.go_to(page, "Compare starts")
        page.get_by_text("More settings").click()
        field = page.get_by_role("spinbutton", name="Exact k")
        field.fill(str(K))
        began = time.perf_counter()
        field.press("Enter")
        rows = []
        for name, text in READINGS.items():
            page.get_by_text(re.compile(text)).first.wait_for()
            rows.append([name, duration(wait := time.perf_counter() - began), ratio(wait / TARGET)])
    header = ["What", "Wait", f"Of {TARGET:g} s (target for the first: 1x)"]
    print_table(f"Compare starts at k = {K}, {ROWS:,} × {COLUMNS}", header, rows)


if __name__ == "__main__":
    main()
