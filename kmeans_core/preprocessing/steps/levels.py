"""Text without an order: a slot for each common value, and one for all the rare ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage, by_column
from kmeans_core.tables.statistics import Floats, level_shares
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, spellings
from kmeans_core.threads import run_parallel

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

POOLED = "(rare values)"
RARE_SHARE = 0.01
MAX_SLOTS = 50


@dataclass(frozen=True)
class Slots:
    """A level never seen joins the `rare` ones or, if there are none, counts as blank."""

    levels: tuple[str, ...]
    rare: tuple[str, ...]

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each known key's slot, from 0."""
        known = spellings(self.levels + self.rare).items()
        return {key: min(position, len(self.levels)) for key, position in known}

    def of(self, values: Values) -> Floats:
        return values.recode(self.codes, len(self.levels) if self.rare else np.nan)


@dataclass(frozen=True)
class Levels(ColumnStep):
    kind, stage = "levels", Stage.LEVELS
    slots: dict[str, Slots]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not (names := [name for name, own in draft.features.items() if own.holds_text]):
            return None
        columns = draft.columns
        found = run_parallel(lambda name: _pooled(columns[name], draft.weights), names)
        slots = dict(zip(names, found, strict=True))
        draft.notes += [
            f"“{name}”: {len(own.rare):,} rare values are pooled as one."
            for name, own in slots.items()
            if own.rare
        ]
        return cls(slots)

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self.slots, lambda values, slots: slots.of(values))

    def describe(self, feature: Feature) -> Feature:
        if (own := self.slots.get(feature.name)) is None:
            return feature
        slots = (*own.levels, POOLED) if own.rare else own.levels
        return replace(
            feature, slots=slots, pooled=bool(own.rare), known=feature.known | {*own.codes}
        )

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        from kmeans_core.preprocessing.sql.text import position_of

        found = {}
        for name, own in self.slots.items():
            pool = len(own.levels) if own.rare else None
            common = {key: code for key, code in own.codes.items() if code != pool}
            found[name] = position_of(sql, fields[name], own.levels, common, pool)
        return found

    def phrases(self) -> dict[str, str]:
        return {
            name: f"Categories {quoted(own.levels, 8)}"
            + (f"; {len(own.rare):,} rare values pooled" if own.rare else "")
            for name, own in self.slots.items()
        }


def _pooled(values: Values, weights: Floats) -> Slots:
    levels = values.levels or ()
    shares = level_shares(values.numbers, weights, len(levels))
    ranked = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    # Where most rows would be pooled, no level is rare beside the others.
    floor = RARE_SHARE if shares[shares < RARE_SHARE].sum() < 0.5 else 0
    common = min(MAX_SLOTS - 1, int(np.count_nonzero(shares[ranked] >= floor)))
    if common == len(ranked) - 1:  # A pool of one would only hide its name.
        common += 1
    ordered = tuple(levels[position] for position in (*ranked, *np.flatnonzero(shares == 0)))
    return Slots(ordered[:common], ordered[common:])
