"""A fit's clusters as the analyst knows them: their names, columns, centres and worth."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from kmeans_core.engine.inputs import check_whole
from kmeans_core.memory import Memo
from kmeans_core.model.matrix_fit import start_points
from kmeans_core.model.model import Model, as_points
from kmeans_core.model.placement import names_beside_added
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.step import Stage
from kmeans_core.profiling.columns import ProfiledColumns
from kmeans_core.profiling.curves_and_places import Territories, territories_of
from kmeans_core.profiling.names import DefaultName, default_names
from kmeans_core.profiling.profiles import Groups
from kmeans_core.profiling.worth import Worth, worth_of
from kmeans_core.selection.review import Review, review_of
from kmeans_core.selection.verdict import Level
from kmeans_core.tables.statistics import Floats, Integers, group_centers
from kmeans_core.tables.values import dates_from
from kmeans_core.wording import singular

FAR_CELL = 3  # A value this many capped ranges past its cap is suspect: long tails seldom reach it.


@dataclass(frozen=True, eq=False)
class Segments(TableFit):
    """A fit with its clusters' names, texts and centres. `Clustering` adds rows and exports."""

    given_names: Mapping[int, str] = field(default_factory=dict)  # by label, counted from 0
    given_descriptions: Mapping[int, str] = field(default_factory=dict)
    given_actions: Mapping[int, str] = field(default_factory=dict)

    @property
    def columns(self) -> ProfiledColumns:
        """The columns in the analyst's words. Whatever shows a column takes it from here."""
        make = partial(ProfiledColumns, self.table, self.matrix.pipeline, self.settings)
        return self.matrix.memo.get(("columns", self._wording), make)

    @property
    def words_memo(self) -> Memo:
        """The cache for results that depend on both the fit and how the columns are shown."""
        return self.memo.get(("words", self._wording), Memo)

    @property
    def _wording(self) -> tuple[object, ...]:
        settings = self.settings
        return settings.ignore, settings.titles, settings.value_labels, settings.outcome_levels

    @property
    def row_name(self) -> str:
        """What the rows are, in the plural: the analyst's word, a guess, or else "rows"."""
        return (self.settings.row_name or "").strip() or self.columns.row_name

    @property
    def row_noun(self) -> str:
        """`row_name` in the singular."""
        return singular(self.row_name)

    def counted(self, rows: int) -> str:
        """Such as "1 customer" or "2,000 customers"."""
        return f"{rows:,} {self.row_noun if rows == 1 else self.row_name}"

    def called(self, label: int) -> str:
        """The cluster's name in quotation marks, for use in a sentence."""
        return f"“{self.names[label]}”"

    @property
    def far_cells(self) -> dict[str, Integers]:
        """By capped feature, the rows whose values lie so far out that they look like mistakes."""
        return self.matrix.memo.get("far cells", self._far_cells)

    @property
    def medians(self) -> Collection[str]:
        """The columns that profiles summarise by their medians rather than their means."""
        return self.table.types if self.settings.center_type == "median" else self.far_cells

    @cached_property
    def groups(self) -> Groups:
        """A label and a weight for every row; rows that are left out weigh nothing."""
        labels, weights = self.placement.labels, self.matrix.row_weights
        if labels.min() < 0:
            labels, weights = labels.clip(min=0), weights * (labels >= 0)
        return Groups(labels, weights, self.k)

    @property
    def default_names(self) -> tuple[DefaultName, ...]:
        return self.words_memo.get("names", lambda: default_names(self))

    @cached_property
    def names(self) -> tuple[str, ...]:
        defaults = enumerate(self.default_names)
        return tuple(self.given_names.get(label) or name.text for label, name in defaults)

    @property
    def descriptions(self) -> tuple[str, ...]:
        """The analyst's description of each cluster, or "" where there is none."""
        return tuple(self.given_descriptions.get(label, "") for label in range(self.k))

    @property
    def actions(self) -> tuple[str, ...]:
        """What the analyst would do about each cluster, or "" where they have not said."""
        return tuple(self.given_actions.get(label, "") for label in range(self.k))

    @property
    def titles(self) -> tuple[str, ...]:
        """Each cluster's number and name, for headings in charts and tables."""
        return tuple(f"{number} · {name}" for number, name in enumerate(self.names, 1))

    @cached_property
    def valuation(self) -> Worth:
        return worth_of(self)

    @property
    def centers(self) -> pd.DataFrame:
        """By cluster, the members' mean or median in original units, or their commonest level."""
        return self.memo.get("centers", self._centers).copy()

    @property
    def territories(self) -> Territories | None:
        """Each cluster's centre and distances in km, or None unless clustered by location."""
        if not self.settings.place:
            return None
        return self.memo.get("territories", lambda: territories_of(self))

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
        centers = centers.rename(columns={n: f"{n} per {by}" for n, by in self.settings.divide_by})
        if self.territories:
            lead["cluster_mean_km"] = self.territories.mean.values
            lead["cluster_longest_km"] = self.territories.longest.values
        centers.columns = names_beside_added(list(centers.columns), list(lead))
        return pd.concat([pd.DataFrame(lead), centers], axis=1)

    @cached_property
    def model(self) -> Model:
        return Model(
            settings=self.settings.without_positions(),
            pipeline=self.matrix.pipeline,
            centers=as_points(self.borders.centers),
            names=self.names,
            start=as_points(start_points(self.matrix, self.settings)),
            training=self.memo.get("training", self._training),
            offsets=() if self.fit.offsets is None else tuple(self.fit.offsets.tolist()),
            row_name=self.row_name,
            tie_order=self.borders.tie_order,
            halves=tuple(map(as_points, self.borders.halves)),
            edited_centers=as_points(self.borders.edited_centers),
            descriptions=self.descriptions if any(self.descriptions) else (),
            actions=self.actions if any(self.actions) else (),
        )

    @property
    def review(self) -> Review:
        """The clusters' stability and whether gaps separate them, as figures and as sentences."""
        inputs = self.matrix, self.settings, np.asarray(self.nearest.labels), self.borders
        return self.memo.get("review", lambda: review_of(*inputs))

    @property
    def verdict(self) -> Level:
        """Whether gaps separate the clusters: "clear", "weak" or "none"."""
        return self.review.verdict.level

    @property
    def stability(self) -> Floats:
        """Each cluster's mean overlap, from 0 to 1, with its match in redrawn samples."""
        return self.review.stability.means.copy()

    def renamed(self, names: Mapping[int, str]) -> Self:
        """The same fit with the analyst's names, keyed by cluster number (from 1)."""
        return replace(self, given_names={**self.given_names, **self._by_label(names)})

    def described(
        self,
        descriptions: Mapping[int, str] | None = None,
        *,
        actions: Mapping[int, str] | None = None,
    ) -> Self:
        """The same fit with the analyst's descriptions and actions, keyed by cluster number."""
        return replace(
            self,
            given_descriptions={**self.given_descriptions, **self._by_label(descriptions or {})},
            given_actions={**self.given_actions, **self._by_label(actions or {})},
        )

    def _by_label(self, texts: Mapping[int, str]) -> dict[int, str]:
        return {
            check_whole("A cluster's number", number, 1, self.k) - 1: str(text).strip()
            for number, text in texts.items()
        }

    def _far_cells(self) -> dict[str, Integers]:
        far, answers, kept = {}, self.columns.answers, self.matrix.screening.kept
        for name, feature in self.columns.features.items():
            if name in self.settings.cap and feature.is_numeric:
                free, capped = (answers(name, None, at).numbers for at in (Stage.LOG, Stage.CAP))
                reach = FAR_CELL * (np.fmax.reduce(capped) - np.fmin.reduce(capped))
                far[name] = np.flatnonzero((abs(free - capped) > reach) & kept)
        return {name: rows for name, rows in far.items() if len(rows)}

    def _centers(self) -> pd.DataFrame:
        labels, weights = self.nearest.labels, self.matrix.weights
        centers: dict[str, object] = {}
        for name, feature in self.columns.features.items():
            values = self.columns.answers(name, None, Stage.CURVE).take(self.matrix.point_rows)
            if name in self.settings.place:  # A mean longitude fails at the date line.
                centers[name] = self.matrix.pipeline.decode(self.fit.centers)[name]
            elif values.levels is None:
                center = self.settings.center_type
                numbers = group_centers(values.numbers, weights, labels, self.k, center)
                centers[name] = dates_from(numbers) if feature.type.kind == "date" else numbers
            else:
                tallies = Groups(labels, weights, self.k).tallies(values)
                commonest = [values.levels[row.argmax()] if row.any() else None for row in tallies]
                if feature.type.kind == "boolean":
                    commonest = pd.array([c and c == "True" for c in commonest], "boolean")
                centers[name] = commonest
        return pd.DataFrame(centers, index=pd.RangeIndex(1, self.k + 1, name="cluster"))
