import datetime

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def months():
    points = np.array([[0, 0], [10, 0], [0, 10]]).repeat([60, 40, 20], axis=0)
    points = points + np.random.default_rng(0).normal(size=points.shape)
    october = pd.DataFrame(points.round(2), columns=["length", "width"])
    october.insert(0, "customer id", [f"C{row}" for row in range(120)])
    november = october.copy()
    november.loc[:44, "width"] += 10
    return october.to_csv(index=False), november.to_csv(index=False)


@pytest.fixture
def compared(visitor, months):
    visitor.upload("october.csv", months[0])
    visitor.set("slider", "Clusters (k)", 3).set("select_slider", "Metric", "euclidean")
    visitor.open("cluster").set("text_input", "Cluster 1", "Quiet")
    return visitor.open("assign").upload("november.csv", months[1], "New rows")


def test_rows_are_matched_by_a_guessed_id_that_can_be_changed(compared):
    assert (
        "38% of the 120 customers placed in both tables changed cluster: 45 really" in compared.text
    )
    assert "Matched with october.csv by “customer id”" in compared.text
    assert "The clusters still hold" in compared.text
    assert "by “length”" in compared.set("selectbox", "which rows are the same", "length").text


def test_a_refit_opens_the_new_rows_under_the_old_numbers_and_names(compared):
    page = compared.click("Refit on the new rows")
    assert page.app.title[0].value == "Cluster"
    assert page.app.sidebar.markdown[0].value.startswith("**november.csv**")
    assert "in 3 clusters of 15, 40 and 65" in page.text
    assert page.widget("text_input", "Cluster 1").value == "Quiet"
    assert "Who moved" not in page.open("assign").text


def test_a_refit_under_other_headings_outlasts_a_new_reading_of_its_file(compared, months):
    page = compared.upload("upper.csv", months[1].upper(), "New rows").click("Refit on the new")
    page.session.analysis.drop_tables()
    page.set("slider", "Seed", 1)
    assert page.session.settings.features == ("length", "width")
    assert sorted(page.session.analysis.clustering().counts) == [15, 40, 65]


def test_an_earlier_file_stays_in_use_when_the_open_table_changes(compared, months):
    compared.upload("september.csv", months[0] + "C999,1,1\n", "Earlier rows")
    assert "Matched with september.csv" in compared.text
    compared.open("data").upload("november.csv", months[1]).open("assign")
    assert "Matched with september.csv" in compared.text


def test_the_open_file_is_not_compared_with_itself(compared, months):
    text = compared.upload("copy.csv", months[0], "New rows").text
    assert "Who moved" not in text
    assert "october.csv holds the new rows" in text


def test_two_periods_of_the_open_log_are_compared(visitor):
    who, days = (
        np.tile(np.arange(40), 24),
        pd.date_range("2023-01", periods=24, freq="ME").repeat(40),
    )
    paid = np.where((who >= 20) | ((who < 5) & (days.year == 2024)), 100, 10) + who / 40
    log = pd.DataFrame({"who": who, "day": days, "paid": paid})
    visitor.upload("log.csv", log.to_csv(index=False))
    visitor.click("Cluster each “who”")
    visitor.set("multiselect", "Features", ["Total paid"]).set("slider", "Clusters (k)", 2)
    assert "the model's covered" in visitor.open("assign").text
    text = visitor.click("Cluster on the last 350 days").text
    assert "the model's covered" not in text
    assert "in both periods changed cluster: 5 really moved" in text
    too_late = datetime.date(2025, 6, 1)
    assert "must end within it" in visitor.set("date_input", "The earlier period", too_late).text


def test_without_an_id_nothing_is_matched(visitor, months):
    october, november = (
        text.replace("customer id", name) for text, name in zip(months, "ab", strict=True)
    )
    page = visitor.upload("october.csv", october).open("assign")
    assert "Who moved" not in page.upload("november.csv", november, "New rows").text


def test_clusters_that_do_not_hold_get_no_word_of_calm(visitor):
    """The same means, spreads and sizes, but the gap now runs the other way."""
    random = np.random.default_rng(0)
    gap, spread = np.tile([-1, 1], 100) + random.normal(0, 0.1, 200), random.uniform(-1, 1, 200)
    october = pd.DataFrame({"length": gap, "width": 1.73 * spread}).round(2)
    visitor.upload("october.csv", october.to_csv(index=False))
    visitor.set("multiselect", "Features", ["length", "width"]).set("slider", "Clusters (k)", 2)
    assert "No sign" in visitor.open("assign").upload("a.csv", october.to_csv(), "New rows").text
    november = october.set_axis(["width", "length"], axis=1)
    text = visitor.upload("november.csv", november.to_csv(index=False), "New rows").text
    assert "no longer hold" in text
    assert "It redraws every cluster" in text
    assert "drift" not in text
