"""Tables to cluster: made-up ones of four kinds, and the labelled public sets."""

from pathlib import Path

import numpy as np
import pandas as pd

from kmeans_core.engine import Floats

KINDS = ("separated", "overlapping", "skewed", "structureless")


def made_up(kind: str, n: int, d: int, k: int, seed: int = 0) -> Floats:
    """Group centres lie about 14 (separated) or 3 standard deviations apart, at any width."""
    random = np.random.default_rng([seed, n, d, k])
    X = random.standard_normal((n, d))
    if kind == "structureless":
        return X
    spread = (10 if kind == "separated" else 2) / d**0.5 * max(1, k ** (1 / d) / 2)
    shares = 1 / np.arange(1, k + 1) if kind == "skewed" else np.ones(k)
    X += (spread * random.standard_normal((k, d)))[random.choice(k, n, p=shares / shares.sum())]
    return np.exp(X / X.std() * 0.8) if kind == "skewed" else X


def start_rows(X: Floats, k: int) -> Floats:
    return X[np.random.default_rng(0).choice(len(X), k, replace=False)]


def public(folder: Path, name: str) -> tuple[Floats, Floats | None]:
    """The rows, and the mean of each true class if the set has labels."""
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    means = frame.groupby("truth").mean().to_numpy() if "truth" in frame else None
    return np.ascontiguousarray(frame.filter(regex="^x").to_numpy(float)), means


def shape(n: int, d: int, k: int) -> str:
    return f"{n:,} × {d}, k = {k}"
