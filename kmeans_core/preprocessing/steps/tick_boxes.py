"""Select all that apply: a column for each box, filled where the box was ticked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Stage
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, positions
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

ANSWERS = ("no", "yes")


@dataclass(frozen=True)
class TickBoxes(ColumnStep):
    """An empty box is a no, unless all of its question's are empty: that person was not asked.

    Only a question whose boxes are all features can show that.
    """

    kind, stage = "tick_boxes", Stage.CODES
    boxes: dict[str, tuple[str, ...] | None]  # by column, its texts; None if it holds numbers
    questions: tuple[tuple[str, ...], ...]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        columns, wanted = draft.columns, draft.settings.tick_boxes
        boxes = {name: columns[name].levels for own in wanted for name in own if name in columns}
        if not boxes:
            return None
        if mixed := [name for name, texts in boxes.items() if texts and texts[1:]]:
            raise InputError(f"A tick box holds one value or none, but {quoted(mixed)} holds more.")
        step = cls(boxes, tuple(own for own in wanted if own[1:] and boxes.keys() >= set(own)))
        answers = step.transform(columns)
        draft.notes += [
            f"{counted(int(count), 'row')} with no tick in {quoted(own[:1])} or the boxes beside "
            "it: taken as not asked, so blank."
            for own in step.questions
            if (count := np.isnan(answers[own[0]].numbers).sum())
        ]
        return step

    def transform(self, columns: Columns) -> Columns:
        ticks = {
            name: (own.numbers > (0 if own.levels is None else -1)).astype(np.float64)
            for name, own in columns.items()
            if name in self.boxes
        }
        for question in (own for own in self.questions if ticks.keys() >= set(own)):
            unasked = np.all([np.isnan(columns[name].numbers) for name in question], axis=0)
            for name in question:
                ticks[name][unasked] = np.nan
        return {
            n: Values(own, None if self.boxes[n] is None else ANSWERS) for n, own in ticks.items()
        }

    def describe(self, feature: Feature) -> Feature:
        if feature.name not in self.boxes:
            return feature
        known = feature.known | {*positions(self.boxes[feature.name] or ())}
        beside = next((own for own in self.questions if feature.name in own), ())
        return replace(feature, known=known, beside=beside)

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        def count(name: str) -> "Sql":
            filled = "_x IS NOT NULL" if self.boxes[name] is None else "_x <> ''"
            return sql(f"CASE WHEN {filled} THEN 1 ELSE 0 END", x=fields[name].copy())

        found = {}
        for name, texts in self.boxes.items():
            question = next((own for own in self.questions if name in own), None)
            filled = sql.total(list(map(count, question))) if question else 1.0
            no, yes = (0.0, 1.0) if texts is None else map(sql.literal, ANSWERS)
            ticked = "_x > 0" if texts is None else "_x <> ''"
            template = f"CASE WHEN {ticked} THEN _yes WHEN _filled > 0 THEN _no END"
            found[name] = sql(template, x=fields[name].copy(), yes=yes, no=no, filled=filled)
        return found

    def phrases(self) -> dict[str, str]:
        return dict.fromkeys(self.boxes, "A tick box: yes if filled")
