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


def test_each_choice_is_explained_and_can_be_turned_off_and_on(shopper):
    first = shopper.session.settings
    assert first == suggest_settings(read_table(shopper.data, name="shop.csv"))
    assert (first.log, first.cap, first.k) == (("spend", "miles"), ("age",), 2)
    assert "Logs of “spend”, “miles”" in shopper.text
    shopper.click("Turn off").open("cluster").tab("method", True)
    assert (shopper.session.settings.log, shopper.session.settings.cap) == ((), ("age",))
    assert "Your choice of logs: none" in shopper.text
    assert shopper.click("Choose for me").session.settings == first


def test_one_click_gives_plain_k_means(shopper):
    plain = shopper.click("Use plain k-means").session.settings
    assert (plain.log, plain.cap, plain.metric, plain.scale) == ((), (), "euclidean", "standard")


def test_the_guess_follows_the_features_and_leaves_what_the_analyst_set(shopper):
    shopper.set("slider", "Clusters (k)", 5).set("multiselect", "Features", ["miles", "age"])
    again = shopper.session.settings
    assert (again.features, again.k, again.log) == (("miles", "age"), 5, ("miles",))
    assert "Logs of “miles”." in shopper.text
    assert "Your choice of k: 5." in shopper.text


def test_the_list_outlasts_a_correction_after_the_seed_was_moved(shopper):
    shopper.set("slider", "Seed", 4).set("selectbox", "Change the type of", "age")
    assert "Logs of “spend”, “miles”." in shopper.set("selectbox", "To", "text").text
    assert (shopper.session.settings.seed, shopper.session.settings.cap) == (4, ())


def test_undo_brings_back_the_importances_that_plain_k_means_took(shopper):
    tab = "data tab", "Prepare the features"
    shopper.tab(*tab).widget("selectbox", "Importance of").set_value("age")
    before = shopper.tab(*tab).set("select_slider", "Counts as", 3.0).session.settings
    assert before.importance == (("age", 3),)
    assert shopper.click("Use plain k-means").session.settings.importance == ()
    assert shopper.click("Undo: plain k-means").session.settings == before
