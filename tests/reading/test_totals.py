"""Rows that sum up other rows stay in the table, flagged; ordinary rows never are."""

import numpy as np
import pandas as pd
import pytest

from kmeans_core import read_table

HEADER = "name,height,weight\n"
ROWS = "Ada,20.5,45\nBo,16.25,20\nCy,18.5,35\nDee,27.5,120\n"
SHOPS = "shop,sales,margin\na,131,0.22\nb,347,0.38\nc,96,0.17\nd,412,0.31\ne,239,0.27\n"
FLAGGED = {
    "total": (HEADER + ROWS + "Total,82.75,220\n", [4]),
    "total first": (HEADER + "All dogs,82.75,220\n" + ROWS, [0]),
    "partial total": (HEADER + ROWS + "TOTAL:,,220\n", [4]),
    "no label": (HEADER + ROWS + ",82.75,220\n", [4]),
    "average": (HEADER + ROWS + "Average,20.69,55\n", [4]),
    "block": (
        HEADER + ROWS + "\nSum,82.75,220\nMean,20.7,55\nMax,27.5,120\n\nSource: x\n",
        [4, 5, 6],
    ),
    "a sum and a mean": (SHOPS + "Overall,1225,0.27\n", [5]),
    "a sum and a weighted mean": (SHOPS + "Kent (Total),1225,0.301\n", [5]),
    "totals by category": (
        "state,ad,clicks\nOn,a,14\nOn,b,57\nOff,c,33\nOff,d,8\nTotal: On,,71\nTotal: all,,112\n",
        [4, 5],
    ),
    "subtotals below": (
        "area,shop,sales\nEast,a,10\nEast,b,20\nEast Total,,30\nNorth,e,9\nNorth Total,,9\n"
        "West,c,5\nWest,d,7\nWest Total,,12\nGrand Total,,51\n",
        [2, 4, 7, 8],
    ),
    "subtotals above, as in a pivot table": (
        "where,sales,visits\nEast,538,97\na,217,41\nb,321,56\nWest,871,162\nc,409,83\nd,462,79\n"
        "Grand Total,1409,259\n",
        [0, 3, 6],
    ),
    "total as a category": (
        "a,sex,n\nE,m,10\nE,f,20\nE,Total,30\nW,m,5\nW,f,7\nW,Total,12\n",
        [2, 5],
    ),
}


@pytest.mark.parametrize(("text", "rows"), FLAGGED.values(), ids=FLAGGED)
def test_totals_are_flagged_and_stay_in_the_table(read, text, rows):
    table = read(text)
    assert list(table.flagged) == rows
    assert len(table.frame) > rows[-1]
    assert "Flagged as" in " ".join(table.notes + table.warnings)


def test_a_total_under_another_name_draws_a_warning(read):
    table = read(HEADER + ROWS + "Kennel,82.75,220\n")
    assert table.flagged == {4: "a total of other rows"}
    assert "row 5 (“Kennel”)" in table.warnings[0]


@pytest.mark.parametrize("last", ["All shops,9100,0.3", ",9100,0.3", "League average,402,0.3"])
def test_a_summary_of_more_rows_than_the_file_holds_is_flagged(read, last):
    rows = "".join(f"s{n},{300 + 17 * n},0.{n + 11}\n" for n in range(12))
    assert list(read(f"shop,sales,margin\n{rows}{last}\n").flagged) == [12]
    assert not read(f"shop,sales,margin\n{rows}Giant,9100,0.3\n").flagged


def test_a_total_does_not_decide_the_type_of_its_label_column(read, values):
    table = read("year,sales\n2020,10\n2021,25\nTotal,35\n")
    assert values(table) == {"year": [2020, 2021, None], "sales": [10, 25, 35]}
    assert (table.cells["year"][2].as_py(), table.warnings) == ("Total", ())


def test_a_firm_called_total_is_kept(read):
    table = read(HEADER + ROWS + "Total,19,40\n")
    assert not table.flagged
    assert "Kept row 5" in table.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n2,4\n3,6\n6,12\n",
        "size\n" + "".join(f"{2**n}\n" for n in range(20)),
        "n,net,tax\n2,19.98,3.8\n4,39.96,7.59\n6,59.94,11.39\n1,9.99,1.9\n",
        HEADER + ROWS.replace("Bo", "Total Bran").replace("Cy", "Total Corn"),
        HEADER + "".join(2 * line for line in ROWS.splitlines(keepends=True)),
        "x,y,z\n1.5,7,2\n2.25,9,8\n4.5,3,1\n2.75,4,6\n",
    ],
)
def test_coincidences_are_data(read, text):
    table = read(text)
    assert (table.flagged, table.warnings) == ({}, ())


def test_wide_ratings_are_data():
    ratings = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (200, 60))).add_prefix("q")
    assert not read_table(ratings.to_csv(index=False).encode()).flagged


def test_the_total_of_a_long_table_is_found():
    values = np.random.default_rng(0).integers(1, 999, (60_000, 2))
    frame = pd.DataFrame(np.vstack([values, values.sum(axis=0)]), columns=["x", "y"])
    assert list(read_table(frame.to_csv(index=False).encode()).flagged) == [60_000]
