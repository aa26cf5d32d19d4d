"""A log's lines in SQL: the same measures, as one GROUP BY."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from kmeans_core.preprocessing.rolling.measures import ORDERS, Measure, measured
from kmeans_core.preprocessing.rolling.period import Period
from kmeans_core.preprocessing.row_settings import NO_IDS, RETURN_WORDS, RollUp
from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect, identifier
from kmeans_core.preprocessing.sql.relation import INPUT, Relation, input_cell
from kmeans_core.preprocessing.sql.text import position_of
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import spellings

LINE, LOG = "kmeans_line", "kmeans_log"


@dataclass(eq=False)
class SqlLines:
    """Each cell is read once, as a field of LINE. A line that does not count gives NULL."""

    sql: SqlDialect
    relation: Relation
    plan: RollUp
    types: Mapping[str, ColumnType]
    fields: dict[str, Sql] = field(default_factory=dict)
    _names: dict[object, str] = field(default_factory=dict)

    def field(self, key: object, value: Sql) -> Sql:
        name = self._names.setdefault(key, f"f{len(self._names) + 1}")
        self.fields[name] = value
        return exp.column(name, LINE)

    def read(self, column: str) -> Sql:
        value = self.relation.value(self.sql, column, self.types[column])
        is_text = self.types[column].kind not in ("number", "date")
        return self.field(column, self.sql("NULLIF(_x, '')", x=value) if is_text else value)

    def days_back(self) -> Sql:
        day = self.read(self.plan.date or "")
        return self.sql("(_as_of - FLOOR(_day))", as_of=exp.column("as_of", LOG), day=day)

    def counted(self, value: Sql, *more: Sql) -> Sql:
        sql, tests = self.sql, list(more)
        if self.relation.conditions:
            passes = sql("CASE WHEN _all THEN 1 END", all=exp.and_(*self.relation.conditions))
            tests.append(sql("_passes = 1", passes=self.field(None, passes)))
        if self.plan.date:
            tests.append(sql("COALESCE(_back, 0) >= 0", back=self.days_back()))
        if self.plan.days:
            tests.append(sql("_back < _days", back=self.days_back(), days=self.plan.days))
        return sql("CASE WHEN _all THEN _x END", all=exp.and_(*tests), x=value) if tests else value

    def bought(self, value: Sql) -> Sql:
        if not self.plan.amount:
            return self.counted(value)
        return self.counted(value, self.sql("COALESCE(_amount, 0) >= 0", amount=self._amount()))

    def values(self, column: str) -> Sql:
        return self.counted(self.read(column))

    def amounts(self, column: str | None = None, level: str | None = None) -> Sql:
        if column is None or level is None:
            return self.counted(self._amount())
        at = position_of(self.sql, self.read(column), [level], spellings([level]))
        return self.counted(self._amount(), self.sql("_at = 1", at=at))

    def order_days(self) -> Sql:
        return self.bought(self.days_back())

    def count(self, values: Sql) -> Sql:
        return self.sql("COUNT(_x)", x=values)

    def total(self, values: Sql, scale: float) -> Sql:
        return self.sql("(COALESCE(SUM(ROUND(_x * _scale)), 0) / _scale)", x=values, scale=scale)

    def least(self, values: Sql) -> Sql:
        return self.sql("MIN(_x)", x=values)

    def greatest(self, values: Sql) -> Sql:
        return self.sql("MAX(_x)", x=values)

    def distinct(self, column: str) -> Sql:
        return self.sql("COUNT(DISTINCT _x)", x=self.values(column))

    def orders(self) -> Sql:
        if key := self.plan.order or self.plan.date:
            return self.sql("COUNT(DISTINCT _x)", x=self.bought(self.read(key)))
        return self.count(self.bought(self.sql("1")))

    def ratio(self, part: Sql, whole: Sql) -> Sql:
        return self.sql("CASE WHEN _whole > 0 THEN _part / _whole END", part=part, whole=whole)

    def within_unit(self, values: Sql) -> Sql:
        return self.sql("CASE WHEN _x < 0 THEN 0 WHEN _x > 1 THEN 1 ELSE _x END", x=values)

    def _amount(self) -> Sql:
        first, *price = map(self.read, self.plan.amount)
        amount = self.sql("(_a * _b)", a=first, b=price[0]) if price else first
        if not self.plan.returns:
            return amount
        mark = self.read(self.plan.returns)
        if self.types[self.plan.returns].kind == "text":
            at = position_of(self.sql, mark, RETURN_WORDS, spellings(RETURN_WORDS))
            mark = self.sql("-(_at)", at=at)
        return self.sql("CASE WHEN _mark < 0 THEN -ABS(_x) ELSE _x END", mark=mark, x=amount)


def rolled_relation(
    lines: SqlLines, measures: Sequence[Measure], carried: Sequence[str], period: Period | None
) -> Relation:
    sql, plan, relation = lines.sql, lines.plan, lines.relation

    def shown(name: str) -> Sql:
        """As stored, unless it is text: not every type that reads as text has a MIN."""
        if lines.types[name].kind not in ("number", "date"):
            return lines.least(lines.read(name))
        return lines.least(lines.field((name, "as stored"), relation.cells([name])[0]))

    columns = {plan.per: shown(plan.per)}
    for name in (own for own in carried if relation.heading(own) in relation.columns):
        template = "CASE WHEN MIN(_x) = MAX(_x) THEN _shown END"
        columns[name] = sql(template, x=lines.read(name), shown=shown(name))
    columns |= {measure.name: measured(measure, lines) for measure in measures}
    key = lines.read(plan.per)
    read = [exp.alias_(value, name) for name, value in lines.fields.items()]
    line = exp.Select(expressions=read).from_(relation.table(sql))
    # Without the OFFSET, SQLite and PostgreSQL would read a cell anew for each use of it.
    line = line if sql.each else line.offset(0, copy=False)
    select = (
        exp.Select(expressions=[exp.Alias(this=v, alias=identifier(n)) for n, v in columns.items()])
        .from_(line.subquery(LINE))
        .where(sql("_key IS NOT NULL", key=key.copy()), copy=False)
        .group_by(key, copy=False)
    )
    if lines.types[plan.per].kind == "text":
        select = select.where(key.copy().isin(*map(sql.literal, NO_IDS)).not_(), copy=False)
    if period and plan.date:
        day = relation.value(sql, plan.date, lines.types[plan.date])
        as_of = sql(
            "CASE WHEN FLOOR(MAX(_day)) = _last THEN _as_of ELSE FLOOR(MAX(_day)) + _lead END",
            day=day,
            last=period.last,
            as_of=period.as_of,
            lead=period.lead,
        )
        log = exp.select(exp.alias_(as_of, "as_of")).from_(relation.table(sql))
        select = select.join(log.where(*relation.conditions).subquery(LOG), join_type="cross")
    orders = input_cell(next(measure.name for measure in measures if measure.kind == ORDERS))
    has_orders = sql("_orders > 0", orders=orders)
    rolled = select.subquery(INPUT)
    return replace(relation, source=rolled, columns=tuple(columns), conditions=(has_orders,))
