"""The checks on one fit: its stability, the gaps between its clusters, and its silhouettes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kmeans_core.engine import Points
from kmeans_core.engine.mixture import Cloud
from kmeans_core.memory import Memo
from kmeans_core.model.borders import Borders, Editor
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.matrix_fit import kmeans_for, limited_labels
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings, cluster_count
from kmeans_core.preprocessing.step import Feature, spans_of
from kmeans_core.preprocessing.steps.shape import learned_map
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.scores import Grouping, Silhouettes, lone_column, silhouettes
from kmeans_core.selection.stability import Bootstrap, Refit, Stability, first_draws
from kmeans_core.selection.verdict import TOO_FEW, Verdict, judge
from kmeans_core.tables.statistics import Floats, Integers

LONE_FEATURE_POINTS = 2_000  # points used to test whether one feature makes the split by itself
REPEATS = {
    "yes": "The groups hold up when the rows are resampled",
    "partly": "The groups hold up only in part when the rows are resampled",
    "no": "The groups change when the rows are resampled",
}
GAPS = {
    "clear": "clear gaps part them",
    "weak": "they shade into each other in places",
    "none": "no gaps mark their borders",
}


@dataclass(frozen=True, eq=False)
class Review:
    """The checks on one fit. Each is worked out when first asked for, and once."""

    grouping: Grouping
    refit: Refit
    features: tuple[Feature, ...] = ()
    memo: Memo = field(default_factory=Memo)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.grouping)

    @property
    def stability(self) -> Stability:
        """The first estimate, which has fewer draws where a refit is slow."""
        return self.stability_after(first_draws(self.grouping))

    def stability_after(self, draws: int, progress: Progress = silent) -> Stability:
        """The stability after this many bootstrap draws. Earlier draws are reused."""
        bootstrap = self.memo.get("bootstrap", lambda: Bootstrap(self.grouping, self.refit))
        return bootstrap.stability(draws, progress)

    def silhouettes(self, progress: Progress = silent) -> Silhouettes | None:
        """The points' silhouettes, or None for a single cluster."""
        return self.memo.get("silhouettes", lambda: silhouettes(self.grouping, progress))

    @cached_property
    def lone_feature(self) -> str | None:
        """The feature that makes the split by itself, if one of three or more does."""
        grouping, first = self.grouping, slice(LONE_FEATURE_POINTS)
        if len(self.features) < 3 or not grouping.weights[first].any():
            return None
        cloud = Cloud.of(grouping.unmixed(grouping.X[first]), grouping.weights[first])
        explained = cloud.explained(grouping.labels[first])
        by_feature = np.array([explained[span].max() for span in spans_of(self.features)])
        lone = lone_column(by_feature)
        return None if lone is None else self.features[lone].name

    @property
    def line(self) -> str:
        """How far to trust the clusters, as every page, export and the command say it."""
        if self.grouping.k == 1:
            return self.verdict.sentence
        return trust_line(self.stability, self.verdict)

    @property
    def sentences(self) -> tuple[str, ...]:
        """What is behind `line`: whether the split repeats, then whether gaps separate it."""
        if self.grouping.k == 1:
            return (self.verdict.sentence,)
        return tuple(f"{part.title}. {part.sentence}" for part in (self.stability, self.verdict))


def trust_line(stability: Stability, verdict: Verdict) -> str:
    """One sentence on whether the clusters repeat and whether gaps part them."""
    gaps = GAPS[verdict.level]
    if verdict == TOO_FEW:
        gaps = "there are too few rows to tell whether gaps part them"
    agree = (stability.level == "yes") == (verdict.level == "clear")
    return f"{REPEATS[stability.level]}, {'and' if agree else 'though'} {gaps}."


def review_of(
    matrix: Matrix, settings: Settings, labels: Integers, borders: Borders | None = None
) -> Review:
    """The review of these labels, with refits that are made as the fit was."""
    # Blanks are filled from similar rows: filled from the centres, they would fake tight clusters.
    grouping = Grouping(
        roughly_filled(matrix),
        matrix.weights,
        labels,
        cluster_count(settings.k, settings.edits),
        settings.distance,
        matrix.X if len(matrix.points_with_blanks) else None,
        _rows_of_points(matrix) if settings.weight else matrix.weights,
        _unmixing(matrix) if settings.distance.learned else None,
    )

    def refit(points: Floats, weights: Floats, draw: int) -> Integers:
        if settings.distance.learned:  # The learned space would favour the clusters that made it.
            points, features = grouping.unmixed(points), matrix.pipeline.features
            points = points @ learned_map(points, weights, features, settings)
        is_euclidean = settings.center_type == "mean" and settings.distance.power == 2
        if is_euclidean and points.shape[1] > 2 * len(points):
            # Rotated into their own span, wide points keep their distances in fewer columns.
            points = np.asarray(np.linalg.qr(points.T, mode="r")).T
        fit = kmeans_for(matrix, settings)(
            points,
            k=min(settings.k, len(points)),
            init=settings.init if isinstance(settings.init, str) else "k-means++",
            seed=settings.seed + draw,
            weights=weights,
        )
        if settings.limits_sizes:
            return limited_labels(matrix, settings, points, weights, fit)
        return fit.labels.astype(np.intp)

    def refit_and_edit(points: Floats, weights: Floats, draw: int) -> Integers:
        X, k = Points.of(points), min(settings.k, len(points))
        editor = Editor(matrix, settings, X, X, weights, refit(points, weights, draw), k)
        if borders:
            editor.repeat(borders, X)
        return editor.labels

    return Review(grouping, refit_and_edit if settings.edits else refit, matrix.pipeline.features)


def _rows_of_points(matrix: Matrix) -> Floats:
    counted = matrix.row_points[(matrix.row_points >= 0) & (matrix.row_weights > 0)]
    return np.bincount(counted, minlength=len(matrix.weights)).astype(float)


def _unmixing(matrix: Matrix) -> Floats:
    """The linear map that undoes a learned metric, found by applying it to the unit vectors."""
    width = len(matrix.pipeline.coordinates)
    corners = matrix.pipeline.unmixed(np.eye(width + 1, width))
    return np.asarray(corners[:-1] - corners[-1])
