"""The two tables of columns by segment: what sets the segments apart, and who is in each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.profiling.composition import Comparison, composition
from kmeans_core.profiling.phrases import capitalized
from kmeans_core.profiling.profiles import FAINT, LEVELS_SHOWN, Line, profile_key, profiles
from kmeans_core.tables.table import quoted
from kmeans_core.tables.traits import has_more_levels
from kmeans_core.wording import counted

NAMED_FEATURES = 3
HEADLINE_ROWS = 6  # of a grid, which any page or slide has room for
FEWEST_ROWS = 5  # Of fewer, a figure from another column is all but someone's own.


@dataclass(frozen=True)
class GridRow:
    title: str
    line: Line
    cells: Sequence[str]  # one a segment
    scores: Sequence[float]  # what shades them, in standard deviations
    separation: float | None = None  # on the first row of a profiled column

    @property
    def overall(self) -> str:
        return self.line.written(self.line.overall)


@dataclass(frozen=True)
class Grid:
    """Columns down, segments across. The rows that say most come first."""

    heading: str
    headline: Callable[[Sequence[int]], str]  # for a table of the segments with these labels
    key: str
    rows: Sequence[GridRow]

    def cut_to(self, count: int) -> "Grid":
        """The first rows. A column's further levels go soonest, unless they have a shaded cell."""
        if len(self.rows) <= count:
            return self
        columns = [None, *(row.line.column for row in self.rows)]
        is_dull = [
            row.line.column == above and not any(row.scores)
            for row, above in zip(self.rows, columns, strict=False)
        ]
        ranked = sorted(range(len(self.rows)), key=is_dull.__getitem__)
        rest = f"The workbook has {counted(len(self.rows) - count, 'more line')}."
        rows = [self.rows[at] for at in sorted(ranked[:count])]
        return replace(self, key=f"{self.key} {rest}", rows=rows)


def profile_grid(clustering: Clustering) -> Grid:
    features = profiles(clustering)
    rows = [
        GridRow(
            line_title(clustering, line),
            line,
            [line.written(value) for value in line.values],
            line.scores.tolist(),
            separation=None if rank else profile.separation,
        )
        for profile in features
        for rank, line in enumerate(profile.lines)
    ]
    return Grid(
        "What sets them apart",
        lambda _: f"The segments differ most in {leading_features(clustering)}",
        f"{profile_key(clustering, features)} Orange is above the overall figure, and blue below.",
        rows,
    )


def members_grid(clustering: Clustering, *, name_rows: bool) -> Grid:
    """Who is in each segment, by the columns that were not clustered on. It may be empty."""
    table = composition(clustering)
    is_told = (clustering.counts >= FEWEST_ROWS) | name_rows
    rows = [
        GridRow(
            comparison.title,
            comparison.line,
            [comparison.cell(label) if told else "–" for label, told in enumerate(is_told)],
            np.where(is_told, _marked_scores(comparison), 0).tolist(),
        )
        for comparison in table.comparisons
        if name_rows or not _names_rows(clustering, comparison.line)
    ]
    headline = partial(_members_headline, clustering, rows)
    return Grid("Who is in each segment", headline, table.key, rows)


def leading_features(clustering: Clustering) -> str:
    leading = profiles(clustering)[:NAMED_FEATURES]
    words = clustering.columns.words | dict.fromkeys(clustering.settings.place, "location")
    *first, last = dict.fromkeys(words[profile.column] for profile in leading)
    if re.search(r"[,?:…]", "".join(first) + last):  # A question needs quotation marks.
        return quoted([*first, last])
    return f"{', '.join(first)} and {last}" if first else last


def line_title(clustering: Clustering, line: Line) -> str:
    return capitalized(line.title(clustering.columns.all_words))


def is_worth(clustering: Clustering, line: Line) -> bool:
    settings = clustering.settings
    return line.column in (*settings.amounts, *settings.outcomes)


def _names_rows(clustering: Clustering, line: Line) -> bool:
    """Whether it stands for a few rows, or is of the label that rows are called by."""
    if line.form.kind != "category":
        return False
    if line.overall * clustering.counts.sum() < FEWEST_ROWS:
        return True
    is_first_label = line.column in clustering.settings.labels[:1]
    return is_first_label and has_more_levels(clustering.table.frame[line.column], LEVELS_SHOWN)


def _members_headline(
    clustering: Clustering, rows: Sequence[GridRow], labels: Sequence[int]
) -> str:
    """The strongest of the first few marked differences, amounts and outcomes aside."""
    marked = [row for row in rows if any(row.scores[label] for label in labels)]
    if not marked:
        return "On the other columns, these segments differ no more than chance would make them"
    others = [row for row in marked if not is_worth(clustering, row.line)]
    leading = (others or marked)[:HEADLINE_ROWS]
    strengths = np.abs([row.line.leanings * np.sign(row.scores) for row in leading])
    at, place = divmod(int(strengths[:, labels].argmax()), len(labels))
    row, label = leading[at], labels[place]
    return (
        f"{clustering.called(label)} stands out on {quoted([row.title])}, with "
        f"{row.line.written(row.line.values[label])} against {row.overall} overall"
    )


def _marked_scores(comparison: Comparison) -> np.ndarray:
    """However small a gap is, one that is more than chance gets the faintest shade."""
    return np.asarray(comparison.marks * np.abs(comparison.line.scores).clip(min=FAINT))
