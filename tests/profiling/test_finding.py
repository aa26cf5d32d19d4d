import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.engine import METRICS
from kmeans_core.profiling.members import pulls, row_labels
from kmeans_core.profiling.row_search import matching_rows

FRAME = pd.DataFrame(
    {
        "name": ["Anna Lee", "Lee", "Bo", None],
        "town": ["Leeds", "York", "Leeds", "Hull"],
        "spend": [3, 1250, 12.5, np.nan],
        "day": pd.to_datetime(["2020-01-05", "2021-03-01", None, "2021-03-09"]),
    }
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (" LEE", [1, 0, 2]),
        ("3", [2, 0]),
        ("row 3", [2]),
        ("row 0", []),
        ("row 5", []),
        ("1,250", [1]),
        ("12.5", [2]),
        ("2021-03", [1, 3]),
        ("nan", []),
        ("(", []),
    ],
)
def test_any_cell_or_a_number_finds_rows_likeliest_first(text, rows):
    assert (
        matching_rows(read_table(FRAME.to_parquet()), text, Settings([], ["name"])).tolist() == rows
    )


WRITTEN = """ID,name,share,paid,joined
17,John Smith,12.00%,$10.00,21-08-2013
8724,José Müller,58.10%,"$2,520.14",04-09-2012
99,John Smith,3.50%,$99.00,30-01-2014
"""


@pytest.mark.parametrize(
    "text",
    [
        "ID 8724",
        "58.10%",
        "58.1%",
        "$2,520.14",
        "2520.14",
        "04-09-2012",
        "2012-09-04",
        "Jose Muller",
    ],
)
def test_a_cell_is_found_as_it_is_shown_or_was_written(text):
    assert matching_rows(read_table(WRITTEN.encode()), text, Settings([])).tolist() == [1]


def test_namesakes_are_told_apart():
    names = row_labels(read_table(WRITTEN.encode()), ["name"], np.arange(3))
    assert names == ["John Smith (row 1)", "José Müller", "John Smith (row 3)"]


@pytest.mark.parametrize("metric", METRICS)
def test_the_feature_that_parts_the_clusters_pulls_hardest(metric):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(20, 1, (80, 4)), columns=list("abcd"))
    frame["c"] += np.arange(80) % 2 * 15
    clustering = cluster_table(frame, Settings(list(frame), k=2, metric=metric, scale="none"))
    for row in range(6):
        by_feature = pulls(clustering, row)
        assert max(by_feature, key=by_feature.get) == "c"


def test_pulls_add_up_to_the_lead_over_the_next_centre():
    frame = FRAME[["town", "spend"]]
    clustering = cluster_table(frame, Settings(list(frame), k=2, metric="manhattan"))
    assert sum(pulls(clustering, 0).values()) == pytest.approx(clustering.rows["cluster_margin"][0])


def test_a_value_is_found_by_its_label():
    settings = Settings([], value_labels={"spend": {"3": "Très peu"}})
    assert matching_rows(read_table(FRAME.to_parquet()), "tres peu", settings).tolist() == [0]
