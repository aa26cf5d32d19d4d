"""What the writers of rows share: chunks made in parallel, and the bytes behind Arrow's text."""

import threading
from collections.abc import Callable
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.progress import Progress
from kmeans_core.tables.reading.strings import flags, holds, number_texts
from kmeans_core.threads import run_parallel

LONGEST_ID = 1e30
CHUNK_CELLS = 400_000
CHUNK_ROWS = 2_000  # at the least, or a wide table's time would go to the calls for each column


def write_chunks(
    file: IO[bytes], make: Callable[[slice], pa.Buffer], rows: int, columns: int, progress: Progress
) -> None:
    """Write `make` of each range of rows, in order. While one thread writes, the others make."""
    step = max(CHUNK_ROWS, CHUNK_CELLS // columns)
    made: dict[int, pa.Buffer] = {}
    writing, due = threading.Lock(), 0

    def make_and_write(start: int) -> None:
        nonlocal due
        made[start] = make(slice(start, min(rows, start + step)))
        with writing:
            while due in made:
                file.write(made.pop(due))
                due += step

    run_parallel(make_and_write, range(0, rows, step), progress)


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


def _without_exponents(numbers: pa.Array, texts: pa.Array) -> pa.Array:
    """Arrow writes 40000000001 as 4.0000000001e+10, and an id must keep its looks."""
    if numbers.type == pa.float64():
        texts = number_texts(numbers)
    sizes = np.abs(numbers.to_numpy(zero_copy_only=False))
    large = flags(pc.match_substring(texts, "+")) & (sizes < LONGEST_ID)
    digits = map(np.format_float_positional, numbers.filter(large).to_numpy())
    whole = pa.array([text.removesuffix(".") for text in digits], pa.string())
    return pc.replace_with_mask(texts, pa.array(large), whole)


def spelled(values: pa.Array, decimal: str = ".") -> pa.Array:
    """Numbers with all their digits, dates in ISO form, and truth values, as text."""
    texts = values.cast(pa.string())
    if pa.types.is_timestamp(values.type):
        idle = r"(?:\.0+)?([-+]\d{4}|Z)$" if values.type.tz else r"(?: 00:00:00)?(?:\.0+)?()$"
        return pc.replace_substring_regex(texts, idle, r"\1", max_replacements=1)
    if pa.types.is_floating(values.type) and holds(texts, "+"):
        texts = _without_exponents(values, texts)
    fractional = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    return pc.replace_substring(texts, ".", decimal) if fractional and decimal != "." else texts
