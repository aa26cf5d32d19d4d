"""Noticing a log, and guessing its date, order number and amount."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from kmeans_core import RollUp, suggest_settings
from kmeans_core.selection.logs import propose_roll_up
from kmeans_core.tables.table import as_table

random = np.random.default_rng(0)
ORDER = np.repeat(np.arange(100), 3)
WHO = (ORDER * 7) % 30
DAY = pd.Timestamp("2024-01-01") + pd.to_timedelta(ORDER, "D")
UNITS, MONEY = random.integers(1, 9, 300), random.gamma(2, 9, 300).round(2)
SIGN = np.where(ORDER % 12, 1, -1)


@pytest.fixture
def proposed(command):
    """The roll-up behind the flag that the command proposes for a frame, or None."""

    def plan(frame):
        flag = re.search(r"For one row each, add --per (.+)", command(frame, "-k", "1", "--plain"))
        return flag and suggest_settings(frame, per=shlex.split(flag[1])[0], k=1).roll_up

    return plan


@pytest.mark.parametrize(
    ("columns", "plan"),
    [
        (
            {
                "Ship Date": DAY,
                "Order Date": DAY,
                "Order ID": ORDER,
                "Customer Name": WHO.astype(str),
            }
            | {"Customer ID": WHO, "Discount amount": MONEY, "Quantity": UNITS, "Sales": MONEY},
            RollUp(
                "Customer ID",
                "Order Date",
                "Order ID",
                "Sales",
                profile=[("mean", "Discount amount")],
            ),
        ),
        (
            {"userid": WHO, "born": DAY[WHO], "ts": DAY, "receipt_no": ORDER}
            | {"receipt_total": MONEY[ORDER], "qty": UNITS, "unit_price": MONEY},
            RollUp("userid", "ts", "receipt_no", ("qty", "unit_price")),
        ),
        (
            {"Kundennummer": WHO, "Datum": DAY, "Betrag": MONEY},
            RollUp("Kundennummer", "Datum", None, "Betrag"),
        ),
        (
            {"Player": WHO.astype(str), "Height": 170.5 + WHO, "Minutes": MONEY},
            RollUp("Player", extras=[("mean", "Minutes")]),
        ),
        (
            {"Player": WHO.astype(str), "Total rebounds": UNITS},
            RollUp("Player", extras=[("mean", "Total rebounds")]),
        ),
        (
            {"Client": WHO, "Order": ORDER, "Order total": MONEY[ORDER]},
            RollUp("Client", order="Order", amount="Order total", once="Order total"),
        ),
        (
            {"Client": WHO, "Qty": SIGN * UNITS, "Price": SIGN * MONEY},
            RollUp("Client", amount=("Qty", "Price"), returns="Qty"),
        ),
        (
            {"Client": WHO, "Type": np.where(SIGN < 0, "Refund", "Sale"), "Total": MONEY},
            RollUp("Client", amount="Total", returns="Type"),
        ),
        (
            {"Client": WHO, "Trip type": np.where(UNITS < 5, "Return", "Single"), "Paid": MONEY},
            RollUp("Client", amount="Paid"),
        ),
        ({"CustomerID": np.arange(300), "Store": WHO, "Spend": MONEY}, None),
        ({"Customer age": WHO + 20, "Customer type": WHO.astype(str), "Spend": MONEY}, None),
        ({"Store": WHO % 3, "Day": DAY, "Sales": MONEY}, None),
    ],
)
def test_the_proposal(proposed, columns, plan):
    assert proposed(pd.DataFrame(columns)) == plan


def test_the_first_guess_rolls_up_only_when_asked():
    frame = pd.DataFrame({"Client": WHO, "Town": (WHO % 3).astype(str), "On": DAY, "Paid": MONEY})
    assert suggest_settings(frame).roll_up is None
    settings = suggest_settings(frame, per="Client", k=2)
    assert settings.features == ("Days since last order", "Orders", "Total Paid")
    assert settings.labels == ("Client", "Town")


@pytest.mark.parametrize("lines_an_order", [1, 5])
def test_a_log_whose_customers_come_back_only_after_its_first_lines_is_read_like_a_short_one(
    lines_an_order,
):
    def log(customers):
        order = np.repeat(np.arange(3 * customers), lines_an_order)
        day, first = order // customers, pd.Timestamp("2024-01-01")
        columns = {
            "Customer": order % customers,
            "Born": first - pd.to_timedelta(9_000 + order % customers % 999, "D"),
            "Day": first + pd.to_timedelta(30 * day + order % 7, "D"),
            "Invoice": order,
            "Amount": np.random.default_rng(0).gamma(2, 9, len(order)).round(2),
        }
        return as_table(pd.DataFrame(columns))

    right = RollUp("Customer", "Day", "Invoice", "Amount")
    assert propose_roll_up(log(100)).plan == propose_roll_up(log(60_000)).plan == right


def test_a_long_table_is_no_log_for_one_id_that_stands_for_unknown(proposed):
    ids = np.where(np.arange(100_000) % 100, np.arange(100_000), 0)
    assert proposed(pd.DataFrame({"Customer": ids, "Spend": ids % 97.5})) is None


def test_the_id_of_a_log_is_no_feature_of_its_lines():
    who = np.random.default_rng(1).integers(1, 60, 300)
    lines = pd.DataFrame({"Cliente": who, "Fecha": DAY, "Peso": MONEY, "Largo": MONEY[::-1]})
    assert suggest_settings(lines, k=2).features == ("Peso", "Largo")
