"""A typing tool's parts: the questions that it asks, and the points that the answers give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.step import Columns, Feature, Stage, transformed
from kmeans_core.preprocessing.steps.encoding import MissingCodes
from kmeans_core.profiling.columns import in_full
from kmeans_core.profiling.rules import scale_steps
from kmeans_core.tables.statistics import Floats, Integers, Mask
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, dates_from, level_key, positions, spellings, values_of
from kmeans_core.wording import with_unit


@dataclass(frozen=True)
class Question:
    """A feature as the typing tool asks for it.

    It takes one of its `answers` or, if it has none, a number from `low` to `high`. An empty cell
    is a blank, and so is each of `blanks` and, among numbers, a text with no digit.
    """

    feature: Feature
    title: str  # as it is shown
    answers: tuple[str, ...] = ()  # as they are typed
    blanks: tuple[str, ...] = ()  # missing codes, and answers off the scale: "Don't know"
    low: float = -math.inf
    high: float = math.inf
    is_box: bool = False  # a tick box of text, which is filled for a yes and empty for a no
    is_duration: bool = False  # seconds, written as 0:55:50

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def takes_text(self) -> bool:
        return self.feature.type.kind in ("text", "boolean")

    @property
    def takes(self) -> str:
        """What a valid answer is, such as "a whole number from 1 to 5"."""
        if self.is_box:
            return "“yes” or the box's own text if it is ticked, and otherwise “no” or nothing"
        if self.takes_text:
            return f"one of {quoted(self.answers, 12)}"
        has_gaps = len(self.answers) <= self.high - self.low
        if self.answers and (len(self.answers) < 3 or has_gaps):
            return f"one of {', '.join(self.answers)}"
        ends = [self.low, self.high]
        kind, unit = "number", self.feature.type.unit or ""
        texts = [with_unit(in_full(end, 12), unit) for end in ends]
        if self.answers:
            kind = "whole number"
        elif self.feature.type.kind == "date":
            kind, texts = "date", list(dates_from(np.array(ends)).strftime("%Y-%m-%d"))
        elif self.is_duration:
            kind = "duration"
            texts = [f"{s // 3600:.0f}:{s // 60 % 60:02.0f}:{s % 60:02.0f}" for s in ends]
        elif self.feature.type.unit == "%":
            kind = "percentage"
        return f"a {kind} from {texts[0]} to {texts[1]}"

    @property
    def spellings(self) -> dict[str, int]:
        """Each way to type an answer, with its position among them."""
        return spellings(self.answers) if self.takes_text else positions(self.answers)

    def values(self, answers: list[str]) -> Values:
        """A column that holds these answers. An empty one is a blank."""
        if self.takes_text:
            return self.as_filled(values_of(pd.Series(answers, dtype="str")))
        return Values(np.array([float(answer or "nan") for answer in answers]))

    def as_filled(self, given: Values) -> Values:
        """These answers as the clustered table would hold them, where a "no" is an empty box."""
        if not self.is_box:
            return given
        noes = {key: 1 for key, at in self.spellings.items() if self.answers[at] == "no"}
        return Values(np.where(given.recode(noes) == 1, np.nan, given.numbers), given.levels)

    def refuses(self, given: Values, read: Floats, cells: pa.ChunkedArray) -> Mask:
        """Which cells hold something that is neither an answer nor a blank."""
        if given.levels is not None:
            known = self.feature.known | self.spellings.keys() | positions(self.blanks).keys()
            unknown = positions(level for level in given.levels if level_key(level) not in known)
            return np.asarray(~np.isnan(given.recode(unknown)))
        empty = np.isnan(given.numbers)
        refused = (read < self.low) | (read > self.high)
        if self.answers:
            listed = np.isin(given.numbers, np.array(self.answers, float))
            refused = ~empty & ~np.isnan(read) & ~listed
        unread = cells.filter(empty).to_pandas().astype("str")
        garbled = unread.str.contains("[0-9]") & ~unread.str.strip().isin(self.blanks)
        refused[empty] = garbled
        return np.asarray(refused)


def question_about(matrix: Matrix, feature: Feature) -> Question:
    """A feature's question, which accepts the clustered rows' answers and values in between."""
    given = values_of(matrix.table.frame[feature.name])
    codes = list(feature.type.blanks)
    for step in matrix.pipeline.steps:
        if isinstance(step, MissingCodes):
            codes += step.codes.get(feature.name, ())
    question = Question(feature, feature.name, blanks=tuple(codes))

    def meant(values: Values) -> Floats:
        return matrix.pipeline.read({feature.name: values})[feature.name].numbers

    if given.levels is not None:
        if not np.isnan(meant(Values(np.array([np.nan]), given.levels))[0]):
            texts = [level for level in given.levels if level_key(level) not in ("yes", "no")]
            return replace(question, answers=("yes", "no", *texts), is_box=True)
        levels = [*feature.order, *given.levels]
        levels = list({level_key(level): level for level in reversed(levels)}.values())
        meanings = meant(question.values(levels))
        levels = [levels[at] for at in np.argsort(meanings, kind="stable")]  # Blanks come last.
        count = np.count_nonzero(~np.isnan(meanings))
        return replace(question, answers=tuple(levels[:count]), blanks=(*codes, *levels[count:]))
    seen = np.unique(given.numbers[matrix.screening.kept & ~np.isnan(given.numbers)])
    seen = seen[~np.isnan(meant(Values(seen)))]
    if feature.type.unit not in ("%", "s") and (steps := scale_steps(feature, seen)) is not None:
        steps = seen if len(seen) == 2 else steps  # A yes and a no have nothing between them.
        steps = steps[~np.isnan(meant(Values(steps)))]
        answers = tuple(f"{step:.0f}" for step in steps + 0)
        return replace(question, answers=answers, low=steps[0], high=steps[-1])
    low, high = _widened(*seen[[0, -1]].tolist())
    first_cells = matrix.table.cells[feature.name].drop_null()[:100].to_pylist()
    is_duration = feature.type.unit == "s" and low >= 0 and ":" in "".join(map(str, first_cells))
    return replace(question, low=low, high=high, is_duration=is_duration)


def read_apart(pipeline: Pipeline, cells: Columns) -> Columns:
    """Read each column on its own, since the tool might not ask for the others."""
    return {name: pipeline.read({name: values})[name] for name, values in cells.items()}


def coordinates(pipeline: Pipeline, read: Columns) -> Floats:
    """The regression's inputs: numbers after any log and cap, and a 0 or 1 for each level."""
    steps = [step for step in pipeline.column_steps if Stage.LEVELS < step.stage <= Stage.CAP]
    features, parts = {feature.name: feature for feature in pipeline.features}, []
    for name, values in transformed(read, steps).items():
        part = values.numbers[:, None]
        if slots := len(features[name].slots):
            part = np.where(np.isnan(part), np.nan, part == np.arange(slots))
        parts.append(part)
    return np.hstack(parts)


def _widened(low: float, high: float) -> tuple[float, float]:
    """The range rounded outwards, to leave room for new rows and to hide the extreme values."""
    step = 10.0 ** math.floor(math.log10(high / 2 - low / 2 or abs(high) or 1))
    ends = math.floor(low / step) * step, math.ceil(high / step) * step
    return min(low, float(f"{ends[0]:.15g}")), max(high, float(f"{ends[1]:.15g}"))


RIDGE = 0.1  # the L2 penalty on standardised coefficients, relative to the total log-likelihood
MAX_ITERATIONS = 40
FLAT = 1e-3  # A coordinate with less of its variance unexplained is collinear with those chosen.


@dataclass(frozen=True, eq=False)
class LinearScores:
    """A multinomial logistic regression's score for each class. A blank counts as the mean."""

    chosen: tuple[int, ...]  # groups of coordinates, in the order picked
    coordinates: Integers  # of those groups
    means: Floats
    slopes: Floats  # (coordinates, classes)
    intercepts: Floats  # the scores at the means

    def of(self, X: Floats) -> Floats:
        """The scores, shaped (rows, classes), where `X` holds the chosen coordinates alone."""
        return np.asarray(np.nan_to_num(X - self.means) @ self.slopes + self.intercepts)


def forward_selection(
    X: Floats, groups: Sequence[slice], ranks: Integers, labels: Integers, weights: Floats, k: int
) -> Iterator[LinearScores]:
    """The model with one group of coordinates, then with two, and so on.

    The next group is the one with the highest score statistic (Rao, 1948), which needs no fit,
    among those of the lowest rank that are left.
    """
    weights = weights / weights.sum()
    means, spreads, Z = _standardised(X, weights)
    targets = np.zeros((k, len(labels)))  # each row's weight, under its class
    targets[labels, np.arange(len(labels))] = weights
    shares = targets.sum(axis=1).clip(min=1e-12)
    design, coefficients = np.ones((1, len(labels))), np.log(shares)[:, None]
    unexplained, starts = Z.copy(), [group.start for group in groups]
    chosen: list[int] = []
    for _ in groups:
        gains = _gains(unexplained, _softmax(coefficients @ design)[0], targets, weights)
        gains = np.add.reduceat(gains, starts)
        chosen.append(next(at for at in np.lexsort((-gains, ranks)).tolist() if at not in chosen))
        added = groups[chosen[-1]]
        for rest in unexplained[added]:  # Gram-Schmidt: project it out of every coordinate.
            if (variance := (rest * weights) @ rest) > FLAT:
                unexplained -= np.outer(unexplained @ (rest * weights) / variance, rest)
        design = np.vstack([design, Z[added]])
        start = np.pad(coefficients, [(0, 0), (0, added.stop - added.start)])
        coefficients = _fitted(design, targets, weights, start)
        used = np.r_[tuple(groups[at] for at in chosen)]
        slopes = coefficients[:, 1:].T / spreads[used, None]
        yield LinearScores(tuple(chosen), used, means[used], slopes, coefficients[:, 0])


def _standardised(X: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The means, the deviations, and the coordinates as (coordinates, rows) with 0 for a blank."""
    present = ~np.isnan(X)
    means = weights @ np.where(present, X, 0) / (weights @ present).clip(min=1e-300)
    Z = np.where(present, X - means, 0).T.copy()
    units = np.abs(Z).max(axis=1).clip(min=1e-300)  # Squares of huge values would overflow.
    spreads = np.sqrt((Z / units[:, None]) ** 2 @ weights) * units
    spreads = np.where(spreads > 1e-12 * np.abs(means), spreads, np.inf)
    return means, spreads, Z / spreads[:, None]


def _softmax(scores: Floats) -> tuple[Floats, Floats]:
    """The softmax of each column, and each column's log-sum-exp."""
    top = scores.max(axis=0)
    odds = np.exp(scores - top)
    totals = odds.sum(axis=0)
    odds /= totals
    return odds, top + np.log(totals)


def _gains(Z: Floats, chances: Floats, targets: Floats, weights: Floats) -> Floats:
    """Each coordinate's score statistic, as if the rows were all equally uncertain."""
    expected = chances * weights
    information = np.diag(expected.sum(axis=1)) - expected @ chances.T
    # Without this damping, the first columns would be chosen to separate classes of a few rows.
    information += np.eye(len(chances)) * (information.diagonal().mean() + 1e-6)
    slopes = (targets - expected) @ Z.T
    variances = np.einsum("ij,ij,j->i", Z, Z, weights)
    return np.asarray((slopes * np.linalg.solve(information, slopes)).sum(0) / (variances + FLAT))


def _fitted(design: Floats, targets: Floats, weights: Floats, start: Floats) -> Floats:
    """The coefficients (classes, 1 + coordinates) with the highest penalised likelihood."""
    from scipy.optimize import minimize

    ridge = np.append(0, np.full(len(design) - 1, RIDGE / len(weights)))
    observed = targets @ design.T
    # Precondition, so that the curvature is similar in all directions and few steps are needed.
    chances = _softmax(start @ design)[0]
    variances = chances * (1 - chances) * weights
    across = np.sqrt(variances.sum(axis=1) / variances.sum() + 1e-3)[:, None]
    curvature = (design * variances.sum(axis=0)) @ design.T + np.diag(ridge + 1e-6)
    along = np.linalg.inv(np.linalg.cholesky(curvature))

    def moved(step: Floats) -> Floats:
        return np.asarray(start + step.reshape(start.shape) / across @ along)

    def loss(step: Floats) -> tuple[float, Floats]:
        trial = moved(step)
        chances, logs = _softmax(trial @ design)
        value = logs @ weights - np.vdot(trial, observed - ridge * trial / 2)
        gradient = (chances * weights) @ design.T - observed + ridge * trial
        return float(value), (gradient @ along.T / across).ravel()

    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-4}
    return moved(
        minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
    )


def allowed_blanks(pipeline: Pipeline, asked: int) -> int:
    """The most blank answers with which a row still gets a cluster, wherever the tool runs."""
    return min(pipeline.allowed_blanks, asked // 2)
