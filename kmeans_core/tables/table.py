"""A typed table, with its cells as they were written and an account of how it was read."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.wording import counted, shortened

Kind = Literal["number", "text", "date", "boolean"]
MeasurementLevel = Literal["nominal", "ordinal", "scale"]

KINDS: dict[str, Kind] = {"i": "number", "f": "number", "M": "date", "b": "boolean"}
FORMAT_NAMES = {
    "dataframe": "a DataFrame",
    "parquet": "Parquet",
    "sav": "an SPSS file",
    "dta": "a Stata file",
}
# The field metadata key under which our Parquet files store a column's unit, such as % or kg.
UNIT_KEY = b"unit"
MEASURED_ROWS = 2_000  # The most rows that are sampled to estimate a column's `largest`.
SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
IN_UTC = "has times with different offsets, which were all converted to UTC"
FIRST_DAY, LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")


@dataclass(frozen=True)
class ColumnType:
    """What a column holds, and the conventions by which its cells were read."""

    kind: Kind
    decimal: str = "."
    day_first: bool = False
    # Such as "%", "$" or "kg", and "" for none. None in a model of format 1, which knew no units.
    unit: str | None = None
    # Roughly the largest absolute value. It shows whether a later table writes 5.9% as 0.059.
    largest: float = field(default=0.0, compare=False)
    # If times were written with UTC offsets: the offset of the stored values, in minutes east.
    offset: int | None = None
    # From SPSS, Stata or a scale's worded ends: each code and its label in the codes' order,
    # whether that order is a scale, and the codes and labels that stand for no answer.
    labels: tuple[tuple[str, str], ...] = ()
    ordered: bool = False
    blanks: tuple[str, ...] = ()

    def measured(self, values: pd.Series) -> "ColumnType":
        """This type with its unit and `largest` filled in, from the values that were read."""
        if self.kind != "number":
            return replace(self, unit="")
        some = values.to_numpy()[:: 1 + len(values) // MEASURED_ROWS].astype(float)
        largest = np.fmax.reduce(np.abs(some), initial=0)
        return replace(self, unit=self.unit or "", largest=float(f"{min(largest, 1e300):.0e}"))


@dataclass(frozen=True)
class Source:
    """How a file was read. A field that does not apply to the format is None."""

    format: str  # text, xlsx, xlsb, xls, ods, parquet, sav, dta or dataframe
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
    # Each row's number in the file, from 1. None if the file's rows are just those of the frame.
    file_rows: np.ndarray | None = field(default=None, repr=False)
    # Columns whose decimal mark or day-month order the file leaves ambiguous.
    unsure: frozenset[str] = field(default=frozenset(), repr=False)
    # By position in `frame`, the rows that may not be data, each with the reason.
    flagged: Mapping[int, str] = field(default_factory=dict, repr=False)
    # The numbers behind cells that show something else: 0.059 for 5.9%, or a label's code.
    stored: Mapping[str, pa.Array] = field(default_factory=dict, repr=False)
    # A Parquet file's original columns, whose types `frame` may be unable to represent.
    original: pa.Table | None = field(default=None, repr=False)
    # The file's own heading for each column whose name was tidied, numbered or made up.
    headings: Mapping[str, str] = field(default_factory=dict, repr=False)
    # What each column asks or measures: from SPSS or Stata, or a survey's second header row.
    variable_labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    # From SPSS: each column's level of measurement, where the file declares one.
    measurement_levels: Mapping[str, MeasurementLevel] = field(default_factory=dict, repr=False)

    @property
    def orders(self) -> dict[str, tuple[str, ...]]:
        """The labels of each scale that the file declares, from its lowest code to its highest."""
        scales = {name: type_.labels for name, type_ in self.types.items() if type_.ordered}
        return {name: tuple(label for _, label in labels) for name, labels in scales.items()}

    @property
    def summary(self) -> str:
        """One line that says how the file was read."""
        source = self.source
        parts = [FORMAT_NAMES.get(source.format, "")]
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
    # Long column names often differ only at their ends.
    ends = (text[:200] + text[200:][-200:] for text in texts[:most])
    listed = ", ".join(f"“{shortened(text, 80, keep_end=36)}”" for text in ends)
    return listed + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def as_table(table: Table | pd.DataFrame, name: str = "table") -> Table:
    """A Table as it is, or a DataFrame's columns as a Table. The index is not a column."""
    if isinstance(table, Table):
        return table
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a Table or a pandas DataFrame, not {type(table).__name__}.")
    check_size(*table.shape)
    names, notes = unique_names(_label(label) for label in table.columns)
    columns, cells, types, warnings = {}, {}, {}, []
    for column, (_, values) in zip(names, table.items(), strict=True):
        plain = _plain_column(values.reset_index(drop=True))
        columns[column], cells[column] = plain.values, plain.cells
        kind = KINDS.get(plain.values.dtype.kind, "text")
        column_type = ColumnType(kind, unit=plain.unit, offset=plain.offset)
        types[column] = column_type.measured(plain.values)
        if plain.infinite:
            count = counted(plain.infinite, "infinite value")
            warnings.append(f"Column {quoted([column])}: {count} read as missing.")
        if plain.note:
            notes.append(f"Column {quoted([column])} {plain.note}.")
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    source = Source("dataframe")
    return Table(frame, pa.table(cells), name, types, source, tuple(notes), tuple(warnings))


def _label(label: object) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(str(part) for part in parts if pd.isna(part) is not True and str(part))


def check_columns(wanted: Iterable[str], columns: Collection[str]) -> None:
    """Refuse a setting that names a column which the table does not have."""
    for name in wanted:
        if name not in columns:
            by_key = {column_key(column): column for column in columns}
            close = difflib.get_close_matches(column_key(name), by_key, 1)
            hint = f" Did you mean “{by_key[close[0]]}”?" if close else ""
            raise InputError(f"The table has no column “{name}”.{hint}")


def match_columns(wanted: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The table's own name for each wanted column, ignoring letter case and padding."""
    present = dict.fromkeys(columns)
    spellings: dict[str, list[str]] = {}
    for name in sorted(present.keys() - set(wanted)):
        spellings.setdefault(column_key(name), []).append(name)
    matched: list[str | None] = []
    for name in wanted:
        alike = [name] if name in present else spellings.pop(column_key(name), [])
        if len(alike) > 1:
            raise InputError(f"Both “{alike[0]}” and “{alike[1]}” could be “{name}”. Rename one.")
        matched.append(alike[0] if alike else None)
    if absent := [name for name, match in zip(wanted, matched, strict=True) if match is None]:
        raise InputError(
            f"The model needs {quoted(absent, 20)}, which the table does not have. "
            f"Its columns are {quoted(present, 8)}."
        )
    return [match for match in matched if match is not None]


def has_column(name: str, columns: Collection[str]) -> bool:
    """Whether `name` is a column, or matches exactly one when case and padding are ignored."""
    return name in columns or [*map(column_key, columns)].count(column_key(name)) == 1


def column_key(name: str) -> str:
    return " ".join(name.split()).casefold()


@dataclass(frozen=True)
class PlainColumn:
    """A DataFrame's column in one of a Table's dtypes: int64, float64, str, boolean or datetime."""

    values: pd.Series
    cells: pa.Array  # keeps every digit, even those that `values` cannot represent
    unit: str = ""
    offset: int | None = None
    infinite: int = 0  # how many infinite values were replaced by blanks
    note: str = ""


def _plain_column(values: pd.Series) -> PlainColumn:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.CategoricalDtype):
        # Categories stay text even if they look like numbers: they are not meant as amounts.
        names = dict(enumerate(map(str, values.cat.categories)))
        return _as_is(values.cat.codes.map(names).astype("str"))
    inferred = pd.api.types.infer_dtype(values, skipna=True)
    try:
        if inferred == "boolean":
            return _as_is(values.astype("boolean"))
        if inferred == "integer":
            return _integers(values)
        if inferred == "decimal":
            return _decimals(values)
        if inferred in ("floating", "mixed-integer-float", "integer-na"):
            return _floats(values)
        if inferred in ("datetime64", "datetime", "date"):
            return _times(values)
        if inferred in ("timedelta64", "timedelta"):
            seconds = pd.to_timedelta(values).dt.total_seconds()
            return PlainColumn(seconds, _array(values.astype("str")), "s")
    except (ValueError, TypeError, OverflowError, KeyError):
        pass  # Such as an unknown time zone: the values stay readable as text.
    if inferred == "bytes":
        values = values.astype(object).map(repr, na_action="ignore")
    return _as_is(values.astype("str"))


def _array(values: pd.Series) -> pa.Array:
    return pa.array(values, from_pandas=True)


def _as_is(values: pd.Series) -> PlainColumn:
    return PlainColumn(values, _array(values))


def _integers(values: pd.Series) -> PlainColumn:
    largest = max(int(values.max()), -int(values.min())) if values.count() else 0
    if largest >= (2**53 if values.hasnans else 2**63):
        return _as_is(values.astype(object).astype("str"))
    if not values.hasnans:
        return _as_is(values.astype("int64"))
    floats = pd.Series(values.to_numpy(dtype="float64", na_value=np.nan))
    return PlainColumn(floats, _array(floats).cast(pa.int64()))


def _decimals(values: pd.Series) -> PlainColumn:
    """Decimals as floats, rounded from their digits. Whole ones too long for a float are text."""
    try:
        texts = pd.Series(_array(values).cast(pa.string()), dtype="str")
    except (ValueError, TypeError):  # An infinity, or more digits than Arrow can hold.
        return _floats(values)
    if (short := texts.str.contains("E", regex=False)).any():
        texts[short] = [format(number, "f") for number in values[short]]
    cells = _array(texts).cast(pa.string())
    floats = pd.Series(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if not texts.str.contains(".", regex=False).any():
        if floats.abs().max() >= 2**53:
            return _as_is(texts)
        floats = floats if floats.hasnans else floats.astype("int64")
    return PlainColumn(floats, cells)


def _floats(values: pd.Series) -> PlainColumn:
    is_single = values.dtype.kind == "f" and values.dtype.itemsize == 4
    if values.dtype != np.float64:
        values = pd.Series(values.to_numpy(dtype="float64", na_value=np.nan))
    if (infinite := np.isinf(values.to_numpy())).any():
        values = values.mask(infinite)
    # As a float64, a float32's -0.44 would be written as -0.4399999976158142.
    cells = _array(values.astype("float32") if is_single else values)
    return PlainColumn(values, cells, infinite=int(infinite.sum()))


def _times(values: pd.Series) -> PlainColumn:
    if isinstance(values.dtype, pd.ArrowDtype):
        values = pa.array(values).to_pandas(date_as_object=False)
    try:
        times = pd.to_datetime(values)
    except ValueError:  # Several time zones.
        instants = pd.to_datetime(values, utc=True).dt.tz_localize(None)
        return PlainColumn(instants, _array(values.astype("str")), offset=0, note=IN_UTC)
    # Databases write their "infinity" as a day millions of years away.
    days = times.to_numpy(f"datetime64[{times.dt.unit}]").astype("datetime64[D]")
    endless = (days < FIRST_DAY) | (days > LAST_DAY)
    column = replace(_as_is(times := times.mask(endless)), infinite=int(endless.sum()))
    if times.dt.tz is None:
        return column
    clock, instants = times.dt.tz_localize(None), times.dt.tz_convert(None)
    offsets = (clock - instants).dropna().unique() // pd.Timedelta(minutes=1)
    if len(offsets) == 1:
        return replace(column, values=clock, offset=int(offsets[0]))
    return replace(column, values=instants, offset=0, note=IN_UTC if len(offsets) else "")
