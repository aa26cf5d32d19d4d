"""A segment keeps its number and the analyst's words for as long as it survives."""

import numpy as np
import pandas as pd
import pytest

from kmeans_core.samples import DOGS
from kmeans_core.steering.analysis import Analysis, Upload


@pytest.fixture
def dogs():
    return Analysis(DOGS, DOGS.table())


@pytest.fixture
def blobs():
    """Groups of 1,600, 400 and 1,000 rows, of which the first two lie side by side."""
    centers = np.array([[0, 0], [8, 0], [0, 40]]).repeat([1600, 400, 1000], axis=0)
    frame = pd.DataFrame(centers + np.random.default_rng(0).normal(size=centers.shape))
    frame = frame.set_axis(["x", "y"], axis=1).assign(shop=np.tile(list("abcd"), 750))
    upload = Upload(frame.to_csv(index=False).encode(), "blobs.csv")
    analysis = Analysis(upload, upload.read())
    analysis.change(features=["x", "y"], k=3, scale="none", metric="euclidean")
    return analysis


def names_after(analysis, **changes):
    analysis.change(**changes)
    return analysis.clustering().names


def test_naming_at_another_k_erases_no_name(dogs):
    for number, name in enumerate("ABC", 1):
        dogs.write(number, "name", name)
    for k in (4, 7):
        for number, name in enumerate(names_after(dogs, k=k), 1):
            if name not in "ABC":
                dogs.write(number, "name", f"{number} of {k}")
        named = dogs.clustering().names
        assert names_after(dogs, k=3) == ("A", "B", "C")
        assert names_after(dogs, k=k) == named


def test_a_corrected_name_never_returns(dogs):
    dogs.write(3, "name", "Gaints")
    number = names_after(dogs, k=4).index("Gaints") + 1
    dogs.write(number, "name", "Giants")
    dogs.drop_tables()
    assert names_after(dogs, k=3)[2] == "Giants"


def test_a_merged_group_takes_the_name_of_neither_part(blobs):
    for number, name in enumerate(["Large", "Far", "Small"], 1):
        blobs.write(number, "name", name)
    for changes in ({"edits": [("merge", (1, 3))]}, {"k": 2}):
        assert set(names_after(blobs, **changes)) & {"Large", "Far", "Small"} == {"Far"}
        assert "400 of 3,000 rows (13%) changed cluster" in blobs.step.effect
        blobs.undo()
        blobs.clustering()


def test_a_name_outlasts_a_filter_that_leaves_a_quarter_of_the_rows(blobs):
    blobs.write(3, "name", "Small")
    assert names_after(blobs, filters=[("shop", "is", "a")])[2] == "Small"


def test_edits_wait_for_the_fit_that_they_were_made_on(blobs):
    blobs.clustering()
    blobs.change(edits=[("merge", (1, 3))])
    assert len(names_after(blobs, k=4)) == 4
    assert "merge clusters 1 and 3" in blobs.resolution().waiting[0].sentence
    assert len(names_after(blobs, k=3)) == 2
