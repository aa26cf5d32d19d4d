"""Two clusterings of one table, side by side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.model.table_fit import TableFit
from kmeans_core.tables.statistics import adjusted_rand, cross_table
from kmeans_core.wording import counted


@dataclass(frozen=True, eq=False)
class Overlap:
    """Rows that either clustering leaves out are not counted."""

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
