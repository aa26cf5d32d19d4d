"""A fit's clusters as the analyst knows them: named, profiled and judged."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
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
from kmeans_core.profiling.members import PEERS, Peers, far_cells, nearest_rows
from kmeans_core.profiling.names import DefaultName, default_names
from kmeans_core.profiling.profiles import Groups, profiles, strongest
from kmeans_core.profiling.rules import RuleFinder, ShortRule
from kmeans_core.profiling.summary import LevelFinding, Ratings, level_finding, ratings_of
from kmeans_core.profiling.typing_tool import TypingTool, typing_tool
from kmeans_core.profiling.worth import Worth, worth_of
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.review import Review, review_of
from kmeans_core.selection.verdict import Level
from kmeans_core.tables.statistics import Floats, Integers, group_centers, group_tallies
from kmeans_core.tables.values import dates_from
from kmeans_core.wording import singular

RULE_FEATURES = 60  # Of more, only those that mark some cluster most are tried in a rule.


@dataclass(frozen=True, eq=False)
class Segments(TableFit):
    given_names: Mapping[int, str] = field(default_factory=dict)  # by label, counted from 0
    given_descriptions: Mapping[int, str] = field(default_factory=dict)
    given_actions: Mapping[int, str] = field(default_factory=dict)

    @property
    def columns(self) -> ProfiledColumns:
        """The columns in the analyst's words. Whatever shows a column takes it from here."""
        matrix, settings = self.matrix, self.settings
        return matrix.memo.get(
            ("columns", ProfiledColumns.key(settings)),
            lambda: ProfiledColumns(matrix.table, matrix.pipeline, settings),
        )

    @property
    def worded(self) -> Memo:
        """As `memo`, for what depends on the columns' words too."""
        return self.memo.get(("worded", ProfiledColumns.key(self.settings)), Memo)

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
        """A cluster as a sentence calls it."""
        return f"“{self.names[label]}”"

    @property
    def far_cells(self) -> dict[str, Integers]:
        """By capped feature, the rows whose values lie so far out that they look like mistakes."""
        return self.matrix.memo.get("far cells", lambda: far_cells(self))

    @property
    def medians(self) -> Collection[str]:
        """The columns that profiles sum up by their medians rather than their means."""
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
        return self.worded.get("names", lambda: default_names(self))

    @cached_property
    def names(self) -> tuple[str, ...]:
        defaults = enumerate(self.default_names)
        return tuple(self.given_names.get(label) or name.text for label, name in defaults)

    @property
    def descriptions(self) -> tuple[str, ...]:
        """The analyst's line on each cluster, or "" where there is none."""
        return tuple(self.given_descriptions.get(label, "") for label in range(self.k))

    @property
    def actions(self) -> tuple[str, ...]:
        """What the analyst would do about each cluster, or "" where they have not said."""
        return tuple(self.given_actions.get(label, "") for label in range(self.k))

    @property
    def titles(self) -> tuple[str, ...]:
        """Each cluster's number and name, as charts and tables head it."""
        return tuple(f"{number} · {name}" for number, name in enumerate(self.names, 1))

    def rules(self, labels: Iterable[int] | None = None) -> list[ShortRule]:
        """A short rule for each cluster, or for those with these `labels`, counted from 0."""
        finder = self.worded.get("rules", self._rule_finder)
        wanted = range(self.k) if labels is None else labels
        return finder.rules([check_whole("A label", label, 0, self.k - 1) for label in wanted])

    def typing_tool(
        self,
        n: int | None = None,
        *,
        require: Collection[str] | None = None,
        exclude: Collection[str] | None = None,
        progress: Progress = silent,
    ) -> TypingTool:
        """Places rows by the best `n` features alone; by default, the fewest that do as well."""
        return typing_tool(self, n, require, exclude, progress)

    def peers_of(self, row: int, n: int = PEERS) -> Peers:
        return nearest_rows(self, row, n)

    @cached_property
    def valuation(self) -> Worth:
        return worth_of(self)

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
    def territories(self) -> Territories | None:
        """Each cluster's centre and reach, if they were made by place."""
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
        start = start_points(self.matrix, self.settings)
        return Model(
            self.settings.without_positions(),
            self.matrix.pipeline,
            as_points(self.borders.centers),
            self.names,
            as_points(start),
            self.memo.get("training", self._training),
            () if self.fit.offsets is None else tuple(self.fit.offsets.tolist()),
            row_name=self.row_name,
            tie_order=self.borders.tie_order,
            halves=tuple(map(as_points, self.borders.halves)),
            edited_centers=as_points(self.borders.edited_centers),
            descriptions=self.descriptions if any(self.descriptions) else (),
            actions=self.actions if any(self.actions) else (),
        )

    @property
    def review(self) -> Review:
        """Whether the split repeats and whether gaps separate it, in full and in words."""
        given = self.matrix, self.settings, np.asarray(self.nearest.labels), self.borders
        return self.memo.get("review", lambda: review_of(*given))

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
        return self.matrix.memo.get(("ratings", self.row_name), lambda: ratings_of(self))

    @property
    def level_finding(self) -> LevelFinding | None:
        """Set if the clusters largely reflect how high people rate everything."""
        return level_finding(self)

    def renamed(self, names: Mapping[int, str]) -> Self:
        """The same fit with the analyst's names, keyed by cluster number (from 1)."""
        return replace(self, given_names={**self.given_names, **self._by_label(names)})

    def described(
        self,
        descriptions: Mapping[int, str] | None = None,
        *,
        actions: Mapping[int, str] | None = None,
    ) -> Self:
        """The same fit with a line on each cluster and what to do about it, keyed as names are."""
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

    def _rule_finder(self) -> RuleFinder:
        names = self.columns.shown_features
        if len(names) > RULE_FEATURES:
            marking = strongest(profiles(self), range(self.k), RULE_FEATURES // 3)
            tried = {line.column for lines in marking for line in lines}
            names = [name for name in names if name in tried]
        return RuleFinder(self, self.columns, names)

    def _centers(self) -> pd.DataFrame:
        labels, weights = self.nearest.labels, self.matrix.weights
        centers: dict[str, object] = {}
        for feature in self.matrix.pipeline.features:
            values = self.columns.answers(feature.name, None, Stage.CURVE)
            values = values.take(self.matrix.point_rows)
            if feature.name in self.settings.place:  # A mean longitude fails at the date line.
                centers[feature.name] = self.matrix.pipeline.decode(self.fit.centers)[feature.name]
            elif values.levels is None:
                center, is_date = self.settings.center_type, feature.type.kind == "date"
                numbers = group_centers(values.numbers, weights, labels, self.k, center)
                centers[feature.name] = dates_from(numbers) if is_date else numbers
            else:
                tallies = group_tallies(values.numbers, weights, labels, self.k, len(values.levels))
                commonest = [values.levels[row.argmax()] if row.any() else None for row in tallies]
                if feature.type.kind == "boolean":
                    commonest = pd.array([c and c == "True" for c in commonest], "boolean")
                centers[feature.name] = commonest
        return pd.DataFrame(centers, index=pd.RangeIndex(1, self.k + 1, name="cluster"))
