"""Download buttons. Each builds its file when it is clicked, and reruns nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.export.formats import CENTERS, ROWS
from kmeans_core.export.row_files import rows_csv
from kmeans_core.model.placement import Placement
from kmeans_core.tables.table import Table


def rows_button(table: Table, placement: Placement, names: Sequence[str], **options: Any) -> None:
    """Offer the table's rows with their clusters, as CSV."""
    build = partial(rows_csv, table, placement, names)
    button(build, ROWS.file_name(table.name), label="Download the rows", help=ROWS.about, **options)


def centers_button(clustering: Clustering) -> None:
    build, name = partial(CENTERS.data, clustering), CENTERS.file_name(clustering.table.name)
    button(build, name, label="Download the centres", help=CENTERS.about)


def button(build: Callable[[], bytes], name: str, mime: str = "text/csv", **options: Any) -> None:
    """Offer the file that `build` makes. `options` go to `st.download_button`, and need a label."""
    # Streamlit identifies a large file by its name, type, length and three samples of its bytes.
    # Without a unique type, it could serve an earlier file that matches, even another visitor's.
    st.download_button(
        data=build,
        file_name=name,
        mime=f"{mime}; version={uuid4().hex}",
        key=f"download {options['label']}",
        on_click="ignore",
        icon=":material/download:",
        **options,
    )
