import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmeans_core import InputError, Settings, cluster_table, load_model

SHAPED = Settings(["x", "y", "z"], k=2, metric="mahalanobis")
BELL = np.random.default_rng(0).normal(size=1000)


def cigars(rows=400):
    """Two long groups side by side, which z-scores cut across."""
    random = np.random.default_rng(0)
    group, size = np.arange(rows) % 2, random.normal(0, 4, (rows, 1))
    X = size + random.normal(0, 0.5, (rows, 3)) + np.outer(group, [3, -3, 0])
    return pd.DataFrame(X, columns=list("xyz")), group


def agreement(frame, settings, truth):
    return adjusted_rand_score(truth, cluster_table(frame, settings).rows["cluster"])


def test_a_capped_typing_error_leaves_the_clusters_alone():
    frame = pd.DataFrame({"x": 50 + BELL + 6 * (np.arange(1000) % 2)})
    frame.loc[1, "x"] *= 1000
    plain = Settings(["x"], k=2)
    assert cluster_table(frame, plain).counts.tolist() == [999, 1]
    assert agreement(frame, replace(plain, cap=["x"]), np.arange(1000) % 2) > 0.98


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_mahalanobis_finds_long_groups_that_euclidean_cuts_across(scale):
    frame, group = cigars()
    frame["z"] *= 1e6
    assert agreement(frame, replace(SHAPED, metric="euclidean"), group) < 0.1
    assert agreement(frame, replace(SHAPED, scale=scale), group) > 0.98


def test_rows_with_a_blank_are_placed_by_the_cells_that_they_have():
    frame, group = cigars()
    frame.loc[::5, "x"] = np.nan
    assert agreement(frame, SHAPED, group) > 0.95


def test_the_shape_depends_on_neither_the_start_nor_the_order_of_rows():
    frame, _ = cigars()
    steps = cluster_table(frame, SHAPED).model.pipeline.steps
    other = replace(SHAPED, seed=5, init="random", search=False)
    assert cluster_table(frame[::-1], other).model.pipeline.steps == steps


def test_a_weight_shapes_the_space_as_that_many_copies_do():
    frame = cigars()[0].assign(n=np.arange(400) % 3)
    weighted = cluster_table(frame, replace(SHAPED, weight="n"))
    copied = cluster_table(frame.loc[frame.index.repeat(frame["n"])], SHAPED)
    np.testing.assert_allclose(weighted.fit.centers, copied.fit.centers, atol=1e-9)


def test_importance_still_counts_under_a_learned_shape():
    frame, group = cigars()
    frame["z"] = BELL[:400]
    assert agreement(frame, replace(SHAPED, importance={"z": 200}), group) < 0.1


def test_too_many_columns_for_a_shape_are_refused():
    frame = pd.DataFrame(BELL[:505].reshape(5, 101)).add_prefix("c")
    with pytest.raises(InputError, match="101 columns, past the limit of 100 for Mahalanobis"):
        cluster_table(frame, replace(SHAPED, features=list(frame)))


def test_a_model_whose_shape_is_cut_short_is_refused():
    stored = json.loads(cluster_table(cigars()[0], SHAPED).model.to_json())
    del stored["steps"][-1]["map"][2]
    with pytest.raises(InputError, match="damaged"):
        load_model(json.dumps(stored).encode())
