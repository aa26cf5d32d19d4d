"""The sweep of a table behind the Choose k page, which shares its fits with the other pages."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import tables
from kmeans_core import Settings, cluster_table, read_table, suggest_settings
from kmeans_core import workspace as workspaces
from kmeans_core.selection.row_sample import pick_k


def table_of(frame):
    return read_table(frame.to_parquet())


@pytest.mark.parametrize("rows", [9, 150, 2600])
def test_the_sweep_and_the_first_guess_agree(random, rows):
    table = table_of(pd.DataFrame(random.lognormal(size=(rows, 3)), columns=list("abc")))
    guessed = suggest_settings(table)
    found = tables.sweep(workspaces.Workspace(table), replace(guessed, k=2, seed=9), range(1, 11))
    assert found.sweep.suggested == guessed.k
    assert found.flow(2, 3).sum(axis=0) == pytest.approx(found.splits[3].shares)


def test_under_a_learned_metric_variance_is_explained_in_the_features(groups):
    table = table_of(pd.DataFrame(groups([60, 50, 40], 14)[0], columns=list("abc")))
    plain, learned = (
        tables.sweep(workspaces.Workspace(table), Settings(list("abc"), metric=metric), [3]).sweep
        for metric in ("euclidean", "mahalanobis")
    )
    assert learned.table.variance_explained[0] == pytest.approx(plain.table.variance_explained[0])


def test_a_table_is_scored_on_the_fits_that_are_shown_and_none_is_made_twice(random, monkeypatch):
    frame = pd.DataFrame(random.random((120, 3)), columns=list("abc")).mask(np.eye(120, 3) > 0)
    chosen = Settings(list("abc"), seed=5, search=False)
    workspace, fitted, fit_matrix = workspaces.Workspace(table_of(frame)), [], workspaces.fit_matrix
    monkeypatch.setattr(
        workspaces, "fit_matrix", lambda *args: fitted.append(args[1].k) or fit_matrix(*args)
    )
    tables.sweep(workspace, chosen, range(2, 4))
    for row in tables.sweep(workspace, replace(chosen, k=5), range(2, 6)).sweep.table.itertuples():
        shown = workspace.fitted(replace(chosen, k=row.k))
        assert row.cost == shown.fit.cost == cluster_table(frame, shown.settings).fit.cost
        assert row.silhouette == shown.review.silhouettes().mean
    assert fitted == [2, 3, 4, 5]


def test_the_order_of_the_columns_has_no_part_in_the_score():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(2500, 4))).add_prefix("c")
    listed, reversed_ = (Settings(names) for names in (frame.columns, frame.columns[::-1]))
    scores = [pick_k(table_of(frame), settings, [3, 4]).table for settings in (listed, reversed_)]
    pd.testing.assert_frame_equal(*scores)
