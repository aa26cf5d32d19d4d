"""Are the clusters real? They are where the rows thin out between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmeans_core.analysis.clustering import Clustering
from kmeans_core.analysis.judging.borders import FEWEST_ROWS, Border, borders
from kmeans_core.analysis.judging.coarseness import Coarseness, levelled
from kmeans_core.analysis.judging.grouping import SEED, Grouping
from kmeans_core.analysis.judging.observations import observations

Level = Literal["clear", "weak", "none"]

MOST_ROWS = 6_000
ROWS_A_CLUSTER = 100  # With many clusters, the sample grows.
ENOUGH_ROWS = 30  # Below this, finding no gap says little.
FALSE_BORDERS = 0.05  # the false discovery rate
FALSE_CLEAR = 0.005  # the same, for the one border that "clear" needs beyond doubt
VALLEY = 0.25  # the least depth that counts, however many rows make it significant
GAP = 0.5  # the depth of a clear border
USEFUL = "which can still be a useful way to divide the rows"


@dataclass(frozen=True)
class Verdict:
    level: Level
    sentence: str
    groups: int = 1  # how many sets of clusters the valleys part


def verdict_of(clustering: Clustering) -> Verdict:
    return clustering.memo.get("verdict", lambda: judge(Grouping.of(clustering)))


def judge(grouping: Grouping) -> Verdict:
    if grouping.k == 1:
        return Verdict("none", "With one cluster there are no groups to judge.")
    random = np.random.default_rng(SEED)
    points = observations(grouping, max(MOST_ROWS, ROWS_A_CLUSTER * grouping.k), random)
    X, labels = grouping.X[points], grouping.labels[points]
    large = np.bincount(labels, minlength=grouping.k) >= FEWEST_ROWS
    tested, small = np.flatnonzero(large), np.flatnonzero(~large).tolist()
    too_few = Verdict(
        "none",
        "There are too few different rows to tell real groups from chance. The clusters may be "
        f"slices of one cloud, {USEFUL}.",
    )
    if len(tested) < 2:
        if len(X) < ENOUGH_ROWS or not len(tested):
            return too_few
        return Verdict("none", f"One cluster holds nearly all the rows.{_untested(small)}")

    X = X / 2.0 ** np.frexp(np.abs(X).max() / 2)[1]  # Squares must neither overflow nor vanish.
    coarseness = Coarseness.of(X)
    filled = coarseness.filled(X, random)
    found = borders(filled, labels, tested, grouping.metric)
    level, piled = _level(found), coarseness.piled(X)
    if level == "none":
        if len(X) < max(ENOUGH_ROWS, 2 * FEWEST_ROWS * grouping.k):
            return too_few
        own = ", beyond the gaps that categories and repeated values make by themselves"
        return Verdict(
            "none",
            "The rows do not thin out between these clusters"
            f"{own if piled or coarseness.categories else ''}. They are slices of one cloud, "
            f"{USEFUL}.",
        )
    if level == "clear" and piled:
        for column in piled:
            filled[:, column] = levelled(filled[:, column])
        if _level(borders(filled, labels, tested, grouping.metric)) != "clear":
            return Verdict(
                "weak",
                "The clusters lie apart, but largely because many rows share one value of a "
                "feature, such as zero or a popular answer. Such features make gaps of their own.",
            )
    if level == "clear" and np.mean(~large[labels]) > 0.1:
        return Verdict("weak", f"Only the larger clusters are shown to be real.{_untested(small)}")
    sentence = _account(level, found, bool(small)) + _untested(small)
    return Verdict(level, sentence, 1 + len(_real(found, FALSE_BORDERS)))


def _level(found: Sequence[Border]) -> Level:
    real = _real(found, FALSE_BORDERS)
    if not real:
        return "none"
    gaps = sum(border.depth >= GAP for border in real)
    # Among many borders, one in ten may miss by chance.
    nearly_all = gaps >= len(found) - len(found) // 10
    return "clear" if nearly_all and _real(found, FALSE_CLEAR) else "weak"


def _real(found: Sequence[Border], rate: float) -> list[Border]:
    """The valleys that pass Benjamini and Hochberg's rule for many tests."""
    ranked = sorted((border for border in found if border.depth >= VALLEY), key=lambda b: b.p)
    passing = [i for i, border in enumerate(ranked, 1) if border.p <= rate * i / len(found)]
    return ranked[: max(passing, default=0)]


def _account(level: Level, found: Sequence[Border], some_untested: bool) -> str:
    real = _real(found, FALSE_BORDERS)
    joined = sorted(border.labels for border in found if border not in real)
    pairs = [f"{a + 1} and {b + 1}" for a, b in joined]
    if level == "clear":
        if joined:
            return f"The groups are real, with a gap at nearly every border (not {_some(pairs)})."
        which = "larger cluster" if some_untested else "cluster"
        return f"The groups are real: few rows lie between each {which} and its neighbours."
    if not joined:
        if all(border.depth >= GAP for border in found):
            return "The clusters seem to lie apart, but with so few rows that could be chance."
        return "The groups are real but overlap: the rows thin out between them, with no clean gap."
    return (
        f"Only some of the groups stand apart: the rows thin out at {len(real)} of {len(found)} "
        f"borders, but not between clusters {_some(pairs)}."
    )


def _some(pairs: Sequence[str]) -> str:
    if len(pairs) > 3:
        return f"{', '.join(pairs[:2])}, or {len(pairs) - 2} other pairs"
    return ", or ".join(pairs)


def _untested(small: Sequence[int]) -> str:
    if not small:
        return ""
    which = f"{len(small)} clusters hold" if small[1:] else f"Cluster {small[0] + 1} holds"
    return f" {which} too few of the different rows to tell a group from outliers."
