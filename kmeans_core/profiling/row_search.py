"""Finding rows by what the analyst types: a name, a cell or a row's number."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.statistics import Integers, Mask
from kmeans_core.tables.table import Table
from kmeans_core.wording import shortened

_ROW_NUMBER = re.compile(r"(row\s*|#)?([0-9][0-9,]{0,11})")
_NUMBER = re.compile(r"(-?)[$€£¥]? ?([0-9][0-9,]*\.?[0-9]*|\.[0-9]+) ?[%$€£¥]?")
# The ways in which a row can match a search, the likeliest first.
_LABEL, _POSITION, _CELL, _IN_LABEL, _IN_CELL, _NO_MATCH = range(6)


def matching_rows(table: Table, text: str, settings: Settings) -> Integers:
    """The rows that `text` could mean, likeliest first. Neither letter case nor accents count.

    "row 12" means that row alone. A column's name may come first, as in "ID 8724".
    """
    wanted = _fold(text)
    ranks = np.full(len(table.frame), _NO_MATCH, np.int8)
    if match := _ROW_NUMBER.fullmatch(wanted):
        row = int(match[2].replace(",", ""))
        ranks[row - 1 : row] = _POSITION
        if wanted.startswith("row"):
            return np.flatnonzero(ranks == _POSITION)
    labels, value_labels = settings.labels, dict(settings.value_labels)
    headings = _folded(pa.array([shortened(name, 16) for name in table.types])).to_pylist()
    for name, heading in zip(table.types, headings, strict=True):
        cells = {wanted, wanted.removeprefix(f"{heading} ")}
        coded = value_labels.get(name, ())
        cells |= {_fold(code) for code, words in coded if _fold(words) in cells}
        for cell in cells:
            whole, partial = _matches(table, name, cell)
            ranks[whole] = np.minimum(ranks[whole], _LABEL if name in labels else _CELL)
            ranks[partial] = np.minimum(ranks[partial], _IN_LABEL if name in labels else _IN_CELL)
    rows = np.flatnonzero(ranks < _NO_MATCH)
    return rows[np.argsort(ranks[rows], kind="stable")]


def _matches(table: Table, name: str, text: str) -> tuple[Mask, Mask]:
    """Which cells equal the text, and which contain it, as they are shown or were written."""
    column, kind = table.frame[name], table.types[name].kind
    whole, partial = np.zeros((2, len(column)), bool)
    if kind == "boolean" or (kind != "text" and not re.search("[0-9]", text)):
        return whole, partial
    spellings = [table.cells[name]] if pa.types.is_string(table.cells[name].type) else []
    if kind == "number":
        if match := _NUMBER.fullmatch(text):
            whole = (column == float(match[1] + match[2].replace(",", ""))).to_numpy(bool)
    elif kind == "date" or not spellings:
        spellings.append(pa.array(column.astype("str")))
    # Substrings match in text, and in dates unless the search is digits only, but never in numbers.
    in_part = kind == "text" or (kind == "date" and not text.isdigit())
    for cells in map(_folded, spellings):
        whole = whole | np.asarray(pc.equal(cells, text).fill_null(False))
        if in_part:
            partial |= np.asarray(pc.match_substring(cells, text).fill_null(False))
    return whole, partial


def _fold(text: str) -> str:
    return str(_folded(pa.array([text.strip()]))[0].as_py())


def _folded(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The texts in lower case and without accents."""
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pc.ascii_lower(texts)
    return pc.utf8_lower(
        pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"\p{Mn}", "")
    )
