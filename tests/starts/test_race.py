from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from kmeans_core.samples import SAMPLES
from kmeans_core.starts.commentary import lane_status, race_notes, race_outcome
from kmeans_core.starts.race import WORKED_EXAMPLE, Frame, Start, iteration_table, run_race
from kmeans_core.starts.trial import trial_of
from tests.clustering.examples import DOG_SETTINGS, dog_table

STARTS = (Start("random"), Start("k-means++"))


@pytest.fixture(scope="module")
def dogs():
    return run_race(cluster_table(dog_table(), DOG_SETTINGS), WORKED_EXAMPLE)


def test_the_worked_example_takes_one_update_against_three(dogs):
    left, right = (iteration_table(dogs, lane) for lane in dogs.lanes)
    end = [(29.5, 140), (10, 11.667), (21, 57.167)]
    between = [(26.75, 107), (7, 7.5), (18.8, 43), (28, 119.333), (10, 11.667), (20.2, 53)]
    for table, centers in (
        (left, [(27, 120), (6, 7), (19, 65), *end]),
        (right, [(27, 120), (8, 8), (16, 20), *between, *end]),
    ):
        np.testing.assert_allclose(table[list(DOG_SETTINGS.features)], centers, atol=1e-3)
        assert table.cost.iloc[-1] == pytest.approx(168.667, abs=1e-3)
    assert right.rows_reassigned[::3].tolist() == [0, 2, 1, 0]
    assert dogs.lanes[0].title == "Farthest-first from Bullmastiff"
    assert "cost of 168.667. They take 1 iteration on the left and 3 on the right" in race_outcome(
        dogs
    )


def test_a_rising_cost_and_twin_runs_are_explained(dogs):
    assert (
        "The cost can rise" in race_notes(dogs)[-1]
    )  # 168 at the start, and 168.667 about the means
    medians = cluster_table(dog_table(), replace(DOG_SETTINGS, center=None))
    twins = run_race(medians, [WORKED_EXAMPLE[1]] * 2)
    assert race_notes(twins) == []
    assert "start from the same centres" in race_outcome(twins)


def test_steps_alternate_and_a_finished_run_holds_still(dogs):
    assert [frame.action for frame in dogs.frames] == [
        *["odds", "pick"] * 3,
        "assign",
        *["move", "assign"] * 3,
    ]
    assert {frame.within(dogs.lanes[0]) for frame in dogs.frames[8:]} == {Frame("assign", 3, 1, 1)}


def test_matching_clusters_take_the_cluster_pages_colours(dogs):
    reordered = (WORKED_EXAMPLE[0], Start("random", rows=(1, 3, 4)))
    race = run_race(dogs.clustering, reordered)
    for lane in race.lanes:
        colors = lane.colors[race.labels(lane, lane.n_iter)]
        assert colors.tolist() == (race.clustering.rows.cluster - 1).tolist()


def test_a_long_race_on_many_rows_is_thinned_but_runs_on_all():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 4)), columns=list("abcd"))
    clustering = cluster_table(frame, Settings(tuple("abcd"), k=9, search=False))
    race = run_race(clustering, STARTS)
    assert race.lanes[1].cost == pytest.approx(clustering.fit.cost)
    ends = {lane.n_iter for lane in race.lanes}
    assert len(race.iterations) <= 27 < max(ends)
    assert {0, 1, 2, 3, *ends} <= set(race.iterations)
    assert race.iterations[-1] == max(ends)
    assert all(sorted(lane.colors) == list(range(9)) for lane in race.lanes)
    notes = " ".join(race_notes(race))
    assert f"{len(race.rows):,} of 6,000 rows are drawn" in notes
    assert "iterations get frames" in notes


def test_the_table_gives_centres_in_the_columns_own_units():
    frame = pd.DataFrame(
        {
            "cost": [1.0, 3, 101, 103],
            "day": pd.to_datetime(["2020-01-01", "2020-01-03", "2024-01-01", "2024-01-03"]),
            "kind": ["a", "a", "b", "b"],
        }
    )
    clustering = cluster_table(frame, Settings(("cost", "day", "kind"), k=2))
    race = run_race(clustering, [Start("random", rows=(0, 2, 3))] * 2)
    end = iteration_table(race, race.lanes[0]).tail(2)
    assert end.cost_previous.tolist() == pytest.approx([2, 102])
    assert end.day.astype(str).tolist() == ["2020-01-02", "2024-01-02"]
    assert end.kind.tolist() == ["a", "b"]


def test_the_stopping_rule_applies():
    race = run_race(cluster_table(dog_table(), replace(DOG_SETTINGS, max_iter=1)), WORKED_EXAMPLE)
    assert (race.lanes[1].n_iter, race.lanes[1].stop) == (1, "max_iter")


def gappy_frame():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(150, 3)), columns=list("abc"))
    return frame.mask(random.random(frame.shape) < 0.15).assign(copies=random.integers(1, 40, 150))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_run_is_the_fit_of_its_own_settings_also_with_blanks(metric):
    frame, settings = gappy_frame(), Settings(tuple("abc"), k=4, metric=metric)
    starts = Start("random", 121), Start("farthest", 5, rows=(7,))
    race = run_race(cluster_table(frame, settings), starts)
    for lane in race.lanes:
        opened = cluster_table(frame, lane.applied_to(settings))
        assert lane.cost == opened.fit.cost
        assert np.allclose(lane.history[0].centers, opened.fit.plain.start)
        clusters = opened.rows.cluster[race.rows]
        assert (clusters - 1).tolist() == lane.colors[race.labels(lane, lane.n_iter)].tolist()
    runs = trial_of(race.clustering.matrix, settings).compare(["random"], [121])
    assert runs.best_cost == race.lanes[0].cost


def test_rows_are_counted_as_rows_whatever_their_weight_and_those_left_out_are_told():
    settings = Settings(tuple("abc"), k=4, weight="copies", missing="drop")
    race = run_race(cluster_table(gappy_frame(), settings), STARTS)
    lane = race.lanes[0]
    moved = np.count_nonzero(race.labels(lane, 0) != race.labels(lane, 1))
    assert 0 < race.reassigned(lane, 0, 1) == moved < lane.history[1].reassigned
    assert "51 rows left out: a feature is blank." in race_notes(race)


@pytest.mark.parametrize("seed", range(4))
def test_tied_rows_end_where_the_opened_run_has_them(seed):
    survey = next(sample for sample in SAMPLES if sample.title.startswith("Shopper"))
    settings = replace(survey.settings, metric="manhattan", scale="none", seed=seed)
    race = run_race(cluster_table(survey.table(), settings), [Start("random", seed), STARTS[1]])
    for lane in race.lanes:
        opened = cluster_table(survey.table(), lane.applied_to(settings)).rows.cluster[race.rows]
        assert (opened - 1).tolist() == lane.colors[race.labels(lane, lane.n_iter)].tolist()


def test_with_blanks_the_count_is_of_the_rows_that_swell():
    race = run_race(cluster_table(gappy_frame(), Settings(tuple("abc"), k=4)), STARTS)
    for lane in race.lanes:
        for until in range(1, lane.n_iter + 1):
            changed = race.labels(lane, until - 1) != race.labels(lane, until)
            assert race.reassigned(lane, until - 1, until) == changed.sum()


def test_each_pick_is_told_with_its_chance(dogs):
    race = run_race(dogs.clustering, [Start("farthest", rows=(3,)), Start("random", rows=(3, 7))])
    left, right = ([lane_status(race, lane, f) for f in race.frames[:6]] for lane in race.lanes)
    assert left[1:4] == [
        "Bullmastiff is picked",
        "All the odds are on the farthest row",
        "Yorkshire Terrier had a 100% chance",
    ]
    assert right[3] == "Great Dane is picked, and lands in the group of pick 1"
    assert right[4] == "Even odds: 100% on groups with no centre yet"
    assert right[5].endswith("had an 11% chance")


def test_at_large_k_the_later_picks_share_a_frame():
    race = run_race(cluster_table(gappy_frame(), Settings(tuple("abc"), k=20)), STARTS)
    assert [frame.picked for frame in race.frames if frame.action == "pick"] == [*range(1, 7), 20]


def test_the_race_keeps_size_limits():
    frame = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=300)})
    clustering = cluster_table(frame, Settings(("x",), k=2, min_size=0.45))
    race = run_race(clustering, [Start("farthest"), Start("random")])
    assert all(np.bincount(race.labels(lane, lane.n_iter)).min() >= 135 for lane in race.lanes)
