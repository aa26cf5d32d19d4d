"""Reading SPSS and Stata files, whose numbers may be codes with labels."""

import io
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.strings import number_texts
from kmeans_core.tables.reading.unpack import check_bytes
from kmeans_core.tables.table import FORMAT_NAMES, Source, Table, as_table, check_size, quoted
from kmeans_core.tables.traits import looks_like_id

READERS: dict[str, Callable[..., Any]] = {"sav": pyreadstat.read_sav, "dta": pyreadstat.read_dta}


def read_labelled(data: bytes, name: str, kind: str) -> Table:
    frame, about = _load(data, kind)
    labels = {column: _tidy(about.variable_value_labels.get(column, {})) for column in frame}
    sharing = Counter(tuple(found.items()) for found in labels.values())
    values, shown, codes = {}, {}, {}
    changes: dict[str, dict[str, Any]] = {}
    for column, held in frame.items():
        if held.dtype == "str":  # Neither program has any other way to leave a text out.
            held = held.mask(held.str.strip() == "")
        own = labels[column]
        absent = _declared_missing(held, about, column)
        kept = held.mask(absent).infer_objects()
        blank_codes = [*held[absent].unique(), *_missing_among(own, about, column)]
        answers = {code: label for code, label in own.items() if code not in blank_codes}
        is_labelled = bool(answers) and bool(kept.dropna().isin(list(answers)).all())
        # SPSS calls whatever has few values nominal, so a battery's shared labels count too.
        is_scale = about.variable_measure.get(column) in ("ordinal", "scale")
        is_scale |= sharing[tuple(own.items())] > 1 and not _is_text(kept)
        values[column] = kept.map(answers).astype("str") if is_labelled else kept
        if is_labelled and not _is_text(kept):
            codes[column] = pa.array(kept.astype(float), from_pandas=True)
        if absent.any():
            shown[column] = _cells(held, own if is_labelled else {})
        blanks = [*map(_spelled, blank_codes), *(own[c] for c in blank_codes if c in own)]
        if is_labelled and not is_scale and looks_like_id(column, values[column]):
            answers = {}  # People's names, which no model file may hold.
        changes[column] = {
            "labels": tuple((_spelled(code), label) for code, label in answers.items()),
            "ordered": is_labelled and is_scale and len(answers) > 2,
            "blanks": tuple(dict.fromkeys(blanks)),
        }
    table = as_table(pd.DataFrame(values), name)
    declared = f"Values that the file declares missing were read as blank in {quoted(shown)}."
    return replace(
        table,
        cells=pa.table({column: shown.get(column, table.cells[column]) for column in values}),
        types={column: replace(table.types[column], **changes[column]) for column in values},
        source=Source(kind),
        notes=(*table.notes, *[declared] * bool(shown)),
        stored=codes,
        variable_labels={c: text for c, text in about.column_names_to_labels.items() if text},
    )


def _load(data: bytes, kind: str) -> tuple[pd.DataFrame, Any]:
    try:
        _, about = READERS[kind](io.BytesIO(data), metadataonly=True)
        rows = about.number_rows or 0
        check_size(rows, about.number_columns)
        check_bytes(8 * rows * about.number_columns, " once unpacked")
        frame, about = READERS[kind](
            io.BytesIO(data), user_missing=True, dates_as_pandas_datetime=True
        )
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as e:
        raise InputError(
            f"The file looks like {FORMAT_NAMES[kind]}, but cannot be read ({e}). "
            "Save it again, or as CSV."
        ) from e
    if frame.empty:
        raise InputError("The file has no rows of data.")
    return frame, about


def _tidy(labels: Mapping[Any, str]) -> dict[Any, str]:
    """In the order of the codes. Codes that share a label, such as -, are told apart."""
    uses = Counter(label.strip().lower() for label in labels.values())
    return {
        code: label if uses[label.lower()] == 1 else f"{label} ({_spelled(code)})"
        for code in sorted(labels, key=lambda code: (isinstance(code, str), code))
        if (label := labels[code].strip())
    }


def _declared_missing(values: pd.Series, about: Any, column: str) -> np.ndarray:
    """SPSS declares ranges of codes; Stata has .a to .z, which arrive as letters among numbers."""
    absent = values.isin(about.missing_user_values.get(column, []))
    for span in about.missing_ranges.get(column, []):
        if isinstance(span["lo"], str):
            absent |= values == span["lo"]
        elif values.dtype.kind in "if":
            absent |= values.between(span["lo"], span["hi"])
    return np.asarray(absent)


def _missing_among(labels: Mapping[Any, str], about: Any, column: str) -> list[Any]:
    """The labelled codes that are declared missing, whether or not anyone gave them."""
    letters = [code for code in labels if isinstance(code, str)]
    if letters and about.readstat_variable_types[column] != "string":
        return letters
    codes = pd.Series(list(labels))
    return list(codes[_declared_missing(codes, about, column)])


def _is_text(values: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(values) == "string")


def _cells(values: pd.Series, labels: Mapping[Any, str]) -> pa.Array:
    """With the reason why a value is missing, which the typed column has lost."""
    if not labels and values.dtype.kind in "if":
        return pa.array(values, from_pandas=True)
    is_stata = values.dtype == object
    texts = {
        code: labels.get(code, "." * (is_stata and isinstance(code, str)) + _spelled(code))
        for code in values.dropna().unique()
    }
    return pa.array(values.map(texts), pa.string(), from_pandas=True)


def _spelled(code: Any) -> str:
    return code if isinstance(code, str) else str(number_texts(pa.array([float(code)]))[0])
