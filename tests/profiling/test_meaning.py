from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmeans_core import Settings, cluster_table
from kmeans_core.profiling import members
from kmeans_core.profiling.composition import agreement, composition
from kmeans_core.profiling.profiles import profiles
from kmeans_core.profiling.summary import cards
from kmeans_core.samples import DOGS, SAMPLES
from kmeans_core.wording import number, percent


@pytest.fixture(scope="module")
def dogs():
    return cluster_table(DOGS.table(), DOGS.settings)


@pytest.fixture(scope="module")
def penguins():
    return cluster_table(SAMPLES[1].table(), SAMPLES[1].settings)


def lines_of(clustering, name):
    return [comparison.line for comparison in composition(clustering, [name]).comparisons]


def test_a_card_describes_its_cluster_in_original_units(dogs):
    card = cards(dogs)[2]
    assert card.name == "Very high weight, high height"
    assert card.size == "2 rows (18%)"
    assert card.traits[0] == "Much higher weight (pounds): 140 against 59.8 overall"
    assert cards(dogs)[1].typical == ("Chihuahua", "Yorkshire Terrier", "Boston Terrier")


def test_profiles_match_pandas(penguins):
    rows = penguins.rows.dropna(subset="cluster")
    mass = next(profile for profile in profiles(penguins) if profile.column == "body_mass_g")
    means = rows.groupby("cluster")["body_mass_g"].transform("mean")
    assert mass.separation == pytest.approx(means.var() / rows["body_mass_g"].var())
    np.testing.assert_allclose(mass.lines[0].values, rows.groupby("cluster")["body_mass_g"].mean())
    sex = lines_of(penguins, "sex")[0]
    shares = pd.crosstab(rows["cluster"], rows["sex"], normalize="index")
    np.testing.assert_allclose(sex.values, shares[sex.level])


def test_a_code_that_is_no_feature_is_profiled_as_shares(penguins):
    lines = lines_of(penguins, "year")
    assert [line.level for line in lines] == ["2007", "2008", "2009"]
    assert sum(line.overall for line in lines) == pytest.approx(1)


def test_medians_are_profiled_when_they_are_the_centres():
    clustering = cluster_table(DOGS.table(), replace(DOGS.settings, center=None))
    line = next(p.lines[0] for p in profiles(clustering) if p.column == "weight (pounds)")
    assert [*line.values, line.overall] == [57.5, 8, 140, 50]
    assert (
        "Much higher weight (pounds): median 140 against 50 overall" in cards(clustering)[2].traits
    )


def test_a_weight_is_copies_in_a_profile():
    frame = pd.DataFrame({"x": [0, 1, 10, 11], "other": [1, 5, 7, 9], "w": [3, 1, 1, 0]})
    clustering = cluster_table(frame, Settings(["x"], k=2, weight="w"))
    line = lines_of(clustering, "other")[0]
    assert (line.values.tolist(), line.overall) == ([2, 7], pytest.approx(3))


def test_the_adjusted_rand_index_matches_scikit_learn(penguins):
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


def test_figures_are_written_plainly():
    written = [number(value) for value in (1234567.8, 59.818, 0.00012345, -0.0, 1e-30, np.nan)]
    assert written == ["1,234,568", "59.8", "0.000123", "0", "1e-30", "–"]
    assert [percent(s) for s in (-0.0, -1e-5, -0.004)] == ["0%", "0%", "-0.4%"]
    assert [percent(s) for s in (0, 1e-6, 0.004, 0.5, 0.9999, 1)] == [
        "0%", "<0.1%", "0.4%", "50%", ">99.9%", "100%",
    ]  # fmt: skip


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


def test_typical_rows_are_named_only_by_a_label_that_tells_rows_apart():
    frame = pd.DataFrame(
        {"x": range(20), "sex": ["F", "M"] * 10, "who": list("abcdefghijklmnopqrst")}
    )
    assert cards(cluster_table(frame, Settings(["x"], ["sex"], k=2)))[0].typical == ()
    assert len(cards(cluster_table(frame, Settings(["x"], ["sex", "who"], k=2)))[0].typical[0]) == 1


def test_a_notebook_shows_the_clusters_with_users_text_escaped(dogs):
    shown = dogs.renamed({3: "<img src=x>"}).described({3: "<b>Big</b>"})._repr_html_()
    assert "&lt;img src=x&gt;" in shown
    assert "2 rows · &lt;b&gt;Big" in shown
    assert "<img" not in shown
    assert [len(trace.x) for trace in dogs.plot().data] == [6, 3, 2, 3]
