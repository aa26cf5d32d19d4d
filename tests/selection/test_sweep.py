import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kmeans_core import InputError, choose_k
from kmeans_core.engine import METRICS


def test_suggests_the_true_k_with_a_reason_and_a_runner_up(groups):
    sweep = choose_k(groups([80, 60, 50, 40])[0], range(1, 8))
    assert (sweep.suggested, sweep.verdict, sweep.edge, sweep.notes) == (4, "clear", None, ())
    assert sweep.runner_up in (3, 5)
    assert "4 scores best" in sweep.reason
    assert sweep.table.k.tolist() == [1, 2, 3, 4, 5, 6, 7]


def test_near_groups_are_not_lumped_because_another_is_far(random):
    centers = np.array([[0, 0], [12, 0], [100, 0], [112, 0]]).repeat(80, axis=0)
    sweep = choose_k(centers + random.normal(size=centers.shape), range(2, 7))
    assert sweep.table.silhouette.idxmax() == 0
    assert sweep.suggested == 4


def test_cutting_off_an_outlier_is_not_the_suggestion(groups):
    X = np.vstack([groups([100, 100])[0], [[300, 300]]])
    sweep = choose_k(X, range(2, 6))
    assert sweep.table.silhouette.idxmax() == 0
    assert sweep.suggested == 3


@pytest.mark.parametrize(("ks", "edge"), [([2, 3, 4], "top edge"), ([4, 5, 6], "bottom edge")])
def test_says_when_the_suggestion_is_at_an_edge(groups, ks, edge):
    assert edge in choose_k(groups([50] * 4)[0], ks).edge


def test_the_range_is_capped_by_the_distinct_rows():
    sweep = choose_k([[0], [0], [1], [5], [5]], range(2, 8))
    assert sweep.table.k.tolist() == [2, 3]
    assert "k = 4 and 3 more were skipped" in sweep.notes[0]
    assert sweep.edge is None


def test_says_when_silhouettes_are_sampled(random):
    assert (
        "sample of about 1,000 rows"
        in choose_k(random.random((3000, 300)), [2], search=False).notes[0]
    )


def test_noise_has_no_rival_of_many_slices_and_no_edge(random):
    sweep = choose_k(random.random((400, 6)), range(2, 11))
    assert max(sweep.ranking) <= 7
    assert choose_k(random.random((400, 2)), range(2, 5)).edge is None


def test_progress_rises_to_the_end(groups):
    heard = []
    choose_k(groups([30, 30])[0], range(2, 5), progress=heard.append)
    assert heard == pytest.approx(sorted(heard))
    assert heard[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("ks", "options", "message"),
    [
        (5, {}, "range"),
        ([], {}, "empty"),
        ([0, 2], {}, "k"),
        ([2.5], {}, "2.5"),
        ([7, 8], {}, "3"),
        ([2], {"metric": "hamming"}, "hamming"),
    ],
)
def test_refusals_name_the_cause(ks, options, message):
    with pytest.raises(InputError, match=message):
        choose_k([[0], [1], [2]], ks, **options)


@settings(max_examples=60)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(1, 3)),
        elements=st.integers(-2, 2) | st.floats(-1e6, 1e6, width=32),
    ),
    st.sampled_from(METRICS),
)
@pytest.mark.filterwarnings("error")
def test_any_small_array_gets_an_answer(X, metric):
    X[0, 0] = 1  # Cosine needs a direction.
    sweep = choose_k(X, range(1, 5), metric=metric, search=False)
    assert sweep.suggested in set(sweep.table.k)
    assert sweep.verdict in ("clear", "weak", "none")
    assert sweep.table.silhouette.dropna().between(-1, 1).all()


def test_repeatability_is_not_held_against_a_k_that_the_fuller_test_clears(random):
    suggestion = choose_k(random.uniform(size=(400, 2)), range(4, 8)).suggestion
    assert suggestion.against(6) == "k = 6 loses most on repeatability."
    assert "does not bear that out" in suggestion.against(6, repeats_as_well=True)
