"""Reading a column again as a stored type, where no result shows the values that were read."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, read_table
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.table import ColumnType, as_table
from tests.reading.test_types import OVERRIDES
from tests.reading.test_units import FRACTIONS, ONE_INSTANT, sheet, text


@pytest.mark.parametrize(("cells", "kind"), [case[:2] for case in OVERRIDES])
def test_a_stored_type_reads_as_one_set_by_hand(column, cells, kind):
    series, _ = column_as(column(cells), "x", ColumnType(kind))
    pd.testing.assert_series_equal(series, column(cells, types={"x": kind}).frame["x"])


def test_a_stored_type_applies_to_a_dataframe():
    table = as_table(pd.DataFrame({"id": [17850.0, None], "x": ["1,5", "2"], "b": [True, False]}))
    assert column_as(table, "id", ColumnType("text"))[0].fillna("").tolist() == ["17850", ""]
    assert column_as(table, "x", ColumnType("number"))[0].tolist() == [1.5, 2]
    assert column_as(table, "b", ColumnType("number"))[0].tolist() == [1, 0]


def test_a_stored_type_reports_what_does_not_fit_with_rows_of_the_file(read):
    table = read("Title\n\nname,x\na,low\nb,high\nc,3\n")
    _, warnings = column_as(table, "x", ColumnType("number"))
    assert "“low” in row 1 (line 4 of the file), “high” in row 2" in warnings[0]
    with pytest.raises(InputError, match="no column “y”"):
        column_as(table, "y", ColumnType("number"))


def test_a_model_without_units_reads_as_format_1_did():
    def old(table, kind):
        return column_as(table, "x", replace(table.types["x"], kind=kind, unit=None))[0].tolist()

    assert old(sheet(FRACTIONS[:2], "0.0%"), "number") == FRACTIONS[:2]
    assert old(sheet([7, 14], "00000"), "text") == ["7", "14"]
    assert old(text(["0:41:10", "1:00:00"]), "text") == ["0:41:10", "1:00:00"]
    gappy = read_table(b"x,y\n0:41:10,NA\nNA,2\n1:00:00,3\n")
    assert pd.isna(old(gappy, "text")[1])
    assert old(text(["5.9%", "7%"]), "number") == [5.9, 7]
    np.testing.assert_equal(old(text(["<1", "2", "3"]), "number"), [np.nan, 2, 3])
    np.testing.assert_equal(old(text(["2 kg", "5 g", "3 kg"]), "number"), [2, np.nan, 3])


def test_a_stored_date_without_an_offset_reads_each_clock_as_written():
    assert column_as(text(ONE_INSTANT), "x", ColumnType("date"))[0].dt.hour.tolist() == [12, 5, 10]
