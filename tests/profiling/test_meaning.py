from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from tests.clustering.examples import DOG_SETTINGS, PENGUIN_SETTINGS, dog_table, penguin_table
from tests.profiling.outputs import Workbook


@pytest.fixture(scope="module")
def dogs():
    return cluster_table(dog_table(), DOG_SETTINGS)


@pytest.fixture(scope="module")
def penguins():
    return cluster_table(penguin_table(), PENGUIN_SETTINGS)


def test_a_cluster_is_described_in_original_units(dogs):
    book = Workbook(dogs)
    assert book.table("Summary").loc[3, "Name"] == "Very high weight, high height"
    assert book.traits(3)[0] == "Much higher weight (pounds): 140 against 59.8 overall"
    assert book.typical(2) == ["Chihuahua", "Yorkshire Terrier", "Boston Terrier"]


def test_profiles_match_pandas(penguins):
    rows, book = penguins.rows.dropna(subset="cluster"), Workbook(penguins)
    masses = rows.groupby("cluster")["body_mass_g"]
    separation = book.table("Profiles").loc["body_mass_g", "Separation"]
    assert separation == pytest.approx(masses.transform("mean").var() / rows["body_mass_g"].var())
    np.testing.assert_allclose(book.figures("Profiles").loc["body_mass_g"][:-1], masses.mean())
    females = book.figures("Who is in each").loc["sex: female"][:-1]
    shares = pd.crosstab(rows["cluster"], rows["sex"], normalize="index")
    np.testing.assert_allclose(females, shares["female"])


def test_a_code_that_is_no_feature_is_profiled_as_shares(penguins):
    years = Workbook(penguins).table("Who is in each")["Overall"].filter(regex="^year")
    assert years.index.tolist() == ["year: 2007", "year: 2008", "year: 2009"]
    assert years.sum() == pytest.approx(1)


def test_medians_are_profiled_when_they_are_the_centres():
    book = Workbook(cluster_table(dog_table(), replace(DOG_SETTINGS, center=None)))
    assert book.figures("Profiles").loc["weight (pounds)"].tolist() == [57.5, 8, 140, 50]
    assert "Much higher weight (pounds): median 140 against 50 overall" in book.traits(3)


def test_a_weight_is_copies_in_a_profile():
    frame = pd.DataFrame({"x": [0, 1, 10, 11], "other": [1, 5, 7, 9], "w": [3, 1, 1, 0]})
    clustering = cluster_table(frame, Settings(["x"], k=2, weight="w"))
    line = Workbook(clustering).figures("Who is in each").loc["other"]
    assert line.tolist() == [2, 7, pytest.approx(3)]


def test_typical_rows_are_named_only_by_a_label_that_tells_rows_apart():
    frame = pd.DataFrame(
        {"x": range(20), "sex": ["F", "M"] * 10, "who": list("abcdefghijklmnopqrst")}
    )
    assert Workbook(cluster_table(frame, Settings(["x"], ["sex"], k=2))).typical(1) == []
    named = Workbook(cluster_table(frame, Settings(["x"], ["sex", "who"], k=2)))
    assert len(named.typical(1)[0]) == 1


def test_a_notebook_shows_the_clusters_with_users_text_escaped(dogs):
    shown = dogs.renamed({3: "<img src=x>"}).described({3: "<b>Big</b>"})._repr_html_()
    assert "&lt;img src=x&gt;" in shown
    assert "2 rows · &lt;b&gt;Big" in shown
    assert "<img" not in shown
    assert [len(trace.x) for trace in dogs.plot().data] == [6, 3, 2, 3]
