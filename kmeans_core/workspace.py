"""One analyst's table, with the results kept so that no setting is fitted twice."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

from cachetools import LRUCache

from kmeans_core.clustering import PREPARING, Clustering
from kmeans_core.engine import Fit
from kmeans_core.memory import MEMORY_BYTES, Memo, footprint
from kmeans_core.model.borders import edited
from kmeans_core.model.matrix_fit import fit_matrix, in_numbering
from kmeans_core.preprocessing.matrix import Matrix, prepare, select_rows
from kmeans_core.preprocessing.settings import DESCRIBING, Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.table import Table

Key = tuple[Settings, Settings | None]  # those of the matrix, and those of a fit on it


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: Fit
    memo: Memo


class Results:
    """What was used longest ago goes first. The matrix and the fit in use are outside the budget.

    A matrix enters the store after its fits, so no fit stays to keep a dropped matrix alive.
    """

    def __init__(self, table: Table, budget: int) -> None:
        self._table = table
        self._store: LRUCache[Key, tuple[Any, int]] = LRUCache(budget, itemgetter(1))
        self._in_use: tuple[Settings, Matrix] | None = None
        self._handed_out: dict[Key, None] = {}  # Their memos may have grown since.
        self._latest: dict[Key, Fitted] = {}  # one fit, however large
        self._lock = threading.RLock()

    @property
    def budget(self) -> int:
        return int(self._store.maxsize)

    @property
    def bytes(self) -> int:
        """Those within the budget."""
        return int(self._store.currsize)

    def has_matrix(self, preparing: Settings) -> bool:
        in_use = self._in_use
        return bool(in_use and in_use[0] == preparing) or (preparing, None) in self._store

    def matrix(self, preparing: Settings, prepare: Callable[[], Matrix]) -> Matrix:
        with self._lock:
            if self._in_use and self._in_use[0] == preparing:
                return self._in_use[1]
            kept = self._store.pop((preparing, None), None)
            self._put_away()  # first, so that one too large to keep makes way for the next
        matrix: Matrix = kept[0] if kept else prepare()
        with self._lock:
            self._put_away()
            self._in_use = preparing, matrix
        return matrix

    def fitted(self, key: Key, matrix: Matrix, fit: Callable[[], Fit]) -> Fitted:
        with self._lock:
            kept = self._store.get(key, (self._latest.get(key), 0))[0]
            if kept is None:
                self._measure_again()
        fitted: Fitted = kept or Fitted(fit(), Memo())
        with self._lock:
            if kept is None and self.has_matrix(key[0]):
                self.matrix(key[0], lambda: matrix)  # Another thread may have put it away.
                self._put(key, fitted, matrix)
            self._handed_out[key], self._latest = None, {key: fitted}
        return fitted

    def shrink(self, budget: int) -> None:
        """Keep no more than this, the matrix in use included."""
        with self._lock:
            self._put_away()
            while self._store.currsize > budget:
                self._store.popitem()

    def _put_away(self) -> None:
        if self._in_use is None:
            return
        self._measure_again()
        (preparing, matrix), self._in_use, self._latest = self._in_use, None, {}
        self._put((preparing, None), matrix, None)
        if (preparing, None) not in self._store:
            for key in [key for key in self._store if key[0] == preparing]:
                del self._store[key]

    def _measure_again(self) -> None:
        keys, self._handed_out = self._handed_out, {}
        for key in keys:
            if self._in_use and key[0] == self._in_use[0] and key in self._store:
                self._put(key, self._store.pop(key)[0], self._in_use[1])

    def _put(self, key: Key, result: object, matrix: Matrix | None) -> None:
        shared = [self._table, *([matrix, matrix.table, *vars(matrix).values()] if matrix else [])]
        with suppress(ValueError):  # It is larger than the whole budget.
            self._store[key] = result, footprint(result, shared)


class Workspace:
    """Results belong to this table alone, so a new table needs a new workspace."""

    def __init__(self, table: Table, budget: int = MEMORY_BYTES // 2) -> None:
        self.table = table
        self.memo = Memo()  # for what depends on the table alone
        self.results = Results(table, budget)
        self._adopted: Clustering | None = None  # No fit would bring it back, so it always stays.

    @cached_property
    def table_bytes(self) -> int:
        return footprint(self.table)

    def table_under(self, settings: Settings) -> Table:
        """The table whose rows these settings cluster, and whose columns they name."""
        if not settings.makes_columns:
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
            return Clustering(self.table, settings, matrix, self._adopted.fit, self._adopted.memo)
        fitting = part(progress, preparing, 1)

        def fit() -> Fit:
            if settings.edits:  # The k-means under the edits is kept too, so that they are quick.
                plain = self.fitted(replace(settings, edits=()), fitting)
                return edited(plain.fit, matrix, settings)
            if settings.numbering:
                by_size = self.fitted(replace(settings, numbering=()), fitting)
                return in_numbering(by_size.fit, settings)
            return fit_matrix(matrix, settings, fitting)

        kept = self.results.fitted(key, matrix, fit)
        return Clustering(self.table, settings, matrix, kept.fit, memo=kept.memo)

    def adopt(self, clustering: Clustering) -> None:
        """Take a fit of this table that was made elsewhere, in place of making it here."""
        self._adopted = clustering

    def shrink(self, budget: int) -> None:
        """Drop results down to this many bytes. A fit is made again on demand."""
        self.results.shrink(budget)


def fit_settings(settings: Settings) -> Settings:
    """Equal for any two settings that give one k-means, however it is then numbered or edited."""
    return replace(_key(settings)[1], numbering=(), edits=())


def _key(settings: Settings) -> tuple[Settings, Settings]:
    plain = {name: getattr(Settings, name) for name in DESCRIBING}
    return settings.preparing, replace(settings, **plain, center=settings.center_type)
