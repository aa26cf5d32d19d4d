"""One analyst's table, with the results kept so that no setting is fitted twice."""

from dataclasses import replace

from kmeans_core.budget import MEMORY_BYTES
from kmeans_core.clustering.clustering import PREPARING, Clustering
from kmeans_core.clustering.fitting import fit_matrix
from kmeans_core.clustering.given_names import GivenNames
from kmeans_core.clustering.numbering import in_numbering
from kmeans_core.clustering.results import Key, Results
from kmeans_core.memo import Memo
from kmeans_core.preprocessing.matrix import Matrix, prepare, select_rows
from kmeans_core.progress import Progress, part, silent
from kmeans_core.settings import DESCRIBING, Settings
from kmeans_core.tables.table import Table


class Workspace:
    """Results belong to this table alone, so a new table needs a new workspace."""

    def __init__(self, table: Table, budget: int = MEMORY_BYTES // 2) -> None:
        self.table = table
        self.memo = Memo()  # for what depends on the table alone
        self.results = Results(table, budget)
        self._names = GivenNames()
        self._adopted: Clustering | None = None  # No fit would bring it back, so it always stays.
        self._current: Clustering | None = None

    def table_under(self, settings: Settings) -> Table:
        """The table whose rows these settings cluster, and whose columns they name."""
        if settings.roll_up is None:
            return self.table
        key = settings.roll_up, settings.filters, settings.bring_back
        own = replace(settings, set_aside=())
        return self.memo.get(key, lambda: select_rows(self.table, own)[1].table)

    def matrix(self, settings: Settings, progress: Progress = silent) -> Matrix:
        def prepared() -> Matrix:
            if self._adopted and self._adopted.settings.preparing == settings.preparing:
                return self._adopted.matrix
            return prepare(self.table, settings, progress)

        matrix = self.results.matrix(settings.preparing, prepared)
        settings.check(matrix.table)
        return matrix

    def fitted(self, settings: Settings, progress: Progress = silent) -> Clustering:
        """What `cluster_table` gives for these settings, fitted at most once while it is kept."""
        key = _key(settings)
        preparing = 0 if self.results.has_matrix(key[0]) else PREPARING
        matrix = self.matrix(settings, part(progress, 0, preparing))
        if self._adopted and _key(self._adopted.settings) == key:
            return replace(self._adopted, settings=settings, given_names={})
        fitting = part(progress, preparing, 1)
        kept = self.results.fitted(
            key, matrix, lambda: in_numbering(fit_matrix(matrix, settings, fitting), settings)
        )
        return Clustering(self.table, settings, matrix, kept.fit, memo=kept.memo)

    def clustering(self, settings: Settings, progress: Progress = silent) -> Clustering:
        """The fit to show, under the names that the analyst gave to its clusters' forerunners."""
        current = self._current
        if current is None or current.settings != settings:
            current = self._current = None  # Its matrix may have to make way.
            current = self.fitted(settings, progress)
            current = self._current = replace(current, given_names=self._names.passed_to(current))
        return current

    def rename(self, settings: Settings, number: int, name: str) -> None:
        """Name a cluster, counted from 1. An empty name brings the generated one back."""
        clustering = self.clustering(settings)
        self._names = self._names.plus(clustering, {number - 1: name.strip()})
        self._current = clustering.renamed({number: name})

    def adopt(self, clustering: Clustering) -> None:
        """Take a clustering of this table that was made elsewhere, names included."""
        self._adopted = self._current = clustering
        self._names = self._names.plus(clustering, clustering.given_names)

    def inherit_names(self, earlier: "Workspace") -> None:
        """Take the names that were given on an earlier reading of the same rows."""
        self._names = earlier._names

    def shrink(self, budget: int) -> None:
        """Drop results down to this many bytes. Names stay, and a fit is made again on demand."""
        self._current = None
        self.results.shrink(budget)


def _key(settings: Settings) -> Key:
    plain = {name: getattr(Settings, name) for name in DESCRIBING}
    return settings.preparing, replace(settings, **plain, center=settings.center_type)
