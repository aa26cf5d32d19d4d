import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model
from kmeans_core.clustering import restore


def uneven(rows, seed=0):
    """One large group, one small, and a few far rows."""
    random = np.random.default_rng(seed)
    group = random.choice(3, rows, p=[0.78, 0.2, 0.02])
    X = np.array([[3, 3, 3], [8, 3, 5], [30, 30, 1]])[group] + random.normal(size=(rows, 3))
    return pd.DataFrame(X, columns=list("abc")), random


def variant(kind):
    frame, random = uneven(400)
    options = {"features": tuple("abc")}
    if kind == "repeats":
        frame = frame.round()
    elif kind == "blanks":
        frame = frame.mask(random.random(frame.shape) < 0.1)
    elif kind == "weights":
        frame["w"], options["weight"] = random.lognormal(size=400) * (np.arange(400) % 9 > 0), "w"
    elif kind == "text":
        frame["t"], options["features"] = random.choice(list("pqr"), 400), tuple("abt")
    return frame, options


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis"])
@pytest.mark.parametrize("kind", ["plain", "repeats", "blanks", "weights", "text"])
def test_the_limits_hold_and_the_model_and_its_sql_give_the_same_clusters(kind, metric):
    frame, options = variant(kind)
    settings = Settings(**options, k=4, metric=metric, min_size=0.2, max_size=0.3, search=False)
    clustering = cluster_table(frame, settings)
    clusters = clustering.rows.cluster
    sizes = frame.get("w", pd.Series(1, frame.index)).groupby(clusters).sum()
    assert (sizes / sizes.sum()).between(0.2 - 1e-12, 0.3 + 1e-12).all()
    assert sizes.is_monotonic_decreasing
    assert clusters.count() == cluster_table(frame, Settings(**options)).rows.cluster.count()

    model = load_model(clustering.model.to_json().encode())
    assert model.assign(frame).cluster.equals(clusters)
    restored = restore(model, frame)
    assert restored.rows.cluster.equals(clusters)
    assert restored.notes == clustering.notes
    with sqlite3.connect(":memory:") as database:
        frame.to_sql("t", database, index=False)
        assert (
            pd.read_sql(model.to_sql("t", "sqlite"), database)
            .cluster.astype("Int64")
            .equals(clusters)
        )
    if metric == "euclidean":
        assert duckdb.sql(model.to_sql("frame")).df().cluster.astype("Int64").equals(clusters)


@pytest.mark.parametrize(
    ("rows", "k", "digits"), [(120, 4, 9), (120, 30, 9), (300, 3, 1), (7000, 5, 9)]
)
def test_equal_limits_give_equal_sizes_in_any_order_of_rows(rows, k, digits):
    frame = uneven(rows)[0].round(digits)[["a", "b"]]
    settings = Settings(("a", "b"), k=k, min_size=rows / k, max_size=rows / k)
    clustering = cluster_table(frame, settings)
    assert clustering.counts.tolist() == [rows // k] * k
    assert (
        cluster_table(frame[::-1], settings)
        .rows.cluster.sort_index()
        .equals(clustering.rows.cluster)
    )


def test_ties_on_a_grid_are_parted():
    frame = pd.DataFrame([(x, y) for x in range(7) for y in range(6)], columns=["x", "y"])
    for k in (2, 3, 6, 7):
        clustering = cluster_table(frame, Settings(("x", "y"), k=k, max_size=42 // k, search=False))
        assert clustering.counts.tolist() == [42 // k] * k


def test_the_best_cut_of_a_line_and_what_it_costs():
    frame = pd.DataFrame({"x": [0.0, 1, 2, 3, 4, 20]})
    clustering = cluster_table(frame, Settings(("x",), k=2, scale="none", min_size=2))
    assert clustering.rows.cluster.tolist() == [1, 1, 1, 1, 2, 2]
    assert clustering.fit.cost == pytest.approx(5 + 128)
    assert clustering.rows.cluster_distance.tolist() == pytest.approx([1.5, 0.5, 0.5, 1.5, 8, 8])
    assert clustering.size_cost == pytest.approx((133 - 10) / 280)
    assert clustering.notes[-1].endswith(
        "explain 52.5% of the variance, against 96.4% without limits."
    )


def test_limits_that_do_not_bind_change_nothing():
    frame, free = uneven(400)[0], Settings(tuple("abc"), k=2)
    clustering = cluster_table(frame, replace(free, min_size=2, max_size=399))
    assert clustering.rows.equals(cluster_table(frame, free).rows)
    assert (clustering.model.offsets, clustering.size_cost) == ((), 0)
    assert "cost nothing" in clustering.notes[-1]


def test_a_far_row_does_not_blur_the_other_borders():
    frame = uneven(400)[0]
    frame.loc[0, "a"] = 1e9
    clustering = cluster_table(frame, Settings(tuple("abc"), k=4, scale="none", min_size=90))
    assert clustering.counts.min() >= 90


@pytest.mark.parametrize(
    ("values", "limits", "message"),
    [
        (range(10), {"min_size": 4}, "3 × 4 = 12, but the table has 10 .* minimum to 3 or less"),
        (range(10), {"max_size": 0.33}, "3 × 3 = 9, but the table has 10 .* maximum to 4 or more"),
        ([0] * 6 + [1, 2, 3, 4], {"max_size": 5}, "Equal rows share a cluster.* has 6 rows"),
        ([0] * 6 + [1, 2, 3, 4], {"min_size": 3}, "leaves 4 for 2 other clusters"),
        ([0, 1, 1, 2, 2, 3, 3, 4, 4], {"min_size": 3}, "closest gave from 2 to 4"),
        (range(10), {"min_size": -1}, "min_size must be"),
        (range(10), {"max_size": 0}, "max_size must be"),
        (range(10), {"max_size": "3"}, "max_size must be"),
    ],
)
def test_limits_that_cannot_be_met_are_refused_with_the_arithmetic(values, limits, message):
    with pytest.raises(InputError, match=message):
        cluster_table(pd.DataFrame({"x": values}), Settings(("x",), **limits))


def test_the_stability_keeps_the_limits_too():
    frame = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=300)})
    clustering = cluster_table(frame, Settings(("x",), k=2, min_size=0.45))
    assert clustering.stability.min() > 0.85
