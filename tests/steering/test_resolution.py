"""A choice that cannot apply waits and says so, and no route leaves anything stale."""

from dataclasses import replace
from pathlib import Path

import pytest

from kmeans_core import RollUp, suggest_settings
from kmeans_core.steering.analysis import Analysis, Upload

DATA = Path(__file__).parents[2] / "data"
PLAN = RollUp("Customer", "Date", amount=("Quantity", "Price"), extras=(("distinct", "Product"),))


def analysis_of(name):
    upload = Upload((DATA / name).read_bytes(), name)
    return Analysis(upload, upload.read())


@pytest.fixture
def penguins():
    return analysis_of("penguins.csv")


@pytest.fixture
def customers():
    analysis = analysis_of("orders.csv")
    analysis.change(roll_up=PLAN)
    return analysis


def waiting(analysis):
    return " ".join(choice.sentence for choice in analysis.resolution().waiting)


def retype(analysis, **types):
    analysis.choose(replace(analysis.choices, reading={"types": types}), "a type")


def test_the_guess_is_made_for_the_features_in_use_and_no_slider_moves_another(penguins):
    features = ["bill_length_mm", "bill_depth_mm"]
    penguins.change(features=features)
    guessed = penguins.settings
    assert guessed == suggest_settings(penguins.workspace.table, features=features)
    penguins.change(seed=5, init="random")
    assert penguins.settings == replace(guessed, seed=5, init="random")
    penguins.change(k=7)
    assert penguins.settings.metric == guessed.metric
    assert all("k" not in choice.made for choice in penguins.resolution().guessed)


def test_what_the_guess_says_is_true_of_the_features_and_rows_in_use(customers):
    def said():
        return " ".join(choice.sentence for choice in customers.resolution().guessed)

    assert "Total spend" in said()
    customers.change(features=["Days since last order", "Orders"])
    assert "Total spend" not in said()
    assert "Orders" in customers.settings.log
    customers.change(filters=[("Orders", "at-most", 2)])
    assert "Orders" not in (*customers.settings.log, *customers.settings.cap)
    assert "“Orders”" not in said()


def test_picked_features_outlast_a_change_of_the_roll_up(customers):
    customers.change(features=["Orders", "Distinct Product"])
    customers.change(roll_up=replace(PLAN, days=200, extras=()))
    assert customers.settings.features == ("Orders",)
    assert "Features: there is no column “Distinct Product” now." in waiting(customers)
    customers.change(features=["Orders", "Total spend"])
    customers.change(roll_up=PLAN)
    assert customers.settings.features == ("Orders", "Total spend", "Distinct Product")


def test_a_filter_waits_for_its_column_and_a_roll_up_for_its_date(customers):
    customers.change(filters=[("Total spend", "at-least", 100)])
    before = customers.settings
    customers.change(roll_up=replace(PLAN, amount=()))
    assert (customers.settings.filters, "“Total spend”" in waiting(customers)) == ((), True)
    customers.change(roll_up=PLAN)
    retype(customers, Date="text")
    assert customers.settings.roll_up is None
    assert "The roll-up by “Customer”" in waiting(customers)
    retype(customers)
    assert (customers.settings, waiting(customers)) == (before, "")


def test_a_row_that_is_set_aside_stays_the_same_row_under_another_header(penguins):
    penguins.change(set_aside=[4])
    penguins.choose(replace(penguins.choices, reading={"header_row": 0}), "no header")
    assert penguins.settings.set_aside == (5,)


def test_even_sizes_follow_k_and_the_rows(penguins):
    penguins.change(k=3)
    penguins.even_out_sizes()
    penguins.change(set_aside=range(100, 140))
    penguins.change(k=2)
    assert penguins.clustering().counts.tolist() == [151, 151]
    penguins.change(max_size=None)
    penguins.change(set_aside=())
    assert (penguins.settings.min_size, penguins.settings.max_size) == (151, None)


def test_a_new_step_ends_redo_and_each_step_says_what_it_did(penguins):
    first = penguins.settings
    penguins.change(k=5)
    penguins.change(features=first.features[1:])
    assert penguins.undo_words == f"features: drop “{first.features[0]}”"
    penguins.undo()
    penguins.undo()
    assert (penguins.settings, penguins.undo_words, penguins.redo_words) == (first, None, "k = 5")
    penguins.change(metric="cosine")
    assert penguins.redo_words is None
