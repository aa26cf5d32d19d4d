import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from tests.profiling.outputs import Workbook

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def clustered(frame, k=2, **settings):
    return cluster_table(frame, Settings(list(frame), k=k, **settings))


def two_kinds(**columns):
    """Sixty rows near each column's first value, and forty near its second."""
    noise = 1 + np.random.default_rng(0).integers(-5, 6, (len(columns), 100)) / 100
    pairs = zip(columns.items(), noise, strict=True)
    return pd.DataFrame({name: np.repeat(ends, [60, 40]) * by for (name, ends), by in pairs})


def test_half_the_average_is_not_near_average():
    purchases = np.r_[np.linspace(9, 11, 990), np.linspace(990, 1010, 10)]
    assert clustered(pd.DataFrame({"spend": purchases})).names == (
        "Below-average spend",
        "Very high spend",
    )


def test_a_logged_amount_is_high_only_if_its_average_is():
    orders = np.repeat([1, 4, 18], [60, 30, 10]) * np.linspace(1, 1.01, 100)
    assert clustered(pd.DataFrame({"x": orders}), 3, log=["x"]).names[1] == "Near average"
    narrow = clustered(two_kinds(x=(100, 120)), log=["x"])
    assert narrow.names == ("Low x", "High x")


def test_a_cluster_in_the_middle_is_near_average():
    frame = pd.DataFrame({"x": np.repeat([100, 90, 110], [50, 30, 30]) + np.arange(110) / 1000})
    assert sorted(clustered(frame, 3).names) == ["High x", "Low x", "Near average"]


def test_clusters_that_would_share_a_name_get_their_figures():
    frame = pd.DataFrame({"x": np.repeat([0, 9, 10], [60, 21, 20]) + np.arange(101) / 1e5})
    assert clustered(frame, 3).names[1:] == ("High x (about 9)", "High x (about 10)")


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"Days since last order": (200, 10)}, "Recent last order"),
        ({"Days since last order": (10, 200)}, "Long since last order"),
        ({"Orders": (2, 20)}, "Many orders"),
        ({"Total spend": (900, 50)}, "Low total spend"),
        ({"Age": (50, 25)}, "Younger"),
        ({"NumWebVisits": (1, 9), "NumStoreVisits": (1, 9)}, "Many web and store visits"),
        ({"MntMeatProducts": (1, 9)}, "High amount of meat products"),
    ],
)
def test_names_read_as_words(columns, name):
    assert sorted(clustered(two_kinds(**columns)).names[1].split()) == sorted(name.split())


def test_a_value_that_few_members_have_can_still_name_them():
    common = np.tile(list("abcdefghij"), 40)
    frame = pd.DataFrame(
        {"shop": np.r_[common, ["rare"] * 30, common[:170]], "x": np.repeat([0, 1], [400, 200])}
    )
    clustering = clustered(frame, importance={"x": 100}, ignore=["x"])
    assert clustering.counts.tolist() == [400, 200]
    assert clustering.names[1] == "Shop: more often rare"


def test_a_yes_or_no_takes_one_line():
    frame = two_kinds(x=(1, 9))
    ones = np.r_[np.arange(60) < 6, np.arange(40) < 30]
    frame = frame.assign(
        flag=ones * 1,
        word=np.where(ones, "Yes", "no"),
        truth=ones,
        box=np.where(ones, 1, -1),
    )
    clustering = cluster_table(frame, Settings(["x"], k=2))
    lines = Workbook(clustering).figures("Who is in each")
    assert sorted(lines.index) == sorted(f"{column}: yes" for column in list(frame)[1:])
    assert set(lines.itertuples(index=False)) == {(0.1, 0.75, 0.36)}


def test_a_scale_shows_who_agrees_in_the_questions_own_words():
    ask = "How far do you agree with each of these statements about shopping? -"
    places = np.r_[[0] * 30, [1] * 24, [3] * 6, [4] * 30, [3] * 10]
    frame = pd.DataFrame(
        {
            f"{ask} Price matters": np.take(AGREEMENT, places),
            f"{ask} Brands matter": np.take(AGREEMENT, 4 - places),
        }
    )
    clustering = clustered(frame, orders=dict.fromkeys(frame, AGREEMENT))
    assert clustering.names == ("Brands matter: agree", "Price matters: agree")
    assert "Brands matter: 100% agree, against 54% overall" in Workbook(clustering).traits(1)


@pytest.mark.parametrize(
    "ask", ["Rank these films from your favourite down:", "Your films in order:"]
)
def test_first_place_is_the_best_rank(ask):
    random = np.random.default_rng(0)
    others = random.permuted(np.tile([1, 2, 3], (100, 1)), axis=1)
    fans = np.arange(100)[:, None] < 60
    ranks = np.where(fans, np.c_[np.ones(100), others + 1], np.c_[np.full(100, 4), others])
    films = [
        "The Long Voyage Home",
        "Another Day at the Sea",
        "Seven Paper Boats",
        "Nightfall Again",
    ]
    clustering = clustered(
        pd.DataFrame(ranks, columns=[f"{ask} {film}" for film in films]), scale="none"
    )
    assert clustering.names[0].startswith("Ranks The Long Voyage Home high")
    assert clustering.names[1].startswith("Ranks The Long Voyage Home low")
    assert (
        Workbook(clustering).traits(2)[0].startswith("Much worse rank for The Long Voyage Home: 4 ")
    )


def test_years_and_units_are_written_as_they_were():
    frame = pd.DataFrame({"Year built": np.r_[1950:1961, 2000:2005]})
    assert Workbook(clustered(frame)).traits(1) == ["Earlier year built: 1955 against 1970 overall"]


def test_features_that_go_together_are_one_trait():
    spend = {f"Mnt{product}": (10, 90) for product in ("Wine", "Meat", "Fish", "Fruit")}
    assert clustered(two_kinds(**spend)).names == ("Low amounts", "High amounts")


def test_a_split_or_a_merge_leaves_the_other_names_alone():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)), columns=list("abcd"))
    before = clustered(frame, 4)
    assert before.split(1).names[1:4] == before.names[1:]
    assert before.merged(1, 2).names[1:] == (before.names[3], before.names[2])


def test_a_name_fits_a_legend():
    columns = {f"{word} score in the last survey": (1, 9) for word in ("Trust", "Joy")}
    assert (
        max(map(len, clustered(two_kinds(**columns, **{"Distance to the shop": (9, 1)})).names))
        <= 40
    )


def test_one_battery_is_shown_one_way():
    answers = np.random.default_rng(0).integers(1, 6, (90, 5))
    answers[:, 1] = answers[:, 1].clip(max=4)
    answers[0, 2] = 0
    clustering = clustered(pd.DataFrame(answers, columns=list("abcde")))
    leading = Workbook(clustering).table("Profiles").dropna(subset="Separation")
    assert sorted(leading.index) == [f"{item}: 4 or 5" for item in "abcde"]


def test_a_family_beside_its_namesake_is_the_others():
    noise = np.random.default_rng(0).normal(size=(4, 400))
    much, deals = np.repeat([0, 0, 6, 6], 100), np.repeat([0, 6, 0, 6], 100)
    ways = {"web": much, "store": much, "catalog": much, "deals": deals}
    frame = pd.DataFrame({f"{way} purchases": 10 + more for way, more in ways.items()}) + noise.T
    names = cluster_table(frame, Settings(list(frame), k=4)).names
    assert {"Many deals and other purchases", "Few deals and other purchases"} < set(names)


def test_columns_that_say_the_same_are_cited_in_one_wording():
    random = np.random.default_rng(0)
    group = np.repeat(range(5), [90, 80, 70, 60, 50])
    frame = pd.DataFrame({"internet": np.array(["Fibre", "DSL", "No", "No", "No"])[group]})
    for name in ("streaming", "backup"):
        frame[name] = np.where(group < 2, random.choice(["Yes", "No"], len(group)), "No internet")
    frame["tenure"] = np.array([30, 30, 5, 30, 55])[group] + random.normal(size=len(group))
    names = clustered(frame, 5, importance={"streaming": 0.3, "backup": 0.3}).names
    assert any("internet: no" in name.lower() for name in names)
    assert not any("No internet" in name for name in names)


def test_a_divisor_makes_no_family_of_the_rates():
    frame = two_kinds(goals=(1, 9), assists=(1, 9), tackles=(1, 9), fouls=(1, 9))
    rates = dict.fromkeys(frame, "minutes")
    settings = Settings(list(frame), k=2, divide_by=rates)
    names = cluster_table(frame.assign(minutes=np.arange(100) / 100 + 30), settings).names
    assert all("per minutes" in name and "other" not in name for name in names)


def test_a_divisor_that_is_a_rate_too_goes_by_its_own_name():
    frame = two_kinds(shots=(20, 90), goals=(1, 9), minutes=(30, 31))
    rates = {"shots": "minutes", "goals": "shots"}
    clustering = cluster_table(frame, Settings(["shots", "goals"], k=2, divide_by=rates))
    assert "goals per shots" in Workbook(clustering).table("Profiles").index


def test_a_place_is_in_no_family_with_a_feature_that_shares_its_word():
    ends = {"Store latitude": (30, 60), "Store longitude": (10, 40), "Store size": (100, 900)}
    names = clustered(two_kinds(**ends), place=list(ends)[:2]).names
    assert [name.partition(": ")[2] for name in names] == ["Low store size", "High store size"]
