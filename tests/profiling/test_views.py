"""The projection on principal components, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from kmeans_core import Settings, cluster_table
from kmeans_core.profiling.views import component_view


@pytest.mark.parametrize("shape", [(60, 500), (450, 420)])
def test_components_of_a_wide_table_match_scikit_learn(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=(shape[0], 2)) * [2, 1] @ random.normal(size=(2, shape[1]))
    X += random.normal(size=shape)
    clustering = cluster_table(
        pd.DataFrame(X), Settings(range(shape[1]), scale="none", search=False)
    )
    view, exact = component_view(clustering, 2), PCA(2, svd_solver="full").fit(X)
    assert view.explained == pytest.approx(exact.explained_variance_ratio_.sum())
    np.testing.assert_allclose(np.abs(view.points(X)), np.abs(exact.transform(X)), atol=1e-6)


def test_components_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(200, 4)) @ np.triu(np.ones((4, 4)))
    clustering = cluster_table(pd.DataFrame(X), Settings(range(4), scale="none"))
    view, reference = component_view(clustering, 2), PCA(2).fit(X)
    assert view.explained == pytest.approx(reference.explained_variance_ratio_.sum())
    np.testing.assert_allclose(np.abs(view.points(X)), np.abs(reference.transform(X)), atol=1e-9)
