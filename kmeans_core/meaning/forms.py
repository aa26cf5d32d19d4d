"""What kind of figure suits each column in a profile: a mean, a rank, or a share of answers."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmeans_core.tables.spellings import SAYS_NO, SAYS_YES
from kmeans_core.tables.values import level_key
from kmeans_core.tables.weighted import Floats

FormKind = Literal["number", "date", "year", "rank", "scale", "yes/no", "category"]
BATTERY = 3  # columns with one short range, from which on they are taken for a scale
SCALE_TOPS = range(4, 8)  # On a longer scale, the mean says more than the top two answers do.
_YEAR = re.compile(r"(?i)year|yr|born|birth|built|founded|season|since|jahr|année|año")
_RANK = re.compile(r"(?i)(?<!percentile )(?<![a-z])rank(ed|ing|s)?(?![a-z])|order of preference")


@dataclass(frozen=True)
class Form:
    """A "scale" counts its `answers` from 1. For a "yes/no", `answers` is the text of a yes."""

    kind: FormKind
    answers: tuple[str, ...] = ()

    @property
    def boxes(self) -> int:
        """How many answers at each end of a scale count as for, or as against."""
        return max(1, min(len(self.answers) // 2, (len(self.answers) + 2) // 3))

    @property
    def ends(self) -> tuple[str, str]:
        """A scale's two ends in its own words, such as "disagree" and "agree"."""
        low, high = self.answers[: self.boxes], self.answers[-self.boxes :]
        return _gist(low, high), _gist(high, low)


NUMBER, DATE, YEAR, RANK = Form("number"), Form("date"), Form("year"), Form("rank")
YES_NO, CATEGORY = Form("yes/no"), Form("category")


def text_form(levels: Sequence[str]) -> Form:
    """A lone value is a ticked box, where the others are blank."""
    yes = [level for level in levels if level_key(level) in SAYS_YES]
    no = [level for level in levels if level_key(level) in SAYS_NO]
    if len(levels) == 2 == 2 * len(yes) == 2 * len(no):
        return Form("yes/no", tuple(yes))
    return Form("yes/no", tuple(levels)) if len(levels) == 1 and not no else CATEGORY


def number_forms(
    columns: Mapping[str, Floats], questions: Mapping[str, str], most_codes: int
) -> dict[str, Form]:
    """From a sample of the same rows of each. Up to `most_codes` whole numbers are categories."""
    forms = dict.fromkeys(columns, NUMBER)
    if not columns:
        return forms
    names, cells = list(columns), np.array(list(columns.values()))
    batteries: dict[int, list[str]] = defaultdict(list)
    for at in np.flatnonzero(~(cells != np.rint(cells)).any(axis=1, where=~np.isnan(cells))):
        name, present = names[at], cells[at][~np.isnan(cells[at])]
        codes = np.unique(present).tolist()
        if set(codes) <= {0, 1} or codes == [-1, 1]:
            forms[name] = YES_NO
        elif codes[0] >= 1 and _RANK.search(questions[name]):
            forms[name] = RANK
        else:
            if len(codes) <= min(most_codes, len(present) // 3):
                forms[name] = CATEGORY
            elif codes[0] >= 1800 and codes[-1] <= 2100 and _YEAR.search(questions[name]):
                forms[name] = YEAR
            if codes[0] >= 1 and codes[-1] in SCALE_TOPS:
                batteries[int(codes[-1])].append(name)
    for top, members in batteries.items():
        if len(members) >= BATTERY:
            scale = Form("scale", tuple(str(answer) for answer in range(1, top + 1)))
            ranked = len(members) == top and _is_ranking(np.array([columns[n] for n in members]))
            forms |= dict.fromkeys(members, RANK if ranked else scale)
    return forms


def _is_ranking(answers: Floats) -> bool:
    """Whether nearly every row gives each place once."""
    complete = np.sort(answers[:, ~np.isnan(answers).any(axis=0)], axis=0)
    orderly = (np.diff(complete, axis=0) == 1).all(axis=0)
    return bool(orderly.sum() > 0.9 * len(orderly))


def _gist(answers: Sequence[str], opposite: Sequence[str]) -> str:
    """The one word that the answers share and the other end lacks, or else all of them."""
    words, others = ([set(level_key(a).split()) for a in end] for end in (answers, opposite))
    shared = set.intersection(*words)
    if len(answers) > 1 and len(shared) == 1 and not shared <= set.union(*others):
        return shared.pop()
    return " or ".join(answers) if len(answers) <= 2 else f"{answers[0]} to {answers[-1]}"
