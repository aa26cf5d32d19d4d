"""One test of one column, such as "income under 40,000", and its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kmeans_core.preprocessing.features import Feature
from kmeans_core.tables.values import dates_from
from kmeans_core.tables.weighted import Floats
from kmeans_core.wording import number, shortened, with_unit

Sign = Literal["<", "<=", ">=", "==", "!="]
TESTS = {"<": np.less, "<=": np.less_equal, ">=": np.greater_equal, "==": np.equal}
LEVEL_WIDTH = 40
FEW_VALUES = 12


@dataclass(frozen=True)
class Condition:
    """`value` is a number, a day, a rank or a slot. A blank meets no condition."""

    column: str
    sign: Sign
    value: float

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        if self.sign == "!=":
            return np.asarray((values < self.value) | (values > self.value))
        return np.asarray(TESTS[self.sign](values, self.value))

    def words(self, feature: Feature) -> str:
        """What follows the column's name."""
        if levels := feature.slots or ("", *feature.order) * bool(feature.order):
            value = f"“{shortened(levels[int(self.value)], LEVEL_WIDTH)}”"
            forms = {"<=": "is {} or below", ">=": "is {} or above"}
        elif feature.type.kind == "date":
            value = str(dates_from(np.array([self.value]))[0]).removesuffix(" 00:00:00")
            forms = {"<": "before {}", "<=": "up to {}", ">=": "from {}"}
        else:
            value = written(self.value, feature)
            forms = {"<": "under {}", "<=": "at most {}", ">=": "at least {}"}
        return (forms | {"==": "is {}", "!=": "is not {}"})[self.sign].format(value)


def scale_steps(feature: Feature, values: Floats) -> Floats | None:
    """Every step from the lowest value to the highest, if they are a few whole numbers."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if feature.type.kind == "number" and high - low < FEW_VALUES and not (values % 1 > 0).any():
        return np.arange(low, high + 1)
    return None


def written(value: float, feature: Feature) -> str:
    """A number in full, with its column's unit. Four digits go without a mark, as years do."""
    figure = number(value, 12)
    return with_unit(
        figure.replace(",", "") if abs(value) < 1e4 else figure, feature.type.unit or ""
    )


def sentence(
    conditions: Sequence[Condition], features: Mapping[str, Feature], titles: Mapping[str, str]
) -> str:
    """Such as "spend at least 900 and age at least 30 and under 50"."""
    by_column: dict[str, list[str]] = {condition.column: [] for condition in conditions}
    for condition in sorted(conditions, key=lambda own: own.sign != ">="):
        by_column[condition.column].append(condition.words(features[condition.column]))
    parts = [f"{titles[name]} {' and '.join(tests)}" for name, tests in by_column.items()]
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if parts[1:] else parts)
