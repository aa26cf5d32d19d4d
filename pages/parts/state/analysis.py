"""One table with all that the analyst has chosen for it."""

import itertools
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from kmeans_core.errors import InputError
from kmeans_core.memory import footprint
from kmeans_core.model.size_limits import even_limits
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.samples import Sample
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted
from kmeans_core.workspace import Workspace

_next_serial = partial(next, itertools.count())


@dataclass(frozen=True, eq=False)
class Upload:
    """A file, with the analyst's corrections to how it is read."""

    data: bytes | Path
    name: str
    overrides: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Analysis:
    workspace: Workspace
    settings: Settings
    sample: Sample | None = None
    upload: Upload | None = None
    serial: int = field(default_factory=_next_serial)  # No two readings of any table share one.
    kept: dict[str, Any] = field(default_factory=dict)  # what pages remember about this table
    # The feature that has become the row weight, with its place among the features.
    lent: tuple[str, int] | None = None

    @property
    def source(self) -> Table:
        """The file's table."""
        return self.workspace.table

    @property
    def table(self) -> Table:
        """The table that is clustered: the file's, unless that is rolled up."""
        return self.workspace.table_under(self.settings)

    @property
    def table_bytes(self) -> int:
        return self.workspace.memo.get("bytes", lambda: footprint((self.source, self.upload)))

    @property
    def title(self) -> str:
        source = self.source.source
        return self.source.name + (f" · {source.sheet}" if len(source.sheets or ()) > 1 else "")

    def replace_table(
        self, workspace: Workspace, settings: Settings, upload: Upload | None
    ) -> None:
        """Go on with another reading of the same file."""
        self.workspace, self.settings, self.upload = workspace, settings, upload
        self.serial, self.lent = _next_serial(), None

    def change(self, **changes: Any) -> None:
        """Change settings, and keep the others in step with them."""
        old, new = self.settings, replace(self.settings, **changes)
        if "start_rows" in changes and len(new.start_rows) > new.k:
            raise InputError(
                f"{counted(new.k, 'cluster')} can have no more than {counted(new.k, 'start row')}. "
                "Raise k, or remove a row first."
            )
        if "features" not in changes:  # The role picked last wins.
            features = self._with_weight_moved(new) if new.weight != old.weight else new.features
            new = replace(new, features=tuple(name for name in features if name not in new.labels))
        if new.k != old.k and self._has_even_sizes():
            low, high = even_limits(self.workspace.matrix(old), new.k)
            new = replace(new, min_size=low, max_size=high)
        # Given centres hold for their own k and features alone.
        outdated = (new.k, new.features) != (old.k, old.features) and "init" not in changes
        self.settings = replace(
            new,
            init=Settings.init if outdated and not isinstance(new.init, str) else new.init,
            labels=tuple(name for name in new.labels if name not in new.features),
            weight=None if new.weight in new.features else new.weight,
            start_rows=tuple(row for row in new.start_rows if row not in new.set_aside)[: new.k],
        )

    def _has_even_sizes(self) -> bool:
        own = self.settings
        with suppress(InputError):  # The page says why the table cannot be prepared.
            if own.max_size is not None:
                even = even_limits(self.workspace.matrix(own), own.k)
                return (own.min_size or 0, own.max_size) == even
        return False

    def _with_weight_moved(self, new: Settings) -> tuple[str, ...]:
        """The features, with the old weight back in its place and the new one taken out."""
        features = list(new.features)
        if self.lent and self.lent[0] == self.settings.weight:
            features.insert(self.lent[1], self.lent[0])
        self.lent = None
        if new.weight is not None and new.weight in features:
            self.lent = new.weight, features.index(new.weight)
        return tuple(name for name in features if name != new.weight)
