"""What holds of every fit, whatever the table and the settings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table


def cloud(rows, columns):
    """With no groups, so that any change in the draws shows."""
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "uniform", "search": False},
        {"init": "farthest", "metric": "manhattan", "scale": "none", "search": False},
        {"init": "greedy-k-means++", "metric": "cosine"},
        {"metric": "mahalanobis"},
        {"min_size": 0.19},
    ],
    ids=str,
)
@pytest.mark.parametrize("mixed", [False, True])
def test_the_order_of_the_columns_has_no_part(options, mixed):
    frame = cloud(400, 5).round(1)
    if mixed:
        frame = frame.assign(kind=np.resize(list("abc"), 400)).mask(cloud(400, 6).to_numpy() > 2)
    settings = Settings(tuple(frame), k=5, **options)
    turned = replace(settings, features=settings.features[::-1])
    clusters = cluster_table(frame, settings).rows.cluster
    assert cluster_table(frame, turned).rows.cluster.equals(clusters)


@pytest.mark.parametrize(
    ("seed", "rows", "k", "most"), [(10, 12, 3, 5), (35, 40, 4, 12), (18, 100, 5, 23)]
)
def test_nor_where_size_limits_could_move_any_of_several_rows_at_one_cost(seed, rows, k, most):
    """Under Manhattan distance, rows outside the box between two centres all tie."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(1, 6, (rows, 2)), columns=list("bc"))
    frame = frame.assign(a=random.lognormal(0, 2, rows))
    options = {"k": k, "metric": "manhattan", "max_size": most}
    one, other = (cluster_table(frame, Settings(list(f), **options)) for f in ("bca", "acb"))
    assert one.rows.cluster.equals(other.rows.cluster)
    assert one.model.assign(frame).cluster.equals(one.rows.cluster)


def test_clusters_of_one_size_keep_their_numbers_in_any_order_of_columns():
    frame = pd.DataFrame({"a": [0, 1, 9, 10], "b": [10, 9, 1, 0]})
    for features in (("a", "b"), ("b", "a")):
        assert cluster_table(frame, Settings(features, k=2)).rows.cluster.tolist() == [1, 1, 2, 2]


def customers(seed):
    random = np.random.default_rng(seed)
    columns = random.integers(2015, 2025, 200), random.gamma(2, 1, 200), random.poisson(4, 200)
    return pd.DataFrame(dict(zip(("year", "spend", "visits"), columns, strict=True)))


@pytest.mark.parametrize("seed", range(8))
def test_limits_hold_where_all_rows_point_nearly_one_way(seed):
    frame = customers(seed)
    settings = Settings(tuple(frame), k=4, metric="cosine", scale="none", max_size=55)
    clustering = cluster_table(frame, settings)
    assert clustering.rows.cluster.value_counts().between(35, 55).all()
    assert clustering.model.assign(frame).cluster.equals(clustering.rows.cluster)


@pytest.mark.parametrize("limits", [{}, {"min_size": 0.2}])
def test_rows_that_cosine_cannot_part_are_refused(limits):
    frame = customers(0).assign(year=1.7e9 + np.arange(200))
    with pytest.raises(InputError, match="nearly the same way"):
        cluster_table(frame, Settings(tuple(frame), k=3, metric="cosine", scale="none", **limits))


def run_with_blanks(rows):
    frame = cloud(rows, 4).mask(np.random.default_rng(1).random((rows, 4)) < 0.05)
    return cluster_table(frame, Settings(tuple(frame), k=8, search=False)).fit


def test_a_run_with_blanks_is_settled_only_when_no_row_changed_cluster():
    fit = run_with_blanks(3000)
    assert (fit.stop, fit.history[-1].reassigned) == ("settled", 0)


def test_a_large_run_with_blanks_says_that_it_stopped_at_the_first_slight_fall():
    fit = run_with_blanks(30_000)
    costs = np.array([step.cost for step in fit.history[-3:]])
    before, last = 1 - costs[1:] / costs[:-1]
    assert fit.stop == "tol"
    assert fit.history[-1].reassigned > 0
    assert last < 1e-5 <= before


@pytest.mark.parametrize("seed", range(5))
def test_ties_break_one_way_in_the_run_and_in_the_placement(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).integers(0, 9, (300, 4)) / 10).add_prefix("x")
    settings = Settings(tuple(frame), k=6, metric="manhattan", scale="none", search=False)
    clustering = cluster_table(frame, settings)
    np.testing.assert_array_equal(clustering.fit.labels, clustering.nearest.labels)
