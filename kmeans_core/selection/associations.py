"""Which flags, codes and categories go along with other columns, and so say something of groups."""

from collections.abc import Sequence

import numpy as np

from kmeans_core.tables.sampling import fair_rows
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table
from kmeans_core.tables.values import values_of

SAMPLE_ROWS, MOST_COLUMNS = 1_000, 100
MEDIUM = 0.09  # Cohen's medium effect, a correlation of 0.3, squared
RESTATED = 0.95  # of the most that two columns can share: one then follows from the other
NEARLY_ALL = 0.95  # If so many rows share a value, scaling puts the others over 4 deviations out.


def partners(
    table: Table, names: Sequence[str], measurements: Sequence[str]
) -> dict[str, list[str]]:
    """Those of `names` that go along with a measurement or each other, and with which.

    The measure is Pearson's mean square contingency, which for a measurement's ranks is the share
    of their variance that the levels explain.
    """
    names, measurements = names[:MOST_COLUMNS], measurements[:MOST_COLUMNS]
    if not names:
        return {}
    every = [*names, *measurements]
    columns = [values_of(table.frame[name]) for name in every]
    rows = fair_rows(columns, SAMPLE_ROWS)
    samples = [column.numbers[rows] for column in columns]
    blocks = [*map(_indicators, samples[: len(names)]), *map(_ranks, samples[len(names) :])]
    widths = np.array([block.shape[1] for block in blocks])
    starts = np.cumsum(widths) - widths
    scores = np.hstack(blocks)
    squares = (scores[:, : widths[: len(names)].sum()].T @ scores / len(rows)) ** 2
    shared = np.add.reduceat(np.add.reduceat(squares, starts, 1), starts[: len(names)], 0)

    freedoms = np.maximum(widths - 1, 1)
    chance = np.outer(freedoms[: len(names)], freedoms)  # the mean of chi-squared
    # Laurent and Massart's bound on chi-squared, at a chance of e^-3 over all the partners.
    surprise = 3 + np.log(len(blocks))
    sure = shared * len(rows) > chance + 2 * np.sqrt(chance * surprise) + 2 * surprise
    strong = shared - chance / len(rows) >= MEDIUM
    restated = shared >= RESTATED * np.minimum.outer(freedoms[: len(names)], freedoms)
    restated[:, len(names) :] = False
    linked = sure & strong & ~restated
    np.fill_diagonal(linked, False)
    return {
        name: [every[position] for position in np.flatnonzero(links)]
        for name, links, sample in zip(names, linked, samples, strict=False)
        if links.any() and _commonest_share(sample) <= NEARLY_ALL
    }


def _commonest_share(codes: Floats) -> float:
    counts = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
    return float(counts.max() / counts.sum()) if len(counts) else 1.0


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
