import gc
import pickle
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from kmeans_core.memory import Memo
from kmeans_core.samples import DOGS
from kmeans_core.tables.table import as_table
from kmeans_core.workspace import Workspace


@pytest.fixture
def workspace():
    return Workspace(DOGS.table())


def test_earlier_settings_and_labels_need_no_refit(workspace):
    first = workspace.fitted(DOGS.settings).fit
    workspace.fitted(replace(DOGS.settings, k=4, scale="standard"))
    assert workspace.fitted(DOGS.settings).fit is first
    assert workspace.fitted(replace(DOGS.settings, labels=())).fit is first


def test_a_workspace_gives_what_cluster_table_gives(workspace):
    for k in (2, 5, 3):
        settings = replace(DOGS.settings, k=k, seed=k)
        assert workspace.fitted(settings).rows.equals(cluster_table(DOGS.table(), settings).rows)


def test_the_budget_holds_in_real_bytes_on_a_table_of_text():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"c{n}": rng.choice(list("abcdefghij"), 4_000) for n in range(6)})
    table, budget = as_table(frame), 1_000_000
    settings = Settings(list(frame), search=False)
    moves = [replace(settings, metric=m, k=k) for m in ("manhattan", "cosine") for k in range(2, 9)]

    def held(workspace, moves):
        tracemalloc.start()
        for move in [*moves, settings]:
            workspace.fitted(move).model  # noqa: B018  (fills the memos)
        gc.collect()
        found = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return found

    assert held(Workspace(table), moves) > held(Workspace(table), []) + 2 * budget
    assert held(Workspace(table, budget), moves) < held(Workspace(table), []) + 1.1 * budget


def test_the_fit_in_use_stays_however_small_the_budget():
    workspace = Workspace(DOGS.table(), 0)
    first = workspace.fitted(DOGS.settings)
    assert workspace.fitted(DOGS.settings).fit is first.fit
    assert workspace.fitted(replace(DOGS.settings, k=4)).matrix is first.matrix
    assert workspace.fitted(DOGS.settings).fit is not first.fit
    workspace.fitted(replace(DOGS.settings, scale="standard"))
    assert workspace.fitted(DOGS.settings).matrix is not first.matrix


def test_a_clustering_can_be_pickled(workspace):
    clustering = workspace.fitted(DOGS.settings).renamed({3: "Giants"})
    rows, model = clustering.rows, clustering.model
    again = pickle.loads(pickle.dumps(clustering))
    assert again.rows.equals(rows)
    assert replace(again).model == model


def test_a_memo_forgets_what_was_used_longest_ago():
    memo, computed = Memo(2), []
    for key in "abacab":
        memo.get(key, partial(computed.append, key))
    assert computed == list("abcb")
