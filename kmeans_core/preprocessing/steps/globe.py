"""Places: a latitude and a longitude become a point on the Earth, in kilometres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.step import (
    Columns,
    ColumnStep,
    Draft,
    Feature,
    MatrixStep,
    Stage,
    spans_of,
)
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

RADIUS = 6371.0088  # the Earth's mean radius in km, as the IUGG gives it
RADIAN = np.pi / 180
SAMPLE = 20_000  # the number of points from which the origin and the spread are learned
Place = tuple[float, float]  # a latitude and a longitude, in degrees


def seen_from(origin: Place, latitudes: Floats, longitudes: Floats) -> Floats:
    """(n, 3) unit vectors from the Earth's centre, along north, east and up at the origin."""
    sine, cosine = np.sin(origin[0] * RADIAN), np.cos(origin[0] * RADIAN)
    turn = (longitudes - origin[1]) * RADIAN
    polar, radial = np.sin(latitudes * RADIAN), np.cos(latitudes * RADIAN)
    ahead, east = radial * np.cos(turn), radial * np.sin(turn)
    return np.column_stack([cosine * polar - sine * ahead, east, sine * polar + cosine * ahead])


def places_at(origin: Place, vectors: Floats) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of vectors, of any length, that are `seen_from` the origin."""
    sine, cosine = np.sin(origin[0] * RADIAN), np.cos(origin[0] * RADIAN)
    north, east, up = vectors.T
    polar, ahead = cosine * north + sine * up, cosine * up - sine * north
    longitudes = origin[1] + np.arctan2(east, ahead) / RADIAN
    return np.arctan2(polar, np.hypot(ahead, east)) / RADIAN, (longitudes + 180) % 360 - 180


def middle(degrees: Floats, weights: Floats | None = None) -> Place:
    """The place above the centre of mass of (2, n) latitudes and longitudes, blanks aside."""
    vectors = np.nan_to_num(seen_from((0, 0), *degrees), nan=0)
    latitude, longitude = places_at((0, 0), np.average(vectors, 0, weights, keepdims=True))
    return float(latitude[0]), float(longitude[0])


def written_place(place: Place, decimals: int) -> str:
    latitude, longitude = (f"{abs(degrees):.{decimals}f}°" for degrees in place)
    return f"{latitude} {'S' if place[0] < 0 else 'N'}, {longitude} {'W' if place[1] < 0 else 'E'}"


def from_above(origin: Place, latitudes: Floats, longitudes: Floats) -> Floats:
    """(n, 2) km east and north, azimuthal equidistant: distances from the origin are true."""
    north, east, up = seen_from(origin, latitudes, longitudes).T
    distances, bearings = RADIUS * np.arctan2(np.hypot(north, east), up), np.arctan2(east, north)
    return np.column_stack([distances * np.sin(bearings), distances * np.cos(bearings)])


def on_the_globe(latitudes: Floats, longitudes: Floats) -> np.ndarray:
    """Mask of the valid pairs. A longitude may run from -180 to 180, or from 0 to 360."""
    return np.asarray((np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 360))


@dataclass(frozen=True)
class Degrees(ColumnStep):
    """Blanks both the latitude and the longitude where either is blank or out of range."""

    kind, stage = "degrees", Stage.RATE
    names: tuple[str, str]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        settings = draft.settings
        if not settings.place:
            return None
        if absent := [name for name in settings.place if name not in draft.features]:
            raise InputError(f"To group by place, add {quoted(absent)} to the features.")
        draft.require_numbers(settings.place, "A place")
        changed = {*settings.log, *settings.cap, *settings.center_rows, *settings.curve}
        changed.update(dict(settings.divide_by))
        if both := [name for name in settings.place if name in changed]:
            raise InputError(f"A place takes no log, cap, rate or centring: see {quoted(both)}.")
        if settings.distance.learned or settings.distance.directional:
            raise InputError(
                f"Places are compared in kilometres, which {settings.distance.title} distance "
                "would distort. Pick Euclidean, or Manhattan for a grid of streets."
            )
        latitude, longitude = settings.place
        pair = draft.columns[latitude].numbers, draft.columns[longitude].numbers
        given = ~np.isnan(pair[0] + pair[1]) & (draft.weights > 0)
        off = int(np.count_nonzero(given & ~on_the_globe(*pair)))
        if 2 * off >= np.count_nonzero(given):
            raise InputError(
                f"{quoted([latitude])} and {quoted([longitude])} are no place. A latitude comes "
                "first, from -90 to 90 degrees, and then a longitude."
            )
        if off:
            draft.notes.append(f"{counted(off, 'place')} off the globe: taken as blank.")
        return cls((latitude, longitude))

    def transform(self, columns: Columns) -> Columns:
        if columns.keys().isdisjoint(self.names):
            return {}
        known = on_the_globe(*(columns[name].numbers for name in self.names))
        return {n: Values(np.where(known, columns[n].numbers, np.nan)) for n in self.names}

    def describe(self, feature: Feature) -> Feature:
        return replace(feature, beside=self.names) if feature.name in self.names else feature

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        template = "CASE WHEN ABS(_north) <= 90 AND ABS(_east) <= 360 THEN _x END"
        north, east = (fields[name] for name in self.names)
        return {name: sql(template, north=north, east=east, x=fields[name]) for name in self.names}

    def phrases(self) -> dict[str, str]:
        return dict(zip(self.names, ("a latitude", "a longitude"), strict=True))


@dataclass(frozen=True)
class Globe(MatrixStep):
    """Replaces latitude and longitude by north and east of the origin, and appends the height.

    No flat map keeps all distances, so three dimensions are used. The chord between two places is
    within 0.1% of the great-circle distance up to 1,000 km, and ranks all pairs in the same order.
    """

    kind, stage = "globe", Stage.MIX
    positions: tuple[int, int]  # of the latitude and the longitude among the coordinates
    origin: Place
    unit: float  # in km

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        settings, features = draft.settings, draft.features
        if not settings.place:
            return None
        spans = dict(zip(features, spans_of(list(features.values())), strict=True))
        first, weights = draft.head(SAMPLE), draft.weights[:SAMPLE]
        degrees = np.array([first[name].numbers for name in settings.place])
        origin, unit = middle(degrees, weights if weights.any() else None), 1.0
        if len(features) > 2 and settings.scale != "none":  # Scale it to count as two features.
            squares = (RADIUS * (seen_from(origin, *degrees) - [0, 0, 1])) ** 2
            spread = np.sqrt((weights @ np.nan_to_num(squares)).sum() / weights.sum() / 2)
            importance = np.mean([dict(settings.importance).get(n, 1) for n in settings.place])
            unit = float(spread / importance ** (1 / settings.distance.power)) or 1.0
        return cls((spans[settings.place[0]].start, spans[settings.place[1]].start), origin, unit)

    def coordinates(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return (*names, "the curve of the Earth")

    def transform(self, X: Floats) -> Floats:
        vectors = seen_from(self.origin, *X[:, self.positions].T) - [0, 0, 1]
        mapped = np.column_stack([X, np.empty(len(X))])
        mapped[:, [*self.positions, -1]] = vectors * (RADIUS / self.unit)
        return mapped

    def inverse(self, X: Floats) -> Floats:
        vectors = X[:, [*self.positions, -1]] / (RADIUS / self.unit) + [0, 0, 1]
        degrees = X[:, :-1].copy()
        degrees[:, self.positions] = np.column_stack(places_at(self.origin, vectors))
        return degrees

    def sql(self, sql: "SqlDialect", coordinates: Sequence["Sql"]) -> list["Sql"]:
        polar, radial = "SIN(_north * _radian)", "COS(_north * _radian)"
        turn = "(_east - _meridian) * _radian"
        templates = (
            f"(_cosine * {polar} - _sine * ({radial} * COS({turn}))) * _radius",
            f"({radial} * SIN({turn})) * _radius",
            f"(_sine * {polar} + _cosine * ({radial} * COS({turn})) - 1) * _radius",
        )
        latitude, meridian = self.origin
        numbers = {"radian": RADIAN, "meridian": meridian, "radius": RADIUS / self.unit}
        numbers |= {"sine": np.sin(latitude * RADIAN), "cosine": np.cos(latitude * RADIAN)}
        north, east = (coordinates[at] for at in self.positions)
        mapped = [*coordinates, north]
        for at, template in zip((*self.positions, -1), templates, strict=True):
            mapped[at] = sql(template, north=north, east=east, **numbers)
        return mapped

    def method(self) -> dict[str, str]:
        scaled = "" if self.unit == 1 else f", of which {self.unit:.3g} count as one unit"
        return {"Place": f"Distance is in kilometres{scaled}"}
