"""Do gaps separate the clusters? They do where the rows thin out between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmeans_core.metrics import EUCLIDEAN, Metric
from kmeans_core.selection.coarseness import Coarseness, observations, with_levels_merged
from kmeans_core.selection.scores import SEED, Grouping
from kmeans_core.selection.valleys import FEWEST_ROWS, Border, borders
from kmeans_core.tables.statistics import Floats

Level = Literal["clear", "weak", "none"]

SAMPLE_CELLS = 100_000  # the tested sample's budget of cells
SAMPLE_ROWS = 2_000, 6_000  # bounds on the number of rows in that sample
ROWS_PER_CLUSTER = 50  # With many clusters, the sample grows.
ENOUGH_ROWS = 30  # Below this, finding no valley says little.
# A cluster under this share of the mean size, and under this many rows, is not tested. Its borders
# would prove nothing, and might be tested in place of one between larger clusters.
TINY_SHARE, TELLING_ROWS = 0.15, 8
LEAST_DEPTH = 0.25  # A shallower valley does not count, however significant it is.
GAP, WHOLE_GAP = 0.6, 0.55  # a clear border's least `depth` and `whole_depth`
WEAK_P, SURE_P = 0.05, 0.002  # p-values under which some valley is likely, and is sure
BORDER_P = 0.1  # the p-value that one border may have, once there is a valley somewhere
# A learned metric seeks out the direction in which noise looks most like groups. Each coordinate
# that it can turn to multiplies a p-value by this, as measured on noise (benchmarks.choosing).
LEARNING = 1.8
# In uniform noise, the worst case, a border's drop is usually at most `USUAL_DROP`, and the sum
# of the excesses over n borders is rarely more than `RARE_EXCESS` * sqrt(n).
USUAL_DROP, RARE_EXCESS = 1.7, 1.2
TITLES = {"clear": "Clear gaps", "weak": "Weak gaps", "none": "No gaps"}


@dataclass(frozen=True)
class Verdict:
    """Whether gaps separate the clusters, as a level and in words."""

    level: Level
    sentence: str
    groups: int = 1  # how many sets of clusters are parted by valleys that are beyond doubt

    @property
    def title(self) -> str:
        return "Too few rows to tell" if self == TOO_FEW else TITLES[self.level]


TOO_FEW = Verdict("none", "There are too few different rows to tell real gaps from chance.")
POPULAR_VALUES = (
    "The clusters lie apart, but largely because many rows share one value of a feature, such as "
    "zero or a popular answer. Such features make gaps of their own."
)


@dataclass(frozen=True)
class Valleys:
    """The evidence of all the borders taken together."""

    borders: Sequence[Border]
    real: Sequence[Border]  # those with a valley
    p: float  # Simes's p-value, that none of them has a valley
    suggestive: bool  # whether the valleys are together deeper than chance makes them

    @classmethod
    def of(cls, tested: Sequence[Border], grouping: Grouping) -> "Valleys":
        learned = grouping.unmixing is not None
        allowance = LEARNING ** (grouping.X.shape[1] - 1) if learned else 1
        deep = sorted((b for b in tested if b.depth >= LEAST_DEPTH), key=lambda b: b.p)
        p_values = [b.p * allowance * len(tested) / rank for rank, b in enumerate(deep, 1)]
        real = [border for border in deep if border.p * allowance <= BORDER_P]
        # Under cosine, or with a learned metric, chance makes valleys too deep for this test.
        suggestive = not (grouping.metric.directional or learned) and _deep_together(tested)
        return cls(tested, real, min(p_values, default=1.0), suggestive)

    @property
    def level(self) -> Level:
        if self.p > WEAK_P:
            return "weak" if self.suggestive else "none"
        gaps = sum(b.depth >= GAP and b.whole_depth >= WHOLE_GAP for b in self.real)
        misses = len(self.borders) - gaps
        # Among many borders, one in ten may miss by chance.
        return "clear" if misses <= len(self.borders) // 10 and self.p <= SURE_P else "weak"

    @property
    def groups(self) -> int:
        return 1 + len(self.real) if self.p <= SURE_P else 1

    def strength(self) -> tuple[int, int]:
        """A key that sorts weaker evidence first."""
        return ("none", "weak", "clear").index(self.level), self.groups


def _deep_together(tested: Sequence[Border]) -> bool:
    """Whether the valleys, if none of them is sure, are together deeper than chance makes them.

    The dip test alone misses a thin group beside a dense one, unless there are many rows.
    """
    drops = [b.drop if b.depth >= LEAST_DEPTH else min(b.drop, USUAL_DROP) for b in tested]
    return sum(drops) - USUAL_DROP * len(tested) > RARE_EXCESS * math.sqrt(len(tested))


def judge(grouping: Grouping) -> Verdict:
    """Test the borders on a sample, once the gaps that coarse values make are filled in."""
    if grouping.k == 1:
        return Verdict("none", "With one cluster there are no groups to judge.")
    random = np.random.default_rng(SEED)
    affordable = int(np.clip(SAMPLE_CELLS // grouping.X.shape[1], *SAMPLE_ROWS))
    points = observations(grouping, max(affordable, ROWS_PER_CLUSTER * grouping.k), random)
    X, labels = grouping.X[points], grouping.labels[points]
    fewest = np.clip(TINY_SHARE * len(X) / grouping.k, FEWEST_ROWS, TELLING_ROWS)
    large = np.bincount(labels, minlength=grouping.k) >= fewest
    tested, untested = np.flatnonzero(large), _untested(np.flatnonzero(~large).tolist())
    few_rows = len(X) < max(ENOUGH_ROWS, 2 * FEWEST_ROWS * grouping.k)
    if len(tested) < 2:
        sentence = f"One cluster has nearly every row.{untested}"
        return TOO_FEW if few_rows else Verdict("none", sentence)

    # Drop extreme outliers: they are on no border, and would swamp the other squared distances.
    reaches = np.abs(X).max(axis=1)
    near = reaches * 1e-6 <= reaches[large[labels]].max()
    X, labels, mixing = grouping.unmixed(X[near]), labels[near], None
    if grouping.unmixing is None:
        X = with_levels_merged(X, labels, grouping.k)
    else:
        mixing = np.linalg.inv(grouping.unmixing)

    def test(values: Floats, metric: Metric = grouping.metric) -> Valleys:
        values = values if mixing is None else values @ mixing
        return Valleys.of(borders(values, labels, tested, metric), grouping)

    coarseness = Coarseness.of(X)
    filled, piled = coarseness.filled(random), coarseness.has_popular_values
    valleys = test(filled)
    # A valley must also survive transforms that remove the effects of skew and popular values.
    if grouping.metric.directional and valleys.level != "none" and X.min() >= 0:
        ratios = test(_log_ratios(filled), EUCLIDEAN)
        valleys = min(valleys, ratios, key=Valleys.strength)
    if piled and valleys.level != "none":
        trials = map(test, coarseness.evened(filled, random))
        evened = next(trials)
        if evened.strength() < valleys.strength():
            evened = max([evened, *trials], key=Valleys.strength)
        if valleys.level == "clear" and evened.level == "weak":
            return Verdict("weak", POPULAR_VALUES, evened.groups)
        valleys = min(valleys, evened, key=Valleys.strength)

    if valleys.level == "none":
        return TOO_FEW if few_rows else _one_cloud(bool(piled or coarseness.categories), untested)
    if valleys.level == "clear" and np.mean(~large[labels]) > 0.1:
        return Verdict("weak", f"Only the larger clusters stand apart.{untested}", valleys.groups)
    return Verdict(valleys.level, _account(valleys) + untested, valleys.groups)


def _log_ratios(amounts: Floats) -> Floats:
    """Aitchison's centred log-ratios. Under cosine, skewed amounts crowd along each axis."""
    amounts = np.abs(amounts)
    logs = np.log(amounts + 0.1 * np.median(amounts, axis=0) + 1e-3 * amounts.mean())
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _one_cloud(coarse: bool, untested: str) -> Verdict:
    beyond = ", beyond the gaps that categories and repeated values make by themselves"
    which = "the larger" if untested else "these"
    return Verdict(
        "none",
        f"The rows do not thin out measurably between {which} clusters{beyond if coarse else ''}. "
        "They are slices of one cloud, which can still be a useful way to divide the rows."
        + untested,
    )


def _account(valleys: Valleys) -> str:
    """The sentence for a weak or a clear verdict."""
    joined = sorted(border.labels for border in valleys.borders if border not in valleys.real)
    pairs = [f"cluster {a + 1} and cluster {b + 1}" for a, b in joined]
    if len(pairs) > 3:
        pairs[2:] = [f"{len(pairs) - 2} other pairs"]
    exceptions = ", or ".join(pairs)
    if valleys.level == "clear":
        but = f", though not between {exceptions}" if joined else ""
        return f"The groups are real: the rows thin out sharply between neighbours{but}."
    if valleys.p > SURE_P:
        where = "some of the" if joined and valleys.borders[1:] else "the"
        return f"The rows seem to thin out between {where} clusters, but that could be chance."
    if joined:
        return (
            f"Only some of the clusters stand apart: the rows thin out at {len(valleys.real)} of "
            f"{len(valleys.borders)} borders, but not measurably between {exceptions}."
        )
    return "The groups are real but overlap: the rows thin out between them, with no clean gap."


def _untested(small: Sequence[int]) -> str:
    """A further sentence on the clusters that are too small to test, if there are any."""
    if not small:
        return ""
    which = f"{len(small)} clusters are" if small[1:] else f"Cluster {small[0] + 1} is"
    return f" {which} too small a part of the table to tell a group from outliers."
