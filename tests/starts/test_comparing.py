import re
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import adjusted_rand_score

from kmeans_core import InputError, Settings, cluster_table, compare_inits, kmeans, suggest_settings
from kmeans_core.engine import INITS, METRICS
from kmeans_core.samples import DOGS, SAMPLES
from kmeans_core.starts.comparison import Candidates
from kmeans_core.starts.judgement import judge, search_sentence
from kmeans_core.starts.trial import Trial, search_cost, trial_of
from kmeans_core.tables.table import as_table
from kmeans_core.workspace import Workspace

X = np.random.default_rng(0).normal(size=(120, 3))


def opened(title):
    sample = next(sample for sample in SAMPLES if sample.title.startswith(title))
    return sample.table(), sample.settings


def compared(title, inits=("random", "k-means++")):
    return compare_inits(cluster_table(*opened(title)), inits=inits, seeds=30)


def verdict(**costs):
    costs = {init: np.array(values, float) for init, values in costs.items()}
    return judge(costs, {init: np.ones(len(values)) for init, values in costs.items()})


@pytest.mark.parametrize("metric", METRICS)
def test_each_run_is_the_plain_run_of_its_start_and_seed(metric):
    options = {"metric": metric, "weights": np.arange(120) % 3, "max_iter": 6, "tol": 1e-4}
    runs = compare_inits(X, 4, inits=INITS, seeds=[7, 2], **options).runs
    assert list(runs) == ["init", "seed", "start_cost", "cost", "n_iter", "seconds"]
    assert list(zip(runs.init, runs.seed, strict=True)) == [(i, s) for i in INITS for s in (7, 2)]
    for run in runs.itertuples():
        fit = kmeans(X, 4, init=run.init, seed=run.seed, search=False, **options)
        assert (run.start_cost, run.cost) == pytest.approx((fit.history[0].cost, fit.cost))
        assert run.n_iter == fit.n_iter
        assert run.seconds > 0


def test_the_table_band_and_ranked_seeds_agree_with_the_runs():
    comparison = compare_inits(X, 6, seeds=11)
    runs = comparison.runs.query("init == 'random'").set_index("seed")
    row = comparison.table.loc["random"]
    ranked = [comparison.seed_of("random", rank) for rank in ("best", "typical", "worst")]
    ends = row[["best", "median", "worst"]].tolist()
    assert runs.cost[ranked].tolist() == pytest.approx(ends, rel=0.001)
    assert row["mean"] == pytest.approx(runs.cost.mean())
    assert row["reached_best"] == (runs.cost <= 1.001 * comparison.runs.cost.min()).mean()
    low, median, high = comparison.cost_band("random")
    assert (median[0], median[-1]) == pytest.approx((runs.start_cost.median(), row["median"]))
    assert np.all((low <= median) & (median <= high))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inits": ["randum"]}, "Unknown init 'randum'"),
        ({"inits": []}, "at least one start"),
        ({"seeds": []}, "one seed"),
        ({"seeds": [-1]}, "Each seed"),
        ({"seeds": 2.5}, "whole number"),
        ({"search": True}, "search=False"),
        ({"metric": "chebyshev"}, "Unknown metric"),
        ({"k": 121}, "120"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare_inits(X, **{"k": 3} | options)


def test_adding_seeds_runs_only_the_new_ones():
    dogs = cluster_table(*opened("Dogs"))

    def runs(seeds, **changes):
        trial = trial_of(dogs.matrix, replace(dogs.settings, **changes))
        return set(trial.compare(["random"], seeds).by_init["random"])

    first = runs(range(10))
    assert sorted(run.seed for run in runs(range(1, 13), seed=1) - first) == [10, 11, 12]
    assert [run.seed for run in runs([0], max_iter=1) - first] == [0]


def plain_run(start, progress):
    return kmeans(X, 5, init=start.init, seed=start.seed, search=False, progress=progress)


def test_giving_up_stops_the_work_and_keeps_what_was_done():
    trial, threads = Trial(plain_run, Candidates(X, slice(None), None, "euclidean")), set()

    def give_up(share):
        threads.add(threading.get_ident())
        if share > 0.05:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trial.compare(["random"], range(400), give_up)
    assert threads == {threading.get_ident()}
    assert 20 <= len(trial.runs) < 400
    done = [start.seed for start in trial.runs]
    assert trial.so_far(["random"], [*done[:9], 400, *done[9:]]).seed_count == 9
    assert trial.so_far(["random", "uniform"], range(400)) is None
    resumed = trial.compare(["random"], range(400)).runs.cost
    assert resumed.tolist() == compare_inits(X, 5, inits="random", seeds=400).runs.cost.tolist()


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


def test_the_interval_keeps_to_what_is_possible():
    comparison = compared("Many small")
    most = 1 - comparison.best_cost / comparison.table["mean"]["random"]
    assert int(re.search(r"to (\d+)% lower\)", comparison.verdict)[1]) < 100 * most
    assert "to 90% lower" in verdict(random=[1] * 10, uniform=[10] * 9 + [9]).cost


def test_figures_that_disagree_with_the_mean_are_named():
    found = verdict(random=[100] * 100, uniform=[98] * 10 + [100] * 50 + [104] * 40)
    assert "beat uniform on mean cost" in found.cost
    assert "uniform does better on the best cost and the share that reach the best" in found.cost
    assert "tie on the median cost" in found.cost


def test_the_dogs_typical_runs_take_the_median_iterations():
    comparison = compared("Dogs")
    for init, runs in comparison.by_init.items():
        typical = runs[comparison.seed_of(init, "typical")]
        assert len(typical.costs) - 1 == comparison.table.n_iter[init]
        assert typical.costs[-1] == pytest.approx(comparison.table["median"][init])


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


def test_with_blanks_the_reference_is_measured_on_the_rows_that_the_runs_see():
    frame = opened("Separated")[0].frame.copy()
    frame.loc[::7, "x"] = np.nan
    workspace, settings = Workspace(as_table(frame)), Settings(("x", "y"), k=2)
    runs = compare_inits(cluster_table(frame, settings), inits="random", seeds=30)
    assert search_cost(workspace, settings) == pytest.approx(runs.best_cost, rel=0.02)


def test_random_starts_fail_on_many_small_blobs():
    comparison = compared("Many small")
    assert comparison.verdict.startswith("k-means++ beat random")
    assert comparison.table.reached_best["random"] < 0.1


def test_farthest_first_suffers_from_outliers():
    comparison = compared("Blobs with outliers", ("random", "farthest"))
    assert comparison.verdict.startswith("Random beat farthest-first")


@pytest.mark.parametrize(
    ("title", "changes", "found"),
    [
        ("Separated", {}, True),
        ("Unequal", {}, False),
        ("Stretched", {}, False),
        ("Rings", {}, False),
        ("Blobs with outliers", {}, True),
        ("Blobs with outliers", {"metric": "euclidean"}, False),
    ],
)
def test_the_generated_samples_show_what_they_claim(title, changes, found):
    table, settings = opened(title)
    clusters = cluster_table(table, replace(settings, **changes)).rows.cluster
    match = adjusted_rand_score(table.frame["group"], clusters)
    assert match > 0.95 if found else match < 0.65


def test_the_summary_counts_the_runs_that_end_clearly_worse():
    comparison = compared("Separated")
    runs = comparison.runs.assign(excess=comparison.runs.cost / comparison.best_cost - 1)
    failures = runs[runs.excess > 0.02].groupby("init").excess
    counts = failures.size()
    assert comparison.table.ends_worse["random"] == counts["random"] / 30
    assert comparison.table.worse_by["random"] == pytest.approx(failures.median()["random"])
    assert comparison.summary.startswith(
        f"Random ends clearly worse than the best in {counts['random']} of 30 runs, typically by"
    )
    assert f"; k-means++ in {counts.get('k-means++', 'none')}" in comparison.summary
    assert compare_inits(X, 1).summary == "Of 60 runs, none ends over 2% above the best cost."


def test_a_tiny_interval_is_not_given_as_two_equal_ends():
    costs = 100 + np.arange(40) % 5
    assert "a gap of under 0.1%" in verdict(random=costs, uniform=costs + 0.001).cost


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("init", ["random", "k-means++", "farthest"])
def test_the_stated_odds_are_those_at_which_rows_are_picked(metric, init):
    rows, weights = np.array([[1.0, 0], [3, 1], [2, 3], [-1, 5]]), [1, 2, 3, 0.5]
    comparison = compare_inits(rows, 3, inits=init, seeds=300, metric=metric, weights=weights)
    picked, expected = np.zeros((2, 4, 3))
    for seed in range(300):
        picks, odds = comparison.picks(init, seed), comparison.odds(init, seed).to_numpy()
        assert picks.chance.tolist() == pytest.approx(odds[picks.row, range(3)])
        picked[picks.row, range(3)] += 1
        expected += odds
    assert (np.abs(picked - expected) <= 4 * np.sqrt(expected)).all()


def test_a_clustering_is_compared_on_its_own_rows_and_settings():
    dogs = cluster_table(DOGS.table(), DOGS.settings)
    comparison = compare_inits(dogs, seeds=5)
    assert comparison.best_cost == pytest.approx(168.667, abs=1e-3)
    first, second, _ = comparison.picks("k-means++", 3).itertuples()
    sizes = dogs.rows[list(DOGS.settings.features)].to_numpy()
    distances = np.abs(sizes - sizes[first.row]).sum(axis=1)
    assert first.chance == pytest.approx(1 / 11)
    assert second.chance == pytest.approx(distances[second.row] / distances.sum())
    assert comparison.odds("k-means++", 3)[2].tolist() == pytest.approx(distances / distances.sum())


def test_the_start_that_fails_more_often_leads_and_its_rival_is_not_shown_at_its_worst():
    table = DOGS.table()
    comparison = compare_inits(cluster_table(table, suggest_settings(table, k=3)), seeds=200)
    failures, means = comparison.table["ends_worse"], comparison.table["mean"]
    assert failures["random"] > failures["k-means++"]
    assert means["random"] < means["k-means++"]
    assert comparison.summary.startswith("Random ends clearly worse")
    typical = comparison.seed_of("k-means++", "typical")
    assert comparison.telling_seed("k-means++", "random") == typical
