import numpy as np
import pytest

from kmeans_core import InputError, cluster_table, compare_inits, kmeans, suggest_settings
from kmeans_core.engine import INITS, METRICS
from tests.clustering.examples import DOG_SETTINGS, dog_table

X = np.random.default_rng(0).normal(size=(120, 3))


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


def test_the_dogs_typical_runs_take_the_median_iterations():
    comparison = compare_inits(cluster_table(dog_table(), DOG_SETTINGS), seeds=30)
    for init, runs in comparison.by_init.items():
        typical = runs[comparison.seed_of(init, "typical")]
        assert len(typical.costs) - 1 == comparison.table.n_iter[init]
        assert typical.costs[-1] == pytest.approx(comparison.table["median"][init])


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
    dogs = cluster_table(dog_table(), DOG_SETTINGS)
    comparison = compare_inits(dogs, seeds=5)
    assert comparison.best_cost == pytest.approx(168.667, abs=1e-3)
    first, second, _ = comparison.picks("k-means++", 3).itertuples()
    sizes = dogs.rows[list(DOG_SETTINGS.features)].to_numpy()
    distances = np.abs(sizes - sizes[first.row]).sum(axis=1)
    assert first.chance == pytest.approx(1 / 11)
    assert second.chance == pytest.approx(distances[second.row] / distances.sum())
    assert comparison.odds("k-means++", 3)[2].tolist() == pytest.approx(distances / distances.sum())


def test_the_start_that_fails_more_often_leads_and_its_rival_is_not_shown_at_its_worst():
    table = dog_table()
    comparison = compare_inits(cluster_table(table, suggest_settings(table, k=3)), seeds=200)
    failures, means = comparison.table["ends_worse"], comparison.table["mean"]
    assert failures["random"] > failures["k-means++"]
    assert means["random"] < means["k-means++"]
    assert comparison.summary.startswith("Random ends clearly worse")
    typical = comparison.seed_of("k-means++", "typical")
    assert comparison.telling_seed("k-means++", "random") == typical


def test_the_summary_says_when_no_run_ends_clearly_worse():
    assert compare_inits(X, 1).summary == "Of 60 runs, none ends over 2% above the best cost."
