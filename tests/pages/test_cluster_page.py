import json

import pytest

from kmeans_core.engine import INITS, METRICS
from tests.pages.test_column_sheet import edit


@pytest.fixture
def dogs(visitor):
    return visitor.open("cluster")


@pytest.fixture
def penguins(visitor):
    return visitor.set("selectbox", "sample", "Palmer penguins").open("cluster")


def chart(visitor):
    return json.loads(visitor.app.get("plotly_chart")[0].proto.spec)


def test_the_dogs_fall_into_the_three_worked_groups(dogs):
    assert "11 rows in 3 clusters of 6, 3 and 2" in dogs.text
    assert "Cost 168.667" in dogs.text
    assert "no row changed cluster" in dogs.text
    members = dogs.app.dataframe[1].value
    small = members[members["cluster"] == 2]
    assert small["breed"].tolist() == ["Chihuahua", "Yorkshire Terrier", "Boston Terrier"]
    assert small["cluster_distance"].round(3).tolist() == [5.667, 8.667, 14.333]


def test_each_slider_reaches_the_fit(dogs):
    assert "in 4 clusters" in dogs.set("slider", "Clusters", 4).text
    assert "seed 9" in dogs.set("slider", "Seed", 9).text
    costs = {dogs.set("select_slider", "Metric", m).text.split("Cost ")[1][:7] for m in METRICS}
    assert len(costs) == 3
    for init in INITS:
        assert init.split("-k")[0] in dogs.set("select_slider", "Start", init).text


def test_start_rows_and_one_click_replay_the_worked_run(dogs):
    dogs.set("multiselect", "Start rows", [3, 4, 1]).click("Show the plain run")
    assert "took 3 iterations, and stopped" in dogs.text
    assert not dogs.widget("toggle", "Search").value


def test_bad_settings_get_a_message_and_can_be_undone(dogs):
    dogs.set("multiselect", "Features", [])
    assert "Pick at least one feature" in dogs.app.error[0].value
    assert "by weight" in dogs.set("multiselect", "Features", ["weight (pounds)"]).text
    assert chart(dogs)["layout"]["yaxis"]["title"]["text"] == "Cluster"


def test_a_new_name_reaches_the_chart_and_tables(dogs):
    dogs.set("text_input", "Cluster 3", "Giants").set("slider", "Clusters", 4)
    assert "3 · Giants" in [trace["name"] for trace in chart(dogs)["data"]]
    assert dogs.app.dataframe[0].value["cluster_name"].tolist()[2] == "Giants"


def test_going_back_renaming_and_changing_axes_refit_nothing(penguins):
    first = penguins.session.analysis.clustering()
    penguins.set("slider", "Clusters", 4)
    penguins.set("slider", "Clusters", 3).set("text_input", "Cluster 1", "Small")
    assert "Component 1 (69%)" in chart(penguins)["layout"]["xaxis"]["title"]["text"]
    penguins.set("selectbox", "Axes", "Two features").set("selectbox", "Up", "body_mass_g")
    assert chart(penguins)["layout"]["yaxis"]["title"]["text"] == "body_mass_g"
    assert (
        chart(penguins.set("selectbox", "Axes", "Components in 3-D"))["data"][0]["type"]
        == "scatter3d"
    )
    last = penguins.session.analysis.clustering()
    assert last.fit is first.fit
    assert last.matrix is first.matrix


def test_with_no_label_a_row_is_found_by_any_cell_explained_and_set_aside(dogs):
    dogs.set("multiselect", "Labels", []).set("text_input", "Find a row", "dane")
    assert "row 8** is in “Very high weight, high height”" in dogs.text
    assert "by its “weight (pounds)” (160)" in dogs.text
    assert "10 rows in" in dogs.click("Set 1 row aside").text
    assert "is left out: set aside" in dogs.set("text_input", "Find a row", "row 8").text


def test_a_row_is_found_by_its_label(dogs):
    dogs.set("text_input", "Find a row", "poodle")
    assert dogs.app.dataframe[0].value["breed"].tolist() == ["Standard Poodle"]
    assert chart(dogs)["data"][-2]["name"] == "Found"


@pytest.mark.parametrize(
    ("tab", "shown"),
    [
        ("Profiles", "Separation"),
        ("Distributions", "middle half"),
        ("Who is in each cluster", "adjusted Rand index is **0.79**"),
        ("Unusual rows", "Borderline"),
    ],
)
def test_a_tab_computes_only_when_opened(penguins, tab, shown):
    assert "2 rows left out" in penguins.text
    assert shown not in penguins.text
    assert shown in penguins.tab("cluster tab", tab).text


def test_outliers_are_set_aside_and_brought_back(visitor):
    rows = "".join(f"{row % 3 * 10 + row / 100},{row % 7}.5\n" for row in range(90))
    visitor.upload("o.csv", f"x,y\n{rows}5000,900\n").click("Use plain k-means")
    visitor.open("cluster").set("slider", "Clusters (k)", 3)
    assert "holds only 1 row" in visitor.text
    assert "1 row left out: set aside" in visitor.click("Set 1 row aside").text
    assert "91 rows in" in visitor.click("Bring back").text


def test_a_card_splits_its_cluster_and_merges_it_with_another(dogs):
    assert "in 4 clusters of 3, 3, 2 and 3" in dogs.click("Split in two").text
    dogs.app.menu_button[1].click(3)
    assert "in 3 clusters of 3, 5 and 3" in dogs.run().text
    assert "in 4 clusters" in dogs.click("Undo: merge 2 and 3").text


def test_two_clusters_of_one_name_are_offered_a_merge_that_keeps_it(dogs):
    dogs.set("text_input", "Cluster 1", "Big").set("text_input", "Cluster 3", "big")
    assert "in 2 clusters of 8 and 3" in dogs.click("Merge 1 and 3").text
    assert dogs.widget("text_input", "Cluster 1").value == "Big"
    assert "both called" not in dogs.text
    assert "both called" in dogs.click("Undo: merge 1 and 3").text


def test_a_name_typed_just_before_a_click_goes_to_the_cluster_that_was_shown(dogs):
    dogs.widget("text_input", "Cluster 3").set_value("Giants")
    dogs.app.menu_button[0].click(2)  # Cluster 3 then becomes cluster 2.
    assert dogs.run().widget("text_input", "Cluster 2").value == "Giants"


def test_a_name_box_has_a_plain_label(dogs):
    assert dogs.widget("text_input", "Cluster 1").label == "Cluster 1: 6 rows (55%)"


def test_the_centres_take_the_analysts_wording(dogs):
    edit(dogs.open("data"), "height (inches)", "Shown as", "Tallness")
    assert "Tallness" in dogs.open("cluster").app.dataframe[0].proto.columns


def test_a_description_and_an_action_reach_the_card(dogs):
    for label, text in (("Description", "Lap dogs"), ("Action", "Stock small beds")):
        dogs.tab(dogs.session.key("describe 2"), True).set("text_input", label, text)
    assert "3 rows · Lap dogs" in dogs.text
    assert "Action: Stock small beds" in dogs.text
