"""Work survives a reload, another table and a correction, and goes when it should."""

import io
import time
from uuid import uuid4

import pandas as pd
import pytest

from pages.parts import visitors

SHOP = "name,spend,visits,Größe\n" + "".join(
    f"c{row},{row % 3 * 100 + row / 10},{row % 3 * 20 + row % 11},{row % 2}\n" for row in range(60)
)


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="xlsxwriter") as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return file.getvalue()


@pytest.fixture
def tab(monkeypatch, request):
    """Opens a tab in a browser that has its cookie by the second."""
    token, opened = uuid4().hex, []
    monkeypatch.setattr(visitors, "token", lambda: (token, bool(opened)))

    def new():
        opened.append(type(opened[0])() if opened else request.getfixturevalue("visitor"))
        return opened[-1]

    return new


def tune(visitor):
    visitor.set("slider", "Clusters", 4).open("cluster").set("text_input", "Cluster 1", "Regulars")
    return visitor.open("data").session.settings


def first_name(visitor):
    return visitor.open("cluster").widget("text_input", "Cluster 1").value


def test_a_reload_finds_the_same_work(tab):
    settings = tune(tab().upload("shop.csv", SHOP))
    again = tab()
    assert (again.session.settings, first_name(again)) == (settings, "Regulars")


def test_expired_work_is_gone_and_the_page_says_so(tab, monkeypatch):
    kept = tab().upload("shop.csv", SHOP).session.store
    monkeypatch.setattr(visitors, "_tabs", {})
    kept.last_seen = time.time() - 3600
    visitors._release_stores(visitors.KEEP_HOURS * 3600)
    assert kept.files
    kept.last_seen -= visitors.KEEP_HOURS * 3600
    visitors._release_stores(visitors.KEEP_HOURS * 3600)
    again = tab()
    assert (kept.analyses, again.session.table.name) == ([], "dogs.csv")
    assert "earlier work has expired" in again.text


def test_forgetting_reaches_every_tab(tab):
    first, second = tab().upload("shop.csv", SHOP), tab()
    assert "have been forgotten" in first.click("Forget every table").text
    assert "shop" not in first.text + second.run().text + tab().text


def test_a_sample_leaves_a_way_back(visitor):
    settings = tune(visitor.upload("shop.csv", SHOP))
    assert visitor.widget("file_uploader", "Upload a table").value is None
    visitor.set("selectbox", "sample", "Palmer penguins")
    visitor.set("selectbox", "Earlier tables", "shop.csv")
    assert (visitor.session.settings, first_name(visitor)) == (settings, "Regulars")


def test_many_small_files_all_stay_open(visitor):
    for name in "abcdefg":
        visitor.upload(f"{name}.csv", SHOP)
    assert len(visitor.widget("selectbox", "Earlier tables").options) == 6


def test_a_file_that_made_room_has_its_choices_when_opened_again(visitor, monkeypatch):
    monkeypatch.setattr(visitors, "MEMORY_BYTES", 0)
    settings = tune(visitor.upload("a.csv", SHOP))
    assert "Closed to make room: a.csv." in visitor.upload("b.csv", SHOP).upload("c.csv", SHOP).text
    assert visitor.widget("selectbox", "Earlier tables").options == ["b.csv"]
    assert "Closed" not in visitor.click("Close").text
    visitor.upload("a.csv", SHOP)
    assert (visitor.session.settings, first_name(visitor)) == (settings, "Regulars")


def test_two_files_of_one_name_are_told_apart(visitor):
    visitor.upload("shop.csv", SHOP).upload("shop.csv", SHOP + "z,1,2,0\n")
    assert "shop.csv (no. 2, 61 rows)" in visitor.text
    assert visitor.widget("selectbox", "Earlier tables").options == ["shop.csv (no. 1, 60 rows)"]


def test_each_sheet_has_its_own_work(visitor):
    shop = pd.read_csv(io.StringIO(SHOP))
    visitor.upload("book.xlsx", workbook(May=shop, June=shop[::-1]))
    visitor.set("selectbox", "Sheet", "May").open("cluster")
    settings = tune(visitor.set("text_input", "Find a row", "row 5").click("Set 1 row aside"))
    assert settings.set_aside == (4,)
    assert visitor.set("selectbox", "Sheet", "June").session.settings.set_aside == ()
    assert first_name(visitor) != "Regulars"
    visitor.open("data").set("selectbox", "Sheet", "May")
    assert (visitor.session.settings, first_name(visitor)) == (settings, "Regulars")


def test_a_type_follows_its_column_through_another_encoding(visitor):
    visitor.upload("shop.csv", SHOP).set("selectbox", "Change the type of", "Größe")
    visitor.set("selectbox", "To", "text").set("selectbox", "Encoding", "cp1252")
    assert visitor.session.table.types["Größe".encode().decode("cp1252")].kind == "text"


def test_taking_back_a_wrong_correction_loses_nothing(visitor):
    visitor.upload("shop.csv", SHOP).set("multiselect", "Features", ["visits"])
    settings = tune(visitor)
    visitor.set("selectbox", "Header row", 0).set("selectbox", "Header row", "Automatic")
    assert visitor.session.settings == settings


def test_a_refused_file_leaves_the_open_one_its_corrections(visitor):
    shop = pd.read_csv(io.StringIO(SHOP))
    visitor.upload("book.xlsx", workbook(May=shop, June=shop[:30])).upload("a.pdf", b"%PDF-1.7")
    assert "Read 30 rows" in visitor.set("selectbox", "Sheet", "June").text


def test_a_refused_workbook_offers_its_sheets(visitor):
    wide, shop = pd.DataFrame([range(2001)] * 9), pd.read_csv(io.StringIO(SHOP))
    assert "was not read" in visitor.upload("book.xlsx", workbook(Wide=wide, Shop=shop)).text
    assert "Read 60 rows" in visitor.set("selectbox", "Sheet", "Shop").text
