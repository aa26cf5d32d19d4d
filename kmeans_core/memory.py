"""Measuring the memory that results use, and a small LRU cache for them."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from cachetools import LRUCache

# One visitor's memory budget. Half is for earlier results on the open table, a quarter for other
# tables, and a quarter for those tables' results.
MEMORY_BYTES = int(float(os.environ.get("KMEANS_WORKBENCH_MEMORY_MB") or 1024) * 1024**2)


def footprint(root: object, beside: Iterable[object] = ()) -> int:
    """The bytes of all objects reachable from `root`, each counted once, excluding `beside`."""
    seen, waiting, total = {id(shared) for shared in beside}, [root], 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray):
            if isinstance(item.base, np.ndarray):  # A view keeps the whole of its array alive.
                waiting.append(item.base)
            else:
                total += item.nbytes
        elif isinstance(item, pd.DataFrame | pd.Series):
            total += int(np.sum(item.memory_usage()))
        elif isinstance(item, pa.Table | pa.ChunkedArray | pa.Array):
            total += item.get_total_buffer_size()
        else:
            total += sys.getsizeof(item)
            waiting += gc.get_referents(item)
    return total


T = TypeVar("T")


class Memo:
    """A thread-safe LRU cache of `capacity` results. Pickling it drops the results."""

    def __init__(self, capacity: int = 64) -> None:
        self._results: LRUCache[Hashable, Any] = LRUCache(capacity)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memo"], tuple[float]]:
        return Memo, (self._results.maxsize,)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The cached result for `key`, or else the result of `compute`, run outside the lock."""
        with self._lock:
            if key in self._results:
                result: T = self._results[key]
                return result
        result = compute()
        with self._lock:
            self._results[key] = result
        return result
