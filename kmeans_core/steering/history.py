"""The analyst's steps, each a whole `Choices`: Undo and Redo only walk the list."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from kmeans_core.steering.choices import Choices


@dataclass(eq=False)
class Step:
    choices: Choices
    words: str = ""  # what the analyst did
    settings: frozenset[str] = frozenset()  # the names of those that it set
    effect: str | None = None  # how many rows it moved, once its clusters have been shown


class History:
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
        """Take a step that Undo will call by these words."""
        if choices != self.choices:
            self.steps[self.position + 1 :] = [Step(choices, words, frozenset(settings))]
            self.position += 1

    def start_over(self) -> None:
        """Go back to the guess, or to a sample's own settings. Words on segments stay."""
        first = self.steps[0].choices
        choices = replace(self.choices, selection=first.selection, tunings=first.tunings)
        self.choose(choices, "start over")

    def pin(self) -> None:
        pinned = deciding(self.choices)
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


def deciding(choices: Choices) -> Choices:
    """Those that decide the clusters."""
    return replace(choices, captions={}, pinned=None)
