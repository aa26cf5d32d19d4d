"""Centring within each row, so that what counts is which answers are higher than its others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage
from kmeans_core.tables.statistics import Floats, moments
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

MEAN = "\0row mean"  # its key among a row's fields, which no column has


@dataclass(frozen=True)
class CenterRows(ColumnStep):
    """Takes from each feature the row's mean over those that it has.

    A row's own mean is lost, so the way back gives the answers of someone at the usual `level`.
    """

    kind, stage = "center_rows", Stage.ACROSS
    names: tuple[str, ...]
    level: float

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        wanted = set(draft.settings.center_rows)
        names = tuple(name for name in draft.features if name in wanted)
        if others := [name for name in names if not draft.features[name].is_numeric]:
            raise InputError(
                f"Rows cannot be centred on {quoted(others)}: it takes numbers or ordered answers."
            )
        if len(names) < 2:
            return None
        draft.notes.append(f"Each row is centred on its own mean over {len(names):,} features.")
        return cls(names, moments(_row_means(draft.columns, names), draft.weights)[0])

    def transform(self, columns: Columns) -> Columns:
        means = _row_means(columns, self.names)
        return {name: Values(columns[name].numbers - means) for name in self.names}

    def inverse(self, columns: Columns) -> Columns:
        return {name: Values(columns[name].numbers + self.level) for name in self.names}

    def shared_sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        def total(template: str) -> "Sql":
            return sql.total([sql(template, x=fields[name].copy()) for name in self.names])

        sums, counts = total("COALESCE(_x, 0)"), total("CASE WHEN _x IS NULL THEN 0 ELSE 1 END")
        return {MEAN: sql("(_sums) / NULLIF(_counts, 0)", sums=sql.as_double(sums), counts=counts)}

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {n: sql("_x - _mean", x=fields[n], mean=fields[MEAN].copy()) for n in self.names}

    def phrases(self) -> dict[str, str]:
        return dict.fromkeys(self.names, f"minus the row's mean over {len(self.names):,} features")


def _row_means(columns: Columns, names: tuple[str, ...]) -> Floats:
    sums, counts = np.zeros((2, len(columns[names[0]].numbers)))
    for name in names:
        present = ~np.isnan(columns[name].numbers)
        np.add(sums, columns[name].numbers, out=sums, where=present)
        counts += present
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
