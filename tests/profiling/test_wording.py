"""How numbers and shares are written."""

import numpy as np

from kmeans_core.wording import amount, number, percent


def test_figures_are_written_plainly():
    written = [number(value) for value in (1234567.8, 59.818, 0.00012345, -0.0, 1e-30, np.nan)]
    assert written == ["1,234,568", "59.8", "0.000123", "0", "1e-30", "–"]
    assert [percent(s) for s in (-0.0, -1e-5, -0.004)] == ["0%", "0%", "-0.4%"]
    assert [percent(s) for s in (0, 1e-6, 0.004, 0.5, 0.9999, 1)] == [
        "0%", "<0.1%", "0.4%", "50%", ">99.9%", "100%",
    ]  # fmt: skip


def test_an_amount_that_rounds_up_takes_the_next_word():
    written = [amount(value) for value in (999_000, 999_400_000, 999_999_999, -999_999_999)]
    assert written == ["999,000", "999 million", "1 billion", "-1 billion"]
