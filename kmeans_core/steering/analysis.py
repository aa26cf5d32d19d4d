"""One file, sheet or sample: its tables, the analyst's choices, and the clusters that follow."""

import hashlib
import itertools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering, Overlap, restore
from kmeans_core.errors import InputError
from kmeans_core.model.model import Model
from kmeans_core.model.refit import conformed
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
    History,
    Step,
    Tuning,
    deciding,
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


_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Solution:
    """The clusters that some choices give, under the analyst's words."""

    choices: Choices
    clustering: Clustering
    waiting: tuple[Caption, ...]  # the words for which no cluster is an heir


class Analysis(History):
    """The choices last; the table and all results can be dropped, and are made again on demand."""

    def __init__(self, origin: Upload | Sample, table: Table) -> None:
        """`table` is the origin's."""
        self.readings, self.serial = Readings(origin, table), next(_serials)
        self.title = " · ".join(filter(None, [table.name, self.readings.sheet]))
        first = Choices(self.readings.first)
        if isinstance(origin, Sample):
            first = first.tuned(FILE_ROWS, Tuning.of(origin.settings, table))
        super().__init__(first)
        self._resolved: tuple[Choices, Resolution] | None = None
        self._solutions: list[Solution] = []  # the current one, the pinned one, the last asked for
        self._numberings: dict[Settings, tuple[int, ...]] = {}  # by fit, as it was first shown
        self._shown: tuple[Step, Settings, Membership] | None = None

    # Taking a step

    def change(self, words: str | None = None, /, **changes: Any) -> None:
        """Set these settings. An `InputError` says why they cannot be."""
        choices, described = self._changed(changes)
        self.choose(choices, words or described, changes)

    def choices_with(self, **changes: Any) -> Choices:
        """What `change` would make of the choices."""
        return self._changed(changes)[0]

    def _changed(self, changes: dict[str, Any]) -> tuple[Choices, str]:
        before = self.settings
        # Numbers and edits belong to the fit that is being left.
        unshaped = (
            before if changes.keys() <= {*SHAPING} else replace(before, numbering=(), edits=())
        )
        wanted = replace(unshaped, **changes)
        choices = changed(self.workspace, self.choices, self.resolution(), wanted, set(changes))
        return choices, "; ".join(differences(unshaped, wanted) or map(title_of, changes))

    def leave_to_guess(self, name: str) -> None:
        kind = row_kind(self.settings)
        given = {key: value for key, value in self.choices.given(kind).items() if key != name}
        self.choose(self.choices.with_given(kind, given), f"choose the {title_of(name)} for me")

    def even_out_sizes(self) -> None:
        kind = row_kind(self.settings)
        tuning = replace(self.choices.tuning(kind), even_sizes=True)
        self.choose(self.choices.tuned(kind, tuning), "even sizes")

    def write(self, number: int, kind: TextKind, text: str) -> None:
        """Put the analyst's words on the segment with this number, counted from 1."""
        choices = _written(self.choices, self.clustering(), {number - 1: {kind: text.strip()}})
        words = f"{kind} “{shortened(text.strip(), 30)}”" if text.strip() else f"no {kind}"
        self.choose(choices, words)

    def merge(self, a: int, b: int, name: str = "") -> None:
        """The merged cluster takes neither's name, unless it is given one here."""
        choices = self.choices_with(edits=(*self.settings.edits, ("merge", (a, b))))
        if name:
            merged = self.solution_of(choices).clustering
            choices = _written(choices, merged, {min(a, b) - 1: {"name": name}})
        self.choose(choices, f"merge {a} and {b}")

    def split(self, number: int) -> None:
        """An `InputError` says why the cluster cannot be split."""
        self.change(f"split {number}", edits=self.clustering().split(number).settings.edits)

    def adopt(self, clustering: Clustering, reading: Reading, words: str) -> None:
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

    def _hold(self, clustering: Clustering, reading: Reading) -> None:
        """Have this very fit shown whenever the choices lead to its settings."""
        self.readings.adopt(clustering, reading)
        self._resolved, self._solutions = None, []
        self._numberings[fit_settings(clustering.settings)] = clustering.settings.numbering

    # What follows from the choices

    @property
    def workspace(self) -> Workspace:
        return self.readings.workspace(self.choices.reading)

    @property
    def origin(self) -> Upload | Sample:
        return self.readings.origin_under(self.choices.reading)

    def resolution(self, progress: Progress = silent) -> Resolution:
        choices, resolved = self.choices, self._resolved
        if resolved is None or resolved[0] is not choices:
            resolution = resolve(self.readings.workspace(choices.reading), choices, progress)
            numbered = replace(resolution, settings=self._as_numbered(resolution.settings))
            resolved = self._resolved = choices, numbered
        return resolved[1]

    @property
    def settings(self) -> Settings:
        return self.resolution().settings

    def _as_numbered(self, settings: Settings) -> Settings:
        if settings.edits or settings.numbering:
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
            self._shown = step, solution.clustering.settings, membership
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
        workspace = self.readings.workspace(choices.reading)
        settings = resolve(workspace, choices, progress).settings
        fit = fit_settings(settings)
        if fit not in self._numberings and not settings.edits and not settings.numbering:
            earlier = Membership.of(like) if like else self._shown and self._shown[2]
            by_size = Membership.of(workspace.fitted(settings, progress))
            self._numberings[fit] = by_size.numbering_like(earlier) if earlier else ()
            self._resolved = None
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
        shown, old, before = self._shown
        if deciding(shown.choices) == deciding(step.choices):
            return ""
        shared = cross_table(before.labels_of(now.keys), now.labels)
        if not (rows := int(shared.sum())):
            return ""
        is_one_step = shown is self.steps[self.position - 1]
        cause = f"Last change ({step.words})" if is_one_step else "Your last changes"
        moved = Overlap(pd.DataFrame(shared)).moved
        count = f"{moved:,} of" if moved else "none of the"
        both = " in both" if rows != np.count_nonzero(before.labels >= 0) else ""
        share = f" ({percent(moved / rows)})" if moved else ""
        effect = f"{cause}: {count} {counted(rows, 'row')}{both}{share} changed cluster."
        guessed = {"k", "metric"} - self.resolution().given
        new = replace(old, **{name: getattr(self.settings, name) for name in guessed})
        if sliders := differences(old, new):  # They have moved by themselves.
            effect += f" The guess changed too: {', '.join(sliders)}."
        return effect

    # Memory

    def shrink(self, budget: int) -> int:
        """Drop results down to this many bytes. Returns the bytes that stay."""
        self._solutions = []
        return self.readings.shrink(budget)

    def drop_tables(self) -> None:
        self._resolved, self._solutions, self._shown = None, [], None
        self.readings.drop_tables()


def _written(
    choices: Choices, clustering: Clustering, texts: dict[int, dict[TextKind, str]]
) -> Choices:
    kind = row_kind(clustering.settings)
    captions = choices.captions.get(kind, Captions()).written(clustering, texts)
    return replace(choices, captions={**choices.captions, kind: captions})
