"""Parquet, SPSS and Stata: files that bring their own types."""

import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model, read_table
from tests.reading.files import parquet

AGREE = {1: "Disagree", 2: "Unsure", 3: "Agree"}


@pytest.mark.parametrize("group_rows", [1, 9])
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([Decimal(10**18 + 1)], pa.decimal128(38, 0)), str(10**18 + 1)),
        (pa.array([Decimal("0.00000001")], pa.decimal256(50, 18)), 1e-8),
        (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
        (pa.array([40_000_000_001]), 40_000_000_001),
        (pa.array([np.float16(0.5)]), 0.5),
        (pa.array([date(9999, 12, 31)]), pd.Timestamp("9999-12-31")),
        (pa.array([2**31 - 1], pa.date32()), None),
        (pa.array([2**63 - 1], pa.timestamp("us")), None),
        (pa.array([0], pa.timestamp("s", "Mars/Olympus")), pd.Timestamp("1970-01-01")),
        (pa.array([time(9, 30)]), "09:30:00"),
        (pa.array([timedelta(minutes=2)]), 120),
        (pa.array([["red", "new"]]), "['red', 'new']"),
        (pa.array([{"a": "x", "b": ["y"]}]), "{'a': 'x', 'b': ['y']}"),
        (pa.array([[("k", "v")]], pa.map_(pa.string(), pa.string())), "[('k', 'v')]"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
        (pa.array(['{"a": 1}'], pa.json_()), '{"a": 1}'),
        (pa.array([b"\xff"]), "b'\\xff'"),
        (pa.array([None]), None),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_every_parquet_type_is_read_and_kept(values, column, expected, group_rows):
    column = pa.concat_arrays([column, pa.nulls(1, column.type), column])
    table = read_table(parquet(pa.table({"x": column}), row_group_size=group_rows))
    assert values(table)["x"] == [expected, None, expected]
    assert table.original["x"].null_count == column.null_count


def test_far_days_in_sparks_timestamps():
    far = pa.table({"x": [datetime(9999, 12, 31)]})
    data = parquet(far, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(data).frame["x"][0] == pd.Timestamp("9999-12-31")


@pytest.fixture(params=["sav", "zsav", "dta"])
def survey(request, tmp_path):
    refused = "a" if request.param == "dta" else 9
    frame = pd.DataFrame(
        {
            "q1": [1, 2, 3, refused],
            "q2": [3, 3, 1, 1],
            "region": [1, 2, 2, 3],
            "score": [0, 5, 10, refused],
            "note": ["Zoë", "", "b", "c"],
            "day": [date(2024, 1, 31)] * 4,
        }
    )
    scale = AGREE | {refused: "Refused"}
    options = {
        "column_labels": {"q1": "Tea is good"},
        "variable_value_labels": {
            "q1": scale,
            "q2": scale,
            "region": {1: "North", 2: "South", 3: "East"},
            "score": {0: "Never", 10: "Always"},
        },
    }
    path, missing = tmp_path / "survey", {name: [refused] for name in ("q1", "q2", "score")}
    if request.param == "dta":
        pyreadstat.write_dta(frame, path, missing_user_values=missing, **options)
    else:
        compress = request.param == "zsav"
        pyreadstat.write_sav(frame, path, missing_ranges=missing, compress=compress, **options)
    return path


def test_labels_and_declared_missing_values(survey, values):
    table = read_table(survey)
    assert values(table) == {
        "q1": ["Disagree", "Unsure", "Agree", None],
        "q2": ["Agree", "Agree", "Disagree", "Disagree"],
        "region": ["North", "South", "South", "East"],
        "score": [0, 5, 10, None],
        "note": ["Zoë", None, "b", "c"],
        "day": [pd.Timestamp("2024-01-31")] * 4,
    }
    assert table.orders == dict.fromkeys(["q1", "q2"], tuple(AGREE.values()))
    assert table.variable_labels == {"q1": "Tea is good"}
    assert table.cells["q1"][3].as_py() == "Refused"
    assert "“q1”, “score”" in table.notes[0]
    assert values(read_table(survey, types={"q1": "number"}))["q1"] == [1, 2, 3, None]


def test_a_model_of_labels_places_the_codes_behind_them(survey):
    table = read_table(survey)
    fit = cluster_table(table, Settings(["q1", "q2", "score"], k=2, orders=table.orders))
    refused = ".a" if table.source.format == "dta" else "9"
    codes = f"q1,q2,score\n1,3,0\n2,3,5\n3,1,10\n{refused},1,{refused}\n"
    rows = load_model(fit.model.to_json().encode()).assign(read_table(codes.encode()))
    pd.testing.assert_series_equal(rows["cluster_distance"], fit.rows["cluster_distance"])


def test_names_that_are_labels_stay_out_of_the_model(tmp_path):
    names = {code: f"Person {code}" for code in range(12)}
    frame = pd.DataFrame({"who": list(names), "x": np.arange(12) ** 2})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels={"who": names})
    fit = cluster_table(read_table(tmp_path / "a.dta"), Settings(["x"], ["who"], set_aside=[0]))
    assert fit.rows["who"][3] == "Person 3"
    assert "Person" not in fit.model.to_json()


def test_a_labelled_file_that_is_cut_short(survey):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(survey.read_bytes()[:250])


@pytest.mark.parametrize(
    ("codes", "blank"),
    [
        ([-9, -8, 1, 2, 3], [-9, -8]),
        ([1, 2, 3, 4, 5, 8, 9], [8, 9]),
        ([1, 2, 3, 9999], [9999]),
        ([-2, -1, 0, 1, 2, 99], [99]),
        ([1, 3, 5, 7, 9], []),
    ],
)
def test_a_labelled_code_off_the_scale_is_no_answer(tmp_path, codes, blank):
    labels = {code: f"Answer {code}" for code in codes}
    frame = pd.DataFrame({"a": codes, "b": codes})
    pyreadstat.write_dta(frame, tmp_path / "a", variable_value_labels={"a": labels, "b": labels})
    table = read_table(tmp_path / "a")
    assert frame["a"][table.frame["a"].isna()].tolist() == blank
    assert len(table.orders["a"]) == len(codes) - len(blank)


def test_labelled_codes_beside_a_score_are_blank(tmp_path, values):
    labels = {"x": {-2: "Never heard of it", 100: "Warm", 998: "Refused"}}
    frame = pd.DataFrame({"x": [0, -2, 55, 100, 998]})
    pyreadstat.write_dta(frame, tmp_path / "a", variable_value_labels=labels)
    assert values(read_table(tmp_path / "a"))["x"] == [0, None, 55, 100, None]


def test_what_is_declared_nominal_has_no_order(tmp_path):
    levels = {"a": "nominal", "b": "ordinal"}
    frame, labels = pd.DataFrame({"a": [1, 2, 3], "b": [3, 1, 2]}), {"a": AGREE, "b": AGREE}
    pyreadstat.write_sav(
        frame, tmp_path / "a", variable_value_labels=labels, variable_measure=levels
    )
    table = read_table(tmp_path / "a")
    assert (list(table.orders), table.measurement_levels) == (["b"], levels)


def test_spss_durations_and_missing_dates(tmp_path, values):
    day = (datetime(2024, 1, 1) - datetime(1582, 10, 14)).total_seconds()
    pyreadstat.write_sav(
        pd.DataFrame({"took": [130_000.0, 60], "day": [day, 99], "month": [day, day]}),
        tmp_path / "a",
        variable_format={"took": "TIME8", "day": "DATE11", "month": "MOYR8"},
        missing_ranges={"day": [99]},
    )
    new_year = pd.Timestamp("2024-01-01")
    assert values(read_table(tmp_path / "a")) == {
        "took": [130_000, 60],
        "day": [new_year, None],
        "month": [new_year, new_year],
    }


@pytest.mark.parametrize(
    ("display", "number"),
    [("%tdCCYY-NN-DD", 182), ("%d", 182), ("%tm", 6), ("%tq", 2), ("%tw", 26), ("%tC", 157248e5)],
)
def test_stata_dates_in_any_format(tmp_path, values, display, number):
    options = {"variable_format": {"day": display}, "missing_user_values": {"day": ["a"]}}
    pyreadstat.write_dta(pd.DataFrame({"day": [number, "a"]}), tmp_path / "a", **options)
    assert values(read_table(tmp_path / "a"))["day"] == [pd.Timestamp("1960-07-01"), None]


def test_the_encoding_of_a_stata_file_can_be_set(tmp_path):
    pyreadstat.write_dta(pd.DataFrame({"town": ["Köln"]}), tmp_path / "a", version=13)
    assert read_table(tmp_path / "a", encoding="utf-8").frame["town"][0] == "Köln"


def test_a_stray_byte_in_a_stata_file_asks_for_the_encoding(tmp_path):
    pyreadstat.write_dta(pd.DataFrame({"said": ["don_t"]}), tmp_path / "a")
    data = (tmp_path / "a").read_bytes().replace(b"don_t", b"don\x92t")
    with pytest.raises(InputError, match="Set the encoding"):
        read_table(data)
    assert read_table(data, encoding="cp1252").frame["said"][0] == "don’t"
