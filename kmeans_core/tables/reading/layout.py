"""Extracting the table from a grid, and reporting the rows and cells that were skipped."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import (
    MARGIN_ROWS,
    Grid,
    Remarks,
    Shapes,
    name_rows,
    row_texts,
    rows_to_look_at,
    select_rows,
)
from kmeans_core.tables.reading.header import (
    COMMENT,
    UNDERLINE,
    Header,
    could_be_data,
    find_header,
    first_table,
    holds_table,
    is_comment,
    is_data,
)
from kmeans_core.tables.reading.strings import PADDING, as_mask, is_trimmed, matches
from kmeans_core.tables.table import check_size, quoted, unique_names

NOTE_OPENING = (
    r"(?i)(?:data )?(?:sources?|notes?|footnotes?|quellen?|anmerkung(?:en)?|stand|fuente|notas?"
    r"|fonte|bron|legend|key|n\.?b\.?|注|来源|(?:last )?(?:updated|generated|exported|created)"
    r"(?: on| by| at)?) ?[:：]|©|copyright |\(\d+ rows?(?: affected)?\)$|completion time:"
    rf"|{UNDERLINE}$|```$"
)
FOOTNOTE_MARK = r"(?:\(\w{1,2}\)|\[\w{1,2}\]|\w{1,2}\)|[*†‡¹²³]+) ?\S+ \S"
GAPS_LOOKED_AT = 5
NO_ROWS = "The file has column names but no rows of data below them."
FOOTNOTE = "a possible footnote"


@dataclass(frozen=True)
class Body:
    """The table's rows of data under its column names, before they are typed."""

    cells: pa.Table
    stored: Mapping[str, pa.Array]  # by column, the values that a workbook stores as numbers
    rows: np.ndarray  # each row's number in the file, from 1
    header_row: int  # from 1; 0 if there is none
    footnotes: list[int]  # the positions of the rows that may be notes
    questions: dict[str, str]  # by column, the question that a survey tool wrote below its name
    headings: dict[str, str]  # by column, the file's own heading where the name differs from it


def find_table(grid: Grid, header_row: int | None, remarks: Remarks) -> Body:
    rows = _filled_rows(grid.cells)
    if len(rows) == 0:
        raise InputError("The file is empty: none of its cells holds anything.")
    header = _header(grid, int(rows[0]), header_row, remarks)
    rows = rows[bisect_left(rows, header.body) :]
    if len(rows) == 0:
        raise InputError(NO_ROWS)
    if header.row is not None and (end := _second_table(grid.cells, rows, header.names)):
        remarks.warnings.append(
            f"A second table seems to begin in row {rows[end] + 1} of the file, and was not read. "
            "To read it instead, set the header row."
        )
        rows = rows[:end]
    filled, rows = rows, _without_repeated_headers(grid, header, rows, remarks)
    rows, footnotes = _without_footnotes(grid, rows, remarks)
    if len(rows) <= rows[-1] - rows[0]:
        empty = np.setdiff1d(np.arange(rows[0], rows[-1]), filled, assume_unique=True)
        if len(empty):
            remarks.notes.append(f"Skipped empty {name_rows(empty + 1)} of the file.")

    cells = select_rows(grid.cells, rows)
    written = _fit_names(grid, header, cells, rows, remarks)
    used = [place for place, name in enumerate(written) if name or _has_values(cells[place])]
    check_size(len(rows), len(used))
    if not used:
        raise InputError(NO_ROWS)
    names, notes = unique_names(_tidy(written[place]) for place in used)
    places = dict(zip(names, used, strict=True))
    headings, questions = {}, {}
    if header.row is not None:
        remarks.notes += notes
    if header.row is not None and not header.joined:
        if written[0] == header.names[0]:  # Otherwise the names were moved, past R's row names.
            headings = {n: grid.cells[at][header.row].as_py() or "" for n, at in places.items()}
        if header.body > header.row + 1:
            questions = _questions(row_texts(grid.cells, header.row + 1), places)
    return Body(
        cells.select(used).rename_columns(names),
        {name: grid.stored[at].take(rows) for name, at in places.items() if at in grid.stored},
        rows + 1,
        0 if header.row is None else header.row + 1,
        footnotes,
        questions,
        {name: heading for name, heading in headings.items() if heading != name},
    )


def _questions(second_row: tuple[str, ...], places: dict[str, int]) -> dict[str, str]:
    """The survey questions in the header's second row, by column, where longer than the names."""
    below = {name: _tidy(second_row[place]) for name, place in places.items()}
    longer = {name: text for name, text in below.items() if len(text) > len(name)}
    return longer if any(len(text.split()) > 3 for text in longer.values()) else {}


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name))


def _filled(cells: pa.ChunkedArray) -> np.ndarray:
    return as_mask(pc.greater(pc.binary_length(pc.utf8_trim(cells, PADDING)), 0))


def _has_values(cells: pa.ChunkedArray) -> bool:
    return cells.null_count < len(cells) and bool(_filled(cells[:9]).any() or _filled(cells).any())


def _filled_rows(cells: pa.Table) -> np.ndarray:
    """The rows that hold anything. Each column is searched only where the others are blank."""
    fullest, *others = sorted(cells.columns, key=lambda column: column.null_count)
    if cells.num_rows and fullest.null_count == 0 and is_trimmed(fullest):
        return np.arange(cells.num_rows, dtype=np.int32)
    filled = _filled(fullest)
    for column in others:
        if filled.all() or column.null_count == len(column):
            break
        blank = ~filled
        filled[blank] = _filled(column.filter(blank))
    return np.flatnonzero(filled)


def _header(grid: Grid, first: int, given_row: int | None, remarks: Remarks) -> Header:
    """The header that was given or found. `first` is the first row that holds anything."""
    openings = grid.cells[0].slice(first, 5 * MARGIN_ROWS).combine_chunks()
    comments = int(matches(openings, f"^{COMMENT.pattern}").argmin())
    count = comments + rows_to_look_at(grid.cells.num_columns)
    head, rows = first_table(Shapes.of(grid.cells.slice(first, count)))
    header = find_header(head, rows)
    # If the user names the detected row, keep its unit and group rows, unless one may be data.
    may_hold_data = header.doubtful is not None or head.cell_count[header.body - 1] == 1
    if given_row == 0:
        header = Header(header.top, header.top)
    elif given_row is not None and (given_row - 1 - first != header.row or may_hold_data):
        return _header_at(grid, given_row, remarks)
    _explain(head, header, first + 1, remarks)
    row = header.row
    if given_row is None and row == header.top == header.body - 1 and could_be_data(head, row):
        remarks.warnings.append(
            f"Row {row + first + 1} of the file ({quoted([head.line(row)])}) was taken for the "
            "column names. If it is data, set the header row to 0."
        )
    row = None if row is None else row + first
    return replace(header, top=header.top + first, body=header.body + first, row=row)


def _explain(head: Shapes, header: Header, first: int, remarks: Remarks) -> None:
    """Say what became of the rows above the data. `head` begins at row `first` of the file."""
    if above := np.flatnonzero(head.cell_count[: header.top]).tolist():
        texts = quoted(map(head.line, above), most=2)
        plain = [row for row in above if not is_comment(head, row)]
        is_sure = not any(is_data(head, row) for row in plain) and not holds_table(head, plain)
        where = name_rows([row + first for row in above])
        remarks.add(f"Skipped {where} above the table: {texts}.", sure=is_sure)
    if header.row is None:
        remarks.notes.append("The table has no header, so its columns are named by position.")
    elif header.body - header.top > 1:
        where = name_rows(np.arange(header.top, header.body) + first)
        use = "were joined" if header.joined else f"are those of row {header.row + first}"
        sentence = f"The header takes up {where} of the file; the names {use}."
        if header.doubtful is not None:
            sentence += (
                f" If row {header.doubtful + first} ({quoted([head.line(header.doubtful)])}) "
                f"is data, set the header row to {header.row + first}."
            )
        remarks.add(sentence, sure=header.doubtful is None)


def _header_at(grid: Grid, number: int, remarks: Remarks) -> Header:
    if number > grid.cells.num_rows:
        last = grid.cells.num_rows
        raise InputError(f"The header cannot be in row {number}: the file ends at row {last}.")
    names = row_texts(grid.cells, number - 1)
    if not any(names):
        raise InputError(f"The header cannot be in row {number}, which is empty.")
    if number > 1:
        remarks.notes.append(f"Skipped {name_rows(np.arange(1, number))} above the header.")
    return Header(number - 1, number, number - 1, names)


def _without_footnotes(
    grid: Grid, rows: np.ndarray, remarks: Remarks
) -> tuple[np.ndarray, list[int]]:
    """Drop sure footnotes. Returns the remaining rows, and the positions of possible footnotes."""
    last = rows[-min(rows_to_look_at(grid.cells.num_columns), 300) :]
    cells = select_rows(grid.cells, last)
    used = [place for place, column in enumerate(cells.columns) if column.null_count < len(last)]
    tail = Shapes.of(cells.select(used))
    lengths = np.zeros(len(last)) if grid.lengths is None else grid.lengths[last]
    count, doubtful = _footnotes(tail, last, lengths < np.median(lengths[tail.typical_rows]))
    places = [len(rows) - len(last) + row for row in doubtful]
    if doubtful:
        texts, where = quoted(map(tail.line, doubtful), most=2), name_rows(np.add(places, 1))
        remarks.notes.append(f"Flagged as {FOOTNOTE}: {where} ({texts}).")
    if count:
        texts = quoted((tail.line(row) for row in range(len(last) - count, len(last))), most=2)
        remarks.notes.append(f"Skipped {name_rows(rows[-count:] + 1)} below the table: {texts}.")
    return rows[: len(rows) - count], places


def _without_repeated_headers(
    grid: Grid, header: Header, rows: np.ndarray, remarks: Remarks
) -> np.ndarray:
    """The rows without any repeats of the header, as found in concatenated files."""
    if header.row is None or sum(map(bool, header.names)) < 2:
        return rows
    copies = np.ones(grid.cells.num_rows, bool)
    copies[: header.body] = False
    for column in grid.cells.columns:
        if (name := column[header.row]).is_valid:
            copies &= as_mask(pc.equal(column, name))
        if not copies.any():
            return rows
    if copies[rows].all():
        raise InputError(NO_ROWS)
    where = name_rows(np.flatnonzero(copies) + 1)
    remarks.notes.append(f"Skipped {where} of the file, where the header is repeated.")
    return np.asarray(rows[~copies[rows]])


def _fit_names(
    grid: Grid, header: Header, cells: pa.Table, rows: np.ndarray, remarks: Remarks
) -> list[str]:
    """One name, possibly blank, per column. Reports rows with too many or too few cells."""
    names = list(header.names) or [""] * cells.num_columns
    if grid.lengths is None:
        return names
    lengths = grid.lengths[rows]
    usual = min(int(np.bincount(lengths).argmax()), len(names))
    named = usual if header.row is None else min(int(grid.lengths[header.row]), len(names))
    width = max(named, usual if 2 * np.count_nonzero(lengths > named) > len(rows) else 0)
    names = names[:width]
    if any(_has_values(cells[place]) for place in range(named, width)):
        distinct = len(cells[0].unique()) == len(rows)
        if width == named + 1 and distinct and (lengths == width).all():
            names = ["", *names[:-1]]
            remarks.notes.append("The header is one name short, as R writes it above row names.")
        else:
            remarks.warnings.append(
                f"The header has {named} cells, but most rows have {width}. "
                "Check the separator, and that each name stands above its own column."
            )
    extra = {row: text for row, text in grid.overflow.items() if rows[0] <= row <= rows[-1]}
    for column in reversed(cells.columns[width:]):
        filled = _filled(column)
        extra |= dict(zip(rows[filled].tolist(), column.filter(filled).to_pylist(), strict=True))
    if extra:
        long = sorted(extra)
        where = name_rows(np.searchsorted(rows, long) + 1)
        remarks.warnings.append(
            f"There are too many cells in {where}. Those past column "
            f"{width} ({quoted(extra[row] for row in long)}) were not read, and the others may "
            "be in the wrong columns. Look for a separator inside a cell."
        )
    needed = max((place + 1 for place, name in enumerate(names) if name), default=width)
    if len(short := np.flatnonzero(lengths < needed)):
        where = name_rows(short + 1)
        remarks.warnings.append(f"There are too few cells in {where}; the last count as missing.")
    return names


def _second_table(cells: pa.Table, rows: np.ndarray, names: tuple[str, ...]) -> int | None:
    """The index in `rows` where a second table begins: an empty row, new names, then values."""
    if rows[-1] - rows[0] < len(rows):
        return None
    for start in np.flatnonzero(np.diff(rows) > 1)[:GAPS_LOOKED_AT] + 1:
        above = rows[max(start - 20, 0) : start]
        below = rows[start : start + min(4, len(above))]
        # Put the rows above the gap last, because `Shapes` infers column types from the last rows.
        near = Shapes.of(select_rows(cells, np.concatenate([below, above])))
        row = int(
            (near.cell_count[: len(below)] > 1).argmax()
        )  # A title may stand above the names.
        words = near.texts[row, near.is_misfit[row]]
        is_names = len(set(words)) == len(words) > 0 and not near.value_count[row]
        is_repeat = near.words(row) == [name for name in names if name]
        is_other = not is_repeat and (len(words) > 1 or set(words) <= set(names))
        has_values = row + 1 < len(below) and near.value_count[row + 1]
        if is_names and is_other and has_values and near.cell_count[row] > 1:
            return int(start)
    return None


def _footnotes(tail: Shapes, rows: np.ndarray, is_short: np.ndarray) -> tuple[int, list[int]]:
    """How many of the last rows are surely notes, and which rows above those may be notes.

    A row with a label and no values is data, unless it opens like a note or has two other signs
    of one. With a single sign it is doubtful. `rows` are the rows' numbers in the file, and
    `is_short` marks those that were written with fewer cells than the others.
    """
    count, width = tail.shapes.shape
    has_value_columns = tail.value_columns.any()

    def could_be_note(row: int) -> bool:
        if re.match(NOTE_OPENING, tail.line(row)) and (
            tail.cell_count[row] == 1 or has_value_columns
        ):
            return not tail.value_count[row] or tail.cell_count[row] <= 2 < width
        is_sparse = tail.cell_count[row] <= max(1, width // 3) or (
            is_short[row] and has_value_columns
        )
        return bool(is_sparse and not tail.value_count[row] and (width > 1 or has_value_columns))

    start = count
    while start > 1 and could_be_note(start - 1):
        start -= 1
    doubtful: list[int] = []
    is_double_spaced = start > 2 and (np.diff(rows[:start]) > 1).mean() > 0.5
    for row in range(start, count):
        line, column = tail.line(row), tail.filled[row].argmax()
        if re.match(NOTE_OPENING, line) or COMMENT.match(line) or re.match(FOOTNOTE_MARK, line):
            return count - row, doubtful
        longest = max(map(len, tail.texts[:start, column]))
        is_sentence = len(line.split()) >= 4 and len(tail.texts[row, column]) > 1.5 * longest
        is_apart = rows[row] - rows[row - 1] > 1 and not is_double_spaced
        is_misplaced = width > 1 and tail.cell_count[row] == 1 and tail.is_misfit[row, 0]
        signs = np.count_nonzero([is_sentence, is_apart, is_misplaced])
        if signs > 1:
            return count - row, doubtful
        if signs or doubtful:
            doubtful.append(row)
    return 0, doubtful
