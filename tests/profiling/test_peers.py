import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kmeans_core import InputError, Settings, cluster_table
from kmeans_core.metrics import METRICS

FEATURES = list("abcd")


@pytest.fixture(scope="module")
def frame():
    cells = np.random.default_rng(0).gamma(3, size=(150, 4))
    return pd.DataFrame(cells, [f"id{row}" for row in range(150)], FEATURES)


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")],
)
def test_peers_are_the_nearest_rows_and_look_like_rows(command, frame, metric, theirs):
    clustering = cluster_table(
        frame, Settings(FEATURES, metric=metric, scale="none", set_aside=[3])
    )
    distances = cdist(frame.iloc[[5]], frame, theirs)[0]
    nearest = [row for row in np.argsort(distances) if row not in (3, 5)]
    pd.testing.assert_frame_equal(clustering.peers(5), clustering.rows.iloc[nearest[:10]])
    flags = f"-k 3 --metric {metric} --scale none --set-aside 4"
    command(frame, f"{flags} --peers 6 --peers-count 999 --peers-csv peers.csv")
    written = pd.read_csv("peers.csv").peer_distance[1:]
    np.testing.assert_allclose(written, distances[nearest], atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_a_copy_comes_first_under_every_metric_with_blanks(command, frame, metric):
    gappy = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.08)
    gappy.iloc[[0, 99]] = [2, np.nan, 3, 4]
    command(gappy, f"-k 3 --metric {metric} --peers 1 --peers-csv peers.csv")
    peers = pd.read_csv("peers.csv", index_col="peer_rank").drop(0)
    assert (peers.peer_row[1], peers.peer_distance[1]) == (100, 0)
    assert peers.peer_distance.is_monotonic_increasing
    assert peers.peer_differs_most[1] == "The same on every feature compared"
    assert not peers.peer_differs_most.str.contains("B:").any()


def test_blanks_do_not_make_a_row_seem_near(frame):
    rows = pd.DataFrame([[3, 3, 3, 3], [3.1, 3.1, 3.1, 3.1], [3, 3, None, None]], columns=FEATURES)
    clustering = cluster_table(pd.concat([rows.astype(float), frame]), Settings(FEATURES, k=1))
    assert clustering.peers(0).index[0] == 1


def test_differences_are_in_the_tables_own_terms(command):
    frame = pd.DataFrame(
        {
            "who": ["Ann", "Bo", "Cy", "Di"],
            "income": [1000, 1001, 5000, 9000],
            "plan": ["basic", "plus", "plus", "plus"],
        }
    )
    flags = "-k 2 --features income plan --labels who"
    said = command(frame, f"{flags} --peers Ann --peers-count 2 --peers-csv peers.csv")
    assert any(line.startswith("The 2 rows most like Ann") for line in said)
    table = pd.read_csv("peers.csv")
    assert table.peer_differs_most[1:].tolist() == [
        "Plan: plus against basic",
        "Plan: plus against basic; Income: 5,000 against 1,000",
    ]
    assert table[["peer_rank", "peer_row", "who"]].to_numpy().tolist() == [
        [0, 1, "Ann"], [1, 2, "Bo"], [2, 3, "Cy"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("row", "n", "message"),
    [
        (150, 5, "from 0 to 149"),
        (-1, 5, "from 0 to 149"),
        ("id4", 5, "by its position"),
        (4, 0, "from 1 up"),
        (3, 5, "Row 4 has no peers, as it is left out: set aside"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(frame, row, n, message):
    with pytest.raises(InputError, match=message):
        cluster_table(frame, Settings(FEATURES, set_aside=[3])).peers(row, n)
