"""Encodings, archives, workbooks, Parquet, overrides and refusals."""

import gzip
import io
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading import read_table

CSV = b"name,x\nAda,1.5\nBo,2.5\n"
ROWS = [["name", "x"], ["Ada", 1.5], ["Bo", 2.5]]
TABLE = {"name": ["Ada", "Bo"], "x": [1.5, 2.5]}
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(rows_xml):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Dogs">{rows_xml}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def ods_row(cells, rows=1, columns=1):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        stored = "" if kind == "string" else f'office:value="{value}"'
        return (
            f'<table:table-cell table:number-columns-repeated="{columns}" {stored} '
            f'office:value-type="{kind}"><text:p>{value}</text:p></table:table-cell>'
        )

    inner = "".join(map(cell, cells)) or '<table:table-cell table:number-columns-repeated="1024"/>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{inner}</table:table-row>'


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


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


@pytest.mark.parametrize("data", [gzip.compress(CSV), zipped({"a.csv": CSV, "__MACOSX/._a": "x"})])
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


def test_the_digest_follows_every_byte_and_override():
    tables = [read_table(CSV), read_table(CSV + b"\n"), read_table(CSV, types={"x": "text"})]
    assert len({table.digest for table in tables}) == 3
    assert read_table(CSV, name="other").digest == tables[0].digest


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
    assert values(table) == TABLE
    assert (table.source.header_row, table.warnings) == (4, ())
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

    assert "“#DIV/0!” in row 3" in read_table(xlsx({"Dogs": ROWS}, fail)).warnings[0]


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


def test_too_many_columns_are_refused(xlsx):
    row = list(range(limits.MAX_COLUMNS + 1))
    line = ",".join(map(str, row)).encode() + b"\n"
    for data in (line * 2, xlsx({"Wide": [row]}), parquet(pa.table({str(n): [n] for n in row}))):
        with pytest.raises(InputError, match="2,001 columns, and the limit is 2,000"):
            read_table(data)


def test_too_many_rows_are_refused():
    text = b"x\n" + b"1\n" * (limits.MAX_ROWS + 5000)
    for data in (text, parquet(pa.table({"x": pa.nulls(limits.MAX_ROWS + 1, pa.bool_())}))):
        with pytest.raises(InputError, match="limit of 10,000,000"):
            read_table(data)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1 GB"):
        read_table(tmp_path / "big.csv")


def test_small_files_that_unpack_past_the_limit_are_refused(monkeypatch, xlsx):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    text, long = b"1,2\n" * 300_000, "a" * 30_000
    for data in (
        gzip.compress(text),
        zipped({"a.csv": text}),
        zipped({"xl/workbook.xml": "", "xl/worksheets/sheet1.xml": text}),
        xlsx({"Echo": [[long]] * 50}),
        parquet(pa.table({"x": [long] * 50})),
        ods(ods_row([long], rows=50)),
        ods(ods_row(['<text:s text:c="2000000"/>'])),
    ):
        assert len(data) < 100_000
        with pytest.raises(InputError, match="once unpacked"):
            read_table(data)


def test_a_tiny_file_that_spans_a_huge_range_is_refused(xlsx):
    for data in (
        xlsx({"Far": ROWS}, lambda book: book.worksheets()[0].write(999_999, 90, 1)),
        ods(ods_row([1], rows=1_000_000, columns=90)),
        b"a," * 1999 + b"a\n" + b"1\n" * 500_000,
    ):
        with pytest.raises(InputError, match="spans"):
            read_table(data)


def test_formatting_far_from_the_table_is_no_reason_to_refuse(xlsx, values):
    def paint(book):
        book.worksheets()[0].write_blank(1_048_575, 16_383, None, book.add_format({"bold": True}))

    assert values(read_table(xlsx({"Dogs": ROWS}, paint))) == TABLE
