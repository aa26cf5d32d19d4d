"""The typing tool against forward-selected discriminants, and its time and the rules'.

python -m benchmarks.shortcuts [NONVOTERS]

NONVOTERS is FiveThirtyEight's survey of that name, whose batteries Q2, Q3, Q4, Q8 and Q9 are used.
"""

import argparse
import io
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks import tables
from benchmarks.measure import duration, print_table, ratio
from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.tables.table import as_table
from kmeans_core.workspace import Workspace

K, ASKED = 5, 8


def survey(rows: int, items: int = 20) -> pd.DataFrame:
    random = np.random.default_rng(0)
    leanings = random.normal(size=(rows, 4)) @ random.normal(0, 0.5, (4, items))
    answers = (3 + leanings + random.normal(size=(rows, items))).round().clip(1, 5)
    return pd.DataFrame(answers).add_prefix("q")


def discriminants(X: np.ndarray, labels: np.ndarray) -> float:
    """The accuracy on one half, with columns picked on the other; then the other way round."""
    halves = np.array_split(np.random.default_rng(0).permutation(len(X)), 2)

    def score(columns: list[int], fitted: np.ndarray, tested: np.ndarray) -> float:
        model = LinearDiscriminantAnalysis("lsqr").fit(X[fitted][:, columns], labels[fitted])
        return model.score(X[tested][:, columns], labels[tested])

    scores = []
    for fitted, tested in (halves, halves[::-1]):
        chosen: list[int] = []
        for _ in range(ASKED):
            rest = [column for column in range(X.shape[1]) if column not in chosen]
            chosen.append(max(rest, key=lambda new: score([*chosen, new], fitted, fitted)))
        scores.append(score(chosen, fitted, tested))
    return float(np.mean(scores))


def accuracies(nonvoters: Path | None) -> Iterator[list[object]]:
    tables = {"A made-up survey": survey(5_000)}
    if nonvoters:
        frame = read_table(nonvoters).frame
        tables["Nonvoters"] = frame[[name for name in frame if re.match("Q[23489]_", name)]]
    for name, frame in tables.items():
        clustering = cluster_table(frame, Settings(tuple(frame), k=K))
        placed = clustering.placement.labels >= 0
        X = frame.fillna(frame.mean()).to_numpy(float)[placed]
        ours = clustering.typing_tool(ASKED).accuracy
        peer = discriminants(X, clustering.placement.labels[placed])
        yield [name, frame.shape[1], f"{ours:.1%}", f"{peer:.1%}"]


def cpu(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def times(rows: int) -> list[object]:
    table = as_table(survey(rows))
    workspace, settings = Workspace(table), Settings(tuple(table.types), k=K)
    clustering = workspace.fitted(settings)
    clustering.names  # noqa: B018  (Every page has them by now.)
    seconds = [cpu(clustering.rules), cpu(partial(clustering.typing_tool, ASKED))]
    tool = clustering.typing_tool(ASKED)
    seconds += [cpu(partial(tool.assign, table)), cpu(partial(tool.write, io.BytesIO()))]
    sweep = cpu(partial(tables.sweep, workspace, settings, range(1, 11)))
    return [f"{rows:,}", duration(sweep), *(f"{duration(s)} ({ratio(s / sweep)})" for s in seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nonvoters", nargs="?", type=Path)
    header = ["Table", "Items", "Ours", "Discriminants (target: match them)"]
    print_table(
        f"Accuracy with {ASKED} items, k = {K}", header, accuracies(parser.parse_args().nonvoters)
    )
    times(300)  # loads the kernels
    header = ["Rows", "Choose k", "Rules", "Typing tool", "Its assign", "Its workbook"]
    print_table("CPU time (target: within 1x of Choose k)", header, map(times, (1_000, 1_000_000)))


if __name__ == "__main__":
    main()
