"""Reading dates, with or without a time of day."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.strings import (
    TypedColumn,
    as_array,
    as_floats,
    as_mask,
    groups_by_pattern,
    matches,
    record_unread,
    sample,
)
from kmeans_core.tables.table import IN_UTC, ColumnType, quoted

MONTHS = (
    "january januar janvier enero ene",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril abr",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto ago",
    "september sept septembre septiembre",
    "october oktober okt octobre octubre",
    "november novembre noviembre",
    "december dezember dez décembre diciembre dic",
)
MONTH_NUMBERS = {
    name: number for number, names in enumerate(MONTHS, 1) for name in [names[:3], *names.split()]
}

NAME = rf"(?P<name>{'|'.join(MONTH_NUMBERS)})\.?"
YEAR, LONG_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>[12]\d{3})"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    "[ \u202f]?(?P<half>[ap]m)?"
    r"(?: ?(?P<zone>z|utc|gmt|[a-z]{1,3}t)?"
    r"(?:(?P<side>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?))?"
)
# Hours east of UTC. Other names are ambiguous: IST is India, Ireland or Israel.
ZONES = {
    zone: hours
    for hours, zones in {
        -8: "pst",
        -7: "pdt mst",
        -6: "mdt cst",
        -5: "cdt est",
        -4: "edt",
        0: "z utc gmt wet",
        1: "bst west cet",
        2: "cest eet",
        3: "eest",
        9: "jst",
        10: "aest",
        11: "aedt",
    }.items()
    for zone in zones.split()
}
# Date patterns. "first" and "next" are the day and the month, in an order decided per column.
FORMS = tuple(
    f"(?i)^{form}$"
    for form in (
        rf"(?P<year>\d{{4}})[-/.年](?P<month>\d\d?)[-/.月]{DAY}日?{TIME}",
        rf"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/]{YEAR}{TIME}",
        rf"(?P<first>\d\d?)\. ?(?P<next>\d\d?)\. ?{LONG_YEAR}{TIME}",
        rf"(?P<first>\d\d)\.(?P<next>\d\d)\.(?P<year>\d\d){TIME}",
        rf"{WEEKDAY}{DAY}\.?[-/ ]?{NAME}[-/, ]*{YEAR}{TIME}",
        rf"{WEEKDAY}{NAME}[-/ ]{DAY}[-/, ]+{YEAR}{TIME}",
        rf"{LONG_YEAR}-(?P<month>0[1-9]|1[0-2])",
        rf"{NAME}[- ]{LONG_YEAR}",
    )
)
DATE = "|".join(f"(?:{form})" for form in FORMS)
PARTS = ("year", "month", "day", "first", "next", "hour", "minute", "second")
PIVOT_YEAR = 50  # Two-digit years run from 1950 to 2049.
STAMP = pa.timestamp("us")
SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def read_dates(cells: pa.Array, day_first: bool, *, by_the_clock: bool = False) -> TypedColumn:
    """Read trimmed cells as dates. `day_first` applies only if the cells do not show the order.

    Times with one UTC offset stay in local time. With several they become UTC, unless
    `by_the_clock`, which ignores offsets.
    """
    if matches(sample(cells), r"^[12]\d{3}-\d\d-\d\d(?:[T ][\d:.]+)?$").all():
        with suppress(pa.ArrowInvalid):
            return TypedColumn(as_array(cells.cast(STAMP)), ColumnType("date", day_first=day_first))
    encoded = as_array(cells).dictionary_encode()
    texts = encoded.dictionary
    parts, unknown_zones = _parts(texts)

    first, following = parts["first"], parts["next"]
    for_day = np.count_nonzero((first > 12) & (first <= 31) & (following <= 12))
    for_month = np.count_nonzero((following > 12) & (following <= 31) & (first <= 12))
    either = (first <= 12) & (following <= 12) & (first != following)
    proven, ambiguous = bool(for_day != for_month), ""
    if proven:
        day_first = bool(for_day > for_month)
    elif either.any():
        ambiguous = texts[int(either.argmax())].as_py()
        if "." in ambiguous[:3]:  # Nobody who writes dates with dots puts the month first.
            day_first, ambiguous = True, ""
    ordered = ~np.isnan(first)
    parts["day"][ordered] = (first if day_first else following)[ordered]
    parts["month"][ordered] = (following if day_first else first)[ordered]

    offsets = np.unique(parts["offset"][~np.isnan(parts["offset"])])
    has_mixed_zones = bool(unknown_zones) and len(unknown_zones) + len(offsets) > 1
    if by_the_clock or unknown_zones:
        offsets = offsets[:0]
    stamps, offset = _timestamps(parts), int(offsets[0]) if len(offsets) else None
    if len(offsets) > 1:
        east = np.nan_to_num(parts["offset"]).astype("timedelta64[m]").astype("timedelta64[us]")
        stamps, offset = pc.subtract(stamps, east), 0
    column_type = ColumnType("date", day_first=day_first, offset=offset)
    typed = TypedColumn(stamps.take(encoded.indices), column_type, proven, ambiguous)
    if len(offsets) > 1:
        typed.notes.append(IN_UTC)
    if has_mixed_zones:
        typed.warnings.append(
            f"mixes time zones, and {quoted(unknown_zones)} has no certain offset, so no time was "
            "converted. To have them compared exactly, write offsets such as +05:30"
        )
    return record_unread(typed, cells)


def dates_from_numbers(numbers: np.ndarray) -> pa.Array:
    """Dates from numbers such as 2024, 20240131, or a spreadsheet's count of days."""
    numbers = np.where(np.abs(numbers) < 1e8, numbers, np.nan)
    parts = {part: np.full(len(numbers), np.nan) for part in PARTS}
    packed = np.where((numbers >= 1000) & (numbers < 3000), numbers * 10_000 + 101, numbers)
    packed[(packed < 1e7) | (packed % 1 != 0)] = np.nan
    parts.update(year=packed // 10_000, month=packed // 100 % 100, day=packed % 100)
    serial = (numbers >= 3000) & (numbers < 110_000)
    seconds = np.rint(np.where(serial, numbers, 0) * 86_400).astype("timedelta64[s]")
    return pc.coalesce(_timestamps(parts), pa.array(SPREADSHEET_EPOCH + seconds, mask=~serial))


def _parts(texts: pa.Array) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each text's year, month and so on (NaN if absent), and the zone names of unknown offset."""
    unknown_zones: set[str] = set()
    parts = {part: np.full(len(texts), np.nan) for part in (*PARTS, "offset")}
    for places, fields in groups_by_pattern(texts, FORMS):
        for part in fields.keys() & PARTS:
            parts[part][places] = as_floats(fields[part])
        if "name" in fields:
            parts["month"][places] = _looked_up(fields["name"], MONTH_NUMBERS)
        if "zone" in fields:
            hours, minutes = as_floats(fields["zone_hour"]), as_floats(fields["zone_minute"])
            sign = np.where(matches(fields["side"], "-"), -1, 1)
            offsets = sign * (60 * hours + np.nan_to_num(minutes))
            offsets = np.where(np.isnan(offsets), 60 * _looked_up(fields["zone"], ZONES), offsets)
            parts["offset"][places] = offsets
            unknown_zones.update(fields["zone"].filter(np.isnan(offsets)).drop_null().to_pylist())
        if "half" in fields:
            for half, start in (("(?i)am", 0), ("(?i)pm", 12)):
                in_half = places[matches(fields["half"], half)]
                parts["hour"][in_half] = parts["hour"][in_half] % 12 + start
        short = places[as_mask(pc.equal(pc.binary_length(fields["year"]), 2))]
        parts["year"][short] += np.where(parts["year"][short] < PIVOT_YEAR, 2000, 1900)
    return parts, sorted(unknown_zones)


def _looked_up(names: pa.Array, numbers: dict[str, int]) -> np.ndarray:
    places = pc.index_in(pc.utf8_lower(names), pa.array(numbers.keys()))
    return as_floats(pa.array(numbers.values()).take(places))


def _timestamps(parts: dict[str, np.ndarray]) -> pa.Array:
    """Timestamps from their parts, null where the date or the time is invalid."""
    year, month, hour, minute, second = (
        np.nan_to_num(parts[part]) for part in ("year", "month", "hour", "minute", "second")
    )
    day = np.nan_to_num(parts["day"], nan=1)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    real = (year >= 1) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    real &= (hour <= 24) & (minute < 60) & (second < 61)
    clock = np.rint((hour * 3600 + minute * 60 + second) * 1e6).astype("timedelta64[us]")
    return pa.array(days + clock, STAMP, mask=~real)
