"""A log rolled up to one row an id, and row filters: here, in the model and in SQL."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, RollUp, Settings, cluster_table, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.export.script import snippet
from tests.cli.running import run_assign
from tests.export.files import method_sheet

RFM = ["Days since last order", "Orders", "Total spend"]
PLAN = RollUp("who", "when", "invoice", ("units", "price"))
EXTRAS = (("sum", "units"), ("mean", "price"), ("distinct", "aisle"), ("share", "aisle"))


def log(seed=0, start="2024-01-01", days=200, orders=260):
    random = np.random.default_rng(seed)
    who = (60 * random.random(orders) ** 2).astype(int)
    when = pd.Timestamp(start) + pd.to_timedelta(random.integers(0, days * 24, orders), "h")
    sign = np.where(random.random(orders) < 0.12, -1, 1)
    at = np.repeat(np.arange(orders), random.integers(1, 5, orders))
    return pd.DataFrame(
        {
            "invoice": [f"N{order}" for order in at],
            "who": pd.Series([f"c'{n:02}" for n in who[at]]).mask(at % 23 == 0),
            "land": np.array(["Éire", "Peru", "Laos"])[who[at] % 3],
            "when": when[at],
            "aisle": random.choice(["Tea", "tea ", "Jam", "Öl"], len(at)),
            "units": sign[at] * random.integers(1, 9, len(at)),
            "price": random.integers(50, 2000, len(at)) / 100,
        }
    )


def reloaded(clustering):
    return load_model(clustering.model.to_json().encode())


def test_a_log_worked_out_on_paper():
    lines = [
        ("a", "1", "2024-03-01 09:00", 10.0),
        ("a", "1", "2024-03-01 09:00", 5.0),
        ("a", "2", "2024-03-05 23:59", 20.0),
        ("a", "R1", "2024-03-09 10:00", -5.0),
        (" b", "3", "2024-03-02 10:00", 0.1),
        ("b ", "4", "2024-03-02 11:00", 0.2),
        ("c", "R2", "2024-03-03 10:00", -7.0),
        (None, "5", "2024-03-10 10:00", 99.5),
    ]
    frame = pd.DataFrame(lines, columns=["id", "no", "day", "Sales"]).astype({"day": "M8[s]"})
    settings = Settings(["Orders", "Total Sales"], k=2, roll_up=RollUp("id", "day", "no", "Sales"))
    clustering = cluster_table(frame, settings)
    assert clustering.rows.iloc[:2, 1:6].to_numpy().tolist() == [
        [5, 9, 2, 30, 15],
        [8, 8, 2, 0.3, 0.15],
    ]
    assert clustering.rows["cluster_note"][2] == "left out: no order that counts"
    assert clustering.matrix.rows.owners.tolist() == [0, 0, 0, 0, 1, 1, 2, -1]
    assert clustering.notes[:3] == (
        "7 lines rolled up into 3 rows, one for each “id”, over 10 days, 2024-03-01 to "
        "2024-03-10, as of 2024-03-10.",
        "1 line, worth 99.5, left out: no “id”.",
        "2 lines, worth -12, netted as returns, which count as no order.",
    )
    assert "The amount is “Sales”" in method_sheet(clustering)["Roll-up"]


@pytest.mark.parametrize(
    ("as_of", "days"), [(None, None), ("2024-05-31", 90), ("2024-09-01", None)]
)
def test_it_agrees_with_pandas(as_of, days):
    frame, plan = log(), replace(PLAN, extras=EXTRAS, as_of=as_of, days=days)
    rows = cluster_table(frame, Settings(RFM, roll_up=plan)).rows.set_index("who")
    today = pd.Timestamp(as_of or frame["when"].max().date())
    back = (today - frame["when"].dt.normalize()).dt.days
    lines = frame.assign(back=back, amount=frame["units"] * frame["price"])
    lines = lines[back.between(0, (days or 10**4) - 1)]
    every, bought = lines.groupby("who"), lines[lines["units"] > 0].groupby("who")
    total, orders = every["amount"].sum().round(9), bought["invoice"].nunique()
    tea = lines[lines["aisle"].str.lower().str.strip() == "tea"].groupby("who")["amount"].sum()
    expected = pd.DataFrame(
        {
            "Days since last order": bought["back"].min(),
            "Days since first order": bought["back"].max(),
            "Orders": orders,
            "Total spend": total,
            "Average order": total / orders,
            "Total units": every["units"].sum(),
            "Average price": every["price"].mean(),
            "Distinct aisle": every["aisle"].nunique(),
            rows.columns[9]: (tea.reindex(total.index).fillna(0) / total[total > 0]).clip(0, 1),
        }
    ).loc[orders.index]
    assert rows.columns[9].lower() == "share of tea"
    assert rows.index.tolist() == sorted(frame["who"].dropna().unique())
    assert rows["cluster"].dropna().index.tolist() == orders.index.tolist()
    np.testing.assert_allclose(rows.loc[orders.index, expected.columns], expected, atol=1e-8)


def test_the_order_of_the_lines_changes_no_bit():
    frame = log().assign(price=lambda lines: np.sqrt(lines["price"]))
    settings = Settings(RFM, k=4, roll_up=replace(PLAN, extras=EXTRAS))
    first, second = (cluster_table(lines, settings) for lines in (frame, frame.sample(frac=1)))
    pd.testing.assert_frame_equal(first.rows, second.rows, check_exact=True)


def test_a_column_that_is_constant_within_an_id_comes_along():
    frame = log()
    frame.loc[frame.index[frame["who"] == "c'00"][0], "land"] = "Peru"
    rows = cluster_table(frame, Settings(RFM, roll_up=PLAN)).rows.set_index("who")
    assert "aisle" not in rows
    assert rows["land"][:4].fillna("?").tolist() == ["?", "Peru", "Laos", "Éire"]


CASES = [
    Settings(RFM, k=4, log=RFM, roll_up=PLAN),
    Settings(
        [*RFM, "land", "Share of Öl", "Average price", "Distinct aisle", "Average order"],
        roll_up=replace(PLAN, extras=EXTRAS, as_of="2024-07-25", days=150),
        filters=[("aisle", "is-not", "JAM"), ("Orders", "at-least", 2)],
    ),
    Settings(["Entries", "Total units"], roll_up=RollUp("who", extras=[("sum", "units")])),
    Settings(RFM, roll_up=replace(PLAN, order=None), filters=[("when", "at-most", "2024-06-01")]),
]


@pytest.mark.parametrize("settings", CASES)
def test_the_model_and_its_sql_take_a_raw_log(database, settings):
    clustering = cluster_table(log(), settings)
    model = reloaded(clustering)
    pd.testing.assert_frame_equal(model.assign(log()), clustering.rows)
    for frame in (log(), log(1, "2024-02-01")):
        here = model.assign(frame)
        there = database.select(model, frame).sort_values("who", ignore_index=True)
        assert list(there.columns) == list(here.columns[: len(there.columns)])
        assert there["who"].tolist() == here["who"].tolist()
        assert there["cluster"].fillna(0).tolist() == here["cluster"].fillna(0).tolist()
        numbers = [name for name in settings.features if name != "land"]
        np.testing.assert_allclose(there[numbers].astype(float), here[numbers], atol=1e-8)


@pytest.mark.parametrize("mark", ["signed", "kind"])
def test_unsigned_returns_and_written_blanks_change_nothing(database, mark):
    frame = log()
    unsigned = frame.assign(
        who=frame["who"].fillna("NULL"),
        units=frame["units"].abs(),
        signed=frame["units"],
        kind=np.where(frame["units"] < 0, "Credit Note ", "Sale"),
    )
    expected = cluster_table(frame, Settings(RFM, roll_up=PLAN)).rows
    clustering = cluster_table(unsigned, Settings(RFM, roll_up=replace(PLAN, returns=mark)))
    pd.testing.assert_frame_equal(clustering.rows, expected)
    there = database.select(reloaded(clustering), unsigned).sort_values("who", ignore_index=True)
    np.testing.assert_allclose(there[RFM].astype(float), expected[RFM], atol=1e-8)


def test_a_total_line_is_nobody():
    table = read_table(b"id,paid\na,10.25\nb,31.5\na,7.15\nc,52.8\nTotal,101.7\n")
    settings = Settings(["Total paid"], k=2, roll_up=RollUp("id", amount="paid"))
    assert cluster_table(table, settings).rows["id"].tolist() == ["a", "b", "c"]
    assert len(cluster_table(table, replace(settings, bring_back=[4])).rows) == 4


def test_it_is_restored_and_repeated_by_the_snippet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log().to_csv("log.csv", index=False)
    table = read_table("log.csv")
    clustering = cluster_table(table, replace(CASES[1], set_aside=[3]))
    restored = restore(reloaded(clustering), table)
    exec(snippet(clustering, {}), names := {})
    for again in (restored, names["clustering"]):
        assert again.settings == clustering.settings
        pd.testing.assert_frame_equal(again.rows, clustering.rows)


def test_a_log_of_another_length_draws_a_warning():
    model = cluster_table(log(), CASES[0]).model
    short, later = (run_assign(model, lines) for lines in (log(days=30), log(1, "2024-02-01")))
    assert "covers 30 days, and the model's covered" in short.warnings[0]
    assert not later.warnings


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        (("land", "is", ["ÉIRE ", "x'); DROP TABLE t; --"]), [0]),
        (("land", "is-not", ["peru", "Éire"]), [2, 3, 4]),
        (("n", "at-least", "2"), [1, 2, 4]),
        (("n", "is-not", [1, 5]), [1, 2, 3]),
        (("n", "below", 3), [0, 1]),
        (("day", "at-most", "2024-01-02"), [0, 1]),
        (("day", "is", "2024-01-03"), [2]),
    ],
)
def test_filtered_rows_stay_with_their_reason(database, condition, kept):
    frame = pd.DataFrame(
        {
            "land": ["Éire", "Peru", None, "Laos", "Laos", "Éire", "Chad", "Chad"],
            "n": [1, 2, 3, None, 5, 0, 2, 2],
            "day": pd.date_range("2024-01-01 18:00", periods=8),
            "x": np.arange(8.0),
        }
    )
    frame = pd.concat(
        [frame[:5], frame[:5].assign(x=lambda rows: rows["x"] + 9)], ignore_index=True
    )
    clustering = cluster_table(frame, Settings(["x"], k=2, filters=[condition]))
    clusters = clustering.rows["cluster"].fillna(0)
    assert np.flatnonzero(clusters[:5]).tolist() == kept
    assert clustering.rows["cluster_note"][clusters == 0].str.startswith("left out: filtered").all()
    assert database.clusters(reloaded(clustering), frame) == clusters.tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"filters": [("land", "above", "a")]}, "holds text"),
        ({"filters": [("units", "is", "many")]}, "holds numbers"),
        ({"filters": [("when", "above", "1/2/24")]}, "not a date written as"),
        ({"filters": [("unit", "is", 1)]}, "Did you mean “units”"),
        ({"filters": [("units", "==", 1)]}, "Unknown test"),
        ({"filters": [("units", "above", 99)]}, "No row is left.*must be above 99"),
        ({"roll_up": {"per": "who", "date": "land"}}, "needs dates in “land”"),
        ({"roll_up": {"per": "who", "days": 30}}, "needs a date column"),
        ({"roll_up": PLAN}, "no column “price”"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        cluster_table(log(), Settings(["price"], **options))
