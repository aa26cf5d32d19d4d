"""Cards, marks and lists of rows: what only the pages show, or would take many files to show."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmeans_core import Settings, cluster_table
from kmeans_core.profiling import members
from kmeans_core.profiling.composition import agreement, composition
from kmeans_core.profiling.summary import cards
from tests.clustering.examples import DOG_SETTINGS, PENGUIN_SETTINGS, dog_table, penguin_table
from tests.profiling.test_composition import PEOPLE, SETTINGS, WORDS
from tests.profiling.test_names import two_kinds
from tests.profiling.test_worth import SETTINGS as MARKED
from tests.profiling.test_worth import SHOP


def test_noise_rarely_gets_a_mark_however_many_columns_there_are():
    marked = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.lognormal(size=(400, 20))).add_prefix("Q")
        frame = frame.assign(**{f"c{n}": random.choice(list("aaaaaaabbc"), 400) for n in range(10)})
        clustering = cluster_table(frame, Settings(["Q1"], k=4, weight="Q2", search=False))
        marked += any(row.marks.any() for row in composition(clustering).comparisons)
    assert marked <= 2


@pytest.mark.parametrize("rows", [200, 9_000])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("seed", range(3))
def test_a_name_agrees_with_its_card_and_with_the_rows(rows, metric, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(np.exp(random.normal(size=(rows, 4)) + random.normal(size=(rows, 1))))
    frame.columns = list("abcd")
    frame.iloc[7, 0] = 1e5  # One cell that moves a mean, which a sample would miss.
    clustering = cluster_table(
        frame, Settings(list(frame), k=5, metric=metric, log=list("abc"), search=False)
    )
    center = clustering.settings.center_type
    above = clustering.rows.groupby("cluster")[list(frame)].agg(center) > frame.agg(center)
    assert len(set(clustering.names)) == 5
    for card in cards(clustering):
        claims = re.findall(
            r"(high|low|above|below)\S* (\w(?:(?:, | and )\w\b)*)", card.name.lower()
        )
        assert claims or card.name.startswith("Near average")
        for word, columns in claims:
            for column in re.findall(r"\b\w\b", columns):
                is_high = word in ("high", "above")
                assert above.loc[card.number, column] == is_high
                said = f"{'higher' if is_high else 'lower'} {column}:"
                assert any(said in trait.lower() for trait in card.traits)


def test_the_adjusted_rand_index_matches_scikit_learn():
    penguins = cluster_table(penguin_table(), PENGUIN_SETTINGS)
    rows, match = penguins.rows.dropna(subset="cluster"), agreement(penguins, "species")
    assert match.adjusted_rand == pytest.approx(
        adjusted_rand_score(rows["species"], rows["cluster"])
    )
    assert (
        match.table.to_numpy().tolist()
        == pd.crosstab(rows["cluster"], rows["species"]).to_numpy().tolist()
    )
    assert agreement(penguins, "body_mass_g") is None


def test_borderline_and_far_out_rows():
    x = [*np.linspace(-1, 1, 50), *np.linspace(9, 11, 50), 4.95, -3]
    clustering = cluster_table(pd.DataFrame({"x": x}), Settings(["x"], k=2))
    assert members.borderline_rows(clustering, 10)[0].tolist() == [100]
    assert members.far_out_rows(clustering, 1)[0].tolist() == [100]
    assert members.far_out_rows(clustering, 1)[1] == 2


def test_outliers_are_pointed_out_but_a_small_tight_group_is_not():
    random = np.random.default_rng(0)
    cloud = random.normal(size=(2000, 2))

    def with_extra(extra):
        frame = pd.DataFrame(np.vstack([cloud, extra]), columns=["x", "y"])
        return members.outliers(cluster_table(frame, Settings(["x", "y"], k=2, scale="none")))

    assert with_extra([[90, 90], [99, 80]]).rows.tolist() == [2000, 2001]
    assert with_extra(random.normal(40, 0.3, (30, 2))) is None


def test_totals_among_countries_are_offered_for_setting_aside():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(5, 80, (30, 2)), columns=["gdp", "co2"])
    frame["country"] = [f"C{row}" for row in range(30)]
    frame.loc[30], frame.loc[31] = (1500, 1400, "World"), (1100, 1000, "EU27")
    far = members.outliers(cluster_table(frame, Settings(["gdp", "co2"], ["country"], k=3)))
    assert far.rows.tolist() == [30, 31]
    assert "only 2 countries, far from the rest: World; EU27." in far.sentence


def test_capped_typos_are_pointed_out_and_do_not_sway_a_card():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(50, 2, (180, 2)), columns=["width", "depth"])
    frame.loc[:59, "width"] += 30
    frame.loc[120:, "depth"] += 30
    frame.loc[[130, 140], "width"] = 5000
    clustering = cluster_table(frame, Settings(list(frame), cap=list(frame)))
    assert members.outliers(clustering).rows.tolist() == [130, 140]
    assert "row 131, in “width” (5,000)" in members.outliers(clustering).sentence
    deep = cards(clustering)[clustering.rows["cluster"][150] - 1]
    assert "higher width" not in " ".join(deep.traits).lower()
    wide = cards(clustering)[clustering.rows["cluster"][0] - 1]
    assert wide.traits[0].startswith("Much higher width: median ")


def test_a_cards_size_is_in_the_analysts_word_for_the_rows():
    assert cards(cluster_table(dog_table(), DOG_SETTINGS))[2].size == "2 rows (18%)"
    worded = cluster_table(PEOPLE, replace(SETTINGS, **WORDS))
    assert (cards(worded)[1].size, worded.counted(1)) == ("80 people (40%)", "1 person")


def test_a_card_has_every_amount_and_outcome():
    def worth(settings):
        return cards(cluster_table(SHOP, settings))[1].worth

    assert worth(MARKED) == ("80% of spend", "Churn rate: 0%", "Average score: 8.95")
    assert len(worth(Settings(["x"], k=2, amounts=["spend", "score", "w"]))) == 3
    assert worth(Settings(["x"], k=2)) == ()


def test_a_lone_tick_box_that_is_asked_for_takes_one_line():
    ticked = np.r_[np.arange(60) < 6, np.arange(40) < 30]
    frame = two_kinds(x=(1, 9)).assign(tick=np.where(ticked, "Radio", None))
    (row,) = composition(cluster_table(frame, Settings(["x"], k=2)), ["tick"]).comparisons
    assert (row.title, *row.line.values, row.line.overall) == ("Tick: yes", 0.1, 0.75, 0.36)
