"""A model and its table bring the analysis back, without a fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.metrics import METRICS
from kmeans_core.model.refit import read_as_then
from kmeans_core.profiling.summary import run_account


def reloaded(clustering):
    return load_model(clustering.model.to_json().encode())


def assert_same(restored, original):
    assert restored.settings == original.settings
    assert restored.given_names == original.given_names
    assert restored.model == original.model
    assert run_account(restored) == run_account(original)
    pd.testing.assert_frame_equal(restored.rows, original.rows)
    pd.testing.assert_frame_equal(restored.centers, original.centers)


def test_settings_names_start_rows_and_rows_set_aside_come_back(tuned):
    restored = restore(reloaded(tuned), tuned.table)
    assert_same(restored, tuned)
    np.testing.assert_allclose(restored.fit.plain.start, tuned.fit.plain.start)


@pytest.mark.parametrize("metric", METRICS)
def test_a_search_comes_back_under_each_metric(customers, metric):
    frame = customers(90)
    original = cluster_table(frame, Settings(["age", "spend", "town"], k=4, metric=metric))
    assert_same(restore(reloaded(original), frame), original)


def test_the_stored_centres_stand_though_a_new_fit_would_find_better():
    frame = pd.DataFrame({"x": [0, 0, 10, 10], "y": [0, 1, 0, 1]})
    stuck = Settings(["x", "y"], k=2, init=[[5, 0], [5, 1]], scale="none", search=False)
    model = reloaded(cluster_table(frame, stuck))
    model = replace(model, settings=replace(stuck, init="k-means++", search=True))
    assert cluster_table(frame, model.settings).fit.cost == pytest.approx(1)
    restored = restore(model, frame)
    assert restored.fit.cost == pytest.approx(100)
    assert restored.rows["cluster"].tolist() == [1, 2, 1, 2]


def test_the_table_may_have_been_sorted_and_given_another_column(tuned):
    frame = tuned.table.frame.iloc[::-1, ::-1].assign(remark="seen")
    restored = restore(reloaded(tuned), frame)
    assert restored.rows["cluster"].tolist() == tuned.rows["cluster"].tolist()[::-1]
    assert (restored.settings.start_rows, restored.settings.set_aside) == ((234, 230), (232, 237))


@pytest.mark.parametrize("change", [lambda f: f.drop(columns="memo"), lambda f: f.assign(memo="x")])
def test_rows_set_aside_come_back_after_an_unused_column_has_changed(customers, change):
    frame = customers(60).assign(memo=range(60))
    original = cluster_table(frame, Settings(["age", "spend"], set_aside=[4, 17]))
    restored = restore(reloaded(original), change(frame))
    assert restored.settings == original.settings
    assert restored.rows["cluster"].tolist() == original.rows["cluster"].tolist()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda frame: frame[1:], "it has 239 rows, and that one had 240"),
        (lambda frame: frame.drop(columns=["age", "person"]), "no column “age”, “person”"),
        (lambda frame: frame.assign(age=frame["age"].mask(frame.index == 20, 31.5)), "differ"),
        (lambda frame: frame.assign(households=frame["households"] + 1), "differ"),
        (lambda frame: frame.assign(plan=frame["plan"].str[:2]), "differ"),
        (lambda frame: frame.assign(age="unknown"), "differ"),
    ],
)
def test_another_table_is_refused(tuned, change, reason):
    with pytest.raises(InputError, match=f"not the table that this model was made from.*{reason}"):
        restore(reloaded(tuned), change(tuned.table.frame))


def test_the_analysts_corrections_to_the_reading_come_back():
    data = b"zone;size\n1;1.200\n1;1.250\n2;7.100\n2;7.300\n"
    table = read_table(data, decimal=".", types={"zone": "text"})
    original = cluster_table(table, Settings(["zone", "size"], k=2))
    reread, overrides = read_as_then(reloaded(original), data, read_table(data, decimal=","))
    assert_same(restore(reloaded(original), reread), original)
    assert (overrides["decimal"], overrides["types"]) == (".", {"zone": "text"})
    assert read_as_then(reloaded(original), data, table) is None


def test_the_sheet_comes_back_and_the_others_are_not_named(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"a": range(9), "b": 2}).to_excel(book, sheet_name="Salaries", index=False)
        pd.DataFrame({"x": [1, 2, 9], "y": [1, 1, 4]}).to_excel(book, sheet_name="B", index=False)
    original = cluster_table(read_table(path, sheet="B"), Settings(["x", "y"], k=2))
    assert "Salaries" not in original.model.to_json()
    reread, _ = read_as_then(reloaded(original), path, read_table(path, sheet="Salaries"))
    assert_same(restore(reloaded(original), reread), original)
