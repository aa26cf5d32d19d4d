import shlex

import pytest

from kmeans_core.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs plain k-means on a frame in an empty folder, and returns the lines that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(frame, flags):
        frame.to_csv("in.csv", index=False)
        assert main(["cluster", "in.csv", "--plain", "-o", "out.csv", *shlex.split(flags)]) == 0
        return capsys.readouterr().err.splitlines()

    return run
