import numpy as np
import pytest

from kmeans_core import initial_centers, kmeans
from kmeans_core.engine import INITS, METRICS

X = np.array([[1.0, 0], [3, 1], [2, 3], [-1, 5]])
WEIGHTS = np.array([1, 2, 3, 0.5])


def frequencies(X, draws=3000, **options):
    """How often each pair of rows is picked last."""
    counts = np.zeros((len(X), len(X)))
    for seed in range(draws):
        centers = initial_centers(X, 2 + ("first" in options), seed=seed, **options)[-2:]
        counts[tuple((centers[:, None] == X).all(axis=2).argmax(axis=1))] += 1
    return counts / draws


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_rows_are_drawn_at_their_odds(naive, metric, init):
    odds = WEIGHTS * (naive.costs(X, X, metric) if init == "k-means++" else 1 - np.eye(4))
    expected = (WEIGHTS / WEIGHTS.sum())[:, None] * odds / odds.sum(axis=1, keepdims=True)
    found = frequencies(X, init=init, metric=metric, weights=WEIGHTS)
    assert (np.abs(found - expected) <= 4 * np.sqrt(np.abs(expected) / 3000)).all()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_later_draw_heeds_every_centre_before_it(naive, metric):
    costs = naive.costs(X, X, metric)
    second = WEIGHTS * costs[0] / (WEIGHTS @ costs[0])
    third = WEIGHTS * np.minimum(costs[0], costs)
    expected = second[:, None] * third / third.sum(axis=1, keepdims=True)
    found = frequencies(X, metric=metric, weights=WEIGHTS, first=X[:1])
    assert (np.abs(found - expected) <= 4 * np.sqrt(expected / 3000)).all()


def test_draws_reach_every_part_of_a_long_table():
    rows = np.arange(1000.0)[:, None]
    picks = [initial_centers(rows, 2, first=[[0]], seed=seed)[1, 0] for seed in range(2000)]
    np.testing.assert_allclose((np.sort(picks) / 1000) ** 3, np.linspace(0, 1, 2000), atol=0.04)


@pytest.mark.parametrize("metric", METRICS)
def test_farthest_is_fixed_by_its_first_pick(naive, blobs, metric):
    rows = blobs(70_000, 3, 5)
    centers = initial_centers(rows, 5, init="farthest", metric=metric)
    for j in range(1, 5):
        assert (centers[j] == rows[naive.costs(rows, centers[:j], metric).min(1).argmax()]).all()


def test_greedy_starts_cost_less_than_plain_draws_and_those_less_than_random(blobs):
    rows, options = blobs(1000, 2, 10, spread=30), {"search": False, "max_iter": 0}
    greedy, plain, random = (
        np.mean([kmeans(rows, 10, init=init, seed=seed, **options).cost for seed in range(30)])
        for init in ("greedy-k-means++", "k-means++", "random")
    )
    assert 1.2 * greedy < plain < random / 1.2


def test_uniform_fills_the_box_of_the_rows_that_count():
    rows = np.random.default_rng(0).permutation(np.linspace([0, 10], [1, 30], 501))
    weights = np.append(np.ones(501), 0)
    centers = initial_centers(np.vstack([rows, [99, 99]]), 500, init="uniform", weights=weights)
    shares = np.sort((centers - [0, 10]) / [1, 20], axis=0)
    np.testing.assert_allclose(shares, np.linspace([0, 0], [1, 1], 500), atol=0.08)
    assert abs(np.corrcoef(centers.T)[0, 1]) < 0.2


@pytest.mark.parametrize("init", INITS[1:])
def test_picks_are_distinct_rows_with_weight_and_follow_those_given(init):
    rows, weights = X.repeat(50, axis=0), np.repeat([1, 1, 1, 0], 50)
    for seed in range(20):
        centers = initial_centers(rows, 3, init=init, seed=seed, weights=weights, first=X[[1]])
        assert centers[0].tolist() == X[1].tolist()
        assert sorted(centers.tolist()) == sorted(X[:3].tolist())
    assert initial_centers(rows, 2, init=init, first=X[:2]).tolist() == X[:2].tolist()
