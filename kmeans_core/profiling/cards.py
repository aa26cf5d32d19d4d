"""A card a cluster: its size and worth, what stands out, and its most typical members."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.profiling.members import naming_column, nearest_first, row_labels
from kmeans_core.profiling.names import correlations_of
from kmeans_core.profiling.phrases import capitalized, card_sentence
from kmeans_core.profiling.profiles import FAINT, NOTABLE, Line, Profile, profiles
from kmeans_core.profiling.rules import ShortRule
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.worth import worth_phrases
from kmeans_core.wording import percent

TRAITS = 4
TYPICAL = 3
OVERALL_BARS = 3  # fit in a bar's track, so that an overall amount is as long in most lines

Lengths = tuple[float, float]  # of bars for a cluster's figure and the overall one, from 0 to 1


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    description: str  # the analyst's, as is the action; either may be empty
    action: str
    rows: int
    share: float  # of the weight, if rows are weighted
    size: str  # such as "450 customers (22%)"
    worth: tuple[str, ...]  # such as "50% of total spend"
    traits: tuple[str, ...]  # such as "Much higher weight: 140 against 60 overall"
    bars: tuple[Lengths | None, ...]  # one a trait
    rule: str  # with how well it does; empty if there is none
    typical: tuple[str, ...]  # rows' names, if they have any: not for what must hold no rows


def cards(segments: Segments, labels: range | None = None) -> list[Card]:
    """The cards of all clusters, or of those with these `labels`."""
    labels = labels or range(segments.k)
    counts, shares = segments.counts, segments.sizes / segments.sizes.sum()
    words, by_weight = segments.columns.words, " by weight" if segments.settings.weight else ""
    described = zip(labels, traits(segments, labels, TRAITS), segments.rules(labels), strict=True)
    territories = segments.territories
    where = {label: territories.sentences(label) if territories else () for label in labels}
    return [
        Card(
            number=label + 1,
            name=segments.names[label],
            description=segments.descriptions[label],
            action=segments.actions[label],
            rows=int(counts[label]),
            share=float(shares[label]),
            size=f"{segments.counted(int(counts[label]))} ({percent(shares[label])}{by_weight})",
            worth=worth_phrases(segments, label),
            traits=(*where[label], *(card_sentence(x, label, words[x.column]) for x in lines)),
            bars=(*(None for _ in where[label]), *(bar_lengths(line, label) for line in lines)),
            rule=_rule_sentence(segments, rule),
            typical=_typical(segments, label),
        )
        for label, lines, rule in described
    ]


def bar_lengths(line: Line, label: int) -> Lengths | None:
    """None where lengths cannot show the figures."""
    value = float(line.values[label])
    if not (line.has_length and value >= 0):
        return None
    scale = 1 if line.level else max(value, OVERALL_BARS * line.overall)
    return value / scale, line.overall / scale


def traits(
    segments: Segments, labels: range, most: int, least: float = NOTABLE
) -> list[list[Line]]:
    """For each cluster, the lines that its generated name cites, then others that stand out."""
    features = [p for p in profiles(segments) if p.column not in segments.settings.place]
    lines = {(line.column, line.level): line for profile in features for line in profile.lines}
    chosen = []
    for label, ranked in zip(labels, strongest(features, labels, 5 * most), strict=True):
        cited = [lines[key] for key in segments.default_names[label].traits if key in lines]
        rest = [line for line in ranked if all(line.column != other.column for other in cited)]
        notable = [line for line in rest if abs(line.leanings[label]) > least]
        # With nothing notable, two lines still show how near the average the cluster is.
        more = notable or rest[: max(0, 2 - len(cited))]
        chosen.append(_varied(segments, [*cited, *more])[:most])
    return chosen


def strongest(among: Sequence[Profile], labels: range, most: int) -> list[list[Line]]:
    """For each cluster, the lines that mark it out most: one a column."""
    lines = [line for profile in among for line in profile.lines]
    if not lines:
        return [[] for _ in labels]
    strengths = np.abs([line.leanings for line in lines])
    chosen = []
    for label in labels:
        by_column: dict[str, Line] = {}
        for at in np.argsort(-strengths[:, label], kind="stable"):
            if len(by_column) == most:
                break
            by_column.setdefault(lines[at].column, lines[at])
        chosen.append(list(by_column.values()))
    return chosen


def telling_lines(segments: Segments, most: int) -> list[Line]:
    """A short profile grid: the clusters take turns to put in the line that marks them most."""
    features = profiles(segments)
    by_cluster = [_varied(segments, lines) for lines in strongest(features, range(segments.k), 40)]
    by_column: dict[str, Line] = {}
    for turn in zip(*by_cluster, strict=True):
        for label, line in enumerate(turn):
            if abs(line.leanings[label]) > FAINT:
                by_column.setdefault(line.column, line)
    chosen = set(list(by_column)[:most])
    return [by_column[profile.column] for profile in features if profile.column in chosen]


def _varied(segments: Segments, lines: Sequence[Line]) -> list[Line]:
    """The same lines, with a family's third and later features moved to the end."""
    families = correlations_of(segments).families
    family_of = {name: title for title, members in families.items() for name in members}
    seen, first, later = Counter[str](), list[Line](), list[Line]()
    for line in lines:
        family = family_of.get(line.column, line.column)
        seen[family] += 1
        (first if seen[family] <= 2 else later).append(line)
    return first + later


def _rule_sentence(segments: Segments, rule: ShortRule) -> str:
    if not rule.text:
        return ""
    return (
        f"{capitalized(rule.text)}. This {rule.account_of(segments.row_noun, segments.row_name)}."
    )


def _typical(segments: Segments, label: int) -> tuple[str, ...]:
    if not (column := naming_column(segments)):
        return ()
    return tuple(row_labels(segments.table, column, nearest_first(segments, label, TYPICAL)))
