"""One browser tab's state: its open table, its widgets' changes, and its progress bars."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.engine.kernels.compiler import is_compiling
from kmeans_core.errors import InputError
from kmeans_core.files import OPEN_FILE
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, silent
from kmeans_core.samples import DOGS, Sample
from kmeans_core.selection.first_guess import roles_of
from kmeans_core.selection.roles import Roles
from kmeans_core.steering.analysis import Analysis, Upload
from kmeans_core.steering.captions import TextKind
from kmeans_core.tables.table import Kind, Source, Table
from kmeans_core.workspace import Workspace
from pages.parts import show, visitors
from pages.parts.visitors import UserStore

T = TypeVar("T")
CLOSED = "Closed to make room: {}. Open the file again, and your choices come back with it."

# Numbers for widget keys. They start from the clock because a tab that outlives a server restart
# sends its old widgets' values, which must match no new widget.
_widget_numbers = itertools.count(time.time_ns())


@dataclass(eq=False)
class Binding:
    """A widget's key, its last known value, and the function that takes a new value."""

    key: str
    value: object
    on_change: Callable[[Any], object]


@dataclass(eq=False)
class Bindings:
    """Which widget shows which value, and which buttons were clicked."""

    by_name: dict[str, Binding] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)  # why a widget's value was not taken
    clicked: list[Callable[[], object]] = field(default_factory=list)  # actions yet to be taken

    def clear(self) -> None:
        self.by_name, self.refusals = {}, {}

    def bind(self, name: str, value: object, on_change: Callable[[Any], object]) -> str:
        """Return the key for the next widget. If its last value was refused, first show why.

        If the value was changed elsewhere, the widget gets a new key and so is replaced. The
        browser sends all its widgets' values with every change. If the old widget were only
        updated, a quick second change would send its old value back, as if the analyst had chosen
        it.
        """
        if refusal := self.refusals.get(name):
            st.error(show.literal(refusal))
        known = self.by_name.get(name)
        key = known.key if known and known.value == value else f"{name} {next(_widget_numbers)}"
        self.by_name[name] = Binding(key, value, on_change)
        return key

    def take_changes(self) -> None:
        """Call `on_change` for each widget changed since the last run, then each clicked action.

        Streamlit's own callbacks would lose a change whenever the next one cuts its run short, and
        one that raised would leave an empty page.
        """
        self.refusals = {}
        for name, binding in list(self.by_name.items()):
            new = st.session_state.get(binding.key, binding.value)
            # An earlier change may have opened another table, which clears the bindings.
            if new != binding.value and name in self.by_name:
                try:
                    binding.on_change(new)
                except InputError as error:
                    self.refusals[name] = str(error)
                finally:
                    binding.value = new
        while self.clicked:
            try:
                self.clicked.pop(0)()
            except InputError as error:
                st.toast(show.literal(str(error)))


@dataclass(frozen=True, eq=False)
class Refusal:
    """A file that could not be read, and why."""

    upload: Upload
    problem: str
    outline: Source | None  # None if no other way of reading it could help


@dataclass(eq=False)
class Session:
    """What one tab has open. Pages read the table and the settings here, and change them here."""

    store: UserStore
    analysis: Analysis
    times_cleared: int  # `store.times_cleared` when this session began
    pending: Upload | Path | None = None  # a file that the next run will read
    refused: Refusal | None = None  # the last file tried, if it could not be read
    notice: str | None = None  # It stays until it is closed or another table is opened.
    bindings: Bindings = field(default_factory=Bindings)

    @property
    def workspace(self) -> Workspace:
        return self.analysis.workspace

    @property
    def source(self) -> Table:
        """The file's table."""
        return self.workspace.table

    @property
    def table(self) -> Table:
        """The table that is clustered: the file's, after any roll-up and added age columns."""
        return self.analysis.resolution().table

    @property
    def settings(self) -> Settings:
        return self.analysis.settings

    @property
    def roles(self) -> Roles:
        """The guessed role of each column of `table`."""
        return roles_of(self.workspace, self.settings)

    @property
    def sample(self) -> Sample | None:
        origin = self.analysis.origin
        return origin if isinstance(origin, Sample) else None

    @property
    def read_from(self) -> Upload | None:
        """The file behind `source`."""
        origin = self.analysis.origin
        return origin if isinstance(origin, Upload) else None

    def open(self, analysis: Analysis) -> None:
        closed = ", ".join(other.title for other in self.store.bring_forward(analysis))
        self.analysis, self.refused = analysis, None
        self.notice = CLOSED.format(closed) if closed else None
        self.bindings.clear()

    def change(self, words: str | None = None, /, **changes: Any) -> None:
        """Change these settings in one step. The Undo button shows `words`, or else the changes."""
        self.analysis.change(words, **changes)

    def clustering_with(
        self, progress: Progress = silent, like: Clustering | None = None, /, **changes: Any
    ) -> Clustering:
        """The clustering that `change` would give. A new fit is numbered to match `like`."""
        choices = self.analysis.choices_with(**changes)
        return self.analysis.solution_of(choices, progress, like).clustering

    def write(self, number: int, kind: TextKind, text: str) -> None:
        """Set the name, description or action of the cluster with this number, counted from 1."""
        self.analysis.write(number, kind, text)

    def retype(self, types: dict[str, Kind]) -> None:
        """Have the next run read these columns of the file as these kinds."""
        if upload := self.read_from:
            self.pending = upload.corrected(types=upload.reading.get("types", {}) | types)

    def page_state(self, kind: type[T]) -> T:
        """The one instance of `kind` for this table, in which a page keeps its own options."""
        state: T = self.store.page_states.setdefault((self.analysis.serial, kind), kind())
        return state

    def key(self, name: str) -> str:
        """A widget key that lasts as long as this reading of this table."""
        return f"{name}@{self.analysis.serial}.{hash(repr(self.analysis.choices.reading))}"


def current() -> Session:
    session: Session = st.session_state["session"]
    return session


def arrive() -> None:
    """Begin a run. A new tab opens the browser's last analysis, or else the start-up table."""
    session: Session | None = st.session_state.get("session")
    store = session.store if session else visitors.browser_store()
    visitors.register_tab(store)
    if session is None:
        session = st.session_state["session"] = _new_session(store)
    elif session.times_cleared != store.times_cleared:
        visitors.drop_tab_data()
        session = st.session_state["session"] = _new_session(store)
        session.notice = "Your tables, settings and names have been forgotten."
    if session.analysis.readings.origin is None:  # Another tab has closed its file to make room.
        closed = session.analysis.title
        session.open(store.analyses[0])
        session.notice = CLOSED.format(closed)
    store.bring_forward(session.analysis)


def _new_session(store: UserStore) -> Session:
    analysis = store.analyses[0] if store.analyses else Analysis(DOGS, DOGS.table())
    session = Session(store, analysis, store.times_cleared)
    session.open(analysis)
    if not store.files and not store.times_cleared and (path := os.environ.get(OPEN_FILE)):
        session.pending = Path(path)
    elif store.expired:
        session.notice = f"Any earlier work has expired. {visitors.KEEPING}"
    store.expired = False
    return session


QUIET_SECONDS = 0.5  # Work shorter than this shows no bar.
REDRAW_SECONDS = 0.15
COMPILING = "The engine is still being compiled for this computer, once, in under half a minute."


class PageRefusedError(Exception):
    """Ends a page that has shown its error. Unlike `st.stop`, it lets the sidebar be finished."""


@contextmanager
def working(text: str) -> Iterator[Progress]:
    """Yield a `Progress` that draws a bar. An `InputError` is shown here, and ends the page."""
    slot = st.empty()
    due = time.monotonic() + QUIET_SECONDS

    def progress(share: float) -> None:
        nonlocal due
        current()  # Streamlit stops an outdated run when it touches the session's state.
        if time.monotonic() > due:
            label = f"{text} {COMPILING}" if is_compiling() else text
            slot.progress(min(1.0, max(0.0, share)), label)
            due = time.monotonic() + REDRAW_SECONDS

    try:
        yield progress
    except InputError as error:
        slot.error(show.literal(str(error)))
        raise PageRefusedError from error
    slot.empty()


def clustering() -> Clustering:
    """The clustering of the current table and settings."""
    with working("Clustering…") as progress:
        return current().analysis.clustering(progress)
