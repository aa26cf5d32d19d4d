"""One browser tab's view of the open table and its settings. Widgets show these, not own them."""

import itertools
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from kmeans_core.app_files import OPEN_FILE
from kmeans_core.clustering.workspace import Workspace
from kmeans_core.errors import InputError
from kmeans_core.samples.catalog import DOGS, Sample
from kmeans_core.settings import Settings
from kmeans_core.tables.table import Source, Table
from pages.parts import ahead, visitors
from pages.parts.analysis import Analysis
from pages.parts.analysis import Upload as Upload
from pages.parts.desk import Desk
from pages.parts.show import literal

# A tab that outlives the server sends its old widgets' values, which must reach no new widget.
_widget_numbers = itertools.count(time.time_ns())


@dataclass(frozen=True, eq=False)
class Refusal:
    """A file that could not be read, and why."""

    upload: Upload
    problem: str
    outline: Source | None  # None if no other way of reading it could help


@dataclass(eq=False)
class Binding:
    """A widget, the value that it was last known to have, and what takes a new one."""

    key: str
    value: object
    on_change: Callable[[Any], object]


@dataclass(eq=False)
class Session:
    desk: Desk
    analysis: Analysis
    era: int  # the desk's, when this tab came to it
    pending: Upload | None = None  # a file that the next run will read
    refused: Refusal | None = None  # the last file tried, if it could not be read
    notice: str | None = None  # about the kept work; it stays until another table is opened
    bindings: dict[str, Binding] = field(default_factory=dict)  # by name
    bound_to: int | None = None  # the serial of the table that the bindings are for
    complaints: dict[str, str] = field(default_factory=dict)  # why a widget's value was not taken

    @property
    def workspace(self) -> Workspace:
        return self.analysis.workspace

    @property
    def source(self) -> Table:
        return self.analysis.source

    @property
    def table(self) -> Table:
        return self.analysis.table

    @property
    def settings(self) -> Settings:
        return self.analysis.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.analysis.settings = settings

    @property
    def sample(self) -> Sample | None:
        return self.analysis.sample

    @property
    def read_from(self) -> Upload | None:
        """The file behind `table`."""
        return self.analysis.upload

    def open(self, analysis: Analysis) -> None:
        """Switch to another table. The one before stays on the desk, if there is room."""
        gone = ", ".join(other.title for other in self.desk.bring_forward(analysis))
        self.notice = f"Closed to make room: {gone}." if gone else None
        self.analysis, self.refused = analysis, None
        self.bindings, self.complaints, self.bound_to = {}, {}, analysis.serial

    def change(self, **changes: Any) -> None:
        """Change settings, and keep the others in step with them."""
        self.analysis.change(**changes)

    def key(self, name: str) -> str:
        """A widget key that lasts as long as this table."""
        return f"{name}@{self.analysis.serial}"


def current() -> Session:
    found: Session = st.session_state["session"]
    return found


def arrive() -> None:
    """Begin a run. A new tab takes up the browser's last work, or else the first table."""
    known: Session | None = st.session_state.get("session")
    desk = known.desk if known else visitors.own_desk()
    visitors.note_tab(desk)
    if known is None or known.era != desk.era:
        if known:
            visitors.drop_tab_data()
        st.session_state["session"] = _new_session(desk)
        if known:
            current().notice = "Your tables, settings and names have been forgotten."
    session = current()
    if session.bound_to != session.analysis.serial:  # Another tab has corrected the reading.
        session.open(session.analysis)
    desk.bring_forward(session.analysis)
    _take_changes(session)
    ahead.give_way(session.workspace, session.settings)


def _new_session(desk: Desk) -> Session:
    first = not desk.analyses
    analysis = Analysis(Workspace(DOGS.table()), DOGS.settings, DOGS) if first else desk.analyses[0]
    session = Session(desk, analysis, desk.era)
    session.open(analysis)
    if not desk.files and not desk.era and (path := os.environ.get(OPEN_FILE)):
        session.pending = Upload(Path(path), Path(path).name)
    elif desk.expired:
        session.notice = f"Any earlier work has expired. {visitors.KEEPING}"
    desk.expired = False
    return session


def bound(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments that make a widget show `value` and hand each new one to `on_change`.

    If that raises an `InputError`, the widget goes back and `complain(name)` says why.
    """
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


def complain(name: str) -> None:
    """Say why the widget's last value was not taken, if it was not."""
    if complaint := current().complaints.get(name):
        st.error(literal(complaint))


def _take_changes(session: Session) -> None:
    """Hand on what the analyst has changed since the last run.

    Streamlit's own callbacks would lose a change whenever the next one cuts its run short.
    """
    session.complaints = {}
    for name, binding in list(session.bindings.items()):
        new = st.session_state.get(binding.key, binding.value)
        if new != binding.value and name in session.bindings:
            try:
                binding.on_change(new)
            except InputError as error:
                session.complaints[name] = str(error)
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
