"""How a column was written in its file, described so that a SQL query can parse it.

Cells that differ only in their digits have the same shape, so one cell per shape is examined.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading import dates
from kmeans_core.tables.reading.numbers import COMPOUNDS, PART_SIZES, digits_pattern
from kmeans_core.tables.reading.strings import (
    PADDING,
    as_array,
    contains_any,
    matches,
    text_bytes,
    translate,
    trim,
)
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import ColumnType, Kind, Table
from kmeans_core.tables.values import SECONDS_PER_DAY, values_of

# The parts of a cell: a plain number, the parts of a date (hour_pm is on the 12-hour clock, `name`
# is a month's name, `packed` is like 20240131), and the parts of a duration or a height.
Part = Literal[
    "number",
    "year",
    "short_year",
    "month",
    "name",
    "weekday",
    "day",
    "packed",
    "hour",
    "hour_am",
    "hour_pm",
    "minute",
    "second",
    "days",
    "hours",
    "minutes",
    "seconds",
    "feet",
    "inches",
]


@dataclass(frozen=True)
class CellLayout:
    """Cells such as ($1,200) or 31-01-2024: parts, with fixed texts before, between and after."""

    texts: tuple[str, ...]
    parts: tuple[Part, ...]
    factor: float = 1.0  # −1 for brackets, 1000 for a K
    shift: float = 0.0  # in seconds, for a time zone

    def __post_init__(self) -> None:
        if not self.parts or len(self.texts) != len(self.parts) + 1:
            raise ValueError("a layout needs a text on each side of each part")


@dataclass(frozen=True)
class Notation:
    """How a column's cells are written. The defaults mean plain numbers, ISO dates or text."""

    heading: str | None = None
    padding: str = ""  # the padding characters that occur, other than the space
    groups: str = ""  # the marks between thousands
    layouts: tuple[CellLayout, ...] = ()
    months: tuple[tuple[str, int], ...] = ()  # the month names that occur, with their numbers
    blanks: tuple[str, ...] = ()
    oddities: tuple[tuple[str, float], ...] = ()  # cells that fit no layout, and their values
    fractions: bool = False  # A workbook stored 5.9% as 0.059.
    # A database that guesses the column's type may get other values: 1.200 or 01/02/03.
    misleading: bool = False
    unread: int = 0  # the number of cells that none of the above accounts for

    def misleads(self, dialect: str) -> bool:
        """Whether this database may import the column as other values.

        Any database may read 1.200 as a fraction, but only some infer times or dates.
        """
        is_date = any("day" in layout.parts for layout in self.layouts)
        guessers = ("duckdb",) if is_date else ("duckdb", "spark")
        return self.misleading and ("." in self.groups or dialect in guessers)


# Limits that keep the query short. Cells beyond them are counted in `Notation.unread`.
MOST_SHAPES, MOST_LAYOUTS, MOST_CELLS, LONGEST_CELL = 2_000, 24, 50, 60
NINES = bytes.maketrans(b"012345678\0", b"999999999?")
PLAIN_NUMBER = r"^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$"
ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?)?$"


def notations_of(table: Table, names: Iterable[str]) -> dict[str, Notation]:
    """The notation of each of the named columns that is not written plainly."""
    notations = {
        name: _notation(table, name) for name in dict.fromkeys(names) if name in table.types
    }
    return {name: notation for name, notation in notations.items() if notation != Notation()}


def _notation(table: Table, name: str) -> Notation:
    column_type, column = table.types[name], table.frame[name]
    notation = Notation(table.headings.get(name))
    if table.cells[name].type not in (pa.string(), pa.large_string()):
        return notation
    written = as_array(table.cells[name])
    if column_type.kind == "number" and _is_bare(written, column_type.decimal, column.count()):
        return notation
    cells = trim(written)
    absent = column.isna().to_numpy()
    blanks, unread = _commonest(cells.filter(absent))
    padding = "".join(
        sign for sign in PADDING.strip(" ").replace("\0", "") if contains_any(written, sign)
    )
    notation = replace(notation, padding=padding, blanks=tuple(blanks), unread=unread)
    cells = cells.filter(~absent)
    if column_type.kind not in ("number", "date"):
        # 10:30 comes back from a database as 10:30:00, and 1.50 as 1.5.
        levels = cells.unique()
        typed = matches(levels, r"^[\d:./ -]+$").all() and matches(levels, r"[:/]|\.\d+0$").any()
        return replace(notation, misleading=bool(typed and table.source.format == "text"))
    values = values_of(column).numbers[~absent]
    if (stored := table.stored.get(name)) is not None and column_type.unit == "%":
        raw = stored.to_numpy(zero_copy_only=False)[~absent]
        notation = replace(notation, fractions=bool((np.abs(raw) < np.abs(values) / 10).any()))
    notation = _with_layouts(notation, cells, values, column_type)
    misleading = table.source.format == "text" and _may_mislead(notation, cells, column_type.kind)
    return replace(notation, misleading=misleading)


def _is_bare(written: pa.Array, decimal: str, values: int) -> bool:
    """Whether every cell is a plain number, which is the commonest case and quick to test."""
    signs = b"0123456789-." if decimal == "." else b"0123456789-"
    if values < len(written) - written.null_count:
        return False
    has_others = bytes(text_bytes(written)).translate(None, signs)
    return not has_others and not pc.any(pc.ends_with(written, "-")).as_py()


def _commonest(cells: pa.Array) -> tuple[list[str], int]:
    """The commonest distinct cells, for a model to store, and the number of cells not covered."""
    texts, counts = pc.value_counts(cells.drop_null()).flatten()
    short = np.flatnonzero(pc.utf8_length(texts).to_numpy() <= LONGEST_CELL)
    kept = short[np.argsort(-counts.to_numpy()[short], kind="stable")[:MOST_CELLS]]
    return sorted(texts.take(kept).to_pylist()), int(np.delete(counts.to_numpy(), kept).sum())


def _with_layouts(
    notation: Notation, cells: pa.Array, values: Floats, column_type: ColumnType
) -> Notation:
    """The notation with the layouts of these filled cells, and the oddities that fit none."""
    shapes = translate(cells, NINES).dictionary_encode()
    codes = shapes.indices.to_numpy()
    examples = np.zeros(len(shapes.dictionary), np.intp)
    examples[codes] = np.arange(len(codes))
    examples[codes[values != 0]] = np.flatnonzero(values)  # A zero would hide its factor.
    is_plain = matches(cells.take(examples), ISO if column_type.kind == "date" else PLAIN_NUMBER)
    if column_type.kind == "number" and column_type.decimal == ",":
        is_plain &= matches(shapes.dictionary, r"^-?9+$")
    layout_of = _date_layout if column_type.kind == "date" else _amount_layout
    layouts: dict[tuple[object, ...], CellLayout] = {}
    months: dict[str, int] = {}
    groups, is_read = set[str](), is_plain.copy()
    ranked = np.argsort(-np.bincount(codes, minlength=len(examples)), kind="stable")
    for shape in ranked[~is_plain[ranked]][:MOST_SHAPES]:
        text, value = cells[examples[shape]].as_py(), float(values[examples[shape]])
        layout = layout_of(text, value, column_type)
        if layout is None or not all(layout.texts[1:-1]):
            continue
        key = layout.texts, layout.parts
        if key in layouts or len(layouts) < MOST_LAYOUTS:
            is_read[shape] = layouts.setdefault(key, layout) == layout or value == 0
        if layout.parts == ("number",):
            number = text[len(layout.texts[0]) : len(text) - len(layout.texts[1])]
            groups |= set(number) - set(f"0123456789{column_type.decimal}")
        elif "name" in layout.parts:
            words = re.findall(r"[^\W\d]+", text.lower())
            months |= {w: dates.MONTH_NUMBERS[w] for w in words if w in dates.MONTH_NUMBERS}
    rest = cells.filter(~is_read[codes])
    odd, unread = _commonest(rest)
    places = pc.index_in(pa.array(odd, pa.string()), rest).to_numpy()
    for layout in list(layouts.values()):  # Allow for negative amounts in a later table.
        before, after = layout.texts[0], layout.texts[-1]
        if layout.parts == ("number",) and layout.factor > 0 and not re.search("[<>≤≥+]", before):
            negative = CellLayout((f"-{before}", after), layout.parts, -layout.factor)
            layouts.setdefault((negative.texts, negative.parts), negative)
    return replace(
        notation,
        groups="".join(sorted(groups)),
        layouts=tuple(layouts.values())[:MOST_LAYOUTS],
        months=tuple(sorted(months.items())),
        oddities=tuple(zip(odd, values[~is_read[codes]][places].tolist(), strict=True)),
        unread=notation.unread + unread,
    )


def _amount_layout(text: str, value: float, column_type: ColumnType) -> CellLayout | None:
    for compound in COMPOUNDS:
        for form in compound.forms if compound.unit == column_type.unit else ():
            if match := re.match(form, text, re.ASCII):
                parts = {p: t for p, t in match.groupdict().items() if t and p in PART_SIZES}
                total = sum(float(t.replace(",", ".")) * PART_SIZES[p] for p, t in parts.items())
                if math.isclose(total, abs(value)):
                    return replace(_layout(match, {}), factor=-1.0 if value < 0 else 1.0)
    digits = digits_pattern(column_type.decimal)
    # A digit after the number belongs to a unit such as m2, or to a footnote's mark.
    pattern = rf"(\D*?)(?P<number>{digits})(\D*|\D*(?:m[23]|\[\w+\]))"
    if not (match := re.fullmatch(pattern, text, re.ASCII)):
        return None
    size = float(re.sub(rf"[^0-9{column_type.decimal}]", "", match["number"]).replace(",", "."))
    sign = -1.0 if re.search("[-−(]", text) else 1.0
    factor = float(f"{value / size:.12g}") if size else sign
    return replace(_layout(match, {}), factor=factor) if math.isfinite(factor) else None


def _date_layout(text: str, days: float, column_type: ColumnType) -> CellLayout | None:
    if re.fullmatch(r"[12][0-9]{7}", text):
        return CellLayout(("", ""), ("packed",))
    if not (match := next(filter(None, (re.match(f, text) for f in dates.FORMS)), None)):
        return None
    order = ("day", "month") if column_type.day_first else ("month", "day")
    names = dict(zip(("first", "next"), order, strict=True))
    if len(match["year"]) == 2:
        names["year"] = "short_year"
    groups = match.groupdict()
    if half := groups.get("half"):
        names["hour"] = f"hour_{half.lower()}"
    if column_type.offset is None or not (groups.get("side") or groups.get("zone")):
        return _layout(match, names)
    clock = dates.read_dates(pa.array([text]), column_type.day_first, by_the_clock=True).values
    seconds = clock.cast(pa.int64())[0].as_py() / 1e6
    return replace(_layout(match, names), shift=float(round(days * SECONDS_PER_DAY - seconds)))


def _layout(match: re.Match[str], names: dict[str, str]) -> CellLayout:
    """A layout of the match's groups as parts, renamed by `names`, and the rest as fixed texts."""
    spans = sorted(
        (*match.span(group), cast(Part, names.get(group, group)))
        for group, text in match.groupdict().items()
        if text and names.get(group, group) in get_args(Part)
    )
    ends = [0, *(end for _, end, _ in spans)]
    starts = [*(start for start, _, _ in spans), len(match.string)]
    texts = tuple(match.string[end:start] for end, start in zip(ends, starts, strict=True))
    return CellLayout(texts, tuple(part for *_, part in spans))


def _may_mislead(notation: Notation, cells: pa.Array, kind: Kind) -> bool:
    """Whether a database that guesses the column's type may read other values than we did."""
    parts = [layout.parts for layout in notation.layouts]
    if kind == "date":
        ordered = [order for order in parts if "day" in order and order[0] in ("day", "month")]
        if not ordered or all("name" in order for order in ordered):
            return False
        is_proven = matches(cells, r"^(?:\d\d?\D)?(?:1[3-9]|[23]\d)\D").any()
        return not is_proven or any("short_year" in order for order in ordered)
    if ("minutes", "seconds") in parts:  # 5:32 is taken for a time of day.
        return bool(matches(cells, r"^(?:[01]?\d|2[0-3]):").all())
    return "." in notation.groups and bool(matches(cells, PLAIN_NUMBER).all())
