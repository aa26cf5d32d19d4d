"""Finding the same ids in two tables."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.tables.matching import match_columns
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import looks_like_id
from kmeans_core.tables.weighted import Integers
from kmeans_core.wording import counted

GLANCE = 20_000  # rows that tell whether a column could be an id


@dataclass(frozen=True, eq=False)
class Pairs:
    """An entry for each later row, in order, then for each earlier row that none matched."""

    ids: pd.Series
    before: Integers  # the earlier row, or -1
    after: Integers
    blank: NDArray[np.bool_]
    repeated: NDArray[np.bool_]  # in either table

    @property
    def warnings(self) -> tuple[str, ...]:
        name, found = quoted([str(self.ids.name)]), []
        if self.repeated.any():
            repeats = self.ids[self.repeated].drop_duplicates()
            listed = quoted(repeats.head(5).astype("str")) + " and others" * (len(repeats) > 5)
            found.append(
                f"{name}: {counted(len(repeats), 'id')} on several rows of one table ({listed}). "
                f"Their {np.count_nonzero(self.repeated):,} rows are not matched."
            )
        for which, rows in (("earlier", self.before), ("later", self.after)):
            if len(blanks := rows[self.blank & (rows >= 0)] + 1):
                listed = ", ".join(f"{row:,}" for row in blanks[:5]) + "…" * (len(blanks) > 5)
                found.append(
                    f"{name} is blank in {counted(len(blanks), 'row')} of the {which} table "
                    f"({listed}), so not matched."
                )
        return tuple(found)


def paired(before: Table, after: Table, id: str) -> Pairs:
    """Rows are matched only where an id stands once in each table."""
    earlier, later = _ids(before, id, "earlier"), _ids(after, id, "later")
    if earlier.dtype != later.dtype:  # One odd id makes text of a month's column.
        earlier, later = earlier.astype("str"), later.astype("str")
    ids = pd.concat([later, earlier], ignore_index=True).rename(later.name)
    codes, distinct = pd.factorize(ids)
    new, old, slots = codes[: len(later)], codes[len(later) :], len(distinct) + 1
    # A blank's code is -1, which indexes the spare last slot.
    now, then = (np.bincount(side % slots, minlength=slots) for side in (new, old))
    repeated, single = (now > 1) | (then > 1), (now == 1) & (then == 1)
    repeated[-1] = single[-1] = False
    row_then = np.full(slots, -1)
    row_then[old] = np.arange(len(old))
    rest = np.flatnonzero(~single[old])
    entries = np.concatenate([np.arange(len(new)), len(new) + rest])
    return Pairs(
        ids.take(entries).reset_index(drop=True),
        np.concatenate([np.where(single[new], row_then[new], -1), rest]),
        np.concatenate([np.arange(len(new)), np.full(len(rest), -1)]),
        codes[entries] < 0,
        repeated[codes[entries]],
    )


def shared_columns(before: Table, after: Table) -> list[str]:
    """The later table's columns that the earlier has too."""
    return [name for name in after.types if _own_name(before, name)]


def likely_id(before: Table, after: Table, features: Collection[str]) -> str | None:
    """The first column that looks like an id and has values in common, if there is one."""
    for name in shared_columns(before, after):
        first = after.frame[name].head(GLANCE)
        if name in features or not looks_like_id(name, first) or first.nunique() < len(first) / 2:
            continue
        earlier = _ids(before, name, "earlier")
        if earlier.astype("str").isin(_plain(first).astype("str").dropna()).any():
            return name
    return None


def _own_name(table: Table, name: str) -> str | None:
    try:
        return match_columns([name], table.types)[0]
    except InputError:
        return None


def _ids(table: Table, name: str, which: str) -> pd.Series:
    if not (own := _own_name(table, name)):
        raise InputError(
            f"The {which} table has no column {quoted([name])} to match rows by. "
            f"Its columns are {quoted(table.types, 8)}."
        )
    return _plain(table.frame[own])


def _plain(ids: pd.Series) -> pd.Series:
    """Without padding, and 7 where a blank in the column has made it 7.0."""
    if pd.api.types.is_string_dtype(ids):
        return ids.str.strip().replace("", None).astype("str")
    return ids.convert_dtypes() if pd.api.types.is_numeric_dtype(ids) else ids
