"""A card a cluster: its size and worth, what stands out, and its most typical members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.profiling.members import nearest_first, row_labels
from kmeans_core.profiling.phrases import capitalized, card_sentence
from kmeans_core.profiling.profiles import NOTABLE, Line, Profile, profiles
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.worth import worth_phrases
from kmeans_core.wording import number, percent

TRAITS = 4
TYPICAL = 3


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    rows: int
    share: float  # of the weight, if rows are weighted
    size: str  # rows, weight and share in words
    worth: tuple[str, ...]  # such as "50% of total spend"
    traits: tuple[str, ...]  # such as "Much higher weight: 140 against 60 overall"
    rule: str  # with how well it does; empty if there is none
    typical: tuple[str, ...]  # row labels: keep them out of anything that must hold no rows


def cards(clustering: Segments, labels: range | None = None) -> list[Card]:
    """The cards of all clusters, or of those with these `labels`."""
    counts, words = clustering.counts, clustering.columns.words
    labels = labels or range(clustering.k)
    typical = [nearest_first(clustering, label, TYPICAL) for label in labels]
    names = iter(
        row_labels(
            clustering.table,
            clustering.columns.shown(clustering.settings.labels)[:1],
            np.concatenate(typical),
        )
    )
    made = []
    found = typical, traits(clustering, labels, TRAITS), clustering.rules(labels)
    for label, rows, lines, rule in zip(labels, *found, strict=True):
        count, share = int(counts[label]), float(clustering.sizes[label] / clustering.sizes.sum())
        weight = f", weight {number(clustering.sizes[label])}" if clustering.settings.weight else ""
        card = Card(
            label + 1,
            clustering.names[label],
            count,
            share,
            f"{clustering.counted(count)}{weight} ({percent(share)})",
            worth_phrases(clustering, label),
            tuple(card_sentence(line, label, words[line.column]) for line in lines),
            f"{capitalized(rule.text)}. This {rule.account}." if rule.text else "",
            tuple(next(names) for _ in rows),
        )
        made.append(card)
    return made


def traits(
    clustering: Segments, labels: range, most: int, least: float = NOTABLE
) -> list[list[Line]]:
    """For each cluster, the lines that its generated name cites, then others that stand out."""
    found = profiles(clustering)
    lines = {(line.column, line.level): line for profile in found for line in profile.lines}
    chosen = []
    for label, ranked in zip(labels, strongest(found, labels, most), strict=True):
        cited = [lines[key] for key in clustering.default_names[label].traits if key in lines]
        rest = [line for line in ranked if all(line.column != own.column for own in cited)]
        notable = [line for line in rest if abs(line.leanings[label]) > least]
        chosen.append([*cited, *(notable or rest[: max(0, 2 - len(cited))])][:most])
    return chosen


def strongest(found: Sequence[Profile], labels: range, most: int) -> list[list[Line]]:
    """For each cluster, the lines that mark it out most: one a column."""
    lines = [line for profile in found for line in profile.lines]
    if not lines:
        return [[] for _ in labels]
    strengths = np.abs([line.leanings for line in lines])
    chosen = []
    for label in labels:
        own: dict[str, Line] = {}
        for at in np.argsort(-strengths[:, label], kind="stable"):
            if len(own) == most:
                break
            own.setdefault(lines[at].column, lines[at])
        chosen.append(list(own.values()))
    return chosen
