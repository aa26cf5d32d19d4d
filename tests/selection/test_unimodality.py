import numpy as np
import pytest

from kmeans_core.selection.valleys import dip, dip_p, gap_p


def test_the_dip_runs_from_half_a_row_to_a_quarter():
    assert dip(np.arange(50.0)) == pytest.approx(1 / 100)
    assert dip(np.repeat([0.0, 1.0], 25)) == pytest.approx(1 / 4)


@pytest.mark.parametrize("rows", [12, 100])
def test_p_values_mean_what_they_say_on_uniform_values(random, rows):
    lines = np.sort(random.random((1500, rows)))
    assert 0.025 < np.mean([dip_p(line) < 0.05 for line in lines]) < 0.065
    assert np.mean([gap_p(line) < 0.05 for line in lines]) < 0.05


def test_a_gap_counts_before_a_tight_group_but_not_before_a_thin_tail(random):
    bulk = np.sort(random.normal(size=50))
    assert gap_p(np.append(bulk, 15 + np.linspace(0, 1, 10))) < 1e-4
    assert gap_p(np.append(bulk, 15 * 1.5 ** np.arange(10))) > 0.1
