import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kmeans_core import kmeans, threads
from kmeans_core.engine import METRICS
from kmeans_core.threads import run_parallel


def bits(fit):
    steps = [(step.centers.tobytes(), step.cost, step.reassigned) for step in fit.history]
    return fit.labels.tobytes(), fit.distances.tobytes(), steps, fit.plain.cost


@pytest.mark.parametrize("metric", METRICS)
def test_a_seed_gives_the_same_bits_on_any_threads(blobs, monkeypatch, metric):
    X, weights = blobs(50_000, 5, 6, spread=1), np.random.default_rng(0).random(50_000)

    def fit(_=None):
        return bits(kmeans(X, 7, metric=metric, weights=weights, seed=5))

    expected = fit()
    with ThreadPoolExecutor(3) as callers:
        assert list(callers.map(fit, range(3))) == [expected] * 3
    for count in (1, 5):
        with ThreadPoolExecutor(count) as pool:
            monkeypatch.setattr(threads, "THREADS", count)
            monkeypatch.setattr(threads, "_pool", pool)
            assert fit() == expected


def test_progress_rises_on_the_callers_thread_and_can_stop_the_work(blobs):
    X, heard = blobs(100_000, 8, 1), []
    whole = kmeans(X, 10, progress=lambda share: heard.append((threading.get_ident(), share)))
    callers, shares = zip(*heard, strict=True)
    assert set(callers) == {threading.get_ident()}
    assert 0 <= shares[0] < 0.5 < shares[-1] <= 1
    assert (np.diff(shares) > -1e-12).all()

    for last in (0.05, 0.3, 0.45, 0.7):

        def give_up(share, last=last):
            if share > last:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            kmeans(X, 10, progress=give_up)
    assert bits(kmeans(X, 10)) == bits(whole)


def test_tasks_keep_their_order_nest_and_pass_on_errors():
    assert run_parallel(lambda n: sum(run_parallel(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]
    with pytest.raises(ZeroDivisionError):
        run_parallel(lambda n: 1 / n, range(-20, 20))


def test_a_fit_does_not_keep_the_data_alive(blobs):
    X = blobs(100, 2, 3)
    fit, alive = kmeans(X, 3), weakref.ref(X)
    del X
    gc.collect()
    assert (alive(), len(fit.labels)) == (None, 100)
