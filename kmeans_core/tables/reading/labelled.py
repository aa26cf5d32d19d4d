"""Reading SPSS and Stata files, whose numbers may be codes with labels."""

import io
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import check_bytes
from kmeans_core.tables.reading.strings import number_texts
from kmeans_core.tables.table import (
    FORMAT_NAMES,
    MeasurementLevel,
    Source,
    Table,
    as_table,
    check_size,
    quoted,
)
from kmeans_core.tables.traits import looks_like_id

READERS: dict[str, Callable[..., Any]] = {"sav": pyreadstat.read_sav, "dta": pyreadstat.read_dta}
READ_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
ICONV_NAMES = {"mac-roman": "MACINTOSH", "big5hkscs": "BIG5-HKSCS", "utf-8-sig": "UTF-8"}
# By display format: the epoch that the numbers count from, and the seconds per unit.
# pyreadstat's own conversion knows few formats, and wraps durations at 24 hours.
CLOCKS = {
    r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR": ("1582-10-14", 1),
    r"%-?t[cC]": ("1960-01-01", 0.001),
    r"%-?t?d": ("1960-01-01", 86_400),
}
STATA_PERIODS_PER_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
# The codes that questionnaires keep for "don't know" and the like: 8, 9, 97, 888, 9999.
RESERVED_CODE = r"9*[5-9]|9+[0-9]|6{2,}|7{2,}|8{2,}"
Labels = dict[Any, str]  # by code, which is a number or a text


@dataclass(frozen=True)
class Variable:
    """One column, with what the file declares about it applied."""

    values: pd.Series
    cells: pa.Array | None = None  # set if cells hold more than the values: why a value is blank
    codes: pa.Array | None = None  # the numbers behind values that are labels
    labels: tuple[tuple[str, str], ...] = ()  # these three as in `ColumnType`
    ordered: bool = False
    blanks: tuple[str, ...] = ()
    off_scale: tuple[str, ...] = ()  # labels that occur in the data, and were read as no answer


def read_labelled(data: bytes, name: str, kind: str, encoding: str | None) -> Table:
    frame, metadata = _load(data, kind, encoding)
    labels = {column: _tidy(metadata.variable_value_labels.get(column, {})) for column in frame}
    uses = Counter(tuple(label_set.items()) for label_set in labels.values())
    levels = {
        column: level
        for column, level in metadata.variable_measure.items()
        if level in get_args(MeasurementLevel)
    }
    variables = {}
    for column in labels:
        # Where the file does not say, variables that share their labels are a battery of scales.
        in_battery = uses[tuple(labels[column].items())] > 1 and frame[column].dtype != "str"
        is_scale = levels[column] != "nominal" if column in levels else in_battery
        variables[column] = _variable(frame[column], labels[column], is_scale, metadata)

    table = as_table(pd.DataFrame({column: v.values for column, v in variables.items()}), name)
    explained = {column: v.cells for column, v in variables.items() if v.cells is not None}
    return replace(
        table,
        cells=pa.table({column: explained.get(column, table.cells[column]) for column in labels}),
        types={
            column: replace(
                table.types[column], labels=v.labels, ordered=v.ordered, blanks=v.blanks
            )
            for column, v in variables.items()
        },
        source=Source(kind),
        notes=(*table.notes, *_notes_on_blanks(variables)),
        stored={column: v.codes for column, v in variables.items() if v.codes is not None},
        variable_labels={c: text for c, text in metadata.column_names_to_labels.items() if text},
        measurement_levels=levels,
    )


def _load(data: bytes, kind: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    def read(**options: bool) -> Any:
        return READERS[kind](io.BytesIO(data), encoding=iconv_name, **options)

    iconv_name = ICONV_NAMES.get(encoding, encoding) if encoding else None
    try:
        _, metadata = read(metadataonly=True)
        rows = metadata.number_rows or 0
        check_size(rows, metadata.number_columns)
        check_bytes(8 * rows * metadata.number_columns, " once unpacked")
        frame, metadata = read(user_missing=True, disable_datetime_conversion=True)
    except InputError:
        raise
    except READ_ERRORS as error:
        is_encoding = isinstance(error, UnicodeError) or "encoding" in str(error)
        remedy = "Set the encoding, such as cp1252" if is_encoding else "Save it again, or as CSV"
        raise InputError(
            f"The file looks like {FORMAT_NAMES[kind]}, but cannot be read ({error}). {remedy}."
        ) from error
    if frame.empty:
        raise InputError("The file has no rows of data.")
    return frame, metadata


def _variable(raw: pd.Series, labels: Labels, is_scale: bool, metadata: Any) -> Variable:
    name, is_text = str(raw.name), raw.dtype == "str"
    if is_text:  # SPSS and Stata both write a missing text as a blank one.
        raw = raw.mask(raw.str.strip() == "")
    declared = _declared_missing(raw, metadata, name)
    values = raw.mask(declared).infer_objects()
    if not is_text:
        times = _as_times(values, metadata.original_variable_types.get(name) or "")
        if times is not None:
            return Variable(times)

    blank_codes = [*raw[declared].unique(), *_missing_among(labels, metadata, name)]
    answers = {code: label for code, label in labels.items() if code not in blank_codes}
    off_scale = [] if is_text or not answers else _off_scale(values, list(answers), is_scale)
    given_off_scale = tuple(answers[code] for code in off_scale if (values == code).any())
    if off_scale:
        values = values.mask(values.isin(off_scale))
        blank_codes += off_scale
        answers = {code: label for code, label in answers.items() if code not in off_scale}

    is_labelled = bool(answers) and bool(values.dropna().isin(list(answers)).all())
    codes = None
    if is_labelled:
        codes = None if is_text else pa.array(values.astype(float), from_pandas=True)
        values = values.map(answers).astype("str")
        if not is_scale and looks_like_id(name, values):
            answers = {}  # The labels may be people's names, which no model file may hold.
    blanks = [*map(_spelled, blank_codes), *(labels[c] for c in blank_codes if c in labels)]
    has_blanks = declared.any() or given_off_scale
    return Variable(
        values,
        cells=_cells(raw, labels if is_labelled else {}) if has_blanks else None,
        codes=codes,
        labels=tuple((_spelled(code), label) for code, label in answers.items()),
        ordered=is_labelled and is_scale and len(answers) > 2,
        blanks=tuple(dict.fromkeys(blanks)),
        off_scale=given_off_scale,
    )


def _notes_on_blanks(variables: Mapping[str, Variable]) -> list[str]:
    notes = []
    if declared := [n for n, v in variables.items() if v.cells is not None and not v.off_scale]:
        notes.append(
            f"Values that the file declares missing were read as blank in {quoted(declared)}."
        )
    if guessed := [name for name, variable in variables.items() if variable.off_scale]:
        labels = dict.fromkeys(label for name in guessed for label in variables[name].off_scale)
        notes.append(
            f"The codes for {quoted(labels)} lie off the scale, and were read as blank in "
            f"{quoted(guessed)}."
        )
    return notes


def _off_scale(values: pd.Series, codes: list[float], is_scale: bool) -> list[float]:
    """The labelled codes that lie off the answer scale, such as −9 or 99 beside 1 to 5."""
    unlabelled = set(values.dropna().unique()) - set(codes)
    if unlabelled:
        is_bipolar = min(unlabelled) < 0
        below = [code for code in codes if code < 0 and not is_bipolar and -code not in codes]
    else:
        # Negative codes are answers if they run on from zero or are symmetric: −2 to 2, not −9.
        is_bipolar = min(codes) == -max(codes)
        lowest = 0
        while lowest in codes and lowest - 1 in codes:
            lowest -= 1
        below = [code for code in codes if code < lowest and not is_bipolar]
    steps = sorted({*codes, *unlabelled} - {*below})
    if not steps:
        return []
    if not (is_scale or unlabelled):  # Among categories, 97 may well be "Other".
        return below
    # Among the reserved codes at the top, all those after the first wide gap are off the scale.
    start = len(steps)
    while start > 2 and steps[start - 1] in codes:
        if not re.fullmatch(RESERVED_CODE, _spelled(steps[start - 1])):
            break
        start -= 1
    for place in range(start, len(steps)):
        scale = steps[:place]
        wide_gap = (scale[-1] - scale[0]) / 2 if unlabelled else np.diff(scale).max()
        if steps[place] - scale[-1] > max(wide_gap, 1):
            return [*below, *steps[place:]]
    return below


def _as_times(numbers: pd.Series, display: str) -> pd.Series | None:
    """Dates or durations, if the display format says that the numbers are such."""
    if re.match(r"[DM]?TIME", display):
        return pd.to_timedelta(numbers.astype(float), unit="s")
    if period := re.match(r"%-?t([wmqh])", display):
        periods_a_year = STATA_PERIODS_PER_YEAR[period[1]]
        years, periods = np.divmod(numbers.to_numpy(float), periods_a_year)
        first_month = np.datetime64("1960-01") + (12 * years).astype("timedelta64[M]")
        if period[1] == "w":
            days = first_month + (7 * periods).astype("timedelta64[D]")
        else:
            days = first_month + (12 // periods_a_year * periods).astype("timedelta64[M]")
        return pd.Series(days.astype("datetime64[us]"))
    for pattern, (origin, step) in CLOCKS.items():
        if re.match(pattern, display):
            microseconds = np.rint(numbers.to_numpy(float) * step * 1e3) * 1e3
            elapsed = microseconds.astype("timedelta64[us]")
            if re.fullmatch(r"%-?t[cC][Hh][HhMSs:._]+", display):  # A time with no day.
                return pd.Series(elapsed % np.timedelta64(1, "D"))
            return pd.Series(np.datetime64(origin) + elapsed)
    return None


def _tidy(labels: Labels) -> Labels:
    """The labels in code order. A label shared by several codes, such as -, has its code added."""
    uses = Counter(label.strip().lower() for label in labels.values())
    return {
        code: label if uses[label.lower()] == 1 else f"{label} ({_spelled(code)})"
        for code in sorted(labels, key=lambda code: (isinstance(code, str), code))
        if (label := labels[code].strip())
    }


def _declared_missing(values: pd.Series, metadata: Any, column: str) -> np.ndarray:
    """Which values the file declares missing: by ranges in SPSS, and as .a to .z in Stata."""
    missing = values.isin(metadata.missing_user_values.get(column, []))
    for span in metadata.missing_ranges.get(column, []):
        if isinstance(span["lo"], str):
            missing |= values == span["lo"]
        elif values.dtype.kind in "if":
            missing |= values.between(span["lo"], span["hi"])
    return np.asarray(missing)


def _missing_among(labels: Labels, metadata: Any, column: str) -> list[Any]:
    """The labelled codes that are declared missing, whether or not they occur in the data."""
    letters = [code for code in labels if isinstance(code, str)]
    if letters and metadata.readstat_variable_types[column] != "string":
        return letters
    codes = pd.Series(list(labels))
    return list(codes[_declared_missing(codes, metadata, column)])


def _cells(values: pd.Series, labels: Labels) -> pa.Array:
    """The cells with the code or label of each missing value, which the typed column has lost."""
    if not labels and values.dtype.kind in "if":
        return pa.array(values, from_pandas=True)
    texts = {}
    for code in values.dropna().unique():
        is_stata_letter = values.dtype == object and isinstance(code, str)
        texts[code] = labels.get(code, f".{code}" if is_stata_letter else _spelled(code))
    return pa.array(values.map(texts), pa.string(), from_pandas=True)


def _spelled(code: Any) -> str:
    return code if isinstance(code, str) else str(number_texts(pa.array([float(code)]))[0])
