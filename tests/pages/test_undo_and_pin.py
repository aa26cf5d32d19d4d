import io

import pandas as pd
import pytest

from kmeans_core import load_model
from kmeans_core.steering.analysis import Analysis
from tests.cli.running import run_cluster


def test_undo_and_redo_say_what_they_do_on_any_page(visitor):
    visitor.set("slider", "Clusters (k)", 4).open("cluster").set(
        "text_input", "Cluster 1", "Lap dogs"
    )
    visitor.open("export").click("Undo: name “Lap dogs”").click("Undo: k")
    assert visitor.widget("slider", "Clusters (k)").value == 3
    assert visitor.widget("button", "Undo").disabled
    assert "Lap dogs" in visitor.click("Redo: k").click("Redo: name").open("cluster").text


def test_a_pinned_solution_stands_beside_the_current_one_and_either_is_kept(visitor):
    visitor.open("cluster").click("Pin to compare").set("slider", "Clusters (k)", 2)
    assert "Changed since: k = 2." in visitor.text
    assert "Last change (k = 2): 3 of 11 rows (27%) changed cluster." in visitor.text
    assert "3 of the 11 rows in both changed cluster" in visitor.text
    assert visitor.text.count("Overlap on redrawn rows") == 2
    assert visitor.click("Keep the pinned").session.settings.k == 3
    assert visitor.click("Undo").click("Keep the current").session.settings.k == 2
    assert "Pinned" not in visitor.text


def test_saved_work_opens_by_the_upload_after_everything_is_forgotten(visitor):
    visitor.upload("shop.csv", "x,y\n" + "".join(f"{n % 3 * 9}.{n},{n % 5}.5\n" for n in range(30)))
    visitor.set("slider", "Clusters (k)", 4).open("cluster").set(
        "text_input", "Cluster 2", "Regulars"
    )
    before = visitor.session.settings
    file = visitor.open("data").download("Save work, with the data")
    visitor.click("Forget every table").upload("shop.kmwork", file)
    assert (visitor.session.settings, visitor.session.source.name) == (before, "shop.csv")
    assert "Regulars" in visitor.open("cluster").text
    assert "saved work is damaged" in visitor.open("data").upload("cut.kmwork", file[:200]).text


@pytest.mark.parametrize("sample", ["Dogs", "Separated blobs (generated)"])
def test_work_on_a_sample_is_saved_with_its_table(visitor, sample):
    visitor.set("selectbox", "sample", sample).set("slider", "Clusters (k)", 2).open("cluster")
    visitor.set("text_input", "Find a row", "row 4").click("Set 1 row aside")
    visitor.set("text_input", "Cluster 2", "Second").open("export")
    run = run_cluster(visitor.download("Save work, with the data"), "--model", "m.json")
    assert not run.warnings
    model = load_model(visitor.download("Model"))
    assert load_model(run.files["m.json"]).settings == model.settings
    again, shown = (
        pd.read_csv(io.BytesIO(rows))[["cluster_name", "cluster_note"]]
        for rows in (run.printed, visitor.download("Rows as CSV"))
    )
    assert again.equals(shown)
    assert again["cluster_note"][3] == "left out: set aside"
    assert "Second" in set(again["cluster_name"])


def test_a_page_that_fails_leaves_undo_and_an_upload(visitor, monkeypatch):
    visitor.set("slider", "Clusters (k)", 4).open("cluster")
    monkeypatch.setattr("pages.parts.cluster_answer.show_cards", None)
    visitor.app.run()
    assert visitor.app.exception
    assert visitor.widget("file_uploader", "Open another table")
    visitor.widget("button", "Undo: k").click().run()
    assert visitor.widget("slider", "Clusters (k)").value == 3


def test_a_button_that_fails_leaves_them_too(visitor, monkeypatch):
    monkeypatch.setattr(Analysis, "even_out_sizes", lambda _: 1 / 0)
    visitor.set("slider", "Clusters (k)", 4).widget("button", "Even out").click().run()
    assert visitor.app.exception
    assert visitor.widget("file_uploader", "Open another table")
    assert visitor.click("Undo: k").session.settings.k == 3


def test_a_filter_is_named_on_every_page_and_one_that_waits_can_be_dropped(visitor):
    visitor.session.change(filters=[("height (inches)", "above", 9), ("colour", "is", "red")])
    assert "Filter: “height (inches)” must be above 9" in visitor.open("export").text
    assert visitor.widget("button", "Undo: filters: add “height (inches)” must be above 9")
    assert "“colour” must be “red”: there is no such column now." in visitor.text
    assert "colour" not in visitor.click("Drop them").text
    assert len(visitor.session.settings.filters) == 1
