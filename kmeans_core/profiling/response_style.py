"""How people use a rating scale, as opposed to what they rate: high, low, or all alike."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.profiling.columns import SAMPLE, ProfiledColumns
from kmeans_core.selection.surveys import rating_tops
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import percent

FEWEST_ITEMS = 5
SHORTEST_SCALE = 3  # Ticks of 1 and -1 are no ratings.
# One answer to fewer questions than this is often what someone means.
STRAIGHT_ITEMS = 8
# Clusters reflect the level if they explain this much of it, and one leans one way on most items.
LEVEL_SHARE, LEANING_SHARE = 0.33, 0.85


@dataclass(frozen=True)
class LevelFinding:
    items: tuple[str, ...]
    explained: float  # the share of the variance in the rows' mean rating
    name: str  # of the cluster that leans one way most often
    leaning: int  # on how many items: above zero if it is above average on them

    @property
    def sentence(self) -> str:
        way = "above" if self.leaning > 0 else "below"
        return (
            "These clusters largely reflect how high people rate everything: "
            f"“{self.name}” is {way} average on {abs(self.leaning)} of {len(self.items)} "
            f"ratings, and the clusters explain {percent(self.explained)} of the variance in "
            "people's mean rating."
        )


@dataclass(frozen=True, eq=False)
class Ratings:
    """The features that share the commonest short scale, with their answers at the first points."""

    items: tuple[str, ...]
    answers: Floats  # (points, items)
    straight: Integers  # the rows that count and gave one answer throughout
    straight_sentence: str

    @classmethod
    def of(
        cls, matrix: Matrix, columns: ProfiledColumns, counted: Callable[[int], str]
    ) -> "Ratings":
        names = [name for name, feature in columns.features.items() if feature.is_numeric]
        names = [name for name in names if columns.form(name).kind != "rank"]
        read = {name: columns.read(name, matrix.point_rows[:SAMPLE]).numbers for name in names}
        tops = rating_tops(
            {name: np.unique(cells[~np.isnan(cells)]) for name, cells in read.items()}
        )
        top = max(tops.values(), key=Counter(tops.values()).__getitem__, default=0)
        items = tuple(name for name in tops if tops[name] == top)
        if len(items) < FEWEST_ITEMS or top < SHORTEST_SCALE:
            return cls((), np.empty((0, 0)), np.empty(0, np.intp), "")
        straight = _straight_liners(matrix, columns, items)
        sentence = (
            f"{counted(len(straight))} gave one and the same answer throughout the {len(items)} "
            "ratings."
        )
        return cls(items, np.column_stack([read[name] for name in items]), straight, sentence)

    def level(self, labels: Integers, weights: Floats, names: Sequence[str]) -> LevelFinding | None:
        """`labels` and `weights` have one entry a point."""
        k = len(names)
        if not self.items or k < 2:
            return None
        present = ~np.isnan(self.answers)
        answers, count = np.where(present, self.answers, 0), len(present)
        members = np.eye(k)[labels[:count]].T * weights[:count] * present.any(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            total = members.sum(axis=0)
            gaps = members @ answers / (members @ present) - total @ answers / (total @ present)
            levels = answers.sum(axis=1) / present.sum(axis=1).clip(min=1)
            levels -= total @ levels / total.sum()
            between = np.nansum((members @ levels) ** 2 / members.sum(axis=1))
            explained = float(between / (total @ levels**2))
        leanings = np.concatenate([(gaps > 0).sum(axis=1), -(gaps < 0).sum(axis=1)])
        at = int(abs(leanings).argmax())
        if explained >= LEVEL_SHARE and abs(leanings[at]) >= LEANING_SHARE * len(self.items):
            return LevelFinding(self.items, explained, names[at % k], int(leanings[at]))
        return None


def _straight_liners(matrix: Matrix, columns: ProfiledColumns, items: tuple[str, ...]) -> Integers:
    """Most rows are ruled out by the first few items, and the rest are not read for them."""
    rows = np.flatnonzero(matrix.screening.kept & (len(items) >= STRAIGHT_ITEMS))
    first, given = np.full(len(rows), np.nan), np.zeros(len(rows))
    for name in items:
        if not len(rows):
            break
        answers = columns.read(name, rows).numbers
        first, given = np.where(given, first, answers), given + ~np.isnan(answers)
        same = ~(abs(answers - first) > 0)
        rows, first, given = rows[same], first[same], given[same]
    return rows[given >= STRAIGHT_ITEMS]
