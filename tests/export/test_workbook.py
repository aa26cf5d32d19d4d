import io
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from kmeans_core import Settings, cluster_table, read_table, suggest_settings
from kmeans_core.cli import main
from kmeans_core.export import row_sheets
from tests.export.files import saved_workbook

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def penguins():
    table = read_table(DATA / "penguins.csv")
    settings = replace(suggest_settings(table), seed=41, set_aside=[10], log=["body_mass_g"])
    return cluster_table(table, settings).renamed({1: "Small"})


def opened(clustering):
    return openpyxl.load_workbook(io.BytesIO(saved_workbook(clustering)))


def words(sheet):
    return "\n".join(str(value) for row in sheet.values for value in row if value is not None)


def test_the_sheets_say_what_the_screen_says(penguins):
    book = opened(penguins)
    assert book.sheetnames == [
        *("Summary", "Profiles", "Who is in each", "Spread", "Rows", "Left out", "Method")
    ]
    assert penguins.review.line in words(book["Summary"])
    first = next(row for row in book["Summary"].values if row[0] == 1)
    assert first[1:4] == ("Small", penguins.counts[0], pytest.approx(penguins.counts[0] / 341))
    mass = next(row for row in book["Profiles"].values if row[0] == "body_mass_g")
    assert mass[3 : 3 + penguins.k] == pytest.approx(penguins.centers["body_mass_g"].tolist())
    spread = [row for row in book["Spread"].values if row[0] == "body_mass_g"]
    medians = penguins.rows.groupby("cluster")["body_mass_g"].median()
    assert [row[5] for row in spread] == medians.tolist()
    left_out = [row[:2] for row in book["Left out"].values][1:]
    assert [number for number, _ in left_out] == [4, 11, 272]
    assert left_out[1][1] == "left out: set aside"
    method = dict(book["Method"].values)
    assert (method["Seed"], method["Set aside"]) == ("41", "1 row: 11")
    assert "signed log" in method["body_mass_g"]


def test_the_rows_sheet_holds_every_row(penguins):
    data = io.BytesIO(saved_workbook(penguins))
    found = pd.read_excel(data, "Rows", engine="openpyxl", keep_default_na=False, na_values="")
    expected = penguins.rows.astype({"cluster": float, "cluster_second": float})
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_the_rows_sheet_is_formatted(penguins):
    sheet = opened(penguins)["Rows"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:N345")
    assert sheet["A1"].font.bold
    formats = [sheet[f"{column}2"].number_format for column in "CHK"]
    assert formats == ["#,##0.0_)", "0_)", "#,##0.000_)"]


@pytest.mark.parametrize(
    ("cells", "value", "number_format"),
    [
        (["58.1%", "7%", "0"], 0.581, "#,##0.0%"),
        (["$1,200", "($30)", "$4"], 1200, '"$"#,##0'),
        (["1,25 €", "3,00 €", "4,10 €"], 1.25, '#,##0.00" €"'),
        (["$5.00", "$3.00", "$4.00"], 5, '"$"#,##0.00'),
        (["5 kg", "3 kg", "4 kg"], 5, '#,##0" kg"'),
        (["1,200,000", "950", "7"], 1_200_000, "#,##0"),
        (["2021", "NA", "1999"], 2021, "0"),
        (["3"] * 1500 + ["2.25"], 3, "#,##0.00"),
    ],
)
def test_numbers_keep_their_signs_and_show_every_decimal(cells, value, number_format):
    lines = ["who\tamount\tx", *(f"a\t{cell}\t{row}" for row, cell in enumerate(cells))]
    table = read_table("\n".join(lines).encode())
    cell = opened(cluster_table(table, Settings(["x"], k=1)))["Rows"]["B2"]
    assert (cell.value, cell.number_format) == (value, f"{number_format}_)")


@pytest.mark.parametrize(("unit", "number_format"), [(1, "#,##0.00_)"), (1e9, "#,##0_)")])
def test_profiles_show_only_the_decimals_that_matter(unit, number_format):
    frame = pd.DataFrame({"x": np.array([1.11, 1.13, 8.25, 8.27]) * unit})
    sheet = opened(cluster_table(frame, Settings(["x"], k=2)))["Profiles"]
    assert sheet.cell(sheet.max_row, 4).number_format == number_format


def test_our_reader_finds_the_rows_in_the_workbook(penguins):
    table, again = penguins.table, read_table(saved_workbook(penguins), name="a.xlsx")
    pd.testing.assert_frame_equal(again.frame[table.frame.columns], table.frame)
    assert suggest_settings(again) == suggest_settings(table)


def test_users_text_stays_text_on_every_sheet():
    texts = ["=1+1", "@x", "{=A1}", "https://example.com", "<b>&amp;", " padded ", "007", "水🐕"]
    frame = pd.DataFrame({"=label": texts, "=x": np.arange(-2.0, 6.0)})
    settings = Settings(["=x"], ["=label"], k=2, set_aside=[0])
    book = opened(cluster_table(frame, settings).renamed({1: "=SUM(A1)"}))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert [cell.value for cell in book["Rows"]["A"]] == ["=label", *texts]
    assert book["Rows"]["B2"].value == -2
    assert "=SUM(A1)" in words(book["Summary"])


def test_values_that_excel_cannot_hold_as_they_are():
    frame = pd.DataFrame(
        {
            "x": [1e-9, 2.5e300, 3.0],
            "text": ["bell\x07\r\nline", "_x0041_", "🐕" * 20_000],
            "id": [1, 2**62 + 1, 3],
            "day": pd.to_datetime(["2021-03-04 05:06:00", "1850-01-02 00:00:00", None]),
            "flag": pd.array([True, False, None], "boolean"),
        }
    )
    data = saved_workbook(cluster_table(frame, Settings(["day"], k=1)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    rows = book.get_sheet_by_name("Rows", load_merged_cells=False).to_python()
    assert rows[1][:5] == [1e-9, "bell\x07\r\nline", 1, datetime(2021, 3, 4, 5, 6), True]
    assert rows[2][:5] == [2.5e300, "_x0041_", str(2**62 + 1), "1850-01-02", False]
    assert rows[3][1] == "🐕" * 16_383 + "…"


def test_a_stray_word_among_numbers_is_kept():
    lines = ["x,y", *(f"{row}.5,{row}.25" for row in range(60)), "refused,3.5"]
    table = read_table("\n".join(lines).encode(), types={"x": "number"})
    sheet = opened(cluster_table(table, Settings(["x", "y"])))["Rows"]
    assert (sheet["A61"].value, sheet["A62"].value) == (59.5, "refused")


def test_past_the_row_limit_it_points_to_the_csv(penguins, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(row_sheets, "MAX_ROWS", 343)
    book = opened(penguins)
    for name in ("Summary", "Rows"):
        assert "344 rows do not fit" in words(book[name])
        assert "CSV" in words(book[name])
    assert book["Left out"].max_row == 4
    monkeypatch.chdir(tmp_path)
    assert main(["cluster", str(DATA / "penguins.csv"), "-o", "rows.xlsx"]) == 2
    assert "Error: The 344 rows do not fit" in capsys.readouterr().err
