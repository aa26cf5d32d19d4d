"""A log on the Data page: the proposal, changes of mind, and filters."""

import re
from pathlib import Path

import pytest

from kmeans_core import cluster_table, read_table, suggest_settings

ORDERS = Path(__file__).resolve().parents[2] / "data" / "orders.csv"
TAB = "data tab", "Filter or roll up"
RFM = ("Days since last order", "Orders", "Total spend")


@pytest.fixture
def rolled(visitor):
    return visitor.upload("orders.csv", ORDERS.read_bytes()).click("Cluster each “Customer”")


def act(visitor, kind, label, value=True):
    visitor.tab(*TAB).widget(kind, label).set_value(value)
    return visitor.tab(*TAB)


def test_a_table_that_is_no_log_gets_no_offer(visitor):
    assert "lines of a log" not in visitor.text


def test_one_click_rolls_a_log_up_and_one_takes_it_back(visitor):
    visitor.upload("orders.csv", ORDERS.read_bytes()).set("slider", "Clusters (k)", 7)
    by_line = visitor.session.settings
    assert "“Customer” repeats" in visitor.text
    visitor.click("Cluster each “Customer”")
    assert visitor.session.settings == suggest_settings(read_table(ORDERS), per="Customer")
    assert visitor.session.settings.features == RFM
    assert "lines rolled up into 2" in visitor.open("cluster").text
    for page in ("choose_k", "compare", "export", "assign"):
        assert not visitor.open(page).app.error
    assert visitor.open("data").click("Cluster the lines instead").session.settings == by_line


def test_what_the_analyst_set_outlasts_a_change_of_the_roll_up(rolled):
    rolled.set("slider", "Clusters (k)", 6).tab(*TAB)
    rolled.set("multiselect", "Number of different values", ["Product"])
    settings = rolled.session.settings
    assert (settings.k, settings.features) == (6, (*RFM, "Distinct Product"))
    rolled.tab(*TAB).set("multiselect", "Amount", [])
    assert "Total spend" not in rolled.session.table.types
    assert not rolled.open("cluster").app.error


def test_an_as_of_date_that_is_no_date_is_refused_in_place(rolled):
    before = rolled.session.settings
    rolled.app.session_state[TAB[0]] = TAB[1]
    rolled.run().widget("text_input", "As of").set_value("Monday")
    assert "“Monday” is not a date" in rolled.tab(*TAB).text
    assert rolled.session.settings == before


def test_a_filter_is_added_and_removed(rolled):
    act(rolled, "selectbox", "Keep only rows where", "Orders")
    act(rolled, "selectbox", "Test", "at-least")
    act(rolled, "text_input", "Value", "2")
    act(rolled, "button", "Add the filter")
    assert "left out: filtered, as “Orders” must be at least 2" in rolled.open("cluster").text
    rolled.open("data").tab(*TAB)
    act(rolled, "button", "Remove")
    assert rolled.session.settings.filters == ()


def test_a_roll_up_outlasts_a_correction_of_the_reading(rolled):
    before = rolled.session.settings
    assert rolled.set("selectbox", "Encoding", "cp1252").session.settings == before


def test_a_restored_roll_up_is_offered_no_choices_that_were_made_for_the_lines(visitor):
    log = read_table(ORDERS)
    clustering = cluster_table(log, suggest_settings(log, per="Customer", k=3))
    visitor.upload("orders.csv", ORDERS.read_bytes()).open("assign")
    visitor.upload("m.json", clustering.model.to_json(), "A saved model")
    assert f"3 clusters from {clustering.counts.sum()} customers" in visitor.text
    visitor.click("Restore its analysis")
    assert visitor.session.settings.features == RFM
    assert "Chosen for this table" not in visitor.text


def test_a_roll_up_that_was_undone_comes_back_as_it_was_left(rolled):
    rolled.session.change(k=7, set_aside=[2], filters=[("Orders", "at-least", ["2"])])
    before = rolled.session.settings
    assert rolled.click("Cluster the lines instead").session.settings.filters == ()
    assert rolled.click("Cluster each “Customer”").session.settings == before


def test_a_filter_on_the_lines_holds_with_and_without_the_roll_up(rolled):
    rolled.add_filter("Quantity", "at-least", "2")
    filters = rolled.session.settings.filters
    assert filters
    assert rolled.click("Cluster the lines instead").session.settings.filters == filters
    act(rolled, "button", "Remove")
    assert rolled.click("Cluster each “Customer”").session.settings.filters == ()


def test_a_window_can_be_emptied(rolled):
    assert act(rolled, "number_input", "Only the last", 90).session.settings.roll_up.days == 90
    assert act(rolled, "number_input", "Only the last", None).session.settings.roll_up.days is None


def test_a_change_to_a_roll_up_names_what_changed(rolled):
    rolled.open("cluster").click("Pin to compare").open("data")
    act(rolled, "number_input", "Only the last", 90)
    text = act(rolled, "selectbox", "Curve over", "week").open("cluster").text
    assert re.search("Changed since:.* roll-up: window, curve[.;]", text)


def test_a_curve_is_picked_and_one_that_cannot_be_is_refused_in_place(rolled):
    rolled.set("multiselect", "Features", ["Orders", "Total spend"])
    settings = act(rolled, "selectbox", "Curve over", "month").session.settings
    assert (settings.features[0], settings.features[-1]) == ("January", "December")
    assert not rolled.open("cluster").app.error
    rolled.open("data").tab(*TAB).widget("text_input", "As of").set_value("2025-01-20")
    assert "make no curve" in rolled.tab(*TAB).text
    assert rolled.session.settings == settings


def test_a_filter_that_changes_the_largest_shares_leaves_every_page_working(visitor):
    lines = read_table(ORDERS).frame
    lines["Product"] += lines["Region"] + (lines["Quantity"] % 2).astype(str)
    visitor.upload("orders.csv", lines.to_csv(index=False)).click("Cluster each “Customer”")
    before = act(visitor, "multiselect", "Share of the amount", ["Product"]).session.settings
    visitor.add_filter("Region", "is", ["West"])
    assert visitor.run().session.settings.features != before.features
    for page in ("cluster", "export"):
        assert not visitor.open(page).app.error
