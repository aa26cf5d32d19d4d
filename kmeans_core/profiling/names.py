"""A first name for each cluster, from what sets it apart from the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.profiling.columns import SAMPLE, ProfiledColumns
from kmeans_core.profiling.phrases import joined, name_phrase
from kmeans_core.profiling.profiles import FAINT, NOTABLE, Groups, Line, profile_columns
from kmeans_core.tables.statistics import Floats, Integers

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

THIN = 200  # points of each cluster: its means are then within 0.07 standard deviations
SHORTLIST = 20  # of the lines that mark a cluster most
USUAL_TRAITS, MOST_TRAITS = 2, 3
LONG = 64  # characters
WORN = 0.7  # what a column is still worth to a name, for each time that it is in over two
FAR = 5  # times the range of the middle 98% of a column


@dataclass(frozen=True)
class DefaultName:
    text: str
    traits: tuple[tuple[str, str | None], ...]  # the column and level of each line that it cites
    shortlist: tuple[str, ...]  # the columns that it was chosen from


def default_names(segments: Segments) -> tuple[DefaultName, ...]:
    """Names such as "High income, few orders", no two alike."""
    columns = segments.columns
    groups = _sample(segments.matrix, columns, segments.nearest.labels, segments.sizes)
    found = profile_columns(columns, columns.shown_features, groups, segments.medians)
    lines = [line for profile in found for line in profile.lines]
    leanings, uses = np.array([line.leanings for line in lines]), Counter[str]()
    shortlists = np.argsort(-np.abs(leanings.T), axis=1, kind="stable")[:, :SHORTLIST]
    cited, texts = [], list[str]()
    for label, ranked in enumerate(shortlists):
        own = _traits([lines[at] for at in ranked], leanings[ranked], label, uses)
        options = [_text(own[:count], label, columns.name_words) for count in range(len(own) + 1)]
        # Say less where that keeps a name short, but not where it repeats another.
        while len(own) > 1 and len(options[-1]) > LONG and options[-2] not in texts:
            own, options = own[:-1], options[:-1]
        cited.append(own)
        texts.append(options[-1])
        uses.update(line.column for line in own)
    return tuple(
        DefaultName(
            text,
            tuple((line.column, line.level) for line in own),
            tuple(lines[at].column for at in ranked),
        )
        for text, own, ranked in zip(
            _told_apart(texts, cited, lines), cited, shortlists, strict=True
        )
    )


def _traits(lines: Sequence[Line], leanings: Floats, label: int, uses: Counter[str]) -> list[Line]:
    """Of these lines, the strongest first, those that best rule out the other clusters."""
    strengths = np.abs(leanings[:, label])
    options = np.flatnonzero(strengths > NOTABLE).tolist()
    if not options:
        return [lines[0]] if strengths[0] > FAINT else []
    toward = leanings[options] * np.sign(leanings[options, label])[:, None]
    names = [lines[at].column for at in options]
    appeal = WORN ** np.array([max(0, uses[name] - 1) for name in names])
    appeal *= [_appeal(lines[at], label) for at in options]
    rivals, chosen = np.arange(leanings.shape[1]) != label, list[Line]()
    while len(chosen) < MOST_TRAITS and appeal.any():
        leads = toward[:, label] - toward[:, rivals].max(axis=1, initial=-np.inf)
        # A tiny cluster lies many deviations out on everything, which says little more than two.
        worth = np.sqrt(toward[:, label]) * 2 ** leads.clip(-1, 1) * appeal
        best = int(worth.argmax())
        left = rivals & (toward[best] > NOTABLE)
        if len(chosen) >= USUAL_TRAITS and left.sum() == rivals.sum():
            break
        chosen.append(lines[options[best]])
        rivals = left
        appeal *= [name != names[best] for name in names]
    return chosen


def _appeal(line: Line, label: int) -> float:
    if abs(line.scores[label]) <= NOTABLE:
        return 0.5  # Half or twice the overall amount is worth saying only if little else is.
    return 0.8 if line.level and line.leanings[label] < 0 else 1  # What people are for says more.


def _text(lines: Sequence[Line], label: int, titles: Mapping[str, str]) -> str:
    phrases = [name_phrase(line, label, titles[line.column]) for line in lines]
    return joined(phrases) or "Near average"


def _told_apart(
    texts: Sequence[str], cited: Sequence[Sequence[Line]], lines: Sequence[Line]
) -> list[str]:
    """Clusters with one name get the figure in which they differ or, failing that, a number."""
    texts = list(texts)
    for text in [text for text, count in Counter(texts).items() if count > 1]:
        twins = [label for label, own in enumerate(texts) if own == text]
        own = cited[twins[0]] or lines
        marks = [f"about {own[0].written(own[0].values[label])}" for label in twins]
        if len(own) > 1 or len(set(marks)) < len(twins):
            marks = [f"{rank + 1} of {len(twins)}" for rank in range(len(twins))]
        for label, mark in zip(twins, marks, strict=True):
            texts[label] = f"{text} ({mark})"
    return texts


def _sample(matrix: Matrix, columns: ProfiledColumns, labels: Integers, sizes: Floats) -> Groups:
    """The first points, with thin clusters topped up, weighted to stand for their clusters."""
    k, weights = len(sizes), matrix.weights
    if len(labels) <= SAMPLE:
        return Groups(labels, weights, k, matrix.point_rows)
    lacking = THIN - np.bincount(labels[:SAMPLE], minlength=k)
    drawn = np.arange(SAMPLE)
    if (lacking > 0).any():
        later = SAMPLE + np.flatnonzero((lacking > 0)[labels[SAMPLE:]])
        later = later[np.argsort(labels[later].astype(np.int16), kind="stable")]
        place = np.arange(len(later)) - np.searchsorted(labels[later], labels[later])
        drawn = np.concatenate([drawn, later[place < lacking[labels[later]]]])
    swaying = matrix.memo.get("swaying points", lambda: _swaying(matrix, columns))
    drawn = drawn[~np.isin(drawn, swaying)]
    sampled, certain = (np.bincount(labels[own], weights[own], k) for own in (drawn, swaying))
    scale = np.divide((sizes - certain).clip(min=0), sampled, out=np.zeros(k), where=sampled > 0)
    points = np.concatenate([drawn, swaying])
    stand_for = np.concatenate([weights[drawn] * scale[labels[drawn]], weights[swaying]])
    return Groups(labels[points], stand_for, k, matrix.point_rows[points])


def _swaying(matrix: Matrix, columns: ProfiledColumns) -> Integers:
    """The points that can move a mean by themselves, which a sample may neither miss nor copy."""
    found = [np.flatnonzero(matrix.weights > matrix.weights.sum() / (SAMPLE / 4))]
    for name in columns.features:
        if columns.form(name).kind == "number":
            numbers = columns.read(name).numbers
            seen = np.sort(numbers[matrix.point_rows[:SAMPLE]])
            if len(seen := seen[~np.isnan(seen)]):
                low, high = seen[len(seen) // 100], seen[-1 - len(seen) // 100]
                reach = FAR * (high - low)
                far = np.flatnonzero((numbers < low - reach) | (numbers > high + reach))
                found.append(matrix.row_points[far])
    points = np.unique(np.concatenate(found))
    return points[points >= 0]
