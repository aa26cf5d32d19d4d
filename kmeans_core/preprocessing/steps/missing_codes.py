"""Values that stand for no answer, such as -1 for a refusal or 99 for "don't know"."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import numeric_codes, positions, without_codes
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect


@dataclass(frozen=True)
class MissingCodes(ColumnStep):
    """Columns that are no features are kept too, so that their profiles leave the codes out."""

    kind, stage = "missing_codes", Stage.CODES
    codes: dict[str, tuple[str, ...]]
    texts: tuple[str, ...] = ()  # the features whose codes are words

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not (codes := draft.settings.all_missing_codes):
            return None
        texts = tuple(name for name in codes if name in draft.features)
        step = cls(codes, tuple(name for name in texts if draft.features[name].holds_text))
        counts = {
            name: int(np.isnan(own.numbers).sum() - np.isnan(draft.columns[name].numbers).sum())
            for name, own in step.transform(draft.columns).items()
        }
        if met := [name for name in counts if counts[name]]:
            listed = quoted(dict.fromkeys(code for name in met for code in codes[name]))
            cells = counted(sum(counts.values()), "cell")
            draft.notes.append(f"Missing codes ({listed}) made {cells} blank, in {quoted(met, 2)}.")
        return step

    def transform(self, columns: Columns) -> Columns:
        return {n: without_codes(columns[n], self.codes[n]) for n in columns if n in self.codes}

    def describe(self, feature: Feature) -> Feature:
        return replace(
            feature, known=feature.known | {*positions(self.codes.get(feature.name, ()))}
        )

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        from kmeans_core.preprocessing.sql.text import position_of

        found = {}
        for name in (own for own in fields if own in self.codes):
            value, codes = fields[name], self.codes[name]
            if name in self.texts:
                at = position_of(sql, value.copy(), codes, positions(codes))
                value = sql("CASE WHEN _at IS NULL THEN _x END", at=at, x=value)
            for code in () if name in self.texts else numeric_codes(codes):
                value = sql("NULLIF(_x, _code)", x=value, code=code)
            found[name] = value
        return found

    def phrases(self) -> dict[str, str]:
        return {name: f"Blank where {quoted(codes, 20)}" for name, codes in self.codes.items()}
