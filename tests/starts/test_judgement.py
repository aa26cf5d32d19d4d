"""The verdict on two or more starts, from costs that are made up to have a known answer."""

import numpy as np
import pytest
from scipy.stats import ttest_rel

from kmeans_core.engine import INITS
from kmeans_core.starts.judgement import judge, search_sentence


def verdict(**costs):
    costs = {init: np.array(values, float) for init, values in costs.items()}
    return judge(costs, {init: np.ones(len(values)) for init, values in costs.items()})


def test_the_interval_ends_where_a_paired_t_test_is_on_the_edge():
    leader, rival = np.array([70.0, 90, 75, 85, 80] * 2), np.array([80.0, 120, 110, 85, 105] * 2)
    found = verdict(random=leader, uniform=rival)
    assert found.cost == (
        "Random beat uniform here, over 10 seeds: the mean cost is 80 for random and 100 for "
        "uniform, or 20% lower (95% confidence interval: 11% to 27% lower)."
    )
    for outside, inside in ((0.105, 0.115), (0.275, 0.265)):
        p = [ttest_rel(leader, (1 - saving) * rival).pvalue for saving in (outside, inside)]
        assert p[0] < 0.05 < p[1]


def test_figures_that_disagree_with_the_mean_are_named():
    found = verdict(random=[100] * 100, uniform=[98] * 10 + [100] * 50 + [104] * 40)
    assert "beat uniform on mean cost" in found.cost
    assert "uniform does better on the best cost and the share that reach the best" in found.cost
    assert "tie on the median cost" in found.cost


@pytest.mark.parametrize(
    ("costs", "words"),
    [
        ({"random": [5] * 29 + [50], "uniform": [5] * 30}, "No clear difference here"),
        ({"random": [0] * 29 + [50], "uniform": [0] * 30}, "No clear difference here"),
        ({"random": [0] * 10, "uniform": [0] * 10}, "all 20 runs ended within 0.1%"),
        ({"random": [1.0001] * 10, "uniform": [1] * 10}, "all 20 runs ended within 0.1%"),
        ({"random": [9] * 3, "uniform": [1] * 3}, "Too few runs"),
        ({"random": [1, 2] * 5}, "ran from 1 to 2"),
        (
            {"random": [9] * 10, "uniform": [1] * 10, "farthest": [1] * 9 + [2]},
            "Uniform beat random here, over 10 seeds, but did not clearly beat farthest-first",
        ),
    ],
)
def test_no_winner_is_named_without_grounds(costs, words):
    found = verdict(**costs)
    assert words in found.cost
    assert (" beat " in found.cost) == ("did not clearly beat" in found.cost)


@pytest.mark.parametrize("starts", [2, 5])
def test_equal_starts_are_rarely_told_apart(starts):
    random = np.random.default_rng(0)
    draws = 1 + (random.random((400, starts, 30)) < 0.25) * random.exponential(
        size=(400, starts, 30)
    )
    claims = [" beat " in verdict(**dict(zip(INITS, draw, strict=False))).cost for draw in draws]
    assert np.mean(claims) < 0.07


@pytest.mark.parametrize(
    ("search", "words"), [(80, "20% below"), (100.01, "level with"), (125, "is 20% lower")]
)
def test_the_search_is_set_against_the_best_run(search, words):
    assert words in search_sentence(search, 100)


def test_a_tiny_interval_is_not_given_as_two_equal_ends():
    costs = 100 + np.arange(40) % 5
    assert "a gap of under 0.1%" in verdict(random=costs, uniform=costs + 0.001).cost


def test_the_interval_ends_at_the_most_that_could_be_saved():
    assert "to 90% lower" in verdict(random=[1] * 10, uniform=[10] * 9 + [9]).cost
