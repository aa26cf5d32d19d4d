"""What the analyst has set, as small, frozen, plain data; its history; and each change in words.

`resolve` derives all the other settings.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from kmeans_core.metrics import METRICS
from kmeans_core.preprocessing.log_plan import RollUp
from kmeans_core.preprocessing.settings import ROW_POSITIONS, Settings
from kmeans_core.steering.captions import Captions, row_keys
from kmeans_core.tables.table import Table, quoted
from kmeans_core.wording import INIT_TITLES, SCALE_TITLES, counted
from kmeans_core.workspace import fit_settings

# The fields of `Settings`, in three groups. SELECTING picks or makes the rows, and is chosen once
# per file. SHAPING numbers or edits the clusters of one fit. TUNING is chosen per `row_kind`.
SELECTING = ("roll_up", "ages", "filters", "bring_back")
SHAPING = ("numbering", "edits")
TUNING = tuple(field.name for field in fields(Settings) if field.name not in SELECTING + SHAPING)
FILE_ROWS = ""  # the `row_kind` of a table that is not rolled up

# The display names of the fields of `RollUp` and `Settings`, where they differ from the field name.
PLAN_TITLES = {
    "days": "window",
    "extras": "measures",
    "profile": "measures",
    "once": "counted once",
}
TITLES = {
    "init": "start",
    "scale": "scaling",
    "center": "centre type",
    "max_iter": "iteration limit",
    "tol": "tolerance",
    "log": "logs",
    "cap": "extreme values pulled in",
    "orders": "order of the answers",
    "weight": "row weight",
    "missing": "rule for blanks",
    "set_aside": "rows set aside",
    "bring_back": "rows brought back",
    "roll_up": "roll-up",
    "min_size": "smallest cluster",
    "max_size": "largest cluster",
    "center_rows": "centring of rows",
    "divide_by": "rates",
    "curve": "comparison by shape",
    "ignore": "ignored columns",
    "titles": "column names",
    "edits": "merges and splits",
}
VALUE_TITLES: dict[str, Mapping[Any, str]] = {
    "init": INIT_TITLES,
    "scale": SCALE_TITLES,
    "metric": {name: metric.title for name, metric in METRICS.items()},
}


@dataclass(frozen=True)
class Tuning:
    """What was chosen for one kind of row: the file's own, or those that a roll-up makes."""

    settings: Mapping[str, Any] = field(default_factory=dict)  # by field name, from TUNING
    even_sizes: bool = False  # whether the size limits are derived from k and the rows' weights
    shaped: tuple[Settings, ...] = ()  # the settings of each fit edited or numbered by hand

    @classmethod
    def of(cls, settings: Settings, table: Table) -> "Tuning":
        """A tuning that fixes all of these settings. `table` is the table that they cluster."""
        shaped = (settings,) if settings.edits or settings.numbering else ()
        return cls(values_of(settings, TUNING, table), shaped=shaped)

    def shaped_like(self, settings: Settings) -> "Tuning":
        """A copy that records the numbering and edits of `settings` for their fit."""
        fit = fit_settings(settings)
        others = (other for other in self.shaped if fit_settings(other) != fit)
        return replace(self, shaped=(*others, settings))


@dataclass(frozen=True)
class Choices:
    """All that the analyst has set. Values are as in `Settings`, but rows are `row_keys`."""

    reading: Mapping[str, Any] = field(default_factory=dict)  # for `read_table`, or a sample
    selection: Mapping[str, Any] = field(default_factory=dict)  # by field name, from SELECTING
    tunings: Mapping[str, Tuning] = field(default_factory=dict)  # by `row_kind`
    captions: Mapping[str, Captions] = field(default_factory=dict)  # by `row_kind`
    pinned: "Choices | None" = None  # the choices pinned for comparison, which share `captions`

    @property
    def deciding(self) -> "Choices":
        """The choices that decide the clusters: all but the captions and the pin."""
        return replace(self, captions={}, pinned=None)

    def captions_of(self, kind: str) -> Captions:
        return self.captions.get(kind, Captions())

    def tuning(self, kind: str) -> Tuning:
        return self.tunings.get(kind, Tuning())

    def tuned(self, kind: str, tuning: Tuning) -> "Choices":
        return replace(self, tunings={**self.tunings, kind: tuning})

    def given(self, kind: str) -> dict[str, Any]:
        """Every setting that the analyst has made for this kind of row."""
        return {**self.selection, **self.tuning(kind).settings}

    def with_given(self, kind: str, given: Mapping[str, Any]) -> "Choices":
        """A copy whose settings for this kind of row are `given`."""
        selection = {name: value for name, value in given.items() if name in SELECTING}
        settings = {name: value for name, value in given.items() if name in TUNING}
        tuning = replace(self.tuning(kind), settings=settings)
        return replace(self.tuned(kind, tuning), selection=selection)


def row_kind(settings: Settings) -> str:
    """What a clustered row is: the column that the log is rolled up by, or `FILE_ROWS`."""
    return settings.roll_up.per if settings.roll_up else FILE_ROWS


def values_of(settings: Settings, names: Iterable[str], table: Table) -> dict[str, Any]:
    """The named settings as `Choices` stores them, with row positions in `table` turned to keys."""
    values = {name: getattr(settings, name) for name in names}
    for name in values.keys() & ROW_POSITIONS:
        if values[name]:
            of_file = replace(settings, roll_up=None) if name in SELECTING else settings
            values[name] = tuple(row_keys(table, of_file)[list(values[name])].tolist())
    return values


def title_of(name: str) -> str:
    return TITLES.get(name, name.replace("_", " "))


def value_words(name: str, value: object) -> str:
    """A setting's value in a few words, or "" if it has no short description."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, str):
        return VALUE_TITLES.get(name, {}).get(value, value)
    if isinstance(value, int | float):
        return f"{value:,.10g}"
    if not value:
        return "none"
    if isinstance(value, tuple) and name in ROW_POSITIONS:
        return counted(len(value), "row")
    if isinstance(value, tuple) and all(isinstance(item, str) for item in value):
        return quoted(value, 3)
    if isinstance(value, tuple) and name == "filters":
        return "; ".join(test.words for test in value)
    if isinstance(value, RollUp):
        return f"one row for each {quoted([value.per])}"
    return ""


def differences(before: Settings, after: Settings) -> list[str]:
    """Each change in a few words: "k = 4", "features: drop “age”", "split cluster 2"."""
    words = [
        _difference(name, getattr(before, name), getattr(after, name))
        for name in (*SELECTING, *TUNING)
        if getattr(before, name) != getattr(after, name)
    ]
    if after.edits[: len(before.edits)] == before.edits:
        return [*words, *map(str, after.edits[len(before.edits) :])]
    return [*words, title_of("edits")]


def _difference(name: str, old: object, new: object) -> str:
    if isinstance(old, RollUp) and isinstance(new, RollUp) and old.per == new.per:
        parts = [part for part, value in vars(new).items() if value != getattr(old, part)]
        titles = dict.fromkeys(PLAN_TITLES.get(part, part.replace("_", " ")) for part in parts)
        return f"{title_of(name)}: {', '.join(titles)}"
    if isinstance(old, tuple) and isinstance(new, tuple):
        added, dropped = set(new) - set(old), set(old) - set(new)
        words = value_words(name, tuple(item for item in (*new, *old) if item in added | dropped))
        if words and bool(added) != bool(dropped):
            return f"{title_of(name)}: {'add' if added else 'drop'} {words}"
    elif words := value_words(name, new):
        return f"{title_of(name)} = {words}"
    return title_of(name)


@dataclass(eq=False)
class Step:
    """One thing that the analyst did, and the choices after it."""

    choices: Choices
    words: str = ""  # the description on the Undo button
    settings: frozenset[str] = frozenset()  # the names of the settings that the step changed
    effect: str | None = None  # a sentence on how many rows changed cluster; None until shown


class History:
    """The analyst's steps, each a whole `Choices`: Undo and Redo only walk the list."""

    def __init__(self, first: Choices) -> None:
        self.steps, self.position = [Step(first)], 0

    @property
    def step(self) -> Step:
        return self.steps[self.position]

    @property
    def choices(self) -> Choices:
        return self.step.choices

    @property
    def is_touched(self) -> bool:
        return len(self.steps) > 1

    @property
    def undo_words(self) -> str | None:
        return self.step.words if self.position else None

    @property
    def redo_words(self) -> str | None:
        return next((step.words for step in self.steps[self.position + 1 :]), None)

    def undo(self) -> None:
        self.position = max(self.position - 1, 0)

    def redo(self) -> None:
        self.position = min(self.position + 1, len(self.steps) - 1)

    def choose(self, choices: Choices, words: str, settings: Iterable[str] = ()) -> None:
        """Add a step, unless the choices are unchanged. `words` describe it on the Undo button."""
        if choices != self.choices:
            self.steps[self.position + 1 :] = [Step(choices, words, frozenset(settings))]
            self.position += 1

    def start_over(self) -> None:
        """Go back to the guess, or to a sample's own settings. The captions stay."""
        first = self.steps[0].choices
        choices = replace(self.choices, selection=first.selection, tunings=first.tunings)
        self.choose(choices, "start over")

    def pin(self) -> None:
        self.choose(replace(self.choices, pinned=self.choices.deciding), "pin")

    def keep_current(self) -> None:
        self.choose(replace(self.choices, pinned=None), "keep the current solution")

    def keep_pinned(self) -> None:
        if pinned := self.pinned_choices:
            self.choose(pinned, "keep the pinned solution")

    @property
    def pinned_choices(self) -> Choices | None:
        pinned = self.choices.pinned
        return pinned and replace(pinned, captions=self.choices.captions)
