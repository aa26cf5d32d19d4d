"""On a plain import of the very file, the SQL gives the screen's clusters, or no answer."""

import csv
import re
from dataclasses import replace

import pandas as pd
import pytest

from kmeans_core import Filter, RollUp, Settings, cluster_table, load_model, read_table
from tests.cli.running import run_cluster
from tests.reading.test_units import FRACTIONS, SHARES, sheet

NUMBERS = {
    "money": ["$15", "$1,200.50 ", "($30)", "-$4", "$ -", "$1.5M", "7"],
    "markers": ["1.5", "NA", " ", "..", "2e3", "#DIV/0!", "-4", "\u00a05"],
    "commas": ["1.200,5", "-3,25", "7", "1 000 000", "k.A.", "0,001"],
    "euros": ["12,50 €", "1.000 €", "-3 €"],
    "shares": ["5.9%", "-41%", "<1%", "0"],
    "units": ["2 kg", "500 g", "3.5kg", "6,52,230 kg"],
    "flags": ["6.5 p", "120[4]", "3.5*", "１２", "5-"],
    "areas": ["80 m2", "120 m2", "2 m2"],
    "durations": ["0:41:10", "1:22:47", "3:00:00"],
    "spans": ["36:00:00", "4:05", "1h 5m", "-0:00:01.5", "2 days, 1:00:00"],
    "heights": ["5'11\"", '14.5"', "6'", "5 ft 2 in"],
}
DATES = {
    "dashes": ["04-09-2012", "21-08-2013", "08-03-2014"],
    "american": ["12/1/2010 8:26", "1/13/2011 10:05", "1/13/2011 10:06"],
    "halves": ["1/31/2024 12:05 AM", "1/31/2024 12:05 PM", "1/31/2024 1:05:09 pm"],
    "dots": ["31.01.2024", "01.02.2024", "NA", "30.02.2024", "02.02.2024"],
    "names": ["31-Jan-87", "3. März 2024", "Wednesday, January 31, 2024", "Feb 2024"],
    "offsets": ["2024-03-01T12:00:00+02:00", "2024-03-01T10:30:00Z", "2024-03-01T05:45:00-05:30"],
    "one offset": ["2024-03-01 12:00:00+0200", "2024-03-01 13:00:00+0200"],
    "zones": ["2024-03-01 05:00 EST", "2024-03-01 05:00 EDT", "2024-03-01 09:30 UTC"],
    "months": ["2024-03", "2024-04", "2023-12"],
}
TEXTS = {
    "accents": ["São Paulo", "Sa\u0303o Paulo", "São\u00a0Paulo", "Zu\u0308rich", "\u200bBern"],
    "guarded": ["'=a", "'@b", "c"],
    "answers": ["Yes", "No", "yes "],
}


@pytest.fixture
def saved(tmp_path):
    def save(columns):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = ([at, *row] for at, row in enumerate(zip(*columns.values(), strict=True)))
            csv.writer(file, lineterminator="\n").writerows([["position", *columns], *rows])
        return path

    return save


def fitted(path, settings, **overrides):
    """The reloaded model, and each row's cluster on the screen."""
    fit = cluster_table(read_table(path, header_row=1, **overrides), settings)
    return load_model(fit.model.to_json().encode()), fit.rows["cluster"].fillna(0).tolist()


def query_notes(path, dialect, *flags):
    """The warnings that the command gives with its query on the column “x”."""
    flags += ("--header-row", 1, "--features", "x", "--sql", "q.sql", "--sql-dialect", dialect)
    said = run_cluster(path.read_bytes(), "--plain", *flags).said
    return re.findall("^Warning: (.*)", said.split("To try the query")[1], re.MULTILINE)


def one_cluster_a_value(path, name="x", **overrides):
    values = read_table(path, header_row=1, **overrides).frame[name]
    keys = values.str.lower() if values.dtype == "str" else values
    return fitted(path, Settings([name], k=keys.nunique(), search=False), **overrides)


@pytest.mark.parametrize("case", [*NUMBERS, *DATES, *TEXTS])
def test_each_cell_is_read_as_the_reader_read_it(database, saved, case):
    path = saved({"x": (NUMBERS | DATES | TEXTS)[case]})
    kind = "number" if case in NUMBERS else "date" if case in DATES else "text"
    model, expected = one_cluster_a_value(path, types={"x": kind})
    assert query_notes(path, database.dialect, "--type", "x", kind, "-k", model.settings.k) == []
    assert database.imported(model, path) == expected


def test_the_files_own_headings_and_its_marker_in_text(database, saved):
    columns = {"Density\n(P/Km2)": ["1", "NA", "8", "9"], " se\u0301x ": ["f", "m", "NA", "m"]}
    path = saved(columns)
    model, expected = fitted(path, Settings(["Density (P/Km2)", "séx"], k=3))
    assert database.imported(model, path) == expected


def test_later_cells_in_the_same_notation_are_read_and_others_get_no_cluster(database, saved):
    columns = {"x": ["$1", "$2", "$1,000"], "y": ["1", "2", "3"], "z": ["1", "2", "3"]}
    model, _ = fitted(saved(columns), Settings(list(columns), k=2))
    later = ["-$5", "$2,000,000.5", "", "NA", "€5", "$1,5", "$1.2.3", "5 or so", "$"]
    path = saved({"x": later, "y": ["1"] * 9, "z": ["1"] * 9})
    assert database.imported(model, path) == [1, 2, 1, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("cells", "overrides"),
    [
        (["1.200", "950", "2.500"], {"decimal": ","}),
        (["01/02/2024", "02/01/2024", "03/01/2024"], {}),
        (["31/01/24", "01/02/24", "13/03/23"], {}),
        (["5:32", "4:10", "1:05"], {}),
        (["31JAN2024", *(f"{day}FEB{year}" for day in range(1, 28) for year in (2023, 2024))], {}),
    ],
    ids=["thousands", "day order", "short years", "minutes", "no separator"],
)
def test_what_an_import_may_garble_is_right_or_unanswered_and_named(
    database, saved, cells, overrides
):
    path = saved({"x": cells})
    model, expected = fitted(path, Settings(["x"], k=3), **overrides)
    found = database.imported(model, path)
    assert all(given in (0, right) for given, right in zip(found, expected, strict=True))
    flags = [f"--{name}={value}" for name, value in overrides.items()]
    assert found == expected or "“x”" in query_notes(path, database.dialect, "-k", 3, *flags)[0]


def test_a_workbooks_percentages_may_arrive_as_fractions_numbers_or_text(database):
    fit = cluster_table(sheet(FRACTIONS, "0.0%"), Settings(["x"], k=3))
    for column in (FRACTIONS, SHARES, [f"{share}%" for share in SHARES]):
        found = database.clusters(fit.model, pd.DataFrame({"x": column}))
        assert found == fit.rows["cluster"].tolist()


def test_a_filter_reads_its_column_likewise_and_stops_at_what_it_cannot(database, saved):
    settings = Settings(["y"], k=2, filters=[Filter("x", "at-least", [1000])])
    path = saved({"x": ["$5", "$1,000", "$2,000", "NA"], "y": [1, 2, 3, 4]})
    model, expected = fitted(path, settings)
    assert database.imported(model, path) == expected
    with pytest.raises(Exception, match="Cannot read this cell of x: lots"):
        database.imported(model, saved({"x": ["$5", "lots"], "y": [1, 2]}))


def test_a_log_is_rolled_up_from_its_text(database, tmp_path):
    path = tmp_path / "log.csv"
    lines = [f'{at % 5},{at % 12 + 1}/{at + 1}/2024,"${at * (at % 5)},000.50"' for at in range(25)]
    path.write_text("\n".join(["position,day,paid", *lines]))
    table = read_table(path)
    settings = Settings(["position"], k=3, roll_up=RollUp("position", "day", amount=["paid"]))
    names = list(cluster_table(table, settings).table.types)[1:]
    fit = cluster_table(table, replace(settings, features=names))
    assert (
        database.imported(fit.model, path) == fit.rows.sort_values("position")["cluster"].tolist()
    )


def test_a_total_gets_no_cluster_unless_it_is_brought_back(database, saved):
    spend, visits = [12, 31, 47, 1205, 1330, 1421], [3, 8, 2, 41, 57, 66]
    columns = {
        "shop": [*"ABCDEF", "Total"],
        "spend": [f"${value:,}" for value in (*spend, sum(spend))],
        "visits": [*visits, sum(visits)],
        "share": [0.1, 0.2, 0.15, 0.7, 0.8, 0.75, ""],
    }
    path, settings = saved(columns), Settings(["spend", "visits", "share"], k=2)
    for back in ([], [6]):
        model, expected = fitted(path, replace(settings, bring_back=back))
        assert bool(expected[-1]) == bool(back)
        assert database.imported(model, path) == expected
