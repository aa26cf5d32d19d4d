"""The column sheet, which lists each column's role and the reason, and applying edits to it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection.classifier import ColumnKind, named
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.roles import Roles
from kmeans_core.tables.table import Table, check_columns, quoted
from kmeans_core.tables.titles import columns_matching
from kmeans_core.tables.traits import FEW_LEVELS, has_more_levels, name_words
from kmeans_core.tables.values import blanked, values_of, without_flagged
from kmeans_core.wording import capitalized, counted, number

Changes = dict[str, Any]  # new values, by field of `Settings`

# Each role, with the settings that list its columns. A column has the first role that fits.
ROLES = {
    "Feature and amount": ("features", "amounts"),
    "Feature": ("features",),
    "Weight": ("weight",),
    "Ignore": ("ignore",),
    "Outcome": ("outcomes",),
    "Amount": ("amounts",),
    "Label": ("labels",),
    "Profile only": (),
}
LISTS = ("features", "amounts", "ignore", "outcomes", "labels")
OUTCOME_LEVELS = 20  # the most distinct values in a non-numeric outcome
ADULT = 16  # A date column whose median is at least this many years ago is taken for birth dates.


def column_roles(settings: Settings, names: Collection[str]) -> dict[str, str]:
    listed = {field: {*getattr(settings, field)} for field in LISTS} | {"weight": {settings.weight}}
    return {
        name: next(role for role in ROLES if all(name in listed[field] for field in ROLES[role]))
        for name in names
    }


def with_roles(settings: Settings, table: Table, wanted: Mapping[str, str]) -> Changes:
    """The settings that change when these columns take these roles."""
    for name, role in wanted.items():
        check_role(table, name, role)
    changes: Changes = {}
    for field in LISTS:
        now = getattr(settings, field)
        kept = [name for name in now if name not in wanted or field in ROLES[wanted[name]]]
        added = [name for name in wanted if field in ROLES[wanted[name]] and name not in now]
        changes[field] = (*kept, *added)
    weights = [name for name, role in wanted.items() if role == "Weight"]
    if len(weights) > 1:
        raise InputError(f"Only one column can be the row weight, not {len(weights)}.")
    changes["weight"] = next(iter(weights), None if settings.weight in wanted else settings.weight)
    return {field: value for field, value in changes.items() if value != getattr(settings, field)}


def check_role(table: Table, name: str, role: str) -> None:
    column, is_number = table.frame[name], table.types[name].kind == "number"
    if {"amounts", "weight"} & {*ROLES[role]} and not is_number:
        raise InputError(f"{quoted([name])} holds no numbers, so it can be no amount or weight.")
    if role == "Weight" and len(negative := np.flatnonzero(column < 0)):
        raise InputError(
            f"{quoted([name])} cannot be the row weight: it is negative in "
            f"{counted(len(negative), 'row')}, first in row {negative[0] + 1:,}."
        )
    if role == "Outcome" and not is_number and has_more_levels(column, OUTCOME_LEVELS):
        raise InputError(f"{quoted([name])} has too many different values to be an outcome.")


def doubts(roles: Roles, settings: Settings) -> dict[str, str]:
    """By column, each question that the analyst has not yet settled."""
    periods = periods_among(roles.features)  # Period columns are measures, even if id-like.
    settled = {*settings.confirmed, *settings.ignore, *(periods.columns if periods else ())}
    codes = settings.all_missing_codes
    for name, possible in roles.survey.possible_codes.items():
        if {*possible} <= {*codes.get(name, ())}:
            settled.add(name)
    settled |= {*settings.features} ^ {*roles.features}  # The guess was overruled.
    return {
        n: column.doubt for n, column in roles.columns.items() if column.doubt and n not in settled
    }


def by_doubt(open_doubts: Mapping[str, str]) -> dict[str, list[str]]:
    """Each question, with the columns that it is about."""
    columns: dict[str, list[str]] = {}
    for name, doubt in open_doubts.items():
        columns.setdefault(doubt, []).append(name)
    return columns


def offered_ages(table: Table, roles: Roles, settings: Settings) -> list[tuple[str, str, str]]:
    """Entries for `Settings.ages` that turn each unused year or date into an age or a tenure.

    Years are counted to the latest date that is not a birth date, or to today if there is none.
    """
    used = {*settings.features, *settings.ignore, *(column for _, column, _ in settings.ages)}
    dates = [
        name for name in named(roles.columns, ColumnKind.DATE) if table.types[name].kind == "date"
    ]
    spans = {name: table.frame[name].quantile([0.5, 1]).tolist() for name in dates}
    recent = [last for middle, last in spans.values() if last.year - middle.year < ADULT]
    day = max(recent, default=pd.Timestamp.today()).date()
    middles = {name: table.frame[name].median() for name in named(roles.columns, ColumnKind.YEAR)}
    middles |= {name: middle.year for name, (middle, _) in spans.items()}
    offers: dict[str, tuple[str, str, str]] = {}
    for column, middle in middles.items():
        name = "Age" if day.year - middle >= ADULT else "Tenure"
        if name in offers or "last" in name_words(column):
            name = f"Years since {column}"
        # Skip a name that the table already has, and a column of few values, such as study years.
        is_new = name.lower() not in map(str.lower, table.types)
        if is_new and column not in used and has_more_levels(table.frame[column], FEW_LEVELS):
            offers[name] = name, column, day.isoformat()
    return list(offers.values())


def sheet(table: Table, roles: Roles, settings: Settings) -> pd.DataFrame:
    """A row per column, with doubtful columns first. Settling a doubt does not move its row."""
    names = sorted(table.types, key=lambda name: not roles.columns[name].doubt)
    open_doubts, role = doubts(roles, settings), column_roles(settings, names)
    titles = {**table.variable_labels, **dict(settings.titles)}
    labels = {name: "; ".join(map(" = ".join, pairs)) for name, pairs in settings.value_labels}
    codes = dict(settings.missing_codes)
    cells = {
        "Doubt": ["?" if name in open_doubts else "" for name in names],
        "Role": [role[name] for name in names],
        "Type": [table.types[name].kind for name in names],
        "Shown as": [titles.get(name, "") for name in names],
        "Value labels": [labels.get(name, "") for name in names],
        "No answer": ["; ".join(codes.get(name, ())) for name in names],
        "Why": [f"{_reason(name, roles, settings)} {open_doubts.get(name, '')}" for name in names],
    }
    return pd.DataFrame(cells, pd.Index(names, name="Column"))


def _reason(name: str, roles: Roles, settings: Settings) -> str:
    """The column's kind, the evidence for it, and why the column is or is not a feature."""
    column, is_feature = roles.columns[name], name in settings.features
    kind = column.kind.value
    sentences = [f"{capitalized(kind)}.", column.evidence]
    if is_feature != (name in roles.features):
        sentences.append(f"{'Among' if is_feature else 'Not among'} the features of your choice.")
    elif name in roles.joined:
        sentences.append("It goes along with other columns, and so is a feature.")
    elif (why := roles.left_out.get(name, kind)).startswith(kind):
        sentences[0] = f"{capitalized(why)}."
    else:
        sentences.append(f"No feature: {why}.")
    return " ".join(filter(None, sentences))


def with_cells(settings: Settings, table: Table, cells: Mapping[str, Mapping[str, str]]) -> Changes:
    """The settings that change with these edited cells, given as {heading: {column: text}}."""
    changes = with_roles(settings, table, cells.get("Role", {}))
    if typed := cells.get("Shown as"):
        titles = dict(settings.titles) | {name: text.strip() for name, text in typed.items()}
        changes["titles"] = {name: title for name, title in titles.items() if title}
    if typed := cells.get("Value labels"):
        labels = {name: _value_labels(text) for name, text in typed.items()}
        changes["value_labels"] = dict(settings.value_labels) | labels
    if typed := cells.get("No answer"):
        codes = {name: text.split(";") for name, text in typed.items()}
        changes["missing_codes"] = dict(settings.missing_codes) | codes
    return changes


def _value_labels(text: str) -> dict[str, str]:
    """Parse "1 = Owner; 2 = Renter". A semicolon not followed by "value =" is part of a label."""
    pairs = [part.partition("=") for part in re.split(r"[;\n](?=[^;=]*=)", text) if part.strip()]
    if not all(value.strip() and words.strip(" ;") for value, _, words in pairs):
        raise InputError(f"Write value labels as 1 = Owner; 2 = Renter, not as {quoted([text])}.")
    return {value.strip(): words.strip().rstrip(";") for value, _, words in pairs}


def with_codebook(settings: Settings, table: Table, text: str) -> Changes:
    """Parse a codebook, whose lines hold a column and its title, or a column, a value and a label.

    Cells are separated by tabs, as a spreadsheet copies them, or by " = ". A line with an empty
    first cell applies to the column of the line above.
    """
    titles = dict(settings.titles)
    labels = {name: dict(pairs) for name, pairs in settings.value_labels}
    names: Sequence[str] = ()
    for line in filter(str.strip, text.splitlines()):
        first, *rest = (cell.strip() for cell in line.split("\t" if "\t" in line else " = "))
        names = columns_matching([first], table.types) if first else names
        check_columns(names, table.types)
        match [cell for cell in rest if cell]:
            case [wording] if names:
                titles |= dict.fromkeys(names, wording)
            case [value, label] if names:
                labels |= {name: labels.get(name, {}) | {value: label} for name in names}
            case _:
                raise InputError(
                    f"Cannot read {quoted([line])}. Give a column and its wording, or a column, a "
                    "value and its label."
                )
    return {"titles": titles, "value_labels": labels}


BINS = 16  # in a histogram
SAMPLE_CELLS = 2_000_000  # Larger tables are sampled for the histograms.


def column_overview(
    table: Table, codes: Iterable[tuple[str, tuple[str, ...]]] = ()
) -> pd.DataFrame:
    """By column: its blanks, range or commonest values, and histogram, without totals and codes.

    Histograms and commonest values come from evenly spaced rows of a large table.
    """
    table = blanked(without_flagged(table), codes)
    sample = table.frame.iloc[:: overview_step(table)]
    lines = []
    for name, column in table.frame.items():
        kind = table.types[name].kind
        if kind in ("number", "date"):
            ends = [column.min(), column.max()] if column.count() else []
            written = [number(end, 6) if kind == "number" else str(end.date()) for end in ends]
            values, counts = " to ".join(written), _histogram(sample[name])
        else:
            commonest = sample[name].value_counts().head(BINS)
            values, counts = quoted(map(str, commonest.index[:3])), commonest.tolist()
        lines.append((name, len(column) - int(column.count()), values, counts))
    overview = pd.DataFrame(lines, columns=["Column", "Blank", "Values", "Histogram"])
    return overview.set_index("Column")


def overview_step(table: Table) -> int:
    """One row in this many goes into the histograms."""
    return max(
        1,
        min(table.frame.size // SAMPLE_CELLS, len(table.frame) // 1000),
        len(table.frame) // 100_000,
    )


def _histogram(column: pd.Series) -> list[int]:
    numbers = values_of(column.dropna()).numbers
    if not len(numbers):
        return []
    above = numbers / 2 - numbers.min() / 2
    bins = (above / (above.max() or 1.0) * BINS).astype(np.intp).clip(max=BINS - 1)
    counts: list[int] = np.bincount(bins, minlength=BINS).tolist()
    return counts
