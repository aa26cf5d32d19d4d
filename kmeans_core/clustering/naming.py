"""Cluster names: a first one from what stands out, and carrying the analyst's own along."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

import numpy as np

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.tables.overlap import cross_table, jaccard_table
from kmeans_core.tables.weighted import Floats, Integers, moments
from kmeans_core.wording import shortened

SAMPLE = 20_000
NOTABLE = 0.4  # standard deviations from the overall mean
EXTREME = 1.75
NAME_WIDTH = 28
_UNITS = re.compile(r"(?<=\S)(\s+\([^()]{1,12}\)|[_ ](mm|cm|km|mg|g|kg|lbs|ml|usd|eur|gbp))$")


def default_names(matrix: Matrix, centers: Floats, metric: str) -> tuple[str, ...]:
    """Names such as "High income, low age", no two alike."""
    means, deviations = matrix.memo.get(("moments", metric), lambda: _moments(matrix, metric))
    centers = matrix.pipeline.unmixed(centers)
    scores = np.divide(
        centers - means, deviations, out=np.zeros_like(centers), where=deviations > 0
    )
    features = [feature.name for feature in matrix.pipeline.features]
    titles = matrix.memo.get("short titles", lambda: short_titles(features))
    traits = [_traits(matrix, titles, row) for row in scores]
    names = [_name(own[:2]) for own in traits]
    repeated = Counter(names)
    names = [_name(own[:3]) if repeated[n] > 1 else n for n, own in zip(names, traits, strict=True)]
    return tuple(
        f"{name} ({names[:rank].count(name)} of {twins})"
        if (twins := names.count(name)) > 1
        else name
        for rank, name in enumerate(names, 1)
    )


def short_titles(names: Sequence[str]) -> list[str]:
    """Column names to fit in a cluster's name. One that begins like another keeps what differs."""
    words = [_UNITS.sub("", name).replace("_", " ").split() for name in names]
    # In sorted order, the name that shares the longest beginning is a neighbour.
    order = sorted(range(len(words)), key=words.__getitem__)
    shared = [0] * len(words)
    for one, other in pairwise(order):
        pairs = zip(words[one], words[other], strict=False)
        common = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        shared[one], shared[other] = max(shared[one], common), common
    titles = []
    for own, common in zip(words, shared, strict=True):
        if len(" ".join(own)) > NAME_WIDTH and 1 < common < len(own):
            rest = " ".join(own[common:])
            tells_enough = sum(map(str.isalpha, rest)) >= 4
            own = [f"…{rest}" if tells_enough else f"{own[0]}… {rest}"]
        titles.append(shortened(" ".join(own), NAME_WIDTH))
    return titles


def successors(before: Integers, after: Integers) -> dict[int, int]:
    """Old cluster to new, wherever the two share over 60% of the rows in either."""
    overlaps = jaccard_table(cross_table(before, after))
    return {int(old): int(new) for old, new in np.argwhere(overlaps > 0.6)}


def _moments(matrix: Matrix, metric: str) -> tuple[Floats, Floats]:
    X, weights = matrix.X[:SAMPLE], matrix.weights[:SAMPLE]
    X = as_compared(matrix.pipeline.unmixed(X), metric)
    means, deviations = np.array([moments(column, weights) for column in X.T]).T
    return means, deviations


def _traits(matrix: Matrix, titles: list[str], scores: Floats) -> list[str]:
    features, spans = matrix.pipeline.features, matrix.pipeline.spans
    found = [
        trait
        for feature, title, span in zip(features, titles, spans, strict=True)
        for trait in _trait(feature, title, scores[span])
    ]
    return [words for _, words in sorted(found, key=lambda trait: -trait[0])]


def _trait(feature: Feature, name: str, scores: Floats) -> Iterator[tuple[float, str]]:
    if feature.slots:
        if scores.max() > NOTABLE:
            yield scores.max(), f"{name}: {shortened(feature.slots[scores.argmax()], NAME_WIDTH)}"
    elif abs(score := scores[0]) > NOTABLE:
        low, high = ("early", "late") if feature.type.kind == "date" else ("low", "high")
        yield (
            abs(score),
            f"{'very ' * int(abs(score) > EXTREME)}{high if score > 0 else low} {name}",
        )


def _name(traits: list[str]) -> str:
    name = ", ".join(traits) or "near average"
    return name[0].upper() + name[1:]
