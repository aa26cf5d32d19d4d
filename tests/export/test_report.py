import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.export.report import report_html
from kmeans_core.profiling.cards import cards
from kmeans_core.profiling.profiles import profiles


class Page(HTMLParser):
    """A report's tags and prose, without the plotting library."""

    def __init__(self, html):
        super().__init__()
        assert get_plotlyjs() in html
        self.source, self.tags, self.text = html.replace(get_plotlyjs(), ""), [], ""
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags[-1:] not in (["script"], ["style"]):
            self.text += data


@pytest.fixture(scope="module")
def patients():
    lines = [f"Patient-{row},{row % 2 * 9 + row / 1000},{row % 7}.5" for row in range(900)]
    lines[776] = "Patient-776,Smithson,1.5"
    table = read_table("\n".join(["who,x,y", *lines]).encode(), types={"x": "number"})
    return cluster_table(table, Settings(["x", "y"], ["who"], 2, set_aside=[554], start_rows=[665]))


def test_it_holds_the_cards_the_verdict_and_the_method(patients):
    page = Page(report_html(patients.renamed({2: "Night shift"})))
    expected = [patients.review.verdict.sentence, *cards(patients)[0].traits, "2 · Night shift"]
    for text in [*expected, "Euclidean", "1 row left out: set aside"]:
        assert text in page.text
    assert not re.search(r"https?:|src=", page.source)


def test_no_row_can_be_named_from_it_unless_asked(patients):
    private = Page(report_html(patients))
    for sign in ("Patient", "Smithson", "customdata", "Most typical"):
        assert sign not in private.source
    assert not re.search(r"\b(555|666|777|778)\b", private.text)
    named = Page(report_html(patients, show_labels=True))
    assert cards(patients)[0].typical[0] in named.text
    assert "Patient-899" in named.source
    assert "1 row: 555" in named.text


def test_users_text_is_plain():
    script, bold = "</script><script>alert(1)</script>", "<b>{{ 7 * 7 }}</b>"
    frame = pd.DataFrame(
        {script: [1.0, 2, 8, 9], "kind": [bold, bold, "<!--", "<!--"], "who": bold}
    )
    clustering = cluster_table(frame, Settings([script, "kind"], ["who"], 2)).renamed({1: bold})
    page = Page(report_html(clustering, show_labels=True))
    assert (page.tags.count("script"), page.tags.count("b")) == (2, 0)
    assert "<!--" not in page.source
    assert script in page.text
    assert f"1 · {bold}" in page.text


def test_long_figures_take_more_tables():
    frame = pd.DataFrame({"x": np.arange(60.0) ** 2})
    for factor, tables in ((1, 1), (1e5, 2)):
        page = Page(report_html(cluster_table(frame * factor, Settings(["x"], k=6))))
        assert page.source.count('<table class="figures">') == tables


def test_with_many_clusters_the_profiles_are_tables_that_fit_a_page():
    frame = pd.DataFrame({"x": np.arange(60.0) ** 2})
    clustering = cluster_table(frame, Settings(["x"], k=14))
    page = Page(report_html(clustering))
    assert page.source.count('<table class="figures">') == 2
    assert 'id="heat"' in page.source
    for label, center in enumerate(clustering.centers["x"]):
        assert f"{label + 1} {clustering.names[label]}" in page.text
        assert f">{profiles(clustering)[0].lines[0].written(center)}</td>" in page.source


def test_other_columns_are_shown_unless_they_name_rows_or_stand_for_a_few():
    frame = pd.DataFrame({"x": np.repeat([0, 50, 500], [40, 40, 2]) + np.arange(82) / 10})
    frame["who"] = np.repeat(["Ann", "Bob", "Cy"], [40, 40, 2])
    frame["town"] = np.repeat(["Leeds", "York", "Ely"], [40, 40, 2])
    clustering = cluster_table(frame, Settings(["x"], ["who"], 3))
    private = Page(report_html(clustering)).source
    assert "Town is Leeds: 100% against 49% overall" in private
    assert not re.search("Ann|Bob|Ely", private)
    assert "Who is Ann" in Page(report_html(clustering, show_labels=True)).text


def test_it_says_why_there_are_so_many_clusters():
    X = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], 30, 0)
    frame = pd.DataFrame(X, columns=["x", "y"])
    for k, words in ((3, "3 scores best"), (5, "The analyst chose 5")):
        assert words in Page(report_html(cluster_table(frame, Settings(["x", "y"], k=k)))).text


def test_it_warns_of_clusters_that_only_rate_everything_high_or_low():
    answers = np.random.default_rng(0).integers(1, 4, (80, 6)) + np.repeat([[0], [2]], 40, 0)
    frame = pd.DataFrame(answers).add_prefix("item ")
    page = Page(report_html(cluster_table(frame, Settings(list(frame), k=2))))
    assert "how high people rate everything" in page.text
