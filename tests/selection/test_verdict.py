from collections import Counter

import numpy as np
import pandas as pd
import pytest

from kmeans_core import choose_k
from kmeans_core.engine import METRICS
from kmeans_core.samples import rings, stretched_groups


def verdict_of(clustering):
    return clustering.review.verdict


CLOUDS = {
    "uniform": lambda r, shape: r.random(shape),
    "Gaussian": lambda r, shape: r.normal(size=shape),
    "correlated": lambda r, shape: r.normal(size=shape) @ r.normal(size=(shape[1], shape[1])),
    "skewed": lambda r, shape: r.lognormal(0, 0.8, shape),
}
COARSE = {
    "even answers": lambda r, shape: r.integers(1, 6, shape),
    "polarised answers": lambda r, shape: 1 + r.choice(5, shape, p=[0.4, 0.08, 0.04, 0.08, 0.4]),
    "yes or no": lambda r, shape: r.random(shape) < 0.4,
    "categories": lambda r, shape: r.choice(["red", "green", "blue"], shape),
    "many zeros": lambda r, shape: r.gamma(15, 1, shape) * (r.random(shape) < 0.6),
    "copied rows": lambda r, shape: r.random((40, shape[1])).repeat(shape[0] // 40, axis=0),
}
SHAPES = [(150, 2), (1500, 2), (400, 3), (300, 8)]


@pytest.mark.parametrize("metric", METRICS)
def test_separate_groups_are_clear(groups, clustered, metric):
    verdict = verdict_of(clustered(groups([150, 100, 60])[0], 3, metric=metric))
    assert (verdict.level, verdict.groups) == ("clear", 3)


def test_overlapping_groups_are_weak(groups, clustered):
    verdict = verdict_of(clustered(groups([2500, 2500], apart=3.2)[0], 2))
    assert verdict.level == "weak"
    assert "real but overlap" in verdict.sentence


def test_a_group_cut_in_two_is_named(groups, clustered):
    verdict = verdict_of(clustered(groups([300, 260])[0], 3))
    assert verdict.level == "weak"
    assert "not measurably between cluster 2 and cluster 3" in verdict.sentence


def test_a_small_group_beside_a_huge_one_is_found(groups, clustered):
    assert verdict_of(clustered(groups([4000, 100], 12)[0], 2, scale="none")).level == "clear"


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", CLOUDS)
def test_one_cloud_has_no_groups(random, clustered, kind, metric):
    # Under cosine, a long cloud around the origin does have two opposite directions.
    tables = [(CLOUDS[kind](random, shape) + 10, k) for shape in SHAPES * 3 for k in (2, 3, 6)]
    levels = Counter(
        verdict_of(clustered(X, k, metric=metric, search=False)).level for X, k in tables
    )
    assert levels["none"] >= 0.85 * len(tables)
    assert not levels["clear"]


def test_none_says_that_slices_can_be_useful(random, clustered):
    sentence = verdict_of(clustered(random.random((500, 2)), 4)).sentence
    assert "slices of one cloud" in sentence
    assert "useful" in sentence


@pytest.mark.parametrize("kind", COARSE)
def test_independent_coarse_features_are_never_clear(random, clustered, kind):
    for shape in SHAPES:
        values = COARSE[kind](random, shape)
        for k in (2, 3, 4):
            assert verdict_of(clustered(values, k, search=False)).level != "clear"


def test_arrays_of_answers_and_one_hot_columns_are_never_clear(random):
    answers = random.integers(1, 6, (800, 2))
    one_hot = np.column_stack([np.eye(4)[random.integers(0, 4, 800)], random.normal(0, 0.2, 800)])
    for X in (answers, one_hot):
        assert "clear" not in set(choose_k(X, [2, 4, 5, 25], search=False).table.verdict)


@pytest.mark.parametrize("kind", ["polarised answers", "many zeros"])
def test_a_split_on_one_independent_columns_popular_values_shows_no_gaps(random, kind):
    X = np.column_stack([COARSE[kind](random, (900, 1)), random.integers(1, 6, (900, 5))])
    assert choose_k((X - X.mean(axis=0)) / X.std(axis=0), [2]).verdict == "none"


def test_real_camps_among_answers_are_found(random, clustered):
    camps = np.array([[1.5, 4.5] * 4, [4.5, 1.5] * 4])[random.integers(0, 2, 500)]
    answers = (camps + random.normal(0, 0.8, camps.shape)).round().clip(1, 5)
    assert verdict_of(clustered(answers, 2)).level == "clear"


def test_blanks_neither_fake_nor_hide_groups(random, groups, clustered):
    for X, level in ((random.normal(size=(900, 3)), "none"), (groups([300] * 3)[0], "clear")):
        X[random.random(X.shape) < 0.15] = np.nan
        assert verdict_of(clustered(X, 3, search=False)).level == level


def test_weights_neither_fake_nor_hide_groups(random, groups, clustered):
    for X, level in ((random.normal(size=(600, 3)), "none"), (groups([200] * 3)[0], "clear")):
        frame = pd.DataFrame(X).assign(people=random.lognormal(7, 1, 600).round())
        assert verdict_of(clustered(frame, 3, weight="people")).level == level


def test_outliers_are_not_a_group(groups, clustered):
    verdict = verdict_of(clustered(groups([500, 2], apart=200)[0], 2))
    assert verdict.level == "none"
    assert "Cluster 2 is too small" in verdict.sentence


def test_an_absurd_cell_hides_no_gap(groups, clustered):
    X = np.vstack([groups([200, 200])[0], [[1e200, 0]]])
    assert clustered(X, 3, scale="robust").verdict == "clear"


def test_a_few_rows_prove_nothing(random, clustered):
    verdict = verdict_of(clustered(random.normal(size=(11, 2)), 3))
    assert verdict.level == "none"
    assert "too few" in verdict.sentence


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [30, 300])
def test_many_columns_do_not_fake_groups(random, clustered, metric, columns):
    X = random.normal(size=(120, columns))
    assert verdict_of(clustered(X, 3, metric=metric)).level == "none"


def test_a_few_thin_groups_around_a_dense_one_are_not_called_one_cloud(random, clustered):
    sizes = [90, 25, 25, 25, 25]
    centers = np.array([[0, 0], [-8, -8], [-8, 8], [8, -8], [8, 8]]).repeat(sizes, axis=0)
    spreads = np.repeat([1.5, 2.5, 2.5, 2.5, 2.5], sizes)[:, None]
    tables = [centers + spreads * random.normal(size=centers.shape) for _ in range(10)]
    assert sum(verdict_of(clustered(X, 5)).level == "none" for X in tables) <= 1


def test_groups_that_differ_in_which_features_are_zero_are_found(random, clustered):
    buys = np.eye(3).repeat(5, axis=1)[random.integers(0, 3, 600)]
    spend = random.gamma(4, 10, buys.shape) * (random.random(buys.shape) < 0.1 + 0.8 * buys)
    verdict = verdict_of(clustered(spend, 3))
    assert (verdict.level, verdict.groups) == ("clear", 3)


def test_a_cluster_that_the_sample_barely_holds_is_said_to_be_untested(groups, clustered):
    X = groups([20_000, 19_000, 20], apart=100)[0]
    verdict = verdict_of(clustered(X, 3, init=np.eye(3) * 70, search=False))
    assert verdict.level == "clear"
    assert "Cluster 3 is too small" in verdict.sentence


@pytest.mark.parametrize("k", [2, 4, 8, 12])
def test_arcs_of_unbroken_rings_are_not_clear(random, clustered, k):
    assert clustered(rings(600, random)[["x", "y"]], k, scale="none").verdict != "clear"


def test_independent_skewed_amounts_have_no_directions_of_their_own(random, clustered):
    for spread, k in ((1, 3), (1.5, 2), (1.5, 3), (2, 3)):
        X = random.lognormal(0, spread, (2000, 3))
        assert clustered(X, k, metric="cosine", search=False).verdict == "none"


def test_amounts_in_different_proportions_are_clear(random, clustered):
    baskets = (1 + 9 * np.eye(3))[random.integers(0, 3, 600)] * random.lognormal(0, 0.3, (600, 3))
    assert (
        clustered(baskets * random.lognormal(0, 1, (600, 1)), 3, metric="cosine").verdict == "clear"
    )


def test_independent_price_lists_have_no_groups(random, clustered):
    def prices():
        return random.choice(
            random.lognormal(3, 0.7, 30).round(), 800, p=random.dirichlet([1] * 30)
        )

    tables = [np.column_stack([prices(), prices()]) for _ in range(20)]
    levels = Counter(clustered(X, 3, search=False).verdict for X in tables)
    assert levels["none"] >= 18
    assert not levels["clear"]


def test_groups_that_share_no_level_are_clear_and_independent_levels_are_not(random, clustered):
    levels = np.arange(5).repeat(200)[:, None] * 5 + random.integers(0, 5, (1000, 10))
    assert clustered(np.char.add("v", levels.astype(str)), 5).verdict == "clear"
    shuffled = random.permuted(levels, axis=0)
    assert clustered(np.char.add("v", shuffled.astype(str)), 5, search=False).verdict == "none"


def test_a_small_tight_far_group_is_a_group(random):
    X = np.vstack([random.normal(size=(1000, 2)), random.normal([15, 0], 0.3, (12, 2))])
    sweep = choose_k(X, range(2, 7))
    assert (sweep.suggested, sweep.verdict) == (2, "clear")


def test_the_pile_that_a_cap_makes_is_no_group(random, clustered):
    tables = [random.lognormal(0, 1, (3000, 2)).clip(max=6) for _ in range(4)]
    assert {clustered(X, k, search=False).verdict for X in tables for k in (2, 3, 5)} == {"none"}


def test_a_learned_metric_finds_no_gaps_in_a_few_rows_of_noise(random, clustered):
    tables = [random.normal(size=(60, 12)) for _ in range(12)]
    levels = Counter(clustered(X, 2, metric="mahalanobis").verdict for X in tables)
    assert levels["none"] >= 0.85 * len(tables)
    assert not levels["clear"]
    assert clustered(tables[0], 2, metric="mahalanobis").review.stability.level != "yes"


def test_a_learned_metric_shows_stretched_groups_but_not_coarse_columns(random, clustered):
    stretched = clustered(stretched_groups(600, random)[["x", "y"]], 3, metric="mahalanobis")
    assert (stretched.verdict, stretched.review.stability.level) == ("clear", "yes")
    coarse = np.column_stack([random.random((600, 2)) < 0.4, random.normal(size=600)])
    assert clustered(coarse, 2, metric="mahalanobis").verdict == "none"
