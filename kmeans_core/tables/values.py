"""A typed column as plain floats: numbers as they are, dates as days, categories as codes."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table

EPOCH = pd.Timestamp("1970-01-01").as_unit("s")
SECONDS_PER_DAY = 86_400
Digests = NDArray[np.uint64]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio: its multiples spread evenly


def level_key(level: object) -> str:
    """The key that identifies a category level, ignoring letter case and padding."""
    return str(level).strip().lower()


@dataclass(frozen=True, eq=False)
class Values:
    """One float per row, NaN for a blank. With `levels`, each float is an index into them."""

    numbers: Floats
    levels: tuple[str, ...] | None = None

    def take(self, rows: Integers | slice) -> "Values":
        return Values(self.numbers[rows], self.levels)

    def recode(self, codes: dict[str, int], default: float = np.nan) -> Floats:
        """Each row's code, looked up by the key of its level."""
        known = [codes.get(level_key(level), default) for level in self.levels or ()]
        return np.array([*known, np.nan])[self._positions()]

    def bits(self) -> Digests:
        """64 bits per row that depend only on the row's value, not on the rest of the column."""
        if self.levels is None:
            # Adding zero turns -0.0 into 0.0; NaN has many bit patterns, so it is replaced.
            numbers = self.numbers + 0.0
            numbers[np.isnan(numbers)] = np.inf
            return numbers.view(np.uint64)
        keys = (level_key(level).encode(errors="replace") for level in self.levels)
        digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
        return np.frombuffer(digests + bytes(8), "<u8")[self._positions()]

    def _positions(self) -> Integers:
        return np.where(np.isnan(self.numbers), -1, self.numbers).astype(np.intp)


def values_of(column: pd.Series) -> Values:
    """A column as floats. A text's levels are sorted by key, each in its commonest spelling."""
    if pd.api.types.is_datetime64_any_dtype(column):
        seconds = (column - EPOCH) / pd.Timedelta(seconds=1).as_unit("s")
        return Values(seconds.to_numpy(np.float64, na_value=np.nan) / SECONDS_PER_DAY)
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return Values(column.to_numpy(np.float64, na_value=np.nan))
    codes, distinct = pd.factorize(column)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    written = [str(spelling).strip() for spelling in distinct.tolist()]
    commonest: dict[str, str] = {}
    for _, spelling in sorted(zip((-counts).tolist(), written, strict=True)):
        if spelling:
            commonest.setdefault(level_key(spelling), spelling)
    levels = tuple(commonest[key] for key in sorted(commonest))
    as_written = Values(np.where(codes < 0, np.nan, codes), tuple(written))
    return Values(as_written.recode(positions(levels)), levels)


def as_categories(column: pd.Series) -> Values:
    """Any column as categorical values. Levels of numbers and dates are in ascending order."""
    if pd.api.types.is_string_dtype(column):
        return values_of(column)
    codes, levels = pd.factorize(column, sort=True)
    written = tuple(level.removesuffix(".0") for level in levels.astype("str"))
    return Values(np.where(codes < 0, np.nan, codes), written)


def positions(levels: Iterable[str]) -> dict[str, int]:
    """The position of each level, by key."""
    return {level_key(level): position for position, level in enumerate(levels)}


def signed_log(values: Floats, unit: float) -> Floats:
    """A logarithm for amounts that may be zero or negative: linear below `unit`."""
    return np.asarray(np.sign(values) * np.log(1 + np.abs(values) / unit))


def dates_from(days: Floats) -> pd.DatetimeIndex:
    """The dates that `values_of` turned into days, to the second."""
    return pd.DatetimeIndex(np.round(days * SECONDS_PER_DAY).astype("datetime64[s]"))


def row_digests(columns: Sequence[Values]) -> Digests:
    """A 64-bit digest of each row's values. Model files store these, so the formula is fixed."""
    digests = np.zeros(len(columns[0].numbers), np.uint64)
    block = 1 << 15  # Small enough that the mixing stays in the processor's cache.
    for column in columns:
        bits = column.bits()
        for start in range(0, len(digests), block):
            part = digests[start : start + block]
            part += bits[start : start + block]
            for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
                part ^= part >> np.uint64(32)
                part *= np.uint64(multiplier)
            part ^= part >> np.uint64(29)
    return digests


def fair_rows(columns: Sequence[Values], size: int) -> Integers:
    """The positions of a sample of up to `size` rows, chosen by hashing their values.

    Changing or removing some rows does not reshuffle the others. Each copy of a repeated row has
    its own chance.
    """
    keys, low = sorted_with_positions(row_digests(columns))
    repeats = 1 + np.flatnonzero((keys[1:] ^ keys[:-1]) <= low)
    if len(repeats):
        run_starts = np.maximum.accumulate(np.where(np.diff(repeats, prepend=-1) > 1, repeats, 0))
        keys[repeats] += (repeats - run_starts + 1).astype(np.uint64) * (_GOLDEN & ~low)
        keys.sort()
    return np.asarray(keys[:size] & low, np.intp)


def sorted_with_positions(digests: Digests) -> tuple[Digests, np.uint64]:
    """The sorted digests, with their low bits replaced by their positions, and those bits' mask.

    Sorting these keys is several times quicker than `argsort`.
    """
    low = np.uint64((1 << len(digests).bit_length()) - 1)
    keys = digests & ~low
    keys |= np.arange(len(digests), dtype=np.uint64)
    keys.sort()
    return keys, low


# True and false, as spreadsheets write them in several languages.
TRUE = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
FALSE = ("false", "falsch", "faux", "falso", "onwaar")
YES = (*TRUE, "t", "yes", "y", "1", "1.0")
NO = (*FALSE, "f", "no", "n", "0", "0.0")
# YES and NO, plus the words that people and forms use but type conversion never produces.
SAYS_YES = (*YES, "ja", "oui", "sí", "si", "sim", "checked", "selected")
SAYS_NO = (*NO, "nein", "non", "não", "unchecked", "not selected")
_WHOLE = re.compile(r"0*([0-9]{1,15})(?:\.0)?")


def spellings(levels: Sequence[str]) -> dict[str, int]:
    """As `positions`, plus the spellings that a level may have after type conversion.

    Yes may come back as true or 1, and 07 as 7 or 7.0. A spelling that fits two levels is left out.
    """
    by_key = positions(levels)
    meanings: dict[str, set[int]] = defaultdict(set)
    if by_key.keys() & YES and by_key.keys() & NO:
        for words in (YES, NO):
            for word in words:
                meanings[word] = {by_key[key] for key in by_key.keys() & words}
    for key, position in by_key.items():
        if whole := _WHOLE.fullmatch(key):
            meanings[whole[1]].add(position)
            meanings[f"{whole[1]}.0"].add(position)
    return {key: places.pop() for key, places in meanings.items() if len(places) == 1} | by_key


def written_codes(codes: object) -> tuple[str, ...]:
    """One missing code or several, given as numbers or as text, as distinct texts."""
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
        name: table.frame[name].mask(np.isnan(without_codes(values_of(column), missing).numbers))
        for name, missing in codes
        if (column := table.frame.get(name)) is not None
    }
    if not columns:
        return table
    return replace(table, frame=pd.DataFrame(dict(table.frame.items()) | columns, copy=False))


def without_flagged(table: Table) -> Table:
    """The table without the rows that may not be data, such as totals."""
    if not table.flagged:
        return table
    frame = table.frame.drop(table.frame.index[list(table.flagged)])
    return replace(table, frame=frame, flagged={})
