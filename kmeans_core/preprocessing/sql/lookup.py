"""Looking text up in SQL as `level_key` does here, whatever its letter case."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

from sqlglot import exp

from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect, call, whole
from kmeans_core.tables.formulas import FORMULA

LAST_CAPITAL = 0x1E921


def position_of(
    sql: SqlDialect,
    text: Sql,
    levels: Sequence[str],
    codes: Mapping[str, int],
    default: int | None = None,
) -> Sql:
    """One more than the code of the text's key, or than `default`. NULL for a blank."""
    # The reader joins a letter and its accent, and takes off the apostrophe before a formula.
    others = {unicodedata.normalize("NFD", known): code for known, code in codes.items()}
    others |= {f"'{known}": code for known, code in codes.items() if re.match(FORMULA, known)}
    codes = others | dict(codes)
    if " " in (letters := "".join(codes)) and "\u00a0" not in letters:
        text = call("REPLACE", text.copy(), sql.literal("\u00a0"), sql.literal(" "))
    key = sql("COALESCE(_key, '')", key=_lowered(sql, text, levels, letters))
    slots = {known: code + 1 for known, code in codes.items()}
    return _looked_up(sql, key, slots, None if default is None else default + 1)


def _lowered(sql: SqlDialect, text: Sql, levels: Sequence[str], letters: str) -> Sql:
    """Databases disagree on LOWER beyond ASCII, so the levels' own letters are mapped by name."""
    text = text.copy()
    # The dotted I turns into two characters, and the Kelvin sign into an ASCII one.
    for odd in "\u0130\u212a":
        if odd in "".join(levels) or (odd.lower() in letters and not odd.lower().isascii()):
            text = call("REPLACE", text, sql.literal(odd), sql.literal(odd.lower()))
    if sql.name == "sqlite":  # It has no TRANSLATE; `_pattern` sees to the other letters.
        return call("LOWER", text)
    pairs = sorted({(other, c) for c in _folded(letters) for other in _other_cases(c)})
    if not pairs:
        return text
    others, lower = ("".join(side) for side in zip(*pairs, strict=True))
    return call("TRANSLATE", text, sql.literal(others), sql.literal(lower))


def _looked_up(sql: SqlDialect, key: Sql, slots: Mapping[str, int], default: int | None) -> Sql:
    exact = [exp.If(this=exp.Literal.string(""), true=exp.Null())]
    patterns = []
    for level, slot in slots.items():
        if "\0" in level and sql.name == "postgres":  # No text there can hold it.
            continue
        if sql.name == "sqlite" and not level.isascii():
            matches = exp.Glob(this=key.copy(), expression=sql.literal(_pattern(level)))
            patterns.append(exp.If(this=matches, true=whole(slot)))
        else:
            exact.append(exp.If(this=sql.literal(_folded(level)), true=whole(slot)))
    otherwise = None if default is None else whole(default)
    if patterns:
        otherwise = exp.Case(ifs=patterns, default=otherwise)
    return exp.Case(this=key, ifs=exact, default=otherwise)


def _pattern(level: str) -> str:
    """A GLOB pattern for the level in any letter case, once ASCII is in lower case."""
    escaped = re.sub(r"[*?\[]", r"[\g<0>]", _folded(level))
    return "".join(
        c if c.isascii() or not _other_cases(c) else f"[{c}{_other_cases(c)}]" for c in escaped
    )


def _folded(text: str) -> str:
    """A capital sigma has two lower cases, by its place in the word; here they are one."""
    return text.replace("ς", "σ")


def _other_cases(letter: str) -> str:
    return _capitals().get(letter, "")


@cache
def _capitals() -> dict[str, str]:
    capitals = {"σ": "ς"}
    for capital in map(chr, range(LAST_CAPITAL + 1)):
        if (lower := capital.lower()) != capital and lower.isascii() == capital.isascii():
            capitals[lower] = capitals.get(lower, "") + capital
    return capitals
