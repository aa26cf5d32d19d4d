"""A log in memory: DuckDB runs the roll-up on its columns, and the result becomes a table."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import (
    BY_LEVEL,
    NO_IDS,
    ORDERS,
    Period,
    curve_words,
    written_day,
)
from kmeans_core.preprocessing.log_query import Aggregation, Reason
from kmeans_core.preprocessing.step import Rows, Screening
from kmeans_core.preprocessing.steps.filters import line_marks
from kmeans_core.tables.reading import columns_as
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import ColumnType, Table, match_columns, quoted
from kmeans_core.tables.values import SECONDS_PER_DAY, spellings, values_of
from kmeans_core.threads import free_threads, run_parallel
from kmeans_core.wording import counted, number

NUMBER = ColumnType("number")
NO_ORDER = "no order that counts"
# A column is carried along if this share of the ids with several filled cells have one value in it.
# That allows for a few customers who move house: their country is blank, and others keep theirs.
CONSTANT_SHARE = 0.95
SAMPLED_IDS = 300  # roughly how many ids are sampled to find the constant columns
CODE = np.int32  # The dtype of codes. No numeric column has it, so it identifies coded columns.
# These settings limit DuckDB to the columns that it is given: no file, extension or network.
SEALED = """
    SET temp_directory = '';
    SET autoinstall_known_extensions = false;
    SET autoload_known_extensions = false;
    SET enable_external_access = false;
    SET enable_progress_bar = false;
"""


class LogTable:
    """A log in an in-memory DuckDB database, with an integer code for each line's id."""

    def __init__(self, rows: Rows, aggregation: Aggregation) -> None:
        import duckdb  # Only logs pay for the import.

        plan, types = aggregation.plan, aggregation.types
        columns, warnings = columns_as(rows.table, {n: types[n] for n in plan.named_columns})
        ids = columns[plan.per]
        if flagged := [row for row in rows.table.flagged if rows.screening.status[row]]:
            ids = ids.mask(np.isin(np.arange(len(ids)), flagged))  # "Total" is not an id.
        # Each line's position among the sorted ids, or -1 if it has none.
        self.owners, self.id_count = _codes(ids, in_order=True, blanks=NO_IDS)
        if not self.id_count:
            raise InputError(f"{quoted([plan.per])} is empty, so there is nothing to roll up by.")
        self.plan = plan
        self.columns = columns  # the columns that the plan names, with the model's types
        without_id = np.flatnonzero(self.owners < 0)
        self.rows = rows.warned(*warnings).without(without_id, f"no {quoted([plan.per])}")
        # The columns whose categories each get a measure.
        self.categories = {n: values_of(columns[n]) for kind, n in plan.extras if kind in BY_LEVEL}
        self._fields: dict[str, Any] = {"id": self.owners, "left_out": self.rows.screening.status}
        for field, test in line_marks(plan, types).items():
            is_marked = test.passes(values_of(columns[test.filter.column]))
            self._fields[field] = is_marked.astype(np.int8)
        self._database = duckdb.connect(config={"threads": free_threads()}).execute(SEALED)
        self.period = None
        if plan.date:
            in_period = rows.screening.kept if rows.in_period is None else rows.in_period
            dates = {"moment": columns[plan.date].to_numpy(), "in_period": in_period}
            self._create_view("kmeans_dates", dates, where="in_period")
            self.period = self._find_period(aggregation)

    def _create_view(self, name: str, fields: dict[str, Any], where: str = "TRUE") -> None:
        frame = pd.DataFrame(fields, copy=False)
        self._database.register(f"{name}_given", frame)
        listed = ", ".join(_as_field(field, column) for field, column in frame.items())
        select = f"SELECT {listed} FROM {name}_given WHERE {where}"
        self._database.execute(f"CREATE OR REPLACE VIEW {name} AS {select}")

    def _fetch(self, query: str) -> dict[str, Floats]:
        """The result's columns, with NaN for a blank."""
        result = self._database.execute(query).fetchnumpy()
        return {name: np.ma.filled(x.astype(float), np.nan) for name, x in result.items()}

    def _run(self, aggregation: Aggregation, query: str, **more_fields: Any) -> dict[str, Floats]:
        """`_fetch` for a query that reads `kmeans_lines`."""
        needed = {aggregation.field("value", name): name for name in aggregation.value_columns}
        new = {field: name for field, name in needed.items() if field not in self._fields}
        self._fields.update(zip(new, run_parallel(self._comparable, new.values()), strict=True))
        for name, levels in aggregation.levels.items():
            positions = self.categories[name].recode(spellings(levels))
            more_fields[aggregation.field("level", name)] = positions + 1
        self._create_view("kmeans_lines", self._fields | more_fields)
        return self._fetch(query)

    def _comparable(self, name: str) -> Any:
        """A column's `value` field: numbers and dates as they are, and anything else as codes."""
        table = self.rows.table
        if (column := self.columns.get(name)) is None:  # It is only carried along.
            column = table.frame[match_columns([name], table.types)[0]]
        return column.to_numpy() if column.dtype.kind in "ifM" else _codes(column)[0]

    def _find_period(self, aggregation: Aggregation) -> Period:
        self._database.execute(f"CREATE TABLE kmeans_period AS {aggregation.period_query()}")
        days = self._fetch("FROM kmeans_period")
        if np.isnan(days["last_day"][0]):
            if self.rows.screening.kept.any():
                raise InputError(f"No line has a date in {quoted([self.plan.date or ''])}.")
            why = " ".join(self.rows.screening.notes("line"))
            raise InputError(f"No line is left to roll up. {why}")
        return Period(*(int(days[name][0]) for name in ("first_day", "last_day", "as_of")))

    def tally(self, aggregation: Aggregation) -> pd.DataFrame:
        """Counts and sums of the lines, by the reason why they are left out, or 0 if they count."""
        fields = [
            "COUNT(*) AS lines",
            "SUM(added) AS worth",
            "COUNT(*) - COUNT(amount) AS no_amount",
            "COUNT(*) FILTER (amount < 0) AS returns",
            "SUM(added) FILTER (amount < 0) AS returned_worth",
        ]
        if self.plan.date:
            fields.append("COUNT(*) - COUNT(days_back) AS no_date")
        for added in map(aggregation.added, aggregation.summed):
            fields.append(f"SUM(ABS({added})) AS size_{added}")
        select = f"SELECT reason, {', '.join(fields)} FROM kmeans_counted GROUP BY reason"
        tally = pd.DataFrame(self._run(aggregation, aggregation.query(select)))
        return tally.fillna(0).set_index("reason").sort_index()

    def largest_levels(self, aggregation: Aggregation, column: str, scale: float) -> list[str]:
        """A column's texts, in descending order of their total amount on the lines that count."""
        texts = self.categories[column]
        if not texts.levels:
            raise InputError(f"{quoted([column])} is empty, so it has no categories.")
        select = (
            f"SELECT category, COALESCE(SUM(ROUND(shared * {scale:e})), 0) AS worth "
            "FROM kmeans_counted WHERE reason = 0 AND category IS NOT NULL GROUP BY category"
        )
        sums = self._run(aggregation, aggregation.query(select), category=texts.numbers)
        worth = np.bincount(sums["category"].astype(int), sums["worth"], len(texts.levels))
        return [texts.levels[at] for at in np.argsort(-worth, kind="stable")]

    def is_panel(self) -> bool:
        """Whether all distinct dates are at least a week apart, as in weekly or monthly data."""
        query = "SELECT DISTINCT FLOOR(moment) AS day FROM kmeans_dates ORDER BY day"
        return not (np.diff(self._fetch(query)["day"]) < 7).any()

    def constant_columns(self) -> list[str]:
        """The columns in `plan.carry`, and those constant within nearly every id, like country."""
        plan, frame = self.plan, self.rows.table.frame
        step = max(1, self.id_count // SAMPLED_IDS)
        is_sampled = np.append(np.arange(self.id_count) % step == 0, False)[self.owners]
        sample = np.flatnonzero(is_sampled)[: 100 * SAMPLED_IDS]
        is_sampled[sample[-1] + 1 :] = False

        def is_constant(name: str) -> bool:
            column = frame[name][is_sampled]  # `take` would first copy all of a column of text.
            by_id = column.groupby(self.owners[sample]).agg(["nunique", "count"])
            is_single = by_id["nunique"][by_id["count"] > 1] == 1
            return bool(column.count()) and is_single.sum() >= CONSTANT_SHARE * len(is_single)

        used = (plan.per, plan.date, plan.order, *plan.amount, plan.returns)
        return [n for n in frame.columns if n not in used and (n in plan.carry or is_constant(n))]

    def rolled(self, aggregation: Aggregation, tally: pd.DataFrame) -> Rows:
        """One row per id: the id, the carried columns, and the measures."""
        source, shown = self.rows.table, (self.plan.per, *aggregation.carried)
        line_numbers = np.arange(len(self.owners), dtype=np.uint32)
        shown_fields = {aggregation.field("shown", name): line_numbers for name in shown}
        result = self._run(aggregation, aggregation.rolled_query() + " ORDER BY id", **shown_fields)
        frame, cells, types = {}, {}, {}
        for name, heading in zip(shown, match_columns(shown, source.types), strict=True):
            lines = np.nan_to_num(result[aggregation.field("shown", name)], nan=-1).astype(np.intp)
            frame[name], cells[name] = _lines_of(source, heading, lines)
            types[name] = source.types[heading]
        if types[shown[0]].kind == "number" and not (frame[shown[0]] % 1).any():
            frame[shown[0]] = frame[shown[0]].astype("int64")  # Lines with no id made it a float.
        for position, measure in enumerate(aggregation.measures):
            values = result[f"measure{position}"]
            is_count = measure.kind in (ORDERS, "distinct") and measure.part is None
            frame[measure.name] = pd.Series(values.astype(np.int64) if is_count else values)
            cells[measure.name] = pa.array(frame[measure.name], from_pandas=True)
            types[measure.name] = NUMBER
        is_idle = result[aggregation.orders_field] == 0
        rows = Rows(
            Table(pd.DataFrame(frame), pa.table(cells), source.name, types, source.source),
            Screening.of_all(self.id_count),
            self.rows.input_columns,
            self.owners,
            tuple(self._notes(tally, aggregation.is_panel)),
            self.rows.warnings,
            as_of=written_day(self.period.as_of) if self.period else None,
            idle=is_idle,
        )
        for reason, words in ({0: NO_ORDER} | self._reasons()).items():
            rows = rows.without(np.flatnonzero(is_idle & (result["id_reason"] == reason)), words)
        return rows

    def _reasons(self) -> dict[int, str]:
        """The words for each reason why a line may be left out."""
        plan, reasons = self.plan, dict(enumerate(self.rows.screening.reasons, 1))
        if period := self.period:
            reasons[Reason.NO_DATE] = f"no {quoted([plan.date or ''])}"
            reasons[Reason.AFTER_AS_OF] = "after the as-of date"
            days = counted(plan.days or 0, "day")
            ends_early = period.as_of != period.last
            window = f"{days} to {written_day(period.as_of)}" if ends_early else f"last {days}"
            reasons[Reason.BEFORE_WINDOW] = f"not in the {window}"
        if plan.total_line:
            reasons[Reason.TOTALLED] = f"already in the id's {quoted(plan.total_line[1:])} line"
        return reasons

    def _notes(self, tally: pd.DataFrame, is_panel: bool) -> list[str]:
        plan, kept = self.plan, tally.reindex([0], fill_value=0).iloc[0]

        def lines(count: float, worth: float | None = None) -> str:
            amount = f", worth {number(worth, 6)}," if worth is not None and plan.is_sales else ""
            return counted(int(count), "line") + amount

        span = f", over {self.period.words(plan)}" if self.period else ""
        notes = [
            f"{lines(kept['lines'])} rolled up into {counted(self.id_count, 'row')}, one for each "
            f"{quoted([plan.per])}{span}."
        ]
        for reason, words in self._reasons().items():
            if reason in tally.index:
                notes.append(f"{lines(*tally.loc[reason, ['lines', 'worth']])} left out: {words}.")
        if plan.is_sales and kept["returns"]:
            returns = lines(kept["returns"], kept["returned_worth"])
            notes.append(f"{returns} netted as returns, which count as no order.")
        if plan.amount and kept["no_amount"]:
            amount = " or ".join(quoted([name]) for name in plan.amount)
            notes.append(f"{lines(kept['no_amount'])} with a blank {amount} added nothing.")
        if plan.date and kept["no_date"]:
            notes.append(
                f"{lines(kept['no_date'])} with a blank {quoted([plan.date])} counted in the "
                "totals, but on no day."
            )
        if once := plan.counted_once:
            notes.append(f"{quoted(once)} counted once an order, not on each of its lines.")
        return [*notes, curve_words(plan, is_panel)] if plan.curve else notes


def _as_field(name: str, column: pd.Series) -> str:
    """The SQL that turns a date into days since 1970, and the code for a blank into NULL."""
    if column.dtype.kind == "M":
        return f"EPOCH_US({name}) / {SECONDS_PER_DAY * 1e6:e} AS {name}"
    return f"NULLIF({name}, -1) AS {name}" if column.dtype == CODE else name


def _codes(
    column: pd.Series, in_order: bool = False, blanks: tuple[str, ...] = ()
) -> tuple[Integers, int]:
    """A code for each different value, -1 for a blank, and how many there are.

    Surrounding whitespace is ignored. Letter case is not, since it matters in many systems' ids.
    """
    encoded = pa.chunked_array(pa.array(column)).dictionary_encode().combine_chunks()
    values = encoded.dictionary.to_pandas()
    if pd.api.types.is_string_dtype(values):
        values = values.str.strip()
        values = values.where(~values.isin(("", *blanks)))
    merged, values = pd.factorize(values, sort=in_order)
    return pa.array(merged.astype(CODE)).take(encoded.indices).fill_null(-1).to_numpy(), len(values)


def _lines_of(table: Table, name: str, lines: Integers) -> tuple[pd.Series, pa.ChunkedArray]:
    """A column's values and cells at these line positions. Position -1 gives a blank."""
    # Filter first, since `take` would copy the whole of a text column.
    is_wanted = np.zeros(len(table.frame), np.bool_)
    is_wanted[lines] = True
    ranks = np.searchsorted(np.flatnonzero(is_wanted), lines)
    values = table.frame[name][is_wanted].take(ranks).mask(lines < 0).reset_index(drop=True)
    return values, table.cells[name].filter(is_wanted).take(pa.array(ranks, mask=lines < 0))
