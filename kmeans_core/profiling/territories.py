"""Clusters of places: where each lies, how far it reaches, and what to call it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.preprocessing.steps.globe import Place, from_above, middle, written_place
from kmeans_core.profiling.phrases import capitalized
from kmeans_core.tables.statistics import Floats, group_tallies
from kmeans_core.tables.traits import name_words
from kmeans_core.wording import number, shortened

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"]
CENTRAL = 0.35  # of the centres' usual distance from their middle
COMMON = 0.25  # of a territory's rows: with fewer, its commonest town does not speak for it
# Values cannot tell a town from a postcode or a salesman, so the heading must. Smallest first.
AREAS = (
    {"city", "town", "municipality", "village", "locality", "stadt", "ort", "ville", "ciudad"},
    {"suburb", "neighbourhood", "neighborhood", "borough", "district", "county"},
    {"state", "province", "region"},
    {"country"},
)


@dataclass(frozen=True)
class Territory:
    center: Place
    mean_km: float  # from its rows to the centre, over the Earth's surface
    longest_km: float

    @property
    def sentences(self) -> tuple[str, ...]:
        mean, longest = number(self.mean_km, 2), number(self.longest_km, 2)
        reach = f"Distance to it: {mean} km on average, and {longest} km at most"
        return f"Centre: {written_place(self.center, 3)}", reach


def territories_of(segments: Segments) -> list[Territory]:
    """Empty unless the clusters were made by place."""
    if not (place := segments.settings.place):
        return []
    centers = segments.matrix.pipeline.decode(segments.fit.centers)
    degrees = np.array([segments.columns.read(name).numbers for name in place])
    labels, weights, territories = segments.placement.labels, segments.matrix.row_weights, []
    for label, center in enumerate(zip(*(centers[name].tolist() for name in place), strict=True)):
        rows = (labels == label) & ~np.isnan(degrees[0])
        distances = np.hypot(*from_above(center, *degrees[:, rows]).T)
        mean = distances @ weights[rows] / (weights[rows].sum() or 1)
        territories.append(Territory(center, float(mean), float(distances.max(initial=0))))
    return territories


def territory_names(segments: Segments) -> list[str]:
    """The commonest town or else the direction. Those that share one are told apart by theirs."""
    decoded = segments.matrix.pipeline.decode(segments.fit.centers)
    centers = np.array([decoded[name] for name in segments.settings.place])
    directions = map(capitalized, _directions(centers))
    names = [town or way for town, way in zip(_towns(segments), directions, strict=True)]
    for shared in [name for name, count in Counter(names).items() if count > 1]:
        twins = [label for label, name in enumerate(names) if name == shared]
        for label, direction in zip(twins, _directions(centers[:, twins]), strict=True):
            names[label] = f"{shared} ({direction})"
    return names


def _directions(centers: Floats) -> list[str]:
    """Of each of the (2, k) places, from the middle of them all."""
    east, north = from_above(middle(centers), *centers).T
    distances, points = np.hypot(east, north), np.rint(np.arctan2(east, north) / (np.pi / 4))
    is_central = distances <= CENTRAL * distances.mean() + 1e-6
    return [
        "centre" if central else COMPASS[int(point)]
        for central, point in zip(is_central, points, strict=True)
    ]


def _towns(segments: Segments) -> list[str]:
    """Empty for a cluster that has no common one."""
    columns, groups, types = segments.columns, segments.groups, segments.table.types
    texts = [name for name in columns.shown(types) if types[name].kind == "text"]
    for name in (n for words in AREAS for n in texts if words.intersection(name_words(n))):
        values = columns.values(name)
        if not (levels := values.levels):
            continue
        tallies = group_tallies(
            values.numbers, groups.weights, groups.labels, groups.k, len(levels)
        )
        is_common = tallies.max(axis=1) > COMMON * segments.sizes
        if is_common.mean() >= 0.5 and len(levels) < segments.counts.sum():
            towns = (levels[at].replace("_", " ") for at in tallies.argmax(axis=1))
            towns = (town.title() if town.isupper() and town[3:] else town for town in towns)
            return [shortened(t, 30) if ok else "" for t, ok in zip(towns, is_common, strict=True)]
    return [""] * groups.k
