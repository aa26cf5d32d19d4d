"""Answers that come in an order, such as never … always."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage, by_column
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import spellings

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect


@dataclass(frozen=True)
class Order(ColumnStep):
    """Answers count as 1, 2, 3...; any other is blank."""

    kind, stage = "order", Stage.ORDER
    answers: dict[str, tuple[str, ...]]  # lowest first

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        orders = dict(draft.settings.orders)
        step = cls(
            {n: orders[n] for n, f in draft.features.items() if n in orders and f.holds_text}
        )
        unordered: dict[tuple[str, ...], list[str]] = {}
        for name in step.answers:
            if others := step.describe(draft.features[name]).unseen(draft.columns[name]):
                unordered.setdefault(others, []).append(name)
        draft.notes += [
            f"Not in the order, so blank: {quoted(others)}, in {quoted(names, 2)}."
            for others, names in unordered.items()
        ]
        return step if step.answers else None

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {name: spellings(answers) for name, answers in self.answers.items()}

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self._codes, lambda values, codes: values.recode(codes) + 1)

    def describe(self, feature: Feature) -> Feature:
        if (name := feature.name) not in self.answers:
            return feature
        return replace(
            feature, order=self.answers[name], known=feature.known | {*self._codes[name]}
        )

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        from kmeans_core.preprocessing.sql.text import position_of

        return {
            name: sql.as_double(position_of(sql, fields[name], answers, self._codes[name]))
            for name, answers in self.answers.items()
        }

    def phrases(self) -> dict[str, str]:
        return {
            name: f"Ordered answers, counted from 1: {quoted(answers, 20)}"
            for name, answers in self.answers.items()
        }
