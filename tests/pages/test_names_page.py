"""A segment keeps its number and the analyst's words for as long as it survives."""

import io

import pandas as pd
import pytest

from kmeans_core import load_model


@pytest.fixture
def dogs(visitor):
    return visitor.open("cluster")


def names(visitor):
    return [box.value for box in visitor.app.text_input if box.label.startswith("Cluster ")]


def test_a_survivor_keeps_its_number_and_its_words(dogs):
    dogs.widget("text_input", "Cluster 3").set_value("Giants")
    dogs.tab(dogs.session.key("describe 3"), True).set("text_input", "Action", "Feed twice")
    dogs.set("slider", "Clusters (k)", 4).open("export")
    rows = pd.read_csv(io.BytesIO(dogs.download("Rows as CSV")))
    giants = rows[rows["cluster_name"] == "Giants"]
    assert giants["breed"].tolist() == ["Bullmastiff", "Great Dane"]
    assert giants["cluster"].tolist() == [3, 3]  # By size, it would be the fourth.
    assert load_model(dogs.download("Model")).actions == ("", "", "Feed twice", "")


def test_a_name_without_an_heir_waits_until_its_cluster_returns(dogs):
    dogs.set("text_input", "Cluster 3", "Giants")
    for k in (11, 1):
        assert "Giants" not in names(dogs.set("slider", "Clusters (k)", k))
        assert "“Giants” is waiting for its cluster to come back" in dogs.text
    assert names(dogs.set("slider", "Clusters (k)", 3))[2] == "Giants"
    assert "waiting" not in dogs.text


def test_an_empty_name_brings_the_generated_one_back(dogs):
    generated = names(dogs)
    assert names(dogs.set("text_input", "Cluster 2", "Small")) != generated
    assert names(dogs.set("text_input", "Cluster 2", " ")) == generated
