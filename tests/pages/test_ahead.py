from dataclasses import replace

from kmeans_core import cluster_table, workspace
from kmeans_core.samples import DOGS
from pages.parts.state import ahead


def test_the_next_move_is_already_fitted_and_is_the_true_fit(visitor, monkeypatch):
    monkeypatch.setattr(ahead, "WORKS_AHEAD", True)
    visitor.open("cluster")
    ahead._errand.ended.result()
    monkeypatch.setattr(ahead, "WORKS_AHEAD", False)
    monkeypatch.setattr(workspace, "fit_matrix", None)
    for name, value in (("k", 4), ("k", 2), ("seed", 1), ("metric", "cosine")):
        visitor.session.change_to(settings := replace(DOGS.settings, **{name: value}))
        shown = visitor.run().session.workspace.fitted(settings)
        assert shown.rows.equals(cluster_table(DOGS.table(), settings).rows)


def test_nothing_is_fitted_ahead_that_there_is_no_room_to_keep(monkeypatch):
    cramped = workspace.Workspace(DOGS.table(), budget=20_000)
    monkeypatch.setattr(ahead, "footprint", lambda *_: 8_000)
    cramped.fitted(DOGS.settings)
    fitted = []
    monkeypatch.setattr(ahead, "_get_ready_to_draw", lambda _, near, __: fitted.append(near))
    ahead.begin(cramped, DOGS.settings, None)
    ahead._errand.ended.result()
    assert fitted == [replace(DOGS.settings, k=4)]


def test_the_slider_in_hand_comes_first_and_in_its_direction():
    now = replace(DOGS.settings, seed=7)
    first, second, *rest = ahead.neighbours(now, replace(now, seed=8))
    assert (first, second) == (replace(now, seed=6), replace(now, seed=5))
    assert replace(now, k=4) in rest
