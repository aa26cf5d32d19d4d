"""Clusters of places: where each lies, how far it reaches, and what to call it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.preprocessing.steps.globe import from_above, middle, written_place
from kmeans_core.profiling.columns import NUMBER
from kmeans_core.profiling.phrases import capitalized
from kmeans_core.profiling.profiles import Line
from kmeans_core.tables.statistics import Floats, group_centers, group_tallies, moments
from kmeans_core.tables.traits import name_words
from kmeans_core.wording import shortened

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


@dataclass(frozen=True, eq=False)
class Territories:
    centers: Floats  # (2, k) latitudes and longitudes
    mean: Line  # of the distances from a cluster's rows to its centre, over the Earth's surface
    longest: Line

    @property
    def lines(self) -> list[tuple[str, Line]]:
        return [(line.column, line) for line in (self.mean, self.longest)]

    def sentences(self, label: int) -> tuple[str, ...]:
        center = written_place(tuple(self.centers[:, label]), 3)
        reach = (f"{title}: {line.written(line.values[label])}" for title, line in self.lines)
        return f"Centre: {center}", *reach


def territories_of(segments: Segments) -> Territories:
    place, groups = segments.settings.place, segments.groups
    decoded = segments.matrix.pipeline.decode(segments.fit.centers)
    centers = np.array([decoded[name] for name in place])
    degrees = np.array([segments.columns.read(name).numbers for name in place])
    distances, longest = np.full(len(groups.labels), np.nan), np.zeros(groups.k)
    for label in range(groups.k):
        rows = np.flatnonzero(segments.placement.labels == label)
        distances[rows] = np.hypot(*from_above(tuple(centers[:, label]), *degrees[:, rows]).T)
        longest[label] = np.fmax.reduce(distances[rows], initial=0)

    def line(title: str, km: Floats, overall: float) -> Line:
        gaps = np.nan_to_num(km / (overall or 1) - 1)
        return Line(title, None, NUMBER, km, overall, gaps, gaps, unit="km")

    means = group_centers(distances, groups.weights, groups.labels, groups.k, "mean")
    return Territories(
        centers,
        line("Mean distance to the centre", means, moments(distances, groups.weights)[0]),
        line("Longest distance", longest, longest.max()),
    )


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
