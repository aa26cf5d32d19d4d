"""A step is one class, and the rows that the reader flags are left out by one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.preprocessing.step import STEPS, ColumnStep, Stage
from kmeans_core.tables.values import Values
from tests.export.files import method_sheet


@pytest.fixture
def folding():
    @dataclass(frozen=True)
    class Fold(ColumnStep):
        kind, stage = "fold", Stage.ACROSS
        middle: float

        @classmethod
        def fit(cls, draft):
            return cls(float(np.average(draft.columns["x"].numbers, weights=draft.weights)))

        def transform(self, columns):
            return {"x": Values(np.abs(columns["x"].numbers - self.middle))}

        def sql(self, sql, fields):
            return {"x": sql("ABS(_x - _middle)", x=fields["x"], middle=self.middle)}

        def phrases(self):
            return {"x": f"distance from {self.middle:g}"}

    yield
    del STEPS["fold"]


def test_one_class_works_in_the_fit_the_file_the_sql_and_the_method(folding, database):
    frame = pd.DataFrame({"x": [0.0, 1, 9, 10, 10, 10, 11, 19, 20]})
    clustering = cluster_table(frame, Settings(["x"], k=2))
    assert clustering.rows["cluster"].tolist() == [2, 2, 1, 1, 1, 1, 1, 2, 2]
    model, later = (
        load_model(clustering.model.to_json().encode()),
        pd.DataFrame({"x": [-5.0, 12, 30]}),
    )
    assert model.assign(later)["cluster"].tolist() == database.clusters(model, later) == [2, 1, 2]
    assert restore(model, frame).model == model
    assert method_sheet(clustering)["x"].startswith("Number; distance from 10; minus 4.444")


def test_flagged_rows_are_left_out_until_brought_back():
    table = read_table(b"x\n1\n2\n8\n9\n20\n5\n")
    table = replace(table, flagged={4: "a total", 5: "an average"})
    clustering = cluster_table(table, Settings(["x"], k=2, bring_back=[5]))
    assert clustering.rows["cluster"].isna().tolist() == [False] * 4 + [True, False]
    assert clustering.rows["cluster_note"][4] == "left out: a total"
    assert method_sheet(clustering)["Totals and notes"] == "1 row left out, 1 brought back"
    model = load_model(clustering.model.to_json().encode())
    pd.testing.assert_frame_equal(model.assign(table), clustering.rows)
    assert restore(model, table).settings == clustering.settings
