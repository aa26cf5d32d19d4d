"""The files that `Clustering.save` writes."""

import io
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl


def saved(clustering, ending):
    with TemporaryDirectory() as folder:
        path = Path(folder, f"saved{ending}")
        clustering.save(path)
        return path.read_bytes()


saved_slides = partial(saved, ending=".pptx")
saved_report = partial(saved, ending=".html")
saved_workbook = partial(saved, ending=".xlsx")
saved_csv = partial(saved, ending=".csv")
saved_parquet = partial(saved, ending=".parquet")


def sheet_rows(clustering, sheet, heading):
    """The rows of a workbook's sheet, from the one whose first cell is this heading."""
    rows = list(openpyxl.load_workbook(io.BytesIO(saved_workbook(clustering)))[sheet].values)
    return rows[[row[0] for row in rows].index(heading) :]


def method_sheet(clustering):
    """What the workbook says of each setting and feature, without the prose above them."""
    return dict(sheet_rows(clustering, "Method", "Setting"))
