"""One file, sheet or sample, and the tables that are read from it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from kmeans_core.clustering import Clustering, restore
from kmeans_core.errors import InputError
from kmeans_core.model.model import Model
from kmeans_core.model.refit import conformed
from kmeans_core.samples import Sample
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table
from kmeans_core.workspace import Workspace

Reading = Mapping[str, Any]  # a file's corrections but for the sheet, or a sample's size and seed


@dataclass(frozen=True, eq=False)
class Upload:
    """A file, with the analyst's corrections to how it is read."""

    data: bytes = field(repr=False)
    name: str
    overrides: Mapping[str, Any] = field(default_factory=dict)
    digest: str = ""  # of the data; a corrected copy takes it over

    def __post_init__(self) -> None:
        object.__setattr__(self, "digest", self.digest or hashlib.sha256(self.data).hexdigest())

    @property
    def reading(self) -> dict[str, Any]:
        """The corrections but for the sheet, since each sheet has an analysis of its own."""
        return {name: value for name, value in self.overrides.items() if name != "sheet"}

    def corrected(self, **overrides: Any) -> "Upload":
        """None takes a correction back."""
        merged = {**self.overrides, **overrides}.items()
        return replace(self, overrides={name: value for name, value in merged if value is not None})

    def read(self) -> Table:
        return read_table(self.data, name=self.name, **self.overrides)


class Readings:
    """A table that has been dropped is read again on demand, for as long as the file is held."""

    def __init__(self, origin: Upload | Sample, table: Table) -> None:
        """`table` is the origin's."""
        self.origin: Upload | Sample | None = origin  # None once the file has been let go
        self.name, self.rows = table.name, len(table.frame)
        self.sheet = table.source.sheet if len(table.source.sheets or ()) > 1 else None
        self.digest = origin.digest if isinstance(origin, Upload) else ""
        self.first = origin.reading if isinstance(origin, Upload) else {}
        self._model: Model | None = None  # one that was restored, which no fit need bring back
        self._model_reading: Reading = {}
        self._workspaces: list[tuple[Reading, Workspace]] = [(self.first, Workspace(table))]

    @property
    def file(self) -> bytes | None:
        return self.origin.data if isinstance(self.origin, Upload) else None

    @property
    def table_bytes(self) -> int:
        return sum(workspace.table_bytes for _, workspace in self._workspaces)

    def are_of(self, upload: Upload, sheet: str | None) -> bool:
        return (self.name, self.digest) == (upload.name, upload.digest) and self.sheet in (
            sheet,
            None,
        )

    def origin_under(self, reading: Reading) -> Upload | Sample:
        if self.origin is None:
            raise InputError(f"{self.name} was closed to make room. Open the file again.")
        if isinstance(self.origin, Sample):
            return replace(self.origin, **reading)
        return replace(self.origin, overrides=reading).corrected(sheet=self.sheet)

    def workspace(self, reading: Reading, table: Table | None = None) -> Workspace:
        """`table` saves reading the file, if the caller has just done so."""
        for known, workspace in self._workspaces:
            if known == reading:
                return workspace
        if table is None:
            origin = self.origin_under(reading)
            table = origin.table() if isinstance(origin, Sample) else origin.read()
        if self._model and reading == self._model_reading:  # A refit reads as its model did.
            table = conformed(self._model, table)
        workspace = self._add(reading, table)
        if self._model:
            with suppress(InputError):  # It was made from another reading.
                workspace.adopt(restore(self._model, table))
        return workspace

    def adopt(self, clustering: Clustering, reading: Reading) -> None:
        """Have this very fit stand for its settings, now and after any new reading."""
        self._add(reading, clustering.source).adopt(clustering)
        self._model, self._model_reading = clustering.model, reading

    def _add(self, reading: Reading, table: Table) -> Workspace:
        """One other reading stays, for Undo or for a pin."""
        workspace = Workspace(table)
        others = [pair for pair in self._workspaces if pair[0] != reading]
        self._workspaces = [(reading, workspace), *others[:1]]
        return workspace

    def shrink(self, budget: int) -> int:
        """Drop results down to this many bytes. Returns the bytes that stay."""
        left = budget
        for _, workspace in self._workspaces:
            workspace.shrink(left)
            left -= workspace.results.bytes
        return budget - left

    def drop_tables(self) -> None:
        self._workspaces = []
