"""What a curve, a place and a rate mean to the distance, in the fit and in SQL."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model

PLACE = Settings(["lat", "lon"], k=2, place=["lat", "lon"])


def groups(clustering):
    labels = clustering.rows["cluster"].fillna(0)
    return pd.factorize(labels)[0].tolist()


def test_a_rate_takes_size_out_and_a_zero_divisor_gives_a_blank(database):
    minutes = np.array([1, 10, 100, 1, 10, 100, 0])
    frame = pd.DataFrame({"minutes": minutes, "points": minutes * [1, 1, 1, 3, 3, 3, 0] + 0.0})
    frame.loc[6, "points"] = 5
    settings = Settings(["points"], k=2, divide_by={"points": "minutes"}, amounts=["points"])
    clustering = cluster_table(frame, settings)
    assert groups(clustering) == [0, 0, 0, 1, 1, 1, 2]
    assert pd.isna(clustering.rows["cluster"][6])
    assert "“minutes” is 0 in 1 row, whose rates are blank." in clustering.notes
    assert sorted(clustering.centers["points"]) == [1, 3]
    assert all("oints per minutes" in name for name in clustering.names)
    assert clustering.rows["points"].equals(frame["points"])
    assert sorted(clustering.valuation.totals[0].values) == [111, 333]
    model = load_model(clustering.model.to_json().encode())
    assert database.clusters(model, frame) == clustering.rows["cluster"].fillna(0).tolist()
    with pytest.raises(InputError, match="minutes"):
        model.assign(frame[["points"]])


@pytest.mark.parametrize("is_below_zero", [False, True])
def test_a_curve_is_compared_by_its_shape(database, is_below_zero):
    shapes = np.array([[1, 1, 1, 3], [3, 1, 1, 1], [1, 1, 1, 1]]).repeat(3, axis=0)
    levels = np.tile([1, 20, 400], 3)[:, None]
    frame = pd.DataFrame(shapes - levels if is_below_zero else shapes * levels, columns=[*"abcd"])
    frame.loc[9] = 0
    frame.loc[10] = [np.nan, 7, 7, 7]
    clustering = cluster_table(frame, Settings([*"abcd"], k=3, curve=[*"abcd"]))
    assert groups(clustering) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2]
    assert database.clusters(clustering.model, frame) == clustering.rows["cluster"].tolist()


@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        ([-17, -17, -17, -17], [179.9, -179.9, 170, 170.2]),  # across the date line
        ([89.9, 89.9, 85, 85], [0, 180, 10, 11]),  # over the pole
        ([40, 40.1, -40, -40.1], [0, 0.1, 180, -179.9]),  # at opposite ends of the Earth
    ],
)
def test_near_places_share_a_cluster(database, lat, lon):
    frame = pd.DataFrame({"lat": [*lat, 10, 999], "lon": [*lon, np.nan, 0]})
    clustering = cluster_table(frame, PLACE)
    assert groups(clustering) == [0, 0, 1, 1, 2, 2]
    assert clustering.rows["cluster"][4:].isna().all()
    assert clustering.rows["cluster_distance"].max() < 12
    expected = clustering.rows["cluster"].fillna(0).tolist()
    assert database.clusters(clustering.model, frame) == expected


def test_distance_is_in_kilometres():
    london_and_paris = pd.DataFrame({"lat": [51.5074, 48.8566], "lon": [-0.1278, 2.3522]})
    rows = cluster_table(london_and_paris, PLACE).rows
    assert rows["cluster_margin"].tolist() == pytest.approx([343.5, 343.5], abs=0.2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"place": ["lon", "lat"]}, "A latitude comes first"),
        ({"place": ["lat"]}, "two columns"),
        ({"features": ["lat"]}, "add “lon” to the features"),
        ({"metric": "cosine"}, "compared in kilometres"),
        ({"cap": ["lat"]}, "takes no log, cap"),
        ({"place": (), "divide_by": {"lat": "town"}}, "A rate takes numbers"),
        ({"place": (), "divide_by": {"lat": "lat"}}, "by itself"),
        ({"place": (), "curve": ["lat"]}, "two or more"),
    ],
)
def test_what_makes_no_sense_is_refused(changes, message):
    frame = pd.DataFrame({"lat": [38, 39, 40], "lon": [-121, -122, -120], "town": [*"abc"]})
    with pytest.raises(InputError, match=message):
        cluster_table(frame, replace(PLACE, **changes))
