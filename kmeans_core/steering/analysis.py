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
from kmeans_core.steering.captions import Caption, Captions, Membership, TextKind, Texts, captioned
from kmeans_core.steering.choices import (
    FILE_ROWS,
    SELECTING,
    SHAPING,
    TUNING,
    Choices,
    History,
    Step,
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

# How a table is made: the corrections to a file's reading, or a generated sample's rows and seed.
Reading = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Upload:
    """A file, with the analyst's corrections to how it is read."""

    data: bytes = field(repr=False)
    name: str
    reading: Reading = field(default_factory=dict)
    sheet: str | None = None  # not in `reading`, because each sheet has its own analysis
    digest: str = ""  # the data's SHA-256, stored so that a corrected copy need not hash it again

    def __post_init__(self) -> None:
        object.__setattr__(self, "digest", self.digest or hashlib.sha256(self.data).hexdigest())

    @property
    def overrides(self) -> dict[str, Any]:
        """The options for `read_table`."""
        return dict(self.reading) if self.sheet is None else {**self.reading, "sheet": self.sheet}

    def corrected(self, **corrections: Any) -> "Upload":
        """A copy with these corrections added. A value of None removes that correction."""
        merged = {**self.reading, **corrections}
        return replace(self, reading={name: new for name, new in merged.items() if new is not None})

    def read(self) -> Table:
        return read_table(self.data, name=self.name, **self.overrides)


class Readings:
    """The tables read from one sheet or sample with different options, each in a workspace.

    A table that has been dropped is read again on demand, for as long as the file is held.
    """

    def __init__(self, origin: Upload | Sample, table: Table) -> None:
        self.origin: Upload | Sample | None = origin  # None once the file is closed to make room
        self.name, self.rows = table.name, len(table.frame)
        self.sheet = table.source.sheet if len(table.source.sheets or ()) > 1 else None
        self.digest = origin.digest if isinstance(origin, Upload) else ""
        self.workspaces: list[tuple[Reading, Workspace]] = []  # The newest comes first.
        # The model of a restored or refitted clustering. A new fit might give other clusters.
        self._model: Model | None = None
        self._model_reading: Reading = {}

    @property
    def file(self) -> bytes | None:
        return self.origin.data if isinstance(self.origin, Upload) else None

    @property
    def table_bytes(self) -> int:
        return sum(workspace.table_bytes for _, workspace in self.workspaces)

    def come_from(self, upload: Upload, sheet: str | None) -> bool:
        is_same_file = (self.name, self.digest) == (upload.name, upload.digest)
        return is_same_file and self.sheet in (sheet, None)

    def origin_under(self, reading: Reading) -> Upload | Sample:
        if self.origin is None:
            raise InputError(f"{self.name} was closed to make room. Open the file again.")
        if isinstance(self.origin, Sample):
            return replace(self.origin, **reading)
        return replace(self.origin, reading=reading, sheet=self.sheet)

    def workspace(self, reading: Reading, table: Table | None = None) -> Workspace:
        """The workspace of this reading. Give its `table` if the file has just been read."""
        for known, workspace in self.workspaces:
            if known == reading:
                return workspace
        if table is None:
            origin = self.origin_under(reading)
            table = origin.table() if isinstance(origin, Sample) else origin.read()
        if self._model and reading == self._model_reading:  # Use the model's column types.
            table = conformed(self._model, table)
        workspace = self._add(reading, table)
        if self._model:
            with suppress(InputError):  # The model was made from another reading.
                workspace.adopted = restore(self._model, table)
        return workspace

    def adopt(self, clustering: Clustering, reading: Reading) -> None:
        """Use this clustering instead of refitting its settings, even if the file is read again."""
        self._add(reading, clustering.source).adopted = clustering
        self._model, self._model_reading = clustering.model, reading

    def _add(self, reading: Reading, table: Table) -> Workspace:
        workspace = Workspace(table)
        others = [pair for pair in self.workspaces if pair[0] != reading]
        self.workspaces = [(reading, workspace), *others[:1]]  # Keep one, for Undo or a pin.
        return workspace


@dataclass(frozen=True, eq=False)
class Solution:
    """The clusters that some choices give, with the analyst's names, descriptions and actions."""

    choices: Choices
    clustering: Clustering
    waiting: tuple[Caption, ...]  # the captions that match none of these clusters


@dataclass(frozen=True, eq=False)
class Shown:
    """The clusters last shown. The next ones are numbered to match, and compared with these."""

    step: Step
    settings: Settings
    membership: Membership


_serials = itertools.count()


class Analysis(History):
    """The analyst's choices and Undo history. Tables and results are rebuilt when needed."""

    def __init__(self, origin: Upload | Sample, table: Table) -> None:
        """`table` is the one that `origin` gives."""
        if isinstance(origin, Sample):
            super().__init__(Choices().tuned(FILE_ROWS, Tuning.of(origin.settings, table)))
        else:
            super().__init__(Choices(origin.reading))
        self.readings, self.serial = Readings(origin, table), next(_serials)
        self.readings.workspace(self.choices.reading, table)
        self.title = " · ".join(filter(None, [table.name, self.readings.sheet]))
        self._resolved: tuple[Choices, Resolution] | None = None
        self._solutions: list[Solution] = []  # the current one, the pinned one, the last asked for
        # Each fit's numbering when first shown.
        self._numberings: dict[Settings, tuple[int, ...]] = {}
        self._shown: Shown | None = None

    # Taking a step

    def change(self, words: str | None = None, /, **changes: Any) -> None:
        """Change these settings in one step. Raises `InputError` if they are invalid."""
        choices, described = self._changed(changes)
        self.choose(choices, words or described, changes)

    def choices_with(self, **changes: Any) -> Choices:
        """The choices that `change` would give, without taking the step."""
        return self._changed(changes)[0]

    def _changed(self, changes: dict[str, Any]) -> tuple[Choices, str]:
        """The choices after these changes, and the changes in words."""
        before = self.settings
        if changes.keys() - SHAPING:  # Numbering and edits do not carry over to other settings.
            before = replace(before, numbering=(), edits=())
        wanted = replace(before, **changes)
        choices = changed(self.workspace, self.choices, self.resolution(), wanted, set(changes))
        return choices, "; ".join(differences(before, wanted) or map(title_of, changes))

    def leave_to_guess(self, name: str) -> None:
        kind = row_kind(self.settings)
        given = {key: value for key, value in self.choices.given(kind).items() if key != name}
        self.choose(self.choices.with_given(kind, given), f"choose the {title_of(name)} for me")

    def even_out_sizes(self) -> None:
        kind = row_kind(self.settings)
        tuning = replace(self.choices.tuning(kind), even_sizes=True)
        self.choose(self.choices.tuned(kind, tuning), "even sizes")

    def write(self, number: int, kind: TextKind, text: str) -> None:
        """Set the name, description or action of the cluster with this number, counted from 1."""
        text = text.strip()
        choices = _with_texts(self.choices, self.clustering(), {number - 1: {kind: text}})
        self.choose(choices, f"{kind} “{shortened(text, 30)}”" if text else f"no {kind}")

    def merge(self, a: int, b: int, name: str = "") -> None:
        """Merge clusters `a` and `b`. The result inherits neither name, but can be given `name`."""
        choices = self.choices_with(edits=(*self.settings.edits, ("merge", (a, b))))
        if name:
            merged = self.solution_of(choices).clustering
            choices = _with_texts(choices, merged, {min(a, b) - 1: {"name": name}})
        self.choose(choices, f"merge {a} and {b}")

    def split(self, number: int) -> None:
        """Split the cluster in two. Raises `InputError` if it cannot be split."""
        self.change(f"split {number}", edits=self.clustering().split(number).settings.edits)

    def adopt(self, clustering: Clustering, reading: Reading, words: str) -> None:
        """Continue from a restored or refitted clustering of this file, with its captions."""
        settings, source = clustering.settings, clustering.source
        self._show_in_place_of_fit(clustering, reading)
        choices = replace(
            self.choices,
            reading=reading,
            selection=values_of(settings, SELECTING, source),
            captions={**self.choices.captions, row_kind(settings): Captions()},
        ).tuned(row_kind(settings), Tuning.of(settings, clustering.table))
        texts: Texts = {
            label: {
                "name": clustering.given_names.get(label, ""),
                "description": clustering.descriptions[label],
                "action": clustering.actions[label],
            }
            for label in range(clustering.k)
        }
        self.choose(_with_texts(choices, clustering, texts), words)

    def resume(
        self, choices: Choices, model: Model | None, progress: Progress = silent
    ) -> list[str]:
        """Continue from saved work. Returns a warning if its clusters could not be restored."""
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
        self._show_in_place_of_fit(clustering, choices.reading)
        # Another release may guess differently. If so, set the saved settings as choices.
        guessed, saved = self.resolution(progress).settings, clustering.settings
        differing = [name for name in TUNING if getattr(saved, name) != getattr(guessed, name)]
        if differing:
            self.step.choices = self.choices_with(**{n: getattr(saved, n) for n in differing})
        return []

    def _show_in_place_of_fit(self, clustering: Clustering, reading: Reading) -> None:
        """Have this clustering shown whenever the choices lead to its settings."""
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
        """The settings that the current choices give, with the reasons for them."""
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
        """The settings with the numbering that their fit had when it was first shown."""
        if settings.edits or settings.numbering:
            return settings
        numbering = self._numberings.get(fit_settings(settings))
        return replace(settings, numbering=numbering) if numbering else settings

    def clustering(self, progress: Progress = silent) -> Clustering:
        return self.solution(progress).clustering

    def solution(self, progress: Progress = silent) -> Solution:
        """The solution of the current choices. This also records it as the one last shown."""
        step = self.step
        solution = self.solution_of(step.choices, progress)
        if self._shown is None or self._shown.step is not step:
            shown = Shown(step, solution.clustering.settings, Membership.of(solution.clustering))
            if step.effect is None:
                step.effect = self._effect(self._shown, shown)
            self._shown = shown
        return solution

    def solution_of(
        self, choices: Choices, progress: Progress = silent, like: Clustering | None = None
    ) -> Solution:
        """The solution of `choices`. A new fit is numbered to match `like`, or the last shown."""
        for solution in self._solutions:
            if solution.choices == choices:
                return solution
        # A solution keeps its matrix alive, and the next matrix may need that memory.
        wanted = self.choices, self.pinned_choices
        self._solutions = [solution for solution in self._solutions if solution.choices in wanted]
        workspace = self.readings.workspace(choices.reading)
        settings = resolve(workspace, choices, progress).settings
        fit = fit_settings(settings)
        if fit not in self._numberings and not settings.edits and not settings.numbering:
            earlier = Membership.of(like) if like else self._shown and self._shown.membership
            by_size = Membership.of(workspace.fitted(settings, progress))
            self._numberings[fit] = by_size.numbering_like(earlier) if earlier else ()
            self._resolved = None
        clustering = workspace.fitted(self._as_numbered(settings), progress)
        captions = choices.captions_of(row_kind(settings))
        matches = captions.matches(clustering)
        waiting = tuple(caption for caption in captions.captions if caption not in matches.values())
        solution = Solution(choices, captioned(clustering, matches), waiting)
        self._solutions = [*self._solutions, solution]
        return solution

    def _effect(self, before: Shown | None, now: Shown) -> str:
        """How many rows changed cluster, in a sentence. Empty if there is nothing to compare."""
        if before is None or not self.position:
            return ""
        if before.step.choices.deciding == now.step.choices.deciding:
            return ""
        old, new = before.membership, now.membership
        shared = cross_table(old.labels_of(new.keys), new.labels)
        if not (rows := int(shared.sum())):
            return ""
        is_one_step = before.step is self.steps[self.position - 1]
        cause = f"Last change ({now.step.words})" if is_one_step else "Your last changes"
        moved = Overlap(pd.DataFrame(shared)).moved
        count = f"{moved:,} of" if moved else "none of the"
        both = " in both" if rows != np.count_nonzero(old.labels >= 0) else ""
        share = f" ({percent(moved / rows)})" if moved else ""
        effect = f"{cause}: {count} {counted(rows, 'row')}{both}{share} changed cluster."
        # Unless the analyst set them, k and the metric can change as a side effect.
        guessed = {n: getattr(now.settings, n) for n in {"k", "metric"} - self.resolution().given}
        if sliders := differences(before.settings, replace(before.settings, **guessed)):
            effect += f" The guess changed too: {', '.join(sliders)}."
        return effect

    # Memory

    def shrink(self, budget: int) -> int:
        """Drop cached results until they fit in `budget` bytes. Returns the bytes still held."""
        self._solutions, kept_bytes = [], 0
        for _, workspace in self.readings.workspaces:
            kept_bytes += workspace.shrink(budget - kept_bytes)
        return kept_bytes

    def drop_tables(self) -> None:
        self._resolved, self._solutions, self._shown = None, [], None
        self.readings.workspaces = []


def _with_texts(choices: Choices, clustering: Clustering, texts: Texts) -> Choices:
    kind = row_kind(clustering.settings)
    captions = choices.captions_of(kind).with_texts(clustering, texts)
    return replace(choices, captions={**choices.captions, kind: captions})
