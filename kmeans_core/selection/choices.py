"""What the first guess chose, each choice with its reason and its undo."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from kmeans_core.preprocessing.settings import Settings

# What plain k-means on z-scores has. Features, rows and k are another matter.
PLAIN: Mapping[str, Any] = {
    name: getattr(Settings, name)
    for name in ("log", "cap", "importance", "metric", "scale", "curve", "place")
}


@dataclass(frozen=True)
class Choice:
    """`made` holds the settings that it set. Of a tuple, it holds only the items that it added."""

    title: str  # what was chosen, in a few words
    reason: str  # a sentence or two
    flag: str  # what turns it off in the command
    made: Mapping[str, Any] = field(hash=False)

    @property
    def sentence(self) -> str:
        return f"{self.title}. {self.reason}"

    def undo(self, settings: Settings) -> dict[str, Any]:
        """The changes that take it out of these settings."""
        return {
            name: tuple(item for item in getattr(settings, name) if item not in value)
            if isinstance(value, tuple)
            else getattr(Settings, name)
            for name, value in self.made.items()
        }

    def redo(self, settings: Settings) -> dict[str, Any]:
        """The changes that put it into these settings."""
        return {
            name: (*getattr(settings, name), *value) if isinstance(value, tuple) else value
            for name, value in self.made.items()
        }


@dataclass(frozen=True)
class Guess:
    settings: Settings
    choices: tuple[Choice, ...] = ()

    def plus(self, choice: Choice | None) -> "Guess":
        """This guess with one more choice made."""
        if choice is None:
            return self
        settings = replace(self.settings, **choice.redo(self.settings))
        return replace(self, settings=settings, choices=(*self.choices, choice))


def is_plain(settings: Settings) -> bool:
    return all(getattr(settings, name) == value for name, value in PLAIN.items())
