"""One table with the history of the analyst's choices, and the clusters that follow from them."""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.model.comparison import Overlap
from kmeans_core.model.model import Model
from kmeans_core.model.restore import restore
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, silent
from kmeans_core.samples import Sample
from kmeans_core.steering.captions import Caption, Captions, Membership, TextKind, captioned
from kmeans_core.steering.choices import (
    FILE_ROWS,
    SELECTING,
    SHAPING,
    TUNING,
    Choices,
    Tuning,
    differences,
    row_kind,
    title_of,
    values_of,
)
from kmeans_core.steering.resolution import Resolution, changed, resolve
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.statistics import cross_table
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted, percent, shortened
from kmeans_core.workspace import Workspace, fit_settings

_serials = itertools.count()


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


@dataclass(eq=False)
class Step:
    choices: Choices
    words: str = ""  # what the analyst did
    settings: frozenset[str] = frozenset()  # the names of those that it set
    effect: str | None = None  # how many rows it moved, once its clusters have been shown


@dataclass(frozen=True, eq=False)
class Solution:
    """The clusters that some choices give, under the analyst's words."""

    choices: Choices
    clustering: Clustering
    waiting: tuple[Caption, ...]  # the words for which no cluster is an heir


class Analysis:
    """The choices last; the table and all results can be dropped, and are made again on demand."""

    def __init__(self, origin: Upload | Sample, table: Table) -> None:
        """`table` is the origin's."""
        self.origin: Upload | Sample | None = origin  # None once the file has been let go
        self.serial = next(_serials)
        self.model: Model | None = None  # one that was restored: no fit need bring it back
        self._workspaces: list[tuple[Mapping[str, Any], Workspace]] = []  # by reading
        self._resolved: tuple[Choices, Resolution] | None = None
        self._solutions: list[Solution] = []
        self._numberings: dict[Settings, tuple[int, ...]] = {}  # by fit, as it was first shown
        self._shown: tuple[Step, Membership] | None = None

        self.name, self.sheet, self.rows = table.name, table.source.sheet, len(table.frame)
        self.title = self.name + (f" · {self.sheet}" if len(table.source.sheets or ()) > 1 else "")
        if isinstance(origin, Sample):
            self.digest = origin.title
            first = Choices().tuned(FILE_ROWS, Tuning.of(origin.settings, table))
        else:
            self.digest, first = origin.digest, Choices(origin.reading)
        self.history, self.position = [Step(first)], 0
        self.keep_table(first.reading, table)

    # The history

    @property
    def step(self) -> Step:
        return self.history[self.position]

    @property
    def choices(self) -> Choices:
        return self.step.choices

    @property
    def is_touched(self) -> bool:
        return len(self.history) > 1

    @property
    def undo_words(self) -> str | None:
        return self.step.words if self.position else None

    @property
    def redo_words(self) -> str | None:
        return next((step.words for step in self.history[self.position + 1 :]), None)

    def undo(self) -> None:
        self.position = max(self.position - 1, 0)

    def redo(self) -> None:
        self.position = min(self.position + 1, len(self.history) - 1)

    def choose(self, choices: Choices, words: str, settings: Iterable[str] = ()) -> None:
        """Take a step that Undo will call by these words."""
        if choices != self.choices:
            self.history[self.position + 1 :] = [Step(choices, words, frozenset(settings))]
            self.position += 1

    def change(self, words: str | None = None, /, **changes: Any) -> None:
        """Set these settings. An `InputError` says why they cannot be."""
        choices, described = self._changed(changes)
        self.choose(choices, words or described, changes)

    def choices_with(self, **changes: Any) -> Choices:
        """What `change` would make of the choices."""
        return self._changed(changes)[0]

    def _changed(self, changes: dict[str, Any]) -> tuple[Choices, str]:
        before = self.settings
        unshaped = before if changes.keys() & SHAPING else replace(before, numbering=(), edits=())
        wanted = replace(unshaped, **changes)
        choices = changed(self.workspace, self.choices, self.resolution(), wanted, set(changes))
        return choices, "; ".join(differences(unshaped, wanted) or map(title_of, changes))

    def start_over(self) -> None:
        """Go back to the guess, or to a sample's own settings. Words on segments stay."""
        first = self.history[0].choices
        choices = replace(self.choices, selection=first.selection, tunings=first.tunings)
        self.choose(choices, "start over")

    def leave_to_guess(self, *names: str) -> None:
        kind = row_kind(self.settings)
        given = {key: value for key, value in self.choices.given(kind).items() if key not in names}
        self.choose(self.choices.with_given(kind, given), f"guess of the {title_of(names[0])}")

    def even_out_sizes(self) -> None:
        kind = row_kind(self.settings)
        tuning = replace(self.choices.tuning(kind), even_sizes=True)
        self.choose(self.choices.tuned(kind, tuning), "even sizes")

    def write(self, number: int, kind: TextKind, text: str) -> None:
        """Put the analyst's words on the segment with this number, counted from 1."""
        choices = _written(self.choices, self.clustering(), {number - 1: {kind: text.strip()}})
        words = f"{kind} “{shortened(text.strip(), 30)}”" if text.strip() else f"no {kind}"
        self.choose(choices, words)

    def pin(self) -> None:
        pinned = replace(self.choices, captions={}, pinned=None)
        self.choose(replace(self.choices, pinned=pinned), "pin")

    def keep_current(self) -> None:
        self.choose(replace(self.choices, pinned=None), "keep the current solution")

    def keep_pinned(self) -> None:
        if pinned := self.pinned_choices:
            self.choose(pinned, "keep the pinned solution")

    @property
    def pinned_choices(self) -> Choices | None:
        pinned = self.choices.pinned
        return pinned and replace(pinned, captions=self.choices.captions)

    def adopt(self, clustering: Clustering, reading: Mapping[str, Any], words: str) -> None:
        """Go on from a clustering of this file that was made elsewhere, with its words."""
        settings, source = clustering.settings, clustering.source
        self._hold(clustering, reading)
        choices = replace(
            self.choices,
            reading=reading,
            selection=values_of(settings, SELECTING, source),
            captions={**self.choices.captions, row_kind(settings): Captions()},
        ).tuned(row_kind(settings), Tuning.of(settings, clustering.table))
        texts: dict[int, dict[TextKind, str]] = {
            label: {
                "name": clustering.given_names.get(label, ""),
                "description": clustering.descriptions[label],
                "action": clustering.actions[label],
            }
            for label in range(clustering.k)
        }
        self.choose(_written(choices, clustering, texts), words)

    def resume(
        self, choices: Choices, model: Model | None, progress: Progress = silent
    ) -> list[str]:
        """Go on from saved work. Returns a warning if only its choices could be taken."""
        self.choose(choices, "open the saved work")
        if model is None:
            return []
        try:
            clustering = restore(model, self.workspace.table)
        except InputError:
            return [
                "The saved clusters do not fit the table as it reads here, so they are made afresh "
                "from the saved choices."
            ]
        self._hold(clustering, choices.reading)
        # Another release may guess otherwise. The analyst then gets the settings that they saw.
        guessed, saved = self.resolution(progress).settings, clustering.settings
        then = {name: getattr(saved, name) for name in TUNING}
        if differing := {name: old for name, old in then.items() if old != getattr(guessed, name)}:
            self.step.choices = self.choices_with(**differing)
        return []

    def _hold(self, clustering: Clustering, reading: Mapping[str, Any]) -> None:
        """Have this very fit shown whenever the choices lead to its settings."""
        self.model = None
        self.keep_table(reading, clustering.source).adopt(clustering)
        self.model, self._solutions = clustering.model, []
        self._numberings[fit_settings(clustering.settings)] = clustering.settings.numbering

    # What follows from the choices

    @property
    def workspace(self) -> Workspace:
        return self.workspace_for(self.choices.reading)

    def workspace_for(self, reading: Mapping[str, Any]) -> Workspace:
        for known, workspace in self._workspaces:
            if known == reading:
                return workspace
        origin = self.origin_under(reading)
        table = origin.table() if isinstance(origin, Sample) else origin.read()
        return self.keep_table(reading, table)

    def origin_under(self, reading: Mapping[str, Any]) -> Upload | Sample:
        if self.origin is None:
            raise InputError(f"{self.title} was closed to make room. Open the file again.")
        if isinstance(self.origin, Sample):
            return replace(self.origin, **reading)  # its size and seed
        sheet = {"sheet": self.sheet} if self.title != self.name else {}
        return replace(self.origin, overrides={**sheet, **reading})

    def keep_table(self, reading: Mapping[str, Any], table: Table) -> Workspace:
        """The table under this reading. One other reading stays, for Undo or for a pin."""
        workspace = Workspace(table)
        if self.model:
            with suppress(InputError):  # It was made from another reading.
                workspace.adopt(restore(self.model, table))
        others = [pair for pair in self._workspaces if pair[0] != reading]
        self._workspaces, self._resolved = [(reading, workspace), *others[:1]], None
        return workspace

    def resolution(self, progress: Progress = silent) -> Resolution:
        choices, resolved = self.choices, self._resolved
        if resolved is None or resolved[0] is not choices:
            resolution = resolve(self.workspace_for(choices.reading), choices, progress)
            resolved = self._resolved = choices, resolution
        return resolved[1]

    @property
    def settings(self) -> Settings:
        return self._as_numbered(self.resolution().settings)

    def _as_numbered(self, settings: Settings) -> Settings:
        if settings.edits or settings.numbering or not self._numberings:
            return settings
        numbering = self._numberings.get(fit_settings(settings))
        return replace(settings, numbering=numbering) if numbering else settings

    def clustering(self, progress: Progress = silent) -> Clustering:
        return self.solution(progress).clustering

    def solution(self, progress: Progress = silent) -> Solution:
        """The current one, which is taken to be shown: the next is numbered after it."""
        step = self.step
        solution = self.solution_of(step.choices, progress)
        if self._shown is None or self._shown[0] is not step:
            membership = Membership.of(solution.clustering)
            if step.effect is None:
                step.effect = self._effect(step, membership)
            self._shown = step, membership
        return solution

    def solution_of(
        self, choices: Choices, progress: Progress = silent, like: Clustering | None = None
    ) -> Solution:
        """A fit that is new takes its numbers from `like`, or else from the one last shown."""
        for solution in self._solutions:
            if solution.choices == choices:
                return solution
        # The others' matrices may have to make way.
        wanted = self.choices, self.pinned_choices
        self._solutions = [solution for solution in self._solutions if solution.choices in wanted]
        workspace = self.workspace_for(choices.reading)
        is_current = choices is self.choices
        settings = (self.resolution() if is_current else resolve(workspace, choices)).settings
        fit = fit_settings(settings)
        if fit not in self._numberings and not settings.edits and not settings.numbering:
            earlier = Membership.of(like) if like else self._shown and self._shown[1]
            by_size = Membership.of(workspace.fitted(settings, progress))
            self._numberings[fit] = by_size.numbering_like(earlier) if earlier else ()
        clustering = workspace.fitted(self._as_numbered(settings), progress)
        captions = choices.captions.get(row_kind(settings), Captions())
        heirs = captions.heirs(clustering)
        waiting = tuple(caption for caption in captions.captions if caption not in heirs.values())
        solution = Solution(choices, captioned(clustering, heirs), waiting)
        self._solutions = [*self._solutions, solution]
        return solution

    def _effect(self, step: Step, now: Membership) -> str:
        if self._shown is None or not self.position:
            return ""
        shown, before = self._shown
        shared = cross_table(before.labels_of(now.keys), now.labels)
        settings_stay = replace(shown.choices, captions={}, pinned=None) == replace(
            step.choices, captions={}, pinned=None
        )
        if settings_stay or not (rows := int(shared.sum())):
            return ""
        moved = Overlap(pd.DataFrame(shared)).moved
        cause = step.words if shown is self.history[self.position - 1] else "your last changes"
        both = " in both" if rows != np.count_nonzero(before.labels >= 0) else ""
        if not moved:
            return f"After {cause}, none of the {counted(rows, 'row')}{both} changed cluster."
        share = percent(moved / rows)
        return (
            f"After {cause}, {moved:,} of {counted(rows, 'row')}{both} ({share}) changed cluster."
        )

    # Memory

    @property
    def file(self) -> bytes | None:
        return self.origin.data if isinstance(self.origin, Upload) else None

    @property
    def table_bytes(self) -> int:
        return sum(workspace.table_bytes for _, workspace in self._workspaces)

    def shrink(self, budget: int) -> int:
        """Drop results down to this many bytes. Returns the bytes that stay."""
        self._solutions = []
        for _, workspace in self._workspaces:
            workspace.shrink(budget if workspace is self._workspaces[0][1] else 0)
        return sum(workspace.results.bytes for _, workspace in self._workspaces)

    def drop_tables(self) -> None:
        self._workspaces, self._resolved, self._solutions, self._shown = [], None, [], None

    def close(self) -> None:
        """Let go of the file too."""
        self.drop_tables()
        self.origin = None

    def reopen(self, upload: Upload, table: Table) -> None:
        """Take the same file again, with the table that was read from it."""
        self.origin = upload
        if all(reading != upload.reading for reading, _ in self._workspaces):
            self.keep_table(upload.reading, table)


def _written(
    choices: Choices, clustering: Clustering, texts: dict[int, dict[TextKind, str]]
) -> Choices:
    kind = row_kind(clustering.settings)
    captions = choices.captions.get(kind, Captions()).written(clustering, texts)
    return replace(choices, captions={**choices.captions, kind: captions})
