"""A default name for each cluster, from what sets it apart from the others."""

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
REUSED = 0.7  # A trait's appeal is multiplied by this for each earlier use of it but the first.
SYNONYMS = 0.999  # Two traits with a squared correlation above this are synonyms.
# A family is at least this many features that share a word, each this correlated with their sum.
FAMILY, FAMILY_CORRELATION = 3, 0.55
SPEAKS_FOR = 0.7  # A family with this share of one feature's leaning is cited in its place.
CORRELATED_ROWS = 1_000  # rows sampled for correlations, which are then accurate to about 0.03
ALL_CELLS = 500_000  # Names come from all rows up to this many cells, and from a sample beyond.
THIN = 200  # fewest points sampled per cluster, for a standard error of 0.07 standard deviations
FAR = 5  # A value is influential if it lies outside the middle 98% by this many times that range.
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
        """The line that shows the trait best for this cluster, with the family's mean scores."""
        if len(self.lines) == 1:
            return self.lines[0]
        best = max(self.lines, key=lambda line: line.leanings[label] * self.leanings[label])
        return replace(best, scores=np.mean([line.scores for line in self.lines], axis=0))


class Correlations:
    """Correlations between features, on a sample of the rows. All fits of a matrix share them."""

    def __init__(self, matrix: Matrix, columns: ProfiledColumns) -> None:
        self._columns, self._rows = columns, matrix.point_rows[:CORRELATED_ROWS]
        self._vectors: dict[tuple[str, str | None], Floats] = {}

    def between(self, traits: Sequence[Trait]) -> Floats:
        """The traits' correlation matrix, where a family is the sum of its features."""
        sums = (sum(self._vector(line.column, line.level) for line in t.lines) for t in traits)
        vectors = np.array(list(map(_normalized, sums)))
        return np.asarray(vectors @ vectors.T)

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """By title, features that share a word and rise together, such as spend by product."""
        columns, families, taken = self._columns, {}, set[str]()
        names = [n for n in columns.shown_features if columns.form(n).kind in ("number", "scale")]
        names = [name for name in names if name not in columns.settings.place]
        for pattern in _STEMS:
            by_stem = defaultdict(list)
            for name in names:
                match = re.fullmatch(pattern, columns.short_words[name].partition(" per ")[0])
                if match and name not in taken and match[1].lower() not in _NO_SUBJECT:
                    by_stem[match[1]].append(name)
            for stem, sharing in by_stem.items():
                if members := self._rising_together(sharing):
                    families["amounts" if stem == "amount" else stem] = members
                    taken.update(members)
        return families

    def _rising_together(self, names: Sequence[str]) -> list[str]:
        """The features that correlate with the sum of all `names`, or none if too few do."""
        if len(names) < FAMILY:
            return []
        vectors = np.array([self._vector(name, None) for name in names])
        follows = vectors @ _normalized(vectors.sum(axis=0)) > FAMILY_CORRELATION
        members = [name for name, is_member in zip(names, follows, strict=True) if is_member]
        return members if len(members) >= max(FAMILY, 0.7 * len(names)) else []

    def _vector(self, name: str, level: str | None) -> Floats:
        """A line's values, centred and of length 1, so that a dot product is a correlation."""
        if (name, level) not in self._vectors:
            values = self._columns.values(name, self._rows)
            numbers = values.numbers
            if values.levels is not None:
                codes = np.flatnonzero(np.array(values.levels) == level)
                numbers = np.isin(numbers, codes).astype(float)
            elif unit := self._columns.features[name].log_unit:
                numbers = signed_log(numbers, unit)
            present = ~np.isnan(numbers)
            numbers = _normalized(np.where(present, numbers, 0))
            centred = np.where(present, numbers - numbers.sum() / max(1, present.sum()), 0)
            self._vectors[name, level] = _normalized(centred)
        return self._vectors[name, level]


def _normalized(vector: Floats | int) -> Floats:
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
        names = _by_traits(segments, _feature_lines(segments))
    elif lines := [line for line in _feature_lines(segments) if line.column not in place]:
        pairs = zip(territory_names(segments), _by_traits(segments, lines), strict=True)
        names = [replace(what, text=f"{where}: {what.text}") for where, what in pairs]
    else:
        names = [DefaultName(text) for text in territory_names(segments)]
    for label, name in _names_before_edits(segments).items():
        names[label] = name
    uses, seen = Counter(name.text for name in names), Counter[str]()
    for label in _by_size(segments):
        if uses[text := names[label].text] > 1:
            seen[text] += 1
            names[label] = replace(names[label], text=f"{text} ({seen[text]} of {uses[text]})")
    return tuple(names)


def _names_before_edits(segments: Segments) -> dict[int, DefaultName]:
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
    """The labels, largest cluster first: an order that does not depend on their numbers."""
    return list(np.lexsort((*segments.fit.centers.T[:3], -segments.sizes)).tolist())


def _by_traits(segments: Segments, lines: Sequence[Line]) -> list[DefaultName]:
    correlations, by_column = correlations_of(segments), {line.column: line for line in lines}
    traits = [Trait(segments.columns.short_words[line.column], (line,)) for line in lines]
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
    texts = [_text(cluster, label) for label, cluster in enumerate(chosen)]
    cited = [[trait.line(label) for trait in cluster] for label, cluster in enumerate(chosen)]
    names = []
    for label, text in enumerate(texts):
        # Clusters that get the same name from a single line are told apart by its figures.
        line, *others = cited[texts.index(text)] or lines
        figures = [line.written(line.values[at]) for at, same in enumerate(texts) if same == text]
        if not others and len(set(figures)) == len(figures) > 1:
            text = f"{text} (about {line.written(line.values[label])})"
        names.append(DefaultName(text, tuple((line.column, line.level) for line in cited[label])))
    return names


def _feature_lines(segments: Segments) -> list[Line]:
    """The features' profile lines. On a large table they come from a sample, for speed."""
    names = segments.columns.shown_features
    if len(segments.table.frame) <= max(SAMPLE, ALL_CELLS // len(names)):
        by_name = {profile.column: profile for profile in profiles(segments)}
        return [line for name in names for line in by_name[name].lines]
    sampled = profile_columns(segments.columns, names, _sample(segments), segments.medians)
    return [line for profile in sampled for line in profile.lines]


def _chosen(
    shortlist: Sequence[Trait], label: int, correlations: Correlations, uses: Counter[str]
) -> list[Trait]:
    """The traits of one name: the main one, then those that rule out clusters that share it."""
    families = [trait for trait in shortlist if len(trait.lines) > 1]
    options = [
        trait
        for trait in shortlist
        if abs(trait.leanings[label]) > NOTABLE
        and not any(family.speaks_for(trait, label) for family in families)
    ]
    if not options:
        return [trait for trait in shortlist[:1] if abs(trait.leanings[label]) > FAINT]
    # Every cluster's leaning on each option, with this cluster's direction as positive.
    toward = np.array([trait.leanings * np.sign(trait.leanings[label]) for trait in options])
    overlaps = correlations.between(options) ** 2
    appeal = np.array([_appeal(t, label) * REUSED ** max(0, uses[t.title] - 1) for t in options])
    # Cite only the shortest synonym, or clusters that share a trait would seem to differ.
    lengths = np.array([trait.length(label) for trait in options])
    appeal[((overlaps > SYNONYMS) & (lengths < lengths[:, None])).any(axis=1)] = 0
    # For the main trait, prefer one that correlates with many of the cluster's other traits.
    breadth = np.sqrt(overlaps.sum(axis=1).clip(min=1))
    rivals, chosen = np.arange(toward.shape[1]) != label, list[Trait]()
    while len(chosen) < MOST_TRAITS and appeal.any():
        leads = toward[:, label] - toward[:, rivals].max(axis=1, initial=-np.inf)
        # Damp large leanings: a tiny cluster lies many standard deviations out on every feature.
        merit, rarity = np.sqrt(toward[:, label]) * appeal, 2 ** leads.clip(-1, 1)
        best = int((merit * rarity if chosen else merit * breadth * np.sqrt(rarity)).argmax())
        sharing = rivals & (toward[best] > NOTABLE)
        if len(chosen) == MOST_TRAITS - 1 and sharing.sum() == rivals.sum():
            break  # The last place is only for a trait that rules out a rival.
        chosen.append(options[best])
        rivals, cited = sharing, {line.column for line in options[best].lines}
        appeal *= 1 - overlaps[best] / 2
        appeal[[any(line.column in cited for line in trait.lines) for trait in options]] = 0
    return chosen


def _appeal(trait: Trait, label: int) -> float:
    """How well a trait suits a name, whatever its strength: families and short words do best."""
    line = trait.line(label)
    if abs(line.scores[label]) <= NOTABLE:
        return 0.5  # Half or twice the overall amount is worth saying only if little else is.
    breadth = min(1.6, len(trait.lines) ** 0.25)
    brevity = 1 - min(trait.length(label), LONG) / (4 * LONG)
    is_denial = line.level and line.leanings[label] < 0  # Citing what members lack says less.
    return float(breadth * brevity * (0.8 if is_denial else 1))


def _shortened(chosen: Sequence[list[Trait]]) -> list[list[Trait]]:
    """Drop a long name's last traits, unless another name begins with what would be left."""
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
    """The name. A family that overlaps a feature comes last: "Many deals and other purchases"."""
    words = {word for trait in traits if len(trait.lines) == 1 for word in trait.title.split()}
    rest = [trait for trait in traits if len(trait.lines) > 1 and trait.title in words]
    titles = {trait: trait.title for trait in traits if trait not in rest}
    titles |= {trait: f"other {trait.title}" for trait in rest}
    phrases = [name_phrase(trait.line(label), label, title) for trait, title in titles.items()]
    return joined(phrases) or "Near average"


def _sample(segments: Segments) -> Groups:
    """The first points, with small clusters topped up, weighted to stand for their clusters."""
    matrix, k, weights = segments.matrix, segments.k, segments.matrix.weights
    labels: Integers = segments.nearest.labels
    if len(labels) <= SAMPLE:
        return Groups(labels, weights, k, matrix.point_rows)
    always = matrix.memo.get("influential points", lambda: _influential(matrix, segments.columns))
    drawn = topped_up(labels, SAMPLE, THIN)
    drawn = drawn[~np.isin(drawn, always)]
    rest = (segments.sizes - np.bincount(labels[always], weights[always], k)).clip(min=0)
    points = np.append(drawn, always)
    stand_for = np.append(standing_for(rest, labels[drawn], weights[drawn]), weights[always])
    return Groups(labels[points], stand_for, k, matrix.point_rows[points])


def _influential(matrix: Matrix, columns: ProfiledColumns) -> Integers:
    """The points that can move a mean by themselves, which a sample must hold at true weight."""
    parts = [np.flatnonzero(matrix.weights > matrix.weights.sum() / (SAMPLE / 4))]
    for name in columns.features:
        if columns.form(name).kind == "number":
            numbers = columns.read(name).numbers
            seen = np.sort(numbers[matrix.point_rows[:SAMPLE]])
            if len(seen := seen[~np.isnan(seen)]):
                low, high = seen[len(seen) // 100], seen[-1 - len(seen) // 100]
                reach = FAR * (high - low)
                far = np.flatnonzero((numbers < low - reach) | (numbers > high + reach))
                parts.append(matrix.row_points[far])
    points = np.unique(np.concatenate(parts))
    return points[points >= 0]
