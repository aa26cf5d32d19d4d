"""A choice that the first guess makes for the analyst, and those that follow from columns' roles.

The choices that need the features' values are in `row_sample`.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted

# The settings of plain k-means on z-scores, whatever its features, rows and k.
PLAIN: Mapping[str, Any] = {
    name: getattr(Settings, name)
    for name in ("log", "cap", "importance", "metric", "scale", "curve", "place")
}
NAMES_SHOWN = 3  # the most columns that a choice's title names
# Cutting at a flag removes all of its variance, and cutting a bell curve in two about 64%.
FLAG_IMPORTANCE = 0.5
HALVED = "A flag or category that goes along with other columns counts as half a feature."


@dataclass(frozen=True)
class Choice:
    """One thing that the guess chose, with its reason and the means to take it back."""

    title: str  # what was chosen, in a few words
    reason: str  # a sentence or two
    flag: str  # what turns it off in the command
    # The settings that it sets. For a tuple, these are only the items that it adds.
    made: Mapping[str, Any] = field(hash=False)

    @property
    def sentence(self) -> str:
        return f"{self.title}. {self.reason}"

    def undo(self, settings: Settings) -> dict[str, Any]:
        """The changes that take this choice out of the settings."""
        return {
            name: tuple(item for item in getattr(settings, name) if item not in value)
            if isinstance(value, tuple)
            else getattr(Settings, name)
            for name, value in self.made.items()
        }


@dataclass(frozen=True)
class Guess:
    """Settings, and the choices that led to them."""

    settings: Settings
    choices: tuple[Choice, ...] = ()

    def plus(self, choice: Choice | None) -> "Guess":
        """This guess with one more choice made."""
        if choice is None:
            return self
        changes: dict[str, Any] = {
            name: getattr(self.settings, name) + value if isinstance(value, tuple) else value
            for name, value in choice.made.items()
        }
        return Guess(replace(self.settings, **changes), (*self.choices, choice))


def is_plain(settings: Settings) -> bool:
    return all(getattr(settings, name) == value for name, value in PLAIN.items())


def categories_choice(roles: Roles, settings: Settings) -> Choice | None:
    """Adds the flags and categories that go along with other columns, at half importance."""
    taken = (*settings.labels, *settings.ignore, settings.weight)
    if not (names := tuple(name for name in roles.joined if name not in taken)):
        return None
    halved = tuple((n, FLAG_IMPORTANCE) for n in names if n not in dict(settings.importance))
    title = f"Also clustering on {quoted(names, NAMES_SHOWN)}"
    return Choice(title, HALVED, "--no-categories", {"features": names, "importance": halved})


def halving_choice(roles: Roles, features: Collection[str]) -> Choice | None:
    """Keeps flags and categories at half importance once the analyst has picked the features."""
    if not (names := [name for name in roles.joined if name in features]):
        return None
    halved = tuple((name, FLAG_IMPORTANCE) for name in names)
    title = f"Half importance for {quoted(names, NAMES_SHOWN)}"
    return Choice(title, HALVED, "--importance", {"importance": halved})


def reading_choices(roles: Roles, settings: Settings) -> Iterator[Choice]:
    """How to read the columns: as a weight, with missing codes, as tick boxes, curve or place."""
    survey = roles.survey
    if survey.weight and survey.weight not in (*settings.features, *settings.labels):
        title = f"Weighted by {quoted([survey.weight])}"
        reason = "It is a survey weight, so each row counts for the people that it stands for."
        yield Choice(title, reason, "--no-weight", {"weight": survey.weight})
    if survey.codes:
        codes = quoted(dict.fromkeys(code for _, codes in survey.codes for code in codes))
        title = f"{codes} is missing in {counted(len(survey.codes), 'column')}"
        reason = "A code far outside the other values stands for no answer, such as a refusal."
        yield Choice(title, reason, "--no-missing-codes", {"missing_codes": survey.codes})
    if survey.ticks:
        title = f"{sum(map(len, survey.ticks)):,} tick boxes are yes or no"
        reason = "An empty box is a no, or blank for someone who ticked none in its question."
        yield Choice(title, reason, "--no-tick-boxes", {"tick_boxes": survey.ticks})
    periods = periods_among(settings.features)
    # Within a year people ask when; over the years they ask how much.
    if periods and periods.unit != "year" and not settings.center_rows:
        reason = (
            f"{periods.span} are consecutive periods. Rows are alike if they rise and fall "
            "together, whatever their size."
        )
        yield Choice("Curves, compared by shape", reason, "--by-level", {"curve": periods.columns})
    if roles.place and set(roles.place) <= set(settings.features):
        latitude, longitude = (quoted([name]) for name in roles.place)
        reason = f"{latitude} and {longitude} are a place, so distance is measured in kilometres."
        yield Choice("Grouped by location", reason, "--no-place", {"place": roles.place})
