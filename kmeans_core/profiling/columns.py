"""A prepared table's columns as they are described: their values, forms and titles."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.step import Stage
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table
from kmeans_core.tables.titles import as_words, short_titles
from kmeans_core.tables.traits import FEW_LEVELS, has_more_levels
from kmeans_core.tables.values import (
    SAYS_NO,
    SAYS_YES,
    Values,
    as_categories,
    level_key,
    positions,
    values_of,
)

FormKind = Literal["number", "date", "year", "rank", "scale", "yes/no", "category"]
BATTERY = 3  # columns with one short range, from which on they are taken for a scale
SCALE_TOPS = range(4, 8)  # On a longer scale, the mean says more than the top two answers do.
_YEAR = re.compile(r"(?i)year|yr|born|birth|built|founded|season|since|jahr|année|año")
_RANK = re.compile(r"(?i)(?<!percentile )(?<![a-z])rank(ed|ing|s)?(?![a-z])|order of preference")


@dataclass(frozen=True)
class Form:
    """A "scale" counts its `answers` from 1. For a "yes/no", `answers` is the text of a yes."""

    kind: FormKind
    answers: tuple[str, ...] = ()

    @property
    def boxes(self) -> int:
        """How many answers at each end of a scale count as for, or as against."""
        return max(1, min(len(self.answers) // 2, (len(self.answers) + 2) // 3))

    @property
    def ends(self) -> tuple[str, str]:
        """A scale's two ends in its own words, such as "disagree" and "agree"."""
        low, high = self.answers[: self.boxes], self.answers[-self.boxes :]
        return _gist(low, high), _gist(high, low)


NUMBER, DATE, YEAR, RANK = Form("number"), Form("date"), Form("year"), Form("rank")
YES_NO, CATEGORY = Form("yes/no"), Form("category")


def text_form(levels: Sequence[str]) -> Form:
    """A lone value is a ticked box, where the others are blank."""
    yes = [level for level in levels if level_key(level) in SAYS_YES]
    no = [level for level in levels if level_key(level) in SAYS_NO]
    if len(levels) == 2 == 2 * len(yes) == 2 * len(no):
        return Form("yes/no", tuple(yes))
    return Form("yes/no", tuple(levels)) if len(levels) == 1 and not no else CATEGORY


def number_forms(
    columns: Mapping[str, Floats], questions: Mapping[str, str], most_codes: int
) -> dict[str, Form]:
    """From a sample of the same rows of each. Up to `most_codes` whole numbers are categories."""
    forms = dict.fromkeys(columns, NUMBER)
    if not columns:
        return forms
    names, cells = list(columns), np.array(list(columns.values()))
    batteries: dict[int, list[str]] = defaultdict(list)
    for at in np.flatnonzero(~(cells != np.rint(cells)).any(axis=1, where=~np.isnan(cells))):
        name, present = names[at], cells[at][~np.isnan(cells[at])]
        codes = np.unique(present).tolist()
        if set(codes) <= {0, 1} or codes == [-1, 1]:
            forms[name] = YES_NO
        elif codes[0] >= 1 and _RANK.search(questions[name]):
            forms[name] = RANK
        else:
            if len(codes) <= min(most_codes, len(present) // 3):
                forms[name] = CATEGORY
            elif codes[0] >= 1800 and codes[-1] <= 2100 and _YEAR.search(questions[name]):
                forms[name] = YEAR
            if codes[0] >= 1 and codes[-1] in SCALE_TOPS:
                batteries[int(codes[-1])].append(name)
    for top, members in batteries.items():
        if len(members) >= BATTERY:
            scale = Form("scale", tuple(str(answer) for answer in range(1, top + 1)))
            ranked = len(members) == top and _is_ranking(np.array([columns[n] for n in members]))
            forms |= dict.fromkeys(members, RANK if ranked else scale)
    return forms


def _is_ranking(answers: Floats) -> bool:
    """Whether nearly every row gives each place once."""
    complete = np.sort(answers[:, ~np.isnan(answers).any(axis=0)], axis=0)
    orderly = (np.diff(complete, axis=0) == 1).all(axis=0)
    return bool(orderly.sum() > 0.9 * len(orderly))


def _gist(answers: Sequence[str], opposite: Sequence[str]) -> str:
    """The one word that the answers share and the other end lacks, or else all of them."""
    words, others = ([set(level_key(a).split()) for a in end] for end in (answers, opposite))
    shared = set.intersection(*words)
    if len(answers) > 1 and len(shared) == 1 and not shared <= set.union(*others):
        return shared.pop()
    return " or ".join(answers) if len(answers) <= 2 else f"{answers[0]} to {answers[-1]}"


SAMPLE = 4_000  # rows that settle a column's form
NAME_WIDTH, CARD_WIDTH = 36, 70


class ProfiledColumns:
    """Features are read as the pipeline reads them, so a missing code is blank here too."""

    def __init__(self, table: Table, pipeline: Pipeline) -> None:
        self.table, self._pipeline = table, pipeline
        self.features = {feature.name: feature for feature in pipeline.features}
        self._small = len(table.frame) <= SAMPLE
        self._orders = table.orders
        self._kept = self._small_features() if self._small else {}

    def form(self, name: str) -> Form:
        return (self._feature_forms if name in self.features else self._other_forms)[name]

    def log_unit(self, name: str) -> float | None:
        return self.features[name].log_unit if name in self.features else None

    def unit(self, name: str) -> str:
        return self.table.types[name].unit or ""

    def question(self, name: str) -> str:
        return self.table.variable_labels.get(name, name)

    def values(self, name: str, rows: Integers | None = None) -> Values:
        """Levels for a category, 1 and 0 for a yes/no, and otherwise numbers or days."""
        form, values = self.form(name), self.read(name, rows)
        if form == YES_NO:
            return Values(values.numbers.clip(min=0))
        if form.kind == "yes/no":
            ticks = values.recode({level_key(form.answers[0]): 1}, 0)
            return Values(ticks if len(self._levels(name)) > 1 else np.nan_to_num(ticks))
        if form == CATEGORY and values.levels is None:
            return as_categories(pd.Series(values.numbers))
        return values

    def read(self, name: str, rows: Integers | None = None) -> Values:
        """What the cells mean: numbers, days, places in an order, or levels."""
        if not self._small:
            return self._meaning(name, rows)
        if name not in self._kept:
            self._kept[name] = self._meaning(name, None)
        return self._kept[name] if rows is None else self._kept[name].take(rows)

    @cached_property
    def titles(self) -> dict[str, str]:
        """For a table or a chart: each column's own name, cut to fit."""
        return self._by_name(list(self.table.types), short_titles)

    @cached_property
    def words(self) -> dict[str, str]:
        """For a sentence. A feature's need only differ from the other features'."""
        return self._by_name(list(self.features), lambda texts: as_words(texts, CARD_WIDTH))

    @cached_property
    def all_words(self) -> dict[str, str]:
        """For a sentence about any column."""
        if len(self.features) == len(self.table.types):
            return self.words
        found = self._by_name(list(self.table.types), lambda texts: as_words(texts, CARD_WIDTH))
        return found | self.words

    @cached_property
    def name_words(self) -> dict[str, str]:
        """For a cluster's name: shorter, and without units."""
        return self._by_name(list(self.features), lambda t: as_words(t, NAME_WIDTH, units=False))

    def _by_name(
        self, names: Sequence[str], title: Callable[[list[str]], dict[str, str]]
    ) -> dict[str, str]:
        questions = [self.question(name) for name in names]
        if len(set(questions)) < len(names):
            pairs = zip(questions, names, strict=True)
            questions = [q if questions.count(q) == 1 else f"{q} [{name}]" for q, name in pairs]
        return dict(zip(names, title(questions).values(), strict=True))

    def _small_features(self) -> dict[str, Values]:
        """All at once, as pandas takes longer to hand out a short column than we do to use it."""
        frame, types = self.table.frame, self.table.types
        names = [name for name in self.features if types[name].kind == "number"]
        cells = np.ascontiguousarray(frame[names].to_numpy(np.float64, na_value=np.nan).T)
        read = self._pipeline.read(dict(zip(names, map(Values, cells), strict=True)))
        return {n: Values(own.numbers, self.features[n].slots or None) for n, own in read.items()}

    def answers(self, name: str, rows: Integers | None, until: Stage = Stage.CODES) -> Values:
        """The column's own numbers or levels, without missing codes and with tick boxes read."""
        beside = self.features[name].beside if name in self.features else ()
        columns = {own: self.table.frame[own] for own in beside or [name]}
        given = {
            n: values_of(own if rows is None else own.take(rows)) for n, own in columns.items()
        }
        return self._pipeline.read(given, until)[name]

    def _meaning(self, name: str, rows: Integers | None) -> Values:
        values = self.answers(name, rows, Stage.LEVELS)
        if feature := self.features.get(name):
            return Values(values.numbers, feature.slots or None)
        if order := self._order(name):
            return Values(values.recode(positions(order)) + 1)
        return values

    def _order(self, name: str) -> tuple[str, ...]:
        if name in self.features:
            return self.features[name].order
        return self._orders.get(name, ())

    def _levels(self, name: str) -> tuple[str, ...]:
        """Those of a text column that may be a yes/no."""
        if name in self.features:
            return self.features[name].slots
        column = self.table.frame[name]
        return () if has_more_levels(column, FEW_LEVELS) else values_of(column).levels or ()

    @cached_property
    def _feature_forms(self) -> dict[str, Form]:
        return self._forms(list(self.features), 2)

    @cached_property
    def _other_forms(self) -> dict[str, Form]:
        return self._forms([n for n in self.table.types if n not in self.features], FEW_LEVELS)

    def _forms(self, names: Sequence[str], most_codes: int) -> dict[str, Form]:
        forms: dict[str, Form] = {}
        numbers: dict[str, Floats] = {}
        count = len(self.table.frame)
        rows = None if self._small else np.linspace(0, count - 1, SAMPLE).astype(np.intp)
        for name in names:
            kind = self.table.types[name].kind
            if order := self._order(name):
                forms[name] = Form("scale", order)
            elif kind == "date":
                forms[name] = DATE
            elif kind != "number" or (name in self.features and self.features[name].slots):
                forms[name] = text_form(self._levels(name))
            else:
                numbers[name] = self.read(name, rows).numbers
        questions = {name: self.question(name) for name in numbers}
        forms |= number_forms(numbers, questions, most_codes)
        for name in numbers:  # An amount that is nearly always zero can look like a flag.
            if rows is not None and forms[name] == YES_NO:
                forms |= number_forms({name: pd.unique(self.read(name).numbers)}, questions, 0)
        return forms
