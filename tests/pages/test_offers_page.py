"""Shape or level, location and rates are each one click away, and one click back."""

import numpy as np

from tests.pages.test_column_sheet import edit
from tests.selection.test_offers import MONTHS, curves, homes, players


def opened(visitor, frame):
    return visitor.upload("table.csv", frame.to_csv(index=False)).open("cluster")


def test_a_table_that_calls_for_none_shows_none(visitor):
    labels = " ".join(button.label for button in visitor.open("cluster").app.button)
    assert not any(words in labels for words in ("Compare by", "Compare per", "Group by", "Map"))


def test_shape_or_level(visitor):
    assert "December peak" in opened(visitor, curves(MONTHS, [11], [])).text
    assert "by the level of their curves" in visitor.click("Compare by level").text
    assert "December peak" in visitor.click("Compare by shape").text


def test_a_map_of_the_clusters_and_then_territories(visitor):
    random = np.random.default_rng(1)
    opened(visitor, homes(price=random.lognormal(12, 0.3, 90), area=random.normal(90, 9, 90)))
    assert "North is up, to scale" in visitor.click("Map the clusters").text
    assert visitor.session.settings.features == ("price", "area")
    text = visitor.click("Group by location").text
    assert all(words in text for words in ("by location", "Centre: 53.", "Longest distance"))
    visitor.open("compare").open("choose_k").open("export").open("cluster")
    assert "by price and area" in visitor.click("Group by the other columns").text


def test_rates_from_the_offer_and_by_hand(visitor):
    assert "per minutes" in opened(visitor, players()).click("Compare per “minutes”").text
    assert "minutes" not in visitor.session.settings.features
    assert visitor.click("Stop dividing").session.settings.divide_by == ()
    visitor.open("data").tab("data tab", "Prepare the features")
    visitor.widget("selectbox", "Divide features by").set_value("minutes")
    visitor.tab("data tab", "Prepare the features")
    visitor.widget("multiselect", "Per “minutes”").set_value(["threes"])
    assert visitor.run().session.settings.divide_by == (("threes", "minutes"),)


def test_to_stop_dividing_brings_back_what_dividing_dropped_unless_it_is_ignored(visitor):
    frame = players()
    for n in range(5):
        frame[f"shots {'abcde'[n]}"] = frame.minutes * np.random.default_rng(n).uniform(1, 2, 90)
    frame["games"] = (frame.minutes * np.random.default_rng(9).uniform(2, 3, 90)).round()
    before = set(opened(visitor, frame).session.settings.features)
    assert "games" in before - set(visitor.click("Compare per “minutes”").session.settings.features)
    assert set(visitor.click("Stop dividing").session.settings.features) == before
    edit(visitor.click("Compare per “minutes”").open("data"), "minutes", "Role", "Ignore")
    settings = visitor.open("cluster").click("Stop dividing").session.settings
    assert (set(settings.features), settings.ignore) == (before - {"minutes"}, ("minutes",))
