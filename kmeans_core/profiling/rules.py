"""A short rule for each cluster, in the units of the analyst's own columns.

A rule is one branch of a small decision tree that sets the cluster against all the others. Several
branches are grown at once (a beam search), and the one with the best F1 score is kept, since F1
penalises a missed member and a wrongly caught outsider equally.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.reduction import standing_for, topped_up
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.step import Feature
from kmeans_core.profiling.columns import ProfiledColumns
from kmeans_core.profiling.phrases import measured
from kmeans_core.profiling.profiles import profiles, strongest
from kmeans_core.profiling.segments import Segments
from kmeans_core.tables.statistics import Floats, Integers, Mask
from kmeans_core.tables.values import Values
from kmeans_core.wording import counted, listed, percent, singular

Sign = Literal["<", "<=", ">=", "==", "!="]
Bits = NDArray[np.uint64]

TESTS = {"<": np.less, "<=": np.less_equal, ">=": np.greater_equal, "==": np.equal}
SIGN_WORDS = {
    "level": {"<=": "is “{}” or below", ">=": "is “{}” or above", "==": "is “{}”"},
    "date": {"<": "before {}", "<=": "up to {}", ">=": "from {}", "==": "is {}"},
    "number": {"<": "under {}", "<=": "at most {}", ">=": "at least {}", "==": "is {}"},
}
FEW_VALUES = 12  # Whole numbers that span at most this many values are the steps of a scale.
MOST_ROWS, FEWEST_ROWS = 8_000, 1_000  # bounds on the size of the training sample
CELLS = 1_000_000  # the training sample's budget of cells, so a wide table gets fewer rows
THIN_ROWS = (20, 100)  # bounds on the number of rows that a small cluster is topped up to
MOST_FEATURES = 60  # With more features than this, only each cluster's strongest are tried.
MOST_CONDITIONS = 3
CONDITION_COST = 0.02  # Each condition must add this much to the F1 score.
ROUNDING_COST = 0.008  # A rounder threshold may lower the F1 score by this much.
BEAM, SHORTLIST = 10, 400  # branches that are grown at once, and candidate conditions to add
# The quantiles at which thresholds are first tried: denser at the ends, for small clusters.
QUANTILES = 1 / (1 + np.exp(-np.linspace(-4.5, 4.5, 25)))


@dataclass(frozen=True)
class Condition:
    """A test of one feature, as `ProfiledColumns.read` gives it. A blank meets no condition."""

    column: str
    sign: Sign
    value: float

    def holds(self, values: Floats) -> Mask:
        if self.sign == "!=":
            return np.asarray((values < self.value) | (values > self.value))
        return np.asarray(TESTS[self.sign](values, self.value))

    def words(self, columns: ProfiledColumns) -> str:
        """The words that follow the column's name, such as "at least 30"."""
        feature = columns.features[self.column]
        forms = SIGN_WORDS["level" if feature.slots or feature.order else feature.type.kind]
        form = forms.get(self.sign, "is not “{}”")
        return form.format(columns.written(self.column, self.value, 12))


@dataclass(frozen=True)
class ShortRule:
    """A cluster's rule. The counts are of all the clustered rows, whatever their weight."""

    cluster: int  # from 1
    text: str  # empty if no condition tells the cluster from the rest
    rows: int  # in the cluster
    caught: int  # rows in the cluster that meet the rule
    others: int  # rows of other clusters that meet the rule too

    def account(self, row_name: str = "rows") -> str:
        """The rule's accuracy, such as "catches 412 of its 450 rows (92%) and 31 others"."""
        share = percent(self.caught / self.rows)
        members = f"{self.caught:,} of its {self.rows:,} {row_name} ({share})"
        if self.caught == self.rows:
            one = f"its one {singular(row_name)}"
            members = f"all {self.rows:,} of its {row_name}" if self.rows > 1 else one
        others = counted(self.others, "other") if self.others else "no other"
        return f"catches {members} and {others}"

    def __str__(self) -> str:
        return f"{self.text}: {self.account()}" if self.text else "no short rule sets it apart"


@dataclass(frozen=True, eq=False)
class LearningRows:
    """Training rows: the first `fair` are a uniform sample, and the rest top up small clusters."""

    rows: Integers
    labels: Integers
    weights: Floats  # Within each cluster, these sum to its weight in the whole table.
    fair: int


def learning_rows(fit: TableFit) -> LearningRows:
    """The rows that rules and the typing tool learn from."""
    matrix = fit.matrix
    labels: Integers = fit.nearest.labels
    copies = np.bincount(matrix.row_points + 1)[1:]
    # Repeat each point once per row. Points are in random order, so every nth is a uniform sample.
    points = np.repeat(np.arange(len(copies)), copies)
    limit = np.clip(CELLS // len(matrix.pipeline.coordinates), FEWEST_ROWS, MOST_ROWS)
    fair, is_fair = int(min(limit, len(points))), np.zeros(len(points), np.bool_)
    is_fair[np.linspace(0, len(points) - 1, fair).round().astype(np.intp)] = True
    points = np.concatenate([points[is_fair], points[~is_fair]])
    points = points[topped_up(labels[points], fair, np.clip(limit // fit.k, *THIN_ROWS))]
    drawn = labels[points].astype(np.intp)
    weights = standing_for(fit.sizes, drawn, matrix.weights[points] / copies[points])
    return LearningRows(matrix.point_rows[points], drawn, weights, fair)


def short_rules(segments: Segments, labels: Sequence[int]) -> list[ShortRule]:
    return segments.words_memo.get("rules", lambda: RuleFinder(segments)).rules(labels)


class RuleFinder:
    """Finds each cluster's rule when it is first asked for."""

    def __init__(self, segments: Segments) -> None:
        self._columns = columns = segments.columns
        self._labels, self._counts = segments.placement.labels, segments.counts
        self._sample = learning_rows(segments)
        self._rules: dict[int, ShortRule] = {}
        names = columns.shown_features
        if len(names) > MOST_FEATURES:
            marking = strongest(profiles(segments), range(segments.k), MOST_FEATURES // 3)
            tried = {line.column for lines in marking for line in lines}
            names = [name for name in names if name in tried]
        self._values = {name: columns.read(name, self._sample.rows).numbers for name in names}
        self._steps = {name: _steps(columns.features[name], v) for name, v in self._values.items()}
        self._candidates = [
            condition
            for name, values in self._values.items()
            for condition in _candidates(columns.features[name], values, self._steps[name])
        ]
        self._meeting = _packed(map(self._holds, self._candidates), len(self._sample.labels))

    def rules(self, labels: Sequence[int]) -> list[ShortRule]:
        read = cache(self._columns.read)  # each whole column once, for all of these rules
        self._rules |= {new: self._rule(new, read) for new in labels if new not in self._rules}
        return [self._rules[label] for label in labels]

    def _rule(self, label: int, read: Callable[[str], Values]) -> ShortRule:
        rows, rest = int(self._counts[label]), int(self._counts.sum() - self._counts[label])
        conditions = self._search(label) if rows and rest else []
        meets = self._labels >= 0
        for condition in conditions:
            meets &= condition.holds(read(condition.column).numbers)
        caught = int(np.count_nonzero(meets & (self._labels == label)))
        others = int(meets.sum()) - caught
        if not conditions or others >= caught:  # A rule needs a precision above 50%.
            return ShortRule(label + 1, "", rows, rows, rest)
        return ShortRule(label + 1, self._text(conditions), rows, caught, others)

    def _text(self, conditions: Sequence[Condition]) -> str:
        """The rule in words, such as "spend at least 900 and age at least 30 and under 50"."""
        columns = self._columns
        by_column: dict[str, list[Condition]] = {condition.column: [] for condition in conditions}
        for condition in sorted(conditions, key=lambda test: test.sign != ">="):
            by_column[condition.column].append(condition)
        return listed(
            f"{measured(columns.form(name), columns.words[name])} {self._requirement(name, tests)}"
            for name, tests in by_column.items()
        )

    def _requirement(self, name: str, tests: Sequence[Condition]) -> str:
        """One column's tests in words. Labelled codes are listed, not called "at least Renter"."""
        columns = self._columns
        if not columns.is_worded(name) or all(test.sign == "!=" for test in tests):
            return " and ".join(test.words(columns) for test in tests)
        codes = np.unique(columns.read(name).numbers)
        passing = codes[np.all([test.holds(codes) for test in tests], axis=0)]
        return "is " + " or ".join(f"“{columns.written(name, code)}”" for code in passing)

    def _search(self, label: int) -> list[Condition]:
        members = self._sample.labels == label
        outsiders = ~members & (np.arange(len(members)) < self._sample.fair)
        odds = (self._counts.sum() - self._counts[label]) / self._counts[label]
        target = _Target(members, outsiders, 1 / members.sum(), odds / max(1, outsiders.sum()))
        best: list[Condition] = []
        best_score = target.score(np.ones(len(members), np.bool_))
        for branch in _branches(self._meeting, target):
            conditions = [self._candidates[at] for at in branch]
            for at in range(len(conditions)):
                rest = self._all_hold([*conditions[:at], *conditions[at + 1 :]])
                conditions[at] = self._tuned(conditions[at], rest, target)
            score = target.score(self._all_hold(conditions)) - CONDITION_COST * len(conditions)
            if score > best_score:
                best, best_score = conditions, score
        return list(dict.fromkeys(self._simplest(condition, best) for condition in best))

    def _tuned(self, condition: Condition, rest: Mask, target: "_Target") -> Condition:
        """The condition at the roundest threshold that does about as well as any, among `rest`."""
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
        is_date = self._columns.features[condition.column].type.kind == "date"
        for value in _roundings(middle, 1.0 if is_date else float(np.abs(ordered).max())):
            if scores[np.searchsorted(ordered, value)] >= scores[gap] - ROUNDING_COST:
                return replace(condition, value=value)
        return replace(condition, value=float(ordered[gap]))

    def _simplest(self, condition: Condition, rule: Sequence[Condition]) -> Condition:
        """The condition as "is 3", if the rule leaves only that step of its scale."""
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
    """The cluster that a rule is for, as masks of the sample's rows."""

    members: Mask
    outsiders: Mask
    member_weight: float  # the weight of one sampled member, where the whole cluster weighs 1
    outsider_weight: float

    def f1(self, members: Integers, outsiders: Integers) -> Floats:
        caught = members * self.member_weight
        return np.asarray(2 * caught / (1 + caught + outsiders * self.outsider_weight))

    def score(self, meets: Mask) -> float:
        return float(self.f1((meets & self.members).sum(), (meets & self.outsiders).sum()))


def _branches(meeting: Bits, target: _Target) -> list[tuple[int, ...]]:
    """The best branch of each length, as rows of `meeting`, which holds each condition's mask."""
    sides = _packed([target.members, target.outsiders], len(target.members))

    def counts(meets: Bits) -> list[Integers]:
        return [np.bitwise_count(meets & side).sum(axis=-1, dtype=np.intp) for side in sides]

    members, outsiders = counts(meeting)
    contrasts = members * target.member_weight - outsiders / max(1, target.outsiders.sum())
    shortlist = np.argsort(-contrasts, kind="stable")[:SHORTLIST]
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


def scale_steps(feature: Feature, values: Floats) -> Floats | None:
    """Every step from the lowest value to the highest, if they are a few whole numbers."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if feature.type.kind == "number" and high - low < FEW_VALUES and not (values % 1 > 0).any():
        return np.arange(low, high + 1)
    return None


def _steps(feature: Feature, values: Floats) -> Floats | None:
    """The values that a category or a short scale takes, or None for any other feature."""
    if levels := feature.slots or feature.order:
        return np.arange(len(levels), dtype=np.float64) + (0 if feature.slots else 1)
    return None if scale_steps(feature, values) is None else np.unique(values[~np.isnan(values)])


def _candidates(feature: Feature, values: Floats, steps: Floats | None) -> list[Condition]:
    test = partial(Condition, feature.name)
    if steps is None:
        ordered = np.sort(values[~np.isnan(values)])
        at = (QUANTILES * len(ordered)).astype(np.intp) if len(ordered) else slice(0)
        # Many rows often tie at the lowest value, so the next value up is always a threshold.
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
