"""What the writers of rows share: chunks made in parallel, and the bytes behind Arrow's text."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.engine.threads import free_threads, run_parallel
from kmeans_core.progress import Progress

CHUNK_CELLS = 250_000
CHUNK_ROWS = 2_000  # at the least, or a wide table's time would go to the calls for each column


def in_chunks(
    make: Callable[[slice], pa.Buffer], rows: int, columns: int, progress: Progress
) -> Iterator[pa.Buffer]:
    """`make` of each range of rows, in order. Only a few chunks a thread are held at once."""
    step = max(CHUNK_ROWS, CHUNK_CELLS // columns)
    ranges = [slice(start, min(rows, start + step)) for start in range(0, rows, step)]
    together = 4 * free_threads()
    for first in range(0, len(ranges), together):
        progress(first / len(ranges))
        yield from run_parallel(make, ranges[first : first + together])


def as_array(values: pd.Series | pa.Array | pa.ChunkedArray) -> pa.Array:
    """One unbroken array, with text of any layout as `pa.string()`."""
    if isinstance(values, pd.Series):
        values = pa.array(values.astype("str") if values.dtype == object else values)
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (pa.large_string(), pa.string_view()):
        return values.cast(pa.string())
    return values


def spelled(values: pa.Array, decimal: str = ".") -> pa.Array:
    """Numbers with all their digits, dates in ISO form, and truth values, as text."""
    texts = values.cast(pa.string())
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    fractional = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    return pc.replace_substring(texts, ".", decimal) if fractional and decimal != "." else texts


def text_bytes(texts: pa.Array) -> pa.Buffer:
    """The texts end to end, without a copy."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return pa.py_buffer(b"")
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return data[int(bounds[0]) : int(bounds[-1])]


def holds(texts: pa.Array, characters: str) -> bool:
    """False if none of the characters occurs. Far quicker than a pattern run on each text."""
    data = bytes(text_bytes(texts))
    return any(character.encode() in data for character in characters)
