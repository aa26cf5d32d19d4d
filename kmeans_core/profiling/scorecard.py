"""What a typing tool holds. Its workbook builds on this, and `TypingTool` on both."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.step import Columns, Stage, transformed
from kmeans_core.profiling.rules import scale_steps, written
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, dates_from, level_key, positions, spellings, values_of
from kmeans_core.wording import counted, percent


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


RIDGE = 0.1  # on standardised coordinates, against the log-likelihood of all the rows
MAX_ITERATIONS = 40
FLAT = 1e-3  # of a coordinate's variance: what is left of it once others explain the rest


@dataclass(frozen=True, eq=False)
class LinearScores:
    """A score for each class. A blank coordinate counts as its mean."""

    chosen: tuple[int, ...]  # groups of coordinates, in the order picked
    coordinates: Integers  # theirs
    means: Floats
    slopes: Floats  # (coordinates, classes)
    intercepts: Floats  # the scores at the means

    def of(self, X: Floats) -> Floats:
        """(rows, classes), from the chosen coordinates alone."""
        return np.asarray(np.nan_to_num(X - self.means) @ self.slopes + self.intercepts)


def forward_selection(
    X: Floats, groups: Sequence[slice], labels: Integers, weights: Floats, k: int
) -> Iterator[LinearScores]:
    """The model with one group of coordinates, then with two, and so on.

    The next group is the one with the highest score statistic (Rao, 1948), which needs no fit.
    """
    weights = weights / weights.sum()
    means, spreads, Z = _standardised(X, weights)
    wanted = np.zeros((k, len(labels)))
    wanted[labels, np.arange(len(labels))] = weights
    shares = wanted.sum(axis=1).clip(min=1e-12)
    design, coefficients = np.ones((1, len(labels))), np.log(shares)[:, None]
    unexplained, starts = Z.copy(), [group.start for group in groups]
    chosen: list[int] = []
    for _ in groups:
        gains = _gains(unexplained, _chances(coefficients @ design)[0], wanted, weights)
        gains = np.add.reduceat(gains, starts)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        added = groups[chosen[-1]]
        for own in unexplained[added]:
            if (variance := (own * weights) @ own) > FLAT:
                unexplained -= np.outer(unexplained @ (own * weights) / variance, own)
        design = np.vstack([design, Z[added]])
        start = np.pad(coefficients, [(0, 0), (0, added.stop - added.start)])
        coefficients = _fitted(design, wanted, weights, start)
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


def _chances(scores: Floats) -> tuple[Floats, Floats]:
    """The softmax of each column, and the log of what it was divided by."""
    top = scores.max(axis=0)
    odds = np.exp(scores - top)
    totals = odds.sum(axis=0)
    odds /= totals
    return odds, top + np.log(totals)


def _gains(Z: Floats, chances: Floats, wanted: Floats, weights: Floats) -> Floats:
    """Each coordinate's score statistic, as if the rows were all equally uncertain."""
    expected = chances * weights
    information = np.diag(expected.sum(axis=1)) - expected @ chances.T
    # Undamped, the statistic would spend the first columns on classes of a few rows.
    information += np.eye(len(chances)) * (information.diagonal().mean() + 1e-6)
    slopes = (wanted - expected) @ Z.T
    variances = np.einsum("ij,ij,j->i", Z, Z, weights)
    return np.asarray((slopes * np.linalg.solve(information, slopes)).sum(0) / (variances + FLAT))


def _fitted(design: Floats, wanted: Floats, weights: Floats, start: Floats) -> Floats:
    """The coefficients (classes, 1 + coordinates) with the highest penalised likelihood."""
    from scipy.optimize import minimize

    ridge = np.append(0, np.full(len(design) - 1, RIDGE / len(weights)))
    observed = wanted @ design.T
    # In these units the curvature is about the same every way, so that few steps are needed.
    chances = _chances(start @ design)[0]
    doubt = chances * (1 - chances) * weights
    across = np.sqrt(doubt.sum(axis=1) / doubt.sum() + 1e-3)[:, None]
    curvature = (design * doubt.sum(axis=0)) @ design.T + np.diag(ridge + 1e-6)
    along = np.linalg.inv(np.linalg.cholesky(curvature))

    def moved(step: Floats) -> Floats:
        return np.asarray(start + step.reshape(start.shape) / across @ along)

    def loss(step: Floats) -> tuple[float, Floats]:
        own = moved(step)
        chances, logs = _chances(own @ design)
        value = logs @ weights - np.vdot(own, observed - ridge * own / 2)
        gradient = (chances * weights) @ design.T - observed + ridge * own
        return float(value), (gradient @ along.T / across).ravel()

    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-4}
    return moved(
        minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
    )


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """Each answer gives each cluster points, and the cluster with the most wins."""

    pipeline: Pipeline
    questions: tuple[Question, ...]  # the most telling first
    scores: LinearScores
    names: tuple[str, ...]
    accuracy: float  # on rows that had no part in picking the questions or in fitting their points
    tested: int  # how many such rows
    curve: pd.DataFrame  # by number of columns: the column that is added, and the accuracy
    by_cluster: pd.DataFrame  # its name, rows tested, recall and precision

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(question.name for question in self.questions)

    @property
    def summary(self) -> str:
        asked, features = len(self.questions), counted(len(self.pipeline.features), "feature")
        return (
            f"With {asked} of the {features}, the typing tool gives {percent(self.accuracy)} of "
            f"rows their own cluster, as tested on {counted(self.tested, 'row')} that it was not "
            "fitted to."
        )

    def __repr__(self) -> str:
        return f"{self.summary} It asks for: {', '.join(self.features)}."
