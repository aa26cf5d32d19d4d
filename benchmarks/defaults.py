"""How good is the first answer, with no setting touched?

    python -m benchmarks.defaults --labelled FOLDER --business FILE...

A labelled table is a .csv.gz with a `truth` column, which the product never sees. Its score is the
adjusted Rand index against that column. The peer is the usual script: one-hot, median fill,
z-scores, ten starts, k by silhouette. Business tables have no classes, so there the answer must be
usable and steady instead.
"""

from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from kmeans_core import cluster_table, read_table, suggest_settings

TARGETS = {"own k": 0.56, "true k": 0.60, "slivers": 0, "typo": 0.95, "fewer rows": 0.90}
SLIVER = 0.02


def first_answer(frame: pd.DataFrame, k: int | None = None) -> np.ndarray:
    """Each row's cluster; 0 for a row left out."""
    return (
        cluster_table(frame, suggest_settings(frame, k=k)).rows["cluster"].fillna(0).to_numpy(int)
    )


def usual_script(frame: pd.DataFrame, true_k: int) -> list[np.ndarray]:
    numbers = pd.get_dummies(frame).astype(float)
    numbers = numbers.fillna(numbers.median()).loc[:, lambda table: table.std() > 0]
    X = ((numbers - numbers.mean()) / numbers.std()).to_numpy()
    fits = {k: KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in {*range(2, 11), true_k}}
    return [fits[max(range(2, 11), key=lambda k: silhouette_score(X, fits[k]))], fits[true_k]]


def recovery(paths: Iterable[Path], peer: bool) -> pd.DataFrame:
    scores = {}
    for path in sorted(paths):
        frame = pd.read_csv(path)
        truth = frame.pop("truth").astype(str)
        k = truth.nunique()
        answers = [first_answer(frame), first_answer(frame, k)]
        answers += usual_script(frame, k) if peer else []
        indexes = [adjusted_rand_score(truth, labels) for labels in answers]
        scores[path.name.split(".")[0]] = [k, answers[0].max(), *indexes]
    names = ["classes", "k", "own k", "true k", *(["peer own k", "peer true k"] if peer else [])]
    return pd.DataFrame(scores, index=names).T


def smallest_share(labels: np.ndarray) -> float:
    sizes = np.bincount(labels)[1:]
    return float(sizes.min() / sizes.sum())


def after_typos(frame: pd.DataFrame, base: np.ndarray) -> float:
    """In each of the first three numeric features in turn, one cell is 1,000 times too large."""
    features, agreements = list(suggest_settings(frame, k=4).features), []
    for name in frame[features].select_dtypes("number").columns[:3]:
        values = frame[name].astype(float)
        row = values.dropna().sort_values().index[int(0.7 * values.count())]
        typed = frame.assign(**{name: values.mask(values.index == row, values * 1000)})
        agreements.append(adjusted_rand_score(base, first_answer(typed, 4)))
    return float(np.mean(agreements))


def after_fewer_rows(frame: pd.DataFrame, base: np.ndarray, draws: int) -> float:
    agreements = []
    for seed in range(draws):
        rows = np.sort(np.random.default_rng(seed).permutation(len(frame))[: len(frame) * 4 // 5])
        fewer = first_answer(frame.iloc[rows].reset_index(drop=True), 4)
        agreements.append(adjusted_rand_score(base[rows], fewer))
    return float(np.mean(agreements))


def steadiness(paths: Iterable[Path], draws: int) -> pd.DataFrame:
    """Slivers at the chosen k and at 5, and the agreement at k = 4 after each change."""
    scores = {}
    for path in paths:
        frame = read_table(path).frame
        base, chosen = first_answer(frame, 4), first_answer(frame)
        smallest = min(smallest_share(chosen), smallest_share(first_answer(frame, 5)))
        scores[path.name] = {
            "k": chosen.max(),
            "smallest": smallest,
            "slivers": smallest < SLIVER,
            "typo": after_typos(frame, base),
            "fewer rows": after_fewer_rows(frame, base, draws),
        }
    return pd.DataFrame(scores, dtype=float).T


def show(table: pd.DataFrame) -> None:
    if len(table):
        summary = pd.DataFrame({"mean": table.mean(), "target": pd.Series(TARGETS)}).T
        shown = pd.concat([table, summary[table.columns]])
        print(shown.round(3).to_string(na_rep=""), end="\n\n")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--labelled", metavar="FOLDER", type=Path)
    parser.add_argument("--business", metavar="FILE", type=Path, nargs="+", default=[])
    parser.add_argument("--draws", type=int, default=3, help="how often a fifth of the rows go")
    parser.add_argument("--peer", action="store_true", help="score the usual script too")
    options = parser.parse_args()
    if options.labelled:
        show(recovery(options.labelled.glob("*.csv.gz"), options.peer))
    show(steadiness(options.business, options.draws))


if __name__ == "__main__":
    main()
