import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from kmeans_core import InputError, Settings, cluster_table


def prepared(frame, features=None, **options):
    frame = pd.DataFrame(frame)
    return cluster_table(frame, Settings(features or list(frame), k=1, **options))


def by_row(clustering):
    """Each row's coordinates."""
    return clustering.matrix.X[clustering.matrix.row_points]


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)],
)
def test_scaling_agrees_with_scikit_learn(scale, scaler):
    X = np.random.default_rng(0).integers(0, 9, (101, 2)) * [1.0, 1000.0]
    found = by_row(prepared({"a": X[:, 0], "b": X[:, 1]}, scale=scale))
    np.testing.assert_allclose(found, scaler().fit_transform(X), atol=1e-12)


def test_robust_scaling_copes_with_an_interquartile_range_of_zero():
    small, large = (prepared({"a": [0] * 17 + [u, 2 * u, 5 * u]}, scale="robust") for u in (1, 1e6))
    np.testing.assert_allclose(by_row(small), by_row(large))
    assert 1 < by_row(small).max() < 10


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
def test_cosine_is_never_centred(scale):
    assert (
        by_row(prepared({"a": [0, 5, 9], "b": [3, 0, 4]}, metric="cosine", scale=scale))[0, 0] == 0
    )


def test_the_log_keeps_order_over_zeros_and_negatives_in_any_unit():
    amounts = np.array([-500, -3, 0, 0, 2, 40, 900, 1e6])
    dollars, cents = (by_row(prepared({"a": amounts * u}, log=["a"]))[:, 0] for u in (1, 100))
    assert (np.diff(dollars) >= 0).all()
    assert dollars[-1] - dollars[-2] < 3 * (dollars[-2] - dollars[-3])
    np.testing.assert_allclose(dollars, cents)


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
@pytest.mark.parametrize(
    ("metric", "cost"), [("euclidean", "sqeuclidean"), ("manhattan", "cityblock")]
)
@pytest.mark.parametrize("importance", [1, 3])
def test_a_category_counts_as_one_number_times_its_importance(scale, metric, cost, importance):
    random = np.random.default_rng(0)
    frame = {
        "a": random.gamma(2, 50, 200),
        "c": random.choice(list("wxyz"), 200, p=[0.6, 0.2, 0.1, 0.1]),
    }
    X = by_row(prepared(frame, metric=metric, scale=scale, importance={"c": importance}))
    number, category = (cdist(part, part, cost).mean() for part in (X[:, :1], X[:, 1:]))
    assert category == pytest.approx(importance * number)


def test_case_and_padding_make_no_new_category():
    clustering = prepared({"c": ["Red", " red ", "RED", "Red", "blue", "Blue ", "blue"]})
    assert clustering.model.pipeline.coordinates == ("c: Red", "c: blue")
    assert sorted(clustering.matrix.weights) == [3, 4]


def test_rare_levels_are_pooled_and_counted():
    clustering = prepared({"c": ["a"] * 200 + ["b"] * 100 + ["x", "y", "z"]})
    assert clustering.model.pipeline.coordinates == ("c: a", "c: b", "c: (rare values)")
    assert "3 rare values" in clustering.notes[0]


def test_ordered_answers_are_evenly_spaced_and_others_blank():
    frame = {"q": ["high", "LOW", "mid", "unsure"], "a": [1, 2, 3, 4]}
    clustering = prepared(frame, scale="none", orders={"q": ["low", "mid", "high"]})
    np.testing.assert_array_equal(by_row(clustering)[:, 0], [3, 1, 2, np.nan])
    assert "unsure" in clustering.notes[0]


def test_dates_count_as_days():
    dates = pd.to_datetime(["1970-01-02 00:00", "1970-01-11 12:00", "1969-12-31 00:00"])
    assert by_row(prepared({"d": dates}, scale="none"))[:, 0].tolist() == [1, 10.5, -1]


def test_a_constant_is_named_and_left_out_but_a_tiny_column_is_not():
    clustering = prepared({"fee": [14.62] * 1000, "tiny": np.linspace(1, 2, 1000) * 1e-200})
    assert clustering.model.pipeline.coordinates == ("tiny",)
    assert "“fee” is constant" in clustering.warnings[0]
    assert by_row(clustering).std() == pytest.approx(1)


def test_an_id_and_a_dominant_feature_draw_warnings():
    frame = {"CustomerID": np.arange(100) * 50, "score": np.arange(100) % 7 / 10}
    assert [
        ("an id" in w, "of the distance" in w) for w in prepared(frame, scale="none").warnings
    ] == [
        (True, False),
        (False, True),
    ]
    assert len(prepared(frame).warnings) == 1


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        ({"a": [1, 1]}, {}, "constant"),
        ({"a": [f"v{i}" for i in range(1500)]}, {}, "1,000 different values"),
        ({"a": [1, 2], "w": [1, -2]}, {"features": ["a"], "weight": "w"}, "-2 in row 2"),
        ({"a": [1, 2], "w": [0, 0]}, {"features": ["a"], "weight": "w"}, "weight is zero"),
        ({"a": [1, 2], "w": ["x", "y"]}, {"features": ["a"], "weight": "w"}, "must hold numbers"),
        (
            {"a": [1, 2, None, None], "b": [None, None, 1, 2]},
            {"missing": "drop"},
            "4 rows left out",
        ),
    ],
)
def test_refusals_name_the_cause(frame, options, cause):
    with pytest.raises(InputError, match=cause):
        prepared(frame, **options)


def test_too_many_values_in_text_features_are_refused():
    texts = {f"c{n}": [f"v{row % 49}" for row in range(50)] for n in range(204)}
    with pytest.raises(InputError, match=r"hold 10,046 different values.*“b” has the most, 50"):
        prepared(texts | {"b": [f"v{row}" for row in range(50)]})
