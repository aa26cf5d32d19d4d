"""Ordered answers, such as disagree … agree: which columns share them, and their likely order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kmeans_core.tables.table import Table
from kmeans_core.tables.values import level_key, positions, values_of

MAX_ANSWERS = 11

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
_NO_OPINION = re.compile(r"n/a|not applicable|don.t know|no opinion|prefer not|not sure")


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
        own = set(positions(levels[name]))
        for position, known in enumerate(sets):
            if 2 * len(own & set(positions(known.answers))) > len(own):
                merged = {level_key(a): a for a in (*levels[name], *known.answers)}
                sets[position] = AnswerSet((*known.columns, name), tuple(merged.values()))
                break
        else:
            sets.append(AnswerSet((name,), levels[name]))
    return [found for found in sets if len(found.answers) > 2]


def natural_order(answers: Sequence[str]) -> tuple[str, ...]:
    """The answers from lowest to highest, without "don't know"; empty if the words are unknown."""
    opinions = [answer for answer in answers if not _NO_OPINION.search(level_key(answer))]
    keys = [level_key(answer) for answer in opinions]
    readings = [[_opinion_rank(key) for key in keys]]
    readings += [[_ladder_rank(key, ladder.split()) for key in keys] for ladder in _LADDERS]
    if 0 < sum(map(str.isdecimal, keys)) < len(keys):  # Only some points of the scale have words.
        readings.append([_numbered_rank(key) for key in keys])
    for reading in readings:
        ranks = [rank for rank in reading if rank is not None]
        if len(set(ranks)) == len(opinions) > 2:
            return tuple(answer for _, answer in sorted(zip(ranks, opinions, strict=True)))
    return ()


def _opinion_rank(key: str) -> float | None:
    if _NEUTRAL.search(key):
        return 0
    if not (opinion := _OPINION.search(key)):
        return None
    strength = 3 if _STRONG.search(key) else 1 if _MILD.search(key) else 2
    return -strength if opinion[1] or key.startswith("not ") else strength


def _numbered_rank(key: str) -> float | None:
    found = re.fullmatch(r"\D*(\d\d?)\D*", key)
    return int(found[1]) if found else None


def _ladder_rank(key: str, ladder: list[str]) -> float | None:
    word = key.removeprefix("very ")
    if word not in ladder:
        return None
    rank = ladder.index(word)
    outward = 0.5 if 2 * rank >= len(ladder) else -0.5
    return rank if word == key else rank + outward
