"""From a database's cell to the value that the reader would give."""

from kmeans_core.sql.dialects import Sql, SqlDialect
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import SECONDS_A_DAY

# What `str.strip` takes off, and so `level_key`.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))


def cleaned(sql: SqlDialect, column_type: ColumnType, cell: Sql) -> Sql:
    """A number as a double, a date as days since 1970, and anything else as bare text."""
    if column_type.kind == "number":
        return sql(sql.number, cell=cell)
    if column_type.kind == "date":
        return sql("(_seconds) / _day", seconds=sql(sql.seconds, cell=cell), day=SECONDS_A_DAY)
    return sql(sql.text, cell=cell, padding=sql.literal(PADDING))


def finite(sql: SqlDialect, column_type: ColumnType, value: Sql) -> Sql:
    """NaN and the infinities are blanks. Databases sort NaN above every number."""
    if column_type.kind not in ("number", "date"):
        return value
    return sql("CASE WHEN ABS(_value) <= 1.7976931348623157e308 THEN _value END", value=value)
