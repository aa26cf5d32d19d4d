import pytest


def test_separate_groups_always_come_back(groups, clustered):
    clustering = clustered(groups([60, 40, 30], apart=14)[0], 3)
    assert clustering.stability.tolist() == [1, 1, 1]
    assert clustering.review.stability.sampled_points is None
    repeats, gaps = clustering.review.sentences
    assert repeats.startswith("The split repeats. On 20 redrawn samples of the rows, every cluster")
    assert gaps.startswith("Clear gaps.")
    assert clustering.verdict == "clear"


def test_repeating_and_gaps_are_told_apart(random, clustered):
    long = clustered(random.normal(size=(800, 2)) * [6, 1], 2, scale="none").review
    assert (long.stability.level, long.verdict.level) == ("yes", "none")
    ball = clustered(random.normal(size=(300, 8)), 4).review
    assert (ball.stability.level, ball.verdict.level) == ("no", "none")


def test_a_slow_refit_gives_a_first_reading_that_later_draws_add_to(random, clustered):
    review, heard = clustered(random.random((400, 60)), 40, search=False).review, []
    first, later = review.stability, review.stability_after(7, heard.append)
    assert (len(first.overlaps), len(later.overlaps)) == (4, 7)
    assert later.overlaps[:4] == pytest.approx(first.overlaps, nan_ok=True)
    assert 0 < max(heard) <= 1


def test_the_slices_of_a_round_group_do_not_come_back(groups, clustered):
    X = groups([600, 250, 0, 0, 0, 0], apart=30)[0]
    table = clustered(X, 4, scale="none").review.stability.table
    assert table.reading[0] == "stable"
    assert "stable" not in set(table.reading[1:])


def test_the_same_fit_has_the_same_stability(random, clustered):
    X = random.random((60, 2))
    first, second = (clustered(X, 3, search=False).review.stability.table for _ in range(2))
    assert first.equals(second)


def test_a_sample_keeps_tiny_clusters(groups, clustered):
    stability = clustered(groups([3382, 3, 1, 1], apart=500)[0], 4, scale="none").review.stability
    assert stability.sampled_points < 2020
    assert stability.table.jaccard.notna().all()


def test_as_many_clusters_as_rows(clustered):
    assert clustered([[0.0], [1.5], [4.0]], 3).stability.tolist() == [1, 1, 1]
