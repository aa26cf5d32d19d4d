"""Missing codes, tick boxes and centring: the same in the fit, a saved model and the SQL."""

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model
from kmeans_core.clustering import restore
from kmeans_core.profiling.profiles import profiles
from kmeans_core.samples import BOXES, RATINGS, shopper_survey

SMALL = pd.DataFrame(
    {
        "a": [1, 2, -1, 5, 4, 99],
        "b": [3, 2, 4, 1, 2, 5],
        "c": [2, 5, 2, 3, 3, 4],
        "pet": ["cat", "Refused", "dog", "dog", "cat", "dog"],
        "bus": ["Bus", None, "Bus", None, None, "Bus"],
        "car": [None, "Car", "Car", None, "Car", None],
    }
)


def prepared(**settings):
    clustering = cluster_table(SMALL, Settings(k=1, scale="none", **settings))
    return clustering, clustering.matrix.X[clustering.matrix.row_points]


def test_codes_are_blank_in_numbers_and_in_text():
    codes = {"a": [-1, 99], "pet": "refused"}
    clustering, X = prepared(features=["a", "b", "pet"], missing_codes=codes)
    np.testing.assert_array_equal(X[:, 0], [1, 2, np.nan, 5, 4, np.nan])
    assert clustering.matrix.pipeline.coordinates[2:] == ("pet: dog", "pet: cat")
    assert clustering.centers["a"][1] == 3
    assert "made 3 cells blank" in clustering.notes[0]


def test_a_code_is_left_out_of_the_profile_of_a_column_that_is_no_feature():
    clustering, _ = prepared(features=["b", "c"], missing_codes={"a": [-1, 99]})
    assert profiles(clustering, ["a"])[0].lines[0].overall == 3


def test_an_empty_box_is_a_no_unless_the_question_was_not_asked():
    clustering, _ = prepared(features=["b", "c", "bus", "car"], tick_boxes=["bus", "car"])
    np.testing.assert_array_equal(clustering.columns.values("bus").numbers, [1, 0, 1, np.nan, 0, 1])
    assert clustering.centers["bus"][1] == "yes"
    with pytest.raises(InputError, match="“pet” holds more"):
        prepared(features=["b", "pet"], tick_boxes=["pet"])
    alone, _ = prepared(features=["b", "bus"], tick_boxes=["bus", "car"])
    np.testing.assert_array_equal(alone.columns.values("bus").numbers, [1, 0, 1, 0, 0, 1])


def test_a_row_is_centred_on_the_answers_that_it_has():
    names = ["a", "b", "c"]
    _, X = prepared(features=names, center_rows=names, missing_codes={"a": [-1, 99]})
    np.testing.assert_allclose(X[[0, 2]], [[-1, 1, 0], [np.nan, 1, -1]])
    with pytest.raises(InputError, match="cannot be centred on “pet”"):
        prepared(features=["a", "pet"], center_rows=["a", "pet"])


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_the_fit_the_model_and_the_query_agree(database, metric):
    frame = shopper_survey(150, np.random.default_rng(1))
    frame["pet"] = np.resize(["cat", "dog", "Refused", "dog"], len(frame))
    frame[BOXES[0]] = frame[BOXES[0]].map({"Yes": 1.0})
    ratings = RATINGS[::2]
    settings = Settings(
        (*ratings, *BOXES, "pet"),
        k=4,
        metric=metric,
        weight="weight",
        missing_codes=dict.fromkeys(ratings, -1) | {"pet": "refused"},
        tick_boxes=[BOXES],
        center_rows=ratings,
    )
    clustering = cluster_table(frame, settings)
    expected = clustering.rows["cluster"].fillna(0).tolist()
    model = load_model(clustering.model.to_json().encode())
    assert model.assign(frame)["cluster"].fillna(0).tolist() == expected
    assert restore(model, frame).settings == settings
    assert database.clusters(model, frame) == expected
