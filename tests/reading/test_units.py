"""A value means the same in every format, and under every model."""

import io
import re
from datetime import time, timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model, read_table
from tests.reading.files import ods, parquet

SHARES = [5.9, 41.0, 7.2, 38.5, 22.0, 19.4]
FRACTIONS = [0.059, 0.41, 0.07200000000000001, 0.385, 0.22, 0.194]
ONE_INSTANT = ["2024-03-01T12:00:00+02:00", "2024-03-01 05:00 EST", "2024-03-01T10:00:00Z"]


def text(cells, name="x"):
    rows = (f"r{number}\t{cell}" for number, cell in enumerate(cells))
    return read_table(f"name\t{name}\n".encode() + "\n".join(rows).encode(), separator="tab")


def sheet(cells, number_format):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["name", "x"])
    for number, cell in enumerate(cells):
        book.active.append([f"r{number}", cell])
        book.active.cell(number + 2, 2).number_format = number_format
    book.save(file)
    return read_table(file.getvalue())


def open_document(kind, pairs):
    def row(name, cell):
        first = f'<table:table-cell office:value-type="string"><text:p>{name}</text:p>'
        return f"<table:table-row>{first}</table:table-cell>{cell}</table:table-row>"

    cell = '<table:table-cell office:value-type="{}" {}><text:p>{}</text:p></table:table-cell>'
    rows = [row(f"r{v}", cell.format(kind, f'office:value="{v}"', shown)) for v, shown in pairs]
    return read_table(ods(row("name", cell.format("string", "", "x")) + "".join(rows)))


def model_of(table):
    return load_model(cluster_table(table, Settings(["x"], k=2)).model.to_json().encode())


def ruler(table):
    """A function of a later table: how far a model reads its first x from this table's median."""
    model = cluster_table(table, Settings(["x"], k=1, metric="manhattan", scale="none")).model
    return lambda later: model.assign(later)["cluster_distance"][0]


def test_a_percentage_is_one_number_in_every_format():
    written = [f"{share}%" for share in SHARES]
    tables = [
        text(written),
        sheet(FRACTIONS, "0.0%"),
        sheet(SHARES, '0.0"%"'),
        open_document("percentage", zip(FRACTIONS, written, strict=True)),
        read_table(parquet(pa.table({"x": written}))),
    ]
    for table in tables:
        assert (table.frame["x"].tolist(), table.types["x"].unit) == (SHARES, "%")
        assert (table.cells["x"].to_pylist(), table.warnings) == (written, ())


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        ("0%", 0.12345, "12.345%"),
        ("0.00%;[Red]-0.00%", -1e-9, "-0.0000001%"),
        ('"$"#,##0.00_);\\("$"#,##0.00\\)', -1234567.5, "-$1,234,567.50"),
        ('_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', 123456, "$123,456"),
        (openpyxl.styles.numbers.BUILTIN_FORMATS[44], 1200.5, "$1,200.50"),
        ("#,##0.00\\ [$€-407]", 12, "12.00 €"),
        ("[$CHF-807]\\ 0", 3, "CHF 3"),
        ('0.0 "kg"', 7, "7.0 kg"),
        ("00000", 7, "00007"),
        *((code, 1, 1) for code in ("General", "0.00", "#,##0", "0.00E+00", "@")),
    ],
)
def test_a_format_adds_its_sign_and_loses_no_digit(code, number, shown):
    assert sheet([number], code).cells["x"].to_pylist() == [shown]


@pytest.mark.parametrize("code", ["mm", "h"])
def test_the_letters_of_a_date_format_are_no_unit(code):
    table = sheet([45_322], code)
    assert table.frame["x"].tolist() == [pd.Timestamp("2024-01-31")]
    assert table.types == text(["2024-01-31"]).types
    assert table.types["x"].unit == ""


def test_a_workbooks_currencies_and_codes():
    assert sheet([1200.5, 3], '"$"#,##0.00').types["x"].unit == "$"
    assert sheet([7, 14], "00000").frame["x"].tolist() == ["00007", "00014"]
    euros = open_document("currency", [(1200.5, "1.200,50 €"), (-3, "-3,00 €")])
    assert (euros.frame["x"].tolist(), euros.types["x"].unit) == ([1200.5, -3], "€")
    assert open_document("float", [(7, "007"), (12, "012")]).frame["x"].tolist() == ["007", "012"]


@pytest.mark.parametrize(
    ("cells", "unit", "expected"),
    [
        (["0:41:10", "36:00:00", "-0:00:01.5", "NA"], "s", [2470, 129_600, -1.5, None]),
        (["4:05", "59:59", "1:00:00", "0"], "s", [245, 3599, 3600, 0]),
        (["1h 5m", "45m", "2 min 3 s", "1d 2h"], "s", [3900, 2700, 123, 93_600]),
        (["PT1H2M", "1 days 00:00:01"], "s", [3720, 86_401]),
        (['12"', '14.5"', "20″"], "in", [12, 14.5, 20]),
        (["5'11\"", "6'0\"", "5 ft 2 in", "6'"], "in", [71, 72, 62, 72]),
        (["<1", "< 1", "4", ">100", "≤0.5"], "", [0.5, 0.5, 4, 100, 0.25]),
        (["<1%", "12%", "3%"], "%", [0.5, 12, 3]),
        (["2 kg", "500 g", "3 kg"], "kg", [2, 0.5, 3]),
        (["1 day", "2 days", "3 days"], "days", [1, 2, 3]),
    ],
)
def test_amounts_and_their_units(values, cells, unit, expected):
    table = text(cells)
    assert (values(table)["x"], table.types["x"].unit, table.warnings) == (expected, unit, ())
    assert any("“x”" in note for note in table.notes)


@pytest.mark.parametrize(
    "cells", [["<50", ">=50"], ["09:30:00", "17:05:00"], ["5'30\"", "6'45\""], ["2:1", "0:3"]]
)
def test_brackets_clock_times_paces_and_scores_stay_text(cells):
    assert text(cells).frame["x"].tolist() == cells


def test_durations_in_a_workbook_a_frame_and_under_a_telling_heading():
    spans = [timedelta(hours=6), timedelta(hours=36, milliseconds=250)]
    assert sheet(spans, "[h]:mm:ss").frame["x"].tolist() == [21_600, 129_600.25]
    assert sheet([time(0, 41, 10)], "h:mm:ss").frame["x"].tolist() == [2470]
    centers = cluster_table(pd.DataFrame({"x": spans}), Settings(["x"], k=2)).centers
    assert sorted(centers["x"]) == [21_600, 129_600.25]
    assert text(["07:30:00"], "Sleep").frame["Sleep"].tolist() == [27_000]


def test_formulas_that_were_never_calculated_are_blank(xlsx, values):
    rows = [["a", "idle", "zero"], [1, "=A2*2", 0], [2, "=A3*2", 0]]
    table = read_table(xlsx({"S": rows}))
    assert values(table) == {"a": [1, 2], "idle": [None, None], "zero": [0, 0]}
    assert "rows 2 and 3 of the sheet were never calculated" in table.warnings[0]

    def calculate(book):
        book.worksheets()[0].write_formula(2, 1, "=A3*2", None, 4)

    assert values(read_table(xlsx({"S": rows}, calculate)))["idle"] == [0, 4]


def test_different_offsets_are_instants_and_a_model_keeps_its_clock():
    table = text(ONE_INSTANT)
    assert set(table.frame["x"]) == {pd.Timestamp("2024-03-01 10:00")}
    assert "UTC" in table.notes[0]
    india = text(["2024-03-01T15:30:00+05:30"] * 2 + ["2024-03-09T15:30:00+05:30"])
    model = cluster_table(india, Settings(["x"], k=2)).model
    assert model.assign(table)["cluster_distance"].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ("5 kg", "11 lbs", 4.98951607),
        ("5 °C", "212 °F", 100),
        ("5 min", "1:30:00", 90),
        ("170 cm", "5'10\"", 177.8),
        ("$5", "7 USD", 7),
        ("5 kg", "7", 7),
        ("55%", "7", 7),
        ("0.55", "70%", 0.7),
        ("55", "70%", 70),
    ],
)
def test_a_model_converts_to_its_own_unit(then, now, expected):
    zero = re.sub(r"[\d.]+", "0", then)
    assert ruler(text([zero, zero, then]))(text([now])) == pytest.approx(expected)


@pytest.mark.parametrize(("then", "now"), [("$", "€"), ("US$", "A$"), ("kg", "cm"), ("%", "kg")])
def test_a_model_refuses_a_unit_that_it_cannot_convert(then, now):
    model = model_of(text([f"{number} {then}" for number in (1, 2, 9)]))
    with pytest.raises(InputError, match=r"“x” is in .* made in"):
        model.assign(text([f"4 {now}"]))


def test_bare_fractions_meet_a_model_of_percentages():
    model = model_of(sheet(FRACTIONS, "0.0%"))
    expected = model.assign(text([f"{share}%" for share in SHARES]))["cluster_distance"].tolist()
    for bare in (SHARES, FRACTIONS):
        assert model.assign(pd.DataFrame({"x": bare}))["cluster_distance"].tolist() == expected
    with pytest.raises(InputError, match=r"could mean 0\.41% or 41%"):
        model.assign(pd.DataFrame({"x": [0.41]}))
