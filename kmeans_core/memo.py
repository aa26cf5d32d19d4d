"""A bounded store of results, for work that is asked for again and again."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Keeps the `capacity` results that were asked for last."""

    def __init__(self, capacity: int = 64) -> None:
        self._capacity = capacity
        self._results: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._results

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The stored result, or else that of `compute`, which runs outside the lock."""
        try:
            result: T = self._results[key]
        except KeyError:
            result = compute()
        return self.put(key, result)

    def put(self, key: Hashable, result: T) -> T:
        with self._lock:
            self._results.pop(key, None)
            self._results[key] = result
            if len(self._results) > self._capacity:
                del self._results[next(iter(self._results))]
        return result
