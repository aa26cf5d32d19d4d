import io
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, read_table, suggest_settings
from kmeans_core.cli import main

ANSWERS = ("Never", "Some*", "=Often")
ODD = '{=HYPERLINK("x")}'


def survey(rows):
    random = np.random.default_rng(0)
    group = random.integers(0, 3, rows)

    def noisy(by):
        return group + random.normal(0, by, rows)

    return pd.DataFrame(
        {
            "spend": np.exp(1.5 * noisy(0.6)).round(2),
            "rating": (2 * noisy(0.6) + 1).round().clip(1, 5),
            ODD: np.array(ANSWERS)[noisy(0.6).round().clip(0, 2).astype(int)],
            "town": np.array(["Ås", "07", "New  York"])[noisy(0.7).round().astype(int) % 3],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta((300 * noisy(1)).round(), "D"),
            "member": noisy(1) > 1,
            "noise": random.normal(size=rows),
        }
    )


@pytest.fixture(scope="module")
def clustering():
    frame = survey(600)
    options = {"log": ["spend"], "cap": ["spend", "noise"], "orders": {ODD: ANSWERS}}
    frame.loc[0, "noise"] = 400
    return cluster_table(frame, Settings(tuple(frame), **options)).renamed({1: "=1+1"})


def test_it_picks_the_columns_that_carry_the_clusters():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(800, 8)), columns=list("abcdefgh"))
    frame[["c", "f"]] += 8 * random.integers(0, 2, (800, 2))
    frame["twin"] = frame.c + random.normal(0, 2, 800)
    clustering = cluster_table(frame, Settings(tuple(frame), k=4, scale="none"))
    tool = clustering.typing_tool()
    assert set(tool.features) == {"c", "f"}
    assert tool.curve.accuracy[1] < 0.6 < 0.98 < tool.accuracy == tool.curve.accuracy[2]
    assert tool.by_cluster.tested.tolist() == clustering.counts.tolist()
    assert tool.accuracy == pytest.approx(
        np.average(tool.by_cluster.recall, weights=clustering.counts)
    )
    assert (tool.assign(frame[["f", "c"]]).cluster == clustering.rows.cluster).mean() > 0.98


def test_its_accuracy_is_what_new_rows_get_even_when_it_overfits():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(4100, 150))).add_prefix("x")
    clustering = cluster_table(frame[:100], Settings(tuple(frame), k=2))
    tool = clustering.typing_tool(10)
    right = tool.assign(frame).cluster == clustering.model.assign(frame).cluster
    assert right[:100].mean() > 0.9
    assert tool.accuracy == pytest.approx(right[100:].mean(), abs=0.12)
    assert tool.accuracy < 0.8


def test_with_every_column_it_is_nearly_the_model(clustering):
    tool = clustering.typing_tool(7)
    assert tool.accuracy > 0.96
    assert tool.assign(clustering.table).cluster_name.iloc[5] == clustering.rows.cluster_name[5]


def test_bad_answers_get_a_note_and_a_few_blanks_a_cluster(clustering):
    tool, rows = clustering.typing_tool(7), clustering.table.frame[1:7].copy()
    rows.loc[1, "rating"], rows.loc[2, "town"], rows.loc[3, "spend"] = 2.5, "Oslo", 1e9
    rows.loc[4, "spend"] = rows.loc[5, ["spend", "rating", "town", "noise"]] = None
    placed = tool.assign(rows.assign(cluster="old"))
    assert placed.cluster.isna().tolist() == [True, True, True, False, True, False]
    assert placed.cluster_note[1] == "left out: “rating” must be a whole number from 1 to 5"
    assert "“town” must be one of" in placed.cluster_note[2]
    assert "“spend” must be a number from 0 to" in placed.cluster_note[3]
    assert placed.cluster_note.loc[4:5].tolist() == [
        "1 blank feature",
        "left out: 4 blank features",
    ]
    assert placed.cluster_previous[6] == "old"
    with pytest.raises(InputError, match="rating"):
        tool.assign(rows.drop(columns="rating"))


@pytest.mark.parametrize("n", [0, 8, 2.5, "3", True])
def test_a_number_of_columns_that_cannot_be_is_refused(clustering, n):
    with pytest.raises(InputError, match="from 1 to 7 columns"):
        clustering.typing_tool(n)


@pytest.mark.parametrize("rows", [2, 3, 11])
def test_the_smallest_tables_work_and_one_cluster_is_refused(rows):
    frame = pd.DataFrame({"a": np.arange(rows) ** 2 / 7, "b": np.arange(rows) % 2})
    assert 0 <= cluster_table(frame, Settings(("a", "b"), k=2)).typing_tool(1).accuracy <= 1
    with pytest.raises(InputError, match="k is 1"):
        cluster_table(frame, Settings(("a", "b"), k=1)).typing_tool(1)


@pytest.fixture(scope="module")
def coded():
    """Tick boxes of text and of numbers, and a rating with a missing code inside its range."""
    random = np.random.default_rng(0)
    kind = random.integers(0, 2, 300)
    ticked = (random.random((3, 300)) < 0.15 + 0.7 * kind).astype(bool)
    frame = pd.DataFrame(
        {
            "tea": np.where(ticked[0], "Tea", None),
            "milk": np.where(ticked[1], "Milk", None),
            "car": np.where(ticked[2], 1, -1),
            "trust": np.where(
                random.random(300) < 0.1, 3, 1 + 3 * kind + random.integers(0, 2, 300)
            ),
        }
    )
    boxes = [["tea", "milk"], ["car"]]
    settings = Settings(tuple(frame), k=2, tick_boxes=boxes, missing_codes={"trust": [3]})
    return cluster_table(frame, settings)


CODED = [["Tea", None, 1, 5], ["yes", "No", 1, 5], [None, None, -1, 1], ["no", "no", -1, 1]]


def test_tick_boxes_take_their_own_text_or_a_yes_and_a_no(coded):
    tool, names = coded.typing_tool(4), list(coded.table.types)
    placed = tool.assign(pd.DataFrame([*CODED, ["Coffee", None, 1, 5]], columns=names))
    assert placed.cluster_probability[0] == placed.cluster_probability[1]
    assert placed.cluster_probability[2] == placed.cluster_probability[3]
    assert placed.cluster[0] != placed.cluster[2]
    assert "“tea” must be “yes” or" in placed.cluster_note[4]
    assert {q.name: q.takes for q in tool.questions}["trust"] == "one of 1, 2, 4, 5"


def book_of(tool):
    tool.write(file := io.BytesIO())
    return openpyxl.load_workbook(file)


def test_users_text_stays_text_in_the_workbook(clustering):
    cells = [cell for sheet in book_of(clustering.typing_tool(7)) for row in sheet for cell in row]
    formulas = " ".join(cell.value for cell in cells if cell.data_type == "f")
    assert not any(text in formulas for text in ("HYPERLINK", "Often", "=1+1"))
    assert {ODD, "=Often", "=1+1"} <= {cell.value for cell in cells if cell.data_type == "s"}


def recalculated(book, folder):
    if not (office := shutil.which("soffice")):
        assert not os.environ.get("CI"), "CI must have LibreOffice"
        pytest.skip("no LibreOffice on PATH")
    book.save(folder / "typed.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, "typed.xlsx"], cwd=folder, check=True, capture_output=True)
    return openpyxl.load_workbook(folder / "out" / "typed.xlsx", data_only=True)


def enter(sheet, row, column, value):
    cell = sheet.cell(row, column, value)
    if isinstance(value, str):
        cell.data_type = "s"


@pytest.mark.slow
def test_the_workbook_gives_pythons_clusters_and_a_message_for_a_bad_answer(clustering, tmp_path):
    tool = clustering.typing_tool(7)
    rows = clustering.table.frame[list(tool.features)][:300]
    expected, typed = tool.assign(rows), rows.to_dict("records")
    for row in typed[:50]:  # as people type
        row["town"] = {"07": 7, "Ås": " åS "}.get(row["town"], "new york")
        row["rating"] = str(int(row["rating"]))
    faults = [
        *(("rating", value) for value in (6, 2.5, "4x")),
        *(("spend", value) for value in (-1, 1e9, "12 euros")),
        *((ODD, value) for value in ("*", "Sometimes")),
        ("joined", pd.Timestamp("1950-01-01")),
    ]
    book = book_of(tool)
    for row, answers in enumerate([*typed, *(typed[60] | {c: v} for c, v in faults)], 3):
        for column, value in enumerate(answers.values(), 2):
            enter(book["Many rows"], row, column, value)
    enter(book["Many rows"], 1003, 2, 1)
    for row, value in enumerate(typed[7].values(), 10):
        enter(book["One row"], row, 2, value)

    sheets = recalculated(book, tmp_path)
    results = list(sheets["Many rows"].iter_rows(3, 1002, 9, 12, values_only=True))
    clusters, names, chances, messages = zip(*results[:300], strict=True)
    assert list(clusters) == expected.cluster.tolist()
    assert list(names) == expected.cluster_name.tolist()
    assert chances == pytest.approx(expected.cluster_probability.tolist())
    assert not any(messages)
    for (column, _), result in zip(faults, results[300:], strict=False):
        assert not any(result[:3])
        assert result[3].startswith(f"“{column}” must be ")
    assert not any(map(any, results[300 + len(faults) :]))
    assert sheets["Many rows"]["A1"].value.startswith("Too many rows")
    assert tuple(sheets["One row"][f"B{row}"].value for row in range(4, 8)) == results[7]


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "message"), [(None, "Every answer"), (1e9, "must be")])
def test_one_row_gives_a_message_until_its_answers_are_sound(clustering, tmp_path, answer, message):
    book = book_of(clustering.typing_tool(2))
    book["One row"]["B10"] = answer
    sheet = recalculated(book, tmp_path)["One row"]
    assert not sheet["B4"].value
    assert message in sheet["B7"].value


@pytest.mark.slow
def test_the_workbook_reads_tick_boxes_as_python_does(coded, tmp_path):
    tool = coded.typing_tool(4)
    rows = pd.DataFrame(
        [*CODED, ["Tea", None, 1, 3]], columns=list(coded.table.types), dtype=object
    )
    book = book_of(tool)
    for row, answers in enumerate(rows[list(tool.features)].values, 3):
        for column, value in enumerate(answers, 2):
            enter(book["Many rows"], row, column, value)
    sheet = recalculated(book, tmp_path)["Many rows"]
    expected = tool.assign(rows.infer_objects()).cluster_probability.tolist()
    assert [sheet.cell(row, 8).value for row in range(3, 8)] == pytest.approx(expected)


@pytest.fixture(scope="module")
def written():
    """Percentages, durations, ranges that look like dates, and three kinds of no answer."""
    random = np.random.default_rng(0)
    kind = random.integers(0, 2, 300)

    def sometimes(other, values):
        return np.where(random.random(300) < 0.2, other, values)

    frame = {
        "share": sometimes("", [f"{x:.1f}%" for x in 10 + 60 * kind + 20 * random.random(300)]),
        "call": [f"0:{x}:05" for x in 10 + 30 * kind + random.integers(0, 9, 300)],
        "staff": sometimes("Don't know", np.array(["1-10", "11-50", "51+"])[2 * kind]),
        "trust": sometimes(99, 1 + 3 * kind + random.integers(0, 2, 300)),
    }
    options = {"orders": {"staff": ["1-10", "11-50", "51+"]}, "missing_codes": {"trust": [99]}}
    table = read_table(pd.DataFrame(frame).to_csv(index=False).encode())
    return cluster_table(table, Settings(tuple(frame), k=2, **options))


@pytest.mark.parametrize("asked", [["staff"], ["trust"], ["share", "staff", "trust"]])
def test_the_stated_accuracy_treats_every_kind_of_blank_as_assigning_does(written, asked):
    tool = written.typing_tool(len(asked), require=asked)
    right = tool.assign(written.table).cluster == written.rows.cluster
    had = right[written.rows.cluster.notna()].fillna(False).mean()
    assert tool.accuracy == pytest.approx(had, abs=0.01)
    assert had < 0.95


def test_a_question_can_be_required_or_ruled_out(clustering):
    best = clustering.typing_tool(1).features[0]
    tool = clustering.typing_tool(require=["noise"], exclude=[best])
    assert tool.features[0] == "noise"
    assert best not in tool.curve.added.tolist()
    chosen = {"typing_required": ["noise", "gone"], "typing_excluded": [best]}
    again = cluster_table(clustering.table, replace(clustering.settings, **chosen))
    assert again.typing_tool().features == tool.features
    for wrong, message in [
        ({"require": ["gone"]}, "features only"),
        ({"exclude": "noise"}, "both"),
    ]:
        with pytest.raises(InputError, match=message):
            again.typing_tool(**wrong)


def test_typed_rows_keep_their_cells_and_their_probability_is_no_feature(written, tmp_path):
    source, typed = tmp_path / "in.csv", tmp_path / "typed.csv"
    written.table.cells.to_pandas().to_csv(source, index=False)
    flags = ["-q", "-k", 2, "-o", tmp_path / "out.csv", "--typing-require", "call"]
    assert main(list(map(str, ["cluster", source, *flags, "--typing-rows", source, typed]))) == 0
    assert pd.read_csv(typed, dtype=str).iloc[:, :4].equals(pd.read_csv(source, dtype=str))
    assert "cluster_probability" not in suggest_settings(read_table(typed)).features


@pytest.mark.slow
def test_the_rows_sheet_of_our_own_workbook_can_be_pasted(written, tmp_path):
    tool = written.typing_tool(4)
    written.table.cells.to_pandas().to_csv(tmp_path / "in.csv", index=False)
    assert main(["cluster", str(tmp_path / "in.csv"), "-q", "-o", str(tmp_path / "o.xlsx")]) == 0
    heading, *rows = openpyxl.load_workbook(tmp_path / "o.xlsx")["Rows"].values
    book = book_of(tool)
    for row, cells in enumerate(rows, 3):
        for column, name in enumerate(tool.features, 2):
            enter(book["Many rows"], row, column, cells[heading.index(name)])
    assert book["One row"].cell(10 + tool.features.index("staff"), 2).number_format == "@"
    sheet = recalculated(book, tmp_path)["Many rows"]
    results = pd.DataFrame(sheet.iter_rows(3, 302, 6, 9, values_only=True)).replace("", None)
    expected = tool.assign(written.table)
    assert results[0].astype("Int64").tolist() == expected.cluster.tolist()
    np.testing.assert_allclose(results[2].astype(float), expected.cluster_probability)
    assert set(results[3].dropna()) == {"Too many blanks: it takes 2 of the 4 answers."}
