"""A prepared table's columns as they are described: their values, forms and titles."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from kmeans_core.meaning.forms import (
    CATEGORY,
    DATE,
    YES_NO,
    Form,
    number_forms,
    text_form,
)
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.step import Stage
from kmeans_core.tables.table import Table
from kmeans_core.tables.titles import as_words, short_titles
from kmeans_core.tables.traits import FEW_LEVELS, has_more_levels
from kmeans_core.tables.values import Values, as_categories, level_key, positions, values_of
from kmeans_core.tables.weighted import Floats, Integers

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
