"""The command on a log."""

from pathlib import Path

import pandas as pd
import pytest

from kmeans_core import RollUp, load_model
from kmeans_core.cli import main

ORDERS = str(Path(__file__).resolve().parents[2] / "data" / "orders.csv")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_without_per_the_lines_are_clustered_and_the_flag_is_named(capfd):
    assert main(["cluster", ORDERS, "-k", "2", "-q", "-o", "rows.csv"]) == 0
    assert "add --per Customer" in capfd.readouterr().err
    assert len(pd.read_csv("rows.csv")) == len(pd.read_csv(ORDERS))


def test_per_gives_a_row_an_id_and_a_model_that_takes_the_raw_log():
    flags = ["--per", "Customer", "--days", "300", "--measure", "share", "Product"]
    flags += ["--filter", "Region", "is-not", "West", "--model", "m.json", "-o", "rows.csv"]
    assert (
        main(["cluster", ORDERS, *flags])
        == main(["assign", "m.json", ORDERS, "-o", "new.csv"])
        == 0
    )
    rows = pd.read_csv("rows.csv")
    assert rows["Customer"].tolist() == sorted(pd.read_csv(ORDERS)["Customer"].dropna().unique())
    assert rows["cluster"][rows["Region"] == "West"].isna().all()
    assert rows["cluster"].count() > 100
    pd.testing.assert_frame_equal(pd.read_csv("new.csv"), rows)
    assert load_model("m.json").settings.roll_up == RollUp(
        "Customer", "Date", "Order number", ["Quantity", "Price"], [("share", "Product")], days=300
    )


def test_a_curve_and_a_measure_that_only_describes():
    flags = ["--per", "Customer", "--curve", "weekday", "--profile-measure", "mean", "Price"]
    assert main(["cluster", ORDERS, *flags, "-k", "2", "--model", "m.json", "-o", "rows.csv"]) == 0
    features = load_model("m.json").settings.features
    assert (features[0], features[-1], len(features)) == ("Monday", "Sunday", 7)
    assert "Average Price" in pd.read_csv("rows.csv")


def test_a_total_line_is_noticed_by_its_values_and_can_be_turned_off():
    lines = ["player,team,games,points"]
    for player in range(12):
        teams = [("2TM", 10 + player, 9), ("Owls", 9 + player, 10), ("Bees", 1, 2)]
        lines += [f"P{player},{team},{games},{x}" for team, games, x in teams[player % 2 * 2 :]]
    Path("season.csv").write_text("\n".join(lines))
    flags = ["season.csv", "--per", "player", "--measure", "mean", "points", "-k", "2"]
    for more, points in (([], 9), (["--total-line"], 7)):
        assert main(["cluster", *flags, "-o", "rows.csv", *more]) == 0
        assert pd.read_csv("rows.csv")["Average points"][0] == points


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--days", "30"], "Add --per"),
        (["--per", "Custome"], "Did you mean “Customer”"),
        (["--per", "CUSTOMER"], "Did you mean “Customer”"),
        (["--filter", "Price", "3"], "a column, a test and values"),
        (["--per", "Customer", "--as-of", "2020-01-01"], "after the as-of date"),
    ],
)
def test_refusals(flags, cause, capfd):
    assert main(["cluster", ORDERS, *flags]) == 2
    assert cause in capfd.readouterr().err
