import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kmeans_core import InputError, Settings, cluster_table
from kmeans_core.metrics import METRICS
from kmeans_core.profiling.peers import differences, peer_table, peers_sentence

FEATURES = list("abcd")


@pytest.fixture(scope="module")
def frame():
    cells = np.random.default_rng(0).gamma(3, size=(150, 4))
    return pd.DataFrame(cells, [f"id{row}" for row in range(150)], FEATURES)


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")],
)
def test_peers_are_the_nearest_rows_and_look_like_rows(frame, metric, theirs):
    clustering = cluster_table(
        frame, Settings(FEATURES, metric=metric, scale="none", set_aside=[3])
    )
    distances = cdist(frame.iloc[[5]], frame, theirs)[0]
    nearest = [row for row in np.argsort(distances) if row not in (3, 5)]
    pd.testing.assert_frame_equal(clustering.peers(5), clustering.rows.iloc[nearest[:10]])
    np.testing.assert_allclose(
        clustering.peers_of(5, 999).distances, distances[nearest], atol=1e-12
    )


@pytest.mark.parametrize("metric", METRICS)
def test_a_copy_comes_first_under_every_metric_with_blanks(frame, metric):
    gappy = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.08)
    gappy.iloc[[0, 99]] = [2, np.nan, 3, 4]
    clustering = cluster_table(gappy, Settings(FEATURES, metric=metric))
    peers = clustering.peers_of(0)
    assert (peers.rows[0], peers.distances[0]) == (99, 0)
    assert (np.diff(peers.distances) >= 0).all()
    assert differences(clustering, peers)[0] == "The same on every feature compared"
    assert not any("B:" in text for text in differences(clustering, peers))


def test_blanks_do_not_make_a_row_seem_near(frame):
    rows = pd.DataFrame([[3, 3, 3, 3], [3.1, 3.1, 3.1, 3.1], [3, 3, None, None]], columns=FEATURES)
    clustering = cluster_table(pd.concat([rows.astype(float), frame]), Settings(FEATURES, k=1))
    assert clustering.peers_of(0).rows[0] == 1


def test_differences_are_in_the_tables_own_terms():
    frame = pd.DataFrame(
        {
            "who": ["Ann", "Bo", "Cy", "Di"],
            "income": [1000, 1001, 5000, 9000],
            "plan": ["basic", "plus", "plus", "plus"],
        }
    )
    clustering = cluster_table(frame, Settings(["income", "plan"], ["who"], k=2))
    peers = clustering.peers_of(0, 2)
    assert differences(clustering, peers) == [
        "Plan: plus against basic",
        "Plan: plus against basic; Income: 5,000 against 1,000",
    ]
    assert peers_sentence(clustering, peers).startswith("The 2 rows most like Ann")
    table = peer_table(clustering, peers)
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
