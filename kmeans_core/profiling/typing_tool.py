"""A row's cluster from its best few columns, and how often that is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Integral
from os import PathLike
from typing import BinaryIO

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.files import write_atomically
from kmeans_core.memory import Memo
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.profiling.rules import cells_of, learning_rows
from kmeans_core.profiling.scorecard import (
    LinearScores,
    Scorecard,
    coordinates,
    forward_selection,
    question_about,
    read_apart,
)
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table, as_table
from kmeans_core.threads import run_side_by_side
from kmeans_core.wording import counted

MOST_CLUSTERS, MOST_COLUMNS = 50, 100  # A formula has a term for each column.
CURVE_COLUMNS = 12
FOLDS, ENOUGH_TESTED = 4, 4_000  # 4,000 rows measure an accuracy to about a point.
CLOSE_ENOUGH, GOOD_ENOUGH = 0.02, 0.9


class TypingTool(Scorecard):
    def assign(self, table: Table | pd.DataFrame) -> pd.DataFrame:
        """The rows of a table that holds `features`, each with its cluster and how likely that is.

        A row with an answer out of range, or with too many blanks, gets a note instead.
        """
        typed = as_table(table)
        asked = {name: self.pipeline.types[name] for name in self.features}
        given = Pipeline(asked, ()).columns_of(typed)[0]
        read = read_apart(
            self.pipeline, {q.name: q.as_filled(given[q.name]) for q in self.questions}
        )
        blanks = np.sum([np.isnan(own.numbers) for own in read.values()], axis=0)
        notes = [None, *(counted(count + 1, "blank feature") for count in range(len(asked)))]
        allowed = _allowed_blanks(self.pipeline, len(asked))
        notes[allowed + 1 :] = [f"left out: {note}" for note in notes[allowed + 1 :]]
        for own in reversed(self.questions):
            blanks[own.refuses(given[own.name], read[own.name].numbers)] = len(notes)
            notes.append(f"left out: “{own.name}” must be {own.takes}")
        left_out = blanks > allowed
        with np.errstate(over="ignore", invalid="ignore"):  # in rows that are left out
            scores = self.scores.of(coordinates(self.pipeline, read))
            labels = scores.argmax(axis=1)
            chances = 1 / np.exp(scores - np.take_along_axis(scores, labels[:, None], 1)).sum(1)
        frame = table if isinstance(table, pd.DataFrame) else typed.frame
        added = {
            "cluster": pd.arrays.IntegerArray(labels + 1, left_out),
            "cluster_name": pd.array([*self.names, None], "str")[np.where(left_out, -1, labels)],
            "cluster_probability": np.where(left_out, np.nan, chances),
            "cluster_note": pd.array(notes, "str")[blanks],
        }
        old = list(map(str, frame.columns))
        new = zip(frame.columns, old, names_beside_added(old, list(added)), strict=True)
        kept = frame.set_axis([own if was == now else now for own, was, now in new], axis=1)
        return pd.concat([kept, pd.DataFrame(added).set_axis(frame.index)], axis=1)

    def write(self, file: BinaryIO) -> None:
        from kmeans_core.export.typing_workbook import (
            write_scorecard,  # XlsxWriter is slow to import.
        )

        write_scorecard(file, self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the tool as an Excel workbook with live formulas."""
        with write_atomically(path) as file:
            self.write(file)


@dataclass(frozen=True, eq=False)
class _Selection:
    """For each number of columns from 1: the model, and what it made of the held-out rows."""

    models: list[LinearScores]
    outcomes: Floats  # (models, k, k + 1): weight by own cluster and by the one given, or none
    tested: Integers  # rows by cluster

    @property
    def accuracies(self) -> Floats:
        return np.asarray(np.trace(self.outcomes, axis1=1, axis2=2) / self.outcomes[0].sum())


def account_of(rows: pd.DataFrame) -> str:
    """How many of the rows from `TypingTool.assign` have a cluster."""
    placed = f"{rows['cluster'].count():,} of {counted(len(rows), 'row')} got a cluster."
    return placed + " The note on each of the others says why not." * bool(rows["cluster"].hasnans)


def typing_refusal(k: int) -> str | None:
    """Why these clusters can have no typing tool."""
    if 2 <= k <= MOST_CLUSTERS:
        return None
    return f"A typing tool takes from 2 to {MOST_CLUSTERS} clusters, and k is {k}."


def typing_tool(
    matrix: Matrix,
    labels: Integers,
    names: Sequence[str],
    n: int | None,
    memo: Memo,
    progress: Progress = silent,
) -> TypingTool:
    """`labels` has one entry a point. Without `n`, the fewest columns that do about as well."""
    features, k = matrix.pipeline.features, len(names)
    most = min(len(features), MOST_COLUMNS)
    if refused := typing_refusal(k):
        raise InputError(refused)
    if n is not None and (isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= most):
        why = (
            f"there are {counted(most, 'feature')}" if most < MOST_COLUMNS else "that is its limit"
        )
        raise InputError(f"A typing tool takes from 1 to {most} columns, as {why}; not {n!r}.")
    length = min(most, max(n or 0, CURVE_COLUMNS))
    found = memo.get(("typing", length), lambda: _selection(matrix, labels, k, length, progress))
    accuracies = found.accuracies
    n = n or 1 + int(np.argmax(accuracies >= min(GOOD_ENOUGH, accuracies.max() - CLOSE_ENOUGH)))

    outcome, order = found.outcomes[n - 1], [features[at] for at in found.models[-1].chosen]
    with np.errstate(invalid="ignore"):
        recall, precision = (outcome.diagonal() / outcome.sum(axis)[:k] for axis in (1, 0))
    curve = {"added": [feature.name for feature in order], "accuracy": accuracies}
    by_cluster = {"name": names, "tested": found.tested, "recall": recall, "precision": precision}
    return TypingTool(
        matrix.pipeline,
        tuple(
            matrix.memo.get(("question", own.name), partial(question_about, matrix, own))
            for own in order[:n]
        ),
        found.models[n - 1],
        tuple(names),
        float(accuracies[n - 1]),
        int(found.tested.sum()),
        pd.DataFrame(curve, pd.RangeIndex(1, length + 1, name="columns")),
        pd.DataFrame(by_cluster, pd.RangeIndex(1, k + 1, name="cluster")),
    )


def _selection(
    matrix: Matrix, labels: Integers, k: int, length: int, progress: Progress
) -> _Selection:
    """Cross-validation, in which each fold picks its own columns: picking is fitting too."""
    sample, spans = learning_rows(matrix, labels, k), matrix.pipeline.spans
    rows = np.flatnonzero(sample.weights)
    rows = rows[np.argsort(sample.labels[rows], kind="stable")]
    cells = cells_of(matrix, matrix.pipeline.types, sample.rows[rows])
    X, own = coordinates(matrix.pipeline, read_apart(matrix.pipeline, cells)), sample.labels[rows]
    weights, folds = sample.weights[rows], np.arange(len(rows)) % FOLDS
    blank = np.isnan(X[:, [span.start for span in spans]])
    used = min(FOLDS, len(rows), -(-ENOUGH_TESTED * FOLDS // len(rows)))

    def without(fold: int, report: Progress) -> list[LinearScores]:
        kept, models = folds != fold, []
        for model in islice(forward_selection(X[kept], spans, own[kept], weights[kept], k), length):
            models.append(model)
            report(len(models) / length)
        return models

    *trials, final = run_side_by_side([partial(without, f) for f in (*range(used), -1)], progress)
    outcomes = np.zeros((length, k, k + 1))
    for fold, models in enumerate(trials):
        held = np.flatnonzero(folds == fold)
        for n, model in enumerate(models, 1):
            given = model.of(X[np.ix_(held, model.coordinates)]).argmax(axis=1)
            blanks = blank[np.ix_(held, np.array(model.chosen))].sum(axis=1)
            given[blanks > _allowed_blanks(matrix.pipeline, n)] = k
            np.add.at(outcomes[n - 1], (own[held], given), weights[held])
    return _Selection(final, outcomes, np.bincount(own[folds < used], minlength=k))


def _allowed_blanks(pipeline: Pipeline, asked: int) -> int:
    return min(pipeline.allowed_blanks, asked // 2)
