import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from kmeans_core import Settings, cluster_table
from kmeans_core.plots.scatter import scatter
from kmeans_core.profiling.summary import fitted_centers
from kmeans_core.profiling.views import component_view

FRAME = pd.DataFrame(np.random.default_rng(0).lognormal(5, 1.5, (300, 2)), columns=["a", "b"])


@pytest.mark.parametrize("options", [{"log": ["a", "b"]}, {"metric": "cosine"}])
def test_the_diamonds_are_the_points_that_rows_are_measured_from(options):
    clustering = cluster_table(FRAME, Settings(["a", "b"], k=4, **options))
    diamonds = scatter(clustering).figure.data[-1]
    drawn = pd.DataFrame({"a": diamonds.x, "b": diamonds.y})
    np.testing.assert_allclose(clustering.model.assign(drawn)["cluster_distance"], 0, atol=1e-9)
    np.testing.assert_allclose(fitted_centers(clustering), drawn)


def test_the_caption_owns_up_to_values_that_are_not_drawn_as_written():
    def caption(**options):
        return scatter(cluster_table(FRAME, Settings(["a", "b"], **options))).caption

    assert "“a” is drawn as the fit sees it" in caption(cap=["a"])
    assert caption(log=["a"]) == "A point is one row, and a diamond a centre."


def test_plain_centres_are_the_averages():
    assert fitted_centers(cluster_table(FRAME, Settings(["a", "b"]))) is None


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
