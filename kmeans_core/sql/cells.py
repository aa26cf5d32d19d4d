"""`Preparation` in SQL: from a cell to a measure's coordinate or a category's slot."""

import re
from collections.abc import Mapping
from functools import cache

from sqlglot import exp

from kmeans_core.preprocessing.preparation import Category, Feature, Measure
from kmeans_core.sql.dialects import Dialect, Sql, call, double, whole
from kmeans_core.tables.values import SECONDS_A_DAY

# What `str.strip` takes off, and so `level_key`.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
LAST_CAPITAL = 0x1E921


def cleaned(sql: Dialect, feature: Feature, cell: Sql) -> Sql:
    """The cell as a double or, if the feature has levels, as the key of one."""
    if feature.type.kind == "number":
        return sql(sql.number, cell=cell)
    if feature.type.kind == "date":
        seconds = sql(sql.seconds, cell=cell)
        return _divided(exp.Paren(this=seconds), SECONDS_A_DAY)
    text = sql(sql.text, cell=cell, padding=sql.literal(PADDING))
    return sql("COALESCE(_key, '')", key=_lowered(sql, text, feature))


def prepared(sql: Dialect, feature: Feature, value: Sql) -> Sql:
    """From a `cleaned` value to a coordinate, or a slot counted from 1. NULL is a blank."""
    if isinstance(feature, Category):
        pooled = feature.rare and feature.type.kind != "boolean"
        return _looked_up(sql, value, _slots(feature), len(feature.slots) if pooled else None)
    if feature.order:
        rank = _looked_up(sql, value, _slots(feature), None)
        return _scaled(sql, feature, exp.cast(rank, "DOUBLE", copy=False))
    # NaN and the infinities are blanks. Databases sort NaN above every number.
    finite = sql("CASE WHEN ABS(_value) <= 1.7976931348623157e308 THEN _value END", value=value)
    return _scaled(sql, feature, finite)


def _scaled(sql: Dialect, feature: Measure, value: Sql) -> Sql:
    if feature.log_unit:
        size = _divided(call("ABS", value.copy()), feature.log_unit)
        value = sql("SIGN(_value) * LN(1 + _size)", value=value, size=size)
    shifted = sql("(_value - _offset)", value=value, offset=double(feature.offset))
    return _divided(shifted, feature.divisor)


def _divided(value: Sql, divisor: float) -> Sql:
    # Typed, so that SQLGlot adds no cast: the divisor is a double already.
    return exp.Div(this=value, expression=double(divisor), typed=True, safe=False)


def _slots(feature: Feature) -> dict[str, int]:
    """Each key's slot or rank, from 1. The rare values of a text are left to the default."""
    is_text = feature.type.kind == "text"
    default = len(feature.levels) if isinstance(feature, Category) and is_text else None
    return {key: code + 1 for key, code in feature.codes.items() if code != default}


def _lowered(sql: Dialect, text: Sql, feature: Feature) -> Sql:
    """Databases disagree on LOWER beyond ASCII, so the levels' own letters are mapped by name."""
    levels = feature.levels if isinstance(feature, Category) else feature.order
    letters = "".join(_slots(feature))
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


def _looked_up(sql: Dialect, key: Sql, slots: Mapping[str, int], default: int | None) -> Sql:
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
