"""A pandas column of any type as int64, float64, naive datetime64, boolean or str."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

IN_UTC = "has times with different offsets, which were all converted to UTC"
FIRST_DAY, LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")


@dataclass(frozen=True)
class PlainColumn:
    values: pd.Series
    cells: pa.Array  # with every digit, even one that `values` has no room for
    unit: str = ""
    offset: int | None = None
    infinite: int = 0  # how many values became blanks
    note: str = ""


def plain_column(values: pd.Series) -> PlainColumn:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.CategoricalDtype):
        # Whoever made a column categorical does not mean its codes as amounts.
        names = dict(enumerate(map(str, values.cat.categories)))
        return _as_is(values.cat.codes.map(names).astype("str"))
    held = pd.api.types.infer_dtype(values, skipna=True)
    try:
        if held == "boolean":
            return _as_is(values.astype("boolean"))
        if held == "integer":
            return _integers(values)
        if held == "decimal":
            return _decimals(values)
        if held in ("floating", "mixed-integer-float", "integer-na"):
            return _floats(values)
        if held in ("datetime64", "datetime", "date"):
            return _times(values)
        if held in ("timedelta64", "timedelta"):
            seconds = pd.to_timedelta(values).dt.total_seconds()
            return PlainColumn(seconds, _array(values.astype("str")), "s")
    except (ValueError, TypeError, OverflowError, KeyError):
        pass  # Such as an unknown time zone: the values stay readable as text.
    if held == "bytes":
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
    """Through their digits, which round correctly. Whole ones too long for a float are ids."""
    try:
        texts = pd.Series(_array(values).cast(pa.string()), dtype="str")
    except (ValueError, TypeError):  # An infinity, or more digits than Arrow has room for.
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
    # Widened, a float32's -0.44 would be written as -0.4399999976158142.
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
