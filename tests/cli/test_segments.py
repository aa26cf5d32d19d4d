import pandas as pd
import pytest

from kmeans_core.cli import main

ROWS = [
    f"c{row},{row // 30 * 50 + row},{10 + row // 30 * 90 + row / 1000},{row % 2}"
    for row in range(40)
]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("\n".join(["who,visits,spend,churn", *ROWS, "c7,1,1,1"]))

    def run(flags, status=0):
        line = f"cluster in.csv --features visits --labels who -k 2 -o out.csv {flags}"
        assert main(line.split()) == status
        return capsys.readouterr().err

    return run


def test_worth_is_guessed_and_can_be_turned_off(run):
    assert "10 rows; 77% of spend; Churn rate: 50%" in run("")
    assert "10 rows\n" in run("--amounts --outcomes")
    assert "10 rows; 66% of visits\n" in run("--amounts visits --outcomes")


@pytest.mark.parametrize("row", ["C39", "40"])
def test_peers_are_listed_and_written(run, row):
    said = run(f"--peers {row} --peers-count 2 --peers-csv peers.csv")
    assert "The 2 rows most like c39" in said
    assert "Visits: 88 against 89" in said
    assert pd.read_csv("peers.csv")["who"].tolist() == ["c39", "c38", "c37"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--peers nobody", "No row is called “nobody”"),
        ("--peers c7", "2 rows have “c7”"),
        ("--peers c1 --peers-count 0", "from 1 up"),
        ("--peers-csv peers.csv", "needs --peers"),
        ("--peers c1 --peers-csv in.csv", "would overwrite the input"),
    ],
)
def test_peers_that_cannot_be_given_are_refused_before_anything_is_written(
    run, tmp_path, flags, message
):
    assert message in run(flags, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
