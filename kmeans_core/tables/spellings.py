"""The other ways in which a database or a DataFrame may write a feature's levels."""

import re
from collections.abc import Sequence

from kmeans_core.tables.values import positions

# As spreadsheets in several languages write them.
TRUE = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
FALSE = ("false", "falsch", "faux", "falso", "onwaar")
YES = (*TRUE, "t", "yes", "y", "1", "1.0")
NO = (*FALSE, "f", "no", "n", "0", "0.0")
# What people and forms answer, beyond what a typed column can give back.
SAYS_YES = (*YES, "ja", "oui", "sí", "si", "sim", "checked", "selected")
SAYS_NO = (*NO, "nein", "non", "não", "unchecked", "not selected")
_WHOLE = re.compile(r"0*([0-9]{1,15})(?:\.0)?")


def spellings(levels: Sequence[str]) -> dict[str, int]:
    """The position of the level that each key stands for.

    Stored in a typed column, Yes comes back as true or 1, and 07 as 7 or 7.0.
    """
    own = positions(levels)
    meant: dict[str, set[int]] = {}
    answers = [[own[word] for word in words if word in own] for words in (YES, NO)]
    if all(answers):
        meant = {
            word: set(found)
            for words, found in zip((YES, NO), answers, strict=True)
            for word in words
        }
    for key, position in own.items():
        if whole := _WHOLE.fullmatch(key):
            for other in (whole[1], f"{whole[1]}.0"):
                meant.setdefault(other, set()).add(position)
    return {key: found.pop() for key, found in meant.items() if len(found) == 1} | own
