"""The one result that every page, export and command reads."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kmeans_core.engine.inputs import check_whole
from kmeans_core.errors import InputError
from kmeans_core.memory import Memo
from kmeans_core.model.assignment import assign
from kmeans_core.model.borders import edited, unedited
from kmeans_core.model.matrix_fit import fit_matrix, in_numbering
from kmeans_core.model.model import Model
from kmeans_core.model.refit import FreshFit, fresh_fit, restored_fit
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.matrix import prepare
from kmeans_core.preprocessing.settings import Edit, Settings
from kmeans_core.profiling.peers import PEERS, Peers, nearest_rows
from kmeans_core.profiling.ratings import LevelFinding, Ratings, level_finding, ratings_of
from kmeans_core.profiling.rules import ShortRule, short_rules
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.summary import headline
from kmeans_core.profiling.typing_tool import TypingTool, typing_tool
from kmeans_core.profiling.worth import worth_table
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.statistics import cross_table
from kmeans_core.tables.table import Table, as_table
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

PREPARING = 0.3  # the share of a progress bar that preparing the matrix takes


@dataclass(frozen=True, eq=False)
class Overlap:
    """Two clusterings of one table, side by side. Rows that either leaves out are not counted."""

    table: pd.DataFrame  # counts of shared rows: first clustering down, second across

    @property
    def moved(self) -> int:
        """The number of rows that change cluster, under the best pairing of the clusters."""
        from scipy.optimize import linear_sum_assignment  # slow to import

        shared = self.table.to_numpy()
        return int(shared.sum() - shared[linear_sum_assignment(shared, maximize=True)].sum())


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Segments):
    """The public result of a fit. Most attributes come from `TableFit` and `Segments`."""

    given: pd.DataFrame | None = None  # the caller's DataFrame, whose index and types `rows` keeps

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Every input row, in input order, plus "cluster" (from 1) and the other added columns."""
        return self.placement.rows(self._frame, self.names)

    @property
    def worth(self) -> pd.DataFrame:
        """Each cluster's name, row count and share, its share of each amount, and its outcomes."""
        return worth_table(self)

    @property
    def ratings(self) -> Ratings:
        """The features that share a rating scale, and the rows that gave one answer throughout."""
        return ratings_of(self)

    @property
    def level_finding(self) -> LevelFinding | None:
        """A finding if the clusters largely reflect how high people rate overall, else None."""
        return level_finding(self)

    def rules(self, labels: Iterable[int] | None = None) -> list[ShortRule]:
        """A short rule for each cluster, or for those with these `labels`, counted from 0."""
        wanted = range(self.k) if labels is None else labels
        return short_rules(self, [check_whole("A label", label, 0, self.k - 1) for label in wanted])

    def typing_tool(
        self,
        n: int | None = None,
        *,
        require: Collection[str] | None = None,
        exclude: Collection[str] | None = None,
        progress: Progress = silent,
    ) -> TypingTool:
        """A scorecard that places rows by the best `n` features alone.

        By default `n` is `settings.typing_columns`, or else the fewest that are accurate enough.
        """
        return typing_tool(self, n, require, exclude, progress)

    def peers_of(self, row: int, n: int = PEERS) -> Peers:
        return nearest_rows(self, row, n)

    def peers(self, row: int, n: int = PEERS) -> pd.DataFrame:
        """The `n` rows nearest to the row at position `row`, nearest first, shaped as `rows`."""
        rows = self.peers_of(row, n).rows
        return self.placement.take(rows).rows(self._frame.take(rows), self.names)

    def merged(self, a: int, b: int) -> "Clustering":
        """Merge clusters a and b under the lower number. The last one takes the freed number."""
        return self._edited(Edit("merge", (a, b)))

    def split(self, a: int) -> "Clustering":
        """Split cluster a. The larger part keeps its number, and the other is numbered last."""
        return self._edited(Edit("split", (a,)))

    def compare(self, other: "Clustering") -> Overlap:
        """Cross-tabulate these clusters against another clustering of the same table."""
        before, after = self.placement.labels, other.placement.labels
        if self.settings.roll_up and other.settings.roll_up:
            # A roll-up's ids depend on its date window and filters, so match rows by id.
            ids, other_ids = (pd.Index(fit.table.frame.iloc[:, 0]) for fit in (self, other))
            after = np.append(after, -1)[other_ids.get_indexer(ids)]
        elif len(before) != len(after):
            raise InputError(
                "Only clusterings of the same rows can be compared, but one has "
                f"{counted(len(before), 'row')} and the other {len(after):,}."
            )
        shared = pd.DataFrame(cross_table(before, after).astype(int))
        shared = shared.reindex(range(self.k), columns=range(other.k), fill_value=0)
        shared.index = pd.RangeIndex(1, self.k + 1, name="from")
        shared.columns = pd.RangeIndex(1, other.k + 1, name="to")
        return Overlap(shared)

    def plot(self) -> "Figure":
        """The Cluster page's scatter, as a Plotly figure."""
        from kmeans_core.plots.scatter import scatter

        return scatter(self, show_start=False).figure.update_layout(template="plotly_white")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write slides, a report, a workbook or the rows: .pptx, .html, .xlsx, .csv, .parquet."""
        from kmeans_core.export.formats import save

        save(self, path)

    def _repr_html_(self) -> str:
        from kmeans_core.plots.grids import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        return f"<Clustering: {headline(self)}>"

    def _edited(self, edit: Edit) -> "Clustering":
        """This clustering after an edit. Unedited clusters keep their names and other texts."""
        settings = replace(self.settings, edits=(*self.settings.edits, edit))
        fit = edited(unedited(self.fit), self.matrix, settings)
        to = edit.destinations(self.k)
        names, descriptions, actions = (
            {to[label]: text for label, text in texts.items() if label + 1 not in edit.clusters}
            for texts in (self.given_names, self.given_descriptions, self.given_actions)
        )
        words = names, descriptions, actions
        return Clustering(self.source, settings, self.matrix, fit, Memo(), *words, given=self.given)

    @property
    def warnings(self) -> tuple[str, ...]:
        # A Table carries the reader's warnings itself, but a DataFrame has nowhere to put them.
        return super().warnings + (() if self.given is None else self.source.warnings)

    @property
    def _frame(self) -> pd.DataFrame:
        is_given = self.given is not None and self.table is self.source
        return self.given if is_given else self.table.frame


def cluster_table(
    table: Table | pd.DataFrame, settings: Settings, *, progress: Progress = silent
) -> Clustering:
    """Prepare the table's features and cluster its rows."""
    given = table.copy(deep=False) if isinstance(table, pd.DataFrame) else None
    table = as_table(table)
    matrix = prepare(table, settings, part(progress, 0, PREPARING))
    fit = in_numbering(fit_matrix(matrix, settings, part(progress, PREPARING, 1)), settings)
    return Clustering(table, settings, matrix, edited(fit, matrix, settings), given=given)


def refit(model: Model, table: Table | pd.DataFrame, *, progress: Progress = silent) -> Clustering:
    """Cluster a later table under the model's settings, keeping its clusters' numbers and names."""
    assignment = assign(model, table, part(progress, 0, 0.2))
    clustering = refitted(fresh_fit(assignment, part(progress, 0.2, 1)))
    given = table.copy(deep=False) if isinstance(table, pd.DataFrame) else None
    return replace(clustering, given=given)


def refitted(fresh: FreshFit) -> Clustering:
    return _with_words(fresh.fit, fresh.model, fresh.heirs)


def restore(model: Model, table: Table | pd.DataFrame, progress: Progress = silent) -> Clustering:
    """Rebuild the clustering that made the model from its table, without fitting again."""
    return _with_words(restored_fit(model, table, progress), model, range(model.k))


def _with_words(fit: TableFit, model: Model, labels: Collection[int]) -> Clustering:
    """The fit as a `Clustering`, with the model's names and texts for the clusters in `labels`."""
    clustering = Clustering(fit.source, fit.settings, fit.matrix, fit.fit, fit.memo)
    names, descriptions, actions = (
        {label + 1: text for label, text in enumerate(texts) if label in labels}
        for texts in (model.names, model.descriptions, model.actions)
    )
    typed = {number: name for number, name in names.items() if name != clustering.names[number - 1]}
    return clustering.renamed(typed).described(descriptions, actions=actions)
