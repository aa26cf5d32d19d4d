"""One browser tab's view of the open table and its settings."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from kmeans_core.files import OPEN_FILE
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.samples import DOGS, Sample
from kmeans_core.tables.table import Source, Table
from kmeans_core.workspace import Workspace
from pages.parts.state import ahead, visitors
from pages.parts.state.analysis import Analysis
from pages.parts.state.analysis import Upload as Upload
from pages.parts.state.bindings import Bindings
from pages.parts.state.desk import Desk


@dataclass(frozen=True, eq=False)
class Refusal:
    """A file that could not be read, and why."""

    upload: Upload
    problem: str
    outline: Source | None  # None if no other way of reading it could help


@dataclass(eq=False)
class Session:
    desk: Desk
    analysis: Analysis
    era: int  # the desk's, when this tab came to it
    pending: Upload | None = None  # a file that the next run will read
    refused: Refusal | None = None  # the last file tried, if it could not be read
    notice: str | None = None  # about the kept work; it stays until another table is opened
    bindings: Bindings = field(default_factory=Bindings)
    bound_to: int | None = None  # the serial of the table that the bindings are for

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
        self.analysis, self.refused, self.bound_to = analysis, None, analysis.serial
        self.bindings.clear()

    def change(self, **changes: Any) -> None:
        """Change settings, and keep the others in step with them."""
        self.analysis.change(**changes)

    def write(self, number: int, kind: Literal["name", "description", "action"], text: str) -> None:
        """Put the analyst's words on the segment with this number, counted from 1."""
        self.workspace.rename(self.settings, number, text, f"{kind}s")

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
    session.bindings.take_changes()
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
