"""What the report says of each cluster, ready for the template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.profiling.cards import Card, cards, strongest, traits
from kmeans_core.profiling.phrases import card_sentence
from kmeans_core.profiling.profiles import FAINT, Line, other_profiles, profiles
from kmeans_core.profiling.worth import (
    SURE,
    outcome_lines,
    outcome_title,
    row_nouns,
    the_amount,
    worth_lines,
)
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted, percent

OWN_PAGES = 12  # With more clusters, each gets a few lines rather than a page.
FEATURES, OTHERS, BRIEF = 10, 6, 3  # lines for one cluster
NAMED_FEATURES = 3
BARS = 4  # columns of the overview, side by side
_WORD = re.compile(r"[^\W\d_]{2}")
OVERALL_BARS = 3  # across the column, so that an overall amount has the same length in most lines
FEWEST_ROWS = 5  # Of fewer, a figure from another column is all but someone's own.


@dataclass(frozen=True)
class BarColumn:
    """A column of the overview. Lengths run from 0 to 1."""

    title: str
    texts: Sequence[str]
    lengths: Sequence[float]
    overall: str


@dataclass(frozen=True)
class Tile:
    figure: str
    caption: str


@dataclass(frozen=True)
class Contrast:
    """A trait, and bars for the cluster's figure and the overall one, if lengths can show them."""

    sentence: str
    lengths: tuple[float, float] | None


@dataclass(frozen=True)
class ClusterPage:
    card: Card
    tiles: Sequence[Tile]
    features: Sequence[Contrast]
    others: Sequence[Contrast]


def opening(clustering: Clustering) -> str:
    """What was clustered, and on what."""
    words, count = clustering.columns.words, int(clustering.counts.sum())
    named = [words[profile.column] for profile in profiles(clustering)[:NAMED_FEATURES]]
    basis = quoted(named)
    if len(words) > len(named):
        basis = f"{len(words):,} features, above all {basis}"
    rows = f"{count:,} {row_nouns(clustering)[count != 1]}"
    return f"{rows} in {counted(clustering.k, 'cluster')}, or segments, by {basis}."


def comparison(clustering: Clustering) -> list[str]:
    """How rows were compared, and why, for a reader who will skip the tables of settings."""
    settings, features = clustering.settings, clustering.columns.features.values()
    sentences = [
        "By k-means: each row belongs to the cluster whose centre is nearest.",
        f"Distance is measured {settings.distance.about}.",
    ]
    if logged := [feature.name for feature in features if feature.log_unit]:
        sentences.append(
            f"For {quoted(logged, NAMED_FEATURES)}, rows are compared by ratios, so that a few "
            "large values do not decide the clusters."
        )
    if settings.cap:
        sentences.append(
            f"Extreme values of {quoted(settings.cap, NAMED_FEATURES)} were pulled in, so that a "
            "few rows cannot take a cluster."
        )
    if logged or settings.cap:
        sentences.append("The figures in this report are of the values as they were.")
    return sentences


def overview(clustering: Clustering) -> list[list[BarColumn]]:
    """The share of rows, the shares of the amounts and the outcomes, in as many tables as fit."""
    shares, lines = clustering.valuation.shares, worth_lines(clustering, brief=True)
    # Shares of rows and of amounts are there to be compared, so they are drawn to one scale.
    longest = max(shares.max(), *(own.values.max() for _, own in lines if own.level == "share"), 0)
    title = f"Share of {row_nouns(clustering)[1]}"
    columns = [BarColumn(title, [*map(percent, shares)], [*shares / longest], "100%")]
    for title, line in lines:
        values = np.nan_to_num(line.values).clip(min=0) * _has_length(line)
        scale = longest if line.level == "share" else values.max() or 1
        texts = [*map(line.written, line.values)]
        columns.append(BarColumn(title, texts, [*values / scale], line.written(line.overall)))
    return [columns[at : at + BARS] for at in range(0, len(columns), BARS)]


def cluster_pages(clustering: Clustering, *, show_labels: bool) -> list[ClusterPage]:
    labels, few = range(clustering.k), clustering.k <= OWN_PAGES
    # The first label is what a row is called, and the outcomes have their place already.
    hidden = {*clustering.settings.labels[: int(not show_labels)], *clustering.settings.outcomes}
    others = [profile for profile in other_profiles(clustering) if profile.column not in hidden]
    words, counts = clustering.columns.all_words, clustering.counts

    def contrasts(lines: Sequence[Line], label: int) -> list[Contrast]:
        return [
            Contrast(card_sentence(line, label, words[line.column]), _lengths(line, label))
            for line in lines
        ]

    def tells(line: Line, label: int) -> bool:
        rows, score = counts[label], abs(line.scores[label])
        holders = rows * line.values[label] if line.form.kind == "category" else rows
        return bool(holders >= FEWEST_ROWS and score > max(FAINT, SURE / np.sqrt(rows)))

    def telling(lines: Sequence[Line], label: int) -> list[Line]:
        """Columns that are named in words come before those known by a code, such as Q7."""
        chosen = [line for line in lines if tells(line, label)]
        chosen.sort(key=lambda line: not _WORD.search(words[line.column]))
        return chosen[: OTHERS if few else BRIEF]

    found = zip(
        cards(clustering),
        traits(clustering, labels, FEATURES if few else BRIEF, FAINT),
        strongest(others, labels, len(others)),
        strict=True,
    )
    return [
        ClusterPage(
            card,
            _tiles(clustering, card),
            contrasts(own, label),
            contrasts(telling(rest, label), label),
        )
        for label, (card, own, rest) in enumerate(found)
    ]


def _tiles(clustering: Clustering, card: Card) -> list[Tile]:
    worth, label = clustering.valuation, card.number - 1
    weighted = ", by weight" if clustering.settings.weight else ""
    one, many = row_nouns(clustering)
    tiles = [
        Tile(
            percent(card.share),
            f"of the {many}{weighted} ({card.rows:,} {one if card.rows == 1 else many})",
        )
    ]
    lines = worth_lines(clustering, brief=True)
    for total, (_, line) in zip(worth.totals, lines, strict=False):
        average = total.written(worth.averages(total)[label])
        overall = total.written(total.values.sum() / worth.sizes.sum())
        basis = "of " if line.level else "is "
        caption = f"{basis}{the_amount(total)}: {average} per {one}, against {overall} overall"
        tiles.append(Tile(line.written(line.values[label]), caption))
    for line in outcome_lines(clustering):
        caption = f"{outcome_title(clustering, line)}, against {line.written(line.overall)} overall"
        tiles.append(Tile(line.written(line.values[label]), caption))
    return tiles


def _lengths(line: Line, label: int) -> tuple[float, float] | None:
    value, overall = float(line.values[label]), line.overall
    if not (_has_length(line) and value >= 0 and overall > 0):
        return None
    scale = 1 if line.level else max(value, OVERALL_BARS * overall)
    return value / scale, overall / scale


def _has_length(line: Line) -> bool:
    """A date has no zero to measure from, and a longer bar for a worse rank would mislead."""
    return line.form.kind not in ("date", "year", "rank")
