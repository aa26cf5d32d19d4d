import io

import pytest
import xlsxwriter

from kmeans_core import read_table


@pytest.fixture
def read():
    """Read text as if it were a UTF-8 file."""
    return lambda text, **overrides: read_table(text.encode(), **overrides)


@pytest.fixture
def values():
    """A table's columns as lists, with None where a value is missing."""

    def as_lists(table):
        frame = table.frame.astype(object)
        return frame.where(frame.notna(), None).to_dict("list")

    return as_lists


@pytest.fixture(scope="session")
def xlsx():
    """A workbook's bytes, from rows by sheet name. `finish` gets the workbook before it closes."""

    def build(sheets, finish=None):
        file = io.BytesIO()
        options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
        with xlsxwriter.Workbook(file, options) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            if finish:
                finish(book)
        return file.getvalue()

    return build


@pytest.fixture
def column(read):
    """A table whose column x holds the given cells."""

    def build(cells, **overrides):
        rows = (f'r{number}\t"{cell}"' for number, cell in enumerate(cells))
        return read("name\tx\n" + "\n".join(rows), **overrides)

    return build
