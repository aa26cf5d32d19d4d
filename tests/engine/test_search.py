import numpy as np
import pytest
from sklearn.cluster import KMeans

from kmeans_core import initial_centers, kmeans, lloyd
from kmeans_core.engine import METRICS


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("center", ["mean", "median"])
@pytest.mark.parametrize("n", [40, 1500, 40_000])
def test_the_search_never_ends_above_the_plain_run(naive, blobs, metric, center, n):
    X, weights = blobs(n, 4, 5, spread=1.5), np.random.default_rng(n).integers(0, 4, n) * 1.0
    options = {"metric": metric, "weights": weights}
    fit = kmeans(X, 7, seed=3, center=center, **options)
    start = initial_centers(X, 7, seed=3, **options)
    plain = lloyd(X, start, center=center, **options)
    assert (fit.plain.cost, fit.plain.n_iter) == (plain.cost, plain.n_iter)
    np.testing.assert_array_equal(fit.plain.start, start)
    assert (
        fit.cost <= plain.cost == kmeans(X, 7, seed=3, center=center, search=False, **options).cost
    )
    np.testing.assert_array_equal(fit.labels, naive.costs(X, fit.centers, metric).argmin(1))
    assert (np.diff(np.bincount(fit.labels, weights)) <= 0).all()
    if fit.stop == "settled":
        middles = naive.middles(X, fit.labels, 7, metric, center, weights)
        np.testing.assert_allclose(fit.centers, middles, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("search", [False, True])
def test_ties_go_to_the_lower_number_after_numbering(naive, metric, search):
    for seed in range(150):
        X = np.random.default_rng(seed).integers(0, 4, (30, 2)) * 1.0
        fit = kmeans(X, 4, metric=metric, seed=seed, search=search)
        np.testing.assert_array_equal(fit.labels, naive.costs(X, fit.centers, metric).argmin(1))
        ranks = list(zip(-np.bincount(fit.labels, minlength=4), fit.centers.tolist(), strict=True))
        assert ranks == sorted(ranks)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_every_one_of_many_groups_is_found(blobs, metric, seed):
    X = blobs(4000, 6, 40, spread=12, seed=seed)
    fit = kmeans(X, 40, metric=metric, seed=seed, init="random")
    assert fit.cost <= lloyd(X, X[:40], metric=metric).cost * (1 + 1e-9) < fit.plain.cost


@pytest.mark.parametrize("seed", range(4))
def test_a_few_distant_rows_in_a_large_table_get_their_cluster(blobs, seed):
    X = blobs(200_000, 2, 3, spread=10)
    X[[5, 77_777, 150_000]] += 400
    labels = kmeans(X, 4, init="random", seed=seed).labels
    assert np.flatnonzero(labels == 3).tolist() == [5, 77_777, 150_000]


@pytest.mark.parametrize(("n", "k", "spread"), [(150, 8, 1), (5000, 12, 1), (30_000, 6, 0)])
def test_it_costs_no_more_than_ten_starts_of_scikit_learn(blobs, n, k, spread):
    X = blobs(n, 5, k, spread)
    assert kmeans(X, k).cost <= KMeans(k, n_init=10, random_state=0).fit(X).inertia_ * 1.001


def test_the_stopping_rule_holds_for_the_last_run(blobs):
    X = blobs(5000, 4, 1)
    assert kmeans(X, 8, max_iter=2).n_iter <= 2
    fit = kmeans(X, 8, max_iter=0)
    assert (fit.n_iter, fit.converged) == (0, False)
