"""Measuring what results take in memory, and a cache of a fixed number of them."""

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

# One visitor's budget. Half is for earlier results on the open table, a quarter for other tables,
# and a quarter for the results on those.
MEMORY_BYTES = int(float(os.environ.get("KMEANS_WORKBENCH_MEMORY_MB") or 1024) * 1024**2)


def footprint(root: object, beside: Iterable[object] = ()) -> int:
    """The bytes of all that `root` refers to, each object once, but for those `beside` it."""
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
    """Keeps the `capacity` results that were asked for last. A pickled one comes back empty."""

    def __init__(self, capacity: int = 64) -> None:
        self._results: LRUCache[Hashable, Any] = LRUCache(capacity)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memo"], tuple[float]]:
        return Memo, (self._results.maxsize,)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The stored result, or else that of `compute`, which runs outside the lock."""
        with self._lock:
            if key in self._results:
                result: T = self._results[key]
                return result
        result = compute()
        with self._lock:
            self._results[key] = result
        return result
