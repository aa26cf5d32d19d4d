import pytest

from kmeans_core import cluster_table
from kmeans_core.samples import DOGS
from pages.parts import ahead


def test_the_next_move_is_already_fitted_and_is_the_true_fit(visitor, monkeypatch):
    monkeypatch.setattr(ahead, "LARGE_CELLS", 0)
    visitor.open("cluster")
    ahead._task.done.result()
    for move in ({"k": 4}, {"k": 2}, {"seed": 1}, {"metric": "cosine"}):
        shown = visitor.session.clustering_with(lambda _: pytest.fail("fitted now"), **move)
        assert shown.rows.equals(cluster_table(DOGS.table(), shown.settings).rows)


def test_the_slider_in_hand_comes_first():
    moves = list(ahead.next_moves(DOGS.settings, frozenset({"metric"})))
    assert moves[:3] == [{"metric": "cosine"}, {"metric": "euclidean"}, {"k": 4}]
