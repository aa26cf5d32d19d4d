"""The SQL gives each row the model's own cluster, on every database."""

import json
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlglot

from kmeans_core import InputError, Settings, cluster_table, load_model

AWKWARD = ["it's", 'a "b"', "back\\slash\\", "`tick`", "x'); --", "${java:version}", "/* ? :a %s"]


def numbers(rows):
    return rows["cluster"].fillna(0).tolist()


def model_of(frame, **options):
    return cluster_table(frame, Settings(list(frame), search=False, **options)).model


def one_cluster_a_level(levels):
    model = model_of(pd.DataFrame({"level": levels}), k=len(levels))
    assert sorted(numbers(model.assign(pd.DataFrame({"level": levels})))) == [
        *range(1, len(levels) + 1)
    ]
    return model


def test_whole_numbers_are_not_divided_as_whole_numbers(database):
    frame = pd.DataFrame({"n": [0, 1, 2, 3, 4, 2**60]})
    model = model_of(frame[:5], k=5, scale="minmax")
    assert database.clusters(model, frame) == numbers(model.assign(frame))


def test_nan_and_infinity_are_blank(database):
    model = model_of(pd.DataFrame({"x": [0.0, 9.0], "y": [0.0, 9.0]}), k=2, log=["x"])
    odd = [np.nan, np.inf, -np.inf]
    frame = pd.DataFrame({"x": odd * 3, "y": [0.0] * 3 + [9.0] * 3 + odd})
    assert database.clusters(model, frame) == [1] * 3 + [2] * 3 + [0] * 3


def test_letter_case_and_padding_make_no_new_level(database):
    levels = ["Zürich", "zurich", "ΟΔΟΣ", "Съешь же ещё этих мягких французских булок", "İzmir"]
    levels += ["izmir", "Straße", "é[*]?", "北京", "two  spaces", "line\nbreak", "5 \u212a", "🙂"]
    model = one_cluster_a_level(levels)
    spellings = [str, str.lower, str.upper, str.title, " \t{}\u00a0\r\n\u3000".format]
    written = [spell(level) for level in levels for spell in spellings]
    frame = pd.DataFrame({"level": [*written, "éx", "é[x]y", "", "  ", None]})
    expected = numbers(model.assign(frame))
    assert expected.count(0) == 6  # the last five, and STRASSE
    assert database.clusters(model, frame) == expected


def test_quotes_and_backslashes_are_safe_everywhere(database):
    names = [name for name in AWKWARD if "${" not in name] + ["a.b", "line\nbreak", "名"]
    frame = pd.DataFrame(dict.fromkeys(names, AWKWARD))
    model = model_of(frame, k=len(AWKWARD))
    found = database.select(model, frame, 'it\'s "a" `table`; --')
    assert list(found) == [*names, "cluster"]
    assert found["cluster"].tolist() == numbers(model.assign(frame))


@pytest.mark.parametrize("name", ["kmeans_centers", "input_row", "kmeans_center"])
def test_no_name_collides_with_the_querys_own(database, name):
    own = ["cell", "prepared", "center", "cost", "costs", "number", "lowest", "tie_limit", "f1"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 11)))
    frame.columns = [*own, "input_row", "_x"]
    model = model_of(frame)
    assert database.clusters(model, frame, name) == numbers(model.assign(frame))


def test_an_input_column_named_cluster_is_kept(database):
    frame = pd.DataFrame({"Cluster": [5, 5, 9], "x": [1.0, 1.0, 8.0]})
    found = database.select(model_of(frame, k=2), frame)
    assert found.to_dict("list") == {
        "Cluster_previous": [5, 5, 9],
        "x": [1.0, 1.0, 8.0],
        "cluster": [1, 1, 2],
    }


def test_the_tables_own_columns_can_be_given(database):
    model = model_of(pd.DataFrame({"Body mass": [1.0, 1.0, 8.0]}), k=2)
    frame = pd.DataFrame({"cluster": ["old"], "body  MASS ": [7.0]})
    found = database.select(model, frame, columns=list(frame))
    assert found.to_dict("list") == {
        "cluster_previous": ["old"],
        "body  MASS ": [7],
        "cluster": [2],
    }


@pytest.mark.parametrize("written", [[1, 0], ["TRUE", " false"], ["Yes", "no"], [1.0, 0.0]])
def test_booleans_may_be_stored_in_other_ways(database, written):
    model = model_of(pd.DataFrame({"member": [True, True, False]}), k=2)
    assert database.clusters(model, pd.DataFrame({"member": written})) == [1, 2]


def test_dates_count_to_the_millisecond_and_before_1970(database):
    times = pd.Timestamp("1969-12-31 23:59:59.995") + pd.to_timedelta(range(11), "ms")
    frame = pd.DataFrame({"time": times})
    model = model_of(frame[::2], k=6)
    assert database.clusters(model, frame) == numbers(model.assign(frame))


@pytest.mark.parametrize(
    ("metric", "k", "measures", "categories"),
    [("manhattan", 2, 1005, 0), ("euclidean", 500, 3, 1), ("cosine", 3, 0, 40)],
)
def test_large_models_stay_within_the_databases_limits(database, metric, k, measures, categories):
    random = np.random.default_rng(0)
    rows = 600 if categories else 6
    columns = {f"m{i}": random.normal(size=rows) for i in range(measures)}
    columns |= {f"c{i}": random.permutation(rows) % 48 for i in range(categories)}
    frame = pd.DataFrame(columns).astype({f"c{i}": "str" for i in range(categories)})
    model = model_of(frame, k=k, metric=metric, max_iter=2, init="random")
    frame = frame[:6].copy()
    assert database.clusters(model, frame) == numbers(model.assign(frame))


def test_size_limited_rows_get_their_clusters(database, customers, tuned):
    frame = customers()
    limited = cluster_table(frame, replace(tuned.settings, set_aside=(), min_size=0.23))
    assert min(limited.model.offsets) < 0
    assert database.clusters(limited.model, frame) == numbers(limited.rows)


def test_an_older_model_knows_its_total_by_its_figures(database):
    frame = pd.DataFrame({"x": [1.0, 9.0, 10.0, 10.0], "y": [2.0, 8.0, 8.0, None]})
    stored = json.loads(model_of(frame[:2], k=2).to_json()) | {"format": 2}
    stored["steps"][0]["figures"] = [
        {"column": name, "type": stored["features"][name], "values": [value]}
        for name, value in (("x", 10), ("y", 0))
    ]
    assert database.clusters(load_model(json.dumps(stored).encode()), frame) == [1, 2, 2, 0]


def test_a_row_set_aside_is_known_when_its_blank_is_stored_as_nan(database):
    frame = pd.DataFrame({"x": [1.0, 2.0, 9.0, 10.0], "y": [2.0, 1.0, 8.0, np.nan]})
    assert database.clusters(model_of(frame, k=2, set_aside=[3]), frame) == [1, 1, 2, 0]


def test_the_query_holds_each_number_of_a_centre_once():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 20))).add_prefix("x")
    few, many = (model_of(frame, k=k).to_sql("t", "postgres") for k in (10, 110))
    assert (len(many) - len(few)) / (100 * 20) < 40


def test_sqlite_takes_text_that_is_no_number_for_a_blank():
    model = model_of(pd.DataFrame({"x": [0.0, 0.0, 9.0]}), k=2)
    connection = sqlite3.connect(":memory:")
    pd.DataFrame({"x": ["8.5", "0", "", "n/a"]}).to_sql("t", connection, index=False)
    found = connection.execute(model.to_sql("main.t", "sqlite")).fetchall()
    connection.close()
    assert [cluster for _, cluster in found] == [2, 1, None, None]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark", "PostgreSQL"])
def test_the_query_is_one_select_that_owns_up_to_rows_set_aside(customers, dialect):
    settings = Settings(["age", "town", "joined"], search=False)
    plain, aside = (
        cluster_table(customers(), chosen).model.to_sql(["a.b", "c"], dialect)
        for chosen in (settings, replace(settings, set_aside=[3]))
    )
    (query,) = sqlglot.parse(plain, read=dialect.lower().removesuffix("ql"))
    assert isinstance(query, sqlglot.exp.Select)
    assert [part.name for part in query.args["from_"].this.parts] == ["a.b", "c"]
    assert "set aside" in aside
    assert "set aside" not in plain


def test_refusals_name_the_fault():
    model = model_of(pd.DataFrame({"x": [0.0, 9.0]}), k=2)
    with pytest.raises(InputError, match=r"“oracle”.*duckdb, sqlite, postgres, spark"):
        model.to_sql("t", "oracle")
    for name in ("", "a..b", "a.b.c.d"):
        with pytest.raises(InputError, match="not a table's name"):
            model.to_sql(name, "duckdb")
    with pytest.raises(InputError, match="needs “x”"):
        model.to_sql("t", "duckdb", columns=["y"])


@pytest.mark.parametrize(
    ("levels", "stored"),
    [
        (["Yes", "No"], [True, False]),
        (["Y", "N"], [1, 0]),
        (["07", "12", "300"], [7, 12, 300]),
        (["1.0", "2.0"], [1, 2]),
        (["1", "2"], [1.0, 2.0]),
    ],
)
def test_a_category_stored_as_another_type_keeps_its_cluster(database, levels, stored):
    model, frame = one_cluster_a_level(levels), pd.DataFrame({"level": stored})
    expected = numbers(model.assign(pd.DataFrame({"level": levels})))
    assert numbers(model.assign(frame)) == database.clusters(model, frame) == expected
