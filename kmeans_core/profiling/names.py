"""A first name for each cluster, from what sets it apart from the others."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.engine.reduction import standing_for, topped_up
from kmeans_core.memory import Memo
from kmeans_core.model.borders import unedited
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.profiling.columns import SAMPLE, ProfiledColumns
from kmeans_core.profiling.curves_and_places import curves_of, territory_names
from kmeans_core.profiling.phrases import joined, name_phrase
from kmeans_core.profiling.profiles import FAINT, NOTABLE, Groups, Line, profile_columns, profiles
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.values import signed_log

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

LONG = 40  # characters; about what a legend or a table's heading holds
SHORTLIST = 20  # traits that a cluster's name is chosen from
MOST_TRAITS = 3
REUSED = 0.7  # what a trait is still worth to a name, for each other name past one that has it
SYNONYMS = 0.999  # Two traits that share this much of their variance say the same.
FAMILY, FAMILY_CORRELATION = 3, 0.55  # its fewest features, and how closely each follows their sum
SPEAKS_FOR = 0.7  # A family this strong, against one of its features, is cited in its place.
CORRELATED_ROWS = 1_000  # A correlation is then within about 0.03.
ALL_CELLS = 500_000  # Up to here names come from all rows, and beyond from a sample.
THIN = 200  # points of each cluster: its means are then within 0.07 standard deviations
FAR = 5  # times the range of the middle 98% of a column
# A family's name: "amount" in "amount of fish", "Q2" in "Q2_7", a last word in the plural, or else
# the first word.
_STEMS = (r"(\w+) of .+", r"([A-Za-z]+\d+)[_. ]\w{1,2}", r".+ (\w{3,}s)", r"([^\W\d]{4,}) .+")
_NO_SUBJECT = {"average", "mean", "number", "percent", "share", "total", "worst"}


@dataclass(frozen=True)
class DefaultName:
    text: str
    traits: tuple[tuple[str, str | None], ...] = ()  # the column and level of each line it cites


@dataclass(frozen=True, eq=False)
class Trait:
    """What a name can cite: one line of the profiles, or those of a family of features."""

    title: str
    lines: tuple[Line, ...]

    @cached_property
    def leanings(self) -> Floats:
        return np.asarray(sum(line.leanings for line in self.lines) / len(self.lines))

    def speaks_for(self, other: Trait, label: int) -> bool:
        is_member = other is not self and other.lines[0] in self.lines
        return is_member and abs(self.leanings[label]) > SPEAKS_FOR * abs(other.leanings[label])

    def length(self, label: int) -> int:
        return len(self.title) + len(self.line(label).level or "")

    def line(self, label: int) -> Line:
        """The line that shows the trait best for this cluster, with the whole family's scores."""
        if len(self.lines) == 1:
            return self.lines[0]
        best = max(self.lines, key=lambda line: line.leanings[label] * self.leanings[label])
        return replace(best, scores=np.mean([line.scores for line in self.lines], axis=0))


class Correlations:
    """Which features go together, on a sample of the rows. It holds for every fit of a matrix."""

    def __init__(self, matrix: Matrix, columns: ProfiledColumns) -> None:
        self._columns, self._rows = columns, matrix.point_rows[:CORRELATED_ROWS]
        self._vectors: dict[tuple[str, str | None], Floats] = {}

    def between(self, traits: Sequence[Trait]) -> Floats:
        vectors = np.array(
            [_unit(sum(self._vector(line.column, line.level) for line in t.lines)) for t in traits]
        )
        return np.asarray(vectors @ vectors.T)

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """By title, features that share a word and rise together, such as spend by product."""
        columns, families, taken = self._columns, {}, set[str]()
        names = [n for n in columns.shown_features if columns.form(n).kind in ("number", "scale")]
        for pattern in _STEMS:
            by_stem = defaultdict(list)
            for name in names:
                match = re.fullmatch(pattern, columns.name_words[name].partition(" per ")[0])
                if match and name not in taken and match[1].lower() not in _NO_SUBJECT:
                    by_stem[match[1]].append(name)
            for stem, sharing in by_stem.items():
                if members := self._rising_together(sharing):
                    families["amounts" if stem == "amount" else stem] = members
                    taken.update(members)
        return families

    def _rising_together(self, names: Sequence[str]) -> list[str]:
        """Those that follow the sum of all, if they are most of them; otherwise none."""
        if len(names) < FAMILY:
            return []
        vectors = np.array([self._vector(name, None) for name in names])
        follows = vectors @ _unit(vectors.sum(axis=0)) > FAMILY_CORRELATION
        members = [name for name, is_member in zip(names, follows, strict=True) if is_member]
        return members if len(members) >= max(FAMILY, 0.7 * len(names)) else []

    def _vector(self, name: str, level: str | None) -> Floats:
        """A line's values, centred and of length 1, so that a dot product is a correlation."""
        if (name, level) not in self._vectors:
            values = self._columns.values(name, self._rows)
            numbers = values.numbers
            if values.levels is not None:
                is_level = np.flatnonzero(np.array(values.levels) == level)
                numbers = np.isin(numbers, is_level).astype(float)
            elif unit := self._columns.features[name].log_unit:
                numbers = signed_log(numbers, unit)
            present = ~np.isnan(numbers)
            numbers = _unit(np.where(present, numbers, 0))
            centred = np.where(present, numbers - numbers.sum() / max(1, present.sum()), 0)
            self._vectors[name, level] = _unit(centred)
        return self._vectors[name, level]


def _unit(vector: Floats | int) -> Floats:
    vector = np.asarray(vector) / (np.abs(vector).max() or 1)  # so that no square overflows
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


def correlations_of(segments: Segments) -> Correlations:
    matrix, columns = segments.matrix, segments.columns
    return matrix.memo.get(("correlations", columns), lambda: Correlations(matrix, columns))


def default_names(segments: Segments) -> tuple[DefaultName, ...]:
    """Names such as "High income, few orders", "December peak" or "Leeds", no two alike."""
    place = segments.settings.place
    if curves := curves_of(segments):
        names = [DefaultName(text) for text in curves.names()]
    elif not place:
        names = _by_traits(segments, _lines(segments))
    elif lines := [line for line in _lines(segments) if line.column not in place]:
        pairs = zip(territory_names(segments), _by_traits(segments, lines), strict=True)
        names = [replace(what, text=f"{where}: {what.text}") for where, what in pairs]
    else:
        names = [DefaultName(text) for text in territory_names(segments)]
    for label, name in _kept_through_edits(segments).items():
        names[label] = name
    # The largest comes first, so that a name does not depend on the clusters' numbers.
    texts, order = [name.text for name in names], _by_size(segments)
    for label, text in enumerate(texts):
        if len(twins := [other for other in order if texts[other] == text]) > 1:
            mark = f"{twins.index(label) + 1} of {len(twins)}"
            names[label] = replace(names[label], text=f"{text} ({mark})")
    return tuple(names)


def _kept_through_edits(segments: Segments) -> dict[int, DefaultName]:
    """By label, the names of the clusters that every merge and split has left alone."""
    if not (edits := segments.settings.edits):
        return {}
    settings = replace(segments.settings, edits=())
    before = replace(segments, settings=settings, fit=unedited(segments.fit), memo=Memo())
    names, k = dict(enumerate(before.default_names)), settings.k
    for edit in edits:
        to = edit.destinations(k)
        touched = () if edit.action == "renumber" else edit.clusters
        names = {to[label]: name for label, name in names.items() if label + 1 not in touched}
        k = max(to) + 1
    return names


def _by_size(segments: Segments) -> list[int]:
    return list(np.lexsort((*segments.fit.centers.T[:3], -segments.sizes)).tolist())


def _by_traits(segments: Segments, lines: Sequence[Line]) -> list[DefaultName]:
    correlations, by_column = correlations_of(segments), {line.column: line for line in lines}
    traits = [Trait(segments.columns.name_words[line.column], (line,)) for line in lines]
    traits += [
        Trait(title, tuple(by_column[name] for name in members))
        for title, members in correlations.families.items()
    ]
    strengths, uses = np.abs([trait.leanings for trait in traits]), Counter[str]()
    chosen: list[list[Trait]] = [[] for _ in range(segments.k)]
    for label in _by_size(segments):
        shortlist = np.argsort(-strengths[:, label], kind="stable")[:SHORTLIST]
        chosen[label] = _chosen([traits[at] for at in shortlist], label, correlations, uses)
        uses.update(trait.title for trait in chosen[label])
    chosen = _shortened(chosen)
    texts, names = [_text(cluster, label) for label, cluster in enumerate(chosen)], []
    for label, text in enumerate(texts):
        cited = [trait.line(label) for trait in chosen[label]]
        # Clusters that one figure names alike are told apart by it.
        line, *others = [trait.line(label) for trait in chosen[texts.index(text)]] or lines
        twins = [line.written(line.values[at]) for at, same in enumerate(texts) if same == text]
        if not others and len(set(twins)) == len(twins) > 1:
            text = f"{text} (about {line.written(line.values[label])})"
        names.append(DefaultName(text, tuple((line.column, line.level) for line in cited)))
    return names


def _lines(segments: Segments) -> list[Line]:
    """Those that the cards show. On a large table a sample's stand in, as the chart waits."""
    matrix, columns = segments.matrix, segments.columns
    names = columns.shown_features
    if len(matrix.row_points) <= max(SAMPLE, ALL_CELLS // len(names)):
        by_name = {profile.column: profile for profile in profiles(segments)}
        return [line for name in names for line in by_name[name].lines]
    groups = _sample(matrix, columns, segments.nearest.labels, segments.sizes)
    sampled = profile_columns(columns, names, groups, segments.medians)
    return [line for profile in sampled for line in profile.lines]


def _chosen(
    shortlist: Sequence[Trait], label: int, correlations: Correlations, uses: Counter[str]
) -> list[Trait]:
    """The main thing first, then what adds to it and rules out the clusters that share it."""
    families = [trait for trait in shortlist if len(trait.lines) > 1]
    options = [
        trait
        for trait in shortlist
        if abs(trait.leanings[label]) > NOTABLE
        and not any(family.speaks_for(trait, label) for family in families)
    ]
    if not options:
        return [trait for trait in shortlist[:1] if abs(trait.leanings[label]) > FAINT]
    toward = np.array([trait.leanings * np.sign(trait.leanings[label]) for trait in options])
    overlaps = correlations.between(options) ** 2
    appeal = np.array([_appeal(t, label) * REUSED ** max(0, uses[t.title] - 1) for t in options])
    # Only the shortest of synonyms is cited, or clusters that share it would seem to differ.
    lengths = np.array([trait.length(label) for trait in options])
    appeal[((overlaps > SYNONYMS) & (lengths < lengths[:, None])).any(axis=1)] = 0
    # The main thing is what many of the cluster's other traits go with.
    breadth = np.sqrt(overlaps.sum(axis=1).clip(min=1))
    rivals, chosen = np.arange(toward.shape[1]) != label, list[Trait]()
    while len(chosen) < MOST_TRAITS and appeal.any():
        leads = toward[:, label] - toward[:, rivals].max(axis=1, initial=-np.inf)
        # A tiny cluster lies many deviations out on everything, which says little more than two.
        merit, rarity = np.sqrt(toward[:, label]) * appeal, 2 ** leads.clip(-1, 1)
        best = int((merit * rarity if chosen else merit * breadth * np.sqrt(rarity)).argmax())
        left = rivals & (toward[best] > NOTABLE)
        if len(chosen) == MOST_TRAITS - 1 and left.sum() == rivals.sum():
            break
        chosen.append(options[best])
        rivals, said = left, {line.column for line in options[best].lines}
        appeal *= 1 - overlaps[best] / 2
        appeal[[any(line.column in said for line in trait.lines) for trait in options]] = 0
    return chosen


def _appeal(trait: Trait, label: int) -> float:
    line = trait.line(label)
    if abs(line.scores[label]) <= NOTABLE:
        return 0.5  # Half or twice the overall amount is worth saying only if little else is.
    breadth = min(1.6, len(trait.lines) ** 0.25)
    brevity = 1 - min(trait.length(label), LONG) / (4 * LONG)
    is_denial = line.level and line.leanings[label] < 0  # What people are for says more.
    return float(breadth * brevity * (0.8 if is_denial else 1))


def _shortened(chosen: Sequence[list[Trait]]) -> list[list[Trait]]:
    """Say less where that keeps a name short, unless another's name begins with what is left."""
    beginnings = Counter(
        _text(traits[: count + 1], label)
        for label, traits in enumerate(chosen)
        for count in range(len(traits))
    )
    shortened = []
    for label, traits in enumerate(chosen):
        count = len(traits)
        while count > 1 and len(_text(traits[:count], label)) > LONG:
            if beginnings[_text(traits[: count - 1], label)] > 1:
                break
            count -= 1
        shortened.append(traits[:count])
    return shortened


def _text(traits: Sequence[Trait], label: int) -> str:
    """Beside a namesake, a family comes last: "Many deals and other purchases"."""
    words = {word for trait in traits if len(trait.lines) == 1 for word in trait.title.split()}
    rest = [trait for trait in traits if len(trait.lines) > 1 and trait.title in words]
    titles = {trait: trait.title for trait in traits if trait not in rest}
    titles |= {trait: f"other {trait.title}" for trait in rest}
    phrases = [name_phrase(trait.line(label), label, title) for trait, title in titles.items()]
    return joined(phrases) or "Near average"


def _sample(matrix: Matrix, columns: ProfiledColumns, labels: Integers, sizes: Floats) -> Groups:
    """The first points, with thin clusters topped up, weighted to stand for their clusters."""
    k, weights = len(sizes), matrix.weights
    if len(labels) <= SAMPLE:
        return Groups(labels, weights, k, matrix.point_rows)
    swaying = matrix.memo.get("swaying points", lambda: _swaying(matrix, columns))
    drawn = topped_up(labels, SAMPLE, THIN)
    drawn = drawn[~np.isin(drawn, swaying)]
    rest = (sizes - np.bincount(labels[swaying], weights[swaying], k)).clip(min=0)
    points = np.append(drawn, swaying)
    stand_for = np.append(standing_for(rest, labels[drawn], weights[drawn]), weights[swaying])
    return Groups(labels[points], stand_for, k, matrix.point_rows[points])


def _swaying(matrix: Matrix, columns: ProfiledColumns) -> Integers:
    """The points that can move a mean by themselves, which a sample may neither miss nor copy."""
    swaying = [np.flatnonzero(matrix.weights > matrix.weights.sum() / (SAMPLE / 4))]
    for name in columns.features:
        if columns.form(name).kind == "number":
            numbers = columns.read(name).numbers
            seen = np.sort(numbers[matrix.point_rows[:SAMPLE]])
            if len(seen := seen[~np.isnan(seen)]):
                low, high = seen[len(seen) // 100], seen[-1 - len(seen) // 100]
                reach = FAR * (high - low)
                far = np.flatnonzero((numbers < low - reach) | (numbers > high + reach))
                swaying.append(matrix.row_points[far])
    points = np.unique(np.concatenate(swaying))
    return points[points >= 0]
