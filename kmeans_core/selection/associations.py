"""How columns go together: which correlate, which determine each other, which merely restate."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table
from kmeans_core.tables.values import fair_rows, values_of

SAMPLE_ROWS, MOST_COLUMNS = 1_000, 100  # the most rows and columns that are compared
MEDIUM = 0.09  # Cohen's medium effect, a correlation of 0.3, squared
RESTATED = 0.95  # A column restates another at this share of the greatest possible association.
NEARLY_ALL = 0.95  # If this share of rows has one value, the others scale to over 4 deviations out.
TWINS = 0.995  # the correlation at which two columns share 99% of their variance


def sample_of(table: Table, names: Sequence[str], drawn_by: int | None = None) -> Floats:
    """These columns as a (rows, names) array, sampled by the values of the first `drawn_by`."""
    rows = fair_rows([values_of(table.frame[name]) for name in names[:drawn_by]], SAMPLE_ROWS)
    return np.transpose([values_of(table.frame[name].take(rows)).numbers for name in names])


def rank_correlations(cells: Floats) -> Floats:
    """Spearman's correlation of each pair of columns, in absolute value."""
    ranks = np.hstack([_ranks(column) for column in cells.T])
    return np.asarray(abs(ranks.T @ ranks) / len(ranks))


def determines(key: pd.Series, other: pd.Series) -> bool:
    """Whether rows that share a key share their `other` value too, far beyond chance."""
    (keys, _), (others, levels) = pd.factorize(key), pd.factorize(other)
    known = (keys >= 0) & (others >= 0)
    keys, others = keys[known], others[known]
    key_of_each_pair = pd.unique(keys * len(levels) + others) // max(1, len(levels))
    repeated_keys = np.sum(np.bincount(keys) > 1)
    mixed_keys = np.sum(np.bincount(key_of_each_pair) > 1)
    chance_to_differ = 1 - np.sum((np.bincount(others) / max(1, len(others))) ** 2)
    return bool(mixed_keys < (1 - RESTATED) * (repeated_keys * chance_to_differ))


def twins(table: Table, measurements: Sequence[str]) -> dict[str, str]:
    """Maps each measurement that restates an earlier one to that one.

    Where four or more are alike they are a series, such as years or sizes, and all count.
    """
    names = measurements[:MOST_COLUMNS]
    if len(names) < 4 or len(table.frame) < 30:
        return {}
    cells = sample_of(table, names, drawn_by=2)
    # Outliers or distant groups can make any two columns correlate, so the ranks must agree too.
    alike = np.tril(rank_correlations(cells) > 0.9, -1)
    if not alike.any():
        return {}
    correlations = pd.DataFrame(cells).corr().abs().to_numpy()
    in_series = (correlations > 0.9).sum(axis=0) >= 4
    restated: dict[str, str] = {}
    for later, earlier in np.argwhere(alike & (correlations >= TWINS)):
        if not in_series[[later, earlier]].any() and names[earlier] not in restated:
            restated.setdefault(names[later], names[earlier])
    return restated


@np.errstate(all="ignore")  # A column that is constant in the sample restates nothing.
def restating(table: Table, outcome: str, names: Sequence[str]) -> list[str]:
    """The columns that correlate almost perfectly with the outcome, such as a model's score."""
    cells = sample_of(table, [outcome, *names[:MOST_COLUMNS]], drawn_by=3)
    explained = pd.DataFrame(cells[:, 1:]).corrwith(pd.Series(cells[:, 0])) ** 2
    return list(compress(names, explained >= RESTATED))


def partners(
    table: Table, discrete: Sequence[str], measurements: Sequence[str]
) -> dict[str, list[str]]:
    """Maps discrete columns to the measurements and discrete columns associated with them.

    The measure is Pearson's mean square contingency, which for a measurement's ranks is the share
    of their variance that the levels explain.
    """
    discrete = discrete[:MOST_COLUMNS]
    names, count = [*discrete, *measurements[:MOST_COLUMNS]], len(discrete)
    cells = sample_of(table, names)
    rows = len(cells)
    blocks = [*map(_indicators, cells.T[:count]), *map(_ranks, cells.T[count:])]
    widths = np.array([block.shape[1] for block in blocks])
    starts = np.cumsum(widths) - widths
    scores = np.hstack(blocks)
    squares = (scores[:, : widths[:count].sum()].T @ scores / rows) ** 2
    shared = np.add.reduceat(np.add.reduceat(squares, starts, 1), starts[:count], 0)

    freedoms = np.maximum(widths - 1, 1)
    chance = np.outer(freedoms[:count], freedoms)  # the mean of chi-squared
    # Laurent and Massart's bound on chi-squared, at a chance of e^-3 over all the partners.
    surprise = 3 + np.log(len(blocks))
    sure = shared * rows > chance + 2 * np.sqrt(chance * surprise) + 2 * surprise
    strong = shared - chance / rows >= MEDIUM
    restated = shared >= RESTATED * np.minimum.outer(freedoms[:count], freedoms)
    restated[:, count:] = False
    linked = sure & strong & ~restated
    np.fill_diagonal(linked, False)
    return {
        name: list(compress(names, linked[at]))
        for at, name in enumerate(discrete)
        if linked[at].any() and not is_nearly_constant(cells[:, at])
    }


def is_nearly_constant(numbers: Floats) -> bool:
    numbers = numbers[~np.isnan(numbers)]
    # A value this common is the median of rows spread over the table, in any order of the rows.
    usual = np.median(numbers[:: len(numbers) // SAMPLE_ROWS + 1])
    return bool(np.mean(numbers == usual) > NEARLY_ALL)


def _indicators(codes: Floats) -> Floats:
    """One column per level, scaled so that cross products add up to chi-squared. A blank is 0."""
    known = ~np.isnan(codes)
    if not known.any():
        return np.zeros((len(codes), 1))
    has = codes[:, None] == np.unique(codes[known])
    shares = has[known].mean(axis=0)
    return np.asarray((has - shares) / np.sqrt(shares) * known[:, None])


def _ranks(numbers: Floats) -> Floats:
    """A column of standardised ranks, which are robust to outliers. A blank is 0."""
    known, scores = ~np.isnan(numbers), np.zeros((len(numbers), 1))
    _, places, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    if len(counts) > 1:
        ranks = (np.cumsum(counts) - counts / 2)[places]
        scores[known, 0] = (ranks - ranks.mean()) / ranks.std()
    return scores
