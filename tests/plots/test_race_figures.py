import json
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from kmeans_core import Settings, cluster_table, compare_inits
from kmeans_core.plots.evidence import clicked_run, cost_curves, run_spread
from kmeans_core.plots.race import race_figure
from kmeans_core.starts.race import WORKED_EXAMPLE, Start, iteration_table, run_race
from tests.clustering.examples import DOG_SETTINGS, dog_table

RANDOM = np.random.default_rng(0)
MIXED = pd.DataFrame(
    {
        "size": RANDOM.lognormal(size=90),
        "gappy": np.where(np.arange(90) % 9, RANDOM.normal(size=90), np.nan),
        "day": pd.date_range("2020-01-01", periods=90),
        "kind": RANDOM.choice(list("abc"), 90),
        "pair": RANDOM.choice(list("yn"), 90),
        "copies": RANDOM.integers(0, 4, 90),
    }
)


def shown(drawn, name, step):
    """What a frame sets in the traces of that name."""
    figure, film = drawn
    changes = zip(figure.data, film["frames"][step]["data"], strict=False)
    return [
        unpacked(json.loads(film["changes"][at])) for trace, at in changes if trace.name == name
    ]


def unpacked(value):
    if not isinstance(value, dict):
        return value
    if "bdata" in value:
        return np.frombuffer(b64decode(value["bdata"]), value["dtype"]).tolist()
    return {key: unpacked(part) for key, part in value.items()}


def test_frames_assign_rows_and_move_centres_in_turn():
    drawn = race_figure(run_race(cluster_table(dog_table(), DOG_SETTINGS), WORKED_EXAMPLE))
    figure, film = drawn
    assert len(film["frames"]) == 13
    colors = [shown(drawn, "Rows", step)[1]["marker"]["color"] for step in range(5, 13)]
    heights = [shown(drawn, "Centres", step)[1]["x"] for step in range(5, 13)]
    assert len(set(colors[0])) == 1
    assert colors[1] == colors[2] != colors[3] == colors[4] != colors[5]
    assert heights[0] == heights[1] == [27, 8, 16]
    assert heights[2] == heights[3] == pytest.approx([26.75, 7, 18.8])
    assert shown(drawn, "Trails", 9)[1]["x"][:4] == pytest.approx([27, 26.75, 28, 28])
    assert film["frames"][10]["status"][0].startswith("Settled after 1 iteration")
    assert [mark["x"][0] for mark in shown(drawn, "Current step", 10)] == [1, 2]
    assert [list(t.text) for t in figure.data if t.name == "Starting picks"] == [
        ["1", "2", "3"]
    ] * 2


@pytest.mark.parametrize(
    "settings",
    [
        Settings(("size",), k=1),
        Settings(("size",), log=("size",)),
        Settings(("kind",)),
        Settings(("pair",), k=2),
        Settings(("day", "size"), k=30, log=("size",)),
        Settings(("size", "copies"), k=60, metric="cosine"),
        Settings(("size", "gappy", "day", "kind"), weight="copies", metric="manhattan"),
        Settings(("size", "gappy", "kind"), metric="cosine"),
    ],
)
def test_any_table_makes_a_valid_race_on_shared_fixed_axes(settings):
    clustering = cluster_table(MIXED, replace(settings, search=False))
    race = run_race(clustering, (Start("uniform"), Start("k-means++")))
    figure, film = drawn = race_figure(race)
    assert json.loads(json.dumps(film, allow_nan=False)) == film
    go.Figure(json.loads(figure.to_json()))  # Plotly checks every property.
    for axis, letter in ((figure.layout.xaxis, "x"), (figure.layout.yaxis, "y")):
        low, high = 10 ** np.array(axis.range) if axis.type == "log" else axis.range
        for step in range(len(film["frames"])):
            assert all(low < at < high for t in shown(drawn, "Centres", step) for at in t[letter])
    assert figure.layout.xaxis2.range == figure.layout.xaxis.range
    assert len(iteration_table(race, race.lanes[0])) == settings.k * (race.lanes[0].n_iter + 1)


def test_users_text_stays_text():
    odd = "<a href=x>$%{x}$"
    frame = pd.DataFrame({odd: [1.0, 2, 8, 9], "name": [odd + str(n) for n in range(4)]})
    clustering = cluster_table(frame, Settings((odd,), ("name",), k=2))
    text = str(race_figure(run_race(clustering, [Start("farthest", rows=(0,))] * 2))[0].to_dict())
    assert "&lt;a href=x&gt;&#36;&#37;{x}" in text
    assert "<a " not in text


@pytest.mark.parametrize("k", [1, 4, 20])
def test_the_evidence_draws_every_run_and_the_reference(k):
    comparison = compare_inits(RANDOM.normal(size=(20, 2)), k, seeds=range(5, 17))
    spread, curves = run_spread(comparison, 0.5), cost_curves(comparison, 0.5)
    dots = [trace for trace in spread.data if trace.customdata and trace.xaxis == "x"]
    drawn = [(*clicked_run(run), x) for t in dots for run, x in zip(t.customdata, t.x, strict=True)]
    assert drawn == list(comparison.runs[["init", "seed", "cost"]].itertuples(index=False))
    assert spread.data[0].x[0] == curves.data[-1].y[0] == 0.5
    for figure in (spread, curves):
        go.Figure(json.loads(figure.to_json()))


def test_rows_are_sized_by_their_odds_and_picks_appear_one_at_a_time():
    dogs = cluster_table(dog_table(), DOG_SETTINGS)
    drawn = race_figure(run_race(dogs, [Start("random", rows=(4,)), Start("k-means++", rows=(4,))]))
    even, by_distance = (np.array(rows["marker"]["size"]) for rows in shown(drawn, "Rows", 2))
    assert len(set(np.delete(even, 4))) == 1
    assert (by_distance.argmax(), by_distance.argmin()) == (7, 4)  # Great Dane, Chihuahua
    numbers = [shown(drawn, "Starting picks", step)[0]["text"] for step in (0, 1, 2, 3)]
    assert numbers == [["", "", ""], ["1", "", ""], ["1", "", ""], ["1", "2", ""]]
    assert next(trace for trace in drawn[0].data if trace.name == "Rows").text[7] == "Great Dane"


def encloses(outline, x, y):
    xs, ys = np.array(outline["x"]), np.array(outline["y"])
    turns = np.diff(np.unwrap(np.arctan2(np.append(ys, ys[0]) - y, np.append(xs, xs[0]) - x)))
    return abs(turns.sum()) > np.pi


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis"])
def test_each_row_lies_in_the_territory_of_its_centre(metric):
    frame = pd.DataFrame(
        np.random.default_rng(1).normal(size=(80, 2)) * [1, 50], columns=list("ab")
    )
    clustering = cluster_table(frame, Settings(("a", "b"), k=4, metric=metric))
    race = run_race(clustering, [Start("random")] * 2)
    outlines = shown(race_figure(race), "Territory", -1)[:4]
    labels = race.labels(race.lanes[0], race.lanes[0].n_iter)
    inside = [encloses(outlines[at], *row) for at, row in zip(labels, frame.values, strict=True)]
    assert np.mean(inside) > 0.97
    areas = sum(encloses(outline, *row) for outline in outlines for row in frame.values)
    assert areas <= len(frame) + 1


def test_a_tied_row_lies_in_the_territory_of_the_centre_that_colours_it():
    """Under Manhattan distance, all of the corner beyond (4, 0) is equally far from both picks."""
    frame = pd.DataFrame([(0, 0), (4, 4), (7, -2), (5, 5), (5, 4), (4, 5)], columns=["a", "b"])
    settings = Settings(("a", "b"), k=2, metric="manhattan", scale="none")
    race = run_race(cluster_table(frame, settings), [Start("random", rows=(0, 1))] * 2)
    outlines = shown(race_figure(race), "Territory", 4)[:2]
    assert race.labels(race.lanes[0], 0)[race.rows == 2].tolist() == [1]
    assert [encloses(outline, 7, -2) for outline in outlines] == [False, True]
