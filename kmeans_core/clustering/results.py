"""A table's matrices and fits, kept within a budget of real bytes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from cachetools import LRUCache

from kmeans_core.engine import Fit
from kmeans_core.footprint import footprint
from kmeans_core.memo import Memo
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.settings import Settings
from kmeans_core.tables.table import Table

Key = tuple[Settings, Settings | None]  # those of the matrix, and those of a fit on it


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: Fit
    memo: Memo


class Results:
    """What was used longest ago goes first. The matrix in use is outside the budget.

    A matrix enters the store after its fits, so no fit stays to keep a dropped matrix alive.
    """

    def __init__(self, table: Table, budget: int) -> None:
        self._table = table
        self._store: LRUCache[Key, tuple[Any, int]] = LRUCache(budget, itemgetter(1))
        self._in_use: tuple[Settings, Matrix] | None = None
        self._handed_out: dict[Key, None] = {}  # Their memos may have grown since.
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
            kept = self._store.get(key)
            if kept is None:
                self._measure_again()
        fitted: Fitted = kept[0] if kept else Fitted(fit(), Memo())
        with self._lock:
            if kept is None and self.has_matrix(key[0]):
                self.matrix(key[0], lambda: matrix)  # Another thread may have put it away.
                self._put(key, fitted, matrix)
            self._handed_out[key] = None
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
        (preparing, matrix), self._in_use = self._in_use, None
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
