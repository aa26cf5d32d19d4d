"""The preparation and the centres: all it takes to place a row."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from kmeans_core.analysis.placement import Placement, nearest_centers
from kmeans_core.analysis.settings import Settings
from kmeans_core.errors import InputError
from kmeans_core.tables.preparation import Preparation, Status
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.table import Table, as_table
from kmeans_core.tables.values import Values, values_of

Points = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Model:
    settings: Settings  # without row positions, which mean nothing in another table
    preparation: Preparation
    centers: Points  # in prepared coordinates
    names: tuple[str, ...]
    start: Points = ()  # the coordinates of the start rows, if any were picked

    def assign(self, table: Table | pd.DataFrame) -> pd.DataFrame:
        """The table's rows with their clusters, shaped like `Clustering.rows`."""
        table = as_table(table)
        columns, _ = self.read(table)
        return self.place(columns).rows(table.frame, self.names)

    def read(self, table: Table) -> tuple[list[Values], tuple[str, ...]]:
        """The table's feature columns, typed as they were in the fit, and any warnings."""
        features = self.preparation.features
        names = match_columns([feature.name for feature in features], table)
        typed = [column_as(table, name, f.type) for name, f in zip(names, features, strict=True)]
        warnings = tuple(warning for _, found in typed for warning in found)
        return [values_of(column) for column, _ in typed], warnings

    def place(self, columns: list[Values]) -> Placement:
        screening = self.preparation.screen(columns)
        kept = screening.status == Status.KEPT
        if not kept.all():
            columns = [values.take(np.flatnonzero(kept)) for values in columns]
        X = self.preparation.encode(columns)
        nearest = nearest_centers(X, np.array(self.centers), self.settings.metric)
        return Placement.of(nearest, np.where(kept, np.cumsum(kept) - 1, -1), screening)

    def to_sql(self, name: str, dialect: str = "duckdb") -> str:
        """One SELECT of every column of the table `name`, plus "cluster"."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON."""
        raise NotImplementedError


def match_columns(wanted: list[str], table: Table) -> list[str]:
    """The table's own name for each wanted column, ignoring letter case and padding."""
    spellings: dict[str, list[str]] = {}
    for name in table.types:
        spellings.setdefault(_column_key(name), []).append(name)
    found = [
        [name] if name in table.types else spellings.get(_column_key(name), []) for name in wanted
    ]
    if absent := [f"“{name}”" for name, own in zip(wanted, found, strict=True) if not own]:
        raise InputError(f"The model needs {', '.join(absent)}, which the table does not have.")
    for name, own in zip(wanted, found, strict=True):
        if len(own) > 1:
            raise InputError(f"Both “{own[0]}” and “{own[1]}” could be “{name}”. Rename one.")
    return [own[0] for own in found]


def _column_key(name: str) -> str:
    return " ".join(name.split()).casefold()
