import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from tests.profiling.outputs import caption

FRAME = pd.DataFrame(np.random.default_rng(0).lognormal(5, 1.5, (300, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    ("options", "flags"),
    [({"log": ["a", "b"]}, "--log a b"), ({"metric": "cosine"}, "--metric cosine")],
)
def test_the_diamonds_are_the_points_that_rows_are_measured_from(command, options, flags):
    clustering = cluster_table(FRAME, Settings(["a", "b"], k=4, **options))
    diamonds = clustering.plot().data[-1]
    drawn = pd.DataFrame({"a": diamonds.x, "b": diamonds.y})
    np.testing.assert_allclose(clustering.model.assign(drawn)["cluster_distance"], 0, atol=1e-9)
    command(FRAME, f"-k 4 {flags} --centers-csv centers.csv")
    fitted = pd.read_csv("centers.csv")[["a (fitted centre)", "b (fitted centre)"]]
    np.testing.assert_allclose(fitted, drawn)


def test_the_caption_owns_up_to_values_that_are_not_drawn_as_written():
    def caption_under(**options):
        return caption(cluster_table(FRAME, Settings(["a", "b"], **options)))

    assert "“a” is drawn as the fit sees it" in caption_under(cap=["a"])
    assert caption_under(log=["a"]) == "A point is one row, and a diamond a centre."


def test_plain_centres_are_the_averages(command):
    command(FRAME, "-k 3 --centers-csv centers.csv")
    assert list(pd.read_csv("centers.csv")) == ["cluster", "cluster_name", "cluster_rows", "a", "b"]
