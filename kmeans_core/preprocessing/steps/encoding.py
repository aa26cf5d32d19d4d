"""What a cell means: missing codes, tick boxes, ordered answers and categories."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.step import Columns, ColumnStep, Draft, Feature, Stage, by_column
from kmeans_core.tables.statistics import Floats, level_shares
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, numeric_codes, positions, spellings, without_codes
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

ANSWERS = ("no", "yes")
POOLED = "(rare values)"
RARE_SHARE = 0.01  # Rarer values are pooled: each would take a column, and shape no cluster.
MAX_SLOTS = 50


@dataclass(frozen=True)
class MissingCodes(ColumnStep):
    """Values that stand for no answer, such as -1 for a refusal, become blank.

    Codes of columns that are not features are stored too, so that profiles leave them out.
    """

    kind, stage = "missing_codes", Stage.CODES
    codes: dict[str, tuple[str, ...]]
    texts: tuple[str, ...] = ()  # the features whose codes are words

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not (codes := draft.settings.all_missing_codes):
            return None
        features = [draft.features[name] for name in codes if name in draft.features]
        step = cls(codes, tuple(feature.name for feature in features if feature.holds_text))
        counts = {
            name: int(np.isnan(values.numbers).sum() - np.isnan(draft.columns[name].numbers).sum())
            for name, values in step.transform(draft.columns).items()
        }
        if changed := [name for name in counts if counts[name]]:
            listed = quoted(dict.fromkeys(code for name in changed for code in codes[name]))
            cells, where = counted(sum(counts.values()), "cell"), quoted(changed, 2)
            draft.notes.append(f"Missing codes ({listed}) made {cells} blank, in {where}.")
        return step

    def transform(self, columns: Columns) -> Columns:
        return {n: without_codes(columns[n], self.codes[n]) for n in columns if n in self.codes}

    def describe(self, feature: Feature) -> Feature:
        codes = positions(self.codes.get(feature.name, ()))
        return replace(feature, known=feature.known | {*codes})

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        blanked = {}
        for name in [name for name in fields if name in self.codes]:
            value, codes = fields[name], self.codes[name]
            if name in self.texts:
                at = sql.position_of(value, codes, positions(codes))
                blanked[name] = sql("CASE WHEN _at IS NULL THEN _x END", at=at, x=value)
            else:
                blanked[name] = sql.without_codes(value, numeric_codes(codes))
        return blanked

    def phrases(self) -> dict[str, str]:
        return {name: f"Blank where {quoted(codes, 20)}" for name, codes in self.codes.items()}


@dataclass(frozen=True)
class TickBoxes(ColumnStep):
    """An empty box means no. If all of a question's boxes are empty, it was not asked: all blank.

    The second rule applies only to a question with several boxes, all of which are features.
    """

    kind, stage = "tick_boxes", Stage.CODES
    boxes: dict[str, tuple[str, ...] | None]  # by column, its texts; None if it holds numbers
    questions: tuple[tuple[str, ...], ...]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        columns, wanted = draft.columns, draft.settings.tick_boxes
        boxes = {
            name: columns[name].levels for group in wanted for name in group if name in columns
        }
        if not boxes:
            return None
        if mixed := [name for name, texts in boxes.items() if len(texts or ()) > 1]:
            raise InputError(f"A tick box holds one value or none, but {quoted(mixed)} holds more.")
        whole = tuple(group for group in wanted if len(group) > 1 and boxes.keys() >= set(group))
        step = cls(boxes, whole)
        answers = step.transform(columns)
        draft.notes += [
            f"{counted(int(count), 'row')} with no tick in {quoted(group[:1])} or the boxes beside "
            "it: taken as not asked, so blank."
            for group in step.questions
            if (count := np.isnan(answers[group[0]].numbers).sum())
        ]
        return step

    def transform(self, columns: Columns) -> Columns:
        ticks = {
            name: (values.numbers > (0 if values.levels is None else -1)).astype(np.float64)
            for name, values in columns.items()
            if name in self.boxes
        }
        for question in (group for group in self.questions if ticks.keys() >= set(group)):
            unasked = np.all([np.isnan(columns[name].numbers) for name in question], axis=0)
            for name in question:
                ticks[name][unasked] = np.nan
        return {n: Values(ticks[n], None if self.boxes[n] is None else ANSWERS) for n in ticks}

    def describe(self, feature: Feature) -> Feature:
        if feature.name not in self.boxes:
            return feature
        known = feature.known | {*positions(self.boxes[feature.name] or ())}
        return replace(feature, known=known, beside=self._question_of(feature.name))

    def _question_of(self, box: str) -> tuple[str, ...]:
        return next((question for question in self.questions if box in question), ())

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        def is_filled(name: str) -> "Sql":
            return sql("_x IS NOT NULL" if self.boxes[name] is None else "_x <> ''", x=fields[name])

        answers = {}
        for name, texts in self.boxes.items():
            question = self._question_of(name)
            filled = sql.count_true(map(is_filled, question)) if question else 1.0
            ticked, (no, yes) = ("_x > 0", (0, 1)) if texts is None else ("_x <> ''", ANSWERS)
            template = f"CASE WHEN {ticked} THEN _yes WHEN _filled > 0 THEN _no END"
            answers[name] = sql(template, x=fields[name], yes=yes, no=no, filled=filled)
        return answers

    def phrases(self) -> dict[str, str]:
        return dict.fromkeys(self.boxes, "A tick box: yes if filled")


@dataclass(frozen=True)
class Order(ColumnStep):
    """Answers count as 1, 2, 3...; any other is blank."""

    kind, stage = "order", Stage.ORDER
    answers: dict[str, tuple[str, ...]]  # lowest first

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        orders, features = dict(draft.settings.orders), draft.features
        step = cls({n: orders[n] for n in features if n in orders and features[n].holds_text})
        unordered: dict[tuple[str, ...], list[str]] = {}
        for name in step.answers:
            if others := step.describe(features[name]).unseen(draft.columns[name]):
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
        known = feature.known | {*self._codes[name]}
        return replace(feature, order=self.answers[name], known=known)

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        return {
            name: sql.as_double(sql.position_of(fields[name], answers, self._codes[name]))
            for name, answers in self.answers.items()
        }

    def phrases(self) -> dict[str, str]:
        return {
            name: f"Ordered answers, counted from 1: {quoted(answers, 20)}"
            for name, answers in self.answers.items()
        }


@dataclass(frozen=True)
class Slots:
    """A category's levels. An unseen level is pooled with `rare`, or is blank if that is empty."""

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
    """Text without an order: a slot for each common value, and one for all the rare ones."""

    kind, stage = "levels", Stage.LEVELS
    slots: dict[str, Slots]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if not (names := [name for name, f in draft.features.items() if f.holds_text]):
            return None
        columns = draft.columns
        pooled = run_parallel(lambda name: _pooled(columns[name], draft.weights), names)
        by_name = dict(zip(names, pooled, strict=True))
        draft.notes += [
            f"“{name}”: {len(slots.rare):,} rare values are pooled as one."
            for name, slots in by_name.items()
            if slots.rare
        ]
        return cls(by_name)

    def transform(self, columns: Columns) -> Columns:
        return by_column(columns, self.slots, lambda values, slots: slots.of(values))

    def describe(self, feature: Feature) -> Feature:
        if (slots := self.slots.get(feature.name)) is None:
            return feature
        names = (*slots.levels, POOLED) if slots.rare else slots.levels
        known = feature.known | {*slots.codes}
        return replace(feature, slots=names, pooled=bool(slots.rare), known=known)

    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        looked_up = {}
        for name, slots in self.slots.items():
            pool = len(slots.levels) if slots.rare else None
            common = {key: code for key, code in slots.codes.items() if code != pool}
            looked_up[name] = sql.position_of(fields[name], slots.levels, common, pool)
        return looked_up

    def phrases(self) -> dict[str, str]:
        return {
            name: f"Categories {quoted(slots.levels, 8)}"
            + (f"; {len(slots.rare):,} rare values pooled" if slots.rare else "")
            for name, slots in self.slots.items()
        }


def _pooled(values: Values, weights: Floats) -> Slots:
    """The column's levels, from the commonest, split into common and rare ones."""
    levels = values.levels or ()
    shares = level_shares(values.numbers, weights, len(levels))
    ranked = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    # If rare levels make up half of the weight or more, pool only those beyond MAX_SLOTS.
    floor = RARE_SHARE if shares[shares < RARE_SHARE].sum() < 0.5 else 0
    common = min(MAX_SLOTS - 1, int(np.count_nonzero(shares[ranked] >= floor)))
    if common == len(ranked) - 1:  # A pool of one would only hide its name.
        common += 1
    ordered = tuple(levels[position] for position in (*ranked, *np.flatnonzero(shares == 0)))
    return Slots(ordered[:common], ordered[common:])
