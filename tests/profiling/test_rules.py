import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from tests.clustering.examples import DOG_SETTINGS, dog_table

RANDOM = np.random.default_rng(0)


def test_the_dogs_have_round_rules_that_catch_exactly_their_own():
    rules = cluster_table(dog_table(), DOG_SETTINGS).rules()
    assert str(rules[0]) == (
        "height (inches) at least 17 and under 26: catches all 6 of its rows and no other"
    )
    assert [(rule.caught, rule.others) for rule in rules] == [(6, 0), (3, 0), (2, 0)]


def test_a_corner_takes_two_conditions_in_original_units():
    corner = RANDOM.integers(0, 2, (2, 400))
    frame = pd.DataFrame(
        {
            "spend": np.where(corner[0], 930, 90) * RANDOM.uniform(1, 8, 400) ** 0.5,
            "last_order": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(60 * corner[1] + RANDOM.integers(0, 20, 400), "D"),
        }
    )
    clustering = cluster_table(frame, Settings(tuple(frame), k=4, log=["spend"]))
    rule = clustering.rules()[clustering.rows.cluster[corner.all(axis=0).argmax()] - 1]
    assert sorted(rule.text.split(" and ")) == ["last order from 2024-02-09", "spend at least 500"]
    assert (rule.caught, rule.others) == (corner.all(axis=0).sum(), 0)


@pytest.mark.parametrize("rows", [300, 20_000])
def test_counts_are_those_of_the_rule_on_every_clustered_row(rows):
    frame = pd.DataFrame(RANDOM.normal(size=(rows, 3)).round(1), columns=list("abc"))
    frame = frame.mask(RANDOM.random(frame.shape) < 0.1).assign(w=RANDOM.integers(1, 9, rows))
    settings = Settings(tuple("abc"), k=4, weight="w", search=False)
    clustering = cluster_table(frame, settings)
    placed = clustering.rows.dropna(subset="cluster")
    for rule in clustering.rules():
        query = rule.text.replace("at least", ">=").replace("under", "<").replace(",", " and")
        met = placed.query(query).cluster == rule.cluster
        assert (rule.caught, rule.others) == (met.sum(), (~met).sum())
        assert rule.rows == (placed.cluster == rule.cluster).sum()
        assert rule.caught > 0.6 * rule.rows
    shuffled = cluster_table(frame.sample(frac=1, random_state=0), settings)
    assert shuffled.rules() == clustering.rules()


def test_no_rule_catches_as_many_outsiders_as_members():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 40))).add_prefix("x")
    rules = cluster_table(frame, Settings(tuple(frame), k=8, search=False)).rules()
    assert any(not rule.text for rule in rules)
    assert all(rule.caught > rule.others for rule in rules if rule.text)


def test_a_tiny_cluster_in_a_large_table_has_its_rule():
    frame = pd.DataFrame({"x": np.append(RANDOM.random(60_000), [900, 901]), "y": 0.0})
    frame["y"] = RANDOM.random(len(frame))
    clustering = cluster_table(frame, Settings(("x", "y"), k=2, scale="none"))
    assert str(clustering.rules()[1]) == "x at least 500: catches all 2 of its rows and no other"


@pytest.mark.parametrize(
    ("values", "options", "texts"),
    [
        ("ppqqq", {}, ["q is “q”", "q is “p”"]),
        ([0, 0, 1, 1, 1], {}, ["q is 1", "q is 0"]),
        ([1, 2, 5, 5, 5], {}, ["q is 5", "q at most 2"]),
        ("abeee", {"orders": {"q": "abcde"}}, ["q is “c” or above", "q is “b” or below"]),
        ([1950, 1951, 1990, 1991, 1992], {}, ["q at least 1970", "q under 1970"]),
        ([1, 1, 1, 1, 3, 3, 3, 5, 5], {"k": 3}, ["q is 1", "q is 3", "q is 5"]),
        ("ppqqq", {"k": 1}, [""]),
    ],
)
def test_each_kind_of_column_has_its_words(values, options, texts):
    settings = Settings(("q",), **{"k": 2} | options)
    rules = cluster_table(pd.DataFrame({"q": list(values)}), settings).rules()
    assert [rule.text for rule in rules] == texts


def test_codes_that_stand_for_words_are_listed():
    frame = pd.DataFrame({"plan": np.repeat([1, 2, 8, 9], 25)})
    labels = {"plan": {1: "Own", 2: "Rent", 8: "Share", 9: "Lodge"}}
    rules = cluster_table(frame, Settings(["plan"], k=2, value_labels=labels)).rules()
    assert {rule.text for rule in rules} == {
        "plan is “Own” or “Rent”",
        "plan is “Share” or “Lodge”",
    }
