"""Missing codes: values in a column that stand for no answer. They are kept as text."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from kmeans_core.tables.table import Table
from kmeans_core.tables.values import Values, level_key, positions, values_of


def written_codes(codes: object) -> tuple[str, ...]:
    """From one code or several, as numbers or as text."""
    several = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    written = (str(code).strip().removesuffix(".0") for code in several)
    return tuple({level_key(code): code for code in written if code}.values())


def numeric_codes(codes: Iterable[str]) -> list[float]:
    numbers = pd.to_numeric([code.replace("−", "-") for code in codes], errors="coerce")
    return [float(number) for number in numbers if np.isfinite(number)]


def without_codes(values: Values, codes: Iterable[str]) -> Values:
    if values.levels is None:
        is_code = np.isin(values.numbers, numeric_codes(codes))
        return Values(np.where(is_code, np.nan, values.numbers))
    keys = positions(codes)
    levels = tuple(level for level in values.levels if level_key(level) not in keys)
    return Values(values.recode(positions(levels)), levels)


def blanked(table: Table, codes: Iterable[tuple[str, tuple[str, ...]]]) -> Table:
    """The table with these codes blank in its frame, for judging what its columns hold."""
    columns = {
        name: table.frame[name].mask(np.isnan(without_codes(values_of(column), own).numbers))
        for name, own in codes
        if (column := table.frame.get(name)) is not None
    }
    if not columns:
        return table
    return replace(table, frame=pd.DataFrame(dict(table.frame.items()) | columns, copy=False))
