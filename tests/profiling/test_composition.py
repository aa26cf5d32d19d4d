from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from tests.profiling.outputs import Workbook, members

SETTINGS = Settings(["Q1"], labels=["CustomerID", "gender"], k=2)
WORDS = {
    "titles": {"Q1": "Trust in banks", "Q23": "Home"},
    "value_labels": {"Q23": {1: "Owner", 2: "Renter"}, "gender": {"f": "Women"}},
    "ignore": ["coin", "balance"],
    "row_name": "people",
}


ROWS = np.arange(200)
# Of the first 120, a quarter are women; of the other 80, three quarters.
PEOPLE = pd.DataFrame(
    {
        "CustomerID": ROWS + 1000,
        "Q1": np.repeat([1, 9], [120, 80]) + ROWS / 1000,
        "Q23": np.repeat([1, 2], [120, 80]),
        "coin": np.tile(["heads", "tails"], 100),
        "gender": np.where((ROWS % 4 == 0) == (ROWS < 120), "F", "M"),
        "balance": np.repeat([-5.5, 20.5], [120, 80]),
    }
)


def table_of(frame, **changes):
    return members(cluster_table(frame, replace(SETTINGS, **changes)))


def test_demographics_lead_with_their_index_and_mark():
    table = table_of(PEOPLE)
    assert table.index[0] == "Gender: F"
    assert table.loc["Gender: F"].tolist() == ["25% (56) ▼", "75% (167) ▲", "45%"]
    assert table.loc["Coin: heads"].tolist() == ["50% (100)", "50% (100)", "50%"]
    assert table.loc["Balance"].tolist() == ["-5.5 ▼", "20.5 ▲", "4.9"]
    with_labels = Workbook(cluster_table(PEOPLE, SETTINGS)).table("Who is in each")
    assert not with_labels.index.str.contains("ustomer").any()


def test_large_or_uneven_weights_are_no_more_evidence():
    few = PEOPLE.iloc[::13]
    assert "▲" not in table_of(few.assign(w=1000), weight="w").loc["Gender: F"].iloc[1]
    uneven = PEOPLE.assign(w=np.where(PEOPLE.index % 25 == 0, 500, 1))
    assert not table_of(uneven, weight="w").loc["Gender: F"].str.contains("[▲▼]").any()


def test_the_analysts_words_replace_the_files():
    plain = cluster_table(PEOPLE, SETTINGS)
    assert plain.names[1] == "High Q1"
    assert "<b>200 customers in 2 clusters" in plain._repr_html_()
    worded = cluster_table(PEOPLE, replace(SETTINGS, **WORDS))
    assert worded.names[1] == "High trust in banks"
    assert worded.rules()[1].text.startswith("Trust in banks")
    lines = members(worded).index.tolist()
    assert lines == ["Gender: Women", "Gender: M", "Home: Owner", "Home: Renter"]


def test_a_labelled_feature_is_named_by_its_labels():
    labels = {"Q23": {1: "Owner", 2: "Renter"}}
    clustering = cluster_table(PEOPLE, Settings(["Q23"], k=2, value_labels=labels))
    assert clustering.names == ("Q23: Owner", "Q23: Renter")


@pytest.mark.parametrize(
    "levels",
    [
        ["Less than $40K", "$40K - $60K", "$80K - $120K", "$120K +", "Unknown"],
        ["Under 9,500", "9,500-20,000", "Over 20,000"],
        ["A2", "B1", "B2"],
    ],
)
def test_bands_come_in_rising_order(levels):
    clustering = cluster_table(PEOPLE.assign(band=np.resize(levels, 200)), SETTINGS)
    shown = [title for title in members(clustering).index if title.startswith("Band")]
    assert shown == [f"Band: {level}" for level in levels]
