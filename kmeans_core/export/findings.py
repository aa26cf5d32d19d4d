"""The findings as sentences and figures, which the report, slides and workbook lay out."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.export.method import in_brief, retitled, without_ignored
from kmeans_core.plots.grids import overview_lines
from kmeans_core.plots.scatter import Scatter, scatter
from kmeans_core.profiling import worth
from kmeans_core.profiling.composition import composition
from kmeans_core.profiling.phrases import card_sentence
from kmeans_core.profiling.profiles import FAINT, LEVELS_SHOWN, Line, profile_key, profiles
from kmeans_core.profiling.summary import Card, basis, cards, cautions, traits, why_this_k
from kmeans_core.selection.stability import DOUBTFUL, STABLE
from kmeans_core.tables.statistics import Mask
from kmeans_core.tables.table import quoted
from kmeans_core.tables.traits import has_more_levels
from kmeans_core.wording import capitalized, counted, listed, percent

NAMED_FEATURES = 3  # the most features that one sentence names
HEADLINE_ROWS = 6  # A grid's headline cites one of this many first rows, which fit on any slide.
FEWEST_ROWS = 5  # An average of fewer rows would nearly reveal their individual values.
TRAITS, OTHER_TRAITS = 6, 3  # the most traits per segment, from features and from other columns


@dataclass(frozen=True)
class GridRow:
    title: str
    line: Line
    cells: Sequence[str]  # one per segment
    scores: Sequence[float]  # in standard deviations; they set the cells' shading
    separation: float | None = None  # set only on the first row of each feature

    @property
    def overall(self) -> str:
        return self.line.written(self.line.overall)


@dataclass(frozen=True)
class Grid:
    """A table with a row per variable or level and a column per segment, most informative first."""

    heading: str
    headline: Callable[[Sequence[int]], str]  # takes the labels of the segments shown
    key: str  # the caption that explains how to read the grid
    rows: Sequence[GridRow]

    @property
    def lines(self) -> list[Line]:
        return [row.line for row in self.rows]

    def cut_to(self, count: int) -> "Grid":
        """A copy with at most `count` rows. A column's unshaded extra levels are dropped first."""
        if len(self.rows) <= count:
            return self

        def is_dull(at: int) -> bool:
            row, above = self.rows[at], self.rows[at - 1]
            return at > 0 and row.line.column == above.line.column and not any(row.scores)

        shown = sorted(range(len(self.rows)), key=is_dull)[:count]
        rest = f"The workbook has {counted(len(self.rows) - count, 'more line')}."
        return replace(self, key=f"{self.key} {rest}", rows=[self.rows[at] for at in sorted(shown)])


@dataclass(frozen=True)
class Trait:
    line: Line
    title: str  # such as "Income"
    sentence: str  # such as "Much higher income: 76,000 against 52,000 overall"


@dataclass(frozen=True)
class Segment:
    """A segment's card, and the further content of its slide and its section of the report."""

    label: int
    card: Card
    headline: str
    figures: Sequence[tuple[str, str]]  # (figure, caption) for its size, amounts and outcomes
    traits: Sequence[Trait]
    other_traits: Sequence[Trait]  # of columns that were not clustered on
    doubt: str  # a warning; empty if the segment is stable under resampling

    @property
    def title(self) -> str:
        return f"{self.card.number} · {self.card.name}"

    @property
    def summary(self) -> str:
        """The analyst's description, or else the segment's strongest trait."""
        return self.card.description or "".join(f"{trait}." for trait in self.card.traits[:1])


@dataclass(frozen=True, eq=False)
class Findings:
    """A clustering's findings. They reveal no row's segment unless `name_rows` is true."""

    clustering: Clustering
    name_rows: bool = False

    # The finding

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
        count, features = len(self.clustering.columns.features), self._leading_features
        if count > NAMED_FEATURES:
            features = f"{count:,} features, above all {features}"
        return f"{self.headline}, by {basis(self.clustering) or features}."

    @property
    def sentences(self) -> list[str]:
        """Sentences on how amounts and outcomes differ by segment, or else on segment sizes."""
        return self._worth_sentences or [f"{self._sizes_headline}."]

    @cached_property
    def overview(self) -> list[tuple[str, Line]]:
        """(title, line) pairs: the share of the rows, then each amount and each outcome."""
        return overview_lines(self.clustering, self._worth)

    @property
    def overview_headline(self) -> str:
        """The segments' sizes, unless `sentences` gives them already."""
        if self._worth_sentences or self.clustering.k == 1:
            return self._sizes_headline
        return f"{self.headline}, side by side"

    @property
    def leading_line(self) -> tuple[str, Line]:
        """The line of the overview that the first sentence is about."""
        sizes, *others = self.overview
        for title, line in others:
            if line.level != "share" or np.abs(line.values - sizes[1].values).max() >= worth.SLIGHT:
                return title, line
        return others[0] if others else sizes

    @cached_property
    def picture(self) -> Scatter:
        return scatter(self.clustering, show_labels=self.name_rows, show_start=False)

    @property
    def _may_describe(self) -> Mask:
        """By segment, whether it may be described by columns that were not clustered on."""
        return (self.clustering.counts >= FEWEST_ROWS) | self.name_rows

    @cached_property
    def _worth(self) -> worth.Worth:
        """The amounts and outcomes by segment. Small segments' outcomes are hidden for privacy."""
        return self.clustering.valuation.told_only(self._may_describe)

    @cached_property
    def _worth_sentences(self) -> list[str]:
        return worth.findings(self.clustering, self._worth)

    @property
    def _sizes_headline(self) -> str:
        clustering, shares, rows = self.clustering, self._worth.shares, self._the_rows
        if percent(shares.max()) == percent(shares.min()):
            each = "Each segment" if clustering.k > 1 else "One segment"
            return f"{each} holds {percent(shares.max())} of {rows}"
        largest = clustering.called(int(shares.argmax()))
        return (
            f"The largest segment, {largest}, is {percent(shares.max())} of {rows}, "
            f"and the smallest {percent(shares.min())}"
        )

    @property
    def _the_rows(self) -> str:
        weighted = "weighted " if self.clustering.settings.weight else ""
        return f"the {weighted}{self.clustering.row_name}"

    @property
    def _leading_features(self) -> str:
        """The features that separate the segments most, listed for a sentence."""
        clustering = self.clustering
        words = clustering.columns.words | dict.fromkeys(clustering.settings.place, "location")
        names = dict.fromkeys(words[p.column] for p in profiles(clustering)[:NAMED_FEATURES])
        has_question = re.search(r"[,?:…]", "".join(names))
        return quoted(names) if has_question else listed(names)

    # Each segment

    @cached_property
    def segments(self) -> list[Segment]:
        marking_lines = traits(self.clustering, range(self.clustering.k), TRAITS, FAINT)
        return list(map(self._segment, cards(self.clustering), marking_lines))

    def _segment(self, card: Card, marking_lines: list[Line]) -> Segment:
        label = card.number - 1
        headline = f"{card.name}: {percent(card.share)} of {self._the_rows}"
        if (totals := self._worth.totals) and np.isfinite(share := totals[0].shares[label]):
            headline += f" and {percent(share)} of {worth.the_amount(totals[0])}"
        doubt = ""
        if self.clustering.k > 1 and (overlap := self.clustering.stability[label]) < STABLE:
            doubt = (
                "Its borders are uncertain: another sample would change many of its members "
                f"({percent(overlap)} overlap)."
            )
        marks = self._territory_traits(label) + [self._trait(line, label) for line in marking_lines]
        figures, other_traits = self._figures(card), self._other_traits(label)
        return Segment(label, card, headline, figures, marks, other_traits, doubt)

    def _figures(self, card: Card) -> list[tuple[str, str]]:
        clustering, label = self.clustering, card.number - 1
        count = f"{card.rows:,} unweighted" if clustering.settings.weight else f"{card.rows:,}"
        figures = [(percent(card.share), f"of {self._the_rows} ({count})")]
        lines = iter(self.overview[1:])  # the amounts', then the outcomes'
        for total, (_, line) in zip(self._worth.totals, lines, strict=False):
            average = total.written(total.averages[label])
            overall = total.written(total.values.sum() / self._worth.sizes.sum())
            caption = (
                f"{'of' if line.level else 'is'} {worth.the_amount(total)}: {average} per "
                f"{clustering.row_noun}, against {overall} overall"
            )
            figures.append((line.written(line.values[label]), caption))
        for title, line in islice(lines, len(self._worth.leading)):
            if np.isfinite(line.values[label]):
                caption = f"{title}, against {line.written(line.overall)} overall"
                figures.append((line.written(line.values[label]), caption))
        return figures

    def _territory_traits(self, label: int) -> list[Trait]:
        if not (territories := self.clustering.territories):
            return []
        pairs = zip(territories.lines, territories.sentences(label)[1:], strict=True)
        return [Trait(line, title, sentence) for (title, line), sentence in pairs]

    def _other_traits(self, label: int) -> list[Trait]:
        """Traits from the other columns, one each. A category counts only if above average."""
        lines: dict[str, Line] = {}
        for row in self.members.rows:
            line, score = row.line, row.scores[label]
            stands_out = score > 0 if line.form.kind == "category" else score != 0
            if stands_out and not self._is_amount_or_outcome(line):
                lines.setdefault(line.column, line)
        return [self._trait(line, label) for line in list(lines.values())[:OTHER_TRAITS]]

    def _trait(self, line: Line, label: int) -> Trait:
        words = self.clustering.columns.words
        sentence = card_sentence(line, label, words[line.column])
        return Trait(line, capitalized(line.title(words)), sentence)

    # The grids

    @cached_property
    def profile(self) -> Grid:
        """The features' figures by segment."""
        features, words = profiles(self.clustering), self.clustering.columns.words
        rows = [
            GridRow(
                capitalized(line.title(words)),
                line,
                [line.written(value) for value in line.values],
                line.scores.tolist(),
                separation=None if rank else profile.separation,
            )
            for profile in features
            for rank, line in enumerate(profile.lines)
        ]
        key = profile_key(self.clustering, features)
        return Grid(
            "What sets them apart",
            lambda _: f"The segments differ most in {self._leading_features}",
            f"{key} Orange is above the overall figure, and blue below.",
            rows,
        )

    @cached_property
    def members(self) -> Grid:
        """The grid of the columns that were not clustered on. It may have no rows."""
        table, may_describe = composition(self.clustering), self._may_describe
        rows = [
            GridRow(
                row.title,
                row.line,
                [row.cell(label) if may else "–" for label, may in enumerate(may_describe)],
                # A significant difference gets at least the faintest shade, however small it is.
                (row.marks * may_describe * np.abs(row.line.scores).clip(min=FAINT)).tolist(),
            )
            for row in table.comparisons
            if self.name_rows or not self._identifies_rows(row.line)
        ]
        return Grid("Who is in each segment", self._members_headline, table.key, rows)

    def _members_headline(self, labels: Sequence[int]) -> str:
        """Cite the strongest difference in the first shaded rows, avoiding amounts and outcomes."""
        marked = [row for row in self.members.rows if any(row.scores[label] for label in labels)]
        if not marked:
            return "On the other columns, these segments differ no more than chance would make them"
        others = [row for row in marked if not self._is_amount_or_outcome(row.line)]
        cells = [(row, label) for row in (others or marked)[:HEADLINE_ROWS] for label in labels]
        strengths = [abs(row.line.leanings[at]) if row.scores[at] else 0 for row, at in cells]
        row, label = cells[np.argmax(strengths)]
        return (
            f"{self.clustering.called(label)} stands out on {quoted([row.title])}, with "
            f"{row.line.written(row.line.values[label])} against {row.overall} overall"
        )

    def _identifies_rows(self, line: Line) -> bool:
        """Whether the line is a rare category, or a value of the column that names the rows."""
        clustering = self.clustering
        if line.form.kind != "category":
            return False
        if line.overall * clustering.counts.sum() < FEWEST_ROWS:
            return True
        is_first_label = line.column in clustering.settings.labels[:1]
        return is_first_label and has_more_levels(clustering.table.frame[line.column], LEVELS_SHOWN)

    def _is_amount_or_outcome(self, line: Line) -> bool:
        settings = self.clustering.settings
        return line.column in (*settings.amounts, *settings.outcomes)

    # How far to trust it, and the method

    @property
    def trust(self) -> str:
        return self.clustering.review.line

    @property
    def trust_details(self) -> list[str]:
        """The review's sentences, with the segments' and rows' names, and the reason for this k."""
        clustering = self.clustering

        def name(match: re.Match[str]) -> str:
            return clustering.called(int(match[1]) - 1) if match[1] else clustering.row_name

        named = [re.sub(r"[Cc]luster (\d+)|\brows\b", name, s) for s in clustering.review.sentences]
        return [*named, *self._retitled([why_this_k(clustering)])]

    @property
    def overlap_key(self) -> str:
        return (
            f"Overlap is how far a segment keeps the same {self.clustering.row_name} when they "
            f"are drawn again and clustered from scratch. From {percent(STABLE)} up, it "
            f"can be relied on; below {percent(DOUBTFUL)}, another sample would give another one."
        )

    @property
    def cautions(self) -> list[str]:
        warnings, of_reading = cautions(self.clustering), self.clustering.source.warnings
        if of_reading and not self.name_rows:  # The reader's warnings quote cells and row numbers.
            count = counted(len(of_reading), "warning")
            warnings = [text for text in warnings if text not in of_reading]
            warnings.append(f"Reading the file gave {count}: see the workbook.")
        return without_ignored(self.clustering.settings, warnings)

    @property
    def method_headline(self) -> str:
        features = counted(len(self.clustering.columns.features), "feature")
        return f"The {self.clustering.row_name} were grouped by k-means on {features}"

    @property
    def method(self) -> list[str]:
        return self._retitled(in_brief(self.clustering))

    @property
    def notes(self) -> list[str]:
        """What the totals are made of, and what was left out or filled."""
        return self._retitled([*worth.worth_notes(self.clustering), *self.clustering.notes])

    def _retitled(self, sentences: Iterable[str]) -> list[str]:
        return [retitled(self.clustering.settings, sentence) for sentence in sentences]
