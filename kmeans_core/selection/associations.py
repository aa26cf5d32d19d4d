"""How columns go together: which correlate, which determine each other, which merely restate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table
from kmeans_core.tables.values import fair_rows, values_of

SAMPLE_ROWS, MOST_COLUMNS = 1_000, 100
MEDIUM = 0.09  # Cohen's medium effect, a correlation of 0.3, squared
RESTATED = 0.95  # of the most that two columns can share: one then follows from the other
NEARLY_ALL = 0.95  # If so many rows share a value, scaling puts the others over 4 deviations out.
TWINS = 0.995  # the correlation at which two columns share 99% of their variance


def sample_of(table: Table, names: Sequence[str], drawn_by: int | None = None) -> list[Floats]:
    """These columns in rows drawn by the values of the first `drawn_by`, or of all."""
    rows = fair_rows([values_of(table.frame[name]) for name in names[:drawn_by]], SAMPLE_ROWS)
    return [values_of(table.frame[name].take(rows)).numbers for name in names]


def rank_correlations(samples: Sequence[Floats]) -> Floats:
    """Spearman's, without its sign, and 0 for a column with itself."""
    ranks = np.hstack([_ranks(sample) for sample in samples])
    return np.asarray(abs(ranks.T @ ranks) / len(ranks) * (1 - np.eye(len(samples))))


def determines(key: pd.Series, other: pd.Series) -> bool:
    """Whether rows that share a key share their `other` value too, as chance would not have it."""
    (keys, _), (others, levels) = pd.factorize(key), pd.factorize(other)
    known = (keys >= 0) & (others >= 0)
    keys, others = keys[known], others[known]
    repeated = np.sum(np.bincount(keys) > 1)
    mixed = np.sum(np.bincount(pd.unique(keys * len(levels) + others) // max(1, len(levels))) > 1)
    by_chance = repeated * (1 - np.sum((np.bincount(others) / max(1, len(others))) ** 2))
    return bool(mixed < (1 - RESTATED) * by_chance)


def twins(table: Table, measurements: Sequence[str]) -> dict[str, str]:
    """Each measurement that restates an earlier one, and which.

    Where four or more are alike they are a series, such as years or sizes, and all count.
    """
    names = measurements[:MOST_COLUMNS]
    if len(names) < 4 or len(table.frame) < 30:
        return {}
    samples = sample_of(table, names, drawn_by=2)
    # A few far rows, or groups far apart, make any two columns correlate. Ranks see through that.
    alike = rank_correlations(samples) > 0.9
    if not alike.any():
        return {}
    correlations = pd.DataFrame(np.transpose(samples)).corr().abs().to_numpy()
    is_apart = (correlations > 0.9).sum(axis=0) < 4
    alike &= (correlations >= TWINS) & is_apart & is_apart[:, None]
    restated: dict[str, str] = {}
    for later, earlier in np.argwhere(np.tril(alike)):
        if names[earlier] not in restated:
            restated.setdefault(names[later], names[earlier])
    return restated


@np.errstate(all="ignore")  # A column that is constant in the sample restates nothing.
def restating(table: Table, outcome: str, names: Sequence[str]) -> list[str]:
    """The columns that say next to nothing but the outcome, such as a model's score for it."""
    outcomes, *samples = sample_of(table, [outcome, *names[:MOST_COLUMNS]], drawn_by=3)
    columns = pd.DataFrame(dict(zip(names, samples, strict=False)))
    explained = columns.corrwith(pd.Series(outcomes)) ** 2
    return [str(name) for name in explained.index[explained >= RESTATED]]


def partners(
    table: Table, names: Sequence[str], measurements: Sequence[str]
) -> dict[str, list[str]]:
    """Those of `names` that go along with a measurement or each other, and with which.

    The measure is Pearson's mean square contingency, which for a measurement's ranks is the share
    of their variance that the levels explain.
    """
    names, measurements = names[:MOST_COLUMNS], measurements[:MOST_COLUMNS]
    every = [*names, *measurements]
    samples = sample_of(table, every)
    rows = len(samples[0])
    blocks = [*map(_indicators, samples[: len(names)]), *map(_ranks, samples[len(names) :])]
    widths = np.array([block.shape[1] for block in blocks])
    starts = np.cumsum(widths) - widths
    scores = np.hstack(blocks)
    squares = (scores[:, : widths[: len(names)].sum()].T @ scores / rows) ** 2
    shared = np.add.reduceat(np.add.reduceat(squares, starts, 1), starts[: len(names)], 0)

    freedoms = np.maximum(widths - 1, 1)
    chance = np.outer(freedoms[: len(names)], freedoms)  # the mean of chi-squared
    # Laurent and Massart's bound on chi-squared, at a chance of e^-3 over all the partners.
    surprise = 3 + np.log(len(blocks))
    sure = shared * rows > chance + 2 * np.sqrt(chance * surprise) + 2 * surprise
    strong = shared - chance / rows >= MEDIUM
    restated = shared >= RESTATED * np.minimum.outer(freedoms[: len(names)], freedoms)
    restated[:, len(names) :] = False
    linked = sure & strong & ~restated
    np.fill_diagonal(linked, False)
    return {
        name: [every[position] for position in np.flatnonzero(links)]
        for name, links, sample in zip(names, linked, samples, strict=False)
        if links.any() and not is_nearly_constant(sample)
    }


def is_nearly_constant(numbers: Floats) -> bool:
    numbers = numbers[~np.isnan(numbers)]
    # A value this common is the median of rows spread over the table, in any order of the rows.
    usual = np.median(numbers[:: len(numbers) // SAMPLE_ROWS + 1])
    return bool(np.mean(numbers == usual) > NEARLY_ALL)


def _indicators(codes: Floats) -> Floats:
    """A column a level, scaled so that cross products add up to chi-squared. A blank is 0."""
    known = ~np.isnan(codes)
    if not known.any():
        return np.zeros((len(codes), 1))
    has = codes[:, None] == np.unique(codes[known])
    shares = has[known].mean(axis=0)
    return np.asarray((has - shares) / np.sqrt(shares) * known[:, None])


def _ranks(numbers: Floats) -> Floats:
    """Standardised ranks, which no outlier sways. A blank is 0."""
    known, scores = ~np.isnan(numbers), np.zeros((len(numbers), 1))
    _, places, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    if len(counts) > 1:
        ranks = (np.cumsum(counts) - counts / 2)[places]
        scores[known, 0] = (ranks - ranks.mean()) / ranks.std()
    return scores
