import re

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, suggest_settings

ROWS = 300
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def measured(**others):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {"height": random.normal(170, 9, ROWS), "age": random.integers(18, 80, ROWS), **others}
    )


def battery(answers):
    return pd.DataFrame({f"q{item}": draws(answers, item) for item in range(3)})


def draws(values, seed=1):
    return np.random.default_rng(seed).choice(values, ROWS)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Senior", draws([0, 1]), "flag"),
        ("Active", draws([True, False]), "flag"),
        ("Region", draws([1, 2, 3]), "code"),
        ("Store", draws([10, 20, 30, 40]), "code"),
        ("Surveyed", draws([2007, 2008, 2009]), "year"),
        ("Year_Birth", draws(np.arange(1890, 1999)), "year"),
        ("n", np.arange(ROWS), "id"),
        ("CustomerID", draws([17850.0, 13047.0, 12583.0, np.nan]), "id"),
        ("ref", np.random.default_rng(0).permutation(1000)[:ROWS], "id"),
        ("Order number", draws(np.arange(10_000, 10_090)), "id"),
        ("zip code", draws(np.arange(10_000, 99_999)), "id"),
        ("cluster_distance", draws(np.linspace(0, 3, 999)), "earlier clustering"),
        ("cluster_margin_previous", draws(np.linspace(0, 3, 999)), "earlier clustering"),
        ("fee", np.full(ROWS, 14.62), "constant"),
        ("note", np.where(np.arange(ROWS) % 5, np.nan, draws(np.linspace(0, 3, 99))), "blank"),
        ("Date", draws([20240130, 20240227, 20231201]), "date"),
        ("logged", draws([2024041623, 2024041700, 2024051709]), "date"),
        ("Order date", draws(np.arange(45_000, 45_400)), "date"),
        ("arrival_day_of_month", draws(np.arange(1, 32)), "calendar"),
        ("Month", draws(np.arange(1, 13)), "calendar"),
        ("Sales rank", draws(np.arange(1, 200)), "rank"),
        ("line", np.r_[1:121, 1:101, 1:81], "counter"),
        ("refunds", np.where(np.arange(ROWS) % 50, 0, draws([1, 2, 3])), "nearly every row"),
        ("Born", np.r_[1_975_000, draws(np.arange(1940, 2000))[1:]], "year"),
        ("joined", pd.date_range("2020-01-01", periods=ROWS), "date"),
    ],
)
def test_what_is_no_measurement_is_left_out_with_its_reason(command, name, values, reason):
    frame = measured(**{name: values})
    assert suggest_settings(frame, k=2).features == ("height", "age")
    assert re.search(rf"Not clustered on \(.*{reason}.*\): “{name}”", command(frame, "-k", "2"))


@pytest.mark.parametrize("name", ["Number of visits", "humid", "Paid", "no_of_orders", "width"])
def test_a_name_that_only_resembles_an_id_stays_a_feature(name):
    assert name in suggest_settings(measured(**{name: draws(np.arange(40))})).features


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("steals", [0, 1, 2, 3, 5]),
        ("Staff no.", np.arange(40, 4000, 70)),
        ("Kidhome", [0, 1, 2]),
        ("bedrooms", [1, 2, 3, 4]),
        ("visits last month", np.arange(12)),
        ("cigarettes per day", np.arange(30)),
        ("spend to date", np.arange(1000, 9000)),
        ("population", np.arange(19_000_000, 21_000_000, 1013)),
    ],
)
def test_counts_and_amounts_stay_whatever_they_resemble(name, values):
    assert name in suggest_settings(measured(**{name: draws(values)}), k=2).features


def test_a_flag_joins_only_if_it_goes_along_with_another_column():
    frame = measured(coin=draws([0, 1]))
    frame["retired"] = frame["age"] + draws(np.arange(20), 2) > 70
    settings = suggest_settings(frame, k=2)
    assert settings.features == ("height", "age", "retired")
    assert settings.importance == (("retired", 0.5),)


def test_one_telling_category_is_a_label_but_several_are_features():
    group, letters = draws([0, 1, 2]), np.array(list("xyz"))
    answers = {
        f"q{i}": letters[np.where(draws([0, 1, 1], i), group, draws([0, 1, 2], 9 - i))]
        for i in (2, 3, 4)
    }
    frame = measured(**answers, sex=draws(["f", "m"], 8))
    assert suggest_settings(frame, k=2).features == ("height", "age", "q2", "q3", "q4")
    frame["height"] += 20 * group
    assert "q2" in suggest_settings(frame.drop(columns=["q3", "q4"]), k=2).labels


def test_a_form_gets_its_questions_as_features():
    towns = [f"town {number}" for number in range(25)]
    form = measured(travel=draws(["bus", "bike"]), home=draws(towns, 2), work=draws(towns, 3))
    features = suggest_settings(form.drop(columns="height"), k=2).features
    assert features == ("age", "travel", "home", "work")


def test_no_heads_a_serial_number_or_a_count():
    frame = (
        measured()
        .head(6)
        .assign(
            **{"Invoice no.": [5012, 5340, 5977, 6100, 7215, 9001]},
            **{"Votes no.": [2374, 62, 214, 148, 801_575, 19_136]},
        )
    )
    assert suggest_settings(frame).features == ("height", "age", "Votes no.")


def test_names_and_ids_are_labels():
    frame = measured(who=[f"p{i}" for i in range(ROWS)], ID=np.arange(ROWS), sex=draws(["f", "m"]))
    assert suggest_settings(frame).labels == ("who", "ID", "sex")


def test_a_block_of_ratings_is_preferred_to_a_mix_with_height_and_age():
    ratings = {f"q{i}": draws([1, 2, 3, 4, 5][: 4 if i == 2 else 5], i) for i in range(5)}
    features = suggest_settings(measured(**ratings, flag=draws([0, 1], 9))).features
    assert features == tuple(ratings)


def test_a_block_of_worded_answers_comes_with_its_order():
    answers = {f"q{i}": draws([*AGREE, "Don't know"], i) for i in range(3)}
    settings = suggest_settings(pd.DataFrame(answers))
    assert dict(settings.orders) == dict.fromkeys(answers, tuple(AGREE))


def test_codes_and_then_categories_step_in_where_measurements_lack():
    codes = pd.DataFrame({"a": draws([0, 1]), "b": draws([1, 2, 3], 2), "c": draws(["x", "y"])})
    assert suggest_settings(codes).features == ("a", "b", "c")
    assert suggest_settings(codes[["c"]]) == Settings(("c",), k=2)


def test_the_guess_ignores_the_order_of_rows():
    frame = measured(n=np.arange(ROWS), code=draws([1, 2, 3]), sex=draws(["f", "m"]))
    assert suggest_settings(frame.sample(frac=1, random_state=0)) == suggest_settings(frame)


def test_the_guess_fits_a_table_of_two_rows():
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": [4, 9]})
    assert sorted(cluster_table(frame, suggest_settings(frame)).rows["cluster"]) == [1, 2]


@pytest.mark.parametrize(
    "order",
    [
        AGREE,
        ["Never", "Rarely", "Sometimes", "Often", "Very often"],
        ["very low", "low", "medium", "high", "very high"],
        ["Very dissatisfied", "Somewhat dissatisfied", "Neither", "Very satisfied"],
        ["Not at all important", "Slightly important", "Very important"],
    ],
)
def test_familiar_answers_are_put_in_order(order):
    assert dict(suggest_settings(battery(order), k=2).orders)["q0"] == tuple(order)


def test_unfamiliar_answers_get_no_order():
    assert suggest_settings(battery(["red", "green", "blue"]), k=2).orders == ()


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("Column 1", np.sort(np.random.default_rng(0).permutation(90_000)[:ROWS]), False),
        ("customerid", draws(np.arange(100_000, 999_999)), False),
        ("CUSTID", draws(np.arange(100_000, 999_999)), False),
        ("Amount prepaid", draws(np.arange(100_000, 999_999)), True),
        ("Minutes on phone", draws(np.arange(500)), True),
        ("lines_of_code", draws(np.arange(500)), True),
        ("spend per year", draws(np.arange(1000, 2000)), True),
    ],
)
def test_ids_are_told_from_amounts_with_similar_names(name, values, is_feature):
    assert (name in suggest_settings(measured(**{name: values})).features) == is_feature
