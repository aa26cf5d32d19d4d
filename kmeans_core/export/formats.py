"""Every file that can be handed over. The Export page and the command both read this list.

Each writer imports its libraries when it runs, so that no export waits for another's imports.
"""

import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, BinaryIO

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.export.row_files import (
    PLAIN,
    PlacedRows,
    frame_csv,
    write_rows_csv,
    write_rows_parquet,
)
from kmeans_core.files import download_name, write_atomically
from kmeans_core.profiling.summary import fitted_centers
from kmeans_core.progress import Progress, silent


@dataclass(frozen=True)
class ExportOptions:
    """What the analyst can choose about the files, beyond the clustering itself."""

    report_labels: bool = False
    sql_dialect: str = "duckdb"
    sql_table: str = "my_table"
    overrides: Mapping[str, Any] | None = None  # as given to `read_table`; None for a sample
    csv_for_programs: bool = False


@dataclass(frozen=True)
class Format:
    """A kind of file, with the words for its button and its flag, and its writer."""

    name: str  # also the command's flag
    title: str
    ending: str  # the end of the file name, such as "-report.html"
    mime: str
    about: str
    write: Callable[[BinaryIO, Clustering, ExportOptions, Progress], object]

    def data(self, clustering: Clustering, options: ExportOptions | None = None) -> bytes:
        file = io.BytesIO()
        self.write(file, clustering, options or ExportOptions(), silent)
        return file.getvalue()

    def file_name(self, table_name: str) -> str:
        return download_name(table_name, self.ending)


def _csv(
    file: BinaryIO, clustering: Clustering, options: ExportOptions, progress: Progress
) -> None:
    dialect = PLAIN if options.csv_for_programs else None
    write_rows_csv(file, PlacedRows.of(clustering), progress, dialect)


def _parquet(file: BinaryIO, clustering: Clustering, _: ExportOptions, progress: Progress) -> None:
    write_rows_parquet(file, PlacedRows.of(clustering), progress)


def _centers(file: BinaryIO, clustering: Clustering, *_: object) -> None:
    table = clustering.center_table
    if (fitted := fitted_centers(clustering)) is not None:
        fitted = fitted.add_suffix(" (fitted centre)").reset_index(drop=True)
        table = table.join(fitted, suffixes=("", " 2"))
    file.write(frame_csv(table, clustering.table.source))


def _workbook(file: BinaryIO, clustering: Clustering, _: ExportOptions, progress: Progress) -> None:
    from kmeans_core.export.workbook import write_workbook

    write_workbook(file, clustering, progress)


def _report(file: BinaryIO, clustering: Clustering, options: ExportOptions, _: Progress) -> None:
    from kmeans_core.export.report import report_html

    file.write(report_html(clustering, show_labels=options.report_labels).encode())


def _slides(file: BinaryIO, clustering: Clustering, *_: object) -> None:
    from kmeans_core.export.slides import write_slides

    write_slides(file, clustering)


def _model(file: BinaryIO, clustering: Clustering, *_: object) -> None:
    file.write(clustering.model.to_json().encode())


def _sql(file: BinaryIO, clustering: Clustering, options: ExportOptions, _: Progress) -> None:
    # A table that already has a column "cluster" needs its columns listed, to rename that one.
    names = list(clustering.table.types)
    columns = names if "cluster" in map(str.lower, names) else None
    query = clustering.model.to_sql(options.sql_table, options.sql_dialect, columns=columns)
    file.write(f"{query}\n".encode())


def _snippet(file: BinaryIO, clustering: Clustering, options: ExportOptions, _: Progress) -> None:
    from kmeans_core.export.script import snippet

    file.write(snippet(clustering, options.overrides).encode())


def _typing(file: BinaryIO, clustering: Clustering, _: ExportOptions, progress: Progress) -> None:
    clustering.typing_tool(progress=progress).write(file)


SLIDES = Format(
    "slides",
    "Slides",
    "-slides.pptx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "The finding, a slide a segment and the method, with charts and tables that you can edit.",
    _slides,
)
REPORT = Format(
    "report",
    "Report",
    "-report.html",
    "text/html",
    "One file that opens offline and prints well. Its first page stands alone.",
    _report,
)
WORKBOOK = Format(
    "workbook",
    "Workbook",
    "-clusters.xlsx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "The findings as figures, every row with its segment, and every setting.",
    _workbook,
)
ROWS = Format(
    "csv",
    "Rows as CSV",
    "-clusters.csv",
    "text/csv",
    "Every row and column of your file, plus each row's cluster.",
    _csv,
)
PARQUET = Format(
    "parquet",
    "Rows as Parquet",
    "-clusters.parquet",
    "application/vnd.apache.parquet",
    "The same rows with typed columns, for Python, R or a database.",
    _parquet,
)
CENTERS = Format(
    "centers-csv",
    "Centres as CSV",
    "-centres.csv",
    "text/csv",
    "One line a cluster: its name, its size and its averages, and its fitted centre if that "
    "differs from them.",
    _centers,
)
MODEL = Format(
    "model",
    "Model",
    "-model.json",
    "application/json",
    "Places new rows in these clusters, and brings this analysis back later. It holds no rows.",
    _model,
)
SQL = Format(
    "sql",
    "SQL",
    "-clusters.sql",
    "application/sql",
    "One SELECT that gives every row of a database table its cluster.",
    _sql,
)
SNIPPET = Format(
    "snippet",
    "Python script",
    "-clusters.py",
    "text/x-python",
    "Repeats this analysis from the file.",
    _snippet,
)
TYPING_TOOL = Format(
    "typing-tool",
    "Typing tool",
    "-typing-tool.xlsx",
    WORKBOOK.mime,
    "A workbook that gives a new row its cluster from the best few columns. It holds no rows.",
    _typing,
)

# The formats grouped by purpose, in the order in which the Export page shows them.
GROUPS = {
    "For a colleague": (SLIDES, REPORT, WORKBOOK),
    "The data": (ROWS, PARQUET, CENTERS),
    "To use again": (MODEL, TYPING_TOOL, SQL, SNIPPET),
}
FORMATS = tuple(form for group in GROUPS.values() for form in group)


def save(clustering: Clustering, path: str | os.PathLike[str]) -> None:
    """Write the format that matches the path's extension. The file is written atomically."""
    forms = {PurePath(f.ending).suffix: f for f in (SLIDES, REPORT, WORKBOOK, ROWS, PARQUET)}
    if (form := forms.get(PurePath(path).suffix.lower())) is None:
        raise InputError(f"“{os.fspath(path)}” must end in one of {', '.join(forms)}.")
    with write_atomically(path) as file:
        form.write(file, clustering, ExportOptions(), silent)
