"""One analyst's table, with the results kept so that no setting is fitted twice."""

from dataclasses import replace

from kmeans_core.clustering.clustering import PREPARING, Clustering
from kmeans_core.clustering.fitting import fit_matrix
from kmeans_core.clustering.naming import successors
from kmeans_core.memo import Memo
from kmeans_core.preprocessing.matrix import Matrix, prepare
from kmeans_core.progress import Progress, part, silent
from kmeans_core.settings import DESCRIBING, Settings
from kmeans_core.tables.table import Table

BUDGET_BYTES = 1024**3  # half for matrices, half for fits
FIT_BYTES_A_ROW = 48


class Workspace:
    """Results belong to this table alone, so a new table needs a new workspace."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.memo = Memo()  # for what depends on the table alone
        rows, columns = table.frame.shape
        share = BUDGET_BYTES // 2 // max(1, rows)
        self._matrices = Memo(min(4, max(1, share // (8 * (columns + 4)))))
        self._fit_capacity = min(64, max(2, share // FIT_BYTES_A_ROW // 2))
        self._named: Clustering | None = None
        self._current: Clustering | None = None

    def matrix(self, settings: Settings, progress: Progress = silent) -> Matrix:
        return self._entry(settings, progress)[0]

    def fitted(self, settings: Settings, progress: Progress = silent) -> Clustering:
        """What `cluster_table` gives for these settings, fitted at most once while it is kept."""
        preparing = 0 if settings.preparing in self._matrices else PREPARING
        matrix, fits = self._entry(settings, part(progress, 0, preparing))
        fitting = part(progress, preparing, 1)
        fit, memo = fits.get(
            _fit_key(settings), lambda: (fit_matrix(matrix, settings, fitting), Memo())
        )
        return Clustering(self.table, settings, matrix, fit, memo=memo)

    def clustering(self, settings: Settings, progress: Progress = silent) -> Clustering:
        """The fit to show, under the names that the analyst gave to its clusters' forerunners."""
        current = self._current
        if current is None or current.settings != settings:
            current = self.fitted(settings, progress)
            if named := self._named:
                heirs = successors(named.placement.labels, current.placement.labels)
                names = {
                    heirs[old]: name for old, name in named.given_names.items() if old in heirs
                }
                current = replace(current, given_names=names)
            self._current = current
        return current

    def rename(self, settings: Settings, number: int, name: str) -> None:
        """Name a cluster, counted from 1. An empty name brings the generated one back."""
        self._named = self._current = self.clustering(settings).renamed({number: name})

    def adopt(self, clustering: Clustering) -> None:
        """Take a clustering of this table that was made elsewhere, names included."""
        fits = Memo(self._fit_capacity)
        fits.put(_fit_key(clustering.settings), (clustering.fit, clustering.memo))
        self._matrices.put(clustering.settings.preparing, (clustering.matrix, fits))
        self._named = self._current = clustering

    def inherit_names(self, earlier: "Workspace") -> None:
        """Take the names that were given on an earlier reading of the same rows."""
        if len(earlier.table.frame) == len(self.table.frame):
            self._named = earlier._named

    def _entry(self, settings: Settings, progress: Progress) -> tuple[Matrix, Memo]:
        entry = self._matrices.get(
            settings.preparing,
            lambda: (prepare(self.table, settings, progress), Memo(self._fit_capacity)),
        )
        settings.check(entry[0].table)
        return entry


def _fit_key(settings: Settings) -> Settings:
    plain = {name: getattr(Settings, name) for name in DESCRIBING}
    return replace(settings, **plain, center=settings.center_type)
