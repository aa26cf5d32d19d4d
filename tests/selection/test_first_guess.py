import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from kmeans_core import choose_k, cluster_table, suggest_settings
from tests.export.files import saved_report


def table(X):
    return pd.DataFrame(X).add_prefix("c")


def blobs(k, rows=240, width=3):
    random, group = np.random.default_rng(k), np.arange(rows) % k
    corners = (group[:, None] >> np.arange(width)) & 1
    return table(50 + 8 * corners + random.normal(size=(rows, width))), group


def shoppers(rows=300):
    random, group = np.random.default_rng(0), np.arange(rows) % 3
    return table(random.lognormal(4 + 2.5 * np.eye(3)[group], 0.5).round(2)), group


def clusters(frame, **given):
    return cluster_table(frame, suggest_settings(frame, **given)).rows["cluster"].to_numpy(int)


@pytest.mark.parametrize("k", [2, 5, 8])
def test_round_groups_get_their_k_and_nothing_else(k):
    frame, group = blobs(k)
    settings = suggest_settings(frame)
    assert (settings.k, settings.log, settings.cap, settings.metric) == (k, (), (), "euclidean")
    assert adjusted_rand_score(clusters(frame, k=k), group) == 1


def test_skewed_amounts_are_logged_alike():
    frame, group = shoppers()
    assert suggest_settings(frame, k=3).log == ("c0", "c1", "c2")
    assert adjusted_rand_score(clusters(frame), group) > 0.98


def test_a_typing_error_is_capped_and_named_but_switches_no_log_on(command):
    frame, group = blobs(4)
    frame.loc[7, "c1"] = 58_000
    settings = suggest_settings(frame)
    assert (settings.k, settings.log, settings.cap) == (4, (), ("c1",))
    assert "“c1” reaches 58,000" in command(frame)
    assert adjusted_rand_score(clusters(frame), group) == 1


def test_a_typing_error_outside_the_sample_is_capped_too():
    frame, _ = blobs(2, 40_000)
    frame.loc[7, "c1"] *= 1000
    assert suggest_settings(frame, k=2).cap == ("c1",)


def test_long_groups_get_a_learned_shape():
    random, group = np.random.default_rng(0), np.arange(300) % 2
    frame = table(random.normal(0, 4, (300, 1)) + random.normal(0, 0.5, (300, 3)))
    frame["c0"] += 5 * group
    settings = suggest_settings(frame)
    assert (settings.k, settings.metric) == (2, "mahalanobis")
    assert adjusted_rand_score(clusters(frame), group) > 0.98
    report = saved_report(cluster_table(frame, settings)).decode()
    assert re.search(r"Of \d+ to \d+ clusters, (\d+) ", report)[1] == "2"


@pytest.mark.parametrize("width", [2, 6])
def test_a_small_tight_far_group_is_no_sliver(width):
    X = np.random.default_rng(0).normal(size=(1012, width))
    X[1000:] = X[1000:] / 3 + 15 * np.eye(width)[0]
    assert np.bincount(clusters(table(X))).tolist() == [0, 1000, 12]


def test_one_cloud_gets_more_than_high_against_low():
    random = np.random.default_rng(0)
    frame = table(2 * random.normal(size=(400, 1)) + random.normal(size=(400, 4)))
    settings = suggest_settings(frame)
    assert (3 <= settings.k <= 6, settings.metric) == (True, "euclidean")


def test_groups_of_flags_are_counted():
    random, group = np.random.default_rng(1), np.arange(400) % 4
    frame = table((random.random((4, 14)) < 0.5)[group] ^ (random.random((400, 14)) < 0.05))
    assert suggest_settings(frame).k == 4


def test_an_outlier_does_not_decide_k_on_an_array():
    X = np.r_[blobs(2, 200, 2)[0].to_numpy(), [[300, 300]]]
    assert choose_k(X, range(2, 6)).suggested == 3


def test_a_large_table_gets_the_same_guess_in_any_order():
    frame = shoppers(5000)[0].round(-1)
    assert suggest_settings(frame.sample(frac=1, random_state=0)) == suggest_settings(frame)


def test_what_is_given_stays():
    settings = suggest_settings(shoppers()[0], k=7, features=["c2", "c0"])
    assert (settings.k, settings.features, settings.log) == (7, ("c2", "c0"), ("c2", "c0"))


@pytest.mark.parametrize(
    "values",
    [
        [1.5, 2.5],
        [1.5, 1.5, 2.5, 2.5] * 10,
        [0.0] * 30 + [0.5],
        np.geomspace(1e-300, 1e300, 40),
        np.linspace(-1, 1, 40) * 1e308,
        np.linspace(1, 2, 40) * 1e-300,
        [np.nan, 1.5, 2.5, 9.5] * 5,
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_column_that_varies_gets_a_guess_that_fits(values):
    assert clusters(pd.DataFrame({"x": values, "y": np.roll(values, 1)})).max() >= 2


def test_the_command_says_what_it_chose_and_turns_each_choice_off(command):
    frame = shoppers()[0]
    frame.loc[0, "c0"] = 1e12

    def said(*flags):
        text = command(frame, *flags)
        return [word for word in ("Logs of", "Extreme values", "3 clusters.") if word in text]

    assert said() == ["Logs of", "Extreme values", "3 clusters."]
    assert said("--no-log", "-k", "3") == ["Extreme values"]
    assert said("--no-cap", "-k", "3") == ["Logs of"]
    assert said("--plain", "-k", "3") == said("--scale", "none", "-k", "3") == []


def test_rows_in_one_proportion_are_one_cluster_under_cosine(command):
    frame = table(np.outer(np.arange(1, 41) * 1.1, [1, 3.3, 7.7]))
    assert "1 cluster." in command(frame, "--metric", "cosine")


def test_a_finer_split_that_scores_no_better_is_passed_over():
    assert suggest_settings(load_wine(as_frame=True).data).k == 3


def test_groups_are_found_among_more_columns_than_rows():
    random, group = np.random.default_rng(4), np.arange(200) % 7
    centers = random.normal(size=(7, 600)) * random.uniform(0.4, 1, (7, 1))
    frame = pd.DataFrame(centers[group] + random.normal(size=(200, 600))).add_prefix("gene ")
    assert suggest_settings(frame).k == 7


@pytest.mark.parametrize("k", [12, 16])
def test_the_guess_looks_further_when_the_best_k_is_at_the_edge(k):
    assert suggest_settings(blobs(k, 30 * k, 4)[0]).k == k


def odd_column_and_two_groups():
    random, group = np.random.default_rng(2), np.arange(300) % 2
    frame = table(50 + 2.5 * group[:, None] + random.normal(size=(300, 4)))
    return frame.assign(odd=20 + 9 * random.integers(0, 2, 300) + random.normal(size=300))


def test_a_learned_shape_that_finds_one_odd_column_is_not_taken():
    frame = odd_column_and_two_groups()
    clustering = cluster_table(frame, suggest_settings(frame, k=2))
    assert (clustering.settings.metric, clustering.review.lone_feature) == ("euclidean", None)
    asked_for = cluster_table(frame, replace(clustering.settings, metric="mahalanobis"))
    assert asked_for.review.lone_feature == "odd"
