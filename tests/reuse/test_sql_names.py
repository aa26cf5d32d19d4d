"""Each database's own import line, and tables whose headings or types it treats in its own way."""

import csv
import os
import shutil
import subprocess
from contextlib import chdir

import duckdb
import numpy as np
import pandas as pd
import pytest

from kmeans_core import RollUp, Settings, cluster_table, read_table
from kmeans_core.model.query_notes import import_line, query_notes
from tests.cli.running import run_cluster
from tests.reuse.test_roll_up import RFM, log, reloaded


def imported_clusters(dialect, model, path):
    """The query's clusters, in the order of its first column, after the line that we give."""
    line, query = (
        import_line(model, dialect, "my rows", path.name),
        model.to_sql("my rows", dialect),
    )
    if dialect == "duckdb":
        with chdir(path.parent), duckdb.connect() as connection:
            rows = connection.execute(line).execute(query).fetchall()
    elif dialect == "spark":
        from pyspark.sql import SparkSession

        spark = SparkSession.getActiveSession()
        exec(line.replace(repr(path.name), repr(str(path))), {"spark": spark})
        rows = spark.sql(query).collect()
    else:
        address = os.environ.get("KMEANS_TEST_POSTGRES")
        shell = ["sqlite3", "-bail"] if dialect == "sqlite" else ["psql", address, "-qtX", "--csv"]
        if not shutil.which(shell[0]):
            pytest.skip(f"install {shell[0]} to run its import line")
        script = f"BEGIN;\n{line}\n" + (".mode csv\n" if dialect == "sqlite" else "")
        options = {"cwd": path.parent, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run(shell, input=f"{script}{query};\nROLLBACK;\n", **options)
        assert done.stdout, done.stderr
        rows = list(csv.reader(done.stdout.splitlines(keepends=True)))
    return [int(row[-1] or 0) for row in sorted(rows, key=lambda row: int(row[0]))]


def assert_agrees(database, path, settings):
    clustering = cluster_table(read_table(path, header_row=1), settings)
    model, expected = reloaded(clustering), clustering.rows["cluster"].fillna(0).tolist()
    assert query_notes(model, database.dialect) == []
    assert imported_clusters(database.dialect, model, path) == expected


def numbers(headings, rows=30):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(headings))).round(3))
    return frame.set_axis(headings, axis=1).rename_axis("position")


@pytest.mark.parametrize(
    "headings",
    [
        ["a", "A", "b", "b", "", "Cluster"],
        ["a", "A", "a_1", "A_3"],
        ["x", "x (2)"],
        ["é" * 40 + "1", "é" * 40 + "2", "cluster"],
    ],
    ids=["alike", "as renamed", "as we rename", "long"],
)
def test_headings_that_a_database_renames(database, tmp_path, headings):
    numbers(headings).to_csv(path := tmp_path / "it's here.csv")
    features = list(read_table(path, header_row=1).types)[1:]
    assert_agrees(database, path, Settings(features, k=4))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_quotation_marks_and_line_breaks_in_cells(database, tmp_path, separator):
    frame = numbers(["x"]).assign(item=['15" screen', 'the "big", new\none', "back\\"] * 10)
    frame[["item", "x"]].to_csv(path := tmp_path / "items.csv", sep=separator)
    assert_agrees(database, path, Settings(["item", "x"], k=4))


def test_the_command_prints_a_line_that_imports_a_tab_separated_file(tmp_path):
    numbers(["x", "y"]).to_csv(path := tmp_path / "rows.tsv", sep="\t")
    run = run_cluster(path.read_text(), "--sql", "query.sql", name=path.name)
    line = run.said[run.said.index("CREATE TABLE") :].splitlines()[0]
    with chdir(tmp_path), duckdb.connect() as connection:
        rows = connection.execute(line).execute(run.files["query.sql"].decode()).fetchall()
    assert len(rows) == 30
    assert all(row[-1] for row in rows)


def test_a_carried_column_with_empty_cells(database, tmp_path):
    frame = log().dropna(subset="who").assign(who=lambda lines: lines["who"].str[2:].astype(int))
    frame["age"] = (20 + frame["who"] % 7 * 9).mask(np.arange(len(frame)) % 4 == 0)
    frame.to_csv(path := tmp_path / "log.csv", index=False)
    plan = RollUp("who", "when", "invoice", ("units", "price"))
    assert_agrees(database, path, Settings([*RFM, "age"], k=4, roll_up=plan))


def test_rows_set_aside_get_no_cluster(database, tmp_path):
    numbers(["x", "y"]).to_csv(path := tmp_path / "rows.csv")
    assert_agrees(database, path, Settings(["x", "y"], set_aside=[3, 7]))


def test_many_respondents_set_aside_get_no_cluster(database, tmp_path):
    answers = np.random.default_rng(0).integers(1, 6, (80, 12))
    frame = pd.DataFrame(answers).add_prefix("q").rename_axis("position")
    frame.to_csv(path := tmp_path / "survey.csv")
    assert_agrees(database, path, Settings(list(frame), set_aside=range(0, 80, 2)))


def test_neither_model_nor_query_shows_a_row_that_was_set_aside():
    frame = numbers(["x", "y"])
    frame.loc[3] = [987.654, 321.987]
    model = cluster_table(frame, Settings(["x", "y"], set_aside=[3])).model
    assert "987.654" not in model.to_json() + model.to_sql("t")


def test_ids_set_aside_get_no_cluster(database, tmp_path):
    frame = log().dropna(subset="who").assign(who=lambda lines: lines["who"].str[2:].astype(int))
    frame.to_csv(path := tmp_path / "log.csv", index=False)
    plan = RollUp("who", "when", "invoice", ("units", "price"))
    assert_agrees(database, path, Settings(RFM, roll_up=plan, set_aside=[0, 5]))


def test_a_row_set_aside_that_has_a_twin_is_owned_up_to():
    frame = pd.DataFrame({"name": list("abcd"), "x": [1.0, 1.0, 5.0, 9.0]})
    run = run_cluster(frame, "--features", "x", "-k", 2, "--set-aside", 1, "--sql", "q.sql")
    assert "cannot tell 1 row set aside" in run.warnings[-1]


@pytest.mark.parametrize("written", [["$1,200.00", "($30.00)", "$7.50"], ["1200", "-30", "7.5"]])
def test_postgres_money_and_booleans_are_numbers(database, written):
    if database.dialect != "postgres":
        pytest.skip("the others cast these types themselves")
    frame = pd.DataFrame({"paid": written * 2, "member": [1, 1, 1, 0, 0, 0]})
    table = read_table(frame.to_csv(index=False).encode(), types={"member": "number"})
    clustering = cluster_table(table, Settings(["paid", "member"], k=6))
    typed = "SELECT CAST(paid AS MONEY) AS paid, member = 1 AS member FROM t"
    query = clustering.model.to_sql("typed", "postgres")
    rows = database.run(frame, "t", f"WITH typed AS ({typed}) SELECT * FROM ({query}) AS q")[1]
    assert [row[-1] for row in rows] == clustering.rows["cluster"].tolist()
