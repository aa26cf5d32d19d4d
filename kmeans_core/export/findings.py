"""What was found, in words and figures. The report, the slides and the workbook only lay it out."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.export.method import in_brief, of_shown_columns, retitled
from kmeans_core.plots.scatter import Scatter, scatter
from kmeans_core.profiling import worth
from kmeans_core.profiling.columns import NUMBER
from kmeans_core.profiling.phrases import card_sentence
from kmeans_core.profiling.profiles import (
    FAINT,
    LEVELS_SHOWN,
    Comparison,
    Line,
    composition,
    profile_key,
    profiles,
)
from kmeans_core.profiling.summary import Card, basis, cards, cautions, traits, why_this_k
from kmeans_core.selection.stability import DOUBTFUL, STABLE
from kmeans_core.tables.statistics import Mask
from kmeans_core.tables.table import quoted
from kmeans_core.tables.traits import has_more_levels
from kmeans_core.wording import capitalized, counted, percent

NAMED_FEATURES = 3
HEADLINE_ROWS = 6  # of a grid, which any page or slide has room for
FEWEST_ROWS = 5  # Of fewer, a figure from another column is all but someone's own.
TRAITS, OTHER_TRAITS = 6, 3  # for one segment: of the features, and of the other columns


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
    is_told = _is_told(clustering, name_rows)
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
    return capitalized(line.title(clustering.columns.words))


def is_worth(clustering: Clustering, line: Line) -> bool:
    settings = clustering.settings
    return line.column in (*settings.amounts, *settings.outcomes)


def _is_told(clustering: Clustering, name_rows: bool) -> Mask:
    """By segment, whether it may be described by columns that were not clustered on."""
    return (clustering.counts >= FEWEST_ROWS) | name_rows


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


@dataclass(frozen=True)
class Trait:
    line: Line
    title: str  # such as "Income"
    sentence: str  # such as "Much higher income: 76,000 against 52,000 overall"


@dataclass(frozen=True)
class Segment:
    label: int
    card: Card
    description: str
    action: str
    headline: str
    figures: Sequence[tuple[str, str]]  # its size and worth: a figure, and what it is
    traits: Sequence[Trait]
    others: Sequence[Trait]  # of columns that were not clustered on
    doubt: str  # empty if it holds up when the rows are resampled

    @property
    def title(self) -> str:
        return f"{self.card.number} · {self.card.name}"

    @property
    def summary(self) -> str:
        """The analyst's description, or else its strongest trait."""
        return self.description or "".join(f"{trait}." for trait in self.card.traits[:1])


@dataclass(frozen=True, eq=False)
class Findings:
    """Unless `name_rows`, nothing here tells which row is in which segment."""

    clustering: Clustering
    name_rows: bool = False

    @property
    def title(self) -> str:
        if title := (self.clustering.settings.title or "").strip():
            return title
        if self.clustering.row_name == "rows":
            return f"Segments in {self.clustering.table.name}"
        return f"{capitalized(self.clustering.row_noun)} segments"

    @property
    def headline(self) -> str:
        rows = self.clustering.counted(int(self.clustering.counts.sum()))
        return f"{rows} in {counted(self.clustering.k, 'segment')}"

    @property
    def opening(self) -> str:
        """What was clustered, and on what."""
        count, leading = len(self.clustering.columns.features), leading_features(self.clustering)
        if count > NAMED_FEATURES:
            leading = f"{count:,} features, above all {leading}"
        return f"{self.headline}, by {basis(self.clustering) or leading}."

    @cached_property
    def valuation(self) -> worth.Worth:
        """A few rows' share of an amount is a finding, but their outcome is their own affair."""
        return self.clustering.valuation.told_only(_is_told(self.clustering, self.name_rows))

    @property
    def sentences(self) -> list[str]:
        """The finding: where the amounts gather and how far the outcomes run, or else the sizes."""
        return self._worth_sentences or [f"{self.sizes_headline}."]

    @property
    def leading(self) -> tuple[str, Line]:
        """The line of the overview that the first sentence is about."""
        sizes, *others = self.overview
        for title, line in others:
            if line.level != "share" or np.abs(line.values - sizes[1].values).max() >= worth.SLIGHT:
                return title, line
        return others[0] if others else sizes

    @property
    def sizes_headline(self) -> str:
        clustering, shares = self.clustering, self.clustering.valuation.shares
        rows = self._the_rows
        if percent(shares.max()) == percent(shares.min()):
            each = "Each segment" if clustering.k > 1 else "One segment"
            return f"{each} holds {percent(shares.max())} of {rows}"
        largest = clustering.called(int(shares.argmax()))
        return (
            f"The largest segment, {largest}, is {percent(shares.max())} of {rows}, "
            f"and the smallest {percent(shares.min())}"
        )

    @property
    def overview_headline(self) -> str:
        """The sizes, unless they are the finding already."""
        if self._worth_sentences or self.clustering.k == 1:
            return self.sizes_headline
        return f"{self.headline}, side by side"

    @property
    def method_headline(self) -> str:
        features = counted(len(self.clustering.columns.features), "feature")
        return f"The {self.clustering.row_name} were grouped by k-means on {features}"

    @property
    def trust(self) -> str:
        return self.clustering.review.line

    @cached_property
    def overview(self) -> list[tuple[str, Line]]:
        """Titled lines: the share of the rows, then one for each amount and each outcome."""
        sizes, flat = self.clustering.valuation.shares, np.zeros(self.clustering.k)
        shares = Line("", "share", NUMBER, sizes, 1.0, flat, flat)
        title = f"Share of {self.clustering.row_name}"
        return [(title, shares), *worth.worth_lines(self.clustering, self.valuation, brief=True)]

    @cached_property
    def segments(self) -> list[Segment]:
        clustering = self.clustering
        marking = traits(clustering, range(clustering.k), TRAITS, FAINT)
        return [
            Segment(
                label,
                card,
                clustering.descriptions[label],
                clustering.actions[label],
                self._segment_headline(card),
                self._figures(card),
                [*self._reach(label), *(self._trait(line, label) for line in lines)],
                self._other_traits(label),
                self._doubt(label),
            )
            for label, (card, lines) in enumerate(zip(cards(clustering), marking, strict=True))
        ]

    @cached_property
    def profile(self) -> Grid:
        return profile_grid(self.clustering)

    @cached_property
    def members(self) -> Grid:
        return members_grid(self.clustering, name_rows=self.name_rows)

    @cached_property
    def picture(self) -> Scatter:
        return scatter(self.clustering, show_labels=self.name_rows, show_start=False)

    @property
    def overlap_key(self) -> str:
        return (
            f"Overlap is how far a segment keeps the same {self.clustering.row_name} when they "
            f"are drawn again and clustered from scratch. From {percent(STABLE)} up, it "
            f"can be relied on; below {percent(DOUBTFUL)}, another sample would give another one."
        )

    @property
    def trust_details(self) -> list[str]:
        """The review knows only rows and clusters' numbers. Here they get the analyst's words."""
        clustering = self.clustering

        def named(match: re.Match[str]) -> str:
            return clustering.called(int(match[1]) - 1) if match[1] else clustering.row_name

        told = [re.sub(r"[Cc]luster (\d+)|\brows\b", named, s) for s in clustering.review.sentences]
        return [*told, *self._reworded([why_this_k(clustering)])]

    @property
    def cautions(self) -> list[str]:
        warnings = cautions(self.clustering)
        if (count := len(self.clustering.source.warnings)) and not self.name_rows:
            # The reader's own words quote cells and row numbers.
            warnings = [text for text in warnings if text not in self.clustering.source.warnings]
            warnings.append(f"Reading the file gave {counted(count, 'warning')}: see the workbook.")
        return of_shown_columns(self.clustering.settings, warnings)

    @property
    def notes(self) -> list[str]:
        """What the totals are made of, and what was left out or filled."""
        return self._reworded([*worth.worth_notes(self.clustering), *self.clustering.notes])

    @property
    def method(self) -> list[str]:
        return self._reworded(in_brief(self.clustering))

    @cached_property
    def _worth_sentences(self) -> list[str]:
        return worth.findings(self.clustering, self.valuation)

    @property
    def _the_rows(self) -> str:
        weighted = "weighted " if self.clustering.settings.weight else ""
        return f"the {weighted}{self.clustering.row_name}"

    def _reworded(self, sentences: Iterable[str]) -> list[str]:
        return [retitled(self.clustering.settings, sentence) for sentence in sentences]

    def _trait(self, line: Line, label: int) -> Trait:
        words = self.clustering.columns.words[line.column]
        return Trait(line, line_title(self.clustering, line), card_sentence(line, label, words))

    def _reach(self, label: int) -> list[Trait]:
        if not (territories := self.clustering.territories):
            return []
        pairs = zip(territories.lines, territories.sentences(label)[1:], strict=True)
        return [Trait(line, title, sentence) for (title, line), sentence in pairs]

    def _segment_headline(self, card: Card) -> str:
        headline = f"{card.name}: {percent(card.share)} of {self._the_rows}"
        for total in self.clustering.valuation.totals[:1]:
            if np.isfinite(share := total.shares[card.number - 1]):
                headline += f" and {percent(share)} of {worth.the_amount(total)}"
        return headline

    def _figures(self, card: Card) -> list[tuple[str, str]]:
        clustering, valuation, label = self.clustering, self.valuation, card.number - 1
        count = f"{card.rows:,} unweighted" if clustering.settings.weight else f"{card.rows:,}"
        figures = [(percent(card.share), f"of {self._the_rows} ({count})")]
        for total, (_, line) in zip(valuation.totals, self.overview[1:], strict=False):
            average = total.written(total.averages[label])
            overall = total.written(total.values.sum() / valuation.sizes.sum())
            caption = (
                f"{'of' if line.level else 'is'} {worth.the_amount(total)}: {average} per "
                f"{clustering.row_noun}, against {overall} overall"
            )
            figures.append((line.written(line.values[label]), caption))
        for title, line in self.overview[1 + len(valuation.totals) :][: len(valuation.leading)]:
            if np.isfinite(line.values[label]):
                caption = f"{title}, against {line.written(line.overall)} overall"
                figures.append((line.written(line.values[label]), caption))
        return figures

    def _other_traits(self, label: int) -> list[Trait]:
        """One a column. Of a category, what the members are says more than what they are not."""
        lines: dict[str, Line] = {}
        for row in self.members.rows:
            line, score = row.line, row.scores[label]
            tells = score > 0 if line.form.kind == "category" else score != 0
            if tells and not is_worth(self.clustering, line):
                lines.setdefault(line.column, line)
        return [self._trait(line, label) for line in list(lines.values())[:OTHER_TRAITS]]

    def _doubt(self, label: int) -> str:
        if self.clustering.k == 1:
            return ""
        if (overlap := self.clustering.review.stability.means[label]) >= STABLE:
            return ""
        return (
            "Its borders are uncertain: another sample would change many of its members "
            f"({percent(overlap)} overlap)."
        )
