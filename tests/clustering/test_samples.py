"""The app's samples, and what each is there to show."""

import re
from dataclasses import replace

import pytest
from sklearn.metrics import adjusted_rand_score

from kmeans_core import (
    cluster_table,
    compare_inits,
)
from kmeans_core.samples import SAMPLES
from tests.clustering.examples import DOG_SETTINGS, PENGUIN_SETTINGS


def opened(title):
    sample = next(sample for sample in SAMPLES if sample.title.startswith(title))
    return sample.table(), sample.settings


def compared(title, inits=("random", "k-means++")):
    return compare_inits(cluster_table(*opened(title)), inits=inits, seeds=30)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.title)
def test_every_sample_clusters_with_its_own_settings(sample):
    clustering = cluster_table(sample.table(), sample.settings)
    assert len(set(clustering.names)) == clustering.rows["cluster"].nunique() == sample.settings.k


def test_the_interval_keeps_to_what_is_possible():
    comparison = compared("Many small")
    most = 1 - comparison.best_cost / comparison.table["mean"]["random"]
    assert int(re.search(r"to (\d+)% lower\)", comparison.verdict)[1]) < 100 * most


def test_random_starts_fail_on_many_small_blobs():
    comparison = compared("Many small")
    assert comparison.verdict.startswith("k-means++ beat random")
    assert comparison.table.reached_best["random"] < 0.1


def test_farthest_first_suffers_from_outliers():
    comparison = compared("Blobs with outliers", ("random", "farthest"))
    assert comparison.verdict.startswith("Random beat farthest-first")


@pytest.mark.parametrize(
    ("title", "changes", "found"),
    [
        ("Separated", {}, True),
        ("Unequal", {}, False),
        ("Stretched", {}, False),
        ("Rings", {}, False),
        ("Blobs with outliers", {}, True),
        ("Blobs with outliers", {"metric": "euclidean"}, False),
    ],
)
def test_the_generated_samples_show_what_they_claim(title, changes, found):
    table, settings = opened(title)
    clusters = cluster_table(table, replace(settings, **changes)).rows.cluster
    match = adjusted_rand_score(table.frame["group"], clusters)
    assert match > 0.95 if found else match < 0.65


def test_the_summary_counts_the_runs_that_end_clearly_worse():
    comparison = compared("Separated")
    runs = comparison.runs.assign(excess=comparison.runs.cost / comparison.best_cost - 1)
    failures = runs[runs.excess > 0.02].groupby("init").excess
    counts = failures.size()
    assert comparison.table.ends_worse["random"] == counts["random"] / 30
    assert comparison.table.worse_by["random"] == pytest.approx(failures.median()["random"])
    assert comparison.summary.startswith(
        f"Random ends clearly worse than the best in {counts['random']} of 30 runs, typically by"
    )
    assert f"; k-means++ in {counts.get('k-means++', 'none')}" in comparison.summary


@pytest.mark.parametrize(
    ("title", "settings"), [("Dogs", DOG_SETTINGS), ("Palmer", PENGUIN_SETTINGS)]
)
def test_the_samples_from_files_have_the_settings_that_the_other_tests_use(title, settings):
    assert opened(title)[1] == settings
