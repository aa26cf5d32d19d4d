"""One visitor's table and settings. Widgets show these; they do not own them."""

import itertools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import streamlit as st

from kmeans_core.app_files import OPEN_FILE
from kmeans_core.clustering.workspace import Workspace
from kmeans_core.samples.catalog import DOGS, Sample
from kmeans_core.settings import Settings
from kmeans_core.tables.table import Table

_widget_numbers = itertools.count()


@dataclass(frozen=True, eq=False)
class Upload:
    """A file, with the analyst's corrections to how it is read."""

    data: bytes | Path
    name: str
    overrides: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Binding:
    """A widget, the value that it was last known to have, and what takes a new one."""

    key: str
    value: object
    on_change: Callable[[Any], object]


@dataclass(eq=False)
class Session:
    workspace: Workspace
    settings: Settings
    sample: Sample | None = None
    upload: Upload | None = None  # the last file tried, whether or not it could be read
    read_from: Upload | None = None  # the file behind `table`
    pending: Upload | None = None  # a file that the next run will read
    problem: str | None = None  # why the last file was refused
    serial: int = 0  # counts the tables opened, so that no widget outlives its table
    bindings: dict[str, Binding] = field(default_factory=dict)  # by name

    @property
    def table(self) -> Table:
        return self.workspace.table

    def open(
        self,
        workspace: Workspace,
        settings: Settings,
        *,
        sample: Sample | None = None,
        read_from: Upload | None = None,
    ) -> None:
        """Switch to another table."""
        self.workspace, self.settings, self.sample = workspace, settings, sample
        self.upload = self.read_from = read_from
        self.problem, self.bindings = None, {}
        self.serial += 1

    def change(self, **changes: Any) -> None:
        """Change settings, and keep the others in step with them."""
        new = replace(self.settings, **changes)
        if "features" not in changes:  # The role picked last wins.
            taken = (*new.labels, new.weight)
            new = replace(new, features=tuple(name for name in new.features if name not in taken))
        # Given centres hold for their own k and features alone.
        outdated = (new.k, new.features) != (self.settings.k, self.settings.features)
        self.settings = replace(
            new,
            init=Settings.init if outdated and not isinstance(new.init, str) else new.init,
            labels=tuple(name for name in new.labels if name not in new.features),
            weight=None if new.weight in new.features else new.weight,
            start_rows=tuple(row for row in new.start_rows if row not in new.set_aside)[: new.k],
        )

    def key(self, name: str) -> str:
        """A widget key that lasts as long as this table."""
        return f"{name}@{self.serial}"


def current() -> Session:
    """This visitor's session. It opens on the file that the command named, or on the dogs."""
    if "session" not in st.session_state:
        session = Session(Workspace(DOGS.table()), DOGS.settings, DOGS)
        if path := os.environ.get(OPEN_FILE):
            session.pending = Upload(Path(path), Path(path).name)
        st.session_state["session"] = session
    found: Session = st.session_state["session"]
    return found


def bound(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments that make a widget show `value` and hand each new one to `on_change`."""
    shown_as = "default" if isinstance(value, list) else "value"
    return {"key": _bind(name, value, on_change), shown_as: value}


def picked(
    name: str, options: Iterable[object], value: object, on_change: Callable[[Any], object]
) -> dict[str, Any]:
    """As `bound`, for a selectbox or radio buttons."""
    options = list(options)
    index = options.index(value) if value in options else None
    return {"key": _bind(name, value, on_change), "options": options, "index": index}


def setting(
    field_name: str, options: Iterable[object] | None = None, widget: str = ""
) -> dict[str, Any]:
    """The arguments that tie a widget to a setting. A second widget for it needs a name."""
    session = current()
    value = getattr(session.settings, field_name)

    def change(new: object) -> None:
        session.change(**{field_name: new})

    if options is not None:
        return picked(field_name, options, value, change)
    return bound(widget or field_name, list(value) if isinstance(value, tuple) else value, change)


def take_changes() -> None:
    """Hand on what the analyst has changed since the last run.

    Streamlit's own callbacks would lose a change whenever the next one cuts its run short.
    """
    session = current()
    for name, binding in list(session.bindings.items()):
        new = st.session_state.get(binding.key, binding.value)
        if new != binding.value and name in session.bindings:
            binding.on_change(new)
            binding.value = new


def _bind(name: str, value: object, on_change: Callable[[Any], object]) -> str:
    """The widget's key. A value that the analyst did not enter there gets a new widget.

    The browser sends all its widgets' values with every change. Were the old widget told the new
    value, a quick second change would send the old one back, as if the analyst had chosen it.
    """
    bindings = current().bindings
    known = bindings.get(name)
    key = known.key if known and known.value == value else f"{name} {next(_widget_numbers)}"
    bindings[name] = Binding(key, value, on_change)
    return key
