"""The fit, its model, the command, the SQL, a refit and the typing tool agree on every row.

Each new setting joins `EXTRAS`, from which the last test draws a mix.
"""

import itertools
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import settings as limits
from hypothesis import strategies as st

from kmeans_core import InputError, Settings, cluster_table, load_model, read_table, refit
from kmeans_core.cli import main
from kmeans_core.clustering import restore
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

    k = len(corners)
    reversed_ = cluster_table(frame, replace(settings, numbering=range(k, 0, -1)))
    relabelled = [cluster and k + 1 - cluster for cluster in expected]
    assert numbers(reversed_.rows) == relabelled
    model = load_model(reversed_.model.to_json().encode())
    assert numbers(model.assign(frame)) == numbers(restore(model, frame).rows) == relabelled
    assert database.clusters(model, frame) == relabelled

    saved, file = tmp_path / "model.json", tmp_path / "rows.csv"
    clustering.model.save(saved)
    frame.to_csv(file, index=False)
    assert numbers(load_model(saved).assign(frame)) == expected
    assert command("assign", saved, file, out=tmp_path / "out.csv") == expected
    assert database.clusters(load_model(saved), frame) == expected


# Any mix of these may be drawn. In a log, each customer has three lines.
EXTRAS = {
    "log": {"log": ["spend", "visits"]},
    "cap": {"cap": ["age", "spend"]},
    "robust": {"scale": "robust"},
    "median": {"center": "median"},
    "order": {"orders": {"returns": ANSWERS}},
    "importance": {"importance": {"town": 2}},
    "weight": {"weight": "households"},
    "drop": {"missing": "drop"},
    "codes": {"missing_codes": {"visits": [3]}, "feature_codes": [40]},
    "centred": {"center_rows": ["age", "visits"]},
    "rates": {"divide_by": {"spend": "households", "age": "visits"}},
    "curve": {"curve": ["visits", "age"]},
    "place": {"place": ["north", "east"]},
    "filter": {"filters": [("age", "above", 25)]},
    "aside": {"set_aside": [4, 9]},
    "start": {"start_rows": [1, 2], "search": False},
    "limits": {"max_size": 0.45},
    "least size": {"min_size": 0.2},
    "age": {"ages": [("years", "born", "2024-12-31")]},
    "ticks": {"tick_boxes": ["post", "mail"]},
    "words": {"ignore": ["plan"], "titles": {"age": "Age"}, "amounts": ["spend"]},
    "numbering": {"numbering": [2, 3, 1]},
    "edits": {"edits": [("split", [1]), ("merge", [2, 4])]},
    "roll-up": {"roll_up": {"per": "person", "date": "day", "amount": "paid", "days": 300}},
    "roll-up as of a day, by weekday": {
        "roll_up": {
            "per": "person",
            "date": "day",
            "amount": "paid",
            "as_of": "2024-12-01",
            "curve": "weekday",
            "once": ["paid"],
            "profile": [("mean", "paid")],
        }
    },
}


def as_log(frame, random):
    lines = pd.concat([frame] * 3, ignore_index=True)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 366, len(lines)), "D")
    return lines.assign(day=days, paid=random.integers(1, 200, len(lines)))


def by_person(rows):
    """Each person's cluster, or 0."""
    rows = rows.rename(columns=str.lower)
    return dict(zip(rows["person"], numbers(rows), strict=True))


@limits(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from(list(METRICS)), st.sets(st.sampled_from(list(EXTRAS))))
def test_every_way_agrees_under_any_mix_of_settings(customers, seed, metric, extras):
    random = np.random.default_rng(seed)
    frame = customers(150, seed, blanks=0.04 * (seed % 2)).drop(columns="joined")
    options = {"features": FEATURES[:-1], "metric": metric, "seed": seed}
    for name in sorted(extras):
        options |= EXTRAS[name]
    if "age" in extras:
        frame["born"] = random.integers(1940, 2005, len(frame))
        options["features"] += ("years",)
    if "ticks" in extras:
        frame[["post", "mail"]] = random.choice(np.array(["Yes", None]), (len(frame), 2))
        options["features"] += ("post", "mail")
    if "place" in extras:  # on both sides of the date line
        east = (random.normal(180, 3, len(frame)) + 180) % 360 - 180
        frame = frame.assign(north=random.normal(60, 2, len(frame)), east=east)
        frame.loc[::30, "north"] = np.nan
        options["features"] += ("north", "east")
        options["metric"] = metric if metric == "manhattan" else "euclidean"
    if plan := options.get("roll_up"):
        made = ("Monday", "Friday") if "curve" in plan else ("Total paid",)
        frame, options["features"] = as_log(frame, random), (*options["features"], *made)
    try:
        fit = cluster_table(frame, Settings(**options))
    except InputError as refusal:
        assume("start row" not in str(refusal) and "No borders" not in str(refusal))
        raise
    expected, model = by_person(fit.rows), load_model(fit.model.to_json().encode())
    other = frame.sample(frac=1, random_state=seed)[random.permutation(frame.columns)]
    other = other.rename(columns=str.upper)

    assert by_person(model.assign(other)) == expected
    assert by_person(restore(model, other).rows) == expected
    refitted = refit(model, other)
    assert by_person(refitted.rows) == expected
    assert by_person(restore(refitted.model, other).rows) == expected
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.register("other", other)
        query = model.to_sql("other", columns=list(other.columns))
        assert by_person(connection.execute(query).df()) == expected

    if extras & {"rates", "curve", "place"}:
        with pytest.raises(InputError, match="cannot work out a rate"):
            fit.typing_tool()
        return
    tool = fit.typing_tool(len(fit.model.pipeline.types))
    answers = fit.table.frame.sample(frac=1, random_state=seed).rename(columns=str.upper)
    typed = by_person(tool.assign(answers))
    assert typed == by_person(tool.assign(fit.table))
    right = [typed[person] == cluster for person, cluster in expected.items() if cluster]
    assert np.mean(right) >= 0.85
