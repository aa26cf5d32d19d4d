import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table
from kmeans_core.cli import main


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def groups(random):
    """Makes round groups of these sizes, each `apart` standard deviations from all the others."""

    def make(sizes, apart=10.0):
        labels = np.repeat(np.arange(len(sizes)), sizes)
        centers = np.eye(len(sizes)) * apart / np.sqrt(2)
        return centers[labels] + random.normal(size=(len(labels), len(sizes))), labels

    return make


@pytest.fixture
def clustered():
    """Clusters all the columns of an array or a frame, by way of a table."""

    def cluster(values, k, **options):
        frame = pd.DataFrame(values).rename(columns=str)
        features = [name for name in frame if name != options.get("weight")]
        return cluster_table(frame, Settings(features, k=k, **options))

    return cluster


@pytest.fixture
def command(tmp_path, capsys):
    """Clusters a frame with the command into out.csv, and returns all that the command says."""

    def run(frame, *flags):
        frame.to_csv(file := tmp_path / "in.csv", index=False)
        assert main(["cluster", str(file), *flags, "-o", str(tmp_path / "out.csv")]) == 0
        return "".join(capsys.readouterr())

    return run
