import numpy as np
import pytest

from kmeans_core.validation import stability
from kmeans_core.validation.stability import best_overlaps, has_stability, stability_of


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(stability, "RESAMPLES", 12)


def test_overlaps_worked_out_on_paper():
    labels, others = np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0])
    found = best_overlaps(labels, others, np.array([1, 1, 1, 1, 2.0]), 3)
    assert found == pytest.approx([2 / 3, 3 / 4, np.nan], nan_ok=True)


def test_separate_groups_always_come_back(groups, clustered):
    clustering, heard = clustered(groups([60, 40, 30], apart=14)[0], 3), []
    assert not has_stability(clustering)
    found = stability_of(clustering, heard.append)
    assert found.table.jaccard.tolist() == [1, 1, 1]
    assert found.sentence.startswith("Every cluster comes back")
    assert found.sampled_points is None
    assert has_stability(clustering)
    assert 0.9 < max(heard) <= 1


def test_the_slices_of_a_round_group_do_not_come_back(groups, clustered):
    X = groups([600, 250, 0, 0, 0, 0], apart=30)[0]
    table = stability_of(clustered(X, 4, scale="none")).table
    assert table.reading[0] == "stable"
    assert "stable" not in set(table.reading[1:])


def test_the_same_fit_has_the_same_stability(random, clustered):
    X = random.random((60, 2))
    first, second = (stability_of(clustered(X, 3, search=False)).table for _ in range(2))
    assert first.equals(second)


def test_a_sample_keeps_tiny_clusters(groups, clustered, monkeypatch):
    monkeypatch.setattr(stability, "MOST_POINTS", 300)
    found = stability_of(clustered(groups([3382, 3, 1, 1], apart=500)[0], 4, scale="none"))
    assert found.sampled_points < 320
    assert found.table.jaccard.notna().all()


def test_as_many_clusters_as_rows(clustered):
    assert stability_of(clustered([[0.0], [1.5], [4.0]], 3)).table.jaccard.tolist() == [1, 1, 1]
