"""The Columns tab: roles, wording and doubts."""

import json

import numpy as np
import pandas as pd

from kmeans_core import load_model

random = np.random.default_rng(0)
RATINGS = [f"Q1_{item}" for item in range(1, 7)]
SURVEY = pd.DataFrame(
    {name: np.r_[0, 0, random.integers(1, 6, 88)][random.permutation(90)] for name in RATINGS}
    | {"spend": random.gamma(2, 40, 90).round(2), "home": np.resize([1, 2], 90)}
).to_csv(index=False)


def lines(visitor):
    return visitor.app.dataframe[0].value.set_index("Column")


def edit(visitor, column, heading, text):
    """AppTest has no way into an editable grid, so this sends what a browser would."""
    edited = {lines(visitor).index.get_loc(column): {heading: text}}
    grid, states = visitor.app.dataframe[0].proto.id, visitor.app._tree.get_widget_states()
    state = {"edited_rows": edited, "added_rows": [], "deleted_rows": []}
    states.widgets.add(id=grid, string_value=json.dumps(state))
    assert not visitor.app._run(states).exception
    return visitor.session.settings


def test_a_doubt_is_asked_on_both_pages_until_it_is_answered(visitor):
    visitor.upload("survey.csv", SURVEY)
    assert "Is “0” an answer" in visitor.text
    assert lines(visitor).loc["Q1_1", ["Doubt", "Values"]].tolist() == ["?", "0 to 5"]
    assert "6 columns in doubt" in visitor.open("cluster").app.get("page_link")[0].proto.label
    visitor.open("data").click("It means no answer")
    assert lines(visitor).loc["Q1_1", ["Doubt", "Values", "Blank"]].tolist() == ["", "1 to 5", 2]
    visitor.click("Undo").click("It is an answer")
    assert "an answer" not in visitor.text
    assert visitor.session.settings.missing_codes == ()


def test_a_line_sets_the_role_and_the_wording(visitor):
    visitor.upload("survey.csv", SURVEY)
    assert edit(visitor, "spend", "Role", "Feature and amount").features == (*RATINGS, "spend")
    settings = edit(visitor, "spend", "Role", "Weight")
    assert (settings.weight, settings.amounts, len(settings.features)) == ("spend", (), 6)
    assert edit(visitor, "Q1_6", "Role", "Ignore").features == tuple(RATINGS[:5])
    assert "features of your choice" in lines(visitor).at["Q1_6", "Why"]
    edit(visitor, "Q1_1", "Shown as", "Likes cake")
    text = visitor.open("cluster").text
    assert "Likes cake" in text
    assert "Q1_6" not in text


def test_a_code_for_every_feature_applies_to_one_added_later(visitor):
    visitor.upload("survey.csv", SURVEY).set("multiselect", "Features", RATINGS[:3])
    visitor.tab("data tab", "Prepare the features").widget("multiselect", "no answer").select("0")
    visitor.run().set("multiselect", "Features", RATINGS)
    assert "made 12 cells blank" in visitor.open("cluster").text


def paste_wording(visitor, text):
    popover = visitor.session.key("paste wording"), True
    visitor.tab(*popover).widget("text_area", "A line for each column").set_value(text)
    visitor.widget("button", "Use this wording").click()
    return visitor.tab(*popover)


def wording(visitor):
    settings = load_model(visitor.open("export").download("Model")).settings
    return dict(settings.titles), {name: dict(labels) for name, labels in settings.value_labels}


def test_wording_is_pasted(visitor):
    visitor.upload("survey.csv", SURVEY)
    assert "Did you mean “home”" in paste_wording(visitor, "hom\tHome").text
    paste_wording(visitor, "Q1_1\tTastes good\nhome\t1\tOwner\n\t2\tRenter\nQ1_5..Q1_6 = 5 = Best")
    assert wording(visitor) == (
        {"Q1_1": "Tastes good"},
        {"home": {"1": "Owner", "2": "Renter"}, **{name: {"5": "Best"} for name in RATINGS[4:]}},
    )


def test_value_labels_are_typed(visitor):
    edit(visitor.upload("survey.csv", SURVEY), "home", "Value labels", "1 = Own; outright; 2=Rent;")
    assert wording(visitor) == ({}, {"home": {"1": "Own; outright", "2": "Rent"}})


def test_a_birth_year_and_a_joining_date_are_offered_as_age_and_tenure(visitor):
    people = pd.DataFrame({"born": 1950 + np.arange(90) % 47, "a": np.arange(90) / 7, "b": 1.5})
    people = people.assign(b=np.sin(people["a"]), since=pd.date_range("2020-01-01", periods=90))
    visitor.upload("people.csv", people.to_csv(index=False)).click("as “Age”").click("as “Tenure”")
    assert visitor.session.settings.features == ("a", "b", "Age", "Tenure")
    assert lines(visitor).at["Age", "Values"] == "24 to 70"
    for page in ("cluster", "choose_k", "export", "assign"):
        visitor.open(page)
    assert visitor.click("Undo").click("Undo").session.settings.features == ("a", "b")


def test_a_feature_with_many_levels_is_ordered_on_its_own(visitor):
    bands = [f"band {5 * step} up" for step in range(15)]
    frame = pd.DataFrame({"x": np.arange(90) / 7, "band": np.resize(bands, 90)})
    visitor.upload("bands.csv", frame.to_csv(index=False)).set("multiselect", "Features", [*frame])
    visitor.tab("data tab", "Prepare the features").widget("selectbox", "on its own").select("band")
    visitor.tab("data tab", "Prepare the features").click("Use band 0 up … band 70 up")
    assert visitor.session.settings.orders == (("band", tuple(bands)),)
