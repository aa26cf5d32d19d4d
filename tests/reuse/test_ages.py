"""A birth year as an age and a joining date as a tenure, by every way of placing a row."""

from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, load_model, refit
from kmeans_core.cli import main
from tests.pages.visitor import restored_rows

READ_WORKBOOK = partial(pd.read_excel, engine="openpyxl")
random = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "born": np.r_[1980, np.nan, random.integers(1940, 2005, 98)],
        "joined": pd.Timestamp("2022-12-31") - pd.to_timedelta(np.arange(100) * 17, "D"),
        "spend": random.gamma(3, 20, 100).round(2),
        "visits": random.integers(0, 30, 100),
    }
)
AGES = [("Age", "born", "2024-12-31"), ("Tenure", "joined", "2024-12-31")]
SETTINGS = Settings(("Age", "Tenure", "spend"), ages=AGES, filters=[("Age", "below", 80)])


def clusters(rows):
    return rows["cluster"].fillna(0).tolist()


def test_the_years_are_counted_up_to_the_day():
    first = cluster_table(PEOPLE, SETTINGS).rows.iloc[0]
    assert (first["born"], first["Age"], first["Tenure"]) == (1980, 44, pytest.approx(2, abs=0.01))


@pytest.mark.parametrize("is_exported", [False, True])
def test_every_way_agrees(is_exported):
    fit = cluster_table(PEOPLE, SETTINGS)
    model = load_model(fit.model.to_json().encode())
    later = fit.table.frame if is_exported else PEOPLE.rename(columns=str.upper)
    with duckdb.connect() as connection:
        connection.register("later", later)
        queried = connection.execute(model.to_sql("later", columns=list(later.columns))).df()
    for rows in (
        model.assign(later),
        restored_rows(model, "later.parquet", later.to_parquet()),
        refit(model, later).rows,
        queried,
    ):
        assert clusters(rows) == clusters(fit.rows)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_the_command_clusters_on_an_age_and_writes_it(tmp_path, ending):
    PEOPLE.to_parquet(file := tmp_path / "people.parquet")
    out = tmp_path / f"rows.{ending}"
    assert main(["cluster", str(file), "-q", "--age", *AGES[0], "-o", str(out)]) == 0
    read = {"csv": pd.read_csv, "xlsx": READ_WORKBOOK, "parquet": pd.read_parquet}[ending]
    assert read(out)["Age"][0] == 44
