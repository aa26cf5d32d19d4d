"""The one result that every page, export and command reads."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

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
from kmeans_core.profiling.members import PEERS
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.summary import headline
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.statistics import adjusted_rand, cross_table
from kmeans_core.tables.table import Table, as_table
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

PREPARING = 0.3  # its share of the progress


@dataclass(frozen=True, eq=False)
class Overlap:
    """Two clusterings of one table, side by side. Rows that either leaves out are not counted."""

    table: pd.DataFrame  # the rows that the first's clusters (down) share with the second's

    @classmethod
    def of(cls, first: TableFit, second: TableFit) -> "Overlap":
        before, after = first.placement.labels, second.placement.labels
        if (ids := _ids(first)) is not None and (other_ids := _ids(second)) is not None:
            after = np.append(after, -1)[other_ids.get_indexer(ids)]
        elif len(before) != len(after):
            raise InputError(
                "Only clusterings of the same rows can be compared, but one has "
                f"{counted(len(before), 'row')} and the other {len(after):,}."
            )
        shared = pd.DataFrame(cross_table(before, after).astype(int))
        shared = shared.reindex(range(first.k), columns=range(second.k), fill_value=0)
        shared.index = pd.RangeIndex(1, first.k + 1, name="from")
        shared.columns = pd.RangeIndex(1, second.k + 1, name="to")
        return cls(shared)

    @property
    def moved(self) -> int:
        """The rows that change cluster, once the clusters are paired for the most that stay."""
        from scipy.optimize import linear_sum_assignment  # slow to import

        shared = self.table.to_numpy()
        return int(shared.sum() - shared[linear_sum_assignment(shared, maximize=True)].sum())

    @property
    def agreement(self) -> float:
        """The adjusted Rand index: 1 for the same groups, 0 for chance."""
        return adjusted_rand(self.table.to_numpy(float))


def _ids(fit: TableFit) -> pd.Index | None:
    """Those of a rolled-up log, whose rows come and go with its window and its filters."""
    roll_up = fit.settings.roll_up
    return None if roll_up is None else pd.Index(fit.table.frame.iloc[:, 0])


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Segments):
    """The public face of a fit. `TableFit` and `Segments` hold what it inherits."""

    given: pd.DataFrame | None = None  # the caller's own, whose index and types `rows` keeps

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Every input row, in input order, plus "cluster" (from 1) and the other added columns."""
        return self.placement.rows(self._frame, self.names)

    def peers(self, row: int, n: int = PEERS) -> pd.DataFrame:
        """The `n` other rows nearest to the one at this position, nearest first, as in `rows`."""
        rows = self.peers_of(row, n).rows
        return self.placement.take(rows).rows(self._frame.take(rows), self.names)

    def merged(self, a: int, b: int) -> "Clustering":
        """With two clusters as one, under the lower number. The last cluster takes the other."""
        return self._edited(Edit("merge", (a, b)))

    def split(self, a: int) -> "Clustering":
        """With one cluster in two. Its larger half keeps the number, and the other comes last."""
        return self._edited(Edit("split", (a,)))

    def compare(self, other: "Clustering") -> Overlap:
        """How this one's clusters share their rows with those of another, of the same table."""
        return Overlap.of(self, other)

    def plot(self) -> "Figure":
        """The Cluster page's scatter, as a Plotly figure."""
        from kmeans_core.plots.scatter import scatter

        return scatter(self, show_start=False).figure.update_layout(template="plotly_white")

    def save(self, path: str | os.PathLike[str]) -> None:
        """As slides, a report, a workbook or the rows: .pptx, .html, .xlsx, .csv or .parquet."""
        from kmeans_core.export.formats import save

        save(self, path)

    def _repr_html_(self) -> str:
        from kmeans_core.plots.grids import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        return f"<Clustering: {headline(self)}>"

    def _edited(self, edit: Edit) -> "Clustering":
        """The analyst's words stay with the clusters that the edit leaves alone."""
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
        # A Table's own warnings are at hand beside it, but a DataFrame has nowhere to carry them.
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
    """The clustering that made the model, from its table and without a fit."""
    return _with_words(restored_fit(model, table, progress), model, range(model.k))


def _with_words(fit: TableFit, model: Model, labels: Collection[int]) -> Clustering:
    """These clusters take the model's names, descriptions and actions."""
    clustering = Clustering(fit.source, fit.settings, fit.matrix, fit.fit, fit.memo)
    names, descriptions, actions = (
        {label + 1: text for label, text in enumerate(texts) if label in labels}
        for texts in (model.names, model.descriptions, model.actions)
    )
    given = {number: name for number, name in names.items() if name != clustering.names[number - 1]}
    return clustering.renamed(given).described(descriptions, actions=actions)
