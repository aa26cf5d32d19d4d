"""Typing columns, by guess, by override and as a model stored them."""

import io
from datetime import datetime

import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from tests.export.files import saved_csv
from tests.reading.test_units import ruler


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3"], [1, -2, 3]),
        ([".5", "2.", "1e3", "-1.5E-2"], [0.5, 2, 1000, -0.015]),
        (["0,435", "1,234"], [0.435, 1.234]),
        (["1,5E+03", "2"], [1500, 2]),
        (["1,234.5", "12,345,678"], [1234.5, 12345678]),
        (["1.234,5", "12.345.678"], [1234.5, 12345678]),
        (["6,52,230", "28,748"], [652230, 28748]),
        (["1,2345,6789", "5"], [123456789, 5]),
        (["1'234.50", "2’000"], [1234.5, 2000]),
        (["1\u00a0234,5", "2\u202f000", "3 000"], [1234.5, 2000, 3000]),
        (["$1,200.50 ", "-$3", "$-4", "US$ 5"], [1200.5, -3, -4, 5]),
        (["12,50 €", "-3 €"], [12.5, -3]),
        (["CHF 12.50", "CHF -3"], [12.5, -3]),
        (["58.1%", "-2 %", "0"], [58.1, -2, 0]),
        (["(1,200.50)", "$(3.00)", "($4)", "5-", "−6"], [-1200.5, -3, -4, -5, -6]),
        ([" $ -   ", " $1.50 ", "-"], [0, 1.5, None]),
        ([" -   ", " 1.50 ", " 2.00 "], [0, 1.5, 2]),
        (["-", "(1.50)", "2.00"], [0, -1.5, 2]),
        (["1", "NA", "?", "..", "-", "n/a", "#N/A", "NaN", "null", " ", ":"], [1] + [None] * 10),
        (["12 kg", "7.5kg", "3"], [12, 7.5, 3]),
        (["80 m2", "120 m2"], [80, 120]),
        (["$1.2B", "$350M", "$900", "$8.2K"], [1.2e9, 350e6, 900, 8200]),
        (["€4.10m", "€700k", "€12m"], [4.1e6, 700e3, 12e6]),
        (["1.80m", "1.65m"], [1.8, 1.65]),
        (["$1,200", "$950"], [1200, 950]),
        (["1", ".a", ": c", "(X)"], [1, None, None, None]),
        (["１２", "3"], [12, 3]),
        (["007.5", "010.25"], [7.5, 10.25]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["WAHR", "FALSCH"], [True, False]),
    ],
)
def test_values(column, values, cells, expected):
    table = column(cells)
    assert values(table)["x"] == expected
    assert table.warnings == ()
    assert table.cells["x"].to_pylist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["02134", "NA", "90210"],
        ["12345678901234567890", "1"],
        ["9007199254740993", "9007199254740995"],
        ["4000123412341234", "4000123412341235"],
        ["+4915112345678", "+4915112345679"],
        ["0x1F", "0x20"],
        ["NA", "EU", "None"],
        ["NA", "NA"],
        ["50001", "C50002", *map(str, range(50003, 50040))],
        ["0", "1", "2", "3+"] * 5,
        ["18-29", "30-44"],
        ["1.2.3", "1.10.12"],
        ["10.0.0.1", "192.168.100.200"],
        ["12A", "14A"],
        ["5K", "10K"],
        ["1.5T", "2.0T"],
        ["yes", "no"],
        ["10:30", "11:45"],
        ["Rome", "12", "Oslo"],
    ],
)
def test_text_stays_as_written(column, cells):
    table = column(cells)
    assert table.frame["x"].tolist() == cells
    assert table.frame["x"].dtype == "str"
    assert table.warnings == ()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024/1/31 7:05", "2024-01-31 07:05"),
        ("2024-01-31T23:30:00.25+02:00", "2024-01-31 23:30:00.25"),
        ("2024-01-31T23:30:00Z", "2024-01-31 23:30"),
        ("31/01/2024", "2024-01-31"),
        ("1/31/24 12:05 AM", "2024-01-31 00:05"),
        ("1/31/1987 1:05:09 pm", "1987-01-31 13:05:09"),
        ("01.02.2024", "2024-02-01"),
        ("31-Jan-87", "1987-01-31"),
        ("31JAN2024", "2024-01-31"),
        ("3. März 2024", "2024-03-03"),
        ("Wednesday, January 31, 2024", "2024-01-31"),
        ("2024年1月31日", "2024-01-31"),
        ("2024-03", "2024-03-01"),
    ],
)
def test_dates(column, cell, expected):
    table = column([cell, "NA", cell])
    assert table.frame["x"].iloc[0] == pd.Timestamp(expected)
    assert table.frame["x"].isna().tolist() == [False, True, False]
    assert table.warnings == ()


def test_the_day_order_comes_from_the_column_then_the_file_then_a_warning(read, column):
    assert column(["01/02/2024", "13/02/2024"]).frame["x"][0] == datetime(2024, 2, 1)
    table = read("a,b\n01/02/2024,25/03/2024\n")
    assert (table.frame["a"][0], table.warnings) == (datetime(2024, 2, 1), ())
    assert "“x” can be read two ways" in column(["01/02/2024"]).warnings[0]


def test_a_day_that_the_calendar_lacks_is_reported(column):
    table = column(["2023-01-31", "2023-02-30", "2023-03-01"])
    assert "“2023-02-30” in row 2" in table.warnings[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1,234;0,5\n", 1.234),
        ("x;y\n1,234;0.5\n", 1234),
        ("x;y\n1.234;0,5\n", 1234),
        ("x;y\n1.234;0.5\n", 1.234),
        ('x,y\n"1,234","1,000,000"\n', 1234),
        ("x,y\n1.234,5\n", 1.234),
    ],
)
def test_the_rest_of_the_file_settles_an_ambiguous_column(read, text, expected):
    table = read(text)
    assert (table.frame["x"][0], table.warnings) == (expected, ())


@pytest.mark.parametrize(
    "text", ['x,y\n"1,234",5\n', "x;y\n1,234;5\n", "x;y\n1.234;5\n", "x\ty\n1.234\t5\n950\t6\n"]
)
def test_an_ambiguous_column_is_named_until_the_decimal_mark_is_set(read, text):
    assert "“x” can be read two ways" in read(text).warnings[0]
    tables = [read(text, decimal=mark) for mark in ".,"]
    low, high = sorted(table.frame["x"][0] for table in tables)
    assert high == pytest.approx(1000 * low)
    assert [table.warnings for table in tables] == [(), ()]


@pytest.mark.parametrize("word", ["about 5", "inf", "#DIV/0!", "1e999", "0x1F", "~0.5"])
@pytest.mark.parametrize("rows", [3, 30_000])
def test_a_stray_word_is_reported_with_its_row(column, word, rows):
    cells = [str(number) for number in range(rows)]
    cells[-2] = word
    table = column(cells)
    assert table.frame["x"].isna().sum() == 1
    assert f"“{word}” in row {rows - 1} (line {rows} of" in table.warnings[0]


@pytest.mark.parametrize(
    ("last", "expected"), [("2.5", 2.5), ("2,5", 2.5), ("$7", 7), ("007", "007"), (" 8", 8)]
)
def test_a_column_is_typed_from_all_its_values(column, last, expected):
    assert column([*map(str, range(5000)), last]).frame["x"].iloc[-1] == expected


@pytest.mark.parametrize("cells", [["$5", "€6"], ["50%", "0.4"], ["1.5", "2.5", "3,5"]])
def test_mixed_conventions_are_warned_of(column, cells):
    table = column(cells)
    assert table.frame["x"].notna().all()
    assert "“x” mixes" in table.warnings[0]


def test_the_frame_has_plain_types(read):
    table = read("i,f,t,d,b\n1,2,a,2024-01-01,true\n3,,,,\n")
    expected = ["int64", "float64", "str", "datetime64[us]", "boolean"]
    assert table.frame.dtypes.astype(str).tolist() == expected
    assert isinstance(table.frame.index, pd.RangeIndex)
    table.frame.iloc[0, 0] = 7
    assert table.frame["i"].tolist() == [7, 3]


OVERRIDES = [
    (["007", "12"], "number", [7, 12]),
    (["1.50", " 2 "], "text", ["1.50", "2"]),
    (["yes", "No", "1", "0"], "boolean", [True, False, True, False]),
    (["true", "false"], "number", [1, 0]),
    (["20240131", "45322"], "date", [datetime(2024, 1, 31)] * 2),
    (["a", "b", "3"], "number", [None, None, 3]),
    (["", ""], "number", [None, None]),
    (["", ""], "date", [None, None]),
]


@pytest.mark.parametrize(("cells", "kind", "expected"), OVERRIDES)
def test_a_type_set_by_hand(column, values, cells, kind, expected):
    table = column(cells, types={"x": kind})
    assert (values(table)["x"], table.types["x"].kind) == (expected, kind)


def test_stored_conventions_settle_only_what_the_file_leaves_open(read, column):
    comma = ruler(column(["0", "0", "1,5"]))
    assert comma(column(["1,234"])) == 1.234
    assert comma(column(["1.234"])) == 1234
    assert comma(column(["1,234", "2.5"])) == 1234
    assert comma(read("x;y\n1,234;2.5\n")) == 1234
    assert comma(column(["1,234"], decimal=".")) == 1234
    days_into_2024 = ruler(column(["31/12/2023", "31/12/2023", "13/01/2024"]))
    assert days_into_2024(column(["01/02/2024"])) == 32
    assert days_into_2024(column(["01/02/2024", "01/13/2024"])) == 2


def test_the_guard_against_formulas_comes_off_exactly(read):
    texts = ["=1+1", "+a", "-a", "@a", "\ta", "'=a", "''-a", "'a", "a=b"]
    frame = pd.DataFrame({"name": texts, "x": range(9)})
    written = saved_csv(cluster_table(frame, Settings(["x"], k=2)))
    guarded = pd.read_csv(io.BytesIO(written))["name"].tolist()
    assert guarded == [f"'{text}" for text in texts[:7]] + texts[7:]
    table = read("\ufeff'=name,x\n" + "".join(f"{text},1\n" for text in guarded))
    assert table.cells["=name"].to_pylist() == texts


def test_flags_and_footnote_marks_come_off_numbers_with_a_warning(column):
    table = column(["6.5 b", "7.5 ep", "1,200.5[4]", "3.5**", "2"])
    assert table.frame["x"].tolist() == [6.5, 7.5, 1200.5, 3.5, 2]
    assert "flags or footnote marks" in table.warnings[0]


def test_a_point_before_padding_zeros_beside_bare_numbers_marks_thousands(column):
    table = column(["12.500", "950"])
    assert table.frame["x"].tolist() == [12500, 950]
    assert "can be read two ways" in table.warnings[0]


def test_a_code_for_missing_is_kept_with_a_warning(column):
    table = column(["1.5", "-999", "2"])
    assert table.frame["x"].tolist() == [1.5, -999, 2]
    assert "holds -999" in table.warnings[0]
    assert column(["-999", "-500", "2"]).warnings == ()


def test_day_counts_under_a_dates_name_are_pointed_out(read):
    text = "OrderDate,updates\n45322,45322\n45400,45400\n"
    assert read(text).warnings == (
        "Column “OrderDate” may hold a spreadsheet's day counts. If so, set its type to date.",
    )
    table = read(text, types={"OrderDate": "date"})
    assert (table.frame["OrderDate"][0], table.warnings) == (datetime(2024, 1, 31), ())


def test_texts_that_look_the_same_are_the_same(column):
    cells = ["São Paulo", "Sa\u0303o Paulo", "São\u00a0Paulo"]
    table = column(cells)
    assert set(table.frame["x"]) == {"São Paulo"}
    assert table.cells["x"].to_pylist() == cells


def test_the_marker_of_missing_numbers_is_missing_in_text_too_but_not_among_codes(read, values):
    text = "sex,region,garage,mass\nmale,NA,None,1.5\nNA,EU,Built in,NA\nf,APAC,None,{}\n"
    assert values(read(text.format(2))) == {
        "sex": ["male", None, "f"],
        "region": ["NA", "EU", "APAC"],
        "garage": ["None", "Built in", "None"],
        "mass": [1.5, None, 2],
    }
    assert values(read("sex,mass\nmale,1\nNA,2\nf,3\n"))["sex"] == ["male", "NA", "f"]


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("17", "007", "007"),
        ("17", "0x1F", None),
        ("north", " south ", "south"),
        ("north", "cafe\u0301", "café"),
        ("5001\n1,C5002", "5003", "5003"),
    ],
)
def test_the_last_cell_of_a_long_column_counts(read, usual, last, expected):
    found = read("a,b\n" + f"1,{usual}\n" * 70_000 + f"2,{last}\n").frame["b"].iloc[-1]
    assert pd.isna(found) if expected is None else found == expected


@pytest.mark.parametrize(
    "cells",
    ["12 -3", "1,5 2,25", "$5 NA", "0:41:10 1:00:00", "31/01/2024 NA", "2024-01-31", "true", "é a"],
)
def test_a_column_that_is_parsed_in_pieces_is_read_as_a_short_one(read, cells):
    rows = "".join(f"{'padding' * 9};{cell}\n" for cell in cells.split())
    short, long = (read("a;x\n" + rows * copies) for copies in (3, 40_000))
    assert long.cells["x"].num_chunks > 1
    assert (long.types, long.warnings) == (short.types, short.warnings)
    assert long.frame["x"].array[-3:].equals(short.frame["x"].array[-3:])


def test_a_row_is_named_by_its_number_in_the_table(read):
    rows = "".join(f"Store {n},{'oops' if n == 6 else n * n}\n" for n in range(1, 13))
    assert "“oops” in row 6 (line 9 of" in read(f"Sales\n\nstore,x\n{rows}").warnings[0]


def test_a_zone_of_no_certain_offset_is_not_said_to_be_converted(read):
    table = read("at,x\n2024-01-31 10:00 IST,1\n2024-01-31 10:00 EST,2\n2024-01-31 10:00 Z,4\n")
    assert (table.frame["at"].dt.hour.tolist(), table.notes) == ([10, 10, 10], ())
    assert "“IST”" in table.warnings[0]


def test_ticked_codes_are_text_and_fractions_are_not(read):
    def column(cells, **overrides):
        return read("n,x\n" + "".join(f'7,"{cell}"\n' for cell in cells.split()), **overrides)

    ticks = "2,4 5 1,5 3,4 2 1,2 4 2,3"
    assert column(ticks).frame["x"].tolist() == ticks.split()
    assert column(ticks, decimal=",").frame["x"][0] == 2.4
    assert column("1,75 1,82 1,6 2 1,91 1,68").frame["x"][0] == 1.75


def test_a_flagged_zero_and_a_guarded_negative_are_numbers(read, values):
    table = read("x,y\n19,'-0.5'\n0 n,0\n18 b,'-1.5'\n")
    assert values(table) == {"x": [19, 0, 18], "y": [-0.5, 0, -1.5]}


@pytest.mark.parametrize(
    ("low", "high", "ends"),
    [
        ("Not at all likely", "Extremely likely", (0, 10)),
        ("Strongly disagree", "Strongly agree", (1, 5)),
        ("Not at all important", "Very important", (1, 5)),
        ("Sehr unzufrieden", "Sehr zufrieden", (1, 7)),
        ("0 - Cold", "10 - Warm", (0, 10)),
    ],
)
def test_the_worded_ends_of_a_scale_are_its_first_and_last_numbers(read, low, high, ends):
    answers = [high, *range(ends[0] + 1, ends[1]), low, "Don't know"]
    table = read("who,q\n" + "".join(f"a,{answer}\n" for answer in answers))
    assert table.frame["q"].dropna().tolist() == [ends[1], *range(ends[0] + 1, ends[1]), ends[0]]
    model = cluster_table(table, Settings(["q"], k=2)).model
    alone = model.assign(read(f"who,q\na,{high}\n"))
    placed = ["cluster", "cluster_distance", "cluster_margin"]
    pd.testing.assert_frame_equal(alone[placed], model.assign(table)[placed].head(1))


@pytest.mark.parametrize("word", ["Total", "Completed", "Don't know", "5-9 times"])
def test_another_word_among_small_numbers_is_no_end_of_a_scale(read, word):
    table = read("who,q\n" + "".join(f"a,{cell}\n" for cell in [1, 2, word, 3, 4] + [2, 1] * 5))
    assert table.frame["q"].isna().sum() == 1
