"""What no table of a test's size brings about: too many cells, and digests that collide."""

import numpy as np
import pytest

from kmeans_core import InputError
from kmeans_core.preprocessing import matrix as matrix_module
from tests.preprocessing.test_matrix import by_row, prepared


def test_a_matrix_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(matrix_module, "MAX_CELLS", 19)
    with pytest.raises(InputError, match="10 rows × 2 columns"):
        prepared({"a": range(10), "b": range(10)})


def test_rows_that_share_a_digest_are_not_merged(monkeypatch):
    monkeypatch.setattr(matrix_module, "row_digests", lambda c: np.zeros(len(c[0].numbers), "u8"))
    assert by_row(prepared({"a": [1, 2, 3]}, scale="none"))[:, 0].tolist() == [1, 2, 3]


def test_digests_that_differ_in_their_last_bits_alone_are_still_sorted():
    digests = np.array([7, 2**63 + 1, 3, 7, 2**63, 0, 3], np.uint64)
    rows, ordered = matrix_module._by_digest(np.arange(7), digests)
    assert rows.tolist() == [5, 2, 6, 0, 3, 4, 1]
    assert ordered.tolist() == sorted(digests.tolist())
