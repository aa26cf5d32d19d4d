"""The dog sample's known results."""

from pathlib import Path

import numpy as np
import pytest

from kmeans_core import initial_centers, kmeans, lloyd

FILE = Path(__file__).parents[2] / "data" / "dogs.csv"
DOGS = np.loadtxt(FILE, delimiter=",", skiprows=1, usecols=(1, 2))
BOSTON_TERRIER, BRITTANY_SPANIEL, BULLMASTIFF, CHIHUAHUA = 1, 2, 3, 4
LABELS = [2, 1, 2, 0, 1, 2, 2, 0, 2, 2, 1]
DISTANCES = [13.167, 14.333, 25.167, 22.5, 5.667, 24.833, 14.833, 22.5, 7.167, 9.833, 8.667]
END = [(29.5, 140), (10, 11.667), (21, 57.167)]


def assert_path(start, path):
    fit = lloyd(DOGS, start, metric="manhattan", center="mean")
    np.testing.assert_allclose([step.centers for step in fit.history], path, atol=5e-4)
    np.testing.assert_allclose(fit.distances, DISTANCES, atol=5e-4)
    assert (fit.n_iter, fit.labels.tolist(), fit.converged) == (len(path) - 1, LABELS, True)
    assert fit.cost == pytest.approx(168.667, abs=5e-4)


def test_farthest_first_from_the_bullmastiff():
    start = initial_centers(DOGS, 3, init="farthest", metric="manhattan", first=DOGS[[BULLMASTIFF]])
    assert_path(start, [[(27, 120), (6, 7), (19, 65)], END])


def test_a_poor_start_takes_three_updates():
    path = [
        [(27, 120), (8, 8), (16, 20)],
        [(26.75, 107), (7, 7.5), (18.8, 43)],
        [(28, 119.333), (10, 11.667), (20.2, 53)],
        END,
    ]
    assert_path(DOGS[[BULLMASTIFF, CHIHUAHUA, BOSTON_TERRIER]], path)


@pytest.mark.parametrize(
    ("metric", "center", "cost", "spaniel"),
    [
        ("manhattan", "mean", 168.667, 2),
        ("manhattan", None, 163, 2),
        ("euclidean", None, 2213.9, 1),
    ],
)
def test_the_search_finds_the_optimum_from_every_seed(metric, center, cost, spaniel):
    labels = np.array(LABELS)
    labels[BRITTANY_SPANIEL] = spaniel
    for seed in range(40):
        fit = kmeans(DOGS, 3, metric=metric, center=center, seed=seed)
        assert fit.cost == pytest.approx(cost, abs=5e-4)
        assert fit.labels.tolist() == (2 - labels).tolist()
