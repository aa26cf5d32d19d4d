"""Saving, loading, restoring and assigning through Python, beside a fit and scikit-learn."""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.measure import duration, print_table, ratio, seconds
from benchmarks.tables import write_table
from kmeans_core import Settings, cluster_table, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.memory import Memo
from kmeans_core.model.assignment import assign

K = 6
HEADER = (
    *("Table", "Build and save", "Load", "Restore", "Faster than a fit"),
    *("With drift", "Model.assign", "Faster than scikit-learn"),
)


def pipeline(frame: pd.DataFrame) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=texts
    )
    return make_pipeline(columns, KMeans(K, random_state=0)).fit(frame.head(10_000))


def measured(folder: Path, rows: int, columns: int, mixed: bool) -> tuple[str, ...]:
    table, saved = read_table(write_table(folder, rows, columns, mixed)), folder / "model.json"
    features = [name for name in table.types if name != "name"]
    settings = Settings(features, k=K)
    fits = []
    fit = seconds(lambda: fits.append(cluster_table(table, settings)), repeats=3)
    save = seconds(lambda: replace(fits[0], memo=Memo()).model.save(saved))
    model, peer = load_model(saved), pipeline(table.frame[features])
    restoring, placing = (
        seconds(lambda: restore(model, table)),
        seconds(lambda: model.assign(table)),
    )
    theirs = seconds(lambda: table.frame.assign(cluster=peer.predict(table.frame[features])))
    return (
        f"{rows:,} × {columns}{', mixed' if mixed else ''}",
        *map(duration, (save, seconds(lambda: load_model(saved)), restoring)),
        ratio(fit / restoring),
        *map(duration, (seconds(lambda: assign(model, table)), placing)),
        ratio(theirs / placing),
    )


def results(sizes: list[int], columns: int) -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        for rows in sizes:
            yield from (measured(Path(folder), rows, columns, mixed) for mixed in (False, True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 10_000, 1_000_000])
    parser.add_argument("--columns", type=int, default=9)
    options = parser.parse_args()
    print_table("Using a model again", HEADER, results(options.rows, options.columns))
