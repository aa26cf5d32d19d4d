from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import (
    InputError,
    Settings,
    cluster_table,
    load_model,
    read_table,
    refit,
    suggest_settings,
)
from tests.export.files import saved_report
from tests.profiling.outputs import Workbook

SETTINGS = Settings(["x"], k=2, amounts=["spend"], outcomes=["churn", "score"])


# Eighty rows that spend 10 each and of which half leave; twenty that spend 160 and stay.
SHOP = pd.DataFrame(
    {
        "x": np.repeat([0, 9], [80, 20]) + np.arange(100) / 100,
        "spend": np.repeat([10.0, 160], [80, 20]),
        "churn": ["Yes", "No"] * 40 + ["No"] * 20,
        "score": np.arange(100) / 10,
        "w": np.arange(100) % 3,
    }
)


def findings(clustering):
    """The workbook's first sentences, after its title and its opening."""
    return Workbook(clustering).sentences("Summary")[2:]


def worth_of(cluster, said):
    """The phrases that follow a cluster's size in what the command said."""
    (line,) = (line for line in said if line.startswith(f"  {cluster} · "))
    return line.split("; ")[1:]


def test_worth_leads_the_messages_the_report_and_the_workbook(command):
    said = command(SHOP, "-k 2 --features x --amounts spend --outcomes churn score")
    assert worth_of(2, said) == ["80% of spend", "Churn rate: 0%", "Average score: 8.95"]
    clustering = cluster_table(SHOP, SETTINGS).renamed({2: "Regulars"})
    book = Workbook(clustering)
    finding = "“Regulars” is 20% of the rows and 80% of spend;"
    assert book.sentences("Summary")[2].startswith(finding)
    assert "Churn rate runs from 0% in “Regulars” to 50% in “Low x”" in book.sentences("Summary")[3]
    report = saved_report(clustering).decode()
    order = [
        finding,
        "What sets it apart",
        'id="picture"',
        "How far to trust it",
        "Method<",
    ]
    assert (np.diff([report.index(text) for text in order]) > 0).all()
    regulars = book.table("Summary").loc[2]
    titles = ("Share of rows", "Share of spend", "Spend", "Spend per row", "Churn rate")
    assert [regulars[title] for title in titles] == [0.2, 0.8, 3200, 160, 0]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_figures_match_pandas_with_weights_blanks_and_rows_left_out(metric):
    frame = SHOP.assign(spend=SHOP["spend"].mask(SHOP.index == 1))
    frame["churn"] = frame["churn"].mask(frame.index % 7 == 0)
    clustering = cluster_table(frame, replace(SETTINGS, weight="w", set_aside=[98], metric=metric))
    copies = clustering.rows.loc[frame.index.repeat(frame["w"])].dropna(subset="cluster")
    groups = copies.groupby("cluster")
    expected = {
        "cluster_share": groups.size() / len(copies),
        "spend: total": groups["spend"].sum(),
        "spend: share": groups["spend"].sum() / copies["spend"].sum(),
        "spend: per row": groups["spend"].sum() / groups.size(),
        "churn: yes": groups["churn"].agg(lambda churn: (churn.dropna() == "Yes").mean()),
        "score: mean": groups["score"].mean(),
    }
    assert list(clustering.worth) == ["cluster_name", "cluster_rows", *expected]
    for column, values in expected.items():
        assert clustering.worth[column].tolist() == pytest.approx(values.tolist())
    notes = [note for note in Workbook(clustering).sentences("Method") if note.startswith("Spend:")]
    assert "1 blank cell counted as 0" in notes[0]
    assert "another 320 is in rows that were left out" in notes[1]


def test_parts_of_a_whole_are_added_up(command):
    frame = SHOP.assign(spend_food=SHOP["spend"], spend_wine=40)
    flags = "-k 2 --features x --amounts spend_food spend_wine --add-amounts --outcomes"
    assert worth_of(2, command(frame, flags)) == ["50% of the total spend"]


def test_a_loss_has_totals_but_no_shares(command):
    frame = SHOP.assign(spend=SHOP["spend"] - 100)
    said = command(frame, "-k 2 --features x --amounts spend --outcomes")
    assert worth_of(1, said) == ["Spend: -7,200"]
    clustering = cluster_table(frame, replace(SETTINGS, outcomes=[]))
    assert findings(clustering)[0].startswith("Spend runs from -7,200 in “Low x”")
    assert "nan" not in saved_report(clustering).decode().split("<script>")[0].lower()


def test_a_difference_that_could_be_chance_is_called_so():
    frame = SHOP.assign(churn=np.isin(SHOP.index, [0, 1, 2, 3, 98, 99]))
    assert findings(cluster_table(frame, SETTINGS))[1].endswith("that could be chance.")


def test_a_model_keeps_the_marks_but_needs_no_such_columns(tmp_path):
    cluster_table(SHOP, SETTINGS).model.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert refit(model, SHOP).worth["spend: share"].tolist() == [0.2, 0.8]
    assert model.assign(SHOP[["x"]])["cluster"].iloc[-1] == 2


def test_text_cannot_be_totalled():
    with pytest.raises(InputError, match="“churn” does not hold numbers"):
        cluster_table(SHOP, replace(SETTINGS, amounts=["churn"]))


@pytest.mark.parametrize(
    ("names", "amounts", "added"),
    [
        (["Total spend", "Average spend", "Orders"], ["Total spend"], False),
        (["MntFish", "MntMeat", "MntWine"], ["MntFish", "MntMeat", "MntWine"], True),
        (["EU_Sales", "US_Sales", "JP_Sales", "Global_Sales"], ["Global_Sales"], False),
        (["Loan amount", "Paid amount", "Due amount"], ["Loan amount"], False),
        (["GDP per capita", "Spending Score", "Revenue (%)", "Sales rep id", "人均GDP"], [], False),
    ],
)
def test_amounts_are_guessed_only_where_a_total_means_something(names, amounts, added):
    frame = pd.DataFrame(np.random.default_rng(0).random((40, len(names))), columns=names)
    guessed = suggest_settings(frame, k=2, features=names)
    assert (list(guessed.amounts), guessed.add_amounts) == (amounts, added)


def test_outcomes_are_guessed_and_a_rate_is_no_amount():
    lines = [f"{row}.5%,{row % 2},{'YN'[row % 2]},{row}" for row in range(40)]
    table = read_table("\n".join(["Tax revenue,Smoker,Churn,Response time", *lines]).encode())
    guessed = suggest_settings(table, k=2, features=["Smoker"])
    assert (guessed.amounts, guessed.outcomes) == ((), ("Churn",))


def test_rows_are_called_customers_only_if_each_is_one():
    for ids, noun in ((np.arange(100), "customers"), (np.arange(100) // 2, "rows")):
        clustering = cluster_table(
            SHOP.assign(CustomerID=ids), replace(SETTINGS, labels=["CustomerID"])
        )
        assert f"20% of the {noun} and" in findings(clustering)[0]


def test_an_outcome_is_not_clustered_on_unless_asked_and_then_that_is_said():
    guessed = suggest_settings(SHOP, k=2)
    assert (guessed.outcomes, "churn" in guessed.features) == (("churn",), False)
    circular = cluster_table(SHOP, replace(SETTINGS, features=["x", "churn"]))
    assert findings(circular)[1].endswith("the clusters were made to differ in it.")


def test_five_points_less_of_the_spend_is_not_about_the_same():
    frame = pd.DataFrame({"x": np.repeat([0, 9], [84, 16]) + np.arange(100) / 100})
    frame["spend"] = np.repeat([88.6 / 84, 11.4 / 16], [84, 16])
    settings = Settings(["x"], k=2, amounts=["spend"])
    assert findings(cluster_table(frame, settings))[0].endswith("is 16% of them, with 11%.")
    assert "about the same" in findings(cluster_table(frame.assign(spend=2), settings))[0]


def test_a_finding_says_what_the_rows_set_aside_held():
    finding = findings(cluster_table(SHOP, replace(SETTINGS, set_aside=[98, 99])))[0]
    assert finding.endswith("The rows that were left out hold another 320 of it.")


@pytest.mark.parametrize(
    ("outcome", "picked", "phrase"),
    [
        ("status", "", "Status is Left: 50%"),
        ("status", "--outcome-level status existing", "Status is Existing: 50%"),
        ("churn", "--outcome-level churn No", "Churn is No: 50%"),
        ("w", "--outcome-level w 2", "W is 2: 32%"),
    ],
)
def test_the_rarer_level_of_an_outcome_leads_unless_another_is_picked(
    command, outcome, picked, phrase
):
    frame = SHOP.assign(status=SHOP["churn"].map({"Yes": "Left", "No": "Existing"}))
    said = command(frame, f"-k 2 --features x --amounts --outcomes {outcome} {picked}")
    assert worth_of(1, said) == [phrase]


def test_a_picked_level_leads_however_rare_it_is(command):
    reasons = [*"ABCDEFGHI" * 11, "Z"]
    frame = pd.DataFrame({"x": np.repeat([0, 9], 100) + np.arange(200) / 200, "why": reasons * 2})
    said = command(frame, "-k 2 --features x --amounts --outcomes why --outcome-level why Z")
    assert worth_of(1, said) == ["Why is Z: 1%"]


def test_an_amount_that_is_also_the_weight_counts_once():
    frame = pd.DataFrame({"x": [0, 1, 10, 11], "spend": [100, 100, 10, 190]})
    worth = cluster_table(frame, Settings(["x"], k=2, weight="spend", amounts=["spend"])).worth
    assert worth["spend: total"].tolist() == [200, 200]
    assert worth["spend: per row"].tolist() == [100, 100]


def test_a_total_row_is_not_among_what_was_left_out():
    lines = [f"shop {n},{n % 2 * 50 + n},{n * 7 + 13}" for n in range(20)]
    total = f"Total,,{sum(n * 7 + 13 for n in range(20))}"
    table = read_table("\n".join(["shop,x,spend", *lines, total]).encode())
    assert list(table.flagged) == [20]
    clustering = cluster_table(table, Settings(["x"], k=2, amounts=["spend"]))
    book = Workbook(clustering)
    assert "another" not in " ".join([*book.sentences("Summary"), *book.sentences("Method")])
