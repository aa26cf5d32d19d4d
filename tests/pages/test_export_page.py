from kmeans_core.export import row_sheets
from kmeans_core.export.formats import FORMATS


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
