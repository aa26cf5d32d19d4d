import json
import re

import pytest


@pytest.fixture
def comparing(visitor):
    return visitor.open("compare")


def film(visitor):
    return json.loads(json.loads(visitor.app.get("bidi_component")[0].proto.json))


def race_titles(visitor):
    return [lane["title"] for lane in film(visitor)["lanes"]]


def table(visitor):
    return visitor.app.dataframe[-1].value


def test_it_opens_on_random_against_k_means_plus_plus(comparing):
    assert [title.split(",")[0] for title in race_titles(comparing)] == ["Random", "k-means++"]
    assert "same centres" not in comparing.text
    assert list(table(comparing).index) == ["Random", "k-means++"]
    assert "over 200 seeds" in comparing.text
    assert "95% confidence interval" in comparing.text
    assert "The default search reaches 168.667" in comparing.text


def test_the_sidebar_drives_the_race_and_the_evidence(comparing):
    comparing.set("slider", "Seed", 4).set("select_slider", "Metric", "euclidean")
    assert race_titles(comparing) == ["Random, seed 4", "k-means++, seed 4"]
    assert "each seed from 0 to 199" in comparing.text
    assert "The default search reaches 2,213.9" in comparing.text
    assert "hit the iteration limit" in comparing.set("number_input", "Iteration limit", 1).text
    assert "all 400 runs ended within" in comparing.set("slider", "Clusters", 1).text


def test_the_worked_example_brings_its_settings_back(comparing):
    comparing.set("slider", "Clusters", 5).click("Replay the worked example")
    assert "168.667. They take 1 iteration on the left and 3 on the right" in comparing.text
    comparing.app.session_state["iteration tables"] = True
    assert [len(frame.value) for frame in comparing.run().app.dataframe[:2]] == [6, 12]


def test_a_starts_worst_run_can_race_its_best(comparing):
    comparing.set("selectbox", "Right start", "Random")
    comparing.set("selectbox", "Left run", "Worst").set("selectbox", "Right run", "Best")
    assert "The right run ends at a cost" in comparing.text
    titles = race_titles(comparing)
    assert race_titles(comparing.open("data").open("compare")) == titles


def test_start_rows_can_race_while_they_are_picked(comparing):
    comparing.set("multiselect", "Start rows", [7])
    comparing.set("selectbox", "Left start", "The sidebar's start rows")
    assert race_titles(comparing)[0] == "k-means++ from Great Dane"
    assert race_titles(comparing.set("selectbox", "Left start", "Random"))[0].startswith("Random")


def test_starts_and_seeds_can_be_added(comparing):
    comparing.set("pills", "Also compare", ["uniform"])
    assert "over 100 seeds" in comparing.set("select_slider", "Number of seeds", 100).text
    assert list(table(comparing).index) == ["Uniform", "Random", "k-means++"]


def test_a_slow_comparison_ends_with_its_answer_on_top(comparing, monkeypatch):
    monkeypatch.setattr("pages.parts.session.QUIET_SECONDS", 0)
    comparing.set("select_slider", "Number of seeds", 500)
    assert "of 500 runs" in comparing.app.main.markdown[0].value
    assert "So far" not in comparing.text


def test_it_leads_with_the_failures_and_opens_on_one(visitor):
    page = visitor.set("selectbox", "sample", "Separated blobs (generated)").open("compare")
    assert re.search(r"Random ends clearly worse than the best in \d+ of 200 runs", page.text)
    assert "The right run ends at a cost" in page.text
    assert re.search(r"Left: \d+ of 200 random starts end this badly or worse", page.text)


def test_where_no_start_helps_it_says_why_and_offers_a_sample(visitor):
    page = visitor.set("selectbox", "sample", "Rings (generated)").open("compare")
    assert "No start helps" in page.text
    page.set("slider", "Clusters", 1)
    assert "trapped behind a gap" in page.text
    assert "Twenty groups" in page.click("where the start decides").text


def test_after_opening_a_run_the_race_and_the_evidence_keep_one_pair(comparing):
    comparing.click("Open the left run on Cluster").open("compare")
    comparing.set("select_slider", "Start (init)", "farthest")
    assert {title.split(",")[0] for title in race_titles(comparing)} == set(table(comparing).index)


def test_a_change_of_labels_redraws_the_player_with_the_chart(comparing):
    before = film(comparing)["stamp"]
    assert film(comparing.set("multiselect", "Labels", []))["stamp"] != before


def test_the_sidebars_start_takes_the_right_side_and_joins_the_evidence(comparing):
    for init, starts in (
        ("farthest", ["Random", "Farthest-first"]),
        ("random", ["k-means++", "Random"]),
    ):
        comparing.set("select_slider", "Start (init)", init)
        assert [title.split(",")[0] for title in race_titles(comparing)] == starts
        assert set(table(comparing).index) == set(starts)


def test_another_table_starts_afresh_and_its_runs_open_on_cluster(comparing):
    comparing.click("Replay the worked example").open("data")
    rows = "\n".join(f"{n % 7 + 0.5},{n * n % 11 + 0.5 if n % 6 else ''}" for n in range(40))
    comparing.upload("gaps.csv", "a,b\n" + rows).open("compare")
    assert [title.split(",")[0] for title in race_titles(comparing)] == ["Random", "k-means++"]
    assert "7 rows" in comparing.text
    comparing.set("select_slider", "Number of seeds", 100).set("selectbox", "Left run", "Worst")
    titles, finish = race_titles(comparing), film(comparing)["frames"][-1]["status"][0]
    comparing.click("Open the left run on Cluster")
    assert comparing.app.title[0].value == "Cluster"
    assert f"from the random start with seed {titles[0].split()[-1]} took" in comparing.text
    cost = float(re.search(r"Cost ([\d.]+\d)", comparing.text)[1])
    assert cost == pytest.approx(float(finish.split()[-1]), rel=1e-4)
    assert race_titles(comparing.open("compare")) == titles
