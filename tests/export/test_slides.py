"""The deck, and what it shares with the report and the workbook."""

import io
import re
import runpy
import shlex
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pptx
import pytest

from kmeans_core import InputError, Settings, cluster_table, read_table
from kmeans_core.cli import main
from tests.export.files import saved_report, saved_slides, saved_workbook

LONG = "高价值且对价格不敏感的长期忠诚会员 who compare every price on their phones "


@pytest.fixture(scope="module")
def shoppers():
    random, group = np.random.default_rng(0), np.repeat([0, 1], [120, 80])
    frame = pd.DataFrame({"vis_n": group * 9 + random.normal(9, 1, 200)})
    frame["basket"] = random.normal(40, 2, 200) - group * 20
    frame["gender"] = np.where(random.random(200) < 0.2 + 0.6 * group, "F", "M")
    frame["spend"] = 10.5 + group * 50
    frame["secret"] = np.where(group, "hush", "shh")
    settings = Settings(
        ["vis_n", "basket"],
        ["gender", "secret"],
        k=2,
        log=["vis_n"],
        amounts=["spend"],
        ignore=["secret"],
        titles={"vis_n": "Visits a year", "secret": "Hushed"},
        title="Who shops here",
        row_name="shoppers",
    )
    named = cluster_table(frame, settings).renamed({1: "Casuals", 2: "Regulars"})
    return named.described({2: "Come every week."}, actions={2: "Offer them the club."})


def opened(clustering):
    return pptx.Presentation(io.BytesIO(saved_slides(clustering)))


def slide_words(clustering):
    with zipfile.ZipFile(io.BytesIO(saved_slides(clustering))) as deck:
        parts = (name for name in deck.namelist() if re.match(r"ppt/(slides|charts)/\w+\.", name))
        return re.sub("<.*?>", "", "".join(deck.read(name).decode() for name in parts))


def report_words(clustering):
    return re.sub("<.*?>", "", saved_report(clustering).decode().split("<script>")[0])


def workbook_words(clustering):
    book = openpyxl.load_workbook(io.BytesIO(saved_workbook(clustering)))
    return str([list(sheet.values) for sheet in book if sheet.title != "Rows"])


@pytest.mark.parametrize("words_of", [slide_words, report_words, workbook_words])
def test_each_file_says_the_same_in_the_analysts_words(shoppers, words_of):
    words = words_of(shoppers)
    expected = ["Who shops here", "200 shoppers in 2 segments", "Come every week.", "Visits a year"]
    expected += ["Offer them the club.", "“Regulars” is 40% of the shoppers and 79% of spend"]
    for text in (*expected, "Gender: F", shoppers.review.line.removesuffix(".")):
        assert text.lower() in words.lower()
    assert not re.search("(?i)secret|hush", words)
    assert "vis_n" not in words or words_of is workbook_words


@pytest.mark.parametrize("words_of", [slide_words, report_words, workbook_words])
def test_an_ignored_weight_or_filter_is_owned_up_to_but_not_named(shoppers, words_of):
    frame = shoppers.source.frame.assign(hidden=np.arange(200) % 4 + 1)
    options = {"weight": "hidden", "filters": [("hidden", "below", 4)], "ignore": ["hidden"]}
    words = words_of(cluster_table(frame, Settings(["basket"], k=2, **options)))
    assert "50 rows left out: filtered, as an ignored column must meet a condition" in words
    assert "“hidden”" not in words.split("Data row")[0] + words.split("How the segments")[-1]


@pytest.mark.parametrize("words_of", [slide_words, report_words])
def test_neither_an_ignored_filters_value_nor_an_ignored_divisor_shows(shoppers, words_of):
    frame = shoppers.source.frame.assign(hidden=np.arange(200) % 4 + 1)
    options = {"filters": [("secret", "is", ["hush"])], "divide_by": {"basket": "hidden"}}
    settings = Settings(["basket", "vis_n"], k=2, ignore=["secret", "hidden"], **options)
    words = words_of(cluster_table(frame, settings))
    assert "basket per unit" in words.lower()
    assert not re.search("(?i)secret|hush|per .?hidden", words)


@pytest.mark.parametrize("words_of", [slide_words, report_words])
@pytest.mark.parametrize("k", [2, 3])
def test_a_segment_of_a_few_shows_its_amount_but_not_its_outcome(shoppers, words_of, k):
    frame = shoppers.source.frame.assign(score=np.arange(200) / 100)
    frame.loc[0, ["basket", "spend", "score"]] = 9_000, 6_089.5, 77.7
    settings = Settings(["basket"], k=k, amounts=["spend"], outcomes=["score"])
    clustering = cluster_table(frame, settings)
    assert "50% of spend" in words_of(clustering)
    assert "77.7" not in words_of(clustering)
    assert ("Average score runs from" in words_of(clustering)) == (k == 3)
    assert "77.7" in workbook_words(clustering)


def test_no_note_is_cut_off_the_method(shoppers):
    frame = shoppers.source.frame.copy()
    names = [f"spend on the products of department number {n}" for n in range(9)]
    frame[names] = np.where(np.eye(200, 9), np.nan, 5.0)
    settings = Settings(["basket"], k=2, amounts=names, filters=[("gender", "is", ["F"])])
    words = slide_words(cluster_table(frame, settings))
    assert f"{(frame.gender == 'M').sum()} rows left out" in words


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_size": 100}, "as far as the size limits allow"),
        ({"edits": [("split", [1])]}, "split"),
    ],
)
def test_the_method_owns_up_to_rows_that_are_not_at_their_nearest_centre(shoppers, options, said):
    clustering = cluster_table(shoppers.source.frame, Settings(["basket"], k=2, **options))
    assert said in re.search("By k-means.*?Distance is", report_words(clustering))[0]


@pytest.mark.parametrize("words_of", [slide_words, report_words, workbook_words])
def test_the_verdict_calls_segments_by_name(shoppers, words_of):
    frame = shoppers.source.frame.copy()
    frame.loc[0, "basket"] = 9_000
    clustering = cluster_table(frame, Settings(["basket"], k=3)).renamed({3: "The whale"})
    assert "“The whale” is too small a part" in words_of(clustering)
    assert not re.search(r"[Cc]luster \d", words_of(clustering))


def test_the_script_repeats_the_analysts_words(shoppers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shoppers.source.frame.to_csv("rows.csv", index=False)
    flags = shlex.split(
        "--features vis_n basket --labels gender secret -k 2 --plain --log vis_n --amounts spend"
        " --ignore secret --column-title vis_n 'Visits a year' --column-title secret Hushed"
        " --title 'Who shops here' --row-name shoppers --name 1 Casuals --name 2 Regulars"
        " --description 2 'Come every week.' --action 2 'Offer them the club.'"
    )
    assert main(["cluster", "rows.csv", "-o", "o.csv", "--snippet", "s.py", *flags]) == 0
    again = runpy.run_path("s.py")["clustering"]
    assert (again.settings, again.names) == (shoppers.settings, shoppers.names)
    assert (again.descriptions, again.actions) == (shoppers.descriptions, shoppers.actions)


def test_everything_stands_in_a_placeholder_and_the_charts_hold_the_figures(shoppers):
    deck = opened(shoppers)
    assert deck.slide_width * 9 == deck.slide_height * 16
    assert all(shape.is_placeholder for slide in deck.slides for shape in slide.shapes)
    titles = [slide.shapes.title.text for slide in deck.slides]
    assert titles[4] == "Regulars: 40% of the shoppers and 79% of spend"
    chart = next(shape.chart for shape in deck.slides[1].shapes if shape.has_chart)
    sizes, spend = (series.values for series in chart.plots[0].series)
    assert (sizes, spend) == ((0.6, 0.4), pytest.approx((1260 / 6100, 4840 / 6100)))


def test_users_text_stays_text_in_the_charts_own_workbooks():
    frame = pd.DataFrame({"=x\x07": [1.0, 2, 8, 9, 20, 21], "{=A1}": [1.0, 2, 3, 4, 5, 7]})
    names = {1: "=1+1", 2: "https://example.com", 3: "<b>&"}
    deck = opened(cluster_table(frame, Settings(list(frame), title="a\0b")).renamed(names))
    charts = [shape.chart for slide in deck.slides for shape in slide.shapes if shape.has_chart]
    books = (io.BytesIO(chart.part.chart_workbook.xlsx_part.blob) for chart in charts)
    cells = [cell for book in books for row in openpyxl.load_workbook(book).active for cell in row]
    assert any(str(cell.value).startswith("=x") for cell in cells)
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_long_words_stay_on_their_slides():
    frame = pd.DataFrame({LONG: np.arange(240.0) ** 2, "y": np.arange(240) % 7})
    long = {number: f"{LONG}{number}" for number in range(1, 13)}
    clustering = cluster_table(frame, Settings([LONG], k=12, title=LONG * 9)).renamed(long)
    deck = opened(clustering.described(long | {1: LONG * 40 + "end"}, actions=long))
    for shape in (shape for slide in deck.slides for shape in slide.shapes):
        assert shape.left + shape.width <= deck.slide_width
        assert shape.top + shape.height <= deck.slide_height * 0.98
    first = next(slide for slide in deck.slides if slide.shapes.title.text.startswith(f"{LONG}1:"))
    description, *_, action = first.placeholders[1].text_frame.paragraphs
    assert (description.text[-1], action.text) == ("…", f"What to do: {LONG}1")


def test_save_picks_the_format_by_the_ending(shoppers, tmp_path):
    for name in ("a.pptx", "a.HTML", "a.xlsx", "a.csv", "a.parquet"):
        shoppers.save(tmp_path / name)
    assert pptx.Presentation(tmp_path / "a.pptx").core_properties.title == "Who shops here"
    assert "<h1>Who shops here" in (tmp_path / "a.HTML").read_text("utf-8")
    for name in ("a.xlsx", "a.csv", "a.parquet"):
        assert read_table(tmp_path / name).frame["cluster"].tolist() == [1] * 120 + [2] * 80
    with pytest.raises(InputError, match=r"must end in one of \.pptx"):
        shoppers.save(tmp_path / "a.pdf")
    assert len(list(tmp_path.iterdir())) == 5
