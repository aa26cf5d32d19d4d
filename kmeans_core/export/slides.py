"""The findings as a deck. Each slide's title states what the slide shows."""

import math
from typing import BinaryIO

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.export.deck import Deck, Text
from kmeans_core.export.findings import Findings, Grid, Segment
from kmeans_core.export.method import main_settings
from kmeans_core.export.slide_charts import Series, draw_bars, draw_figure
from kmeans_core.plots.style import GREY, INK, color, tint
from kmeans_core.wording import clipped

MOST_SEGMENTS = 20  # More would be too many for an audience, or for a chart.
SIDE_BY_SIDE = 6  # the most segments in one grid
GRID_ROWS = 12
FIGURES = 3  # the most figures of size, amounts and outcomes shown per segment
SMALL = 0.8  # the font size of secondary text, relative to the rest


def write_slides(file: BinaryIO, clustering: Clustering) -> None:
    findings = Findings(clustering)
    segments = findings.segments[:MOST_SEGMENTS]
    rest = f"These slides show the first {len(segments)} segments. The workbook has them all."
    deck = Deck(findings.title, [findings.headline, rest if clustering.k > len(segments) else ""])
    _add_finding(deck, findings, segments)
    _add_overview(deck, findings, segments)
    if clustering.k > 1:
        # All segments share one axis range, so that a weak trait gets a short bar.
        reach = max(abs(trait.line.leanings[s.label]) for s in segments for trait in s.traits)
        for segment in segments:
            _add_segment(deck, segment, max(1.0, float(reach)))
        for grid in (findings.profile, findings.members):
            _add_grid(deck, grid, segments)
    picture = findings.picture
    draw_figure(deck.add_chart(picture.headline, picture.caption), picture.figure)
    if clustering.k > 1:
        _add_trust(deck, findings, segments)
    _add_method(deck, findings)
    deck.save(file)


def _add_finding(deck: Deck, findings: Findings, segments: list[Segment]) -> None:
    """Add a slide with the first finding as its title, and a chart of the shares behind it."""
    names = [segment.title for segment in segments]
    (sizes_title, sizes), (title, line) = findings.overview[0], findings.leading_line
    if line.level is None:  # The line is not a share, so chart the sizes.
        title, line = sizes_title, sizes
    shares = line.values[: len(segments)]
    if line.level == "share" and line is not sizes:
        size_bars = Series(sizes_title, sizes.values[: len(segments)], GREY)
        title, series = "Size and worth", [size_bars, Series(title, shares, INK)]
    else:
        series = [Series(title, shares, [color(segment.label) for segment in segments])]
    headline, *others = findings.sentences
    paragraphs = [Text(text) for text in (findings.opening, *others, findings.trust)]
    draw_bars(deck.add_text_and_chart(headline, paragraphs), title, names, series)


def _add_overview(deck: Deck, findings: Findings, segments: list[Segment]) -> None:
    figures = findings.overview[:FIGURES]
    words = {
        "Who they are": [segment.summary for segment in segments],
        "What to do": [segment.card.action for segment in segments],
    }
    words = {title: texts for title, texts in words.items() if any(texts)}
    headings = ["Segment", *words, *(clipped(title, 40) for title, _ in figures)]
    rows = [[Text(lead=heading) for heading in headings]]
    for segment in segments:
        cells = [texts[segment.label] for texts in words.values()]
        cells += [line.written(line.values[segment.label]) for _, line in figures]
        rows.append([_dotted_title(segment, 120), *map(Text, cells)])
    widths = [2.3, *[5.6 / len(words) for _ in words], *[1.3] * len(figures)]
    deck.add_table(findings.overview_headline, rows, widths, text_columns=1 + len(words))


def _add_segment(deck: Deck, segment: Segment, reach: float) -> None:
    label, card = segment.label, segment.card
    paragraphs = [
        Text(segment.summary),
        *(Text(about, figure, SMALL, lead_size=1.7) for figure, about in segment.figures[:FIGURES]),
        *(Text(f"{trait.sentence}.", size=SMALL) for trait in segment.other_traits[:2]),
        Text(card.action, lead="What to do:" if card.action else ""),
        Text("" if card.description else card.rule, size=SMALL),
        Text(segment.doubt, size=0.7),
    ]
    lines = [trait.line for trait in segment.traits]
    gaps = np.array([line.leanings[label] for line in lines])
    pairs = [(line.written(line.values[label]), line.written(line.overall)) for line in lines]
    draw_bars(
        deck.add_text_and_chart(segment.headline, paragraphs),
        "What sets it apart: below or above the overall figure",
        [trait.title for trait in segment.traits],
        [Series("Gap from the overall figure", gaps, color(label))],
        figures=[f"{value} vs {overall}" for value, overall in pairs],
        reach=reach,
    )


def _add_grid(deck: Deck, grid: Grid, segments: list[Segment]) -> None:
    if not grid.rows:
        return
    grid = grid.cut_to(GRID_ROWS if len(segments) < 5 else GRID_ROWS - 2)
    groups = np.array_split(range(len(segments)), math.ceil(len(segments) / SIDE_BY_SIDE))
    for labels in groups:
        titles = [_dotted_title(segments[label], 40) for label in labels]
        rows = [[Text(), *titles, Text(lead="Overall")]]
        for row in grid.rows:
            cells = [Text(row.cells[label], fill=tint(row.scores[label])) for label in labels]
            rows.append([Text(clipped(row.title, 70)), *cells, Text(row.overall)])
        which = f" (segments {labels[0] + 1} to {labels[-1] + 1})" if len(groups) > 1 else ""
        title, widths = grid.headline(labels.tolist()) + which, [2, *[1] * len(labels), 0.75]
        deck.add_table(title, rows, widths, text_columns=1, caption=grid.key)


def _add_trust(deck: Deck, findings: Findings, segments: list[Segment]) -> None:
    texts = (*findings.trust_details, *findings.cautions, findings.overlap_key)
    overlaps = findings.clustering.stability[: len(segments)]
    draw_bars(
        deck.add_text_and_chart(findings.trust, [Text(text, size=0.85) for text in texts]),
        "Overlap on redrawn samples",
        [segment.title for segment in segments],
        [Series("Overlap", overlaps, [color(segment.label) for segment in segments])],
    )


def _add_method(deck: Deck, findings: Findings) -> None:
    entries = [("Method", ""), ("Approach", " ".join(findings.method))]
    entries += main_settings(findings.clustering).items()
    entries += [("" if at else "Notes", note) for at, note in enumerate(findings.notes)]
    rows = [[Text(lead=title), Text(value)] for title, value in entries]
    deck.add_table(findings.method_headline, rows, widths=[1, 5], text_columns=2)


def _dotted_title(segment: Segment, width: int) -> Text:
    return Text(clipped(segment.title, width), lead="●", lead_color=color(segment.label))
