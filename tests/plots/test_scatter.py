import numpy as np
import pandas as pd

from kmeans_core import Settings, cluster_table
from tests.clustering.examples import DOG_SETTINGS, dog_table
from tests.profiling.outputs import caption, report_page


def test_two_features_are_drawn_in_their_own_units_with_labels():
    traces = cluster_table(dog_table(), DOG_SETTINGS).plot().data
    giants = traces[2]
    assert (list(giants.text), giants.mode) == (["Bullmastiff", "Great Dane"], "markers+text")
    assert (list(giants.x), list(giants.y), list(giants.customdata)) == (
        [27, 32],
        [120, 160],
        [4, 8],
    )
    assert (traces[-1].x[2], traces[-1].y[2]) == (29.5, 140)


def test_a_large_table_is_sampled_with_its_tiny_cluster_and_says_so():
    x = np.append(np.random.default_rng(0).normal(size=60_000), [9000, 9001, 9002])
    clustering = cluster_table(pd.DataFrame({"x": x}), Settings(["x"], k=2))
    large, tiny = clustering.plot().data[:2]
    assert (len(large.x) <= 3_000, len(tiny.x)) == (True, 3)
    assert "of 60,003 rows are drawn" in caption(clustering)


def test_row_labels_are_kept_out_of_the_reports_picture():
    page = report_page(cluster_table(dog_table(), DOG_SETTINGS))
    text = page.xpath("//script")[-1].text
    assert "weight (pounds)" in text
    assert "Bullmastiff" not in text
    assert "customdata" not in text
