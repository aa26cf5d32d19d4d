import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from kmeans_core import Settings, cluster_table, read_table
from tests.cli.running import run_cluster
from tests.export.files import saved_report, sheet_rows

LINES = [f"Patient-{row},{row % 2 * 9 + row / 1000},{row % 7}.5" for row in range(900)]
LINES[776] = "Patient-776,Smithson,1.5"
PATIENTS = "\n".join(["who,x,y", *LINES]).encode()


class Page(HTMLParser):
    """A report's tags and prose, without the plotting library."""

    def __init__(self, data):
        super().__init__()
        html = data.decode()
        assert get_plotlyjs() in html
        self.source, self.tags, self.text = html.replace(get_plotlyjs(), ""), [], ""
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags[-1:] not in (["script"], ["style"]):
            self.text += data


def with_labels(table, *flags):
    run = run_cluster(table, "--plain", *flags, "--report", "r.html", "--report-labels")
    return Page(run.files["r.html"])


def first_card(clustering, heading):
    """The lines that the workbook's summary has under this heading for the first segment."""
    headings, first, *_ = sheet_rows(clustering, "Summary", "Cluster")
    return first[headings.index(heading)].splitlines()


@pytest.fixture(scope="module")
def patients():
    table = read_table(PATIENTS, types={"x": "number"})
    return cluster_table(table, Settings(["x", "y"], ["who"], 2, set_aside=[554], start_rows=[665]))


def test_it_holds_the_cards_the_verdict_and_the_method(patients):
    page = Page(saved_report(patients.renamed({2: "Night shift"})))
    expected = [
        patients.review.line,
        *first_card(patients, "What sets it apart"),
        "2 · Night shift",
    ]
    for text in [*expected, "Euclidean", "1 row left out: set aside"]:
        assert text in page.text
    assert not re.search(r"https?:|src=", page.source)


def test_no_row_can_be_named_from_it_unless_asked(patients):
    private = Page(saved_report(patients))
    for sign in ("Patient", "Smithson", "customdata", "Most typical"):
        assert sign not in private.source
    assert not re.search(r"\b(555|666|777|778)\b", private.text)
    flags = "--type x number --features x y --labels who -k 2 --set-aside 555 --start-rows 666"
    named = with_labels(PATIENTS, *flags.split())
    assert first_card(patients, "Most typical")[0] in named.text
    assert "Patient-899" in named.source


def test_users_text_is_plain():
    script, bold = "</script><script>alert(1)</script>", "<b>{{ 7 * 7 }}</b>"
    frame = pd.DataFrame(
        {script: [1.0, 2, 8, 9], "kind": [bold, bold, "<!--", "<!--"], "who": bold}
    )
    flags = ["--features", script, "kind", "--labels", "who", "-k", 2, "--name", 1, bold]
    page = with_labels(frame, *flags)
    assert (page.tags.count("script"), page.tags.count("b")) == (2, 0)
    assert "<!--" not in page.source
    assert script in page.text
    assert f"1 · {bold}" in page.text


def test_many_segments_take_more_tables_and_each_has_its_figure():
    clustering = cluster_table(pd.DataFrame({"x": np.arange(60.0) ** 2}), Settings(["x"], k=14))
    page = Page(saved_report(clustering))
    assert page.source.count('<table class="figures grid">') == 3
    assert all(f"{label + 1} {name}" in page.text for label, name in enumerate(clustering.names))


def test_other_columns_are_shown_unless_they_name_rows_or_stand_for_a_few():
    sizes = [60, 60, 2]
    frame = pd.DataFrame({"x": np.repeat([0, 50, 500], sizes) + np.arange(122) / 10})
    frame["who"] = [f"Agent {row // 12}" for row in range(122)]
    frame["town"] = np.repeat(["Leeds", "York", "Ely"], sizes)
    frame["salary"] = np.repeat([100, 200, 777], sizes) + np.arange(122) % 2 / 8
    clustering = cluster_table(frame, Settings(["x"], ["who", "town"], 3))
    private = Page(saved_report(clustering)).text
    assert "Town is Leeds: 100% against 49% overall" in private
    assert not re.search("Agent|Ely|777", private)
    named = with_labels(frame, "--features", "x", "--labels", "who", "town", "-k", 3)
    assert "Who: Agent 0" in named.text


@pytest.mark.parametrize("k", [2, 6, 12])
def test_the_first_page_stands_alone_in_few_words(k):
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 8)).round(2)).add_prefix("spend on ")
    first, second, *rest = frame
    settings = Settings(rest, k=k, amounts=[first, second], outcomes=rest[:2], title="Shoppers")
    words = dict.fromkeys(range(1, min(k, 6) + 1), "Families who come in at weekends")
    clustering = cluster_table(frame, settings).described(words, actions={2: "Send offers"})
    clustering = clustering.renamed({n: f"Weekend group {n}" for n in range(1, k + 1)})
    source = Page(saved_report(clustering)).source
    text = re.sub("<.*?>", " ", source[source.index("<h1>") : source.index("</section>")])
    assert len(text.split()) < 250
    for wanted in ("Shoppers", words[1], "Send offers", clustering.review.line, *clustering.names):
        assert wanted in text


def test_it_says_why_there_are_so_many_clusters():
    X = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], 30, 0)
    frame = pd.DataFrame(X, columns=["x", "y"])
    for k, words in ((3, "3 scores best"), (5, "The analyst chose 5")):
        assert words in Page(saved_report(cluster_table(frame, Settings(["x", "y"], k=k)))).text


def test_it_warns_of_clusters_that_only_rate_everything_high_or_low():
    answers = np.random.default_rng(0).integers(1, 4, (80, 6)) + np.repeat([[0], [2]], 40, 0)
    frame = pd.DataFrame(answers).add_prefix("item ")
    page = Page(saved_report(cluster_table(frame, Settings(list(frame), k=2))))
    assert "how high people rate everything" in page.text
