"""From a database's cell to the value that the reader would give.

The cell may be the file's own text, or of whatever type an import gave it.
"""

from dataclasses import dataclass, replace

from sqlglot import exp

from kmeans_core.sql.dialects import Sql, SqlDialect, double
from kmeans_core.sql.layouts import laid_out
from kmeans_core.tables.notation import CellLayout, Notation
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import SECONDS_A_DAY

# What `str.strip` takes off, and so `level_key`.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
# The commonest of the reader's marks for a missing number or date, beside those of the file.
BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null")
# Stands for a cell that could not be read, and is past all that counts as a number.
LARGEST, UNREADABLE = 1e308, 1.5e308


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
        branches = [exp.If(this=self._typed(), true=unreadable.copy())] * self._is_misled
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
        if self.sql.clock and any("minutes" in own.parts for own in self.notation.layouts):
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
        # PostgreSQL refuses even to plan a cast from a duration's type to a number.
        is_plain = not (notation.layouts or notation.padding)
        plain = sql(sql.number, cell=self.cell.copy() if is_plain else self._text())
        if self.largest is not None:
            template = "_x * CASE WHEN _largest < _limit THEN 100 ELSE 1 END"
            plain = sql(template, x=plain, largest=self.largest, limit=self.type.largest / 10)
        if self.type.decimal == ".":
            return [plain, *self._by_layout()]
        typed = sql(f"CASE WHEN NOT ({sql.is_text}) THEN _x END", cell=self.cell.copy(), x=plain)
        bare = CellLayout(("", ""), ("number",))
        return [typed, *self._by_layout(bare, replace(bare, texts=("-", ""), factor=-1.0))]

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
