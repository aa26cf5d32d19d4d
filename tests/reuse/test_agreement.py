"""The fit, the reloaded model, the command and the SQL give every row the same cluster."""

import itertools
from functools import cache

import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, load_model, read_table
from kmeans_core.cli import main
from kmeans_core.metrics import METRICS

FEATURES = ("age", "spend", "visits", "town", "plan", "member", "returns", "joined")
ANSWERS = ("Never", "Sometimes", "Often", "Always")
# Each as settings, and as flags.
OPTIONS = {
    "standard": ({}, ""),
    "minmax and log": (
        {"scale": "minmax", "log": ["spend", "visits"]},
        "--scale minmax --log spend visits",
    ),
    "log and cap": (
        {"log": ["spend"], "cap": ["age", "spend", "joined"]},
        "--log spend --cap age spend joined",
    ),
    "robust and ordered": (
        {"scale": "robust", "orders": {"returns": ANSWERS}, "center": "median"},
        f"--scale robust --order returns {' '.join(ANSWERS)} --center median",
    ),
    "unscaled and dropping": (
        {"scale": "none", "missing": "drop", "features": FEATURES[:-1]},
        "--scale none --missing drop",
    ),
    "weighted": (
        {"weight": "households", "importance": {"town": 3, "age": 0.5}},
        "--weight households --importance town 3 --importance age 0.5",
    ),
    "merged and split": (
        {"edits": [("merge", [1, 3]), ("split", [1]), ("split", [2]), ("merge", [4, 5])]},
        "--merge 1 3 --split 1 --split 2 --merge 4 5",
    ),
    "one cluster": ({"k": 1}, "-k 1"),
}


def numbers(rows):
    return rows["cluster"].fillna(0).tolist()


def command(*arguments, out):
    assert main([*map(str, arguments), "--quiet", "--out", str(out)]) == 0
    return numbers(pd.read_csv(out))


@pytest.fixture(scope="session")
def agreed(customers, tmp_path_factory):
    """For a metric and options: a saved model, rows, and the clusters that all ways gave them."""
    folder = tmp_path_factory.mktemp("agreement")
    first, both, saved, out = (folder / n for n in ("a.csv", "b.csv", "model.json", "out.csv"))
    later = customers(seed=1)
    later.loc[::7, ["town", "plan", "returns"]] = "never seen"
    frame = pd.concat([customers(), later], ignore_index=True)
    customers().to_csv(first, index=False)
    frame.to_csv(both, index=False)

    @cache
    def run(metric, name):
        options, flags = OPTIONS[name]
        settings = Settings(**{"features": FEATURES, "k": 4} | options, metric=metric, search=False)
        fitted = cluster_table(customers(), settings).rows
        flags = (
            f"-k 4 --plain --no-search --metric {metric} --order returns {flags} --features".split()
        )
        made = command("cluster", first, "--model", saved, *flags, *settings.features, out=out)
        assert made == numbers(fitted)
        model = load_model(saved)
        assigned = model.assign(frame)
        pd.testing.assert_frame_equal(assigned.iloc[: len(fitted), -6:], fitted.iloc[:, -6:])
        assert set(numbers(assigned)) == set(range(settings.k + 1))
        assert numbers(model.assign(read_table(both))) == numbers(assigned)
        assert command("assign", saved, both, out=out) == numbers(assigned)
        return model, frame, numbers(assigned)

    return run


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("metric", METRICS)
def test_they_agree_with_blanks_and_unseen_values(database, agreed, metric, options):
    model, frame, expected = agreed(metric, options)
    assert database.clusters(model, frame) == expected


@pytest.mark.parametrize("metric", METRICS)
def test_ties_go_to_the_lower_number(database, metric, tmp_path):
    corners = pd.DataFrame({"x": [0.1, 0.7, 0.1, 0.7], "y": [0.1, 0.1, 0.7, 0.7]})
    corners = corners[1:3] if metric == "cosine" else corners
    steps = [np.nan, 0, 0.1, 0.3, 0.4, 0.7]
    grid = pd.DataFrame(itertools.product(steps, steps), columns=["x", "y"])
    # Rows of no weight take part in the fit without moving a centre.
    frame = pd.concat([corners.assign(n=1), grid.assign(n=0)], ignore_index=True)
    settings = Settings(["x", "y"], k=len(corners), metric=metric, weight="n", search=False)
    clustering = cluster_table(frame, settings)
    rows, expected = clustering.rows, numbers(clustering.rows)
    tied = rows[rows["cluster_margin"] < 1e-9]
    assert len(tied) > 8
    assert (tied["cluster"] < tied["cluster_second"]).all()
    assert rows.query("x == 0.4 and y == 0.4")["cluster"].item() == 1

    saved, file = tmp_path / "model.json", tmp_path / "rows.csv"
    clustering.model.save(saved)
    frame.to_csv(file, index=False)
    assert numbers(load_model(saved).assign(frame)) == expected
    assert command("assign", saved, file, out=tmp_path / "out.csv") == expected
    assert database.clusters(load_model(saved), frame) == expected
