"""With an empty compile cache, small tables get the same clusters without waiting for it."""

import json
import os
import subprocess
import sys

import psutil
import pytest

SCRIPT = """
import json, sys
import numpy as np, pandas as pd
from kmeans_core import Settings, cluster_table, kmeans, silhouette

random = np.random.default_rng(0)
answers = pd.DataFrame(random.integers(1, 6, (120, 3)), columns=list("abc"))  # full of ties
mixed = answers.assign(d=random.choice(list("xyz"), 120)).mask(random.random((120, 4)) < 0.05)
results = [
    cluster_table(frame, Settings(tuple(frame), k=4, **options)).fit
    for frame, options in [
        (answers, {}),
        (answers, {"init": "farthest", "search": False}),
        (answers, {"init": "greedy-k-means++", "metric": "mahalanobis"}),
        (answers, {"metric": "manhattan", "center": "mean"}),  # as the first sample has
        (mixed, {"init": "random"}),
    ]
]
X = random.lognormal(size=(300, 2))
results.append(kmeans(X, 12, init="uniform", weights=random.integers(0, 3, 300)))
print(json.dumps({
    "labels": [fit.labels.tolist() for fit in results],
    "steps": [fit.plain.n_iter for fit in results],
    "costs": [fit.cost for fit in results],
    "silhouette": silhouette(X, results[-1].labels).tolist(),
    "compiled here": "numba.np.linalg" in sys.modules,
}), flush=True)
sys.stdin.read()
"""


def run(**environment):
    """The script's results, and how many processes it started, which are then ended."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT]
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        results = json.loads(process.stdout.readline())
        children = psutil.Process(process.pid).children()
        for child in children:
            child.kill()
    return results, len(children)


def test_the_first_start_gives_what_later_ones_give(tmp_path):
    (first, compilers), (later, none) = run(NUMBA_CACHE_DIR=str(tmp_path)), run()
    assert (first["compiled here"], compilers, none) == (False, 1, 0)
    assert first["labels"] == later["labels"]
    assert first["steps"] == later["steps"]
    assert first["costs"] == pytest.approx(later["costs"], rel=1e-12)
    assert first["silhouette"] == pytest.approx(later["silhouette"], abs=1e-6)
