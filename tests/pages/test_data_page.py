import pytest

from kmeans_core.files import OPEN_FILE
from pages.parts.show import literal

SHOP = "id,name,spend,visits,member\n" + "".join(
    f"{row},c{row},{(row % 3) * 100 + row / 10},{(row % 3) * 20 + row % 11},{row % 2}\n"
    for row in range(1, 61)
)


def roles(visitor, heading="Role"):
    return visitor.app.dataframe[0].value.set_index("Column")[heading].to_dict()


def test_it_opens_on_the_dogs(visitor):
    assert "Read 11 rows and 3 columns" in visitor.text
    assert list(roles(visitor).values()) == ["Label", "Feature", "Feature"]


def test_an_upload_starts_from_its_own_first_guess(visitor):
    visitor.set("slider", "Clusters", 5).upload("shop.csv", SHOP)
    assert visitor.widget("multiselect", "Features").value == ["spend", "visits"]
    assert visitor.widget("multiselect", "Labels").value == ["name", "id"]
    assert visitor.widget("slider", "Clusters").value == 3
    assert visitor.widget("select_slider", "Metric").value == "euclidean"
    assert visitor.widget("selectbox", "Scaling").value == "standard"
    assert "flag" in roles(visitor, "Why")["member"]


def test_data_and_settings_survive_page_switches(visitor):
    visitor.upload("shop.csv", SHOP).set("slider", "Clusters", 2).set("slider", "Seed", 7)
    visitor.open("cluster").open("data").open("cluster")
    assert "60 rows in 2 clusters" in visitor.text
    assert "seed 7" in visitor.text


def test_a_refused_file_leaves_the_table_before_it(visitor):
    visitor.upload("shop.csv", SHOP).upload("empty.csv", b"\n")
    assert "empty.csv was not read" in visitor.text
    assert "Read 60 rows" in visitor.text


def test_one_changed_cell_in_a_large_file_gives_a_fresh_result(visitor):
    lines = [f"{row % 2 * 10 + row / 1e6},{row % 7}.5" for row in range(100_000)]
    visitor.upload("big.csv", "\n".join(["x,y", *lines])).open("cluster")
    lines[61_234] = "1e9,0.5"
    visitor.open("data").upload("big.csv", "\n".join(["x,y", *lines])).open("cluster")
    assert "holds only 1 row" in visitor.tab("method", True).click("Use plain k-means").text


def test_pasted_cells_are_read(visitor):
    visitor.widget("text_area", "Cells").set_value("a\tb\n1,5\t2\n2,5\t9\n7,25\t4\n")
    visitor.click("Read the cells")
    assert visitor.session.table.frame["a"].tolist() == [1.5, 2.5, 7.25]
    assert visitor.click("Forget every table").widget("text_area", "Cells").value == ""


def test_the_reading_can_be_corrected_and_undone(visitor):
    visitor.upload("shop.csv", SHOP).set("slider", "Clusters", 4)
    visitor.set("selectbox", "Change the type of", "visits").set("selectbox", "To", "text")
    assert visitor.session.table.types["visits"].kind == "text"
    assert visitor.widget("slider", "Clusters").value == 4
    visitor.set("selectbox", "Header row", 0)
    assert "Read 61 rows" in visitor.text
    assert "Read 60 rows" in visitor.click("Undo my corrections").text


def test_a_column_has_one_role_at_a_time(visitor):
    visitor.set("multiselect", "Labels", ["breed", "height (inches)"])
    assert visitor.widget("multiselect", "Features").value == ["weight (pounds)"]
    visitor.set("multiselect", "Features", ["breed"])
    assert visitor.widget("multiselect", "Labels").value == ["height (inches)"]


def test_one_order_serves_all_columns_that_share_the_answers(visitor):
    words = ["Agree", "Disagree", "Neutral"]
    visitor.upload("q.csv", "q1,q2\n" + "".join(f"{a},{b}\n" for a in words for b in words))
    visitor.tab("data tab", "Prepare the features")
    visitor.app.session_state["data tab"] = "Prepare the features"
    visitor.click("Use Disagree")
    order = ("Disagree", "Neutral", "Agree")
    assert visitor.session.settings.orders == (("q1", order), ("q2", order))


def test_a_generated_sample_is_marked_and_has_size_and_seed(visitor):
    visitor.set("selectbox", "sample", "Many small blobs (generated)").set(
        "select_slider", "Rows", 300
    )
    first = visitor.session.table.frame
    visitor.set("number_input", "Seed of the data", 1)
    assert "300 rows of generated data" in visitor.text
    assert not visitor.session.table.frame.equals(first)
    assert visitor.widget("slider", "Clusters").value == 20


def test_it_opens_on_the_file_that_the_command_names(tmp_path, monkeypatch, request):
    (tmp_path / "shop.csv").write_text(SHOP)
    monkeypatch.setenv(OPEN_FILE, str(tmp_path / "shop.csv"))
    assert "Read 60 rows" in request.getfixturevalue("visitor").text


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("plain words, 3.5%", "plain words, 3.5%"),
        ("$a$ *b* <i>", r"\$a\$ \*b\* \<i\>"),
        ("![i](http://x/y)", "` ![i](http://x/y) `"),
        ("`:smile:", "`` `:smile: ``"),
        ("1. a\n\n# b", r"1\. a \# b"),
    ],
)
def test_markdown_is_disarmed(text, markdown):
    assert literal(text) == markdown


def test_a_correction_keeps_the_settings_and_names_even_after_a_refusal(visitor):
    visitor.upload("shop.csv", SHOP).set("multiselect", "Features", ["spend"])
    visitor.set("slider", "Clusters (k)", 2).tab("data tab", "Prepare the features")
    visitor.set("multiselect", "Log transform", ["spend"]).open("cluster")
    visitor.set("text_input", "Find a row", "row 5").click("Set 1 row aside")
    visitor.set("text_input", "Cluster 1", "Regulars").open("data")
    before = visitor.session.settings
    visitor.set("selectbox", "Change the type of", "member").set("selectbox", "To", "boolean")
    assert visitor.session.table.types["member"].kind == "boolean"
    assert "was not read" in visitor.set("selectbox", "Header row", 500).text
    visitor.click("Undo my corrections")
    assert visitor.session.settings == before
    assert visitor.open("cluster").widget("text_input", "Cluster 1").value == "Regulars"
