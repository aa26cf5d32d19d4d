"""Categories and blanks at scale: python -m benchmarks.large_tables

Each table is written as a file, then read and clustered in a process of its own.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.measure import print_table, ratio
from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.engine import warm_up

K = 5


def categories(rows: int, columns: int, blank: float) -> pd.DataFrame:
    """Twenty levels a column; a third of a row's cells follow its group."""
    random = np.random.default_rng(0)
    group, levels = random.integers(K, size=rows), [f"v{level}" for level in range(20)]
    frame = {}
    for column in range(columns):
        typical = 4 * group + random.integers(4, size=rows)
        codes = np.where(random.random(rows) < 1 / 3, typical, random.integers(20, size=rows))
        codes[random.random(rows) < blank] = -1
        frame[f"q{column}"] = pd.Categorical.from_codes(codes, levels)
    return pd.DataFrame(frame)


def numbers(spread: float, blank: float) -> pd.DataFrame:
    random = np.random.default_rng(0)
    X = random.normal(size=(200_000, 100))
    X += spread * random.normal(size=(K, 100))[random.integers(K, size=len(X))]
    X[random.random(X.shape) < blank] = np.nan
    return pd.DataFrame(X).add_prefix("x")


def fit(path: str, metric: str) -> None:
    """In the child: the CPU seconds that the fit and the placing of rows took."""
    warm_up()
    table = read_table(path)
    began = time.process_time()
    clustering = cluster_table(table, Settings(tuple(table.frame), k=K, metric=metric))
    assert len(clustering.rows) == len(table.frame)
    print(json.dumps(time.process_time() - began))


def measured(path: Path, metric: str = "euclidean") -> tuple[float, float]:
    """CPU seconds, and the peak of memory in GB."""
    command = [sys.executable, "-m", "benchmarks.large_tables", str(path), metric]
    child, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.01)
    return json.loads(child.stdout.read()), peak / 1e9


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        text, file = Path(folder, "table.csv"), Path(folder, "table.parquet")
        rows = []
        for n, columns, blank in ((500_000, 20, 0.03), (500_000, 20, 0), (500, 101, 0)):
            categories(n, columns, blank).to_csv(text, index=False)
            for metric in ("euclidean", "manhattan"):
                seconds, memory = measured(text, metric)
                shape = f"{n:,} × {columns}, {blank:.0%} blank"
                rows.append((shape, metric, f"{seconds:.1f} s", f"{memory:.2f} GB", "1.5 GB"))
        print_table("Text of 20 levels", ["Table", "Metric", "CPU", "Memory", "Target"], rows)

        rows = []
        for kind, spread in (("overlapping", 0.3), ("structureless", 0)):
            runs = []
            for blank in (0, 0.3):
                numbers(spread, blank).to_parquet(file)
                runs.append(measured(file))
            (whole, _), (gappy, memory) = runs
            times = f"{whole:.1f} s", f"{gappy:.1f} s", ratio(gappy / whole)
            rows.append((kind, *times, "2.5x", f"{memory:.2f} GB"))
        header = ["Data", "No blanks", "30% blank", "Ratio", "Target", "Memory"]
        print_table("200,000 × 100, in CPU time", header, rows)


if __name__ == "__main__":
    fit(*sys.argv[1:]) if sys.argv[1:] else main()
