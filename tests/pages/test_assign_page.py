"""The Assign page, and restoring saved work there and on the Data page."""

import io
import json

import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, load_model, read_table, workspace
from tests.reuse.test_assigning import PLANE

DOGS = "Weight (pounds),name, HEIGHT (inches)\n8,Bo,9\n150,Rex,31\n900,Moose,70\n,Ghost,\n"
SHOPS = "shop,sales,staff\n" + "".join(f"S{n},{n % 2 * 90 + n},{n % 3}\n" for n in range(40))
NEW, SAVED, RESTORED = "New rows", "A saved model", "Saved model"


@pytest.fixture(scope="module")
def shops():
    settings = Settings(["sales", "staff"], ["shop"], k=2, seed=5, scale="none", set_aside=[3])
    return cluster_table(read_table(SHOPS.encode()), settings).renamed({1: "Corner shops"})


def shown_rows(visitor):
    return visitor.app.dataframe[0].value


def forbid(monkeypatch, module, *names):
    for name in names:
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("worked out again"))


def test_a_workbook_is_read_at_the_models_sheet(visitor):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        shops = pd.read_csv(io.StringIO(SHOPS))
        shops.to_excel(book, sheet_name="North", index=False)
        shops[:9].to_excel(book, sheet_name="South", index=False)
    model = cluster_table(read_table(file.getvalue(), sheet="South"), Settings(["sales"])).model
    visitor.open("assign").upload("shops.xlsx", file.getvalue(), NEW)
    assert "sheet “North”" in visitor.text
    visitor.upload("model.json", model.to_json(), SAVED)
    assert "sheet “South”" in visitor.text
    assert "9 shops placed" in visitor.text


def test_new_rows_take_the_current_clusters(visitor):
    saved_model = visitor.open("export").download("Model")
    assert "Upload a table to put each of its rows" in visitor.open("assign").text
    visitor.upload("new.csv", DOGS, NEW)
    assert "3 of 4 rows placed in 2 of the 3 clusters" in visitor.text
    assert "1 row left out" in visitor.text
    model = load_model(saved_model)
    expected = model.assign(read_table(DOGS.encode()))
    assert shown_rows(visitor)["cluster"].tolist() == expected["cluster"].tolist()
    assert visitor.app.dataframe[1].value["name"].tolist()[0] == "Moose"
    assert [b.proto.label for b in visitor.app.get("download_button")] == ["Download the rows"]
    assert visitor.app.sidebar.markdown[0].value.startswith("**dogs.csv**")


def test_the_file_outlives_a_page_switch_and_follows_names_and_settings(visitor):
    visitor.open("assign").upload("new.csv", DOGS, NEW)
    visitor.open("cluster").set("text_input", "Cluster 3", "Giants").open("assign")
    assert shown_rows(visitor)["cluster_name"][2] == "Giants"
    assert "placed in 2 clusters" in visitor.set("slider", "Clusters", 2).text


def test_a_missing_column_or_an_unreadable_file_is_named(visitor):
    visitor.open("assign").upload("new.csv", "name,weight (pounds)\nBo,8\n", NEW)
    assert "needs “height (inches)”" in visitor.text
    assert "empty.csv was not read" in visitor.upload("empty.csv", "\n", NEW).text
    assert not visitor.app.dataframe


def test_the_reading_can_be_corrected(visitor):
    text = "height (inches)\tweight (pounds)\n9\t8.000\n"
    visitor.open("assign").upload("new.txt", text, NEW)
    assert shown_rows(visitor)["weight (pounds)"].tolist() == [8]
    visitor.set("selectbox", "Decimal mark", ",")
    assert shown_rows(visitor)["weight (pounds)"].tolist() == [8000]


def test_a_saved_model_takes_the_place_of_the_current_clusters(visitor, shops):
    visitor.open("assign").upload("m.json", shops.model.to_json(), SAVED)
    visitor.upload("june.csv", "staff,sales\n" + "1,500\n" * 30, NEW).open("data").open("assign")
    assert "Using m.json: 2 clusters from 39 shops" in visitor.text  # One is set aside.
    assert "has drifted" in visitor.app.warning[0].value
    assert "“sales” averaged 63.8, now 500" in visitor.text
    assert "needs “height (inches)”" in visitor.click("Use the current clusters").text


def test_a_refused_model_assigns_nothing(visitor, shops):
    visitor.open("assign").upload("new.csv", DOGS, NEW)
    visitor.upload("m.json", shops.model.to_json()[:300], SAVED)
    assert "m.json was not opened. The model file is damaged" in visitor.text
    assert not visitor.app.dataframe


def assert_restored(visitor, shops):
    assert visitor.app.title[0].value == "Cluster"
    assert visitor.session.settings == shops.settings
    assert visitor.widget("slider", "Seed").value == 5
    assert visitor.widget("text_input", "Cluster 1").value == "Corner shops"
    assert load_model(visitor.open("export").download("Model")) == shops.model


def test_saved_work_is_restored_on_the_data_page_without_a_fit(visitor, shops, monkeypatch):
    forbid(monkeypatch, workspace, "fit_matrix")
    visitor.upload("shops.csv", SHOPS).tab("data tab", "Restore a model")
    visitor.upload("m.json", shops.model.to_json(), RESTORED).click("Restore the analysis")
    assert_restored(visitor, shops)


def test_the_assign_page_restores_from_its_own_file(visitor, shops):
    visitor.open("assign").upload("m.json", shops.model.to_json(), SAVED)
    visitor.upload("shops.csv", SHOPS, NEW).click("Restore its analysis")
    assert_restored(visitor, shops)
    assert b"read_table('shops.csv'" in visitor.download("Python script")


def test_another_table_is_refused_and_the_work_on_it_is_kept(visitor, shops):
    before = visitor.set("slider", "Clusters", 4).session.settings
    visitor.tab("data tab", "Restore a model").upload("m.json", shops.model.to_json(), RESTORED)
    assert "“dogs.csv” is not the table" in visitor.click("Restore the analysis").text
    assert visitor.session.settings == before


def test_a_model_with_given_centres_restores_and_lets_go_of_them(visitor):
    settings = Settings(["sales", "staff"], k=2, init=[[0, 0], [100, 2]])
    model = cluster_table(read_table(SHOPS.encode()), settings).model
    visitor.upload("shops.csv", SHOPS).tab("data tab", "Restore a model")
    visitor.app.session_state["data tab"] = "Restore a model"
    visitor.upload("model.json", model.to_json(), RESTORED)
    visitor.app.session_state["data tab"] = "Restore a model"
    visitor.click("Restore the analysis").open("cluster")
    assert visitor.widget("select_slider", "Start").value == "given centres"
    assert "40 shops in 3 clusters" in visitor.set("slider", "Clusters", 3).text


def test_descriptions_and_actions_are_restored(visitor, shops):
    model = shops.described({1: " Small "}, actions={2: "Visit"}).model
    visitor.open("assign").upload("m.json", model.to_json(), SAVED)
    visitor.upload("shops.csv", SHOPS, NEW).click("Restore its analysis").open("export")
    restored = load_model(visitor.download("Model"))
    assert (restored.descriptions, restored.actions) == (("Small", ""), ("", "Visit"))


@pytest.fixture
def plane(visitor):
    clustering = cluster_table(PLANE, Settings(list(PLANE), k=2, scale="none"))
    model = clustering.renamed({1: "<b>x</b>"}).model
    return visitor.open("assign").upload("m.json", model.to_json(), SAVED)


def shares_chart(visitor):
    return json.loads(visitor.app.get("plotly_chart")[0].proto.spec)


def test_far_rows_and_shares_worked_out_on_paper(plane):
    plane.upload("new.csv", "name,Body mass,age\na,1,1\nb,8,6\nc,6,5\nd,,9.5\ne,,\n", NEW)
    _, far, shares = (table.value for table in plane.app.dataframe)
    assert far["name"].tolist() == ["c", "b"]
    assert shares.iloc[:, 2:].to_numpy().tolist() == [[3, 2, 0.6, 0.5, 1], [2, 2, 0.4, 0.5, 1]]


def test_the_chart_has_literal_names_and_no_share_where_no_row_is_placed(plane):
    chart = shares_chart(plane.upload("new.csv", "name,Body mass,age\na,,\nb,,\n", NEW))
    assert chart["data"][1]["x"] == [0, 0]
    assert "&lt;b&gt;x" in chart["layout"]["yaxis"]["ticktext"][0]
    assert "&lt;b&gt;x" in chart["data"][0]["hovertext"][0]
