"""What each hand-made writer and reader buys over the library call that could replace it.

python -m benchmarks.writers
"""

import io
from collections.abc import Iterator

import numpy as np
import openpyxl
import pandas as pd

from benchmarks.measure import duration, print_table, ratio, seconds
from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.export.row_files import PlacedRows, rows_csv
from kmeans_core.export.row_sheets import write_rows_workbook
from kmeans_core.tables.reading.styles import sheet_styles

TARGET = 2  # Below this, the library call should take the code's place.


def sales(rows: int) -> bytes:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(50, 9, (rows, 6)).round(2)).add_prefix("x")
    frame["town"] = random.choice(["Ely", "Bath, Avon", "Zürich"], rows)
    frame["share"] = [f"{share:.1f}%" for share in random.uniform(0, 100, rows)]
    return frame.to_csv(index=False).encode()


def formats_by_openpyxl(data: bytes) -> list[str]:
    sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True)["Rows"]
    return [cell.number_format for row in sheet.iter_rows() for cell in row]


def comparisons() -> Iterator[tuple[str, str, float, float]]:
    settings = Settings(["x0", "x1"], search=False)
    large, small = (cluster_table(read_table(sales(n)), settings) for n in (300_000, 20_000))
    ours = seconds(lambda: rows_csv(large.table, large.placement, large.names))
    yield "CSV, 300,000 rows", "to_csv", ours, seconds(lambda: large.rows.to_csv(index=False))

    def workbook() -> bytes:
        write_rows_workbook(file := io.BytesIO(), PlacedRows.of(small))
        return file.getvalue()

    theirs = seconds(lambda: small.rows.to_excel(io.BytesIO(), index=False, engine="xlsxwriter"))
    yield "Workbook, 20,000 rows", "to_excel with XlsxWriter", seconds(workbook), theirs
    data = workbook()
    ours = seconds(lambda: sheet_styles(data, "xlsx", "Rows"))
    yield "Its number formats, read", "openpyxl", ours, seconds(lambda: formats_by_openpyxl(data))


if __name__ == "__main__":
    print_table(
        "Hand-made writers and readers",
        ["Work", "Library", "Ours", "Theirs", "Speed-up", "Target"],
        (
            (work, library, duration(ours), duration(theirs), ratio(theirs / ours), f"{TARGET}x")
            for work, library, ours, theirs in comparisons()
        ),
    )
