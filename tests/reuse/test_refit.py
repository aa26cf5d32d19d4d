"""A refit takes every table that assigning takes, and treats it in the same way."""

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model, read_table, refit
from kmeans_core.cli import main


def csv(frame, **options):
    return read_table(frame.to_csv(index=False).encode(), **options)


def people(rows=120, seed=0):
    random = np.random.default_rng(seed)
    group = np.arange(rows) % 3
    return pd.DataFrame(
        {
            "kilos": (55 + 15 * group + random.normal(0, 3, rows)).round(1),
            "height": (160 + 10 * group + random.normal(0, 2, rows)).round(1),
            "zone": 10 * (group + 1),
            "weight": random.integers(1, 5, rows),
            "left": random.choice([0, 1, 99], rows),
        }
    )


def orders(years=2, seed=0):
    """Ids below 30 spend little and the others much, but ids below 10 join those in 2024."""
    random = np.random.default_rng(seed)
    who = np.tile(np.arange(60), 12 * years)
    months = pd.date_range("2023-01-01", periods=12 * years, freq="ME").repeat(60)
    is_high = (who >= 30) | ((who < 10) & (months.year == 2024))
    paid = (np.where(is_high, 100, 10) + random.random(len(who))).round(2)
    region = np.where(who % 2, "North", "South")
    return pd.DataFrame({"who": who, "day": months, "paid": paid, "region": region})


PLAN = {"per": "who", "date": "day", "amount": "paid"}


def test_rows_that_were_set_aside_stay_aside():
    frame = people()
    frame.loc[7, "height"] = 9_000
    first = cluster_table(frame, Settings(["kilos", "height"], set_aside=[7])).renamed({3: "Kept"})
    again = refit(first.model, frame[::-1])
    assert again.rows.cluster.sort_index().equals(first.rows.cluster)
    assert again.names[2] == "Kept"


def test_corrected_types_a_weight_and_a_missing_outcome_are_taken_as_assigning_takes_them():
    options = {"weight": "weight", "outcomes": ["left"], "missing_codes": {"left": [99]}}
    table = csv(people(), types={"zone": "text"})
    first = cluster_table(table, Settings(["kilos", "zone"], **options))
    again = refit(first.model, csv(people().drop(columns="left").rename(columns=str.upper)))
    assert again.sizes.tolist() == first.sizes.tolist()
    assert again.centers.equals(first.centers)


def test_a_filter_keeps_its_unit():
    frame = people()
    in_kilos, in_pounds = (
        csv(frame.assign(kilos=[f"{kilos * factor:.3f} {unit}" for kilos in frame.kilos]))
        for factor, unit in ((1, "kg"), (2.20462262, "lb"))
    )
    settings = Settings(["kilos", "height"], k=2, filters=[("kilos", "above", 65.05)])
    first = cluster_table(in_kilos, settings)
    assert refit(first.model, in_pounds).rows.cluster.equals(first.rows.cluster)


@pytest.mark.parametrize(
    ("limits", "rows", "sizes"),
    [((40, 40), 60, [20] * 3), ((40, 40), 301, [100, 100, 101]), ((30, 70), 60, [20] * 3)],
)
def test_size_limits_follow_the_size_of_the_table(limits, rows, sizes):
    settings = Settings(["kilos", "height"], min_size=limits[0], max_size=limits[1])
    model = cluster_table(people(), settings).model
    assert sorted(refit(model, people(rows, seed=1)).counts) == sizes


def test_a_log_may_have_other_headings_and_customers_who_moved_house():
    model = cluster_table(orders(), Settings(["Total paid", "region"], k=4, roll_up=PLAN)).model
    later = orders(seed=1)
    later.loc[:9, "region"] = "East"
    again = refit(model, later := later.rename(columns=str.upper))
    assert again.rows.cluster.tolist() == model.assign(later).cluster.tolist()
    assert again.model.assign(later).cluster.equals(again.rows.cluster)


def test_the_very_log_holds_under_an_as_of_day_and_a_window(tmp_path, capfd):
    plan = PLAN | {"as_of": "2023-12-31", "days": 200}
    first = cluster_table(orders(), Settings(["Total paid"], k=2, roll_up=plan))
    assert refit(first.model, orders()).rows.equals(first.rows)
    saved, log, out = (str(tmp_path / name) for name in ("m.json", "log.csv", "out.csv"))
    first.model.save(saved)
    orders().to_csv(log, index=False)
    assert main(["assign", saved, log, "-o", out, "--slides", str(tmp_path / "r.pptx")]) == 0
    told = capfd.readouterr().err
    assert "The clusters still hold" in told
    assert "No sign of drift" in told


def test_half_of_the_very_log_is_set_against_the_other_half_and_is_no_drift(tmp_path, capfd):
    saved, log, report = (tmp_path / name for name in ("m.json", "log.csv", "r.html"))
    cluster_table(orders(), Settings(["Total paid"], k=3, roll_up=PLAN)).model.save(saved)
    orders().to_csv(log, index=False)
    assert main(["assign", str(saved), str(log), "--periods", "--report", str(report)]) == 0
    for told in (capfd.readouterr().err.lower(), report.read_text("utf-8").lower()):
        assert "totals and counts shift for that reason alone" in told
        assert "up to 2024-01-" in told
        assert not [words for words in ("drift", "fresh fit", "in training") if words in told]


@pytest.fixture(scope="module")
def yearly():
    settings = Settings(["Total paid"], k=2, roll_up=PLAN | {"as_of": "2023-12-31", "days": 365})
    return load_model(cluster_table(orders(1), settings).model.to_json().encode())


def test_a_later_log_is_counted_from_its_own_end_unless_a_day_is_set(yearly):
    assert sorted(yearly.assign(orders()).cluster.value_counts()) == [20, 40]
    assert sorted(yearly.as_of("2023-12-31").assign(orders()).cluster.value_counts()) == [30, 30]


def test_two_periods_of_one_log_are_compared(yearly, tmp_path, capfd):
    log = orders()
    log = log[~((log.who == 59) & (log.day.dt.year == 2024))]
    log.loc[(log.who == 58) & (log.day.dt.year == 2024), "who"] = 99
    moves = yearly.moves_within(log, "2023-12-31")
    assert repr(moves) == "Moves(48 stayed, 10 moved, 1 new, 2 lost)"
    assert repr(yearly.moves_within(log)) == repr(moves)
    with pytest.raises(InputError, match="runs from 2023-01-31 to 2024-12-31"):
        yearly.moves_within(log, "2022-06-01")

    saved, file, out = (str(tmp_path / name) for name in ("m.json", "log.csv", "out.csv"))
    yearly.save(saved)
    log.to_csv(file, index=False)
    assert main(["assign", saved, file, "--periods", "2023-12-31", "-o", out]) == 0
    assert moves.headline in capfd.readouterr().err
    assert pd.read_csv(out).move.tolist() == moves.rows.move.tolist()
    assert main(["assign", saved, file, "--as-of", "2023-12-31", "-o", out]) == 0
    assert sorted(pd.read_csv(out).cluster.value_counts()) == [30, 30]


@pytest.mark.parametrize(
    "leaving_out", [{"set_aside": [40]}, {"filters": [("Total paid", "below", [1209])]}]
)
def test_a_customer_who_still_orders_is_never_lost(leaving_out):
    log = orders()
    log.loc[(log.who == 40) & (log.day.dt.year == 2024), "paid"] = 500
    settings = Settings(["Total paid"], k=2, roll_up=PLAN | {"days": 365}, **leaving_out)
    moves = cluster_table(log, settings).model.moves_within(log)
    assert moves.rows.set_index("who").move[40] == "left out"
    assert moves.counts["lost"] == moves.counts["new"] == 0


def test_periods_lie_within_a_filter_on_the_date():
    filters = [("day", "at-most", ["2023-12-31"])]
    settings = Settings(["Total paid"], k=2, roll_up=PLAN | {"days": 90}, filters=filters)
    moves = cluster_table(orders(), settings).model.moves_within(orders())
    assert (moves.counts["stayed"], moves.sides[1]) == (60, "Up to 2023-12-31")


def test_a_curve_over_the_year_is_compared_with_the_same_months():
    plan = PLAN | {"curve": "month", "days": 92}
    settings = Settings(["October", "November", "December"], k=2, roll_up=plan)
    model = cluster_table(orders(), settings).model
    assert repr(model.moves_within(orders())) == "Moves(50 stayed, 10 moved)"
    with pytest.raises(InputError, match="only with another year's"):
        model.moves_within(orders(1))
