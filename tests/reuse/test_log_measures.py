"""Where a roll-up meets filters, windows, curves and totals."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, RollUp, Settings, cluster_table, load_model, read_table
from tests.pages.visitor import restored_rows
from tests.reuse.test_roll_up import PLAN, RFM, log, reloaded

MONTHS = list(pd.date_range("2023-01-01", periods=12, freq="MS").month_name())
SALES = RollUp("shop", "when", amount="sales")


def rolled(frame, plan, feature=None, **settings):
    """The clustering, and its rows by id."""
    features = feature or ["Total sales"]
    clustering = cluster_table(frame, Settings(features, k=2, roll_up=plan, **settings))
    return clustering, clustering.rows.set_index(plan.per)


def assert_sql_agrees(database, clustering, frame):
    model, per = reloaded(clustering), clustering.settings.roll_up.per
    here = model.assign(frame)
    there = database.select(model, frame).sort_values(per, ignore_index=True)
    numbers = [name for name in there.columns[1:] if here[name].dtype.kind in "if"]
    assert "cluster" in numbers
    np.testing.assert_allclose(there[numbers].astype(float), here[numbers].astype(float), atol=1e-8)


def shops(start, end, step="D"):
    """Shop a sells 1 on each line and b 2; c sells 3, but not in March."""
    lines = pd.MultiIndex.from_product([list("abc"), pd.date_range(start, end, freq=step)])
    frame = lines.to_frame(index=False, name=["shop", "when"])
    frame["sales"] = frame["shop"].map({"a": 1.0, "b": 2.0, "c": 3.0})
    return frame[(frame["shop"] != "c") | (frame["when"].dt.month != 3)]


@pytest.mark.parametrize("whole_column", [True, False])
def test_an_edited_log_is_rolled_up_anew(whole_column):
    table = read_table(log().to_csv(index=False).encode())
    before = cluster_table(table, Settings(RFM, roll_up=PLAN)).rows["Total spend"]
    if whole_column:
        table.frame["price"] *= 100
    else:
        table.frame.loc[:, "price"] = table.frame["price"] * 100
    after = cluster_table(table, Settings(RFM, roll_up=PLAN)).rows["Total spend"]
    np.testing.assert_allclose(after, 100 * before)


def test_a_filter_leaves_the_others_figures_alone(database):
    frame, plan = log(), replace(PLAN, days=120)
    last_land = frame["land"][frame["when"].idxmax()]
    _, everyone = rolled(frame, plan, RFM)
    filtered, some = rolled(frame, plan, RFM, filters=[("land", "is-not", last_land)])
    kept = some.index[some["cluster"].notna()]
    pd.testing.assert_frame_equal(some.loc[kept, RFM], everyone.loc[kept, RFM])
    assert_sql_agrees(database, filtered, frame)


def test_a_filter_on_the_date_shortens_the_log():
    clustering, _ = rolled(log(), PLAN, RFM, filters=[("when", "below", "2024-03-01")])
    assert "as of 2024-02-29" in clustering.notes[0]


def test_an_older_model_keeps_the_as_of_day_that_its_filter_gave():
    folder = Path(__file__).parent / "logs"
    model, table = load_model(folder / "filtered.json"), read_table(folder / "filtered.csv")
    restored = restored_rows(model, "filtered.csv", (folder / "filtered.csv").read_bytes())
    for rows in (model.assign(table), restored):
        assert rows["Days since last order"][:4].tolist() == [9, 6, 3, 0]


def test_next_years_lines_are_counted_from_their_own_end(database):
    frame = log(days=400)
    clustering, _ = rolled(frame, replace(PLAN, as_of="2024-07-01"), RFM)
    later = frame[frame["when"] >= "2024-07-02"]
    placed = clustering.model.assign(later)
    assert placed["cluster"].count() > 30
    assert placed["Days since last order"].min() < 7
    assert_sql_agrees(database, clustering, later)


def test_each_id_is_given_the_true_reason_and_blanks_are_counted():
    lines = [("a", "2024-01-01", 1), ("a", "2024-09-01", 1), ("b", "2024-09-01", 1)]
    lines += [("c", "2024-05-30", 2), ("c", "2024-05-30", None), ("d", "2024-05-31", 3)]
    frame = pd.DataFrame([*lines, ("d", None, 4)], columns=["shop", "when", "sales"])
    frame = frame.astype({"when": "M8[s]"})
    windowed, rows = rolled(frame, replace(SALES, as_of="2024-05-31", days=30))
    assert rows["cluster_note"][:2].tolist() == [
        "left out: not in the 30 days to 2024-05-31",
        "left out: after the as-of date",
    ]
    assert "1 line, worth 4, left out: no “when”." in windowed.notes
    notes = rolled(frame, SALES)[0].notes
    assert "1 line with a blank “sales” added nothing." in notes
    assert "1 line with a blank “when” counted in the totals, but on no day." in notes


@pytest.mark.parametrize("condition", [("land", "is", "Mars"), ("when", "above", "2030-01-01")])
def test_a_filter_that_no_line_passes_is_blamed(condition):
    with pytest.raises(InputError, match=f"filtered, as “{condition[0]}” must be"):
        rolled(log(), PLAN, RFM, filters=[condition])


def test_a_missing_code_passes_no_comparison(database):
    frame = pd.DataFrame({"age": [-99, 20, 25, 40], "x": [1.0, 2.0, 9.0, 4.0]})
    for test, value, kept in (("below", 30, [1, 2]), ("is-not", -99, [1, 2, 3])):
        settings = Settings(["x"], k=2, filters=[("age", test, value)], missing_codes={"age": -99})
        clustering = cluster_table(frame, settings)
        clusters = clustering.rows["cluster"].fillna(0).tolist()
        assert np.flatnonzero(clusters).tolist() == kept
        assert database.clusters(reloaded(clustering), frame) == clusters


def test_a_code_for_all_features_passes_no_comparison():
    frame = pd.DataFrame({"age": [-99, 20, 25, 40]})
    settings = Settings(["age"], k=2, filters=[("age", "below", 30)], feature_codes=[-99])
    assert "must be below 30" in cluster_table(frame, settings).rows["cluster_note"][0]


@pytest.mark.parametrize("limit", ["2.000", "2000", "1.999,5", "1999,5", "1999.5", 2000.0])
def test_a_filters_number_is_read_as_the_table_writes_them(limit):
    table = read_table(b"pay;x\n1.500,5;1\n3,25;2\n2.000,0;3\n4.100,75;9\n")
    clustering = cluster_table(table, Settings(["x"], k=2, filters=[("pay", "at-least", limit)]))
    for rows in (clustering.rows, reloaded(clustering).assign(table)):
        assert rows["cluster"].notna().tolist() == [False, False, True, True]


def test_a_whole_years_months_are_its_totals_and_a_gap_is_zero(database):
    frame = shops("2024-01-01", "2024-12-31")
    clustering, rows = rolled(frame, replace(SALES, curve="month"), MONTHS)
    totals = frame.pivot_table("sales", "shop", frame["when"].dt.month, "sum", fill_value=0)
    np.testing.assert_allclose(rows[MONTHS], totals)
    assert_sql_agrees(database, clustering, frame)


@pytest.mark.parametrize(
    ("curve", "start", "end", "step", "first", "flat"),
    [
        ("month", "2022-12-01", "2023-12-09", "D", "October", [31, 30, 31]),
        ("month", "2021-02-05", "2023-10-13", "7D", "October", [1, 1, 1]),
        ("month", "2021-02-01", "2023-11-01", "MS", "October", [1, 1, 1]),
        ("week", "2022-12-28", "2023-12-12", "D", "Week 1", [7] * 49),
        ("weekday", "2024-01-03", "2024-01-18", "D", "Monday", [1] * 7),
        ("hour", "1969-12-30 07:00", "1970-01-02 11:00", "h", "00:00", [1] * 24),
    ],
)
def test_a_part_period_is_no_dip(database, curve, start, end, step, first, flat):
    frame = shops(start, end, step)
    clustering, rows = rolled(frame, replace(SALES, curve=curve), [first])
    np.testing.assert_allclose(rows.loc["a", first:][: len(flat)].astype(float), flat)
    assert_sql_agrees(database, clustering, frame)


def test_months_that_the_log_hardly_reaches_get_no_column_and_are_blank_later():
    plan = replace(SALES, curve="month")
    clustering, rows = rolled(shops("2023-01-01", "2023-05-03"), plan, MONTHS[:4])
    assert [name for name in rows if name in MONTHS] == MONTHS[:4]
    later = clustering.model.assign(shops("2024-01-01", "2024-03-31"))
    assert later["April"].isna().all()
    assert later["cluster"].notna().all()


def test_a_period_without_a_reading_is_blank(database):
    frame, plan = shops("2023-01-01", "2023-04-02"), RollUp("shop", "when", curve="month")
    clustering, rows = rolled(frame, replace(plan, extras=[("mean", "sales")]), MONTHS[:4])
    assert rows.loc["c", MONTHS[:4]].fillna(-1).tolist() == [3, 3, -1, 3]
    assert_sql_agrees(database, clustering, frame)


def test_dates_without_times_make_no_curve_of_hours():
    with pytest.raises(InputError, match="more than one hour of the day"):
        rolled(shops("2023-01-01", "2023-02-01"), replace(SALES, curve="hour"))


def test_an_orders_figure_counts_once_and_profile_measures_come_along(database):
    frame = log().assign(amount=lambda lines: lines["units"] * lines["price"])
    frame["sales"] = frame.groupby("invoice")["amount"].transform("sum").round(2)
    frame["freight"] = 5.0
    plan = RollUp("who", "when", "invoice", "sales", [("share", "aisle")])
    plan = replace(plan, once=["sales", "freight"], profile=[("sum", "freight")])
    clustering, rows = rolled(frame, plan)
    np.testing.assert_allclose(rows["Total sales"], frame.groupby("who")["amount"].sum())
    assert (
        rows["Total freight"].tolist() == (5 * frame.groupby("who")["invoice"].nunique()).tolist()
    )
    shuffled = rolled(frame.sample(frac=1, random_state=0), plan)[1]
    pd.testing.assert_frame_equal(shuffled, rows, check_exact=True)
    assert_sql_agrees(database, clustering, frame)


def test_a_total_line_counts_alone(database):
    lines = [("a", "TOT", 12.0), ("a", "NOP", 20.0), ("a", "UTA", 2.0), ("b", "NOP", 7.0)]
    frame = pd.DataFrame(lines, columns=["player", "team", "points"])
    plan = RollUp("player", extras=[("mean", "points")], total_line=("team", "TOT"))
    clustering, rows = rolled(frame, plan, ["Average points"])
    assert rows["Average points"].tolist() == [12, 7]
    assert "2 lines left out: already in the id's “TOT” line." in clustering.notes
    assert_sql_agrees(database, clustering, frame)
    _, one_team = rolled(frame, plan, ["Average points"], filters=[("team", "is", "NOP")])
    assert one_team["Average points"].tolist() == [20, 7]


def test_a_long_table_is_pivoted(database):
    lines = [("a", "Jobs", 70.0), ("a", "Income", -9.0), ("a", "jobs", 60.0), ("b", "Jobs", 50.0)]
    frame = pd.DataFrame(lines, columns=["land", "what", "value"])
    plan = RollUp("land", amount="value", extras=[("pivot", "what")])
    clustering, rows = rolled(frame, plan, ["Jobs"])
    assert rows[["Income", "Jobs"]].fillna(0).to_numpy().tolist() == [[-9, 65], [0, 50]]
    assert_sql_agrees(database, clustering, frame)


@pytest.mark.parametrize("name", ["orders", "Total Spend", "cluster", "measure0", "é" * 40])
def test_a_carried_column_may_have_any_name(database, name):
    frame = log().assign(**{name: lambda lines: lines["who"].str[-1].astype(float)})
    clustering, rows = rolled(frame, PLAN, RFM)
    there = database.select(reloaded(clustering), frame).sort_values("who")
    assert there.iloc[:, -1].fillna(0).tolist() == rows["cluster"].fillna(0).tolist()
