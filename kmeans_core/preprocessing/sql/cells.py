"""SQL that converts a database cell to the value that the file reader would give.

The cell may be the file's own text, or of whatever type an import gave it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from kmeans_core.preprocessing.sql.dialects import Piece, Sql, SqlDialect, glob_escaped, whole
from kmeans_core.tables.reading.dates import MONTHS, PIVOT_YEAR
from kmeans_core.tables.reading.notation import CellLayout, Notation
from kmeans_core.tables.reading.numbers import PART_SIZES
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import SECONDS_PER_DAY

WORDS = ("name", "weekday")  # the parts of a layout that are letters
# What each part of a time of day, a duration or a height adds to the cell's value.
SIZES = PART_SIZES | {"hour": 3600, "hour_am": 3600, "hour_pm": 3600, "minute": 60, "second": 1}
DIGIT = "[0-9]"
FIXED_WIDTHS = {"year": DIGIT * 4, "short_year": DIGIT * 2, "packed": DIGIT * 8}
PARTS = "kmeans_parts"
# The whitespace that `str.strip`, and therefore `level_key`, removes.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
# The reader's commonest marks for a missing number or date. The file's own are handled too.
BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null")
LARGEST = 1e308  # A value of larger magnitude is not treated as a number.
UNREADABLE = 1.5e308  # stands for a cell that could not be read


@dataclass(frozen=True, eq=False)
class SqlCell:
    """One of a table's cells, with what the model knows of how its column is written."""

    sql: SqlDialect
    cell: Sql
    type: ColumnType
    notation: Notation
    largest: Sql | None = None  # the column's largest magnitude, if it may store 5.9% as 0.059

    def read(self, *, or_fail: bool) -> Sql:
        """A number as a double, a date as days since 1970, and anything else as bare text.

        A number or date that cannot be read gives UNREADABLE or, with `or_fail`, an SQL error.
        """
        if self.type.kind not in ("number", "date"):
            return self._level()
        sql = self.sql
        unreadable = self._failure() if or_fail else UNREADABLE
        branches: list[tuple[Piece, Piece]] = []
        if self.notation.misleads(sql.name):
            branches.append((self._was_converted(), unreadable))
        if self._blanks:
            branches.append((self._is_among(self._blanks), exp.Null()))
        branches += [(self._is_among([text]), value) for text, value in self.notation.oddities]
        readings = self._as_date() if self.type.kind == "date" else self._as_number()
        template = "COALESCE(_readings, CASE WHEN NOT _blank THEN _other END)"
        value = sql(template, readings=readings, blank=self._is_among(BLANKS), other=unreadable)
        return sql.case(branches, value) if branches else value

    @property
    def _blanks(self) -> list[str]:
        """The texts that stood for a blank in the file."""
        return list(dict.fromkeys((*self.notation.blanks, *self.type.blanks)))

    def _without_padding(self, padding: str) -> Sql:
        characters = "".join(dict.fromkeys(padding + self.notation.padding))
        text = self.sql(self.sql.trim, cell=self.cell, characters=characters)
        if self.sql.duration and any("minutes" in each.parts for each in self.notation.layouts):
            return self.sql(self.sql.duration, cell=self.cell, text=text)
        return text

    @cached_property
    def _text(self) -> Sql:
        return self._without_padding(" ")

    def _is_among(self, texts: Sequence[str]) -> Sql:
        codes = [f"{text}.0" for text in texts if text in self.type.blanks and text[-1:].isdigit()]
        listed = [text for text in (*texts, *codes) if "\0" not in text]
        return self.sql("_text IN (_listed)", text=self._text, listed=listed or exp.Null())

    def _was_converted(self) -> Sql:
        """Whether the import converted the text to another type, other than a whole number."""
        template = f"NOT ({self.sql.is_text}) AND {self.sql.trim} NOT IN ('', '-')"
        return self.sql(template, cell=self.cell, characters="0123456789")

    def _failure(self) -> Sql:
        words = f"Cannot read this cell of {self.cell.name}: "
        message = self.sql("(_words || _text)", words=words, text=self._text)
        return self.sql(self.sql.fail, message=message)

    def _level(self) -> Sql:
        sql, text = self.sql, self._without_padding(PADDING)
        # A table without labels holds the codes behind them, perhaps as 1.0.
        meanings = dict.fromkeys(self._blanks, "") | dict(self.type.labels)
        meanings |= {f"{code}.0": meanings[code] for code in meanings if code[-1:].isdigit()}
        if branches := [pair for pair in meanings.items() if "\0" not in "".join(pair)]:
            text = sql.case(branches, text, of=text)
        if self.notation.misleads(sql.name):
            return sql.case([(self._was_converted(), exp.cast(self._failure(), "TEXT"))], text)
        return text

    def _as_number(self) -> list[Sql]:
        """The ways to read a number, each of which gives NULL where it does not apply."""
        sql, notation = self.sql, self.notation
        plain = sql(
            sql.number, cell=self._text if notation.layouts or notation.padding else self.cell
        )
        if self.largest is not None:
            template = "_x * CASE WHEN _largest < _limit THEN 100 ELSE 1 END"
            plain = sql(template, x=plain, largest=self.largest, limit=self.type.largest / 10)
        stored = [sql(sql.stored_number, cell=self.cell)] if sql.stored_number else []
        if self.type.decimal == ".":
            return [plain, *stored, *self._by_layout()]
        typed = sql(f"CASE WHEN NOT ({sql.is_text}) THEN _x END", cell=self.cell, x=plain)
        bare = CellLayout(("", ""), ("number",))
        negative = replace(bare, texts=("-", ""), factor=-1.0)
        return [typed, *stored, *self._by_layout(bare, negative)]

    def _as_date(self) -> list[Sql]:
        sql, offset, readings = self.sql, self.type.offset, []
        if sql.stored_seconds:
            readings.append(sql(sql.stored_seconds, cell=self.cell))
        if sql.instant and offset is not None:
            readings.append(sql(f"{sql.instant} + _ahead", cell=self.cell, ahead=60 * offset))
        readings += [self._iso_seconds(), *self._by_layout()]
        seconds = sql.call("COALESCE", *readings) if len(readings) > 1 else readings[0]
        return [sql("_seconds / _day", seconds=seconds, day=SECONDS_PER_DAY)]

    def _iso_seconds(self) -> Sql:
        """2024-01-31T23:30:00+02:00 and its shorter forms as seconds, in the model's time zone."""
        sql, text, offset = self.sql, self._text, self.type.offset
        zone = sql("TRIM(LEADING '0123456789:. ' FROM SUBSTR(_text, 12))", text=text)
        clock = sql("TRIM(SUBSTR(_text, 1, LENGTH(_text) - LENGTH(_zone)))", text=text, zone=zone)
        is_utc = "_zone IN ('Z', 'UTC')"
        east = (
            "CAST(SUBSTR(_zone, 1, 1) || '60' AS INT) * (60 * CAST(SUBSTR(_zone, 2, 2) AS INT)"
            " + CAST('0' || REPLACE(SUBSTR(_zone, 4), ':', '') AS INT))"
        )
        shift = (
            "0" if offset is None else f"{60 * offset} - CASE WHEN {is_utc} THEN 0 ELSE {east} END"
        )
        template = (
            f"CASE WHEN _text LIKE '____-__-__%' AND (_zone = '' OR {is_utc} OR _zone LIKE '+__%' "
            f"OR _zone LIKE '-__%') THEN ({sql.seconds}) + CASE WHEN _zone = '' THEN 0 "
            f"ELSE {shift} END END"
        )
        return sql(template, text=text, zone=zone, clock=clock)

    def _by_layout(self, *more: CellLayout) -> list[Sql]:
        """A one-item list that reads the cell by the file's layouts and `more`; empty if none."""
        layouts = dict.fromkeys((*self.notation.layouts, *more))
        return [self.sql.case(map(self._layout_branch, layouts))] if layouts else []

    def _layout_branch(self, layout: CellLayout) -> tuple[Sql, Sql]:
        """A CASE branch: the test for this layout, and the number or the seconds since 1970."""
        sql = self.sql
        if sql.group:
            matches, texts = self._split_by_regex(layout)
            return matches, self._value_of(layout, texts)
        matches, body = self._split_by_replacing(layout)
        if len(layout.parts) == 1:
            return matches, self._value_of(layout, [body])
        # The WITH builds the list once, and keeps the query within SQLite's nesting limit.
        items = exp.column("items", PARTS)
        texts = [sql.call("JSON_EXTRACT", items, f"$[{at}]") for at in range(len(layout.parts))]
        template = (
            f"""(WITH {PARTS} AS (SELECT '["' || REPLACE(_body, '|', '","') || '"]' AS items) """
            f"SELECT _value FROM {PARTS})"
        )
        return matches, sql(template, body=body, value=self._value_of(layout, texts))

    def _split_by_regex(self, layout: CellLayout) -> tuple[Sql, list[Sql]]:
        """Whether the text has the layout, and the text of each of its parts."""
        sql, groups, decimal = self.sql, self.notation.groups, self.type.decimal
        # Avoid backslashes and braces, which `SqlDialect` would write as character codes.
        grouped = f"|[1-9][0-9]?[0-9]?(?:[{groups}]{DIGIT * 2})*(?:[{groups}]{DIGIT * 3})+"
        integer = f"(?:[0-9]+{grouped if groups else ''})"
        patterns = FIXED_WIDTHS | {
            "number": f"{integer}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+",
            **dict.fromkeys(WORDS, "[^-0-9 .,/]+"),
            **dict.fromkeys([*PART_SIZES, "second"], "[0-9]+(?:[.,][0-9]+)?"),
        }
        captures = [f"({patterns.get(part, '[0-9][0-9]?')})" for part in layout.parts]
        pattern = f"^{_interleaved(map(_regex_escaped, layout.texts), captures)}$"
        texts = [
            sql(sql.group, text=self._text, pattern=pattern, at=whole(at + 1))
            for at in range(len(layout.parts))
        ]
        return sql("_text RLIKE _pattern", text=self._text, pattern=pattern), texts

    def _split_by_replacing(self, layout: CellLayout) -> tuple[Sql, Sql]:
        """Whether the text has the layout, and its parts joined by "|".

        This is for SQLite, which has no regular expressions.
        """
        sql, groups, decimal = self.sql, self.notation.groups, self.type.decimal
        first, *between, last = layout.texts
        body = self._text
        if first or last:
            body = sql(f"SUBSTR(_x, {len(first) + 1}, LENGTH(_x) - {len(first + last)})", x=body)
        patterns = FIXED_WIDTHS | {"number": f"[0-9{decimal}]*"} | dict.fromkeys(WORDS, "[^0-9]*")
        wildcards = [patterns.get(part, "[0-9]*") for part in layout.parts]
        pattern = _interleaved(map(glob_escaped, layout.texts), wildcards)
        tests = [sql("_x GLOB _pattern", x=self._text, pattern=pattern)]
        if layout.parts == ("number",):
            faults = [f"*[^0-9{groups}{decimal}]*", f"*{decimal}*[^0-9]*", decimal]
        else:
            for separator in sorted(set(between), key=lambda mark: (-len(mark), mark)):
                body = sql.call("REPLACE", body, separator, "|")
            letters = "a-zA-ZÀ-ÿ" if {*WORDS} & {*layout.parts} else ""
            faults = [f"*[^0-9.,|{letters}]*", "*" + "|*" * len(layout.parts)]
        tests += [sql("NOT _x GLOB _fault", x=body, fault=fault) for fault in faults]
        if groups and layout.parts == ("number",):
            template = "NOT _x GLOB _grouped OR (_x || _mark) GLOB _threes"
            threes = f"[1-9]*[{groups}]{DIGIT * 3}{decimal}*"
            tests.append(
                sql(template, x=body, grouped=f"*[{groups}]*", mark=decimal, threes=threes)
            )
        return exp.and_(*tests, copy=False), body

    def _value_of(self, layout: CellLayout, texts: list[Sql]) -> Sql:
        """The number, or the seconds since 1970, that these texts of a layout's parts make."""
        sql = self.sql
        parts: dict[str, Sql] = dict(zip(layout.parts, texts, strict=True))
        terms: list[Piece] = []
        if "number" in parts:
            digits = parts["number"]
            for mark in self.notation.groups:
                digits = sql.call("REPLACE", digits, mark, "")
            has_comma = self.type.decimal == ","
            terms.append(_with_any_decimal(sql, digits) if has_comma else sql.as_double(digits))
        elif parts.keys() - PART_SIZES.keys():
            terms.append(sql(f"({sql.seconds})", clock=_iso_day(sql, parts, self.notation)))
        terms += [_length(sql, part, text) for part, text in parts.items() if part in SIZES]
        value = sql.total([*terms, layout.shift] if layout.shift else terms)
        return value if layout.factor == 1 else sql("_x * _factor", x=value, factor=layout.factor)


def finite(sql: SqlDialect, column_type: ColumnType, value: Sql) -> Sql:
    """The value, or NULL for NaN and the infinities. Databases sort NaN above every number."""
    if column_type.kind not in ("number", "date"):
        return value
    return sql("CASE WHEN ABS(_value) <= _limit THEN _value END", value=value, limit=LARGEST)


def _with_any_decimal(sql: SqlDialect, digits: Sql) -> Sql:
    return sql.as_double(sql.call("REPLACE", digits, ",", "."))


def _length(sql: SqlDialect, part: str, digits: Sql) -> Sql:
    """What one of the parts in `SIZES` adds to a cell's value."""
    if part in ("hour_am", "hour_pm"):
        return sql(f"(CAST(_x AS INT) % 12 + {12 if part == 'hour_pm' else 0}) * 3600", x=digits)
    return sql("_count * _size", count=_with_any_decimal(sql, digits), size=SIZES[part])


def _iso_day(sql: SqlDialect, parts: dict[str, Sql], notation: Notation) -> Sql:
    """The day that a date's parts name, as text such as 2024-01-31."""

    def two_digits(part: str) -> Sql:
        return sql("SUBSTR(CAST(100 + CAST(_x AS INT) AS TEXT), 2)", x=parts.get(part, "1"))

    if "packed" in parts:
        template = "(SUBSTR(_x, 1, 4) || '-' || SUBSTR(_x, 5, 2) || '-' || SUBSTR(_x, 7))"
        return sql(template, x=parts["packed"])
    year, month = parts.get("year", exp.Null()), two_digits("month")
    if "short_year" in parts:
        template = f"(CASE WHEN CAST(_x AS INT) < {PIVOT_YEAR} THEN '20' ELSE '19' END || _x)"
        year = sql(template, x=parts["short_year"])
    if "name" in parts:
        english = (names.split()[0] for names in MONTHS)
        numbers = {word: at for at, name in enumerate(english, 1) for word in (name, name[:3])}
        numbers |= dict(notation.months)
        branches = [(name, f"{number:02}") for name, number in numbers.items()]
        month = sql.case(branches, of=sql.call("LOWER", parts["name"]))
    template = "(_year || '-' || _month || '-' || _day)"
    return sql(template, year=year, month=month, day=two_digits("day"))


def _regex_escaped(text: str) -> str:
    return re.sub(r"[$()*+.?|{}]", r"[\g<0>]", re.sub(r"[\[\]\\^]", r"\\\g<0>", text))


def _interleaved(texts: Iterable[str], patterns: list[str]) -> str:
    """A layout's fixed texts, interleaved with the patterns of its parts."""
    return "".join(text + pattern for text, pattern in zip(texts, [*patterns, ""], strict=True))
