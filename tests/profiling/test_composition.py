from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from kmeans_core.profiling.composition import composition
from kmeans_core.profiling.summary import cards, headline
from kmeans_core.tables.table import as_table
from kmeans_core.workspace import Workspace

SETTINGS = Settings(["Q1"], labels=["CustomerID", "gender"], k=2)


@pytest.fixture(scope="module")
def people():
    """Of the first 120, a quarter are women; of the other 80, three quarters."""
    rows = np.arange(200)
    return pd.DataFrame(
        {
            "CustomerID": rows + 1000,
            "Q1": np.repeat([1, 9], [120, 80]) + rows / 1000,
            "Q23": np.repeat([1, 2], [120, 80]),
            "coin": np.tile(["heads", "tails"], 100),
            "gender": np.where((rows % 4 == 0) == (rows < 120), "F", "M"),
            "balance": np.repeat([-5.5, 20.5], [120, 80]),
        }
    )


def written(clustering):
    rows = {
        row.title: [*map(row.cell, range(clustering.k)), row.line.written(row.line.overall)]
        for row in composition(clustering).comparisons
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def table_of(frame, **changes):
    return written(cluster_table(frame, replace(SETTINGS, **changes)))


def test_demographics_lead_with_their_index_and_mark(people):
    table = table_of(people)
    assert table.index[0] == "Gender: F"
    assert table.loc["Gender: F"].tolist() == ["25% (56) ▼", "75% (167) ▲", "45%"]
    assert table.loc["Coin: heads"].tolist() == ["50% (100)", "50% (100)", "50%"]
    assert table.loc["Balance"].tolist() == ["-5.5 ▼", "20.5 ▲", "4.9"]
    assert not table.index.str.contains("ustomer").any()


def test_large_or_uneven_weights_are_no_more_evidence(people):
    few = people.iloc[::13]
    assert "▲" not in table_of(few.assign(w=1000), weight="w").loc["Gender: F"].iloc[1]
    uneven = people.assign(w=np.where(people.index % 25 == 0, 500, 1))
    assert not table_of(uneven, weight="w").loc["Gender: F"].str.contains("[▲▼]").any()


def test_noise_rarely_gets_a_mark_however_many_columns_there_are():
    marked = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.lognormal(size=(400, 20))).add_prefix("Q")
        frame = frame.assign(**{f"c{n}": random.choice(list("aaaaaaabbc"), 400) for n in range(10)})
        clustering = cluster_table(frame, Settings(["Q1"], k=4, weight="Q2", search=False))
        marked += any(row.marks.any() for row in composition(clustering).comparisons)
    assert marked <= 2


def test_the_analysts_words_replace_the_files_without_a_new_fit(people):
    workspace = Workspace(as_table(people))
    plain = workspace.fitted(SETTINGS)
    assert (plain.names[1], headline(plain)[:13]) == ("High Q1", "200 customers")
    worded = workspace.fitted(
        replace(
            SETTINGS,
            titles={"Q1": "Trust in banks", "Q23": "Home"},
            value_labels={"Q23": {1: "Owner", 2: "Renter"}, "gender": {"f": "Women"}},
            ignore=["coin", "balance"],
            row_name="people",
        )
    )
    assert worded.fit is plain.fit
    assert worded.names[1] == "High trust in banks"
    assert worded.rules()[1].text.startswith("Trust in banks")
    assert (cards(worded)[1].size, worded.counted(1)) == ("80 people (40%)", "1 person")
    lines = written(worded).index.tolist()
    assert lines == ["Gender: Women", "Gender: M", "Home: Owner", "Home: Renter"]


def test_a_labelled_feature_is_named_by_its_labels(people):
    labels = {"Q23": {1: "Owner", 2: "Renter"}}
    clustering = cluster_table(people, Settings(["Q23"], k=2, value_labels=labels))
    assert clustering.names == ("Q23: Owner", "Q23: Renter")


@pytest.mark.parametrize(
    "levels",
    [
        ["Less than $40K", "$40K - $60K", "$80K - $120K", "$120K +", "Unknown"],
        ["Under 9,500", "9,500-20,000", "Over 20,000"],
        ["A2", "B1", "B2"],
    ],
)
def test_bands_come_in_rising_order(people, levels):
    clustering = cluster_table(people.assign(band=np.resize(levels, 200)), SETTINGS)
    shown = [title for title in written(clustering).index if title.startswith("Band")]
    assert shown == [f"Band: {level}" for level in levels]
