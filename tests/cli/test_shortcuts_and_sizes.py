from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from kmeans_core.cli import main

DATA = Path(__file__).parents[2] / "data"
PENGUINS = pd.read_csv(DATA / "penguins.csv").dropna()


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    PENGUINS.to_csv("in.csv", index=False)

    def run(line, succeeds=True):
        status = main(line.split())
        said = capfd.readouterr().err
        assert (status == 0) == succeeds, said
        return said

    return run


def test_size_limits_hold_in_the_rows_and_in_the_saved_model(run):
    said = run("cluster in.csv -k 3 --min-size 111 --max-size 111 -o a.csv --model m.json")
    assert "Every cluster is held to 111 rows" in said
    run("assign m.json in.csv -o b.csv")
    first, again = (pd.read_csv(name).cluster for name in ("a.csv", "b.csv"))
    assert first.value_counts().tolist() == [111] * 3
    assert first.equals(again)
    assert "3 × 167 = 501" in run("cluster in.csv -k 3 --min-size 0.5", succeeds=False)


def test_rules_and_a_typing_tool_that_places_a_short_table(run):
    said = run("cluster in.csv -k 3 -o a.csv --rules --typing-tool t.xlsx --typing-columns 2")
    assert said.count(": catches ") == 3
    assert "With 2 of the" in said
    sheet = openpyxl.load_workbook("t.xlsx")["One row"]
    PENGUINS[[sheet["A10"].value, sheet["A11"].value]].to_csv("short.csv", index=False)
    said = run("cluster in.csv -k 3 -o a.csv --typing-columns 2 --typing-rows short.csv b.csv")
    assert "333 of 333 rows got a cluster" in said
    assert (pd.read_csv("a.csv").cluster == pd.read_csv("b.csv").cluster).mean() > 0.9


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--typing-tool t.xlsx --typing-columns 0", "takes from 1 to"),
        ("--typing-tool t.xlsx -k 1", "k is 1"),
        ("--typing-rows in.csv in.csv", "would overwrite"),
        ("--typing-rows in.csv t.xlsx", "writes .csv"),
    ],
)
def test_a_typing_tool_that_cannot_be_is_refused_before_anything_is_written(run, flags, message):
    assert message in run(f"cluster in.csv -o a.csv {flags}", succeeds=False)
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_a_bad_sql_table_is_refused_before_any_file_is_written(tmp_path):
    (tmp_path / "in.csv").write_text("x\n1.5\n2\n9\n")
    flags = ["--model", tmp_path / "m.json", "--sql", tmp_path / "q.sql", "--sql-table", "a..b"]
    assert main(["cluster", *map(str, [tmp_path / "in.csv", "-k", 2, *flags])]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
