"""Every release opens the model files of every earlier one.

formats/N holds files as format N wrote them. Never edit or regenerate one: a new format gets a
new folder. NAME.json was made from NAME-input.csv or else customers.csv, which are generated, and
NAME.csv has the clusters.
"""

import json
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.model.model_file import Document
from kmeans_core.preprocessing.records import plain
from kmeans_core.preprocessing.step import STEPS

FORMATS = Path(__file__).parent / "formats"


def stored(folders):
    files = sorted(FORMATS.glob(f"{folders}/*.json"))
    assert files
    return pytest.mark.parametrize("file", files, ids=lambda f: f"{f.parent.name}/{f.stem}")


def shapes(hint):
    """Each path to a plain value under a type, what the value may be, and its default if any."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        return {
            f".{f.name}{default(f)}{rest}" for f in fields(hint) for rest in shapes(hints[f.name])
        }
    if origin in (Union, UnionType):
        return set().union(*map(shapes, arguments))
    if origin is dict or (origin is tuple and arguments[-1] is ...):
        return {f"[]{rest}" for rest in shapes(arguments[origin is dict])}
    if origin is tuple:
        return {f"[{at}]{rest}" for at, item in enumerate(arguments) for rest in shapes(item)}
    return {f": {value!r}" for value in arguments} if origin is Literal else {f": {hint.__name__}"}


def default(field):
    value = field.default if field.default_factory is MISSING else field.default_factory()
    return "" if value is MISSING else f"(={plain(value)!r})"


def current_fields():
    return shapes(Document) | {kind + rest for kind, step in STEPS.items() for rest in shapes(step)}


@pytest.mark.parametrize(
    "file", sorted(FORMATS.glob("[2-9]/fields.txt")), ids=lambda f: f.parent.name
)
def test_every_field_choice_and_default_since_the_last_migration_stands(file):
    pinned = set(file.read_text("utf-8").splitlines())
    assert not pinned - current_fields(), "a new format: raise FORMAT, and migrate the older ones"


@stored("[2-9]")
def test_a_model_is_written_as_it_was_but_for_its_format_and_checksum(file):
    written, was = json.loads(load_model(file).to_json()), json.loads(file.read_bytes())
    assert written == {"checksum": written["checksum"]} | was | {"format": written["format"]}


@pytest.mark.parametrize("lost", ["preparation", "training", "centers"])
def test_a_damaged_file_of_format_1_is_refused(lost):
    document = json.loads((FORMATS / "1" / "mixed.json").read_bytes())
    for damaged in (document | {lost: 3}, {k: v for k, v in document.items() if k != lost}):
        with pytest.raises(InputError, match="damaged"):
            load_model(json.dumps(damaged).encode())


@stored("*")
def test_a_stored_model_assigns_and_restores_as_it_did(file):
    rows_file = file.with_name(f"{file.stem}-input.csv")
    model = load_model(file)
    table = read_table(rows_file if rows_file.exists() else file.with_name("customers.csv"))
    expected = pd.read_csv(file.with_suffix(".csv"), dtype={"cluster": "Int64"})
    for rows in (model.assign(table), restore(model, table).rows):
        assert rows["cluster"].tolist() == expected["cluster"].tolist()
        np.testing.assert_allclose(rows["cluster_distance"], expected["cluster_distance"], 1e-6)


def test_format_1_brings_back_the_analysts_choices():
    table = read_table(FORMATS / "1" / "customers.csv")
    mixed, given = (
        restore(load_model(FORMATS / "1" / f"{name}.json"), table)
        for name in ("mixed", "given-centres")
    )
    assert mixed.given_names[1] == 'Zürich\'s "best" 🙂'
    s = mixed.settings
    assert (s.k, s.init, s.metric, s.seed, s.scale) == (4, "farthest", "manhattan", 7, "robust")
    assert (s.labels, s.weight, s.log) == (("person",), "households", ("spend",))
    assert (s.importance, s.orders[0][1][-1]) == ((("town", 2),), "Always")
    assert (s.start_rows, s.set_aside) == ((5, 9), (2, 7, 12))
    s = given.settings
    assert (s.init, s.center, s.missing) == (((30, 10, 2), (50, 200, 8)), "median", "drop")
    assert (s.search, s.max_iter, s.tol) == (False, 50, 1e-3)


def test_format_3_brings_back_merges_splits_and_the_analysts_words():
    table = read_table(FORMATS / "3" / "customers.csv")
    edited = restore(load_model(FORMATS / "3" / "edited.json"), table)
    s = edited.settings
    assert s.edits == (("merge", (1, 3)), ("split", (1,)), ("split", (2,)))
    assert (s.k, edited.k, s.set_aside, s.ignore) == (4, 5, (4, 9), ("plan",))
    assert (s.title, edited.row_name, s.typing_required) == (
        "Who shops here",
        "shoppers",
        ("spend",),
    )
    assert (edited.descriptions[0], edited.actions[1]) == ("Come weekly.", "Call them.")


def test_every_step_is_in_a_stored_model():
    models = map(load_model, FORMATS.glob("*/*.json"))
    assert {step.kind for model in models for step in model.pipeline.steps} == set(STEPS)
