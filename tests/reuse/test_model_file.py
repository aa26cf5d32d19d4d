"""Saving and loading a model, and what the loader refuses."""

import contextlib
import json
import operator
from functools import reduce

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_core import InputError, Settings, cluster_table, load_model, read_table
from kmeans_core.clustering import restore
from kmeans_core.model.assignment import assign
from kmeans_core.plots.bars import shares_then_and_now

GONE = object()


def edited(model, *changes):
    """The model's file as format 2, which has no checksum, with the value at each path replaced."""
    document = json.loads(model.to_json()) | {"format": 2}
    for (*owner, key), value in changes:
        with contextlib.suppress(LookupError, TypeError):  # An earlier change took the place away.
            found = reduce(operator.getitem, owner, document)
            if value is GONE:
                del found[key]
            else:
                found[key] = value
    return json.dumps(document).encode()


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def test_a_model_comes_back_exactly(tuned, tmp_path):
    path = tmp_path / "model.json"
    tuned.model.save(path)
    assert load_model(path) == load_model(str(path)) == load_model(path.read_bytes()) == tuned.model
    assert load_model(path).to_json() == path.read_text("utf-8")


def test_it_reads_as_plain_json_with_one_centre_a_line(tuned):
    text = tuned.model.to_json()
    document = json.loads(text)
    assert (document["format"], document["names"][1]) == (3, 'Zürich\'s "best" 🙂')
    lines = [line.strip(" ,") for line in text.splitlines()]
    assert all(json.dumps(center) in lines for center in tuned.fit.centers.tolist())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_opens(tuned, encoding):
    assert load_model(tuned.model.to_json().replace("\n", "\r\n").encode(encoding)) == tuned.model


def test_it_holds_no_labels_and_no_rows(tuned):
    text = tuned.model.to_json()
    document = json.loads(text)
    assert "Person" not in text
    assert not {"start_rows", "set_aside"} & set(document["settings"])
    assert (len(document["start"]), len(document["steps"][1]["rows"]["by_all"]["digests"])) == (
        2,
        2,
    )
    values = [reduce(operator.getitem, path, document) for path in places(document)]
    cells = tuned.table.frame["age"].dropna()
    assert not set(cells[cells % 1 > 0]) & {v for v in values if isinstance(v, float)}


def test_it_does_not_grow_with_the_table_or_name_its_file(customers):
    def saved(rows):
        table = read_table(customers(rows).to_csv(index=False).encode(), name="secret.csv")
        return cluster_table(table, Settings(["age", "plan"], search=False)).model.to_json()

    few, many = saved(30), saved(2000)
    assert len(list(places(json.loads(few)))) == len(list(places(json.loads(many))))
    assert "secret" not in few


@pytest.mark.parametrize(
    "data", [b"", b"x,y\n1,2\n", b"[]", b'{"format": 1}', b"\x80\x04\x95", b"[" * 100_000]
)
def test_other_files_are_no_models(data):
    with pytest.raises(InputError, match="not a model file"):
        load_model(data)


def test_a_file_cut_short_is_damaged(tuned):
    with pytest.raises(InputError, match="damaged: it is cut short"):
        load_model(tuned.model.to_json().encode()[:900])


@pytest.mark.parametrize(
    ("path", "named"),
    [(["settings", "colour"], "settings.colour"), (["steps", -1, "step"], "the step “red”")],
)
def test_a_setting_or_step_of_a_later_release_asks_for_an_upgrade(tuned, path, named):
    with pytest.raises(InputError, match=f"{named}, from a newer release.*upgrade"):
        load_model(edited(tuned.model, (path, "red")))


def test_a_newer_format_asks_for_an_upgrade_whatever_it_holds(tuned):
    with pytest.raises(InputError, match=r"format 99, from a newer release.*upgrade"):
        load_model(edited(tuned.model, (["format"], 99), (["centers"], GONE)))


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        (["format"], "1", "which format"),
        (["centers"], GONE, "centers"),
        (["centers", 0], GONE, "4 centres"),
        (["centers", 1, 0], GONE, "4 centres"),
        (["centers", 1, 0], float("nan"), "centers.1.0"),
        (["centers", 1, 0], "0.5", "centers.1.0"),
        (["names", 0], GONE, "names and figures of 4"),
        (["settings", "metric"], "chebyshev", "settings.metric"),
        (["settings", "metric"], GONE, "settings.metric is missing"),
        (["settings", "weight"], "", "not among its columns"),
        (["settings", "k"], 501, "limit of 500"),
        (["steps", -1, "units", "age", "offset"], GONE, "units.age.offset is missing"),
        (["steps", -1, "units", "age", "divisor"], 0, "divide by zero"),
        (["steps", 3], GONE, "4 centres"),
        (["steps", 4], GONE, "“log” step is missing"),
        (["training", "counts", 0], -1, "do not add up"),
    ],
)
def test_damage_is_named(tuned, path, value, fault):
    with pytest.raises(InputError, match=f"is damaged: .*{fault}"):
        load_model(edited(tuned.model, (path, value)))


@pytest.fixture(scope="module")
def every_step(customers):
    options = {"log": ["spend"], "cap": ["age"], "center_rows": ["age", "visits"], "set_aside": [1]}
    options |= {"filters": [("age", "above", 20)], "missing_codes": {"visits": [0]}}
    settings = Settings(["age", "spend", "visits", "plan"], metric="mahalanobis", **options)
    return cluster_table(customers(), settings).model


def test_a_file_without_any_one_step_is_refused(every_step):
    document = json.loads(every_step.to_json())
    assert len(document["steps"]) == 11
    for step in document["steps"]:
        damaged = document | {"steps": [other for other in document["steps"] if other != step]}
        # Where nothing is far out there is no cap, so only the checksum can miss one.
        for version in (3,) if step["step"] in ("cap", "set_aside") else (2, 3):
            with pytest.raises(InputError, match="damaged"):
                load_model(json.dumps(damaged | {"format": version}).encode())


def test_names_may_be_changed_in_an_editor_but_no_figure(every_step):
    document = json.loads(every_step.to_json()) | {"names": ["a", "b", "c"]}
    assert load_model(json.dumps(document, sort_keys=True).encode()).names == ("a", "b", "c")
    document["centers"][0][0] += 1e-9
    with pytest.raises(InputError, match="changed since it was saved"):
        load_model(json.dumps(document).encode())


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(InputError, match="could not be read"):
            load_model(path)
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        load_model(tmp_path / "large.json")


ODD = [GONE, None, True, 0, -1, 2**70, 10**400, 5e-324, 1e150, -1e308, "", "\0", "\ud800", [], {}]
WORDS = ["age", "town", "person", "text", "date", "boolean", "category", "cosine", "drop", ","]
VALUES = st.sampled_from(ODD + WORDS) | st.recursive(
    st.floats() | st.integers() | st.text(max_size=3) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


def use(data, table):
    """Whatever loads must also work, or be refused."""
    try:
        model = load_model(data)
    except InputError:
        return
    assert load_model(model.to_json().encode()) == model
    for action in (
        lambda: shares_then_and_now(assign(model, table)),
        lambda: restore(model, table).model,
        lambda: model.to_sql("t", "sqlite"),
    ):
        with contextlib.suppress(InputError):
            action()


@settings(max_examples=250)
@given(st.data())
def test_only_refusals_get_out_when_values_are_changed(tuned, data):
    paths = st.sampled_from(list(places(json.loads(tuned.model.to_json()))))
    changes = data.draw(st.lists(st.tuples(paths, VALUES), min_size=1, max_size=2))
    use(edited(tuned.model, *changes), tuned.table)


@settings(max_examples=150)
@given(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4))
def test_only_refusals_get_out_when_bytes_are_changed(tuned, share, cut, inserted):
    data = tuned.model.to_json().encode()
    at = int(share * len(data))
    use(data[:at] + inserted + data[at + cut :], tuned.table)


def test_a_frame_of_numbered_columns_can_be_saved():
    frame = pd.DataFrame([[0, 1], [0, 2], [9, 9]])
    model = load_model(cluster_table(frame, Settings([0, 1], k=2)).model.to_json().encode())
    assert model.assign(frame)["cluster"].tolist() == [1, 1, 2]
