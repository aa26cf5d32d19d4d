"""The typing tool: predicts a row's cluster from a few columns, and measures its accuracy."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from numbers import Integral
from os import PathLike
from typing import BinaryIO

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.files import write_atomically
from kmeans_core.model.placement import beside, texts_at
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.profiling.rules import learning_rows
from kmeans_core.profiling.scorecard import (
    LinearScores,
    Question,
    allowed_blanks,
    coordinates,
    forward_selection,
    question_about,
    read_apart,
)
from kmeans_core.profiling.segments import Segments
from kmeans_core.progress import Progress
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table, as_table, match_columns, quoted
from kmeans_core.tables.values import values_of
from kmeans_core.threads import run_side_by_side
from kmeans_core.wording import counted, percent

MOST_CLUSTERS, MOST_COLUMNS = 50, 100  # The workbook's formulas have a term for each column.
CURVE_COLUMNS = 12  # The accuracy is measured up to at least this many columns.
FOLDS, ENOUGH_TESTED = 4, 4_000  # 4,000 rows measure an accuracy to about a percentage point.
# By default a tool has the fewest columns whose accuracy is within `CLOSE_ENOUGH` of the best, or
# reaches `GOOD_ENOUGH`.
CLOSE_ENOUGH, GOOD_ENOUGH = 0.02, 0.9


@dataclass(frozen=True, eq=False, repr=False)
class TypingTool:
    """Each answer gives each cluster points, and the cluster with the most wins."""

    pipeline: Pipeline
    questions: tuple[Question, ...]  # in the order of forward selection
    scores: LinearScores
    names: tuple[str, ...]
    accuracy: float  # on rows that had no part in picking the questions or in fitting their points
    tested: int  # how many such rows
    curve: pd.DataFrame  # by number of columns: the column that is added, and the accuracy
    by_cluster: pd.DataFrame  # its name, rows tested, recall and precision
    titles: Mapping[str, str]  # how each column of `curve` is shown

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

    def assign(self, table: Table | pd.DataFrame) -> pd.DataFrame:
        """The rows of a table that holds `features`, each with its cluster and how likely that is.

        A row with an answer out of range, or with too many blanks, gets a note instead.
        """
        typed = as_table(table)
        asked = {name: self.pipeline.types[name] for name in self.features}
        given = Pipeline(asked, ()).columns_of(typed)[0]
        filled = {q.name: q.as_filled(given[q.name]) for q in self.questions}
        read = read_apart(self.pipeline, filled)
        # Note i is for a row with i blanks. The notes on refused answers come after those.
        note_of = np.sum([np.isnan(values.numbers) for values in read.values()], axis=0)
        notes = [counted(blanks, "blank feature") for blanks in range(len(asked) + 1)]
        allowed = allowed_blanks(self.pipeline, len(asked))
        notes[allowed + 1 :] = [f"left out: {note}" for note in notes[allowed + 1 :]]
        columns = dict(zip(asked, match_columns(self.features, typed.types), strict=True))
        for question in reversed(self.questions):
            name, cells = question.name, typed.cells[columns[question.name]]
            note_of[question.refuses(given[name], read[name].numbers, cells)] = len(notes)
            notes.append(f"left out: “{question.title}” must be {question.takes}")
        left_out = note_of > allowed
        with np.errstate(over="ignore", invalid="ignore"):  # in rows that are left out
            scores = self.scores.of(coordinates(self.pipeline, read))
            labels = scores.argmax(axis=1)
            chances = 1 / np.exp(scores - np.take_along_axis(scores, labels[:, None], 1)).sum(1)
        frame = table if isinstance(table, pd.DataFrame) else typed.frame
        added = {
            "cluster": pd.arrays.IntegerArray(labels + 1, left_out),
            "cluster_name": texts_at(self.names, np.where(left_out, -1, labels)),
            "cluster_probability": np.where(left_out, np.nan, chances),
            "cluster_note": texts_at(notes, np.where(note_of > 0, note_of, -1)),
        }
        return beside(frame, pd.DataFrame(added))

    def write(self, file: BinaryIO) -> None:
        from kmeans_core.export.typing_workbook import write_scorecard  # slow to import

        write_scorecard(file, self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the tool as an Excel workbook with live formulas."""
        with write_atomically(path) as file:
            self.write(file)


@dataclass(frozen=True, eq=False)
class _Selection:
    """For each number of columns from 1: the model, and its results on the held-out rows."""

    models: list[LinearScores]
    confusions: Floats  # (models, k, k + 1): weight by true and predicted cluster; k is unassigned
    tested: Integers  # held-out rows per cluster

    @property
    def accuracies(self) -> Floats:
        return np.asarray(np.trace(self.confusions, axis1=1, axis2=2) / self.confusions[0].sum())


def account_of(rows: pd.DataFrame) -> str:
    """How many of the rows from `TypingTool.assign` have a cluster."""
    placed = f"{rows['cluster'].count():,} of {counted(len(rows), 'row')} got a cluster."
    if rows["cluster"].hasnans:
        return f"{placed} The note on each of the others says why not."
    return placed


def typing_refusal(fit: TableFit) -> str | None:
    """Why these clusters can have no typing tool, or None if they can have one."""
    if fit.settings.divisors or fit.settings.curve or fit.settings.place:
        return (
            "A typing tool scores each answer by itself, and so cannot work out a rate, a curve's "
            "shape or a place. Place new rows with the model or its SQL."
        )
    if 2 <= fit.k <= MOST_CLUSTERS:
        return None
    return f"A typing tool takes from 2 to {MOST_CLUSTERS} clusters, and k is {fit.k}."


def typing_tool(
    fit: Segments,
    n: int | None,
    require: Collection[str] | None,
    exclude: Collection[str] | None,
    progress: Progress,
) -> TypingTool:
    """`Clustering.typing_tool`. An argument that is None is taken from the settings."""
    matrix, settings, features = fit.matrix, fit.settings, fit.matrix.pipeline.features
    if refused := typing_refusal(fit):
        raise InputError(refused)
    required = _among(matrix.pipeline, require, settings.typing_required)
    excluded = _among(matrix.pipeline, exclude, settings.typing_excluded)
    if both := required & excluded:
        raise InputError(f"{quoted(sorted(both))} cannot be both required and ruled out.")
    least, most = max(1, len(required)), min(len(features) - len(excluded), MOST_COLUMNS)
    if least > most:
        raise InputError(f"Leave the typing tool a feature, and require at most {MOST_COLUMNS}.")
    if n is None and settings.typing_columns:  # The setting may predate a change of features.
        n = int(np.clip(settings.typing_columns, least, most))
    is_whole = isinstance(n, Integral) and not isinstance(n, bool)
    if n is not None and not (is_whole and least <= n <= most):
        raise InputError(f"This typing tool takes from {least} to {most} columns, not {n!r}.")
    length = min(most, max(n or least, CURVE_COLUMNS))
    # Required features are picked first, and excluded ones last, which is never.
    ranks = np.array([-1 if f.name in required else int(f.name in excluded) for f in features])
    select = partial(_selection, fit, ranks, length, progress)
    selection = fit.memo.get(("typing", length, ranks.tobytes()), select)
    accuracies = selection.accuracies
    enough = min(GOOD_ENOUGH, accuracies[least - 1 :].max() - CLOSE_ENOUGH)
    n = n or least + int(np.argmax(accuracies[least - 1 :] >= enough))

    confusion = selection.confusions[n - 1]
    order = [features[at] for at in selection.models[-1].chosen]
    titles = {feature.name: fit.columns.question(feature.name) for feature in order}
    questions = (
        matrix.memo.get(("question", feature.name), partial(question_about, matrix, feature))
        for feature in order[:n]
    )
    with np.errstate(invalid="ignore"):
        recall, precision = (confusion.diagonal() / confusion.sum(axis)[: fit.k] for axis in (1, 0))
    curve = {"added": list(titles), "accuracy": accuracies}
    tested = selection.tested
    by_cluster = {"name": fit.names, "tested": tested, "recall": recall, "precision": precision}
    return TypingTool(
        matrix.pipeline,
        tuple(replace(question, title=titles[question.name]) for question in questions),
        selection.models[n - 1],
        fit.names,
        float(accuracies[n - 1]),
        int(tested.sum()),
        pd.DataFrame(curve, pd.RangeIndex(1, length + 1, name="columns")),
        pd.DataFrame(by_cluster, pd.RangeIndex(1, fit.k + 1, name="cluster")),
        titles,
    )


def _among(pipeline: Pipeline, given: Collection[str] | None, stored: Collection[str]) -> set[str]:
    """The given features or, if those are None, the stored ones that are still features."""
    if given is None:
        return pipeline.types.keys() & stored
    names = {given} if isinstance(given, str) else set(map(str, given))
    if others := sorted(names - pipeline.types.keys()):
        raise InputError(f"The typing tool asks for features only, and not for {quoted(others)}.")
    return names


def _selection(fit: TableFit, ranks: Integers, length: int, progress: Progress) -> _Selection:
    """Cross-validate. Each fold selects its own columns, since selection is part of fitting."""
    matrix, k = fit.matrix, fit.k
    sample, spans = learning_rows(fit), matrix.pipeline.spans
    rows = np.flatnonzero(sample.weights)
    rows = rows[np.argsort(sample.labels[rows], kind="stable")]
    frame = matrix.table.frame[list(matrix.pipeline.types)].take(sample.rows[rows])
    cells = {name: values_of(column) for name, column in frame.items()}
    X, y = coordinates(matrix.pipeline, read_apart(matrix.pipeline, cells)), sample.labels[rows]
    weights, folds = sample.weights[rows], np.arange(len(rows)) % FOLDS
    blank = np.isnan(X[:, [span.start for span in spans]])
    used = min(FOLDS, len(rows), math.ceil(ENOUGH_TESTED * FOLDS / len(rows)))

    def fitted_without(fold: int, report: Progress) -> list[LinearScores]:
        train, models = folds != fold, []
        growing = forward_selection(X[train], spans, ranks, y[train], weights[train], k)
        for model in islice(growing, length):
            models.append(model)
            report(len(models) / length)
        return models

    tasks = [partial(fitted_without, fold) for fold in (*range(used), -1)]  # The last has all rows.
    *trials, final = run_side_by_side(tasks, progress)
    confusions = np.zeros((length, k, k + 1))
    for fold, models in enumerate(trials):
        held = np.flatnonzero(folds == fold)
        for n, model in enumerate(models, 1):
            given = model.of(X[np.ix_(held, model.coordinates)]).argmax(axis=1)
            blanks = blank[np.ix_(held, np.array(model.chosen))].sum(axis=1)
            given[blanks > allowed_blanks(matrix.pipeline, n)] = k
            np.add.at(confusions[n - 1], (y[held], given), weights[held])
    return _Selection(final, confusions, np.bincount(y[folds < used], minlength=k))
