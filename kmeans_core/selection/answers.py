"""Worded answers, such as disagree … agree: which columns share them, and their order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from kmeans_core.tables.table import Table
from kmeans_core.tables.traits import GLANCE
from kmeans_core.tables.values import fair_rows, level_key, positions, values_of

MAX_ANSWERS = 11  # the most answers on a scale, as in 0 to 10
NO_ANSWER = re.compile(
    r"n/a|not applicable|don.t know|no opinion|prefer not|not sure|no answer"
    r"|^(refused|declined|skipped)$"
)
# Scale lengths whose order can be inferred: three answers are too few, nine have too many orders.
INFERRED_ANSWERS = range(4, 9)
INFERRED_ITEMS = 30  # the most items of a battery that are used to infer its order
# On a scale, answers two steps apart differ this many times as much as neighbours. Brands do not.
SCALE_RATIO = 1.3

# Familiar scales, each from its lowest word to its highest.
_LADDERS = (
    "never rarely seldom occasionally sometimes often frequently usually always",
    "terrible poor fair average good great excellent",
    "none low medium moderate high",
    "xs s small m medium l large xl xxl",
)
_OPINION = re.compile(
    r"\b(dis|un|not )?(agree|satisfied|likely|important|favou?rabl[ey]|happy|useful|interested)\b"
)
_NEUTRAL = re.compile(r"\b(neutral|neither|undecided)\b")
_STRONG = re.compile(r"\b(strongly|very|extremely|completely|totally|at all)\b")
_MILD = re.compile(r"\b(somewhat|slightly|fairly|moderately|tend to)\b")
_NEGATION = re.compile(r"\b(no[nt]?|nicht|nie|niet|pas|nada|não|nunca|не)\b|\b(un|d[eié]s)|不")


@dataclass(frozen=True)
class AnswerSet:
    """Text columns that draw on the same few answers."""

    columns: tuple[str, ...]
    answers: tuple[str, ...]


def answer_sets(table: Table, names: Iterable[str]) -> list[AnswerSet]:
    """Group columns by their answers. One that lacks a few of a set's answers still joins it."""
    levels = {}
    for name in names:
        column = table.frame[name]
        if table.types[name].kind == "text" and column.head(1000).nunique() <= 3 * MAX_ANSWERS:
            levels[name] = values_of(column).levels or ()
    sets: list[AnswerSet] = []
    for name in sorted(levels, key=lambda name: -len(levels[name])):
        if not 2 <= len(levels[name]) <= MAX_ANSWERS:
            continue
        keys = set(positions(levels[name]))
        for position, known in enumerate(sets):
            if 2 * len(keys & set(positions(known.answers))) > len(keys):
                merged = {level_key(a): a for a in (*levels[name], *known.answers)}
                sets[position] = AnswerSet((*known.columns, name), tuple(merged.values()))
                break
        else:
            sets.append(AnswerSet((name,), levels[name]))
    return [shared for shared in sets if len(shared.answers) > 2]


def opinions(answers: Iterable[str]) -> tuple[str, ...]:
    """The answers without "don't know" and the like."""
    return tuple(answer for answer in answers if not NO_ANSWER.search(level_key(answer)))


def natural_order(answers: Sequence[str]) -> tuple[str, ...]:
    """The opinions from lowest to highest, by their words; empty if those are unknown."""
    answers = opinions(answers)
    keys = [level_key(answer) for answer in answers]
    readings = [[_opinion_rank(key) for key in keys]]
    readings += [[_ladder_rank(key, ladder.split()) for key in keys] for ladder in _LADDERS]
    if 0 < sum(map(str.isdecimal, keys)) < len(keys):  # Only some points of the scale have words.
        readings.append([_numbered_rank(key) for key in keys])
    for reading in readings:
        ranks = [rank for rank in reading if rank is not None]
        if len(set(ranks)) == len(answers) > 2:
            return tuple(answer for _, answer in sorted(zip(ranks, answers, strict=True)))
    return ()


def inferred_order(table: Table, shared: AnswerSet) -> tuple[str, ...]:
    """The order of a battery's opinions in any language; empty if they show none.

    People who give neighbouring answers to one question answer the others alike. So the scale is
    the shortest path through the answers, by the chi-squared distance between those people.
    """
    answers = opinions(shared.answers)
    columns = [values_of(table.frame[name]) for name in shared.columns[:INFERRED_ITEMS]]
    complete = sum(len(column.levels or ()) >= len(answers) for column in columns)
    if len(answers) not in INFERRED_ANSWERS or 2 * complete < len(columns):
        return ()
    rows = fair_rows(columns, GLANCE)
    places = np.column_stack([column.take(rows).recode(positions(answers)) for column in columns])
    squares, by_chance = _answer_distances(places[:, :, None] == np.arange(len(answers)))
    paths = np.array(list(permutations(range(len(answers)))))
    path = paths[np.sqrt(squares)[paths[:, :-1], paths[:, 1:]].sum(axis=1).argmin()]

    excess = (squares - by_chance)[np.ix_(path, path)]
    # Chi-squared over its degrees of freedom has a mean of 1 and a variance of 2 / freedom.
    freedom = len(columns) * (len(columns) - 1) / 2 * (len(answers) - 1) ** 2
    pairs = np.triu_indices(len(answers), 1)
    is_beyond_chance = np.mean(squares[pairs] / by_chance[pairs]) > 1 + 4 * np.sqrt(2 / freedom)
    if not is_beyond_chance or excess.diagonal(2).mean() < SCALE_RATIO * excess.diagonal(1).mean():
        return ()
    order = tuple(answers[place] for place in path)
    # A path has no direction. A "not" marks the low end; without one, people tend to agree.
    lean = np.linspace(-1, 1, len(order))
    negations = lean @ [bool(_NEGATION.search(level_key(answer))) for answer in order]
    popularity = lean @ [np.mean(places == place) for place in path]
    return order[::-1] if (round(float(negations), 9) or -popularity) > 0 else order


def _answer_distances(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared distance between each pair of answers, and its expected value by chance.

    `chosen` (rows, items, answers) is true where a row gave that answer to that item.
    """
    _, items, answers = chosen.shape
    counts = chosen.sum(axis=0).clip(min=1e-9)
    shares = counts / counts.sum(axis=1, keepdims=True)
    residuals = (chosen - shares) / np.sqrt(shares) * chosen.any(axis=2, keepdims=True)
    profiles = np.tensordot(chosen / counts, residuals, (0, 0))
    profiles[np.arange(items), :, np.arange(items)] = 0  # An item says nothing about itself.
    squares = ((profiles[:, :, None] - profiles[:, None]) ** 2).sum(axis=(3, 4))
    precision = 1 / (1 / counts[:, :, None] + 1 / counts[:, None])
    by_chance = items * (items - 1) * (answers - 1) * (1 - np.eye(answers))
    return (squares * precision).sum(axis=0) / precision.sum(axis=0), by_chance / precision.sum(0)


def _opinion_rank(key: str) -> float | None:
    if _NEUTRAL.search(key):
        return 0
    if not (opinion := _OPINION.search(key)):
        return None
    strength = 3 if _STRONG.search(key) else 1 if _MILD.search(key) else 2
    return -strength if opinion[1] or key.startswith("not ") else strength


def _numbered_rank(key: str) -> float | None:
    match = re.fullmatch(r"\D*(\d\d?)\D*", key)
    return int(match[1]) if match else None


def _ladder_rank(key: str, ladder: list[str]) -> float | None:
    """An answer's rank in one of `_LADDERS`. "Very" moves it half a step away from the middle."""
    word = key.removeprefix("very ")
    if word not in ladder:
        return None
    rank = ladder.index(word)
    outward = 0.5 if 2 * rank >= len(ladder) else -0.5
    return rank if word == key else rank + outward
