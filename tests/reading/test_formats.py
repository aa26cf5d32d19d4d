"""Encodings, archives, workbooks, Parquet, overrides and refusals."""

import gzip
from datetime import date, datetime, time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from kmeans_core import InputError, read_table
from tests.reading.files import ods, ods_row, parquet, zipped

CSV = b"name,x\nAda,1.5\nBo,2.5\n"
ROWS = [["name", "x"], ["Ada", 1.5], ["Bo", 2.5]]
TABLE = {"name": ["Ada", "Bo"], "x": [1.5, 2.5]}
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Zoë", "北京 🐕"]),
        ("utf-8-sig", ["Zoë", "Łódź"]),
        ("utf-16", ["Zoë", "北京"]),
        ("utf-16-le", ["Ada", "Bo"]),
        ("cp1252", ["Müller – Söhne", "Große Straße für Bäcker"]),
        ("cp1251", ["Москва и область", "Нижний Новгород"]),
        ("gbk", ["北京市朝阳区", "上海市浦东新区"]),
        ("cp932", ["東京都のデータ", "大阪府の人口です"]),
    ],
)
def test_encodings(encoding, names):
    data = f"name,x\n{names[0]},1\n{names[1]},2\n".encode(encoding)
    table = read_table(data)
    assert table.frame["name"].tolist() == names
    assert data.decode(table.source.encoding).endswith(",2\n")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_is_read(encoding):
    text = "name,x\n" + "Ada,1\n" * 300_000 + "Café Müller,2\n"
    assert read_table(text.encode(encoding)).frame["name"].iloc[-1] == "Café Müller"


def test_the_encoding_can_be_set_and_a_wrong_one_names_the_line():
    data = "name,x\nAda,1\nŁoś,2\n".encode("cp1250")
    assert read_table(data, encoding="Windows-1250").frame["name"][1] == "Łoś"
    with pytest.raises(InputError, match="Line 3 is not UTF-8"):
        read_table(data, encoding="utf-8")


@pytest.mark.parametrize(
    "data", [gzip.compress(CSV), zipped({"a.csv": CSV, "__MACOSX/._a": "x"})], ids=["gzip", "zip"]
)
def test_archives(values, data):
    assert values(read_table(data)) == TABLE


def test_a_path_names_the_table_and_the_content_decides_the_format(tmp_path, values):
    path = tmp_path / "dogs.xlsx"
    path.write_bytes(CSV)
    table = read_table(str(path))
    assert (table.name, values(table)) == ("dogs.xlsx", TABLE)
    for missing in (tmp_path, tmp_path / "none.csv", "nul\0.csv", f"file://{path}"):
        with pytest.raises(InputError, match="Cannot open"):
            read_table(missing)


def test_an_unusual_separator_can_be_set(values):
    assert values(read_table(CSV.replace(b",", b"~"), separator="~")) == TABLE
    assert values(read_table(CSV.replace(b",", b"\t"), separator="tab")) == TABLE


@pytest.mark.parametrize(
    "overrides",
    [
        {"sheet": "Data"},
        {"sheet": 1},
        {"header_row": -1},
        {"header_row": "1"},
        {"header_row": 3},
        {"header_row": 10**30},
        {"separator": ""},
        {"separator": "::"},
        {"separator": '"'},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"encoding": "zlib"},
        {"types": {"y": "text"}},
        {"types": {"x": "float"}},
        {"types": ["x"]},
    ],
    ids=str,
)
def test_a_bad_override_is_refused(overrides):
    with pytest.raises(InputError):
        read_table(CSV, **overrides)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        (b" \n\n,,\n", "empty"),
        (b"name,x\n", "no rows"),
        (b"name\n", "no rows"),
        (b"Title\n\nname,x,y\n,,\n", "no rows"),
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "picture"),
        (b"RIFF\x10\0\0\0WEBPVP8 " + bytes(30), "picture"),
        (bytes(range(256)) * 4, "not text"),
        (b"<html><table><tr><td>1", "web page"),
        (b'[{"a": 1}, {"a": 2}]', "JSON"),
        (zipped({"word/document.xml": "", "b": ""}), "Word"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "2 files"),
        (zipped({"xl/workbook.xml": "<broken"}), "damaged"),
        (zipped({"a.csv": CSV})[:-30], "damaged"),
        (gzip.compress(CSV)[:-6], "damaged"),
        (parquet(pa.table(TABLE))[:-20], "damaged"),
        (OLE, "damaged"),
        (OLE + "EncryptedPackage".encode("utf-16-le"), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_table(data)


def test_a_sheet_takes_the_same_path_as_text(xlsx, values):
    rows = [[], [None, "Dog sizes"], [], *([None, *row] for row in ROWS), [None, "Total", 4]]
    table = read_table(xlsx({"Dogs": rows}))
    assert values(table) == {"name": ["Ada", "Bo", "Total"], "x": [1.5, 2.5, 4]}
    assert (table.source.header_row, list(table.flagged), table.warnings) == (4, [2], ())
    assert table.cells["x"].type == pa.float64()


def test_a_sheet_keeps_its_own_types(xlsx, values):
    rows = [
        ["zip", "mixed", "day", "flag", "at", 2020],
        ["007", 1.234, datetime(2024, 1, 2, 3, 4), True, time(9, 30), 10**12],
        [12, "2,5", date(2024, 3, 4), False, time(10), 2],
    ]
    assert values(read_table(xlsx({"Dogs": rows}))) == {
        "zip": ["007", "12"],
        "mixed": [1.234, 2.5],
        "day": [datetime(2024, 1, 2, 3, 4), datetime(2024, 3, 4)],
        "flag": [True, False],
        "at": ["09:30:00", "10:00:00"],
        "2020": [10**12, 2],
    }


def test_a_failed_formula_is_reported(xlsx):
    def fail(book):
        book.worksheets()[0].write_formula(2, 1, "=1/0", None, "#DIV/0!")

    assert "“#DIV/0!” in row 2" in read_table(xlsx({"Dogs": ROWS}, fail)).warnings[0]


def test_a_label_merged_down_belongs_to_each_row(xlsx):
    data = xlsx({"Dogs": ROWS}, lambda book: book.worksheets()[0].merge_range("A2:A3", "Ada"))
    assert read_table(data).frame["name"].tolist() == ["Ada", "Ada"]


def test_the_visible_sheet_with_the_data_is_chosen_and_the_others_offered(xlsx, values):
    sheets = {"About": [["Some words"]] * 9, "Empty": [], "Old": ROWS + ROWS[1:] * 9, "Dogs": ROWS}
    data = xlsx(sheets, lambda book: book.get_worksheet_by_name("Old").hide())
    table = read_table(data)
    assert (values(table), table.warnings) == (TABLE, ())
    assert (table.source.sheet, table.source.sheets) == ("Dogs", tuple(sheets))
    assert len(read_table(data, sheet="old").frame) == 20
    for sheet, cause in (("Cats", "no sheet “Cats”"), ("Empty", "empty")):
        with pytest.raises(InputError, match=cause):
            read_table(data, sheet=sheet)


def test_a_second_sheet_of_data_is_warned_of(xlsx):
    assert "“Cats”" in read_table(xlsx({"Dogs": ROWS, "Cats": ROWS})).warnings[0]


def test_ods_with_the_usual_million_empty_rows(values):
    table = read_table(ods("".join(map(ods_row, ROWS)) + ods_row([], rows=1_048_000)))
    assert (values(table), table.source.format) == (TABLE, "ods")


def test_parquet_keeps_its_types(values):
    columns = {
        "id": [2**60 + 1, None],
        "code": pa.array(["007", "8"]).dictionary_encode(),
        "price": [Decimal("1.50"), None],
        "day": [date(2024, 1, 31), None],
        "flag": [True, None],
        "small": pa.array([1, None], pa.int8()),
    }
    data = parquet(pa.table(columns))
    assert values(read_table(data)) == {
        "id": [str(2**60 + 1), None],
        "code": ["007", "8"],
        "price": [1.5, None],
        "day": [pd.Timestamp(2024, 1, 31), None],
        "flag": [True, None],
        "small": [1, None],
    }
    assert read_table(data, types={"code": "number"}).frame["code"].tolist() == [7, 8]


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_texts_in_every_encoding(values, encoding):
    data = parquet(pa.table(TABLE), use_dictionary=False, column_encoding={"name": encoding})
    assert values(read_table(data)) == TABLE


def test_parquet_lists_are_whole_texts_and_an_index_gets_a_plain_name(values):
    frame = pd.DataFrame({"list": [list(range(2000)), None, []]}, index=[5, 9, 2])
    table = read_table(parquet(pa.Table.from_pandas(frame)))
    assert values(table) == {"list": [str(list(range(2000))), None, "[]"], "index": [5, 9, 2]}


def test_formatting_far_from_the_table_is_no_reason_to_refuse(xlsx, values):
    def paint(book):
        book.worksheets()[0].write_blank(1_048_575, 16_383, None, book.add_format({"bold": True}))

    assert values(read_table(xlsx({"Dogs": ROWS}, paint))) == TABLE


def test_a_full_sheet_may_have_lost_rows():
    assert "sheet is full" in read_table(ods(ods_row([1], rows=1_100_000))).warnings[0]
