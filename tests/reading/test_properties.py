"""A table survives any dialect, and nothing but InputError gets out of the reader."""

import csv
import gzip
import io
import os
import zipfile
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kmeans_core import InputError, read_table
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.table import ColumnType
from tests.reading.files import ods, ods_row

KINDS = ["number", "text", "date", "boolean"]
# For a longer run on fresh inputs, set FUZZ_EXAMPLES.
seeded = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "100")),
    derandomize="FUZZ_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
labels = st.sampled_from(
    ["Ada", "Bo Li", "King, Ada", 'the "Boss"', "a;b", "O'Neil", "Zoë", "北京", "two\nlines", "x|y"]
)
records = st.tuples(labels, st.integers(-(10**9), 10**9), st.none() | st.integers(-99, 10**5))


@seeded
@given(
    rows=st.lists(records, min_size=2, max_size=12).filter(lambda rows: rows[-1][2] is not None),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [["Report"], []], [["# note"]]]),
    below=st.sampled_from([[], [[], ["Source: a survey"]]]),
)
def test_a_table_is_read_back_from_any_dialect(
    values, rows, separator, marks, quoting, line_end, encoding, above, below
):
    spelling = str.maketrans({".": marks[0], ",": marks[1]})
    written = [
        [label, *("" if n is None else n.translate(spelling) for n in numbers)]
        for label, cents, count in rows
        for numbers in [(f"{cents / 100:,.2f}", None if count is None else f"{count:,}")]
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([*above, ["name", "price", "count"], *written, *below])
    table = read_table(text.getvalue().encode(encoding))
    assert values(table) == {
        "name": [label for label, _, _ in rows],
        "price": [cents / 100 for _, cents, _ in rows],
        "count": [count for _, _, count in rows],
    }
    assert table.cells["price"].to_pylist() == [row[1] for row in written]


def read_or_refuse(data, **overrides):
    with suppress(InputError):
        table = read_table(data, **overrides)
        assert table.frame.shape == table.cells.shape
        assert list(table.frame) == table.cells.column_names == list(table.types)
        assert len(table.frame) > 0
        assert not np.isinf(table.frame.select_dtypes("number").to_numpy(float)).any()
        for kind in KINDS:
            series, _ = column_as(table, table.cells.column_names[-1], ColumnType(kind, ","))
            assert len(series) == len(table.frame)


pieces = st.sampled_from(
    [
        *",,,;;\t\t|  \n\n\n\r\"'\\#-.()%$€=\0\x1f\u00a0１²",
        *[
            "0",
            "1",
            "23",
            "1,234",
            "1.5",
            "2020",
            "2021",
            "1e999",
            "9" * 25,
            "NA",
            "inf",
            "x",
            "kg",
        ],
        *["Total", "Source: x", "sep=", "true", "2024-01-31", "31/02/99", "# ", "---", "\ufeff"],
        *["$1.5M", "5 b", "[1]", '="', "-999", "-- --", "é"],
    ]
)
cells = st.lists(pieces, max_size=2).map("".join)
overrides = st.fixed_dictionaries(
    {},
    optional={
        "header_row": st.integers(0, 4),
        "separator": st.sampled_from(",; \t'1#"),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-16", "cp1252", "utf-7", "idna", "punycode"]),
        "types": st.dictionaries(st.sampled_from(["x", "Column 1"]), st.sampled_from(KINDS)),
    },
)


@seeded
@given(
    st.binary(max_size=200) | st.lists(pieces, max_size=60).map("".join).map(str.encode), overrides
)
def test_fuzzed_text(data, overrides):
    read_or_refuse(data, **overrides)


@seeded
@given(st.lists(st.lists(cells, max_size=5), max_size=8), st.sampled_from([*",;\t ", "   "]))
def test_fuzzed_rows(rows, separator):
    read_or_refuse("\n".join(separator.join(row) for row in rows).encode())


@seeded
@given(
    st.lists(
        st.lists(
            st.none() | cells | st.floats(-1e300, 1e300) | st.booleans() | st.datetimes(),
            max_size=4,
        ),
        max_size=6,
    )
)
def test_fuzzed_sheets(xlsx, rows):
    read_or_refuse(xlsx({"Sheet": rows}))


@seeded
@given(
    st.sampled_from(["xlsx", "sheet", "ods", "parquet", "gzip"]),
    st.lists(st.tuples(st.floats(0, 0.999), st.binary(max_size=2)), min_size=1, max_size=3),
)
def test_damaged_files(xlsx, kind, damage):
    def spoil(data):
        data = bytearray(data)
        for share, patch in damage:
            at = int(share * len(data))
            data[at : at + max(len(patch), 1)] = patch
        return bytes(data)

    file, book = io.BytesIO(), xlsx({"Sheet": [["name", "x"], ["Ada", 1.5], ["Bo", 2]]})
    if kind == "ods":
        book = ods(ods_row(["name", "x"]) + ods_row(["Ada", 1.5], rows=2) + ods_row([], rows=9))
    if kind in ("sheet", "ods"):
        with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(file, "w") as target:
            for name in source.namelist():
                part = source.read(name)
                target.writestr(
                    name, spoil(part) if "sheet1" in name or "content.xml" in name else part
                )
        read_or_refuse(file.getvalue())
    else:
        pq.write_table(pa.table({"name": ["Ada", "Bo"], "x": [1.5, 2]}), file)
        files = {
            "xlsx": book,
            "parquet": file.getvalue(),
            "gzip": gzip.compress(b"x\n1\n", mtime=0),
        }
        read_or_refuse(spoil(files[kind]))
