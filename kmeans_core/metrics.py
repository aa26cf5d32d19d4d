"""One record per metric. Other code reads a record's fields, and never compares metric names."""

from dataclasses import dataclass
from typing import Literal

from kmeans_core.errors import InputError

MetricName = Literal["euclidean", "manhattan", "cosine", "mahalanobis"]
Center = Literal["mean", "median"]


@dataclass(frozen=True)
class Metric:
    name: MetricName
    title: str
    about: str  # how it measures, for a slider's help
    cost_meaning: str  # what the cost adds up, in words
    geometry: MetricName  # what the engine measures with, once the rows are prepared
    power: Literal[1, 2] = 2  # the exponent of a coordinate's difference in the cost
    center: Center = "mean"  # the kind of centre that minimises the cost
    directional: bool = False  # Rows are normalised to length 1, and so are never centred.
    learned: bool = False  # A step learns the space from the clusters, so the matrix depends on k.
    term: str = "(_x - _c) * (_x - _c)"  # SQL for one coordinate: _x the row's, _c the centre's

    @property
    def cost_power(self) -> int:
        """A row's cost is its distance to this power."""
        return 1 if self.directional else self.power


EUCLIDEAN = Metric(
    "euclidean", "Euclidean", "in a straight line", "sum of squared distances", "euclidean"
)
MANHATTAN = Metric(
    "manhattan",
    "Manhattan",
    "as the sum of the differences, which outliers sway less",
    "sum of Manhattan distances",
    "manhattan",
    power=1,
    center="median",
    term="ABS(_x - _c)",
)
COSINE = Metric(
    "cosine",
    "cosine",
    "by proportions, ignoring size",
    "sum of cosine distances",
    "cosine",
    directional=True,
    term="_x * _c",
)
MAHALANOBIS = Metric(
    "mahalanobis",
    "Mahalanobis",
    "in a straight line once the clusters' shared shape is learned and made round",
    "sum of squared Mahalanobis distances",
    "euclidean",
    learned=True,
)
METRICS = {metric.name: metric for metric in (EUCLIDEAN, MANHATTAN, COSINE, MAHALANOBIS)}


def metric_named(name: object) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise InputError(f"Unknown metric “{name}”. Use {', '.join(METRICS)}.")
    return METRICS[name]
