"""What goes out is what came in."""

import csv
import io
from datetime import datetime, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kmeans_core import Settings, cluster_table, read_table
from tests.cli.running import run_cluster
from tests.export.files import saved_csv, saved_parquet, saved_workbook
from tests.reading.files import parquet


def by_command(source, *flags):
    """Rows that it prints are for programs, and those in a .csv file for a spreadsheet."""
    return run_cluster(source, "--features", "n", "-k", 1, *flags)


def clustered(source):
    return cluster_table(
        read_table(source) if isinstance(source, bytes) else source, Settings(["n"], k=1)
    )


def first_row(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))[1][:-6]


def sheet_row(fit):
    return openpyxl.load_workbook(io.BytesIO(saved_workbook(fit)))["Rows"][2][:-6]


def test_a_workbooks_formats_survive_every_export():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["n", "share", "price", "branch", "talk", "card"])
    formats = ["0", "0.0%", '"$"#,##0.00', "00000", "[h]:mm:ss", "General"]
    for n in (1, 2):
        book.active.append([n, 0.059 * n, 1200 * n, 7 * n, timedelta(hours=36 * n), 4e10 + n])
        for cell, code in zip(book.active[n + 1], formats, strict=True):
            cell.number_format = code
    book.save(file)
    fit = clustered(file.getvalue())
    assert first_row(saved_csv(fit)) == [
        "1",
        "5.9%",
        "$1,200.00",
        "00007",
        "36:00:00",
        "40000000001",
    ]
    _, share, price, branch, talk, _ = sheet_row(fit)
    assert (share.value, share.number_format) == (0.059, "#,##0.0%_)")
    assert (price.value, price.number_format) == (1200, '"$"#,##0.00_)')
    assert (branch.value, talk.value) == ("00007", timedelta(hours=36))
    for write in (saved_csv, saved_workbook, saved_parquet):
        again = read_table(write(fit))
        pd.testing.assert_frame_equal(again.frame[list(fit.table.frame)], fit.table.frame)
        assert {name: again.types[name] for name in fit.table.types} == fit.table.types


def test_parquet_comes_back_in_its_own_types_and_with_every_digit():
    columns = {
        "n": [1, 2],
        "id": pa.array([Decimal(10**18 + 1), None], pa.decimal128(38, 0)),
        "price": [Decimal("1.50"), Decimal("2.25")],
        "card": [40_000_000_001, None],
        "float_id": [40_000_000_001.0, 1e19],
        "single": pa.array([-0.44, 1], pa.float32()),
        "tags": [["a"], None],
        "at": pa.array([datetime(2024, 1, 1)] * 2, pa.timestamp("us", "Asia/Tokyo")),
    }
    data = parquet(pa.table(columns), row_group_size=1)
    fit = clustered(data)
    assert first_row(saved_csv(fit)) == [
        *("1", "1000000000000000001", "1.50", "40000000001", "40000000001", "-0.44", "['a']"),
        "2024-01-01 09:00:00+0900",
    ]
    assert b",10000000000000000000," in saved_csv(fit)
    expected = ["1000000000000000001", 1.5, 40_000_000_001, 40_000_000_001, -0.44]
    assert [cell.value for cell in sheet_row(fit)[1:6]] == expected
    exported = io.BytesIO(saved_parquet(fit))
    assert pq.read_table(exported, columns=list(columns)).equals(pq.read_table(io.BytesIO(data)))
    assert len(pd.read_parquet(exported)) == 2


def test_whole_numbers_with_blanks_stay_whole_in_parquet():
    exported = pq.read_table(io.BytesIO(saved_parquet(clustered(b"n,card\n1,40000000001\n2,\n"))))
    assert exported["card"].type == pa.int64()


def test_a_workbook_keeps_as_text_what_a_number_would_misstate():
    text = "n,low,money,at\n1,<1,€3,2024-01-01 12:00+02:00\n2,4,$5,2024-01-01 12:00Z\n"
    found = [cell.value for cell in sheet_row(clustered(text.encode()))]
    assert found == [1, "<1", "€3", "2024-01-01 12:00+02:00"]


def test_programs_get_decimal_points_with_signs_and_bounds_intact():
    text = "n;share;sum;low;time\n1,5;5,9%;1.200,5 €;<0,5;0:41:10\n2;7%;3 €;2;1:00:00\n"
    found = first_row(by_command(text).printed)
    assert found == ["1.5", "5.9%", "1200.5 €", "<0.5", "0:41:10"]


@pytest.mark.parametrize(
    ("text", "is_active"),
    [
        *((text, False) for text in ("+1 (555) 010-0199", "@ada", "--", "- none -", "-so good!")),
        *((text, True) for text in ('=HYPERLINK("x")', "@SUM(A1)", "-1+LOG10 (2)", "\t=a.b(1)")),
        *((text, True) for text in ("+app|'x'!A0", "='[b.xlsx]S'!A1", "='b.ods'#$S.A1", "=\nF()")),
    ],
)
def test_programs_get_a_guard_only_where_a_cell_could_act(text, is_active):
    frame = pd.DataFrame({"t": [text, "a"], "n": [-1, 2]})
    assert first_row(saved_csv(clustered(frame)))[0] == f"'{text}"
    assert "\n1 cell that would pass for a formula" in by_command(frame, "-o", "o.csv").said
    for_programs = by_command(frame)
    assert first_row(for_programs.printed)[0] == "'" * is_active + text
    assert ("got a leading apostrophe" in for_programs.said) is is_active


def test_the_count_takes_in_headings_strays_and_cluster_names():
    lines = ["n,=x", *(f"-{row},-{row}.5" for row in range(1, 21)), "-21,--"]
    run = by_command("\n".join(lines), "--name", 1, "@all", "-o", "o.csv")
    assert run.files["o.csv"].count(b"'") == 23
    assert "\n23 cells that would pass for a formula" in run.said
