"""Download buttons. Each builds its file when it is clicked, and reruns nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.export.formats import CENTERS, ROWS, ExportOptions, Format
from kmeans_core.export.row_files import rows_csv
from kmeans_core.model.placement import Placement
from kmeans_core.tables.table import Table


def rows_button(table: Table, placement: Placement, names: Sequence[str], **options: Any) -> None:
    """The table's rows with their clusters, as CSV."""
    build = partial(rows_csv, table, placement, names)
    _button(ROWS, table, build, **{"label": "Download the rows", "help": ROWS.about, **options})


def centers_button(clustering: Clustering) -> None:
    format_button(CENTERS, clustering, label="Download the centres", help=CENTERS.about)


def format_button(
    form: Format, clustering: Clustering, choices: ExportOptions | None = None, **options: Any
) -> None:
    """`options`, a label among them, go to `st.download_button`."""
    _button(form, clustering.table, partial(form.data, clustering, choices), **options)


def _button(form: Format, table: Table, build: Callable[[], bytes], **options: Any) -> None:
    button(build, form.file_name(table.name), form.mime, **options)


def button(build: Callable[[], bytes], name: str, mime: str = "text/csv", **options: Any) -> None:
    # Streamlit knows a large file by its name, type, length and three samples of its bytes, and
    # would serve an earlier file, even another visitor's, that agrees in those.
    st.download_button(
        data=build,
        file_name=name,
        mime=f"{mime}; version={uuid4().hex}",
        key=f"download {options['label']}",
        on_click="ignore",
        icon=":material/download:",
        **options,
    )
