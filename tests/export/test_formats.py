import io
import runpy
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, read_table
from kmeans_core.cli import main
from kmeans_core.export.formats import FORMATS
from kmeans_core.export.method import feature_treatments, method
from tests.cli.running import run_cluster
from tests.export.files import saved_parquet

ROW_COUNT = 40
FRAME = pd.DataFrame(
    {
        "x": np.where(np.arange(ROW_COUNT) % 9, np.arange(ROW_COUNT) ** 2.0, np.nan),
        "y": np.arange(ROW_COUNT) % 7 * 1.5,
        "size": ["low", "high", "mid", "high"] * 10,
        "day": pd.date_range("2020-01-01", periods=ROW_COUNT),
        "flag": pd.array([True, False, None, True] * 10, "boolean"),
        "same": 1.0,
        "tick": ["Yes", None] * 20,
        "cluster": range(1, ROW_COUNT + 1),
    }
)
BASE = Settings(["x", "y", "size"])
CHANGES = {
    "features": ["x", "y", "size", "day", "flag", "same"],
    "labels": ["cluster"],
    "k": 1,
    "init": "random",
    "metric": "cosine",
    "seed": 5,
    "scale": "robust",
    "center": "median",
    "search": False,
    "max_iter": 7,
    "tol": 0.01,
    "start_rows": [1],
    "log": ["x"],
    "cap": ["x"],
    "importance": {"y": 2},
    "orders": {"size": ["low", "mid", "high"]},
    "weight": "cluster",
    "missing": "drop",
    "set_aside": [2],
    "min_size": 0.04,
    "max_size": 900,
}


# These need others beside them, or cannot go with all of the above at once.
ALONE = {
    "bring_back": {"bring_back": [3]},
    "filters": {"filters": [("y", "above", 1)]},
    "roll_up": {"features": ["Total y"], "roll_up": {"per": "cluster", "amount": "y"}},
    "amounts": {"amounts": ["y"]},
    "add_amounts": {"amounts": ["x", "y"], "add_amounts": True},
    "outcomes": {"outcomes": ["flag"]},
    "edits": {"edits": [("merge", [1, 2])]},
    "numbering": {"numbering": [2, 1, 3]},
    "missing_codes": {"missing_codes": {"y": ["9"]}},
    "tick_boxes": {"features": ["x", "y", "size", "tick"], "tick_boxes": [["tick"]]},
    "center_rows": {"center_rows": ["x", "y"]},
    "feature_codes": {"feature_codes": ["9"]},
    "ages": {"ages": [("Age", "day", "2024-12-31")]},
    "divide_by": {"divide_by": {"x": "y"}},
    "curve": {"curve": ["x", "y"]},
    "place": {"features": ["y", "cluster"], "place": ["y", "cluster"]},
    "ignore": {"ignore": ["day"]},
    "titles": {"titles": {"x": "Spend"}},
    "title": {"title": "Our shoppers"},
    "row_name": {"row_name": "shoppers"},
    "value_labels": {"value_labels": {"size": {"low": "Small"}}},
    "outcome_levels": {"outcomes": ["size"], "outcome_levels": {"size": "mid"}},
}


def described(settings):
    """What the workbook's Method sheet holds. To write one for each setting would be slow."""
    clustering = cluster_table(FRAME, settings)
    return method(clustering) | feature_treatments(clustering) | {"Outcome": ""}


@pytest.mark.parametrize("name", [*CHANGES, *ALONE])
def test_the_method_shows_every_setting(name):
    changed = replace(BASE, **ALONE.get(name) or {name: CHANGES[name]})
    before = BASE if name == "roll_up" else replace(changed, **{name: getattr(BASE, name)})
    assert described(changed) != described(before)


def test_every_setting_that_bears_on_the_clusters_is_among_those():
    others = {field.name for field in fields(Settings)} - set(CHANGES) - set(ALONE)
    assert others == {"confirmed", "typing_columns", "typing_required", "typing_excluded"}


@pytest.mark.parametrize("changes", [CHANGES, {**CHANGES, "k": 15, "metric": "manhattan"}])
@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form.name)
def test_every_format_carries_the_analysts_names_whatever_the_settings(form, changes):
    clustering = cluster_table(FRAME, replace(BASE, **changes)).renamed({1: "Regulars"})
    if form.name == "typing-tool" and clustering.k == 1:
        with pytest.raises(InputError, match="k is 1"):
            form.data(clustering)
        return
    data = form.data(clustering)
    if sheet := {"workbook": "Rows", "typing-tool": "Points"}.get(form.name):
        data = pd.read_excel(io.BytesIO(data), sheet, engine="openpyxl").to_csv().encode()
    if form.name == "slides":
        data = zipfile.ZipFile(io.BytesIO(data)).read("ppt/slides/slide3.xml")
    assert (b"SELECT" if form.name == "sql" else b"Regulars") in data


def test_parquet_holds_the_typed_rows():
    clustering = cluster_table(FRAME, replace(BASE, missing="drop"))
    found = pd.read_parquet(io.BytesIO(saved_parquet(clustering)))
    pd.testing.assert_frame_equal(found, clustering.rows)


def test_the_sql_keeps_an_earlier_cluster_column_under_another_name():
    frame = pd.DataFrame({"x": [1.0, 2, 9], "Cluster": [7, 7, 8]})
    flags = ["--features", "x", "-k", 2, "--sql", "q.sql", "--sql-dialect", "sqlite"]
    query = run_cluster(frame, *flags).files["q.sql"]
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("my_table", database, index=False)
        found = pd.read_sql(query.decode(), database)
    assert found.to_dict("list") == {
        "x": [1, 2, 9],
        "Cluster_previous": [7, 7, 8],
        "cluster": [1, 1, 2],
    }


def test_the_script_repeats_the_settings_that_hold_tuples_and_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("in.csv", index=False)
    settings = replace(
        BASE,
        **ALONE["ages"] | ALONE["feature_codes"],
        filters=[("y", "above", "1")],
        value_labels={"size": {"low": "Small"}},
        outcomes=["size"],
        outcome_levels={"size": "mid"},
        typing_required=["x"],
    )
    flags = (
        "--features x y size --labels -k 3 --plain --age Age day 2024-12-31 --filter y above 1"
        " --feature-codes 9 --value-label size low Small --outcomes size --outcome-level size mid"
        " --typing-require x --merge 1 2 -o o.csv --snippet s.py"
    )
    assert main(["cluster", "in.csv", *flags.split()]) == 0
    clustering = cluster_table(read_table("in.csv"), settings).merged(1, 2)
    assert runpy.run_path("s.py")["clustering"].settings == clustering.settings
