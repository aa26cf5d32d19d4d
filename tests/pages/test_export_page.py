import io
from pathlib import Path

import pandas as pd
import pytest

from kmeans_core import cluster_table, load_model, read_table, suggest_settings
from kmeans_core.export import row_sheets
from kmeans_core.export.formats import FORMATS
from tests.reuse.test_snippet import assert_imports_only_public_names, assert_repeats


def test_every_format_has_a_button(visitor):
    visitor.open("export")
    assert "11 rows in 3 clusters" in visitor.text
    buttons = [button.proto.label for button in visitor.app.get("download_button")]
    assert buttons == [form.title for form in FORMATS]
    assert visitor.widget("checkbox", "Show row labels").value is False


def test_the_sql_follows_the_database_and_the_table_across_page_switches(visitor):
    visitor.open("export").set("selectbox", "Database", "spark").set("text_input", "Table", "pets")
    visitor.open("cluster").open("export").tab("show sql", True)
    assert "`pets`" in visitor.app.code[-1].value


def test_a_name_that_no_table_can_have_is_refused_beside_it(visitor):
    visitor.open("export").set("text_input", "Table", "sales..pets")
    assert "is not a table's name" in visitor.text
    buttons = [button.proto for button in visitor.app.get("download_button")]
    assert [button.label for button in buttons if button.disabled] == ["SQL"]


def test_the_script_follows_the_settings(visitor):
    visitor.open("export").set("slider", "Clusters (k)", 4).tab("show snippet", True)
    assert "k=4" in visitor.app.code[-1].value


def test_a_table_too_long_for_excel_is_pointed_to_the_csv(visitor, monkeypatch):
    monkeypatch.setattr(row_sheets, "MAX_ROWS", 10)
    assert "11 rows do not fit" in visitor.open("export").text


def test_asking_for_labels_does_not_carry_over_to_another_table(visitor):
    visitor.open("export").set("checkbox", "Show row labels", True)
    visitor.open("data").upload("staff.csv", "who,x,y\nAda,1.5,2\nBo,2.5,3\nCy,9,9.5\n")
    assert visitor.open("export").widget("checkbox", "Show row labels").value is False


def test_the_page_names_a_column_that_an_import_may_garble(visitor):
    visitor.open("data").upload("laps.csv", "who,lap,x\na,5:32,1.5\nb,4:10,2.5\nc,1:05,9.5\n")
    assert "Import “lap” as text" in visitor.open("export").text
    assert "as text" not in visitor.set("selectbox", "Database", "sqlite").text


def test_the_page_counts_the_cells_that_each_kind_of_csv_guards(visitor):
    rows = "who,x,y\n@ada,1.5,2\n+44 20,2.5,3\n=SUM(A1),9,9.5\n"
    visitor.open("data").upload("staff.csv", rows)
    assert "3 cells that would pass for a formula" in visitor.open("export").text
    visitor.set("radio", "To be opened by", "a program")
    assert "1 cell that could call a function" in visitor.text


def test_the_title_and_the_word_for_a_row_are_kept_and_can_be_emptied(visitor):
    visitor.open("export").set("text_input", "Title", "Dog sizes")
    visitor.set("text_input", "What the rows are", " breeds ")
    assert "11 breeds in 3" in visitor.open("cluster").open("export").text
    assert "title='Dog sizes'" in visitor.tab("show snippet", True).app.code[-1].value
    assert "11 rows in 3" in visitor.set("text_input", "What the rows are", "").text


def test_rows_for_a_program_have_commas_decimal_points_and_fewer_guards(visitor):
    visitor.upload("staff.csv", "who;x;y\n@ada;1,5;2\n=F(1);2,5;3\nCy;9;9,5\n").open("export")
    assert b"\n'@ada;1,5;2;" in visitor.download("Rows as CSV")
    rows = visitor.set("radio", "To be opened by", "a program").download("Rows as CSV")
    assert b"\n@ada,1.5,2," in rows
    assert b"\n'=F(1),2.5,3," in rows


@pytest.mark.parametrize(
    "sample", ["Dogs", "Palmer penguins", "Order lines (generated)", "Rings (generated)"]
)
def test_a_sample_is_repeated_from_its_exported_rows(visitor, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    visitor.set("selectbox", "sample", sample).set("toggle", "Search", False).open("export")
    Path("rows.csv").write_bytes(visitor.download("Rows as CSV"))
    exec(visitor.download("Python script"), made := {})
    assert made["clustering"].settings == load_model(visitor.download("Model")).settings
    shown = pd.read_parquet(io.BytesIO(visitor.download("Rows as Parquet")))
    pd.testing.assert_frame_equal(made["clustering"].rows.iloc[:, -6:], shown.iloc[:, -6:])
    assert_imports_only_public_names(visitor.download("Python script"))


def test_pasted_cells_are_repeated_from_a_text_file(visitor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cells.txt").write_text(cells := "x\ty\n1.5\t2\n2\t1\n9\t9.5\n")
    visitor.widget("text_area", "Cells").set_value(cells)
    visitor.click("Read the cells").open("export")
    table = read_table("cells.txt")
    assert_repeats(visitor.download("Python script"), cluster_table(table, suggest_settings(table)))


@pytest.mark.parametrize(
    ("table", "file"),
    [
        ("sales 2024.csv.gz", "sales-2024-clusters.csv"),
        ('Kunden: "März"?.xlsx', "Kunden-März-clusters.csv"),
        ("???", "table-clusters.csv"),
    ],
)
def test_file_names(visitor, table, file):
    visitor.upload(table, "x,y\n1.5,2\n2.5,3\n9,9.5\n").open("export")
    assert visitor.downloads["Rows as CSV"]["file_name"] == file


def test_saved_work_keeps_the_year_in_a_files_name(visitor):
    visitor.open("data").upload("sales.2025.csv", "x,y\n1,2\n3,5\n9,1\n")
    assert visitor.downloads["Save work, with the data"]["file_name"] == "sales.2025.kmwork"
