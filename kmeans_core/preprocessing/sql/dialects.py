"""What differs between databases, and the smallest pieces of a query.

Expressions are never mutated, so one can appear in many places of a query without being copied.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.strings import FORMULA

Sql = exp.Expr
Piece = Sql | float | str  # A number is written as a double, and a string as a text literal.
SUM_TERMS = 16
MOST_ARGUMENTS = 100  # SQLite's functions take 127.
LAST_CAPITAL = 0x1E921  # the highest code point of a capital letter


@dataclass(frozen=True)
class SqlDialect:
    """A database's SQL templates, in its own dialect, with `_name` placeholders for the pieces.

    An empty template stands for something that the database lacks, or does not need.
    """

    name: str
    number: str  # a cell as a double, or NULL if it is not a plain number
    seconds: str  # ISO text without a zone as seconds since 1970
    is_text: str  # whether a cell is stored as text
    fail: str  # stops the query, with a message
    trim: str = "TRIM(_characters FROM CAST(_cell AS TEXT))"
    unhex: str = ""  # text from its UTF-8 bytes
    first_true: str = ""  # the position of a list's first TRUE
    group: str = ""  # one group of a regular expression's match
    stored_seconds: str = ""  # seconds since 1970 of a cell that is stored as a date
    stored_number: str = ""  # a cell as a double, for types such as money and boolean
    instant: str = ""  # seconds since 1970 of a cell whose text would hide its zone
    # The text of a duration such as 0:41:10, without any date that the import put before it.
    duration: str = ""

    @property
    def has_lambdas(self) -> bool:
        """Whether the query loops over lists with lambdas, instead of using a subquery per row."""
        return bool(self.first_true)

    def __call__(self, template: str, **pieces: Piece | Sequence[Piece]) -> Sql:
        """The template with its pieces in place. A list of pieces fills a list in the template."""

        def filled(node: Sql) -> Sql | list[Sql]:
            if not (isinstance(node, exp.Column) and node.name.startswith("_")):
                return node
            piece = pieces[node.name[1:]]
            if isinstance(piece, Sequence) and not isinstance(piece, str):
                return list(map(self.node, piece))
            return self.node(piece)

        result = _parsed(template, self.name).transform(filled)
        assert isinstance(result, Sql)
        return result

    def node(self, piece: Piece) -> Sql:
        if isinstance(piece, Sql):
            return piece
        return self._literal(piece) if isinstance(piece, str) else _double(piece)

    def call(self, name: str, *arguments: Piece) -> Sql:
        """A function under exactly this name, which SQLGlot leaves untranslated."""
        return exp.Anonymous(this=name, expressions=list(map(self.node, arguments)))

    def case(
        self,
        branches: Iterable[tuple[Piece, Piece]],
        default: Sql | None = None,
        of: Sql | None = None,
    ) -> Sql:
        """CASE `of`, with a WHEN and a THEN for each branch, ELSE `default`."""
        ifs = [exp.If(this=self.node(when), true=self.node(then)) for when, then in branches]
        return exp.Case(this=of, ifs=ifs, default=default)

    def count_true(self, conditions: Iterable[Sql]) -> Sql:
        return self.total([self("CASE WHEN _x THEN 1 ELSE 0 END", x=x) for x in conditions])

    def as_double(self, value: Sql) -> Sql:
        return exp.cast(value, "DOUBLE", copy=False)

    def total(self, terms: Sequence[Piece]) -> Sql:
        return _joined(list(map(self.node, terms)), exp.Add)

    def numbers(self, values: Sequence[float]) -> Sql:
        """A list of doubles, for `item`."""
        if self.name == "sqlite":
            return exp.Literal.string(repr(list(values)))
        return exp.Array(expressions=list(map(_double, values)))

    def item(self, items: Sql, position: Sql) -> Sql:
        """The item of a list at a position that is counted from 1."""
        if self.name == "sqlite":
            return self.call("JSON_EXTRACT", items, self("'$[' || (_at - 1) || ']'", at=position))
        if self.name == "spark":
            return self.call("ELEMENT_AT", items, position)
        return exp.Bracket(this=items, expressions=[position], offset=1)

    def without_codes(self, value: Sql, codes: Iterable[float]) -> Sql:
        for code in codes:
            value = self("NULLIF(_x, _code)", x=value, code=code)
        return value

    def position_of(
        self, text: Sql, levels: Sequence[str], codes: Mapping[str, int], default: int | None = None
    ) -> Sql:
        """1 + the code of the text's `level_key`, or 1 + `default` if unknown. NULL for a blank."""
        # The reader composes accents (NFC) and strips the apostrophe before a formula: match both.
        others = {unicodedata.normalize("NFD", key): code for key, code in codes.items()}
        others |= {f"'{key}": code for key, code in codes.items() if re.match(FORMULA, key)}
        codes = others | dict(codes)
        if " " in (letters := "".join(codes)) and "\u00a0" not in letters:
            text = self.call("REPLACE", text, "\u00a0", " ")
        lowered = self("COALESCE(_x, '')", x=_lowered(self, text, levels, letters))
        exact: list[tuple[Piece, Piece]] = [("", exp.Null())]
        by_pattern = []
        for key, code in codes.items():
            if self.name == "sqlite" and not key.isascii():
                matches = self("_x GLOB _pattern", x=lowered, pattern=_in_any_case(key))
                by_pattern.append((matches, whole(code + 1)))
            elif self.name != "postgres" or "\0" not in key:  # Postgres text cannot hold a NUL.
                exact.append((_one_sigma(key), whole(code + 1)))
        otherwise = None if default is None else whole(default + 1)
        if by_pattern:
            otherwise = self.case(by_pattern, otherwise)
        return self.case(exact, otherwise, of=lowered)

    def _literal(self, text: str) -> Sql:
        """A text literal that is safe to paste, however the server treats backslashes and `${`."""
        parts: list[Sql] = []
        for is_plain, characters in itertools.groupby(text, _is_plain):
            run = "".join(characters)
            if is_plain:
                parts.append(exp.Literal.string(run))
            elif self.unhex:
                parts.append(self(self.unhex, hex=run.encode().hex()))
            else:
                codes = [whole(ord(character)) for character in run]
                parts += [self.call("CHAR", *part) for part in _chunks(codes, MOST_ARGUMENTS)]
        return _joined(parts, exp.DPipe) if parts else exp.Literal.string("")


_DIALECTS = (
    SqlDialect(
        "duckdb",
        number="TRY_CAST(_cell AS DOUBLE)",
        seconds="EPOCH_US(TRY_CAST(_clock AS TIMESTAMP)) / 1e6",
        stored_seconds="CASE WHEN TYPEOF(_cell) IN ('DATE', 'TIMESTAMP') "
        "THEN EPOCH_US(TRY_CAST(_cell AS TIMESTAMP)) / 1e6 END",
        is_text="TYPEOF(_cell) = 'VARCHAR'",
        fail="CAST(ERROR(_message) AS DOUBLE)",
        group="REGEXP_EXTRACT(_text, _pattern, _at)",
        unhex="DECODE(UNHEX(_hex))",
        first_true="LIST_POSITION(_list, TRUE)",
    ),
    SqlDialect(
        "sqlite",
        # A bare cast would read '' and 'n/a' as 0.
        number="CASE WHEN TYPEOF(_cell) = 'integer' OR CAST(_cell AS REAL) = _cell "
        "THEN CAST(_cell AS REAL) END",
        # A bare JULIANDAY would read 30 February as a day in March.
        seconds="CASE WHEN DATE(_clock, 'start of day', '+0 days') = SUBSTR(_clock, 1, 10) "
        "THEN ROUND((JULIANDAY(_clock) - 2440587.5) * 86400000) / 1e3 END",
        is_text="TYPEOF(_cell) = 'text'",
        fail="JSON_EXTRACT('[]', _message)",  # Its error quotes the invalid JSON path.
    ),
    SqlDialect(
        "postgres",
        # Cast through text, since Postgres rejects some types' casts to a number at planning time.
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
        fail="CAST(_message AS DOUBLE PRECISION)",
        group="REGEXP_SUBSTR(_text, _pattern, 1, 1, '', _at)",
        unhex="CONVERT_FROM(DECODE(_hex, 'hex'), 'UTF8')",
    ),
    SqlDialect(
        "spark",
        number="TRY_CAST(_cell AS DOUBLE)",
        seconds="TIMESTAMPDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), "
        "TRY_CAST(_clock AS TIMESTAMP_NTZ)) / 1e6",
        instant="CASE WHEN TYPEOF(_cell) = 'timestamp' "
        "THEN UNIX_MICROS(TRY_CAST(_cell AS TIMESTAMP)) / 1e6 END",
        duration="CASE WHEN TYPEOF(_cell) = 'timestamp' THEN SUBSTR(_text, 12) ELSE _text END",
        is_text="TYPEOF(_cell) LIKE 'string%'",
        fail="CAST(RAISE_ERROR(_message) AS DOUBLE)",
        trim="TRIM(BOTH _characters FROM CAST(_cell AS STRING))",
        group="REGEXP_EXTRACT(_text, _pattern, _at)",
        unhex="DECODE(UNHEX(_hex), 'UTF-8')",
        first_true="CAST(ARRAY_POSITION(_list, TRUE) AS INT)",
    ),
)


def dialect_named(name: str) -> SqlDialect:
    known = {dialect.name: dialect for dialect in _DIALECTS}
    try:
        return known[str(name).lower().replace("postgresql", "postgres")]
    except KeyError:
        raise InputError(f"Unknown SQL dialect “{name}”. Use {', '.join(known)}.") from None


def _double(value: float) -> Sql:
    """The number with an exponent, since DuckDB and Spark take 0.1 for a decimal."""
    written = repr(abs(float(value)))
    literal = exp.Literal(this=written if "e" in written else f"{written}e0", is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def whole(value: int) -> Sql:
    return exp.Literal.number(value)


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def glob_escaped(text: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", text)


def _joined(terms: Sequence[Sql], operator: type[exp.Binary]) -> Sql:
    """Join the terms in bracketed groups of `SUM_TERMS`: one long chain is too deep for SQLite."""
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


def _lowered(sql: SqlDialect, text: Sql, levels: Sequence[str], letters: str) -> Sql:
    """The text in lower case. Databases disagree beyond ASCII, so letters are mapped explicitly."""
    # The dotted I turns into two characters, and the Kelvin sign into an ASCII one.
    for odd in "\u0130\u212a":
        if odd in "".join(levels) or (odd.lower() in letters and not odd.lower().isascii()):
            text = sql.call("REPLACE", text, odd, odd.lower())
    if sql.name == "sqlite":  # SQLite has no TRANSLATE; `_in_any_case` handles non-ASCII letters.
        return sql.call("LOWER", text)
    pairs = sorted({(other, c) for c in _one_sigma(letters) for other in _capitals().get(c, "")})
    if not pairs:
        return text
    capitals, lower = ("".join(side) for side in zip(*pairs, strict=True))
    return sql.call("TRANSLATE", text, capitals, lower)


def _in_any_case(level: str) -> str:
    """A GLOB pattern for the level in any letter case, once ASCII is in lower case."""
    capitals = _capitals()
    return "".join(
        f"[{c}{capitals[c]}]" if c in capitals and not c.isascii() else c
        for c in glob_escaped(_one_sigma(level))
    )


def _one_sigma(text: str) -> str:
    """Replace final sigma with ordinary sigma, since a capital sigma may stand for either."""
    return text.replace("ς", "σ")


@cache
def _capitals() -> dict[str, str]:
    """For each letter in lower case, its other forms."""
    capitals = {"σ": "ς"}
    for capital in map(chr, range(LAST_CAPITAL + 1)):
        if (lower := capital.lower()) != capital and lower.isascii() == capital.isascii():
            capitals[lower] = capitals.get(lower, "") + capital
    return capitals
