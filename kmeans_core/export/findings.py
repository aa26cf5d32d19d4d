"""What was found, in words and figures. The report, the slides and the workbook only lay it out."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.export.method import in_brief, retitled, without_cells, without_ignored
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

NAMED_FEATURES = 3  # in a sentence
HEADLINE_ROWS = 6  # A headline cites one of a grid's first rows, which any slide has room for.
FEWEST_ROWS = 5  # An average of fewer rows all but gives their values away.
TRAITS, OTHER_TRAITS = 6, 3  # for one segment: of the features, and of the other columns


@dataclass(frozen=True)
class GridRow:
    title: str
    line: Line
    cells: Sequence[str]  # one a segment
    scores: Sequence[float]  # what shades the cells, in standard deviations
    separation: float | None = None  # on the first row of each feature

    @property
    def overall(self) -> str:
        return self.line.written(self.line.overall)


@dataclass(frozen=True)
class Grid:
    """A table with columns down and segments across. The rows that say most come first."""

    heading: str
    headline: Callable[[Sequence[int]], str]  # for a table of the segments with these labels
    key: str  # how to read it
    rows: Sequence[GridRow]

    @property
    def lines(self) -> list[Line]:
        return [row.line for row in self.rows]

    def cut_to(self, count: int) -> "Grid":
        """The first rows. A column's further levels are dropped first, unless they are shaded."""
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
    """What one segment's slide, and its section of the report, add to its card."""

    label: int
    card: Card
    headline: str
    figures: Sequence[tuple[str, str]]  # its size and worth: a figure, and its caption
    traits: Sequence[Trait]
    other_traits: Sequence[Trait]  # of columns that were not clustered on
    doubt: str  # empty if it holds up when the rows are resampled

    @property
    def title(self) -> str:
        return f"{self.card.number} · {self.card.name}"

    @property
    def summary(self) -> str:
        """The analyst's description, or else its strongest trait."""
        return self.card.description or "".join(f"{trait}." for trait in self.card.traits[:1])


@dataclass(frozen=True, eq=False)
class Findings:
    """Unless `name_rows`, nothing here tells which row is in which segment."""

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
        """Where the amounts gather and how far the outcomes run, or else the segments' sizes."""
        return self._worth_sentences or [f"{self._sizes_headline}."]

    @cached_property
    def overview(self) -> list[tuple[str, Line]]:
        """Titled lines: the share of the rows, then one for each amount and each outcome."""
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
        """A small segment's share of an amount is a finding, but its outcomes are private."""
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
        """One a column. Of a category, what the members are says more than what they are not."""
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
        """Who is in each segment, by the columns that were not clustered on. It may be empty."""
        table, may_describe = composition(self.clustering), self._may_describe
        rows = [
            GridRow(
                row.title,
                row.line,
                [row.cell(label) if may else "–" for label, may in enumerate(may_describe)],
                # However small a gap is, one that is more than chance gets the faintest shade.
                (row.marks * may_describe * np.abs(row.line.scores).clip(min=FAINT)).tolist(),
            )
            for row in table.comparisons
            if self.name_rows or not self._identifies_rows(row.line)
        ]
        return Grid("Who is in each segment", self._members_headline, table.key, rows)

    def _members_headline(self, labels: Sequence[int]) -> str:
        """The strongest of the first few marked differences, amounts and outcomes aside."""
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
        """Whether the line is of a rare category, or of the label that rows are called by."""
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
        """The review's sentences, with names for its "cluster 2" and "rows", and why this k."""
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
        warnings = cautions(self.clustering)
        if not self.name_rows:
            warnings = without_cells(warnings, self.clustering.source.warnings, "the workbook")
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
