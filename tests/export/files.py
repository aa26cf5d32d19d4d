"""The bytes of each file that `Clustering.save` writes."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory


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
