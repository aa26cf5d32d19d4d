import io

import numpy as np
import pandas as pd
import pytest

from kmeans_core import InputError, Settings, cluster_table, load_model, refit
from kmeans_core.cli import main
from kmeans_core.clustering import restore
from tests.cli.running import run_assign

CENTERS = np.array([[0, 0], [10, 0], [0, 10]])


def customers(sizes=(120, 80, 40), centers=CENTERS, seed=0):
    noise = np.random.default_rng(seed).normal(size=(sum(sizes), 2))
    frame = pd.DataFrame(
        (centers.repeat(sizes, axis=0) + noise).round(2), columns=["spend", "visits"]
    )
    return frame.assign(id=[f"C{row}" for row in range(len(frame))])


@pytest.fixture(scope="module")
def october():
    frame = customers()
    frame.loc[1, ["spend", "visits"]] = 4.6, 0
    return frame


@pytest.fixture(scope="module")
def model(october):
    clustering = cluster_table(october, Settings(["spend", "visits"], scale="none"))
    return clustering.renamed({1: "Quiet", 2: "<b>Big</b>", 3: "Keen"}).model


@pytest.fixture(scope="module")
def november(october):
    frame = october.copy()
    frame.loc[0, "visits"], frame.loc[1, "spend"], frame.loc[2, "id"] = 11.5, 5.6, "fresh"
    return frame.sample(frac=1, random_state=0)


def report(model, before, after):
    run = run_assign(model, after, "--id", "id", "--report", "r.html", since=before)
    return run.files["r.html"].decode()


def test_each_id_gets_its_move(model, october, november):
    moves = model.moves(october, november, "id")
    rows = moves.rows.set_index("id")
    told = rows.loc[["C0", "C1", "C2", "fresh", "C3"], ["cluster_before", "cluster", "move"]]
    assert told.astype(object).fillna(0).to_numpy().tolist() == [
        [1, 3, "moved"],
        [1, 2, "wobbled"],
        [1, 0, "lost"],
        [0, 1, "new"],
        [1, 1, "stayed"],
    ]
    assert rows.loc["C0", ["changed_most", "value_now"]].tolist() == ["visits", "11.5"]
    assert moves.table.to_numpy().tolist() == [
        [117, 1, 1, 1],
        [0, 80, 0, 0],
        [0, 0, 40, 0],
        [1, 0, 0, 0],
    ]
    assert "1 really moved, and 1 only wobbled" in moves.headline
    assert moves.warnings == ()


def test_repeated_and_blank_ids_are_named_and_never_matched(model, october):
    later = october.copy()
    later.loc[[5, 6, 200], "id"] = "C7", None, " "
    moves = model.moves(october, later, "ID ")
    odd = moves.rows[moves.rows.move.str.endswith("id")]
    assert odd.move.value_counts().to_dict() == {"repeated id": 3, "blank id": 2}
    assert (odd.cluster.isna() | odd.cluster_before.isna()).all()
    assert "“C7”" in moves.warnings[0]
    assert "later table (7, 201)" in moves.warnings[1]


@pytest.mark.parametrize("retyped", [float, str])
def test_ids_match_across_types(model, october, retyped):
    earlier = october.assign(id=np.arange(len(october)) + 10**15)
    assert model.moves(earlier, earlier.astype({"id": retyped}), "id").counts["stayed"] == 240


def test_tables_with_no_id_in_common_have_only_new_and_lost_rows(model, october):
    later = october.assign(id=october.id + "x")
    assert repr(model.moves(october, later, "id")) == "Moves(240 new, 240 lost)"
    assert "No id" in report(model, october, later)


def test_the_id_is_the_column_that_matches_like_rows_and_not_a_row_counter(model, october):
    def saved(frame):
        return frame.reset_index(drop=True).rename_axis("Unnamed: 0").reset_index()

    earlier, later = saved(october), saved(october.sample(frac=1, random_state=0))
    assert model.moves(earlier, later).headline.startswith("None of the 240 rows")
    assert "by “id”" in model.moves(earlier, later).headline
    assert model.moves(earlier, earlier).id == "id"
    with pytest.raises(InputError, match="Name the id"):
        model.moves(earlier, later.drop(columns="id"))


def test_the_command_and_the_report_carry_every_warning_of_both_tables(model, october):
    def with_word(frame, word):
        return frame.to_csv(index=False).replace("4.6,", f"{word},", 1)

    later = october.replace({"id": {"C5": "C7"}})
    flags = "--id", "id", "--report", "r.html"
    run = run_assign(model, with_word(later, "whoops"), *flags, since=with_word(october, "oops"))
    assert all(text in run.said for text in ("“oops”", "“whoops”", "1 id on several rows"))
    html = run.files["r.html"].decode()
    assert all(text in html for text in ("“oops”", "“whoops”", "1 id on several rows"))
    assert "C7" not in html


def test_a_missing_id_is_refused(model, october):
    with pytest.raises(InputError, match="earlier table has no column “id”"):
        model.moves(october.drop(columns="id"), october, "id")
    with pytest.raises(InputError, match="no rows"):
        model.moves(october, october[:0], "id")


def test_a_model_that_rolls_up_compares_two_logs():
    log = pd.DataFrame({"who": np.arange(40).repeat(3), "paid": np.repeat([5.0, 100.0], 60)})
    log["paid"] += np.arange(120) % 7
    plan = {"per": "who", "amount": "paid"}
    model = cluster_table(log, Settings(["Total paid"], k=2, roll_up=plan)).model
    later = pd.concat([log, pd.DataFrame({"who": [0] * 3, "paid": [150.0] * 3})])
    moves = model.moves(log, later)
    assert moves.frame_at(moves.movers)[["who", "move"]].to_numpy().tolist() == [[0, "moved"]]
    assert refit(model, later).names == model.names


def test_a_refit_keeps_numbers_and_names_when_sizes_change(model):
    later = customers((30, 60, 200), seed=1).rename(columns=str.upper)
    clustering = refit(model, later)
    assert clustering.counts.tolist() == [30, 60, 200]
    assert clustering.names == model.names
    saved, table = load_model(clustering.model.to_json().encode()), clustering.source
    assert saved.assign(later).cluster.equals(clustering.rows.cluster)
    for again in (cluster_table(table, saved.settings), restore(saved, table)):
        assert again.counts.tolist() == [30, 60, 200]


def test_a_fresh_fit_tells_whether_the_clusters_hold(model):
    def fresh(frame):
        return run_assign(model, frame, "--refit", "new.json")

    assert "\nThe clusters still hold. " in fresh(customers(seed=1)).said
    split = fresh(customers((80, 80, 80), np.array([[10, -12], [10, 6], [0, 10]])))
    assert "no longer hold" in split.said
    names = load_model(split.files["new.json"]).names
    assert "Quiet" not in names
    assert "Keen" in names


def test_the_report_keeps_names_as_text_and_holds_no_id(model, october, november):
    moves = model.moves(october, november, "id")
    html = report(model, october, november)
    assert moves.headline.replace("with table", "with earlier") in html
    assert "<b>" not in html
    assert html.count("&lt;b&gt;Big") >= 4
    assert "C0" not in html


def test_the_diagram_keeps_the_count_of_a_name_that_is_cut(october, november):
    clustering = cluster_table(october, Settings(["spend", "visits"], scale="none"))
    model = clustering.renamed({1: "Quiet and careful buyers " * 5}).model
    assert "… (120)</text>" in report(model, october, november)


def test_the_command_compares_reports_and_refits(model, october, november, tmp_path, capfd):
    saved, old, new, report, again = (
        str(tmp_path / name) for name in ("m.json", "a.csv", "b.csv", "r.html", "n.json")
    )
    model.save(saved)
    october.to_csv(old, index=False)
    november.to_csv(new, index=False)
    start = ["assign", saved, new, "--since", old]
    assert main([*start, "--id", "id", "--out", old]) == 2
    assert main([*start, "--report", report, "--refit", again]) == 0
    out, err = capfd.readouterr()
    rows = pd.read_csv(io.StringIO(out)).set_index("id")
    assert rows.loc["C0", ["cluster_before", "cluster"]].tolist() == [1, 3]
    assert "The clusters still hold" in err
    assert "No sign of drift" in err
    assert "Matched with a.csv by “id”" in err
    assert load_model(again).names == model.names
    assert "Who moved since a.csv" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("features", [["spend", "visits", "region"], ["region"]])
def test_a_new_category_is_drift_and_is_called_new(features):
    shops = customers().assign(region=["North", "South"] * 120)
    model = cluster_table(shops, Settings(features, k=2)).model
    later = shops.assign(region=["West", "West", "North", "South", "North"] * 48)
    run = run_assign(model, later)
    assert "“region” has a new value in 40% of rows: “West”." in run.warnings[-1]
    note = model.assign(later).cluster_note[0]
    assert "new" in note
    assert "blank" not in note + run.said


def test_rows_left_out_count_as_drift(model):
    later = customers(seed=1)
    later.loc[::2, ["spend", "visits"]] = np.nan
    assert "made. 50% of the rows get no cluster, against 0%" in run_assign(model, later).said


def test_a_move_out_of_a_merged_cluster_is_measured_from_the_part_that_it_left():
    before = customers(centers=np.array([[0, 0], [40, 0], [80, 0]]))
    after = before.assign(spend=before.spend.mask(before.index >= 220, 40))
    clustering = cluster_table(before, Settings(["spend", "visits"], scale="none"))
    for edited in (clustering.merged(1, 3), clustering.merged(1, 3).split(1)):
        assert repr(edited.model.moves(before, after)) == "Moves(220 stayed, 20 moved)"


def test_a_row_whose_blank_is_filled_in_has_really_moved(model, october):
    before = october.assign(spend=october.spend.mask(october.spend > 7))
    moves = model.moves(before, october)
    changed = moves.rows[moves.rows.move != "stayed"]
    assert len(changed) > 10
    assert (set(changed.move), set(changed.changed_most)) == ({"moved"}, {"spend"})
