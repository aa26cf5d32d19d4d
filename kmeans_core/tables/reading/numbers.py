"""Reading numbers as people write them: 1.200,50 €, <1, $1.5M, 1:22:47 or 5 ft 11 in."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.strings import (
    FAILED,
    MISSING,
    SPACES,
    Conventions,
    TypedColumn,
    as_array,
    as_floats,
    as_mask,
    contains_any,
    groups_by_pattern,
    matches,
    null_unless,
    record_unread,
    sample,
    stays_below,
    translate,
)
from kmeans_core.tables.reading.units import CURRENCY, MIXED, MONEY_WORDS, UNITS, ratio, shift
from kmeans_core.tables.table import ColumnType, quoted

OTHER_MARK = {".": ",", ",": "."}

GAP = f"[{SPACES}]*"
WITH_UNIT = rf"^(?:({MONEY_WORDS}) ?[-\d][\d.,' ]*|-?\d[\d.,' ]*?{GAP}({MONEY_WORDS}|{UNITS}))$"
EXPONENT = {d: rf"^[-+]?(?:\d+[{d}]?\d*|[{d}]\d+)[eE][-+]?\d{{1,3}}$" for d in ".,"}
# 1,234 or 1.234: a fraction in one country, and over a thousand in another.
AMBIGUOUS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"
# A footnote's mark, or a statistics office's flag for a break, an estimate and the like.
FLAG = r"(?: ?\[\w{1,3}\])+|\*{1,3}|[†‡]| [bdepu]{1,3}| [cfnrz]"
POWERS = {"k": 3, "K": 3, "m": 6, "M": 6, "B": 9, "bn": 9, "T": 12}
POWER = "|".join(POWERS)
# An abbreviated amount such as $1.5M. It needs a currency or a fraction, since 12B and 10K may be a
# flat and a race. Without a currency, T and m are excluded: 2.0T is an engine, and 1.5m a length.
SHORTENED = rf"^-?(?:{CURRENCY}-?\d[\d.,]* ?(?:{POWER})|\d+[.,]\d+ ?(?:[kKMB]|bn))$"
FLAGGED = rf"^-?(?:{CURRENCY})?\d[\d., ]*%?(?:{FLAG})$"
BOUND_SIGNS = "<≤>≥"
BOUND = f"^[{BOUND_SIGNS}]=?{GAP}"
BOUNDED = rf"{BOUND}(?:{CURRENCY})?-?[\d.,]*\d{GAP}(?:%|{CURRENCY}|{UNITS})?$"
MONEY_DASH = f"^(?:{CURRENCY}{GAP}[-–—]+|[-–—]+{GAP}{CURRENCY})$"
# Cells that say nothing of their column's type.
NO_VALUE = f"(?:{MISSING})|(?:{FAILED})|{MONEY_DASH}"

SWAP_MARKS = bytes.maketrans(b",.\0", b".,?")

FRACTION = r"(?:[.,]\d+)?"
DECIMAL = rf"\d+{FRACTION}"
FEET, INCHES = "(?:['′’]|ft\\.?|feet)", "(?:[\"″”]|''|in\\.?|inch(?:es)?)"
# The size of each part, in its column's unit.
PART_SIZES = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "feet": 12, "inches": 1}
DURATION_NAME = re.compile(
    r"(?i)durat|dauer|dur[ée]e|elapsed|length|total|spent|sleep|talk|pace|chip|hours|\bav[eg]"
)
# The hour that separates times from durations: most times of day are later, most durations shorter.
MORNING = 6


def digits_pattern(decimal: str) -> str:
    """A pattern for a number without a sign, with this decimal mark and any thousands marks."""
    mark, group = re.escape(decimal), f"[{OTHER_MARK[decimal]}{SPACES}'’]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    if decimal == ".":  # Indian and Chinese groupings
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}|[1-9]\d{0,3}(?:,\d{4}){2,}"
    return rf"(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)"


def _amount(decimal: str) -> str:
    digits, after = digits_pattern(decimal), f"(?:{GAP}(?:{CURRENCY}|%))?"
    amount = f"(?:{CURRENCY}{GAP})?{digits}{after}"
    forms = (
        f"(?:[-+−–]{GAP})?{amount}",
        f"{CURRENCY}{GAP}[-+−–]{GAP}{digits}",
        rf"\({GAP}{amount}{GAP}\){after}",
        rf"{CURRENCY}{GAP}\({GAP}{digits}{GAP}\)",
        f"{amount}{GAP}[-−]",
    )
    return f"^(?:{'|'.join(forms)})$"


AMOUNT = {decimal: _amount(decimal) for decimal in ".,"}
NUMBER = "|".join(
    [*AMOUNT.values(), *EXPONENT.values(), SHORTENED, FLAGGED, BOUNDED, "^[０-９．]+$"]
)
DIGITS_ONLY = {
    decimal: bytes(
        byte if byte in b"0123456789" else ord(".") if byte == ord(decimal) else 0
        for byte in range(256)
    )
    for decimal in ".,"
}


def plain_numbers(cells: pa.Array, decimal: str) -> TypedColumn | None:
    """A column of nothing but bare numbers, read by a quick cast. None for any other column."""
    sampled = sample(cells)
    # A cast that fails is slow, so each is tried on the sample first.
    if len(sampled) == 0 or not matches(sampled, rf"^-?\d*[{decimal}]?\d+(?:[eE][-+]?\d+)?$").all():
        return None
    cells, marked = as_array(cells), as_mask(pc.match_substring(sampled, decimal))
    if not marked.any():
        with suppress(pa.ArrowInvalid):
            whole = cells.cast(pa.int64())
            # Arrow would also take 0x1F for a number.
            if stays_below(cells, ord("A")):
                return TypedColumn(whole, ColumnType("number", decimal))
        return None
    try:
        values = (cells if decimal == "." else translate(cells, SWAP_MARKS)).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not pc.all(pc.is_finite(values)).as_py() or matches(sampled, AMBIGUOUS)[marked].all():
        return None
    return TypedColumn(values, ColumnType("number", decimal), proven=True)


def read_numbers(written: pa.Array, cells: pa.Array, conventions: Conventions) -> TypedColumn:
    """Read `cells` as numbers. `written` holds the same cells before their padding was trimmed."""
    decimal, forced = conventions.decimal, conventions.decimal_forced
    typed = TypedColumn(cells, ColumnType("number", decimal), proven=forced)
    texts, is_upper_bound = _ascii_digits(cells), np.zeros(len(cells), bool)
    if not conventions.literal:
        texts, is_upper_bound = _without_bounds(texts, typed)
    texts, ratios = _without_unit(texts, typed, conventions.literal)
    texts, scales = _without_annotations(texts, typed)
    values = _values(texts, decimal) if forced else _likelier_values(texts, typed)
    values[scales > 1] = np.round((values * scales)[scales > 1], 2)
    values *= ratios
    values[is_upper_bound & (values > 0)] /= 2  # Half the bound, as laboratories do.
    if (zero := _accounting_dashes(written, texts, values)).any():
        values[zero] = 0
        typed.notes.append("has the accounting dash, which was read as zero")
    take_sign_as_unit(texts, values, typed)
    typed.values = narrowest(values)
    return record_unread(typed, cells)


def _likelier_values(texts: pa.Array, typed: TypedColumn) -> np.ndarray:
    """The values under the decimal mark that more cells require, which is recorded in `typed`."""
    readings = {mark: _values(texts, mark) for mark in ".,"}
    fits = {mark: ~np.isnan(values) for mark, values in readings.items()}
    demands = {mark: fits[mark] & ~fits[OTHER_MARK[mark]] for mark in ".,"}
    decimal, other = typed.type.decimal, OTHER_MARK[typed.type.decimal]
    if demands[other].sum() > demands[decimal].sum():
        decimal, other = other, decimal
    typed.type, typed.proven = replace(typed.type, decimal=decimal), bool(demands[decimal].any())
    differ = fits["."] & fits[","] & (readings["."] != readings[","])
    if not typed.proven and differ.any():
        typed.ambiguous = texts[int(differ.argmax())].as_py()
    if not demands[other].any():
        return readings[decimal]
    examples = quoted(texts[int(demands[mark].argmax())].as_py() for mark in ".,")
    typed.warnings.append(f"mixes decimal points and decimal commas ({examples}); both were read")
    return np.where(demands[other], readings[other], readings[decimal])


def narrowest(values: np.ndarray) -> pa.Array:
    """Floats as Arrow numbers, null for NaN, and integers if all are whole and exact."""
    numbers = pa.array(values, from_pandas=True)
    held = values[~np.isnan(values)]
    whole = (held == np.rint(held)).all() and (np.abs(held) < 2**53).all()
    return numbers.cast(pa.int64()) if whole else numbers


def _values(texts: pa.Array, decimal: str) -> np.ndarray:
    """Each cell's value under one decimal mark, or NaN."""
    fits = matches(texts, AMOUNT[decimal])
    values = np.full(len(texts), np.nan)
    if fits.any():
        amounts = texts if fits.all() else texts.filter(fits)
        sizes = translate(amounts, DIGITS_ONLY[decimal]).cast(pa.float64()).to_numpy()
        values[fits] = np.where(matches(amounts, "[-−–(]"), -sizes, sizes)
    if not fits.all():
        rest = texts.filter(~fits)
        if (exponent := matches(rest, EXPONENT[decimal])).any():
            powers = pc.replace_substring(rest.filter(exponent), ",", ".").cast(pa.float64())
            values[np.flatnonzero(~fits)[exponent]] = powers.to_numpy()
    values[np.isinf(values)] = np.nan
    return values


def _ascii_digits(cells: pa.Array) -> pa.Array:
    """The cells with full-width digits and the typographic minus in ASCII."""
    if stays_below(cells):
        return cells
    if (wide := matches(cells, "[０-９]")).any():
        cells = pc.if_else(wide, pc.utf8_normalize(null_unless(cells, wide), "NFKC"), cells)
    return pc.replace_substring(cells, "−", "-")


def _without_bounds(cells: pa.Array, typed: TypedColumn) -> tuple[pa.Array, np.ndarray]:
    """The cells without the sign of <1 or >100, and which of them had a <."""
    if not contains_any(cells, BOUND_SIGNS) or not (bounded := matches(cells, BOUNDED)).any():
        return cells, np.zeros(len(cells), bool)
    below = bounded & matches(cells, "^[<≤]")
    for side, meaning in ((below, "half the bound"), (bounded & ~below, "the bound itself")):
        if side.any():
            example = quoted([cells[int(side.argmax())].as_py()])
            typed.notes.append(f"has bounds such as {example}, which were read as {meaning}")
    return pc.if_else(bounded, pc.replace_substring_regex(cells, BOUND, ""), cells), below


def units_in(cells: pa.Array) -> Counter[str]:
    """Count the cells of a sample that carry each unit that is spelt in letters."""
    carriers = cells.filter(matches(cells, WITH_UNIT)).to_pylist()
    return Counter(m[1] or m[2] for text in carriers if (m := re.match(WITH_UNIT, text)))


def _without_unit(
    cells: pa.Array, typed: TypedColumn, literal: bool
) -> tuple[pa.Array, np.ndarray]:
    """Strip the commonest unit from the cells. Also returns each cell's factor to that unit."""

    def without(unit: str) -> pa.Array:
        return pc.replace_substring_regex(
            cells, rf"^\Q{unit}\E{GAP}|([\d.,]){GAP}\Q{unit}\E$", r"\1"
        )

    def converts(other: str) -> bool:
        return other == unit or not (literal or ratio(other, unit) is None or shift(other, unit))

    sampled, ratios = sample(cells), np.ones(len(cells))
    if not (counts := units_in(sampled)):
        return cells, ratios
    unit = counts.most_common(1)[0][0]
    convertible = sum(count for other, count in counts.items() if converts(other))
    if 2 * convertible <= matches(sampled, r"\d").sum():
        return cells, ratios
    typed.type = replace(typed.type, unit=unit)
    typed.notes.append(f"is in {quoted([unit])}, which was taken off the numbers")
    cells = without(unit)
    rest = cells.filter(matches(cells, r"\pL")).unique()
    others = {other: ratio(other, unit) for other in filter(converts, units_in(rest))}
    for other, size in others.items():
        before, cells = cells, without(other)
        ratios[as_mask(pc.not_equal(before, cells))] = size
    if converted := [other for other, size in others.items() if size != 1]:
        typed.notes.append(f"also has {quoted(converted)}, converted to {quoted([unit])}")
    return cells, ratios


def _without_annotations(texts: pa.Array, typed: TypedColumn) -> tuple[pa.Array, np.ndarray]:
    """Strip footnote flags and suffixes such as the M of $1.5M. Also returns each multiplier."""
    annotated = texts.filter(matches(texts, f"{FLAGGED}|{SHORTENED}"))
    if matches(annotated, FLAGGED).any():
        typed.warnings.append("has flags or footnote marks after some numbers, which were ignored")
        texts = pc.replace_substring_regex(texts, rf"([\d%])(?:{FLAG})$", r"\1")
    scales = np.ones(len(texts))
    if not matches(annotated, SHORTENED).any():
        return texts, scales
    typed.notes.append("has K, M, B or T after numbers, read as thousands, millions and so on")
    for letter, power in POWERS.items():
        scales[as_mask(pc.ends_with(texts, letter))] = 10.0**power
    return pc.replace_substring_regex(texts, rf"(\d) ?(?:{POWER})$", r"\1"), scales


def _accounting_dashes(written: pa.Array, texts: pa.Array, values: np.ndarray) -> np.ndarray:
    """The dashes that mean zero: with a currency sign, in Excel's padding, or among (5.00)."""
    zero: np.ndarray = np.isnan(values)
    if zero.any():
        rest = texts.filter(zero)
        money, bare = matches(rest, MONEY_DASH), matches(rest, "^[-–—]$")
        if bare.any() and (money.any() or not matches(texts, r"\(.*\d.*\)").any()):
            bare &= matches(written.filter(zero), "^ -   ?$")
        zero[zero] = money | bare
    return zero


def take_sign_as_unit(texts: pa.Array, values: np.ndarray, typed: TypedColumn) -> None:
    """Make % or a currency sign the column's unit, and warn if the column mixes several."""
    signed = matches(texts, f"%|{CURRENCY}") & ~np.isnan(values)
    if not signed.any():
        return
    first = texts[int(signed.argmax())].as_py()
    sign = re.findall(f"%|{CURRENCY}", first)[0]
    compared = np.nan_to_num(values) != 0 if sign == "%" else signed
    others = compared & ~as_mask(pc.match_substring(texts, sign[-1]))
    if others.any():
        examples = quoted([first, texts[int(others.argmax())].as_py()])
        typed.warnings.append(
            f"mixes units ({examples}); the numbers were read as they stand, without conversion"
        )
        signs = pc.extract_regex(texts.filter(signed), f"(?P<sign>%|{CURRENCY})").flatten()[0]
        sign = MIXED.join(sorted(signs.unique().to_pylist()))
    typed.type = replace(typed.type, unit=typed.type.unit or sign)


@dataclass(frozen=True)
class Compound:
    """A kind of amount that is written in several parts, as 1:22:47 and 5 ft 11 in are."""

    unit: str
    unmistakable: str  # a pattern for cells that can be nothing else; at least one must match
    forms: tuple[str, ...]  # patterns whose groups are named as in PART_SIZES
    note: str


DURATION = Compound(
    "s",
    rf"(?i)^-?(?:\d+ days?,? )?\d+(?::[0-5]\d){{1,2}}{FRACTION}$"
    rf"|^p?(?:\d+ ?[dhm][a-z]*[ ,]*){{1,3}}{DECIMAL} ?[hms][a-z]*$|^p(?:\d+d)?t\d[\d.hms]+$",
    (
        rf"(?i)^(?P<minus>-)?(?:(?P<days>\d+) days?,? )?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
        rf":(?P<seconds>[0-5]\d{FRACTION})$",
        rf"^(?P<minus>-)?(?P<minutes>\d+):(?P<seconds>[0-5]\d{FRACTION})$",
        rf"(?i)^p?(?:(?P<days>{DECIMAL}) ?d(?:ays?)?)?[ ,t]*"
        rf"(?:(?P<hours>{DECIMAL}) ?h(?:ours?|rs?)?)?[ ,]*"
        rf"(?:(?P<minutes>{DECIMAL}) ?m(?:ins?|inutes?)?)?[ ,]*"
        rf"(?:(?P<seconds>{DECIMAL}) ?s(?:ecs?|econds?)?)?$",
        r"^(?P<seconds>0)$",
    ),
    "holds durations, which were read as seconds",
)
LENGTH = Compound(
    "in",
    rf"^{DECIMAL} ?(?:[\"″”]|'')$|^\d ?{FEET}[ -]*(?:0?\d|1[01]){FRACTION} ?{INCHES}?$"
    rf"|^{DECIMAL}['′’]$",
    (
        rf"^(?P<feet>\d+) ?{FEET}[ -]*(?P<inches>(?:0?\d|1[01]){FRACTION}) ?{INCHES}?$",
        rf"^(?P<inches>{DECIMAL}) ?{INCHES}?$",
        rf"^(?P<feet>{DECIMAL}) ?{FEET}$",
    ),
    "has marks for feet or inches, and was read as inches",
)
COMPOUNDS = (DURATION, LENGTH)


def compound_in(sampled: pa.Array) -> Compound | None:
    """The kind of compound amount that a sample of filled cells is mostly made of."""
    for compound in COMPOUNDS:
        if (unmistakable := matches(sampled, compound.unmistakable)).any():
            fits = np.logical_or.reduce([matches(sampled, form) for form in compound.forms])
            bare = matches(sampled, rf"^{DECIMAL}$")
            if fits.mean() >= 0.4 and unmistakable.sum() >= bare.sum():
                return compound
    return None


def read_compound(cells: pa.Array, compound: Compound) -> TypedColumn:
    encoded = cells.dictionary_encode()
    totals = np.full(len(encoded.dictionary), np.nan)
    for places, fields in groups_by_pattern(encoded.dictionary, compound.forms):
        parts = [
            as_floats(pc.replace_substring(fields[part], ",", ".")) * size
            for part, size in PART_SIZES.items()
            if part in fields
        ]
        total = np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
        negative = fields["minus"].is_valid().to_numpy(False) if "minus" in fields else False
        totals[places] = np.where(negative, -total, total)
    typed = TypedColumn(
        narrowest(totals).take(encoded.indices), ColumnType("number", unit=compound.unit)
    )
    typed.notes.append(compound.note)
    if compound is DURATION and matches(sample(cells), r"^\d+:\d\d$").all():
        typed.notes.append("has one colon, taken to stand between minutes and seconds")
    return record_unread(typed, cells)


def are_times_of_day(sampled: pa.Array, name: str) -> bool:
    """Whether cells such as 09:30 are times of day and not durations, by heading and hours."""
    clock = sampled.filter(matches(sampled, r"^\d+:\d\d"))
    if not len(clock) or DURATION_NAME.search(name) or matches(clock, r"^\d+:\d\d[.,]").any():
        return False
    hours = np.array([int(text.partition(":")[0][:9]) for text in clock.to_pylist()])
    return bool(hours.max() < 24 and np.median(hours) >= MORNING)
