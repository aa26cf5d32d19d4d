"""The snippet, run as its reader would run it, repeats the analysis."""

import ast
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import kmeans_core
from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.export.row_files import rows_csv
from kmeans_core.export.script import PASTED_NAME, snippet
from kmeans_core.samples import SAMPLES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_repeats(clustering, overrides):
    code, names = snippet(clustering, overrides), {}
    exec(code, names)
    assert names["clustering"].settings == clustering.settings
    pd.testing.assert_frame_equal(
        names["clustering"].rows.iloc[:, -6:], clustering.rows.iloc[:, -6:]
    )
    (imports,) = [node for node in ast.parse(code).body if isinstance(node, ast.ImportFrom)]
    assert {alias.name for alias in imports.names} <= set(kmeans_core.__all__)


def test_every_setting_name_and_correction_is_repeated(tuned):
    tuned.table.frame.to_csv("customers.csv", sep=";", decimal=",", index=False)
    overrides = {"decimal": ",", "types": {"visits": "text"}}
    settings = replace(tuned.settings, metric="manhattan", center="mean", seed=3, tol=1e-4)
    clustering = cluster_table(read_table("customers.csv", **overrides), settings)
    assert_repeats(clustering.renamed({2: "Loyal"}), overrides)


def test_quotes_and_line_breaks_stay_text():
    names = ["it's", '"""; raise SystemExit #', "back\\slash\\", "{x} 名"]
    pd.DataFrame(dict.fromkeys(names, (1, 2, 9))).to_parquet("it's\n# a file")
    settings = Settings(names, k=2, init=[[1] * 4, [9] * 4], importance={names[1]: 2})
    clustering = cluster_table(read_table("it's\n# a file"), settings)
    assert_repeats(clustering.renamed({1: "'''\nraise SystemExit"}), {})


@pytest.mark.parametrize("sample", SAMPLES[:3], ids=lambda sample: sample.title)
def test_a_sample_is_repeated_from_its_exported_rows(sample):
    clustering = cluster_table(sample.table(), replace(sample.settings, search=False))
    Path("rows.csv").write_bytes(rows_csv(clustering.table, clustering.placement, clustering.names))
    assert_repeats(clustering, None)


def test_pasted_cells_are_repeated_from_a_text_file():
    Path("cells.txt").write_text("x\ty\n1\t2\n2\t1\n9\t9\n")
    table = read_table(Path("cells.txt").read_bytes(), name=PASTED_NAME)
    assert_repeats(cluster_table(table, Settings(["x", "y"], k=2)), {"encoding": "utf-8"})
