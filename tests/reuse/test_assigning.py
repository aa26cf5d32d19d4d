"""New rows under a model: their columns, their blanks, and how they compare with the old."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, read_table, suggest_settings
from kmeans_core.model.model import BLOCK_CELLS
from tests.cli.running import run_assign

ADDED_COLUMNS = ["cluster", "cluster_name", "cluster_distance"]
ADDED_COLUMNS += ["cluster_second", "cluster_margin", "cluster_note"]
FAR_NOTE = "farther from its centre than any training row"
CALM, DRIFTED = "\nNo sign of drift", "The data has drifted"
FEATURES = ["age", "spend", "visits", "town", "plan", "member", "returns", "joined"]
# The centres are (1, 0) and (11, 10), and the farthest row of each is 1 away.
PLANE = pd.DataFrame({"Body mass": [0, 1, 2, 10, 12], "age": [0, 0, 0, 10, 10]})


def model_of(table, k=2, **options):
    names = list(getattr(table, "types", table))
    return cluster_table(table, Settings(**{"features": names, "k": k} | options)).model


def clusters(model, table):
    return model.assign(table)["cluster"].fillna(0).tolist()


@pytest.fixture(scope="module")
def plane():
    return model_of(PLANE, scale="none")


@pytest.fixture(scope="module")
def trained(customers):
    return model_of(customers(1500), 3, features=FEATURES, search=False)


def test_rows_worked_out_on_paper(plane):
    frame = pd.DataFrame({"Body mass": [1, 8, 6, None, None], "age": [1, 6, 5, 9.5, None]})
    rows = plane.assign(frame)
    assert rows["cluster"].fillna(0).tolist() == [1, 2, 1, 2, 0]
    assert rows["cluster_second"].fillna(0).tolist() == [2, 1, 2, 1, 0]
    np.testing.assert_allclose(rows["cluster_distance"], [1, 5, 50**0.5, 0.5, np.nan])
    np.testing.assert_allclose(rows["cluster_margin"], [181**0.5 - 1, 85**0.5 - 5, 0, 9, np.nan])
    assert rows["cluster_note"].fillna("").tolist() == [
        "",
        FAR_NOTE,
        FAR_NOTE,
        "1 blank feature",
        "left out: more than half of the features are blank",
    ]
    run = run_assign(plane, frame)
    assert "4 of 5 rows placed in 2 clusters." in run.lines
    assert "Blank cells: 2 in “Body mass”, 1 in “age”." in run.lines
    assert "at least 20" in run.said


def test_columns_match_in_any_order_case_and_padding(plane):
    frame = pd.DataFrame({"id": [7, 8], " AGE": [9, 1], "body  mass ": [9, 1]}, index=["a", "b"])
    before = frame.copy()
    rows = plane.assign(frame)
    assert list(rows) == [*frame, *ADDED_COLUMNS]
    assert rows["cluster"].to_dict() == {"a": 2, "b": 1}
    pd.testing.assert_frame_equal(frame, before)


def test_an_exact_name_wins_and_two_near_ones_are_refused(plane):
    assert clusters(plane, pd.DataFrame({"AGE": [99], "age": [0], "Body mass": [0]})) == [1]
    with pytest.raises(InputError, match="Both “AGE” and “Age” could be “age”"):
        plane.assign(pd.DataFrame({"AGE": [0], "Age": [0], "Body mass": [0]}))


def test_missing_features_are_named_and_labels_and_weights_are_not_needed(tuned):
    frame = tuned.table.frame[FEATURES]
    aside = list(tuned.settings.set_aside)  # Features alone do not tell which rows they were.
    expected = tuned.rows["cluster"].drop(aside).fillna(0).tolist()
    assert clusters(tuned.model, frame.drop(aside)) == expected
    assert all(clusters(tuned.model, frame.loc[aside]))
    with pytest.raises(InputError, match="needs “age”, “town”, which the table does not have"):
        tuned.model.assign(frame.drop(columns=["age", "town"]))


def test_last_months_result_can_be_assigned_again(plane):
    rows = plane.assign(plane.assign(PLANE))
    assert rows["cluster_previous"].tolist() == rows["cluster"].tolist() == [1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("01\n01\nA1", "01\n01", [1, 1]),  # codes that now look like numbers
        ("1,5\n2,5\n1.200,5", "1.200\n2", [2, 1]),  # a thousands mark that could be a decimal one
        ("1,5\n2,5\n1.200,5", "1.25\n1200.5", [1, 2]),  # a file that proves its own mark
        ("13/01/2024\n14/01/2024\n20/11/2024", "12/01/2024\n01/12/2024", [1, 2]),
        ("01/13/2024\n01/14/2024\n11/20/2024", "12/01/2024\n01/12/2024", [2, 1]),
        ("1\n2\n90", "sick\naway\n80", [0, 0, 2]),  # numbers that now look like text
        ("1\n2\n90", "\n", [0, 0]),
    ],
)
def test_columns_are_typed_as_the_model_stored_them(old, new, expected):
    def table(cells):
        lines = [f"row {number}\t{cell}" for number, cell in enumerate(cells.split("\n"))]
        return read_table("\n".join(["name\tx", *lines]).encode(), header_row=1)

    assert clusters(model_of(table(old), features=["x"]), table(new)) == expected


def test_unreadable_cells_are_named(plane):
    run = run_assign(plane, "Body mass,age\nheavy,1\nlight,2\n3,4\n")
    assert "“Body mass” has 2 cells that cannot be read as a number" in run.warnings[0]


def test_an_unseen_value_is_passed_over_or_joins_the_rare_ones():
    new = pd.DataFrame({"town": ["Cork", "cork", " OSLO", "Bath"]})
    common = ["Oslo"] * 200 + ["Rome"] * 100
    blank = model_of(pd.DataFrame({"town": common}))
    assert clusters(blank, new) == [0, 0, 1, 0]
    assert run_assign(blank, new).warnings == [
        "“town”: 3 rows with a value that is new to the model (“Bath”, “Cork”), "
        "placed by the other features, if enough are left.",
    ]
    pooled = model_of(pd.DataFrame({"town": [*common, "Bath", "Ely"]}), 3)
    assert clusters(pooled, new) == [3, 3, 1, 3]
    warnings = run_assign(pooled, new).warnings
    assert "2 rows with a value that is new to the model (“Cork”)" in warnings[0]


def test_no_rows_and_no_usable_rows(plane):
    assert list(plane.assign(PLANE[:0])) == [*PLANE, *ADDED_COLUMNS]
    blank = (PLANE * np.nan).assign(name=list("abcde"))
    assert "0 of 5 rows placed in 2 clusters." in run_assign(plane, blank).lines


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_an_absurd_cell_makes_its_own_row_far_and_no_other(metric):
    model = model_of(PLANE / 100, metric=metric)
    frame = pd.DataFrame({"Body mass": [1.7e308, 1e200, *[0.11] * 30], "age": 0.1})
    run = run_assign(model, frame, "-o", "o.parquet")
    rows = pd.read_parquet(io.BytesIO(run.files["o.parquet"]))
    assert np.flatnonzero(rows["cluster_note"] == FAR_NOTE).tolist() == [0, 1]
    assert rows["cluster_distance"][0] >= rows["cluster_distance"][1]
    assert set(rows["cluster"][2:]) == {2}


def test_a_table_of_several_blocks_is_placed_like_its_parts(trained, customers):
    frame = customers(seed=3)
    copies = frame.iloc[np.tile(np.arange(len(frame)), 400)]
    assert len(copies) * len(trained.centers[0]) > BLOCK_CELLS
    pd.testing.assert_frame_equal(trained.assign(copies), trained.assign(frame).loc[copies.index])


def test_no_training_row_is_far(trained, customers):
    run = run_assign(trained, customers(1500))
    assert FAR_NOTE.encode() not in run.printed
    assert CALM in run.said
    fit = cluster_table(customers(1500), trained.settings)
    for number, (name, rows) in enumerate(zip(fit.names, fit.counts, strict=True), 1):
        line = rf"{number} · {re.escape(name)}: {rows} rows \((\d+%), against \1 in training\)"
        assert re.search(line, run.said)


@pytest.mark.parametrize("rows", [25, 300, 5000])
def test_rows_from_the_same_source_raise_no_alarm(trained, customers, rows):
    for seed in range(1, 9):
        assert CALM in run_assign(trained, customers(rows, seed)).said


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        (lambda frame: frame.assign(age=frame["age"] + 8), r"“age” averaged 4\d.*, now (49|50)"),
        (lambda frame: frame.assign(spend=frame["spend"] * 100), "far from their centre"),
        (lambda frame: frame[frame["age"] < 35], r"cluster “.*” held \d+% of the rows, and now"),
        (lambda frame: frame.assign(plan="plus"), r"“plan” was “\w+” in \d+% of rows, now"),
        (lambda frame: frame.assign(visits=np.nan), r"“visits” was blank in 1\d% .*now 100%"),
        (
            lambda frame: frame.assign(joined=frame["joined"] + pd.Timedelta(days=365)),
            r"“joined” averaged 2022-\d\d-\d\d, now 2023-",
        ),
    ],
)
def test_drift_is_told_with_its_figures(trained, customers, change, sign):
    warning = run_assign(trained, change(customers(600, seed=1))).warnings[-1]
    assert warning.startswith(DRIFTED)
    assert any(re.search(sign, sentence) for sentence in warning.split(". ")), warning


def test_a_few_blanks_where_there_were_none_are_no_drift(customers):
    model = model_of(customers(3000, blanks=0), features=["age", "visits"], search=False)
    assert CALM in run_assign(model, customers(3000, seed=1, blanks=0.02)).said


@pytest.mark.parametrize("seed", range(5))
def test_a_model_of_few_rows_and_many_features_raises_no_alarm(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(1030, 50))).add_prefix("x")
    assert CALM in run_assign(model_of(frame[:30], 6, search=False), frame[30:]).said


def test_after_a_roll_up_more_ids_without_a_cluster_are_a_sign_of_drift():
    amounts = np.random.default_rng(0).uniform(1, 9, 2000).round(2)
    log = pd.DataFrame({"customer": np.arange(2000) // 20, "amount": amounts})
    model = cluster_table(log, suggest_settings(log, per="customer", k=2)).model
    refunded = log.assign(amount=amounts * np.where(log["customer"] < 40, -1, 1))
    assert CALM in run_assign(model, log).said
    assert "made. 40% of the rows get no cluster, against 0%" in run_assign(model, refunded).said
