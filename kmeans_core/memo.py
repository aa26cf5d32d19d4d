"""A bounded store of results, for work that is asked for again and again."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Memo:
    """Keeps the `capacity` results that were asked for last. A pickled one comes back empty."""

    def __init__(self, capacity: int = 64) -> None:
        self._results: LRUCache[Hashable, Any] = LRUCache(capacity)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memo"], tuple[float]]:
        return Memo, (self._results.maxsize,)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._results

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The stored result, or else that of `compute`, which runs outside the lock."""
        with self._lock:
            if key in self._results:
                found: T = self._results[key]
                return found
        return self.put(key, compute())

    def put(self, key: Hashable, result: T) -> T:
        with self._lock:
            self._results[key] = result
        return result
