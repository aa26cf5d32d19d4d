import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, kmeans
from kmeans_core.tables.statistics import adjusted_rand, cross_table


def test_the_search_on_main_components_finds_what_the_full_search_does():
    random, groups = np.random.default_rng(0), np.arange(8).repeat(100)
    levels = groups[:, None] * 4 + random.integers(0, 4, (800, 6))
    frame = pd.DataFrame(np.char.add("v", levels.astype(str))).add_prefix("c")
    clustering = cluster_table(frame, Settings(list(frame), k=8, init="random"))
    fit, matrix = clustering.fit, clustering.matrix
    full = kmeans(matrix.X[:], 8, init="random", weights=matrix.weights)
    assert adjusted_rand(cross_table(groups, clustering.placement.labels)) == 1
    assert fit.cost == pytest.approx(full.cost)
    assert fit.cost < fit.plain.cost == full.plain.cost
