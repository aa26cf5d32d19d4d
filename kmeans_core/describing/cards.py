"""A card a cluster: its size, what stands out, and its most typical members."""

from dataclasses import dataclass

import numpy as np

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.clustering.naming import NOTABLE
from kmeans_core.describing.members import nearest_first, row_labels
from kmeans_core.describing.profiles import Line, Profile, profiles
from kmeans_core.wording import counted, number, percent, shortened

TRAITS = 4
TYPICAL = 3


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    rows: int
    share: float  # of the weight, if rows are weighted
    size: str  # rows, weight and share in words
    traits: tuple[str, ...]  # such as "Much higher weight: 140 against 60 overall"
    typical: tuple[str, ...]  # row labels: keep them out of anything that must hold no rows


def cards(clustering: Clustering, labels: range | None = None) -> list[Card]:
    """The cards of all clusters, or of those with these `labels`."""
    found = profiles(clustering)
    counts = clustering.counts
    labels = labels or range(clustering.k)
    typical = [nearest_first(clustering, label, TYPICAL) for label in labels]
    names = iter(
        row_labels(clustering.table, clustering.settings.labels[:1], np.concatenate(typical))
    )
    made = []
    for label, rows in zip(labels, typical, strict=True):
        count, share = int(counts[label]), float(clustering.sizes[label] / clustering.sizes.sum())
        weight = f", weight {number(clustering.sizes[label])}" if clustering.settings.weight else ""
        size = f"{counted(count, 'row')}{weight} ({percent(share)})"
        members = tuple(next(names) for _ in rows)
        traits = _traits(found, label)
        made.append(Card(label + 1, clustering.names[label], count, share, size, traits, members))
    return made


def _traits(found: list[Profile], label: int) -> tuple[str, ...]:
    def strength(line: Line) -> float:
        # For a category, say what the members are rather than what they are not.
        return float(line.scores[label] if line.unit == "share" else abs(line.scores[label]))

    lines = [max(profile.lines, key=strength) for profile in found if profile.lines]
    lines.sort(key=strength, reverse=True)
    if notable := [line for line in lines if strength(line) > NOTABLE]:
        return tuple(_trait(line, label, _direction(line, label)) for line in notable[:TRAITS])
    return tuple(_trait(line, label, "Middling") for line in lines[:2])


def _direction(line: Line, label: int) -> str:
    lower, higher = ("earlier", "later") if line.unit == "date" else ("lower", "higher")
    direction = higher if line.scores[label] > 0 else lower
    return f"Much {direction}" if abs(line.scores[label]) > 1 else direction.title()


def _trait(line: Line, label: int, direction: str) -> str:
    column = shortened(line.column, 90, keep_end=45)
    figures = f"{line.written(line.values[label])} against {line.written(line.overall)} overall"
    if line.level is not None:
        return f"{column} is {shortened(line.level, 40)}: {figures}"
    return f"{direction} {column}: {figures}"
