"""The runs behind the Compare page, which it keeps, adds to and may give up."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from kmeans_core import Settings, cluster_table, compare_inits, kmeans, read_table
from kmeans_core.starts.comparison import Candidates
from kmeans_core.starts.trial import Trial, search_cost, trial_of
from kmeans_core.workspace import Workspace
from tests.clustering.examples import DOG_SETTINGS, dog_table
from tests.clustering.test_samples import opened

X = np.random.default_rng(0).normal(size=(120, 3))


def test_adding_seeds_runs_only_the_new_ones():
    dogs = cluster_table(dog_table(), DOG_SETTINGS)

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


def test_with_blanks_the_reference_is_measured_on_the_rows_that_the_runs_see():
    frame = opened("Separated")[0].frame.copy()
    frame.loc[::7, "x"] = np.nan
    workspace, settings = Workspace(read_table(frame.to_parquet())), Settings(("x", "y"), k=2)
    runs = compare_inits(cluster_table(frame, settings), inits="random", seeds=30)
    assert search_cost(workspace, settings) == pytest.approx(runs.best_cost, rel=0.02)
