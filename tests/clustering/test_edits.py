"""Merging and splitting by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model, refit


def blobs(seed=0, sizes=(90, 70, 50, 30)):
    random = np.random.default_rng(seed)
    centers = np.array([[0, 0], [9, 0], [0, 9], [9, 9]]).repeat(sizes, axis=0)
    centers[: sizes[0] // 3, 0] -= 5  # The first group has two parts.
    return pd.DataFrame(centers + random.normal(0, 0.7, centers.shape), columns=["x", "y"])


@pytest.fixture(scope="module")
def four():
    clustering = cluster_table(blobs(), Settings(["x", "y"], k=4, scale="none"))
    return clustering.renamed({1: "A", 2: "B", 3: "C", 4: "D"})


def test_a_merge_moves_no_other_row_and_takes_neither_name(four):
    merged = four.merged(3, 2)
    shared = four.compare(merged)
    assert shared.table.to_numpy().tolist() == [[90, 0, 0], [0, 70, 0], [0, 50, 0], [0, 0, 30]]
    assert shared.moved == 50
    assert merged.names[::2] == ("A", "D")
    assert merged.names[1] not in "BC"
    assert merged.fit.centers[1] == pytest.approx(merged.centers.loc[2].to_numpy())
    assert (merged.stability > 0.9).tolist() == [True] * 3


def test_a_split_moves_no_other_row(four):
    split = four.split(1)
    assert split.counts.tolist() == [60, 70, 50, 30, 30]
    assert four.compare(split).moved == 30
    assert split.names[1:4] == ("B", "C", "D")
    assert (split.stability > 0.9).all()
    assert split.rows["cluster"].equals(cluster_table(blobs(), split.settings).rows["cluster"])


def test_a_refit_keeps_the_edits_and_the_numbers(four):
    edited = four.merged(2, 3).split(1).renamed({2: "Both"})
    model, later = load_model(edited.model.to_json().encode()), blobs(1, (60, 30, 80, 100))
    assert refit(model, blobs()).rows["cluster"].equals(edited.rows["cluster"])
    fresh = refit(model, later)
    assert fresh.rows["cluster"].equals(model.assign(later)["cluster"])
    assert fresh.names[1] == "Both"


def test_a_refit_merges_no_more_clusters_than_the_analyst_did(four):
    later = blobs(1, (150, 70, 50, 0))  # The first group now comes apart, and the last is gone.
    assert len(refit(four.merged(1, 2).model, later).names) == 3


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda four: four.merged(2, 2), "two different clusters"),
        (lambda four: four.merged(1, 5), "out of 4 clusters"),
        (lambda four: four.split(0), "cluster's number"),
        (lambda four: four.renamed({"1": "a"}), "cluster's number"),
        (lambda four: four.renamed({0: "a"}), "cluster's number"),
        (lambda four: cluster_table(blobs(), Settings("x", min_size=1e308)), "min_size"),
        (lambda four: four.rules([4]), "label"),
        (lambda four: four.compare(cluster_table(blobs()[:9], four.settings)), "same rows"),
        (lambda four: cluster_table(blobs()[:4], four.settings).split(1), "all alike"),
        (lambda four: replace(four.settings, edits=[("join", [1, 2])]), "Cannot join"),
    ],
)
def test_what_cannot_be_done_is_said(four, wrong, message):
    with pytest.raises(InputError, match=message):
        wrong(four)
