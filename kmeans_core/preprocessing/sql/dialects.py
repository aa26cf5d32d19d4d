"""What differs between databases, and the smallest pieces of a query."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.strings import FORMULA

Sql = exp.Expr
SUM_TERMS = 16
CHARACTER_RUN = 100  # SQLite's functions take 127 arguments.
LAST_CAPITAL = 0x1E921  # in Unicode
_EARLIER = "kmeans_earlier"


@dataclass(frozen=True)
class SqlDialect:
    """Each template is in the dialect itself, with a `_name` where a piece goes."""

    name: str
    number: str  # a cell as a double, or NULL if it is no plain number
    seconds: str  # ISO text without a zone as seconds since 1970
    text: str  # a cell as text, without padding
    is_text: str  # whether a cell is stored as text
    zone: str  # what follows the time in ISO text
    fail: str  # stops the query, with a message
    unhex: str  # text from its UTF-8 bytes; SQLite takes code points instead
    # Databases built for columns loop over the centres with functions on lists. The others have
    # no such functions, but run a subquery for each row, which the first cannot do cheaply.
    each: str = ""
    first_true: str = ""
    least: str = ""
    # Regular expressions, which SQLite lacks: whether one fits, and one of its groups.
    fits: str = ""
    group: str = ""
    # Seconds since 1970 of a cell stored as a date, and of one whose text would hide its zone.
    stored_seconds: str = ""
    stored_number: str = ""  # a cell of a type whose text is no plain number
    instant: str = ""
    clock: str = ""  # a cell that was 0:41:10, if the import may have put a day before that

    def __call__(self, template: str, **pieces: Sql | float) -> Sql:
        """The template with its pieces in place. A piece that is a number becomes a double."""

        def filled(node: Sql) -> Sql:
            is_gap = isinstance(node, exp.Column) and node.name.startswith("_")
            if not is_gap:
                return node
            piece = pieces[node.name[1:]]
            if not isinstance(piece, Sql):
                return double(piece)
            return piece.copy() if piece.parent else piece

        return _parsed(template, self.name).transform(filled)

    def as_double(self, value: Sql) -> Sql:
        return exp.cast(value, "DOUBLE", copy=False)

    def total(self, terms: Sequence[Sql]) -> Sql:
        return _joined(terms, exp.Add)

    def literal(self, text: str) -> Sql:
        """Text that survives being pasted, however the server treats backslashes and `${`."""
        parts: list[Sql] = []
        for plain, characters in itertools.groupby(text, _is_plain):
            run = "".join(characters)
            if plain:
                parts.append(exp.Literal.string(run))
            elif self.unhex:
                parts.append(self(self.unhex, hex=exp.Literal.string(run.encode().hex())))
            else:
                codes = [whole(ord(character)) for character in run]
                parts += [call("CHAR", *part) for part in _chunks(codes, CHARACTER_RUN)]
        return _joined(parts, exp.DPipe) if parts else exp.Literal.string("")

    def numbers(self, values: Sequence[float]) -> Sql:
        """A list of doubles, for `item`."""
        if self.name == "sqlite":
            return exp.Literal.string(repr(list(values)))
        return exp.Array(expressions=list(map(double, values)))

    def item(self, items: Sql, position: Sql) -> Sql:
        """Of a list, counted from 1."""
        if self.name == "sqlite":
            return call("JSON_EXTRACT", items, self("'$[' || (_at - 1) || ']'", at=position))
        if self.name == "spark":
            return call("ELEMENT_AT", items, position)
        return exp.Bracket(this=items, expressions=[position], offset=1)

    def is_among(self, value: Sql, numbers: Iterable[float]) -> Sql:
        return self("(_x)", x=value).isin(*map(double, numbers))

    def without_codes(self, value: Sql, codes: Iterable[float]) -> Sql:
        for code in codes:
            value = self("NULLIF(_x, _code)", x=value, code=code)
        return value

    def position_of(
        self, text: Sql, levels: Sequence[str], codes: Mapping[str, int], default: int | None = None
    ) -> Sql:
        """One more than the code of the text's `level_key`, or than `default`. NULL for a blank."""
        # The reader joins a letter and its accent, and takes off the apostrophe before a formula.
        others = {unicodedata.normalize("NFD", known): code for known, code in codes.items()}
        others |= {f"'{known}": code for known, code in codes.items() if re.match(FORMULA, known)}
        codes = others | dict(codes)
        if " " in (letters := "".join(codes)) and "\u00a0" not in letters:
            text = call("REPLACE", text.copy(), self.literal("\u00a0"), self.literal(" "))
        key = self("COALESCE(_key, '')", key=_lowered(self, text, levels, letters))
        slots = {known: code + 1 for known, code in codes.items()}
        return _looked_up(self, key, slots, None if default is None else default + 1)


_ZONE = "LTRIM(SUBSTR(_text, 12), '0123456789:. ')"
_DIALECTS = (
    SqlDialect(
        "duckdb",
        number="TRY_CAST(_cell AS DOUBLE)",
        seconds="EPOCH_US(TRY_CAST(_clock AS TIMESTAMP)) / 1e6",
        stored_seconds="CASE WHEN TYPEOF(_cell) IN ('DATE', 'TIMESTAMP') "
        "THEN EPOCH_US(TRY_CAST(_cell AS TIMESTAMP)) / 1e6 END",
        is_text="TYPEOF(_cell) = 'VARCHAR'",
        zone=_ZONE,
        fail="CAST(ERROR(_message) AS DOUBLE)",
        fits="REGEXP_MATCHES(_text, _pattern)",
        group="REGEXP_EXTRACT(_text, _pattern, _at)",
        text="TRIM(CAST(_cell AS TEXT), _padding)",
        unhex="DECODE(UNHEX(_hex))",
        each="LIST_TRANSFORM",
        first_true="LIST_POSITION(_list, TRUE)",
        least="LIST_MIN(_list)",
    ),
    SqlDialect(
        "sqlite",
        # A bare cast would read '' and 'n/a' as 0.
        number="CASE WHEN TYPEOF(_cell) = 'integer' OR CAST(_cell AS REAL) = _cell "
        "THEN CAST(_cell AS REAL) END",
        # And 30 February as a day in March.
        seconds="CASE WHEN DATE(_clock, 'start of day', '+0 days') = SUBSTR(_clock, 1, 10) "
        "THEN ROUND((JULIANDAY(_clock) - 2440587.5) * 86400000) / 1e3 END",
        is_text="TYPEOF(_cell) = 'text'",
        zone=_ZONE,
        fail="JSON_EXTRACT('[]', _message)",  # The error quotes what it took for a path.
        text="TRIM(CAST(_cell AS TEXT), _padding)",
        unhex="",
    ),
    SqlDialect(
        "postgres",
        # By way of text, since it refuses even to plan a cast from some types to a number.
        number="CASE WHEN CAST(PG_TYPEOF(_cell) AS TEXT) IN "
        "('double precision', 'real', 'numeric', 'bigint', 'integer') OR CAST(_cell AS TEXT) ~ "
        "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$' "
        "THEN CAST(CAST(_cell AS TEXT) AS DOUBLE PRECISION) END",
        stored_number="CASE CAST(PG_TYPEOF(_cell) AS TEXT) WHEN 'money' "
        "THEN CAST(CAST(CAST(CAST(_cell AS TEXT) AS MONEY) AS DECIMAL) AS DOUBLE PRECISION) "
        "WHEN 'boolean' THEN CASE CAST(_cell AS TEXT) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END "
        "END",
        seconds="CAST(EXTRACT(EPOCH FROM CAST(_clock AS TIMESTAMP)) AS DOUBLE PRECISION)",
        is_text="CAST(PG_TYPEOF(_cell) AS TEXT) IN ('text', 'character varying', 'character')",
        zone=_ZONE,
        fail="CAST(_message AS DOUBLE PRECISION)",
        fits="_text ~ _pattern",
        group="REGEXP_SUBSTR(_text, _pattern, 1, 1, '', _at)",
        text="BTRIM(CAST(_cell AS TEXT), _padding)",
        unhex="CONVERT_FROM(DECODE(_hex, 'hex'), 'UTF8')",
    ),
    SqlDialect(
        "spark",
        number="TRY_CAST(_cell AS DOUBLE)",
        seconds="TIMESTAMPDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), "
        "TRY_CAST(_clock AS TIMESTAMP_NTZ)) / 1e6",
        instant="CASE WHEN TYPEOF(_cell) = 'timestamp' "
        "THEN UNIX_MICROS(TRY_CAST(_cell AS TIMESTAMP)) / 1e6 END",
        clock="CASE WHEN TYPEOF(_cell) = 'timestamp' THEN SUBSTR(_text, 12) ELSE _text END",
        is_text="TYPEOF(_cell) LIKE 'string%'",
        zone="TRIM(LEADING '0123456789:. ' FROM SUBSTR(_text, 12))",
        fail="CAST(RAISE_ERROR(_message) AS DOUBLE)",
        fits="_text RLIKE _pattern",
        group="REGEXP_EXTRACT(_text, _pattern, _at)",
        text="TRIM(BOTH _padding FROM CAST(_cell AS STRING))",
        unhex="DECODE(UNHEX(_hex), 'UTF-8')",
        each="TRANSFORM",
        first_true="CAST(ARRAY_POSITION(_list, TRUE) AS INT)",
        least="ARRAY_MIN(_list)",
    ),
)


def dialect_named(name: str) -> SqlDialect:
    known = {dialect.name: dialect for dialect in _DIALECTS}
    try:
        return known[str(name).lower().replace("postgresql", "postgres")]
    except KeyError:
        raise InputError(f"Unknown SQL dialect “{name}”. Use {', '.join(known)}.") from None


def double(value: float) -> Sql:
    """With an exponent, since DuckDB and Spark take 0.1 for a decimal."""
    written = repr(abs(float(value)))
    literal = exp.Literal(this=written if "e" in written else f"{written}e0", is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def whole(value: int) -> Sql:
    return exp.Literal.number(value)


def call(name: str, *arguments: Sql) -> Sql:
    """A function under exactly this name."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def _joined(terms: Sequence[Sql], operator: type[exp.Binary]) -> Sql:
    """In brackets of `SUM_TERMS` each: one long chain would pass SQLite's limit on depth."""
    if len(terms) > SUM_TERMS:
        return _joined([_joined(part, operator) for part in _chunks(terms, SUM_TERMS)], operator)
    result = terms[0]
    for term in terms[1:]:
        result = operator(this=result, expression=term)
    return exp.Paren(this=result) if len(terms) > 1 else result


def _chunks(items: Sequence[Sql], size: int) -> list[Sequence[Sql]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _is_plain(character: str) -> bool:
    return character.isprintable() and character not in "\\{"


@cache
def _parsed(template: str, dialect: str) -> Sql:
    return sqlglot.parse_one(template, read=dialect)


class Layers:
    """Each layer is a list of values, which the next one knows as the `fields` of its `owner`."""

    def __init__(self, values: Sequence[Sql]) -> None:
        self.layers = [list(values)]

    def then(self, change: Callable[[list[Sql]], Sequence[Sql]]) -> None:
        """Work out new values from the last. Where each is needed once, they share its layer."""
        last = self.layers[-1]
        values = [value.copy() for value in change(fields(_EARLIER, len(last)))]
        gaps = [gap for value in values for gap in value.find_all(exp.Column) if _is_gap(gap)]
        uses = Counter(map(_position, gaps))
        if any(count > 1 and not isinstance(last[at], exp.Column) for at, count in uses.items()):
            last = fields(owner(len(self.layers) - 1), len(last))
        else:
            self.layers.pop()

        def filled(node: Sql) -> Sql:
            if not _is_gap(node):
                return node
            value = last[_position(node)].copy()
            return exp.Paren(this=value) if isinstance(value, exp.Binary) and node.parent else value

        self.layers.append([value.transform(filled, copy=False) for value in values])

    @property
    def results(self) -> list[Sql]:
        """The fields of the last layer."""
        return fields(owner(len(self.layers) - 1), len(self.layers[-1]))


def owner(layer: int) -> str:
    """Prefixed, because DuckDB would take a column of that name for the owner of `name.field`."""
    return f"kmeans_row{layer + 1}"


def field_names(count: int) -> list[str]:
    return [f"f{number}" for number in range(1, count + 1)]


def fields(of: str, count: int) -> list[Sql]:
    return [exp.column(name, of) for name in field_names(count)]


def _is_gap(node: Sql) -> bool:
    return isinstance(node, exp.Column) and node.table == _EARLIER


def _position(gap: Sql) -> int:
    return int(gap.name[1:]) - 1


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
