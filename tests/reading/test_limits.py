"""Input past each limit is refused by a process that has too little memory to unpack it."""

import gzip
import io
import json
import os
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from kmeans_core import limits
from tests.reading.files import ods, ods_row, parquet, zipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory needs Linux")

READ_UNDER_A_CAP = """
import json, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (800 * 2**20, 800 * 2**20))
from kmeans_core import InputError, read_table
refusals = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        refusals[path.name] = read_table(path).summary
    except (InputError, MemoryError) as error:
        refusals[path.name] = repr(error)
print(json.dumps(refusals))
"""
WIDE = list(range(limits.MAX_COLUMNS + 1))
LONG = "a" * 30_000
ECHOES = limits.MAX_BYTES // len(LONG) + 1000
COLUMNS, ROWS = "2,001 columns, and the limit is 2,000", "limit of 10,000,000"
UNPACKED = "1 GB once unpacked"


def gzipped(piece, size):
    return gzip.compress(piece * (2**22 // len(piece))) * (size // 2**22 + 1)


def claiming(size, data):
    """A zip file whose last member claims to unpack to `size` bytes."""
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


def with_sheet(book, sheet):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if "sheet1" not in name}
    return zipped(parts | {"xl/worksheets/sheet1.xml": sheet})


def echoes():
    return pa.DictionaryArray.from_arrays(np.zeros(ECHOES, np.int32), [LONG])


def far_cell(book):
    book.worksheets()[0].write(999_999, 90, 1)


# Each builder is given the function that writes an xlsx workbook.
CASES = {
    "wide csv": (COLUMNS, lambda _: (",".join(map(str, WIDE)).encode() + b"\n") * 2),
    "wide xlsx": (COLUMNS, lambda xlsx: xlsx({"Wide": [WIDE]})),
    "wide ods": (COLUMNS, lambda _: ods(ods_row([1], columns=len(WIDE)))),
    "wide parquet": (COLUMNS, lambda _: parquet(pa.table({str(n): [n] for n in WIDE}))),
    "wide row far down": ("limit is 2,000", lambda _: b"1,2\n" * 300_000 + b"," * 2**22 + b"1"),
    "long csv": (ROWS, lambda _: b"1\n" * (limits.MAX_ROWS + 5000)),
    "long gzip": (ROWS, lambda _: gzipped(b"1\n", limits.MAX_BYTES - 2**23)),
    "long parquet": (ROWS, lambda _: parquet(pa.table({"x": pa.nulls(limits.MAX_ROWS + 1)}))),
    "long ods": (ROWS, lambda _: ods(ods_row([1], rows=limits.MAX_ROWS + 5000))),
    "gzip": (UNPACKED, lambda _: gzipped(b"1234567," * 99 + b"1\n", limits.MAX_BYTES + 2**23)),
    "zip": (UNPACKED, lambda _: claiming(2**31, zipped({"a.csv": "1,2"}))),
    "xlsx": (UNPACKED, lambda xlsx: claiming(2**31, xlsx({"Big": [[1]]}))),
    "xlsx that understates its size": (
        "damaged",
        lambda xlsx: claiming(100, with_sheet(xlsx({"Big": [[1]]}), " " * 2**24)),
    ),
    "xlsx that repeats a text": (UNPACKED, lambda xlsx: xlsx({"Echo": [[LONG]] * ECHOES})),
    "xlsx with a far cell": ("spans", lambda xlsx: xlsx({"Far": [[1]]}, far_cell)),
    "ods that repeats a text": (UNPACKED, lambda _: ods(ods_row([LONG], rows=ECHOES))),
    "ods that repeats a space": (UNPACKED, lambda _: ods(ods_row([f'<text:s text:c="{2**31}"/>']))),
    "ods that repeats a cell": ("spans", lambda _: ods(ods_row([1], rows=1_000_000, columns=90))),
    "parquet that repeats a text": (UNPACKED, lambda _: parquet(pa.table({"x": echoes()}))),
    "parquet that repeats it in a list": (
        UNPACKED,
        lambda _: parquet(pa.table({"x": pa.ListArray.from_arrays([0, ECHOES], echoes())})),
    ),
    "parquet of empty columns": (
        UNPACKED,
        lambda _: parquet(pa.table({str(n): pa.nulls(limits.MAX_ROWS) for n in range(14)})),
    ),
    "csv of short rows": ("spans", lambda _: b"a," * 1999 + b"a\n" + b"1\n" * 500_000),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory, xlsx):
    folder = tmp_path_factory.mktemp("limits")
    for name, (_, build) in CASES.items():
        (folder / name).write_bytes(build(xlsx))
    with (folder / "large").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    # Allocators and thread pools that reserve memory in advance would use up the cap.
    thrifty = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", READ_UNDER_A_CAP, str(folder)]
    return json.loads(subprocess.check_output(command, env=os.environ | thrifty, timeout=300))


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(refusals, name):
    assert refusals[name].startswith("InputError")
    assert CASES[name][0] in refusals[name]


def test_a_file_past_the_size_limit_is_refused_unread(refusals):
    assert "limit of 1 GB" in refusals["large"]
