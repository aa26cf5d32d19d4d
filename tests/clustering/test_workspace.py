import gc
import pickle
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.memory import Memo
from kmeans_core.profiling.summary import cards
from kmeans_core.workspace import Workspace
from tests.clustering.examples import DOG_SETTINGS, dog_table
from tests.profiling.outputs import members
from tests.profiling.test_composition import PEOPLE, WORDS
from tests.profiling.test_composition import SETTINGS as PEOPLE_SETTINGS
from tests.profiling.test_worth import SETTINGS as MARKED
from tests.profiling.test_worth import SHOP


@pytest.fixture
def workspace():
    return Workspace(dog_table())


def test_earlier_settings_and_labels_need_no_refit(workspace):
    first = workspace.fitted(DOG_SETTINGS).fit
    workspace.fitted(replace(DOG_SETTINGS, k=4, scale="standard"))
    assert workspace.fitted(DOG_SETTINGS).fit is first
    assert workspace.fitted(replace(DOG_SETTINGS, labels=())).fit is first


def test_the_analysts_words_need_no_refit():
    workspace, settings = Workspace(read_table(PEOPLE.to_parquet())), PEOPLE_SETTINGS
    plain = workspace.fitted(settings)
    assert (plain.names[1], members(plain).index[0]) == ("High Q1", "Gender: F")
    worded = replace(settings, **WORDS)
    reused, fresh = workspace.fitted(worded), cluster_table(PEOPLE, worded)
    assert reused.fit is plain.fit
    assert cards(reused) == cards(fresh)
    assert members(reused).equals(members(fresh))


def test_marking_columns_refits_nothing_and_nor_does_a_model_that_keeps_the_marks():
    workspace = Workspace(read_table(SHOP.to_parquet()))
    plain, marked = workspace.fitted(Settings(["x"], k=2)), workspace.fitted(MARKED)
    assert marked.fit is plain.fit
    assert (cards(plain)[0].worth, len(cards(marked)[0].worth)) == ((), 3)
    model = load_model(marked.model.to_json().encode())
    assert restore(model, SHOP).worth["spend: share"].tolist() == [0.2, 0.8]


def test_a_workspace_gives_what_cluster_table_gives(workspace):
    for k in (2, 5, 3):
        settings = replace(DOG_SETTINGS, k=k, seed=k)
        assert workspace.fitted(settings).rows.equals(cluster_table(dog_table(), settings).rows)


def test_the_budget_holds_in_real_bytes_on_a_table_of_text():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"c{n}": rng.choice(list("abcdefghij"), 4_000) for n in range(6)})
    table, budget = read_table(frame.to_parquet()), 1_000_000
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
    workspace = Workspace(dog_table(), 0)
    first = workspace.fitted(DOG_SETTINGS)
    assert workspace.fitted(DOG_SETTINGS).fit is first.fit
    assert workspace.fitted(replace(DOG_SETTINGS, k=4)).matrix is first.matrix
    assert workspace.fitted(DOG_SETTINGS).fit is not first.fit
    workspace.fitted(replace(DOG_SETTINGS, scale="standard"))
    assert workspace.fitted(DOG_SETTINGS).matrix is not first.matrix


def test_a_memo_forgets_what_was_used_longest_ago():
    memo, computed = Memo(2), []
    for key in "abacab":
        memo.get(key, partial(computed.append, key))
    assert computed == list("abcb")


def test_a_clustering_can_be_pickled(workspace):
    clustering = workspace.fitted(DOG_SETTINGS).renamed({3: "Giants"})
    rows, model = clustering.rows, clustering.model
    again = pickle.loads(pickle.dumps(clustering))
    assert again.rows.equals(rows)
    assert replace(again).model == model
