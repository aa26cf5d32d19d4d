import codecs
import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_core import Settings, cluster_table, read_table, suggest_settings
from kmeans_core.export.row_files import frame_csv
from kmeans_core.tables.table import Source
from tests.cli.running import run_cluster
from tests.export.files import saved_csv

ADDED_COLUMNS = ["cluster", "cluster_name", "cluster_distance"]
ADDED_COLUMNS += ["cluster_second", "cluster_margin", "cluster_note"]
AS_SAVED = """code,town,share,income,change,joined
007,"Bath, Avon",58.1%,"$1,200.50",-2,2021-03-04
012,Ely,12.0%,$900.00,+3,2021-05-06
030,"The ""Wash"" flats",7.5%,"$15,000.00",-0.50,2022-01-31
045,NA,,,,
"""
GERMAN = "Ort;Fläche;Einwohner\nKöln;405,02;1.084.831\nUlm;118,69;128.928\nHof;58,02;46.656\n"


def clustered(data, **changes):
    table = read_table(data if isinstance(data, bytes) else data.encode())
    return cluster_table(table, replace(suggest_settings(table), **{"k": 2, **changes}))


def workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def parsed(data, separator=","):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator))


def plain(data, *flags):
    """The rows for a program, as the command prints them."""
    return run_cluster(data, "-k", 2, *flags).printed


def centers_csv(data, *flags):
    return run_cluster(data, *flags, "--centers-csv", "c.csv").files["c.csv"]


def test_cells_stay_as_they_were_written_and_the_added_columns_follow():
    clustering = clustered(AS_SAVED)
    data = saved_csv(clustering)
    for line, original in zip(data.decode().splitlines(), AS_SAVED.splitlines(), strict=True):
        assert line.startswith(original + ",")
    found = pd.read_csv(io.BytesIO(data))
    for name in ADDED_COLUMNS:
        assert found[name].dropna().tolist() == clustering.rows[name].dropna().tolist()
    assert found["cluster_note"][3].startswith("left out")


def test_a_german_file_goes_back_with_semicolons_decimal_commas_and_readable_accents():
    clustering = clustered(GERMAN.encode("cp1252"))
    data = saved_csv(clustering)
    assert data.startswith(codecs.BOM_UTF8)
    _, cologne, ulm, _ = parsed(data, ";")
    assert cologne[:3] == ["Köln", "405,02", "1.084.831"]
    assert ulm[5] == repr(float(clustering.rows["cluster_distance"][1])).replace(".", ",")
    centers = centers_csv(GERMAN.encode("cp1252"), "-k", 2)
    assert parsed(centers, ";")[2][2:] == ["1", "405,02", "1084831"]


def test_plain_output_has_commas_and_decimal_points_throughout():
    data = plain(GERMAN.encode("cp1252"))
    assert data.startswith("Ort,Fläche,Einwohner,cluster,".encode())
    frame = pd.read_csv(io.BytesIO(data))
    assert frame["Fläche"].tolist() == [405.02, 118.69, 58.02]
    assert frame["Einwohner"].tolist() == [1084831, 128928, 46656]
    assert frame["cluster_distance"].dtype == float


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"a,b\nx,1.25\ny,1.75\n", b"1,x;y,2,1.5"),
        (b'a,b\nx,"1,25"\ny,"1,75"\n', b'1,x;y,2,"1,5"'),
        (b"a;b\nx;1.25\ny;1.75\n", b'1;"x;y";2;1.5'),
        ("a\tb\nx\t1,25\ny\t1,75\n".encode("utf-16"), b'1;"x;y";2;1,5'),
        (b"a b\nx 1.25\ny 1.75\n", b"1,x;y,2,1.5"),
        (workbook(pd.DataFrame({"a": ["x", "y"], "b": [1.25, 1.75]})), b"1,x;y,2,1.5"),
    ],
    ids=["commas", "commas twice", "semicolons", "tabs", "spaces", "workbook"],
)
def test_the_dialect_is_one_that_excel_opens(source, expected):
    header = expected[1:2].join([b"cluster", b"cluster_name", b"cluster_rows", b"b"])
    data = centers_csv(source, "--features", "b", "-k", 1, "--name", 1, "x;y")
    assert data == header + b"\n" + expected + b"\n"


@pytest.mark.parametrize(
    ("first", "label", "name", "marked"),
    [("a", "x", "n", False), ("ID", "x", "n", True), ("é", "x", "n", True),
     ("a", "水", "n", True), ("a", "x", "Größe", True)],
)  # fmt: skip
def test_the_byte_order_mark_is_written_only_where_excel_needs_it(first, label, name, marked):
    frame = pd.DataFrame({first: [1.0, 2.0], "label": ["y", label]})
    clustering = cluster_table(frame, Settings([first], k=1)).renamed({1: name})
    assert saved_csv(clustering).startswith(codecs.BOM_UTF8) is marked


def test_text_is_never_a_formula_and_numbers_stay_numbers():
    labels = ["=1+1", "@x", "+x", "-1+1", "\t=1", "-2", "-", "'=kept"]
    frame = pd.DataFrame({"=name": labels, "x": np.arange(-4.0, 4.0)})
    clustering = cluster_table(frame, Settings(["x"], k=1)).renamed({1: "=cmd"})
    header, *rows = parsed(saved_csv(clustering))
    assert header[0] == "'=name"
    assert [row[0] for row in rows] == [
        *("'=1+1", "'@x", "'+x", "'-1+1", "'\t=1", "-2", "-", "''=kept")
    ]
    assert rows[0][1:4] == ["-4", "1", "'=cmd"]
    centers = centers_csv(frame, "--features", "x", "-k", 1, "--name", 1, "=cmd")
    assert parsed(centers)[1] == ["1", "'=cmd", "8", "-0.5"]


def test_a_stray_formula_among_numbers_is_guarded():
    lines = ["x,y", *(f"-{row}.5,{row}.25" for row in range(60)), "=SUM(1),3.5"]
    table = read_table("\n".join(lines).encode(), types={"x": "number"})
    clustering = cluster_table(table, Settings(["x", "y"]))
    for data in (saved_csv(clustering), plain("\n".join(lines), "--type", "x", "number")):
        assert [row[0] for row in parsed(data)[-2:]] == ["-59.5", "'=SUM(1)"]


def test_every_type_of_a_frame_is_written():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2020-01-02 00:00:00", "2020-01-03 04:05:00", None]),
            "flag": pd.array([True, False, None], "boolean"),
            "mixed": [1, "=a", None],
            "level": pd.Categorical(["a", "b,c", None]),
            "nothing": None,
        }
    )
    assert frame_csv(frame, Source("dataframe")).decode().splitlines()[1:] == [
        "2020-01-02,true,1,a,",
        '2020-01-03 04:05:00,false,\'=a,"b,c",',
        ",,,,",
    ]
    assert frame_csv(frame.head(0), Source("dataframe")) == b"day,flag,mixed,level,nothing\n"


@pytest.mark.parametrize("text", [AS_SAVED, GERMAN, "n,x,y\n=1+1,1.5,2\n@x,-2,3.5\n-a,8,9\n"])
def test_an_export_reads_back_as_the_same_table_with_the_same_first_guess(text):
    clustering = clustered(text)
    table = clustering.table
    for data in (saved_csv(clustering), plain(text)):
        again = read_table(data)
        pd.testing.assert_frame_equal(again.frame[table.frame.columns], table.frame)
        assert suggest_settings(again) == suggest_settings(table)
    header = parsed(plain(data))[0]
    assert header[-12:] == [*(f"{name}_previous" for name in ADDED_COLUMNS), *ADDED_COLUMNS]


def test_a_long_table_keeps_its_order_and_its_odd_cells():
    frame = pd.DataFrame({"x": np.arange(130_000), "t": "a"})
    frame.loc[[3, 129_999], "t"] = ["'x", 'y,"z"']
    data = saved_csv(cluster_table(frame, Settings(["x"], k=1)))
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(data))[["x", "t"]], frame)


@settings(max_examples=60)
@given(
    st.lists(st.text("a1,;\"'\r\n\t=-@ é", max_size=5), min_size=1, max_size=8),
    st.sampled_from(",;"),
)
def test_any_text_survives_the_standard_parser(texts, separator):
    data = frame_csv(pd.DataFrame({"t": texts, "n": 1}), Source("text", separator=separator))
    for (found, number), text in zip(parsed(data, separator)[1:], texts, strict=True):
        assert found in (text, f"'{text}")
        assert not found.startswith(("=", "@", "\t", "\r", "-a"))
        assert number == "1"
