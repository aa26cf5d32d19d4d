import random

import pytest

from benchmarks.crowd import arrive, check, fidget, positions
from benchmarks.driving import nudge
from benchmarks.tables import write_table

pytestmark = pytest.mark.slow


def test_visitors_who_move_sliders_at_once_each_see_their_own_result(browser, server, tmp_path):
    files = [write_table(tmp_path, 200 + visitor, 3, visitor == 1) for visitor in range(3)]
    pages = [arrive(browser, server, file) for file in files]
    fidget(pages, files, random.Random(0))
    for page in pages:
        page.close()


def test_a_burst_of_moves_loses_none_and_renames_nothing(browser, server, tmp_path):
    file = write_table(tmp_path, 1_000, 6, False)
    page = arrive(browser, server, file)
    first = positions(page)["Clusters (k)"]
    for pause in [0, 20, 40, 60] * 5:
        nudge(page, "Clusters (k)")
        page.wait_for_timeout(pause)
    check(page, file, k=first + 20, seed=0)
    page.close()
