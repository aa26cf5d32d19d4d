import gc
import pickle
import tracemalloc
from dataclasses import replace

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


def test_earlier_settings_labels_and_names_need_no_refit(workspace):
    first = workspace.clustering(DOGS.settings).fit
    workspace.clustering(replace(DOGS.settings, k=4, scale="standard"))
    workspace.rename(DOGS.settings, 1, "Middling")
    assert workspace.clustering(DOGS.settings).fit is first
    assert workspace.clustering(replace(DOGS.settings, labels=())).fit is first


def test_a_workspace_gives_what_cluster_table_gives(workspace):
    for k in (2, 5, 3):
        settings = replace(DOGS.settings, k=k, seed=k)
        assert workspace.clustering(settings).rows.equals(
            cluster_table(DOGS.table(), settings).rows
        )


def test_a_name_follows_its_cluster_to_a_new_number(workspace):
    workspace.rename(DOGS.settings, 3, "Giants")
    rows = workspace.clustering(replace(DOGS.settings, k=4)).rows
    giants = rows[rows["cluster_name"] == "Giants"]
    assert (giants["breed"].tolist(), giants["cluster"].max()) == (["Bullmastiff", "Great Dane"], 4)


def test_a_name_without_a_successor_is_lost_until_its_cluster_returns(workspace):
    workspace.rename(DOGS.settings, 3, "Giants")
    assert "Giants" not in workspace.clustering(replace(DOGS.settings, k=11)).names
    assert "Giants" not in workspace.clustering(replace(DOGS.settings, k=1)).names
    assert workspace.clustering(DOGS.settings).names[2] == "Giants"


def test_naming_at_another_k_erases_no_name(workspace):
    for number, name in enumerate("ABC", 1):
        workspace.rename(DOGS.settings, number, name)
    for k in (4, 7):
        at_k = replace(DOGS.settings, k=k)
        for number, name in enumerate(workspace.clustering(at_k).names, 1):
            if name not in "ABC":
                workspace.rename(at_k, number, f"{number} of {k}")
        named = workspace.clustering(at_k).names
        assert workspace.clustering(DOGS.settings).names == ("A", "B", "C")
        assert workspace.clustering(at_k).names == named


def test_a_new_name_for_the_same_rows_replaces_the_old_one_everywhere(workspace):
    workspace.rename(DOGS.settings, 3, "Giants")
    workspace.rename(replace(DOGS.settings, k=4), 4, "Huge")
    workspace.shrink(0)
    assert workspace.clustering(DOGS.settings).names[2] == "Huge"


def test_the_budget_holds_in_real_bytes_on_a_table_of_text():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"c{n}": rng.choice(list("abcdefghij"), 4_000) for n in range(6)})
    table, budget = as_table(frame), 1_000_000
    settings = Settings(list(frame), search=False)
    moves = [replace(settings, metric=m, k=k) for m in ("manhattan", "cosine") for k in range(2, 9)]

    def held(workspace, moves):
        tracemalloc.start()
        for move in [*moves, settings]:
            workspace.clustering(move).model  # noqa: B018  (fills the memos)
        gc.collect()
        found = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return found

    assert held(Workspace(table), moves) > held(Workspace(table), []) + 2 * budget
    assert held(Workspace(table, budget), moves) < held(Workspace(table), []) + 1.1 * budget


def test_a_clustering_can_be_pickled(workspace):
    workspace.rename(DOGS.settings, 3, "Giants")
    clustering = workspace.clustering(DOGS.settings)
    rows, model = clustering.rows, clustering.model
    again = pickle.loads(pickle.dumps(clustering))
    assert again.rows.equals(rows)
    assert replace(again).model == model


def test_an_empty_name_brings_the_generated_one_back(workspace):
    generated = workspace.clustering(DOGS.settings).names
    workspace.rename(DOGS.settings, 2, "Small")
    workspace.rename(DOGS.settings, 2, " ")
    assert workspace.clustering(DOGS.settings).names == generated


def test_a_memo_forgets_what_was_used_longest_ago():
    memo = Memo(2)
    for key in "abac":
        memo.get(key, object)
    assert [key in memo for key in "abc"] == [True, False, True]
