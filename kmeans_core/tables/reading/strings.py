"""Vectorised operations on columns of Arrow strings, and the result of typing one column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.table import ColumnType

SPACES = " \u00a0\u2007\u2009\u202f\u3000"
PADDING = SPACES + "\t\r\n\0\x1a\u200b\ufeff"
SAMPLE = 400
LONG_COLUMN = 1 << 15  # Past this many cells, a pass over a whole column is worth avoiding.

# How people and programs write "no value" among numbers, dates or true/false.
MISSING = (
    r"(?i)^(?:[-–—−_.…?:*/]+|#?n\.?[/ ]?[ad]\.?|<na>|-?nan|nat|null|#null!|\(null\)|\\n|none|nil"
    r"|missing|\((?:blank|x|na)\)|\.[a-z]|: [a-z]{1,3}|not (?:available|applicable)"
    r"|no data|k\. ?a\.|#nv)$"
)
# Failed calculations. They do not make a column text, but each is reported.
FAILED = r"(?i)^(?:[-+−]?(?:inf|infinity|∞)|#[\pL/0_]+[!?]|#{3,}|err:\d+)$"


@dataclass(frozen=True)
class Conventions:
    """How to read the cells that could be read two ways."""

    decimal: str = "."
    day_first: bool = False
    decimal_forced: bool = False  # The user set the decimal mark, so it is not inferred.
    # For a model that stored no unit or offset: apply no duration, bound, percent format or zone.
    literal: bool = False


@dataclass
class TypedColumn:
    """One column read as one type. Each note or warning continues the phrase `Column “x” …`."""

    values: pa.Array  # null where missing
    type: ColumnType
    proven: bool = False  # The cells themselves show the decimal mark or the day order.
    # If not `proven`: a cell that would mean something else under the other convention.
    ambiguous: str = ""
    unsure: bool = False  # Nothing else in the file settles the convention either.
    # The positions of cells that hold something, but nothing of this type.
    unreadable: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    markers: list[str] = field(default_factory=list)  # such as NA, which were read as missing
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def as_array(values: pd.Series | pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array, with any kind of Arrow string cast to `pa.string()`."""
    if isinstance(values, pd.Series):
        values = pa.array(values.astype("str") if values.dtype == object else values)
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (pa.large_string(), pa.string_view()):
        return values.cast(pa.string())
    return values


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(cells, pattern))


def as_mask(mask: pa.Array) -> np.ndarray:
    """An Arrow mask for NumPy, false where null."""
    filled = mask.fill_null(False) if mask.null_count else mask
    return np.asarray(filled.to_numpy(zero_copy_only=False))


def as_floats(numbers: pa.Array) -> np.ndarray:
    """Arrow numbers, or their digits, for NumPy: NaN where null."""
    return np.asarray(numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def null_unless(cells: pa.Array, keep: np.ndarray) -> pa.Array:
    """The same cells, null where `keep` is false."""
    return cells if keep.all() else pc.if_else(pa.array(keep), cells, pa.scalar(None, cells.type))


def _chunks(cells: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    return [chunk for chunk in getattr(cells, "chunks", [cells]) if len(chunk)]


def _offsets(texts: pa.Array) -> np.ndarray:
    """The byte offset at which each text begins, followed by the end of the last."""
    width = np.dtype(np.int64 if texts.type == pa.large_string() else np.int32)
    return np.frombuffer(texts.buffers()[1], width, len(texts) + 1, width.itemsize * texts.offset)


def text_bytes(texts: pa.Array) -> pa.Buffer:
    """The texts end to end, without a copy."""
    data = texts.buffers()[2]
    if not len(texts) or data is None:
        return pa.py_buffer(b"")
    bounds = _offsets(texts)
    return data[int(bounds[0]) : int(bounds[-1])]


def stays_below(texts: pa.Array | pa.ChunkedArray, byte: int = 128) -> bool:
    """Whether every byte is lower than this one. By default, whether the texts are ASCII."""
    pieces = (np.frombuffer(text_bytes(chunk), np.uint8) for chunk in _chunks(texts))
    return all(piece.max(initial=0) < byte for piece in pieces)


def contains_any(texts: pa.Array, characters: str) -> bool:
    """Whether the texts' bytes hold any of the characters. Far quicker than a regex per text."""
    data = bytes(text_bytes(texts))
    return any(character.encode() in data for character in characters)


def groups_by_pattern(
    texts: pa.Array, patterns: Sequence[str]
) -> Iterator[tuple[np.ndarray, dict[str, pa.Array]]]:
    """Yield each pattern's named groups, with the positions of the texts that match it first."""
    left = np.arange(len(texts))
    for pattern in patterns:
        if len(left) and (fits := matches(texts, pattern)).any():
            extracted = pc.extract_regex(texts.filter(fits), pattern)
            groups = (
                null_unless(group, as_mask(pc.not_equal(group, "")))
                for group in extracted.flatten()
            )
            yield left[fits], dict(zip(extracted.type.names, groups, strict=True))
            texts, left = texts.filter(~fits), left[~fits]


def trim(cells: pa.Array) -> pa.Array:
    """The cells without padding, and null where a cell held only padding."""
    if len(cells) > SAMPLE and is_trimmed(cells):
        return cells
    trimmed = pc.utf8_trim(cells, PADDING)
    return null_unless(trimmed, ~as_mask(pc.equal(pc.binary_length(trimmed), 0)))


def is_trimmed(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether every cell is null, or begins and ends with printable ASCII other than a space."""
    for chunk in _chunks(cells):
        data, bounds = np.frombuffer(chunk.buffers()[2] or b"", np.int8), _offsets(chunk)
        starts, ends = bounds[:-1], bounds[1:]
        if not (filled := starts != ends).all():
            starts, ends = starts[filled], ends[filled]
        has_empty_texts = len(starts) != len(chunk) - chunk.null_count
        if has_empty_texts or any(data.take(at).min(initial=33) <= 32 for at in (starts, ends - 1)):
            return False
    return True


def is_repetitive(cells: pa.Array) -> bool:
    """Whether a long column holds far fewer different cells than rows, in runs or throughout."""
    samples = (cells[: 5 * SAMPLE].drop_null(), sample(cells))
    return len(cells) > 50 * SAMPLE and any(len(g.unique()) < 0.8 * len(g) for g in samples)


def sample(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Up to SAMPLE filled cells from the whole column. A prime stride avoids periodic patterns."""

    def spread(cells: pa.Array, count: int) -> pa.Array:
        is_few = len(cells) <= count
        return cells if is_few else cells.take(np.arange(count) * 2_147_483_647 % len(cells))

    if len(cells) > LONG_COLUMN:  # Chunk by chunk, since `take` would first join them all.
        shares = [spread(part, 1 + 2 * SAMPLE * len(part) // len(cells)) for part in _chunks(cells)]
        if len(some := pa.concat_arrays(shares).drop_null()) >= SAMPLE:
            return spread(some, SAMPLE)
    return spread(as_array(cells.drop_null()), SAMPLE)


def record_unread(typed: TypedColumn, cells: pa.Array) -> TypedColumn:
    """Record which filled cells gave no value: markers such as NA, and unreadable ones."""
    if typed.values.null_count > cells.null_count:
        rest = np.flatnonzero(as_mask(pc.and_(cells.is_valid(), typed.values.is_null())))
        texts = cells.take(rest)
        marker = matches(texts, MISSING)
        typed.unreadable, typed.markers = rest[~marker], texts.filter(marker).unique().to_pylist()
    return typed


def translate(cells: pa.Array, table: bytes) -> pa.Array:
    """`bytes.translate` on every cell at once; bytes that `table` maps to zero are deleted.

    Several times faster than Arrow's replace kernels, which work cell by cell.
    """
    validity, offsets, data = cells.buffers()
    if data is None:
        return cells
    text = data.to_pybytes().translate(table)
    if b"\0" in text:
        kept = np.zeros(len(text) + 1, np.int32)
        np.cumsum(np.frombuffer(text, np.uint8) != 0, out=kept[1:])
        offsets = pa.py_buffer(
            kept[np.frombuffer(offsets, np.int32, cells.offset + len(cells) + 1)]
        )
        text = text.translate(None, b"\0")
    buffers = [validity, offsets, pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers, offset=cells.offset)


def number_texts(numbers: pa.Array) -> pa.Array:
    """Numbers as a spreadsheet shows them: a whole one in full, with no point or exponent."""
    if not pa.types.is_floating(numbers.type):
        return numbers.cast(pa.string())
    whole = as_mask(pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e18)))
    digits = null_unless(numbers, whole).cast(pa.int64(), safe=False).cast(pa.string())
    return pc.coalesce(digits, null_unless(numbers, ~whole).cast(pa.string()))


# The start of a text that exports guard with an apostrophe, so that no spreadsheet runs it as a
# formula. Text that already looks guarded is guarded again, so that reading can undo it exactly.
FORMULA = r"'*[=+\-@\t\r]"
