"""Properties of a single column: whether it is constant, whole numbers, years or an id."""

import re

import numpy as np
import pandas as pd

from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import values_of

GLANCE = 2_000  # The leading rows to check first, which often saves a pass over the whole column.
FEW_LEVELS = 7
FEWEST_IDS = 8  # Among fewer rows, values differ or share a length by chance.
SURE_DIGITS = 9  # Whole numbers of one length, this long or longer, are ids and not measurements.
LARGEST_WHOLE = 1e30  # Any float this large is whole, and no id is this long.
# If chance predicts this many equal pairs, a measurement has none with probability e^-10.
SURE_REPEATS = 10

_WORDS = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|[#/]")
_ID_WORDS = {"id", "uid", "uuid", "zip", "zipcode", "postcode", "fips", "sku", "ean", "isbn"}
_ID_WORDS |= {"code", "código", "codigo"}
# A last word that suggests an id, including compounds: "userid", but not "prepaid".
_ID_ENDING = re.compile(
    r"key|phone|(?!.*(aid|bid|acid|valid|solid|humid|lipid|grid|oid|uid)$)\w\w+id"
)
_SERIAL_WORDS = {"no", "nr", "num", "number", "numero", "numéro", "#", "row", "rownames", "serial"}
# Words that show that a name describes a quantity, not an id: "SKU count", "Calls/day".
LINKS = {"of", "on", "by", "per", "via", "a", "each"}
_COUNTING_WORDS = {"count", "distinct", "/", *LINKS} - {"a"}
_UNNAMED_FIRST = {"Column 1", "Unnamed: 0", "X", "...1"}


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [""]


def is_constant(numbers: Floats) -> bool:
    """Whether the values differ by rounding error at most, relative to their own magnitude."""
    low, high = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    return not high / 2 - low / 2 > np.spacing(max(abs(low), abs(high)))


def is_whole(column: pd.Series) -> bool:
    if pd.api.types.is_integer_dtype(column):
        return True
    numbers = values_of(column).numbers
    parts = numbers[:GLANCE], numbers
    return not any((part % 1 > 0).any() or (abs(part) > LARGEST_WHOLE).any() for part in parts)


def is_year(numbers: Floats) -> bool:
    """Whether these whole numbers, which have no blanks, could all be years."""
    return bool(numbers.min() >= 1500 and numbers.max() <= 2100 and np.median(numbers) >= 1900)


def has_more_levels(column: pd.Series, levels: int) -> bool:
    return bool(column.head(GLANCE).nunique() > levels or column.nunique() > levels)


def code_length(numbers: Floats) -> int:
    """The digit count that all these whole numbers share; 0 if it varies or most are round."""
    digits = len(f"{numbers.max():.0f}")
    if numbers.min() < 10.0 ** (digits - 1) or np.mean(numbers[:GLANCE] % 10 == 0) > 0.5:
        return 0
    return digits


def chance_repeats(numbers: Floats) -> float:
    """The expected number of equal pairs (the birthday problem), or 0 if any value does repeat."""
    if not (pd.Series(numbers[:GLANCE]).is_unique and pd.Series(numbers).is_unique):
        return 0.0
    return float(len(numbers) ** 2 / (numbers.max() - numbers.min() + 1) / 2)


def looks_like_id(name: str, column: pd.Series) -> bool:
    """True for ids, row counters and names: values that tell rows apart but measure nothing."""
    if pd.api.types.is_string_dtype(column):
        return len(column) >= FEWEST_IDS and bool(column.nunique() > 0.9 * column.count())
    if not pd.api.types.is_numeric_dtype(column) or not column.count() or not is_whole(column):
        return False
    return bool(id_evidence(name, values_of(column.dropna()).numbers))


def id_evidence(name: str, numbers: Floats) -> str:
    """Why these whole numbers, without blanks, are surely an id; else an empty string."""
    count, low, high = len(numbers), numbers.min(), numbers.max()
    digits, repeats = code_length(numbers), chance_repeats(numbers)
    if repeats and high - low + 1 == count >= 12:
        return "It numbers the rows."
    if repeats > SURE_REPEATS:
        return "No value repeats, though measurements this close together would."
    if digits >= SURE_DIGITS and (count >= FEWEST_IDS or high - low < low / 1e5):
        return f"Every value has {digits} digits, and they are not rounded."

    # The values could be an id or a quantity, so the name decides. An id has few zeros.
    words = name_words(name)
    if _COUNTING_WORDS.intersection(words) or np.count_nonzero(numbers <= 0) > 0.02 * count + 1:
        return ""
    is_dense = repeats > 0 and high - low < 20 * count
    is_serial = is_dense or (low >= 1000 and len(f"{low:.0f}") == len(f"{high:.0f}"))
    first, last = words[0], words[-1]
    is_called_serial = last in _SERIAL_WORDS or first in _SERIAL_WORDS - {"number", "num"}
    if {first, last} & _ID_WORDS or _ID_ENDING.fullmatch(last) or (is_serial and is_called_serial):
        return "Its values could be an id, and its name says so."
    # The row numbers that pandas and R write keep their gaps when rows were filtered out.
    is_index = words == ["index"] or (name in _UNNAMED_FIRST and count >= FEWEST_IDS)
    return "It numbers the rows." if is_index and (np.diff(numbers) > 0).all() else ""
