"""A feature as a question: which answers it takes, and the coordinates that they stand for."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.step import Columns, Stage, transformed
from kmeans_core.shortcuts.conditions import scale_steps, written
from kmeans_core.tables.spellings import spellings
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, dates_from, level_key, positions, values_of
from kmeans_core.tables.weighted import Floats


@dataclass(frozen=True)
class Question:
    """It takes one of its `answers` or, if it has none, a measure from `low` to `high`."""

    feature: Feature
    answers: tuple[str, ...] = ()  # as they are typed
    low: float = -math.inf
    high: float = math.inf
    codes: tuple[float, ...] = ()  # measures that stand for a blank
    is_box: bool = False  # a tick box of text, which is filled for a yes and empty for a no

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def takes(self) -> str:
        """Such as "a whole number from 1 to 5"."""
        if self.feature.type.kind == "date":
            first, last = dates_from(np.array([self.low, self.high])).strftime("%Y-%m-%d")
            return f"a date from {first} to {last}"
        if self.is_box:
            return "“yes” or the box's own text if it is ticked, and otherwise “no” or nothing"
        if self.feature.type.kind != "number":
            return f"one of {quoted(self.answers, 12)}"
        if self.answers and (len(self.answers) < 3 or len(self.answers) <= self.high - self.low):
            return f"one of {', '.join(self.answers)}"
        ends = f"from {written(self.low, self.feature)} to {written(self.high, self.feature)}"
        sign = ", typed without the %" if self.feature.type.unit == "%" else ""
        return f"a {'whole ' * bool(self.answers)}number {ends}{sign}"

    @property
    def spellings(self) -> dict[str, int]:
        """Each way to type an answer, with its position among them."""
        if self.feature.type.kind == "number":
            return positions(self.answers)
        return spellings(self.answers)

    def values(self, answers: list[str]) -> Values:
        """A column that holds these answers. An empty one is a blank."""
        if self.feature.type.kind == "number":
            return Values(np.array([float(own or "nan") for own in answers]))
        return self.as_filled(values_of(pd.Series(answers, dtype="str")))

    def as_filled(self, given: Values) -> Values:
        """As the clustered table would hold these answers: there, a "no" is an empty box."""
        if not self.is_box:
            return given
        noes = {key: 1 for key, at in self.spellings.items() if self.answers[at] == "no"}
        return Values(np.where(given.recode(noes) == 1, np.nan, given.numbers), given.levels)

    def refuses(self, given: Values, read: Floats) -> np.typing.NDArray[np.bool_]:
        """Which cells hold something that is neither an answer nor a blank."""
        if given.levels is not None:
            known = self.feature.known | self.spellings.keys()
            unknown = {level_key(own): 1 for own in given.levels if level_key(own) not in known}
            return np.asarray(given.recode(unknown) == 1)
        if self.answers:
            blank = np.isnan(given.numbers) | np.isnan(read)
            return np.asarray(~blank & ~np.isin(given.numbers, np.array(self.answers, float)))
        return np.asarray((read < self.low) | (read > self.high))


def question_about(matrix: Matrix, feature: Feature) -> Question:
    """It takes what the clustered rows answered, and anything between."""
    column = matrix.table.frame[feature.name]
    given = values_of(column)

    def meant(values: Values) -> Floats:
        return matrix.pipeline.read({feature.name: values})[feature.name].numbers

    if given.levels is not None:
        if not np.isnan(meant(Values(np.array([np.nan]), given.levels))[0]):
            texts = [own for own in given.levels if level_key(own) not in ("yes", "no")]
            return Question(feature, ("yes", "no", *texts), is_box=True)
        levels = [*feature.order, *given.levels]
        levels = list({level_key(level): level for level in reversed(levels)}.values())
        meanings = meant(Question(feature).values(levels))
        order = np.argsort(meanings, kind="stable")[: np.count_nonzero(~np.isnan(meanings))]
        return Question(feature, tuple(levels[at] for at in order))
    seen = np.unique(given.numbers[matrix.screening.kept & ~np.isnan(given.numbers)])
    is_code = np.isnan(meant(Values(seen)))
    if (steps := scale_steps(feature, seen[~is_code])) is not None:
        # Two values are a yes and a no, with nothing between them.
        steps = seen[~is_code] if np.count_nonzero(~is_code) == 2 else steps
        steps = steps[~np.isnan(meant(Values(steps)))]
        return Question(feature, tuple(f"{own:.0f}" for own in steps + 0), steps[0], steps[-1])
    low, high = _widened(*seen[~is_code][[0, -1]].tolist())
    return Question(feature, (), low, high, tuple(seen[is_code].tolist()))


def read_apart(pipeline: Pipeline, cells: Columns) -> Columns:
    """What each column means without the others, which the tool may not ask for."""
    return {name: pipeline.read({name: own})[name] for name, own in cells.items()}


def coordinates(pipeline: Pipeline, read: Columns) -> Floats:
    """Side by side: measures after any log and cap, and a 0 or 1 for each slot of a category."""
    steps = [step for step in pipeline.column_steps if Stage.LEVELS < step.stage <= Stage.CAP]
    features, parts = {feature.name: feature for feature in pipeline.features}, []
    for name, values in transformed(read, steps).items():
        own = values.numbers[:, None]
        if slots := len(features[name].slots):
            own = np.where(np.isnan(own), np.nan, own == np.arange(slots))
        parts.append(own)
    return np.hstack(parts)


def _widened(low: float, high: float) -> tuple[float, float]:
    """Out to round ends, which leave new rows some room and give no one row's value away."""
    step = 10.0 ** math.floor(math.log10(high / 2 - low / 2 or abs(high) or 1))
    ends = math.floor(low / step) * step, math.ceil(high / step) * step
    return min(low, float(f"{ends[0]:.15g}")), max(high, float(f"{ends[1]:.15g}"))
