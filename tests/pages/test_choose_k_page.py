import json

import numpy as np
import pandas as pd
import pytest

from kmeans_core import workspace


def csv(X):
    return pd.DataFrame(X, columns=["length", "width"]).round(4).to_csv(index=False)


def four_corners(times=1):
    sizes = times * np.array([90, 80, 70, 60])
    corners = np.array([[0, 0], [0, 12], [12, 0], [12, 12]]).repeat(sizes, axis=0)
    return csv(corners + np.random.default_rng(0).normal(size=corners.shape))


@pytest.fixture
def four_groups(visitor):
    return visitor.upload("four.csv", four_corners())


def test_the_page_leads_with_a_k_and_a_verdict(four_groups):
    page = four_groups.open("choose_k")
    assert "Suggested: k = 4" in page.text
    assert "hold up when the rows are resampled, and clear gaps part them." in page.text
    assert len([button for button in page.app.button if "Use k" in button.label]) == 3
    assert "**30%**" in page.text
    assert len(page.app.get("plotly_chart")) == 4
    assert "k = 3 loses most on" in page.text
    assert page.app.dataframe[0].value["k"].tolist() == list(range(1, 11))


@pytest.mark.parametrize(("button", "k"), [("Use k = 4", 4), ("7", 7)])
def test_one_click_shows_the_very_fit_that_was_scored(four_groups, monkeypatch, button, k):
    page = four_groups.open("choose_k")
    scored = page.app.dataframe[0].value.set_index("k").loc[k]
    monkeypatch.setattr(workspace, "fit_matrix", lambda *_: pytest.fail("fitted again"))
    page.click(button)
    assert page.app.title[0].value == "Cluster"
    assert f"in {k} clusters" in page.text
    assert page.widget("slider", "Clusters").value == k
    assert page.session.analysis.clustering().fit.cost == scored["cost"]


def test_a_suggestion_at_the_edge_is_pointed_out(visitor):
    groups = np.array([[0, 0], [0, 9], [60, 0], [30, 60]]).repeat(70, axis=0)
    visitor.upload("four.csv", csv(groups + np.random.default_rng(0).normal(size=groups.shape)))
    page = visitor.open("choose_k").set("slider", "Values of k", (2, 3))
    assert "k = 3 is at the top edge" in page.text
    assert "Suggested: k = 5" in page.set("slider", "Values of k", (5, 5)).text
    assert "Suggested: k = 1" in page.set("slider", "Values of k", (1, 1)).text


def test_noise_is_called_one_cloud_on_both_pages(visitor):
    visitor.upload("noise.csv", csv(np.random.default_rng(0).normal(size=(300, 2))))
    for page in ("cluster", "choose_k"):
        assert "no gaps mark their borders" in visitor.open(page).text


def test_noise_is_not_sliced_ever_finer(visitor):
    visitor.upload("even.csv", csv(np.random.default_rng(0).random((400, 2))))
    assert "Widen" not in visitor.open("choose_k").set("slider", "Values of k", (2, 4)).text


def test_the_range_outlasts_the_choice_of_a_k(four_groups):
    page = four_groups.open("choose_k").set("slider", "Values of k", (28, 30))
    page.click("30")
    assert page.open("choose_k").widget("slider", "Values of k").value == (28, 30)


def test_the_range_stops_at_the_distinct_rows(visitor):
    page = visitor.open("choose_k")
    assert page.widget("slider", "Values of k").max == 11
    assert len(page.set("slider", "Values of k", (1, 11)).app.dataframe[0].value) == 11


def test_the_silhouette_follows_the_metric(visitor):
    page = visitor.open("choose_k")
    before = page.app.dataframe[0].value["silhouette"][1]
    page.set("select_slider", "Metric", "cosine")
    assert page.app.dataframe[0].value["silhouette"][1] != pytest.approx(before, abs=0.01)
    assert "silhouette uses cosine distance" in page.text.lower()


def test_sampling_is_said(visitor):
    visitor.upload("large.csv", four_corners(35))
    assert "sample of about" in visitor.open("choose_k").text
    assert "sample of about" in visitor.open("cluster").tab("cluster tab", "Quality").text


def test_the_quality_tab_plots_silhouettes_and_refines_stability(visitor):
    page = visitor.upload("large.csv", four_corners(7)).open("cluster").set("slider", "Clusters", 4)
    assert any("On 16 redrawn samples" in line.help for line in page.app.markdown)
    page.tab("cluster tab", "Quality")
    assert "no row is nearer the rows of another cluster" in page.text
    assert len(json.loads(page.app.get("plotly_chart")[-1].proto.spec)["data"]) == 4
    assert "On 20 redrawn samples" in page.text
    assert page.app.dataframe[-1].value["reading"].tolist() == ["stable"] * 4


def test_one_cluster_has_no_quality_to_show(visitor):
    page = visitor.open("cluster").set("slider", "Clusters", 1).tab("cluster tab", "Quality")
    assert "need k of 2 or more" in page.text


def test_the_cards_keep_the_size_limits_and_a_k_that_cannot_is_not_offered(four_groups):
    four_groups.session.change(min_size=70)
    page = four_groups.open("choose_k")
    table = page.app.dataframe[0].value
    assert table["k"].tolist() == [1, 2, 3, 4]
    assert table["smallest_cluster"].min() >= 70
    assert "k = 5 and 5 more were skipped" in page.text
    assert "without your size limits" in page.text


def test_each_end_of_the_range_has_its_own_reason_for_being_skipped(four_groups):
    four_groups.session.change(min_size=55, max_size=95)
    text = four_groups.open("choose_k").text
    assert "k = 1 and 2 more were skipped" in text
    assert "k = 6 and 4 more were skipped" in text
    assert "bottom edge" not in text


def test_a_segment_keeps_its_name_and_colour_on_the_cards(four_groups):
    four_groups.open("cluster").session.write(1, "name", "Regulars")
    cards = [line.value for line in four_groups.open("choose_k").app.markdown]
    named = [line for card in cards for line in card.splitlines() if "Regulars" in line]
    assert len(named) >= 2
    assert len({line.split()[0] for line in named}) == 1


def test_the_range_reaches_as_far_as_the_guess_looked(visitor):
    centers = 20 * np.array([(x, y) for x in range(4) for y in range(3)]).repeat(25, axis=0)
    visitor.upload("grid.csv", csv(100 + centers + np.random.default_rng(0).normal(size=(300, 2))))
    assert visitor.session.settings.k == 12
    assert "Suggested: k = 12" in visitor.open("choose_k").text
