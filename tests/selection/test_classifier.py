"""Columns are known by their values, whatever their headings say."""

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, RollUp, cluster_table, suggest_settings

ROWS = 400
random = np.random.default_rng(0)
BASE = pd.DataFrame({name: random.normal(50, 9, ROWS).round(1) for name in "abc"})
STORE = random.integers(1, 40, ROWS)


def guess(**columns):
    return suggest_settings(BASE.assign(**columns), k=2)


@pytest.mark.parametrize(
    "values",
    [
        random.integers(600_000_000, 700_000_000, ROWS),
        random.integers(2_300_000, 2_500_000, ROWS),
        pd.Series(random.integers(0, 150, ROWS)).rank(method="min"),
        np.concatenate([np.arange(1, n) for n in random.integers(3, 14, ROWS)])[:ROWS],
        np.resize(np.arange(1, 13), ROWS + 5)[random.permutation(ROWS)],
    ],
    ids=["phone", "batch", "rank with ties", "line number", "month"],
)
def test_what_measures_nothing_needs_no_telling_name(values):
    assert guess(x=values).features == ("a", "b", "c")


def test_a_number_that_determines_a_text_is_its_code():
    assert "x" in guess(x=STORE).features
    assert "x" not in guess(x=STORE, town=[f"town {store}" for store in STORE]).features


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", (300_000 + BASE["a"] * 4_013 + random.integers(0, 60_000, ROWS)).round()),
        ("x", random.integers(100, 999, ROWS) * 1_000),
        ("x", random.integers(9, 16, ROWS)),
        ("Orders/month", random.integers(0, 12, ROWS)),
        ("SKU count", random.integers(30, 200, ROWS)),
    ],
    ids=["goes with another", "rounded", "few heights", "rate", "count"],
)
def test_amounts_that_resemble_ids_or_codes_stay(name, values):
    assert name in guess(**{name: values}).features


def test_what_restates_an_outcome_or_another_feature_stays_out():
    random = np.random.default_rng(1)
    left = random.random(ROWS) < 0.2
    score, limit = np.abs(left - random.random(ROWS) / 100), BASE["a"] * 2 + random.random(ROWS)
    settings = guess(churn=left, score=score, limit=limit)
    assert (settings.features, settings.outcomes) == (("a", "b", "c"), ("churn",))


@pytest.mark.parametrize("names", [("Breite", "lon"), ("p", "q")])
def test_a_place_is_neither_a_feature_nor_capped(names):
    random = np.random.default_rng(1)
    degrees = np.r_[[[52.1, 21.5]], random.normal((48, 11), 0.3, (ROWS - 1, 2))].round(6)
    frame = BASE.assign(**dict(zip(names, degrees.T, strict=True)))
    assert suggest_settings(frame, k=2).features == ("a", "b", "c")
    assert suggest_settings(frame, k=2, features=names).cap == ()


def ratings(steps=5, items=6):
    random = np.random.default_rng(1)
    taste = random.normal(size=(ROWS, 1)) * np.resize([1, 1, -1], items)
    answers = (taste + random.normal(0, 0.8, (ROWS, items))) * steps / 5 + (steps + 1) / 2
    return pd.DataFrame(answers.round().clip(1, steps).astype(int)).add_prefix("q")


@pytest.mark.parametrize(
    "scale",
    [
        ("Nada", "Poco", "Algo", "Bastante", "Mucho"),
        ("非常不同意", "不同意", "同意", "非常同意"),
        ("Pas du tout", "Pas vraiment", "Un peu", "Assez", "Très", "Tout à fait"),
    ],
)
def test_a_scale_in_any_language_gets_its_order(scale):
    frame = ratings(len(scale)).map(lambda answer: scale[answer - 1])
    assert dict(suggest_settings(frame, k=2).orders) == dict.fromkeys(frame, scale)


def test_brands_that_people_stay_with_get_no_order():
    random = np.random.default_rng(1)
    brands, usual = np.array(["Ash", "Beech", "Cork", "Dale", "Elder"]), random.integers(0, 5, ROWS)
    strays = random.integers(0, 5, (ROWS, 4))
    frame = pd.DataFrame(brands[np.where(random.random((ROWS, 4)) < 0.7, usual[:, None], strays)])
    assert suggest_settings(frame, k=2).orders == ()


@pytest.mark.parametrize(
    ("name", "values", "is_weight"),
    [
        ("Respondent", random.permutation(9_000)[:ROWS] + 100, False),
        ("Ingreso (pesos)", random.lognormal(8, 0.7, ROWS).round(-1), False),
        ("x", (weights := random.lognormal(0, 0.4, ROWS)) / weights.mean(), True),
    ],
)
def test_a_weight_is_known_by_its_values(name, values, is_weight):
    assert (suggest_settings(ratings().assign(**{name: values}), k=2).weight == name) == is_weight


def test_a_basement_is_no_missing_code_and_the_command_asks(command):
    random = np.random.default_rng(1)
    frame = BASE.assign(floor=random.integers(-1, 8, ROWS))
    assert suggest_settings(frame, k=2).missing_codes == ()
    assert "In doubt: “floor”" in command(frame, "-k", "2")
    assert "In doubt: “floor”" not in command(frame, "-k", "2", "--confirm", "floor")


def test_a_battery_stays_whole_when_a_few_names_begin_alike():
    names = ["inflight_wifi", "food", "seat", "inflight_film", "crew", "inflight_care"]
    assert suggest_settings(ratings().set_axis(names, axis=1), k=2).features == tuple(names)


def test_a_log_under_meaningless_headings():
    random = np.random.default_rng(1)
    order = np.repeat(np.arange(100), 4)
    units, price = random.integers(1, 6, ROWS), random.gamma(2, 9, ROWS).round(2) + 1
    log = pd.DataFrame(
        {
            "product": [f"P{n}" for n in random.integers(0, 60, ROWS)],
            "number": 880_000 + 3 * order,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(order // 2, "D"),
            "buyer": [f"K{n * 7 % 30}" for n in order],
            "whole": pd.Series(units * price).groupby(order).transform("sum"),
            "line": units * price,
            "units": units,
            "each": price,
        }
    ).set_axis(list("stuvwxyz"), axis=1)
    assert suggest_settings(log, per="v", k=2).roll_up == RollUp("v", "u", "t", "x")
    totals_only = log[list("stuvw")].round({"w": 2})
    rolled = cluster_table(totals_only, suggest_settings(totals_only, per="v", k=2)).rows
    assert rolled["Total w"].sum() == pytest.approx(log["x"].sum())


def test_a_long_table_becomes_a_row_a_country(command):
    cells = [(f"Land {n}", name, size * (1 + n / 9)) for n in range(12) for name, size in
             (("Income", 9_000), ("Lifespan", 40), ("Jobs", 0.4))]  # fmt: skip
    frame = pd.DataFrame(cells, columns=["x", "y", "z"])
    assert suggest_settings(frame, per="x", k=2).features == ("Income", "Jobs", "Lifespan")
    assert "This is a long table" in command(frame)


def test_what_a_roll_up_counts_is_no_id():
    random = np.random.default_rng(1)
    log = pd.DataFrame({"Client": STORE, "StockCode": random.integers(0, 99, ROWS).astype(str)})
    plan = RollUp("Client", extras=[("distinct", "StockCode")])
    assert cluster_table(log, suggest_settings(log, per=plan, k=2)).warnings == ()


@pytest.mark.parametrize("rows", [0, 3])
def test_an_id_that_is_blank_throughout_is_refused(rows):
    log = pd.DataFrame({"id": np.full(rows, np.nan), "paid": np.arange(rows) / 2})
    with pytest.raises(InputError):
        cluster_table(log, suggest_settings(log, per="id"))
