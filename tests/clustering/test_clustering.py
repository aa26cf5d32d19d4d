from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_core import InputError, Settings, cluster_table
from kmeans_core.engine import METRICS
from tests.clustering.examples import DOG_SETTINGS, dog_table

WORKED_LABELS = [2, 1, 2, 0, 1, 2, 2, 0, 2, 2, 1]
BULLMASTIFF, CHIHUAHUA, BOSTON_TERRIER = 3, 4, 1


def mixed(rows=90, seed=0, blank=0.1):
    random = np.random.default_rng(seed)
    group = random.integers(0, 3, rows)
    frame = pd.DataFrame(
        {
            "a": (random.normal(5 + 3 * group, 1)).round(),
            "b": random.lognormal(group % 2, 0.5).round(1),
            "c": np.array(["x", "Y ", "y", "z"])[group + random.integers(0, 2, rows)],
            "d": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 3, rows), "D"),
        }
    )
    return frame.mask(random.random(frame.shape) < blank).assign(w=random.random(rows))


def test_the_dog_sample_shows_the_worked_example():
    clustering = cluster_table(dog_table(), DOG_SETTINGS)
    assert clustering.rows["cluster"].tolist() == [3 - label for label in WORKED_LABELS]
    assert clustering.fit.cost == pytest.approx(168.667, abs=1e-3)
    np.testing.assert_allclose(
        clustering.centers, [[21, 57.167], [10, 11.667], [29.5, 140]], atol=1e-3
    )
    assert clustering.rows["cluster_distance"][BULLMASTIFF] == pytest.approx(22.5)


@pytest.mark.parametrize(
    ("start", "updates"),
    [
        ({"init": "farthest", "start_rows": [BULLMASTIFF]}, 1),
        ({"start_rows": [BULLMASTIFF, CHIHUAHUA, BOSTON_TERRIER]}, 3),
        ({"init": np.array([[27, 120], [8, 8], [16, 20]])}, 3),
    ],
)
def test_both_worked_starts_can_be_asked_for(start, updates):
    clustering = cluster_table(dog_table(), replace(DOG_SETTINGS, search=False, **start))
    assert (clustering.fit.n_iter, clustering.counts.tolist()) == (updates, [6, 3, 2])


def test_a_label_never_enters_a_distance():
    frame = mixed()
    plain = cluster_table(frame, Settings(["a", "b"]))
    assert cluster_table(frame, Settings(["a", "b"], ["w", "c"])).rows.equals(plain.rows)


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from(METRICS), st.booleans(), st.sampled_from([None, "w"]))
def test_the_order_of_rows_changes_no_cluster(seed, metric, search, weight):
    frame = mixed(seed=seed)
    shuffled = frame.sample(frac=1, random_state=seed)
    chosen = Settings(list("abcd"), k=4, metric=metric, search=search, weight=weight, log=["b"])
    one, other = cluster_table(frame, chosen), cluster_table(shuffled, chosen)
    pd.testing.assert_frame_equal(other.rows, one.rows.loc[shuffled.index], check_exact=True)
    assert (np.diff(one.sizes) <= 1e-9).all()


def test_a_weight_column_is_copies_in_the_fit_and_the_sizes():
    frame = mixed(blank=0).assign(w=np.arange(90) % 3 + 1)
    weighted = cluster_table(frame, Settings(list("abc"), weight="w"))
    copied = cluster_table(frame.loc[frame.index.repeat(frame["w"])], Settings(list("abc")))
    pd.testing.assert_frame_equal(weighted.centers, copied.centers)
    assert weighted.sizes.tolist() == copied.sizes.tolist()
    assert weighted.counts.sum() == 90


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_row_with_blanks_joins_the_rows_that_it_resembles(metric):
    random = np.random.default_rng(0)
    level = np.repeat([1.0, 30.0], [80, 20])
    frame = pd.DataFrame(level[:, None] + random.normal(size=(100, 8)), columns=list("abcdefgh"))
    frame.iloc[90:, :4] = np.nan  # Median filling would leave these halfway to the large group.
    clustering = cluster_table(frame, Settings(list(frame), k=2, metric=metric))
    assert clustering.rows["cluster"].tolist() == [1] * 80 + [2] * 20
    assert clustering.rows["cluster_note"][99] == "4 blank features"
    assert "10 rows with blanks" in clustering.notes[0]
    settled = list(clustering.matrix.pipeline.decode(clustering.fit.centers).values())
    np.testing.assert_allclose(np.transpose(settled), clustering.centers, atol=1e-6)


def test_every_row_comes_back_in_order_with_its_reason():
    frame = pd.DataFrame(
        {"a": [1, None, 2, 9, 50, 10], "b": [1, None, None, 9, 50, 10], "c": [1, 5, 2, 9, 50, 10]}
    )
    chosen = Settings(list("abc"), k=2, set_aside=[4])
    rows = cluster_table(frame, chosen).rows
    pd.testing.assert_frame_equal(rows[list("abc")], frame)
    assert rows["cluster"].isna().tolist() == [False, True, False, False, True, False]
    assert "more than half" in rows["cluster_note"][1]
    assert "set aside" in rows["cluster_note"][4]
    strict = cluster_table(frame, replace(chosen, missing="drop")).rows
    assert strict["cluster_note"][2] == "left out: a feature is blank"


def test_an_earlier_result_is_kept_beside_the_new_one():
    once = cluster_table(dog_table(), DOG_SETTINGS).rows
    twice = cluster_table(once, replace(DOG_SETTINGS, k=2)).rows
    assert twice["cluster_previous"].tolist() == once["cluster"].tolist()
    assert twice["cluster"].max() == 2


def test_centres_are_in_original_units_for_every_type():
    frame = pd.DataFrame(
        {
            "n": [1, 3, 101, 103, 105],
            "c": ["a", "a", "b", "B", "b"],
            "t": [True, True, False, False, False],
            "d": pd.to_datetime(["2020-01-01", "2020-01-03", *["2021-05-05"] * 3]),
        }
    )
    centers = cluster_table(frame, Settings(list(frame), k=2, log=["n"])).centers
    assert centers.loc[2].tolist() == [2, "a", True, pd.Timestamp("2020-01-02")]
    assert centers.loc[1].tolist() == [103, "b", False, pd.Timestamp("2021-05-05")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": []}, "at least one feature"),
        ({"features": ["wieght (pounds)"]}, "Did you mean “weight"),
        ({"labels": ["height (inches)"]}, "both a feature and a label"),
        ({"k": 0}, "k must be"),
        ({"k": 501}, "limit of 500"),
        ({"k": 12}, "11"),
        ({"metric": "l3"}, "Unknown metric"),
        ({"scale": "z"}, "Unknown scale"),
        ({"tol": -1}, "tol must"),
        ({"importance": {"breed": 0}}, "above 0"),
        ({"start_rows": [1, 2, 3, 4]}, "4 start rows"),
        ({"start_rows": [1], "set_aside": [1]}, "cannot be a start row"),
        ({"set_aside": [11]}, "no row 12"),
        ({"init": [[1, 2]]}, "3 rows of 2"),
    ],
)
def test_bad_settings_are_refused_by_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        cluster_table(dog_table(), replace(DOG_SETTINGS, **options))


def test_only_the_rows_that_were_chosen_are_set_aside():
    frame = pd.DataFrame({"who": list("abbbcd"), "x": [1, 1, 1, 1, 8, 9]})
    clustering = cluster_table(frame, Settings(["x"], k=2, set_aside=[1]))
    for rows in (clustering.rows, clustering.model.assign(frame)):
        assert rows["cluster"].fillna(0).tolist() == [1, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("seed", range(3))
def test_rows_of_no_weight_change_nothing_even_with_blanks(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(100, 3)), columns=list("abc"))
    frame = frame.assign(a=frame["a"].mask(frame.index % 7 == 0), w=random.integers(0, 3, 100))
    chosen, counted = Settings(list("abc"), k=4, weight="w", search=False), frame["w"] > 0
    whole, part = (cluster_table(rows, chosen).rows for rows in (frame, frame[counted]))
    assert whole["cluster"][counted].tolist() == part["cluster"].tolist()


@pytest.mark.parametrize("options", [{"set_aside": [0]}, {"weight": "w"}])
def test_a_feature_that_varies_only_in_rows_that_do_not_count_is_constant(options):
    frame = pd.DataFrame({"a": range(9), "c": [1e6] + [14.62] * 8, "w": [0] + [1] * 8})
    clustering = cluster_table(frame, Settings(["a", "c"], k=2, **options))
    assert (list(clustering.centers), "“c” is constant" in clustering.warnings[0]) == (["a"], True)


def test_a_dataframe_comes_back_with_its_own_labels_and_types():
    frame = pd.DataFrame(
        {
            0: [1, 2, 1, 1],
            1: [1.0, 2.0, 9.0, np.inf],
            2: pd.array([123456789012345, None, 3, 4], "Int64"),
            3: pd.Categorical(list("abab")),
            4: pd.date_range("2024-01-01", periods=4, tz="Asia/Tokyo"),
        }
    ).set_axis(list("wxyz"))
    clustering = cluster_table(frame, Settings([1], labels=None, k=2, weight=0))
    pd.testing.assert_frame_equal(clustering.rows[list(frame)], frame, check_column_type=False)
    assert "1 infinite value" in clustering.warnings[0]


@pytest.mark.parametrize("options", [{"start_rows": 3}, {"importance": ["a"]}, {"seed": 2**60}])
def test_settings_of_the_wrong_shape_are_refused(options):
    with pytest.raises(InputError):
        Settings(["a"], **options)
