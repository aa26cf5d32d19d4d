"""How much memory an object holds on to."""

import gc
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd
import pyarrow as pa


def footprint(root: object, beside: Iterable[object] = ()) -> int:
    """The bytes of all that `root` refers to, each object once, but for those `beside` it."""
    seen, waiting, total = {id(shared) for shared in beside}, [root], 0
    while waiting:
        found = waiting.pop()
        if id(found) in seen or isinstance(found, type | ModuleType | FunctionType):
            continue
        seen.add(id(found))
        if isinstance(found, np.ndarray):
            if isinstance(found.base, np.ndarray):  # A view keeps the whole of its array alive.
                waiting.append(found.base)
            else:
                total += found.nbytes
        elif isinstance(found, pd.DataFrame | pd.Series):
            total += int(np.sum(found.memory_usage()))
        elif isinstance(found, pa.Table | pa.ChunkedArray | pa.Array):
            total += found.get_total_buffer_size()
        else:
            total += sys.getsizeof(found)
            waiting += gc.get_referents(found)
    return total
