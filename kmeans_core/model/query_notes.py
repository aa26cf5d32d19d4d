"""What a user of the query must know: how to import the file, and what the query cannot do."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import PurePath

from kmeans_core.model.model import Model
from kmeans_core.preprocessing.steps.leave_out import Flagged, SetAside
from kmeans_core.tables.table import quoted, unique_names
from kmeans_core.wording import counted

POSTGRES_NAME_BYTES = 63


def query_notes(model: Model, dialect: str) -> list[str]:
    """What someone who imports the file and runs the query must know first."""
    training = model.training
    notes = [
        f"The query cannot read {counted(notation.unread, 'cell')} of {quoted([name])}, and gives "
        "no answer for those rows. Import the rows as Parquet instead."
        for name, notation in training.notations.items()
        if notation.unread
    ]
    if garbled := [name for name, n in training.notations.items() if n.misleads(dialect)]:
        notes.append(
            f"Import {quoted(garbled)} as text. A database that guesses the type may get other "
            "values, so the query then gives no answer."
        )
    for step in model.pipeline.row_steps:
        if isinstance(step, SetAside | Flagged) and step.unknown_to_sql:
            which = "set aside" if isinstance(step, SetAside) else "of totals or notes"
            notes.append(
                f"The query cannot tell {counted(step.unknown_to_sql, 'row')} {which} from the "
                "others by their numbers, and gives them a cluster. Delete them from the table."
            )
    reading = training.reading
    if reading.format == "text" and reading.header_row == 0:
        names = quoted(training.columns, most=2)
        notes.append(f"The file has no header, so name the table's columns {names}.")
    elif reading.format == "text" and (reading.header_row or 1) > 1:
        notes.append(f"The header is in row {reading.header_row}: skip the rows above it.")
    return notes


def import_line(model: Model, dialect: str, table: str, file: str) -> str:
    """The command that imports a UTF-8 text file, with its header in row 1, for the query."""
    reading = model.training.reading
    separator = reading.separator or ","
    file = " ".join(PurePath(file).name.split())
    if reading.format != "text":
        file = f"{PurePath(file).stem}.csv"
    name = ".".join(_quote(part, '"') for part in table.split("."))
    if dialect == "spark":  # Its defaults misread a quotation mark or a line break in a cell.
        options = f"header=True, sep={separator!r}, escape='\"', multiLine=True"
        view = ".".join(_quote(part, "`") for part in table.split("."))
        return f"spark.read.csv({file!r}, {options}).createOrReplaceTempView({view!r})"
    if dialect == "sqlite":
        words = (separator, f"./{file}", table)
        mark, path, name = (json.dumps(word, ensure_ascii=False) for word in words)
        return f".mode csv\n.separator {mark}\n.import {path} {name}"
    # A real tab would not survive being printed to a terminal and pasted.
    path, mark = _quote(file), r"E'\t'" if separator == "\t" else _quote(separator)
    if dialect == "postgres":
        columns = ", ".join(_quote(c, '"') + " TEXT" for c in table_columns(model, dialect)[0])
        copy = f"\\copy {name} FROM {path} WITH (FORMAT csv, HEADER, DELIMITER {mark})"
        return f"CREATE TABLE {name} ({columns});\n{copy}"
    is_misled = any(n.misleads(dialect) for n in model.training.notations.values())
    types = "all_varchar = true" if is_misled else "sample_size = -1"
    options = f"header = true, delim = {mark}, quote = '\"', {types}"
    return f"CREATE TABLE {name} AS FROM read_csv({path}, {options});"


def _quote(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def table_columns(
    model: Model, dialect: str, given: Sequence[str] | None = None
) -> tuple[list[str], dict[str, str]]:
    """The table's column names in the database, and a map from the model's names to them.

    Unless they are `given`, they are those of a plain import of the clustered file.
    """
    names = list(model.training.columns)
    written = {name: n.heading for name, n in model.training.notations.items()}
    headings = [name if (heading := written.get(name)) is None else heading for name in names]
    if dialect == "duckdb":  # DuckDB's import strips spaces from headings; the others do not.
        expected = _imported_names([heading.strip() for heading in headings], dialect)
    else:
        expected = _imported_names(headings, dialect)
    if given is None:
        return expected, dict(zip(names, expected, strict=True))
    columns = _imported_names(given, dialect)
    known = {c: c for c in columns} | dict(zip(reversed(given), reversed(columns), strict=True))
    stored_as = {}
    for name, heading, imported in zip(names, headings, expected, strict=True):
        spellings = [name, imported] if headings.count(heading) > 1 else [heading, name, imported]
        stored_as[name] = next((known[each] for each in spellings if each in known), name)
    return columns, stored_as


def _imported_names(headings: Sequence[str], dialect: str) -> list[str]:
    """The column names that the database gives to headings that are blank, too long or repeated."""
    if dialect == "postgres":  # Its tables are declared by hand, so these are our own names.
        names = unique_names(headings)[0]
        cut = [_cut(name, POSTGRES_NAME_BYTES) for name in names]
        return [
            name if name not in cut[:at] else f"{_cut(name, POSTGRES_NAME_BYTES - 7)} ({at + 1})"
            for at, name in enumerate(cut)
        ]
    if dialect == "duckdb":
        width, taken = len(str(len(headings) - 1)), dict[bytes, str]()
        for at, heading in enumerate(headings):
            stem = heading or f"column{at:0{width}}"
            numbered = (f"{stem}_{copy}" if copy else stem for copy in count())
            name = next(name for name in numbered if _folded(name) not in taken)
            taken[_folded(name)] = name
        return list(taken.values())
    if dialect == "spark":
        uses = Counter(heading.lower() for heading in headings)
        return [
            f"_c{at}" if not heading else f"{heading}{at}" if uses[heading.lower()] > 1 else heading
            for at, heading in enumerate(headings)
        ]
    stems, zeros = [heading or "?" for heading in headings], ""
    repeats = Counter(map(_folded, stems))
    while True:
        names = [
            f"{s}_{zeros}{at}" if repeats[_folded(s)] > 1 else s for at, s in enumerate(stems, 1)
        ]
        if len(set(map(_folded, names))) == len(names):
            return names
        zeros += "0"


def _folded(name: str) -> bytes:
    """The name as DuckDB and SQLite compare it: they ignore the case of ASCII letters alone."""
    return name.encode().lower()


def _cut(name: str, size: int) -> str:
    return name.encode()[:size].decode(errors="ignore")
