"""One analyst's table, with a cache of its matrices and fits, so that nothing is fitted twice."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from kmeans_core.clustering import PREPARING, Clustering
from kmeans_core.engine import Fit
from kmeans_core.memory import MEMORY_BYTES, Memo, footprint
from kmeans_core.model.borders import edited
from kmeans_core.model.matrix_fit import fit_matrix, in_numbering
from kmeans_core.preprocessing.matrix import Matrix, prepare, select_rows
from kmeans_core.preprocessing.settings import DESCRIBING, Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.table import Table

T = TypeVar("T")


class Key(NamedTuple):
    """A cache key: the `preparing` settings identify a matrix, and `fitting` a fit on it."""

    preparing: Settings
    fitting: Settings | None = None


@dataclass(eq=False)
class Entry:
    result: Any  # a `Matrix`, or a `Clustering`
    size: int | None = None  # in bytes; reset to None on each use, as the memo may have grown


class Workspace:
    """The cached results belong to this table alone, so a new table needs a new workspace.

    They stay within `budget` bytes, not counting the matrix and the fit in use. The least recently
    used result is evicted first.
    """

    def __init__(self, table: Table, budget: int = MEMORY_BYTES // 2) -> None:
        self.table, self.budget = table, budget
        self.memo = Memo()  # for what depends on the table alone
        # A clustering made elsewhere, which is used instead of fitting when the settings match.
        self.adopted: Clustering | None = None
        self._cache: dict[Key, Entry] = {}  # ordered from least to most recently used
        self._lock = threading.Lock()

    @cached_property
    def table_bytes(self) -> int:
        return footprint(self.table)

    def table_under(self, settings: Settings) -> Table:
        """The table whose rows these settings cluster, and whose columns they name."""
        if settings.roll_up is None and not settings.ages:
            return self.table
        key = (
            settings.roll_up,
            settings.ages,
            settings.filters,
            settings.bring_back,
            settings.missing_codes,
        )
        every_row = replace(settings, set_aside=())
        return self.memo.get(key, lambda: select_rows(self.table, every_row)[1].table)

    def has_matrix(self, settings: Settings) -> bool:
        return Key(settings.preparing) in self._cache

    def matrix(self, settings: Settings, progress: Progress = silent) -> Matrix:
        def prepared() -> Matrix:
            self.shrink(self.budget)  # Evict first, to make room for the new matrix.
            if self.adopted and self.adopted.settings.preparing == settings.preparing:
                return self.adopted.matrix
            return prepare(self.table, settings, progress)

        matrix = self._cached(Key(settings.preparing), prepared)
        settings.check(matrix.table)
        return matrix

    def fitted(self, settings: Settings, progress: Progress = silent) -> Clustering:
        """What `cluster_table` gives for these settings, from the cache if it is there."""
        key = _fit_key(settings)
        preparing_share = 0 if self.has_matrix(settings) else PREPARING
        matrix = self.matrix(settings, part(progress, 0, preparing_share))

        def fit() -> Clustering:
            fitting = part(progress, preparing_share, 1)
            return Clustering(self.table, settings, matrix, self._fit(matrix, settings, fitting))

        if self.adopted and _fit_key(self.adopted.settings) == key:
            known = self.adopted
        else:
            known = self._cached(key, fit)
        return Clustering(self.table, settings, matrix, known.fit, known.memo)

    def _fit(self, matrix: Matrix, settings: Settings, progress: Progress) -> Fit:
        """Fit k-means. The fit before edits and renumbering is cached, so those are quick."""
        if settings.edits:
            return edited(self.fitted(replace(settings, edits=()), progress).fit, matrix, settings)
        if settings.numbering:
            by_size = self.fitted(replace(settings, numbering=()), progress)
            return in_numbering(by_size.fit, settings)
        return fit_matrix(matrix, settings, progress)

    def _cached(self, key: Key, compute: Callable[[], T]) -> T:
        with self._lock:
            entry = self._cache.get(key)
        result: T = entry.result if entry else compute()
        with self._lock:
            self._cache.pop(key, None)
            self._cache[key] = Entry(result)
            # A matrix counts as used after its fits, so that they are dropped before it is.
            if key.fitting and (matrix := self._cache.pop(Key(key.preparing), None)):
                self._cache[Key(key.preparing)] = matrix
        if key.fitting and entry is None:
            self.shrink(self.budget, in_use=2)  # this fit and its matrix
        return result

    def shrink(self, budget: int, in_use: int = 0) -> int:
        """Keep the last `in_use` results and up to `budget` bytes of others; return the bytes."""
        with self._lock:
            latest_first = list(reversed(self._cache.items()))
            kept, kept_bytes = {entry.result for _, entry in latest_first[:in_use]}, 0
            for key, entry in latest_first[in_use:]:
                entry.size = entry.size or self._size(entry.result)
                # A fit whose matrix was evicted would keep that matrix alive, uncounted.
                has_lost_matrix = key.fitting and entry.result.matrix not in kept
                if has_lost_matrix or kept_bytes + entry.size > budget:
                    del self._cache[key]
                else:
                    kept.add(entry.result)
                    kept_bytes += entry.size
        return kept_bytes

    def _size(self, result: Matrix | Clustering) -> int:
        """The bytes of a matrix excluding the table, or of a fit excluding table and matrix."""
        if isinstance(result, Matrix):
            return footprint(result, [self.table])
        shared = [self.table, result.table, result.matrix, *vars(result.matrix).values()]
        return footprint((result.fit, result.memo), shared)


def fit_settings(settings: Settings) -> Settings:
    """The settings that decide the k-means fit, with `DESCRIBING`, numbering and edits reset."""
    return replace(_without_describing(settings), numbering=(), edits=())


def _fit_key(settings: Settings) -> Key:
    return Key(settings.preparing, _without_describing(settings))


def _without_describing(settings: Settings) -> Settings:
    defaults = {name: getattr(Settings, name) for name in DESCRIBING}
    return replace(settings, **defaults, center=settings.center_type)
