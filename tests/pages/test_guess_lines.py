import numpy as np
import pandas as pd
import pytest

from kmeans_core import read_table, suggest_settings


@pytest.fixture
def shopper(visitor):
    random, group = np.random.default_rng(0), np.arange(150) % 2
    frame = pd.DataFrame(
        {
            "spend": random.lognormal(4 + 2 * group, 0.5).round(2),
            "age": (30 + 25 * group + random.normal(0, 4, 150)).round(1),
            "miles": random.lognormal(3, 1, 150).round(1),
        }
    )
    frame.loc[3, "age"] *= 1000
    visitor.data = frame.to_csv(index=False).encode()
    return visitor.upload("shop.csv", visitor.data)


def test_a_sample_keeps_its_own_settings(visitor):
    assert "Chosen for this table" not in visitor.text


def test_each_choice_is_explained_and_can_be_undone_and_redone(shopper):
    first = shopper.session.settings
    assert first == suggest_settings(read_table(shopper.data, name="shop.csv"))
    assert (first.log, first.cap, first.k) == (("spend", "miles"), ("age",), 2)
    assert "Logs of “spend”, “miles”" in shopper.text
    shopper.click("Undo").open("cluster")
    assert (shopper.session.settings.log, shopper.session.settings.cap) == ((), ("age",))
    assert "Off: Logs of" in shopper.text
    assert shopper.click("Redo").session.settings == first


def test_one_click_gives_plain_k_means(shopper):
    plain = shopper.click("Use plain k-means").session.settings
    assert (plain.log, plain.cap, plain.metric, plain.scale) == ((), (), "euclidean", "standard")


def test_what_the_analyst_set_stays_when_choosing_again(shopper):
    shopper.set("slider", "Clusters (k)", 5).set("multiselect", "Features", ["miles", "age"])
    again = shopper.click("Choose again").session.settings
    assert (again.features, again.k, again.log) == (("miles", "age"), 5, ("miles",))
    assert "5 clusters." not in shopper.text
