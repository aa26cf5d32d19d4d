"""Seeded walks through the pages, on a flat table, a log and a survey."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kmeans_core import InputError
from kmeans_core.profiling.worth import findings
from kmeans_core.samples import shopper_survey
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis

DATA = Path(__file__).parents[2] / "data"
STEPS = 24
FILES = {
    "flat": (DATA / "penguins.csv").read_bytes(),
    "log": (DATA / "orders.csv").read_bytes(),
    "survey": shopper_survey(120, np.random.default_rng(0)).to_csv(index=False).encode(),
}
PAGES = ("data", "data", "cluster", "cluster", "choose_k", "compare", "export", "assign")
TABS = {
    "data tab": ("Columns", "Filter or roll up", "Prepare the features"),
    "cluster tab": ("Profiles", "Centres and members", "Distributions", "Unusual rows", "Quality"),
}
WIDGETS = ("slider", "select_slider", "multiselect", "selectbox", "toggle", "checkbox")
WIDGETS += ("number_input", "text_input", "button")
# These leave the table, or are no choice of the analyst's.
NOT_TOUCHED = ("Forget", "Or pick a sample", "Earlier tables", "Read the cells", "Open a sample")


def touch_a_widget(visitor, dice):
    """Any slider, list, box or button that is on the screen."""
    area = dice.choice([visitor.app.main, visitor.app.main, visitor.app.sidebar])
    widgets = [
        (kind, widget)
        for kind in WIDGETS
        for widget in getattr(area, kind)
        if not (widget.disabled or widget.label.startswith(NOT_TOUCHED))
    ]
    kind, widget = dice.choice(widgets or [(None, None)])
    if kind == "button":
        widget.click()
    elif kind in ("toggle", "checkbox"):
        widget.set_value(not widget.value)
    elif kind == "slider" and isinstance(widget.value, int):
        widget.set_value(dice.randint(int(widget.min), min(6, int(widget.max))))
    elif kind == "multiselect" and widget.value:
        widget.unselect(dice.choice(widget.value))
    elif kind == "selectbox" and widget.options:
        widget.select_index(dice.randrange(min(8, len(widget.options))))
    elif kind == "number_input":
        widget.set_value(dice.choice([2, 5, 30]))
    elif kind == "text_input":
        widget.set_value(dice.choice(["", "12", "Regulars"]))
    elif kind and widget.label == "Metric":
        widget.set_value(dice.choice(["euclidean", "manhattan", "cosine"]))


def open_tabs(visitor, tabs):
    """For the next run. AppTest keeps none open by itself."""
    for key, title in tabs.items():
        visitor.app.session_state[key] = title


def make_a_choice(visitor, dice):
    """What takes several clicks, or a box that is ticked in a table."""
    session = visitor.session
    settings, column = session.settings, dice.choice(list(session.table.types))
    cell = str(next(iter(session.table.frame[column].dropna()), "0"))[:10]
    plan = settings.roll_up
    changes = [
        {"features": [*settings.features, column]},
        {"filters": [*settings.filters, (column, "is-not", cell)]},
        {"set_aside": [*settings.set_aside, dice.randrange(min(50, len(session.table.frame)))]},
        {"missing_codes": {column: [cell]}},
        {"edits": [*settings.edits, dice.choice([("merge", (1, 2)), ("split", (1,))])]},
        {"roll_up": replace(plan, days=dice.choice([90, 200]) if plan.date else None)}
        if plan
        else {"min_size": 5},
    ]
    actions = [
        lambda: session.change(**dice.choice(changes)),
        lambda: session.change(**dice.choice(changes)),
        lambda: session.write(1, dice.choice(["name", "action"]), f"Words {dice.randrange(99)}"),
        lambda: session.retype({dice.choice(list(session.source.types)): "text"}),
        session.analysis.pin,
    ]
    try:
        dice.choice(actions)()
    except InputError:  # A page shows this beside the widget.
        return


def result(analysis):
    """The clusters, the names, and the sentences on what was chosen, waits or was found."""
    resolution = analysis.resolution()
    sentences = [line.sentence for line in (*resolution.guessed, *resolution.waiting)]
    try:
        clustering = analysis.clustering()
    except InputError as error:
        return sentences, str(error)
    rows = clustering.rows
    sentences += [*sorted(clustering.warnings), *sorted(clustering.notes), *findings(clustering)]
    # Numbers are kept from one screen to the next, so they alone depend on the route.
    groups = rows["cluster"].factorize()[0].tolist()
    return sentences, groups, rows["cluster_name"].fillna("").tolist(), sorted(clustering.actions)


def screen(visitor):
    """The page and the sidebar's settings."""
    # How the chart is viewed is no choice, so Undo leaves it.
    visitor.open("cluster").widget("text_input", "Find a row").set_value("")
    for axes in (box for box in visitor.app.selectbox if box.label == "Axes"):
        axes.select_index(0)
    open_tabs(visitor, {"cluster tab": "Profiles"})
    text = visitor.run().text
    open_tabs(visitor, {"data tab": "Columns"})
    return visitor.session.settings, *text.splitlines(), *visitor.open("data").text.splitlines()


@pytest.mark.parametrize(("table", "seed"), [("flat", 1), ("log", 2), ("survey", 3)])
def test_no_walk_raises_and_only_the_choices_decide_the_screen(visitor, table, seed):
    dice = random.Random(seed)
    first = screen(visitor.upload(f"{table}.csv", FILES[table]))
    analysis, tabs = visitor.session.analysis, {}
    if table == "log":
        visitor.click("Cluster each")
    for _ in range(STEPS):
        dice.choice([touch_a_widget, touch_a_widget, make_a_choice])(visitor, dice)
        open_tabs(visitor, tabs)
        visitor.run()
        if dice.random() < 0.4:
            tabs = {key: dice.choice(titles) for key, titles in TABS.items()}
            open_tabs(visitor, tabs)
            visitor.open(dice.choice(PAGES))
        assert "Undo" in visitor.app.sidebar.button[0].label

    upload = analysis.readings.origin_under({})
    at_once = Analysis(upload, upload.read())
    at_once.choose(analysis.choices, "everything")
    assert result(at_once) == result(analysis)

    saved = saved_work.load(saved_work.save(analysis))
    reopened = Analysis(saved.upload, saved.upload.read())
    assert saved.choices == analysis.choices
    assert not reopened.resume(saved.choices, saved.model)
    assert result(reopened)[1:] == result(analysis)[1:]

    assert analysis.position > 2
    while analysis.position > 1:
        analysis.undo()
    assert screen(visitor.run().click("Undo: ")) == first
