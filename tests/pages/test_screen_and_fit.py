"""What the screen shows is what is fitted, and what cannot be is refused where it is entered."""

import json

PREPARE = "Prepare the features"


def preparing(visitor):
    visitor.app.session_state["data tab"] = PREPARE
    return visitor


def test_a_column_added_later_is_not_shown_as_ordered(visitor):
    words = ["red", "green", "blue"]
    visitor.upload("q.csv", "q1,q2\n" + "".join(f"{a},{b}\n" for a in words for b in words))
    preparing(visitor).set("multiselect", "Features", ["q1"])
    preparing(visitor).set("multiselect", "answers in “q1”", words)
    preparing(visitor).set("multiselect", "Features", ["q1", "q2"])
    assert visitor.widget("multiselect", "answers in “q1”").value == words
    assert visitor.widget("multiselect", "answers in “q2”").value == []
    preparing(visitor).click("Use red")
    assert dict(visitor.session.settings.orders) == {"q1": tuple(words), "q2": tuple(words)}


def test_a_feature_is_lent_to_the_row_weight_and_comes_back(visitor):
    features = preparing(visitor).run().session.settings.features
    preparing(visitor).set("selectbox", "Row weight", features[0])
    assert "is not a feature while it is the row weight" in visitor.text
    assert visitor.session.settings.features == features[1:]
    preparing(visitor).set("selectbox", "Row weight", "Every row counts once")
    assert visitor.session.settings.features == features


def test_negative_weights_are_refused_where_they_are_picked(visitor):
    preparing(visitor.upload("w.csv", "x,w\n1.5,2\n2.5,-1\n7.5,3\n9.5,4\n")).run()
    preparing(visitor).set("selectbox", "Row weight", "w")
    assert "negative in 1 row, first in row 2" in visitor.app.error[0].value
    assert visitor.session.settings.weight is None
    assert visitor.widget("selectbox", "Row weight").value is None


def test_a_start_row_too_many_is_refused(visitor):
    visitor.set("multiselect", "Start rows", [0, 1, 2]).set("multiselect", "Start", [0, 1, 2, 3])
    assert "no more than 3 start rows" in visitor.app.sidebar.error[0].value
    assert visitor.widget("multiselect", "Start rows").value == [0, 1, 2]


def test_assign_shows_only_the_file_and_model_in_use(visitor):
    model = visitor.open("export").download("Model")
    visitor.open("assign").upload("new.csv", "weight (pounds),height (inches)\n8,9\n", "New rows")
    assert "new.csv" not in visitor.click("Remove the file").text
    visitor.upload("m.json", model, "A saved model")
    assert not visitor.app.sidebar.slider
    assert visitor.click("Use the current clusters").app.sidebar.slider


def test_long_names_that_differ_at_the_end_are_told_apart(visitor):
    stem = "Please state how much you like each of the following drinks on a cold morning? - "
    rows = "".join(f"{row}.5,{row % 7}.25\n" for row in range(20))
    visitor.upload("long.csv", f"{stem}Tea,{stem}Coffee\n{rows}")
    assert visitor.widget("multiselect", "Features").options == ["…Tea", "…Coffee"]
    listed = visitor.app.dataframe[0].value["Column"].tolist()
    assert [name.split("… ")[1] for name in listed] == ["Tea", "Coffee"]
    visitor.open("cluster").tab("cluster tab", "Centres and members")
    headings = json.loads(visitor.app.dataframe[0].proto.columns)
    assert headings[f"{stem}Tea"]["label"] == listed[0]
