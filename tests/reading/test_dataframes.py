"""A plain DataFrame as a Table."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table
from kmeans_core.tables.table import as_table


@pytest.mark.parametrize(
    ("column", "dtype", "expected"),
    [
        (pd.Series([1, 2], dtype="uint8"), "int64", [1, 2]),
        (pd.Series([1, None], dtype="Int32"), "float64", [1, None]),
        (pd.Series([None, None], dtype="Int64"), "float64", [None, None]),
        (pd.Series([0.5, 2], dtype="float32"), "float64", [0.5, 2]),
        (pd.Series([0.5, None], dtype="float64[pyarrow]"), "float64", [0.5, None]),
        (pd.Series([1, 2.5, None], dtype=object), "float64", [1, 2.5, None]),
        (pd.Series([Decimal("1.5"), None]), "float64", [1.5, None]),
        (pd.Series(pd.arrays.SparseArray([0, 2])), "int64", [0, 2]),
        (pd.Series([2**63 + 1, 1], dtype="uint64"), "str", [str(2**63 + 1), "1"]),
        (pd.Series([True, None], dtype=object), "boolean", [True, None]),
        (pd.Series(["a", 1, None], dtype=object), "str", ["a", "1", None]),
        (pd.Series([[1], {"a": 2}]), "str", ["[1]", "{'a': 2}"]),
        (pd.Series(["b", None], dtype="category"), "str", ["b", None]),
        (pd.Series([3, None], dtype="category"), "str", ["3", None]),
        (pd.Series([date(2024, 1, 31), None]), "datetime64", [pd.Timestamp(2024, 1, 31), None]),
        (
            pd.Series([pd.Timestamp("2024-01-31 23:30", tz="Asia/Tokyo")]),
            "datetime64",
            [pd.Timestamp("2024-01-31 23:30")],
        ),
    ],
)
def test_every_dtype_becomes_a_plain_one(values, column, dtype, expected):
    table = as_table(column.to_frame("x"))
    assert str(table.frame["x"].dtype).startswith(dtype)
    assert values(table)["x"] == expected
    assert table.cells["x"].null_count == expected.count(None)


def test_names_and_index_are_made_plain_and_the_input_is_untouched(values):
    frame = pd.DataFrame([[1, np.inf, 3, 4], [5, 6, 7, 8]], ["p", "p"], [0, "x", "x", ""])
    before = frame.copy()
    table = as_table(frame)
    assert values(table) == {"0": [1, 5], "x": [None, 6], "x (2)": [3, 7], "Column 4": [4, 8]}
    assert table.frame.index.tolist() == [0, 1]
    assert "1 infinite value" in table.warnings[0]
    table.frame.iloc[0, 0] = 9
    pd.testing.assert_frame_equal(frame, before)


def test_later_changes_to_the_input_do_not_reach_the_table():
    frame = pd.DataFrame({"x": [1.5, 2.5]})
    table = as_table(frame)
    frame.iloc[0, 0] = 9
    assert table.frame["x"].tolist() == table.cells["x"].to_pylist() == [1.5, 2.5]
    assert as_table(table) is table


def test_different_offsets_are_instants():
    stamps = [pd.Timestamp("2024-03-01T12:00:00+02:00"), pd.Timestamp("2024-03-01T10:00:00Z")]
    table = as_table(pd.DataFrame({"x": stamps}))
    assert set(table.frame["x"]) == {pd.Timestamp("2024-03-01 10:00")}
    assert "UTC" in table.notes[0]


def test_anything_else_is_refused():
    with pytest.raises(InputError, match="not list"):
        cluster_table([[1, 2]], Settings(["x"]))
