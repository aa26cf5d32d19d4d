"""A short rule for each cluster, in the units of the analyst's own columns.

A rule is one branch of a small decision tree that sets the cluster against all the others. Several
branches are grown at once (a beam search), and the one with the best F1 score is kept: it counts a
member that is missed and an outsider that is caught alike.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.reduction import standing_for, topped_up
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.step import Columns, Feature
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.values import dates_from, values_of
from kmeans_core.wording import number, percent, shortened, with_unit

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
        if feature.slots or feature.order:
            at = int(self.value)  # Slots count from 0, and ranks from 1.
            level = feature.slots[at] if feature.slots else feature.order[at - 1]
            value = f"“{shortened(level, LEVEL_WIDTH)}”"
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
    for condition in sorted(conditions, key=lambda test: test.sign != ">="):
        by_column[condition.column].append(condition.words(features[condition.column]))
    parts = [f"{titles[name]} {' and '.join(tests)}" for name, tests in by_column.items()]
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if parts[1:] else parts)


MOST_ROWS, FEWEST_ROWS = 8_000, 1_000
CELLS = 1_000_000  # A wide table gets fewer rows.
THIN_ROWS = (20, 100)  # what a small cluster is topped up to, with many clusters and with few


@dataclass(frozen=True, eq=False)
class LearningRows:
    """The first `fair` are a fair sample of the clustered rows. The rest top up small clusters."""

    rows: Integers
    labels: Integers
    weights: Floats  # Each cluster's add up to its weight in the whole table.
    fair: int


def learning_rows(matrix: Matrix, labels: Integers, k: int) -> LearningRows:
    """`labels` has one entry a point. Points are in no order, so every nth row is a fair sample."""
    copies = np.bincount(matrix.row_points + 1)[1:]
    every = np.repeat(np.arange(len(copies)), copies)
    limit = np.clip(CELLS // len(matrix.pipeline.coordinates), FEWEST_ROWS, MOST_ROWS)
    taken = np.zeros(len(every), np.bool_)
    taken[np.linspace(0, len(every) - 1, min(limit, len(every))).round().astype(np.intp)] = True
    every, fair = np.concatenate([every[taken], every[~taken]]), int(taken.sum())
    points = every[topped_up(labels[every], fair, np.clip(limit // k, *THIN_ROWS))]

    drawn, sizes = labels[points].astype(np.intp), np.bincount(labels, matrix.weights, k)
    weights = standing_for(sizes.astype(float), drawn, matrix.weights[points] / copies[points])
    return LearningRows(matrix.point_rows[points], drawn, weights, fair)


def read_columns(matrix: Matrix, names: Iterable[str], rows: Integers | None = None) -> Columns:
    """These features as numbers, days, ranks or slots, for some of the table's rows or for all."""
    wanted = dict.fromkeys(names)
    read = matrix.pipeline.read(cells_of(matrix, matrix.pipeline.needed_for(wanted), rows))
    return {name: read[name] for name in wanted}


def cells_of(matrix: Matrix, names: Iterable[str], rows: Integers | None = None) -> Columns:
    frame = matrix.table.frame[list(names)]
    frame = frame if rows is None else frame.take(rows)
    return {name: values_of(column) for name, column in frame.items()}


MOST_CONDITIONS = 3
WORTH_A_CONDITION = 0.02  # of F1
WORTH_A_DIGIT = 0.008  # of F1: what a rounder threshold may cost
BEAM, SHORTLIST = 10, 400
# Where first thresholds are tried: closer together at the ends, where small clusters lie.
SHARES = 1 / (1 + np.exp(-np.linspace(-4.5, 4.5, 25)))

Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class ShortRule:
    """The counts are of all the rows that were clustered, whatever their weight."""

    cluster: int  # from 1
    text: str  # empty if no condition tells the cluster from the rest
    conditions: tuple[Condition, ...]
    rows: int  # in the cluster
    caught: int  # of those
    others: int  # rows of other clusters that meet the rule too

    @property
    def account(self) -> str:
        """Such as "catches 412 of its 450 rows (92%), and 31 others"."""
        return self.account_of("row", "rows")

    def account_of(self, one: str, many: str) -> str:
        """`account`, with these words for a row and for several."""
        share = percent(self.caught / self.rows)
        members = f"{self.caught:,} of its {self.rows:,} {many} ({share})"
        if self.caught == self.rows:
            members = f"all {self.rows:,} of its {many}" if self.rows > 1 else f"its one {one}"
        others = {0: "no other", 1: "1 other"}.get(self.others, f"{self.others:,} others")
        return f"catches {members} and {others}"

    def __str__(self) -> str:
        return f"{self.text}: {self.account}" if self.text else "no short rule sets it apart"


class RuleFinder:
    """Finds each cluster's rule when first asked. `labels` has one entry a point of the matrix."""

    def __init__(self, matrix: Matrix, labels: Integers, k: int, titles: Mapping[str, str]) -> None:
        """Rules are made of the features that `titles` has words for."""
        self._matrix = matrix
        self._rules: dict[int, ShortRule] = {}
        self._labels = np.append(labels, -1)[matrix.row_points]
        self._counts = np.bincount(self._labels + 1, minlength=k + 1)[1:]
        self._features = {feature.name: feature for feature in matrix.pipeline.features}
        self._titles = titles
        self._sample = learning_rows(matrix, labels, k)
        columns = read_columns(matrix, titles or self._features, self._sample.rows)
        self._values = {name: values.numbers for name, values in columns.items()}
        self._steps = {name: _steps(self._features[name], v) for name, v in self._values.items()}
        self._candidates = [
            condition
            for name, values in self._values.items()
            for condition in _candidates(self._features[name], values, self._steps[name])
        ]
        self._meeting = _packed(map(self._holds, self._candidates), len(self._sample.labels))

    def rules(self, labels: Iterable[int]) -> list[ShortRule]:
        columns: dict[str, Floats] = {}  # read once for all of these rules
        return [
            self._rules.get(label) or self._rules.setdefault(label, self._rule(label, columns))
            for label in labels
        ]

    def _rule(self, label: int, columns: dict[str, Floats]) -> ShortRule:
        rows, rest = int(self._counts[label]), int(self._counts.sum() - self._counts[label])
        conditions = self._search(label) if rows and rest else []
        meets = self._labels >= 0
        for condition in conditions:
            if (name := condition.column) not in columns:
                columns[name] = read_columns(self._matrix, [name])[name].numbers
            meets &= condition.holds(columns[name])
        caught = int(np.count_nonzero(meets & (self._labels == label)))
        others = int(meets.sum()) - caught
        if not conditions or others >= caught:  # Most of what it catches must be the cluster.
            return ShortRule(label + 1, "", (), rows, rows, rest)
        text = sentence(conditions, self._features, self._titles)
        return ShortRule(label + 1, text, tuple(conditions), rows, caught, others)

    def _search(self, label: int) -> list[Condition]:
        members = self._sample.labels == label
        outsiders = ~members & (np.arange(len(members)) < self._sample.fair)
        odds = (self._counts.sum() - self._counts[label]) / self._counts[label]
        target = _Target(members, outsiders, 1 / members.sum(), odds / max(1, outsiders.sum()))
        best: list[Condition] = []
        least = target.score(np.ones(len(members), np.bool_))
        for branch in _branches(self._meeting, target):
            conditions = [self._candidates[at] for at in branch]
            for at in range(len(conditions)):
                rest = self._all_hold([*conditions[:at], *conditions[at + 1 :]])
                conditions[at] = self._tuned(conditions[at], rest, target)
            score = target.score(self._all_hold(conditions)) - WORTH_A_CONDITION * len(conditions)
            if score > least:
                best, least = conditions, score
        return list(dict.fromkeys(self._simplest(condition, best) for condition in best))

    def _tuned(self, condition: Condition, rest: Mask, target: "_Target") -> Condition:
        """With the roundest threshold that does about as well as any, beside the other tests."""
        values = self._values[condition.column]
        rows = np.flatnonzero(rest & ~np.isnan(values))
        if self._steps[condition.column] is not None or not len(rows):
            return condition
        rows = rows[np.argsort(values[rows])]
        ordered = values[rows]
        # Entry i is for a threshold just below the ith value.
        below = np.zeros((2, len(rows) + 1), np.intp)
        below[:, 1:] = np.cumsum([target.members[rows], target.outsiders[rows]], axis=1)
        scores = target.f1(*(below if condition.sign == "<" else below[:, -1:] - below))
        gaps = np.flatnonzero(np.diff(ordered) > 0) + 1
        if not len(gaps):
            return condition
        gap = gaps[scores[gaps].argmax()]
        middle = float(ordered[gap - 1] / 2 + ordered[gap] / 2)
        is_date = self._features[condition.column].type.kind == "date"
        for value in _roundings(middle, 1.0 if is_date else float(np.abs(ordered).max())):
            if scores[np.searchsorted(ordered, value)] >= scores[gap] - WORTH_A_DIGIT:
                return replace(condition, value=value)
        return replace(condition, value=float(ordered[gap]))

    def _simplest(self, condition: Condition, rule: Sequence[Condition]) -> Condition:
        """Where a rule leaves one step of a scale, as "at least 3 and at most 3" does: "is 3"."""
        if (steps := self._steps[condition.column]) is None:
            return condition
        for other in rule:
            if other.column == condition.column:
                steps = steps[other.holds(steps)]
        return Condition(condition.column, "==", float(steps[0])) if len(steps) == 1 else condition

    def _holds(self, condition: Condition) -> Mask:
        return condition.holds(self._values[condition.column])

    def _all_hold(self, conditions: Sequence[Condition]) -> Mask:
        every = np.ones(len(self._sample.labels), np.bool_)
        return np.asarray(np.logical_and.reduce([every, *map(self._holds, conditions)]))


@dataclass(frozen=True, eq=False)
class _Target:
    """One cluster in the sample, and what a member and an outsider count, the cluster being 1."""

    members: Mask
    outsiders: Mask
    member: float
    outsider: float

    def f1(self, members: Integers, outsiders: Integers) -> Floats:
        caught = members * self.member
        return np.asarray(2 * caught / (1 + caught + outsiders * self.outsider))

    def score(self, meets: Mask) -> float:
        return float(self.f1((meets & self.members).sum(), (meets & self.outsiders).sum()))


def _branches(meeting: Bits, target: _Target) -> list[tuple[int, ...]]:
    """The best branch of each length, as positions among the conditions."""
    sides = _packed([target.members, target.outsiders], len(target.members))

    def counts(meets: Bits) -> list[Integers]:
        return [np.bitwise_count(meets & side).sum(axis=-1, dtype=np.intp) for side in sides]

    members, outsiders = counts(meeting)
    telling = members * target.member - outsiders / max(1, target.outsiders.sum())
    shortlist = np.argsort(-telling, kind="stable")[:SHORTLIST]
    meeting = meeting[shortlist]
    beam: list[tuple[int, ...]] = [()]
    best = []
    for _ in range(min(MOST_CONDITIONS, len(shortlist))):
        stems = np.array([np.bitwise_and.reduce(meeting[list(branch)]) for branch in beam])
        scores = target.f1(*counts(stems[:, None] & meeting))
        grown: dict[frozenset[int], tuple[int, ...]] = {}
        for at in np.argsort(-scores.ravel(), kind="stable")[: 2 * BEAM].tolist():
            branch = (*beam[at // len(shortlist)], at % len(shortlist))
            grown.setdefault(frozenset(branch), branch)
        beam = list(grown.values())[:BEAM]
        best.append(tuple(shortlist[list(beam[0])].tolist()))
    return best


def _steps(feature: Feature, values: Floats) -> Floats | None:
    """The values that a category or a short scale takes. None for a measure."""
    if levels := feature.slots or feature.order:
        return np.arange(len(levels), dtype=np.float64) + bool(feature.order)
    return None if scale_steps(feature, values) is None else np.unique(values[~np.isnan(values)])


def _candidates(feature: Feature, values: Floats, steps: Floats | None) -> list[Condition]:
    test = partial(Condition, feature.name)
    if steps is None:
        ordered = np.sort(values[~np.isnan(values)])
        at = (SHARES * len(ordered)).astype(np.intp) if len(ordered) else slice(0)
        # With the lowest value, where many rows often tie, goes the threshold just above it.
        cuts = np.union1d(ordered[at], ordered[ordered > ordered[:1].sum()][:1]).tolist()
        return [test(sign, cut) for cut in cuts for sign in ("<", ">=")]
    levels = steps.tolist()
    if feature.slots:
        named = levels[: len(levels) - feature.pooled]
        return [*(test("==", at) for at in named), *(test("!=", at) for at in named)]
    return [*(test("<=", at) for at in levels[:-1]), *(test(">=", at) for at in levels[1:])]


def _roundings(value: float, size: float) -> Iterator[float]:
    """The value rounded either way, to ever finer steps from about `size` down: 100, 50, 10, 5…"""
    top = math.floor(math.log10(size))
    for power in range(top, max(top - 12, -300), -1):
        for step in (10.0**power, 10.0**power / 2):
            ends = (math.floor(value / step) * step, math.ceil(value / step) * step)
            for end in sorted(ends, key=lambda end: abs(end - value)):
                yield float(f"{end:.12g}")


def _packed(masks: Iterable[Mask], rows: int) -> Bits:
    """Each mask as a row of bits, so that one instruction tests 64 of the table's rows."""
    packed = np.array([np.packbits(mask) for mask in masks], np.uint8).reshape(-1, -(-rows // 8))
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)
