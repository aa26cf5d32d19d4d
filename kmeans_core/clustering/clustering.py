"""The one result that every page, export and command reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kmeans_core.clustering.filling import filled
from kmeans_core.clustering.fitting import fit_matrix, start_points
from kmeans_core.clustering.numbering import in_numbering
from kmeans_core.clustering.reviewing import review_of
from kmeans_core.clustering.sizing import explained, size_note
from kmeans_core.engine import Fit, LazyMatrix, Nearest
from kmeans_core.meaning.columns import ProfiledColumns
from kmeans_core.meaning.naming import DefaultName, default_names
from kmeans_core.meaning.peers import PEERS, Peers, nearest_rows
from kmeans_core.meaning.phrases import measured
from kmeans_core.meaning.profiling import Groups
from kmeans_core.meaning.response_style import LevelFinding, Ratings
from kmeans_core.meaning.worth import Worth, worth_of
from kmeans_core.memo import Memo
from kmeans_core.model.model import Model
from kmeans_core.model.placement import Placement, names_beside_added, nearest_centers
from kmeans_core.model.training import Training, training_of
from kmeans_core.preprocessing.matrix import Matrix, prepare
from kmeans_core.progress import Progress, part, silent
from kmeans_core.reading.notations import notations_of
from kmeans_core.settings import Settings
from kmeans_core.shortcuts.rules import RuleFinder, ShortRule
from kmeans_core.shortcuts.typing_tool import TypingTool, typing_tool
from kmeans_core.tables.table import Table, as_table
from kmeans_core.tables.values import dates_from
from kmeans_core.tables.weighted import Floats, Integers, group_centers, group_tallies
from kmeans_core.validation.review import Review
from kmeans_core.validation.verdict import Level

PREPARING = 0.3  # its share of the progress
RULE_FEATURES = 60  # Of more, only those that mark some cluster most are tried in a rule.


@dataclass(frozen=True, eq=False)
class Clustering:
    """A table, its settings and their fit. Everything else is worked out when first asked for.

    `fit` and `nearest` hold one entry a point of the `matrix`, `placement` one a row of `table`.
    `memo` keeps what depends on the fit alone, and outlives a change of names or labels.
    """

    source: Table  # as it was given
    settings: Settings
    matrix: Matrix
    fit: Fit
    given_names: Mapping[int, str] = field(default_factory=dict)  # by label, counted from 0
    memo: Memo = field(default_factory=Memo)
    given: pd.DataFrame | None = None  # the caller's own, whose index and types `rows` keeps

    @property
    def table(self) -> Table:
        """The rows that were clustered: those of `source`, unless a step made others of them."""
        return self.matrix.table

    @property
    def k(self) -> int:
        return self.settings.k

    @property
    def nearest(self) -> Nearest:
        return self.memo.get(
            "nearest",
            lambda: nearest_centers(
                self.matrix.X, self.fit.centers, self.settings.distance.geometry, self.fit.offsets
            ),
        )

    @cached_property
    def placement(self) -> Placement:
        return Placement.of(self.nearest, self.matrix.row_points, self.matrix.screening)

    @cached_property
    def filled(self) -> LazyMatrix:
        """The points as they were fitted, with blanks taken from their centres."""
        return filled(self.matrix, self.fit.centers, self.nearest.labels, self.settings.metric)

    @property
    def counts(self) -> Integers:
        """Each cluster's number of rows."""
        if self.settings.weight is None:
            return self.sizes.astype(np.intp)
        return np.bincount(self.placement.labels + 1, minlength=self.k + 1)[1:]

    @property
    def sizes(self) -> Floats:
        """Each cluster's rows or, with a weight column, their total weight."""
        return self.memo.get(
            "sizes",
            lambda: np.bincount(self.nearest.labels, self.matrix.weights, self.k).astype(float),
        )

    @property
    def columns(self) -> ProfiledColumns:
        matrix = self.matrix
        return matrix.memo.get("columns", lambda: ProfiledColumns(matrix.table, matrix.pipeline))

    @cached_property
    def groups(self) -> Groups:
        """A label and a weight for every row; rows that are left out weigh nothing."""
        labels, weights = self.placement.labels, self.matrix.row_weights
        if labels.min() < 0:
            labels, weights = labels.clip(min=0), weights * (labels >= 0)
        return Groups(labels, weights, self.k)

    @property
    def default_names(self) -> tuple[DefaultName, ...]:
        given = self.matrix, self.columns, self.nearest.labels, self.sizes
        return self.memo.get("names", lambda: default_names(*given, self.settings.center_type))

    @cached_property
    def names(self) -> tuple[str, ...]:
        defaults = enumerate(self.default_names)
        return tuple(self.given_names.get(label) or name.text for label, name in defaults)

    @property
    def titles(self) -> tuple[str, ...]:
        """Each cluster's number and name, as charts and tables head it."""
        return tuple(f"{number} · {name}" for number, name in enumerate(self.names, 1))

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Every input row, in input order, plus "cluster" (from 1) and the other added columns."""
        return self.placement.rows(self._frame, self.names)

    def peers(self, row: int, n: int = PEERS) -> pd.DataFrame:
        """The `n` other rows nearest to the one at this position, nearest first, as in `rows`."""
        found = self.peers_of(row, n).rows
        return self.placement.take(found).rows(self._frame.take(found), self.names)

    def rules(self, labels: Iterable[int] | None = None) -> list[ShortRule]:
        """A short rule for each cluster, or for those with these `labels`, counted from 0."""
        finder = self.memo.get("rules", self._rule_finder)
        return finder.rules(range(self.k) if labels is None else labels)

    def typing_tool(self, n: int | None = None, *, progress: Progress = silent) -> TypingTool:
        """Places rows by the best `n` features alone; by default, the fewest that do as well."""
        return typing_tool(self.matrix, self.nearest.labels, self.names, n, self.memo, progress)

    def peers_of(self, row: int, n: int = PEERS) -> Peers:
        return nearest_rows(self.matrix, self.filled, self.fit, self.settings.distance, row, n)

    @cached_property
    def valuation(self) -> Worth:
        weights = self.matrix.row_weights
        return worth_of(self.columns, self.settings, self.groups, weights, self.sizes)

    @property
    def worth(self) -> pd.DataFrame:
        """By cluster: its name, rows and share, its part of each amount, and its outcomes."""
        lead = pd.DataFrame({"cluster_name": self.names, "cluster_rows": self.counts})
        figures = pd.concat([lead, self.valuation.figures()], axis=1)
        return figures.set_axis(pd.RangeIndex(1, self.k + 1, name="cluster"))

    @property
    def centers(self) -> pd.DataFrame:
        """By cluster, the members' mean or median in original units, or their commonest level."""
        return self.memo.get("centers", self._centers).copy()

    @property
    def center_table(self) -> pd.DataFrame:
        """`centers`, led by each cluster's number, name and size."""
        lead = {
            "cluster": range(1, self.k + 1),
            "cluster_name": self.names,
            "cluster_rows": self.counts,
        }
        if self.settings.weight:
            lead["cluster_weight"] = self.sizes
        centers = self.centers.reset_index(drop=True)
        centers.columns = names_beside_added(list(centers.columns), list(lead))
        return pd.concat([pd.DataFrame(lead), centers], axis=1)

    @cached_property
    def model(self) -> Model:
        start = start_points(self.matrix, self.settings)
        return Model(
            self.settings.without_positions(),
            self.matrix.pipeline,
            tuple(map(tuple, self.fit.centers.tolist())),
            self.names,
            () if start is None else tuple(map(tuple, start.tolist())),
            self.memo.get("training", self._training),
            () if self.fit.offsets is None else tuple(self.fit.offsets.tolist()),
        )

    def _training(self) -> Training:
        settings, plan = self.settings, self.settings.roll_up
        read = [*settings.features, *(own.column for own in settings.filters)]
        read += [*plan.named_columns, *self.table.types] if plan else []
        found = training_of(self.source, self.matrix, self.fit, self.nearest)
        return replace(found, notations=notations_of(self.source, read))

    @property
    def review(self) -> Review:
        """Whether the split repeats and whether gaps separate it, in full and in words."""
        return self.memo.get(
            "review", lambda: review_of(self.matrix, self.settings, np.asarray(self.nearest.labels))
        )

    @property
    def verdict(self) -> Level:
        """Whether gaps separate the clusters: "clear", "weak" or "none"."""
        return self.review.verdict.level

    @property
    def stability(self) -> Floats:
        """Each cluster's mean overlap, from 0 to 1, with its match in redrawn samples."""
        return self.review.stability.means.copy()

    @property
    def ratings(self) -> Ratings:
        """The features on one rating scale, and the rows that gave one answer throughout."""
        return self.matrix.memo.get("ratings", lambda: Ratings.of(self.matrix, self.columns))

    @property
    def level_finding(self) -> LevelFinding | None:
        """Set if the clusters largely reflect how high people rate everything."""
        if not set(self.settings.center_rows).isdisjoint(self.ratings.items):
            return None
        return self.ratings.level(self.nearest.labels, self.matrix.weights, self.k)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, pooled or filled, with the counts."""
        if not self.settings.limits_sizes:
            return self.matrix.notes
        note = self.memo.get("size note", lambda: size_note(self.matrix, self.settings, self.fit))
        return (*self.matrix.notes, note)

    @property
    def size_cost(self) -> float:
        """What the size limits take off the share of the variance that the clusters explain."""
        free, held = explained(self.matrix, self.settings, self.fit)
        return free - held

    @property
    def warnings(self) -> tuple[str, ...]:
        # A Table's own warnings are at hand beside it, but a DataFrame has nowhere to carry them.
        return self.matrix.warnings + (() if self.given is None else self.source.warnings)

    def renamed(self, names: Mapping[int, str]) -> "Clustering":
        """The same fit with the analyst's names, keyed by cluster number (from 1)."""
        given = {number - 1: name.strip() for number, name in names.items()}
        return replace(self, given_names={**self.given_names, **given})

    @property
    def _frame(self) -> pd.DataFrame:
        own = self.given is not None and self.table is self.source
        return self.given if own else self.table.frame

    def _rule_finder(self) -> RuleFinder:
        words, form = self.columns.words, self.columns.form
        tried = set(words)
        if len(words) > RULE_FEATURES:
            tried = {column for name in self.default_names for column in name.shortlist}
        titles = {name: measured(form(name), words[name]) for name in words if name in tried}
        return RuleFinder(self.matrix, self.nearest.labels, self.k, titles)

    def _centers(self) -> pd.DataFrame:
        labels, weights, centers = self.nearest.labels, self.matrix.weights, {}
        for feature in self.matrix.pipeline.features:
            values = self.columns.answers(feature.name, None).take(self.matrix.point_rows)
            if values.levels is None:
                found = group_centers(
                    values.numbers, weights, labels, self.k, self.settings.center_type
                )
                centers[feature.name] = dates_from(found) if feature.type.kind == "date" else found
            else:
                tallies = group_tallies(values.numbers, weights, labels, self.k, len(values.levels))
                commonest = [values.levels[row.argmax()] if row.any() else None for row in tallies]
                if feature.type.kind == "boolean":
                    commonest = pd.array([c and c == "True" for c in commonest], "boolean")
                centers[feature.name] = commonest
        return pd.DataFrame(centers, index=pd.RangeIndex(1, self.k + 1, name="cluster"))


def cluster_table(
    table: Table | pd.DataFrame, settings: Settings, *, progress: Progress = silent
) -> Clustering:
    """Prepare the table's features and cluster its rows."""
    given = table.copy(deep=False) if isinstance(table, pd.DataFrame) else None
    table = as_table(table)
    matrix = prepare(table, settings, part(progress, 0, PREPARING))
    fit = in_numbering(fit_matrix(matrix, settings, part(progress, PREPARING, 1)), settings)
    return Clustering(table, settings, matrix, fit, given=given)
