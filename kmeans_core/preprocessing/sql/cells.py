"""From a database's cell to the value that the reader would give.

The cell may be the file's own text, or of whatever type an import gave it.
"""

import re
from dataclasses import dataclass, replace

from sqlglot import exp

from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect, call, double, whole
from kmeans_core.tables.reading.dates import MONTHS, PIVOT_YEAR
from kmeans_core.tables.reading.notation import CellLayout, Notation
from kmeans_core.tables.reading.numbers import PART_SIZES
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import SECONDS_A_DAY

WORDS = ("name", "weekday")
CLOCK = {"hour": 3600, "hour_am": 3600, "hour_pm": 3600, "minute": 60, "second": 1}
PARTS = "kmeans_parts"
THREE = "[0-9][0-9][0-9]"
# What `str.strip` takes off, and so `level_key`.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
# The commonest of the reader's marks for a missing number or date, beside those of the file.
BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null")
# Stands for a cell that could not be read, and is past all that counts as a number.
LARGEST, UNREADABLE = 1e308, 1.5e308


def laid_out(
    sql: SqlDialect, text: Sql, layout: CellLayout, notation: Notation, decimal: str
) -> exp.If:
    """A branch of a CASE: if the text has this layout, its number or its seconds since 1970."""
    cut = _cut_by_pattern if sql.group else _cut_by_replacing
    fits, pieces = cut(sql, text, layout, notation.groups, decimal)
    named = None
    if not sql.group and len(layout.parts) > 1:
        # Under a name, the list is made once, and the query stays within SQLite's nesting.
        named = exp.select(exp.alias_(pieces[0], "items"))
        places = (sql.literal(f"$[{at}]") for at in range(len(layout.parts)))
        pieces = [call("JSON_EXTRACT", exp.column("items", PARTS), place) for place in places]
    parts: dict[str, Sql] = dict(zip(layout.parts, pieces, strict=True))
    if "number" in parts:
        digits = parts["number"]
        for mark in notation.groups:
            digits = call("REPLACE", digits, sql.literal(mark), sql.literal(""))
        terms = [_amount(sql, digits) if decimal == "," else sql.as_double(digits)]
    else:
        terms = [_midnight(sql, parts, notation)] if {*parts} - {*PART_SIZES} else []
        terms += [_length(sql, p, x) for p, x in parts.items() if p in PART_SIZES | CLOCK]
    value = sql.total([*terms, double(layout.shift)] if layout.shift else terms)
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
        known = {word: at for at, name in enumerate(english, 1) for word in (name, name[:3])}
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
    grouped = f"|[1-9][0-9]?[0-9]?(?:[{groups}][0-9][0-9])*(?:[{groups}]{THREE})+"
    patterns = {
        "number": f"(?:[0-9]+{grouped if groups else ''})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+",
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
    fixed = (re.sub(r"[*?\[]", r"[\g<0>]", piece) for piece in layout.texts)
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
    for separator in sorted(set(between), key=lambda mark: (-len(mark), mark)):
        body = call("REPLACE", body, sql.literal(separator), sql.literal("|"))
    letters = "a-zA-ZÀ-ÿ" if {*WORDS} & {*layout.parts} else ""
    tests.append(exp.not_(glob(body, f"*[^0-9.,|{letters}]*")))
    tests.append(exp.not_(glob(body, "*" + "|*" * len(layout.parts))))
    items = sql("""'["' || REPLACE(_x, '|', '","') || '"]'""", x=body)
    return exp.and_(*tests), [items if between else body]


@dataclass(frozen=True, eq=False)
class SqlCell:
    sql: SqlDialect
    cell: Sql
    type: ColumnType
    notation: Notation
    largest: Sql | None = None  # of the whole column, if it may hold fractions for percentages

    def read(self, *, or_fail: bool = False) -> Sql:
        """A number as a double, a date as days since 1970, and anything else as bare text.

        A number or date that cannot be read gives UNREADABLE or, if asked, an error.
        """
        if self.type.kind not in ("number", "date"):
            return self._level()
        sql, notation = self.sql, self.notation
        unreadable = self._failure() if or_fail else double(UNREADABLE)
        blanks = dict.fromkeys((*notation.blanks, *self.type.blanks))
        branches = [exp.If(this=self._typed(), true=unreadable.copy())] if self._is_misled else []
        if blanks:
            branches.append(exp.If(this=self._among(*blanks), true=exp.Null()))
        branches += [exp.If(this=self._among(t), true=double(v)) for t, v in notation.oddities]
        ways = self._dates() if self.type.kind == "date" else self._numbers()
        other = sql("CASE WHEN NOT _blank THEN _x END", blank=self._among(*BLANKS), x=unreadable)
        value = exp.Coalesce(this=ways[0], expressions=[*ways[1:], other])
        return exp.Case(ifs=branches, default=value) if branches else value

    @property
    def _is_misled(self) -> bool:
        return self.notation.misleads(self.sql.name)

    def _text(self, padding: str = " ") -> Sql:
        signs = self.sql.literal("".join(dict.fromkeys(padding + self.notation.padding)))
        text = self.sql(self.sql.text, cell=self.cell.copy(), padding=signs)
        if self.sql.clock and any("minutes" in each.parts for each in self.notation.layouts):
            return self.sql(self.sql.clock, cell=self.cell.copy(), text=text)
        return text

    def _among(self, *texts: str) -> Sql:
        codes = (f"{text}.0" for text in texts if text in self.type.blanks and text[-1:].isdigit())
        held = (text for text in (*texts, *codes) if "\0" not in text)
        return exp.In(
            this=self._text(), expressions=list(map(self.sql.literal, held)) or [exp.Null()]
        )

    def _typed(self) -> Sql:
        """Whether the import made something of the text, other than a whole number."""
        sql, digits = self.sql, self.sql.literal("0123456789")
        rest = sql(sql.text, cell=self.cell.copy(), padding=digits)
        return sql(
            f"NOT ({sql.is_text}) AND _rest NOT IN ('', '-')", cell=self.cell.copy(), rest=rest
        )

    def _failure(self) -> Sql:
        words = self.sql.literal(f"Cannot read this cell of {self.cell.name}: ")
        message = self.sql("(_words || _text)", words=words, text=self._text())
        return self.sql(self.sql.fail, message=message)

    def _by_layout(self, *more: CellLayout) -> list[Sql]:
        layouts = dict.fromkeys((*self.notation.layouts, *more))
        branches = [
            laid_out(self.sql, self._text(), layout, self.notation, self.type.decimal)
            for layout in layouts
        ]
        return [exp.Case(ifs=branches)] if branches else []

    def _numbers(self) -> list[Sql]:
        sql, notation = self.sql, self.notation
        is_plain = not (notation.layouts or notation.padding)
        plain = sql(sql.number, cell=self.cell.copy() if is_plain else self._text())
        if self.largest is not None:
            template = "_x * CASE WHEN _largest < _limit THEN 100 ELSE 1 END"
            plain = sql(template, x=plain, largest=self.largest, limit=self.type.largest / 10)
        stored = [sql(sql.stored_number, cell=self.cell.copy())] if sql.stored_number else []
        if self.type.decimal == ".":
            return [plain, *stored, *self._by_layout()]
        typed = sql(f"CASE WHEN NOT ({sql.is_text}) THEN _x END", cell=self.cell.copy(), x=plain)
        bare = CellLayout(("", ""), ("number",))
        negative = replace(bare, texts=("-", ""), factor=-1.0)
        return [typed, *stored, *self._by_layout(bare, negative)]

    def _dates(self) -> list[Sql]:
        sql, offset = self.sql, self.type.offset
        ways = [self._iso(), *self._by_layout()]
        if offset is not None and sql.instant:
            ways.insert(
                0, sql(f"{sql.instant} + _ahead", cell=self.cell.copy(), ahead=60.0 * offset)
            )
        if sql.stored_seconds:
            ways.insert(0, sql(sql.stored_seconds, cell=self.cell.copy()))
        seconds = exp.Coalesce(this=ways[0], expressions=ways[1:]) if ways[1:] else ways[0]
        return [sql("_seconds / _day", seconds=seconds, day=float(SECONDS_A_DAY))]

    def _iso(self) -> Sql:
        """2024-01-31T23:30:00+02:00 and its shorter forms, on the clock that the model keeps."""
        sql, offset = self.sql, self.type.offset
        zone = sql(sql.zone, text=self._text())
        clock = sql("SUBSTR(_text, 1, LENGTH(_text) - LENGTH(_zone))", text=self._text(), zone=zone)
        east = sql(
            "CAST(SUBSTR(_zone, 1, 1) || '60' AS INT) * (60 * CAST(SUBSTR(_zone, 2, 2) AS INT)"
            " + CAST('0' || REPLACE(SUBSTR(_zone, 4), ':', '') AS INT))",
            zone=zone,
        )
        ahead = "0" if offset is None else f"{60 * offset} - CASE WHEN _utc THEN 0 ELSE _east END"
        return sql(
            "CASE WHEN _text LIKE '____-__-__%' AND (_zone = '' OR _utc OR _zone LIKE '+__%' "
            "OR _zone LIKE '-__%') THEN (_clock) + CASE WHEN _zone = '' THEN 0 "
            f"ELSE {ahead} END END",
            text=self._text(),
            zone=zone,
            utc=sql("_zone IN ('Z', 'UTC')", zone=zone),
            east=east,
            clock=sql(sql.seconds, clock=sql("TRIM(_x)", x=clock)),
        )

    def _level(self) -> Sql:
        sql, text = self.sql, self._text(PADDING)
        # A table without labels holds the codes behind them, perhaps as 1.0.
        meanings = dict.fromkeys((*self.notation.blanks, *self.type.blanks), "")
        meanings |= dict(self.type.labels)
        meanings |= {f"{code}.0": meanings[code] for code in meanings if code[-1:].isdigit()}
        if branches := [
            exp.If(this=sql.literal(cell), true=sql.literal(meaning))
            for cell, meaning in meanings.items()
            if "\0" not in cell + meaning
        ]:
            text = exp.Case(this=text, ifs=branches, default=text.copy())
        if not self._is_misled:
            return text
        failure = exp.cast(self._failure(), "TEXT")
        return exp.Case(ifs=[exp.If(this=self._typed(), true=failure)], default=text)


def finite(sql: SqlDialect, column_type: ColumnType, value: Sql) -> Sql:
    """NaN and the infinities are blanks. Databases sort NaN above every number."""
    if column_type.kind not in ("number", "date"):
        return value
    return sql("CASE WHEN ABS(_value) <= _limit THEN _value END", value=value, limit=LARGEST)
