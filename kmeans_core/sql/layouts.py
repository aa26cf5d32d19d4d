"""Cutting a cell's text into the parts of a layout, and working out its value from them."""

import re

from sqlglot import exp

from kmeans_core.reading.compound import PART_SIZES
from kmeans_core.reading.dates import MONTHS, PIVOT_YEAR
from kmeans_core.sql.dialects import Sql, SqlDialect, call, whole
from kmeans_core.tables.notation import CellLayout, Notation

WORDS = ("name", "weekday")
CLOCK = {"hour": 3600, "hour_am": 3600, "hour_pm": 3600, "minute": 60, "second": 1}
PARTS = "kmeans_parts"
THREE = "[0-9][0-9][0-9]"


def laid_out(
    sql: SqlDialect, text: Sql, layout: CellLayout, notation: Notation, decimal: str
) -> exp.If:
    """A branch of a CASE: if the text has this layout, its number or its seconds since 1970."""
    cut = _cut_by_pattern if sql.group else _cut_by_replacing
    fits, found = cut(sql, text, layout, notation.groups, decimal)
    named = None
    if not sql.group and len(layout.parts) > 1:
        # Under a name, the list is made once, and the query stays within SQLite's nesting.
        named = exp.select(exp.alias_(found[0], "items"))
        places = (sql.literal(f"$[{at}]") for at in range(len(layout.parts)))
        found = [call("JSON_EXTRACT", exp.column("items", PARTS), place) for place in places]
    parts: dict[str, Sql] = dict(zip(layout.parts, found, strict=True))
    if "number" in parts:
        digits = parts["number"]
        for mark in notation.groups:
            digits = call("REPLACE", digits, sql.literal(mark), sql.literal(""))
        terms = [_amount(sql, digits) if decimal == "," else sql.as_double(digits)]
    else:
        terms = [_midnight(sql, parts, notation)] if {*parts} - {*PART_SIZES} else []
        terms += [_length(sql, p, own) for p, own in parts.items() if p in PART_SIZES | CLOCK]
    value = sql.total([*terms, *[sql("_x", x=layout.shift)] * bool(layout.shift)])
    if layout.factor != 1:
        value = sql("_value * _factor", value=value, factor=layout.factor)
    if named:
        value = exp.select(value).from_(PARTS).with_(PARTS, named).subquery()
    return exp.If(this=fits, true=value)


def _amount(sql: SqlDialect, digits: Sql) -> Sql:
    return sql.as_double(call("REPLACE", digits, sql.literal(","), sql.literal(".")))


def _length(sql: SqlDialect, part: str, digits: Sql) -> Sql:
    if part in ("hour_am", "hour_pm"):
        hours = f"(CAST(_digits AS INT) % 12 + {12 * (part == 'hour_pm')}) * 3600"
        return sql(hours, digits=digits)
    return sql("_count * _size", count=_amount(sql, digits), size=(PART_SIZES | CLOCK)[part])


def _midnight(sql: SqlDialect, parts: dict[str, Sql], notation: Notation) -> Sql:
    def padded(digits: Sql) -> Sql:
        raised = exp.cast(sql("100 + CAST(_digits AS INT)", digits=digits), "TEXT")
        return sql("SUBSTR(_x, 2)", x=raised)

    if "packed" in parts:
        template = "SUBSTR(_x, 1, 4) || '-' || SUBSTR(_x, 5, 2) || '-' || SUBSTR(_x, 7)"
        return sql(f"({sql.seconds})", clock=sql(f"({template})", x=parts["packed"]))
    if "short_year" in parts:
        template = f"(CASE WHEN CAST(_x AS INT) < {PIVOT_YEAR} THEN '20' ELSE '19' END || _x)"
        parts = parts | {"year": sql(template, x=parts["short_year"])}
    if "name" in parts:
        english = (names.split()[0] for names in MONTHS)
        known = {own: at for at, name in enumerate(english, 1) for own in (name, name[:3])}
        branches = [
            exp.If(this=sql.literal(name), true=sql.literal(f"{number:02}"))
            for name, number in (known | dict(notation.months)).items()
        ]
        month: Sql = exp.Case(this=call("LOWER", parts["name"]), ifs=branches)
    else:
        month = padded(parts.get("month", sql.literal("1")))
    day = padded(parts.get("day", sql.literal("1")))
    year = parts.get("year", exp.Null())
    date = sql("(_year || '-' || _month || '-' || _day)", year=year, month=month, day=day)
    return sql(f"({sql.seconds})", clock=date)


def _cut_by_pattern(
    sql: SqlDialect, text: Sql, layout: CellLayout, groups: str, decimal: str
) -> tuple[Sql, list[Sql]]:
    # Without backslashes or braces, which `literal` would have to spell in code.
    grouped = f"|[1-9][0-9]?[0-9]?(?:[{groups}][0-9][0-9])*(?:[{groups}]{THREE})+" * bool(groups)
    patterns = {
        "number": f"(?:[0-9]+{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+",
        "year": f"[0-9]{THREE}",
        "short_year": "[0-9][0-9]",
        "packed": f"[0-9][0-9]{THREE}{THREE}",
        **dict.fromkeys(WORDS, "[^-0-9 .,/]+"),
        **dict.fromkeys([*PART_SIZES, "second"], "[0-9]+(?:[.,][0-9]+)?"),
    }

    def fixed(text: str) -> str:
        return re.sub(r"[$()*+.?|{}]", r"[\g<0>]", re.sub(r"[\[\]\\^]", r"\\\g<0>", text))

    captures = [f"({patterns.get(part, '[0-9][0-9]?')})" for part in layout.parts]
    pieces = zip(map(fixed, layout.texts), [*captures, ""], strict=True)
    pattern = sql.literal(f"^{''.join(map(''.join, pieces))}$")
    places = range(1, len(layout.parts) + 1)
    parts = [sql(sql.group, text=text.copy(), pattern=pattern.copy(), at=whole(n)) for n in places]
    return sql(sql.fits, text=text.copy(), pattern=pattern), parts


def _cut_by_replacing(
    sql: SqlDialect, text: Sql, layout: CellLayout, groups: str, decimal: str
) -> tuple[Sql, list[Sql]]:
    """SQLite has no regular expressions, so several parts come back as one JSON list."""

    def glob(of: Sql, pattern: str) -> Sql:
        return exp.Glob(this=of.copy(), expression=sql.literal(pattern))

    first, *between, last = layout.texts
    body = text.copy()
    if first or last:
        template = f"SUBSTR(_x, {len(first) + 1}, LENGTH(_x) - {len(first + last)})"
        body = sql(template, x=body)
    openings = {
        "number": f"[0-9{decimal}]*",
        "year": f"[0-9]{THREE}",
        "short_year": "[0-9][0-9]",
        "packed": f"[0-9][0-9]{THREE}{THREE}",
        **dict.fromkeys(WORDS, "[^0-9]*"),
    }
    fixed = (re.sub(r"[*?\[]", r"[\g<0>]", own) for own in layout.texts)
    pieces = zip(fixed, [*(openings.get(p, "[0-9]*") for p in layout.parts), ""], strict=True)
    tests = [glob(text, "".join(map("".join, pieces)))]
    if layout.parts == ("number",):
        faults = [f"*[^0-9{groups}{decimal}]*", f"*{decimal}*[^0-9]*", decimal]
        tests += [exp.not_(glob(body, fault)) for fault in faults]
        if groups:
            closed = sql("(_x || _mark)", x=body.copy(), mark=sql.literal(decimal))
            in_threes = glob(closed, f"[1-9]*[{groups}]{THREE}{decimal}*")
            tests.append(exp.or_(exp.not_(glob(body, f"*[{groups}]*")), in_threes))
        return exp.and_(*tests), [body]
    for separator in sorted(set(between), key=lambda own: (-len(own), own)):
        body = call("REPLACE", body, sql.literal(separator), sql.literal("|"))
    letters = "a-zA-ZÀ-ÿ" * bool({*WORDS} & {*layout.parts})
    tests.append(exp.not_(glob(body, f"*[^0-9.,|{letters}]*")))
    tests.append(exp.not_(glob(body, "*" + "|*" * len(layout.parts))))
    items = sql("""'["' || REPLACE(_x, '|', '","') || '"]'""", x=body)
    return exp.and_(*tests), [items if between else body]
