"""The snippet, run as its reader would run it, repeats the analysis."""

import ast
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import kmeans_core
from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(file, *flags):
    assert main(["cluster", file, "--plain", "-o", "o.csv", "--snippet", "s.py", *flags]) == 0
    return Path("s.py").read_text("utf-8")


def assert_repeats(code, clustering):
    exec(code, names := {})
    assert names["clustering"].settings == clustering.settings
    pd.testing.assert_frame_equal(
        names["clustering"].rows.iloc[:, -6:], clustering.rows.iloc[:, -6:]
    )
    assert_imports_only_public_names(code)


def assert_imports_only_public_names(code):
    (imports,) = [node for node in ast.parse(code).body if isinstance(node, ast.ImportFrom)]
    assert {alias.name for alias in imports.names} <= set(kmeans_core.__all__)


def test_every_setting_name_and_correction_is_repeated(tuned):
    tuned.table.frame.to_csv("customers.csv", sep=";", decimal=",", index=False)
    overrides = {"decimal": ",", "types": {"visits": "text"}}
    settings = replace(tuned.settings, metric="manhattan", center="mean", seed=3, tol=1e-4)
    clustering = cluster_table(read_table("customers.csv", **overrides), settings)
    flags = (
        "--decimal , --type visits text --labels person -k 4 --no-search --start-rows 6 10"
        " --log spend --importance town 2 --order returns Never Sometimes Often Always"
        " --weight households --set-aside 3 8 --metric manhattan --center mean --seed 3"
        " --tol 1e-4 --name 2 Loyal --amounts"
    )
    code = script("customers.csv", *flags.split(), "--features", *settings.features)
    assert_repeats(code, clustering.renamed({2: "Loyal"}))


def test_quotes_and_line_breaks_stay_text():
    names = ["it's", '"""; raise SystemExit #', "back\\slash\\", "{x} 名"]
    pd.DataFrame(dict.fromkeys(names, (1, 2, 9))).to_parquet("it's\n# a file")
    settings = Settings(names, k=2, init=[[1] * 4, [9] * 4], importance={names[1]: 2})
    clustering = cluster_table(read_table("it's\n# a file"), settings)
    name = "'''\nraise SystemExit"
    flags = ["--features", *names, "--importance", names[1], "2", "--name", "1", name]
    flags += ["--start-center", *"1111", "--start-center", *"9999"]
    assert_repeats(script("it's\n# a file", *flags), clustering.renamed({1: name}))
