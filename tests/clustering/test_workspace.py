from dataclasses import replace

import pytest

from kmeans_core import cluster_table
from kmeans_core.clustering.workspace import Workspace
from kmeans_core.memo import Memo
from kmeans_core.samples.catalog import DOGS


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
