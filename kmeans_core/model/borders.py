"""The rule that puts a point in a cluster: the nearest centre, then the merges and splits.

A split divides only one cluster's points, between two additional centres. So an edit never
moves a point of any other cluster, which a single set of centres could not guarantee.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from kmeans_core.engine import Fit, LazyMatrix, Nearest, Points, nearest_two
from kmeans_core.errors import InputError
from kmeans_core.metrics import MetricName
from kmeans_core.model.imputation import filled
from kmeans_core.model.matrix_fit import kmeans_for
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Edit, Settings
from kmeans_core.tables.statistics import Floats, Integers, cross_table

SAMPLE_CELLS = 1 << 24  # the most cells of a cluster made dense to find its centres: 134 MB


@dataclass(frozen=True, eq=False)
class Borders:
    """The centres, offsets and edits that assign any point to a cluster."""

    metric: MetricName
    centers: Floats  # as k-means found them
    offsets: Floats | None = None  # under size limits, what each centre adds to a point's cost
    # The centres in the order in which they win ties, so that renumbering moves no tied point.
    # If it is empty, the lower number wins.
    tie_order: tuple[int, ...] = ()
    edits: tuple[Edit, ...] = ()
    halves: Sequence[Floats] = ()  # for each split, its two centres
    edited_centers: Floats | None = None  # one for each cluster that the edits leave

    def stages(self, X: Points) -> Iterator[Integers]:
        """Yield the points' labels from k-means, and then their labels after each edit."""
        labels = self.before_edits(X).labels.astype(np.intp)
        yield labels
        k, halves = len(self.centers), iter(self.halves)
        for edit in self.edits:
            pair = next(halves) if edit.action == "split" else None
            labels, k = _after_edit(edit, labels, k, X, pair, self.metric)
            yield labels

    def anchors(self, X: Points) -> Floats:
        """The centre that placed each point. In a merged cluster, it is from before the merge."""
        stages, halves = list(self.stages(X)), iter(self.halves)
        anchors = self.centers[stages[0]]
        for edit, labels in zip(self.edits, stages, strict=False):
            if edit.action == "split":
                pair, members = next(halves), labels == edit.clusters[0] - 1
                anchors[members] = pair[nearest_two(X, pair, metric=self.metric).labels[members]]
        return anchors

    def nearest(self, X: Points) -> Nearest:
        """Each point's cluster and its distance to that centre, then the nearest other centre."""
        if self.edited_centers is None:
            return self.before_edits(X)
        *_, labels = self.stages(X)
        nearest = nearest_two(X, self.edited_centers, metric=self.metric)
        elsewhere = nearest.labels != labels
        nearest.second[elsewhere] = nearest.labels[elsewhere]
        nearest.second_distances[elsewhere] = nearest.distances[elsewhere]
        for label in np.unique(labels[elsewhere]):
            points = np.flatnonzero(elsewhere & (labels == label))
            center = self.edited_centers[[label]]
            distances = nearest_two(X.take(points), center, metric=self.metric).distances
            nearest.labels[points], nearest.distances[points] = label, distances
        return nearest

    def before_edits(self, X: Points | Floats) -> Nearest:
        """Each point's two nearest among the centres that k-means found."""
        if not self.tie_order:
            return nearest_two(X, self.centers, metric=self.metric, offsets=self.offsets)
        order = np.array(self.tie_order, np.int32)
        offsets = None if self.offsets is None else self.offsets[order]
        nearest = nearest_two(X, self.centers[order], metric=self.metric, offsets=offsets)
        return nearest._replace(labels=order[nearest.labels], second=order[nearest.second])


def _after_edit(
    edit: Edit, labels: Integers, k: int, X: Points, halves: Floats | None, metric: MetricName
) -> tuple[Integers, int]:
    """The labels after one edit, and the number of clusters."""
    destinations = np.array(edit.destinations(k))
    if halves is not None:
        members, labels = np.flatnonzero(labels == edit.clusters[0] - 1), labels.copy()
        if len(members):
            half = nearest_two(X.take(members), halves, metric=metric).labels
            labels[members[half == 1]] += k  # where `destinations` lists the second half
    return destinations[labels], int(destinations.max()) + 1


@dataclass(frozen=True, eq=False, kw_only=True)
class EditedFit(Fit):
    """A fit with its labels, distances and centres after edits, and the rest from before them."""

    unedited: Fit
    borders: Borders

    @property
    def centers(self) -> Floats:
        edited = self.borders.edited_centers
        return self.borders.centers if edited is None else edited


def unedited(fit: Fit) -> Fit:
    return fit.unedited if isinstance(fit, EditedFit) else fit


def borders_of(fit: Fit, settings: Settings) -> Borders:
    if isinstance(fit, EditedFit):
        return fit.borders
    by_size = tuple(number - 1 for number in settings.numbering)
    is_renumbered = len(by_size) == settings.k and by_size != tuple(range(settings.k))
    tie_order = by_size if is_renumbered else ()
    return Borders(settings.distance.geometry, fit.centers, fit.offsets, tie_order)


def with_borders(fit: Fit, borders: Borders, nearest: Nearest) -> Fit:
    """The fit relabelled by `borders`. `nearest` is `borders.nearest` of the fit's points."""
    labels, distances, *_ = nearest
    run = fit.history, fit.stop, fit.plain, fit.free_cost
    return EditedFit(labels, distances, *run, unedited=fit, borders=borders)


@dataclass(eq=False)
class Editor:
    """Makes edits one by one, on points that k-means has labelled."""

    matrix: Matrix
    settings: Settings
    X: Points
    complete: LazyMatrix  # the same points with blanks filled in
    weights: Floats
    labels: Integers
    k: int
    edits: list[Edit] = field(default_factory=list)
    halves: list[Floats] = field(default_factory=list)

    @classmethod
    def of(cls, matrix: Matrix, settings: Settings, fit: Fit) -> "Editor":
        """An editor that starts from an unedited fit of the matrix."""
        labels = next(borders_of(fit, settings).stages(matrix.X))
        complete = filled(matrix, fit.centers, labels, settings.metric)
        return cls(matrix, settings, matrix.X, complete, matrix.weights, labels, settings.k)

    def make(self, edit: Edit) -> None:
        edit.destinations(self.k)  # Refuses a cluster that is not there.
        pair = None
        if edit.action == "split":
            try:
                pair = self.centers_within(edit.clusters[0] - 1, 2)
            except InputError:
                raise InputError(f"Cannot {edit}: its rows are all alike.") from None
            self.halves.append(pair)
        self.edits.append(edit)
        metric = self.settings.distance.geometry
        self.labels, self.k = _after_edit(edit, self.labels, self.k, self.X, pair, metric)

    def repeat(self, borders: Borders, X: Points) -> None:
        """Repeat another fit's merges and splits on our matching clusters, where any match.

        `X` holds our points in that fit's coordinates.
        """
        for edit, before in zip(borders.edits, borders.stages(X), strict=False):
            touched = np.isin(before + 1, edit.clusters).astype(np.intp)
            shared = cross_table(self.labels, touched, self.weights)
            successors = (np.flatnonzero(shared.argmax(axis=1)) + 1).tolist()
            if edit.action == "merge" and len(successors) > 1:
                largest = sorted(successors, key=lambda cluster: shared[cluster - 1, 1])[-2:]
                self.make(Edit("merge", tuple(sorted(largest))))
            elif edit.action == "split" and len(successors) == 1:
                with suppress(InputError):
                    self.make(Edit("split", (successors[0],)))

    def centers_within(self, label: int, k: int) -> Floats:
        """The k centres that k-means finds among one cluster's points."""
        members = np.flatnonzero((self.labels == label) & (self.weights > 0))
        members = members[: SAMPLE_CELLS // self.X.shape[1]]  # Points are in random order.
        X, weights = self.complete[members], self.weights[members]
        return kmeans_for(self.matrix, self.settings)(X, k=k, weights=weights, search=True).centers


def edited(fit: Fit, matrix: Matrix, settings: Settings) -> Fit:
    """A k-means fit after `settings.edits`. A cluster that they leave alone keeps its centre."""
    if not settings.edits:
        return fit
    editor = Editor.of(matrix, settings, fit)
    before = editor.labels
    for edit in settings.edits:
        editor.make(edit)
    shared = cross_table(editor.labels, before) > 0
    centers = np.empty((len(shared), fit.centers.shape[1]))
    for label, sources in enumerate(shared):
        untouched = shared[:, sources].sum() == 1
        centers[label] = fit.centers[sources] if untouched else editor.centers_within(label, 1)
    plain = borders_of(fit, settings)
    borders = replace(plain, edits=settings.edits, halves=editor.halves, edited_centers=centers)
    return with_borders(fit, borders, borders.nearest(matrix.X))
