"""A typed table, with its cells as they were written and an account of how it was read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.wording import counted, shortened

Kind = Literal["number", "text", "date", "boolean"]

SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


@dataclass(frozen=True)
class ColumnType:
    """What a column holds, and the conventions by which its cells were read."""

    kind: Kind
    decimal: str = "."
    day_first: bool = False


@dataclass(frozen=True)
class Source:
    """How a file was read. A field that does not apply to the format is None."""

    format: str  # text, xlsx, xlsb, xls, ods, parquet or dataframe
    encoding: str | None = None  # a Python codec's name
    separator: str | None = None  # " " stands for any run of spaces and tabs
    decimal: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] | None = None
    header_row: int | None = None  # from 1; 0 if there is no header


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds the typed values, and `cells` the same rows and columns as written."""

    frame: pd.DataFrame = field(repr=False)
    cells: pa.Table = field(repr=False)
    name: str
    types: Mapping[str, ColumnType] = field(repr=False)
    source: Source
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # Where each row stands in its file, from 1. None: at its place in the frame.
    file_rows: np.ndarray | None = field(default=None, repr=False)
    # Columns whose decimal mark or day order nothing in the file settles.
    unsure: frozenset[str] = field(default=frozenset(), repr=False)
    # By position in `frame`, the rows that may not be data, each with the reason.
    flagged: Mapping[int, str] = field(default_factory=dict, repr=False)

    @property
    def summary(self) -> str:
        """One line that says how the file was read."""
        source = self.source
        parts = [{"dataframe": "a DataFrame", "parquet": "Parquet"}.get(source.format, "")]
        if source.sheet is not None:
            parts.append(f"sheet “{source.sheet}” of an {source.format} workbook")
        if source.encoding is not None:
            parts.append(f"{source.encoding.upper().removesuffix('-SIG')} text")
        if source.separator is not None and self.frame.shape[1] > 1:
            separator = SEPARATOR_NAMES.get(source.separator, f"“{source.separator}”")
            parts.append(f"separated by {separator}")
        if source.decimal is not None:
            parts.append("decimal comma" if source.decimal == "," else "decimal point")
        if source.header_row is not None:
            parts.append(f"header in row {source.header_row}" if source.header_row else "no header")
        rows, columns = self.frame.shape
        how = ", ".join(filter(None, parts))
        return f"Read {counted(rows, 'row')} and {counted(columns, 'column')} from {how}."


def check_size(rows: int, columns: int) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(
            f"The table has more rows than the limit of {limits.MAX_ROWS:,}. "
            "Cluster a sample, then assign every row with the exported SQL."
        )
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}. "
            "Keep only the columns that you need."
        )


def unique_names(written: Iterable[str]) -> tuple[list[str], list[str]]:
    """Name blank columns by position and number repeated names. Returns the names and notes."""
    written = list(written)
    taken = set(written)
    names: dict[str, None] = {}
    blank: list[str] = []
    repeated: list[str] = []
    for position, name in enumerate(written, 1):
        if name.strip() and name not in names:
            names[name] = None
            continue
        stem = name if name.strip() else f"Column {position}"
        fresh, copy = stem, 1
        while fresh in taken:
            copy += 1
            fresh = f"{stem} ({copy})"
        taken.add(fresh)
        names[fresh] = None
        (repeated if name.strip() else blank).append(fresh)
    notes = []
    if blank:
        notes.append(f"Columns without a name were named by position: {quoted(blank)}.")
    if repeated:
        notes.append(f"Repeated column names were numbered: {quoted(repeated)}.")
    return list(names), notes


def quoted(texts: Iterable[str], most: int = 5) -> str:
    """The first few texts in quotation marks, each cut to fit in a sentence."""
    texts = list(texts)
    listed = ", ".join(f"“{shortened(text[:200], 80)}”" for text in texts[:most])
    return listed + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def as_table(table: Table | pd.DataFrame, name: str = "table") -> Table:
    """A Table as it is, or a DataFrame's columns as a Table. The index is not a column."""
    if isinstance(table, Table):
        return table
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a Table or a pandas DataFrame, not {type(table).__name__}.")
    check_size(*table.shape)
    names, notes = unique_names(_label(label) for label in table.columns)
    columns, warnings = {}, []
    for column, (_, values) in zip(names, table.items(), strict=True):
        values = _plain(values.reset_index(drop=True))
        if values.dtype.kind == "f" and (infinite := np.isinf(values.to_numpy())).any():
            values = values.mask(infinite)
            count = counted(int(infinite.sum()), "infinite value")
            warnings.append(f"Column {quoted([column])}: {count} read as missing.")
        columns[column] = values
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    cells = pa.table({column: pa.array(v, from_pandas=True) for column, v in columns.items()})
    kinds: dict[str, Kind] = {"i": "number", "f": "number", "M": "date", "b": "boolean"}
    types = {column: ColumnType(kinds.get(v.dtype.kind, "text")) for column, v in columns.items()}
    return Table(frame, cells, name, types, Source("dataframe"), tuple(notes), tuple(warnings))


def _label(label: object) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(str(part) for part in parts if pd.isna(part) is not True and str(part))


def _plain(values: pd.Series) -> pd.Series:
    """The same values as int64, float64, naive datetime64, boolean or str."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.CategoricalDtype):
        # Whoever made a column categorical does not mean its codes as amounts.
        return values.cat.codes.map(dict(enumerate(map(str, values.cat.categories)))).astype("str")
    held = pd.api.types.infer_dtype(values, skipna=True)
    if held == "boolean":
        return values.astype("boolean")
    try:
        if held == "integer":
            largest = max(int(values.max()), -int(values.min())) if values.count() else 0
            if largest >= (2**53 if values.hasnans else 2**63):
                return values.astype(object).astype("str")
            if not values.hasnans:
                return values.astype("int64")
        if held in ("integer", "floating", "mixed-integer-float", "integer-na", "decimal"):
            if values.dtype == np.float64:
                return values
            return pd.Series(values.to_numpy(dtype="float64", na_value=np.nan))
        if held in ("datetime64", "datetime", "date"):
            if isinstance(values.dtype, pd.ArrowDtype):
                values = pa.array(values).to_pandas(date_as_object=False)
            return pd.to_datetime(values).dt.tz_localize(None)
    except (ValueError, TypeError, OverflowError):
        pass  # Such as dates in several time zones: they stay readable as text.
    if held == "bytes":
        values = values.astype(object).map(repr, na_action="ignore")
    return values.astype("str")
